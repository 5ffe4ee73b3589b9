"""Skip-gram on the CPU. Threads share the vectors without locks (Hogwild)."""

import math
from collections.abc import Callable

import numpy as np
from numba import njit

from nodeloom.arrays import Floats, Indices, Offsets, Parameters
from nodeloom.samplers.draw_numba import DRAWS_PER_PAIR, draw_nodes, draw_pairs
from nodeloom.samplers.pairs import PairTables
from nodeloom.training.simd import (
    TILE,
    fma,
    lane_sum,
    load,
    prefetch,
    splat,
    store,
    take_next,
    tiled_zeros,
)
from nodeloom.training.skipgram import GROUP, Objective

_BATCH_SIZE = 1024
_MOST_VISITS = 8
# NaN and infinity keep their meaning, so that a diverging run is noticed.
_FAST = {"arcp", "contract", "nsz", "reassoc"}
# Without `_nrt=False`, handing an array to a helper costs two atomic reference counts.
_inner = njit(nogil=True, error_model="numpy", fastmath=_FAST, _nrt=False)
_inline = njit(inline="always")


class NumbaKernel:
    """See `nodeloom.training.skipgram.Kernel`."""

    batch_size = _BATCH_SIZE

    def __init__(self, objective: Objective, seed: int, threads: int) -> None:
        self._objective, self._seed = objective, seed
        shape = objective.n_nodes, objective.dim
        self._vertex = tiled_zeros(*shape)
        self._context = self._vertex if objective.tied else tiled_zeros(*shape)
        np.random.default_rng(seed).random(dtype=np.float32, out=self._vertex)
        self._vertex -= 0.5
        self._vertex /= objective.dim
        self._vertex[:, objective.dim :] = 0
        # Each thread has a group in flight. Most networks need no damping, and skip its reads.
        damping = np.stack(objective.damping(GROUP * threads, _MOST_VISITS))
        self._damping = damping if damping.min() < 1 else np.empty((2, 0), np.float32)

    def work(self, ticks: range, rates: Floats) -> Callable[[], float]:
        n_negatives = self._objective.negatives
        draws_per_tick = DRAWS_PER_PAIR * _BATCH_SIZE + _BATCH_SIZE // GROUP * n_negatives
        counters = (self._seed << 30) + np.arange(ticks.start, ticks.stop) * draws_per_tick
        cursor = np.zeros(1, np.int64)

        def take_batches() -> float:
            return _train_batches(
                self._vertex,
                self._context,
                self._damping,
                self._objective.tables,
                counters,
                rates,
                cursor,
                np.empty((4, _BATCH_SIZE), np.int32),
                np.empty(_BATCH_SIZE // GROUP * n_negatives, np.int32),
                np.empty((n_negatives + 1, GROUP), np.float32),
                tiled_zeros(n_negatives, self._objective.dim),
            )

        return take_batches

    def copy_vectors(self, out: Floats, with_context: bool) -> None:
        dim = self._objective.dim
        np.add(self._vertex[:, :dim], self._context[:, :dim] if with_context else 0, out=out)

    def parameters(self) -> Parameters:
        return {name: table.copy() for name, table in self._tables().items()}

    def restore(self, parameters: Parameters) -> None:
        for name, table in self._tables().items():
            table[:] = parameters[name]

    def _tables(self) -> dict[str, Floats]:
        tables = {"vertex": self._vertex} | (
            {} if self._objective.tied else {"context": self._context}
        )
        return {name: table[:, : self._objective.dim] for name, table in tables.items()}


@njit(cache=True, nogil=True, _nrt=False)
def _train_batches(
    vertex: Floats,
    context: Floats,
    damping: Floats,
    tables: PairTables,
    counters: Offsets,
    rates: Floats,
    cursor: Offsets,
    nodes: Indices,
    negatives: Indices,
    steps: Floats,
    changes: Floats,
) -> float:
    """Take batches from the shared `cursor` until none is left, and return their summed loss."""
    # Logarithms are slow, so a step measures its loss on about one batch's worth of pairs.
    n_measured = max(1, _BATCH_SIZE // GROUP // len(rates))
    loss = 0.0
    while True:
        batch = take_next(cursor, 0)
        if batch >= len(rates):
            return loss
        counter = counters[batch]
        draw_pairs(tables, counter, nodes)
        counter += DRAWS_PER_PAIR * _BATCH_SIZE
        draw_nodes(tables.noise_keep, tables.noise_alias, counter, negatives)
        loss += update(
            vertex,
            context,
            damping,
            nodes[0],
            nodes[1],
            negatives,
            rates[batch],
            n_measured,
            steps,
            changes,
        )


@_inline
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    total = splat(0.0)
    for column in range(0, left.shape[1], TILE):
        total = fma(load(left, i, column), load(right, j, column), total)
    return lane_sum(total)


@_inline
def _sigmoid(x: np.float32) -> np.float32:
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
    vertex: Floats,
    context: Floats,
    damping: Floats,
    sources: Indices,
    targets: Indices,
    negatives: Indices,
    rate: np.float32,
    n_measured: int,
    steps: Floats,
    changes: Floats,
) -> float:
    """Apply a batch group by group, and return the mean loss in its first `n_measured` groups.

    `damping` has a row for the vertex and one for the context vectors, or no columns. The last two
    arguments are scratch space: `steps` has a column for each pair of a group, with a row for each
    negative and a last one for the target; `changes` has a row for each negative.
    """
    n_negatives, width = len(changes), vertex.shape[1]
    loss = 0.0
    for group in range(len(sources) // GROUP):
        source, target = sources[group * GROUP :], targets[group * GROUP :]
        negative = negatives[group * n_negatives :]

        for pair in range(GROUP):
            i = source[pair]
            steps[n_negatives, pair] = -_dot(vertex, i, context, target[pair])
            for k in range(n_negatives):
                steps[k, pair] = _dot(vertex, i, context, negative[k])
        if group < n_measured:
            for score in steps.flat:
                loss += _softplus(score)
        for k in range(n_negatives + 1):
            signed_rate = rate if k == n_negatives else -rate
            for pair in range(GROUP):
                steps[k, pair] = signed_rate * _sigmoid(steps[k, pair])

        for k in range(n_negatives):
            upcoming = negative[min(k + n_negatives, len(negative) - 1)]
            for column in range(0, width, TILE):
                prefetch(context, upcoming, column)
                change = splat(0.0)
                for pair in range(GROUP):
                    change = fma(splat(steps[k, pair]), load(vertex, source[pair], column), change)
                store(changes, k, column, change)
        for pair in range(GROUP):
            i, j, pull = source[pair], target[pair], steps[n_negatives, pair]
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
                    change = fma(splat(steps[k, pair]), load(context, negative[k], column), change)
                store(vertex, i, column, fma(source_factor, change, load(vertex, i, column)))
        for k in range(n_negatives):
            factor = splat(_factor(damping, 1, negative[k]))
            for column in range(0, width, TILE):
                old = load(context, negative[k], column)
                store(context, negative[k], column, fma(factor, load(changes, k, column), old))
    return loss / (n_measured * GROUP)
