"""Node classification: the protocol, its parts against scikit-learn, and predicted labels."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from labelling import with_attributes, with_labels
from networks import network_of, planted
from nodeloom import Run, embed
from nodeloom.classification import linear
from nodeloom.classification.predict import predict_unlabelled
from nodeloom.errors import SettingsError, TrainingError
from nodeloom.evaluation import node_classification as classify_module
from nodeloom.evaluation.loop import Candidate
from nodeloom.evaluation.metrics import label_metrics, top_classes
from nodeloom.evaluation.node_classification import classify
from nodeloom.evaluation.node_splits import NodeSplitConfig, random_split
from nodeloom.models.registry import MODELS
from nodeloom.network.links import Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.runs.imported import import_run
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end

N = 400
RNG = np.random.default_rng(0)
GROUPS = np.arange(N) % 4
ONE_EACH = GROUPS[:, None] == np.arange(4)
SEVERAL = ONE_EACH | (RNG.random((N, 4)) < 0.2)
PLAIN = planted(N, 1600, n_groups=4)
NETWORK = with_labels(PLAIN, GROUPS)
VECTORS = (RNG.standard_normal((N, 8)) + 2 * ONE_EACH @ np.eye(4, 8)).astype(np.float32)
QUICK = {"dim": 16, "threads": 1, "device": "cpu"}


def imported(vectors=VECTORS):
    return Candidate.from_run(import_run(vectors, PLAIN)[1])


def evaluated(network, models, **config):
    return run_to_end(classify(network, models, NodeSplitConfig(**config)))


def predict_labels(network, vectors):
    return run_to_end(predict_unlabelled(network, vectors, None))


def watch(monkeypatch, name):
    """Return a list that gains each network that the model is given."""
    model, seen = MODELS[name], []

    def prepare(network, settings, device):
        seen.append(network)
        return model.prepare(network, settings, device)

    monkeypatch.setitem(MODELS.built_in, name, replace(model, prepare=prepare))
    return seen


@pytest.mark.parametrize("several", [False, True])
def test_the_classifier_is_liblinears(several, monkeypatch):
    monkeypatch.setattr(linear, "_CELLS_PER_BATCH", 3 * N)
    members, rows = (SEVERAL if several else ONE_EACH), np.arange(N)
    loss = linear.loss_for(csr_array(members))
    weights = run_to_end(linear.fit(VECTORS, csr_array(members), rows, loss))
    found = run_to_end(linear.scores(VECTORS, rows, weights))
    peer = LogisticRegression(C=10, solver="liblinear") if several else LinearSVC(C=1)
    for scores, column in zip(found.T, members.T, strict=True):
        expected = peer.fit(normalize(VECTORS), column).decision_function(normalize(VECTORS))
        np.testing.assert_allclose(scores, expected, atol=0.02)


@pytest.mark.parametrize("truth", [ONE_EACH, SEVERAL], ids=["one", "several"])
def test_the_metrics_are_scikit_learns(truth):
    scores, n_labels = VECTORS[:, :4], truth.sum(axis=1)
    predicted = top_classes(scores, n_labels)
    expected = (-scores).argsort(axis=1).argsort(axis=1) < n_labels[:, None]
    np.testing.assert_array_equal(predicted.toarray(), expected)
    metrics, confusion = label_metrics(csr_array(truth), predicted)
    f1 = [f1_score(truth, expected, average=way) for way in ("micro", "macro")]
    assert metrics == pytest.approx((accuracy_score(truth, expected), *f1))
    np.testing.assert_allclose(confusion.sum(axis=1), truth.sum(axis=0))
    np.testing.assert_allclose(confusion.sum(axis=0), expected.sum(axis=0))
    if truth is ONE_EACH:
        counts = confusion_matrix(GROUPS, scores.argmax(axis=1))
        np.testing.assert_array_equal(confusion.toarray(), counts)


def test_splits_part_the_labelled_nodes_and_follow_the_seed():
    labelled = np.arange(0, 200, 2)
    split = random_split(labelled, 0.3, seed=1, repeat=0)
    assert (len(split.known), sorted([*split.known, *split.test])) == (30, list(labelled))
    assert list(random_split(labelled, 0.5, 1, 0).known[:30]) == list(split.known)
    for other in ((1, 1), (2, 0)):
        assert set(random_split(labelled, 0.3, *other).known) != set(split.known)
    assert [len(random_split(labelled, share, 0, 0).test) for share in (1e-9, 0.9999)] == [99, 1]


@pytest.mark.parametrize("membership", [ONE_EACH, SEVERAL], ids=["one", "several"])
def test_models_are_scored_beside_the_baselines(membership):
    network = with_labels(PLAIN, membership & (np.arange(N) < 300)[:, None])
    models = [Candidate("mfdw", QUICK), Candidate("mmdw", QUICK)]
    result = evaluated(network, models, shares=[0.5, 0.2], repeats=2)
    rows = json.loads(json.dumps(result.rows()))
    assert [(row["model"], row["share"], row["metric"]) for row in rows] == [
        (model, share, metric)
        for model in ("mfdw", "mmdw", "majority class", "label propagation", "degree alone")
        for share in (0.2, 0.5)
        for metric in ("accuracy", "micro_f1", "macro_f1")
    ]
    micro = {row["model"]: row["value"] for row in rows if row["metric"] == "micro_f1"}
    assert max(micro.pop("majority class"), micro.pop("degree alone")) + 0.2 < min(micro.values())
    first = result.outcomes[0]
    assert rows[0]["std"] == pytest.approx(abs(first.splits[0][0] - first.splits[1][0]) / 2)
    assert result.multilabel == (membership is SEVERAL)
    if membership is ONE_EACH:
        assert first.confusion.sum() == 2 * 240
        assert first.confusion.trace() / 480 == pytest.approx(rows[0]["value"])
    assert evaluated(network, models, shares=[0.5, 0.2], repeats=2).rows() == result.rows()


def test_progress_rises_in_small_steps():
    models = [Candidate("mfdw", QUICK), Candidate("mmdw", QUICK)]
    fractions = [step.fraction for step in classify(NETWORK, models, NodeSplitConfig([0.5], 4))]
    rises = np.diff([0, *fractions, 1])
    assert -1e-9 < rises.min() <= rises.max() < 0.1


def test_only_a_supervised_model_is_trained_for_each_split(monkeypatch):
    kept = [
        Candidate.from_run(Run(NETWORK, model, **QUICK).record(), f"kept {model}")
        for model in ("mfdw", "mmdw")
    ]
    seen = {name: watch(monkeypatch, name) for name in ("mfdw", "mmdw")}
    models = [Candidate("mfdw", QUICK), *kept]
    evaluated(NETWORK, models, shares=[0.25], repeats=3, seed=5)
    assert len(seen["mfdw"]) == 1
    assert [list(network.nodes.labels.nodes) for network in seen["mmdw"]] == [
        sorted(random_split(np.arange(N), 0.25, 5, repeat).known) for repeat in range(3)
    ]


def test_a_supervised_model_never_sees_the_test_labels(monkeypatch):
    seen, test = watch(monkeypatch, "mmdw"), np.arange(0, N, 3)
    scrambled = GROUPS.copy()
    scrambled[test] = np.random.default_rng(1).integers(5, size=len(test))
    results = []
    for groups in (GROUPS, scrambled):
        network = with_attributes(with_labels(PLAIN, groups), copy=groups, age=np.arange(N))
        results.append(evaluated(network, [Candidate("mmdw", QUICK)], test=test).outcomes[0])
    for network in seen:
        assert not np.isin(test, network.nodes.labels.nodes).any()
        assert not network.nodes.attributes
    assert seen[0].nodes.labels.classes.names == seen[1].nodes.labels.classes.names
    np.testing.assert_array_equal(
        *(embed(network, "mmdw", **QUICK).vectors for network in seen[:2])
    )
    assert results[0].mean.accuracy > 0.9
    assert results[1].mean.accuracy < 0.35
    assert results[0].share == pytest.approx(2 / 3, abs=0.01)


def test_label_propagation_follows_the_heavier_path_or_else_the_majority():
    path = network_of([(0, 1), (1, 2), (2, 3), (1, 3)], [9, 1, 5, -99], n_nodes=6)
    result = evaluated(with_labels(path, [0, 0, 1, 1, 1, 1]), [], test=[1, 2, 4])
    majority, propagation, _ = result.outcomes
    np.testing.assert_array_equal(majority.confusion, [[0, 1], [0, 2]])
    np.testing.assert_array_equal(propagation.confusion, [[1, 0], [0, 2]])


def test_labels_spread_through_hyperedges():
    sets = Hyperedges(np.array([0, 3, 6]), np.arange(6, dtype=np.int32), np.ones(2))
    network = with_labels(Network(Nodes(np.array(list("abcdef"), object)), sets), np.arange(6) // 3)
    assert evaluated(network, [], test=[1, 2, 4]).outcomes[1].mean == (1, 1, 1)


def test_a_huge_task_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(linear, "MAX_FITTED", 50)
    monkeypatch.setattr(classify_module, "_MAX_SCORES", 4 * 70)
    result = evaluated(NETWORK, [imported()], shares=[0.5], repeats=1)
    assert result.outcomes[0].confusion.sum() == 70
    assert re.search(r"fitted to 50 known.*sample of 70 test", " ".join(result.notes))


@pytest.mark.parametrize(
    ("models", "config", "message"),
    [
        ([], {"shares": [50]}, "between 0 and 1"),
        ([], {"repeats": 0}, "1 to 1,000 splits"),
        ([], {"test": []}, "No test node has a label"),
        ([], {"test": range(N)}, "none is left to learn from"),
        ([Candidate("mfdw"), Candidate("MFDW")], {}, "listed twice"),
        ([Candidate("mfdw"), Candidate("mmdw", {"bais": 1})], {}, "Did you mean bias"),
    ],
)
def test_an_impossible_request_is_refused_before_any_work(models, config, message):
    with pytest.raises(SettingsError, match=message):
        next(classify(NETWORK, models, NodeSplitConfig(**config)))


@pytest.mark.parametrize("network", [PLAIN, with_labels(PLAIN, 0 * GROUPS)])
def test_without_two_classes_it_says_how_to_add_labels(network):
    with pytest.raises(TrainingError, match=r"two classes.*--labels"):
        next(classify(network, [Candidate("mfdw")]))
    with pytest.raises(TrainingError, match=r"two classes.*--labels"):
        predict_labels(network, VECTORS)


@pytest.mark.parametrize("membership", [ONE_EACH, SEVERAL], ids=["one", "several"])
def test_unlabelled_nodes_get_a_label_and_a_fair_confidence(membership):
    network = with_labels(PLAIN, membership & (np.arange(N) < 200)[:, None])
    found = predict_labels(network, VECTORS)
    assert list(found.nodes) == list(range(200, N))
    right, sure = membership[found.nodes, found.classes.codes], found.confidence > 0.8
    assert right.mean() > 0.7
    assert found.confidence.mean() == pytest.approx(right.mean(), abs=0.07)
    assert right[sure].mean() > right[~sure].mean() + 0.1


def test_prediction_takes_two_labels_or_all():
    two = predict_labels(with_labels(PLAIN, [0, 1] + [-1] * (N - 2)), VECTORS)
    assert 0.5 <= two.confidence.min() <= two.confidence.max() < 0.9
    assert len(predict_labels(NETWORK, VECTORS).nodes) == 0


def test_a_kept_run_that_read_attributes_is_trained_anew():
    """Its features may be what the user has since chosen as the labels."""
    network = with_attributes(PLAIN, group=GROUPS, age=np.arange(N))
    kept = [Candidate.from_run(Run(network, name, **QUICK).record()) for name in ("tadw", "mfdw")]
    notes = evaluated(with_labels(network, GROUPS), kept, shares=[0.5], repeats=1).notes
    assert [note.split()[0] for note in notes if note.code == "retrained"] == ["tadw"]


def test_vectors_of_another_network_are_refused():
    with pytest.raises(SettingsError, match="each of its 400 nodes"):
        predict_labels(NETWORK, VECTORS[1:])


def test_labels_from_a_selection_are_noticed_by_their_code():
    network = replace(NETWORK, notes=(Note("labels-from-selection", "Any words."),))
    (note,) = evaluated(network, [], repeats=1).notes
    assert note.code == "labels-from-selection" and "drawn on a map" in note
