"""The arrays of a large project's runs, which are read from its file only when first needed."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from numpy.typing import NDArray

from nodeloom.models.base import Snapshot
from nodeloom.utils.arrays import Floats


class Deferred:
    """Calls `read` once, on whichever thread first asks for the array."""

    def __init__(self, read: Callable[[], NDArray[Any]]) -> None:
        self._read, self._lock = read, threading.Lock()
        self._array: NDArray[Any] | None = None

    def __call__(self) -> NDArray[Any]:
        with self._lock:
            if self._array is None:
                self._array = self._read()
            return self._array


class DeferredParameters(Mapping[str, NDArray[Any]]):
    def __init__(self, arrays: Mapping[str, Deferred]) -> None:
        self._arrays = arrays

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


class DeferredSnapshot(Snapshot):
    """Post-processed vectors."""

    def __init__(self, vectors: Deferred, n_nodes: int) -> None:
        self._vectors, self.n_nodes = vectors, n_nodes

    @property
    def raw(self) -> Floats:  # type: ignore[override]
        return self._vectors()

    def vectors(self, threads: int) -> Floats:
        return self.raw
