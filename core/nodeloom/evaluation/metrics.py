"""Metrics: accuracy, F1 and confusion for labels; ranks, top lists, AUC and ROC for links."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from nodeloom.evaluation.results import Metrics
from nodeloom.utils.arrays import Floats, Offsets, Weights, run_starts

_ROC_QUANTILES = 100
_LIST_LENGTH = 20
# Sorting the scores costs about as much as comparing them with this many answers.
_MAX_COMPARED = 12


def top_classes(scores: Floats, n_labels: Offsets) -> csr_array:
    """Predict the `n_labels[i]` best classes of each node `i`. Ties go to the lower class."""
    offsets = np.r_[0, np.cumsum(n_labels)]
    classes = np.empty(offsets[-1], np.int32)
    rows, remaining = np.arange(len(scores)), scores
    for rank in range(n_labels.max()):
        best = remaining.argmax(axis=1)
        classes[offsets[rows] + rank] = best
        needs_more = n_labels[rows] > rank + 1
        rows, remaining = rows[needs_more], remaining[needs_more]
        remaining[np.arange(len(rows)), best[needs_more]] = -np.inf
    predicted = csr_array((np.ones(len(classes), bool), classes, offsets), shape=scores.shape)
    predicted.sort_indices()
    return predicted


def label_metrics(truth: csr_array, predicted: csr_array) -> tuple[Metrics, csr_array]:
    """Return the metrics and the confusion matrix. Each node has equally many labels in both.

    Entry (i, j) counts the true labels i for which j was predicted. A node's missed label is split
    equally among its wrong predictions, so that each row sums to the size of its class.
    """
    missed, wrong = truth > predicted, predicted > truth
    hits: Weights = (truth * predicted).sum(axis=0).astype(float)
    sizes, n_wrong = truth.sum(axis=0) + predicted.sum(axis=0), wrong.sum(axis=1)
    metrics = Metrics(
        float(np.mean(n_wrong == 0)),
        float(2 * hits.sum() / sizes.sum()),
        float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0])),
    )
    return metrics, csr_array(
        missed.T @ diags_array(1 / n_wrong.clip(1)) @ wrong + diags_array(hits)
    )


def count_above(scores: NDArray[Any], answers: NDArray[Any]) -> Weights:
    """Count the `scores` that beat each answer's. A tie counts half, and a NaN not at all.

    >>> count_above(np.float32([3, 1, np.nan]), np.float32([1, 2])).tolist()
    [1.5, 1.0]
    """
    if len(answers) <= _MAX_COMPARED:
        twice = [np.count_nonzero(scores > x) + np.count_nonzero(scores >= x) for x in answers]
        return np.array(twice) / 2
    ordered = np.sort(scores)
    below = ordered.searchsorted(answers) + ordered.searchsorted(answers, "right")
    above: Weights = ordered.searchsorted(np.nan) - below / 2
    return above


def rank_means(ranks: Weights, cutoffs: Sequence[int]) -> dict[str, float]:
    """Return Hits@k for each of the `cutoffs`, and the mean reciprocal rank."""
    hits = {f"hits@{k}": float(np.mean(ranks <= k)) for k in cutoffs}
    return hits | {"mrr": float(np.mean(1 / ranks))}


def top_list_metrics(lists: Offsets, ranks: Weights) -> dict[str, Weights]:
    """Return Recall@20 and NDCG@20 of each list, in the order of their keys.

    Each true answer has the key of its list, and its rank there among the wrong answers alone.

    >>> top_list_metrics(np.array([7, 7]), np.array([1, 20]))["recall@20"].tolist()
    [0.5]
    """
    order = np.lexsort((ranks, lists))
    starts = run_starts(lists[order])
    sizes = np.diff(starts, append=len(order))
    n_earlier = np.arange(len(order)) - starts.repeat(sizes)

    def total(places: NDArray[Any], gains: NDArray[Any] | int) -> Weights:
        return np.add.reduceat((places <= _LIST_LENGTH) * gains, starts, dtype=np.float64)

    places, ideal = ranks[order] + n_earlier, 1 + n_earlier
    gain, best = (total(at, 1 / np.log2(1 + at)) for at in (places, ideal))
    return {"recall@20": total(places, 1) / sizes, "ndcg@20": gain / best}


def auc(positives: NDArray[Any], negatives: NDArray[Any]) -> float:
    """Return the probability that a positive outscores a negative, where a tie counts half.

    A NaN counts as the lowest score, here and in `roc_curve`.

    >>> auc(np.float32([3, 1]), np.float32([1, 2]))
    0.625
    """
    positives, ordered = np.fmax(positives, -np.inf), np.sort(np.fmax(negatives, -np.inf))
    twice = np.searchsorted(ordered, positives) + np.searchsorted(ordered, positives, "right")
    return float(twice.mean() / (2 * len(ordered)))


def roc_curve(positives: NDArray[Any], negatives: NDArray[Any]) -> Weights:
    """Return the false and true positive rates at up to about 200 thresholds, from 0 to 1.

    >>> roc_curve(np.array([3, 1]), np.array([1, 2])).tolist()
    [[0.0, 0.0, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0]]
    """
    sides = [np.sort(np.fmax(side, -np.inf)) for side in (negatives, positives)]
    # Quantiles of both classes, so that neither rate jumps between two points.
    places = [np.linspace(0, len(side) - 1, _ROC_QUANTILES + 1).astype(int) for side in sides]
    thresholds = np.union1d(sides[0][places[0]], sides[1][places[1]])[::-1]
    return np.array([np.r_[0, 1 - side.searchsorted(thresholds) / len(side)] for side in sides])
