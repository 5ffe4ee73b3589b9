"""Stopping `nodeloom train` between two steps, and finding its checkpoint again."""

import hashlib
import signal
from argparse import Namespace
from collections.abc import Mapping
from typing import Self

from nodeloom.folders import user_folder
from nodeloom.models.registry import find_model
from nodeloom.project.checkpoints import Checkpoints
from nodeloom.project.recovery import left_behind
from nodeloom.run import MACHINE_SETTINGS, Run
from nodeloom_app.cli.reading import print_notes


class Interruption:
    """Inside its block, the first Ctrl+C or SIGTERM only sets `has_come`."""

    def __enter__(self) -> Self:
        self.has_come = False
        self._handlers = {
            each: signal.signal(each, self._note) for each in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *_: object) -> None:
        for each, handler in self._handlers.items():
            signal.signal(each, handler)

    def _note(self, *_: object) -> None:
        self.has_come = True
        self.__exit__()


def checkpoints_for(args: Namespace, model: str, settings: Mapping[str, object]) -> Checkpoints:
    """Return the checkpoints that belong to a command's files, model, settings and outputs."""
    root = user_folder("state") / "commands"
    parsed = find_model(model).settings.parse(settings)
    chosen = parsed.model_dump(exclude_defaults=True, exclude=set(MACHINE_SETTINGS))
    paths = [sorted(str(path.resolve()) for path in each) for each in (args.files, args.out)]
    name = hashlib.sha256(ascii([paths, model, chosen, args.run]).encode()).hexdigest()[:16]
    # Looking through the others deletes the stale ones.
    list(left_behind(root, spare=root / name))
    return Checkpoints(root / name, lambda text: print_notes([text]))


def how_to_resume(run: Run, checkpoints: Checkpoints) -> str:
    """Write a checkpoint, and say what the user can do with it."""
    stopped = f"Stopped at {int(100 * run.history[-1].fraction)}%"
    if checkpoints.write(run):
        return f"{stopped}. To go on from there, run the same command with --resume."
    return f"{stopped}, and no checkpoint could be written."
