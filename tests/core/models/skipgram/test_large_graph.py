"""LINE on a large graph's compact matrices trains as it does on those in memory."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import nodeloom
from large import as_if_large, is_mapped
from networks import network_of, planted_pairs
from nodeloom.errors import TrainingError
from nodeloom.models.preprocessing import preprocess
from nodeloom.models.skipgram import large_graph
from nodeloom.models.skipgram.graph import Graph
from nodeloom.models.skipgram.large_graph import CompactGraph, listing_unit
from nodeloom.models.skipgram.line import LineSettings
from nodeloom.models.skipgram.postprocess import Smoother
from nodeloom.models.skipgram.sampling import pair_tables
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.training.alias import alias_probabilities
from nodeloom.utils import scratch

WEIGHTS = {
    "equal": lambda rng, n: np.full(n, 2.5),
    "counts": lambda rng, n: rng.choice([0.0, 1, 1, 1, 2, 3], n),
    "heavy": lambda rng, n: rng.lognormal(0, 4, n) * (rng.random(n) < 0.9),
}


def network(weights, directed=False, n_nodes=200):
    """It has loops, a hub of more arcs than a band holds, and isolated nodes at both ends."""
    rng = np.random.default_rng(0)
    pairs = np.r_[planted_pairs(n_nodes, 1500, 4), np.c_[np.full(900, 7), np.arange(900)]] + 3
    found = network_of(pairs, n_nodes=910, directed=directed)
    return replace(found, links=replace(found.links, weights=WEIGHTS[weights](rng, found.n_edges)))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_matrices_tables_and_smoothing_are_those_in_memory(weights, directed):
    given = network(weights, directed)
    # As with several relations, some pairs have more than one edge.
    given = replace(given, links=given.links.subset(np.r_[: given.n_edges, :50]))
    vectors = np.random.default_rng(0).normal(size=(given.n_nodes, 20)).astype(np.float32)
    for name in ("arcs", "undirected"):
        expected = getattr(Graph.of(given), name)
        smoothed, tables = Smoother(expected, 3)(vectors.copy(), 1), pair_tables(expected, 10)
        with as_if_large():
            matrix = getattr(CompactGraph.of(given), name)
            found, smoother = pair_tables(matrix, 10), Smoother(matrix, 3, 2)
            ends = smoother.endpoints(np.arange(given.n_nodes, dtype=np.int32))
        assert is_mapped(matrix.indices)
        assert (
            scratch.is_constant(matrix.data) == (not len(found.edges.keep)) == (weights != "heavy")
        )
        dense, wanted = matrix.toarray(), expected.toarray()
        np.testing.assert_allclose(dense / dense.max(), wanted / wanted.max())
        np.testing.assert_array_equal(found.second_hop, tables.second_hop)
        for table, other in ((found.sources, tables.sources), (found.noise, tables.noise)):
            np.testing.assert_allclose(
                alias_probabilities(*table), alias_probabilities(*other), atol=1e-7
            )
    np.testing.assert_allclose(smoother(vectors.copy(), 2), smoothed, atol=1e-5)
    assert np.corrcoef(vectors[ends].mean(axis=1).ravel(), smoothed.ravel())[0, 1] > 0.7


@pytest.mark.parametrize(
    ("weights", "directed"), [("equal", False), ("equal", True), ("heavy", False)]
)
def test_the_same_seed_gives_the_same_vectors(weights, directed):
    given, settings = network(weights, directed), {"dim": 16, "threads": 1, "samples": 50_000}
    expected = nodeloom.embed(given, device="cpu", **settings)
    with as_if_large():
        found = nodeloom.embed(given, device="cpu", **settings)
        np.testing.assert_array_equal(found.evidence.components, expected.evidence.components)
    np.testing.assert_allclose(found.vectors, expected.vectors, atol=2e-3)
    assert found.notes == expected.notes


def test_new_nodes_are_folded_in_alike(write):
    found, path = [], write("source,target\nnew,5\nnew,9\n")
    for size in (nullcontext, as_if_large):
        with size():
            project = nodeloom.Project(network("equal"))
            run = nodeloom.Run(project.network, dim=8, threads=1, samples=50_000, device="cpu")
            list(run.train())
            project.add(run)
            project.add_nodes(path)
            found.append(project.embedding()["new"])
    np.testing.assert_allclose(*found, atol=2e-3)


def test_weights_are_damped_in_blocks():
    given, settings = network("heavy"), LineSettings(heavy_weights="damp")
    expected, notes = preprocess(given, settings)
    with as_if_large():
        found, _ = preprocess(given, settings)
    assert notes and is_mapped(found.links.weights)
    np.testing.assert_allclose(found.links.weights, expected.links.weights)


@pytest.mark.parametrize(
    ("weights", "unit"),
    [([2, 2, 4, 0], 2), ([1, 1.5], 0), ([1, 9], 0), ([1e-300, 1e100], 0), ([0.1, 0.1], 0.1)],
)
def test_only_small_multiples_are_listed(weights, unit):
    assert listing_unit(np.array(weights, float)) == unit


def test_too_many_arcs_are_refused(monkeypatch):
    monkeypatch.setattr(large_graph, "MAX_ARCS", 1000)
    with as_if_large(), pytest.raises(TrainingError, match="at most 1,000"):
        nodeloom.Run(network("equal"))


def sized(n_nodes, n_edges):
    ends = np.broadcast_to(np.int32(0), n_edges)
    ids = np.broadcast_to(np.array("", object), n_nodes)
    return Network(Nodes(ids), Edges(ends, ends, np.broadcast_to(1.0, n_edges)))


@pytest.mark.parametrize(
    ("n_nodes", "n_edges", "settings", "samples"),
    [
        (10**4, 5 * 10**5, {}, 2e7),
        (10**6, 5 * 10**7, {}, 1e9),
        (2 * 10**6, 10**9, {}, 1.6e9),
        (10**7, 2 * 10**7, {}, 4e9),
        (2 * 10**6, 10**8, {"smoothing": 0}, 4e9),
        (2 * 10**6, 10**8, {"form": "paper"}, 16e9),
    ],
)
def test_the_samples_stop_growing_with_the_edges(n_nodes, n_edges, settings, samples):
    assert LineSettings(**settings).resolved(sized(n_nodes, n_edges)).samples == samples


def test_the_estimate_has_four_bytes_an_arc():
    small, large = (sized(10**6, n_edges) for n_edges in (10**8, 2 * 10**8))
    settings = LineSettings().resolved(small)
    assert settings.memory_estimate(large).device - settings.memory_estimate(small).device == 8e8
