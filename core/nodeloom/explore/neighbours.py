"""Tables of a node's nearest neighbours in the embedding, and of its neighbours in the network."""

from collections.abc import Generator

import numpy as np
import polars as pl

from nodeloom.errors import SettingsError
from nodeloom.explore.relation_spaces import relation_vectors
from nodeloom.exporters.columns import key_columns
from nodeloom.models.registry import MODELS
from nodeloom.network.lookup import end_columns, find_relation
from nodeloom.network.network import Network
from nodeloom.network.schema import Schema
from nodeloom.network.subgraph import neighbours_of
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.knn_graph import MAX_EXACT_NODES, knn_graph
from nodeloom.utils.nearest import CosineIndex
from nodeloom.utils.notes import Note
from nodeloom.utils.text import excerpt

_NODES_PER_REPORT = 256
# The index keeps sorted lists, which are slow to insert into when they are long.
_MAX_INDEXED_TOP = 200


class Neighbourhoods:
    """Neighbour queries on one run.

    With a `relation`, only its edges and node types count, and vectors are projected into the
    relation's space if the model has one.
    """

    def __init__(self, network: Network, record: RunRecord, relation: str | None = None) -> None:
        self._network, self._relation = network, relation
        self._keys = key_columns(network.nodes)
        self._code, self._in_relation = None, np.ones(network.n_nodes, bool)
        vectors = record.embedding(network).vectors
        if relation is not None:
            if network.kind == "hyper":
                raise SettingsError("A hypergraph has no relations. Leave the relation out.")
            self._code = find_relation(network, relation)
            self._in_relation = Schema(network).node_mask(self._code)
            if record.model in MODELS and MODELS[record.model].relation_space:
                vectors = relation_vectors(network, record, self._code)
        self._evidence = record.evidence(network)
        self._nearest = CosineIndex(vectors, self._in_relation, self._evidence)

    def notes(self, rows: Indices | None) -> list[Note]:
        """Say which of the rows, or of all, have no nearest nodes for lack of evidence."""
        queried = np.flatnonzero(self._in_relation) if rows is None else rows
        return self._evidence.notes("nearest nodes", self._network.nodes, queried)

    def nearest(self, rows: Indices | None, top: int) -> Generator[float, None, pl.DataFrame]:
        """List the `top` nearest nodes of `rows`, or of all, yielding the fraction done.

        For all nodes of a large network the search is approximate, with a recall of at least 0.95.
        """
        if top < 1:
            raise SettingsError(f"The number of nearest nodes is {top}. Ask for at least 1.")
        is_all = rows is None
        if rows is None:
            rows = np.flatnonzero(self._in_relation).astype(np.int32)
        if len(outside := rows[~self._in_relation[rows]]):
            name = excerpt(self._network.nodes.ids[outside[0]])
            raise SettingsError(
                f"Nodes of the type of {name} take no part in {self._relation}. "
                "Name another node or relation."
            )
        is_indexed = len(rows) > MAX_EXACT_NODES and top <= _MAX_INDEXED_TOP and is_all
        others, cosines = yield from (self._search_index if is_indexed else self._search)(rows, top)
        queries, ranks = np.nonzero(others >= 0)
        figures = {"cosine": cosines[queries, ranks], "rank": ranks + 1}
        return pl.DataFrame(self._node_columns(rows[queries], others[queries, ranks]) | figures)

    def linked(self, row: int, top: int) -> tuple[pl.DataFrame, int]:
        """List a node's `top` neighbours by total edge weight, and count all its neighbours."""
        network = self._network
        found = neighbours_of(network, row, self._code)
        first = found.nodes[:top]
        ties = [found.ties(network, at) for at in range(len(first))]
        columns = self._node_columns(np.full(len(first), row, np.int32), first)
        if network.relations:
            columns["relations"] = pl.Series([names for _, names in ties], dtype=pl.List(pl.String))
        if found.outward is not None:
            columns["direction"] = pl.Series("", [direction for direction, _ in ties], pl.String)
        return pl.DataFrame(columns | {"weight": found.weights[:top]}), len(found.nodes)

    def _search(self, rows: Indices, top: int) -> Generator[float, None, tuple[Indices, Floats]]:
        others = np.full((len(rows), min(top, self._network.n_nodes)), -1, np.int32)
        cosines = np.zeros(others.shape, np.float32)
        for at, (found, values) in enumerate(self._nearest.query_many(rows, top)):
            others[at, : len(found)], cosines[at, : len(found)] = found, values
            if at % _NODES_PER_REPORT == 0:
                yield at / len(rows)
        return others, cosines

    def _search_index(
        self, rows: Indices, top: int
    ) -> Generator[float, None, tuple[Indices, Floats]]:
        components = np.where(self._in_relation, self._evidence.components, -1)
        search = knn_graph(self._nearest.vectors, top, components, usable_cores(), bounded=False)
        others, distances = yield from search
        return others[rows], (1 - distances[rows]).clip(-1, 1)

    def _node_columns(self, nodes: Indices, others: Indices) -> dict[str, pl.Series]:
        return end_columns(self._keys, "node", nodes) | end_columns(self._keys, "neighbour", others)
