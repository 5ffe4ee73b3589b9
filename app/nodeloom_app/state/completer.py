"""A hypergraph's summary, the selected nodes' hyperedges, and the likeliest nodes to join them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.arrays import Indices, Offsets
from nodeloom.network.network import Network
from nodeloom.record import RunRecord
from nodeloom_app.state.notice import error_notice
from nodeloom_app.state.selection import Selection
from nodeloom_app.workers.job import Job, Work, cancel_jobs

if TYPE_CHECKING:
    from nodeloom.linking.completer import Completer, Completions
    from nodeloom.linking.memberships import Memberships

# A larger selection is a region of the map, and no hyperedge in the making.
_MOST_MEMBERS = 40
_TOP, _MOST_DRAWN, _MOST_MEMBERS_DRAWN = 8, 12, 500
_NOBODY: Indices = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Index:
    """What is worked out once for a hypergraph."""

    memberships: "Memberships"
    sizes: dict[int, int]
    mixes: dict[str, int]


@dataclass(frozen=True, eq=False)
class Answer:
    """`rows` are the hyperedges that have all `members`. `proposals` wait for a run."""

    members: Indices
    rows: Offsets
    proposals: "list[Completions] | None" = None


class Completing(QObject):
    """`pointed` is the hyperedge under the mouse, as a place in `answer.rows`."""

    changed = Signal()
    pointed_changed = Signal()
    noticed = Signal(object)

    def __init__(self, parent: QObject, selection: Selection) -> None:
        super().__init__(parent)
        self.network: Network | None = None
        self.index: Index | None = None
        self.answer: Answer | None = None
        self.pointed: int | None = None
        self._selection = selection
        self._record: RunRecord | None = None
        self._completer: Completer | None = None
        selection.changed.connect(self._ask)

    @property
    def has_run(self) -> bool:
        return self._record is not None

    @property
    def shown_nodes(self) -> Indices:
        """The members of the hyperedges that are drawn, and the proposed nodes."""
        proposed = (each.others for each in (self.answer and self.answer.proposals) or ())
        drawn = map(self.members, range(self.n_drawn))
        return np.unique(np.concatenate([_NOBODY, *drawn, *proposed]))

    @property
    def n_drawn(self) -> int:
        return min(len(self.answer.rows), _MOST_DRAWN) if self.answer else 0

    def members(self, place: int) -> Indices:
        """Return the members of a listed hyperedge; of a huge one, an even sample."""
        if not (self.index and self.answer):
            return _NOBODY
        members = self.index.memberships.sets.members_of(self.answer.rows[place])
        return members[:: len(members) // _MOST_MEMBERS_DRAWN + 1]

    def follow(self, network: Network, record: RunRecord | None) -> None:
        hyper = network if network.kind == "hyper" else None
        same_run = (record and record.snapshot) is (self._record and self._record.snapshot)
        if hyper is not self.network:
            self.network, self.index, self._completer, self._record = hyper, None, None, record
            self.answer = self.pointed = None
            self.changed.emit()
            self._ask()
        elif not same_run:
            self._completer, self._record = None, record
            self._ask()

    def point_at(self, place: int | None) -> None:
        if place != self.pointed:
            self.pointed = place
            self.pointed_changed.emit()

    def toggle(self, node: int) -> None:
        """Add a member to the selection, or take it out."""
        self._selection.select(np.setxor1d(self._selection.nodes, np.array([node], np.int32)))

    def add_named(self, name: str) -> None:
        if self.network and name.strip():
            Job(self, _find(self.network, name.strip()), self._add, self._fail)

    def _add(self, found: Indices) -> None:
        self._selection.select(np.union1d(self._selection.nodes, found))

    def _ask(self) -> None:
        cancel_jobs(self)
        members = self._selection.nodes
        if not 0 < len(members) <= _MOST_MEMBERS:
            members = _NOBODY
            self._receive(None)
        if self.network and (len(members) or not self.index):
            work = _answer(self.network, self.index, self._record, self._completer, members)
            Job(self, work, self._receive, self._fail)

    def _receive(self, item: "Index | Answer | Completer | None") -> None:
        if isinstance(item, Index):
            self.index = item
        elif isinstance(item, Answer) or (item is None and self.answer):
            self.answer, self.pointed = item, None
        else:
            self._completer = item or self._completer
            return
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.noticed.emit(error_notice(error))


def _answer(
    network: Network,
    index: Index | None,
    record: RunRecord | None,
    completer: "Completer | None",
    members: Indices,
) -> Work:
    from nodeloom.linking.memberships import Memberships

    if index is None:
        index = Index(Memberships(network), network.hyperedge_sizes(), network.hyperedge_types())
        yield index
    if len(members) == 0:
        return
    answer = Answer(members, index.memberships.holding(members))
    yield answer
    if record is None:
        return
    if completer is None:
        from nodeloom.linking.completer import Completer

        completer = Completer(network, record)
        completer.memberships = index.memberships
        yield completer
    yield replace(answer, proposals=completer.complete(members, _TOP))


def _find(network: Network, name: str) -> Work:
    from nodeloom.linking.matching import find_nodes
    from nodeloom.questions.search import NameIndex

    found = _NOBODY if name in network.nodes.ids else NameIndex(network).search(name, 1).best
    # An id that is unknown, or that several types have, gets its usual message.
    yield found if len(found) else find_nodes(network, [name])
