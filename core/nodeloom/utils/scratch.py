"""Arrays that may be too large for memory, and working through them in blocks.

A large array is memory-mapped from a scratch file. Such a file has no name, so the system frees it
with its last array, or when the process ends in any way.
"""

import errno
import mmap
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nodeloom.errors import NoRoomError
from nodeloom.utils.arrays import blocks
from nodeloom.utils.text import memory_size

# From this many items on, an array is large: that of a network's edges, for one.
MIN_LARGE = 1 << 24
BLOCK_ROWS = 1 << 22
_CURE = "Make room there, or name a folder on a larger disk with NODELOOM_SCRATCH."


class _Mapping(mmap.mmap):
    """Tells the maps of scratch files from any others."""


def is_large(n_items: int) -> bool:
    return n_items >= MIN_LARGE


def row_blocks(n_rows: int) -> list[slice]:
    """Cut rows into blocks that are small enough for any temporary arrays."""
    return blocks(n_rows, BLOCK_ROWS)


def folder() -> Path:
    """Return the folder for scratch files. Linux often keeps /tmp in memory, but not /var/tmp."""
    if chosen := os.environ.get("NODELOOM_SCRATCH"):
        return Path(chosen)
    usual = tempfile.gettempdir()
    return Path("/var/tmp" if usual == "/tmp" and os.access("/var/tmp", os.W_OK) else usual)


def check_room(n_bytes: int, work: str) -> None:
    """Raise `NoRoomError` unless the scratch folder has room for some `work`."""
    with _as_room_error():
        free = shutil.disk_usage(folder()).free
    if n_bytes > free:
        raise NoRoomError(
            f"{work} needs about {memory_size(n_bytes)} of scratch files, and {folder()} has "
            f"{memory_size(free)} free. {_CURE}"
        )


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an array to fill, which is on disk if it is large."""
    n_items = int(np.prod(shape, dtype=np.int64))
    if not is_large(n_items):
        return np.empty(shape, dtype)
    n_bytes = n_items * np.dtype(dtype).itemsize
    check_room(n_bytes, "This network")
    with _as_room_error(), _new_file() as file:
        # If the disk filled up under a sparse file, writing to the array would kill the process.
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), 0, n_bytes)
        else:
            file.truncate(n_bytes)
        return np.ndarray(shape, dtype, _Mapping(file.fileno(), n_bytes))


def constant(value: float, n_rows: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return an array of one value. If it is large, it takes no memory and is read-only."""
    values = np.broadcast_to(np.array(value, dtype), n_rows)
    return values if is_large(n_rows) else values.copy()


def is_constant(array: NDArray[Any]) -> bool:
    """True for a large array from `constant`."""
    return array.strides == (0,) and len(array) > 0


def computed(compute: Callable[[slice], NDArray[Any]], n_rows: int) -> NDArray[Any]:
    """Return `compute` of all rows. A large result is computed in blocks, and is on disk."""
    if not is_large(n_rows):
        return compute(slice(0, n_rows))
    result = empty(n_rows, compute(slice(0, 0)).dtype)
    for rows in row_blocks(n_rows):
        result[rows] = compute(rows)
    return result


def apply(function: Callable[..., NDArray[Any]], *arrays: NDArray[Any]) -> NDArray[Any]:
    """Return an elementwise `function` of equally long arrays, as `computed` does."""
    return computed(lambda rows: function(*(array[rows] for array in arrays)), len(arrays[0]))


def parts(array: NDArray[Any]) -> list[NDArray[Any]]:
    """Cut an array into blocks, of which there is at least one."""
    return [array[rows] for rows in row_blocks(len(array))] or [array]


def are_equal(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """`np.array_equal`, without a mask of all rows."""
    same_length = len(one) == len(other)
    return one is other or (same_length and all(map(np.array_equal, parts(one), parts(other))))


def find(array: NDArray[Any], value: int) -> NDArray[np.intp]:
    """Return the rows that hold a value, without a mask of all rows."""
    found = (rows.start + np.flatnonzero(array[rows] == value) for rows in row_blocks(len(array)))
    return np.concatenate([np.empty(0, np.intp), *found])


def compress(condition: NDArray[Any], array: NDArray[Any]) -> NDArray[Any]:
    """`np.compress`, with a result that is on disk if it is large."""
    result, n_done = empty(int(np.count_nonzero(condition)), array.dtype), 0
    for rows in row_blocks(len(array)):
        kept = array[rows][condition[rows] != 0]
        result[n_done : n_done + len(kept)] = kept
        n_done += len(kept)
    return result


def expand(condition: NDArray[Any], values: NDArray[Any], others: float) -> NDArray[Any]:
    """Undo `compress`, with `others` in the rows that it left out."""
    result, n_done = empty(len(condition), values.dtype), 0
    for rows in row_blocks(len(condition)):
        places = rows.start + np.flatnonzero(condition[rows])
        result[rows] = others
        result[places] = values[n_done : n_done + len(places)]
        n_done += len(places)
    return result


def bincount(codes: NDArray[Any], weights: NDArray[Any] | None, length: int) -> NDArray[Any]:
    """`np.bincount` for codes below `length`, without its 64-bit copy of all of them."""
    if not is_large(len(codes)):
        return np.bincount(codes, weights, length)
    sums = np.zeros(length, np.intp if weights is None else np.float64)
    for rows in row_blocks(len(codes)):
        np.add.at(sums, codes[rows], 1 if weights is None else weights[rows])
    return sums


def mapping_of(array: NDArray[Any]) -> _Mapping | None:
    """Return the map of the scratch file that holds an array, if one does."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, _Mapping) else None


def release(*arrays: NDArray[Any]) -> None:
    """Leave the pages of mapped arrays to the file cache, until they are next read."""
    if sys.platform != "win32":
        for mapping in filter(None, map(mapping_of, arrays)):
            mapping.madvise(mmap.MADV_DONTNEED)


class Column:
    """An array that grows at its end, on disk. It takes no room while all values are `usual`."""

    def __init__(self, dtype: DTypeLike, usual: float = 0) -> None:
        self._usual = np.array(usual, dtype)
        self._file: IO[bytes] | None = None
        self.size = 0

    @property
    def is_usual(self) -> bool:
        return self._file is None

    def append(self, values: NDArray[Any]) -> None:
        values = np.ascontiguousarray(values, self._usual.dtype)
        with _as_room_error():
            if self._file is None and not self._are_usual(values):
                self._file = _new_file()
                for part in parts(np.broadcast_to(self._usual, self.size)):
                    self._file.write(part.tobytes())
            if self._file:
                self._file.write(values.data)
        self.size += len(values)

    def finish(self) -> NDArray[Any]:
        """Return all values, and close the column. If all are usual, they are a `constant`."""
        if self._file is None:
            return constant(self._usual.item(), self.size, self._usual.dtype)
        with _as_room_error(), self._file as file:
            file.flush()
            mapping = _Mapping(file.fileno(), self.size * self._usual.itemsize)
        return np.ndarray(self.size, self._usual.dtype, mapping)

    def __del__(self) -> None:
        # The last, buffered values of an abandoned column may not fit on the disk either.
        with suppress(OSError):
            if self._file:
                self._file.close()

    def _are_usual(self, values: NDArray[Any]) -> bool:
        return bool((np.isnan(values) if np.isnan(self._usual) else values == self._usual).all())


def _new_file() -> IO[bytes]:
    return tempfile.TemporaryFile(prefix="nodeloom-", dir=folder())


@contextmanager
def _as_room_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise NoRoomError(
                "This network's scratch files cannot be mapped into memory. Raise the limit on "
                "virtual memory (ulimit -v)."
            ) from None
        cause = error.strerror or error
        raise NoRoomError(f"No scratch file fits in {folder()}: {cause}. {_CURE}") from None
