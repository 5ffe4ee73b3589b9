"""The update of `nodeloom.training.skipgram` in numba.

Numba's disk cache does not notice edits here: touch the files that import it afterwards.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from nodeloom.arrays import Floats, Indices
from nodeloom.training.simd import TILE, fma, lane_sum, load, prefetch, splat, store, tiled_zeros
from nodeloom.training.skipgram import GROUP

# NaN and infinity keep their meaning, so that a diverging run is noticed.
FAST = {"arcp", "contract", "nsz", "reassoc"}
# Without `_nrt=False`, handing an array to a helper costs two atomic reference counts.
_inner = njit(nogil=True, error_model="numpy", fastmath=FAST, _nrt=False)
_inline = njit(inline="always")


class Rows(NamedTuple):
    """The tiled tables. `damping` has a row of factors for each of the two, or no columns."""

    vertex: Floats
    context: Floats
    damping: Floats


class Terms(NamedTuple):
    """A row for each term of a pair's loss: first the target's, then those that a group shares.

    A term is −log σ(sign × u·c), or nothing where its sign is 0. `steps`, with a column for each
    pair of a group, and `changes` are scratch space.
    """

    signs: Floats
    steps: Floats
    changes: Floats

    @classmethod
    def sampled(cls, n_terms: int, dim: int) -> Self:
        """Return the terms of a target and its negatives."""
        signs = np.where(np.arange(n_terms), -1, 1).astype(np.float32)
        return cls(signs, np.empty((n_terms, GROUP), np.float32), tiled_zeros(n_terms, dim))


@_inline
def dot(left: Floats, i: int, right: Floats, j: int) -> float:
    """Multiply a row of one tiled table with a row of another."""
    total = splat(0.0)
    for column in range(0, left.shape[1], TILE):
        total = fma(load(left, i, column), load(right, j, column), total)
    return lane_sum(total)


@_inline
def sigmoid(x: np.float32) -> np.float32:
    """σ(x) to within 1e-5, from exp(−x) = exp(−x/32)³². Unlike `exp`, this vectorises."""
    one = np.float32(1)
    y = min(max(x, np.float32(-16)), np.float32(16)) * np.float32(-1 / 32)
    e = one + y * (one + y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24))))
    for _ in range(5):
        e *= e
    return one / (one + e)


@_inline
def _softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@_inline
def _factor(damping: Floats, table: int, row: int) -> np.float32:
    return damping[table, row] if damping.shape[1] else np.float32(1)


@_inner
def update(
    rows: Rows,
    sources: Indices,
    targets: Indices,
    negatives: Indices,
    rate: np.float32,
    n_measured: int,
    terms: Terms,
) -> float:
    """Apply a batch group by group, and return the mean loss in its first `n_measured` groups."""
    (vertex, context, damping), (signs, steps, changes) = rows, terms
    n_groups, width = len(sources) // GROUP, vertex.shape[1]
    n_negatives = len(negatives) // n_groups
    loss = 0.0
    for group in range(n_groups):
        source, target = sources[group * GROUP :], targets[group * GROUP :]
        negative = negatives[group * n_negatives :]

        for pair in range(GROUP):
            i = source[pair]
            steps[0, pair] = dot(vertex, i, context, target[pair])
            for k in range(n_negatives):
                steps[k + 1, pair] = dot(vertex, i, context, negative[k])
        for k in range(n_negatives + 1):
            sign = signs[k]
            if group < n_measured:
                for score in steps[k]:
                    loss += abs(sign) * _softplus(-sign * score)
            for pair in range(GROUP):
                steps[k, pair] = sign * rate * sigmoid(-sign * steps[k, pair])

        for k in range(n_negatives):
            upcoming = negative[min(k + n_negatives, len(negative) - 1)]
            for column in range(0, width, TILE):
                prefetch(context, upcoming, column)
                change = splat(0.0)
                for pair in range(GROUP):
                    change = fma(
                        splat(steps[k + 1, pair]), load(vertex, source[pair], column), change
                    )
                store(changes, k, column, change)
        for pair in range(GROUP):
            i, j, pull = source[pair], target[pair], steps[0, pair]
            source_factor, target_step = (
                splat(_factor(damping, 0, i)),
                pull * _factor(damping, 1, j),
            )
            ahead = min(pair + GROUP, len(source) - 1)
            next_i, next_j = source[ahead], target[ahead]
            for column in range(0, width, TILE):
                prefetch(vertex, next_i, column)
                prefetch(context, next_j, column)
                old = load(context, j, column)
                store(context, j, column, fma(splat(target_step), load(vertex, i, column), old))
                change = fma(splat(pull), old, splat(0.0))
                for k in range(n_negatives):
                    change = fma(
                        splat(steps[k + 1, pair]), load(context, negative[k], column), change
                    )
                store(vertex, i, column, fma(source_factor, change, load(vertex, i, column)))
        for k in range(n_negatives):
            factor = splat(_factor(damping, 1, negative[k]))
            for column in range(0, width, TILE):
                old = load(context, negative[k], column)
                store(context, negative[k], column, fma(factor, load(changes, k, column), old))
    return loss / (max(n_measured, 1) * GROUP)


@_inner
def update_paths(
    rows: Rows,
    tree: Indices,
    sources: Indices,
    targets: Indices,
    rate: np.float32,
    n_measured: int,
    idle: Indices,
    forks: Indices,
    terms: Terms,
) -> float:
    """Do as `update` does for hierarchical softmax, with one of `targets` for each group.

    The forks of a path take the place of the negatives, and the target's own term is left out.
    `idle` and `forks` are scratch space; `terms` needs one row more than the longest path.
    """
    loss = 0.0
    terms.signs[0] = 0
    for group in range(len(targets)):
        link, depth = tree[targets[group], 0], 0
        while link:
            forks[depth], terms.signs[depth + 1] = link >> 1, 2 * (link & 1) - 1
            link, depth = tree[link >> 1, 1], depth + 1
        # The idle term still visits a row: best one that is needed anyway, and by few threads.
        for pair in range(GROUP):
            idle[pair] = forks[0]
        own, measured = sources[group * GROUP : (group + 1) * GROUP], int(group < n_measured)
        loss += update(rows, own, idle, forks[:depth], rate, measured, terms)
    return loss / n_measured
