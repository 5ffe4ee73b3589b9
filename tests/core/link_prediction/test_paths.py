"""Typed paths, rules and the ranker's kernels, against their definitions."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from networks import network_of, planted, planted_sets
from nodeloom.link_prediction import features_numba as kernels
from nodeloom.link_prediction import paths as paths_module
from nodeloom.link_prediction.features import EdgeFeatures, HyperedgeFeatures
from nodeloom.link_prediction.paths import PathIndex
from nodeloom.link_prediction.rules import Rules
from nodeloom.models.scorers import DegreeScorer
from nodeloom.network.links import Edges
from nodeloom.network.nodes import Categories


def random_triples(seed, directed=True, n_nodes=14, n_edges=50):
    rng = np.random.default_rng(seed)
    triples = rng.integers([n_nodes, n_nodes, 3], size=(n_edges, 3), dtype=np.int32)
    if not directed:
        triples[:, :2].sort(axis=1)
    sources, targets, codes = np.unique(triples, axis=0).T.copy()
    edges = Edges(sources, targets, np.ones(len(codes)), directed, Categories(tuple("pqr"), codes))
    return replace(network_of([(0, n_nodes - 1)]), links=edges)


def all_paths(network):
    """Every simple path of up to three steps, as (nodes, steps)."""
    edges = network.links
    triples = zip(edges.sources.tolist(), edges.targets.tolist(), edges.codes.tolist(), strict=True)
    arcs = [arc for s, t, r in triples if s != t for arc in ((s, t, 2 * r), (t, s, 2 * r + 1))]
    found, last = [], [((node,), ()) for node in range(network.n_nodes)]
    for _ in range(3):
        last = [
            ((*nodes, end), (*steps, step))
            for nodes, steps in last
            for start, end, step in arcs
            if start == nodes[-1] and end not in nodes
        ]
        found += last
    return found


def listed(paths):
    nodes, steps = (map(tuple, table.T.tolist()) for table in (paths.nodes, paths.steps))
    return list(zip(nodes, steps, strict=True))


@pytest.mark.parametrize("seed", range(2))
def test_paths_and_confidences_are_those_of_a_plain_count(seed):
    network = random_triples(seed)
    rules, expected = Rules(PathIndex(network)), all_paths(network)
    lengths = rules.index.paths_from(np.arange(network.n_nodes, dtype=np.int32))[1:]
    assert sorted(path for paths in lengths for path in listed(paths)) == sorted(expected)
    totals = Counter(steps for _, steps in expected)
    for head in (0, 3):
        linked = {nodes for nodes, steps in expected if steps == (head,)}
        hits = Counter(steps for nodes, steps in expected if (nodes[0], nodes[-1]) in linked)
        del hits[head,]
        for paths in lengths:
            wanted = [hits[steps] / (totals[steps] + 5) for _, steps in listed(paths)]
            assert rules.confidences(paths, head) == pytest.approx(wanted)


def test_each_origin_has_its_own_budget_which_goes_to_the_heaviest_paths(monkeypatch):
    monkeypatch.setattr(paths_module, "_MAX_PATHS", 10)
    # Nodes 0 and 1 are both linked to the hub 2, and to 3, which leads on to 4.
    hub = [(2, leaf) for leaf in range(5, 105)]
    index = PathIndex(network_of([(0, 2), (1, 2), (0, 3), (1, 3), (3, 4), *hub]))
    found = [nodes for nodes, _ in listed(index.paths_from(np.array([0, 1], np.int32))[2])]
    assert {(0, 3, 4), (1, 3, 4)} < set(found)
    assert max(Counter(nodes[0] for nodes in found).values()) <= 10


def walks_from(index, node, length=6):
    arrays = index.offsets, index.ends, index.weights, index.strengths
    rows, sums = kernels.count_walks(*arrays, node, length)
    return sums[rows]


def adjacency(index, weights=1):
    matrix = np.zeros((index.n_nodes, index.n_nodes))
    matrix[np.arange(index.n_nodes).repeat(index.degrees), index.ends] = weights
    return matrix


def test_walks_are_products_of_the_adjacency_matrix():
    network = planted(60, 200)
    weights = np.random.default_rng(0).uniform(1, 9, network.n_edges)
    index = PathIndex(replace(network, links=replace(network.links, weights=weights)))
    plain, weighted = adjacency(index), adjacency(index, index.weights)
    degrees, strengths = plain.sum(axis=0).clip(1), weighted.sum(axis=0).clip(1e-9)

    def product(matrix, scales, length):
        return matrix @ np.linalg.matrix_power(matrix / scales[:, None], length - 1)

    lanes = [(plain, degrees**0), (plain, degrees**0.5), (plain, degrees), (weighted, strengths)]
    expected = [plain, *(product(*lane, length) for length in (2, 3) for lane in lanes)]
    expected += [product(plain, degrees, 4), product(plain, degrees, 5)]
    expected.append(sum(0.85**length * product(plain, degrees, length) for length in range(1, 7)))
    for node in (0, 17):
        assert walks_from(index, node) == pytest.approx(np.array(expected)[:, node].T, rel=1e-4)


def test_a_walk_past_a_huge_hub_keeps_the_heavy_paths_exact():
    leaves = np.arange(4, 300_000)
    index = PathIndex(network_of([(0, 1), (0, 2), (2, 3), *np.c_[0 * leaves + 1, leaves]]))
    allocation = walks_from(index, 0)[:, kernels.TWO_STEPS + 2]
    assert allocation[3] == 0.5 and 0 < np.count_nonzero(allocation) <= 200_000


def test_neighbourhoods_compare_by_their_cosines():
    index = PathIndex(planted(40, 200, n_groups=4))
    matrix, others = adjacency(index), np.arange(1, 40, dtype=np.int32)
    others = others[matrix[0, others] == 0]
    cosines = matrix @ matrix / np.sqrt(np.outer(index.degrees, index.degrees))
    near, far, community = kernels.compare_neighbourhoods(index.offsets, index.ends, 0, others)
    for row, other in enumerate(others):
        for found, (one, two) in ((near, (0, other)), (far, (other, 0))):
            values = cosines[two, matrix[one] > 0]
            expected = [np.mean(values > 0), values.mean(), values.max()]
            assert found[row, [0, 1, 4]] == pytest.approx(expected, abs=1e-5)
        shared = np.flatnonzero(matrix[0] * matrix[other])
        inner = matrix[np.ix_(shared, shared)].sum(axis=0)
        outer = index.degrees[shared] - inner - 2
        assert np.exp(community[row]) == pytest.approx(np.sum((1 + inner) / (1 + outer)) + 0.01)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("typed", [False, True])
def test_a_pair_has_the_same_features_from_either_end(directed, typed):
    network = random_triples(3, directed)
    if typed:
        types = Categories(("a", "b"), np.arange(14, dtype=np.int32) % 2)
        edges = network.links
        # Relation q links the two types, and the others stay within one.
        edges = edges.subset((edges.codes == 1) == ((edges.sources + edges.targets) % 2 == 1))
        network = replace(network, nodes=replace(network.nodes, types=types), links=edges)
    vectors = np.random.default_rng(0).normal(size=(14, 4)).astype(np.float32)
    context, nodes = (
        EdgeFeatures(network, vectors, DegreeScorer(network)),
        np.arange(14, dtype="i4"),
    )
    forward, backward = (
        np.array([context.query(node, 1, back).features(nodes, 0.0 * nodes) for node in nodes])
        for back in (False, True)
    )
    apart = (nodes[:, None] + nodes) % 2 == 1
    assert np.allclose(forward[apart], backward.transpose(1, 0, 2)[apart], atol=1e-4)


def test_overlaps_count_the_hyperedges_that_pairs_share():
    class Zero:
        def sets(self, offsets, members):
            return np.zeros(len(offsets) - 1, np.float32)

    network = planted_sets(40, 150, n_groups=2)
    known = [set(network.links.members_of(row).tolist()) for row in range(150)]
    for members in ([0, 2, 4], [4, 0, 2], [1, 7, 9, 21], sorted(known[0])):
        rows = [row for row in known if len(row & set(members)) > 1 and row != set(members)]
        shared = [sum(set(pair) <= row for row in rows) for pair in combinations(members, 2)]
        sets = np.array([0, len(members)]), np.array(members)
        features = HyperedgeFeatures(network, Zero()).of_sets(*sets)[0][0, 1:]
        jaccard = max(len(row & set(members)) / len(row | set(members)) for row in rows)
        assert features[0] == pytest.approx(jaccard)
        assert features[6] == pytest.approx(np.log1p(shared).sum() / (len(members) - 1))


def test_the_highest_low_rank_approximation_of_a_small_network_is_exact():
    network = planted(50, 200, n_groups=5)
    context = EdgeFeatures(network, np.eye(50, dtype=np.float32), DegreeScorer(network), True)
    nodes = np.arange(50, dtype=np.int32)
    entries = context.query(7, 0, False).features(nodes, 0.0 * nodes)[:, -1]
    assert np.sinh(entries) / 5 == pytest.approx(adjacency(context.index)[7], abs=1e-3)
