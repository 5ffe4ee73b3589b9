"""What the skip-gram models for typed networks are given: a `Graph` that keeps the types."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nodeloom.arrays import Indices
from nodeloom.models.skipgram_plan import Graph
from nodeloom.network.network import Categories, Edges, Network
from nodeloom.wording import free_name


def typed_edges(network: Network) -> tuple[Edges, Categories]:
    """Return edges with their relations, and a type for each node that they run over.

    Nodes without a type are of the type `node`, and the centres of stars of the type `hyperedge`.
    """
    from nodeloom.network.convert import as_plain

    edges, n_rows, _ = as_plain(network)
    types = network.nodes.types or Categories(("node",), network.nodes.type_codes)
    if n_rows > network.n_nodes:
        centre = free_name("hyperedge", types.names)
        centres = np.full(n_rows - network.n_nodes, len(types.names), np.int32)
        types = Categories((*types.names, centre), np.r_[types.codes, centres])
    return replace(edges, relations=network.relations), types


@dataclass(frozen=True)
class TypedGraph(Graph):
    """`edges` and `types` are those of `typed_edges`, in the rows of the matrices."""

    types: Categories
    is_grown: bool

    plans_by_matrix = False

    @classmethod
    def of(cls, network: Network, rows: Indices | None = None) -> Self:
        graph, (_, types) = Graph.of(network, rows), typed_edges(network)
        if rows is not None:
            codes = np.zeros(graph.n_rows, np.int32)
            codes[rows] = types.codes
            types = replace(types, codes=codes)
        edges = replace(graph.edges, relations=network.relations)
        # A typed network's first note says that its types are ignored.
        notes = graph.notes[network.kind == "typed" :]
        return cls(edges, graph.n_rows, notes, types, rows is not None)

    def typed_arcs(self) -> Edges:
        """Return the arcs of positive weight, scaled to at most 1; or `loops`, if there are none.

        An edge between two types leads both ways, since the types already tell its ends apart.
        """
        edges, codes = self.edges, self.types.codes
        if (scale := edges.weights.max(initial=0) or 1) != 1:
            edges = replace(edges, weights=edges.weights / scale)
        edges = edges if edges.weights.all() else edges.subset(edges.weights > 0)
        if len(edges.weights) == 0:
            return self.loops()
        sources, targets = edges.sources, edges.targets
        back = codes[sources] != codes[targets] if edges.directed else sources != targets
        relations = edges.relations and replace(
            edges.relations, codes=np.r_[edges.codes, edges.codes[back]]
        )
        ends = np.r_[sources, targets[back]], np.r_[targets, sources[back]]
        return Edges(*ends, np.r_[edges.weights, edges.weights[back]], True, relations)

    def loops(self) -> Edges:
        """Return an arc from each node to itself, which only tells the nodes apart."""
        rows = np.arange(len(self.types.codes), dtype=np.int32)
        return Edges(rows, rows, np.ones(len(rows)), directed=True)
