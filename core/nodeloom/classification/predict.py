"""Predicting a class and a calibrated confidence for each unlabelled node that a label reaches."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from nodeloom.classification import linear
from nodeloom.classification.calibration import ClassReach, calibrate, row_batches, top_scores
from nodeloom.models.evidence import Evidence, Gap, evidence_of
from nodeloom.models.labels import labelled_rows, membership_matrix
from nodeloom.models.preprocessing import preprocess
from nodeloom.models.provenance import Provenance
from nodeloom.models.registry import MODELS
from nodeloom.network.attributes import display_names
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Nodes
from nodeloom.training.loop import TrainingLoop
from nodeloom.utils.arrays import Floats, Indices, Offsets, blocks
from nodeloom.utils.devices import choose_device, usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import Task
from nodeloom.utils.text import count

_FOLDS, _RETRAINED_FOLDS = 10, 5
# Enough held-out nodes to fit the calibration's four parameters.
_MAX_HELD_OUT = 2000
# Retraining stops at this many nodes plus edges over all folds, but does at least one fold.
_MAX_RETRAINED = 2_000_000


@dataclass(frozen=True, eq=False)
class LabelPredictions:
    """The likeliest class of each row in `nodes`, and the estimated probability that it is right.

    The `unanswered` rows are unlabelled too, and `evidence` says why they got no class.
    """

    nodes: Offsets
    classes: Categories
    confidence: Floats
    unanswered: Offsets
    evidence: Evidence

    def label(self, node: int) -> str | None:
        """Return a node's predicted class, or None if it has none."""
        row = self.nodes.searchsorted(node)
        is_predicted = row < len(self.nodes) and self.nodes[row] == node
        return self.classes.names[self.classes.codes[row]] if is_predicted else None

    def confidence_of(self, node: int) -> float:
        """Return the confidence of a node that has a predicted class."""
        return float(self.confidence[self.nodes.searchsorted(node)])

    def text(self, node: int) -> str | None:
        """Format a node's prediction, or the reason for its absence. None if it has a label."""
        if (label := self.label(node)) is not None:
            return f"{label} ({self.confidence_of(node):.0%})"
        if node not in self.unanswered:
            return None
        is_unreached = self.evidence.gaps[node] == Gap.UNLABELLED
        return "no label reaches it" if is_unreached else "no evidence"

    def after(self, edited: Nodes) -> "LabelPredictions | None":
        """Leave out the nodes that have been labelled since. None if a class has gone."""
        labels = edited.labels
        if not (labels and set(self.classes.names) <= set(labels.classes.names)):
            return None
        kept = np.isin(self.nodes, labels.nodes, invert=True, kind="table")
        unanswered = self.unanswered[np.isin(self.unanswered, labels.nodes, invert=True)]
        classes, confidence = replace(self.classes, codes=self.classes.codes[kept]), self.confidence
        return LabelPredictions(
            self.nodes[kept], classes, confidence[kept], unanswered, self.evidence
        )

    def notes(self, nodes: Nodes) -> list[Note]:
        """Say which nodes got no class, and why."""
        return self.evidence.notes("predicted label", nodes, self.unanswered)

    def write(self, network: Network, path: Path) -> Generator[float, None, list[Note]]:
        """Write each predicted node's id, any type and name, and its class, as CSV or TSV."""
        import polars as pl

        from nodeloom.exporters.columns import key_columns
        from nodeloom.exporters.tables import check_table_path, write_table
        from nodeloom.network.series import category_series, text_series

        check_table_path(path, network.files, network)
        table = {name: column[self.nodes] for name, column in key_columns(network.nodes).items()}
        if (names := display_names(network.nodes, self.nodes.astype(np.int32))) is not None:
            table["name"] = text_series(names)
        table["predicted_label"] = category_series(self.classes)
        table["confidence"] = pl.Series(self.confidence).round(3)
        notes = yield from write_table(path, list(table), list(table.values()), network.files)
        return [*notes, *self.notes(network.nodes)]

    def export_notes(
        self, nodes: Nodes, rows: Indices | None, path: Path, columns: list[str]
    ) -> list[Note]:
        """Say what the two `columns` hold in an export of these `rows`, or of all."""
        predicted, unanswered = (
            some if rows is None else some[np.isin(some, rows)]
            for some in (self.nodes, self.unanswered)
        )
        text = (
            f"{path.name} has predicted labels for {count(len(predicted), 'node')}, as "
            f"{' and '.join(columns)}."
        )
        gaps = self.evidence.notes("predicted label", nodes, unanswered)
        return [Note("labels-predicted", text), *gaps]


def predict_unlabelled(
    network: Network, vectors: Floats, provenance: Provenance | None
) -> Task[LabelPredictions]:
    """Classify the unlabelled nodes with the same linear classifier that evaluation uses."""
    nodes = network.nodes
    linear.check_vectors(vectors, len(nodes))
    membership, evidence = membership_matrix(nodes), evidence_of(network, provenance)
    known = np.random.default_rng(0).permutation(labelled_rows(membership))
    # The vector of a node without evidence is noise, and would mislead the classifier.
    known = known[evidence.placed[known]]
    reach, unlabelled = ClassReach(evidence, membership, known), np.diff(membership.indptr) == 0
    rows = np.flatnonzero(unlabelled & reach.reached)
    codes, confidence = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    if len(rows):
        without = partial(_vectors_without, network, vectors, provenance)
        usable, folds = _folds(network, provenance, known)
        calibration = yield from calibrate(without, evidence, membership, usable, folds)
        weights = yield from linear.fit(vectors, membership, known, linear.loss_for(membership))
        for batch in row_batches(len(rows), membership.shape[1]):
            top = yield from top_scores(vectors, rows[batch], weights, reach)
            codes[batch], confidence[batch] = top.codes, calibration.confidence(top)
    classes = Categories(nodes.labels.classes.names if nodes.labels else (), codes)
    unanswered = np.flatnonzero(unlabelled & ~reach.reached)
    evidence = evidence.without(~reach.reached, Gap.UNLABELLED)
    return LabelPredictions(rows, classes, confidence, unanswered, evidence)


def _folds(
    network: Network, provenance: Provenance | None, known: Offsets
) -> tuple[Offsets, list[Offsets]]:
    """Return the shuffled `known` rows that can be cross-validated, and the folds to hold out."""
    n_folds = n_affordable = _FOLDS
    if provenance and provenance.seen.labels:
        # Retraining gives no vectors to the nodes that were added later.
        known, n_folds = known[known < provenance.seen.n_nodes], _RETRAINED_FOLDS
        n_affordable = max(_MAX_RETRAINED // (network.n_nodes + network.n_edges), 1)
    size = int(np.clip(-(-len(known) // n_folds), 1, _MAX_HELD_OUT))
    folds = blocks(min(len(known), _MAX_HELD_OUT), size)[:n_affordable]
    return known, [known[fold] for fold in folds]


def _vectors_without(
    network: Network, vectors: Floats, provenance: Provenance | None, hidden: Offsets
) -> Task[Floats | None]:
    """Return the `vectors`, or new ones if their model saw the labels of the `hidden` rows."""
    labels = provenance and provenance.seen.labels
    if provenance and labels and np.isin(hidden, labels.nodes).any():
        return (yield from retrain_without(network, provenance, hidden))
    return vectors


def retrain_without(
    network: Network, provenance: Provenance, hidden: Offsets
) -> Task[Floats | None]:
    """Retrain without the labels of the `hidden` rows. None if no label or no model is left.

    This is a cold start, because vectors resumed from the run's parameters would leak those labels
    for many rounds. It uses the CPU, so as not to disturb training on a GPU.
    """
    scope, model = provenance.seen, MODELS.get(provenance.model)
    labels = scope.labels and scope.labels.subset(~np.isin(scope.labels.nodes, hidden))
    if labels is None or model is None:
        return None
    settings = model.settings.parse(provenance.settings)
    threads = min(settings.threads, usable_cores())
    settings = settings.model_copy(update={"threads": threads})
    prepared, _ = preprocess(replace(scope, labels=labels).training_network(network), settings)
    training = model.prepare(prepared, settings, choose_device("cpu", threads))
    for _ in TrainingLoop(training.engine, training.planned):
        yield
    vectors = training.snapshot().vectors(threads)
    return scope.part.spread(vectors, network.n_nodes) if scope.part else vectors
