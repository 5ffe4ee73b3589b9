"""A helper process, for work that would hold the GIL and freeze the window: compiling, and UMAP."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

T = TypeVar("T")


class HelperError(Exception):
    """The call failed in the helper, or the helper is gone."""


class Helper:
    """Runs functions in a process that the first call spawns, and that imports no Qt or torch."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, self._far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._far_end,), daemon=True)
        self._one_call, self._start_or_end = threading.Lock(), threading.Lock()

    def call(self, function: Callable[..., T], *args: object) -> T:
        """Wait for `function(*args)`. Not for the GUI thread."""
        with self._start_or_end:
            if not self._far_end.closed:
                self._process.start()
                self._far_end.close()
        with self._one_call:
            try:
                self._pipe.send((function, args))
                fault, result = self._pipe.recv()
            except (EOFError, OSError):
                raise HelperError("the helper process has ended") from None
        if fault:
            raise HelperError(fault)
        value: T = result
        return value

    def close(self) -> None:
        """End the process at once; calls under way or to come raise `HelperError`."""
        with self._start_or_end:
            self._far_end.close()
            if self._process.is_alive():
                self._process.kill()
                self._process.join()


def _serve(pipe: "Connection[Any, Any]") -> None:
    # Ctrl+C in the terminal is for the window, which then closes its helpers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, OSError):
        while True:
            function, args = pipe.recv()
            reply: tuple[str | None, object]
            try:
                reply = None, function(*args)
            except Exception as error:
                reply = repr(error), None
            pipe.send(reply)
