"""Passes over the kept edges. These change at each move of a slider, so they have no index."""

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.arrays import Indices
from nodeloom.utils.compiled import kernel

Mask = NDArray[np.bool_]


@kernel()
def step(sources: Indices, targets: Indices, kept: Mask, reached: Mask) -> Mask:
    """Return the `reached` nodes, and their neighbours along kept edges in either direction."""
    further = reached.copy()
    for edge in range(len(sources)):
        source, target = sources[edge], targets[edge]
        if kept[edge] & (reached[source] | reached[target]):
            further[source] = further[target] = True
    return further


@kernel()
def find_roots(sources: Indices, targets: Indices, kept: Mask, n_nodes: int) -> Indices:
    """Return the first node of each node's component, by union-find with Rem's splicing."""
    parents = np.arange(n_nodes, dtype=np.int32)
    for edge in range(len(sources)):
        if kept[edge]:
            low, high = sources[edge], targets[edge]
            while parents[low] != parents[high]:
                if parents[low] > parents[high]:
                    low, high = high, low
                above, parents[high] = parents[high], parents[low]
                if above == high:
                    break
                high = above
    # A parent never comes after its child, so one pass in order reaches the roots.
    for node in range(n_nodes):
        parents[node] = parents[parents[node]]
    return parents


def warm_up_filters() -> None:
    ends, mask = np.zeros(1, np.int32), np.ones(1, bool)
    step(ends, ends, mask, mask)
    find_roots(ends, ends, mask, 1)
