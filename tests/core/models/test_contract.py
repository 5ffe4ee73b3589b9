"""What every registered model must do."""

import warnings
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest

from networks import groups_found, network_of, planted, planted_pairs
from nodeloom import Run
from nodeloom.errors import DivergedError, NegativeWeightsError, SettingsError, TrainingError
from nodeloom.models.registry import MODELS
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.training.loop import TrainingLoop
from nodeloom.utils.arrays import normalize_rows
from nodeloom.utils.devices import choose_device
from prepared import described, hypergraph_of, prepared_model, trained_model, typed

pytestmark = pytest.mark.parametrize("model", MODELS)

AWKWARD = {
    "one node": network_of([], n_nodes=1),
    "edgeless": network_of([], n_nodes=3),
    "one edge": network_of([(0, 1)]),
    "only loops": network_of([(0, 0), (1, 1)]),
    "isolated": network_of([(0, 1), (1, 2)], n_nodes=5),
    "complete": network_of([(a, b) for a in range(4) for b in range(a)]),
    "star": network_of([(0, leaf) for leaf in range(1, 2000)]),
    "sinks": network_of([(0, 1), (1, 2), (1, 3)], directed=True),
    "wide weights": network_of([(0, 1), (1, 2), (2, 3), (3, 0)], [1e100, 1e-300, 0, 3]),
    "zero weights": network_of([(0, 1), (1, 2)], [0, 0]),
    "hypergraph": hypergraph_of([(0, 1, 2), (3,)]),
}
SMALL = described(planted(60, 240, n_groups=3))
GROUPED = planted(180, 900, n_groups=6)
# The papers' schedules are long, and what goes wrong does so early, while the rate is high.
MAX_SAMPLES = 3_000_000


def skip_without_rate(model, settings=("learning_rate",)):
    if "learning_rate" in settings and "learning_rate" not in MODELS[model].settings.model_fields:
        pytest.skip("the model has no learning rate")


def trained(network, model, **settings):
    return trained_run(network, model, **settings).embedding().vectors


def trained_run(network, model, **settings):
    run = Run(described(network), model, **{"threads": 1, "device": "cpu", "dim": 8} | settings)
    for progress in run.train():
        if progress.done > MAX_SAMPLES:
            break
    return run


@pytest.mark.parametrize("form", ["improved", "paper"])
@pytest.mark.parametrize("name", AWKWARD)
def test_every_node_gets_a_finite_vector(model, name, form):
    vectors = trained(AWKWARD[name], model, dim=7, form=form, threads=2, device="auto")
    assert vectors.shape == (AWKWARD[name].n_nodes, 7)
    assert np.isfinite(vectors).all()
    assert vectors.any(axis=1).all()


@pytest.mark.gpu
@pytest.mark.parametrize("form", ["improved", "paper"])
def test_on_a_gpu_a_run_is_previewed_and_moves_to_the_cpu_and_back(model, form):
    if choose_device("auto", 1).kind == "cpu":
        pytest.skip("there is no GPU")
    for network in (*map(described, AWKWARD.values()), typed(SMALL)):
        run = Run(network, model, dim=8, form=form)
        for device in ("cpu", "auto"):
            list(islice(run.train(), 2))
            assert np.isfinite(run.preview(np.zeros(1, np.int32)).vectors(1)).all()
            vectors, run = run.embedding().vectors, Run.resume(network, run.record(), device=device)
            np.testing.assert_allclose(run.embedding().vectors, vectors, atol=1e-3, rtol=1e-3)
        assert run.device.kind != "cpu"


@pytest.mark.gpu
def test_on_a_gpu_the_host_waits_only_for_the_report(model):
    device = choose_device("auto", 1)
    if device.kind != "cuda":
        pytest.skip("there is no GPU")
    import torch

    network = typed(described(planted(3000, 12_000)))
    settings = MODELS[model].settings(dim=8).resolved(network)
    engine = MODELS[model].prepare(network, settings, device).engine
    engine.advance(range(10), 1000)
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with warnings.catch_warnings(record=True) as waits:
            warnings.simplefilter("always")
            losses = engine.advance(range(10, 210), 1000)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert 1 <= len(waits) <= len(losses), {f"{wait.filename}:{wait.lineno}" for wait in waits}


def test_a_seed_repeats_on_one_thread_even_across_a_stop(model):
    run = Run(SMALL, model, threads=1, device="cpu", dim=8)
    *_, stopped_at = islice(run.train(), 7)
    assert np.isfinite(run.embedding().vectors).all()
    assert not run.finished
    assert next(iter(run.train())).done > stopped_at.done
    list(run.train())
    np.testing.assert_array_equal(run.embedding().vectors, trained(SMALL, model))


@pytest.mark.parametrize("form", ["improved", "paper"])
@pytest.mark.parametrize("n_reports", [0, 3])
@pytest.mark.slow
def test_a_recorded_run_resumes_as_if_it_had_never_stopped(model, n_reports, form):
    run = Run(SMALL, model, threads=1, device="cpu", dim=8, form=form)
    list(islice(run.train(), n_reports))
    resumed = Run.resume(SMALL, run.record())
    np.testing.assert_array_equal(resumed.embedding().vectors, run.embedding().vectors)
    assert resumed.history == run.history
    list(resumed.train())
    list(run.train())
    np.testing.assert_array_equal(resumed.embedding().vectors, run.embedding().vectors)


@pytest.mark.parametrize("name", AWKWARD)
def test_a_run_can_stop_at_any_moment_and_resume(model, name):
    run = Run(described(AWKWARD[name]), model, threads=1, device="cpu", dim=8)
    for _ in range(3):
        vectors = run.embedding().vectors
        assert np.isfinite(vectors).all()
        resumed = Run.resume(run.network, run.record())
        np.testing.assert_array_equal(resumed.embedding().vectors, vectors)
        assert next(resumed.train()).done == next(run.train()).done
        np.testing.assert_array_equal(resumed.embedding().vectors, run.embedding().vectors)


def test_a_finished_run_trains_as_long_again(model):
    run = Run(SMALL, model, dim=8)
    first, before = list(run.train()), run.embedding().vectors
    second = list(run.train())
    assert first[-1].fraction == second[-1].fraction == 1
    assert first[-1].done < second[0].done < second[-1].done == 2 * first[-1].done
    assert not np.array_equal(run.embedding().vectors, before)


def test_a_snapshot_is_not_changed_by_later_training(model):
    run = Run(SMALL, model, dim=8)
    snapshot, before = run.snapshot(), run.embedding().vectors
    list(run.train())
    np.testing.assert_array_equal(snapshot.vectors(2), before)


@pytest.mark.slow
def test_every_setting_changes_the_vectors_or_the_scores(model):
    network = typed(SMALL) if MODELS[model].network_kind == "typed" else SMALL

    def outcome(**settings):
        results = trained_run(network, model, **settings).record().trained(network)
        scorer, nodes = MODELS[model].scorer, np.arange(network.n_nodes)
        scores = scorer(results).pairs(nodes, nodes[::-1], 0) if scorer else []
        return np.r_[results.vectors.ravel(), scores]

    usual = outcome()
    resolved = MODELS[model].settings().resolved(network)
    for setting in resolved.describe():
        value = getattr(resolved, setting.name)
        # These have tests of their own.
        apart = "device", "threads", "negative_weights", "heavy_weights", "patterns", "expansion"
        if setting.name not in (*apart, "ranker"):
            others = set(setting.choices) - {value} or [type(value)(value / 2) or value + 1]
            for other in others:
                assert not np.array_equal(outcome(**{setting.name: other}), usual), setting.name


@pytest.mark.parametrize(
    ("way", "weights"), [("absolute", [2, 1, 3]), ("drop", [0, 1, 3]), ("unweighted", [1, 1, 1])]
)
@pytest.mark.slow
def test_negative_weights_are_refused_until_they_are_explained(model, way, weights):
    path = [(0, 1), (1, 2), (2, 3)]
    signed = network_of(path, [-2, 1, 3])
    with pytest.raises(NegativeWeightsError, match=r"1 negative weight.*absolute, drop"):
        Run(signed, model)
    found = trained(signed, model, negative_weights=way)
    np.testing.assert_array_equal(found, trained(network_of(path, weights), model))
    assert signed.links.weights[0] == -2


@pytest.mark.parametrize("shortest", [False, True])
def test_a_diverging_run_says_so_and_gives_no_vectors(model, shortest):
    lengths = {"samples", "walks"} & set(MODELS[model].settings.model_fields) if shortest else ()
    skip_without_rate(model)
    with pytest.raises(DivergedError, match="Lower the learning rate"):
        trained(SMALL, model, learning_rate=50, **dict.fromkeys(lengths, 1))


def with_new_nodes(network):
    """Add a node linked to an old one, one linked to that, a pair apart and an isolated node."""
    n_old, links = network.n_nodes, network.links
    pairs = np.array([(n_old, 0), (n_old, n_old + 1), (n_old + 2, n_old + 3)], np.int32)
    weights = np.r_[np.ones(3), links.weights]
    if isinstance(links, Edges):
        ends = np.r_[pairs, np.c_[links.sources, links.targets]]
        return network_of(ends, weights, n_old + 5, links.directed)
    offsets, members = np.r_[0, 2, 4, links.offsets + 6], np.r_[pairs.ravel(), links.members]
    nodes = Nodes(np.arange(n_old + 5).astype(str).astype(object))
    return Network(nodes, replace(links, offsets=offsets, members=members, weights=weights))


@pytest.mark.parametrize("form", ["improved", "paper"])
@pytest.mark.parametrize("name", AWKWARD)
def test_adding_nodes_gives_finite_vectors_repeats_and_changes_nothing(model, name, form):
    training = prepared_model(AWKWARD[name], model, dim=7, form=form)
    training.engine.advance(range(3), 3)
    parameters, vectors = deepcopy(training.engine.parameters()), training.snapshot().vectors(1)
    extended = with_new_nodes(AWKWARD[name])
    new = training.fold_in(extended)
    assert (new.shape, new.dtype) == ((5, 7), np.float32)
    assert np.isfinite(new).all()
    assert training.fold_in(AWKWARD[name]).shape == (0, 7)
    np.testing.assert_array_equal(training.fold_in(extended), new)
    np.testing.assert_equal(training.engine.parameters(), parameters)
    np.testing.assert_array_equal(training.snapshot().vectors(1), vectors)


@pytest.mark.parametrize("form", ["improved", "paper"])
@pytest.mark.slow
def test_new_nodes_join_their_groups_also_after_the_parameters_are_restored(model, form):
    pairs = planted_pairs(120, 1000, n_groups=3, inside=0.9)
    old, extended = network_of(pairs[pairs.max(axis=1) < 99]), described(network_of(pairs))
    training = trained_model(old, model, dim=16, form=form)
    known, new = training.snapshot().vectors(1), training.fold_in(extended)
    nearest = np.linalg.norm(new[:, None] - known, axis=2).argmin(axis=1)
    # Planted groups all have the same roles.
    assert np.mean(nearest % 3 == np.arange(21) % 3) > 0.9 or model == "roles"
    # Under these papers' logistic loss, vectors grow long to learn so dense a network by heart.
    tolerance = 0.6 if model in ("eoe", "complex") and form == "paper" else 0.3
    assert np.linalg.norm(new, axis=1).mean() == pytest.approx(
        np.linalg.norm(known, axis=1).mean(), rel=tolerance
    )
    restored = prepared_model(old, model, dim=16, form=form)
    restored.engine.restore(training.engine.parameters())
    np.testing.assert_array_equal(restored.fold_in(extended), new)


@cache
def good_vectors(model, form):
    """Vectors of `GROUPED` from a full run, with another seed than the warm-started runs."""
    return trained_model(GROUPED, model, dim=16, form=form, seed=1).snapshot().vectors(1)


def after_short_run(model, form, *start):
    training = prepared_model(GROUPED, model, dim=16, form=form)
    if start:
        training.initialize(*start)
    list(TrainingLoop(training.engine, max(training.planned // 20, 1)))
    return training.snapshot().vectors(1)


def accuracy(vectors):
    return groups_found(normalize_rows(vectors), 6)


def mean_cosine(left, right):
    return np.mean(np.sum(normalize_rows(left) * normalize_rows(right), axis=1))


@pytest.mark.parametrize("form", ["improved", "paper"])
@pytest.mark.slow
def test_a_warm_start_keeps_the_given_space_and_is_ahead_of_a_cold_one(model, form):
    if model == "stack":
        pytest.skip("the columns of the classes come only with the last step")
    good, found = good_vectors(model, form), np.ones(GROUPED.n_nodes, bool)
    warm, cold = after_short_run(model, form, good, found), after_short_run(model, form)
    assert mean_cosine(warm, good) > 0.8
    assert mean_cosine(warm, good) > mean_cosine(cold, good)
    # A cold run may be ahead of a full one, as where TADW's attributes do not show the groups.
    assert accuracy(warm) >= min(accuracy(cold), accuracy(good) - 0.05)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_warm_start_takes_any_scale_and_reads_only_the_found_rows(model, scale):
    good, found = good_vectors(model, "improved"), np.arange(GROUPED.n_nodes) % 5 > 0
    given = np.where(found[:, None], good * np.float32(scale), np.float32(np.nan))
    untouched = given.copy()
    warm = after_short_run(model, "improved", given, found)
    assert np.isfinite(warm).all()
    assert mean_cosine(warm[found], good[found]) > 0.7
    np.testing.assert_array_equal(given, untouched)


def test_a_warm_start_that_finds_no_node_is_a_cold_start(model):
    nothing = np.zeros((GROUPED.n_nodes, 16), np.float32), np.zeros(GROUPED.n_nodes, bool)
    np.testing.assert_array_equal(
        after_short_run(model, "improved", *nothing), after_short_run(model, "improved")
    )


@pytest.mark.parametrize("name", ["one node", "isolated", "sinks", "zero weights", "hypergraph"])
@pytest.mark.parametrize("scale", [0, 1], ids=["zeros", "noise"])
def test_a_warm_start_is_finite_and_held_in_the_parameters(model, name, scale):
    network = AWKWARD[name]
    given = scale * np.random.default_rng(0).standard_normal((network.n_nodes, 7), np.float32)
    warm, restored = (prepared_model(network, model, dim=7) for _ in range(2))
    warm.initialize(given, np.arange(network.n_nodes) != 1)
    restored.engine.restore(warm.engine.parameters())
    for training in (warm, restored):
        training.engine.advance(range(3), 3)
    assert np.isfinite(warm.snapshot().vectors(1)).all()
    np.testing.assert_array_equal(restored.snapshot().vectors(1), warm.snapshot().vectors(1))


def test_a_warm_start_says_what_it_ignores(model):
    def partial_notes(network):
        given = np.random.default_rng(0).standard_normal((network.n_nodes, 8), np.float32)
        run = Run(network, model, init=given, device="cpu")
        notes = [note for note in run.notes if note.code == "warm-start-partial"]
        assert set(notes) <= set(Run.resume(network, run.record()).notes)
        return " ".join(notes)

    linked = partial_notes(SMALL)
    ignored = {
        "tadw": "only the first 4 of the 8 given columns",
        "stack": "Only the part that learns from links",
        **dict.fromkeys(("sgc", "roles"), "from the node's features"),
    }
    assert ignored[model] in linked if model in ignored else not linked
    isolated = partial_notes(described(AWKWARD["isolated"]))
    from_links = model in ("mfdw", "tadw", "mmdw", "stack", "dhne")
    assert ("for 2 nodes with no link" in isolated) == from_links


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": 1}, "dim cannot be .1.: it should be greater than or equal to 2"),
        ({"dim": "many"}, "should be a valid integer"),
        ({"dimm": 4}, "Did you mean dim"),
        ({"form": "best"}, "'improved' or 'paper'"),
        ({"learning_rate": "nan"}, "finite"),
    ],
)
def test_an_impossible_setting_is_named(model, settings, message):
    skip_without_rate(model, settings)
    with pytest.raises(SettingsError, match=message):
        Run(SMALL, model, **settings)


def test_settings_are_read_as_people_type_them(model):
    parsed = MODELS[model].settings.parse(
        {"dim": "1,024", "seed": "2e3", "form": " Paper", "threads": "auto"}
    )
    assert (parsed.dim, parsed.seed, parsed.form, parsed.threads) == (1024, 2000, "paper", None)


def test_none_means_auto_only_where_a_setting_has_an_auto(model):
    settings = MODELS[model].settings
    assert settings.parse(settings().model_dump()) == settings()
    with pytest.raises(SettingsError, match="seed cannot be"):
        settings.parse({"seed": None})


def test_a_network_without_nodes_is_refused(model):
    with pytest.raises(TrainingError, match="no nodes"):
        Run(Network(Nodes(np.array([], object)), AWKWARD["edgeless"].links), model)
