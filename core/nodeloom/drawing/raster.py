"""Rasterising a scatter plot: density contours where points crowd, and discs elsewhere.

A disc's radius follows the local spacing of points, so the image's area bounds the pixels drawn.
Only two cheap passes depend on the number of nodes.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy.ndimage import gaussian_filter

from nodeloom.drawing import raster_numba
from nodeloom.drawing.edges import EdgeField
from nodeloom.drawing.raster_numba import Pixels, Transform
from nodeloom.drawing.scatter import Layer, Scatter
from nodeloom.drawing.style import blend
from nodeloom.drawing.viewport import Viewport
from nodeloom.network.adjacency import degrees
from nodeloom.utils.arrays import Floats, Indices

# The density grid: a cell's side in logical pixels, then the margin and the blur's sigma in cells.
_CELL, _MARGIN, _BLUR = 4, 6, 1.1
_LEVELS = 6
# Tables for `np.interp`. Spacing is the distance between points: 1 / sqrt(points per pixel).
_RADIUS_BY_SPACING = (0.5, 2, 4, 8, 16, 40), (1.1, 1.4, 2.0, 3.0, 4.2, 6.0)
_SHADING_BY_SPACING = (1.3, 3.0), (1, 0)
_OPACITY_BY_SPACING = (2, 6, 14), (0.72, 0.84, 0.95)
# Shading fades in between these numbers of points in view.
MAX_UNSHADED, _MIN_FULLY_SHADED = 15_000, 60_000
# Single edges replace their density between these numbers of edge ends in view.
_SINGLY_BY_ENDS = (8_000, 24_000), (1, 0)
# The most pixels of single edges in a frame. The longest are left to the density.
_MAX_INK = 300_000
# A picture may take longer, so it has single edges at this many times more ends, and all of them.
_PICTURE_DETAIL = 5
# The edges' density fades as its cells grow to this many pixels, and show ever less.
_WASH_BY_CELL = (2, 16), (1, 0.3)


@dataclass(frozen=True)
class Stroke:
    colour: int
    width: float
    opacity: float = 1.0


class Raster:
    """A scatter plot in one viewport, at one `progress` of its animation.

    `radius` is that of a plain point. `shading` is the density contours' strength, from 0 to 1.
    """

    def __init__(
        self, scatter: Scatter, viewport: Viewport, progress: float = 1, is_picture: bool = False
    ) -> None:
        self.scatter, self.viewport, self.progress = scatter, viewport, progress
        self._detail = _PICTURE_DETAIL if is_picture else 1
        self._max_ink: float = np.inf if is_picture else _MAX_INK
        self._field = EdgeField.of(scatter)
        self._x, self._y = scatter.points(progress)
        # The grid moves with the map, so that contours do not shimmer as it is panned.
        left, top = viewport.origin
        self._corner = _MARGIN + -left / _CELL % 1, _MARGIN + -top / _CELL % 1
        origin = left / _CELL + self._corner[0], top / _CELL + self._corner[1]
        cells = viewport.scale / _CELL, *origin
        shape = [side // _CELL + 2 * _MARGIN + 3 for side in (viewport.height, viewport.width)]
        self._grids: dict[Layer, Floats] = {}
        counts, density = np.zeros((2, *shape), np.float32)
        for layer, part in scatter.layers.items():
            if part.start < part.stop:
                grid = np.zeros((*shape, 4), np.float32)
                raster_numba.count(self._x[part], self._y[part], scatter.colours[part], cells, grid)
                counts += grid[..., 3]
                self._grids[layer] = gaussian_filter(grid, _BLUR, truncate=3, axes=(0, 1))
                density += self._grids[layer][..., 3]

        self.n_in_view = round(float(counts.sum()))
        log_density = np.log(density[counts > 0])
        typical = np.exp(log_density @ counts[counts > 0] / max(self.n_in_view, 1))
        # Blurring overstates the density at a lone point, so few points use the mean spacing.
        spread = np.sqrt(viewport.width * viewport.height / max(self.n_in_view, 1)) / 3
        self.spacing = float(max(_CELL / np.sqrt(typical), spread if self.n_in_view < 500 else 0))
        self.radius = float(np.interp(self.spacing, *_RADIUS_BY_SPACING))
        self._crowding = float(np.interp(self.n_in_view, (MAX_UNSHADED, _MIN_FULLY_SHADED), (0, 1)))
        self.shading = float(np.interp(self.spacing, *_SHADING_BY_SPACING)) * self._crowding
        self._peak = float(np.sqrt(typical * density.max())) * 1.1 or 1.0

    def image(self) -> Pixels:
        """Return the image as 0xffRRGGBB, in device pixels."""
        viewport, scatter, ratio = self.viewport, self.scatter, float(self.viewport.ratio)
        image = self.background()
        left, top = viewport.origin
        transform = viewport.scale * ratio, left * ratio, top * ratio
        to_cells = 1 / (_CELL * ratio), *self._corner
        for layer, part in scatter.layers.items():
            if layer is Layer.PLAIN:
                ends, line = self.edge_ends() * np.float32(ratio), self.edge_stroke()
                raster_numba.lines(image, ends, line.colour, line.opacity, line.width * ratio)
            if self._is_shaded(layer):
                self._shade(image, self._grids[layer], to_cells)
            if layer in self._grids:
                styles = self._disc_styles(layer) * np.array([ratio, 1], np.float32)
                rim = self.rim(layer)
                outline = rim.colour, rim.width * ratio
                points = self._x[part], self._y[part], scatter.colours[part], scatter.sizes[part]
                raster_numba.dots(image, *points, transform, to_cells, styles, outline)
        return image

    def background(self) -> Pixels:
        """Return the canvas with the edges' density, in device pixels."""
        viewport, field, ratio = self.viewport, self._field, float(self.viewport.ratio)
        shape = ceil(viewport.height * ratio), ceil(viewport.width * ratio)
        image = np.full(shape, 0xFF000000 | self.scatter.style.palette.canvas, np.uint32)
        if field and self.has_edge_density:
            (x, y), (left, top) = viewport.position(0, 0), field.corner
            cell = viewport.scale / field.scale
            to_cells = 1 / (cell * ratio), (x - left) * field.scale, (top - y) * field.scale
            strength = float(np.interp(cell, *_WASH_BY_CELL)) * self._as_density
            # The density is that of the layout at which the points are still arriving.
            strength *= self.progress**4
            raster_numba.wash(image, field.density, to_cells, self.edge_stroke().colour, strength)
        return image

    @property
    def has_edge_density(self) -> bool:
        return self._field is not None and self._as_density > 0 and self.progress > 0.5

    @cached_property
    def nodes_in_view(self) -> Indices:
        return self.scatter.within(self.viewport.bounds, self.progress)[0]

    @cached_property
    def edges(self) -> Indices:
        """The `(n, 2)` edges that are drawn singly."""
        if not (self._field and self._singly):
            return self.scatter.edges
        starts, ends = (self.locate(nodes) for nodes in self._touching.T)
        lengths = np.hypot(*(ends - starts).T)
        shortest = np.argsort(lengths)
        ink = np.cumsum(np.minimum(lengths[shortest], self.viewport.width / 2))
        return self._touching[shortest[ink <= self._max_ink]]

    def discs(self, layer: Layer) -> tuple[Floats, Floats, Pixels]:
        """Return a layer's points in view: their pixels, (radius, opacity) pairs and colours."""
        part = self.scatter.layers[layer]
        pixels = self.viewport.pixels(np.stack([self._x[part], self._y[part]], axis=1))
        half = np.array([self.viewport.width, self.viewport.height]) / 2
        inside = np.flatnonzero((np.abs(pixels - half) < half + (_MARGIN - 1) * _CELL).all(axis=1))
        px, py = (pixels[inside] / _CELL + self._corner).astype(int).T
        styles = self._disc_styles(layer)[py, px] if len(inside) else np.empty((0, 2), np.float32)
        if len(self.scatter.sizes):
            styles[:, 0] *= self.scatter.sizes[part][inside]
        return pixels[inside], styles, self.scatter.colours[part][inside]

    def locate(self, nodes: Indices, viewport: Viewport | None = None) -> Floats:
        """Return the `(len(nodes), 2)` pixels of some nodes, with NaN for those not shown."""
        return (viewport or self.viewport).pixels(self.scatter.locate(nodes, self.progress))

    def radii(self, nodes: Indices) -> Floats:
        """Return the radii that these nodes have where they are not crowded."""
        size, radius = self.scatter.style.size, self._layer_radius(Layer.PLAIN)
        factors = size.sizes[size.codes[nodes]] if size.title else np.ones(len(nodes))
        return np.asarray(radius * factors, np.float32)

    def edge_ends(self) -> Floats:
        """Return (x0, y0, x1, y1) in pixels for each edge."""
        return np.ascontiguousarray(self.locate(self.edges.ravel())).reshape(-1, 4)

    def edge_stroke(self) -> Stroke:
        style, n_edges = self.scatter.style, max(len(self.edges), 1)
        selected, overview = min(0.8, 2.4 / n_edges**0.55), min(0.36, 5 / n_edges**0.5)
        # Grey, so that overlapping edges do not dominate the points.
        grey = blend(style.palette.text, style.palette.canvas, 0.45)
        if self._field:
            return Stroke(grey, 1, overview * self._singly)
        return Stroke(grey, 1, selected if len(style.selected) else overview)

    def rim(self, layer: Layer) -> Stroke:
        """Return a layer's outline. One in the canvas colour separates overlapping discs."""
        palette = self.scatter.style.palette
        if layer is Layer.MARKED and self._layer_radius(layer) > 1:
            return Stroke(palette.text, min(self.radius / 2, 1.2))
        return Stroke(palette.canvas, 0.7 if self.radius > 2.6 or layer is Layer.PROMINENT else 0)

    @cached_property
    def _singly(self) -> float:
        """How far single edges have replaced the edges' density, from 0 to 1."""
        if self.n_in_view > _SINGLY_BY_ENDS[0][1] * self._detail:
            return 0.0
        n_ends = degrees(self.scatter.style.network)[self.nodes_in_view].sum()
        return float(np.interp(n_ends / self._detail, *_SINGLY_BY_ENDS))

    @cached_property
    def _touching(self) -> Indices:
        assert self._field
        return self._field.touching(self.nodes_in_view)

    @property
    def _as_density(self) -> float:
        """How much of the edges' density shows, from 0 to 1: what single edges do not replace."""
        if not self._singly:
            return 1.0
        n_touching = len(self._touching)
        return 1 - self._singly * (len(self.edges) / n_touching if n_touching else 1)

    def _is_shaded(self, layer: Layer) -> bool:
        part = self.scatter.layers[layer]
        return bool(self.shading) and part.stop - part.start > MAX_UNSHADED / 5

    def _layer_radius(self, layer: Layer) -> float:
        """Return a layer's radius, enlarged if it has few points among dimmed ones."""
        part = self.scatter.layers[layer]
        stands_out = layer is not Layer.DIMMED and Layer.DIMMED in self._grids
        minimum = np.interp(part.stop - part.start, (100, 3000), (3, 0)) if stands_out else 0
        return max(self.radius, float(minimum))

    def _disc_styles(self, layer: Layer) -> Floats:
        """Return the radius and the opacity of a layer's points in each cell."""
        spacing = _CELL / np.sqrt(self._grids[layer][..., 3] + np.float32(1e-6))
        spacing += 2.2 * (1 - self._crowding)
        radius = np.minimum(self._layer_radius(layer), spacing * spacing / 4)
        # Limit the coverage over shading, or a cloud's fringe would look denser than its core.
        area = np.pi * np.maximum(radius, raster_numba.PIXEL_RADIUS / self.viewport.ratio) ** 2
        coverage = 0.25 / max(self.shading if self._is_shaded(layer) else 0, 0.05)
        max_opacity = np.interp(self.spacing, *_OPACITY_BY_SPACING)
        opacity = np.minimum(coverage * spacing * spacing / area, max_opacity)
        if layer is Layer.PROMINENT and self.scatter.few_are_coloured:
            part = self.scatter.layers[layer]
            minimum = np.interp(part.stop - part.start, (100, 1500), (4.5, 2.4))
            radius[:], opacity[:] = max(1.25 * self.radius, minimum), 1
        elif layer is Layer.PROMINENT:
            radius[:], opacity[:] = max(self.radius, 1.3), 0.9
        return np.stack([radius, opacity], axis=2, dtype=np.float32)

    def _shade(self, image: Pixels, grid: Floats, to_cells: Transform) -> None:
        density = grid[..., 3]
        level = np.minimum(_LEVELS * np.sqrt(density / self._peak), _LEVELS + 0.5)
        # Suppress contours around a handful of points, and smooth out sampling noise.
        level = gaussian_filter(level * np.minimum(density, 1), min(self.spacing, 2) * 1.6)
        if level.max() < 1:
            return
        width = _CELL * self.viewport.ratio / np.maximum(np.hypot(*np.gradient(level)), 0.05)
        colours = np.moveaxis(grid[..., :3], 2, 0) / (density + np.float32(1e-6))
        field = np.stack([*colours, level, width], dtype=np.float32)
        raster_numba.shade(image, field, to_cells, 0.155 * self.shading, 0.22 * self.shading)
