"""Node classification: a linear classifier on each model's vectors, beside the baselines."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import TypeAlias, cast

import numpy as np
from scipy.sparse import csr_array

from nodeloom.classification import linear
from nodeloom.errors import SettingsError
from nodeloom.evaluation.giveaways import giveaway_notes
from nodeloom.evaluation.label_baselines import LABEL_BASELINES, Classifier, linear_classifier
from nodeloom.evaluation.loop import (
    Candidate,
    Evaluator,
    Work,
    evaluate,
    resolve_settings,
    weighted_as_by_all,
)
from nodeloom.evaluation.metrics import label_metrics, top_classes
from nodeloom.evaluation.node_splits import NodeSplitConfig, Split, with_known_labels
from nodeloom.evaluation.results import ClassificationResults, Metrics, Outcome, left_out
from nodeloom.models.labels import labelled_rows, leaking_attributes, membership_matrix
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom.runs.record import RunRecord
from nodeloom.training.backend import NumpyBackend
from nodeloom.utils.arrays import Floats, Offsets
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import Task, TaskProgress
from nodeloom.utils.text import count

# Bounds the table of scores, (test nodes × classes).
_MAX_SCORES = 1 << 26
# One split's fraction of known labels, metrics and confusion matrix.
Figures: TypeAlias = tuple[float, Metrics, csr_array]


def classify(
    network: Network, candidates: Sequence[Candidate], config: NodeSplitConfig | None = None
) -> Generator[TaskProgress, None, ClassificationResults]:
    """Evaluate how well `candidates` predict hidden labels. Stop iterating to cancel."""
    evaluator = LabelEvaluator(network, candidates, config or NodeSplitConfig())
    return (yield from evaluate(evaluator, candidates))


class LabelEvaluator(Evaluator[Classifier, Figures, ClassificationResults]):
    """An unsupervised model is trained once; a supervised one on each split's known labels."""

    test_data = "test labels"
    leak_cure = "Name an installed model to evaluate instead."

    def __init__(
        self, network: Network, candidates: Sequence[Candidate], config: NodeSplitConfig
    ) -> None:
        self._network, self._membership = network, membership_matrix(network.nodes)
        self.notes = [
            Note(note.code, f"{note} If it was drawn on a map, they flatter that run.")
            for note in network.notes
            if note.code == "labels-from-selection"
        ]
        labelled = self._with_vectors(labelled_rows(self._membership), candidates)
        if config.per_class is None:
            self._splits = config.splits(labelled)
        else:
            self._splits = config.per_class_splits(labelled, self._membership)
            self.notes.append(config.per_class_note(labelled, self._membership))
        self.notes += giveaway_notes(network.nodes)
        self.n_splits, self._loss = len(self._splits), linear.loss_for(self._membership)
        resolved = resolve_settings(candidates, network)
        self._backend = NumpyBackend(max((each.threads or 1 for each in resolved), default=1))
        weighted = weighted_as_by_all(network, resolved)
        self.baselines = {
            name: partial(baseline.build, weighted, self._backend)
            for name, baseline in LABEL_BASELINES.items()
            if baseline.suits(network)
        }

    def leak(self, record: RunRecord) -> str:
        # Imported vectors may have been trained on labels that their network only gained later.
        noted = any(note.code == "vectors-saw-labels" for note in record.notes)
        if record.seen.labels or noted or (record.trainable and MODELS[record.model].supervised):
            return "has seen the test labels"
        if record.trainable and record.seen.attributes:
            return "has read attributes that may hold the test labels"
        if record.trainable and record.warm_started:
            return "began with vectors that may have seen the test labels"
        return ""

    def training_network(self, supervised: bool, split: int) -> Network:
        if not supervised:
            return self._network
        _, make_split = self._splits[split]
        return with_known_labels(self._without_class_attributes, make_split().known)

    def scorer(self, record: RunRecord, settings: Mapping[str, object]) -> Classifier:
        vectors = record.embedding(self._network).vectors
        linear.check_vectors(vectors, self._network.n_nodes)
        return linear_classifier(vectors)

    def measure(self, scorer: Classifier, split: int) -> Work[Figures]:
        share, make_split = self._splits[split]
        nodes = self._bounded(make_split())
        scores = yield from self._with_thread_limit(scorer(self._membership, nodes))
        truth = self._membership[nodes.test]
        return share, *label_metrics(truth, top_classes(scores, np.diff(truth.indptr)))

    def results(
        self, figures: Mapping[str, list[Figures]], notes: tuple[Note, ...]
    ) -> ClassificationResults:
        outcomes = []
        for name, splits in figures.items():
            for share, repeats in groupby(splits, key=lambda split: split[0]):
                _, metrics, confusions = zip(*repeats, strict=True)
                outcomes.append(Outcome(name, share, metrics, sum(confusions)))
        labels, multilabel = self._network.nodes.labels, self._loss is linear.LOGISTIC
        classes = labels.classes.names if labels else ()
        return ClassificationResults(
            list(figures), list(self.baselines), notes, classes, multilabel, tuple(outcomes)
        )

    @cached_property
    def _without_class_attributes(self) -> Network:
        """The network without the label attribute, or any other that leaks the classes."""
        nodes, leaking = self._network.nodes, leaking_attributes(self._network.nodes)
        kept = {name: column for name, column in nodes.attributes.items() if name not in leaking}
        return replace(self._network, nodes=replace(nodes, attributes=kept))

    def _with_vectors(self, labelled: Offsets, candidates: Sequence[Candidate]) -> Offsets:
        """Keep the labelled nodes that have a vector in every run, so that all share the splits."""
        usable = np.ones(len(labelled), bool)
        for candidate in candidates:
            if candidate.record and candidate.record.has_vector is not None:
                usable &= candidate.record.has_vector[labelled]
            elif candidate.part:
                usable &= candidate.part.mask(self._network.n_nodes)[labelled]
        if usable.sum() < 2:
            raise SettingsError(
                "Fewer than two labelled nodes have a vector in every run. "
                + (
                    "Evaluate a larger part, or parts that overlap."
                    if any(candidate.part for candidate in candidates)
                    else "Check that the labels and the vectors spell their ids alike."
                )
            )
        n_missing, why = (~usable).sum(), "without a vector"
        self.notes += left_out("nodes-without-vectors", n_missing, "labelled node", why)
        return labelled[usable]

    def _bounded(self, split: Split) -> Split:
        """Subsample the test nodes of a huge task, and note any limit that applies."""
        n_classes = self._membership.shape[1]
        max_test = _MAX_SCORES // n_classes
        if len(split.known) > linear.MAX_FITTED:
            text = f"The classifier is fitted to {linear.MAX_FITTED:,} known nodes."
            self.notes.append(Note("known-nodes-sampled", text))
        if len(split.test) > max_test:
            classes = count(n_classes, "class", "classes")
            text = f"With {classes}, a sample of {max_test:,} test nodes is scored."
            self.notes.append(Note("test-nodes-sampled", text))
        return replace(split, test=np.sort(split.test[:max_test]))

    def _with_thread_limit(self, work: Task[Floats]) -> Task[Floats]:
        """Limit BLAS's threads during each step only, since the limit is process-wide."""
        while True:
            try:
                with self._backend.working(self._network.n_nodes):
                    next(work)
            except StopIteration as end:
                return cast(Floats, end.value)
            yield
