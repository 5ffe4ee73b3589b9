"""Following the paths from one node, within a budget of edges.

A sparse vector is a pair of arrays, (nodes, values). A matrix is the three arrays of its CSR form.
`slots` is scratch space with an entry for each node, which is zero before and after every call.
"""

import math

import numpy as np

from nodeloom.utils.arrays import Floats, Indices, Offsets, Weights
from nodeloom.utils.compiled import kernel

# Push no residual below this much for each edge, whatever budget is left.
_MIN_RESIDUAL = 1e-9
# A level spans a factor of two.
_N_LEVELS, _LEVEL_OF_ONE = 96, 64


@kernel(error_model="numpy")
def budget_levels(
    mass: Floats | Weights, degrees: Offsets, budget: int
) -> tuple[Indices, int, int]:
    """Group nodes by the log of their mass for each edge, and spend the budget from the top down.

    Returns each node's level, the level at which the budget ends, and the edges left for that one.
    This takes linear time, where sorting would cost more than following the edges.
    """
    levels, edges = np.zeros(len(mass), np.int32), np.zeros(_N_LEVELS, np.int64)
    for at in range(len(mass)):
        if mass[at] > 0:
            exponent = math.frexp(mass[at] / max(degrees[at], 1))[1]
            levels[at] = min(max(exponent + _LEVEL_OF_ONE, 0), _N_LEVELS - 1)
            edges[levels[at]] += degrees[at]
    level = _N_LEVELS - 1
    while level > 0 and edges[level] <= budget:
        level, budget = level - 1, budget - edges[level]
    return levels, level, budget


@kernel()
def _within_budget(nodes: Indices, values: Weights, offsets: Offsets, max_edges: int) -> Offsets:
    """Choose the entries that carry most for each edge, until their edges fill the budget."""
    sizes = offsets[nodes + 1] - offsets[nodes]
    # A lone node's edges are always followed, or a hub would reach nothing.
    if len(nodes) == 1 or sizes.sum() <= max_edges:
        return np.arange(len(nodes))
    levels, lowest, left = budget_levels(values, sizes, max_edges)
    chosen, n_chosen = np.empty(len(nodes), np.int64), 0
    for at in range(len(nodes)):
        if levels[at] > lowest or (levels[at] == lowest and sizes[at] <= left):
            left -= sizes[at] * (levels[at] == lowest)
            chosen[n_chosen], n_chosen = at, n_chosen + 1
    return chosen[:n_chosen]


@kernel(inline="always")
def _add_row(
    first: int,
    last: int,
    value: float,
    neighbours: Indices,
    weights: Floats,
    slots: Indices,
    reached: Indices,
    sums: Weights,
    n_reached: int,
) -> int:
    """Add `value` times some edges' weights to the `sums` of their ends. Return `n_reached`.

    The node `reached[i]` has the slot i, and the slot 0 means "not reached".
    """
    # Unsigned indices spare numba its test for negative ones. Writing ahead of `n_reached` spares
    # a branch that could not be predicted.
    for edge in range(np.uint64(first), np.uint64(last)):
        other = np.uint32(neighbours[edge])
        is_new = slots[other] == 0
        slot = np.uint32(slots[other] + n_reached * is_new)
        slots[other], reached[np.uint32(n_reached)] = slot, other
        n_reached += int(is_new)
        sums[slot] += value * weights[edge]
    return n_reached


@kernel(error_model="numpy")
def step(
    nodes: Indices,
    values: Weights,
    offsets: Offsets,
    neighbours: Indices,
    weights: Floats,
    max_edges: int,
    slots: Indices,
) -> tuple[Indices, Weights]:
    """Multiply a sparse vector by a matrix. This is exact if it takes at most `max_edges`."""
    chosen = _within_budget(nodes, values, offsets, max_edges)
    size = min((offsets[nodes[chosen] + 1] - offsets[nodes[chosen]]).sum(), len(slots))
    reached, sums, n_reached = np.empty(size + 2, np.int32), np.zeros(size + 2), 1
    for at in chosen:
        first, last = offsets[nodes[at]], offsets[nodes[at] + 1]
        n_reached = _add_row(
            first, last, values[at], neighbours, weights, slots, reached, sums, n_reached
        )
    for slot in range(1, n_reached):
        slots[reached[slot]] = 0
    return reached[1:n_reached], sums[1:n_reached]


@kernel(error_model="numpy")
def push(
    start: int,
    damping: float,
    offsets: Offsets,
    neighbours: Indices,
    weights: Floats,
    max_edges: int,
    slots: Indices,
) -> tuple[Indices, Weights]:
    """Approximate row `start` of Σₖ (damping · M)ᵏ from below (Andersen, Chung and Lang, 2006).

    A node hands its residual on once that exceeds a threshold for each of its edges. The threshold
    follows the largest of them down, so the budget goes where the error is largest.
    """
    size = min(max_edges + offsets[start + 1] - offsets[start] + 1, len(slots))
    reached, n_reached = np.empty(size + 2, np.int32), 2
    settled, residuals = np.zeros(size + 2), np.zeros(size + 2)
    slots[start], reached[1], residuals[1] = 1, start, 1
    left, threshold = max_edges + offsets[start + 1] - offsets[start], 0.0
    while left > 0:
        largest = 0.0
        for at in range(1, n_reached):
            if residuals[at] < threshold:
                largest = max(largest, residuals[at] / 2)
                continue
            first, last = offsets[reached[at]], offsets[reached[at] + 1]
            if last - first > left:
                continue
            largest = max(largest, residuals[at] / max(last - first, 1))
            if residuals[at] < threshold * (last - first):
                continue
            left -= last - first
            value = damping * residuals[at]
            settled[at], residuals[at] = settled[at] + residuals[at], 0
            n_reached = _add_row(
                first, last, value, neighbours, weights, slots, reached, residuals, n_reached
            )
        # A sweep costs too, or a budget that no node fits would never be spent.
        left -= 1 + n_reached // 8
        threshold = largest / 8
        if threshold < _MIN_RESIDUAL:
            break
    for slot in range(1, n_reached):
        slots[reached[slot]] = 0
    return reached[1:n_reached], settled[1:n_reached] + residuals[1:n_reached]
