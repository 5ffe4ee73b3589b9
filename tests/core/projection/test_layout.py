import numba
import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.decomposition import PCA

from networks import network_of
from nodeloom.errors import SettingsError
from nodeloom.projection import layout as frames
from nodeloom.projection.landmarks import LandmarkInterpolator
from nodeloom.projection.layout import (
    Layout,
    complete_layout,
    compute_layout,
    procrustes,
    sample_order,
)
from nodeloom.projection.settings import MapSettings
from nodeloom.projection.umap_layout import lazy_njit, umap_layout
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.nearest import exact_knn

CORNERS = np.array([(x, y) for x in range(3) for y in range(2)], "f")


def blobs(n_points, seed=0, n_groups=6):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(size=(n_groups, 24))
    noise = 0.3 * rng.normal(size=(n_points, 24))
    return (centres[np.arange(n_points) % n_groups] + noise).astype("f")


def embedded(vectors, frame=None):
    return Embedding(network_of([(0, 1)], n_nodes=len(vectors)), vectors, frame)


def share_beside_their_group(frame):
    neighbours = KDTree(frame.positions).query(frame.positions, 2)[1][:, 1]
    return np.mean(frame.nodes[neighbours] % 6 == frame.nodes % 6)


@pytest.mark.parametrize(("across", "up"), [(1, 2), (4, 1)])
def test_pca_shows_the_chosen_components_of_scikit_learn(across, up):
    earlier = compute_layout(blobs(300, 1), None, None, True, 1)
    chosen = {"method": "PCA", "x_component": str(across), "y_component": up}
    found = embedded(blobs(300), earlier).mapped(**chosen).positions
    expected = PCA(4).fit_transform(blobs(300))[:, [across - 1, up - 1]]
    np.testing.assert_allclose(np.abs(found), np.abs(expected) / expected.std(), atol=1e-3)


def test_align_undoes_a_turn_a_mirror_a_shift_and_a_scale_by_the_rows_that_are_known():
    previous = procrustes(blobs(50)[:, :2], None)
    moved = 7 * previous @ np.array([[0.6, 0.8], [0.8, -0.6]], "f") + 3
    partly = np.where(np.arange(50)[:, None] < 20, previous, np.nan)
    np.testing.assert_allclose(procrustes(moved, partly), previous, atol=1e-5)


def test_nearest_matches_a_kd_tree():
    points = blobs(300)
    distances, indices = KDTree(points).query(points, 6)
    found = exact_knn(points, points, 5, exclude=np.arange(300, dtype=np.int32))
    np.testing.assert_array_equal(found[0], indices[:, 1:])
    np.testing.assert_allclose(found[1], distances[:, 1:], atol=1e-3)


def test_live_frames_keep_groups_apart_and_stay_in_place():
    frame = compute_layout(blobs(3000), None, None, False, 1)
    for seed in range(3):
        previous, frame = frame, compute_layout(blobs(3000, seed), frame, umap_layout, False, 1)
    assert frame.method == "UMAP"
    assert frame.nodes is previous.nodes
    assert share_beside_their_group(frame) > 0.99
    assert np.linalg.norm(frame.positions - previous.positions, axis=1).mean() < 0.5


def test_the_final_frame_has_every_node_and_follows_a_live_sample(monkeypatch):
    monkeypatch.setattr(frames, "BLOCK_ROWS", 700)
    vectors, sample, settings = blobs(5000), sample_order(5000)[:900], MapSettings(landmarks=600)
    live = compute_layout(vectors[sample], None, umap_layout, False, 1, settings, nodes=sample)
    final = compute_layout(vectors, live, umap_layout, True, 2, settings)
    np.testing.assert_array_equal(final.nodes[:900], sample)
    assert sorted(final.nodes) == list(range(5000))
    assert share_beside_their_group(final) > 0.99
    assert np.linalg.norm(final.positions[:900] - live.positions, axis=1).mean() < 0.5


@pytest.mark.parametrize("n_points", [0, 1, 2, 12, 40, 150])
@pytest.mark.parametrize("scale", [0, 1], ids=["all alike", "apart"])
def test_tiny_and_degenerate_inputs_give_finite_frames(n_points, scale):
    vectors = scale * blobs(n_points)[:, :2]
    frame = compute_layout(vectors, None, umap_layout, True, 1, MapSettings(landmarks=100))
    assert frame.positions.shape == (n_points, 2)
    assert np.isfinite(frame.positions).all()


def test_placed_points_neither_pile_up_nor_fall_between_clusters():
    """2,000 landmarks are more than a cell searches, and half the points lie between two groups."""
    rng, points = np.random.default_rng(0), blobs(12_000)
    known = CORNERS[np.arange(2000) % 6] + rng.uniform(-0.2, 0.2, (2000, 2)).astype("f")
    place = LandmarkInterpolator(points[:2000], known)
    positions = place(points[2000:])
    assert np.abs(positions - CORNERS[np.arange(2000, 12_000) % 6]).max() < 0.3
    crowds = KDTree(positions).query_ball_point(positions, 0.002, return_length=True)
    assert crowds.max() < 10
    torn = place((points[2000:-1] + points[2001:]) / 2)
    assert KDTree(CORNERS).query(torn, p=np.inf)[0].max() < 0.3


def test_many_small_groups_find_their_own_landmarks():
    points = blobs(8000, n_groups=400)
    spots = np.stack(np.divmod(np.arange(400), 20), axis=1).astype("f")
    positions = LandmarkInterpolator(points[:4000], spots[np.arange(4000) % 400])(points[4000:])
    assert np.mean(np.abs(positions - spots[np.arange(4000) % 400]).max(axis=1) < 0.1) > 0.99


@pytest.mark.parametrize("max_comparisons", [0, 1e9], ids=["from landmarks", "from all"])
def test_a_sample_is_completed_and_stays_as_it_is(max_comparisons, monkeypatch):
    monkeypatch.setattr(frames, "_MAX_COMPARISONS", max_comparisons)
    shown = sample_order(900)[:60]
    spread = np.linspace(0, 0.1, 60, dtype="f")[:, None]
    frame = Layout(shown, CORNERS[shown % 6] + spread, "UMAP")
    whole = complete_layout(frame, blobs(900), 2)
    np.testing.assert_array_equal(whole.positions[:60], frame.positions)
    np.testing.assert_allclose(whole.by_node(900), CORNERS[np.arange(900) % 6], atol=0.2)
    assert complete_layout(whole, blobs(900), 2) is whole


def test_pca_is_completed_exactly():
    frame = compute_layout(blobs(300), None, None, True, 1)
    positions = embedded(np.r_[blobs(300), blobs(300)], frame).positions
    np.testing.assert_allclose(positions[300:], positions[:300], atol=1e-4)


def test_each_setting_changes_the_map_and_the_same_ones_repeat_it():
    embedding = embedded(blobs(200))
    usual = embedding.mapped()
    np.testing.assert_array_equal(embedded(blobs(200)).positions, usual.positions)
    assert usual.mapped().frame is usual.mapped(method="umap").frame is usual.frame
    changes = {"neighbours": 5, "min_dist": 0, "metric": "euclidean", "landmarks": 100}
    for name, value in (changes | {"epochs": 30, "seed": 1}).items():
        other = usual.mapped(**{name: value})
        assert getattr(other.frame.settings, name) == value
        assert not np.allclose(other.positions, usual.positions, atol=0.01), name


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "tsne"}, "'umap' or 'pca'"),
        ({"neighbors": 5}, "Did you mean neighbours"),
        ({"method": "pca", "neighbours": 5}, "belongs to UMAP"),
        ({"y_component": 3}, "belongs to PCA"),
        ({"method": "pca", "y_component": 25}, "dimension 24 have no component 25"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(SettingsError, match=message):
        embedded(blobs(50)).mapped(**settings)


def test_a_deferred_function_compiles_when_called_and_for_its_declared_types():
    with lazy_njit():
        from numba import njit

        inner, outer = njit("i4(i8)")(lambda x: x), njit("f4(f4)")(lambda x: x / 3)
    assert inner.signatures == outer.signatures == []
    assert outer(1) == outer(1.0) == np.float32(1 / 3)
    assert numba.njit(lambda x: inner(x))(2**32 + 5) == 5
    with pytest.raises(TypeError, match="No matching definition"):
        outer(np.zeros(2))


def test_nodes_without_a_vector_have_no_position():
    vectors, has_vector = blobs(660), np.arange(660) % 3 > 0
    layout = compute_layout(vectors, None, None, True, 1, has_vector=has_vector)
    np.testing.assert_array_equal(np.isfinite(layout.by_node(660)[:, 0]), has_vector)
    assert complete_layout(layout, vectors, 1, has_vector) is layout


def test_vectors_of_one_dimension_lie_on_a_line():
    layout = compute_layout(np.arange(9, dtype=np.float32)[:, None], None, None, True, 1)
    x, y = layout.by_node(9).T
    assert (np.diff(x) > 0).all() and not y.any()
