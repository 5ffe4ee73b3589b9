"""An array backend that hides the differences between numpy and torch.

The factorisation engine is written once against it. On the CPU it runs in numpy, because importing
torch takes longer than factorising most networks.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial, singledispatch
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.threads import blas_threads, copy_rows, map_row_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

T = TypeVar("T")
# A numpy array or a torch tensor, depending on the backend.
Array: TypeAlias = Any
SparseProduct: TypeAlias = Callable[[Array], Array]

# The number of dense columns in one product with a sparse matrix.
BLOCK_COLUMNS = 32
# Below this, a whole run in scipy takes less time than loading numba.
_MIN_NNZ_FOR_NUMBA = 100_000
_ROWS_PER_BLAS_THREAD = 5000


class Backend(Protocol):
    """`xp` is the module numpy or torch, for the functions that both have."""

    xp: Any

    def array(self, values: NDArray[Any]) -> Array:
        """Move `values` to the device, with floats as float32. The result may share memory."""

    def to_numpy(self, values: Array) -> NDArray[Any]:
        """Return a copy on the host."""

    def sparse(self, matrix: "csr_array") -> SparseProduct:
        """Return `dense -> matrix @ dense`, for a square matrix and up to `BLOCK_COLUMNS`."""

    def map_rows(self, work: Callable[[slice], T], n_rows: int) -> list[T]:
        """Call `work` on slices of `range(n_rows)`, of a size that suits the device."""

    def inverse(self, square: Array) -> Array:
        """Invert a matrix, in float64 if the device has it, and return float32."""

    def sort(self, rows: Array) -> Array:
        """Sort each row in ascending order."""

    def working(self, n_rows: int) -> AbstractContextManager[object]:
        """Return a context that sets the thread count for work on tables of `n_rows`."""


class NumpyBackend:
    xp: Any = np

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def array(self, values: NDArray[Any]) -> Array:
        return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values

    def to_numpy(self, values: Array) -> NDArray[Any]:
        return copy_rows(values, np.empty(values.shape, values.dtype), self._threads)

    def sparse(self, matrix: "csr_array") -> SparseProduct:
        if matrix.nnz < _MIN_NNZ_FOR_NUMBA:
            return lambda dense: matrix @ dense
        from nodeloom.training.sparse_numba import SparseMultiplier

        return partial(SparseMultiplier(matrix), threads=self._threads)

    def map_rows(self, work: Callable[[slice], T], n_rows: int) -> list[T]:
        # BLAS would parallelise only the products, and only over their few columns.
        with blas_threads(1):
            return map_row_blocks(work, n_rows, self._threads)

    def inverse(self, square: Array) -> Array:
        return np.linalg.inv(square.astype(np.float64)).astype(np.float32)

    def sort(self, rows: Array) -> Array:
        return np.sort(rows, axis=1)

    def working(self, n_rows: int) -> AbstractContextManager[object]:
        return blas_threads(min(self._threads, n_rows // _ROWS_PER_BLAS_THREAD + 1))


@singledispatch
def matmul(left: Any, right: Any) -> Any:
    """Return `left @ right`, in code that trains in torch and scores in numpy.

    `backend_torch` registers a faster implementation for tensors.
    """
    return left @ right


@singledispatch
def as_complex(rows: Any) -> Any:
    """Read adjacent columns of an array or tensor as real and imaginary parts.

    An odd last column is a real number. Without one, the result is a view of contiguous rows.

    >>> as_complex(np.float32([1, 2, 3])).tolist()
    [(1+2j), (3+0j)]
    """
    if rows.shape[-1] % 2:
        rows = np.concatenate([rows, np.zeros_like(rows[..., :1])], axis=-1)
    return np.ascontiguousarray(rows, np.float32).view(np.complex64)


@singledispatch
def as_real(numbers: Any, dim: int) -> Any:
    """Undo `as_complex` for rows of `dim` columns."""
    return np.ascontiguousarray(numbers, np.complex64).view(np.float32)[..., :dim]
