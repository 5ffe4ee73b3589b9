"""The engine's SGD update in numba, with explicit SIMD, and per-thread copies of contended rows.

A group of pairs takes three passes: `_score`, `_accumulate` and `_apply`. Each prefetches a part of
the next group's rows, which keeps the memory bus evenly busy.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from nodeloom.models.skipgram.engine import GROUP_SIZE
from nodeloom.training.simd import TILE, fma, lane_sum, load, prefetch, splat, store, tiled_zeros
from nodeloom.utils.arrays import Floats, Indices, Weights

# A hot row has more visits per pair than this. Otherwise sixteen threads seldom collide on it.
_MIN_VISITS = 1 / 64
# In a tiny network every row is busy, and averaging them all would only slow learning.
_MIN_TIMES_MEAN = 20
_MAX_HOT_ROWS = 256
_N_SLOTS = 4096

# NaN and infinity keep their meaning, so that a diverging run is noticed.
FASTMATH = {"arcp", "contract", "nsz", "reassoc"}
# Without `_nrt=False`, handing an array to a helper costs two atomic reference counts.
_helper = njit(nogil=True, _nrt=False)
_inner = njit(nogil=True, error_model="numpy", fastmath=FASTMATH, _nrt=False)
_inline = njit(inline="always")
# Inlined by LLVM, which compiles several times faster than numba's own inlining.
_llvm_inline = njit(
    error_model="numpy",
    fastmath=FASTMATH,
    _nrt=False,
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)
# Negatives per pass along a row: as many as keep all accumulators in registers.
_UNROLL = 3


class HotRows(NamedTuple):
    """One thread's private copies of the rows that all threads would write constantly.

    Only one core at a time can write the cache lines of a hub's row, or of the top of a tree, so
    threads would serialise there. Each trains a copy instead, in spare rows of the same table, and
    between batches adds `weight` (1 / threads) of its change to the shared row.

    The copy of `rows[k]` is row `first + k`, and the values at the last synchronisation follow the
    copies. `slots` is a hash table: a hot row r has its k at `slots[r % len(slots)]`.
    """

    rows: Indices
    slots: Indices
    first: int
    weight: np.float32

    @classmethod
    def of(cls, visits: Weights, threads: int) -> Self:
        """Return the first thread's copies, given each row's expected visits per pair."""
        threshold = max(_MIN_VISITS, _MIN_TIMES_MEAN * visits.mean()) if threads > 1 else np.inf
        rows = np.flatnonzero(visits > threshold).astype(np.int32)
        rows = rows[np.argsort(-visits[rows])[:_MAX_HOT_ROWS]]
        # Of the rows that hash to one slot, only the hottest is copied.
        taken, hottest = np.unique(rows % _N_SLOTS, return_index=True)
        slots = np.zeros(_N_SLOTS, np.int32)
        slots[taken] = np.arange(len(taken))
        return cls(rows[hottest], slots, len(visits), np.float32(1 / threads))

    def for_thread(self, thread: int) -> Self:
        return self._replace(first=self.first + 2 * len(self.rows) * thread)


def spare_rows(threads: int) -> int:
    """Return the most rows that the `HotRows` of all threads can take after a table's own."""
    return 2 * _MAX_HOT_ROWS * threads if threads > 1 else 0


@_helper
def redirect(hot: HotRows, rows: Indices) -> None:
    """Replace each hot row in `rows` by its copy, in place."""
    if len(hot.rows):
        for i in range(len(rows)):
            k = hot.slots[np.uint64(rows[i] & (_N_SLOTS - 1))]
            is_hot = hot.rows[np.uint64(k)] == rows[i]
            rows[i] += (hot.first + k - rows[i]) * is_hot


@_helper
def synchronize(hot: HotRows, table: Floats) -> None:
    """Add the copies' changes since the last call to the shared rows, and refresh the copies."""
    for k, row in enumerate(hot.rows):
        shared, copy, last = table[row], table[hot.first + k], table[hot.first + len(hot.rows) + k]
        for column in range(len(shared)):
            shared[column] += hot.weight * (copy[column] - last[column])
            copy[column] = last[column] = shared[column]


class EmbeddingTables(NamedTuple):
    """The tiled tables. `damping` has a row of factors for each, or no columns if all are 1."""

    vertex: Floats
    context: Floats
    damping: Floats


class LossTerms(NamedTuple):
    """A row for each term of a pair's loss: first the target's, then those that a group shares.

    A term is −log σ(sign × u·c), or absent if its sign is 0. `factors` and `changes` are scratch.
    `factors` has a column for each pair of a group: first u·c, then −rate × ∂loss/∂(u·c).
    """

    signs: Floats
    factors: Floats
    changes: Floats

    @classmethod
    def sampled(cls, n_terms: int, dim: int) -> Self:
        """Return the terms of negative sampling: a target, then its negatives."""
        signs = np.where(np.arange(n_terms), -1, 1).astype(np.float32)
        n_rows = n_terms + _UNROLL
        return cls(signs, np.empty((n_rows, GROUP_SIZE), np.float32), tiled_zeros(n_rows, dim))


@_inline
def dot(left: Floats, i: int, right: Floats, j: int) -> float:
    """Return the dot product of `left[i]` and `right[j]`, in tiled tables."""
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
def _damping_of(damping: Floats, table: int, row: int) -> np.float32:
    return damping[table, row] if damping.shape[1] else np.float32(1)


@_llvm_inline
def _three(k: int, negatives: Indices) -> tuple[int, int, int]:
    """Return three negatives from `k` on, padded by repeating the last."""
    last = len(negatives) - 1
    return negatives[k], negatives[min(k + 1, last)], negatives[min(k + 2, last)]


@_llvm_inline
def _score(
    rows: EmbeddingTables, sources: Indices, targets: Indices, negatives: Indices, out: Floats
) -> None:
    """Write a group's logits u·c to `out`, a row for each term. Prefetch the next targets."""
    vertex, context, _ = rows
    for k in range(0, len(negatives), _UNROLL):
        a, b, c = _three(k, negatives)
        for pair in range(GROUP_SIZE):
            i, j = sources[pair], targets[pair]
            next_j = targets[min(pair + GROUP_SIZE, len(targets) - 1)]
            by_j = by_a = by_b = by_c = splat(0.0)
            for column in range(0, vertex.shape[1], TILE):
                prefetch(context, next_j, column)
                source = load(vertex, i, column)
                by_j = fma(source, load(context, j, column), by_j)
                by_a = fma(source, load(context, a, column), by_a)
                by_b = fma(source, load(context, b, column), by_b)
                by_c = fma(source, load(context, c, column), by_c)
            out[0, pair], out[k + 1, pair] = lane_sum(by_j), lane_sum(by_a)
            out[k + 2, pair], out[k + 3, pair] = lane_sum(by_b), lane_sum(by_c)


@_llvm_inline
def _accumulate(
    rows: EmbeddingTables, sources: Indices, negatives: Indices, n_negatives: int, terms: LossTerms
) -> None:
    """Sum a group's updates to its negatives in `terms.changes`. Prefetch the next negatives."""
    _, factors, changes = terms
    for k in range(0, n_negatives, _UNROLL):
        next_a, next_b, next_c = _three(min(n_negatives + k, len(negatives) - 1), negatives)
        for column in range(0, rows.vertex.shape[1], TILE):
            prefetch(rows.context, next_a, column)
            prefetch(rows.context, next_b, column)
            prefetch(rows.context, next_c, column)
            to_a = to_b = to_c = splat(0.0)
            for pair in range(GROUP_SIZE):
                source = load(rows.vertex, sources[pair], column)
                to_a = fma(splat(factors[k + 1, pair]), source, to_a)
                to_b = fma(splat(factors[k + 2, pair]), source, to_b)
                to_c = fma(splat(factors[k + 3, pair]), source, to_c)
            store(changes, k, column, to_a)
            store(changes, k + 1, column, to_b)
            store(changes, k + 2, column, to_c)


@_llvm_inline
def _apply(
    rows: EmbeddingTables, sources: Indices, targets: Indices, negatives: Indices, factors: Floats
) -> None:
    """Update a group's sources and targets. Prefetch the next sources."""
    vertex, context, damping = rows
    for k in range(0, len(negatives), _UNROLL):
        a, b, c = _three(k, negatives)
        for pair in range(GROUP_SIZE):
            i, j, ahead = sources[pair], targets[pair], min(pair + GROUP_SIZE, len(sources) - 1)
            next_i, factor = sources[ahead], _damping_of(damping, 0, i)
            by_j, by_a = splat(factor * factors[0, pair]), splat(factor * factors[k + 1, pair])
            by_b, by_c = splat(factor * factors[k + 2, pair]), splat(factor * factors[k + 3, pair])
            target_step = splat(_damping_of(damping, 1, j) * factors[0, pair])
            for column in range(0, vertex.shape[1], TILE):
                change = fma(by_a, load(context, a, column), splat(0.0))
                change = fma(by_b, load(context, b, column), change)
                change = fma(by_c, load(context, c, column), change)
                if k == 0:
                    prefetch(vertex, next_i, column)
                    old = load(context, j, column)
                    store(context, j, column, fma(target_step, load(vertex, i, column), old))
                    change = fma(by_j, old, change)
                store(vertex, i, column, fma(splat(1.0), change, load(vertex, i, column)))


@_inner
def update(
    rows: EmbeddingTables,
    sources: Indices,
    targets: Indices,
    negatives: Indices,
    rate: np.float32,
    n_measured: int,
    terms: LossTerms,
) -> float:
    """Apply a batch group by group, and return the mean loss in its first `n_measured` groups."""
    (_, context, damping), (signs, factors, changes) = rows, terms
    n_groups = len(sources) // GROUP_SIZE
    n_negatives = len(negatives) // n_groups
    loss = 0.0
    for group in range(n_groups):
        source, target = sources[group * GROUP_SIZE :], targets[group * GROUP_SIZE :]
        negative = negatives[group * n_negatives : (group + 1) * n_negatives]
        _score(rows, source, target, negative, factors)
        for k in range(n_negatives + 1):
            sign = signs[k]
            if group < n_measured:
                for score in factors[k]:
                    loss += abs(sign) * _softplus(-sign * score)
            for pair in range(GROUP_SIZE):
                factors[k, pair] = sign * rate * sigmoid(-sign * factors[k, pair])
        # Zero the padding that `_three` adds.
        for k in range(n_negatives + 1, n_negatives + _UNROLL):
            for pair in range(GROUP_SIZE):
                factors[k, pair] = 0
        _accumulate(rows, source, negatives[group * n_negatives :], n_negatives, terms)
        _apply(rows, source, target, negative, factors)
        for k, row in enumerate(negative):
            factor = splat(_damping_of(damping, 1, row))
            for column in range(0, context.shape[1], TILE):
                old = load(context, row, column)
                store(context, row, column, fma(factor, load(changes, k, column), old))
    return loss / (max(n_measured, 1) * GROUP_SIZE)


@_inner
def update_paths(
    rows: EmbeddingTables,
    hot_forks: HotRows,
    tree: Indices,
    sources: Indices,
    targets: Indices,
    rate: np.float32,
    n_measured: int,
    dummies: Indices,
    forks: Indices,
    terms: LossTerms,
) -> float:
    """Like `update`, for hierarchical softmax, with one of `targets` for each group.

    The forks on the target's path act as the negatives, and the target's term gets the sign 0.
    `dummies` and `forks` are scratch. `terms` needs one row more than the longest path.
    """
    loss = 0.0
    terms.signs[0] = 0
    for group in range(len(targets)):
        link, depth = tree[targets[group], 0], 0
        while link:
            forks[depth], terms.signs[depth + 1] = link >> 1, 2 * (link & 1) - 1
            link, depth = tree[link >> 1, 1], depth + 1
        redirect(hot_forks, forks[:depth])
        # The absent term still touches a row: choose one that is cached and little contended.
        for pair in range(GROUP_SIZE):
            dummies[pair] = forks[0]
        source = sources[group * GROUP_SIZE : (group + 1) * GROUP_SIZE]
        loss += update(rows, source, dummies, forks[:depth], rate, int(group < n_measured), terms)
    return loss / n_measured
