"""Fitting the experts' weights to held-out labels, and the class probabilities that follow."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, entr, logsumexp, softmax

from nodeloom.models.stack.experts import GraphExperts, KnownLabels, VectorExperts
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Offsets, Weights

EXPERTS_PER_PART = 3
# A fold hides at most this fraction of the labels, unless the network is too large for so many.
_FOLD_FRACTION = 0.1
_MIN_FOLDS, _MAX_ARCS_IN_FOLDS = 3, 20_000_000
# An elastic net. With few labels, its L1 term silences the experts that only got lucky.
_L1, _L2 = 1.0, 0.1
# Rounds the corner of |w|, so that L-BFGS can pass through zero.
_CORNER = 0.1
_SHIFT_P_VALUE = 0.01
# Run to its end, EM would also magnify any error of calibration.
_SHIFT_ROUNDS = 3


class Fit(NamedTuple):
    """A weight for each expert, those of the graph first, and a `shift` of each class's logit."""

    weights: Floats
    shift: Floats


def fit_weights(scores: Floats, targets: Floats, n_signed: int) -> tuple[Floats, float]:
    """Fit a conditional logit to `scores`, (nodes, classes, experts). Return it with its log loss.

    Only the first `n_signed` weights may be negative. The loss is 1 for a uniform guess.
    """
    n_nodes, n_classes, n_experts = scores.shape
    flat = scores.reshape(-1, n_experts).astype(np.float64)
    observed = (targets / targets.sum(axis=1, keepdims=True)).ravel() @ flat

    def objective(weights: Weights) -> tuple[float, Weights]:
        logits = (flat @ weights).reshape(n_nodes, n_classes)
        normalisers = logsumexp(logits, axis=1, keepdims=True)
        sizes = np.hypot(weights, _CORNER)
        penalty = _L1 * (sizes - _CORNER).sum() + _L2 * weights @ weights / 2
        gradient = np.exp(logits - normalisers).ravel() @ flat - observed
        loss = normalisers.sum() - observed @ weights + penalty
        return loss, gradient + _L1 * weights / sizes + _L2 * weights

    bounds = [(None if expert < n_signed else 0, None) for expert in range(n_experts)]
    best = minimize(objective, np.zeros(n_experts), jac=True, bounds=bounds, tol=1e-6)
    return best.x.astype(np.float32), float(best.fun / n_nodes / np.log(max(n_classes, 2)))


def label_shift(held_out: Floats, unlabelled: Floats) -> Floats:
    """Return what to add to the logits if the known labels are no random sample of the classes.

    Twenty labels a class make rare classes look common. That shows in the mean class probabilities,
    which are then significantly less even on the `unlabelled` nodes than on the `held_out` ones.
    The classes' true frequencies are estimated by EM (Saerens et al., Neural Computation 2002).
    """
    ratios = np.ones(held_out.shape[1], np.float32)
    if min(len(held_out), len(unlabelled), len(ratios)) < 2:
        return np.log(ratios)
    known, found = held_out.mean(axis=0).clip(1e-9), unlabelled.mean(axis=0)
    variances = held_out.var(axis=0) / len(held_out) + unlabelled.var(axis=0) / len(unlabelled)
    freedom = len(ratios) - 1
    statistic = freedom * np.mean((known - found) ** 2 / variances.clip(1e-9))
    if chdtrc(freedom, statistic) < _SHIFT_P_VALUE and entr(found).sum() < entr(known).sum():
        for _ in range(_SHIFT_ROUNDS):
            ratios *= (1 / (unlabelled @ ratios)) @ unlabelled / len(unlabelled) / known
    shift: Floats = np.log(ratios.clip(1e-9))
    return shift


class Weighing:
    """One pass from the parts' vectors to `probabilities`, as `stages` that are called in order.

    Each of the `parts` returns the vectors of all nodes. With a given `fit`, only that is applied,
    and the parts may have been trained on the first `n_trained` nodes alone.
    """

    def __init__(
        self,
        network: Network,
        labels: KnownLabels,
        graph: GraphExperts,
        parts: Sequence[Callable[[], Floats]],
        n_trained: int,
        fit: Fit | None = None,
    ) -> None:
        self._network, self._labels, self._graph, self._n_trained = (
            network,
            labels,
            graph,
            n_trained,
        )
        self._experts: list[VectorExperts] = []
        self._held_out = np.zeros((graph.n_experts, len(labels.held_out), labels.n_classes), "f4")
        self.stages: list[Callable[[], None]] = [partial(self._fit_part, part) for part in parts]
        if fit:
            self.fit = fit
        else:
            self.stages += [partial(self._hold_out, fold) for fold in self._folds()]
            self.stages.append(self._weigh)
        self.stages += [self._score_graph, *(partial(self._score, n) for n in range(len(parts)))]
        if fit is None:
            self.stages.append(self._find_shift)

    def probabilities(self) -> Floats:
        """Return each node's class probabilities, after the last stage."""
        probabilities: Floats = softmax(self._logits + self.fit.shift, axis=1)
        return probabilities

    def _folds(self) -> list[Offsets]:
        """Cut the held-out nodes into stratified folds, as positions among them."""
        labels = self._labels
        wanted = int(np.ceil(len(labels.held_out) / len(labels.rows) / _FOLD_FRACTION))
        affordable = max(_MAX_ARCS_IN_FOLDS // max(self._graph.n_arcs, 1), _MIN_FOLDS)
        n_folds = min(wanted, affordable, len(labels.held_out))
        by_class = np.argsort(labels.targets(labels.held_out).argmax(axis=1), kind="stable")
        return [by_class[fold::n_folds] for fold in range(n_folds)]

    def _fit_part(self, vectors: Callable[[], Floats]) -> None:
        self._experts.append(VectorExperts(vectors(), self._labels, self._n_trained))

    def _hold_out(self, fold: Offsets) -> None:
        rows = self._labels.rows
        self._held_out[:, fold] = list(self._graph.scores(np.delete(rows, fold), rows[fold]))

    def _weigh(self) -> None:
        labels = self._labels
        scores = np.dstack([*self._held_out, *(s for part in self._experts for s in part.held_out)])
        scores -= scores.mean(axis=1, keepdims=True)
        targets = labels.targets(labels.held_out)
        weights, self.loss = fit_weights(scores, targets, self._graph.n_signed)
        self.fit = Fit(weights, np.zeros(labels.n_classes, np.float32))
        self._held_out_logits = scores @ weights
        # MFDW, the first part, stands for the graph's experts where they count for like nodes.
        influence = (scores.std(axis=(0, 1)) * weights.clip(0))[1:]
        cuts = self._graph.n_experts - 1 + EXPERTS_PER_PART * np.arange(1, len(self._experts))
        self.leading_part = int(np.argmax([part.sum() for part in np.split(influence, cuts)]))

    def _score_graph(self) -> None:
        n_nodes, labels = self._network.n_nodes, self._labels
        self._logits = np.zeros((n_nodes, labels.n_classes), np.float32)
        experts = self._graph.scores(labels.rows, slice(n_nodes))
        for scores, weight in zip(experts, self.fit.weights, strict=False):
            self._logits += weight * scores

    def _score(self, number: int) -> None:
        first = self._graph.n_experts + EXPERTS_PER_PART * number
        weights = self.fit.weights[first : first + EXPERTS_PER_PART]
        self._experts[number].add_scores(self._logits, weights)

    def _find_shift(self) -> None:
        types, known = self._network.nodes.type_codes, self._labels.rows
        # Nodes of a type that has no labels say nothing about the classes' frequencies.
        is_open = np.isin(types, types[known])
        is_open[known] = False
        held_out, unlabelled = self._held_out_logits, self._logits[is_open]
        shift = label_shift(softmax(held_out, axis=1), softmax(unlabelled, axis=1))
        self.fit = self.fit._replace(shift=shift)
