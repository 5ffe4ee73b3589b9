import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.decomposition import PCA

from nodeloom.projection import frames
from nodeloom.projection.align import align
from nodeloom.projection.frames import project
from nodeloom.projection.pca import principal_components
from nodeloom.projection.umap_layout import nearest, umap_layout


def blobs(n_points, seed=0):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(size=(6, 24))
    return (centres[np.arange(n_points) % 6] + 0.3 * rng.normal(size=(n_points, 24))).astype("f")


def test_pca_matches_scikit_learn():
    found, expected = principal_components(blobs(300), 2), PCA(2).fit_transform(blobs(300))
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-3)


def test_align_undoes_a_turn_a_mirror_a_shift_and_a_scale():
    previous = align(blobs(50)[:, :2], None)
    moved = 7 * previous @ np.array([[0.6, 0.8], [0.8, -0.6]], "f") + 3
    np.testing.assert_allclose(align(moved, previous), previous, atol=1e-5)


def test_nearest_matches_a_kd_tree():
    points = blobs(300) / np.linalg.norm(blobs(300), axis=1, keepdims=True)
    distances, indices = KDTree(points).query(points, 5)
    found = nearest(points, points, 5)
    np.testing.assert_array_equal(found[0], indices)
    np.testing.assert_allclose(found[1], distances, atol=1e-3)


def test_umap_frames_keep_groups_apart_and_stay_in_place():
    frame = project(blobs(3000), None, None, False, 1)
    for seed in range(3):
        previous, frame = frame, project(blobs(3000, seed), frame, umap_layout, False, 1)
    assert frame.method == "UMAP"
    neighbours = KDTree(frame.positions).query(frame.positions, 2)[1][:, 1]
    assert np.mean(frame.nodes[neighbours] % 6 == frame.nodes % 6) > 0.99
    assert np.linalg.norm(frame.positions - previous.positions, axis=1).mean() < 0.5


@pytest.mark.parametrize("n_points", [1, 2, 12, 40])
@pytest.mark.parametrize("scale", [0, 1], ids=["all alike", "apart"])
def test_tiny_and_degenerate_inputs_give_finite_frames(n_points, scale):
    frame = project(scale * blobs(n_points)[:, :2], None, umap_layout, True, 1)
    assert frame.positions.shape == (n_points, 2)
    assert np.isfinite(frame.positions).all()


def test_a_large_network_shows_the_same_sample_in_every_frame(monkeypatch):
    monkeypatch.setattr(frames, "MOST_SHOWN", 100)
    first = project(blobs(300), None, None, False, 1)
    assert len(set(first.nodes)) == 100
    assert project(blobs(300, 1), first, None, False, 1).nodes is first.nodes
