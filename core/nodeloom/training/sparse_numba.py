"""A large sparse matrix times a block of columns, on several threads and with rows prefetched."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from nodeloom.arrays import Floats, Indices, Offsets
from nodeloom.training.simd import CACHE_LINE, TILE, fma, load, prefetch, splat, store, tiled_zeros
from nodeloom.training.threads import on_threads

_LOOK_AHEAD = 16


def multiply(matrix: csr_array, dense: Floats, threads: int) -> Floats:
    """Return `matrix @ dense` in single precision, for up to `TILE` columns."""
    width = dense.shape[1]
    if width != TILE or not dense.flags.c_contiguous or dense.ctypes.data % CACHE_LINE:
        dense, given = tiled_zeros(len(dense), TILE), dense
        dense[:, :width] = given
    product = tiled_zeros(matrix.shape[0], TILE)
    offsets = matrix.indptr.astype(np.int64)
    arrays = offsets, matrix.indices.astype(np.int32, copy=False), matrix.data, dense, product
    # Each thread takes as many entries, however unevenly they fall on the rows.
    cuts = np.searchsorted(offsets, np.arange(threads + 1) * offsets[-1] // threads)
    on_threads(lambda thread: _multiply_rows(*arrays, cuts[thread], cuts[thread + 1]), threads)
    return product[:, :width]


def warm_up() -> None:
    """Compile the kernel, which no small network reaches, or load it from the cache."""
    one = np.ones((1, 1), np.float32)
    multiply(csr_array(one), one, threads=1)


@njit(cache=True, nogil=True)
def _multiply_rows(
    offsets: Offsets,
    columns: Indices,
    values: Floats,
    dense: Floats,
    product: Floats,
    first: int,
    stop: int,
) -> None:
    last = len(columns) - 1
    for row in range(first, stop):
        total = splat(0.0)
        for entry in range(offsets[row], offsets[row + 1]):
            prefetch(dense, columns[min(entry + _LOOK_AHEAD, last)], 0)
            total = fma(splat(values[entry]), load(dense, columns[entry], 0), total)
        store(product, row, 0, total)
