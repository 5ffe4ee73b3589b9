"""The kernels of `knn_graph`, which keep each node's nearest others in a sorted list.

The distance of nodes i and j is `offsets[i] + offsets[j] − scales[i] · scales[j] · dot(i, j)`.
That is the cosine distance, or with other offsets and scales half the squared Euclidean one.
"""

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.compiled import kernel

# Without the assumption that numbers are finite: an empty slot is infinitely far.
_FAST = {"reassoc", "contract", "nsz"}
_CHUNK = np.uint64(64)


@kernel()
def _insert(neighbours: Indices, distances: Floats, node: int, other: int, distance: float) -> None:
    """Put `other` into the list of `node` in place of the last, unless it is there already."""
    at = neighbours.shape[1] - 1
    for rank in range(at + 1):
        if neighbours[node, rank] == other:
            return
    while at > 0 and distances[node, at - 1] > distance:
        neighbours[node, at] = neighbours[node, at - 1]
        distances[node, at] = distances[node, at - 1]
        at -= 1
    neighbours[node, at], distances[node, at] = other, distance


@kernel(fastmath=_FAST)
def offer_members(
    dots: Floats,
    queries: Indices,
    members: Indices,
    offsets: Floats,
    scales: Floats,
    neighbours: Indices,
    distances: Floats,
) -> None:
    """Offer each of `members` to each of `queries`, given the table of their dot products."""
    member_offsets, member_scales = offsets[members], scales[members]
    n_members = np.uint64(len(members))
    for row, node in enumerate(queries):
        offset, scale = offsets[node], scales[node]
        for first in range(np.uint64(0), n_members, _CHUNK):
            chunk = range(np.uint64(first), min(np.uint64(first) + _CHUNK, n_members))
            # Most chunks have nobody near enough, which this loop finds with SIMD.
            limit, is_near = distances[node, -1] - offset, False
            for at in chunk:
                is_near |= member_offsets[at] - scale * member_scales[at] * dots[row, at] < limit
            if not is_near:
                continue
            for at in chunk:
                distance = member_offsets[at] - scale * member_scales[at] * dots[row, at]
                if distance < limit and members[at] != node:
                    _insert(neighbours, distances, node, members[at], distance + offset)
                    limit = distances[node, -1] - offset


@kernel()
def with_reverse(neighbours: Indices, nodes: Indices, width: int) -> Indices:
    """Return each node's first `width` neighbours, and then as many that list it but are not
    among those, padded with -1."""
    both = np.full((len(neighbours), 2 * width), -1, np.int32)
    sizes = np.zeros(len(neighbours), np.int32)
    for rank in range(width):
        for node in nodes:
            if neighbours[node, rank] >= 0:
                both[node, rank], sizes[node] = neighbours[node, rank], rank + 1
    for node in nodes:
        for rank in range(width):
            other = neighbours[node, rank]
            if other >= 0 and sizes[other] < 2 * width:
                is_listed = False
                for at in range(width):
                    is_listed |= both[other, at] == node
                if not is_listed:
                    both[other, sizes[other]] = node
                    sizes[other] += 1
    return both


@kernel(fastmath=_FAST)
def offer_second_neighbours(
    vectors: Floats,
    queries: Indices,
    both: Indices,
    offsets: Floats,
    scales: Floats,
    neighbours: Indices,
    distances: Floats,
) -> None:
    """A round of NN-descent: offer each query its neighbours' neighbours, in either direction."""
    # The last query to which each node was offered.
    offered: NDArray[np.int32] = np.full(len(vectors), -1, np.int32)
    candidates = np.empty(both.shape[1] * (both.shape[1] + 1) + 1, np.int32)
    for node in queries:
        offered[node], n_candidates = node, 0
        for other in neighbours[node]:
            if other >= 0:
                offered[other] = node
        for near in both[node]:
            for at in range(-1, both.shape[1] if near >= 0 else -1):
                other = near if at < 0 else both[near, at]
                if other < 0:
                    break
                candidates[n_candidates] = other
                n_candidates += offered[other] != node
                offered[other] = node
        for other in candidates[:n_candidates]:
            dot = np.float32(0)
            for column in range(vectors.shape[1]):
                dot += vectors[node, column] * vectors[other, column]
            distance = offsets[node] + offsets[other] - scales[node] * scales[other] * dot
            if distance < distances[node, -1]:
                _insert(neighbours, distances, node, other, distance)
