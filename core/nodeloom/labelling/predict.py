"""A label and a confidence for each node that has no label."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_softmax, softmax

from nodeloom.arrays import Floats, Offsets, blocks
from nodeloom.labelling import linear
from nodeloom.models.classes import labelled_rows, membership_matrix
from nodeloom.network.network import Categories, Nodes
from nodeloom.stages import Stages, finish
from nodeloom.wording import free_name

_FOLDS = 5
# Enough held-out nodes to fit one number to.
_HELD_OUT = 2000
_SHARPNESSES = np.geomspace(0.1, 30, 60)
_SCORES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Predictions:
    """For each row in `nodes`, its likeliest class, and the estimated chance that it has it."""

    nodes: Offsets
    classes: Categories
    confidence: Floats

    def text(self, node: int) -> str | None:
        """Write a node's likeliest class with its confidence, if it has no label."""
        at = self.nodes.searchsorted(node)
        if at == len(self.nodes) or self.nodes[at] != node:
            return None
        return f"{self.classes.names[self.classes.codes[at]]} ({self.confidence[at]:.0%})"

    def added_to(self, nodes: Nodes) -> Nodes:
        """Return the nodes with two more attributes, which are empty where a node has a label."""
        attributes = dict(nodes.attributes)
        chances = np.array([str(each / 1000) for each in range(1001)], object)
        columns = self.classes.texts(), chances[np.rint(1000 * self.confidence).astype(int)]
        for name, values in zip(("predicted_label", "confidence"), columns, strict=True):
            column = attributes[free_name(name, attributes)] = np.full(len(nodes), None, object)
            column[self.nodes] = values
        return replace(nodes, attributes=attributes)


def predict_labels(nodes: Nodes, vectors: Floats) -> Predictions:
    """Classify the unlabelled nodes, with the classifier that the evaluation scores."""
    return finish(predicting_labels(nodes, vectors))


def predicting_labels(nodes: Nodes, vectors: Floats) -> Stages[Predictions]:
    """Do as `predict_labels` does, with pauses in which a worker can cancel."""
    linear.check_vectors(vectors, len(nodes))
    membership = membership_matrix(nodes)
    known = np.random.default_rng(0).permutation(labelled_rows(membership))
    rows, loss = np.flatnonzero(np.diff(membership.indptr) == 0), linear.loss_for(membership)
    codes, confidence = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    if len(rows):
        weights = yield from linear.fit(vectors, membership, known, loss)
        if loss is linear.SVM:
            weights *= yield from _sharpness(vectors, membership, known)
        for part in blocks(len(rows), _SCORES_AT_ONCE // membership.shape[1] + 1):
            scores = yield from linear.scores(vectors, rows[part], weights)
            chances = softmax(scores, axis=1) if loss is linear.SVM else expit(scores)
            codes[part], confidence[part] = scores.argmax(axis=1), chances.max(axis=1)
    names = nodes.labels.classes.names if nodes.labels else ()
    return Predictions(rows, Categories(names, codes), confidence)


def _sharpness(vectors: Floats, membership: csr_array, known: Offsets) -> Stages[float]:
    """Find the factor with which a softmax of the SVM's scores best foretells held-out labels."""
    surprise, n_classes = np.zeros(len(_SHARPNESSES)), membership.shape[1]
    # As in Platt's scaling, no label counts as certain, so that few labels give modest confidence.
    doubt = 1 / (min(len(known), _HELD_OUT) + 2)
    for fold in blocks(min(len(known), _HELD_OUT), min(-(-len(known) // _FOLDS), _HELD_OUT)):
        weights = yield from linear.fit(vectors, membership, np.delete(known, fold), linear.SVM)
        scores = yield from linear.scores(vectors, known[fold], weights)
        targets = (1 - doubt) * membership[known[fold]].toarray() + doubt / n_classes
        for index, sharpness in enumerate(_SHARPNESSES):
            surprise[index] -= (targets * log_softmax(sharpness * scores, axis=1)).sum()
            yield
    return float(_SHARPNESSES[surprise.argmin()])
