"""Averaging vectors over neighbours, which cancels much of the noise that sampling leaves."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from nodeloom.arrays import Floats, Indices, Offsets
from nodeloom.training.simd import TILE, fma, load, prefetch, splat, store, take_next, tiled_zeros
from nodeloom.training.threads import on_threads

_OWN_SHARE = 0.3
_ROWS_AT_ONCE = 256
_LOOK_AHEAD = 8


class Smoother:
    """Each round, a node keeps 30% of its vector and takes the rest from its neighbours.

    A neighbour counts by the edge's weight over the root of its own weighted degree, because a hub
    says little about any one of its neighbours. Its own share keeps nodes with the same neighbours
    apart, and stops the sides of a two-mode network from trading places. An isolated node keeps its
    whole vector.
    """

    def __init__(self, adjacency: csr_array, rounds: int) -> None:
        self._rounds = rounds
        self._offsets = adjacency.indptr.astype(np.int64)
        self._neighbours = adjacency.indices.astype(np.int32, copy=False)
        shares = adjacency.copy()
        shares.data /= np.sqrt(adjacency.sum(axis=1))[adjacency.indices]
        totals = np.repeat(shares.sum(axis=1), np.diff(self._offsets))
        self._shares = (shares.data / totals * (1 - _OWN_SHARE)).astype(np.float32)

    def __call__(self, vectors: Floats, threads: int) -> Floats:
        """Return smoothed vectors; `vectors` stays as it is."""
        n_nodes, dim = vectors.shape
        old, new = tiled_zeros(n_nodes, dim), tiled_zeros(n_nodes, dim)
        old[:, :dim] = vectors
        for _ in range(self._rounds):
            self._round(old, new, min(threads, n_nodes // _ROWS_AT_ONCE + 1))
            old, new = new, old
        return old[:, :dim]

    def _round(self, old: Floats, new: Floats, threads: int) -> None:
        matrix, cursor = (self._offsets, self._neighbours, self._shares), np.zeros(1, np.int64)
        on_threads(lambda _: _average(*matrix, old, new, cursor), threads)


@njit(cache=True, nogil=True)
def _average(
    offsets: Offsets, neighbours: Indices, shares: Floats, old: Floats, new: Floats, cursor: Offsets
) -> None:
    while True:
        first = take_next(cursor, 0) * _ROWS_AT_ONCE
        if first >= len(old):
            return
        for node in range(first, min(first + _ROWS_AT_ONCE, len(old))):
            start, end = offsets[node], offsets[node + 1]
            own = splat(_OWN_SHARE if end > start else 1.0)
            for column in range(0, old.shape[1], TILE):
                total = fma(own, load(old, node, column), splat(0.0))
                for edge in range(start, end):
                    prefetch(old, neighbours[min(edge + _LOOK_AHEAD, len(neighbours) - 1)], column)
                    total = fma(splat(shares[edge]), load(old, neighbours[edge], column), total)
                store(new, node, column, total)
