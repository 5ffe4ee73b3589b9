"""TADW's matrix T: the nodes' attributes, reduced by SVD to orthonormal columns."""

import numpy as np
from scipy.sparse import csr_array

from nodeloom.arrays import Floats, Offsets, Weights, blocks
from nodeloom.blas import blas_threads
from nodeloom.errors import TrainingError
from nodeloom.models.classes import class_attributes
from nodeloom.models.tadw_columns import Encoder
from nodeloom.network.network import Nodes
from nodeloom.wording import count, excerpt

# Scales, words and singular vectors are learnt from a sample of this many nodes.
_SAMPLE = 50_000
_ROWS_AT_ONCE = 5000
_POWER_STEPS = 4
_SPARE_DIRECTIONS = 10
# A direction with less than this share of the greatest variance is rounding error.
_NOISE = 1e-9


class Features:
    """Learns at most `most` features from `nodes`. They never come from the classes."""

    def __init__(self, nodes: Nodes, most: int, threads: int) -> None:
        self._threads, self._nodes = threads, nodes
        # A fixed seed, so that a saved run finds the same features again.
        rng = np.random.default_rng(0)
        sample = np.sort(rng.permutation(len(nodes))[:_SAMPLE])
        withheld = class_attributes(nodes)
        offered = [name for name in nodes.attributes if name not in withheld]
        self._encoder = Encoder({name: nodes.attributes[name][sample] for name in offered})
        left_out = f"Left out for giving the classes away: {_listed(withheld)}." * bool(withheld)
        if not self._encoder.names:
            raise TrainingError(
                "TADW learns from node features, and no attribute has numbers that vary or words "
                "that nodes share. Open the network together with a table of nodes that has an id "
                "column and columns of numbers or text. MFDW is the same model without features. "
                f"{left_out}".strip()
            )
        with blas_threads(threads):
            self._axes = _leading_axes(self._encode(nodes, sample), most, rng)
        self.notes = (f"Features come from {_listed(self._encoder.names)}. {left_out}".strip(),)

    def table(self, nodes: Nodes, n_rows: int) -> Floats:
        """Return T for the same nodes and any that follow them, with zeros up to `n_rows`.

        The nodes that were learnt from keep the attributes that they had then, and the columns are
        orthonormal over them.
        """
        table = np.zeros((n_rows, self._axes.shape[1]), np.float32)
        old = blocks(len(self._nodes), _ROWS_AT_ONCE)
        new = blocks(len(nodes), _ROWS_AT_ONCE, start=len(self._nodes))
        with blas_threads(self._threads):
            for source, parts in ((self._nodes, old), (nodes, new)):
                for rows in parts:
                    encoded = self._encode(source, np.arange(rows.start, rows.stop))
                    table[rows] = encoded @ self._axes
            # The axes are exact for the sample only.
            gram = np.zeros((table.shape[1],) * 2)
            for rows in old:
                part = table[rows].astype(np.float64)
                gram += part.T @ part
            whitening = np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)
            for rows in old + new:
                table[rows] = table[rows] @ whitening
        return table

    def _encode(self, nodes: Nodes, rows: Offsets) -> csr_array:
        # New nodes may come without some of the columns.
        attributes, blank = nodes.attributes, np.full(len(rows), None, object)
        columns = {
            name: attributes[name][rows] if name in attributes else blank
            for name in self._encoder.names
        }
        return self._encoder(columns, len(rows))


def _leading_axes(matrix: csr_array, most: int, rng: np.random.Generator) -> Floats:
    """Return VΣ⁻¹ of the truncated SVD, by subspace iteration (Halko et al., 2011)."""
    width = matrix.shape[1]
    axes: Weights = rng.standard_normal((width, min(width, most + _SPARE_DIRECTIONS)))
    for _ in range(_POWER_STEPS):
        axes = np.linalg.qr(matrix.T @ (matrix @ axes)).Q
    projected = matrix @ axes
    variances, rotation = np.linalg.eigh(projected.T @ projected)
    kept = np.flatnonzero(variances > _NOISE * variances[-1])[::-1][:most]
    return np.asarray(axes @ rotation[:, kept] / np.sqrt(variances[kept]), np.float32)


def _listed(names: list[str]) -> str:
    first = ", ".join(map(excerpt, names[:5]))
    return f"{first} and {count(len(names) - 5, 'more column')}" if names[5:] else first
