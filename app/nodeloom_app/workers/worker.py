"""`Worker`: how every controller runs work off the GUI thread and drops late replies."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar

from PySide6.QtCore import QDeadlineTimer, QObject, QThread, Signal

T = TypeVar("T")
# Long work is a generator. It can be paused or cancelled wherever it yields.
Work: TypeAlias = Generator[Any, None, None]
ErrorHandler: TypeAlias = Callable[[Exception], None]

# BLAS and LLVM overflow the default stack of a thread on macOS.
_STACK_BYTES = 16 << 20
_NODES_DRAWN_PER_SECOND, _MAX_DRAWING_SECONDS = 2e6, 1.0

_this_thread = threading.local()


class Worker(QObject):
    """Runs one job at a time on a QThread, and calls its callbacks on the GUI thread.

    A job that is cancelled or superseded makes no more callbacks, so a late reply never reaches
    newer state. Independent streams of work take one `Worker` each.
    """

    def __init__(self, parent: QObject, on_error: ErrorHandler) -> None:
        super().__init__(parent)
        self._on_error = on_error
        self._job: _Job | None = None
        self._is_closed = False
        self._pending: tuple[Callable[[], Any], Callable[[Any], None]] | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a reply may still come."""
        return bool(self._pending or (self._job and not self._job.is_cancelled))

    def start(
        self, work: Work, on_item: Callable[[Any], None], on_error: ErrorHandler | None = None
    ) -> None:
        """Cancel any earlier job, and run `work` at once. `on_item` gets all that it yields."""
        self.cancel()
        if self._is_closed:
            return
        self._job = _Job(self, work, on_item, on_error or self._on_error)
        self._job.ended.connect(self._on_ended)
        self._job.start()

    def call(
        self, function: Callable[[], T], on_result: Callable[[T], None], keep_running: bool = False
    ) -> None:
        """Call `function` once the running job has ended, in place of any call that is pending.

        This suits requests that come faster than their answers. The running job's reply is
        dropped, unless `keep_running`: a view in motion would otherwise never get a frame.
        """
        if not keep_running:
            self.cancel()
        self._pending = function, on_result
        if self._job is None:
            self._start_pending()

    def cancel(self) -> None:
        """Drop the pending call and all replies to come. A generator closes at its next yield."""
        self._pending = None
        if self._job:
            self._job.is_cancelled = True
            self.resume()

    def close(self) -> None:
        """Cancel, and start nothing more: Qt aborts if a thread outlives the window."""
        self._is_closed = True
        self.cancel()

    def pause(self) -> None:
        if self._job and not self._job.is_cancelled:
            self._job.unpaused.clear()

    def resume(self) -> None:
        if self._job:
            self._job.unpaused.set()

    def _on_ended(self, job: "_Job") -> None:
        if job is self._job:
            self._start_pending()

    def _start_pending(self) -> None:
        self._job, pending = None, self._pending
        if pending:
            function, on_result = pending
            callbacks = partial(self._end_call, on_result), partial(self._end_call, self._on_error)
            self.start(_yield_result(function), *callbacks)

    def _end_call(self, callback: Callable[[Any], None], outcome: object) -> None:
        # Before the callback, which may ask `is_busy` or make the next call.
        self._start_pending()
        callback(outcome)


class _Cancelled(BaseException):
    """Not an `Exception`, so that no handler between `report` and the job catches it."""


class _Job(QThread):
    """Iterates over one generator. Queued signals carry its items to the GUI thread."""

    ended = Signal(object)
    _yielded = Signal(object)
    _failed = Signal(object)

    def __init__(
        self, parent: QObject, work: Work, on_item: Callable[[Any], None], on_error: ErrorHandler
    ) -> None:
        super().__init__(parent)
        self.is_cancelled = False
        self.unpaused = threading.Event()
        self.unpaused.set()
        self._work, self._on_item, self._on_error = work, on_item, on_error
        self._callback_error: Exception | None = None
        self._yielded.connect(self._deliver)
        self._failed.connect(self._deliver_error)
        self.finished.connect(self._end)
        self.setObjectName(work.__qualname__)  # type: ignore[attr-defined]
        self.setStackSize(_STACK_BYTES)

    def run(self) -> None:
        _this_thread.send = self._send
        try:
            with suppress(_Cancelled), closing(self._work):
                for item in self._work:
                    self._send(item)
        except Exception as error:
            self._failed.emit(error)
        # A panic in polars is not an `Exception`, and the controller would wait for ever.
        except BaseException as panic:
            wrapped = RuntimeError(repr(panic))
            wrapped.__cause__ = panic
            self._failed.emit(wrapped.with_traceback(panic.__traceback__))
        finally:
            del _this_thread.send

    def _send(self, item: object) -> None:
        self._yielded.emit(item)
        self.unpaused.wait()
        if self.is_cancelled:
            raise _Cancelled

    def _deliver(self, item: object) -> None:
        self._callback_error = None
        try:
            if not self.is_cancelled:
                self._on_item(item)
        except Exception as error:
            self._callback_error = error
            raise

    def _deliver_error(self, error: Exception) -> None:
        self._callback_error = None
        if not self.is_cancelled:
            self._on_error(error)

    def _end(self) -> None:
        """If `on_item` raised on the last item, fail the job, or its controller would stay busy."""
        self.deleteLater()
        if self._callback_error:
            self._deliver_error(self._callback_error)
        self.ended.emit(self)


def report(item: object) -> None:
    """Do what `yield item` does in a job's generator, from a function that the job calls."""
    _this_thread.send(item)


def wait_for(event: threading.Event) -> Work:
    """Wait for `event` within a job, which can still be cancelled meanwhile."""
    while not event.wait(0.02):
        yield None


def wait_for_drawing(n_nodes: int) -> Work:
    """Delay speculative work for about as long as the window takes to draw a network or run.

    That work would compete with the drawing, and is wasted on a run that the user only steps past.
    """
    time.sleep(min(n_nodes / _NODES_DRAWN_PER_SECOND, _MAX_DRAWING_SECONDS))
    yield None


def close_workers(owner: QObject) -> None:
    """Close every `Worker` that descends from `owner`."""
    for worker in owner.findChildren(Worker):
        worker.close()


def wait_for_workers(owner: QObject, seconds: float) -> bool:
    """Block until every thread that descends from `owner` has ended. False on timeout."""
    deadline = QDeadlineTimer(int(seconds * 1000))
    return all(job.wait(deadline) for job in owner.findChildren(_Job))


def _yield_result(function: Callable[[], object]) -> Work:
    yield function()
