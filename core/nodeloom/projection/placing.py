"""Placing nodes on a map from its landmarks."""

import numpy as np

from nodeloom.arrays import Floats
from nodeloom.projection.landmarks import Landmarks

_N_NEAREST = 6
# As a share of the map's spread: landmarks further apart than this lie in different clusters.
_SAME_CLUSTER = 0.2


class Placer:
    """Puts a point amid its nearest landmarks, which lie at `positions`.

    Only the landmarks in the cluster that most of them share count, or the point would fall in the
    gap between clusters. What sets it apart from them then moves it a little, by about the room
    that a landmark has, so that points with the same landmarks do not pile up.
    """

    def __init__(self, landmarks: Floats, positions: Floats) -> None:
        from scipy.spatial import KDTree

        self._landmarks, self._positions = Landmarks(landmarks), positions
        self._reach = _SAME_CLUSTER * (float(positions.std()) or 1)
        room = KDTree(positions).query(positions, [min(5, len(positions))])[0][:, 0]
        self._room = np.minimum(room, min(2 * np.median(room), self._reach / 4)).astype(np.float32)
        self._plane = np.random.default_rng(0).standard_normal((landmarks.shape[1], 2), np.float32)
        self._shadows = landmarks @ self._plane

    def __call__(self, points: Floats) -> Floats:
        found, distances = self._landmarks.nearest(points, _N_NEAREST)
        # Weights fall to nothing at the last landmark found, so that places vary smoothly.
        furthest = distances[:, -1:] + 1e-6
        weights = (furthest - distances + 1e-6) / (distances + 0.01 * furthest)
        x, y = self._positions.T[:, found]
        gaps = (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2
        together = gaps < self._reach**2
        votes = np.einsum("ijk,ik->ij", together, weights)
        weights *= together[np.arange(len(points)), votes.argmax(axis=1)]
        weights /= weights.sum(axis=1, keepdims=True)

        def mean(values: Floats) -> Floats:
            weighted: Floats = np.einsum("ij,ijk->ik", weights, values[found])
            return weighted

        apart = (points @ self._plane - mean(self._shadows)) / furthest
        placed: Floats = mean(self._positions) + mean(self._room[:, None]) * apart
        return placed
