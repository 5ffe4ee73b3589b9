"""A skip-gram model is given a `Graph`, and answers with a `Plan` of what to train."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from nodeloom.arrays import Indices
from nodeloom.network.network import Edges, Network

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from nodeloom.training.skipgram import Objective


@dataclass(frozen=True)
class Graph:
    """A network as plain `edges` over `n_rows`; `notes` say what was lost."""

    edges: Edges
    n_rows: int
    notes: tuple[str, ...]

    # Whether a plan is made from `arcs`. If not, the matrices can be made meanwhile.
    plans_by_matrix: ClassVar[bool] = True

    @classmethod
    def of(cls, network: Network, rows: Indices | None = None) -> Self:
        """Convert a network. `rows` renumbers its nodes, and the centres of its hyperedges."""
        from nodeloom.network.convert import as_plain

        edges, n_rows, notes = as_plain(network)
        if rows is not None:
            edges = replace(edges, sources=rows[edges.sources], targets=rows[edges.targets])
            n_rows = int(rows.max()) + 1
        if not edges.weights.any():
            notes.append("No edge has a positive weight, so the vectors only tell the nodes apart.")
        return cls(edges, n_rows, tuple(notes))

    @property
    def directed(self) -> bool:
        return self.edges.directed

    @cached_property
    def arcs(self) -> "csr_array":
        """The weights, with a row for each source; or else a loop at each node."""
        from scipy.sparse import eye_array

        from nodeloom.network.convert import adjacency_matrix

        arcs = adjacency_matrix(self.edges, self.n_rows)
        return arcs if arcs.nnz else eye_array(self.n_rows, format="csr")

    @cached_property
    def undirected(self) -> "csr_array":
        return self.arcs.maximum(self.arcs.T) if self.directed else self.arcs

    def reversed(self) -> Self:
        """Return the graph with every arc turned round."""
        edges = replace(self.edges, sources=self.edges.targets, targets=self.edges.sources)
        return replace(self, edges=edges)


G = TypeVar("G", bound=Graph)


@dataclass(frozen=True)
class Plan:
    """The objectives whose vectors are joined, each scaled to `unit_length` if that is set."""

    objectives: Mapping[str, "Objective"]
    samples: int
    unit_length: bool
    notes: tuple[str, ...] = ()
