"""The triple models: their scores, and what they learn."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from networks import network_of, planted
from nodeloom import Run
from nodeloom.errors import SettingsError
from nodeloom.models.base import TrainedModel
from nodeloom.models.registry import MODELS
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Nodes
from prepared import hypergraph_of, typed

TRIPLE_MODELS = ["pme", "transe", "transh", "transr", "eoe", "heer"]
TYPED = typed(planted(12, 60, n_groups=3))
SHAPES = {"matrices": 4, "translations": 1, "normals": 1, "weights": 1}


def random_model(network, model, **settings):
    """A run's results, with random numbers in place of trained ones."""
    rng = np.random.default_rng(0)
    parameters = {name: rng.normal(size=(3, rows, 4)).astype("f4") for name, rows in SHAPES.items()}
    vectors = rng.normal(size=(network.n_nodes, 4)).astype("f4")
    resolved = MODELS[model].settings(**settings).resolved(network)
    return TrainedModel(network, resolved, vectors, parameters)


def formula(model, h, t, relation, across, directed):
    matrix, r, w, mu = (np.squeeze(relation[name]) for name in SHAPES)
    r, w = r * (across or directed), w / np.linalg.norm(w)
    differences = {
        "pme": matrix @ h - matrix @ t,
        "transe": h + r - t,
        "transh": (h + r - t) - w @ (h + r - t) * w,
        "transr": matrix @ h + r - matrix @ t,
    }
    products = {"eoe": (matrix @ h if across else h) @ t, "heer": mu @ (h * t)}
    return products[model] if model in products else -np.sum(differences[model] ** 2)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("model", TRIPLE_MODELS)
def test_scores_are_the_formula_plus_the_degree_term(model, directed):
    links = replace(TYPED.links, directed=directed)
    trained, nodes = random_model(replace(TYPED, links=links), model), np.arange(12)
    edges = links.subset(links.relations.codes == 1)
    out, into = (np.bincount(end, minlength=12) for end in (edges.sources, edges.targets))
    degrees = (out, into) if directed else (out + into,) * 2
    relation = {name: array[1] for name, array in trained.parameters.items()}
    expected = 0.75 * np.add.outer(*np.log(np.add(degrees, 0.5)))
    for i, j in np.ndindex(12, 12):
        ends = [j, i] if i % 2 > j % 2 and not directed else [i, j]
        expected[i, j] += formula(model, *trained.vectors[ends], relation, i % 2 != j % 2, directed)
    scorer = MODELS[model].scorer(trained)
    np.testing.assert_allclose(scorer.table(nodes, nodes, 1), expected, atol=1e-4)
    # Enough pairs to device_bytes several blocks.
    sources, targets = np.tile(np.indices((12, 12)).reshape(2, -1), 500)
    found = scorer.pairs(sources, targets, 1)
    np.testing.assert_allclose(found, expected[sources, targets], atol=1e-4)


@pytest.mark.parametrize("model", ["pme", "transh", "transr"])
def test_distances_in_a_relations_space_are_its_scores(model):
    trained, evens = random_model(TYPED, model, degree_term=0), np.arange(0, 12, 2)
    space = MODELS[model].relation_space(trained, 2)[evens]
    scores = MODELS[model].scorer(trained).table(evens, evens, 2)
    np.testing.assert_allclose(scores, -np.square(space[:, None] - space).sum(2), atol=1e-4)


def test_members_of_hyperedges_are_compared_with_each_other():
    trained = random_model(hypergraph_of([(0, 1, 2), (2, 3)]), "transe", degree_term=1)
    score = MODELS["transe"].scorer(trained).pairs(np.array([0]), np.array([2]), 0)
    distance = np.sum((trained.vectors[0] - trained.vectors[2]) ** 2)
    assert score == pytest.approx(np.log(1.5 * 2.5) - distance, rel=1e-5)


def crossed(n_relations, n_edges, weights=None):
    """Even nodes link to odd ones of their `group`, on which odd and even relations disagree."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(90, size=(2, 3 * n_edges), dtype=np.int32)
    codes = rng.integers(n_relations, size=3 * n_edges, dtype=np.int32)
    fits = group(2 * sources, codes) == group(2 * targets, codes)
    relations = Categories(tuple(f"r{code}" for code in range(n_relations)), codes[fits])
    weights = np.ones(fits.sum()) if weights is None else rng.choice(weights, fits.sum())
    edges = Edges(2 * sources[fits], 2 * targets[fits] + 1, weights, True, relations)
    return Network(typed(network_of([], n_nodes=180)).nodes, edges)


def group(nodes, relation):
    return nodes // np.where(relation % 2, 6, 2) % 3


def precision_at_20(run):
    """How often the 20 best targets are in the source's group, in each relation."""
    scorer = run.model.scorer(run.record().trained(run.network))
    sources, targets, found = np.arange(0, 180, 2), np.arange(1, 180, 2), []
    for relation in range(len(run.network.relation_names)):
        best = targets[np.argsort(-scorer.table(sources, targets, relation))[:, :20]]
        found.append(np.mean(group(best, relation) == group(sources, relation)[:, None]))
    return np.array(found)


def finished(network, model="pme", device="cpu", **settings):
    run = Run(network, model, dim=16, threads=1, device=device, **settings)
    list(run.train())
    return run


@pytest.mark.parametrize("model", ["pme", "transr", "eoe", "heer", "complex"])
def test_relations_that_disagree_are_both_learnt(torch_device, model):
    assert precision_at_20(finished(crossed(2, 1500), model, torch_device)).min() > 0.9


@pytest.mark.parametrize("relation_dim", [4, 24])
@pytest.mark.parametrize("model", ["pme", "transr"])
def test_relation_spaces_may_have_another_dimension(torch_device, model, relation_dim):
    run = finished(crossed(2, 1500), model, torch_device, relation_dim=relation_dim)
    assert precision_at_20(run).min() > 0.9
    record, evens = run.record(), np.arange(0, 180, 2)
    trained = record.trained(run.network)
    assert trained.vectors.shape == (180, 16)
    # The relations use more of the vectors than one space holds.
    spread = np.linalg.svd(trained.vectors, compute_uv=False)
    assert spread[4] > spread[0] / 10
    space = run.model.relation_space(trained, 1)
    np.testing.assert_allclose(
        space, trained.vectors @ record.parameters["matrices"][1].T, atol=1e-5
    )
    assert space.shape == (180, relation_dim)
    scorer = run.model.scorer(trained)
    table = scorer.table(evens, evens + 1, 1)
    np.testing.assert_allclose(scorer.pairs(evens, evens + 1, 1), table.diagonal(), atol=1e-4)


def test_a_relation_dimension_counts_in_memory_and_needs_a_projection():
    def memory_estimate(**settings):
        return (
            MODELS["pme"].settings(dim=64, **settings).resolved(TYPED).memory_estimate(TYPED).device
        )

    assert (
        memory_estimate(relation_dim=8)
        < memory_estimate()
        == memory_estimate(relation_dim=64)
        < memory_estimate(relation_dim=512)
    )
    with pytest.raises(SettingsError, match="Leave out relation_dim"):
        Run(TYPED, "pme", projection="none", relation_dim=4)


def test_without_projections_conflicting_relations_are_not_learnt():
    assert precision_at_20(finished(crossed(2, 1500), projection="none")).min() < 0.8


@pytest.mark.parametrize("form", ["improved", "paper"])
def test_weights_from_one_to_a_million_upset_nothing(form):
    run = finished(crossed(2, 1500, 10.0 ** np.arange(7)), form=form)
    assert precision_at_20(run).min() > 0.9


def test_200_relations_are_learnt_and_each_has_a_curve_and_a_share():
    run = finished(crossed(200, 12_000), epochs=15, negatives=16)
    assert precision_at_20(run).mean() > 0.9
    names = list(run.network.relation_names)
    for progress in run.history:
        assert list(progress.losses) == list(progress.shares) == names
        assert min(progress.losses.values()) > 0
        assert sum(progress.shares.values()) == pytest.approx(1, abs=1e-4)
    first, last = run.history[0].shares, run.history[-1].shares
    assert first["r7"] == pytest.approx(run.network.relations.counts()["r7"] / run.network.n_edges)
    assert last != first
    assert not finished(TYPED, relation_sampling="edges", epochs=1).history[-1].shares


def test_heer_starts_as_line():
    for epochs, frozen in ((4, True), (8, False)):
        weights = finished(TYPED, "heer", epochs=epochs, line_epochs=4).record().parameters
        assert (weights["weights"] == 1).all() == frozen


@pytest.mark.parametrize(
    ("model", "settings"),
    [(model, {}) for model in TRIPLE_MODELS]
    + [("pme", {"relation_dim": 24, "form": "paper"}), ("transr", {"relation_dim": 8})],
)
def test_a_node_of_a_new_type_in_a_new_relation_is_fitted_and_scored(model, settings):
    record, old = finished(TYPED, model, epochs=4, **settings).record(), TYPED.links
    types = Categories(("even", "odd", "new"), np.append(TYPED.nodes.types.codes, np.int32(2)))
    relations = Categories((*old.relations.names, "new"), np.append(old.codes, np.int32(3)))
    ends = np.append(old.sources, np.int32(12)), np.append(old.targets, np.int32(0))
    edges = Edges(*ends, np.r_[old.weights, 1], relations=relations)
    grown = Network(Nodes(np.arange(13).astype(str).astype(object), types), edges)
    trained = Run.resume(grown, record).record().trained(grown)
    np.testing.assert_array_equal(trained.vectors[:12], record.embedding(TYPED).vectors)
    assert MODELS[model].scorer(trained).table(np.array([12]), np.arange(12), 3).argmax() == 0


def test_listing_models_and_scoring_load_no_torch():
    code = "import nodeloom.models.registry, nodeloom.models.triples.scorer"
    code = f"import sys; sys.path[:] = {sys.path}; {code}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("model", "form"), [("pme", "improved"), ("pme", "paper"), ("heer", "improved")]
)
def test_a_short_warm_run_beats_a_cold_one_and_keeps_the_space(torch_device, model, form):
    network = crossed(2, 1500)
    earlier = finished(network, model, torch_device, form=form, epochs=20).embedding().vectors
    settings = {"form": form, "dim": 16, "threads": 1, "device": torch_device, "seed": 1}
    warm, cold = (Run(network, model, epochs=2, **settings) for _ in range(2))
    warm._training.initialize(earlier, np.ones(180, bool))
    list(warm.train())
    list(cold.train())
    assert precision_at_20(warm).mean() > precision_at_20(cold).mean() + 0.05
    assert np.corrcoef(warm.embedding().vectors.ravel(), earlier.ravel())[0, 1] > 0.9


def test_a_warm_start_from_identical_vectors_still_learns():
    run = Run(crossed(2, 1500), "pme", dim=16, threads=1, device="cpu")
    run._training.initialize(np.ones((180, 16), np.float32), np.ones(180, bool))
    list(run.train())
    assert precision_at_20(run).min() > 0.9
