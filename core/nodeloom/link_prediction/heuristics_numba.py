"""Following the paths from one node, within a budget of edges.

A sparse vector is a pair of arrays, (nodes, values). A matrix is the three arrays of its CSR form.
`slots` is scratch space with an entry for each node, which is zero before and after every call.
"""

import numpy as np

from nodeloom.utils.arrays import Floats, Indices, Offsets, Weights
from nodeloom.utils.compiled import kernel

# Push no residual below this much for each edge, whatever budget is left.
_MIN_RESIDUAL = 1e-9


@kernel(error_model="numpy")
def _within_budget(nodes: Indices, values: Weights, offsets: Offsets, max_edges: int) -> Offsets:
    """Choose the entries that carry most for each edge, until their edges fill the budget."""
    sizes = offsets[nodes + 1] - offsets[nodes]
    if sizes.sum() <= max_edges:
        return np.arange(len(nodes))
    # A histogram of the logarithms finds the cut in linear time, where sorting would dominate.
    levels, edges = np.empty(len(nodes), np.int64), np.zeros(512, np.int64)
    for at in range(len(nodes)):
        level = 64 - 4 * np.log2(values[at] / max(sizes[at], 1) + 1e-40)
        levels[at] = min(max(int(level), 0), len(edges) - 1)
        edges[levels[at]] += sizes[at]
    cut, left = 0, max_edges
    while edges[cut] < left:
        cut, left = cut + 1, left - edges[cut]
    chosen, n_chosen = np.empty(len(nodes), np.int64), 0
    for at in range(len(nodes)):
        # A lone entry is the start, whose own edges are always followed.
        if levels[at] < cut or (levels[at] == cut and sizes[at] <= left) or len(nodes) == 1:
            left -= sizes[at] * (levels[at] == cut)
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
