"""LINE on buckets. Each bucket has a `SkipGramEngine` for each order, on the worker's slots."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from nodeloom.distributed.learner import Piece, derived_seed
from nodeloom.distributed.line_tables import BlockMatrix, BucketTables, bucket_tables
from nodeloom.distributed.plan import Plan
from nodeloom.distributed.schedule import Pair, bucket_slots, sweep
from nodeloom.distributed.smoothing import smooth
from nodeloom.distributed.team import Team
from nodeloom.models.skipgram.engine import GROUP_SIZE, Kernel, Objective, SkipGramEngine
from nodeloom.models.skipgram.kernel_numba import NumbaKernel
from nodeloom.models.skipgram.kernel_torch import TorchKernel
from nodeloom.models.skipgram.line import LineSettings
from nodeloom.models.skipgram.postprocess import Postprocessor
from nodeloom.models.skipgram.sampling import PairTables
from nodeloom.models.skipgram.update_numba import spare_rows
from nodeloom.runs.memory import trim_heap
from nodeloom.training.row_ops import fill_uniform
from nodeloom.training.simd import tiled_zeros
from nodeloom.utils.arrays import Floats, Offsets

# Each sweep has every worker send as much as all tables hold, so there are only a few.
_N_SWEEPS = 4
_MIN_REPORTS = 100


class _Order(NamedTuple):
    """`vertex` and `context` name its tables, and are the same for the first order."""

    name: str
    dim: int
    vertex: str
    context: str


class _Job(NamedTuple):
    """One order on one bucket, in `n_steps` over the whole run."""

    order: int
    engine: SkipGramEngine
    n_steps: int


class LineLearner:
    """Implements `nodeloom.distributed.learner.Learner`."""

    def __init__(self, team: Team, plan: Plan, folder: Path, settings: LineSettings) -> None:
        self._team, self._plan, self._settings = team, plan, settings
        self._undirected = BlockMatrix(plan, folder, symmetric=True)
        first, second = settings.order_dims
        orders = (
            _Order("first order", first, "first order/vertex", "first order/vertex"),
            _Order("second order", second, "second order/vertex", "second order/context"),
        )
        self._orders = [order for order in orders if order.dim]
        self.n_samples, self.n_sweeps = settings.samples, _N_SWEEPS
        self.n_parts = math.ceil(_MIN_REPORTS / (self.n_sweeps * plan.n_partitions))
        self.loss_limit = 10 * (1 + settings.negatives) * math.log(2)
        self._losses = np.full(len(self._orders), self.loss_limit / 10)
        self._pairs = [pairs[team.rank] for pairs in sweep(team.size)]

        buckets = [bucket for turn in range(len(self._pairs)) for bucket in self._buckets(turn)]
        by_symmetry: dict[bool, dict[Pair, BucketTables]] = {}
        for symmetric in sorted(set(map(self._is_symmetric, self._orders))):
            matrix = replace(self._undirected, symmetric=symmetric)
            by_symmetry[symmetric] = bucket_tables(
                team, matrix, buckets, settings.expand_below, settings.seed
            )
        trim_heap()
        self._tables = team.each(self._initial_tables)
        self.slots = {
            name: [table[: plan.size] for table in tables] for name, tables in self._tables.items()
        }
        self.replicated: dict[str, Tensor] = {}
        self._jobs = team.each(
            lambda: [self._make_jobs(turn, by_symmetry) for turn in range(len(self._pairs))]
        )

    def shards(self) -> dict[str, list[Tensor]]:
        return {
            name: [rows[:, : order.dim] for rows in self.slots[name]]
            for order in self._orders
            for name in (order.vertex, order.context)
        }

    def train(self, piece: Piece) -> dict[str, float]:
        sums, counts = self._team.sum(self._team.each(partial(self._train, piece)))
        # An order that had no step keeps its last loss.
        np.divide(sums, counts, out=self._losses, where=counts > 0)
        return {
            order.name: float(loss) for order, loss in zip(self._orders, self._losses, strict=True)
        }

    def shares(self) -> dict[str, float]:
        return {}

    def preview(self, slot: int, rows: Offsets) -> Floats:
        parts = [
            torch.stack([self.slots[name][slot][rows, : order.dim] for name in self._summed(order)])
            for order in self._orders
        ]
        return torch.hstack([part.sum(dim=0) for part in parts]).cpu().numpy()

    def finish(self) -> list[Floats]:
        vectors = self._team.each(self._raw_vectors)
        trim_heap()
        if self._settings.smoothing:
            smooth(self._team, self._undirected, vectors, self._settings.smoothing)
        return vectors

    def standardise(self, vectors: Floats) -> Floats:
        # Only the objectives' dimensions matter here.
        no_tables = cast(PairTables, None)
        objectives = {
            order.name: Objective(no_tables, order.dim, True, 0) for order in self._orders
        }
        postprocess = Postprocessor(objectives, self._settings.form == "improved", True, None)
        return postprocess(vectors, self._team.device.threads)

    def _is_symmetric(self, order: _Order) -> bool:
        return order.vertex == order.context or not self._plan.directed

    def _summed(self, order: _Order) -> list[str]:
        """Name the tables whose sum is an order's raw vectors."""
        names = [order.vertex, order.context]
        return list(dict.fromkeys(names)) if self._settings.form == "improved" else names[:1]

    def _buckets(self, turn: int) -> list[Pair]:
        held = self._pairs[turn]
        return [(held[source], held[target]) for source, target in bucket_slots(turn)]

    def _initial_tables(self) -> dict[str, list[Tensor]]:
        """Return both slots of each table. On the CPU they are padded as `NumbaKernel` needs."""
        device, size, tables = self._team.device, self._plan.size, dict[str, list[Tensor]]()
        for number, order in enumerate(self._orders):
            for name in dict.fromkeys((order.vertex, order.context)):
                for partition in self._pairs[0]:
                    table = tiled_zeros(size + spare_rows(device.threads), order.dim)
                    used = table[:size, : order.dim]
                    if name == order.vertex:
                        seed = derived_seed(self._settings.seed, number, partition)
                        fill_uniform(used, 1 / order.dim, seed, device.threads)
                    tensor = torch.from_numpy(table if device.kind == "cpu" else used.copy())
                    tables.setdefault(name, []).append(tensor.to(device.kind))
        return tables

    def _make_jobs(
        self, turn: int, by_symmetry: dict[bool, dict[Pair, BucketTables]]
    ) -> list[_Job]:
        settings, device, jobs = self._settings, self._team.device, []
        for number, order in enumerate(self._orders):
            built = by_symmetry[self._is_symmetric(order)]
            for bucket, (source, target) in zip(
                self._buckets(turn), bucket_slots(turn), strict=True
            ):
                if bucket not in built:
                    continue
                vertex, context = (
                    self._tables[order.vertex][source],
                    self._tables[order.context][target],
                )
                objective = Objective(
                    built[bucket].tables, order.dim, vertex is context, settings.negatives
                )
                n_pairs = built[bucket].share * settings.samples / len(self._orders)
                engine = SkipGramEngine(
                    {order.name: objective},
                    settings.learning_rate,
                    derived_seed(settings.seed, number, *bucket),
                    device.threads if device.kind == "cpu" else 1,
                    partial(self._make_kernel, vertex, context, n_pairs),
                )
                jobs.append(_Job(number, engine, round(n_pairs / engine.units_per_step)))
        return jobs

    def _make_kernel(
        self, vertex: Tensor, context: Tensor, n_pairs: float, objective: Objective, seed: int
    ) -> Kernel:
        device = self._team.device
        kernel: Kernel = (
            NumbaKernel(objective, seed, device.threads, (vertex.numpy(), context.numpy()))
            if device.kind == "cpu"
            else TorchKernel(objective, seed, device.kind, (vertex, context))
        )
        # Even a small bucket should have a step in every piece.
        n_groups = int(n_pairs / (self.n_sweeps * self.n_parts)) // GROUP_SIZE
        kernel.batch_size = min(kernel.batch_size, max(n_groups, 1) * GROUP_SIZE)
        return kernel

    def _train(self, piece: Piece) -> Floats:
        """Return each order's summed loss, and its number of pairs."""
        totals = np.zeros((2, len(self._orders)), np.float32)
        done, n_pieces = piece.sweep * self.n_parts + piece.part, self.n_sweeps * self.n_parts
        for order, engine, n_steps in self._jobs[piece.turn]:
            if steps := range(n_steps * done // n_pieces, n_steps * (done + 1) // n_pieces):
                # The spare rows still have another kernel's copies of its hot rows.
                for kernel in engine.kernels.values():
                    for table in kernel.vector_tables():
                        table[self._plan.size :] = 0
                (loss,) = engine.advance(steps, n_steps).values()
                totals[:, order] += np.array([loss, 1]) * len(steps) * engine.units_per_step
        return totals

    def _raw_vectors(self) -> list[Floats]:
        """Return each slot's raw vectors, and let go of the tables as they are used up."""
        self._jobs, self._tables, vectors = [], {}, []
        for _ in range(2):
            tables = {name: slots.pop(0) for name, slots in self.slots.items()}
            parts = []
            for order in self._orders:
                total, *others = (tables.pop(name) for name in self._summed(order))
                while others:
                    total += others.pop()
                parts.append(total[:, : order.dim].cpu().numpy())
            vectors.append(np.hstack(parts))
        return vectors
