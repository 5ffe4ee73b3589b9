import numpy as np
import pytest

from nodeloom.projection import frames, whole
from nodeloom.projection.frames import Frame, project
from nodeloom.projection.whole import whole_map


def clusters(n_nodes):
    rng = np.random.default_rng(0)
    groups = np.arange(n_nodes) % 6
    return (rng.normal(size=(6, 24))[groups] + 0.3 * rng.normal(size=(n_nodes, 24))).astype("f")


@pytest.mark.parametrize("n_shown", [60, 900])
def test_the_whole_map_keeps_a_frame_and_puts_the_rest_in_their_clusters(n_shown, monkeypatch):
    monkeypatch.setattr(whole, "_ROWS_AT_ONCE", 100)
    corners = np.array([(x, y) for x in range(3) for y in range(2)], "f")
    shown = np.random.default_rng(0).permutation(900)[:n_shown].astype(np.int32)
    frame = Frame(
        shown, corners[shown % 6] + np.linspace(0, 0.1, n_shown, dtype="f")[:, None], "UMAP"
    )
    positions = whole_map(clusters(900), frame, None, 2)
    np.testing.assert_array_equal(positions[shown], frame.positions)
    np.testing.assert_allclose(positions, corners[np.arange(900) % 6], atol=0.101)


def test_the_whole_map_extends_pca_exactly(monkeypatch):
    monkeypatch.setattr(frames, "MOST_SHOWN", 100)
    vectors = clusters(300)
    frame = project(vectors, None, None, True, 1)
    positions = whole_map(np.r_[vectors, vectors], frame, None, 1)
    np.testing.assert_allclose(positions[300:], positions[:300], atol=1e-4)
    np.testing.assert_allclose(whole_map(vectors, None, None, 1), positions[:300], atol=1e-4)
