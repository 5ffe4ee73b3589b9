"""The evaluation loop: baselines as methods, and runs that have no model or were warm-started."""

from dataclasses import replace

import networkx
import numpy as np
import polars as pl
import pytest

import nodeloom
from labelling import with_labels
from networks import planted
from nodeloom import Run
from nodeloom.errors import NoEvidenceWarning, SettingsError
from nodeloom.evaluation.baselines import LINK_BASELINES, Baseline
from nodeloom.evaluation.link_splits import LinkSplitConfig
from nodeloom.evaluation.links import evaluate_links, reconstruct
from nodeloom.evaluation.loop import Candidate
from nodeloom.evaluation.node_classification import classify
from nodeloom.evaluation.node_splits import NodeSplitConfig
from nodeloom.models.evidence import Gap
from nodeloom.runs.imported import import_run
from nodeloom.utils.progress import run_to_end
from sets import mixed_sets

N = 200
GROUPS = np.arange(N) % 4
NETWORK = with_labels(planted(N, 900, n_groups=4, inside=0.95), GROUPS)
VECTORS = (np.eye(4, 8)[GROUPS] + np.random.default_rng(0).normal(0, 0.1, (N, 8))).astype("f4")
# The first 20 nodes have no vector.
PARTIAL = {str(node): VECTORS[node] for node in range(20, N)}
QUICK = {"dim": 8, "threads": 1, "device": "cpu"}
ONE_SPLIT = NodeSplitConfig([0.5], 1)
NEW_EDGES = nodeloom.read(networkx.Graph([(node, node + 4) for node in range(20, 120)]))


def codes(results):
    return [note.code for note in results.notes]


def imported(vectors=VECTORS, network=NETWORK):
    return Candidate.from_run(import_run(vectors, network)[1])


def absent_plugin(model="mfdw"):
    run = Run(NETWORK, model, **QUICK)
    list(run.train())
    return Candidate.from_run(replace(run.record(), model="gone"))


def test_one_line_adds_a_baseline_to_both_protocols(monkeypatch):
    class SameGroup:
        def table(self, sources, targets, relation):
            return (GROUPS[sources, None] == GROUPS[targets]).astype(np.float32)

    monkeypatch.setitem(LINK_BASELINES, "group", Baseline(lambda _: SameGroup(), ("undirected",)))
    for protocol in ("sampled", "filtered"):
        results = run_to_end(evaluate_links(NETWORK, [], LinkSplitConfig(protocol=protocol)))
        assert results.models == results.baselines and "group" in results.baselines
        assert results.value("group", metric="hits@50") > 0.8


def test_a_candidate_that_trains_itself_gets_only_each_splits_training_data():
    given = []

    def train(network):
        given.append(network)
        yield 0.5
        return import_run(VECTORS, network)[1]

    candidate = Candidate("own", train=train)
    results = run_to_end(evaluate_links(NETWORK, [candidate]))
    assert [network.n_edges for network in given] == [NETWORK.n_edges - results.tested["link"]]
    assert list(results.training_seconds) == ["own"]
    given.clear()
    run_to_end(classify(NETWORK, [candidate], NodeSplitConfig([0.25], 2)))
    first, second = (set(network.nodes.labels.nodes) for network in given)
    assert len(first) == len(second) == N / 4 and first != second


@pytest.mark.parametrize("candidate", [imported, absent_plugin])
def test_fixed_vectors_are_classified_as_they_are_with_a_caveat(candidate):
    results = run_to_end(classify(NETWORK, [candidate()], ONE_SPLIT))
    assert results.outcomes[0].mean.accuracy > 0.9
    assert codes(results) == ["leak-unknown"]


def test_fixed_vectors_that_are_known_to_have_seen_the_labels_are_refused():
    with pytest.raises(SettingsError, match=r'has seen the test labels.*"gone" is not installed'):
        run_to_end(classify(NETWORK, [absent_plugin("mmdw")], ONE_SPLIT))


def test_nodes_without_a_vector_are_left_out_for_every_method():
    results = run_to_end(classify(NETWORK, [imported(PARTIAL)], ONE_SPLIT))
    assert {outcome.confusion.sum() for outcome in results.outcomes} == {90}
    assert "Left out 20 labelled nodes without a vector." in results.notes
    with pytest.raises(SettingsError, match="Fewer than two labelled nodes have a vector"):
        run_to_end(classify(NETWORK, [imported({"0": VECTORS[0]})]))


@pytest.mark.parametrize(
    ("candidate", "cause"), [(imported, "were imported"), (absent_plugin, "not installed")]
)
def test_fixed_vectors_are_tested_only_on_edges_that_the_network_lacks(candidate, cause):
    fixed = candidate()
    with pytest.raises(SettingsError, match=f"seen the test rows.*{cause}"):
        run_to_end(evaluate_links(NETWORK, [fixed]))
    with pytest.raises(SettingsError, match="also among the training edges"):
        run_to_end(evaluate_links(NETWORK, [fixed], LinkSplitConfig(test=NETWORK)))
    results = run_to_end(evaluate_links(NETWORK, [fixed], LinkSplitConfig(test=NEW_EDGES)))
    assert results.value(fixed.name, metric="auc") > 0.8 and "leak-unknown" in codes(results)


def test_a_run_that_would_leak_does_not_stop_the_others():
    results = run_to_end(evaluate_links(NETWORK, [imported(), Candidate("mfdw", QUICK)]))
    assert results.models == ["mfdw", *results.baselines] and "run-not-evaluated" in codes(results)


def test_fixed_vectors_reconstruct():
    results = run_to_end(reconstruct(NETWORK, [imported(PARTIAL)]))
    assert results.value("imported") > 0.8 > results.value("degree")
    assert codes(results)[-1:] == ["nodes-without-vectors"] and "leak-unknown" not in codes(results)


def test_fixed_vectors_are_tested_only_on_hyperedges_that_the_network_lacks():
    rows = list({frozenset(row): row for row in mixed_sets()}.values())
    network = nodeloom.read(pl.DataFrame({"members": rows[20:]}))
    vectors = {name: np.eye(6)["abcdef".index(name[0])] for name in network.nodes.ids}

    def evaluated(test_rows):
        test = nodeloom.read(pl.DataFrame({"members": test_rows}))
        fixed = imported(vectors, network)
        return run_to_end(evaluate_links(network, [fixed], LinkSplitConfig(test=test)))

    assert evaluated([*rows[:20], ["a0", "a1", "stranger"]]).value("imported") > 0.8
    with pytest.raises(SettingsError, match="test rows that the network also has"):
        evaluated(rows[:30])


@pytest.mark.parametrize(("evaluation", "config"), [(classify, ONE_SPLIT), (evaluate_links, None)])
def test_a_warm_started_run_is_retrained_cold(evaluation, config):
    warm = Candidate.from_run(Run(NETWORK, "mfdw", init=VECTORS, **QUICK).record())
    cold = Candidate("mfdw", QUICK)
    found, expected = (
        run_to_end(evaluation(NETWORK, [replace(candidate, settings=QUICK)], config))
        for candidate in (warm, cold)
    )
    assert found.rows() == expected.rows()
    assert {"retrained", "retrained-cold"} <= set(codes(found))


def test_a_node_without_a_vector_has_no_evidence():
    embedding = imported(PARTIAL).record.embedding(NETWORK)
    assert embedding.evidence.gaps.tolist() == [Gap.NO_VECTOR] * 20 + [Gap.NONE] * 180
    with pytest.warns(NoEvidenceWarning, match="no vector in this run"):
        assert embedding.predict("3").is_empty()
    assert embedding.predict("30", top=N)["target"].cast(int).min() >= 20


def test_without_edges_every_node_with_a_vector_has_evidence():
    network, record = import_run(VECTORS, None, range(N))
    network = with_labels(network, np.where(np.arange(N) < 100, GROUPS, -1))
    embedding = record.embedding(network)
    assert embedding.evidence.placed.all()
    assert embedding.predict_labels()["101"][0] == "class1"
    assert set(embedding.predict("5")["target"].cast(int) % 4) == {1}
    results = run_to_end(classify(network, [Candidate.from_run(record)], ONE_SPLIT))
    assert results.outcomes[0].mean.accuracy > 0.9 and results.baselines == ["majority class"]
    for evaluation in (evaluate_links, reconstruct):
        with pytest.raises(SettingsError, match="no edges"):
            run_to_end(evaluation(network, [Candidate.from_run(record)]))


@pytest.mark.parametrize("meaning", ["absolute", "unweighted"])
@pytest.mark.parametrize("measure", [nodeloom.classify, nodeloom.evaluate_links])
def test_baselines_read_negative_weights_as_the_models_do(measure, meaning):
    negated = replace(NETWORK, links=replace(NETWORK.links, weights=-NETWORK.links.weights))
    models = {"mfdw": {"dim": 4, "rounds": 2, "threads": 1, "negative_weights": meaning}}
    assert measure(negated, models).rows() == measure(NETWORK, models).rows()
