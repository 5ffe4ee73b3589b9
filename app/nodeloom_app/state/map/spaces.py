"""Mapping the vector space of one relation, for models that project nodes per relation."""

from dataclasses import replace

from PySide6.QtCore import QObject

from nodeloom.explore.relation_spaces import RelationLayout, lay_out_relation
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom.projection.layout import Layout
from nodeloom.utils.devices import usable_cores
from nodeloom_app.state.controller import RunController
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.workers.worker import Work


class RelationSpaceController(RunController):
    """`relation` is the chosen one, or None for the node space.

    `space` is the one that is displayed, which lags while a layout is computed. `layout` is its
    layout restricted to the nodes that take part in the relation.
    """

    def __init__(self, parent: QObject, mapper: MapController) -> None:
        super().__init__(parent)
        self.names: tuple[str, ...] = ()
        self.relation: int | None = None
        self.space: RelationLayout | None = None
        self.layout: Layout | None = None
        self._mapper = mapper
        self._cache: dict[int, RelationLayout] = {}
        mapper.mapped.connect(self._remap)

    @property
    def is_waiting(self) -> bool:
        return self.relation is not None and self.relation not in self._cache

    def choose(self, relation: int | None) -> None:
        self._worker.cancel()
        self.relation = relation if self.names else None
        if self.relation is None:
            self.space = self.layout = None
        elif space := self._cache.get(self.relation):
            full = space.frame
            kept = space.node_mask[full.nodes]
            self.space = space
            self.layout = replace(full, nodes=full.nodes[kept], positions=full.positions[kept])
        elif self.network and self.record:
            self._mapper.skip_replay()
            frame = self._mapper.map_frame
            start, umap = frame.layout if frame else None, self._mapper.umap
            inputs = self.network, self.record, self.relation, start, umap, usable_cores()

            def lay_out() -> Work:
                yield (yield from lay_out_relation(*inputs))

            self._worker.start(lay_out(), self._receive)
        self.changed.emit()

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        model = MODELS.get(self.record.model) if self.record else None
        has_spaces = model and model.relation_space and network.kind == "typed"
        self.names, self._cache = network.relation_names if has_spaces else (), {}
        self.choose(None)

    def _remap(self) -> None:
        """Follow a new layout of the node space, which may have other settings."""
        self._cache = {}
        if self.relation is not None:
            self.choose(self.relation)

    def _receive(self, item: RelationLayout | float) -> None:
        if isinstance(item, RelationLayout):
            self._cache[item.relation] = item
            self.choose(item.relation)

    def _fail(self, error: Exception) -> None:
        self.choose(None)
        super()._fail(error)
