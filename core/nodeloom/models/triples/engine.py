"""The engine of the triple models. Samples, parameters and the loss all stay on the device."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding

from nodeloom.models.triples.data import Triples
from nodeloom.models.triples.interaction import ModelSpec, Relation
from nodeloom.models.triples.loss import Loss
from nodeloom.models.triples.sampler import (
    BatchShape,
    KnownEdges,
    RelationMix,
    TripleBatch,
    TripleSampler,
)
from nodeloom.models.triples.settings import TripleSettings
from nodeloom.models.triples.tables import TripleTables
from nodeloom.training.backend_torch import TensorState
from nodeloom.training.hogwild import MAX_WORKERS, HogwildWorkers
from nodeloom.training.optimizers import RowGradients, RowwiseAdagrad
from nodeloom.training.row_ops import clamp_median_norm
from nodeloom.utils.arrays import Floats, Indices, Parameters, blocks
from nodeloom.utils.devices import Device

# Pairs are (min, max). With batches under 4,096 edges, link prediction gets worse.
_GROUP_SIZES = 32, 256
_CPU_BATCH_SIZES, _GPU_BATCH_SIZES = (1 << 12, 1 << 13), (1 << 12, 1 << 16)
_BATCHES_PER_EPOCH, _GPU_BATCHES_PER_EPOCH, _ROWS_PER_BATCH_EDGE = 4, 64, 32
# The floats in a micro-batch, where an edge takes one for each dimension and each negative.
_MIN_MICRO_BATCH, _MICRO_BATCH_PER_ROW = 3 << 17, 5
_EDGES_PER_THREAD = 1024
# The relations' learning rate, as a fraction of the nodes'. At the full rate, matrices grow to undo
# the penalty on the vectors, and overfit. They drift by rate × √steps, so long runs get less.
_RELATION_RATES, _RELATION_DRIFT = (0.03, 0.1), 1.3
# A warm start scales the vectors to the norms that training gives, and adds a little of the random
# start, since identical vectors get no gradient.
_WARM_START_NORMS, _WARM_START_NOISE = (1, 4), 0.1
# Adagrad's first step would be as long as the rate, and erase a given vector. So its accumulator
# starts at this much per edge, which is what several epochs would add.
_WARM_START_SQUARES = 100


class TripleEngine(TensorState):
    """A step is one batch in each Hogwild worker.

    `tables` sample from some or all of `triples`. `initial` has the node vectors and the relations'
    parameters, and is trained in place on the CPU. Engines that take turns on the same tables are
    given their optimizers instead. `names` maps relation codes to loss curves.
    """

    unit = "sample"
    loss_limit = 1000.0

    def __init__(
        self,
        tables: TripleTables,
        triples: Triples,
        names: Mapping[int, str],
        initial: Parameters | Mapping[str, RowwiseAdagrad],
        spec: ModelSpec,
        settings: TripleSettings,
        device: Device,
    ) -> None:
        self._spec, self._settings, self._names = spec, settings, names
        self._interaction = interaction = spec.interaction
        self._loss = Loss(settings.loss, settings.margin, spec.both_ends, spec.kept_end_only)
        self._unit_ball = settings.form == "paper" and interaction.measure == "distance"
        self._transforms_all = interaction.transforms_within_type(triples.directed)
        self._transforms_any = self._transforms_all or bool(tables.across_types.any())
        n_rows, dim = len(triples.types), settings.dim
        shape = _batch_shape(tables, settings.negatives, device)
        self._micro_batches = _micro_batches(shape, n_rows, interaction.width(dim), device)
        batch, self._epoch_size = shape.groups * shape.edges, max(len(tables.ends), shape.edges)
        n_batches, max_threads = self._epoch_size // batch, batch // _EDGES_PER_THREAD
        self._workers = HogwildWorkers(device, n_batches, MAX_WORKERS, max_threads, n_rows)
        n_workers, backend = self._workers.count, self._workers.backend
        self.units_per_step, self._backend = batch * n_workers, backend
        with backend.working(n_rows):
            self._sampler = TripleSampler(tables, shape, settings.seed, device.kind)
            unlinked = settings.negative_nodes == "unlinked"
            self._known = KnownEdges(triples, device.kind) if unlinked else None
            self._tables = {
                name: table
                if isinstance(table, RowwiseAdagrad)
                else RowwiseAdagrad(torch.as_tensor(table, device=device.kind), n_workers)
                for name, table in initial.items()
            }
        identity = interaction.relation(0, dim, {})
        self._identity = {name: backend.array(array) for name, array in identity.items()}
        self._nodes = self._tables["vectors"]
        self._mix = RelationMix(backend.array(np.bincount(tables.relations, tables.sizes)))
        self.state = {"shares": self._mix.probabilities, "tally": self._mix.totals}
        for name, table in self._tables.items():
            self.state |= {name: table.values, f"{name}/squares": table.squares}

    def steps_in(self, epochs: int) -> int:
        """An epoch draws as many edges as there are, and at least one group."""
        return -(-epochs * self._epoch_size // self.units_per_step)

    def advance(self, steps: range, total_steps: int) -> dict[str, float]:
        """A relation that none of these steps drew reports its recent loss."""
        spec, mix, n_workers = self._spec, self._mix, self._workers.count
        first_unfrozen, n_batches = self.steps_in(spec.frozen_epochs), total_steps * n_workers
        fraction = self._relation_rate(n_batches)

        def train_batch(step: int, worker: int) -> Tensor:
            batch = self._sampler.batch(step * n_workers + worker, mix.probabilities)
            rate = self._settings.learning_rate * (1 - step / total_steps)
            losses = self._update(batch, rate, rate * fraction * (step >= first_unfrozen), worker)
            totals = _loss_totals(losses, batch, len(mix.totals))
            if worker == 0:
                mix.totals += totals
                if (step + 1) % self.steps_in(1) == 0:
                    mix.end_epoch(spec.relation_sampling)
            return totals

        sums, counts = self._workers.run(steps, train_batch).unbind(1)
        return self._by_name(torch.where(counts > 0, sums / counts, mix.losses()))

    def train_steps(
        self, steps: range, probabilities: Tensor, rate: float, n_batches: int, frozen: bool
    ) -> Tensor:
        """Train at one `rate`, in a schedule of `n_batches` that the caller keeps.

        Relations are drawn with `probabilities`. Returns what `RelationMix.totals` adds up.
        """
        relation_rate = 0 if frozen else rate * self._relation_rate(n_batches)

        def train_batch(step: int, worker: int) -> Tensor:
            batch = self._sampler.batch(step * MAX_WORKERS + worker, probabilities)
            losses = self._update(batch, rate, relation_rate, worker)
            return _loss_totals(losses, batch, len(probabilities))

        return self._workers.run(steps, train_batch)

    def shares(self) -> dict[str, float]:
        """Return each relation's fraction of the samples, if relation sampling is adaptive."""
        adaptive = self._spec.relation_sampling != "edges" and len(self._names) > 1
        return self._by_name(self._mix.probabilities) if adaptive else {}

    def initialize(self, vectors: Floats, found: NDArray[np.bool_]) -> None:
        """Warm-start the nodes. They then move slowly, while the relations are fitted to them."""
        low, high = (1, 1) if self._unit_ball else _WARM_START_NORMS
        given, values = clamp_median_norm(vectors[found], low, high), self._nodes.values
        ends = self._backend.to_numpy(self._sampler.tables["ends"])
        degrees = np.bincount(ends.ravel(), minlength=len(values))
        array, rows = self._backend.array, np.flatnonzero(found)
        with self._backend.working(len(values)):
            nodes = array(rows)
            values[nodes] = array(given).add_(values[nodes], alpha=_WARM_START_NOISE)
            self._nodes.squares[nodes] = array(_WARM_START_SQUARES * (degrees[rows] + 1.0))

    def freeze(self, nodes: NDArray[np.bool_]) -> None:
        """Stop training these nodes and all relations, by making Adagrad's accumulator infinite."""
        self._nodes.squares.masked_fill_(self._backend.array(nodes), torch.inf)
        for name in self._interaction.initializers:
            self._tables[name].squares.fill_(torch.inf)

    def vectors(self, nodes: Indices | None = None) -> Floats:
        """Return a copy of the vectors of `nodes`, or of all rows."""
        values, backend = self._nodes.values, self._backend
        return backend.to_numpy(values if nodes is None else values[backend.array(nodes)])

    def _relation_rate(self, n_batches: int) -> float:
        """Return the relations' learning rate, as a fraction of the nodes'."""
        return float(np.clip(_RELATION_DRIFT / n_batches**0.5, *_RELATION_RATES))

    def _update(self, batch: TripleBatch, rate: float, relation_rate: float, worker: int) -> Tensor:
        """Take one optimizer step on all micro-batches, and return each group's loss."""
        frozen = relation_rate == 0
        results = [self._gradients(batch.select(groups), frozen) for groups in self._micro_batches]
        for name, table in self._tables.items():
            if gradients := [part for _, by_table in results for part in by_table.get(name, ())]:
                table.step(gradients, rate if table is self._nodes else relation_rate, worker)
        if self._unit_ball:
            self._nodes.clip_norm(batch.nodes.flatten())
        return torch.cat([losses for losses, _ in results])

    def _gradients(
        self, batch: TripleBatch, frozen: bool
    ) -> tuple[Tensor, dict[str, list[RowGradients]]]:
        """Return each group's loss, and the gradients by table. `frozen` leaves out relations."""
        vectors = [embedding(nodes, self._nodes.values) for nodes in batch.nodes]
        relation = {
            name: self._tables[name].values.index_select(0, batch.relations)
            for name in self._interaction.initializers
        }
        trainable = {} if frozen else relation
        leaves = [leaf.requires_grad_() for leaf in (*vectors, *trainable.values())]
        sides = self._transform(vectors, relation, batch.across_types)
        with torch.no_grad():
            distance = self._interaction.measure == "distance"
            losses, grad_sides = self._loss.gradients(sides, batch, distance, self._known)
            grads = torch.autograd.grad(sides, leaves, grad_sides, allow_unused=True)
            # The L2 penalty applies to the edges' ends, and not to the negatives.
            ends = slice(batch.edge_weights.shape[1])
            for side, grad in zip(vectors, grads[:2], strict=True):
                grad[:, ends].add_(side[:, ends], alpha=2 * self._settings.regularisation)
        named = zip(trainable, grads[2:], strict=True)
        by_table = {name: [(batch.relations, grad)] for name, grad in named if grad is not None}
        by_table["vectors"] = list(zip(batch.nodes.flatten(1), grads[:2], strict=True))
        return losses, by_table

    def _transform(self, sides: list[Tensor], relation: Relation, across: Tensor) -> list[Tensor]:
        """Project both sides, and apply the head transform in the groups that it applies to."""
        project, transform_head = self._interaction.project, self._interaction.transform_head
        sources, targets = (project(side, relation) if project else side for side in sides)
        if not (transform_head and self._transforms_any):
            return [sources, targets]
        if not self._transforms_all:
            relation = {
                name: torch.where(across[:, None, None], trained, self._identity[name])
                for name, trained in relation.items()
            }
        return [transform_head(sources, relation), targets]

    def _by_name(self, values: Tensor) -> dict[str, float]:
        listed = values.tolist()
        return {name: listed[code] for code, name in self._names.items()}


def _loss_totals(losses: Tensor, batch: TripleBatch, n_relations: int) -> Tensor:
    """Return each relation's summed loss and its number of groups, as (n_relations, 2)."""
    entries = torch.stack([losses, torch.ones_like(losses)], dim=1)
    return entries.new_zeros(n_relations, 2).index_add_(0, batch.relations, entries)


def _batch_shape(tables: TripleTables, n_negatives: int, device: Device) -> BatchShape:
    """Small networks need several steps per epoch, and many small relations need small groups."""
    batch = len(tables.ends) // _BATCHES_PER_EPOCH
    edges = int(np.clip(batch // max(len(tables.sizes), 4) // 32 * 32, *_GROUP_SIZES))
    if device.kind == "cpu":
        # Larger batches have less Python overhead.
        limit = int(np.clip(len(tables.by_type) // _ROWS_PER_BATCH_EDGE, *_CPU_BATCH_SIZES))
    else:
        # A GPU is efficient only on large batches, but training still needs enough steps.
        limit = int(np.clip(len(tables.ends) // _GPU_BATCHES_PER_EPOCH, *_GPU_BATCH_SIZES))
    return BatchShape(max(min(batch, limit) // edges, 4), edges, n_negatives)


def _micro_batches(shape: BatchShape, n_rows: int, dim: int, device: Device) -> list[slice]:
    """Split a batch's groups so that, on the CPU, temporaries stay small beside the table."""
    size = shape.groups * shape.edges * (dim + shape.negatives)
    limit = max(n_rows * _MICRO_BATCH_PER_ROW, _MIN_MICRO_BATCH) if device.kind == "cpu" else size
    return blocks(shape.groups, math.ceil(shape.groups / math.ceil(size / limit)))
