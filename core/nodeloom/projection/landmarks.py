"""Finding the nearest landmarks of many nodes, in time proportional to their number."""

import numpy as np

from nodeloom.arrays import Floats, Indices
from nodeloom.projection.nearest import directions, nearest
from nodeloom.projection.pca import Components

# Enough rows that each cell gets a fair block of them.
ROWS_AT_ONCE = 32_768
_N_COMPONENTS = 48
# A node is compared with this many landmarks: those in and around its cell.
_N_CANDIDATES = 1500
_LANDMARKS_PER_CELL = 200


class Points:
    """Turns vectors into the points that UMAP and placing compare by distance."""

    def __init__(self, landmarks: Floats, metric: str) -> None:
        self._components, self._metric = Components(landmarks, _N_COMPONENTS), metric

    def __call__(self, vectors: Floats) -> Floats:
        points = self._components(vectors)
        return directions(points) if self._metric == "cosine" else points


class Landmarks:
    """Points that are divided into cells, so that a search need not go through them all."""

    def __init__(self, points: Floats) -> None:
        self._points = points
        self._centres, self._candidates = _cells(points)

    def nearest(self, points: Floats, k: int) -> tuple[Indices, Floats]:
        """Return about the `k` nearest landmarks of each point, and their distances."""
        k = min(k, len(self._points))
        found = np.empty((len(points), k), np.int32)
        distances = np.empty((len(points), k), np.float32)
        cells = nearest(points, self._centres, 1)[0][:, 0]
        for cell, candidates in enumerate(self._candidates):
            rows = np.flatnonzero(cells == cell)
            among, distances[rows] = nearest(points[rows], self._points[candidates], k)
            found[rows] = candidates[among]
        return found, distances


def _cells(landmarks: Floats) -> tuple[Floats, list[Indices]]:
    """Return centres by a few rounds of k-means, and the landmarks to search from each."""
    n_cells = len(landmarks) // _LANDMARKS_PER_CELL if len(landmarks) > _N_CANDIDATES else 1
    centres = landmarks[:n_cells].copy()
    for _ in range(4):
        cells = nearest(landmarks, centres, 1)[0][:, 0]
        for cell in np.unique(cells):
            centres[cell] = landmarks[cells == cell].mean(axis=0)
    squares = (centres**2).sum(axis=1) - 2 * landmarks @ centres.T
    # Zero for a cell's own landmarks, and small for those just over its border.
    beyond = (squares - squares.min(axis=1, keepdims=True)).T
    sizes = np.maximum((beyond == 0).sum(axis=1), _N_CANDIDATES)
    order = beyond.argsort(axis=1).astype(np.int32)
    return centres, [each[:size] for each, size in zip(order, sizes, strict=True)]
