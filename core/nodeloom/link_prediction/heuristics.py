"""Link scorers that count paths, and need no training.

Each follows the paths from one node within a budget of edges, so its time does not grow with the
network. The scores are exact within the budget. Beyond it the lightest paths are left out, which
are mostly those through hubs.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from nodeloom.network.adjacency import edges_of
from nodeloom.network.convert import weight_matrix
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, Offsets, Weights, group_rows

# The default budget is the edges of this many nodes of mean degree, within these limits.
_BUDGET_NODES, _MIN_EDGES, _MAX_EDGES = 5000, 20_000, 1_000_000
_DAMPING = 0.85


class _Rows(NamedTuple):
    """A CSR matrix in the types that the kernels are compiled for."""

    offsets: Offsets
    neighbours: Indices
    weights: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> Self:
        neighbours = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), neighbours, matrix.data)


class PathGraph:
    """The adjacency matrix that path scorers share: of one `relation`, or summed over all.

    Only edges of positive weight between two nodes make paths. Their weights are scaled to a mean
    of 1. `forward` has a row of out-edges for each node, and `backward` one of in-edges.
    """

    def __init__(
        self,
        network: Network,
        relation: int | None = None,
        follow_direction: bool = True,
        weighted: bool = True,
    ) -> None:
        edges = edges_of(network)
        kept = (edges.weights > 0) & ~edges.is_loop
        if relation is not None:
            kept &= edges.codes == relation
        edges = edges if kept.all() else edges.subset(kept)
        self.n_nodes, self.directed = network.n_nodes, edges.directed and follow_direction
        weights = edges.weights / edges.weights.max(initial=0)
        matrix = weight_matrix(
            replace(edges, weights=weights, directed=self.directed), self.n_nodes
        )
        weights = matrix.data if weighted else np.ones(matrix.nnz)
        matrix.data = (weights * (matrix.nnz / (weights.sum() or 1))).astype(np.float32)
        self.forward: csr_array = matrix
        self.backward: csr_array = csr_array(matrix.T) if self.directed else matrix
        self.out_strength: Floats = self.forward.sum(axis=1)
        self.in_strength: Floats = self.backward.sum(axis=1)

    def rows(self, backward: bool) -> _Rows:
        return self._backward_rows if backward and self.directed else self._forward_rows

    @cached_property
    def _forward_rows(self) -> _Rows:
        return _Rows.of(self.forward)

    @cached_property
    def _backward_rows(self) -> _Rows:
        return _Rows.of(self.backward)


class SparseScorer(ABC):
    """A `Scorer` that gives a few nodes around each node a score, and all others zero."""

    def __init__(self, n_nodes: int) -> None:
        self._n_nodes = n_nodes

    @abstractmethod
    def reach(self, node: int, relation: int = 0, backward: bool = False) -> tuple[Indices, Floats]:
        """Return the targets that score with `node`, or if `backward` the sources, in no order."""

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = np.empty(len(sources), np.float32)
        for rows, of_node in self._dense_rows(sources, relation, backward=False):
            scores[rows] = of_node[targets[rows]]
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        backward = len(sources) > len(targets)
        queries, others = (targets, sources) if backward else (sources, targets)
        scores = np.empty((len(queries), len(others)), np.float32)
        for rows, of_node in self._dense_rows(queries, relation, backward):
            scores[rows] = of_node.take(others)
        return scores.T if backward else scores

    def _dense_rows(
        self, nodes: Indices, relation: int, backward: bool
    ) -> Iterator[tuple[Offsets, Floats]]:
        """Yield where each distinct node stands, and its scores with all nodes in one buffer."""
        distinct, codes = np.unique(nodes, return_inverse=True)
        buffer = np.zeros(self._n_nodes, np.float32)
        places = group_rows(codes.astype(np.int32), len(distinct))
        for node, rows in zip(distinct.tolist(), places, strict=False):
            reached, scores = self.reach(node, relation, backward)
            buffer[reached] = scores
            yield rows, buffer
            buffer[reached] = 0


class _PathScorer(SparseScorer):
    """Scores every relation alike. `max_edges` is the budget of each step from a node."""

    def __init__(self, graph: PathGraph, max_edges: int | None) -> None:
        super().__init__(graph.n_nodes)
        self._graph, self._scratch = graph, threading.local()
        n_linked = max(np.count_nonzero(graph.out_strength), 1)
        typical = int(_BUDGET_NODES * graph.forward.nnz / n_linked)
        self._max_edges = max_edges or min(max(typical, _MIN_EDGES), _MAX_EDGES)

    @property
    def _slots(self) -> Indices:
        if not hasattr(self._scratch, "slots"):
            self._scratch.slots = np.zeros(self._n_nodes, np.int32)
        slots: Indices = self._scratch.slots
        return slots


class PathCount(_PathScorer):
    """Sums, over the paths of one shape, the product of their edges' weights and nodes' `scales`.

    `steps` has an "f" for each step along an edge, and a "b" for each against one. `scales` has an
    array over all nodes, or None, for each node of the path, with its two ends.
    """

    def __init__(
        self,
        graph: PathGraph,
        steps: str,
        scales: Sequence[Floats | None],
        max_edges: int | None = None,
    ) -> None:
        super().__init__(graph, max_edges)
        self._against, self._scales = [step == "b" for step in steps], scales

    def reach(self, node: int, relation: int = 0, backward: bool = False) -> tuple[Indices, Floats]:
        from nodeloom.link_prediction.heuristics_numba import step

        order = slice(None, None, -1 if backward else 1)
        first, *scales = self._scales[order]
        nodes = np.array([node], np.int32)
        values = np.ones(1) if first is None else first[nodes].astype(np.float64)
        for against, scale in zip(self._against[order], scales, strict=True):
            rows = self._graph.rows(against != backward)
            nodes, values = step(nodes, values, *rows, self._max_edges, self._slots)
            if scale is not None:
                values *= scale.take(nodes)
        return nodes, values.astype(np.float32)


class CommonNeighbours(PathCount):
    """Σ w(u, z) w(z, v) over the paths u → z → v."""

    def __init__(self, graph: PathGraph, max_edges: int | None = None) -> None:
        super().__init__(graph, "ff", [None] * 3, max_edges)


class ResourceAllocation(PathCount):
    """Σ w(u, z) w(z, v) / out-strength(z) over the paths u → z → v (Zhou, Lü and Zhang, 2009)."""

    def __init__(self, graph: PathGraph, max_edges: int | None = None) -> None:
        super().__init__(graph, "ff", [None, _inverse(graph.out_strength), None], max_edges)


class AdamicAdar(PathCount):
    """Σ w(u, z) w(z, v) / log degree(z) over the paths u → z → v (Adamic and Adar, 2003)."""

    def __init__(self, graph: PathGraph, max_edges: int | None = None) -> None:
        degrees = np.diff(graph.forward.indptr) + graph.directed * np.diff(graph.backward.indptr)
        scale = _inverse(np.log(degrees.clip(1), dtype=np.float32))
        super().__init__(graph, "ff", [None, scale, None], max_edges)


class L3(PathCount):
    """The paths u → a ← b → v, each over √(in-strength(a) out-strength(b)) (Kovács et al., 2019).

    It finds v among the links of the nodes that are like u, rather than among those like u.
    """

    def __init__(self, graph: PathGraph, max_edges: int | None = None) -> None:
        middle = (_inverse(np.sqrt(side)) for side in (graph.in_strength, graph.out_strength))
        super().__init__(graph, "fbf", [None, *middle, None], max_edges)


class ItemKnn(PathCount):
    """Σ w(u, j) cos(j, v) over the items j of the user u (Deshpande and Karypis, 2004).

    Sources are users and targets are items. An item's vector is its column of weights, and all
    items count as its neighbours.
    """

    def __init__(self, graph: PathGraph, max_edges: int | None = None) -> None:
        scale = _inverse(np.sqrt(graph.backward.power(2).sum(axis=1)))
        super().__init__(graph, "fbf", [None, scale, None, scale], max_edges)


class PersonalisedPageRank(_PathScorer):
    """PageRank of v for walks that restart at u, plus that of u for walks back from v.

    A walk restarts with probability 0.15 at each step, and ends at a node without a way on.
    """

    def __init__(self, graph: PathGraph, max_edges: int | None = None) -> None:
        super().__init__(graph, max_edges)
        self._matrices: dict[bool, list[_Rows]] = {}

    def reach(self, node: int, relation: int = 0, backward: bool = False) -> tuple[Indices, Floats]:
        from nodeloom.link_prediction.heuristics_numba import push

        graph = self._graph
        (nodes, values), *back = (
            push(node, _DAMPING, *rows, self._max_edges, self._slots)
            for rows in self._transitions(backward and graph.directed)
        )
        if back:
            nodes, codes = np.unique(np.r_[nodes, back[0][0]], return_inverse=True)
            values = np.bincount(codes, np.r_[values, back[0][1]]).astype(np.float64)
        else:
            # An undirected walk is reversible: strength(u) πᵤ(v) = strength(v) πᵥ(u).
            ratios = graph.out_strength[node] * _inverse(graph.out_strength.take(nodes))
            values = values * (1 + np.where(nodes == node, 1, ratios))
        return nodes, ((1 - _DAMPING) * values).astype(np.float32)

    def _transitions(self, backward: bool) -> list[_Rows]:
        """Return the steps away from a node, and if directed, the transposed steps towards it."""
        if backward not in self._matrices:
            graph, rows = self._graph, self._graph.rows(backward)
            near, far = (graph.out_strength, graph.in_strength)[:: -1 if backward else 1]
            scales = [_inverse(near).repeat(np.diff(rows.offsets))]
            scales += [_inverse(far)[rows.neighbours]] if graph.directed else []
            self._matrices[backward] = [rows._replace(weights=rows.weights * s) for s in scales]
        return self._matrices[backward]


def _inverse(values: Floats | Weights) -> Floats:
    """Return 1 / x, or 0 where x is too small for that."""
    inverse = np.zeros(len(values), np.float32)
    return np.divide(1, values, out=inverse, where=values > np.finfo(np.float32).tiny)
