"""TADW's feature matrix T: the encoded node attributes, reduced by a truncated SVD."""

import numpy as np
from scipy.sparse import csr_array

from nodeloom.models.attributes import BLOCK_ROWS, AttributeEncoder
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Floats, Weights, blocks
from nodeloom.utils.threads import blas_threads

_POWER_ITERATIONS, _OVERSAMPLING = 4, 10
# A direction with less than this fraction of the largest variance is rounding error.
_MIN_VARIANCE = 1e-9


class FeatureExtractor:
    """Fits at most `max_features` orthonormal features to the attributes of `nodes`."""

    def __init__(self, nodes: Nodes, max_features: int, threads: int) -> None:
        self._threads, self._nodes = threads, nodes
        # A fixed seed, so that a resumed run finds the same features.
        rng = np.random.default_rng(0)
        self._encoder = encoder = AttributeEncoder(nodes, rng)
        self.note = encoder.note("TADW", "MFDW is the same model without features.")
        with blas_threads(threads):
            self._axes = _truncated_svd(encoder(nodes, encoder.sample), max_features, rng)

    def transform(self, nodes: Nodes, n_rows: int) -> Floats:
        """Return T for the fitted nodes and any that follow them, padded with zeros to `n_rows`.

        The fitted nodes keep their original attributes, and the columns are orthonormal over them.
        """
        table = np.zeros((n_rows, self._axes.shape[1]), np.float32)
        old = blocks(len(self._nodes), BLOCK_ROWS)
        new = blocks(len(nodes), BLOCK_ROWS, start=len(self._nodes))
        with blas_threads(self._threads):
            for source, parts in ((self._nodes, old), (nodes, new)):
                for rows in parts:
                    table[rows] = self._encoder(source, rows) @ self._axes
            # The axes give orthonormal columns only on the sample, so whiten over all fitted nodes.
            gram = np.zeros((table.shape[1],) * 2)
            for rows in old:
                part = table[rows].astype(np.float64)
                gram += part.T @ part
            whitening = np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)
            for rows in old + new:
                table[rows] = table[rows] @ whitening
        return table


def _truncated_svd(matrix: csr_array, rank: int, rng: np.random.Generator) -> Floats:
    """Return VΣ⁻¹, by randomised subspace iteration (Halko et al., 2011)."""
    width = matrix.shape[1]
    axes: Weights = rng.standard_normal((width, min(width, rank + _OVERSAMPLING)))
    for _ in range(_POWER_ITERATIONS):
        axes = np.linalg.qr(matrix.T @ (matrix @ axes)).Q
    projected = matrix @ axes
    variances, rotation = np.linalg.eigh(projected.T @ projected)
    kept = np.flatnonzero(variances > _MIN_VARIANCE * variances[-1])[::-1][:rank]
    return np.asarray(axes @ rotation[:, kept] / np.sqrt(variances[kept]), np.float32)
