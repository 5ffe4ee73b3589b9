"""The triple models on buckets. Each turn has a `TripleEngine`, on the worker's one set of tables.

The table of vectors has the rows of the first slot, of the second, and of the replicated nodes. To
the sampler, a node type in one slot differs from the same type in the other. So a negative comes
from the partition of the end that it replaces, and partitions cannot be told from their edges.

Replicated nodes and relations are trained on all workers at once, and averaged after each piece.
"""

import math
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import hstack, load_npz
from torch import Tensor

from nodeloom.distributed.buckets import Bucket, concatenate
from nodeloom.distributed.learner import Piece, derived_seed
from nodeloom.distributed.plan import Plan, node_files
from nodeloom.distributed.schedule import Pair, bucket_slots, sweep
from nodeloom.distributed.team import Team
from nodeloom.models.triples.data import Triples
from nodeloom.models.triples.engine import TripleEngine
from nodeloom.models.triples.interaction import ModelSpec
from nodeloom.models.triples.model import engine_type, initial_relations, initial_vectors
from nodeloom.models.triples.sampler import RelationMix
from nodeloom.models.triples.settings import TripleSettings
from nodeloom.models.triples.tables import DegreeContext, SamplingConfig, triple_tables
from nodeloom.training.hogwild import MAX_WORKERS
from nodeloom.training.optimizers import RowwiseAdagrad
from nodeloom.utils.arrays import Floats, Indices, Offsets

# The most edges that a worker draws, on average, before the replicated rows are averaged.
_EDGES_PER_PIECE = 1 << 18
# More steps than any piece has, so that no two pieces draw the same batch.
_STEPS_APART = 1 << 32


class _Job(NamedTuple):
    """A turn's engine, and the fraction of each relation's edges that it has."""

    engine: TripleEngine
    fractions: Tensor


class TripleLearner:
    """Implements `nodeloom.distributed.learner.Learner`. A sweep is an epoch."""

    loss_limit = TripleEngine.loss_limit

    def __init__(
        self, team: Team, plan: Plan, folder: Path, settings: TripleSettings, spec: ModelSpec
    ) -> None:
        self._team, self._plan, self._folder = team, plan, folder
        self._settings, self._spec = settings, spec
        self._n_edges, size = sum(plan.relation_sizes), plan.size
        self.n_samples, self.n_sweeps = settings.epochs * self._n_edges, settings.epochs
        self.n_parts = math.ceil(self._n_edges / (plan.n_partitions * team.size * _EDGES_PER_PIECE))
        self._names = {
            code: plan.relation_names[code] for code in np.flatnonzero(plan.relation_sizes).tolist()
        }
        self._sizes = torch.tensor(plan.relation_sizes, device=team.device.kind).float()
        self._mix = RelationMix(self._sizes)

        self._tables = team.each(self._initial_tables)
        self.slots: dict[str, list[Tensor]] = {}
        self.replicated = {"shares": self._mix.probabilities, "tally": self._mix.totals}
        for name, table in self._tables.items():
            for key, rows in ((name, table.values), (f"{name}/squares", table.squares)):
                if name == "vectors":
                    self.slots[key] = [rows[:size], rows[size : 2 * size]]
                self.replicated[key] = rows[2 * size :] if name == "vectors" else rows
        turns = [pairs[team.rank] for pairs in sweep(team.size)]
        self._jobs = team.each(lambda: [self._make_job(*turn) for turn in enumerate(turns)])

    def shards(self) -> dict[str, list[Tensor]]:
        return self.slots

    def train(self, piece: Piece) -> dict[str, float]:
        before = {name: rows.clone() for name, rows in self.replicated.items()}
        totals = self._team.sum(self._team.each(partial(self._train, piece)))
        for name in self._tables:
            self._average(name, before[name], before[f"{name}/squares"])
        self._mix.totals += totals
        if (piece.turn + 1, piece.part + 1) == (len(self._jobs), self.n_parts):
            self._mix.end_epoch(self._spec.relation_sampling)
        sums, counts = totals.unbind(1)
        return self._by_name(torch.where(counts > 0, sums / counts, self._mix.losses()))

    def shares(self) -> dict[str, float]:
        adaptive = self._spec.relation_sampling != "edges" and len(self._names) > 1
        return self._by_name(self._mix.probabilities) if adaptive else {}

    def preview(self, slot: int, rows: Offsets) -> Floats:
        return self._tables["vectors"].values[self._table_rows(slot, rows)].cpu().numpy()

    def finish(self) -> list[Floats]:
        return [rows.cpu().numpy() for rows in self.slots["vectors"]]

    def standardise(self, vectors: Floats) -> Floats:
        return vectors

    def _table_rows(self, slot: int, rows: Indices | Offsets) -> Indices:
        """Return where rows of the partition in a slot are in the table of vectors."""
        size = self._plan.size
        return np.where(rows < size, rows + slot * size, rows + size).astype(np.int32)

    def _initial_tables(self) -> dict[str, RowwiseAdagrad]:
        plan, settings, device = self._plan, self._settings, self._team.device
        seed, n_rows = (
            derived_seed(settings.seed, self._team.rank),
            2 * plan.size + plan.n_replicated,
        )
        vectors = initial_vectors(n_rows, settings.dim, seed, device.threads)
        vectors[2 * plan.size :] = initial_vectors(
            plan.n_replicated, settings.dim, settings.seed, 1
        )
        relations = initial_relations(self._spec, len(plan.relation_sizes), settings.dim)
        n_threads = min(device.threads, MAX_WORKERS) if device.kind == "cpu" else 1
        return {
            name: RowwiseAdagrad(torch.as_tensor(table, device=device.kind), n_threads)
            for name, table in {"vectors": vectors, **relations}.items()
        }

    def _make_job(self, turn: int, held: Pair) -> _Job | None:
        plan, settings, buckets = self._plan, self._settings, list[Bucket]()
        for source, target in bucket_slots(turn):
            edges = plan.edge_files(self._folder).read(held[source], held[target])
            ends = self._table_rows(source, edges.sources), self._table_rows(target, edges.targets)
            buckets.append(Bucket(*ends, *edges[2:]))
        sources, targets, weights, relations = concatenate(buckets)
        if not len(weights):
            return None
        files = [node_files(self._folder, partition) for partition in (*held, plan.n_partitions)]
        types = np.concatenate([np.load(path) for path, _ in files])
        # The lowest bit tells the second slot from the other rows.
        slot_types = 2 * types + (np.arange(len(types)) // plan.size == 1).astype(np.int32)
        triples = Triples(sources, relations, targets, weights, slot_types, plan.directed)
        by_relation = hstack([load_npz(path) for _, path in files], format="csr")

        def degrees(relation: int) -> tuple[Offsets, Offsets]:
            out, into = by_relation[2 * relation : 2 * relation + 2].toarray()
            return (out, into) if plan.directed else (out + into, out + into)

        context = DegreeContext(degrees, lambda: np.array(plan.mean_degrees))
        tables = triple_tables(
            triples, SamplingConfig(settings.weights, settings.popularity), context
        )
        end_types = types[tables.ends[tables.edge_spans[:, 0]]]
        tables = tables._replace(across_types=end_types[:, 0] != end_types[:, 1])
        engine = engine_type(settings)(
            tables, triples, self._names, self._tables, self._spec, settings, self._team.device
        )
        sizes = self._sizes.new_tensor(np.bincount(relations, minlength=len(self._sizes)))
        return _Job(engine, sizes / self._sizes.clamp(min=1))

    def _train(self, piece: Piece) -> Tensor:
        """Draw this piece's part of an epoch, and return what `RelationMix.totals` adds up."""
        team, settings, job = self._team, self._settings, self._jobs[piece.turn]
        if job is None:
            return torch.zeros_like(self._mix.totals)
        n_pieces = self.n_sweeps * len(self._jobs) * self.n_parts
        number = (piece.sweep * len(self._jobs) + piece.turn) * self.n_parts + piece.part
        weights, per_step = self._mix.probabilities * job.fractions, job.engine.units_per_step
        n_edges = float(weights.sum()) * self._n_edges / self.n_parts
        first = (number * team.size + team.rank) * _STEPS_APART
        # Rounded at random, so that a small bucket gets its due on average.
        n_steps = int(n_edges / per_step + np.random.default_rng([settings.seed, first]).random())
        if not n_steps:
            return torch.zeros_like(self._mix.totals)
        return job.engine.train_steps(
            range(first, first + n_steps),
            weights / weights.sum(),
            settings.learning_rate * (1 - (number + 0.5) / n_pieces),
            math.ceil(self.n_samples / team.size / per_step),
            piece.sweep < self._spec.frozen_epochs,
        )

    def _average(self, name: str, old_values: Tensor, old_squares: Tensor) -> None:
        """Average a table's replicated rows, weighing each worker by its gradients for the row.

        A rare relation or node thus keeps all that the one worker who met it has learnt.
        """
        values, squares = self.replicated[name].flatten(1), self.replicated[f"{name}/squares"]
        gained, old_values = (squares - old_squares)[:, None], old_values.flatten(1)
        # The constant serves where the accumulator is too large to show what it gained.
        weights = gained + 1e-12
        sums = self._team.sum(
            torch.hstack([values - old_values, gained, torch.ones_like(gained)]) * weights
        )
        means = sums[:, :-1] / sums[:, -1:]
        values.copy_(old_values + means[:, :-1])
        squares.copy_(old_squares + means[:, -1])

    def _by_name(self, values: Tensor) -> dict[str, float]:
        listed = values.tolist()
        return {name: listed[code] for code, name in self._names.items()}
