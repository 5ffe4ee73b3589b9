"""Which labels to ask for next, and which of the given ones look wrong.

Both questions go to a ridge regression on the classifier's features x. It is close to the
classifier's squared hinge, and unlike that it has closed forms. With S = (XᵀX + λI)⁻¹ over the
labelled nodes:

- A label for node a would move node b's scores by xₐᵀ S x_b / √(1 + xₐᵀ S xₐ), in units of its
  surprise. A node is worth asking about if it would move many nodes that are in doubt.
- Without its own label y, a node's score f would be (f − hy) / (1 − h), where h = xᵀ S x. A label
  looks wrong if the node would then be put in another class.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.classification import linear
from nodeloom.classification.calibration import ClassReach, row_batches
from nodeloom.models.evidence import Evidence
from nodeloom.utils.arrays import Floats, Offsets, row_dots
from nodeloom.utils.progress import Task

# λ, for which the regression has the objective of `linear.SVM` without its hinge.
_RIDGE = 1 / (2 * linear.SVM.cost)
# Each question is chosen among this many nodes, by its effect on the first of them.
_N_CANDIDATES, _N_AFFECTED = 3000, 1000
# Doubt falls by a factor of e with each quarter by which the best score leads the second.
_SHARPNESS = 4


class Doubts(NamedTuple):
    """Labelled `rows`, the most doubtful first, and the `codes` of the classes that fit better."""

    rows: Offsets
    codes: Offsets


class LabelAdvisor:
    """A regression on the labelled nodes that have evidence. There may be none."""

    def __init__(self, vectors: Floats, membership: csr_array, evidence: Evidence) -> None:
        self._vectors, self._membership = vectors, membership
        self._components = evidence.components
        is_labelled = np.diff(membership.indptr) > 0
        self._open = ~is_labelled & evidence.placed
        known = np.flatnonzero(is_labelled & evidence.placed)
        self._known = np.random.default_rng(0).permutation(known)
        self._reach = ClassReach(evidence, membership, self._known)
        fitted = self._known[: linear.MAX_FITTED]
        features = linear.features_of(vectors, fitted)
        gram = features.T @ features + _RIDGE * np.eye(features.shape[1])
        self._covariance = np.linalg.inv(gram).astype(np.float32)
        # The targets are 1 for a node's classes, and -1 for the others.
        moments = 2 * (membership[fitted].T @ features) - features.sum(axis=0)
        self._weights = self._covariance @ moments.T

    def most_informative(self, n: int, among: NDArray[np.bool_]) -> Task[Offsets]:
        """Return up to `n` unlabelled rows of `among`, each the best after those before it."""
        # Another sample after each answer, so that in time every node is considered.
        rng = np.random.default_rng(len(self._known))
        rows = rng.permutation(np.flatnonzero(self._open & among))[:_N_CANDIDATES]
        features = linear.features_of(self._vectors, rows)
        doubt, projected = self._doubt(features), features @ self._covariance
        variances = 1 + row_dots(projected, features)
        covariances = projected @ features[:_N_AFFECTED].T
        # A label says nothing about another component.
        is_joined = self._components[rows, None] == self._components[rows[:_N_AFFECTED]]
        chosen: list[int] = []
        for _ in range(min(n, len(rows))):
            yield
            # The cube prefers a clear effect on similar nodes to a faint one on all.
            pull = covariances.clip(0) * is_joined
            gain = np.sqrt(doubt / variances**3) * ((pull * pull * pull) @ doubt[:_N_AFFECTED])
            gain[chosen] = -1
            chosen.append(best := int(gain.argmax()))
            # S does not depend on the answer, so the next question can already allow for this one.
            shared = projected @ features[best] / variances[best]
            covariances -= np.outer(shared, covariances[best])
            projected -= np.outer(shared, projected[best])
            variances = 1 + row_dots(projected, features)
        return rows[chosen]

    def doubtful(self, n: int, among: NDArray[np.bool_]) -> Task[Doubts]:
        """Return up to `n` rows of `among` that the other labels put in none of their classes."""
        known, n_classes = self._known, self._membership.shape[1]
        leads, codes = np.zeros(len(known), np.float32), np.zeros(len(known), np.int64)
        is_fitted = np.arange(len(known)) < linear.MAX_FITTED
        for batch in row_batches(len(known), max(n_classes, self._vectors.shape[1])):
            yield
            features = linear.features_of(self._vectors, known[batch])
            is_given = self._membership[known[batch]].toarray()
            leverage = (row_dots(features @ self._covariance, features) * is_fitted[batch])[:, None]
            scores = (features @ self._weights - leverage * (2 * is_given - 1)) / (1 - leverage)
            given = np.where(is_given, scores, -np.inf).max(axis=1)
            scores[is_given | ~self._reach.classes(known[batch])] = -np.inf
            best, codes[batch] = scores.max(axis=1), scores.argmax(axis=1)
            # A positive score means a chance of over a half.
            leads[batch] = np.where((best > 0) & (given < 0), best - given, 0)
        suspects = np.flatnonzero((leads > 0) & among[known])
        first = suspects[np.argsort(-leads[suspects], kind="stable")[:n]]
        return Doubts(known[first], codes[first])

    def _doubt(self, features: Floats) -> Floats:
        """Return 1 for a node whose two best classes tie, and less the more one of them leads."""
        if self._weights.shape[1] < 2:
            return np.ones(len(features), np.float32)
        second, best = np.partition(features @ self._weights, -2, axis=1)[:, -2:].T
        doubt: Floats = np.exp(_SHARPNESS * (second - best))
        return doubt
