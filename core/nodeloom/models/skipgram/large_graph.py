"""The adjacency matrices of a large graph, built and kept in scratch files.

Where the weights are small multiples of one value, as those of a table without weights are, a row
lists a neighbour as often as its weight says. The matrix then stores no value for each arc, and
sampling needs no alias table over the arcs. scipy adds such repeats up, so it is the same matrix.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.models.memory import BytesPerArc
from nodeloom.models.skipgram.graph import Graph
from nodeloom.network.network import Network
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Up to so many listings an edge, they take less room than a weight and an alias table would.
_MAX_MEAN_LISTINGS = 2
# The samplers index arcs in 32 bits.
MAX_ARCS = 2**31 - 1


@dataclass(frozen=True)
class CompactGraph(Graph):
    """A `Graph` for samplers that accept repeated neighbours. It differs only if it is large."""

    @cached_property
    def arcs(self) -> "csr_array":
        return self._matrix(both_ways=not self.directed) if self._is_large else super().arcs

    @cached_property
    def undirected(self) -> "csr_array":
        return (
            self._matrix(both_ways=True) if self._is_large and self.directed else super().undirected
        )

    @cached_property
    def _is_large(self) -> bool:
        return scratch.is_large(len(self.edges.weights)) and bool(self.edges.weights.any())

    def _matrix(self, both_ways: bool) -> "csr_array":
        from nodeloom.models.skipgram.large_graph_numba import build_matrix

        unit = listing_unit(self.edges.weights)
        return build_matrix(self.edges, self.n_rows, both_ways, unit, MAX_ARCS)


def bytes_per_arc(network: Network) -> BytesPerArc | None:
    """Return what sampling reads at random from a large graph's files, which has to stay cached."""
    if network.kind == "hyper" or not scratch.is_large(network.n_edges):
        return None
    weights = network.links.weights
    unit = listing_unit(weights)
    n_bytes = 4 * weights.sum() / unit / len(weights) if unit else 12
    # A directed graph also has the matrix of its arcs, which is half as large.
    n_bytes = round(n_bytes * (1.5 if network.directed else 1))
    return BytesPerArc(n_bytes, n_bytes)


def listing_unit(weights: Weights) -> float:
    """Return the weight for which one listing of a neighbour stands, or 0 if arcs need weights."""
    parts = scratch.parts(weights[:1] if scratch.is_constant(weights) else weights)
    unit = min(part.min(where=part > 0, initial=np.inf) for part in parts)
    n_listings, most = 0.0, min(_MAX_MEAN_LISTINGS * len(weights), MAX_ARCS // 2)
    for part in parts:
        if part.max(initial=0) > most * unit:
            return 0
        multiples = part / unit
        n_listings += multiples.sum()
        if n_listings > most or (multiples != np.rint(multiples)).any():
            return 0
    return float(unit)
