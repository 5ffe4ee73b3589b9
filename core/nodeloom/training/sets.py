"""The engine for scored sets. Samples, parameters and the loss all stay on the device."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag, softplus

from nodeloom.arrays import Floats, Indices, Parameters, Weights, blocks
from nodeloom.network.as_sets import Sets
from nodeloom.samplers.dice_torch import Dice
from nodeloom.samplers.sets_torch import SetBatch, SetSampler, Shape
from nodeloom.training.adagrad import Rows
from nodeloom.training.adam import Dense
from nodeloom.training.backend_torch import TorchBackend
from nodeloom.training.devices import Device
from nodeloom.training.set_encoder import Autoencoders, scaled_rows
from nodeloom.training.set_layers import Company, Queries, layer_of, turned

_MEMBERS_PER_THREAD = 1024
_MOST_IN_GROUP, _MEMBERS_PER_NEGATIVE = 256, 4
_MOST_MEMBERS_ON_GPU, _BATCHES_ON_GPU = 3 << 15, 128
_DENSE_RATES = {"improved": 0.02, "paper": 0.1}
# Without offsets, a code has nothing but its row, and so needs a closer look at it.
_ENTRIES = {"improved": 4, "paper": 32}
# The paper has five negatives to a hyperedge, and one in ten of them replaces a second member.
_PAPER_NEGATIVES, _SECOND_REPLACED = 5, 0.1
_ROWS_AT_ONCE = 1 << 12


@dataclass(frozen=True)
class Recipe:
    """`batch` is the number of members in a step on the CPU."""

    form: str
    dim: int
    batch: int
    negatives: int
    alpha: float
    dropout: float
    rate: float
    seed: int


class SetEngine:
    """A tick is one batch, and a sample is one member of a set."""

    unit = "sample"
    loss_limit = 100.0

    def __init__(self, sets: Sets, recipe: Recipe, device: Device) -> None:
        self._recipe, self._kinds, self._ordered = recipe, sets.kinds, sets.ordered
        self._relations = np.arange(sets.n_nodes, len(sets.kinds), dtype=np.int32)
        shape = _shape(len(sets.links.members), recipe, device)
        self.tick_size = shape.groups * shape.members
        self._backend = TorchBackend(
            device.kind, min(device.threads, self.tick_size // _MEMBERS_PER_THREAD)
        )
        n_types, rng = int(sets.kinds.max()) + 1, np.random.default_rng(recipe.seed)
        self._coders = Autoencoders(len(sets.kinds), n_types, recipe.form, recipe.dropout)
        self._adjacency, self._degrees = sets.adjacency(), sets.degrees()
        self._dice = Dice(recipe.seed, device.kind)
        table, weights = self._coders.start(recipe.dim, rng)
        layer = layer_of(recipe.form)
        with self._backend.working(len(table)):
            self._table = Rows(*self._dice.moved(table))
            self._dense = Dense(weights | layer.start(recipe.dim, n_types, rng), device.kind)
            self._all_types = torch.arange(n_types, device=device.kind)
            self._sampler = SetSampler(
                sets, self._adjacency, shape, self._coders.has_offsets, self._dice
            )
        self._layer = layer(torch, self._dense.weights)

    def advance(self, ticks: range, n_ticks: int) -> dict[str, float]:
        with self._backend.working(len(self._kinds)):
            total = self._table.values.new_zeros(2)
            for tick in ticks:
                rate = self._recipe.rate * (1 - tick / n_ticks)
                total += self.learn(self._sampler.batch(tick), rate, tick + 1)
            return dict(
                zip(("tuples", "reconstruction"), (total / len(ticks)).tolist(), strict=True)
            )

    def learn(self, batch: SetBatch, rate: float, n_steps: int) -> Tensor:
        """Take one step, and return the two terms of the loss, for each member."""
        coders, table, n_members = self._coders, self._table.values, len(batch.sets)
        inputs = coders.encoding_rows(batch.entries, batch.kinds[:, None])
        outputs = coders.decoding_rows(batch.entries[:n_members, 0], batch.kinds[:n_members])
        means = embedding_bag(inputs, table, mode="sum", per_sample_weights=batch.shares)
        leaves = [means, table.index_select(0, outputs), table.index_select(0, batch.nodes)]
        with torch.enable_grad():
            losses = self.losses(batch, *(each.requires_grad_() for each in leaves))
            joint = losses[0] + self._recipe.alpha * losses[1]
        by_mean, by_output, by_offset, *by_weight = torch.autograd.grad(
            joint, [*leaves, *self._dense.weights.values()], materialize_grads=True
        )
        with torch.no_grad():
            # One entry of each row takes the gradient for all: it is as good, and costs a quarter.
            by_mean *= batch.shares[:, :1] * batch.shares.shape[1]
            rows = torch.cat([inputs[:, 0], outputs, batch.nodes])
            self._table.move(
                rows, torch.cat([by_mean, by_output, by_offset]), rate * table.shape[1] ** 0.5
            )
            self._dense.move(by_weight, rate * _DENSE_RATES[self._recipe.form], n_steps)
            return torch.stack(losses) / n_members

    def losses(
        self, batch: SetBatch, means: Tensor, outputs: Tensor, offsets: Tensor
    ) -> list[Tensor]:
        """Return the summed cross-entropy, and the summed squared error of the non-zero entries."""
        coders, weights = self._coders, self._dense.weights
        types = self._types(batch.kinds)
        kept = self._dice.coins(len(types)) < coders.chances(batch.degrees)
        codes = coders.encode(weights, types, means, offsets, batch.degrees, kept.float())
        sizes = [len(batch.sets), len(types) - len(batch.sets)]
        (own_codes, other_codes), (own_types, other_types) = codes.split(sizes), types.split(sizes)
        errors = coders.decode(weights, own_types, own_codes, outputs) - batch.targets
        keys, negatives = map(self._layer.keys, (own_codes, other_codes), (own_types, other_types))
        tuples = self._cross_entropy(batch, own_types, keys, negatives)
        return [tuples, (errors.square() * (batch.targets > 0)).sum()]

    def codes(self, rows: Indices) -> Floats:
        """Encode some of the rows that were trained on."""
        return self.encode(self._adjacency, rows, self._kinds[rows], self._degrees[rows], True)

    def encode(
        self, adjacency: csr_array, rows: Indices, kinds: Indices, degrees: Weights, known: bool
    ) -> Floats:
        """Encode whole `rows` of an A with the trained columns. Only `known` ones have offsets."""
        coders, table, weights = self._coders, self._table.values, self._dense.weights
        codes = np.empty((len(rows), table.shape[1]), np.float32)
        with self._backend.working(len(table)), torch.no_grad():
            for block in blocks(len(rows), _ROWS_AT_ONCE):
                inputs = scaled_rows(adjacency[rows[block]])
                row, kind, degree = self._dice.moved(rows[block], kinds[block], degrees[block])
                starts, columns, shares = self._dice.moved(
                    inputs.indptr, inputs.indices, inputs.data
                )
                columns = coders.encoding_rows(
                    columns.long(), kind.repeat_interleave(starts.diff())
                )
                means = embedding_bag(
                    columns, table, starts[:-1].long(), mode="sum", per_sample_weights=shares
                )
                offsets, kept = table[row] if known else means, coders.chances(degree) * known
                found = coders.encode(weights, self._types(kind), means, offsets, degree, kept)
                torch.from_numpy(codes[block]).copy_(found)
        return codes

    def parameters(self) -> Parameters:
        """The relations' codes follow from the rest, and are there for scoring."""
        state = {name: each.cpu().numpy() for name, each in self._state().items()}
        return state | {"relations": self.codes(self._relations)}

    def restore(self, parameters: Parameters) -> None:
        for name, each in self._state().items():
            each.copy_(torch.tensor(parameters[name]).view_as(each))

    def _state(self) -> dict[str, Tensor]:
        state = {name: each.detach() for name, each in self._dense.weights.items()}
        table = {"table": self._table.values, "table/squares": self._table.squares}
        return state | table | {"moments": self._dense.moments}

    def _types(self, kinds: Tensor) -> Tensor:
        return (kinds[:, None] == self._all_types).float()

    def _cross_entropy(
        self, batch: SetBatch, types: Tensor, keys: Tensor, negatives: Tensor
    ) -> Tensor:
        rivals, is_paper = batch.rivals.float(), self._recipe.form == "paper"
        negatives = negatives.view(len(rivals), -1, keys.shape[1])
        queries = self._queries(batch, types, keys)
        near = self._layer.pairs(queries, keys).view(len(rivals), -1)
        if is_paper:
            again = self._dice.coins(len(keys)) * batch.others < _SECOND_REPLACED
            again = again.view(len(rivals), -1, 1) & batch.rivals[..., :1]
            spoiled = torch.where(again, negatives[:, :1], keys.view(*near.shape, -1))
            queries = self._queries(batch, types, spoiled.flatten(0, 1))
        far = self._layer.table(
            Queries(*(each.view(*near.shape, -1) for each in queries)), negatives
        )
        n_rivals = rivals.sum(dim=2, keepdim=True)
        push = softplus(far) * (
            rivals * (_PAPER_NEGATIVES if is_paper else 1) / n_rivals.clamp(min=1)
        )
        return (softplus(-near) * (n_rivals[..., 0] > 0)).sum() + push.sum()

    def _queries(self, batch: SetBatch, types: Tensor, keys: Tensor) -> Queries:
        def pool(rows: Tensor) -> Tensor:
            totals = rows.new_zeros(self._sampler.n_sets, rows.shape[1])
            return totals.index_add_(0, batch.sets, rows).index_select(0, batch.sets)

        others = batch.others[:, None]
        if not self._ordered:
            return self._layer.queries(types, Company.around(keys, pool, others))
        is_target = batch.places == 1
        company = Company.around(turned(torch, keys, is_target), pool, others)
        vectors, odds = self._layer.queries(types, company)
        return Queries(turned(torch, vectors, is_target), odds)


def _shape(n_members: int, recipe: Recipe, device: Device) -> Shape:
    batch = recipe.batch
    if device.kind != "cpu":
        # A GPU wants large batches, but training needs its number of steps.
        batch = int(np.clip(n_members // _BATCHES_ON_GPU, batch, _MOST_MEMBERS_ON_GPU))
    members = min(_MEMBERS_PER_NEGATIVE * recipe.negatives, _MOST_IN_GROUP, batch)
    return Shape(batch // members, members, recipe.negatives, _ENTRIES[recipe.form])
