"""The selected node, and its likeliest missing links in one relation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from nodeloom.arrays import Floats, Indices
from nodeloom.network.network import Network
from nodeloom.record import RunRecord
from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.job import Job, Work, cancel_jobs

if TYPE_CHECKING:
    from nodeloom.linking.linker import Linker

_TOP = 10


@dataclass(frozen=True, eq=False)
class Proposals:
    """`others` are proposed for `node` in `relation`, one of the `relations` of its type."""

    node: int
    relation: int
    relations: list[int]
    others: Indices
    scores: Floats


class Recommender(QObject):
    changed = Signal()
    noticed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.selection: Proposals | None = None
        self._run: tuple[Network, RunRecord] | None = None
        self._linker: Linker | None = None

    @property
    def applies(self) -> bool:
        return self._run is not None

    def follow(self, network: Network, record: RunRecord | None) -> None:
        """Take the run on show. The selection stays while the network does, to compare runs."""
        run = (network, record) if record and network.kind != "hyper" and network.n_edges else None
        old, selection = self._run, self.selection
        same_network = bool(old and run and old[0] is network)
        if not (same_network and old and run and old[1].snapshot is run[1].snapshot):
            self._run, self._linker = run, None
            self.select(selection.node if selection and same_network else None)

    def select(self, node: int | None, relation: int | None = None) -> None:
        """Without a `relation`, keep the last one if the node's type takes part in it."""
        cancel_jobs(self)
        if node is None or self._run is None:
            self._receive(None)
            return
        wanted = self.selection.relation if relation is None and self.selection else relation
        Job(self, _recommend(self._linker, *self._run, node, wanted), self._receive, self._fail)

    def _receive(self, item: "tuple[Linker, Proposals] | None") -> None:
        before = self.selection
        self._linker, self.selection = item or (self._linker, None)
        if self.selection is not before:
            self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self._receive(None)
        self.noticed.emit(error_notice(error))


def _recommend(
    linker: "Linker | None", network: Network, record: RunRecord, node: int, relation: int | None
) -> Work:
    from nodeloom.linking.linker import Linker

    linker = linker or Linker(network, record)
    relations = linker.relations_of(node)
    if relation is None or relation not in relations:
        relation = relations[0] if relations else 0
    yield linker, Proposals(node, relation, relations, *linker.predict(node, relation, _TOP))
