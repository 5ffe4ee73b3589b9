from dataclasses import replace

import networkx
import numpy as np
import pytest

import nodeloom
from labelling import abstracts, with_attributes, with_labels
from networks import network_of, planted, planted_sets
from nodeloom.auto import search, timing
from nodeloom.auto.configurations import Configuration
from nodeloom.auto.search import Search
from nodeloom.errors import NegativeWeightsError, SettingsError, TrainingError
from nodeloom.runs.run import Run
from nodeloom.training.loop import TrainingLoop

GROUPS = np.arange(120) % 3
NETWORK = with_labels(planted(120, 500, n_groups=3, inside=0.6), GROUPS)
QUICK = {"dim": 8, "threads": 1, "device": "cpu"}
WEAK = Configuration("roles")
LINE = Configuration("line", {"samples": 40_000})


@pytest.fixture(autouse=True)
def ample_time(monkeypatch):
    monkeypatch.setattr(search, "default_budget", lambda network: 3600)


@pytest.fixture
def trying(monkeypatch):
    """Replace the list of what a search tries."""
    return lambda *listed: monkeypatch.setattr(search, "configurations", lambda *_: list(listed))


@pytest.fixture
def clock(monkeypatch):
    """A clock that only training moves, by a second for each 10,000 samples."""
    now, train = [0.0], TrainingLoop._train

    def timed(loop, pool):
        done = loop._step * loop._engine.units_per_step
        for progress in train(loop, pool):
            now[0], done = now[0] + (progress.done - done) / 10_000, progress.done
            yield progress

    monkeypatch.setattr(TrainingLoop, "_train", timed)
    monkeypatch.setattr(timing, "monotonic", lambda: now[0])
    return now


@pytest.fixture
def trained_on(monkeypatch):
    """The (model, network) of every run that is set up."""
    seen, set_up = [], Run._set_up

    def spy(run, network, model, *rest):
        seen.append((model, network))
        set_up(run, network, model, *rest)

    monkeypatch.setattr(Run, "_set_up", spy)
    return seen


def finish(found):
    *_, board = found.trials()
    run = found.winner()
    assert not run.finished
    for _ in run.train():
        pass
    return board, run


def tried(board):
    return {entry.name for entry in board.entries if entry.model}


def codes(run):
    return {note.code for note in run.notes}


def test_a_clearly_better_model_wins_and_trains_on_everything(trying):
    trying(WEAK, LINE)
    board, run = finish(Search(NETWORK, **QUICK))
    assert (board.goal, board.metric, board.chosen.model) == ("classify", "Accuracy", "line")
    values = [entry.value for entry in board.entries]
    assert values == sorted(values, reverse=True) and board.chosen.value > 0.8
    assert {row["name"] for row in board.rows() if row["baseline"]} >= {"label propagation"}
    assert run.network is NETWORK and run.chosen == {**LINE.settings, **QUICK}
    assert "auto-chosen" in codes(run)


def test_a_stop_keeps_the_best_so_far(trying):
    trying(WEAK, LINE)
    found = Search(NETWORK, **QUICK)
    assert next(board for board in found.trials() if board.chosen).chosen.model == "roles"
    assert found.winner().model.name == "roles"
    with pytest.raises(SettingsError, match="runs once"):
        next(found.trials())


def test_without_any_trial_the_first_choice_is_trained(trying):
    trying(LINE, WEAK)
    run = Search(NETWORK, **QUICK).winner()
    assert run.model.name == "line" and not run.finished and "auto-by-rule" in codes(run)
    _, run = finish(Search(network_of([(0, 1), (2, 3)]), **QUICK))
    assert {"auto-no-validation", "auto-by-rule"} <= codes(run)


@pytest.mark.parametrize("budget", [10, 40])
def test_the_budget_covers_search_and_training(trying, clock, budget):
    trying(*(Configuration("line", {"samples": 10**6, "order": o}) for o in ("both", "first")))
    board, run = finish(Search(NETWORK, budget=budget, **QUICK))
    assert budget / 2 < clock[0] <= budget and len(tried(board)) == 1
    assert run.history[-1].fraction == 1 and run.chosen["samples"] < 10**6
    assert "auto-out-of-time" in codes(run)


def test_nothing_is_tried_that_cannot_win(trying):
    trying(LINE, WEAK, Configuration("roles", {"rounds": 3}, refines=True))
    noisy = with_labels(NETWORK, np.r_[GROUPS[:100], np.zeros(20, int)])
    assert len(tried(finish(Search(noisy, **QUICK))[0])) == 2
    perfect = with_labels(planted(120, 900, n_groups=3, inside=1), GROUPS)
    assert len(tried(finish(Search(perfect, **QUICK))[0])) == 1


def test_a_model_that_fails_is_passed_over(trying):
    trying(Configuration("tadw"), LINE)
    _, run = finish(Search(NETWORK, **QUICK))
    assert run.model.name == "line" and "auto-trial-failed" in codes(run)


def test_a_supervised_model_never_sees_the_fold_that_scores_it(trying, trained_on):
    trying(Configuration("mmdw", {"rounds": 2, "bias": 2, "smoothing": 0}))
    noise = with_labels(NETWORK, np.random.default_rng(0).permutation(GROUPS))
    board, _ = finish(Search(noise, **QUICK))
    *folds, final = (set(network.nodes.labels.nodes) for _, network in trained_on)
    assert sorted(row for fold in folds for row in final - fold) == list(range(120))
    assert board.chosen.value < 0.5


def test_test_labels_never_reach_a_search_inside_an_evaluation(trying, trained_on):
    trying(WEAK, Configuration("mmdw", {"rounds": 2}))
    results = nodeloom.classify(NETWORK, {"auto": QUICK}, test=map(str, range(60)))
    assert results.outcome("auto", 0.5).mean.accuracy > 0.7 and len(trained_on) > 2
    for _, network in trained_on:
        assert network.nodes.labels.nodes.min() >= 60 and not network.nodes.attributes


@pytest.mark.slow
def test_test_edges_never_reach_a_search_inside_an_evaluation(trying, trained_on):
    trying(LINE)
    nodeloom.evaluate_links(NETWORK, {"auto": QUICK}, share=0.5)
    *inner, final = (set(zip(*network.links.ends, strict=True)) for _, network in trained_on)
    assert len(final) < 0.6 * NETWORK.n_edges and inner and all(part < final for part in inner)


@pytest.mark.slow
@pytest.mark.parametrize("network", [NETWORK, planted_sets(60, 150, 2)], ids=["plain", "hyper"])
def test_links_are_tried_with_the_ranker_which_the_winner_keeps(trying, network):
    trying(LINE)
    found = Search(network, "links", **QUICK)
    board, run = finish(found)
    assert tried(board) == {LINE.title, f"{LINE.title}, ranker=True"} and board.metric == "MRR"
    assert bool(run.ranker) == board.chosen.name.endswith("ranker=True")
    assert len(run.embedding().predict(run.embedding().ids[0], top=3)) >= 3


@pytest.mark.slow
def test_words_are_found_where_links_say_nothing():
    network = with_labels(planted(120, 400, inside=0), np.where(np.arange(120) < 90, GROUPS, -1))
    network = with_attributes(network, text=abstracts(GROUPS, on_topic=0.7))
    predicted = nodeloom.embed(network, "auto", threads=1, dim=16).predict_labels()
    right = [label == f"class{int(node) % 3}" for node, (label, _) in predicted.items()]
    assert len(right) == 30 and np.mean(right) > 0.85


def test_an_interrupt_ends_the_search_in_the_library(trying, monkeypatch):
    def interrupted(found):
        yield next(board for board in trials(found) if board.chosen)
        raise KeyboardInterrupt

    trying(WEAK, LINE)
    trials = Search.trials
    monkeypatch.setattr(Search, "trials", interrupted)
    assert nodeloom.embed(NETWORK, "auto", **QUICK).provenance.model == "roles"


@pytest.mark.parametrize(
    ("arguments", "error", "match"),
    [
        ({"task": "cluster"}, SettingsError, "no task"),
        ({"budget": 0}, SettingsError, "above zero"),
        ({"budget": "nan"}, SettingsError, "above zero"),
        ({"budget": "soon"}, SettingsError, "above zero"),
        ({"order": "first"}, SettingsError, "takes no"),
        ({"dim": 0}, SettingsError, "cannot be"),
        ({"init": {"0": [1, 2]}}, SettingsError, "Name one"),
        ({"task": "classify"}, TrainingError, "needs labels"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, match):
    with pytest.raises(error, match=match):
        nodeloom.embed(networkx.path_graph(5), "auto", **arguments)


def test_negative_weights_are_refused_before_the_search():
    signed = replace(NETWORK, links=replace(NETWORK.links, weights=-NETWORK.links.weights))
    with pytest.raises(NegativeWeightsError):
        Search(signed)


AWKWARD = {
    "two labels": with_labels(network_of([(0, 1), (1, 2), (2, 3)]), [0, -1, -1, 1]),
    "a class each": with_labels(planted(12, 30, n_groups=2), np.arange(12)),
    "several labels": with_labels(NETWORK, np.c_[np.eye(3, dtype=bool)[GROUPS], GROUPS > 0]),
    "no edges": with_attributes(
        with_labels(network_of([], n_nodes=120), GROUPS), text=abstracts(GROUPS)
    ),
    "triangle": network_of([(0, 1), (1, 2), (2, 0)]),
    "complete": network_of(list(networkx.complete_graph(6).edges)),
    "loops": network_of([(0, 0), (1, 1), (0, 1)]),
    "one set": planted_sets(12, 1, 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_networks_get_a_run(name):
    board, run = finish(Search(AWKWARD[name], budget=5, **QUICK))
    assert np.isfinite(run.embedding().vectors).all()
    assert all(0 <= entry.value <= 1 for entry in board.entries)
    assert codes(run) & {"auto-chosen", "auto-by-rule"}


def test_a_column_that_gives_the_class_away_is_named_once(trying):
    trying(Configuration("sgc", {"hops": 0}))
    network = with_attributes(NETWORK, score=GROUPS + np.random.default_rng(0).random(120))
    trained = nodeloom.embed(network, "auto", **QUICK)
    evaluated = nodeloom.classify(network, {"auto": QUICK}, shares=[0.5], repeats=2)
    for result in (trained, evaluated):
        assert [note.code for note in result.notes].count("giveaway-column") == 1
