"""Two-dimensional layouts of vectors. Each starts from the previous one, and is aligned with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.projection.landmarks import BLOCK_ROWS, LandmarkInterpolator, Pca, fit_reducer
from nodeloom.projection.settings import DEFAULTS, MapSettings
from nodeloom.projection.umap_layout import MIN_POINTS
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.knn_graph import exact_neighbours
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.threads import blas_threads, iter_blocks

# Few landmarks and epochs are enough while the vectors are still training.
_LIVE_LANDMARKS, _LIVE_EPOCHS = 1_500, 24
# Added nodes are compared with all on the map, if that takes no more than a few seconds.
_MAX_COMPARISONS, _N_ANCHORS = 2_000_000_000, 5

UmapFunction: TypeAlias = Callable[[Floats, Floats, MapSettings, bool, int], Floats]


@dataclass(frozen=True, eq=False)
class Layout:
    """`positions[i]` is where node `nodes[i]` lies. The first nodes are the landmarks.

    `settings` are those requested. `method` is the one used: PCA stands in while UMAP is loading.
    """

    nodes: Indices
    positions: Floats
    method: Literal["PCA", "UMAP"]
    settings: MapSettings = DEFAULTS

    def by_node(self, n_nodes: int) -> Floats:
        """Return the positions in node order, with NaN for nodes that the layout lacks."""
        positions = np.full((n_nodes, 2), np.nan, np.float32)
        positions[self.nodes] = self.positions
        return positions

    def mask(self, n_nodes: int) -> NDArray[np.bool_]:
        """Mark the nodes that the layout has."""
        return np.bincount(self.nodes, minlength=n_nodes) > 0


def sample_order(n_nodes: int, has_vector: NDArray[np.bool_] | None = None) -> Indices:
    """Return the nodes (that have a vector) in a fixed random order: any prefix is a sample."""
    order = np.random.default_rng(0).permutation(n_nodes).astype(np.int32)
    return order if has_vector is None else order[has_vector[order]]


def compute_layout(
    vectors: Floats,
    previous: Layout | None,
    umap: UmapFunction | None,
    final: bool,
    threads: int,
    settings: MapSettings = DEFAULTS,
    *,
    nodes: Indices | None = None,
    fresh: bool = False,
    has_vector: NDArray[np.bool_] | None = None,
) -> Layout:
    """Lay `vectors` out with `umap`, which is `umap_layout` or a call of it in another process.

    Without it, or with too few nodes for it, the layout is PCA. Row `i` belongs to node `i`, or to
    `nodes[i]` if a sample is given. Rows that `has_vector` does not mark are left out. A `fresh`
    layout is aligned with `previous`, but not initialised from it. A run's final map is this
    layout after `refine_layout`.
    """
    if nodes is None:
        nodes = rows = sample_order(len(vectors), has_vector)
    else:
        rows = np.arange(len(nodes), dtype=np.int32)
    if len(nodes) == 0:
        return Layout(nodes, np.empty((0, 2), np.float32), "PCA", settings)
    last = None
    if previous and np.array_equal(previous.nodes, nodes):
        nodes, last = previous.nodes, previous.positions
    elif previous:
        last = previous.by_node(1 + max(nodes.max(), previous.nodes.max()))[nodes]
    with blas_threads(threads):
        if umap is None or settings.method == "pca" or len(nodes) < MIN_POINTS:
            positions = _pca_positions(vectors, rows, settings)
            aligned = procrustes(positions, last, rotate=settings.method != "pca")
            return Layout(nodes, aligned, "PCA", settings)
        resolved = _resolve(settings, len(nodes), final)
        # UMAP lays out the first rows, the landmarks, and the others are interpolated from them.
        sample = vectors[rows[: resolved.landmarks]]
        reduce = fit_reducer(sample, settings.metric)
        start = None if last is None or fresh else last[: len(sample)]
        if start is None or np.isnan(start).any():
            start = Pca(sample, 2)(sample)
        landmarks = reduce(sample)
        positions = known = umap(landmarks, start, resolved, not final, threads)
        if len(known) < len(rows):
            place = LandmarkInterpolator(landmarks, known)
            placed = _in_blocks(lambda block: place(reduce(vectors[block])), len(vectors), threads)
            positions = np.concatenate([known, placed[rows[len(known) :]]])
        return Layout(nodes, procrustes(positions, last), "UMAP", settings)


def complete_layout(
    layout: Layout, vectors: Floats, threads: int, has_vector: NDArray[np.bool_] | None = None
) -> Layout:
    """Append the nodes that `layout` lacks, because it shows a sample or nodes were added since.

    They go beside their nearest nodes on the map, or are projected linearly if the layout is PCA.
    Very many are interpolated from their nearest landmarks. No other node moves.
    """
    if len(layout.nodes) == (len(vectors) if has_vector is None else has_vector.sum()):
        return layout
    missing = sample_order(len(vectors), has_vector)
    missing = missing[~np.isin(missing, layout.nodes, kind="table")]
    if layout.method == "UMAP" and len(missing) * len(layout.nodes) <= _MAX_COMPARISONS:
        positions = _beside_nearest(layout, vectors, missing, threads)
    else:
        with blas_threads(threads):
            place = _out_of_sample_transform(layout, vectors)
        positions = _in_blocks(lambda rows: place(vectors[missing[rows]]), len(missing), threads)
    return replace(
        layout, nodes=np.r_[layout.nodes, missing], positions=np.r_[layout.positions, positions]
    )


def procrustes(positions: Floats, previous: Floats | None, rotate: bool = True) -> Floats:
    """Centre `positions`, scale them to unit spread, and rotate or reflect them onto `previous`.

    NaN rows of `previous` are ignored. Without `rotate`, each axis may only be reflected.
    """
    aligned: Floats = positions - positions.mean(axis=0, dtype=np.float64).astype(np.float32)
    aligned /= aligned.std(dtype=np.float64) or 1
    if previous is None:
        return aligned
    covariance = aligned.T @ np.nan_to_num(previous)
    if rotate:
        left, _, right = np.linalg.svd(covariance)
        rotated: Floats = aligned @ (left @ right)
        return rotated
    aligned[:, covariance.diagonal() < 0] *= -1
    return aligned


def least_distance(settings: MapSettings, n_nodes: int) -> float:
    """Return `min_dist`, with "auto" filled in: few points are drawn large, and need more room."""
    automatic = 1.0 if n_nodes < 1000 else 0.5
    return automatic if settings.min_dist is None else settings.min_dist


def _in_blocks(transform: Callable[[slice], Floats], n_rows: int, threads: int) -> Floats:
    """Transform rows block by block, so that all their vectors are never copied at once."""
    parts = iter_blocks(transform, n_rows, BLOCK_ROWS, threads)
    return np.concatenate(list(parts), dtype=np.float32)


def _pca_positions(vectors: Floats, rows: Indices, settings: MapSettings) -> Floats:
    axes = [settings.x_component - 1, settings.y_component - 1]
    if max(axes) >= max(vectors.shape[1], 2):
        raise SettingsError(
            f"Vectors of dimension {vectors.shape[1]} have no component {max(axes) + 1}. "
            "Choose a lower one."
        )
    pca = Pca(vectors[rows[: DEFAULTS.landmarks]], max(axes) + 1)
    return _in_blocks(lambda block: pca(vectors[block])[:, axes], len(vectors), 1)[rows]


def _resolve(settings: MapSettings, n_nodes: int, final: bool) -> MapSettings:
    """Return the settings that UMAP runs with: "auto" filled in, and cheaper ones while live."""
    changes = {"min_dist": least_distance(settings, n_nodes)}
    if not final:
        changes |= {"landmarks": min(settings.landmarks, _LIVE_LANDMARKS), "epochs": _LIVE_EPOCHS}
    return settings.model_copy(update=changes)


def _beside_nearest(layout: Layout, vectors: Floats, nodes: Indices, threads: int) -> Floats:
    """Place each of `nodes` where most of its nearest nodes on the map lie together."""
    k, metric = min(_N_ANCHORS, len(layout.nodes)), layout.settings.metric
    nearest = run_to_end(exact_neighbours(vectors, nodes, layout.nodes, k, threads, metric))
    anchors = layout.by_node(len(vectors))[nearest]
    # About the distance between the points of an even map.
    spacing = 3 * float(layout.positions.std()) / len(layout.nodes) ** 0.5 or 1
    squares = (((anchors[:, :, None] - anchors[:, None]) / spacing) ** 2).sum(axis=3)
    # Each anchor's support by the others, of which the nearer vectors count for more.
    support = 1 / (1 + squares) ** 2 / np.arange(1, k + 1, dtype=np.float32)
    weights = support[np.arange(len(nodes)), support.sum(axis=2).argmax(axis=1)]
    means = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), anchors)
    jitter = np.random.default_rng(0).standard_normal(means.shape, np.float32)
    positions: Floats = means + 0.1 * spacing * jitter
    return positions


def _out_of_sample_transform(layout: Layout, vectors: Floats) -> Callable[[Floats], Floats]:
    landmarks = slice(layout.settings.landmarks)
    sample, known = vectors[layout.nodes[landmarks]], layout.positions[landmarks]
    if layout.method == "PCA":
        mean, centre = sample.mean(axis=0), known.mean(axis=0)
        linear_map = np.linalg.lstsq(sample - mean, known - centre)[0]
        return lambda rows: (rows - mean) @ linear_map + centre
    reduce = fit_reducer(sample, layout.settings.metric)
    interpolate = LandmarkInterpolator(reduce(sample), known)
    return lambda rows: interpolate(reduce(rows))
