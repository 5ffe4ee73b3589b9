"""The style that all maps share: the colour and size channels, and the legend's filter."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QObject

from nodeloom.columns.node_columns import NodeColumns
from nodeloom.drawing.channel import Channel, class_slots, inherited_slots, with_slots
from nodeloom.drawing.properties import default_colour, encode
from nodeloom.drawing.style import NO_NODES, Aspect, Mask, Palette, Style
from nodeloom.models.provenance import TrainingScope
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.utils.arrays import Indices
from nodeloom.utils.text import excerpt, first_few
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.explore.columns import ColumnController
from nodeloom_app.state.explore.filters import FilterController
from nodeloom_app.state.explore.highlight import Highlight
from nodeloom_app.state.explore.hyperedges import HyperedgeController
from nodeloom_app.state.explore.inspector import InspectorController, NodeReport
from nodeloom_app.state.explore.parts import PartController
from nodeloom_app.state.explore.predictions import LinkPredictionController
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.state.map.spaces import RelationSpaceController
from nodeloom_app.state.runs.trainer import Trainer

_CLUSTER_KEYS = "cluster", "region"


@dataclass(frozen=True)
class StyleOptions:
    """`colour` and `size` are keys of `NodeColumns`; while unavailable, the default is used.

    `hidden` has the (key, title) of each legend entry that is switched off.
    """

    colour: str = ""
    size: str = "none"
    hidden: frozenset[tuple[str, str]] = frozenset()
    legend: bool = True
    names: bool = True
    edges: bool = True
    mark: Literal["new", "seen", ""] = "new"
    tool: Literal["pan", "lasso", "box"] = "pan"


class StyleController(Controller):
    """Rebuilds `style` in the background when its inputs change. `keys` are what it encodes."""

    def __init__(
        self,
        parent: QObject,
        palette: Palette,
        *,
        trainer: Trainer,
        selection: Selection,
        columns: ColumnController,
        spaces: RelationSpaceController,
        inspector: InspectorController,
        links: LinkPredictionController,
        hyperedges: HyperedgeController,
        highlight: Highlight,
        parts: PartController,
        filters: FilterController,
    ) -> None:
        super().__init__(parent)
        self.options = StyleOptions()
        self.columns: NodeColumns | None = None
        self.style: Style | None = None
        self.keys: dict[Aspect, str] = {"colour": "none", "size": "none"}
        self._palette, self._trainer, self._selection = palette, trainer, selection
        self._all_columns, self._spaces, self._inspector = columns, spaces, inspector
        self._links, self._hyperedges = links, hyperedges
        self._highlight, self._parts, self._filters = highlight, parts, filters
        self._network: Network | None = None
        self._is_comparing = False
        # The inputs of the last request: those compared by identity, and those compared by value.
        self._sources: tuple[object, ...] = ()
        self._values: tuple[object, ...] = ()
        # By key, the channel that was last encoded, with the columns that it came from.
        self._channels: dict[str, tuple[NodeColumns, Channel]] = {}
        # By key, each class's last palette slot, the most recently shown first.
        self._slots: dict[str, dict[str, int]] = {}
        self._last_clusters: Channel | None = None
        for source in (selection, columns, hyperedges, highlight):
            source.changed.connect(self._refresh)
        inspector.answered.connect(self._refresh)
        selection.unhide_requested.connect(self._unhide)

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy

    @property
    def scope(self) -> TrainingScope | None:
        """What the current run was trained on."""
        run = self._trainer.run or self._trainer.result
        return run.seen if run else None

    @property
    def _drawn_part(self) -> Part | None:
        """Compare shows two runs, so neither's part may hide the other's nodes."""
        return self._filters.part if self._is_comparing else self._parts.in_view

    def show(self, network: Network, is_comparing: bool) -> None:
        """Follow the workspace. Call it on every change, since it also reads its collaborators."""
        self._network, self._is_comparing = network, is_comparing
        self._refresh()

    def choose(self, **options: Any) -> None:
        """Change some of the `StyleOptions`."""
        self.options = replace(self.options, **options)
        self._refresh()
        self.changed.emit()

    def set_palette(self, palette: Palette) -> None:
        self._palette = palette
        self._refresh()

    def key(self, aspect: Aspect) -> str:
        """Return the chosen column's key if that is available, or else the default's."""
        chosen: str = getattr(self.options, aspect)
        if self.columns and (chosen == "none" or chosen in self.columns.names):
            return chosen
        return default_colour(self.columns) if self.columns and aspect == "colour" else "none"

    def hidden_entries(self) -> set[tuple[str, str]]:
        """Return the (aspect, title) of each legend entry that is switched off."""
        pairs = product(self.keys.items(), self.options.hidden)
        return {(aspect, title) for (aspect, shown), (key, title) in pairs if key == shown}

    def toggle(self, aspect: Aspect, title: str) -> None:
        """Hide the nodes of a legend entry, or show them again."""
        self.choose(hidden=self.options.hidden ^ {(self.keys[aspect], title)})

    def isolate(self, aspect: Aspect, title: str) -> None:
        """Show only this entry of its channel, or all of them if it is already the only one."""
        key, channel = self.keys[aspect], getattr(self.style, aspect)
        entries = frozenset((key, entry.title) for entry in channel.entries)
        others, hidden = entries - {(key, title)}, self.options.hidden
        is_isolated = hidden & entries == others
        self.choose(hidden=hidden - entries if is_isolated else hidden - entries | others)

    def _refresh(self) -> None:
        network, before, columns = self._network, self.columns, self._all_columns.current
        # The columns move on to the next network first, and `show` follows.
        if network is None or columns is None or columns.network is not network:
            return
        if before and before.network is not network:
            self._forget(before.network, network)
        self.columns = columns
        keys: dict[Aspect, str] = {"colour": self.key("colour"), "size": self.key("size")}
        self._all_columns.want(self, keys.values())
        # Until a measure is ready, its channel is plain.
        keys = {aspect: key if columns.is_ready(key) else "none" for aspect, key in keys.items()}
        selected = self._selection.nodes, self._suggested_nodes(network), self._hyperedges.report
        channels = (source for key in keys.values() for source in columns.sources(key))
        parts = self._parts.marked, self._drawn_part
        sources = network, self.scope, *parts, *selected, self._highlight.why, *channels
        values = (
            keys,
            self._is_comparing,
            replace(self.options, tool="pan", legend=True),
            self._palette,
        )
        if values != self._values or list(map(id, sources)) != list(map(id, self._sources)):
            self._sources, self._values = sources, values
            self._request_style(columns, keys)
        self._publish_visibility()
        if before is None or self.style is None or before.titles != columns.titles:
            self.changed.emit()

    def _forget(self, old: Network, new: Network) -> None:
        """Drop what a new network invalidates. Colours survive if it only adds nodes."""
        self._worker.cancel()
        self._channels, self._last_clusters = {}, None
        if old.nodes.ids is not new.nodes.ids:
            self.options, self.style = replace(self.options, hidden=frozenset()), None
            if not np.array_equal(new.nodes.ids[: old.n_nodes], old.nodes.ids):
                self._slots = {}

    def _request_style(self, columns: NodeColumns, keys: dict[Aspect, str]) -> None:
        network, options, palette = columns.network, self.options, self._palette
        cached, slots = self._channels, self._slots.get(_colour_family(keys["colour"]), {})
        record = None if self._trainer.run else self._trainer.result
        # The caption of a part's map does not count the nodes outside it as lacking something.
        has_vector = record.has_vector if record and not record.part else None
        focused = self._parts.marked if self._is_comparing or not self._parts.shown else None
        part = self._drawn_part
        # From period to period, a cluster keeps its colour as far as it keeps its nodes.
        follows = record and record.period and keys["colour"] in _CLUSTER_KEYS
        earlier = self._last_clusters if follows else None
        # While one network replaces another, the selection and the run may be the old one's.
        selected, marked = self._selection.nodes, self._marked_nodes(network.n_nodes)
        # The first are named first.
        lit = np.array(self._highlight.nodes, np.int32)
        related = np.r_[lit, self._hyperedges.related_nodes, self._suggested_nodes(network)]
        selected, marked, related = (n[n < network.n_nodes] for n in (selected, marked, related))

        def channel_of(key: str) -> Channel:
            is_cached = key in cached and columns.agrees_with(cached[key][0], key)
            return cached[key][1] if is_cached else encode(columns, key)

        def build() -> Style:
            channels = {key: channel_of(key) for key in set(keys.values())}
            plain = channels[keys["colour"]]
            wanted = inherited_slots(plain, earlier) if earlier else slots
            channels[keys["colour"]] = with_slots(plain, wanted)
            colour, size = channels[keys["colour"]], channels[keys["size"]]
            style = Style.of(network, palette, colour, size, selected, options.edges, part)
            for key, channel in channels.items():
                style = style.without(channel, {title for of, title in options.hidden if of == key})
            ordered = dict.fromkeys(np.concatenate([related, style.related]).tolist())
            bright = np.array(list(ordered), np.int32)
            bright = bright[np.isin(bright, selected, invert=True)] if len(selected) else selected
            style = replace(style, related=bright, marked=marked)
            focus = focused.mask(network.n_nodes) if focused else None
            return replace(style, names=options.names, has_vector=has_vector, focus=focus)

        self._worker.call(build, partial(self._receive, columns, keys), keep_running=True)

    def _receive(self, columns: NodeColumns, keys: dict[Aspect, str], style: Style) -> None:
        self.style, self.keys = style, keys
        self._channels = {key: (columns, getattr(style, aspect)) for aspect, key in keys.items()}
        # Slots are remembered by name, since removing a class renumbers the later ones. Clusters
        # are the reverse: they keep their numbers, and their names change.
        if (family := _colour_family(keys["colour"])) in _CLUSTER_KEYS:
            self._last_clusters = style.colour
        else:
            shown = class_slots(style.colour)
            self._slots[family] = shown | self._slots.get(family, {}) | shown
        self._publish_visibility()
        self.changed.emit()

    def _publish_visibility(self) -> None:
        """Tell the selection which nodes the legend and a relation's space leave visible."""
        if self.style is None:
            self._selection.set_visible(None)
        elif not self.is_busy:
            visible, in_space = self.style.visible, self._space_mask()
            self._selection.set_visible(visible if in_space is None else visible & in_space)

    def _space_mask(self) -> Mask | None:
        """Return the nodes of the displayed relation's space. Compare never shows one."""
        space = self._spaces.space
        return space.node_mask if space and not self._is_comparing else None

    def _unhide(self, nodes: Indices) -> None:
        """Switch on the legend entries that hide `nodes`, and leave a space that lacks them."""
        entries = set()
        for aspect, key in self.keys.items():
            channel = getattr(self.style, aspect)
            codes = np.flatnonzero(np.bincount(channel.codes[nodes]))
            entries |= {(key, channel.entries[code].title) for code in codes} & self.options.hidden
        if entries:
            self.choose(hidden=self.options.hidden - entries)
            titles = first_few(sorted(title for _, title in entries), 3, excerpt)
            self.notified.emit(Notice(f"Showing {titles} again, for what you selected."))
        if (in_space := self._space_mask()) is not None and not in_space[nodes].all():
            self._spaces.choose(None)

    def _suggested_nodes(self, network: Network) -> Indices:
        """Return the selected node's predicted links; or without edges, its nearest vectors."""
        links, report = self._links.links, self._inspector.report
        if not network.n_edges and isinstance(report, NodeReport) and report.nearest:
            return report.nearest[0]
        return links.others if links else NO_NODES

    def _marked_nodes(self, n_nodes: int) -> Indices:
        """Return the nodes to ring: those whose labels were trained on, or those added later."""
        scope, mark = self.scope, self.options.mark
        if scope and scope.labels and mark == "seen":
            return scope.labels.nodes
        first_new = scope.n_nodes if scope and mark == "new" else n_nodes
        return np.arange(first_new, n_nodes, dtype=np.int32)


def _colour_family(key: str) -> str:
    """Predicted labels have the same classes as known ones, and so share their colours."""
    return "label" if key == "prediction" else key
