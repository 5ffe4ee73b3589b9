"""Counting the links at each node."""

import numpy as np

from nodeloom.arrays import Indices, Offsets


def end_degrees(
    sources: Indices, targets: Indices, n_nodes: int, directed: bool
) -> tuple[Offsets, Offsets]:
    """Count each node's edges as a source and as a target; both alike if undirected."""
    out, into = (np.bincount(end, minlength=n_nodes) for end in (sources, targets))
    return (out, into) if directed else (out + into, out + into)
