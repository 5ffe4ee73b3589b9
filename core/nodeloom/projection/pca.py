"""Principal components."""

import numpy as np

from nodeloom.arrays import Floats

_MOST_FITTED = 5000


def principal_components(vectors: Floats, n_components: int) -> Floats:
    """Project `vectors` on their main axes, the widest first. Rows should come in random order."""
    mean = vectors[:_MOST_FITTED].mean(axis=0)
    fitted = vectors[:_MOST_FITTED] - mean
    _, axes = np.linalg.eigh(fitted.T @ fitted)
    axes = np.ascontiguousarray(axes[:, ::-1][:, :n_components])
    components: Floats = vectors @ axes - mean @ axes
    return components
