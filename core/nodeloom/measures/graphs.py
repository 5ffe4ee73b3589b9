"""A network as the sparse matrices that the measures read.

A weight is a strength. Parallel edges add up, and a pair whose total is not positive is no tie.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from nodeloom.network.adjacency import edges_of
from nodeloom.network.convert import as_plain, clique_expansion, weight_matrix
from nodeloom.network.links import Edges
from nodeloom.network.network import Network


def as_measured(network: Network) -> Network:
    """If the user chose to read no weights, also drop those that repeated rows added up to."""
    if network.options.get("weighted", True):
        return network
    return replace(network, links=replace(network.links, weights=np.ones(network.n_edges)))


def pair_edges(network: Network) -> Edges:
    """Return the edges, or those of a hypergraph's clique expansion."""
    network = as_measured(network)
    return edges_of(clique_expansion(network) if network.kind == "hyper" else network)


def tie_matrix(edges: Edges, n_nodes: int) -> csr_array:
    """Return the positive weights, a row for each source, in the network's own units."""
    matrix = weight_matrix(edges, n_nodes)
    np.maximum(matrix.data, 0, out=matrix.data)
    matrix.eliminate_zeros()
    return matrix


def undirected_ties(network: Network) -> csr_array:
    """Return the symmetric `tie_matrix` without loops. An edge's two directions add up."""
    edges = pair_edges(network)
    edges = replace(edges, weights=edges.weights * ~edges.is_loop, directed=False)
    return tie_matrix(edges, network.n_nodes)


@dataclass(frozen=True, eq=False)
class LengthGraph:
    """The graph that paths follow: an arc's length is 1 / weight.

    A hypergraph is its star expansion, in which only the first `n_nodes` rows are nodes. A step
    through a hyperedge is two arcs.
    """

    lengths: csr_array
    n_nodes: int
    directed: bool

    @classmethod
    def of(cls, network: Network) -> "LengthGraph":
        edges, n_rows, _ = as_plain(as_measured(network))
        lengths = tie_matrix(edges, n_rows)
        arcs_per_step = 2 if network.kind == "hyper" else 1
        with np.errstate(over="ignore"):
            # Capped, so that no sum of lengths is infinite.
            lengths.data = np.minimum(1 / arcs_per_step / lengths.data, 1e290)
        return cls(lengths, network.n_nodes, edges.directed)

    @cached_property
    def is_uniform(self) -> bool:
        """Whether all arcs are equally long, so that breadth-first search will do."""
        return bool((self.lengths.data == self.lengths.data[:1]).all())

    def reversed(self) -> "LengthGraph":
        return replace(self, lengths=self.lengths.T.tocsr()) if self.directed else self
