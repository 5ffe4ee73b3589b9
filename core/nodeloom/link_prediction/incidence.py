"""An index from nodes to their hyperedges, and from mixes of node types to hyperedges."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from nodeloom.network.hyperedges import hyperedges_of, incidence
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices, Offsets, concat_ranges

# A search follows at most this many hyperedges of a node, and members of a hyperedge.
_MAX_FAN_OUT = 200


class IncidenceIndex:
    """Hyperedges are rows of `network.links`."""

    def __init__(self, network: Network) -> None:
        self.network, self.hyperedges = network, hyperedges_of(network)
        self.of_node = csr_array(incidence(self.hyperedges, network.n_nodes).T)
        self.degrees = np.diff(self.of_node.indptr)
        self.smallest_with_types = lru_cache(16)(self._smallest_with_types)

    def overlapping(self, nodes: Indices) -> tuple[Offsets, Offsets]:
        """Return the hyperedges that have any of the nodes, and how many of them each has."""
        return np.unique(np.concatenate([self._rows(node) for node in nodes]), return_counts=True)

    def containing(self, nodes: Indices) -> Offsets:
        """Return the hyperedges that have all of the nodes, the heaviest first."""
        rows, counts = self.overlapping(nodes)
        return self._heaviest_first(rows[counts == len(nodes)])

    def nearby(self, nodes: Indices, hops: int = 2) -> Indices:
        """List nodes within some hops of `nodes`, ordered by the number of paths to them."""
        ends, sets = [nodes[:0]], self.hyperedges
        for _ in range(hops):
            nodes = nodes[np.argsort(self.degrees[nodes], kind="stable")[:20]]
            rows = np.concatenate([self._rows(node)[:_MAX_FAN_OUT] for node in nodes])
            starts = sets.offsets[rows]
            sizes = np.minimum(sets.offsets[rows + 1] - starts, _MAX_FAN_OUT)
            positions = concat_ranges(starts, sizes)
            ends.append(sets.members[positions])
            nodes = np.unique(ends[-1]) if len(positions) else nodes
        reached, paths = np.unique(np.concatenate(ends), return_counts=True)
        return reached[np.lexsort((-self.degrees[reached], -paths))]

    @cached_property
    def has_one_type_mix(self) -> bool:
        """Whether there are several node types, and all hyperedges have the same mix of them."""
        counts = self._type_counts
        if counts.shape[0] == 0 or counts.shape[1] == 1:
            return False
        return not (counts.min(axis=0) != counts.max(axis=0)).count_nonzero()

    def _smallest_with_types(self, types: tuple[int, ...]) -> tuple[NDArray[np.bool_], Offsets]:
        """Return a mask of the smallest hyperedges with these member types, and the heaviest."""
        fits, sizes = np.ones(self.network.n_edges, bool), self.hyperedges.sizes
        for code, needed in zip(*np.unique(types, return_counts=True), strict=True):
            fits &= self._type_counts[:, [code]].toarray().ravel() >= needed
        fits &= sizes == sizes[fits].min(initial=sizes.max(initial=0))
        return fits, self._heaviest_first(np.flatnonzero(fits))[:_MAX_FAN_OUT].copy()

    def _heaviest_first(self, rows: Offsets) -> Offsets:
        return rows[np.argsort(-self.hyperedges.weights[rows], kind="stable")]

    @cached_property
    def _type_counts(self) -> csc_array:
        rows = np.arange(self.network.n_edges).repeat(self.hyperedges.sizes)
        types = self.network.nodes.type_codes
        shape = self.network.n_edges, int(types.max()) + 1
        ones = np.ones(len(rows), np.int32)
        return csc_array((ones, (rows, types[self.hyperedges.members])), shape=shape)

    def _rows(self, node: int) -> Offsets:
        rows: Offsets = self.of_node.indices[slice(*self.of_node.indptr[node : node + 2])]
        return rows
