"""Blocking background tasks (save, export, add nodes), one at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from nodeloom.errors import OverwriteError
from nodeloom.utils.progress import TaskProgress
from nodeloom_app.state.controller import Actions, Controller, Notice
from nodeloom_app.workers.worker import Work


@dataclass(frozen=True)
class TaskResult:
    """A task's last item: a notice for the user, and what to `apply` on the GUI thread first."""

    text: str
    apply: Callable[[], None] = lambda: None
    actions: Actions = field(default_factory=dict)


class BlockingTask(Controller):
    """`title` names the running task, and is empty if there is none. `fraction` is its progress.

    A task that yields `TaskProgress` also has an `activity`.
    """

    progressed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.title, self.fraction, self.activity = "", 0.0, ""
        self._callbacks: list[Callable[[], None]] = []

    def begin(self, title: str) -> None:
        """Count as busy from now on, even if the work must wait before it can `start`."""
        self.title, self.fraction, self.activity = title, 0.0, ""
        self.changed.emit()

    def after(self, callback: Callable[[], None]) -> None:
        """Call back once the running task has succeeded, or at once if there is none."""
        if self.title:
            self._callbacks.append(callback)
        else:
            callback()

    def start(self, work: Work) -> None:
        """Run work that yields the fraction done, and last a `TaskResult`."""
        self._worker.start(work, self._receive)

    def write(self, make_work: Callable[[], Work], alternatives: Actions | None = None) -> None:
        """Start work that writes a file. If that would destroy other work, offer to force it."""
        title = self.title

        def force() -> None:
            self.begin(title)
            self.start(_overwrite(make_work()))

        def fail(error: Exception) -> None:
            if isinstance(error, OverwriteError):
                self.cancel()
                actions = {**(alternatives or {}), "Replace it anyway": force}
                text = f"Nothing was written. {error.reason}"
                self.notified.emit(Notice(text, True, actions, lambda: not self.title))
            else:
                self._fail(error)

        self._worker.start(make_work(), self._receive, fail)

    def cancel(self) -> None:
        """Cancel the work and its callbacks. A partly written file is removed."""
        self._worker.cancel()
        self._callbacks = []
        self.begin("")

    def _receive(self, item: float | TaskProgress | TaskResult | None) -> None:
        if isinstance(item, TaskProgress):
            self.activity, item = item.activity, item.fraction
        if not isinstance(item, TaskResult):
            self.fraction = item or self.fraction
            self.progressed.emit()
            return
        item.apply()
        self.begin("")
        self.notified.emit(Notice(item.text, actions=item.actions))
        # A callback may close the window, or begin a task that the others must wait for in turn.
        while self._callbacks and not self.title:
            self._callbacks.pop(0)()

    def _fail(self, error: Exception) -> None:
        self.cancel()
        super()._fail(error)


def _overwrite(work: Work) -> Work:
    from nodeloom.exporters.overwriting import force_overwrite

    with force_overwrite():
        yield from work
