"""How nodes are drawn, independently of their positions: palette, channels and selection."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nodeloom.drawing.channel import Channel, EntryKind, LegendEntry
from nodeloom.network.adjacency import degrees, edges_of
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.utils.arrays import Indices

Aspect: TypeAlias = Literal["colour", "size"]
Mask: TypeAlias = NDArray[np.bool_]

# Up to `MAX_EDGES`, all edges are always drawn singly. A selection with many more shows a sample.
MAX_EDGES, _N_SAMPLED_EDGES = 6000, 3000
NO_NODES: Indices = np.empty(0, np.int32)
_part_edges: WeakKeyDictionary[Part, Edges] = WeakKeyDictionary()
_SINGLE_COLOURS = "canvas", "text", "other", "unlabelled"
# Class colours and a scale from light to dark, for figures that must match others: Okabe and Ito
# (2008) with cividis, and Paul Tol's muted and YlOrBr schemes. Colour-blind readers can use both.
_PALETTES = {
    "okabe-ito": (
        (0x0072B2, 0xE69F00, 0x009E73, 0xD55E00, 0x56B4E9, 0xCC79A7, 0xF0E442),
        (0xFEE838, 0xBCAF6F, 0x7C7B78, 0x434E6C, 0x00224E),
    ),
    "tol": (
        (0xCC6677, 0x332288, 0xDDCC77, 0x117733, 0x88CCEE, 0x882255, 0x44AA99, 0x999933, 0xAA4499),
        (0xFEE391, 0xFEC44F, 0xEC7014, 0x993404, 0x662506),
    ),
}


@dataclass(frozen=True)
class Palette:
    """A theme's map colours as 0xRRGGBB. `scale` runs from low to high values."""

    canvas: int
    text: int
    other: int
    unlabelled: int
    classes: tuple[int, ...]
    scale: tuple[int, ...]

    @classmethod
    def of(cls, theme: Mapping[str, Any]) -> Self:
        """Take the colours from a theme, in which they are written `#rrggbb`."""
        canvas, text, other, unlabelled = (int(theme[name][1:], 16) for name in _SINGLE_COLOURS)
        classes = tuple(int(code[1:], 16) for code in theme["classes"] + theme["more_classes"])
        scale = tuple(int(code[1:], 16) for code in theme["scale"])
        return cls(canvas, text, other, unlabelled, classes, scale)

    def named(self, name: str) -> Self:
        """Take another palette's colours. Further classes get them deeper, and then paler."""
        if name not in _PALETTES:
            return self
        classes, scale = _PALETTES[name]
        shades = (0, 0), (self.text, 0.45), (self.canvas, 0.4)
        classes = tuple(blend(colour, *shade) for shade in shades for colour in classes)
        # A scale moves away from the canvas in lightness.
        return replace(self, classes=classes, scale=scale[:: 1 if self.canvas > self.text else -1])

    def colours(self, channel: Channel) -> list[int]:
        """Return the colour of each legend entry."""
        return [self.colour(entry) for entry in channel.entries]

    def colour(self, entry: LegendEntry) -> int:
        match entry.kind:
            case EntryKind.CLASS:
                return self.classes[entry.slot]
            case EntryKind.STEP:
                at = entry.fraction * (len(self.scale) - 1)
                below = min(int(at), len(self.scale) - 2)
                return blend(self.scale[below], self.scale[below + 1], at - below)
            case EntryKind.OTHER:
                return self.other
            case EntryKind.MISSING:
                return self.unlabelled


def blend(colour: int, other: int, fraction: float) -> int:
    """Interpolate linearly from `colour` to `other`.

    >>> hex(blend(0xFF0000, 0x0000FF, 0.2))
    '0xcc0033'
    """
    start, end = (np.frombuffer(value.to_bytes(3), np.uint8) for value in (colour, other))
    mixture = np.rint((1 - fraction) * start + fraction * end)
    return int.from_bytes(mixture.astype(np.uint8).tobytes())


@dataclass(frozen=True, eq=False)
class Style:
    """Everything about a map's appearance but the layout.

    `marked` nodes get a ring. While some nodes are `selected`, all but those and the `related` ones
    are dimmed. `edges` is `(n, 2)` node indices; it is empty if there are so many that the style
    `has_edge_field`. Names come from the attribute `name_by`, or else are the display names.
    """

    network: Network
    palette: Palette
    colour: Channel
    size: Channel
    visible: Mask
    edges: Indices
    edges_sampled: bool
    selected: Indices
    related: Indices
    has_edge_field: bool = False
    names: bool = True
    name_by: str | None = None
    has_vector: Mask | None = None
    # While nothing is selected, the nodes outside this mask are dimmed.
    focus: Mask | None = None
    # Only these nodes and edges are drawn and counted.
    part: Part | None = None
    marked: Indices = field(default_factory=lambda: NO_NODES)

    @classmethod
    def of(
        cls,
        network: Network,
        palette: Palette,
        colour: Channel,
        size: Channel,
        selected: Indices = NO_NODES,
        with_edges: bool = True,
        part: Part | None = None,
    ) -> Self:
        """Show the `part`, or else all nodes. A sole selected node's neighbours are `related`."""
        visible = np.ones(network.n_nodes, bool) if part is None else part.mask(network.n_nodes)
        style = cls(network, palette, colour, size, visible, NO_NODES, False, selected, NO_NODES)
        style = replace(style, part=part).with_edges(with_edges)
        related = np.setdiff1d(style.edges, selected) if len(selected) == 1 else NO_NODES
        return replace(style, related=related[np.argsort(-degrees(network)[related], stable=True)])

    @property
    def links(self) -> Edges:
        """The ends of the edges that may be drawn: all, or those of the `part`."""
        links, part = edges_of(self.network), self.part
        if part and part not in _part_edges:
            rows = np.flatnonzero(part.edges)
            ends = links.sources.take(rows), links.targets.take(rows)
            _part_edges[part] = Edges(*ends, np.broadcast_to(1.0, len(rows)))
        return _part_edges[part] if part else links

    def with_edges(self, is_on: bool) -> Self:
        """Switch the edges on or off: those of the selection, or without one all."""
        edges, sampled, has_field = NO_NODES, False, False
        if is_on and isinstance(self.network.links, Edges):
            has_field = len(self.selected) == 0 and (self.part or self.network).n_edges > MAX_EDGES
            if not has_field:
                edges, sampled = _edges(replace(self.network, links=self.links), self.selected)
        pairs = edges.reshape(-1, 2)
        return replace(self, edges=pairs, edges_sampled=sampled, has_edge_field=has_field)

    def without(self, channel: Channel, titles: Collection[str]) -> Self:
        """Hide the nodes in the channel's entries with these titles."""
        kept = np.array([entry.title not in titles for entry in channel.entries], bool)
        return self if kept.all() else replace(self, visible=self.visible & kept[channel.codes])


def _edges(network: Network, selected: Indices) -> tuple[Indices, bool]:
    """Return the edges to draw, and whether they are a sample."""
    links, n_ends = edges_of(network), int(degrees(network)[selected].sum())
    stride = n_ends // _N_SAMPLED_EDGES if n_ends > 2 * MAX_EDGES else 1
    sources, targets = links.sources[::stride], links.targets[::stride]
    is_selected = np.full(network.n_nodes, len(selected) == 0)
    is_selected[selected] = True
    rows = Edges(sources, targets, links.weights[::stride]).touching(is_selected)
    return np.stack([sources[rows], targets[rows]], axis=1), stride > 1
