"""One-vs-rest linear classifiers, fitted for all classes at once.

For class j, with signs s = ±1 and the vectors x L2-normalised and extended by a constant 1,

    minimise ½‖wⱼ‖² + C Σᵢ loss(sᵢⱼ wⱼ·xᵢ)

The papers' protocols take the squared hinge with C = 1 for one label a node, and the logistic loss
with C = 10 for several. These are liblinear's objectives. Its solver takes one class at a time and
cannot be cancelled; conjugate gradients take two matrix products a step for all classes together.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nodeloom.errors import SettingsError
from nodeloom.training.row_ops import scale_to_unit
from nodeloom.utils.arrays import Floats, Offsets, blocks, row_dots
from nodeloom.utils.progress import Task
from nodeloom.utils.text import count

# More training nodes than this hardly shift a linear classifier.
MAX_FITTED = 50_000
_MAX_STEPS = 200
_MAX_HALVINGS = 10
# The fit ends when a step lowers every objective by less than this fraction.
_TOLERANCE = 1e-5
_CELLS_PER_BATCH = 1 << 20


class Loss(NamedTuple):
    """`cost` is C. `terms` maps margins to the loss and its first and second derivatives."""

    cost: float
    terms: Callable[[Floats], tuple[Floats, Floats, Floats]]


def _squared_hinge(margins: Floats) -> tuple[Floats, Floats, Floats]:
    slack = np.maximum(1 - margins, 0)
    return slack * slack, -2 * slack, 2 * np.sign(slack)


def _logistic(margins: Floats) -> tuple[Floats, Floats, Floats]:
    # Clipped, so that float32 neither overflows nor becomes denormal, which is slow.
    odds = np.exp(-margins.clip(-60, 60))
    error = odds / (1 + odds)
    return np.log1p(odds), -error, error / (1 + odds)


SVM, LOGISTIC = Loss(1, _squared_hinge), Loss(10, _logistic)


def loss_for(membership: csr_array) -> Loss:
    """Return the logistic loss for multi-label data, and otherwise the squared hinge."""
    return LOGISTIC if np.diff(membership.indptr).max() > 1 else SVM


def check_vectors(vectors: Floats, n_nodes: int) -> None:
    """Refuse vectors that cannot be those of `n_nodes` nodes."""
    if vectors.ndim != 2 or len(vectors) != n_nodes or not np.isfinite(vectors.sum()):
        raise SettingsError(
            f"The vectors, shaped {vectors.shape}, do not fit the network. Give a row of finite "
            f"numbers for each of its {count(n_nodes, 'node')}."
        )


def fit(vectors: Floats, membership: csr_array, known: Offsets, loss: Loss) -> Task[Floats]:
    """Return weights, (dim + 1, classes), fitted to the first `MAX_FITTED` of the `known` rows."""
    known = known[:MAX_FITTED]
    features, members = features_of(vectors, known), membership[known].tocsc()
    eigenvalues, basis = np.linalg.eigh(features.T @ features)
    # In this eigenbasis the Hessian is nearly diagonal, so preconditioning is a division.
    features, eigenvalues = features @ basis, eigenvalues.clip(0)
    weights = np.empty((len(basis), membership.shape[1]), np.float32)
    for classes in blocks(weights.shape[1], _CELLS_PER_BATCH // len(known)):
        signs = np.where(members[:, classes].toarray(order="C"), np.float32(1), np.float32(-1))
        weights[:, classes] = basis @ (yield from _minimise(features, eigenvalues, signs, loss))
    return weights


def scores(vectors: Floats, rows: Offsets, weights: Floats) -> Task[Floats]:
    """Return the decision values, (rows, classes)."""
    values = np.empty((len(rows), weights.shape[1]), np.float32)
    for batch in blocks(len(rows), MAX_FITTED):
        values[batch] = features_of(vectors, rows[batch]) @ weights
        yield
    return values


def features_of(vectors: Floats, rows: Offsets) -> Floats:
    """Return the rows' vectors at unit length, each followed by a constant 1."""
    features = np.ones((len(rows), vectors.shape[1] + 1), np.float32)
    features[:, :-1] = scale_to_unit(np, vectors[rows].astype(np.float32, copy=False))
    return features


def _minimise(features: Floats, eigenvalues: Floats, signs: Floats, loss: Loss) -> Task[Floats]:
    """Run Polak-Ribière conjugate gradients on each column, with a Newton line search."""

    def evaluate(weights: Floats, margins: Floats) -> tuple[Floats, Floats, Floats]:
        values, derivatives, curvatures = loss.terms(margins)
        total = loss.cost * values.sum(axis=0, dtype=np.float64) + _dots(weights, weights) / 2
        return total, derivatives, curvatures

    weights = np.zeros((features.shape[1], signs.shape[1]), np.float32)
    margins, direction, gradient = np.zeros_like(signs), np.zeros_like(weights), weights
    objective, derivatives, curvatures = evaluate(weights, margins)
    gradient_norm = np.ones(signs.shape[1], np.float32)
    for _ in range(_MAX_STEPS):
        yield
        gradient, last_gradient = features.T @ (loss.cost * derivatives * signs), gradient
        gradient += weights
        diagonal = 1 + loss.cost * np.outer(eigenvalues, curvatures.mean(axis=0))
        scaled = np.divide(gradient, diagonal, dtype=np.float32)
        direction *= (_dots(scaled, gradient - last_gradient) / gradient_norm).clip(0)
        direction -= scaled
        gradient_norm = _dots(scaled, gradient).clip(1e-20)
        shift: Floats = signs * (features @ direction)
        curvature = _dots(direction, direction) + loss.cost * _dots(curvatures * shift, shift)
        step, before = -_dots(gradient, direction) / curvature.clip(1e-20), objective
        for _ in range(_MAX_HALVINGS):
            moved = weights + step * direction, margins + step * shift
            objective, derivatives, curvatures = evaluate(*moved)
            overshot = objective > before * (1 + _TOLERANCE)
            if not overshot.any():
                break
            step[overshot] /= 2
        weights, margins = moved
        if (before - objective <= _TOLERANCE * objective).all():
            break
    return weights


def _dots(left: Floats, right: Floats) -> Floats:
    """Return the dot product of each pair of columns."""
    return row_dots(left.T, right.T)
