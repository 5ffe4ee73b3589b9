"""The commands that start and stop training."""

from collections.abc import Callable

from nodeloom_app.state.session import Session
from nodeloom_app.state.trainer import Phase
from nodeloom_app.views.commands import Command


def run_commands(session: Session) -> list[Command]:
    trainer, queue = session.trainer, session.queue

    def in_phase(*phases: Phase) -> Callable[[], bool]:
        return lambda: trainer.phase in phases

    def stoppable() -> bool:
        return session.is_training and trainer.phase is not Phase.STOPPING

    # fmt: off
    return [
        Command("train", "Run", "Train", session.train, "Ctrl+R", "play",
                lambda: session.is_idle or session.is_training or session.loader.draft),
        Command("longer", "Run", "Train longer", session.go_on, "Ctrl+Shift+R", "longer",
                lambda: session.can_go_on),
        Command("pause", "Run", "Pause", trainer.toggle_pause, "Ctrl+P", "pause",
                in_phase(Phase.TRAINING), "running"),
        Command("resume", "Run", "Resume", trainer.toggle_pause, "Ctrl+P", "play",
                in_phase(Phase.PAUSED), "running"),
        Command("stop", "Run", "Stop", session.stop, "Ctrl+.", "stop", stoppable, "running"),
        Command("release", "Run", "Go on with the queue", queue.release, "", "play",
                lambda: queue.orders and queue.is_held, "queue"),
        Command("empty", "Run", "Empty the queue", queue.clear, "", "",
                lambda: queue.orders, "queue"),
        Command("recover", "File", "Recover unsaved work…", session.recoverer.look, "", "",
                lambda: session.recoverer.found, "recover"),
        Command("delete", "Run", "Delete this run", session.ledger.delete, "", "delete",
                lambda: session.can_export, "kept"),
    ]
    # fmt: on
