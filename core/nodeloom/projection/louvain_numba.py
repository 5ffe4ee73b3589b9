"""The kernel of `louvain`: the queue-based local moving of Traag, Waltman and van Eck (2019)."""

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.arrays import Floats, Indices, Offsets
from nodeloom.utils.compiled import kernel

# Rounding must not let a node swap between two equally good communities for ever.
_MIN_GAIN = 1e-6


@kernel()
def move_nodes(
    offsets: Offsets,
    targets: Indices,
    weights: Floats,
    volumes: NDArray[np.float64],
    scale: float,
    queue: Indices,
    codes: Indices,
) -> None:
    """Move each node to its best community, in place in `codes`, until none gains by moving.

    `queue` lists all nodes in the order of their first visit, and is overwritten.
    """
    n_nodes = len(codes)
    totals, links = np.zeros(n_nodes), np.zeros(n_nodes)
    for node in range(n_nodes):
        totals[codes[node]] += volumes[node]
    is_queued, touched = np.ones(n_nodes, np.bool_), np.empty(n_nodes, np.int32)
    head, tail = 0, n_nodes
    while head < tail:
        node = queue[head % n_nodes]
        head, is_queued[node], n_touched = head + 1, False, 0
        for edge in range(offsets[node], offsets[node + 1]):
            if targets[edge] != node and weights[edge] > 0:
                code = codes[targets[edge]]
                if links[code] == 0:
                    touched[n_touched], n_touched = code, n_touched + 1
                links[code] += weights[edge]
        old = codes[node]
        best = old
        totals[old] -= volumes[node]
        cost = volumes[node] / scale
        best_gain = links[old] - cost * totals[old] + _MIN_GAIN * volumes[node]
        for place in range(n_touched):
            code = touched[place]
            gain = links[code] - cost * totals[code]
            if gain > best_gain:
                best, best_gain = code, gain
            links[code] = 0
        codes[node] = best
        totals[best] += volumes[node]
        if best != old:
            for edge in range(offsets[node], offsets[node + 1]):
                other = targets[edge]
                if codes[other] != best and not is_queued[other]:
                    queue[tail % n_nodes], is_queued[other], tail = other, True, tail + 1
