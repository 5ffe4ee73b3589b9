"""The stacked model finds whichever evidence tells the classes, from the known labels alone."""

from itertools import islice

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax

import nodeloom
from labelling import abstracts, with_attributes, with_labels
from networks import network_of, planted, planted_pairs
from nodeloom import Run
from nodeloom.errors import TrainingError
from nodeloom.models.stack.experts import KnownLabels, VectorExperts
from nodeloom.models.stack.weighing import fit_weights, label_shift
from nodeloom.network.adjacency import degrees
from nodeloom.utils.arrays import normalize_rows

QUICK = {"dim": 16, "threads": 1, "device": "cpu", "rounds": 4}
N = 300
GROUPS = np.arange(N) % 3
PAIRS = planted_pairs(N, 1500, n_groups=3, inside=0.9)
RANDOM = network_of(planted_pairs(N, 1500, inside=0, seed=1), n_nodes=N)
HALF_KNOWN = with_labels(network_of(PAIRS), np.where(np.arange(N) < N // 2, GROUPS, -1))
NETWORKS = {
    "links": with_attributes(with_labels(network_of(PAIRS), GROUPS), text=abstracts(GROUPS, 0)),
    "words": with_attributes(with_labels(RANDOM, GROUPS), text=abstracts(GROUPS, 0.5)),
    "roles": with_labels(RANDOM, (degrees(RANDOM) > 9).astype(int)),
    "unlike neighbours": with_labels(network_of(PAIRS // 2 * 2 + [0, 1]), np.arange(N) % 2),
    "several labels": with_labels(network_of(PAIRS), GROUPS[:, None] != np.arange(3)),
}


@pytest.mark.parametrize("evidence", NETWORKS)
def test_the_evidence_that_tells_the_classes_decides(evidence):
    result = nodeloom.classify(NETWORKS[evidence], {"stack": QUICK}, shares=[0.5], repeats=1)
    assert result.outcome("stack", 0.5).mean.accuracy > 0.88


def test_random_labels_stay_unpredictable():
    network = with_labels(RANDOM, np.random.default_rng(0).integers(3, size=N))
    run = Run(network, "stack", **QUICK)
    assert list(run.train())[-1].losses["held-out labels"] > 0.97
    result = nodeloom.classify(network, {"stack": QUICK}, shares=[0.5], repeats=1)
    assert result.outcome("stack", 0.5).mean.accuracy < 0.45


def test_held_out_scores_are_those_of_a_fit_without_the_node():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((30, 5), np.float32)
    labels = KnownLabels(csr_array(np.eye(3, dtype=bool)[GROUPS[:30]]), seed=0)
    linear, _, kernel = VectorExperts(vectors, labels, 30).held_out
    points = normalize_rows(vectors - vectors.mean(axis=0))[labels.rows]
    targets = labels.targets(labels.rows) - 1 / 3
    for scores, gram in ((linear, points @ points.T), (kernel, np.exp(3 * points @ points.T - 3))):
        duals = np.linalg.solve(gram[1:, 1:] + 0.5 * np.eye(29), targets[1:])
        np.testing.assert_allclose(scores[0], gram[0, 1:] @ duals, atol=1e-4)


def test_the_weights_of_a_conditional_logit_are_recovered():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((3000, 4, 4))
    classes = (scores @ [-1, 2, 0, -0.1] + rng.gumbel(size=(3000, 4))).argmax(axis=1)
    weights, loss = fit_weights(scores, np.eye(4)[classes], n_signed=1)
    np.testing.assert_allclose(weights, [-1, 2, 0, 0], atol=0.12)
    assert weights[3] == 0 and loss < 0.6


def test_class_frequencies_are_corrected_only_where_the_labels_misstate_them():
    rng = np.random.default_rng(0)

    def probabilities(frequencies, size):
        means = 2 * np.eye(3)[rng.choice(3, size, p=frequencies)]
        return softmax(2 * (means + rng.standard_normal(means.shape)), axis=1)

    even, skewed = [1 / 3] * 3, np.array([0.7, 0.2, 0.1])
    held_out = probabilities(even, 600)
    assert not label_shift(held_out, probabilities(even, 5000)).any()
    ratios = np.exp(label_shift(held_out, probabilities(skewed, 5000)))
    np.testing.assert_allclose(ratios, 3 * skewed, rtol=0.2)


def test_a_run_that_stops_while_weighing_resumes_to_the_same_vectors():
    run = Run(HALF_KNOWN, "stack", **QUICK)
    list(islice(run.train(), next(run.train()).total - 4))
    resumed = Run.resume(HALF_KNOWN, run.record())
    assert list(run.train()) and list(resumed.train())
    np.testing.assert_array_equal(resumed.embedding().vectors, run.embedding().vectors)


def test_a_new_node_gets_the_class_of_its_neighbours():
    run = Run(HALF_KNOWN, "stack", **QUICK)
    list(run.train())
    grown = network_of([*PAIRS, (N, 1), (N, 4), (N, 202)])
    assert run._training.fold_in(grown)[0, -3:].argmax() == 1


def test_a_network_without_labels_is_refused():
    with pytest.raises(TrainingError, match="no node has one"):
        Run(planted(20, 40), "stack")
