"""Trust in a map, measured as neighbourhood preservation: the k-NN recall of its layout."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodeloom.projection.graph import N_NEIGHBOURS, neighbour_graph
from nodeloom.projection.layout import Layout
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.knn_graph import MAX_EXACT_NODES, exact_neighbours
from nodeloom.utils.progress import scaled
from nodeloom.utils.text import count
from nodeloom.utils.threads import iter_blocks

_N_PROBES = 1_000
_BLOCK_ROWS = 16_384
_MIN_SHOWN = 0.001


@dataclass(frozen=True, eq=False)
class Trust:
    """`share` is the mean fraction of a node's `k` nearest vectors that are its nearest on the map.

    `kept` is that fraction for each node, and NaN for one that has no nearest vectors. Unless
    `is_exact`, it rests on approximate neighbours. The map was fitted to those, so `share` is then
    estimated from the exact neighbours of a sample.
    """

    share: float
    kept: Floats
    k: int
    is_exact: bool

    @property
    def summary(self) -> str:
        about = "" if self.is_exact or self.share < _MIN_SHOWN else "about "
        return f"{about}{_percent(self.share)} of neighbours kept"

    @property
    def explanation(self) -> str:
        text = (
            f"Of a node's {count(self.k, 'nearest neighbour')} in the embedding, "
            f"{_percent(self.share)} are as near on the map"
        )
        return f"{text}." if self.is_exact else f"{text}, judging by {_N_PROBES:,} nodes."


def measure_trust(vectors: Floats, layout: Layout, threads: int) -> Generator[float, None, Trust]:
    """Compare neighbours on a complete `layout` with those of the vectors, in its metric."""
    from scipy.spatial import KDTree

    n_nodes, metric = len(vectors), layout.settings.metric
    kept = np.full(n_nodes, np.nan, np.float32)
    k = min(N_NEIGHBOURS, (len(layout.nodes) - 1) // 2)
    graph = yield from scaled(
        neighbour_graph(vectors, threads, layout.mask(n_nodes), metric), 0, 0.6
    )
    nodes = np.flatnonzero(graph.neighbours[:, 0] >= 0).astype(np.int32)
    if k < 1 or not len(nodes):
        kept[layout.nodes] = 1
        return Trust(1.0, kept, max(min(N_NEIGHBOURS, len(layout.nodes) - 1), 0), True)
    positions = layout.by_node(n_nodes)
    tree = KDTree(layout.positions, balanced_tree=False, compact_nodes=False)
    # Equal vectors have the same key, since any of them is as near as another. Row -1 has none.
    direction = np.random.default_rng(0).normal(size=vectors.shape[1])
    keys = np.r_[np.einsum("ij,j->i", vectors, direction), np.nan]

    def recall(rows: Indices, true: Indices) -> Floats:
        shown = layout.nodes[tree.query(positions[rows], k + 1)[1]]
        is_other = shown != rows[:, None]
        # Among nodes in one place, the query may have missed the node itself.
        is_other[is_other.all(axis=1), -1] = False
        return _recall(keys[true[:, :k]], keys[shown[is_other]].reshape(-1, k))

    # In the order of the tree, so that consecutive queries read the same part of it.
    ordered = layout.nodes[tree.indices]
    ordered = ordered[graph.neighbours[ordered, 0] >= 0]

    def measure(part: slice) -> float:
        rows = ordered[part]
        kept[rows] = recall(rows, graph.neighbours[rows])
        return 0.6 + 0.2 * int(part.stop) / len(ordered)

    yield from iter_blocks(measure, len(ordered), _BLOCK_ROWS, threads)
    if len(nodes) <= MAX_EXACT_NODES:
        return Trust(float(kept[nodes].mean()), kept, k, True)
    probes = np.random.default_rng(1).choice(nodes, _N_PROBES, replace=False)
    true = yield from scaled(exact_neighbours(vectors, probes, nodes, k, threads, metric), 0.8, 0.2)
    return Trust(float(recall(probes, true).mean()), kept, k, False)


def _recall(true: NDArray[np.float64], shown: NDArray[np.float64]) -> Floats:
    """Return each row's recall of the keys in `true`. A key counts as often as both have it."""
    n_true = (shown[:, :, None] == true[:, None]).sum(axis=2, dtype=np.int8)
    n_so_far = np.tril(shown[:, :, None] == shown[:, None]).sum(axis=2, dtype=np.int8)
    recalls: Floats = (n_so_far <= n_true).sum(axis=1, dtype=np.float32) / np.isfinite(true).sum(
        axis=1
    )
    return recalls


def _percent(fraction: float) -> str:
    if fraction < _MIN_SHOWN:
        return f"under {_MIN_SHOWN:.1%}"
    return f"{fraction:.0%}" if fraction >= 0.0095 else f"{fraction:.1%}"
