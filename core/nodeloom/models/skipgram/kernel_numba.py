"""The skip-gram kernel for the CPU. Threads update the shared vectors without locks (Hogwild)."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

from nodeloom.models.skipgram.engine import GROUP_SIZE, Objective, damping_for
from nodeloom.models.skipgram.sampling import PairTables, WalkTables
from nodeloom.models.skipgram.sampling_numba import (
    DRAWS_PER_PAIR,
    PAIR_ROWS,
    WalkBuffer,
    draw_nodes,
    draw_pairs,
    draw_walks,
    draw_windows,
    start_walks,
)
from nodeloom.models.skipgram.strata import Strata
from nodeloom.models.skipgram.strata_numba import (
    draw_from_strata,
    draw_round_robin,
    draw_stratified_windows,
    to_nodes,
)
from nodeloom.models.skipgram.update_numba import (
    EmbeddingTables,
    HotRows,
    LossTerms,
    redirect,
    synchronize,
    update,
    update_paths,
)
from nodeloom.training.row_ops import fill_uniform
from nodeloom.training.simd import fetch_add, tiled_zeros
from nodeloom.utils.arrays import Floats, Indices, Offsets, Parameters
from nodeloom.utils.compiled import kernel
from nodeloom.utils.threads import map_row_blocks

_BATCH_SIZE = 1024
# Enough for several walks, so that a group seldom meets one row twice.
_WALK_BATCH_SIZE = 4096
_MAX_VISITS = 8


class _Schedule(NamedTuple):
    """The steps of one report interval. Threads claim them by incrementing `cursor`."""

    first_step: int
    first_counter: int
    draws_per_step: int
    rates: Floats
    cursor: Offsets


class NumbaKernel:
    """Implements `nodeloom.models.skipgram.engine.Kernel`.

    It trains `tables`, the vertex and the context table, if they are given. They come from
    `tiled_zeros`, and end in `spare_rows` that are zero whenever this kernel takes them over.
    """

    def __init__(
        self,
        objective: Objective,
        seed: int,
        threads: int,
        tables: tuple[Floats, Floats] | None = None,
    ) -> None:
        self._objective, self._seed, self._threads = objective, seed, threads
        self.batch_size = _WALK_BATCH_SIZE if objective.walks else _BATCH_SIZE
        n_nodes, dim = objective.n_nodes, objective.dim
        # Each thread has a group in flight.
        visits = objective.visits(GROUP_SIZE * threads)
        self._hot = [HotRows.of(per_row, threads) for per_row in visits]
        n_rows = max(hot.for_thread(threads).first for hot in self._hot)
        if tables is None:
            vertex = tiled_zeros(n_rows, dim)
            fill_uniform(vertex[:n_nodes, :dim], 1 / dim, seed, threads)
            tables = vertex, vertex if objective.tied else tiled_zeros(n_rows, dim)
        self._vertex, self._context = tables
        damping = np.ones((2, n_rows), np.float32)
        for factors, per_row, hot in zip(damping, visits, self._hot, strict=True):
            factors[:n_nodes] = damping_for(per_row * (GROUP_SIZE * threads), _MAX_VISITS)
            copies = damping_for(np.tile(per_row[hot.rows], 2 * threads) * GROUP_SIZE, _MAX_VISITS)
            factors[hot.rows], factors[n_nodes : n_nodes + len(copies)] = 1, copies
        # Most networks need no damping, and the empty array saves reading the factors.
        self._damping = damping if damping.min() < 1 else np.empty((2, 0), np.float32)

    def worker(self, steps: range, rates: Floats) -> Callable[[], float]:
        objective, size = self._objective, self.batch_size
        walks, n_shared = objective.walks, objective.negatives or objective.max_terms
        buffer_shape = (walks.config.length, walks.n_walks_for(size)) if walks else (0, 0)
        n_negatives = size // GROUP_SIZE * objective.negatives
        draws_per_step = DRAWS_PER_PAIR * size + n_negatives + math.prod(buffer_shape)
        cursor = np.zeros(1, np.int64)
        schedule = _Schedule(steps.start, self._seed << 30, draws_per_step, rates, cursor)
        rows = EmbeddingTables(self._vertex, self._context, self._damping)
        tree = np.empty((0, 2), np.int32) if objective.tree is None else objective.tree
        strata, arrivals = objective.strata, itertools.count()

        def run_batches() -> float:
            thread = next(arrivals) % self._threads
            hot = self._hot[0].for_thread(thread), self._hot[1].for_thread(thread)
            nodes = np.empty((PAIR_ROWS, size), np.int32)
            negatives = np.empty(n_negatives or n_shared, np.int32)
            terms = LossTerms.sampled(1 + n_shared, objective.dim)
            buffer = WalkBuffer.empty(*buffer_shape)
            bounds = np.empty(len(strata.offsets) if strata else 0, np.int32)
            sampling, scratch = (objective.tables, walks, strata, tree), (buffer, bounds, nodes)
            return _train_batches(rows, hot, *sampling, schedule, *scratch, negatives, terms)

        return run_batches

    def copy_vectors(self, out: Floats, add_context: bool) -> None:
        vertex, context = (table[:, : self._objective.dim] for table in self.vector_tables())

        def copy(rows: slice) -> None:
            np.add(vertex[rows], context[rows] if add_context else 0, out=out[rows])

        map_row_blocks(copy, len(out), self._threads)

    def vector_tables(self) -> tuple[Floats, Floats]:
        return self._vertex, self._context

    def parameters(self) -> Parameters:
        used = np.s_[: self._objective.n_nodes, : self._objective.dim]
        contexts = {} if self._objective.tied else {"context": self._context[used]}
        return {"vertex": self._vertex[used], **contexts}

    def restore(self, parameters: Parameters) -> None:
        for name, table in self.parameters().items():
            table[:] = parameters[name]


@njit(inline="always")
def _next_batch(rows: EmbeddingTables, hot: tuple[HotRows, HotRows], schedule: _Schedule) -> int:
    synchronize(hot[0], rows.vertex)
    synchronize(hot[1], rows.context)
    return fetch_add(schedule.cursor, 0)


@kernel(_nrt=False)
def _train_batches(
    rows: EmbeddingTables,
    hot: tuple[HotRows, HotRows],
    tables: PairTables,
    walks: WalkTables | None,
    strata: Strata | None,
    tree: Indices,
    schedule: _Schedule,
    buffer: WalkBuffer,
    bounds: Indices,
    nodes: Indices,
    negatives: Indices,
    terms: LossTerms,
) -> float:
    """Run batches from the shared schedule until none is left, and return their summed loss.

    With `strata`, each group's targets and negatives come from one stratum. Numba compiles a
    separate version for `walks=None` and for `strata=None`, without the code for them.
    """
    sources, targets, rates = nodes[0], nodes[1], schedule.rates
    (keep, alias), n_groups = tables.noise, len(sources) // GROUP_SIZE
    # Logarithms are slow, so a report interval measures the loss on about one batch of pairs.
    n_measured = max(1, n_groups // len(rates))
    loss = 0.0
    while True:
        batch = _next_batch(rows, hot, schedule)
        if batch >= len(rates):
            return loss
        step, rate = schedule.first_step + batch, rates[batch]
        counter = schedule.first_counter + step * schedule.draws_per_step
        noise_counter = counter + DRAWS_PER_PAIR * len(sources)
        if walks is not None:
            start_walks(walks, step, buffer)
            draw_walks(tables, walks, counter + schedule.draws_per_step - buffer.nodes.size, buffer)
        if strata is not None:
            leaders = nodes[2][:n_groups]
            if walks is None:
                draw_round_robin(tables, strata, step, counter, nodes, leaders)
            else:
                draw_stratified_windows(strata, walks, counter, buffer, bounds, nodes, leaders)
            draw_from_strata(strata, keep, alias, noise_counter, leaders, negatives)
            to_nodes(strata, sources)
            to_nodes(strata, targets)
            to_nodes(strata, negatives)
        elif walks is None:
            draw_pairs(tables, counter, nodes)
            draw_nodes(keep, alias, noise_counter, negatives)
        elif len(tree):
            leaves = targets[:n_groups]
            draw_windows(walks, counter, buffer, sources, leaves)
            redirect(hot[0], sources)
            loss += update_paths(
                rows, hot[1], tree, sources, leaves, rate, n_measured, nodes[2], negatives, terms
            )
            continue
        else:
            draw_windows(walks, counter, buffer, sources, targets)
            draw_nodes(keep, alias, noise_counter, negatives)
        redirect(hot[0], sources)
        redirect(hot[1], targets)
        redirect(hot[1], negatives)
        loss += update(rows, sources, targets, negatives, rate, n_measured, terms)
