"""Comparing two runs: Procrustes-aligned layouts, and their nearest neighbours."""

from typing import TypeAlias

from PySide6.QtCore import QObject, Signal

from nodeloom.network.network import Network
from nodeloom.project import comparison
from nodeloom.projection.layout import Layout, UmapFunction
from nodeloom.projection.settings import MapSettings
from nodeloom.runs.record import RunKey, RunRecord
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.nearest import CosineIndex
from nodeloom_app.state.controller import Controller
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.state.runs.trainer import Trainer
from nodeloom_app.workers.worker import Work, Worker

# Nodes with their cosines.
NearestNodes: TypeAlias = tuple[Indices, Floats]


class CompareController(Controller):
    """Works only while its page is shown. `layouts` and `nearest` are [left, right], or empty."""

    failed = Signal()

    def __init__(
        self, parent: QObject, trainer: Trainer, mapper: MapController, selection: Selection
    ) -> None:
        super().__init__(parent)
        self.layouts: list[Layout] = []
        self.nearest: list[NearestNodes] = []
        self.agreement: comparison.Agreement | None = None
        self._trainer, self._mapper, self._selection = trainer, mapper, selection
        self._is_shown = False
        self._chosen: list[RunKey] = []
        self._indexes: list[CosineIndex] = []
        self._mapping, self._querying = Worker(self, self._fail), Worker(self, self._fail)
        # The inputs of the current indexes and layouts.
        self._indexed = self._mapped = list[object]()
        for signal in (mapper.changed, mapper.finished):
            signal.connect(self._update)
        selection.changed.connect(self._query)

    @property
    def run_indices(self) -> list[int]:
        """The two runs: those chosen, or else the current run and the one before it."""
        trainer = self._trainer
        indices = [*map(trainer.index_of, self._chosen)]
        if indices and max(indices) < len(trainer.runs):
            return indices
        right = max(trainer.index, 1)
        return [right - 1, right] if len(trainer.runs) > 1 else []

    def set_shown(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._update()

    def choose(self, side: int, index: int) -> None:
        """Put a run on one side. If it was on the other side, the two are swapped."""
        indices = self.run_indices
        if indices[1 - side] == index:
            indices.reverse()
        indices[side] = index
        self._chosen = [self._trainer.runs[chosen].key for chosen in indices]
        self._update()

    def _update(self) -> None:
        mapper, project = self._mapper, self._trainer.project
        runs = [self._trainer.runs[index] for index in self.run_indices] if self._is_shown else []
        network = project.network if runs and project else None
        snapshots = [run.snapshot for run in runs]
        inputs: list[object] = [*snapshots, network and network.nodes.labels]
        if inputs != self._indexed:
            self._indexed, self._mapped = inputs, []
            self.layouts, self.nearest, self.agreement, self._indexes = [], [], None, []
            for worker in (self._worker, self._mapping, self._querying):
                worker.cancel()
            if network:
                self._worker.start(_index_runs(runs, network), self._receive)
        # The layout that the map controller is computing may be one of the two.
        wanted = [*snapshots, mapper.settings, mapper.umap is None]
        if runs and wanted != self._mapped and not mapper.is_finalising:
            self._mapped = [*wanted]
            self._mapping.start(_lay_out_runs(runs, mapper.settings, mapper.umap), self._receive)
        self.changed.emit()

    def _query(self) -> None:
        node, indexes = self._selection.node, self._indexes
        self._querying.cancel()
        self.nearest = []
        if indexes and node is not None:
            k = comparison.N_NEAREST
            self._querying.call(lambda: [index.to(node, k) for index in indexes], self._receive)
        self.changed.emit()

    def _receive(self, item: object) -> None:
        match item:
            case [RunRecord() as record, Layout() as layout]:
                self._trainer.set_map(record.snapshot, layout)
            case [Layout(), Layout()]:
                self.layouts = [*item]
            case [CosineIndex(), CosineIndex()]:
                self._indexes = [*item]
                self._query()
            case [tuple(), tuple()]:
                self.nearest = [*item]
            case comparison.Agreement():
                self.agreement = item
            case _:
                return
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.failed.emit()
        super()._fail(error)


def _lay_out_runs(runs: list[RunRecord], settings: MapSettings, umap: UmapFunction | None) -> Work:
    layouts = []
    for record in runs:
        layout = yield from comparison.layout_for(record, settings, umap)
        layouts.append(layout)
        # Store it with the run, unless the user gave that a layout with other settings.
        yield (record, layout) if not record.map or record.map.settings == settings else None
    yield layouts[0], comparison.align_layout(layouts[1], layouts[0])


def _index_runs(runs: list[RunRecord], network: Network) -> Work:
    left, right = comparison.common_indexes(*(run.embedding(network) for run in runs))
    yield left, right
    yield (yield from comparison.measure_agreement(left, right, network.nodes.labels))
