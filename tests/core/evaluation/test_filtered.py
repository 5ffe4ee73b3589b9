"""The filtered protocol, top lists, completion and validation, against counts in plain Python."""

from itertools import combinations
from pathlib import Path

import networkx
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import ndcg_score

import nodeloom
from nodeloom.errors import SettingsError
from nodeloom.evaluation.completion import Completion
from nodeloom.evaluation.full_ranking import FilteredEvaluator
from nodeloom.evaluation.link_splits import LinkSplitConfig
from nodeloom.evaluation.validation import LinkValidation
from nodeloom.utils.progress import run_to_end
from sets import as_sets, mixed_sets, tagging

DATA = Path(__file__).parents[4] / "shared" / "data"


class Given:
    """Has a table of scores for each relation, with many ties unless there are many `levels`."""

    def __init__(self, network, levels=5):
        shape = len(network.relation_names), network.n_nodes, network.n_nodes
        self.scores = np.random.default_rng(0).integers(levels, size=shape).astype(np.float32)

    def table(self, sources, targets, relation):
        return self.scores[relation][np.ix_(sources, targets)]


def triples(network):
    edges = network.links
    return {*zip(edges.sources.tolist(), edges.codes.tolist(), edges.targets.tolist(), strict=True)}


def rank(scores, answer, rivals):
    return 1 + sum((scores[v] > scores[answer]) + (scores[v] == scores[answer]) / 2 for v in rivals)


def measured(holdout, scorer):
    return run_to_end(FilteredEvaluator(holdout).measure(scorer, 0))


def graph_of(rows):
    frame = pl.DataFrame(rows, ["head", "relation", "tail"], orient="row")
    return nodeloom.read(frame.cast(pl.String), directed=True)


def ratings(seed=0):
    users, items = np.random.default_rng(seed).integers([20, 60], size=(700, 2)).T
    return nodeloom.read(pl.DataFrame({"user": users, "item": items}), kind="typed")


def test_triples_are_ranked_at_both_ends_among_all_entities():
    rows = np.unique(np.random.default_rng(0).integers([25, 3, 25], size=(500, 3)), axis=0)
    rows = np.random.default_rng(0).permutation(rows).tolist()
    unseen = [[99, 0, 1], [1, 7, 2]]
    network, valid, test = (
        graph_of(rows[120:]),
        graph_of(rows[:60]),
        graph_of(rows[60:120] + unseen),
    )
    holdout = LinkSplitConfig(test=test, protocol="filtered", filters=[valid]).split(network)
    scorer, known, ranks = Given(network), set().union(*map(triples, holdout.known)), []
    assert len(known) == len(rows) and holdout.test.links.is_loop.any()
    for h, r, t in triples(holdout.test):
        ranks += [rank(scorer.scores[r, h], t, (v for v in range(25) if (h, r, v) not in known))]
        ranks += [rank(scorer.scores[r, :, t], h, (v for v in range(25) if (v, r, t) not in known))]
    ranks, figures = np.array([*ranks, *[25 / 2] * 4]), measured(holdout, scorer)
    expected = {f"hits@{k}": np.mean(ranks <= k) for k in (1, 3, 10, 50)}
    assert figures["all"] == pytest.approx(expected | {"mrr": np.mean(1 / ranks)})
    assert figures["7"]["mrr"] == 2 / 25


@pytest.mark.parametrize("directed", [False, True])
def test_plain_edges_are_ranked_among_the_nodes_without_such_an_edge(directed):
    network = nodeloom.read(networkx.gnm_random_graph(40, 500, seed=0, directed=directed))
    holdout = LinkSplitConfig(0.6, protocol="filtered").split(network)
    scorer, known, ranks = Given(network), triples(network), []
    (scores,) = scorer.scores
    if not directed:
        scores += scores.T
        known |= {(t, r, s) for s, r, t in known}
    for s, _, t in triples(holdout.test):
        ranks += [rank(scores[s], t, (v for v in range(40) if v != s and (s, 0, v) not in known))]
        ranks += [rank(scores.T[t], s, (v for v in range(40) if v != t and (v, 0, t) not in known))]
    assert measured(holdout, scorer)["all"]["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))


def test_top_lists_match_their_definitions_in_both_protocols():
    network = ratings()
    holdout = LinkSplitConfig(0.6, protocol="filtered").split(network)
    scorer, recalls, gains = Given(network, levels=1 << 23), [], []
    trained, test = triples(holdout.training), triples(holdout.test)
    for user in {user for user, _, _ in test}:
        items = [v for v in np.unique(network.links.targets) if (user, 0, v) not in trained]
        truth, scores = (
            np.array([(user, 0, v) in test for v in items]),
            scorer.scores[0, user, items],
        )
        recalls.append(truth[np.argsort(-scores)[:20]].sum() / truth.sum())
        gains.append(ndcg_score([truth], [scores], k=20))
    figures = measured(holdout, scorer)["all"]
    assert figures["recall@20"] == pytest.approx(np.mean(recalls))
    assert figures["ndcg@20"] == pytest.approx(np.mean(gains))
    sampled, filtered = (
        nodeloom.evaluate_links(network, [], protocol=name) for name in ("sampled", "filtered")
    )
    assert sampled.value("item-kNN", None, "ndcg@20") == filtered.value(
        "item-kNN", "all", "ndcg@20"
    )


def test_only_a_sampled_figure_says_that_it_does_not_compare():
    for protocol, relations in (("sampled", {"link"}), ("filtered", {"link", "all"})):
        result = nodeloom.evaluate_links(networkx.karate_club_graph(), [], protocol=protocol)
        is_sampled = "sampled-protocol" in [note.code for note in result.notes]
        assert is_sampled == (protocol == "sampled") and result.protocol == protocol
        assert {row["relation"] for row in result.rows()} == relations


@pytest.mark.parametrize("protocol", ["sampled", "filtered"])
def test_a_filter_takes_true_edges_out_of_the_wrong_answers(protocol):
    def edges(text):
        return pl.DataFrame(
            [pair.split("-") for pair in text.split()], ["source", "target"], orient="row"
        )

    network, test = edges("hub-b hub-c hub-d a-b e-c"), edges("a-c")
    without, with_filter = (
        nodeloom.evaluate_links(network, [], test, protocol=protocol, filter=given)
        for given in (None, edges("hub-a c-stranger"))
    )
    assert with_filter.value("degree", metric="mrr") > without.value("degree", metric="mrr")
    with pytest.raises(SettingsError, match="No edge to filter by fits"):
        nodeloom.evaluate_links(network, [], test, protocol=protocol, filter=edges("x-y"))


def test_a_test_edge_with_an_isolated_end_is_left_out_of_a_plain_network():
    graph = networkx.path_graph(6)
    graph.add_node(6)
    test = networkx.Graph([(0, 2), (0, 6), (0, 7)])
    assert nodeloom.evaluate_links(graph, [], test, protocol="filtered").tested == {"link": 1}


def test_a_relation_named_all_stays_apart():
    rows = np.random.default_rng(0).integers([20, 2, 20], size=(200, 3)).tolist()
    network = graph_of([(str(h), ["all", "some"][r], str(t)) for h, r, t in rows])
    result = nodeloom.evaluate_links(network, [], protocol="filtered")
    assert set(result.relations) == {"all_", "some"}
    mrrs = [result.value("degree", relation, "mrr") for relation in result.relations]
    expected = np.average(mrrs, weights=list(result.tested.values()))
    assert result.value("degree", "all", "mrr") == pytest.approx(expected)
    with pytest.raises(SettingsError, match="no protocol"):
        nodeloom.evaluate_links(network, [], protocol="raw")


@pytest.mark.parametrize("source", [tagging(), pl.DataFrame({"members": mixed_sets()})])
def test_a_hidden_member_is_ranked_within_its_type_among_the_wrong_answers(source):
    network = nodeloom.read(source, kind="hyper")
    holdout, types = LinkSplitConfig(0.05).split(network), network.nodes.type_codes
    scores, known = np.arange(network.n_nodes) % 7, set(as_sets(network.links))

    class ByNumber:
        def completions(self, members, candidates):
            return np.float32(scores[candidates])

    def rivals(given, hidden):
        others = set(np.flatnonzero(types == types[hidden]).tolist()) - given
        return [node for node in others if given | {node} not in known]

    completion, rows = Completion(holdout, 0), as_sets(holdout.test.links)
    assert completion.n_tested == sum(len(row) > 2 for row in rows) and not completion.is_sampled
    for row, ranks in zip(completion.rows, run_to_end(completion.rank(ByNumber())), strict=True):
        expected = [rank(scores, node, rivals(rows[row] - {node}, node)) for node in rows[row]]
        assert sorted(ranks) == sorted(expected)
    few = Completion(holdout, 0, max_hyperedges=3, max_candidates=2)
    assert few.is_sampled and np.max(run_to_end(few.rank(ByNumber()))) <= 3


@pytest.mark.parametrize(
    ("make", "metric", "baselines"),
    [
        (lambda: nodeloom.read(networkx.les_miserables_graph()), "mrr", {"L3", "Adamic-Adar"}),
        (ratings, "ndcg@20", {"popularity", "item-kNN"}),
        (
            lambda: graph_of([(a, (a + b) % 3, b) for a, b in combinations(range(16), 2)]),
            "mrr",
            {"rule counting"},
        ),
        (lambda: nodeloom.read(tagging(), kind="hyper"), "mrr", {"co-occurrence"}),
        (
            lambda: nodeloom.read(
                pl.DataFrame({"members": [*map(list, combinations("abcdefghijklmnopqr", 2))]}),
                kind="hyper",
            ),
            "mrr",
            {"co-occurrence"},
        ),
    ],
)
def test_validation_asks_every_scorer_the_same_few_queries(make, metric, baselines):
    network = make()
    validation = LinkValidation(network, max_queries=5)
    assert validation.metric == metric and baselines <= set(validation.baselines)
    n_held = len(validation.held_out.weights)
    assert validation.training.n_edges + n_held == network.n_edges
    assert 0 < len(validation.unasked.weights) < n_held
    for build in validation.baselines.values():
        first, second = (run_to_end(validation.measure(build())) for _ in range(2))
        assert (
            len(first) == 5
            and (first == second).all()
            and (first >= 0).all()
            and (first <= 1).all()
        )


@pytest.mark.slow
@pytest.mark.skipif(not DATA.exists(), reason="needs the shared data")
def test_item_knn_and_popularity_reach_their_known_figures():
    network = nodeloom.read(DATA / "movie-ratings" / "train.csv", kind="typed")
    result = nodeloom.evaluate_links(network, [], DATA / "movie-ratings" / "test.csv")
    for model, expected in (("popularity", (0.168, 0.211)), ("item-kNN", (0.289, 0.355))):
        found = [result.value(model, metric=metric) for metric in ("recall@20", "ndcg@20")]
        assert found == pytest.approx(expected, abs=0.002)


def test_returned_edges_are_named_and_meet_a_baseline_that_sees_them():
    network = nodeloom.read(
        networkx.gnm_random_graph(100, 400, seed=0).to_directed(), directed=True
    )
    training = triples(LinkSplitConfig(protocol="filtered").split(network).training)
    n_returned = sum((t, r, s) in training for s, r, t in triples(network) - training)
    result = nodeloom.evaluate_links(network, [], protocol="filtered")
    (note,) = (note for note in result.notes if note.code == "test-pairs-linked")
    assert f" {n_returned} test edges" in note
    assert result.value("rule counting", metric="hits@1") == pytest.approx(n_returned / 160)
