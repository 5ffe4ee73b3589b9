"""Loading the training kernels in the background, from launch."""

import threading

from PySide6.QtCore import QObject, Signal

from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.helper import Helper
from nodeloom_app.workers.job import Job
from nodeloom_app.workers.warm_up import Loaded, load_training


class Kernels(QObject):
    """Until `ready` is set, `waiting_for` says what training would have to wait for.

    On a first start, that is set before the other models' kernels are `loaded`. A run that needs
    one of them sooner compiles it on its own thread.
    """

    changed = Signal()
    noticed = Signal(object)
    loaded = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.ready = threading.Event()
        self.waiting_for = "Loading the training kernel"
        self._compilers = Helper(), Helper()

    def load(self) -> None:
        Job(self, load_training(self._compilers), self._receive, self._fail)

    def close(self) -> None:
        for compiler in self._compilers:
            compiler.close()

    def _receive(self, step: str | Loaded) -> None:
        if isinstance(step, str):
            self.waiting_for = step
        else:
            self.ready.set()
        if step is Loaded.ALL:
            self.loaded.emit()
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.noticed.emit(error_notice(error))
        self._receive(Loaded.ALL)
