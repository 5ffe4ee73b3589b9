"""A position for every node, from a frame that may show only a sample."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Floats
from nodeloom.projection.frames import FINAL, MOST_SHOWN, UMAP_COMPONENTS, Frame, Umap, project
from nodeloom.projection.pca import principal_components
from nodeloom.projection.umap_layout import directions, place
from nodeloom.training.blas import blas_threads

_ROWS_AT_ONCE = 25_000
# As a share of the map's spread: a landmark this far from the nearest lies in another cluster.
_SAME_CLUSTER = 0.25


def whole_map(vectors: Floats, frame: Frame | None, umap: Umap | None, threads: int) -> Floats:
    """Return `(n_nodes, 2)` in node order: as in `frame`, or else in a map made with `project`.

    Other nodes go among their nearest of the frame's first nodes, or through the frame's own
    linear map if it is PCA. Either takes time in proportion to the nodes.
    """
    positions = np.empty((len(vectors), 2), np.float32)
    if not len(vectors):
        return positions
    frame = frame or project(vectors, None, umap, True, threads)
    positions[frame.nodes] = frame.positions
    unplaced = np.ones(len(vectors), bool)
    unplaced[frame.nodes] = False
    positions[unplaced] = _place(vectors, np.flatnonzero(unplaced), frame, threads)
    return positions


def with_new_nodes(frame: Frame, vectors: Floats, n_old: int, threads: int) -> Frame:
    """Return `frame` as it is, and on it the nodes that follow the first `n_old`."""
    new = np.arange(n_old, min(len(vectors), n_old + MOST_SHOWN), dtype=np.int32)
    positions = np.concatenate([frame.positions, _place(vectors, new, frame, threads)])
    return Frame(np.r_[frame.nodes, new], positions, frame.method)


def _place(vectors: Floats, others: NDArray[np.integer], frame: Frame, threads: int) -> Floats:
    landmarks = vectors[frame.nodes[: FINAL.n_landmarks]]
    known = frame.positions[: FINAL.n_landmarks]
    extend = _by_plane if frame.method == "PCA" else _by_neighbours
    blocks = [others[at : at + _ROWS_AT_ONCE] for at in range(0, len(others), _ROWS_AT_ONCE)]
    # A thread a block, since BLAS would share out the products but not the search through them.
    with blas_threads(1), ThreadPoolExecutor(threads) as pool:
        placed = pool.map(lambda rows: extend(vectors[rows], landmarks, known), blocks)
        return np.concatenate([np.empty((0, 2), np.float32), *placed], dtype=np.float32)


def _by_plane(vectors: Floats, landmarks: Floats, known: Floats) -> Floats:
    mean, centre = landmarks.mean(axis=0), known.mean(axis=0)
    plane = np.linalg.lstsq(landmarks - mean, known - centre)[0]
    placed: Floats = (vectors - mean) @ plane + centre
    return placed


def _by_neighbours(vectors: Floats, landmarks: Floats, known: Floats) -> Floats:
    # The axes are fitted to the first rows, so they are those that the map was made from.
    points = principal_components(np.concatenate([landmarks, vectors]), UMAP_COMPONENTS)
    landmarks, points = np.split(directions(points), [len(landmarks)])
    return place(points, landmarks, known, _SAME_CLUSTER * (float(known.std()) or 1))
