"""The update of `nodeloom.training.skipgram` in numba.

Each of its passes fetches some of the next group's rows, so that memory is never idle or swamped.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from nodeloom.arrays import Floats, Indices
from nodeloom.simd import TILE, fma, lane_sum, load, prefetch, splat, store, tiled_zeros
from nodeloom.training.hot_rows import HotRows, redirect
from nodeloom.training.skipgram import GROUP

# NaN and infinity keep their meaning, so that a diverging run is noticed.
FAST = {"arcp", "contract", "nsz", "reassoc"}
# Without `_nrt=False`, handing an array to a helper costs two atomic reference counts.
_inner = njit(nogil=True, error_model="numpy", fastmath=FAST, _nrt=False)
_inline = njit(inline="always")
# Left to LLVM to inline, which compiles several times sooner than numba's own inlining.
_part = njit(
    error_model="numpy",
    fastmath=FAST,
    _nrt=False,
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)
# Negatives that one pass along a row takes, with all of their numbers in registers.
_AT_ONCE = 3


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
        n_rows = n_terms + _AT_ONCE
        return cls(signs, np.empty((n_rows, GROUP), np.float32), tiled_zeros(n_rows, dim))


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


@_part
def _three(k: int, negatives: Indices) -> tuple[int, int, int]:
    """Return three rows from `k` on, with the last repeated where they run out."""
    last = len(negatives) - 1
    return negatives[k], negatives[min(k + 1, last)], negatives[min(k + 2, last)]


@_part
def _score(rows: Rows, sources: Indices, targets: Indices, negatives: Indices, out: Floats) -> None:
    """Write a group's products u·c to `out`, a row for each term; fetch the next one's targets."""
    vertex, context, _ = rows
    for k in range(0, len(negatives), _AT_ONCE):
        a, b, c = _three(k, negatives)
        for pair in range(GROUP):
            i, j = sources[pair], targets[pair]
            next_j = targets[min(pair + GROUP, len(targets) - 1)]
            by_j = by_a = by_b = by_c = splat(0.0)
            for column in range(0, vertex.shape[1], TILE):
                prefetch(context, next_j, column)
                own = load(vertex, i, column)
                by_j = fma(own, load(context, j, column), by_j)
                by_a = fma(own, load(context, a, column), by_a)
                by_b = fma(own, load(context, b, column), by_b)
                by_c = fma(own, load(context, c, column), by_c)
            out[0, pair], out[k + 1, pair] = lane_sum(by_j), lane_sum(by_a)
            out[k + 2, pair], out[k + 3, pair] = lane_sum(by_b), lane_sum(by_c)


@_part
def _gather(
    rows: Rows, sources: Indices, negatives: Indices, n_negatives: int, terms: Terms
) -> None:
    """Add up, in `terms.changes`, what a group does to its negatives; fetch the next group's."""
    _, steps, changes = terms
    for k in range(0, n_negatives, _AT_ONCE):
        next_a, next_b, next_c = _three(min(n_negatives + k, len(negatives) - 1), negatives)
        for column in range(0, rows.vertex.shape[1], TILE):
            prefetch(rows.context, next_a, column)
            prefetch(rows.context, next_b, column)
            prefetch(rows.context, next_c, column)
            to_a = to_b = to_c = splat(0.0)
            for pair in range(GROUP):
                own = load(rows.vertex, sources[pair], column)
                to_a = fma(splat(steps[k + 1, pair]), own, to_a)
                to_b = fma(splat(steps[k + 2, pair]), own, to_b)
                to_c = fma(splat(steps[k + 3, pair]), own, to_c)
            store(changes, k, column, to_a)
            store(changes, k + 1, column, to_b)
            store(changes, k + 2, column, to_c)


@_part
def _move(
    rows: Rows, sources: Indices, targets: Indices, negatives: Indices, steps: Floats
) -> None:
    """Move a group's sources and targets, and fetch the next group's sources."""
    vertex, context, damping = rows
    for k in range(0, len(negatives), _AT_ONCE):
        a, b, c = _three(k, negatives)
        for pair in range(GROUP):
            i, j, ahead = sources[pair], targets[pair], min(pair + GROUP, len(sources) - 1)
            next_i, factor = sources[ahead], _factor(damping, 0, i)
            pull, by_a = splat(factor * steps[0, pair]), splat(factor * steps[k + 1, pair])
            by_b, by_c = splat(factor * steps[k + 2, pair]), splat(factor * steps[k + 3, pair])
            target_step = splat(_factor(damping, 1, j) * steps[0, pair])
            for column in range(0, vertex.shape[1], TILE):
                change = fma(by_a, load(context, a, column), splat(0.0))
                change = fma(by_b, load(context, b, column), change)
                change = fma(by_c, load(context, c, column), change)
                if k == 0:
                    prefetch(vertex, next_i, column)
                    old = load(context, j, column)
                    store(context, j, column, fma(target_step, load(vertex, i, column), old))
                    change = fma(pull, old, change)
                store(vertex, i, column, fma(splat(1.0), change, load(vertex, i, column)))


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
    (_, context, damping), (signs, steps, changes) = rows, terms
    n_groups = len(sources) // GROUP
    n_negatives = len(negatives) // n_groups
    loss = 0.0
    for group in range(n_groups):
        source, target = sources[group * GROUP :], targets[group * GROUP :]
        negative = negatives[group * n_negatives : (group + 1) * n_negatives]
        _score(rows, source, target, negative, steps)
        for k in range(n_negatives + 1):
            sign = signs[k]
            if group < n_measured:
                for score in steps[k]:
                    loss += abs(sign) * _softplus(-sign * score)
            for pair in range(GROUP):
                steps[k, pair] = sign * rate * sigmoid(-sign * steps[k, pair])
        # The repeats that fill up the last three must change nothing.
        for k in range(n_negatives + 1, n_negatives + _AT_ONCE):
            for pair in range(GROUP):
                steps[k, pair] = 0
        _gather(rows, source, negatives[group * n_negatives :], n_negatives, terms)
        _move(rows, source, target, negative, steps)
        for k, row in enumerate(negative):
            factor = splat(_factor(damping, 1, row))
            for column in range(0, context.shape[1], TILE):
                old = load(context, row, column)
                store(context, row, column, fma(factor, load(changes, k, column), old))
    return loss / (max(n_measured, 1) * GROUP)


@_inner
def update_paths(
    rows: Rows,
    hot_forks: HotRows,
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
        redirect(hot_forks, forks[:depth])
        # The idle term still visits a row: best one that is needed anyway, and by few threads.
        for pair in range(GROUP):
            idle[pair] = forks[0]
        own, measured = sources[group * GROUP : (group + 1) * GROUP], int(group < n_measured)
        loss += update(rows, own, idle, forks[:depth], rate, measured, terms)
    return loss / n_measured
