import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nodeloom.utils import knn_graph as module
from nodeloom.utils import knn_numba
from nodeloom.utils.knn_graph import knn_graph
from nodeloom.utils.nearest import top_k
from nodeloom.utils.progress import run_to_end, run_with_callback


def clustered(n_nodes):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((30, 12), np.float32)
    return centres[rng.integers(30, size=n_nodes)] + rng.standard_normal((n_nodes, 12), np.float32)


@pytest.fixture
def small_cells(monkeypatch):
    monkeypatch.setattr(module, "MAX_EXACT_NODES", 1500)
    monkeypatch.setattr(module, "_MAX_CELL_SIZE", 40)


def test_nodes_without_evidence_or_direction_find_nothing_and_are_not_found():
    vectors, components = clustered(8), np.array([0, 5, 0, -1, -1, 5, 0, 0], np.int32)
    vectors[6], vectors[7] = 0, np.nan
    neighbours, distances = run_to_end(knn_graph(vectors, 3, components))
    assert neighbours[:, 0].tolist() == [2, 5, 0, -1, -1, 1, -1, -1]
    assert (neighbours[:, 1:] == -1).all() and (np.isinf(distances) == (neighbours < 0)).all()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_the_index_finds_most_neighbours_on_any_number_of_threads(small_cells, metric):
    vectors, fractions = clustered(3000), []
    found, distances = run_with_callback(knn_graph(vectors, 10, None, 2, metric), fractions.append)
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert (np.diff(distances) >= 0).all() and all(len(set(row)) == 10 for row in found)
    np.testing.assert_array_equal(run_to_end(knn_graph(vectors, 10, metric=metric))[0], found)
    assert recall(vectors, found, metric) >= 0.95


def recall(vectors, found, metric="cosine"):
    distances = cdist(vectors[:300], vectors, metric)
    np.fill_diagonal(distances, np.inf)
    exact = distances.argsort(axis=1)[:, : found.shape[1]]
    return (exact[:, :, None] == found[:300, None]).any(axis=2).mean()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("k", [1, 25])
def test_a_small_network_is_searched_exactly(metric, k):
    vectors = clustered(700) + (1000 if metric == "euclidean" else 0)
    found, distances = run_to_end(knn_graph(vectors, k, metric=metric))
    expected = np.sort(cdist(vectors, vectors, metric), axis=1)[:, 1 : k + 1]
    np.testing.assert_allclose(distances, expected, atol=1e-4)
    assert recall(vectors, found, metric) == 1


def test_an_unbounded_search_finds_the_neighbours_of_noise(small_cells, monkeypatch):
    monkeypatch.setattr(module, "_STAGES", (1,))
    noise = np.random.default_rng(0).standard_normal((2000, 64), np.float32)
    assert recall(noise, run_to_end(knn_graph(noise, 10))[0]) < 0.9
    assert recall(noise, run_to_end(knn_graph(noise, 10, bounded=False))[0]) == 1


def test_a_bounded_search_of_a_large_network_probes_fewer_cells(small_cells, monkeypatch):
    noise = np.random.default_rng(0).standard_normal((2000, 64), np.float32)
    monkeypatch.setattr(module, "_MAX_TOTAL_PROBES", 1)
    found = run_to_end(knn_graph(noise, 10))[0]
    assert (found >= 0).all() and recall(noise, found) < 0.8
    assert recall(noise, run_to_end(knn_graph(noise, 10, bounded=False))[0]) >= 0.95


@pytest.mark.parametrize("make", [clustered, lambda n_nodes: np.ones((n_nodes, 4), np.float32)])
def test_comparisons_per_node_are_bounded_even_for_equal_vectors(small_cells, monkeypatch, make):
    compared, offer = [], knn_numba.offer_members

    def counting(dots, *args):
        compared.append(dots.size)
        offer(dots, *args)

    monkeypatch.setattr(knn_numba, "offer_members", counting)
    neighbours, _ = run_to_end(knn_graph(make(5000), 5))
    assert (neighbours >= 0).all() and (neighbours != np.arange(5000)[:, None]).all()
    assert sum(compared) < 5000 * 900


@pytest.mark.parametrize("k", [0, 1, 7, 500, 900])
def test_top_k_is_the_start_of_a_stable_sort(k):
    scores = np.random.default_rng(k).integers(400, size=(16, 500)).astype(np.float32)
    scores[scores < 10] = -np.inf
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(top_k(scores, k), expected)
    assert top_k(scores[:0], k).shape == (0, min(k, 500))
