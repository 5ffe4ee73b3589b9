"""A skip-gram model is given a `Graph`, and answers with a `Plan` of what to train."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, TypeVar

from nodeloom.arrays import Indices
from nodeloom.network.network import Network

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from nodeloom.training.skipgram import Objective


@dataclass(frozen=True)
class Graph:
    """A network as matrices of weights, with a row for each source; `notes` say what was lost."""

    arcs: "csr_array"
    undirected: "csr_array"
    directed: bool
    notes: tuple[str, ...]

    @classmethod
    def of(cls, network: Network, rows: Indices | None = None) -> Self:
        """Convert a network. `rows` renumbers its nodes, and the centres of its hyperedges."""
        from scipy.sparse import eye_array

        from nodeloom.network.convert import adjacency_matrix, as_plain

        edges, n_rows, notes = as_plain(network)
        if rows is not None:
            edges = replace(edges, sources=rows[edges.sources], targets=rows[edges.targets])
            n_rows = int(rows.max()) + 1
        arcs = adjacency_matrix(edges, n_rows)
        if arcs.nnz == 0:
            notes.append("No edge has a positive weight, so the vectors only tell the nodes apart.")
            arcs = eye_array(n_rows, format="csr")
        undirected = arcs.maximum(arcs.T) if edges.directed else arcs
        return cls(arcs, undirected, edges.directed, tuple(notes))

    def reversed(self) -> Self:
        """Return the graph with every arc turned round."""
        return replace(self, arcs=self.arcs.T.tocsr())


G = TypeVar("G", bound=Graph)


@dataclass(frozen=True)
class Plan:
    """The objectives whose vectors are joined, each scaled to `unit_length` if that is set."""

    objectives: Mapping[str, "Objective"]
    samples: int
    unit_length: bool
    notes: tuple[str, ...] = ()
