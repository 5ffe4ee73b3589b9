"""The engine for scored tuples. Samples, parameters and the loss all stay on the device."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nodeloom.arrays import Floats, Indices, Parameters
from nodeloom.samplers.relations import RelationShares
from nodeloom.samplers.tuples import TupleTables
from nodeloom.samplers.tuples_torch import Shape, TupleBatch, TupleSampler
from nodeloom.training.adagrad import Rows
from nodeloom.training.backend_torch import TorchBackend, lend_state, restore_state
from nodeloom.training.devices import Device
from nodeloom.training.geometry import Geometry
from nodeloom.training.lanes import lanes_for
from nodeloom.training.threads import on_threads
from nodeloom.training.tuple_loss import Loss

_GROUP_SIZES = 32, 256
_MOST_EDGES_ON_CPU, _MOST_EDGES_ON_GPU = 1 << 12, 1 << 16
_BATCHES_AN_EPOCH, _BATCHES_ON_GPU = 4, 64
_EDGES_PER_THREAD = 1024
_TICKS_AN_EPOCH = 32
# At the vectors' rate, matrices grow to undo the penalty on the vectors, and the model overfits.
_RELATION_RATE = 0.1


@dataclass(frozen=True)
class Recipe:
    """What to train. The relations' parameters stay as they start for `still_epochs`."""

    geometry: Geometry
    loss: Loss
    negatives: int
    rate: float
    regularisation: float
    unit_ball: bool
    relation_sampling: str
    still_epochs: int
    seed: int


class TupleEngine:
    """A tick is one batch in each lane.

    `start` has the vectors and the relations' parameters, to overwrite. `names` are those of the
    relations, by code.
    """

    unit = "sample"
    loss_limit = 1000.0

    def __init__(
        self,
        tables: TupleTables,
        directed: bool,
        names: Mapping[int, str],
        start: Parameters,
        recipe: Recipe,
        device: Device,
    ) -> None:
        self._recipe, self._names = recipe, names
        self._carries_all = recipe.geometry.carries_within_type(directed)
        self._carries_some = self._carries_all or bool(tables.across_types.any())
        shape = _shape(tables, recipe.negatives, device)
        batch, self._epoch_size = shape.groups * shape.edges, max(len(tables.ends), shape.edges)
        self._n_lanes, threads = lanes_for(
            device, self._epoch_size // batch // _TICKS_AN_EPOCH, batch // _EDGES_PER_THREAD
        )
        self.tick_size = batch * self._n_lanes
        self._backend = backend = TorchBackend(device.kind, threads)
        with backend.working(len(start["vectors"])):
            self._sampler = TupleSampler(tables, shape, recipe.seed, device.kind)
            self._rows = {
                name: Rows(torch.as_tensor(each, device=device.kind), self._n_lanes)
                for name, each in start.items()
            }
        self._nodes = self._rows["vectors"]
        self._shares = RelationShares(backend.array(np.bincount(tables.relations, tables.sizes)))

    def ticks_in(self, epochs: int) -> int:
        """An epoch draws as many edges as there are, and at least one group."""
        return -(-epochs * self._epoch_size // self.tick_size)

    def advance(self, ticks: range, n_ticks: int) -> dict[str, float]:
        """Do `ticks`. A relation that none of them drew reports its recent loss."""
        recipe, shares = self._recipe, self._shares

        def work(lane: int) -> Tensor:
            tally = torch.zeros_like(shares.tally)
            for tick in ticks:
                batch = self._sampler.batch(tick * self._n_lanes + lane, shares.shares)
                still = tick < self.ticks_in(recipe.still_epochs)
                losses = self.learn(batch, recipe.rate * (1 - tick / n_ticks), still, lane)
                entries = torch.stack([losses, torch.ones_like(losses)], dim=1)
                tally.index_add_(0, batch.relations, entries)
                if lane == 0:
                    shares.tally.index_add_(0, batch.relations, entries)
                    if (tick + 1) % self.ticks_in(1) == 0:
                        shares.end_epoch(recipe.relation_sampling)
            return tally

        with self._backend.working(len(self._nodes.values)), torch.enable_grad():
            sums, counts = torch.stack(on_threads(work, self._n_lanes)).sum(dim=0).unbind(1)
            return self._by_name(torch.where(counts > 0, sums / counts, shares.losses()))

    def shares(self) -> dict[str, float]:
        """Return each relation's share of the samples, if they adapt."""
        adapts = self._recipe.relation_sampling != "edges" and len(self._names) > 1
        return self._by_name(self._shares.shares) if adapts else {}

    def learn(self, batch: TupleBatch, rate: float, still: bool, lane: int) -> Tensor:
        """Take one step, with all gradients taken at once, and return each group's loss."""
        recipe, geometry = self._recipe, self._recipe.geometry
        nodes = batch.nodes.flatten()
        vectors = self._nodes.values.index_select(0, nodes).view(*batch.nodes.shape, -1)
        relation = {
            name: self._rows[name].values.index_select(0, batch.relations)
            for name in geometry.starts
        }
        leaves = [each.requires_grad_() for each in (vectors, *relation.values())]
        sides = self._placed(vectors, relation, batch.across_types)
        with torch.no_grad():
            losses, by_side = recipe.loss.gradients(sides, batch, geometry.measure == "distance")
        by_vector, *by_relation = torch.autograd.grad(sides, leaves, by_side, allow_unused=True)
        with torch.no_grad():
            ends = slice(batch.stretches.shape[1])
            by_vector[:, :, ends].add_(vectors[:, :, ends], alpha=2 * recipe.regularisation)
            self._nodes.move(nodes, by_vector, rate, lane)
            if recipe.unit_ball:
                self._nodes.shorten(nodes)
            for name, gradient in zip(relation, by_relation, strict=True):
                if gradient is not None and not still:
                    self._rows[name].move(batch.relations, gradient, rate * _RELATION_RATE, lane)
        return losses

    def freeze(self, nodes: NDArray[np.bool_]) -> None:
        """Keep these nodes and all relations as they are: Adagrad now gives them no step."""
        self._nodes.squares.masked_fill_(self._backend.array(nodes), torch.inf)
        for name in self._recipe.geometry.starts:
            self._rows[name].squares.fill_(torch.inf)

    def values(self) -> dict[str, Floats]:
        """Return a copy of what `start` gave, as it stands."""
        return {name: self._backend.host(rows.values) for name, rows in self._rows.items()}

    def vectors(self, nodes: Indices | None = None) -> Floats:
        """Return a copy of the vectors, or of some."""
        values = self._nodes.values
        return self._backend.host(values if nodes is None else values[self._backend.array(nodes)])

    def parameters(self) -> Parameters:
        return lend_state(self._state())

    def restore(self, parameters: Parameters) -> None:
        restore_state(self._state(), parameters)

    def _state(self) -> dict[str, Tensor]:
        state = {"shares": self._shares.shares, "tally": self._shares.tally}
        for name, rows in self._rows.items():
            state |= {name: rows.values, f"{name}/squares": rows.squares}
        return state

    def _placed(
        self, ends: Tensor, relation: dict[str, Tensor], across_types: Tensor
    ) -> list[Tensor]:
        space, carry = self._recipe.geometry.space, self._recipe.geometry.carry
        sources, targets = (space(each, relation) if space else each for each in ends.unbind())
        if not (carry and self._carries_some):
            return [sources, targets]
        carried = carry(sources, relation)
        if not self._carries_all:
            carried = torch.lerp(sources, carried, across_types.float()[:, None, None])
        return [carried, targets]

    def _by_name(self, values: Tensor) -> dict[str, float]:
        listed = values.tolist()
        return {name: listed[code] for code, name in self._names.items()}


def _shape(tables: TupleTables, n_negatives: int, device: Device) -> Shape:
    """Small networks need several steps an epoch, and many small relations need small groups."""
    batch = len(tables.ends) // _BATCHES_AN_EPOCH
    edges = int(np.clip(batch // max(len(tables.sizes), 4) // 32 * 32, *_GROUP_SIZES))
    most = _MOST_EDGES_ON_CPU
    if device.kind != "cpu":
        # A GPU wants large batches, but training needs its number of steps.
        most = int(np.clip(len(tables.ends) // _BATCHES_ON_GPU, most, _MOST_EDGES_ON_GPU))
    return Shape(max(min(batch, most) // edges, 4), edges, n_negatives)
