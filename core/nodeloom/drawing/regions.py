"""The clusters that a view names: the level that suits the zoom, and where each label may go."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.columns.catalogue import column_info
from nodeloom.drawing.scatter import Scatter
from nodeloom.drawing.style import Mask
from nodeloom.projection.clusters import Clusters
from nodeloom.utils.arrays import Floats, Indices

if TYPE_CHECKING:
    from nodeloom.drawing.raster import Raster

# A view names at most this many clusters, and goes to a finer level only if that has no more.
MAX_NAMED = 30
# Labels keep clear of other clusters as judged by about this many of the points in view.
_N_SAMPLED = 3000
# An outline holds this fraction of its cluster, so that strays do not stretch it.
_CORE, _N_OUTLINED = 0.85, 400
_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_DIRECTIONS = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
# Sixteen places round a square, at which a label's side or corner faces its cluster.
_COMPASS = _DIRECTIONS[::6] / np.abs(_DIRECTIONS[::6]).max(axis=1, keepdims=True)
# Pixels between a cluster's densest point and a label beside it, and how much each is disliked.
_GAPS, _GAP_COSTS = (6, 18, 34, 56), (0.04, 0.1, 0.2, 0.34)
_SPOT_COSTS = np.r_[0, np.outer(_GAP_COSTS, np.hypot(*_COMPASS.T)).ravel()]
# A label may cost this much more than at its best spot, to give way to another label.
_TOLERANCE = 0.4


@dataclass(frozen=True, eq=False)
class Region:
    """A cluster in view, with the sampled pixels around it relative to its `position`.

    `is_own` marks the pixels of its members. `outline` is its core, in map coordinates.
    """

    name: str
    position: tuple[float, float]
    pixels: Floats
    is_own: Mask
    outline: Floats | None

    def spots(self, width: float, height: float) -> tuple[tuple[float, float], ...]:
        """Return the good centres for a label of this size, the best first.

        A spot is bad if it covers other clusters' points, hides much of its own, or is far off.
        """
        half = np.array([width, height], np.float32) / 2
        offsets = (_COMPASS * (half + gap) for gap in _GAPS)
        centres = np.concatenate([[(0, 0)], *offsets], dtype=np.float32)
        (x, y), (reach_x, reach_y) = self.pixels.T, 2 * half + _GAPS[-1] + 3
        near = (np.abs(x) < reach_x) & (np.abs(y) < reach_y)
        covers = np.abs(x[near] - centres[:, :1]) < half[0] + 3
        covers &= np.abs(y[near] - centres[:, 1:]) < half[1] + 3
        is_own = self.is_own[near]
        own, foreign = np.array([is_own, ~is_own], np.float32) @ covers.T.astype(np.float32)
        hidden = own / max(np.count_nonzero(self.is_own), 1)
        costs = _SPOT_COSTS + foreign / (own / 2 + foreign + 2) + 0.4 * hidden
        best = np.argsort(costs, stable=True)
        return tuple(map(tuple, centres[best[costs[best] <= costs.min() + _TOLERANCE]].tolist()))


class Regions:
    """The hierarchy of `clusters` on one scatter. What it computes is kept for the next view."""

    def __init__(self, scatter: Scatter, clusters: Clusters) -> None:
        self._scatter, self._levels = scatter, clusters.levels
        is_coloured = scatter.style.colour.title == column_info("cluster").title
        self._coloured = clusters.level if is_coloured else 0
        self._n_shown: dict[int, Indices] = {}
        self._outlines: dict[tuple[int, int], Floats] = {}

    def in_view(self, raster: "Raster") -> list[Region]:
        """Return the clusters to name, the largest first."""
        scatter, view = self._scatter, raster.viewport
        if len(self._levels[0].of_nodes.codes) != len(scatter.shown):
            return []
        first = self._coloured
        if len(self._visible(first, raster)) > MAX_NAMED:
            first = 0
        depth, visible = first, self._visible(first, raster)
        # Finer clusters take over once the view has left most of the coarser ones behind.
        while depth + 1 < len(self._levels) and 2 * len(visible) <= self._n_visible(depth):
            if len(finer := self._visible(depth + 1, raster)) > MAX_NAMED:
                break
            depth, visible = depth + 1, finer

        level, stride = self._levels[depth], raster.n_in_view // _N_SAMPLED + 1
        x, y = scatter.points()[:, ::stride]
        left, bottom, right, top = view.bounds
        inside = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
        # By column, which is several times faster to shift and to compare.
        pixels = np.asfortranarray(view.pixels(np.stack([x[inside], y[inside]], axis=1)))
        codes = level.of_nodes.codes[scatter.nodes[::stride][inside]]
        # Colours already tell the first level's clusters apart, or they stand for something else.
        is_outlined = depth > first
        return [
            Region(
                level.of_nodes.names[code],
                tuple(level.positions[code].tolist()),
                pixels - view.pixels(level.positions[code]),
                codes == code,
                self._outline(depth, code) if is_outlined else None,
            )
            for code in visible[:MAX_NAMED].tolist()
        ]

    def _n_visible(self, depth: int) -> int:
        return int(self._is_shown(depth).sum())

    def _is_shown(self, depth: int) -> Mask:
        """Mark the clusters of which the legend leaves over a quarter visible."""
        level, shown = self._levels[depth], self._scatter.shown
        if depth not in self._n_shown:
            codes = level.of_nodes.codes
            hidden = np.bincount(codes[~shown] + 1, minlength=len(level.sizes) + 1)[1:]
            self._n_shown[depth] = level.sizes - hidden
        return 4 * self._n_shown[depth] > level.sizes

    def _visible(self, depth: int, raster: "Raster") -> Indices:
        (x, y), (left, bottom, right, top) = self._levels[depth].positions.T, raster.viewport.bounds
        inside = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
        codes = np.flatnonzero(inside & self._is_shown(depth))
        return codes[np.argsort(-self._n_shown[depth][codes], stable=True)].astype(np.int32)

    def _outline(self, depth: int, code: int) -> Floats:
        if (depth, code) not in self._outlines:
            level, scatter = self._levels[depth], self._scatter
            members = np.flatnonzero(level.of_nodes.codes == code)
            members = members[scatter.shown[members]]
            points = scatter.positions.T[members[:: len(members) // _N_OUTLINED + 1]]
            distances = np.hypot(*(points - level.positions[code]).T)
            reach = min(np.quantile(distances, _CORE), 2.5 * np.median(distances))
            self._outlines[depth, code] = hull(points[distances <= reach], 0)
        return self._outlines[depth, code]


def hull(points: Floats, radius: float) -> Floats:
    """Approximate the convex hull of discs around the points, by its extreme in each direction."""
    outline: Floats = points[(points @ _DIRECTIONS.T).argmax(axis=0)] + radius * _DIRECTIONS
    return outline
