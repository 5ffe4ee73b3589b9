"""Importing a library without compiling the numba functions that are never called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def compiling_at_first_call() -> Iterator[None]:
    """Make `njit` wait until a function is called, also if its signatures are declared.

    It is then compiled for exactly those, as it would have been where it was defined.
    """
    import numba

    eager = numba.njit

    def njit(*args: Any, **options: Any) -> Any:
        if not args or (callable(args[0]) and not isinstance(args[0], numba.core.typing.Signature)):
            return eager(*args, **options)
        signatures = args[0] if isinstance(args[0], list) else [args[0]]
        return lambda function: _deferred(eager(**options)(function), signatures)

    numba.njit = njit
    try:
        yield
    finally:
        numba.njit = eager


def _deferred(dispatcher: Any, signatures: list[Any]) -> Any:
    from numba.core.compiler_lock import global_compiler_lock

    def compile_declared(_: object) -> Callable[..., object]:
        with global_compiler_lock:
            if vars(dispatcher).pop("compile", None):
                for signature in signatures:
                    dispatcher.compile(signature)
                dispatcher.disable_compile()
        # Numba calls what this returns, which now picks among the declared signatures.
        again: Callable[..., object] = dispatcher
        return again

    dispatcher.compile = compile_declared
    return dispatcher
