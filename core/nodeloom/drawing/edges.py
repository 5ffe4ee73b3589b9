"""The edges of a large network: as density from afar, and singly from close by.

The density is traced once for a layout, and a view only magnifies it. Single edges are looked up
from the nodes in view. So the time of a frame does not depend on the number of edges.
"""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array

from nodeloom.drawing import raster_numba
from nodeloom.drawing.scatter import DrawOrder, Scatter
from nodeloom.drawing.style import Mask
from nodeloom.drawing.viewport import Bounds
from nodeloom.network.links import Edges
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices, concat_ranges

# The density's cells along the map's longer side, and the most edges and cells that are traced.
_SIDE, _MAX_TRACED, _MAX_STEPS = 1400, 300_000, 16_000_000
_MAX_OPACITY = 0.5

_neighbours: WeakKeyDictionary[Edges, csr_array] = WeakKeyDictionary()
_fields: "WeakKeyDictionary[DrawOrder, EdgeField]" = WeakKeyDictionary()


class EdgeField:
    """The edges between the `shown` nodes of one layout.

    `density` has its top left at `corner`, and `scale` cells for each unit of the map.
    """

    def __init__(self, links: Edges, positions: Floats, shown: Mask, bounds: Bounds) -> None:
        self.links, self.shown, self._positions = links, shown, positions
        left, bottom, right, top = bounds
        self.scale = _SIDE / max(right - left, top - bottom, 1e-6)
        # A margin of empty cells, so that the density ends softly.
        self.corner = left - 4 / self.scale, top + 4 / self.scale
        self._shape = int((top - bottom) * self.scale) + 9, int((right - left) * self.scale) + 9

    @staticmethod
    def of(scatter: Scatter) -> "EdgeField | None":
        """Return the scatter's field if it needs one. It outlasts changes of colour and size."""
        bounds = scatter.bounds()
        if not (scatter.style.has_edge_field and scatter.order.is_final and bounds):
            return None
        links, field = scatter.style.links, _fields.get(scatter.order)
        if not (field and field.links is links and np.array_equal(field.shown, scatter.shown)):
            field = EdgeField(links, scatter.positions, scatter.shown, bounds)
            _fields[scatter.order] = field
        return field

    @cached_property
    def density(self) -> Floats:
        """The opacity of each cell, which grows with the number of edges that cross it."""
        n_edges = len(self.links.sources)
        rows = np.random.default_rng(0).choice(n_edges, min(n_edges, _MAX_TRACED), replace=False)
        pairs = self._visible(self.links.sources[rows], self.links.targets[rows])
        cells = (self._positions.T[pairs] - self.corner) * (self.scale, -self.scale)
        steps = np.cumsum(np.abs(cells[:, 0] - cells[:, 1]).max(axis=1))
        ends = np.ascontiguousarray(cells[steps <= _MAX_STEPS].reshape(-1, 4), np.float32)
        counts = np.zeros(self._shape, np.float32)
        raster_numba.trace(counts, ends)
        counts = gaussian_filter(counts, 0.6, truncate=2)
        peak = max(float(np.quantile(counts[::5, ::5], 0.995)), 12)
        return np.asarray(_MAX_OPACITY * np.minimum(counts / peak, 1) ** 0.75, np.float32)

    def touching(self, nodes: Indices) -> Indices:
        """Return the visible edges that have an end among `nodes`, each once, as `(n, 2)`."""
        is_inside = np.zeros(len(self.shown), bool)
        is_inside[nodes] = True
        if scratch.is_large(len(self.links.sources)):
            # An index of so many edges would take more memory than all else on the map.
            rows = self.links.touching(is_inside)
            return self._visible(self.links.sources[rows], self.links.targets[rows])
        neighbours = self._neighbours()
        starts = neighbours.indptr[nodes].astype(np.int64)
        lengths = neighbours.indptr[nodes + 1] - starts
        near, far = np.repeat(nodes, lengths), neighbours.indices[concat_ranges(starts, lengths)]
        once = (near < far) | ~is_inside[far]
        return self._visible(near[once], far[once])

    def _visible(self, sources: Indices, targets: Indices) -> Indices:
        kept = self.shown[sources] & self.shown[targets]
        return np.stack([sources[kept], targets[kept]], axis=1, dtype=np.int32)

    def _neighbours(self) -> csr_array:
        links, n_nodes = self.links, len(self.shown)
        if (cached := _neighbours.get(links)) is None or cached.shape[0] != n_nodes:
            ends = np.r_[links.sources, links.targets], np.r_[links.targets, links.sources]
            ones = np.ones(len(ends[0]), bool)
            cached = _neighbours[links] = csr_array((ones, ends), shape=(n_nodes, n_nodes))
        return cached
