"""Measures of each node's surroundings, and their encoding as sparse features."""

import numpy as np
from scipy.sparse import csr_array, vstack

from nodeloom.models.features.encoding import soft_bins
from nodeloom.network.convert import adjacency_matrix, as_plain
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Weights, blocks

# A node's own measures count this many times as much as each of its neighbours'.
_OWN_WEIGHT = 2
# Triangles are counted exactly while that follows at most this many paths, in all or an edge.
_MAX_PATHS, _MAX_PATHS_PER_EDGE = 100_000_000, 30
_BLOCK_ROWS = 1 << 14


class StructureEncoder:
    """Standardises the measures of a network's nodes, which gives its `features`.

    If `binned`, each measure is spread over `soft_bins`. Otherwise a constant joins the measures.
    """

    def __init__(self, network: Network, depth: int, binned: bool) -> None:
        edges, _, self.notes = as_plain(network)
        self._depth, self._binned, self._n_nodes = depth, binned, network.n_nodes
        # Fixed now, so that a grown network is measured in the same ways.
        self._weighted = len(np.unique(edges.weights[edges.weights > 0])) > 1
        self._unit = float(np.median(edges.weights[edges.weights > 0])) if self._weighted else 1.0
        measures = self._measures(network)
        self._means = measures.mean(axis=0, dtype=np.float64)
        deviations = measures.std(axis=0, dtype=np.float64)
        # A measure that is the same for all nodes must not magnify its rounding errors.
        self._deviations = np.where(deviations > 1e-4, deviations, 1)
        n_own = measures.shape[1] // (2 ** (depth + 1) - 1)
        self._weights = np.where(np.arange(measures.shape[1]) < n_own, _OWN_WEIGHT, 1)
        self.features = self._encode(measures)

    def encode_added(self, grown: Network) -> csr_array:
        """Return the features of the nodes that `grown` adds."""
        return self._encode(self._measures(grown)[self._n_nodes :])

    def _measures(self, network: Network) -> Floats:
        """Return a row for each node. Counts are given as log(1 + count)."""
        edges, n_rows, _ = as_plain(network)
        arcs = _simple_graph(edges, n_rows)
        linked = arcs.maximum(arcs.T) if edges.directed else arcs
        degrees, triangles = np.diff(linked.indptr).astype(np.float64), count_triangles(linked)
        counts = [
            degrees,
            triangles,
            (2 * triangles / (degrees * (degrees - 1)).clip(1)).clip(0, 1),
        ]
        if edges.directed:
            counts += [arcs.sum(axis=1), arcs.sum(axis=0)]
        if self._weighted:
            relative = edges.weights.clip(max=1e12 * self._unit) / self._unit
            counts.append(edges.sum_at_nodes(relative, n_rows))
        levels = [np.log1p(np.column_stack(counts)).astype(np.float32)]
        divisors = degrees.clip(1).astype(np.float32)[:, None]
        for _ in range(self._depth):
            means, sums = linked @ levels[-1] / divisors, np.log1p(linked @ np.expm1(levels[-1]))
            levels.append(np.hstack([means, sums]))
        return np.hstack([level[: network.n_nodes] for level in levels])

    def _encode(self, measures: Floats) -> csr_array:
        def encode(rows: slice) -> csr_array:
            scores = (measures[rows] - self._means) / self._deviations
            if self._binned:
                return soft_bins(scores, self._weights)
            return csr_array(np.column_stack([np.ones(len(scores)), scores]), dtype=np.float32)

        return vstack([encode(rows) for rows in blocks(len(measures), _BLOCK_ROWS)], format="csr")


def _simple_graph(edges: Edges, n_rows: int) -> csr_array:
    """Return the adjacency matrix without weights or loops."""
    arcs = adjacency_matrix(edges.subset(edges.sources != edges.targets), n_rows)
    return csr_array((np.ones(arcs.nnz, np.float32), arcs.indices, arcs.indptr), shape=arcs.shape)


def count_triangles(linked: csr_array) -> Weights:
    """Count each node's triangles, given a symmetric matrix of ones without loops.

    Each edge points to its end of higher degree, which leaves few two-step paths to follow. Where
    there are still too many, a random sample of the edges gives an unbiased estimate (Tsourakakis
    et al., "DOULION", KDD 2009), so the time stays linear.
    """
    n_rows, pairs = linked.shape[0], linked.tocoo()
    ranks = np.argsort(np.argsort(np.diff(linked.indptr), kind="stable"))
    upward = ranks[pairs.row] < ranks[pairs.col]
    low, high = pairs.row[upward], pairs.col[upward]
    n_above = np.bincount(low, minlength=n_rows)
    n_paths = max(int(n_above[high].sum() + n_above[low].sum()), 1)
    fraction: float = min(max(_MAX_PATHS, _MAX_PATHS_PER_EDGE * len(low)) / n_paths, 1) ** 0.5
    kept = np.random.default_rng(0).random(len(low)) < fraction
    up = csr_array((np.ones(kept.sum(), np.float32), (low[kept], high[kept])), shape=linked.shape)
    down, triangles = up.T.tocsr(), np.zeros(n_rows)
    for rows in blocks(n_rows, _BLOCK_ROWS):
        # A triangle a < b < c closes the path a → b → c for a, and b ← a → c for b and c.
        triangles[rows] += ((up[rows] @ up) * up[rows]).sum(axis=1)
        closed = (down[rows] @ up) * up[rows]
        triangles[rows] += closed.sum(axis=1)
        triangles += np.bincount(closed.indices, closed.data, n_rows)
    return triangles / fraction**3
