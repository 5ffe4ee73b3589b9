"""The measures against networkx and against their formulas."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import comb

import networkx as nx
import numpy as np
import polars as pl
import pytest

import nodeloom
from networks import network_of, planted, planted_sets
from nodeloom.measures import centrality, cohesion, embedded
from nodeloom.measures.graphs import LengthGraph
from nodeloom.measures.network_measures import MEASURES, measure_network
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.nodes import Categories
from nodeloom.utils.progress import run_to_end


def measured(network, name):
    return run_to_end(measure_network(network, name))


def random_network(seed):
    """Directed or not; with equal, tying or arbitrary weights; with loops and isolated nodes."""
    rng = np.random.default_rng(seed)
    n_nodes = int(rng.integers(1, 30))
    pairs = rng.integers(n_nodes, size=(int(rng.integers(1, 4 * n_nodes + 1)), 2))
    network = network_of(pairs, n_nodes=n_nodes, directed=bool(seed % 2))
    n = network.n_edges
    weights = [np.ones(n), rng.integers(1, 5, n), rng.lognormal(0, 3, n)][seed % 3]
    return replace(network, links=replace(network.links, weights=weights.astype(float)))


def graph_of(network):
    graph, edges = nx.DiGraph() if network.directed else nx.Graph(), network.links
    graph.add_nodes_from(range(network.n_nodes))
    for source, target, weight in zip(
        *(end.tolist() for end in edges.ends), edges.weights, strict=True
    ):
        graph.add_edge(source, target, weight=weight, length=1 / weight)
    return graph


def by_networkx(graph):
    simple = graph.copy()
    simple.remove_edges_from(list(nx.selfloop_edges(graph)))
    parts = sorted(nx.connected_components(graph.to_undirected()), key=len, reverse=True)
    return {
        "degree": graph.degree,
        "in_degree": getattr(graph, "in_degree", graph.degree),
        "out_degree": getattr(graph, "out_degree", graph.degree),
        "strength": graph.degree(weight="weight"),
        "pagerank": nx.pagerank(graph, tol=1e-13, max_iter=1000),
        "betweenness": nx.betweenness_centrality(graph, weight="length"),
        "core": nx.core_number(simple),
        "clustering": nx.clustering(graph, weight="weight"),
        "component": {node: number for number, part in enumerate(parts, 1) for node in part},
    }


def assert_equal(network, expected):
    for name, values in expected.items():
        in_order = [values[node] for node in range(network.n_nodes)]
        assert measured(network, name).values == pytest.approx(in_order, abs=1e-8), name


@pytest.mark.parametrize("seed", range(90))
def test_the_measures_equal_those_of_networkx(seed, monkeypatch):
    monkeypatch.setattr(cohesion, "_WEDGES_PER_BLOCK", 40)
    monkeypatch.setattr(centrality, "_COST_PER_CALL", 500)
    network = random_network(seed)
    expected = by_networkx(graph_of(network))
    assert list(expected) == list(MEASURES)
    assert_equal(network, expected)


def test_parallel_relations_count_in_the_degree_and_otherwise_add_up():
    plain = random_network(4)
    edges, n = plain.links, plain.n_edges
    relations = Categories(("a", "b"), np.repeat(np.int32([0, 1]), n))
    doubled = (np.tile(values, 2) for values in (*edges.ends, edges.weights / 2))
    typed, expected = (
        replace(plain, links=Edges(*doubled, False, relations)),
        by_networkx(graph_of(plain)),
    )
    degrees = {node: 2 * degree for node, degree in expected["degree"]}
    assert_equal(typed, expected | dict.fromkeys(MEASURES[:3], degrees))
    assert "measure-ignores-types" in [note.code for note in measured(typed, "core").notes]


def test_a_hypergraph_is_measured_on_its_pairs_and_its_paths_lead_through_hyperedges():
    network = planted_sets(40, 30, n_groups=2)
    weights = np.random.default_rng(0).choice([1.0, 2, 4], 30)
    network = replace(network, links=replace(network.links, weights=weights))
    pairs, star = nx.empty_graph(40), nx.empty_graph(40)
    for row, weight in enumerate(weights):
        members = network.links.members_of(row).tolist()
        star.add_edges_from(
            ((node, 40 + row) for node in members), weight=weight, length=1 / weight
        )
        for a, b in nx.complete_graph(members).edges:
            before = pairs.get_edge_data(a, b, {"weight": 0})["weight"]
            pairs.add_edge(a, b, weight=before + weight / (len(members) - 1), length=1)
    expected = by_networkx(pairs) | dict.fromkeys(MEASURES[:3], star.degree)
    through = nx.betweenness_centrality_subset(star, range(40), range(40), weight="length")
    expected["betweenness"] = {node: through[node] / comb(39, 2) for node in range(40)}
    assert_equal(network, expected)


def test_a_large_hyperedge_says_that_its_pairs_are_sampled():
    whole = Hyperedges(np.array([0, 50]), np.arange(50, dtype=np.int32), np.ones(1))
    network = replace(planted(50, 9), links=whole)
    assert "measure-sampled" in [note.code for note in measured(network, "clustering").notes]
    assert not measured(network, "betweenness").values.any()


@pytest.mark.parametrize("weights", [[1, 1, -1, 0], [-1, -2, -1, 0]])
def test_edges_that_are_not_positive_are_no_ties(weights):
    network = network_of([(0, 1), (1, 2), (0, 2), (2, 3)], weights)
    positive = replace(network, links=network.links.subset(network.links.weights > 0))
    expected = by_networkx(graph_of(positive))
    assert_equal(
        network, {name: expected[name] for name in ("pagerank", "betweenness", "clustering")}
    )
    assert "measure-skips-edges" in [note.code for note in measured(network, "pagerank").notes]
    assert measured(network, "core").values.tolist() == [2, 2, 2, 1]


def test_repeated_rows_are_weights_unless_none_are_wanted(write):
    path = write("source,target\na,b\nb,c\nc,d\nd,a\na,b\nb,c\n")
    counted = nodeloom.measure(nodeloom.read(path, directed=False), ["betweenness"])
    assert counted.table["betweenness"].to_list() == pytest.approx([1 / 6, 1 / 3, 1 / 6, 0])
    assert [note.code for note in counted.notes] == ["measure-counts-repeats"]
    plain = nodeloom.measure(nodeloom.read(path, directed=False, weighted=False), ["betweenness"])
    assert plain.table["betweenness"].to_list() == pytest.approx([1 / 6] * 4) and not plain.notes


@pytest.mark.parametrize("directed", [False, True])
def test_sampled_betweenness_is_unbiased_and_finds_the_brokers(directed, monkeypatch):
    pairs = np.array(nx.barabasi_albert_graph(400, 3, seed=1).edges)
    pairs = np.random.default_rng(0).permuted(pairs, axis=1)
    graph = LengthGraph.of(network_of(pairs, 1 + pairs.sum(axis=1) % 3, directed=directed))
    exact, none = run_to_end(centrality.betweenness(graph, 1))
    halves = (
        run_to_end(centrality._dependencies(way, centrality._sources(way), True, 1))
        for way in (graph, graph.reversed())
    )
    assert none is None and sum(halves) / (399 * 398) == pytest.approx(exact, abs=1e-3)
    estimate, n_sampled = run_to_end(centrality.betweenness(graph, 2, budget=0))
    assert n_sampled == 32 and np.corrcoef(estimate, exact)[0, 1] > 0.9
    assert estimate.sum() == pytest.approx(exact.sum(), rel=0.1)
    assert (estimate == run_to_end(centrality.betweenness(graph, 1, budget=0))[0]).all()


def test_more_paths_than_a_float_can_count():
    hubs = 3 * np.arange(1100)
    steps = (0, 1), (0, 2), (1, 3), (2, 3)
    diamonds = network_of(np.concatenate([np.c_[hubs + a, hubs + b] for a, b in steps]))
    graph = LengthGraph.of(diamonds)
    sums = run_to_end(centrality._dependencies(graph, np.int32([0]), False, 1))
    assert sums[[1, 3, 3297]] == pytest.approx([3298 / 2, 3297, 3])


def test_a_measure_is_computed_once_and_survives_a_cancelled_attempt():
    network = planted(300, 2000)
    attempt = measure_network(network, "pagerank")
    next(attempt)
    attempt.close()
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(measured, [network, replace(network), network], ["pagerank"] * 3)
    assert all(other is first for other in others)


@pytest.mark.parametrize("seed", range(12))
def test_bridging_and_misfit_follow_their_formulas(seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    clusters = rng.integers(-1, 3, network.n_nodes).astype(np.int32)
    vectors = rng.normal(size=(network.n_nodes, 4)).astype(np.float32)
    ties = nx.to_numpy_array(graph_of(network))
    ties = (ties + ties.T) * (clusters >= 0)
    np.fill_diagonal(ties, 0)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        shares = ties / ties.sum(axis=1, keepdims=True)
    bridging = 1 - ((shares @ (clusters[:, None] == np.arange(3))) ** 2).sum(axis=1)
    misfit = np.where(clusters >= 0, (shares * (1 - units @ units.T)).sum(axis=1), np.nan)
    assert embedded.bridging(network, clusters) == pytest.approx(bridging, abs=1e-9, nan_ok=True)
    found = run_to_end(embedded.misfit(network, vectors, clusters >= 0, 2))
    assert found == pytest.approx(misfit, abs=1e-5, nan_ok=True)


def test_the_note_on_repeats_admits_that_only_one_way_counts():
    rows = pl.DataFrame({"source": ["a", "a", "b"], "target": ["b", "b", "a"]})
    measures = nodeloom.measure(nodeloom.read(rows, directed=False), ["strength", "pagerank"])
    assert measures.table["strength"].to_list() == [2, 2]
    assert any("only the commoner way counts" in note for note in measures.notes)
