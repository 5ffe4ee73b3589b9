"""Whole runs, with threads for workers."""

from dataclasses import replace

import numpy as np
import pytest

from large import as_if_large, is_mapped
from networks import groups_found, network_of, planted, planted_pairs, planted_sets
from nodeloom.distributed import plan as plan_module
from nodeloom.distributed import run as run_module
from nodeloom.distributed.line import LineLearner
from nodeloom.distributed.support import is_supported
from nodeloom.errors import DivergedError, SettingsError, TrainingError
from nodeloom.models.registry import MODELS
from nodeloom.models.skipgram.kernel_torch import TorchKernel
from nodeloom.network.nodes import Categories
from nodeloom.runs.run import Run
from nodeloom.utils.arrays import normalize_rows
from teams import train_on

QUICK = {"line": {"dim": 10, "samples": 200_000}, "pme": {"dim": 8, "epochs": 3, "negatives": 8}}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.npz"


@pytest.fixture
def network(monkeypatch):
    """Four groups, in a type that is partitioned and one that is replicated."""
    monkeypatch.setattr(plan_module, "_MIN_TYPE_ROWS", 20)
    plain = planted(400, 5000, n_groups=4, inside=0.95)
    types = Categories(("many", "few"), (np.arange(400) >= 360).astype(np.int32))
    relations = Categories(("r", "s"), (plain.links.sources // 4 % 3 == 0).astype(np.int32))
    nodes, links = replace(plain.nodes, types=types), replace(plain.links, relations=relations)
    return replace(plain, nodes=nodes, links=links)


def found(record, n_groups=4):
    return groups_found(normalize_rows(record.snapshot.vectors(1)), n_groups)


def assert_ordinary(network, record):
    """One process can take the run over, and makes the same vectors of its parameters."""
    run = Run.resume(network, record)
    assert run.finished and record.finished
    shapes = [{k: v.shape for k, v in one.parameters.items()} for one in (record, run.checkpoint())]
    assert shapes[0] == shapes[1]
    assert run.embedding().vectors == pytest.approx(record.snapshot.vectors(1), abs=1e-4)
    assert set(run.notes) == set(record.notes)


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK))
        for name, model in MODELS.items()
        if is_supported(model)
    ],
)
def test_each_model_finds_the_groups_and_leaves_an_ordinary_run(model, network, out):
    settings = QUICK["line"] if model == "line" else {"dim": 8, "epochs": 8, "negatives": 16}
    record = train_on(2, network, out, model, **settings)
    assert found(record) > 0.9
    assert_ordinary(network, record)
    assert not list(out.parent.iterdir())


@pytest.mark.parametrize(
    "settings",
    [{"order": "first"}, {"order": "second", "smoothing": 0}, {"form": "paper"}, {"dim": 3}],
)
def test_lines_settings_hold_on_a_directed_weighted_network(settings, out):
    pairs = planted_pairs(200, 1500)
    network = network_of(pairs, np.arange(1500) % 4, 205, directed=True)
    assert_ordinary(network, train_on(3, network, out, **QUICK["line"] | settings))


@pytest.mark.parametrize("model", QUICK)
@pytest.mark.parametrize("settings", [{"form": "paper"}, {"expansion": "clique"}])
def test_hypergraphs_train(model, settings, out):
    network = planted_sets(200, 300, n_groups=4)
    assert_ordinary(network, train_on(2, network, out, model, **QUICK[model] | settings))


def test_large_results_are_on_disk(network, out):
    with as_if_large():
        record = train_on(2, network, out, **QUICK["line"])
    assert all(map(is_mapped, [record.snapshot.raw, *record.parameters.values()]))
    assert_ordinary(network, record)


def test_threads_share_the_slots_of_a_network_with_hubs(out):
    spokes = np.c_[np.arange(2000) % 4, np.arange(2000)]
    network = network_of(np.r_[planted_pairs(2000, 6000, 4, 1), spokes])
    assert found(train_on(2, network, out, threads=2, dim=16, samples=2_000_000)) > 0.95


def test_the_torch_kernel_trains_the_slots(network, out, monkeypatch):
    def make_kernel(self, vertex, context, n_pairs, objective, seed):
        used = np.s_[:, : objective.dim]
        return TorchKernel(objective, seed, "cpu", (vertex[used], context[used]))

    monkeypatch.setattr(LineLearner, "_make_kernel", make_kernel)
    assert found(train_on(2, network, out, dim=16, samples=200_000, smoothing=0)) > 0.9


@pytest.mark.parametrize("model", QUICK)
def test_a_run_that_goes_on_from_a_checkpoint_ends_as_if_never_stopped(
    model, network, out, monkeypatch
):
    whole = train_on(2, network, out, model, **QUICK[model])
    with monkeypatch.context() as patch:
        patch.setattr(run_module, "CHECKPOINT_SECONDS", 0)
        patch.setattr(run_module, "_TRAINING_PER_CHECKPOINT", 0)
        train_on(
            2,
            network,
            out,
            model,
            len(whole.history) // 2 + 1 + 14 * (model == "line"),
            **QUICK[model],
        )
    (folder,) = out.parent.iterdir()
    assert len(list(folder.glob("checkpoint-*"))) == 1
    saved = (folder / "checkpoint.json").read_text()
    resumed = train_on(2, network, out, model, **QUICK[model])
    assert f'"seconds":{resumed.history[0].seconds}' in saved
    assert np.array_equal(resumed.snapshot.raw, whole.snapshot.raw)


def test_a_checkpoint_of_another_network_is_not_used(out, monkeypatch):
    one, other = (planted(200, 900, seed=seed) for seed in (0, 1))
    expected = train_on(2, other, out, **QUICK["line"])
    with monkeypatch.context() as patch:
        patch.setattr(run_module, "CHECKPOINT_SECONDS", 0)
        train_on(2, one, out, stop_at=1, **QUICK["line"])
    assert np.array_equal(
        train_on(2, other, out, **QUICK["line"]).snapshot.raw, expected.snapshot.raw
    )


@pytest.mark.parametrize(
    ("model", "settings", "error", "text"),
    [
        ("deepwalk", {}, SettingsError, "DeepWalk runs on one worker.*line, "),
        ("line", {"ranker": True}, SettingsError, "ranker runs on one worker"),
        ("pme", {"negative_types": "any"}, SettingsError, "any type runs on one worker"),
        ("line", {"learning_rate": 1000}, DivergedError, "Lower the learning rate"),
    ],
)
def test_what_cannot_be_done_is_said(model, settings, error, text, network, out):
    with pytest.raises(error, match=text):
        train_on(2, network, out, model, **settings)


def test_a_tiny_network_is_sent_to_one_worker(out):
    with pytest.raises(TrainingError, match="2 workers need 128 nodes"):
        train_on(2, planted(100, 500), out)
