"""The refined map: its gradient, what it keeps, and nodes that are added to it."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from nodeloom.projection import graph, refinement, refinement_numba
from nodeloom.projection.layout import Layout, complete_layout, procrustes, sample_order
from nodeloom.projection.refinement import refine_layout
from nodeloom.projection.settings import MapSettings
from nodeloom.projection.trust import measure_trust
from nodeloom.utils.progress import run_to_end, run_with_callback


def nested_groups(n_nodes=1200):
    """Node i is in small group i % 40. The layout shows only the large groups, i % 4."""
    rng, nodes = np.random.default_rng(0), np.arange(n_nodes)
    large, small = 2 * rng.normal(size=(4, 16)), rng.normal(size=(40, 16))
    vectors = large[nodes % 4] + small[nodes % 40] + 0.15 * rng.normal(size=(n_nodes, 16))
    order = sample_order(n_nodes)
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[order % 4]
    positions = np.float32(corners + rng.uniform(-0.2, 0.2, (n_nodes, 2)))
    return np.float32(vectors), Layout(order, procrustes(positions, None), "UMAP")


def refined(layout, vectors, threads=1):
    return run_to_end(refine_layout(layout, vectors, threads))


@pytest.mark.parametrize(("n_points", "spread"), [(2, 1), (33, 5), (700, 0.1), (1500, 20)])
def test_the_repulsion_is_close_to_the_sum_over_all_pairs(n_points, spread):
    points = spread * np.random.default_rng(0).standard_normal((n_points, 2), np.float32)
    keys = refinement_numba.hilbert_keys(points, float(points.min()), float(np.ptp(points)))
    points = points[keys.argsort()]
    cells, forces = np.zeros((128, refinement_numba.N_COLUMNS), "f"), np.empty_like(points)
    refinement_numba.fit_tree(points, cells)
    total = refinement_numba.repel(points, cells, 0, n_points, forces)
    gaps = points[:, None] - points
    weights = 1 / (1 + (gaps**2).sum(axis=2))
    expected = (weights[:, :, None] ** 2 * gaps).sum(axis=1)
    assert total == pytest.approx(weights.sum() - n_points, rel=0.03)
    assert np.linalg.norm(forces - expected) < 0.05 * np.linalg.norm(expected)


def test_the_curve_goes_from_each_square_of_a_grid_to_one_beside_it():
    grid = np.float32(np.indices((16, 16)).reshape(2, -1).T + 0.5)
    path = grid[refinement_numba.hilbert_keys(grid, 0.0, 16.0).argsort()]
    assert (np.abs(np.diff(path, axis=0)).sum(axis=1) == 1).all()


def test_small_groups_gather_and_large_ones_stay_where_they_were():
    (vectors, first), fractions = nested_groups(), []
    layout = run_with_callback(refine_layout(first, vectors, 1), fractions.append)
    assert fractions == sorted(fractions) and fractions[-1] == pytest.approx(1)
    nearest = KDTree(layout.positions).query(layout.positions, 2)[1][:, 1]
    assert np.mean(layout.nodes[nearest] % 40 == layout.nodes % 40) > 0.97
    assert (np.sign(layout.positions) == np.sign(first.positions)).mean() > 0.99
    before, after = (run_to_end(measure_trust(vectors, it, 1)).share for it in (first, layout))
    assert after > 10 * before


def test_the_seed_decides_the_map_and_the_number_of_threads_does_not(monkeypatch):
    monkeypatch.setattr(refinement, "_BLOCK_POINTS", 64)
    vectors, first = nested_groups(200)
    positions = refined(first, vectors).positions
    np.testing.assert_array_equal(refined(first, vectors, 3).positions, positions)
    other = Layout(first.nodes, first.positions, "UMAP", MapSettings(seed=1))
    assert not np.array_equal(refined(other, vectors).positions, positions)


@pytest.mark.parametrize("n_nodes", [12, 100])
@pytest.mark.parametrize("value", [0, 1])
def test_equal_vectors_each_get_a_place(n_nodes, value):
    pile = Layout(sample_order(n_nodes), np.zeros((n_nodes, 2), "f"), "UMAP")
    positions = refined(pile, np.full((n_nodes, 4), value, "f")).positions
    gaps = KDTree(positions).query(positions, 2)[0][:, 1]
    # Collisions are sought only along the curve, so a few pairs stay nearer than the rest.
    assert gaps.min() > 0.001 and np.quantile(gaps, 0.2) > 0.03


def test_nodes_with_the_same_neighbours_keep_the_least_distance():
    """Groups of eleven are each other's ten nearest, which t-SNE alone would draw as one point."""
    rng = np.random.default_rng(0)
    vectors = np.float32(rng.normal(size=(100, 16))).repeat(11, axis=0)
    positions = np.float32(rng.normal(size=(100, 2))).repeat(11, axis=0)
    gaps = []
    for min_dist in (0.2, 1):
        first = Layout(np.arange(1100), positions, "UMAP", MapSettings(min_dist=min_dist))
        shown = refined(first, vectors).positions
        gaps.append(KDTree(shown).query(shown, 2)[0][:, 1] * 1100**0.5)
        assert np.quantile(gaps[-1], 0.05) > 0.2 * min_dist
    assert np.median(gaps[1]) > 3 * np.median(gaps[0])


def test_the_tree_is_always_fitted_to_points_in_the_order_of_the_curve(monkeypatch):
    """Otherwise its leaves overlap, and a step takes quadratic time."""
    fit_tree, is_sorted = refinement_numba.fit_tree, []

    def checking(points, cells):
        keys = refinement_numba.hilbert_keys(points, float(points.min()), float(np.ptp(points)))
        is_sorted.append((np.diff(keys) >= 0).all())
        fit_tree(points, cells)

    monkeypatch.setattr(refinement_numba, "fit_tree", checking)
    vectors, first = nested_groups(200)
    refined(first, vectors)
    assert is_sorted and all(is_sorted)


def test_zero_vectors_stay_together():
    vectors, first = nested_groups()
    vectors[first.nodes[:50]], first.positions[:50] = 0, 0
    assert refined(first, vectors).positions[:50].std(axis=0).max() < 0.1


def test_a_far_island_comes_in_but_stays_apart():
    vectors, first = nested_groups()
    is_island = first.nodes % 40 == 0
    first.positions[is_island] += 100
    positions = refined(first, vectors).positions
    gap = KDTree(positions[~is_island]).query(positions[is_island])[0].min()
    assert 0.05 < gap < 1


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("n_nodes", [12, 13, 33, 65])
def test_awkward_vectors_get_finite_and_distinct_places(n_nodes, metric):
    vectors, first = nested_groups(n_nodes)
    vectors[0], vectors[1:4], vectors[4], vectors[5] = 0, vectors[1], 1e-30, 1e15
    layout = Layout(first.nodes[:-1], first.positions[:-1], "UMAP", MapSettings(metric=metric))
    positions = refined(layout, vectors).positions
    assert positions.dtype == np.float32 and pdist(positions).min() > 0.001


def test_a_map_by_pca_is_not_refined():
    vectors, first = nested_groups(50)
    shadow = Layout(first.nodes, first.positions, "PCA")
    assert refined(shadow, vectors) is shadow


def test_added_nodes_join_their_small_group_and_move_no_other():
    vectors, first = nested_groups()
    is_old = first.nodes < 1000
    settings = MapSettings(landmarks=100)
    old = refined(Layout(first.nodes[is_old], first.positions[is_old], "UMAP", settings), vectors)
    whole = complete_layout(old, vectors, 1)
    np.testing.assert_array_equal(whole.positions[:1000], old.positions)
    nearest = KDTree(old.positions).query(whole.positions[1000:])[1]
    assert np.mean(old.nodes[nearest] % 40 == whole.nodes[1000:] % 40) > 0.97


def test_the_graph_is_found_once_and_kept_only_while_its_vectors_are(monkeypatch):
    monkeypatch.setattr(graph, "_graphs", {})
    vectors, first = nested_groups(50)
    refined(first, vectors[:])
    (kept,) = graph._graphs.values()
    assert run_to_end(graph.neighbour_graph(vectors[:], 1)) is kept
    vectors[0] = vectors[1]
    assert run_to_end(graph.neighbour_graph(vectors, 1)).neighbours[0, 0] == 1
    del vectors
    assert not graph._graphs
