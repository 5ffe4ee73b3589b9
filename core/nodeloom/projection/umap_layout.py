"""UMAP, started from given positions. Its first use compiles for a minute, holding the GIL."""

import warnings
from typing import NamedTuple

import numpy as np

from nodeloom.arrays import Floats, Indices
from nodeloom.training.blas import blas_threads

LEAST_POINTS = 12
_ROWS_AT_ONCE = 128
# In UMAP's units, a landmark this far from a point's nearest one lies in another cluster.
_SAME_CLUSTER = 1.5
_UNTANGLING_ROUNDS = 40


class Effort(NamedTuple):
    """`untangle` is for a start that was laid out for other vectors than these."""

    n_landmarks: int
    n_epochs: int
    untangle: bool


def umap_layout(points: Floats, start: Floats, effort: Effort, threads: int) -> Floats:
    """Lay the first points out by angle, as landmarks, and place the rest among their nearest."""
    import numba
    from umap import UMAP

    n_landmarks, n_epochs, untangle = effort
    landmarks, others = np.split(directions(points), [n_landmarks])
    n_neighbours = min(15, len(landmarks) // 2)
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    with blas_threads(threads), warnings.catch_warnings():
        # It warns that it cannot transform new points, which it is never asked to.
        warnings.simplefilter("ignore")
        neighbours = nearest(landmarks, landmarks, n_neighbours)
        start = np.ascontiguousarray(start[:n_landmarks])
        # A few epochs cannot pull the parts of a torn cluster through another one. Averaging does,
        # but would gather a small network in one point.
        untangle = untangle and len(landmarks) >= 500
        for _ in range(_UNTANGLING_ROUNDS * untangle):
            start = start[neighbours[0]].mean(axis=1)
        positions: Floats = UMAP(
            n_neighbors=n_neighbours,
            n_epochs=n_epochs,
            init=start,
            init_rescale="isotropic" if untangle else "balance",
            init_scale_factor=0.7 if untangle else 1.0,
            precomputed_knn=neighbours,
            # Few points are drawn large, and need more room.
            min_dist=1.0 if len(points) < 1000 else 0.5,
            compatibility_layout=False,
        ).fit_transform(landmarks)
        return np.concatenate([positions, place(others, landmarks, positions, _SAME_CLUSTER)])


def directions(points: Floats) -> Floats:
    """Scale each point to unit length."""
    scaled: Floats = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    return scaled


def place(points: Floats, landmarks: Floats, positions: Floats, reach: float) -> Floats:
    """Put each point amid its three nearest landmarks, save any beyond `reach` of the nearest.

    Points and landmarks have unit length, and `positions` are where the landmarks lie.
    """
    around = positions[nearest(points, landmarks, min(3, len(landmarks)))[0]]
    close = np.linalg.norm(around - around[:, :1], axis=2, keepdims=True) < reach
    placed: Floats = (around * close).sum(axis=1) / close.sum(axis=1, dtype=np.float32)
    return placed


def nearest(queries: Floats, points: Floats, k: int) -> tuple[Indices, Floats]:
    """Return the `k` nearest `points` of each query, and their distances; all have unit length.

    Queried with the points themselves, each comes first in its own list, as UMAP requires.
    """
    indices = np.empty((len(queries), k), np.int32)
    cosines = np.empty((len(queries), k), np.float32)
    for start in range(0, len(queries), _ROWS_AT_ONCE):
        block = queries[start : start + _ROWS_AT_ONCE] @ points.T
        rows = np.arange(len(block))
        if queries is points:
            block[rows, start + rows] = 2
        # For a small k, passes of argmax over a block in the cache beat a partial sort.
        for rank in range(k):
            best = block.argmax(axis=1)
            indices[start + rows, rank], cosines[start + rows, rank] = best, block[rows, best]
            block[rows, best] = -2
    return indices, np.sqrt(np.maximum(2 - 2 * cosines, 0))
