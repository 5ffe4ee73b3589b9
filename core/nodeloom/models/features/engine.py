"""The feature models' engine: the principal axes of a sparse matrix, by subspace iteration.

    minimise ‖F − FWWᵀ‖²  over W with orthonormal columns

F has a row of features for each node, and FW holds the nodes' raw vectors. A step multiplies W by
FᵀF and takes the nearest orthonormal matrix, so the axes settle without spinning on the live map.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.training.backend import BLOCK_COLUMNS, Array, Backend
from nodeloom.utils.arrays import Floats, Parameters, blocks, normalize_rows

# The axes are fitted to a sample of this many nodes, so a step takes the same time on any network.
SAMPLE_SIZE = 30_000
# Each iteration at least doubles a small singular value, and the last few converge quadratically.
_POLAR_ITERATIONS = 8
# As a fraction of ‖F‖², so that it outweighs the rounding error where F has a lower rank than W.
_RIDGE = 1e-5


class SubspaceEngine:
    """`curve` names the loss, which is the fraction of ‖F‖² that the axes leave out."""

    unit = "round"
    units_per_step = 1
    loss_limit = 1e6

    def __init__(
        self, features: csr_array, dim: int, seed: int, backend: Backend, curve: str
    ) -> None:
        rng = np.random.default_rng(seed)
        self._rows = np.sort(rng.permutation(features.shape[0])[:SAMPLE_SIZE])
        self._sample = sample = features[self._rows]
        self._backend, self._curve = backend, curve
        self._total = float(np.square(sample.data, dtype=np.float64).sum())
        # The backends multiply by square matrices, so F and W are padded with zeros.
        size, padded = max(sample.shape), sample.copy()
        padded.resize(size, size)
        self._forward, self._backward = backend.sparse(padded), backend.sparse(padded.T.tocsr())
        self._padded = backend.array(np.zeros((size, dim), np.float32))
        self._axes = self._padded[: sample.shape[1]]
        self._identity = backend.array(np.eye(dim, dtype=np.float32))
        start = (
            rng.standard_normal((sample.shape[1], dim), np.float32) / max(self._axes.shape) ** 0.5
        )
        with backend.working(size):
            self._axes[:] = self._orthonormalised(backend.array(start))

    def advance(self, steps: range, total_steps: int) -> dict[str, float]:
        with self._backend.working(len(self._padded)):
            kept = [self._step() for _ in steps][-1]
        return {self._curve: max(1 - float(kept) / self._total, 0)}

    def axes(self) -> Floats:
        """Return a copy of W, (features, dim)."""
        return self._backend.to_numpy(self._axes)

    def initialize(self, vectors: Floats, found: NDArray[np.bool_]) -> None:
        """Take the axes whose vectors agree best with those given (orthogonal Procrustes)."""
        if (usable := found[self._rows]).any():
            given = normalize_rows(vectors[self._rows[usable]]).astype(np.float64)
            agreement = self._sample[usable].T @ given / len(given)
            # The random axes fill in the directions that the given vectors lack.
            left, _, right = np.linalg.svd(agreement + 1e-6 * self.axes(), full_matrices=False)
            self._axes[:] = self._backend.array(left @ right)

    def parameters(self) -> Parameters:
        return {"axes": self.axes()}

    def restore(self, parameters: Parameters) -> None:
        if parameters["axes"].shape != tuple(self._axes.shape):
            raise ValueError(f"axes has the shape {parameters['axes'].shape}")
        self._axes[:] = self._backend.array(parameters["axes"])

    def _step(self) -> Array:
        """Update W, and return ‖FW‖² as it was before."""
        product = self._backend.xp.empty_like(self._axes)
        for block in blocks(product.shape[1], BLOCK_COLUMNS):
            product[:, block] = self._backward(self._forward(self._padded[:, block]))[
                : len(product)
            ]
        variances = self._axes.T @ product
        # Dividing by the variances keeps the subspace, and makes the matrix well conditioned.
        inverse = self._backend.inverse(variances + _RIDGE * self._total * self._identity)
        self._axes[:] = self._orthonormalised(product @ inverse)
        return variances.diagonal().sum()

    def _orthonormalised(self, matrix: Array) -> Array:
        """Return the polar factor, by iterating B ← 2B (I + BᵀB)⁻¹. An SVD would stall a GPU."""
        gram, transform = matrix.T @ matrix, self._identity
        for _ in range(_POLAR_ITERATIONS):
            factor = 2 * self._backend.inverse(self._identity + gram)
            gram, transform = factor.T @ gram @ factor, transform @ factor
        return matrix @ transform
