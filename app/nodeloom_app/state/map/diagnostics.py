"""Clusters and neighbourhood preservation ("trust") for the current run's final layout."""

from dataclasses import replace

from PySide6.QtCore import QObject

from nodeloom.network.network import Network
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.clusters import Clusters, locate_clusters
from nodeloom.projection.layout import Layout
from nodeloom.projection.trust import Trust, measure_trust
from nodeloom.runs.record import RunRecord
from nodeloom.utils.devices import usable_cores
from nodeloom_app.state.controller import RunController
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.workers.worker import Work, wait_for_drawing


class MapDiagnostics(RunController):
    """`clusters` and `trust` belong to `layout`. Each is None until it is computed.

    After an edit, the earlier `clusters` stay on show while `is_stale`.
    """

    def __init__(self, parent: QObject, mapper: MapController) -> None:
        super().__init__(parent)
        self.layout: Layout | None = None
        self.clusters: Clusters | None = None
        self.trust: Trust | None = None
        self.is_stale = False
        self._mapper = mapper
        # The last one used. It depends only on vectors and edges, so it outlasts labels and maps.
        self._hierarchy: Hierarchy | None = None
        for signal in (mapper.changed, mapper.finished):
            signal.connect(self._update)

    def follow(self, network: Network, record: RunRecord | None) -> None:
        old = self.record
        is_same_run = old and record and old.snapshot is record.snapshot
        is_edited = is_same_run and old and record and old.hierarchy is not record.hierarchy
        if is_edited:
            self._hierarchy = None
        super().follow(network, record)
        if is_edited:
            self._follow_edit()

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        if run_changed or not old_network or network.links is not old_network.links:
            self._hierarchy = None
        self._update(force=self.layout is not None)

    def _update(self, force: bool = False) -> None:
        layout = self._mapper.final_layout(self.record) if self.record else None
        if layout is self.layout and not force:
            return
        # New labels rename the clusters, but do not change the trust.
        self.trust = self.trust if layout is self.layout else None
        self.layout, self.clusters = layout, None
        self._start()

    def _follow_edit(self) -> None:
        shown, new = self.clusters, self.record.hierarchy if self.record else None
        old = shown.hierarchy if shown and not self.is_stale else None
        if shown and old and new and old.codes is new.codes and old.names is new.names:
            # Only the level differs, and all levels have their names.
            self.clusters, self._hierarchy = replace(shown, level=new.level, source=new), new
            self.changed.emit()
        else:
            self._start()

    def _start(self) -> None:
        self._worker.cancel()
        self.is_stale = self.clusters is not None
        if self.layout and self.network and self.record:
            known = self._hierarchy, self.clusters, self.trust
            work = _diagnose(self.network, self.record, self.layout, *known)
            self._worker.start(work, self._receive)
        self.changed.emit()

    def _receive(self, item: object) -> None:
        if isinstance(item, Clusters):
            self.clusters, self._hierarchy, self.is_stale = item, item.hierarchy, False
        elif isinstance(item, Trust):
            self.trust = item
        else:
            return
        self.changed.emit()


def _diagnose(
    network: Network,
    record: RunRecord,
    layout: Layout,
    hierarchy: Hierarchy | None,
    before: Clusters | None,
    trust: Trust | None,
) -> Work:
    if before is None:
        yield from wait_for_drawing(network.n_nodes)
    # Leave one core for the user, who is exploring the map by now.
    threads, resolution = max(usable_cores() - 1, 1), layout.settings.resolution
    if hierarchy is None or hierarchy.resolution != resolution:
        hierarchy = yield from record.embedding(network).find_hierarchy(resolution, threads)
    yield (yield from locate_clusters(hierarchy, network, layout, before))
    if trust is None:
        yield (yield from measure_trust(record.snapshot.vectors(threads), layout, threads))
