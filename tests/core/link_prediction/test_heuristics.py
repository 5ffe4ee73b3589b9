"""The heuristics against their formulas, written with dense matrices, and against networkx."""

from itertools import combinations, product

import networkx
import numpy as np
import polars as pl
import pytest

import nodeloom
from nodeloom.link_prediction.heuristics import (
    L3,
    AdamicAdar,
    CommonNeighbours,
    ItemKnn,
    PathGraph,
    PersonalisedPageRank,
    ResourceAllocation,
)
from nodeloom.link_prediction.heuristics_hyperedges import Cooccurrence
from nodeloom.link_prediction.heuristics_rules import RuleCounting
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from prepared import hypergraph_of

N = 30
ALL = np.arange(N, dtype=np.int32)


def network_of(sources, targets, weights, directed=False, n_nodes=N):
    nodes = Nodes(np.arange(n_nodes).astype(str).astype(object))
    return Network(nodes, Edges(np.int32(sources), np.int32(targets), weights, directed))


def random_network(directed, weighted=True):
    """Return a network with a lone node, a loop and a negative edge, and its usable weights."""
    rng = np.random.default_rng(0)
    matrix = (rng.random((N, N)) < 0.15) * (rng.uniform(1, 9, (N, N)) if weighted else 1.0)
    matrix[-1] = matrix[:, -1] = 0
    matrix[0, :2] = 3, -2
    matrix = matrix if directed else np.triu(matrix)
    network = network_of(*matrix.nonzero(), matrix[matrix != 0], directed)
    matrix = (matrix if directed else matrix + matrix.T).clip(0) * (1 - np.eye(N))
    return network, matrix / matrix[matrix > 0].mean()


def over(values):
    return np.diag(np.divide(1, values, out=np.zeros(N), where=values > 0))


def walks(steps):
    return 0.15 * np.linalg.inv(np.eye(N) - 0.85 * over(steps.sum(axis=1)) @ steps)


def degrees(a):
    return (a > 0).sum(axis=1) + (0 if (a == a.T).all() else (a > 0).sum(axis=0))


FORMULAS = {
    CommonNeighbours: lambda a: a @ a,
    ResourceAllocation: lambda a: a @ over(a.sum(axis=1)) @ a,
    AdamicAdar: lambda a: a @ over(np.log(degrees(a).clip(1))) @ a,
    L3: lambda a: a @ over(a.sum(axis=0) ** 0.5) @ a.T @ over(a.sum(axis=1) ** 0.5) @ a,
    ItemKnn: lambda a: a @ (scale := over(np.linalg.norm(a, axis=0))) @ a.T @ a @ scale,
    PersonalisedPageRank: lambda a: walks(a) + walks(a.T).T,
}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("heuristic", FORMULAS)
def test_a_heuristic_follows_its_formula_from_either_end(heuristic, directed):
    network, matrix = random_network(directed)
    scorer, expected, some = heuristic(PathGraph(network)), FORMULAS[heuristic](matrix), ALL[:-1]
    close = {"rel": 1e-4, "abs": 1e-6}
    assert scorer.table(ALL, ALL, 0) == pytest.approx(expected, **close)
    assert scorer.table(ALL, some, 0) == pytest.approx(expected[:, some], **close)
    sources, targets = np.int32([4, 2, 4, 29]), np.int32([7, 9, 1, 3])
    assert scorer.pairs(sources, targets, 0) == pytest.approx(expected[sources, targets], **close)


def test_the_heuristics_agree_with_networkx():
    graph = networkx.gnm_random_graph(N, 90, seed=0)
    paths = PathGraph(network_of(*np.transpose(graph.edges), np.ones(90)))
    for heuristic, index in (
        (ResourceAllocation, networkx.resource_allocation_index),
        (AdamicAdar, networkx.adamic_adar_index),
    ):
        sources, targets, expected = np.transpose(list(index(graph)))
        scores = heuristic(paths).pairs(np.int32(sources), np.int32(targets), 0)
        assert scores == pytest.approx(expected, rel=1e-5)
    from_3, from_8 = (networkx.pagerank(graph, personalization={v: 1}, tol=1e-9) for v in (3, 8))
    (score,) = PersonalisedPageRank(paths).pairs(np.int32([3]), np.int32([8]), 0)
    assert score == pytest.approx(from_3[8] + from_8[3], rel=1e-4)


def test_direction_and_weights_can_be_ignored():
    network, matrix = random_network(directed=True)
    scorer = CommonNeighbours(PathGraph(network, follow_direction=False, weighted=False))
    linked = (matrix + matrix.T > 0).astype(int)
    assert scorer.table(ALL, ALL, 0) == pytest.approx(linked @ linked)


@pytest.mark.parametrize("heuristic", FORMULAS)
@pytest.mark.parametrize("budget", [1, 7, 40])
def test_a_small_budget_only_leaves_paths_out(heuristic, budget):
    network, matrix = random_network(directed=False)
    scores = heuristic(PathGraph(network), budget).table(ALL, ALL, 0)
    assert (scores >= 0).all() and (scores <= FORMULAS[heuristic](matrix) * 1.0001 + 1e-6).all()


@pytest.mark.parametrize("heuristic", [ResourceAllocation, PersonalisedPageRank])
def test_the_paths_through_a_hub_are_the_first_to_go(heuristic):
    # Node 1 has the neighbours 0, which is a hub, and 2, which leads to 3.
    n_nodes = 5000
    sources, targets = [1, 2, *[0] * (n_nodes - 3)], [2, 3, 1, *range(4, n_nodes)]
    network = network_of(sources, targets, np.ones(len(sources)), n_nodes=n_nodes)
    scorer = heuristic(PathGraph(network), 100)
    assert 3 in scorer.reach(1)[0] and len(scorer.reach(1)[0]) <= 4
    assert len(scorer.reach(0)[0]) > 0


@pytest.mark.parametrize("directed", [False, True])
def test_a_triple_scores_as_its_best_rule_and_ties_go_by_degree(directed):
    rows = np.random.default_rng(0).integers([8, 3, 8], size=(70, 3))
    frame = pl.DataFrame(rows[rows[:, 0] != rows[:, 2]], ["head", "relation", "tail"])
    network = nodeloom.read(frame, directed=directed)
    edges, nodes = network.links, np.arange(8, dtype=np.int32)
    facts = np.zeros((3, 8, 8), bool)
    facts[edges.codes, edges.sources, edges.targets] = True
    inverses = facts.transpose(0, 2, 1)
    facts, bodies = (facts, [*facts, *inverses]) if directed else [facts | inverses] * 2
    scorer = RuleCounting(network)
    for relation, head in enumerate(facts):
        others = [body for code, body in enumerate(bodies) if code != relation]
        best = np.max([body * (body & head).sum() / (body.sum() + 5) for body in others], axis=0)
        ties = np.log1p(head.sum(axis=1))[:, None] + np.log1p(head.sum(axis=0))
        expected = best + 1e-4 * ties
        assert scorer.table(nodes, nodes, relation) == pytest.approx(expected, abs=1e-6)
        assert scorer.table(nodes, nodes[:3], relation) == pytest.approx(expected[:, :3], abs=1e-6)
        pairs = np.int32(list(product(nodes, nodes))).T
        assert scorer.pairs(*pairs, relation) == pytest.approx(expected.ravel(), abs=1e-6)


def test_cooccurrence_follows_its_formula_and_breaks_ties_by_degree():
    known = [(0, 1, 2), (0, 1, 3, 4), (1, 5), (5, 6), (7,)]
    asked = [(0, 1, 5), (2, 0), (0, 1, 2, 3), (7, 5), (7, 6)]

    def shared(*pair):
        return np.log1p(sum(set(pair) <= set(row) for row in known))

    scorer, sets = Cooccurrence(hypergraph_of(known)), hypergraph_of(asked).links
    scores = scorer.sets(sets.offsets, sets.members)
    expected = [np.mean([shared(*pair) for pair in combinations(row, 2)]) for row in asked]
    assert scores == pytest.approx(expected, abs=1e-7) and scores[3] > scores[4]
    completions = scorer.completions(np.int32([0, 5]), np.int32([1, 6, 7]))
    expected = [(shared(0, node) + shared(5, node)) / 2 for node in (1, 6, 7)]
    assert completions == pytest.approx(expected, abs=1e-7)
