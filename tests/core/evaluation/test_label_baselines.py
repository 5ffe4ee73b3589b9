"""The label baselines, the columns that give classes away, and the protocol of N labels a class."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import nodeloom
from labelling import abstracts, with_attributes, with_labels
from networks import planted
from nodeloom.errors import SettingsError
from nodeloom.evaluation.giveaways import giveaway_notes
from nodeloom.evaluation.node_splits import NodeSplitConfig, per_class_split
from nodeloom.models.factorisation.mmdw import MmdwSettings
from nodeloom.network.adjacency import degrees

N = 300
GROUPS = np.arange(N) % 3
RANDOM = planted(N, 1500, inside=0)
MODEL = {"mfdw": {"dim": 4, "rounds": 2, "threads": 1, "device": "cpu"}}


def accuracies(network):
    result = nodeloom.classify(network, MODEL, shares=[0.5], repeats=1)
    return {name: result.outcome(name, 0.5).mean.accuracy for name in result.baselines}


def test_degree_alone_finds_a_middle_range_of_degrees():
    found = accuracies(with_labels(RANDOM, np.digitize(degrees(RANDOM), [8, 12])))
    assert list(found) == ["majority class", "label propagation", "degree alone"]
    assert found["degree alone"] > 0.9 > 0.6 > found["label propagation"]


def test_features_alone_read_the_words_but_no_copy_of_the_labels():
    network = with_attributes(with_labels(RANDOM, GROUPS), copy=GROUPS * 2)
    for on_topic, low, high in ((0.6, 0.9, 1), (0, 0, 0.5)):
        found = accuracies(with_attributes(network, text=abstracts(GROUPS, on_topic)))
        assert low < found["features alone"] <= high


def test_copies_and_columns_that_give_the_class_away_are_named():
    rng = np.random.default_rng(0)
    network = with_attributes(
        with_labels(RANDOM, GROUPS),
        copy=GROUPS * 2,
        score=9 * GROUPS + rng.random(N),
        guess=np.where(rng.random(N) < 0.06, "none", np.array([*"xyz"])[GROUPS]),
        weak=GROUPS + rng.standard_normal(N),
        text=abstracts(GROUPS),
    )
    copies, score, guess = giveaway_notes(network.nodes)
    assert (copies.code, score.code) == ("label-copies", "giveaway-column")
    assert copies.endswith(': "copy".') and '"score" alone' in score and '"guess" alone' in guess
    assert score in nodeloom.classify(network, MODEL, shares=[0.5], repeats=1).notes


def test_one_word_of_a_text_or_a_half_empty_column_gives_the_class_away():
    rng = np.random.default_rng(0)
    noise = abstracts(GROUPS, 0)
    guesses = np.where(rng.random(N) < 0.06, "w", np.array([*"xyz"])[GROUPS]).astype(object)
    network = with_attributes(
        with_labels(RANDOM, GROUPS),
        noise=noise,
        tagged=[f"{text} tag{group}" for text, group in zip(noise, GROUPS, strict=True)],
        guess=np.where(rng.random(N) < 0.5, "", guesses),
    )
    tagged, guess = giveaway_notes(network.nodes)
    assert '"tagged" alone gives the class of 100% of the labelled nodes.' in tagged
    assert '"guess" alone' in guess and "that have a value" in guess


@pytest.mark.parametrize("seed", range(10))
def test_a_split_knows_n_labels_a_class_and_half_of_a_small_one(seed):
    rng = np.random.default_rng(seed)
    sizes, per_class = rng.integers(2, 30, 5), int(rng.integers(1, 20))
    classes = rng.permutation(np.repeat(np.arange(5), sizes))
    membership, rows = csr_array(np.eye(5, dtype=bool)[classes]), np.arange(len(classes))
    split = per_class_split(rows, membership, per_class, seed, 0)
    expected = [per_class if size > per_class else -(-size // 2) for size in sizes]
    assert np.bincount(classes[split.known]).tolist() == expected
    assert sorted([*split.known, *split.test]) == list(rows)
    assert list(split.known) != list(per_class_split(rows, membership, per_class, seed, 1).known)


def test_an_evaluation_with_n_labels_a_class_tests_all_the_others():
    result = nodeloom.classify(with_labels(RANDOM, GROUPS), MODEL, per_class=20, repeats=2)
    assert result.shares == [0.2] and "per-class" in [note.code for note in result.notes]
    assert result.outcome("mfdw", 0.2).confusion.sum(axis=1).tolist() == [160] * 3


@pytest.mark.parametrize(
    ("shares", "test", "per_class", "message"),
    [
        ("", None, "0", "1 or more"),
        ("", None, "some", "whole numbers"),
        ("50", None, "5", "only one"),
        ("", np.arange(3), "5", "only one"),
    ],
)
def test_an_impossible_number_of_labels_is_refused(shares, test, per_class, message):
    with pytest.raises(SettingsError, match=message):
        NodeSplitConfig.parse(shares, "", "", test, per_class)


@pytest.mark.parametrize(("n_known", "values"), [(15, (0.005, 4)), (90, (0.18, 2)), (N, (0.5, 2))])
def test_mmdw_pushes_less_and_smooths_more_where_labels_are_sparse(n_known, values):
    network = with_labels(RANDOM, np.where(np.arange(N) < n_known, GROUPS, -1))
    settings = MmdwSettings().resolved(network)
    assert (settings.bias, settings.smoothing) == values
