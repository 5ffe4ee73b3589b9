"""UMAP, started from given positions. Its first use compiles for a minute, holding the GIL."""

import threading
import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nodeloom.arrays import Floats, Indices
from nodeloom.projection.lazy_compile import compiling_at_first_call
from nodeloom.projection.nearest import in_blocks, nearest
from nodeloom.training.blas import blas_threads

LEAST_POINTS = 12
_ROWS_AT_ONCE = 2048
_UNTANGLING_ROUNDS = 40


class Effort(NamedTuple):
    """`untangle` is for a start that was laid out for other vectors than these."""

    n_landmarks: int
    n_epochs: int
    untangle: bool
    n_neighbours: int = 15
    min_dist: float = 0.5
    seed: int = 0


def umap_layout(points: Floats, start: Floats, effort: Effort, threads: int) -> Floats:
    """Lay `points` out by their distances."""
    import numba

    n_neighbours = min(effort.n_neighbours, len(points) // 2)
    neighbours, distances = _neighbours(points, n_neighbours, threads)
    # A few epochs cannot pull the parts of a torn cluster through another one. Averaging does,
    # but would gather a small network in one point.
    untangle = effort.untangle and len(points) >= 500
    for _ in range(_UNTANGLING_ROUNDS * untangle):
        start = start[neighbours[:, :15]].mean(axis=1)
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    with blas_threads(threads), warnings.catch_warnings():
        # It warns that it cannot transform new points, which it is never asked to.
        warnings.simplefilter("ignore")
        positions: Floats = _import_umap()(
            n_neighbors=n_neighbours,
            n_epochs=effort.n_epochs,
            init=np.ascontiguousarray(start),
            init_rescale="isotropic" if untangle else "balance",
            init_scale_factor=0.7 if untangle else 1.0,
            precomputed_knn=(neighbours, distances),
            min_dist=effort.min_dist,
            random_state=effort.seed,
            compatibility_layout=False,
        ).fit_transform(points)
    return positions


def warm_up_umap() -> None:
    """Compile UMAP, which has different kernels for small, middling and large inputs."""
    from tqdm import tqdm

    # UMAP's hidden progress bar would make a semaphore, which leaks if this process is killed.
    tqdm.set_lock(threading.RLock())
    for n_points in (100, 1100, 1200, 4200):
        points = np.random.default_rng(0).random((n_points, 4), np.float32)
        umap_layout(points, points[:, :2], Effort(n_points, 22, n_points == 1100), threads=1)


@cache
def _import_umap() -> Any:
    # A plain import compiles for most of a minute, and mostly what a map never calls.
    with compiling_at_first_call():
        from umap import UMAP
    return UMAP


def _neighbours(points: Floats, k: int, threads: int) -> tuple[Indices, Floats]:
    """Return the `k` nearest of each point. It comes first in its own list, as UMAP requires."""
    own = np.arange(len(points), dtype=np.int32)
    found = in_blocks(
        lambda rows: nearest(points[rows], points, k - 1, own[rows]),
        len(points),
        _ROWS_AT_ONCE,
        threads,
    )
    others, distances = map(np.concatenate, zip(*found, strict=True))
    return np.c_[own, others], np.c_[np.zeros(len(points), np.float32), distances]
