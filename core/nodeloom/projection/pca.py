"""Principal components."""

import numpy as np

from nodeloom.arrays import Floats

_MOST_FITTED = 12_000


class Components:
    """The first `n_components` main axes of `sample`, whose rows should come in random order."""

    def __init__(self, sample: Floats, n_components: int) -> None:
        mean = sample[:_MOST_FITTED].mean(axis=0)
        centred = sample[:_MOST_FITTED] - mean
        _, axes = np.linalg.eigh(centred.T @ centred)
        self._axes = np.ascontiguousarray(axes[:, ::-1][:, :n_components])
        self._shift = mean @ self._axes

    def __call__(self, vectors: Floats) -> Floats:
        """Project `vectors` on the axes, the widest first."""
        components: Floats = vectors @ self._axes - self._shift
        return components
