"""The commands that start and stop training."""

from collections.abc import Callable

from nodeloom_app.state.session import Session
from nodeloom_app.state.trainer import Phase
from nodeloom_app.views.commands import Command


def run_commands(session: Session) -> list[Command]:
    trainer = session.trainer

    def in_phase(*phases: Phase) -> Callable[[], bool]:
        return lambda: trainer.phase in phases

    stoppable = in_phase(Phase.PREPARING, Phase.TRAINING, Phase.PAUSED)
    # fmt: off
    return [
        Command("train", "Run", "Train", session.train, "Ctrl+R", "play",
                lambda: session.is_idle or session.loader.draft),
        Command("longer", "Run", "Train longer", session.go_on, "Ctrl+Shift+R", "longer",
                lambda: session.can_go_on),
        Command("pause", "Run", "Pause", trainer.toggle_pause, "Ctrl+P", "pause",
                in_phase(Phase.TRAINING), "running"),
        Command("resume", "Run", "Resume", trainer.toggle_pause, "Ctrl+P", "play",
                in_phase(Phase.PAUSED), "running"),
        Command("stop", "Run", "Stop", session.stop, "Ctrl+.", "stop", stoppable, "running"),
        Command("delete", "Run", "Delete this run", session.delete_run, "", "delete",
                lambda: session.can_export, "kept"),
    ]
    # fmt: on
