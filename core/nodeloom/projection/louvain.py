"""Louvain's method, on a weighted graph that is given as a symmetric sparse matrix.

A partition scores the weight within its communities, less `volume² / scale` for each. That is
modularity where `scale` is the graph's total volume; a smaller scale gives smaller communities.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.projection.louvain_numba import move_nodes
from nodeloom.utils.arrays import Indices


@dataclass(frozen=True, eq=False)
class Graph:
    """A node's volume is its weighted degree. In a contracted graph, that includes its loop."""

    matrix: csr_array
    volumes: NDArray[np.float64]

    @classmethod
    def of(cls, matrix: csr_array) -> Self:
        return cls(matrix, matrix @ np.ones(matrix.shape[0]))

    def __len__(self) -> int:
        return len(self.volumes)

    def contracted(self, codes: Indices) -> "Graph":
        """Return the graph with a node for each community."""
        members = membership(codes)
        matrix = members @ self.matrix @ members.T.tocsr()
        return Graph(matrix, np.bincount(codes, self.volumes).astype(np.float64))

    def within(self, codes: Indices) -> "Graph":
        """Return the graph without the edges between communities. The volumes stay."""
        matrix = self.matrix.copy()
        matrix.data *= np.repeat(codes, np.diff(matrix.indptr)) == codes[matrix.indices]
        matrix.eliminate_zeros()
        return Graph(matrix, self.volumes)

    def moved(self, codes: Indices, scale: float) -> Indices:
        """Return the communities after single nodes have moved. Some may be left empty."""
        matrix, codes = self.matrix, codes.astype(np.int32)
        queue = np.random.default_rng(0).permutation(len(self)).astype(np.int32)
        offsets, targets = matrix.indptr.astype(np.int64), np.asarray(matrix.indices, np.int32)
        move_nodes(offsets, targets, matrix.data, self.volumes, float(scale), queue, codes)
        return codes


def louvain(graph: Graph, scale: float) -> tuple[Indices, Graph]:
    """Return each node's community, and the graph of the communities."""
    codes = np.arange(len(graph), dtype=np.int32)
    while True:
        joined = renumbered(graph.moved(np.arange(len(graph), dtype=np.int32), scale))
        if joined.max() + 1 == len(graph):
            return codes, graph
        codes, graph = joined[codes], graph.contracted(joined)


def membership(codes: Indices, n_communities: int = 0) -> csr_array:
    """Return the matrix that has a row for each community, with ones at its members."""
    n_nodes = len(codes)
    entries = np.ones(n_nodes, np.float32), (codes, np.arange(n_nodes, dtype=np.int32))
    return csr_array(entries, (n_communities or int(codes.max()) + 1, n_nodes))


def renumbered(codes: Indices) -> Indices:
    """Close the gaps between codes, and keep their order."""
    numbers: Indices = np.cumsum(np.bincount(codes) > 0, dtype=np.int32) - 1
    return numbers[codes]
