"""Refining UMAP's layout by t-SNE over all nodes, so that each lies beside its nearest vectors.

This departs from t-SNE (van der Maaten and Hinton, 2008) in four ways. A node's ten nearest have
equal affinities. The start is already spread out, so the large shapes stay where UMAP put them.
The exaggeration never falls to 1, which keeps gaps between groups. Short edges go slack and points
collide, because t-SNE puts nodes that have the same neighbours in one spot.
"""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from nodeloom.projection.graph import neighbour_graph
from nodeloom.projection.layout import Layout, least_distance, procrustes
from nodeloom.utils.arrays import Floats, Indices, blocks
from nodeloom.utils.progress import scaled

# A large map takes fewer steps: what can be seen of it settles first.
_MIN_STEPS, _MAX_STEPS, _MAX_NODE_STEPS = 50, 200, 50_000_000
# The start's standard deviation over √n, in the units of t-SNE's kernel.
_SPREAD = 0.35
# Beyond this share of the nodes, no empty ring is wider than this fraction of their radius.
_MAINLAND_SHARE, _MAX_RING = 0.8, 0.1
# Attraction is exaggerated by a factor that falls between these two fractions of the steps.
_EASING, _EXAGGERATIONS = (0.6, 0.8), (6.0, 1.5)
# For a `min_dist` of 1, in units of the map's standard deviation over √n: the length below which
# an edge goes slack, and the gap that points keep from each other in the last steps.
_SLACK, _GAP, _N_SEPARATING_STEPS = 3.0, 0.8, 15
_MOMENTUM, _MAX_SPEED, _JITTER = 0.8, 5.0, 0.01
# A multiple of the tree's leaf size.
_BLOCK_POINTS = 4096
_GRAPH_SHARE = 0.45


def refine_layout(layout: Layout, vectors: Floats, threads: int) -> Generator[float, None, Layout]:
    """Yield the fraction done, and return the refined layout. One by PCA stays as it is.

    Row `i` of `vectors` belongs to node `i`. The result does not depend on `threads`.
    """
    if layout.method == "PCA":
        return layout
    settings, n_points = layout.settings, len(layout.nodes)
    search = neighbour_graph(vectors, threads, layout.mask(len(vectors)), settings.metric)
    graph = yield from scaled(search, 0, _GRAPH_SHARE)
    rng = np.random.default_rng(settings.seed)
    neighbours = _neighbouring_points(layout.nodes, graph.neighbours, rng)
    n_steps = int(np.clip(_MAX_NODE_STEPS // n_points, _MIN_STEPS, _MAX_STEPS))
    # With fewer steps the start is tighter, so that strays can still reach their groups.
    spread = _SPREAD * n_points**0.5 * n_steps / _MAX_STEPS
    start = spread * procrustes(_pull_in_islands(layout.positions), None)
    # Equal vectors start in one place, where no force would part them.
    start += _JITTER * rng.standard_normal(start.shape, np.float32)
    descent = _descend(start, neighbours, least_distance(settings, n_points), n_steps, threads)
    positions = yield from scaled(descent, _GRAPH_SHARE, 1 - _GRAPH_SHARE)
    return replace(layout, positions=procrustes(positions, layout.positions))


def warm_up_refinement() -> None:
    """Compile the kernels, or load them from the cache."""
    list(_descend(np.eye(2, dtype=np.float32), np.array([[1], [0]], np.int32), 1.0, 1, 1))


def _neighbouring_points(nodes: Indices, nearest: Indices, rng: np.random.Generator) -> Indices:
    """Translate the `nearest` of each of `nodes` to rows of the layout, leaving no empty slot."""
    points, point_of = np.arange(len(nodes), dtype=np.int32), np.zeros(len(nearest), np.int32)
    point_of[nodes] = points
    # Ten neighbours would tie all of a tiny network into one knot.
    nearest = nearest[nodes, : len(nodes) // 3]
    # An edge from a point to itself pulls on nothing.
    neighbours = np.where(nearest < 0, points[:, None], point_of[nearest])
    # Zero vectors have no neighbours, and would scatter all over the map unless tied together.
    lone = points[nearest[:, 0] < 0]
    neighbours[lone] = rng.choice(lone, neighbours[lone].shape)
    return neighbours


def _pull_in_islands(positions: Floats) -> Floats:
    """Narrow the empty rings around the bulk of the map, which UMAP leaves at arbitrary widths."""
    offsets: Floats = positions - np.median(positions, axis=0).astype(np.float32)
    radii = np.hypot(*offsets.T)
    outer = np.argsort(radii)[int(_MAINLAND_SHARE * len(radii)) :]
    if (shore := radii[outer[0]]) > 0:
        excess = (np.diff(radii[outer], prepend=shore) - _MAX_RING * shore).clip(0)
        offsets[outer] *= 1 - (excess.cumsum() / radii[outer])[:, None]
    return offsets


def _descend(
    positions: Floats, neighbours: Indices, min_dist: float, n_steps: int, threads: int
) -> Generator[float, None, Floats]:
    """Follow t-SNE's gradient, with momentum and a gain for each coordinate."""
    from nodeloom.projection import refinement_numba as kernels

    n_points, k = neighbours.shape
    points = np.arange(n_points, dtype=np.int32)
    # A hub has more edges pulling on it, and would overshoot with the others' rate.
    rates = (1 / (k + np.bincount(neighbours.ravel(), minlength=n_points))).astype(np.float32)
    velocities, gains = np.zeros_like(positions), np.ones_like(positions)
    pulls, pushes = np.empty_like(positions), np.empty_like(positions)
    n_leaves = 1 << ((n_points - 1) // kernels.LEAF_SIZE).bit_length()
    cells = np.zeros((2 * n_leaves, kernels.N_COLUMNS), np.float32)

    def repel(part: slice) -> float:
        return kernels.repel(positions, cells, part.start, part.stop, pushes)

    with ThreadPoolExecutor(threads) as pool:
        for step in range(n_steps):
            # Sorted at every step: in a stale order the leaves overlap, and repulsion is quadratic.
            keys = kernels.hilbert_keys(positions, float(positions.min()), float(np.ptp(positions)))
            order, place_of = np.argsort(keys), np.empty(n_points, np.int32)
            place_of[order] = np.arange(n_points)
            positions, velocities, gains, rates = (
                array.take(order, axis=0) for array in (positions, velocities, gains, rates)
            )
            points, neighbours = points[order], place_of.take(neighbours.take(order, axis=0))
            room = min_dist * float(positions.std()) / n_points**0.5
            attracting = pool.submit(kernels.attract, positions, neighbours, _SLACK * room, pulls)
            kernels.fit_tree(positions, cells)
            total_weight = sum(pool.map(repel, blocks(n_points, _BLOCK_POINTS)))
            attracting.result()
            # An edge has the affinity 1 / (2kn), and the repulsion is over the total weight.
            exaggeration = float(np.interp(step / n_steps, _EASING, _EXAGGERATIONS))
            pushes *= 2 * k * n_points / (total_weight * exaggeration)
            pulls += pushes
            kernels.move(positions, velocities, gains, pulls, rates, _MOMENTUM, _MAX_SPEED)
            if n_steps - step <= _N_SEPARATING_STEPS:
                kernels.separate(positions, _GAP * room)
            yield (step + 1) / n_steps
    placed = np.empty_like(positions)
    placed[points] = positions
    return placed
