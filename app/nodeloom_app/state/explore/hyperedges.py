"""The hyperedges that contain the selected nodes, and the nodes predicted to complete them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING, cast

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.drawing.style import NO_NODES
from nodeloom.network.network import Network, hyperedge_sizes, hyperedge_types
from nodeloom.network.part import Part, padded
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.arrays import Indices, Offsets
from nodeloom_app.state.controller import RunController
from nodeloom_app.state.explore.highlight import Why
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.workers.worker import Worker

if TYPE_CHECKING:
    from nodeloom.link_prediction.hyperedges import Completions, HyperedgePredictor
    from nodeloom.link_prediction.incidence import IncidenceIndex

# A larger selection is a region of the map, not a partial hyperedge.
_MAX_MEMBERS = 40
_N_COMPLETIONS, _MAX_DRAWN, _MAX_MEMBERS_DRAWN = 8, 12, 500


@dataclass(frozen=True, eq=False)
class HypergraphIndex:
    """Computed once per hypergraph. `sizes` and `mixes` count hyperedges by size and by types."""

    incidence: "IncidenceIndex"
    sizes: dict[int, int]
    mixes: dict[str, int]


@dataclass(frozen=True, eq=False)
class HyperedgeReport:
    """`rows` are the hyperedges that contain all `members`. `completions` need a finished run.

    `whys` has the evidence for each node in `completions`.
    """

    members: Indices
    rows: Offsets
    completions: "list[Completions] | None" = None
    whys: Mapping[int, Why] = field(default_factory=dict)


class HyperedgeController(RunController):
    """Idle unless the network is a hypergraph. `hovered` is an index into `report.rows`."""

    hovered_changed = Signal()

    def __init__(self, parent: QObject, selection: Selection) -> None:
        super().__init__(parent)
        self.index: HypergraphIndex | None = None
        self.report: HyperedgeReport | None = None
        self.hovered: int | None = None
        self._selection = selection
        self._part: Part | None = None
        self._embedding: Callable[[], Embedding] | None = None
        # Ranking is slow, and must not hold up the next selection's list of hyperedges.
        self._ranking, self._name_lookup = Worker(self, self._fail), Worker(self, self._fail)
        selection.changed.connect(self._query)

    @property
    def n_drawn(self) -> int:
        return min(len(self.report.rows), _MAX_DRAWN) if self.report else 0

    @property
    def related_nodes(self) -> Indices:
        """The members of the hyperedges that are drawn, and the predicted members."""
        predicted = (ranked.others for ranked in (self.report and self.report.completions) or ())
        drawn = map(self.drawn_members, range(self.n_drawn))
        return np.unique(np.concatenate([NO_NODES, *drawn, *predicted]))

    def members(self, position: int) -> Indices:
        """Return the members of the hyperedge `report.rows[position]`."""
        if not (self.index and self.report):
            return NO_NODES
        return self.index.incidence.hyperedges.members_of(self.report.rows[position])

    def drawn_members(self, position: int) -> Indices:
        """Return the `members`, or an even sample of them if there are very many."""
        members = self.members(position)
        return members[:: len(members) // _MAX_MEMBERS_DRAWN + 1]

    def restrict(self, part: Part | None) -> None:
        """List and draw only the hyperedges of a part, or with None all."""
        if part is not self._part:
            self._part = part
            self._query()

    def hover(self, position: int | None) -> None:
        if position != self.hovered:
            self.hovered = position
            self.hovered_changed.emit()

    def toggle(self, node: int) -> None:
        """Add a node to the selection, or remove it."""
        self._selection.select(np.setxor1d(self._selection.nodes, np.array([node], np.int32)))

    def add_by_name(self, name: str) -> None:
        if self.network and name.strip():
            self._name_lookup.call(partial(_find_node, self.network, name.strip()), self._add)

    def _add(self, nodes: Indices) -> None:
        self._selection.select(np.union1d(self._selection.nodes, nodes))

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        self._embedding = cache(partial(self.record.embedding, network)) if self.record else None
        if network is not old_network:
            self._worker.cancel()
            self._name_lookup.cancel()
            self.report = self.hovered = None
            if not (old_network and old_network.links is network.links):
                self._part = None
            self._set_index(None)
            if network.kind == "hyper":
                self._worker.call(partial(_build_index, network), self._set_index)
        else:
            self._query()

    def _set_index(self, index: HypergraphIndex | None) -> None:
        self.index = index
        self.changed.emit()
        self._query()

    def _query(self) -> None:
        self._ranking.cancel()
        index, members = self.index, self._selection.nodes
        if index and 0 < len(members) <= _MAX_MEMBERS:
            self._worker.call(partial(_report, index, members, self._part), self._receive)
        elif index:
            self._worker.cancel()
            self._receive(None)

    def _receive(self, report: HyperedgeReport | None) -> None:
        self.report, self.hovered = report, None
        if report and report.completions is None and self.index and self._embedding:
            complete = partial(_complete, self._embedding, self.index, report)
            self._ranking.call(complete, self._receive)
        self.changed.emit()


def _build_index(network: Network) -> HypergraphIndex:
    from nodeloom.link_prediction.incidence import IncidenceIndex

    sizes, mixes = hyperedge_sizes(network), hyperedge_types(network)
    return HypergraphIndex(IncidenceIndex(network), sizes, mixes)


def _report(index: HypergraphIndex, members: Indices, part: Part | None) -> HyperedgeReport:
    rows = index.incidence.containing(members)
    if part:
        rows = rows[padded(part.edges, len(index.incidence.hyperedges.weights))[rows]]
    return HyperedgeReport(members, rows)


def _complete(
    embedding: Callable[[], Embedding], index: HypergraphIndex, report: HyperedgeReport
) -> HyperedgeReport:
    predictor = cast("HyperedgePredictor", embedding().predictor)
    predictor.incidence = index.incidence
    members = report.members
    completions = predictor.complete(members, _N_COMPLETIONS)
    whys = {
        other: Why.of(predictor.explain(members, other), *members.tolist(), other)
        for ranked in completions
        for other in ranked.others.tolist()
    }
    return replace(report, completions=completions, whys=whys)


def _find_node(network: Network, name: str) -> Indices:
    from nodeloom.explore.search import NameIndex
    from nodeloom.network.lookup import find_nodes

    matches = NO_NODES if name in network.nodes.ids else NameIndex(network).search(name, 1).best
    # `find_nodes` raises the usual error for an id that is unknown, or that several types share.
    return matches if len(matches) else find_nodes(network, [name])
