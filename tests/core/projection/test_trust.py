from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nodeloom.projection import trust
from nodeloom.projection.layout import Layout, sample_order
from nodeloom.projection.settings import MapSettings
from nodeloom.utils.progress import run_to_end

# The map shows the first two of four dimensions.
VECTORS = np.float32(np.random.default_rng(0).normal(size=(600, 4)) + np.array([0, 0, 0, 6]))


def kept_by_formula(vectors, metric="cosine"):
    lists = []
    for distances in (cdist(vectors, vectors, metric), cdist(vectors[:, :2], vectors[:, :2])):
        np.fill_diagonal(distances, np.inf)
        lists.append(distances.argsort(axis=1)[:, :10])
    return np.array([len({*one} & {*other}) / 10 for one, other in zip(*lists, strict=True)])


def measured(vectors=VECTORS, has_vector=None, **settings):
    order = sample_order(len(vectors), has_vector)
    layout = Layout(order, vectors[order, :2], "UMAP", MapSettings(**settings))
    return run_to_end(trust.measure_trust(vectors, layout, 1))


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_trust_is_the_share_of_nearest_neighbours_kept(metric, monkeypatch):
    monkeypatch.setattr(trust, "_BLOCK_ROWS", 199)
    found, expected = measured(metric=metric), kept_by_formula(VECTORS, metric)
    np.testing.assert_allclose(found.kept, expected, atol=1e-6)
    assert found.summary == f"{expected.mean():.0%} of neighbours kept"


def test_a_large_map_says_which_sample_its_trust_rests_on(monkeypatch):
    monkeypatch.setattr(trust, "MAX_EXACT_NODES", 100)
    monkeypatch.setattr(trust, "_N_PROBES", 300)
    found, probes = measured(), np.random.default_rng(1).choice(600, 300, replace=False)
    assert found.share == pytest.approx(kept_by_formula(VECTORS)[probes].mean())
    assert found.summary.startswith("about ") and "300 nodes" in found.explanation
    assert replace(found, share=0.0004).summary == "under 0.1% of neighbours kept"


def test_nodes_without_a_vector_have_no_trust_and_are_no_neighbours():
    has_vector = np.arange(600) % 3 > 0
    found = measured(has_vector=has_vector)
    assert np.isnan(found.kept[~has_vector]).all()
    np.testing.assert_allclose(found.kept[has_vector], kept_by_formula(VECTORS[has_vector]), 1e-6)


def test_any_of_several_equal_vectors_counts_as_the_neighbour():
    vectors = VECTORS[np.arange(600) % 20]
    assert measured(vectors).share == 1
    # Node 0 lies among thirty equal vectors. Only one of those is among its ten nearest.
    near = VECTORS[0] + np.float32([[0.1 + step / 1000, 0, 0, 0] for step in range(9)])
    vectors = np.r_[VECTORS[:1], near, [VECTORS[0] + np.float32([0, 0, 1, 0])] * 30]
    assert measured(vectors, metric="euclidean").kept[0] == pytest.approx(0.1)


@pytest.mark.parametrize("n_nodes", [1, 2, 3, 5])
@pytest.mark.parametrize("scale", [0, 1])
def test_tiny_maps_have_a_trust(n_nodes, scale):
    assert 0 <= measured(scale * VECTORS[:n_nodes]).share <= 1
