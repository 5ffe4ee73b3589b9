"""SGC and the roles model, against their formulas."""

from dataclasses import replace

import networkx
import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

import nodeloom
from labelling import abstracts, with_attributes, with_labels
from networks import network_of, planted, planted_pairs
from nodeloom import Run
from nodeloom.errors import TrainingError
from nodeloom.models.evidence import Gap
from nodeloom.models.features import structure
from nodeloom.models.features.encoding import BalancedEncoder
from nodeloom.models.features.engine import SubspaceEngine
from nodeloom.network.convert import prefix_network
from nodeloom.training.backend import NumpyBackend
from nodeloom.utils.arrays import normalize_rows

QUICK = {"dim": 16, "threads": 1, "device": "cpu"}
N = 90
GROUPS = np.arange(N) % 3
WORDY = with_attributes(planted(N, 300, n_groups=3), text=abstracts(GROUPS))


def torch_backend():
    from nodeloom.training.backend_torch import TorchBackend

    return TorchBackend("cpu")


@pytest.mark.parametrize(
    "backend",
    [lambda: NumpyBackend(1), pytest.param(torch_backend, marks=pytest.mark.slow)],
    ids=["numpy", "torch"],
)
@pytest.mark.parametrize(("shape", "dim"), [((60, 200), 8), ((200, 50), 40), ((50, 5), 8)])
def test_the_engine_finds_the_principal_axes(backend, shape, dim):
    features = random_array(shape, density=0.3, format="csr", dtype=np.float32, rng=0)
    engine = SubspaceEngine(features, dim, 0, backend(), "loss")
    loss = engine.advance(range(60), 60)["loss"]
    variances = np.linalg.svd(features.toarray(), compute_uv=False) ** 2
    assert loss == pytest.approx(variances[dim:].sum() / variances.sum(), abs=2e-3)
    np.testing.assert_allclose(np.linalg.svd(engine.axes(), compute_uv=False), 1, atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "hops", "restart"), [({}, 10, 0.1), ({"form": "paper"}, 2, 0)]
)
def test_sgc_follows_its_formula(settings, hops, restart):
    run = Run(WORDY, "sgc", **QUICK | settings)
    list(run.train())
    projected = BalancedEncoder(WORDY.nodes, True).encode_all(WORDY.nodes)
    expected = projected = projected @ run.record().parameters["axes"]
    adjacency, links = np.zeros((N, N)), WORDY.links
    np.add.at(adjacency, (links.sources, links.targets), links.weights)
    adjacency += adjacency.T - np.diag(adjacency.diagonal())
    adjacency = adjacency / adjacency[adjacency > 0].mean() + np.eye(N)
    step = adjacency / np.sqrt(np.outer(adjacency.sum(0), adjacency.sum(0)))
    for _ in range(hops):
        expected = (1 - restart) * step @ expected + restart * projected
    np.testing.assert_allclose(run.embedding().vectors, normalize_rows(expected), atol=1e-5)


def test_sgc_without_hops_ignores_the_links_and_never_reads_the_labels():
    other = replace(with_labels(WORDY, GROUPS), links=planted(N, 100, n_groups=3).links)
    other = with_attributes(other, copy=GROUPS + 7)
    first, second = (nodeloom.embed(each, "sgc", hops=0, **QUICK) for each in (WORDY, other))
    np.testing.assert_array_equal(first.vectors, second.vectors)
    assert 'away: "copy".' in second.notes[0]
    with pytest.raises(TrainingError, match=r"SGC learns from node features.*LINE"):
        Run(with_labels(planted(N, 100, n_groups=3), GROUPS), "sgc")


def test_sgc_lets_a_linear_classifier_find_the_middle_of_a_skewed_column():
    sizes = np.random.default_rng(0).lognormal(0, 5, 300)
    classes = np.digitize(sizes, np.quantile(sizes, [1 / 3, 2 / 3]))
    network = with_attributes(with_labels(planted(300, 600), classes), size=sizes)
    result = nodeloom.classify(network, {"sgc": QUICK | {"hops": 0}}, shares=[0.5], repeats=1)
    assert result.outcome("sgc", 0.5).mean.accuracy > 0.85


def test_a_new_node_gets_the_vector_of_its_words():
    texts = [*WORDY.nodes.attributes["text"], WORDY.nodes.attributes["text"][4]]
    grown = with_attributes(network_of([(0, 1)], n_nodes=N + 1), text=texts)
    run = Run(prefix_network(grown, N, 1), "sgc", hops=0, **QUICK)
    list(run.train())
    embedding = Run.resume(grown, run.record()).embedding()
    np.testing.assert_allclose(embedding.vectors[N], embedding.vectors[4], atol=1e-6)
    assert embedding.evidence.placed[N]


@pytest.mark.parametrize("seed", range(5))
def test_triangles_are_counted_exactly(seed):
    graph = networkx.powerlaw_cluster_graph(80, 1 + seed, 0.5, seed)
    linked = csr_array(networkx.to_scipy_sparse_array(graph, dtype=np.float32))
    assert structure.count_triangles(linked).tolist() == list(networkx.triangles(graph).values())


def test_triangles_of_a_dense_network_are_estimated_without_bias(monkeypatch):
    monkeypatch.setattr(structure, "_MAX_PATHS", 0)
    counts = structure.count_triangles(csr_array(1 - np.eye(200, dtype=np.float32)))
    assert counts.std() > 0
    assert counts.mean() == pytest.approx(199 * 198 / 2, rel=0.1)


def test_copies_of_a_component_have_the_same_roles_and_share_their_labels():
    pairs = np.array(networkx.lollipop_graph(5, 4).edges)
    classes = np.r_[[0] * 5, [1] * 4, [-1] * 10]
    network = with_labels(network_of(np.r_[pairs, pairs + 9], n_nodes=19), classes)
    embedding = nodeloom.embed(network, "roles", **QUICK)
    np.testing.assert_allclose(embedding.vectors[:9], embedding.vectors[9:18], atol=1e-5)
    assert embedding.evidence.gaps[18] == Gap.ISOLATED
    with pytest.warns(match="No evidence"):
        found = embedding.predict_labels()
    assert [label for label, _ in found.values()] == ["class0"] * 5 + ["class1"] * 4


@pytest.mark.parametrize(
    "differing", [{"directed": True}, {"weights": [1, 1, 1, 2, 2, 2]}], ids=["direction", "weight"]
)
def test_roles_tell_stars_apart_by_direction_and_weight(differing):
    stars = [(0, 1), (0, 2), (0, 3), (5, 4), (6, 4), (7, 4)]
    alike, unlike = (
        nodeloom.embed(network_of(stars, **how), "roles", **QUICK).vectors
        for how in ({}, differing)
    )
    assert alike[0] @ alike[4] > 0.999 and unlike[0] @ unlike[4] < 0.9


def test_a_new_component_takes_the_roles_of_its_like():
    pairs = planted_pairs(30, 60, n_groups=3)
    run = Run(network_of(pairs, n_nodes=30), "roles", **QUICK)
    list(run.train())
    added = run._training.fold_in(network_of(np.r_[pairs, pairs + 30], n_nodes=60))
    np.testing.assert_allclose(added, run.embedding().vectors, atol=1e-5)
