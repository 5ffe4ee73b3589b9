"""The link ranker: its loss, its shortlist, and its life within a run."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import nodeloom
from networks import network_of, planted, planted_sets
from nodeloom.errors import TrainingError
from nodeloom.link_prediction import perceptron, ranker
from nodeloom.link_prediction.ranker import Fold, hide_links, learn_ranker, with_ranker
from nodeloom.models.base import RANKER_PREFIX
from nodeloom.models.scorers import DegreeScorer
from nodeloom.network.adjacency import degrees
from nodeloom.runs import run as run_module
from nodeloom.runs.run import RankerProgress, Run
from nodeloom.utils.progress import run_to_end

QUICK = {"dim": 8, "threads": 1, "device": "cpu", "rounds": 2, "ranker": True}


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(ranker, "_MAX_FOLDS", 2)
    monkeypatch.setattr(ranker, "_MAX_QUERIES", 120)


def without_vectors(network):
    """Return vectors and a scorer that know nothing but degrees, so that only paths can help."""
    vectors = np.random.default_rng(0).normal(size=(network.n_nodes, 2)).astype(np.float32)
    return vectors, DegreeScorer(network)


def ranker_of(network):
    training, hidden = hide_links(network, 0.1, 1)
    weights = run_to_end(learn_ranker([Fold(training, *without_vectors(training), hidden)]))
    return with_ranker(network, *without_vectors(network), weights)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    examples = [
        perceptron.Example(rng.normal(size=(n_true + 5, 3)), n_true, rng.uniform(1, 4, 5), group)
        for n_true, group in ((1, 0), (3, 1), (2, 0))
    ]
    shapes = {"hidden": (3, 4), "bias": (2, 4), "out": 4, "skip": 3, "centre": 3}
    weights = {name: rng.normal(size=shape) for name, shape in shapes.items()} | {"scale": 2}
    batch = perceptron.Batch(examples, weights)
    loss, gradients = batch.loss_and_gradient(weights)
    for name, gradient in gradients.items():
        step = 1e-6 * rng.normal(size=gradient.shape)
        moved, _ = batch.loss_and_gradient(weights | {name: weights[name] + step})
        assert moved - loss == pytest.approx((gradient * step).sum(), rel=1e-3)


@pytest.mark.parametrize("network", [planted(200, 400), planted_sets(200, 150)])
def test_hiding_parts_the_links_and_isolates_no_node(network):
    training, hidden = hide_links(network, 0.3, 5)
    assert training.n_edges + len(hidden.weights) == network.n_edges
    assert len(hidden.weights) > 0.2 * network.n_edges and not hidden.is_loop.any()
    assert ((degrees(training) > 0) == (degrees(network) > 0)).all()
    assert (degrees(training) + hidden.sum_at_nodes(None, 200) == degrees(network)).all()


def test_it_learns_a_rule_that_the_vectors_do_not_know():
    rng = np.random.default_rng(0)
    parents, brothers = rng.permutation(400), np.arange(400) ^ 1
    rows = [(f"c{at}", "parent", f"p{parent}") for at, parent in enumerate(parents)]
    rows += [(f"p{at}", "brother", f"p{other}") for at, other in enumerate(brothers)]
    rows += [(f"c{at}", "uncle", f"p{brothers[parent]}") for at, parent in enumerate(parents)]
    table = pl.DataFrame(rows[:-20], ["head", "relation", "tail"], orient="row")
    network = nodeloom.read(table)
    scorer, ids = ranker_of(network), network.nodes.ids.tolist()
    children, uncles = (np.array([ids.index(row[end]) for row in rows[-20:]]) for end in (0, 2))
    everyone, uncle = np.arange(network.n_nodes), network.relation_names.index("uncle")
    assert (scorer.table(children, everyone, uncle).argmax(axis=1) == uncles).all()
    assert (scorer.table(everyone, uncles, uncle).argmax(axis=0) == children).all()


def test_a_table_has_the_scores_of_pairs_on_its_shortlist_and_lower_ones_elsewhere():
    network = planted(1000, 4000, n_groups=100)
    scorer, everyone = ranker_of(network), np.arange(1000, dtype=np.int32)
    (table,), pairs = (
        scorer.table(everyone[:1], everyone, 0),
        scorer.pairs(0 * everyone, everyone, 0),
    )
    listed = np.isclose(table, pairs, atol=1e-4)
    assert 200 <= listed.sum() <= 500 and table[~listed].max() < table[listed].min()
    assert np.isfinite(table).all() and (np.argsort(-table)[:3] % 100 == 0).all()


def test_a_large_network_ranks_only_the_nodes_nearby_and_the_popular_ones(monkeypatch):
    monkeypatch.setattr(ranker, "MAX_SCANNED", 100)
    monkeypatch.setattr("nodeloom.link_prediction.features._POOL_SIZE", 20)
    network = planted(1000, 4000, n_groups=100)
    scorer, everyone = ranker_of(network), np.arange(1000, dtype=np.int32)
    others, scores = scorer.rank_likeliest(everyone[:2], everyone, 0, False)
    assert len(others) <= 140 and (others[scores.argmax(axis=1)] % 100 == [0, 1]).all()


def test_a_run_keeps_its_ranker_through_saving_and_further_training(tmp_path):
    project = nodeloom.Project(planted(120, 500, n_groups=10))
    project.add(run := trained(project.network))
    best = run.embedding().predict("0", top=5)
    plain = nodeloom.embed(project.network, "mfdw", **QUICK | {"ranker": False})
    assert np.array_equal(plain.vectors, run.embedding().vectors)
    assert not best.equals(plain.predict("0", top=5))
    project.save(tmp_path / "work.nodeloom")
    opened = nodeloom.Project.open(tmp_path / "work.nodeloom")
    assert opened.predict("0", top=5).equals(best)
    assert opened.score(best.select("source", "target")).scores == pytest.approx(
        best["score"], 1e-3
    )
    resumed = opened.resume()
    assert not any(isinstance(progress, RankerProgress) for progress in resumed.train())
    assert resumed.ranker.keys() == run.ranker.keys() and resumed.finished


def trained(network, **settings):
    run = Run(network, "mfdw", **QUICK | settings)
    for _ in run.train():
        pass
    return run


def test_a_run_that_is_stopped_in_its_ranker_goes_on_with_only_that():
    run = Run(network := planted(120, 500), "mfdw", **QUICK)
    next(progress for progress in run.train() if isinstance(progress, RankerProgress))
    record = run.record()
    assert not (run.finished or record.finished) and len(run.embedding().predict("0")) == 10
    resumed = Run.resume(network, record)
    learned = [progress.learned for progress in resumed.train()]
    assert learned == sorted(learned) and learned[-1] == resumed.fraction == 1
    assert resumed.history == run.history and resumed.record().finished
    for name, values in trained(network).ranker.items():
        assert np.array_equal(resumed.record().parameters[name], values)


def test_folds_hide_their_links_from_the_model():
    network = planted(120, 500)
    fold = run_to_end(run_module.train_fold(network, "mfdw", QUICK, 3))
    alone = nodeloom.embed(fold.network, "mfdw", **QUICK | {"ranker": False})
    assert fold.network.n_edges < network.n_edges and np.array_equal(fold.vectors, alone.vectors)


def test_a_run_says_why_it_has_no_ranker(monkeypatch):
    star = trained(network_of([(0, 1), (0, 2), (0, 3)]))
    assert star.record().finished and "no link can be hidden" in star.notes[-1]
    assert len(star.embedding().predict("1")) == 2

    def fail(*_):
        raise TrainingError("No memory.")

    monkeypatch.setattr(run_module, "train_fold", fail)
    run = trained(planted(40, 100))
    assert run.finished and run.notes[-1].code == "no-ranker" and "No memory." in run.notes[-1]
    assert not any(name.startswith(RANKER_PREFIX) for name in run.record().parameters)


@pytest.mark.parametrize("meaning", ["drop", "absolute"])
def test_it_takes_negative_weights_loops_and_isolated_nodes(meaning):
    network = planted(60, 300, n_groups=6)
    weights = np.random.default_rng(0).normal(1, 1, network.n_edges) ** 9
    network = network_of(np.c_[network.links.ends], weights, n_nodes=62, directed=True)
    embedding = trained(network, negative_weights=meaning).embedding()
    everyone = np.arange(62, dtype=np.int32)
    assert np.isfinite(embedding.predictor.scorer.table(everyone, everyone, 0)).all()


def test_hyperedges_are_completed_and_scored_alike():
    teams = [list(team) for club in range(50) for team in combinations(range(5), 3)]
    names = [[f"{at // 10}-{seat}" for seat in team] for at, team in enumerate(teams)]
    embedding = trained(nodeloom.read(pl.DataFrame({"members": names[1:]}))).embedding()
    assert embedding.predict(["0-0", "0-1"], top=1)["id"].to_list() == ["0-2"]
    scorer, others = embedding.predictor.scorer, np.arange(2, 250, dtype=np.int32)
    sets = np.c_[others, 0 * others + 1, 0 * others]
    whole = scorer.sets(np.arange(0, sets.size + 1, 3), sets.ravel())
    assert scorer.completions(np.array([0, 1], np.int32), others) == pytest.approx(whole, abs=1e-3)


@pytest.mark.slow
def test_new_nodes_and_evaluations_use_the_ranker():
    network = planted(300, 1500, n_groups=30)
    project = nodeloom.Project(network)
    project.add(trained(network))
    project.add_nodes(pl.DataFrame({"source": ["new"] * 3, "target": ["0", "30", "60"]}))
    assert int(project.predict("new", top=1)["target"][0]) % 30 == 0
    values = [
        nodeloom.evaluate_links(network, {"mfdw": QUICK | {"ranker": on}}).value(
            "mfdw", None, "mrr"
        )
        for on in (False, True)
    ]
    assert values[1] > 1.05 * values[0]


def test_without_its_model_a_run_falls_back_on_cosines():
    record = trained(network := planted(60, 300)).record()
    scorer = replace(record, model="absent").embedding(network).predictor.scorer
    assert type(scorer).__name__ == "CosineScorer"


def test_between_two_types_it_adds_low_rank_features_and_ranks_either_end():
    pairs = np.c_[planted(200, 2000, n_groups=5, inside=1).links.ends]
    network = nodeloom.read(pl.DataFrame(pairs, ["user", "item"], orient="row"), kind="typed")
    run = trained(network)
    assert run.ranker[f"{RANKER_PREFIX}low_rank"].all()
    best = run.embedding().predict(["user:20", "item:180"], top=3)
    assert best["target_type"].to_list() == 3 * ["item"] + 3 * ["user"]
    assert all(int(other) % 5 == 0 for other in best["target"])
