"""Kernels for the traversals that scipy lacks, or runs with the GIL held.

A graph is the `indptr`, `indices` and `lengths` of a CSR matrix. With no `lengths`, each arc has
length 1.
"""

from heapq import heappop, heappush

import numpy as np

from nodeloom.utils.arrays import Indices, Offsets, Weights
from nodeloom.utils.compiled import kernel


@kernel()
def _extended(distance: float, lengths: Weights, arc: int) -> float:
    """Add an arc to a path. However short the arc, rounding never leaves the distance the same."""
    return max(distance + lengths[arc], distance * (1 + 2.0**-52)) if len(lengths) else distance + 1


@kernel()
def search(
    indptr: Offsets, indices: Indices, lengths: Weights, source: int, target: int, tolerance: float
) -> tuple[Indices, Weights, Weights]:
    """Search breadth first, or by Dijkstra's algorithm, until `target` is reached (-1 for never).

    Return the rows that were reached, nearest first, each row's distance, and the logarithm of its
    number of shortest paths. On a lattice, that number itself overflows a float. Lengths within
    the relative `tolerance` are equal.
    """
    n_rows = len(indptr) - 1
    distances, log_counts = np.full(n_rows, np.inf), np.zeros(n_rows)
    order = np.empty(n_rows, np.int32)
    distances[source], order[0] = 0.0, source
    heap = [(0.0, source)]
    n_done, n_queued = 0, 1
    while len(heap) if len(lengths) else n_done < n_queued:
        if len(lengths):
            distance, node = heappop(heap)
            if distance > distances[node]:
                continue
            order[n_done] = node
        else:
            node = order[n_done]
            distance = distances[node]
        n_done += 1
        if node == target:
            break
        log_count = log_counts[node]
        for arc in range(indptr[node], indptr[node + 1]):
            other, further = indices[arc], _extended(distance, lengths, arc)
            if further * (1 + tolerance) < distances[other]:
                distances[other], log_counts[other] = further, log_count
                if len(lengths):
                    heappush(heap, (further, np.int64(other)))  # type: ignore[misc]
                else:
                    order[n_queued] = other
                    n_queued += 1
            elif further <= distances[other] * (1 + tolerance) and distance < distances[other]:
                log_counts[other] = np.logaddexp(log_counts[other], log_count)
    return order[:n_done], distances, log_counts


@kernel()
def sum_dependencies(
    indptr: Offsets,
    indices: Indices,
    lengths: Weights,
    sources: Indices,
    n_targets: int,
    is_scaled: bool,
) -> Weights:
    """Sum each row's share of the shortest paths from `sources` to the first `n_targets` rows.

    This is the accumulation of Brandes (2001). If `is_scaled`, a path counts for a row by how far
    along it the row lies, from 0 to 1: the linear scaling of Geisberger et al. (2008).
    """
    totals, passed = np.zeros(len(indptr) - 1), np.zeros(len(indptr) - 1)
    for source in sources.astype(np.int64):
        order, distances, log_counts = search(indptr, indices, lengths, source, -1, 0.0)
        for node in order[:0:-1]:
            distance, dependency = distances[node], 0.0
            for arc in range(indptr[node], indptr[node + 1]):
                other = indices[arc]
                if distances[other] == _extended(distance, lengths, arc):
                    dependency += np.exp(log_counts[node] - log_counts[other]) * passed[other]
            scale = distance if is_scaled else 1.0
            totals[node] += scale * dependency
            passed[node] = dependency + (node < n_targets) / scale
    return totals


@kernel()
def peel_cores(indptr: Offsets, indices: Indices) -> Indices:
    """Return the core numbers of a symmetric graph without loops. An arc may be repeated."""
    degrees = np.diff(indptr).astype(np.int32)
    left, stack = np.arange(len(degrees)), np.empty(len(degrees), np.int32)
    while len(left):
        core = degrees[left].min()
        lowest = left[degrees[left] == core]
        stack[: len(lowest)], n_stacked = lowest, len(lowest)
        while n_stacked:
            n_stacked -= 1
            node = stack[n_stacked]
            for other in indices[indptr[node] : indptr[node + 1]]:
                if degrees[other] > core:
                    degrees[other] -= 1
                    if degrees[other] == core:
                        stack[n_stacked] = other
                        n_stacked += 1
        left = left[degrees[left] > core]
    return degrees
