"""Refining UMAP's layout by t-SNE over all nodes, so that each lies beside its nearest vectors.

This departs from t-SNE (van der Maaten and Hinton, 2008) in four ways. A node's ten nearest have
equal affinities. The start is already spread out, so the large shapes stay where UMAP put them.
The exaggeration never falls to 1, which keeps gaps between groups. Short edges go slack, which
keeps nodes from covering each other.
"""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from nodeloom.projection.graph import N_NEIGHBOURS, neighbour_graph
from nodeloom.projection.layout import Layout, least_distance, procrustes
from nodeloom.utils.arrays import Floats, Indices, blocks
from nodeloom.utils.progress import scaled

# A large map takes fewer steps: what can be seen of it settles first.
_STEP_RANGE, _MAX_NODE_STEPS = (50, 200), 50_000_000
# The start's standard deviation over √n, in the units of t-SNE's kernel.
_SPREAD = 0.35
# The exaggeration of attraction, by the fraction of steps done.
_EXAGGERATION = ((0.6, 0.8), (6.0, 1.5))
# The length below which an edge goes slack, for a `min_dist` of 1, over the spread of the map.
_SLACK = 4.0
_MOMENTUM, _MAX_STEP, _JITTER = 0.8, 5.0, 0.01
_STEPS_PER_SORT = 5
# A multiple of the tree's leaf size.
_BLOCK_POINTS = 4096
_GRAPH_SHARE = 0.55


def refine_layout(layout: Layout, vectors: Floats, threads: int) -> Generator[float, None, Layout]:
    """Yield the fraction done, and return the refined layout. One by PCA stays as it is.

    Row `i` of `vectors` belongs to node `i`. The result does not depend on `threads`.
    """
    if layout.method == "PCA":
        return layout
    settings, n_points = layout.settings, len(layout.nodes)
    search = neighbour_graph(vectors, threads, layout.mask(len(vectors)), settings.metric)
    graph = yield from scaled(search, 0, _GRAPH_SHARE)
    points, point_of = np.arange(n_points, dtype=np.int32), np.zeros(len(vectors), np.int32)
    point_of[layout.nodes] = points
    # Ten neighbours would tie all of a tiny network into one knot.
    nearest = graph.neighbours[layout.nodes, : min(N_NEIGHBOURS, n_points // 3)]
    # An edge from a point to itself pulls on nothing.
    neighbours = np.where(nearest < 0, points[:, None], point_of[nearest])
    start = procrustes(layout.positions, None) * np.float32(_SPREAD * n_points**0.5)
    # Equal vectors start in one place, where no force would part them.
    start += _JITTER * np.random.default_rng(settings.seed).standard_normal(start.shape, np.float32)
    n_steps = int(np.clip(_MAX_NODE_STEPS // n_points, *_STEP_RANGE))
    slack = _SLACK * least_distance(settings, n_points)
    descent = _descend(start, neighbours, slack, n_steps, threads)
    positions = yield from scaled(descent, _GRAPH_SHARE, 1 - _GRAPH_SHARE)
    return replace(layout, positions=procrustes(positions, layout.positions))


def warm_up_refinement() -> None:
    """Compile the kernels, or load them from the cache."""
    list(_descend(np.eye(2, dtype=np.float32), np.int32([[1], [0]]), 1.0, 1, 1))


def _descend(
    positions: Floats, neighbours: Indices, slack: float, n_steps: int, threads: int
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
            if step % _STEPS_PER_SORT == 0:
                keys = kernels.hilbert_keys(
                    positions, float(positions.min()), float(np.ptp(positions))
                )
                order, place_of = np.argsort(keys), np.empty(n_points, np.int32)
                place_of[order] = np.arange(n_points)
                positions, velocities, gains, rates, points, neighbours = (
                    array.take(order, axis=0)
                    for array in (positions, velocities, gains, rates, points, neighbours)
                )
                neighbours = place_of[neighbours]
                length = slack * float(positions.std()) / n_points**0.5
            attracting = pool.submit(kernels.attract, positions, neighbours, length, pulls)
            kernels.fit_tree(positions, cells)
            total_weight = sum(pool.map(repel, blocks(n_points, _BLOCK_POINTS)))
            attracting.result()
            # An edge has the affinity 1 / (2kn), and the repulsion is over the total weight.
            exaggeration = float(np.interp(step / n_steps, *_EXAGGERATION))
            pushes *= 2 * k * n_points / (total_weight * exaggeration)
            pulls += pushes
            kernels.move(positions, velocities, gains, pulls, rates, _MOMENTUM, _MAX_STEP)
            yield (step + 1) / n_steps
    placed = np.empty_like(positions)
    placed[points] = positions
    return placed
