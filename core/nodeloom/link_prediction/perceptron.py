"""The ranker's function from features to a score, and its fit by a softmax over each query.

With standardised features x of a candidate in the group g, the score is

    model's score + x · skip + relu(x · hidden + bias[g]) · out + offset[g]

`skip` and `out` start at zero and are pulled towards it, so with little data the model decides.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from nodeloom.utils.arrays import Floats, Offsets, Parameters, blocks

Weights: TypeAlias = dict[str, Floats]

_N_HIDDEN = 32
_QUERIES_PER_BATCH = 24
_MAX_STEPS, _MAX_EPOCHS = 1500, 40
_LEARNING_RATE = 0.01
_ADAM_BETAS = 0.9, 0.99
# The weight of the squared norm of the weights, against the summed loss of all queries.
_PENALTY = 2.5
# The q of the generalised cross-entropy (1 − p^q) / q. Unlike −log p it is bounded, so links that
# nothing predicts do not draw the fit away from the top of each list.
_FOCUS = 0.4
# Standardised features are cut off here, so that one outside the training range does no harm.
_MAX_DEVIATIONS = 8


@dataclass(frozen=True, eq=False)
class Example:
    """One query: the features of its `n_true` links, and then those of sampled false ones.

    Each false candidate stands for `counts` of its like.
    """

    features: Floats
    n_true: int
    counts: Floats
    group: int


def score(weights: Parameters, features: Floats, groups: Any) -> Floats:
    """Score each row of `features`, in one group or each in its own."""
    inputs = _standardised(weights, features)
    scores: Floats = _forward(weights, inputs, weights["bias"][groups])[0]
    scores += features[:, 0] + weights["offset"][groups]
    return scores


def _standardised(weights: Parameters, features: Floats) -> Floats:
    inputs: Floats = features - weights["centre"]
    inputs /= weights["scale"]
    return inputs.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS, out=inputs)


def _forward(weights: Parameters, inputs: Floats, biases: Floats) -> tuple[Floats, Floats]:
    hidden = inputs @ weights["hidden"]
    hidden += biases
    np.maximum(hidden, 0, out=hidden)
    return inputs @ weights["skip"] + hidden @ weights["out"], hidden


class Batch:
    """Several examples in one table. `queries` says which of them each row belongs to."""

    def __init__(self, examples: Sequence[Example], weights: Parameters) -> None:
        features = np.concatenate([example.features for example in examples])
        sizes = np.array([len(example.features) for example in examples])
        self.starts: Offsets = sizes.cumsum() - sizes
        self.queries = np.arange(len(examples)).repeat(sizes)
        self.groups = np.array([example.group for example in examples])
        self.inputs, self.model_scores = _standardised(weights, features), features[:, 0].copy()
        parts = [part for e in examples for part in (np.zeros(e.n_true, np.float32), e.counts)]
        self.counts = np.concatenate(parts)
        self.true = np.flatnonzero(self.counts == 0)
        # Every query counts alike, however many true links it has.
        n_true = np.array([example.n_true for example in examples], np.float32)
        self.importance = 1 / n_true[self.queries[self.true]]

    def loss_and_gradient(self, weights: Parameters) -> tuple[float, Weights]:
        """Sum the queries' mean loss, with p = eˢ / (eˢ + Σ count · eˢ′) and s′ of false links."""
        scores, hidden = self._scores(weights)
        odds = np.exp((scores - np.maximum.reduceat(scores, self.starts)[self.queries]).clip(-30))
        false, owners = odds * self.counts, self.queries[self.true]
        totals = odds[self.true] + np.add.reduceat(false, self.starts)[owners]
        chances = odds[self.true] / totals
        focus = self.importance * chances**_FOCUS
        slopes = false * np.bincount(owners, focus / totals).astype(np.float32)[self.queries]
        slopes[self.true] = focus * (chances - 1)
        into_hidden = (hidden > 0) * slopes[:, None]
        biases = np.zeros_like(weights["bias"])
        np.add.at(biases, self.groups, np.add.reduceat(into_hidden, self.starts))
        return float((self.importance - focus).sum() / _FOCUS), {
            "hidden": (self.inputs.T @ into_hidden) * weights["out"],
            "bias": biases * weights["out"],
            "out": slopes @ hidden,
            "skip": slopes @ self.inputs,
        }

    def log_totals(self, weights: Parameters) -> Floats:
        """Return each query's log Σ count · eˢ over all its candidates."""
        scores = self._scores(weights)[0] + np.log(self.counts.clip(1))
        return np.logaddexp.reduceat(scores, self.starts)

    def _scores(self, weights: Parameters) -> tuple[Floats, Floats]:
        biases = weights["bias"][self.groups].take(self.queries, axis=0)
        scores, hidden = _forward(weights, self.inputs, biases)
        return scores + self.model_scores, hidden


def fit(
    examples: Sequence[Example], n_groups: int, rng: np.random.Generator
) -> Generator[float, None, Weights]:
    """Fit the weights to one or more examples by Adam, yielding the fraction done."""
    sample = np.concatenate([e.features for e in examples[:: len(examples) // 1000 + 1]])
    n_features, deviations = sample.shape[1], sample.std(axis=0, dtype=np.float64)
    initial = {
        "centre": sample.mean(axis=0, dtype=np.float64),
        # Features are logarithms, cosines or flags, so any that varies less is all but constant.
        "scale": deviations.clip(0.1),
        "hidden": rng.normal(0, n_features**-0.5, (n_features, _N_HIDDEN)),
        "bias": np.zeros((n_groups, _N_HIDDEN)),
        "out": np.zeros(_N_HIDDEN),
        "skip": np.zeros(n_features),
    }
    weights = {name: values.astype(np.float32) for name, values in initial.items()}
    shuffled = [examples[at] for at in rng.permutation(len(examples))]
    batches = [Batch(shuffled[part], weights) for part in blocks(len(examples), _QUERIES_PER_BATCH)]
    n_steps, (beta1, beta2) = min(_MAX_STEPS, _MAX_EPOCHS * len(batches)), _ADAM_BETAS
    moments = {name: np.zeros((2, *values.shape), np.float32) for name, values in weights.items()}
    for step in range(1, n_steps + 1):
        _, gradients = batches[step % len(batches)].loss_and_gradient(weights)
        rate = _LEARNING_RATE * min(2 * (1 - step / n_steps), 1)
        rate *= (1 - beta2**step) ** 0.5 / (1 - beta1**step)
        for name, gradient in gradients.items():
            gradient += _PENALTY / len(batches) * weights[name]
            mean, square = moments[name]
            mean += (1 - beta1) * (gradient - mean)
            square += (1 - beta2) * (gradient**2 - square)
            weights[name] -= rate * mean / (np.sqrt(square) + 1e-8)
        if step % 16 == 0:
            yield step / n_steps
    return weights | {"offset": _offsets(batches, weights, n_groups)}


def _offsets(batches: Sequence[Batch], weights: Parameters, n_groups: int) -> Floats:
    """A softmax leaves each group's level open. Make eˢ sum to 1 over its typical query."""
    levels = np.concatenate([batch.log_totals(weights) for batch in batches])
    groups = np.concatenate([batch.groups for batch in batches])
    sums, sizes = (np.bincount(groups, values, n_groups) for values in (levels, None))
    offsets: Floats = -((sums + levels.mean()) / (sizes + 1)).astype(np.float32)
    return offsets
