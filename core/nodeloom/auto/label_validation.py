"""Measuring configurations by cross-validation on the known labels."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nodeloom.auto.leaderboard import workload
from nodeloom.evaluation.label_baselines import (
    LABEL_BASELINES,
    Classifier,
    LabelBaseline,
    linear_classifier,
)
from nodeloom.evaluation.loop import Work
from nodeloom.evaluation.metrics import top_classes
from nodeloom.evaluation.node_splits import Split, with_known_labels
from nodeloom.models.labels import labelled_rows, membership_matrix
from nodeloom.network.network import Network
from nodeloom.runs.record import RunRecord
from nodeloom.training.backend import NumpyBackend
from nodeloom.utils.arrays import Offsets, Weights
from nodeloom.utils.text import METRIC_TITLES, count

_FOLDS = 5
# With this many held-out nodes, the standard error of an accuracy is at most one point.
_ENOUGH_NODES = 2500
# A supervised model trains anew for each fold, so the folds together may have only this `workload`.
_MAX_WORKLOAD = 10_000


class LabelValidation:
    """Holds out each fifth of the labels in turn, or fewer where labels are many or time is short.

    An item is a held-out node, and its figure the fraction of its labels that are predicted.
    """

    def __init__(self, network: Network, seed: int, budget: float, threads: int) -> None:
        self._network, self._membership = network, membership_matrix(network.nodes)
        self._backend = NumpyBackend(threads)
        order = np.random.default_rng(seed).permutation(labelled_rows(self._membership))
        folds = [fold[:_ENOUGH_NODES] for fold in self._stratified(order) if len(fold)]
        n_affordable = int(_MAX_WORKLOAD / workload(network, budget))
        folds = folds[: max(min(-(-_ENOUGH_NODES // len(folds[0])), n_affordable), 1)]
        self._splits = [Split(order[~np.isin(order, fold)], np.sort(fold)) for fold in folds]
        self.baselines = {
            name: partial(self._measure_baseline, baseline)
            for name, baseline in LABEL_BASELINES.items()
            if baseline.suits(network)
        }
        is_multilabel = self._membership.nnz > len(order)
        self.metric = METRIC_TITLES["micro_f1" if is_multilabel else "accuracy"]
        self.description = count(sum(map(len, folds)), "held-out label")

    def n_trainings(self, supervised: bool) -> int:
        return len(self._splits) if supervised else 1

    def training_network(self, supervised: bool, training: int) -> Network:
        if not supervised:
            return self._network
        return with_known_labels(self._network, self._splits[training].known)

    def measure(self, record: RunRecord, supervised: bool, training: int) -> Work[Weights]:
        """Score the fold that a supervised run did not see, or all folds for any other run."""
        splits = [self._splits[training]] if supervised else self._splits
        return self._measure(linear_classifier(record.embedding(self._network).vectors), splits)

    def _measure_baseline(self, baseline: LabelBaseline) -> Work[Weights]:
        classifier = baseline.build(self._network, self._backend)
        return (yield from self._measure(classifier, self._splits))

    def _measure(self, classifier: Classifier, splits: Sequence[Split]) -> Work[Weights]:
        found = []
        for split in splits:
            truth = self._membership[split.test]
            sizes = np.diff(truth.indptr)
            scores = yield from classifier(self._membership, split)
            found.append((truth * top_classes(scores, sizes)).sum(axis=1) / sizes)
        return np.concatenate(found)

    def _stratified(self, order: Offsets) -> list[Offsets]:
        """Deal the rows into folds class by class, and keep each fold in the shuffled `order`."""
        first_classes = self._membership.indices[self._membership.indptr[order]]
        fold_of = first_classes.argsort(kind="stable").argsort() % _FOLDS
        return [order[fold_of == fold] for fold in range(_FOLDS)]
