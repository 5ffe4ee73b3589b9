"""A layout combined with a style: the visible points in draw order, picking and captions."""

from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from nodeloom.drawing.channel import EntryKind
from nodeloom.drawing.style import Mask, Style, blend
from nodeloom.drawing.viewport import Bounds, Viewport, bounds_of, union
from nodeloom.projection.layout import Layout
from nodeloom.projection.trust import Trust
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.text import count

SEPARATOR = " · "
# This many of the largest nodes keep their size in crowded areas.
_MAX_PROMINENT = 1500
# Coloured nodes stand out among grey ones that outnumber them by this factor.
_OUTNUMBERED = 4
_DIMMED = 0.72
# A z-order fits one byte, for radix sort: the layer, one bit for "not grey", and the size's rank.
_LAYER_SHIFT, _COLOUR_SHIFT = 6, 5


class Layer(Enum):
    """Drawing layers, from the bottom up."""

    DIMMED = 0
    PLAIN = auto()
    PROMINENT = auto()
    MARKED = auto()


class DrawOrder:
    """A layout prepared for drawing. `positions` is `(2, n_nodes)`, NaN for absent nodes.

    `nodes` lists the layout's nodes tile by tile, which halves the drawing time. They are shuffled
    within a tile, or the last class in the file would cover the others. A layout that `is_final`
    stays long enough to be worth tracing a large network's edges.
    """

    def __init__(self, layout: Layout, n_nodes: int, is_final: bool = True) -> None:
        self.layout, self.is_final = layout, is_final
        self.positions = np.full((2, n_nodes), np.nan, np.float32)
        self.positions[:, layout.nodes] = layout.positions.T
        # Layouts have unit spread.
        tiles = np.clip(layout.positions * 16 + 64, 0, 127).astype(np.uint16)
        shuffled = np.random.default_rng(0).permutation(len(tiles))
        by_tile = np.argsort((tiles[:, 1] << 7 | tiles[:, 0])[shuffled], stable=True)
        self.nodes: Indices = layout.nodes[shuffled[by_tile]]


class Scatter:
    """The visible points. Point `i` is node `nodes[i]`, and each of `layers` is a slice of them.

    Points animate from their `previous` positions to `positions`, as `progress` goes from 0 to 1.
    """

    def __init__(self, order: DrawOrder, style: Style, previous: Floats | None = None) -> None:
        self.order, self.style, self.positions = order, style, order.positions
        self.previous = self.positions
        if previous is not None:
            self.previous = np.where(np.isnan(previous), self.positions, previous)
        self.shown: Mask = style.visible & ~np.isnan(self.positions[0])
        nodes = order.nodes
        nodes = nodes if style.visible.all() else nodes.compress(style.visible.take(nodes))
        self.few_are_coloured = _few_are_coloured(style)
        z_orders = _z_orders(style, self.shown, self.few_are_coloured).take(nodes)
        self.nodes: Indices = nodes.take(np.argsort(z_orders, stable=True))
        ends = [np.count_nonzero(z_orders >> _LAYER_SHIFT <= layer.value) for layer in Layer]
        self.layers = dict(zip(Layer, map(slice, [0, *ends], ends), strict=False))

        bright = style.palette.colours(style.colour)
        faint = [blend(colour, style.palette.canvas, _DIMMED) for colour in bright]
        if len(style.selected):
            # Grey nodes would not stand out from the dimmed ones.
            greys = style.palette.other, style.palette.unlabelled
            bright = [blend(ink, style.palette.text, 0.45 * (ink in greys)) for ink in bright]
        codes, dimmed = style.colour.codes.take(self.nodes), self.layers[Layer.DIMMED]
        self.colours = np.array(bright, np.uint32).take(codes)
        self.colours[dimmed] = np.array(faint, np.uint32).take(codes[dimmed])
        self.sizes = style.size.sizes[style.size.codes[self.nodes if style.size.title else []]]
        self.edges: Indices = style.edges[self.shown[style.edges].all(axis=1)]

        self._end = self.positions.take(self.nodes, axis=1)
        self._start = self._end if previous is None else self.previous.take(self.nodes, axis=1)
        self._bounds = bounds_of(*self._start), bounds_of(*self._end)

    def points(self, progress: float = 1) -> Floats:
        """Return the `(2, n_points)` positions."""
        return _lerp(self._start, self._end, progress)

    def positions_at(self, progress: float) -> Floats:
        return _lerp(self.previous, self.positions, progress)

    def locate(self, nodes: Indices, progress: float = 1) -> Floats:
        """Return the `(len(nodes), 2)` positions of some nodes, with NaN for those not shown."""
        # Nodes that were added after this scatter was built are not shown.
        shown = self.shown.take(nodes, mode="clip") & (nodes < len(self.shown))
        ends = (xy.take(nodes, axis=1, mode="clip") for xy in (self.previous, self.positions))
        return np.where(shown, _lerp(next(ends), next(ends), progress), np.float32(np.nan)).T

    def bounds(self, progress: float = 1) -> Bounds | None:
        start, end = self._bounds
        if start is None or end is None:
            return None
        left, bottom, right, top = (a + (b - a) * progress for a, b in zip(start, end, strict=True))
        return left, bottom, right, top

    def within(self, bounds: Bounds, progress: float = 1) -> tuple[Indices, Floats]:
        """Return the nodes inside `bounds`, and their `(n, 2)` positions."""
        (x, y), (left, bottom, right, top) = self.points(progress), bounds
        inside = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
        return self.nodes[inside], np.stack([x[inside], y[inside]], axis=1)

    def under_mask(
        self, mask: Mask, corner: tuple[float, float], scale: float, progress: float = 1
    ) -> Indices:
        """Return the nodes under a mask with its top left at `corner`, at `scale` cells a unit."""
        (left, top), (height, width) = corner, mask.shape
        x, y = self.points(progress)
        px, py = (x - np.float32(left)) * scale, (np.float32(top) - y) * scale
        near = np.flatnonzero((px >= 0) & (px < width) & (py >= 0) & (py < height))
        return self.nodes[near].compress(mask[py[near].astype(int), px[near].astype(int)])

    def bounds_around(self, nodes: Indices, n_nearest: int) -> Bounds | None:
        """Return bounds around the visible `nodes` and the `n_nearest` points to their centre."""
        nodes = nodes[nodes < len(self.shown)]
        bounds = bounds_of(*self.positions.take(nodes[self.shown[nodes]], axis=1))
        if bounds is None:
            return None
        x, y = (bounds[0] + bounds[2]) / 2, (bounds[1] + bounds[3]) / 2
        distances = np.maximum(np.abs(self._end[0] - x), np.abs(self._end[1] - y))
        last = min(n_nearest, len(distances) - 1)
        radius = float(np.partition(distances, last)[last])
        return union([bounds, (x - radius, y - radius, x + radius, y + radius)])

    def node_at(
        self, viewport: Viewport, px: float, py: float, radius: float, progress: float = 1
    ) -> int | None:
        """Return the nearest node within `radius` pixels of a pixel. Ties go to the top one."""
        (x, y), radius = viewport.position(px, py), radius / viewport.scale
        nodes, positions = self.within((x - radius, y - radius, x + radius, y + radius), progress)
        distances = np.hypot(positions[::-1, 0] - x, positions[::-1, 1] - y)
        near = distances.min(initial=np.inf) <= radius
        return int(nodes[::-1][distances.argmin()]) if near else None


def _few_are_coloured(style: Style) -> bool:
    """Say whether the nodes that have a value would be lost among those that have none."""
    entries = style.colour.entries
    n_missing = sum(entry.n_nodes for entry in entries if entry.kind is EntryKind.MISSING)
    n_coloured = len(style.visible) - n_missing
    return 0 < n_coloured <= min(_MAX_PROMINENT, n_missing / _OUTNUMBERED)


def _z_orders(style: Style, shown: Mask, few_are_coloured: bool) -> NDArray[np.uint8]:
    """Return each node's z-order: by layer, then with greys lowest, then by size."""
    ranks = np.argsort(np.argsort(style.size.sizes)).astype(np.uint8).take(style.size.codes)
    greys = EntryKind.OTHER, EntryKind.MISSING
    coloured = np.array([entry.kind not in greys for entry in style.colour.entries], np.uint8)
    within_layer = (coloured << _COLOUR_SHIFT).take(style.colour.codes) | ranks

    layers = np.full(len(style.visible), Layer.PLAIN.value, np.uint8)
    if few_are_coloured:
        has_value = np.array(
            [entry.kind is not EntryKind.MISSING for entry in style.colour.entries]
        )
        layers[has_value.take(style.colour.codes)] = Layer.PROMINENT.value
    elif style.size.title:
        larger = np.cumsum(np.bincount(ranks[shown], minlength=len(style.size.entries))[::-1])[::-1]
        layers[(larger <= _MAX_PROMINENT)[ranks]] = Layer.PROMINENT.value
    layers[style.marked] = Layer.MARKED.value
    if len(style.selected):
        bright = np.zeros(len(layers), bool)
        bright[style.selected] = bright[style.related] = True
        layers *= bright
    elif style.focus is not None:
        layers *= style.focus
    return np.asarray(layers << _LAYER_SHIFT | within_layer, np.uint8)


def _lerp(start: Floats, end: Floats, progress: float) -> Floats:
    return end if progress == 1 or start is end else start + (end - start) * np.float32(progress)


def caption_parts(scatter: Scatter) -> list[str]:
    """Say how many nodes are shown, and whether the edges are a sample."""
    n_shown, n_nodes, style = len(scatter.nodes), len(scatter.shown), scatter.style
    parts = [f"{n_shown:,} of " * (n_shown < n_nodes) + count(n_nodes, "node")]
    if style.has_vector is not None:
        parts.append(f"{np.count_nonzero(~style.has_vector):,} without a vector")
    if style.edges_sampled:
        parts.append("a sample of the selection's edges")
    return parts


def describe(scatter: Scatter, trust: Trust | None) -> str:
    """Return the caption of a picture."""
    method = scatter.order.layout.method
    return SEPARATOR.join([method, *caption_parts(scatter), *([trust.summary] if trust else [])])
