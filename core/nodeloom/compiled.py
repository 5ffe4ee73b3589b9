"""Numba's disk cache, made to notice a change in any file that a kernel is built from.

Numba looks only at the file that defines a kernel. After an update, it would load machine code with
the old helpers and constants inside, and give wrong results.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: object) -> Callable[[F], F]:
    """Do as `njit(cache=True, nogil=True)` does, under a name that changes with the sources."""

    def compile_once(function: F) -> F:
        function.__qualname__ += f"_{_checksum():08x}"
        return cast(F, njit(cache=True, nogil=True, **options)(function))

    return compile_once


@cache
def _checksum() -> int:
    folders = (Path(__file__).with_name(name) for name in ("samplers", "training"))
    paths = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    sources = [path.read_bytes() for path in (*paths, *Path(__file__).parent.glob("simd.py"))]
    return zlib.crc32(b"".join(text for text in sources if b"\nimport torch" not in text))
