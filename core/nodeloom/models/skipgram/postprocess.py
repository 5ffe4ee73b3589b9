"""Post-processing: from the engine's raw tables to the exported vectors.

The improved form adds context vectors to vertex vectors, smooths over the graph, which cancels much
of the sampling noise, and centres. The paper's form at most normalises.
"""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from nodeloom.models.base import Snapshot
from nodeloom.models.skipgram.engine import Kernel, Objective
from nodeloom.models.skipgram.sampling import out_degrees
from nodeloom.training.preview import WalkEndpoints, mean_rows
from nodeloom.training.row_ops import centre_rows, mean_row, scale_rows
from nodeloom.training.simd import TILE, tiled_zeros
from nodeloom.training.sparse_numba import MAX_COLUMNS, SparseMultiplier
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices, Weights, blocks, row_spans
from nodeloom.utils.threads import ThreadPool, copy_rows, map_ahead, use_pool

SELF_WEIGHT = 0.3
_ARCS_AT_ONCE = 1 << 17


class Smoother:
    """Graph smoothing. In each round, xᵢ ← 0.3 xᵢ + 0.7 × the weighted mean of i's neighbours.

    Neighbour j has the weight wᵢⱼ / √dⱼ, because a hub says little about any one of its neighbours.
    The self weight keeps structurally equivalent nodes distinct, and stops the sides of a bipartite
    network from swapping in each round. An isolated node keeps its vector.
    """

    def __init__(self, adjacency: csr_array, rounds: int, threads: int = 1) -> None:
        self.rounds = rounds
        degrees, offsets = out_degrees(adjacency), adjacency.indptr
        scales = np.divide(1, np.sqrt(degrees), out=np.ones(len(degrees)), where=degrees > 0)
        diagonal = np.where(np.diff(offsets), SELF_WEIGHT, 1).astype(np.float32)
        self._scales: Floats | None = None
        if scratch.is_constant(adjacency.data):
            # On vectors that are scaled by 1 / √dⱼ, all the neighbours in a row weigh the same.
            self._scales, transition = scales.astype(np.float32)[:, None], adjacency
            factors = scales * _row_factors(adjacency, scales, threads)
            self._average = SparseMultiplier(adjacency, diagonal, factors.astype(np.float32))
        else:
            transition = _transition(adjacency, scales, threads)
            self._average = SparseMultiplier(transition, diagonal)
        self.endpoints = WalkEndpoints(transition, rounds, SELF_WEIGHT)

    def __call__(self, vectors: Floats, threads: int) -> Floats:
        """Smooth `vectors` in place, a block of columns at a time, and return them."""
        n_nodes, dim = vectors.shape
        # Wide blocks are faster, but the two scratch tables should stay small beside the vectors.
        size = MAX_COLUMNS if dim >= 4 * MAX_COLUMNS else TILE
        old, new = tiled_zeros(n_nodes, size), tiled_zeros(n_nodes, size)
        with ThreadPool() as pool, use_pool(pool):
            for columns in blocks(dim, size):
                width = columns.stop - columns.start
                copy_rows(vectors[:, columns], old[:, :width], threads)
                if self._scales is not None:
                    old *= self._scales
                for _ in range(self.rounds):
                    self._average.into(new, old, threads)
                    old, new = new, old
                if self._scales is not None:
                    old /= self._scales
                copy_rows(old[:, :width], vectors[:, columns], threads)
        return vectors


def _transition(adjacency: csr_array, scales: Weights, threads: int) -> csr_array:
    """Weigh each neighbour by its entry of `scales`, so that a row sums to 1 − `SELF_WEIGHT`."""
    offsets, entries = adjacency.indptr, scratch.empty(adjacency.nnz, np.float32)
    sizes = np.diff(offsets)

    def normalise(rows: slice) -> None:
        edges = slice(offsets[rows.start], offsets[rows.stop])
        weights = scales[adjacency.indices[edges]] * adjacency.data[edges]
        sources = np.repeat(np.arange(len(sizes[rows])), sizes[rows])
        entries[edges] = weights / np.bincount(sources, weights)[sources] * (1 - SELF_WEIGHT)

    list(map_ahead(normalise, row_spans(offsets, _ARCS_AT_ONCE), threads))
    return csr_array((entries, adjacency.indices, offsets), shape=adjacency.shape)


def _row_factors(adjacency: csr_array, scales: Weights, threads: int) -> Weights:
    """Return what `_transition` multiplies each row by, where all arcs have the weight 1."""
    offsets, factors = adjacency.indptr, np.zeros(len(scales))

    def normalise(rows: slice) -> None:
        linked = rows.start + np.flatnonzero(np.diff(offsets[rows.start : rows.stop + 1]))
        weights = scales.take(adjacency.indices[offsets[rows.start] : offsets[rows.stop]])
        sums = np.add.reduceat(weights, offsets[linked] - offsets[rows.start])
        factors[linked] = (1 - SELF_WEIGHT) / sums

    list(map_ahead(normalise, row_spans(offsets, _ARCS_AT_ONCE), threads))
    return factors


class Postprocessor:
    """Works on raw vectors: the concatenated vertex (plus context) vectors of all objectives."""

    def __init__(
        self,
        objectives: Mapping[str, Objective],
        improved: bool,
        unit_length: bool,
        smoother: Smoother | None,
    ) -> None:
        self._smoother, self._centre, self._unit_length = smoother, improved, unit_length
        self._dims = {name: objective.dim for name, objective in objectives.items()}
        self.adds_context = {
            name: improved and objective.has_node_contexts for name, objective in objectives.items()
        }

    def split(self, vectors: Floats) -> dict[str, Floats]:
        """Return a view of each objective's columns."""
        ends = np.cumsum(list(self._dims.values()))
        return dict(zip(self._dims, np.hsplit(vectors, ends[:-1]), strict=True))

    def __call__(self, raw: Floats, threads: int) -> Floats:
        """Smooth, centre and normalise, as configured. Overwrites `raw`."""
        vectors = self._smoother(raw, threads) if self._smoother else raw
        return self._standardise(vectors, vectors, threads)

    def preview(self, kernels: Mapping[str, Kernel], nodes: Indices, threads: int) -> Snapshot:
        """Approximate the final vectors of `nodes`, a random sample, without copying all rows."""
        bags = self._smoother.endpoints(nodes) if self._smoother else nodes[:, None]
        raw = np.zeros((len(nodes), sum(self._dims.values())), np.float32)
        for name, part in self.split(raw).items():
            for table in kernels[name].vector_tables()[: 1 + self.adds_context[name]]:
                part += mean_rows(table, bags, threads)[:, : part.shape[1]]
        return Snapshot(self._standardise(raw, raw, threads), len(nodes))

    def new_rows(self, adjacency: csr_array, raw: Floats, n_trained: int, threads: int) -> Floats:
        """Post-process the rows past `n_trained` of an extended graph, into the trained space."""
        trained, extended = raw[:n_trained].copy(), raw.copy()
        if self._smoother:
            self._smoother(trained, threads)
            Smoother(adjacency, self._smoother.rounds, threads)(extended, threads)
        return self._standardise(extended[n_trained:], trained, threads)

    def _standardise(self, vectors: Floats, trained: Floats, threads: int) -> Floats:
        """Centre and normalise `vectors` in place, with the statistics of `trained`."""
        if self._centre and len(trained) > 1:
            centre = mean_row(trained, threads)
            centre_rows(vectors, centre, threads)
            trained = vectors if trained is vectors else trained - centre
        for name, part in self.split(vectors).items() if self._unit_length else ():
            if part.shape[1] > 1:
                scale_rows(part, threads)
            else:
                # Normalising a single column row by row would leave only its signs.
                part /= np.sqrt(np.mean(self.split(trained)[name].ravel() ** 2)) or 1
        return vectors
