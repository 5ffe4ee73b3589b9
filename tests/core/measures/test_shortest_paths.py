"""Shortest paths against networkx with exact lengths, and analogies on planted vectors."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import networkx as nx
import numpy as np
import pytest

from networks import network_of
from nodeloom import Embedding, Explorer
from nodeloom.errors import SettingsError
from nodeloom.network.links import Hyperedges
from nodeloom.network.nodes import Categories


@pytest.mark.parametrize("seed", range(16))
def test_all_shortest_paths_are_found_whatever_the_rounding(seed):
    rng, directed, weighted = np.random.default_rng(seed), bool(seed % 2), seed % 4 < 2
    pairs = rng.integers(12, size=(24, 2))
    network = network_of(pairs, rng.choice([2, 3, 6], 24), 12, directed)
    graph, explorer = nx.empty_graph(12, nx.DiGraph if directed else nx.Graph), Explorer(network)
    for *ends, weight in zip(*network.links.ends, network.links.weights, strict=True):
        graph.add_edge(*map(int, ends), length=Fraction(1, int(weight)) if weighted else 1)
    for source, target in product(range(12), repeat=2):
        found, expected = explorer.shortest_paths(source, target, 99, weighted), []
        if nx.has_path(graph, source, target):
            expected = sorted(map(tuple, nx.all_shortest_paths(graph, source, target, "length")))
            assert found.length == pytest.approx(nx.path_weight(graph, expected[0], "length"))
        assert sorted(path.nodes for path in found.paths) == expected
        assert found.n_paths == len(expected)


def test_only_some_of_very_many_paths_are_listed():
    explorer = Explorer(
        network_of(nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30)).edges)
    )
    assert explorer.shortest_paths(0, 310, 3).summary == "184,756 paths of 20 steps"
    found = explorer.shortest_paths(0, 899, 3)
    assert found.summary == "over a billion paths of 58 steps" and len(set(found.paths)) == 3


def test_a_step_leads_through_a_hyperedge():
    sets = Hyperedges(np.array([0, 3, 6, 8]), np.int32([0, 1, 2, 2, 3, 4, 0, 4]), np.r_[4.0, 4, 1])
    explorer = Explorer(replace(network_of([(0, 4)]), links=sets))
    (strong,), fewest = (
        explorer.shortest_paths(0, 4).paths,
        explorer.shortest_paths(0, 4, weighted=False),
    )
    assert (strong.ids, strong.hyperedges) == (("0", "2", "4"), (0, 1))
    assert explorer.shortest_paths(0, 4).length == 0.5 and fewest.summary == "1 path of 1 step"


def test_paths_through_the_same_nodes_are_listed_once():
    sets = Hyperedges(np.array([0, 2, 5, 7]), np.int32([0, 1, 0, 1, 2, 1, 3]), np.ones(3))
    found = Explorer(replace(network_of([(0, 3)]), links=sets)).shortest_paths(0, 3)
    assert found.n_paths == 2 and [path.nodes for path in found.paths] == [(0, 1, 3)]


def countries_and_capitals():
    """Nodes 0 to 4 are countries, 5 to 9 their capitals, and 10 has no edge."""
    vectors = np.c_[np.tile(np.eye(5), (2, 1)), np.repeat([-1, 1], 5)]
    vectors = np.r_[vectors, vectors[7:8]] * np.arange(1, 12)[:, None]
    return Embedding(network_of([(n, n + 1) for n in range(9)], n_nodes=11), np.float32(vectors))


def test_an_analogy_adds_the_difference_of_unit_vectors():
    embedding = countries_and_capitals()
    answers = Explorer(embedding).analogy(0, 5, 2, top=20)
    assert next(iter(answers.items())) == ("7", pytest.approx(1))
    assert set(answers) == set("1346789")
    nodes = replace(
        embedding.network.nodes, types=Categories(("a", "b"), np.int32([0] * 5 + [1] * 6))
    )
    typed = replace(embedding, network=replace(embedding.network, nodes=nodes))
    assert set(Explorer(typed).analogy(0, 5, 2)) == {"b:6", "b:7", "b:8", "b:9"}


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [((0, 5, 10), "No evidence"), ((0, 0, 2), "differ"), ((0, 5, "x"), "no node")],
)
def test_an_analogy_that_has_no_answer_says_why(nodes, cause):
    with pytest.raises(SettingsError, match=cause):
        Explorer(countries_and_capitals()).analogy(*nodes)
