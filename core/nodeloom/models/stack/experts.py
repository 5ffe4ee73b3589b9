"""The experts that the stacked model weighs: classifiers on vectors, and label propagation.

Each gives scores, (nodes, classes), in two ways: for all nodes, from all known labels; and for the
held-out nodes, each from labels other than its own.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, diags_array

from nodeloom.models.transition import normalised, undirected_adjacency
from nodeloom.network.network import Network
from nodeloom.training.backend import BLOCK_COLUMNS, NumpyBackend, SparseProduct
from nodeloom.utils.arrays import Floats, Offsets, blocks, row_dots

# Enough held-out nodes to fit some twenty weights, and few enough to invert their kernel matrix.
MAX_HELD_OUT = 2000
_MAX_FITTED = 50_000
# The second makes ridge regression nearly a nearest-centroid rule, which suits few labels.
_PENALTIES = 0.5, 10.0
# The kernel is exp(sharpness × (cosine − 1)).
_KERNEL_SHARPNESS, _KERNEL_PENALTY = 3, 0.5
# On a larger network the kernel would take longer than all else, and its few nodes see little.
_MAX_KERNEL_NODES = 100_000
_BLOCK_ROWS = 4096
_HOPS = 16
# The chance that a walk goes on, for a near and for a far PageRank.
_DAMPINGS = 0.5, 0.9
# Brings logarithms of probabilities to the scale of the other scores, since all share one prior.
_LOG_SCALE = 0.25


class KnownLabels:
    """The labelled `rows`, shuffled. The first of them are `held_out`."""

    def __init__(self, membership: csr_array, seed: int) -> None:
        self._membership, self.n_classes = membership, membership.shape[1]
        labelled = np.flatnonzero(np.diff(membership.indptr))
        self.rows = np.random.default_rng(seed).permutation(labelled)
        self.held_out = self.rows[:MAX_HELD_OUT]
        self.multilabel = membership.nnz > len(labelled)
        counts = membership.sum(axis=0) + 1
        self.prior: Floats = (counts / counts.sum()).astype(np.float32)

    def targets(self, rows: Offsets) -> Floats:
        """Return 1 for each class of each of the `rows`, and otherwise 0."""
        targets: Floats = self._membership[rows].astype(np.float32).toarray()
        return targets


class VectorExperts:
    """Ridge regressions of the labels on centred unit vectors: two linear ones, and one by kernel.

    Their `held_out` scores leave one node out at a time, which has a closed form.
    """

    def __init__(self, vectors: Floats, labels: KnownLabels, n_trained: int) -> None:
        self._vectors, n_held_out = vectors, len(labels.held_out)
        self._centre = vectors[:n_trained].mean(axis=0, dtype=np.float64).astype(np.float32)
        rows = labels.rows[:_MAX_FITTED]
        points, targets = self._points(rows), labels.targets(rows)
        targets -= targets.mean(axis=0)
        tested, truth = points[:n_held_out], targets[:n_held_out]
        gram, moments = points.T @ points, points.T @ targets
        self._coefficients: list[Floats] = []
        self.held_out: list[Floats] = []
        for penalty in _PENALTIES:
            inverse = _ridge_inverse(gram, penalty)
            coefficients, leverage = inverse @ moments, row_dots(tested @ inverse, tested)[:, None]
            fitted = tested @ coefficients
            if not self.held_out:
                spread = fitted.std()
            # A larger penalty shrinks the scores, which the prior on the weights would punish.
            scale = spread / max(fitted.std(), np.float32(1e-6))
            self._coefficients.append(scale * coefficients)
            self.held_out.append(scale * (fitted - leverage * truth) / (1 - leverage))
        self._landmarks, self._duals = tested[:0], truth[:0]
        if n_trained <= _MAX_KERNEL_NODES:
            self._landmarks = tested
            inverse = _ridge_inverse(self._kernel(tested), _KERNEL_PENALTY)
            self._duals = inverse @ truth
            self.held_out.append(truth - self._duals / inverse.diagonal()[:, None])
        else:
            self.held_out.append(np.zeros_like(truth))

    def add_scores(self, total: Floats, weights: Floats) -> None:
        """Add the experts' weighted scores of all nodes to `total`."""
        linear = sum(w * each for w, each in zip(weights[:-1], self._coefficients, strict=True))
        for rows in blocks(len(total), _BLOCK_ROWS) if weights.any() else ():
            points = self._points(rows)
            total[rows] += points @ linear
            if weights[-1]:
                total[rows] += weights[-1] * (self._kernel(points) @ self._duals)

    def _points(self, rows: Offsets | slice) -> Floats:
        points: Floats = self._vectors[rows] - self._centre
        # A vector that equals the centre up to rounding has no direction.
        points /= np.sqrt(row_dots(points, points)).clip(1e-3)[:, None]
        return points

    def _kernel(self, points: Floats) -> Floats:
        kernel: Floats = np.exp(_KERNEL_SHARPNESS * (points @ self._landmarks.T - 1))
        return kernel


def _ridge_inverse(gram: Floats, penalty: float) -> Floats:
    inverse = np.linalg.inv(gram + penalty * np.eye(len(gram), dtype=np.float32))
    return inverse.astype(np.float32, copy=False)


class GraphExperts:
    """The classes' frequencies, and five distributions of the labels around a node."""

    n_experts = 6
    # The first two may count against a class: links can join unlike nodes.
    n_signed = 2

    def __init__(self, network: Network, labels: KnownLabels, threads: int) -> None:
        adjacency, _ = undirected_adjacency(network)
        backend, self._labels = NumpyBackend(threads), labels
        self._n_rows, self.n_arcs = adjacency.shape[0], adjacency.nnz
        self._degrees = adjacency.sum(axis=1).astype(np.float32)[:, None]
        self._mean = backend.sparse(normalised(adjacency, 1))
        self._spread = backend.sparse(normalised(adjacency))
        # A hub says little about any one of its neighbours.
        damped = adjacency @ diags_array(adjacency.sum(axis=1).clip(1e-30) ** -0.5)
        self._damped_mean = backend.sparse(normalised(damped, 1))

    def scores(self, known: Offsets, rows: Offsets | slice) -> Iterator[Floats]:
        """Yield each expert's scores of the `rows`, given the labels of the `known` rows only."""
        prior, targets = self._labels.prior, self._labels.targets(known)
        seeds = np.zeros((self._n_rows, len(prior)), np.float32)
        seeds[known] = targets

        def distribution(mass: Floats, prior_mass: float) -> Floats:
            smoothed: Floats = mass[rows] + prior_mass * prior
            smoothed /= smoothed.sum(axis=1, keepdims=True)
            return smoothed

        def log_lift(mass: Floats, prior_mass: float) -> Floats:
            lift: Floats = _LOG_SCALE * np.log(distribution(mass, prior_mass) / prior)
            return lift

        yield np.broadcast_to(np.log(prior), seeds[rows].shape)
        walked = _multiply(self._mean, seeds)
        yield distribution(self._degrees * walked, 1)
        yield distribution(self._degrees * _multiply(self._mean, walked), 0.5)

        # Personalised PageRank from each class's nodes (Zhou et al., NIPS 2003).
        walked, ranks = seeds, np.zeros((len(_DAMPINGS), *seeds.shape), np.float32)
        for hop in range(_HOPS):
            walked = _multiply(self._spread, walked)
            for rank, damping in zip(ranks, _DAMPINGS, strict=True):
                rank += (1 - damping) * damping**hop * walked
        for rank in ranks:
            yield log_lift(rank, 0.05 * len(self._labels.rows) / self._n_rows)

        # The harmonic function, with the known nodes clamped (Zhu and Ghahramani, 2002).
        walked = seeds
        for _ in range(_HOPS):
            walked[known] = targets
            walked = _multiply(self._damped_mean, walked)
        yield log_lift(walked, 0.1)


def _multiply(matrix: SparseProduct, table: Floats) -> Floats:
    products = [matrix(table[:, block]) for block in blocks(table.shape[1], BLOCK_COLUMNS)]
    product: Floats = np.hstack(products) if products[1:] else products[0]
    return product
