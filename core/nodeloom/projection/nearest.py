"""Exact nearest neighbours, by matrix products."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from nodeloom.arrays import Floats, Indices, blocks, row_squares
from nodeloom.blas import blas_threads

T = TypeVar("T")
_ROWS_AT_ONCE = 128


def directions(points: Floats) -> Floats:
    """Scale each point to unit length."""
    lengths = np.sqrt(row_squares(points))
    scaled: Floats = points / lengths.clip(1e-12)[:, None]
    return scaled


def nearest(
    queries: Floats, points: Floats, k: int, own: Indices | None = None
) -> tuple[Indices, Floats]:
    """Return the `k` nearest `points` of each query, the nearest first, and their distances.

    `own` says which of the points each query is, or -1. That point is left out of its list.
    """
    indices = np.empty((len(queries), k), np.int32)
    scores = np.empty((len(queries), k), np.float32)
    # With one more column, a single product gives |q|² − |q − p|².
    left = np.hstack([queries, np.ones((len(queries), 1), np.float32)])
    right = np.vstack([2 * points.T, -row_squares(points)])
    for part in blocks(len(queries), _ROWS_AT_ONCE):
        block = left[part] @ right
        rows = np.arange(len(block))
        if own is not None:
            block[rows[own[part] >= 0], own[part][own[part] >= 0]] = -np.inf
        # For a small k, passes of argmax over a block in the cache beat a partial sort.
        for rank in range(k):
            indices[part, rank] = best = block.argmax(axis=1)
            scores[part, rank] = block[rows, best]
            block[rows, best] = -np.inf
    squares = row_squares(queries)[:, None] - scores
    return indices, np.sqrt(np.maximum(squares, 0))


def in_blocks(work: Callable[[slice], T], n_rows: int, size: int, threads: int) -> Iterator[T]:
    """Yield `work` of each block of rows, in order. Leaving the loop drops those not yet begun."""
    # A thread a block, since BLAS would share out the products but not the search through them.
    with blas_threads(1):
        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(work, blocks(n_rows, size))
        finally:
            pool.shutdown(cancel_futures=True)
