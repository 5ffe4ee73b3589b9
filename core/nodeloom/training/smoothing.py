"""Averaging vectors over neighbours, which cancels much of the noise that sampling leaves."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from nodeloom.arrays import Floats, Indices, Offsets, blocks
from nodeloom.training.simd import TILE, fma, load, prefetch, splat, store, take_next, tiled_zeros
from nodeloom.training.sketching import WalkEnds
from nodeloom.training.threads import on_threads

_OWN_SHARE = 0.3
_ROWS_AT_ONCE = 256
_LOOK_AHEAD = 16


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
        degrees = adjacency.sum(axis=1)
        counts = np.divide(1, np.sqrt(degrees), out=np.zeros(len(degrees)), where=degrees > 0)
        shares = counts[adjacency.indices]
        shares *= adjacency.data
        shares /= np.repeat(adjacency @ counts / (1 - _OWN_SHARE), np.diff(self._offsets))
        self._shares = shares.astype(np.float32)
        steps = csr_array((self._shares, self._neighbours, adjacency.indptr), shape=adjacency.shape)
        self.walk_ends = WalkEnds(steps, rounds, _OWN_SHARE)

    def __call__(self, vectors: Floats, threads: int) -> Floats:
        """Smooth `vectors` in place, a tile of columns at a time, and return them."""
        n_nodes, dim = vectors.shape
        old, new = tiled_zeros(n_nodes, TILE), tiled_zeros(n_nodes, TILE)
        for columns in blocks(dim, TILE):
            width = columns.stop - columns.start
            old[:, :width] = vectors[:, columns]
            for _ in range(self._rounds):
                self._round(old, new, min(threads, n_nodes // _ROWS_AT_ONCE + 1))
                old, new = new, old
            vectors[:, columns] = old[:, :width]
        return vectors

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
            total = fma(own, load(old, node, 0), splat(0.0))
            for edge in range(start, end):
                prefetch(old, neighbours[min(edge + _LOOK_AHEAD, len(neighbours) - 1)], 0)
                total = fma(splat(shares[edge]), load(old, neighbours[edge], 0), total)
            store(new, node, 0, total)
