"""Label review: its closed forms against refitting, and the queue in the library."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import nodeloom
from networks import planted_pairs
from nodeloom.classification.linear import features_of
from nodeloom.classification.review import LabelAdvisor
from nodeloom.errors import SettingsError
from nodeloom.models.evidence import Evidence
from nodeloom.models.labels import leaking_attributes
from nodeloom.utils.progress import run_to_end


def advisor(vectors, classes, components=None):
    """A class of -1 is no label, and a component of -1 no evidence."""
    known, zeros = np.flatnonzero(classes >= 0), np.zeros(len(classes), np.int32)
    shape = len(classes), classes.max() + 1
    membership = csr_array((np.ones(len(known), bool), (known, classes[known])), shape=shape)
    evidence = Evidence(zeros if components is None else components, zeros.astype(np.uint8))
    return LabelAdvisor(vectors, membership, evidence)


def blobs(rng, n_groups, size, spread):
    groups = np.repeat(np.arange(n_groups), size)
    noise = spread * rng.normal(size=(len(groups), 8))
    return (np.eye(8)[groups] + noise).astype(np.float32), groups


@pytest.mark.parametrize("seed", range(4))
def test_doubts_are_those_of_refitting_without_each_label(seed):
    vectors, classes = blobs(np.random.default_rng(seed), 3, 20, 0.6)
    features, targets = features_of(vectors, np.arange(60)), 2 * np.eye(3)[classes] - 1
    expected = []
    for row in range(60):
        x, y = np.delete(features, row, 0), np.delete(targets, row, 0)
        scores = features[row] @ np.linalg.solve(x.T @ x + np.eye(9) / 2, x.T @ y)
        if scores.max() > 0 > scores[classes[row]]:
            expected.append((scores[classes[row]] - scores.max(), row, scores.argmax()))
    doubts = run_to_end(advisor(vectors, classes).doubtful(60, np.ones(60, bool)))
    assert expected and list(zip(*doubts, strict=True)) == [each[1:] for each in sorted(expected)]


@pytest.mark.parametrize("seed", range(4))
def test_without_labels_each_group_is_asked_about_before_any_twice(seed):
    vectors, groups = blobs(np.random.default_rng(seed), 6, 30, 0.05)
    asked = advisor(vectors, np.full(180, -1)).most_informative(6, np.ones(180, bool))
    assert sorted(groups[run_to_end(asked)]) == list(range(6))


def test_only_open_nodes_with_evidence_are_asked_about_and_each_once():
    vectors, groups = blobs(np.random.default_rng(0), 2, 10, 0.3)
    rows = np.arange(20)
    found = advisor(vectors, np.where(rows % 5, -1, groups), np.where(rows == 1, -1, 0))
    asked = run_to_end(found.most_informative(99, rows != 2))
    assert sorted(asked) == [row for row in range(3, 20) if row % 5]


@pytest.fixture
def project(write):
    """Three groups, of which half the nodes have a label. That of n0 is wrong."""
    edges = "".join(f"n{a},n{b}\n" for a, b in planted_pairs(90, 900, n_groups=3, inside=0.95))
    labels = "".join(f"n{node},g{(node or 1) % 3}\n" for node in range(45))
    files = write(f"source,target\n{edges}"), write(f"id,label\n{labels}", "labels.csv")
    project = nodeloom.Project(nodeloom.read(*files))
    run = nodeloom.Run(project.network, dim=8, threads=1)
    list(run.train())
    project.add(run)
    return project


def doubts(project):
    return project.review_labels().filter(question="doubtful").select("id", "given", "suggested")


def test_the_queue_suggests_the_predicted_labels_and_finds_the_wrong_one(project):
    asked = project.review_labels(5).filter(question="unlabelled")
    predicted = project.embedding().predict_labels()
    assert len(asked) == 5 and all(why.startswith("linked to") for why in asked["why"])
    for node, label, confidence in asked.select("id", "suggested", "confidence").rows():
        assert (label, pytest.approx(confidence, abs=1e-3)) == predicted[node]
    assert doubts(project).rows() == [("n0", "g1", "g0")]


def test_a_kept_label_is_not_doubted_after_reopening_and_reaches_no_model(project, tmp_path):
    project.confirm_label("n0")
    project.save(tmp_path / "work.nodeloom")
    reopened = nodeloom.Project.open(tmp_path / "work.nodeloom")
    assert doubts(reopened).is_empty()
    assert "reviewed_label" in leaking_attributes(reopened.network.nodes)


def test_bad_requests_say_what_is_wrong(project):
    with pytest.raises(SettingsError, match="n50 has no label to keep"):
        project.confirm_label("n50")
    with pytest.raises(SettingsError, match="at least one"):
        project.review_labels(0)
