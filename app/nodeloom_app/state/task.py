"""Work on what is open that the window lets end before it goes on: saving, exporting, adding."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from nodeloom_app.state.notice import Notice, error_notice
from nodeloom_app.workers.job import Job, Work


@dataclass(frozen=True)
class Done:
    """The last item of a task: what to tell the user, and what to do on the GUI thread first."""

    text: str
    apply: Callable[[], None] = lambda: None


class Task(QObject):
    """Does one thing at a time. `doing` names it, and `share` is how far it is."""

    changed = Signal()
    noticed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.doing, self.share = "", 0.0
        self._then: list[Callable[[], None]] = []

    def announce(self, doing: str) -> None:
        """Count as busy from now on, also while the work waits for something else."""
        self.doing, self.share = doing, 0.0
        self.changed.emit()

    def after(self, call: Callable[[], None]) -> None:
        """Make a call once the work under way has ended, unless it fails."""
        self._then.append(call)

    def start(self, work: Work) -> None:
        """Run work that yields the share done, and ends with `Done`."""
        Job(self, work, self._receive, self._fail)

    def _receive(self, item: float | Done | None) -> None:
        if not isinstance(item, Done):
            self.share = item or self.share
            self.changed.emit()
            return
        calls, self._then = self._then, []
        item.apply()
        self.announce("")
        self.noticed.emit(Notice(item.text))
        for call in calls:
            call()

    def _fail(self, error: Exception) -> None:
        self._then = []
        self.announce("")
        self.noticed.emit(error_notice(error))
