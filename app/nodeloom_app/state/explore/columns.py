"""The columns of the open network and its run. Measures are computed when a view wants them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from PySide6.QtCore import QObject, Signal

from nodeloom.columns.catalogue import column_info
from nodeloom.columns.column import Column
from nodeloom.columns.node_columns import Embedded, NodeColumns
from nodeloom.network.network import Network
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.trust import Trust
from nodeloom_app.state.controller import Notice, RunController
from nodeloom_app.state.explore.predictions import LabelPredictionController
from nodeloom_app.workers.worker import Work


class Diagnostics(Protocol):
    """What the map has found out about the run. The map's state imports this package."""

    network: Network | None
    clusters: Clusters | None
    trust: Trust | None


class ColumnController(RunController):
    """`changed` says that `current` has been replaced, or that a wanted column is ready.

    While a measure is being computed, `status` names it with its progress.
    """

    progressed = Signal()

    def __init__(
        self, parent: QObject, labels: LabelPredictionController, diagnostics: Diagnostics
    ) -> None:
        super().__init__(parent)
        self.current: NodeColumns | None = None
        self.status = ""
        self._labels, self._diagnostics = labels, diagnostics
        self._embedding: Callable[[], Embedded] | None = None
        self._wanted: dict[QObject, list[str]] = {}
        # The key that is being computed, with the columns that hold its sources.
        self._running: tuple[str, NodeColumns] | None = None
        self._failed: set[str] = set()
        # The notes that the user has had on this network. Every edit of a label would repeat some.
        self._told: set[str] = set()
        labels.changed.connect(self.update)

    def want(self, asker: QObject, keys: Iterable[str]) -> None:
        """Replace the columns that `asker` waits for. Work that nobody wants is cancelled."""
        keys = list(keys)
        # Asking anew is the way to try again.
        self._failed -= set(keys).difference(self._wanted.get(asker, ()))
        self._wanted[asker] = keys
        self._compute_next()

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        has_other_links = not (old_network and old_network.links is network.links)
        if has_other_links:
            self._told.clear()
        if run_changed or has_other_links:
            self._embedding = partial(self.record.embedding, network) if self.record else None
        self._failed.clear()
        self.update()

    def update(self) -> None:
        """Take the current predictions and diagnostics."""
        network, labels, diagnostics = self.network, self._labels, self._diagnostics
        if network is None:
            return
        # The other controllers may not have moved on to this network yet.
        is_mapped = diagnostics.network is network
        columns = (self.current or NodeColumns(network)).updated(
            network=network,
            predictions=labels.predictions if labels.network is network else None,
            clusters=diagnostics.clusters if is_mapped else None,
            trust=diagnostics.trust if is_mapped else None,
            embedding=self._embedding,
        )
        if columns is not self.current:
            self.current = columns
            self.changed.emit()
            self._compute_next()

    def _compute_next(self) -> None:
        columns = self.current
        if columns is None:
            return
        wanted = [key for keys in self._wanted.values() for key in keys if key not in self._failed]
        if self._running:
            key, started_on = self._running
            # Even if the column is ready by now, since its askers have yet to hear of that.
            if key in wanted and columns.agrees_with(started_on, key):
                return
        missing = [key for key in wanted if key in columns.names and not columns.is_ready(key)]
        self._worker.cancel()
        self._running = (missing[0], columns) if missing else None
        self._report(0)
        if missing:
            self._worker.start(_compute(columns, missing[0]), self._receive)

    def _receive(self, item: float | Column) -> None:
        if not isinstance(item, Column):
            self._report(item)
            return
        self._running = None
        if notes := [note for note in item.notes if note not in self._told]:
            self._told.update(notes)
            self.notified.emit(Notice(" ".join(notes)))
        self.changed.emit()
        self._compute_next()

    def _report(self, fraction: float) -> None:
        title = column_info(self._running[0]).title if self._running else ""
        if (status := title and f"{title}… {fraction:.0%}") != self.status:
            self.status = status
            self.progressed.emit()

    def _fail(self, error: Exception) -> None:
        if self._running:
            self._failed.add(self._running[0])
        self._compute_next()
        super()._fail(error)


def _compute(columns: NodeColumns, key: str) -> Work:
    yield (yield from columns.compute(key))
