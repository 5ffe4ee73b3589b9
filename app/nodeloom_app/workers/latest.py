"""Work of which only the latest matters, such as drawing a view that keeps moving."""

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject

from nodeloom_app.workers.job import Job, Work

T = TypeVar("T")


class Latest(QObject):
    """Runs one function at a time off the GUI thread. A newer one replaces any that is waiting."""

    def __init__(self, parent: QObject, on_error: Callable[[Exception], None]) -> None:
        super().__init__(parent)
        self._on_error = on_error
        self._job: Job | None = None
        self._waiting: tuple[Callable[[], Any], Callable[[Any], None]] | None = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def run(self, make: Callable[[], T], receive: Callable[[T], None]) -> None:
        self._waiting = make, receive
        self._go_on()

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = self._waiting = None

    def _go_on(self) -> None:
        if self._job or not self._waiting:
            return
        (make, receive), self._waiting = self._waiting, None

        def end(then: Callable[[Any], None], item: object) -> None:
            self._job = None
            self._go_on()
            then(item)

        self._job = Job(
            self,
            _once(make),
            lambda item: end(receive, item),
            lambda error: end(self._on_error, error),
        )


def _once(make: Callable[[], object]) -> Work:
    yield make()
