"""A multi-threaded product of a CSR matrix with a block of dense columns, with prefetching."""

import numpy as np
from scipy.sparse import csr_array

from nodeloom.training.simd import (
    CACHE_LINE,
    TILE,
    fma,
    load,
    prefetch_to_read,
    splat,
    store,
    tiled_zeros,
)
from nodeloom.utils.arrays import Floats, Indices, Offsets
from nodeloom.utils.compiled import kernel
from nodeloom.utils.threads import copy_rows, run_on_threads

# Fetching a row costs about the same up to this width; wider blocks would only take more memory.
MAX_COLUMNS = 2 * TILE
_PREFETCH_DISTANCE = 24
_NNZ_PER_THREAD = 250_000


class SparseMultiplier:
    """Multiplies by `matrix + diag(diagonal)`, where `matrix` is square and float32.

    With `row_values`, all entries of a row have its value there, and `matrix.data` is not read.
    """

    def __init__(
        self, matrix: csr_array, diagonal: Floats | None = None, row_values: Floats | None = None
    ) -> None:
        self._offsets = matrix.indptr.astype(np.int64)
        added = np.empty(0, np.float32) if diagonal is None else diagonal
        values, by_row = (matrix.data, False) if row_values is None else (row_values, True)
        self._entries = matrix.indices.astype(np.int32, copy=False), values, by_row, added

    def __call__(self, dense: Floats, threads: int) -> Floats:
        """Return the product with up to `MAX_COLUMNS` columns."""
        n_rows, width = dense.shape
        product = tiled_zeros(n_rows, width)
        if dense.strides != product.strides or dense.ctypes.data % CACHE_LINE or width % TILE:
            dense, given = tiled_zeros(n_rows, width), dense
            copy_rows(given, dense[:, :width], threads)
        self.into(product, dense, threads)
        return product[:, :width]

    def into(self, product: Floats, dense: Floats, threads: int) -> None:
        """Write the product into `product`. Both tables must come from `tiled_zeros`."""
        offsets = self._offsets
        threads = min(threads, int(offsets[-1]) // _NNZ_PER_THREAD + 1)
        # Balance the threads by non-zeros, not by rows.
        cuts = np.searchsorted(offsets, np.arange(threads + 1) * offsets[-1] // threads)
        cuts[-1] = len(dense)
        arrays = offsets, *self._entries, dense, product
        run_on_threads(lambda part: _multiply_rows(*arrays, cuts[part], cuts[part + 1]), threads)


@kernel(_nrt=False)
def _multiply_rows(
    offsets: Offsets,
    columns: Indices,
    values: Floats,
    by_row: bool,
    diagonal: Floats,
    dense: Floats,
    product: Floats,
    first: int,
    stop: int,
) -> None:
    # If a row has only one tile, `left` and `right` both compute it.
    last, second = len(columns) - 1, dense.shape[1] - TILE
    for row in range(first, stop):
        left = right = splat(0.0)
        if len(diagonal):
            left = fma(splat(diagonal[row]), load(dense, row, 0), left)
            right = fma(splat(diagonal[row]), load(dense, row, second), right)
        for entry in range(offsets[row], offsets[row + 1]):
            upcoming = columns[min(entry + _PREFETCH_DISTANCE, last)]
            prefetch_to_read(dense, upcoming, 0)
            prefetch_to_read(dense, upcoming, second)
            value = splat(values[row if by_row else entry])
            left = fma(value, load(dense, columns[entry], 0), left)
            right = fma(value, load(dense, columns[entry], second), right)
        store(product, row, 0, left)
        store(product, row, second, right)
