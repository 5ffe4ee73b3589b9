import networkx
import numpy as np
import polars as pl
import pytest

import nodeloom
from nodeloom.errors import SettingsError
from nodeloom.evaluation.link_ranking import (
    RankEvaluator,
    RankingBatch,
    rank_batch,
    rank_metrics,
    ranking_batches,
)
from nodeloom.evaluation.links import LinkSplitConfig, evaluate_links
from nodeloom.evaluation.loop import Candidate
from nodeloom.models.base import TrainedModel
from nodeloom.models.registry import MODELS
from nodeloom.models.scorers import CosineScorer
from nodeloom.models.settings import Settings
from nodeloom.network.adjacency import index_relations
from nodeloom.utils.progress import run_to_end, run_with_callback

QUICK = {"dim": 16, "threads": 1, "device": "cpu"}


@pytest.fixture(scope="module")
def caves():
    return nodeloom.read(networkx.relaxed_caveman_graph(12, 10, 0.05, seed=0))


def test_ranking_by_degree_matches_a_count_by_hand(write):
    # In-degrees: x 3, y 2, z 2, w 1, v 1. Users are of another type, so never negatives.
    rows = "a,x b,x c,x a,y b,y b,z c,z d,w d,v"
    network = nodeloom.read(write("user,item\n" + rows.replace(" ", "\n")), kind="typed")
    result = nodeloom.evaluate_links(network, [], write("user,item\nd,y\nc,w\nc,v\n", "test.csv"))
    # d-y meets x and the tie z: rank 2.5. c-w and c-v meet y alone, and not each other: rank 2.
    assert (result.models[0], result.tested) == ("degree", {"link": 3})
    found = {row["metric"]: row["value"] for row in result.rows() if row["model"] == "degree"}
    assert (found["hits@1"], found["hits@10"]) == (0, 1)
    assert found["mrr"] == pytest.approx((1 / 2.5 + 1 / 2 + 1 / 2) / 3)
    assert found["rank_auc"] == pytest.approx(0.25 / 3)


def test_metrics_match_a_count_by_hand():
    class Given:
        def table(self, sources, targets, relation):
            return np.float32([[5, 1, 1, 3, 0], [2, 2, 9, 0, 2]])[sources][:, targets]

    is_negative = np.array([[False, True, True], [True, True, False]])
    batch = RankingBatch(np.int32([0, 1]), np.int32([3, 4]), np.int32([0, 1, 2]), is_negative)
    # The edges score 3 and 2. The first beats 1 and 1, and the second ties with 2 and 2.
    assert rank_metrics(*rank_batch(Given(), batch, 0)) == pytest.approx(
        {"hits@1": 0.5, "hits@10": 1, "hits@50": 1, "mrr": 0.75, "rank_auc": 0.75, "auc": 0.875},
        abs=0.01,
    )


def test_an_edge_that_scores_nan_is_last_by_every_metric():
    class Given:
        def table(self, sources, targets, relation):
            return np.float32([[1, 2, np.nan]])

    batch = RankingBatch(np.int32([3]), np.int32([2]), np.int32([0, 1]), np.ones((1, 2), bool))
    metrics = rank_metrics(*rank_batch(Given(), batch, 0))
    assert (metrics["hits@1"], metrics["rank_auc"], metrics["auc"]) == (0, 0, 0)


@pytest.mark.parametrize("negatives", [7, 60, 5000])
def test_negatives_are_as_many_as_asked_and_never_linked(caves, negatives):
    edges, nodes = caves.links, np.arange(caves.n_nodes, dtype=np.int32)
    graph = networkx.Graph(zip(edges.sources.tolist(), edges.targets.tolist(), strict=True))
    rng = np.random.default_rng(0)
    drawn = list(
        ranking_batches(edges.sources, edges.targets, nodes, index_relations(caves), negatives, rng)
    )
    assert sum(len(batch.sources) for batch in drawn) == caves.n_edges
    for batch in drawn:
        for source, mask in zip(batch.sources, batch.is_negative, strict=True):
            free, chosen = set(networkx.non_neighbors(graph, source)), set(batch.pool[mask])
            assert chosen <= free and len(chosen) == min(negatives, len(free))


def test_the_default_scorer_follows_its_formula(write):
    network = nodeloom.read(write("source,target\na,b\na,c\na,d\nb,c\n"))
    vectors = np.float32([[2, 0], [0, 1], [0, -1], [-2, 0]]) + 5
    scorer = CosineScorer(TrainedModel(network, Settings(), vectors, {}))
    sources, targets = np.int32([0, 1]), np.int32([3, 3])
    expected = [-24 / 2**0.5 + np.log(4 * 2), np.log(3 * 2)]
    assert scorer.pairs(sources, targets, 0) == pytest.approx(expected)
    assert scorer.table(sources, targets, 0)[:, 0] == pytest.approx(expected)


def test_models_beat_degree_where_there_are_groups(caves):
    steps = []
    work = evaluate_links(caves, [Candidate("mfdw", QUICK), Candidate("line", QUICK)])
    result = run_with_callback(work, lambda step: steps.append(step.fraction))
    assert result.models == ["mfdw", "line", *result.baselines]
    assert result.baselines == [
        "degree",
        "resource allocation",
        "Adamic-Adar",
        "L3",
        "personalised PageRank",
    ]
    assert min(result.value("mfdw"), result.value("line")) > 0.8 > 0.3 > result.value("degree")
    assert steps == sorted(steps) and steps[0] == 0 and 0.8 < steps[-1] <= 1


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_every_model_is_evaluated(model):
    graph = networkx.karate_club_graph()
    networkx.set_node_attributes(graph, dict(graph.degree), "size")
    network = nodeloom.read(graph, label_column="club")
    assert 0.3 < nodeloom.evaluate_links(network, {model: QUICK}).value(model, metric="auc") <= 1


def test_a_saved_run_is_scored_as_it_is_only_against_given_edges(caves, monkeypatch):
    run, trained_on = nodeloom.Run(caves, "mfdw", **QUICK), []
    list(run.train())
    saved = [Candidate.from_run(run.record())]

    def spy(network, *model, **settings):
        trained_on.append(network.n_edges)
        return nodeloom.Run(network, *model, **settings)

    monkeypatch.setattr("nodeloom.evaluation.loop.Run", spy)
    test = nodeloom.read(networkx.Graph([(0, 55), (1, 77)]))
    assert run_to_end(evaluate_links(caves, saved, LinkSplitConfig(test=test))).tested == {
        "link": 2
    }
    assert trained_on == []
    assert "trained anew" in " ".join(run_to_end(evaluate_links(caves, saved)).notes)
    assert trained_on == [caves.n_edges - round(0.2 * caves.n_edges)]


@pytest.mark.slow
def test_each_of_200_relations_is_reported_with_their_mean():
    source, target, relation = np.random.default_rng(0).integers(200, size=(3, 10_000))
    frame = pl.DataFrame({"head": source, "relation": relation, "tail": target})
    result = nodeloom.evaluate_links(frame, [])
    rows = [row for row in result.rows() if (row["model"], row["metric"]) == ("degree", "mrr")]
    mrr = {row["relation"]: row["value"] for row in rows}
    assert len(result.relations) == 200
    assert mrr.pop("mean") == pytest.approx(np.mean(list(mrr.values())))


def test_refusals(caves):
    with pytest.raises(SettingsError, match="nothing to rank"):
        nodeloom.evaluate_links(networkx.complete_graph(6))
    with pytest.raises(SettingsError, match="listed twice"):
        nodeloom.evaluate_links(caves, ["line", "line"])
    with pytest.raises(SettingsError, match="no setting"):
        next(evaluate_links(caves, [Candidate("line"), Candidate("mfdw", {"colour": 1})]))


@pytest.mark.parametrize("has_relations", [False, True])
def test_a_split_by_pair_has_no_negative_that_could_not_have_been_held_out(has_relations):
    ends = np.random.default_rng(0).integers([40, 2, 40], size=(500, 3)).astype(str)
    edges = pl.DataFrame(ends, ["source", "relation", "target"], orient="row")
    network = nodeloom.read(edges if has_relations else edges.drop("relation"), directed=True)
    holdout = LinkSplitConfig().split(network)
    linked = np.zeros((40, 40), np.float32)
    linked[holdout.training.links.sources, holdout.training.links.targets] = 1

    class LinkedFirst:
        def table(self, sources, targets, relation):
            return (linked + linked.T)[np.ix_(sources, targets)]

    figures = run_to_end(RankEvaluator(holdout, 0).measure(LinkedFirst(), 0))
    assert {metrics["rank_auc"] for metrics in figures.values()} == {0.5}
