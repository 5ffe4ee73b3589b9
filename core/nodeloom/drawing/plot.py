"""A frame with its look: the visible points in the order in which they are drawn."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Floats, Indices
from nodeloom.drawing.channel import Channel, Kind
from nodeloom.drawing.palette import Palette, mixed
from nodeloom.drawing.viewport import Bounds, Viewport, bounds_of
from nodeloom.network.network import Edges, Network
from nodeloom.projection.frames import Frame

Mask: TypeAlias = NDArray[np.bool_]

# A network of up to so many edges shows them all, and a selection up to so many of its own.
MOST_EDGES = 6000
# So many of the largest nodes keep their size in a crowd.
_MOST_PROMINENT = 1500
_DIMMED = 0.76


def _no_nodes() -> Indices:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Look:
    """All that decides how nodes are drawn, wherever they lie.

    `degrees` rank the nodes' names. `marked` nodes get a ring. `related` ones stay bright beside
    the `selected`, and `edges` are pairs of nodes, out of `n_edges` that were to be drawn.
    """

    palette: Palette
    colour: Channel
    size: Channel
    degrees: Indices
    visible: Mask
    marked: Indices = field(default_factory=_no_nodes)
    selected: Indices = field(default_factory=_no_nodes)
    related: Indices = field(default_factory=_no_nodes)
    edges: Indices = field(default_factory=lambda: np.empty((0, 2), np.int32))
    n_edges: int = 0


class Role(Enum):
    """Layers, from the bottom up."""

    DIMMED = 0
    PLAIN = auto()
    PROMINENT = auto()
    MARKED = auto()


class Placing:
    """`places` has the x and the y of every node, with NaN for those that the frame lacks.

    `order` lists the frame's nodes tile by tile, which halves the time that drawing takes. Within
    a tile they are shuffled, or the class that comes last in the file would cover the others.
    """

    def __init__(self, frame: Frame, n_nodes: int) -> None:
        self.frame = frame
        self.places = np.full((2, n_nodes), np.nan, np.float32)
        self.places[:, frame.nodes] = frame.positions.T
        # Frames have unit spread.
        tiles = np.clip(frame.positions * 16 + 64, 0, 127).astype(np.uint16)
        shuffled = np.random.default_rng(0).permutation(len(tiles))
        by_tile = np.argsort((tiles[:, 1] << 7 | tiles[:, 0])[shuffled], stable=True)
        self.order: Indices = frame.nodes[shuffled[by_tile]]


class Plot:
    """Point `i` is `nodes[i]`, and each of the `layers` is a slice of the points.

    The points glide to the placing's `places` from those `before`; a `share` says how far they are.
    """

    def __init__(self, placing: Placing, look: Look, before: Floats | None = None) -> None:
        self.placing, self.look, self.places = placing, look, placing.places
        self.before = None if before is None else np.where(np.isnan(before), self.places, before)
        self.shown: Mask = look.visible & ~np.isnan(self.places[0])
        nodes = placing.order[look.visible[placing.order]]
        roles, heights = _stacking(look, nodes)
        self.nodes: Indices = nodes[np.argsort(roles.astype(np.uint16) << 8 | heights, stable=True)]
        ends = np.cumsum(np.bincount(roles, minlength=len(Role))).tolist()
        self.layers = dict(zip(Role, map(slice, [0, *ends], ends), strict=False))

        bright = look.palette.colours(look.colour)
        faint = [mixed(colour, look.palette.canvas, _DIMMED) for colour in bright]
        codes, dimmed = look.colour.codes[self.nodes], self.layers[Role.DIMMED]
        self.colours = np.array(bright, np.uint32)[codes]
        self.colours[dimmed] = np.array(faint, np.uint32)[codes[dimmed]]
        self.sizes = look.size.sizes[look.size.codes[self.nodes if look.size.title else []]]
        self.edges: Indices = look.edges[self.shown[look.edges].all(axis=1)]

        self._end = self.places.take(self.nodes, axis=1)
        self._start = self._end if self.before is None else self.before.take(self.nodes, axis=1)
        self._bounds = bounds_of(*self._start), bounds_of(*self._end)

    def points(self, share: float = 1) -> Floats:
        """Return the x and the y of every point."""
        return _between(self._start, self._end, share)

    def places_at(self, share: float) -> Floats:
        return self.places if self.before is None else _between(self.before, self.places, share)

    def locate(self, nodes: Indices, share: float = 1) -> Floats:
        """Return the `(len(nodes), 2)` positions of some nodes, with NaN for those not shown."""
        start = self.places if self.before is None else self.before
        found = _between(start[:, nodes], self.places[:, nodes], share)
        return np.where(self.shown[nodes], found, np.float32(np.nan)).T

    def bounds(self, share: float = 1) -> Bounds | None:
        start, end = self._bounds
        if start is None or end is None:
            return None
        left, bottom, right, top = (a + (b - a) * share for a, b in zip(start, end, strict=True))
        return left, bottom, right, top

    def within(self, bounds: Bounds, share: float = 1) -> tuple[Indices, Floats]:
        """Return the nodes inside `bounds`, and their `(n, 2)` positions."""
        (x, y), (left, bottom, right, top) = self.points(share), bounds
        found = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
        return self.nodes[found], np.stack([x[found], y[found]], axis=1)

    def node_at(
        self, viewport: Viewport, across: float, down: float, reach: float, share: float = 1
    ) -> int | None:
        """Return the node nearest to a pixel, within `reach` pixels. Of equals, the top one."""
        (x, y), reach = viewport.position(across, down), reach / viewport.scale
        nodes, positions = self.within((x - reach, y - reach, x + reach, y + reach), share)
        distances = np.hypot(positions[::-1, 0] - x, positions[::-1, 1] - y)
        near = distances.min(initial=np.inf) <= reach
        return int(nodes[::-1][distances.argmin()]) if near else None


def edges_to_draw(network: Network, selected: Indices, all_edges: bool) -> tuple[Indices, int]:
    """Return the selection's edges, or else all of a small network's, and how many there are.

    Of too many, an even sample is returned.
    """
    links = network.links
    if not isinstance(links, Edges):
        return np.empty((0, 2), np.int32), 0
    if len(selected):
        chosen = np.zeros(network.n_nodes, bool)
        chosen[selected] = True
        rows = np.flatnonzero(chosen[links.sources] | chosen[links.targets])
    else:
        rows = np.arange(network.n_edges if all_edges and network.n_edges <= MOST_EDGES else 0)
    drawn = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_EDGES)).astype(int)]
    return np.stack([links.sources[drawn], links.targets[drawn]], axis=1), len(rows)


def _stacking(look: Look, nodes: Indices) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the layer of each of `nodes`, and its height there: greys lowest, then by size."""
    ranks = np.argsort(np.argsort(look.size.sizes)).astype(np.uint8)[look.size.codes]
    coloured = np.array([row.kind in (Kind.CLASS, Kind.STEP) for row in look.colour.rows], np.uint8)
    heights = (coloured[look.colour.codes] << 7 | ranks)[nodes]

    roles = np.full(len(look.visible), Role.PLAIN.value, np.uint8)
    if look.size.title:
        larger = np.cumsum(np.bincount(ranks[nodes], minlength=len(look.size.rows))[::-1])[::-1]
        roles[(larger <= _MOST_PROMINENT)[ranks]] = Role.PROMINENT.value
    roles[look.marked] = Role.MARKED.value
    if len(look.selected) or len(look.related):
        bright = np.zeros(len(roles), bool)
        bright[look.selected] = bright[look.related] = True
        roles *= bright
    return roles[nodes], heights


def _between(start: Floats, end: Floats, share: float) -> Floats:
    return end if share == 1 or start is end else start + (end - start) * np.float32(share)
