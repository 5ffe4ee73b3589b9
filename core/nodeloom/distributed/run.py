"""A run on several workers, from worker 0's network to an ordinary `RunRecord` there."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nodeloom.distributed.folder import Manifest, SharedFolder, read_shard, write_shard
from nodeloom.distributed.learner import Learner, Piece
from nodeloom.distributed.line import LineLearner
from nodeloom.distributed.plan import Partitioning, write_buckets
from nodeloom.distributed.schedule import Pair, sweep
from nodeloom.distributed.support import check_supported, triple_spec
from nodeloom.distributed.team import Team, workers_here
from nodeloom.distributed.triples import TripleLearner
from nodeloom.errors import DivergedError, TrainingError
from nodeloom.models.base import Snapshot
from nodeloom.models.preprocessing import preprocess
from nodeloom.models.provenance import TrainingScope
from nodeloom.models.registry import find_model
from nodeloom.models.settings import Settings
from nodeloom.models.skipgram.line import DIRECTION_IGNORED, LineSettings
from nodeloom.models.triples.settings import TripleSettings
from nodeloom.network.convert import as_plain
from nodeloom.network.network import Network
from nodeloom.runs.memory import trim_heap
from nodeloom.runs.record import RunRecord, model_settings
from nodeloom.training.loop import Progress
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices, blocks
from nodeloom.utils.memory import check_free
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

# Checkpoints are at least this far apart, and take at most a twentieth of the time.
CHECKPOINT_SECONDS, _TRAINING_PER_CHECKPOINT = 30, 20
# A worker's peak: for each number of its vectors, each of its edges, and every node of the network.
_BYTES_PER_DIM, _BYTES_PER_EDGE, _BYTES_PER_NODE = 8, 40, 40
_ROWS_AT_ONCE = 1 << 14
_DIVERGED = "Lower the learning rate and train again."


@dataclass(frozen=True, eq=False)
class _Whole:
    """What only worker 0 has."""

    network: Network
    cut: Partitioning


class DistributedRun:
    """Every worker makes one, and calls its methods in step. Only worker 0 gives a `network`.

    It goes on from the folder's checkpoint, if that is of the same network, settings and number of
    workers. `notes` are complete only on worker 0.
    """

    def __init__(
        self,
        team: Team,
        folder: SharedFolder,
        network: Network | None,
        model: str,
        settings: Mapping[str, object],
    ) -> None:
        self._team, self._folder, self.model = team, folder, find_model(model)
        given = check_supported(self.model, settings)
        self.chosen = given.model_dump(exclude_defaults=True)
        self.notes: tuple[Note, ...] = team.device.notes
        self._whole: _Whole | None = None
        started = team.first(lambda: network and self._cut(network, given).model_dump_json())
        manifest = Manifest.model_validate_json(team.share_text(started or ""))
        self._plan, self.history = manifest.plan, list(manifest.history)
        machine = {"device": given.device, "threads": team.device.threads}
        self.settings = given.model_copy(update=self._plan.settings | machine)
        team.each(self._check_machine)

        self._learner = learner = self._make_learner()
        self._turns = sweep(team.size)
        counts = learner.n_sweeps, len(self._turns), learner.n_parts
        self._pieces = [Piece(*numbers) for numbers in product(*map(range, counts))]
        self._n_saved = len(self.history)
        if self.history:
            team.each(self._restore)
        trim_heap()

    def train(self) -> Iterator[Progress]:
        """Train to the end, with a report after each piece."""
        team, learner, n_pieces = self._team, self._learner, len(self._pieces)
        seconds = self.history[-1].seconds if self.history else 0.0
        due = time.perf_counter() + CHECKPOINT_SECONDS
        for number in range(len(self.history), n_pieces):
            started = time.perf_counter()
            losses = learner.train(self._pieces[number])
            done = -(-learner.n_samples * (number + 1) // n_pieces)
            # Written so that NaN fails too.
            if not all(loss <= learner.loss_limit for loss in losses.values()):
                raise DivergedError(
                    f"The loss diverged within {count(done, 'sample')}. {_DIVERGED}"
                )
            before, after = self._pairs(number), self._pairs(number + 1)
            for slots in learner.slots.values() if before != after else ():
                team.pass_on(slots, before, after)
            seconds += time.perf_counter() - started
            progress = Progress(
                done, learner.n_samples, "sample", losses, seconds, learner.shares()
            )
            self.history.append(progress)
            # The workers' clocks differ, and they must agree.
            if team.sum(np.array([int(time.perf_counter() > due)]))[0]:
                started = time.perf_counter()
                self._checkpoint()
                taken = time.perf_counter() - started
                due = started + taken + max(CHECKPOINT_SECONDS, _TRAINING_PER_CHECKPOINT * taken)
            yield progress

    def preview(self, nodes: Indices | None) -> Floats | None:
        """Return unsmoothed vectors on worker 0, if it names some `nodes`. The others name none."""
        team, cut = self._team, self._whole and self._whole.cut
        (n_nodes,) = team.sum(np.array([0 if nodes is None else len(nodes)]))
        places = np.zeros((2, n_nodes), np.int64)
        if cut and nodes is not None:
            places[:] = cut.partitions[nodes], cut.rows[nodes]
        (partitions, rows), held = team.sum(places), self._pairs(len(self.history))[team.rank]
        # Replicated nodes are in every slot, so worker 0 takes them from its first.
        partitions[partitions == self._plan.n_partitions] = self._pairs(len(self.history))[0][0]
        vectors = np.zeros((n_nodes, self.settings.dim), np.float32)
        for slot, partition in enumerate(held):
            is_held = partitions == partition
            vectors[is_held] = self._learner.preview(slot, rows[is_held])
        team.sum(vectors)
        return None if nodes is None else self._learner.standardise(vectors)

    def finish(self, resumable: bool) -> RunRecord | None:
        """Return the trained run on worker 0, with its large arrays on disk. Call it once.

        Unless it is to be `resumable`, it has only the parameters that its scorer reads.
        """
        team, learner = self._team, self._learner
        # A long run's last checkpoint also saves it from a failure in writing the result.
        if resumable or self._n_saved:
            self._checkpoint()
        shards = {name: self._shards(number) for number, name in enumerate(learner.slots)}
        replicated = {name: rows.cpu().numpy() for name, rows in learner.replicated.items()}
        paths = [self._folder.work / f"vectors-{p}.npy" for p in range(self._plan.n_partitions)]
        team.each(partial(self._write_vectors, learner.finish(), paths))
        trim_heap()

        def assemble() -> RunRecord:
            vectors = self._join(paths, replicated.get("vectors"))
            parameters = {name: replicated[name] for name in replicated if name not in shards}
            for name in shards if resumable else ():
                parameters[name] = self._join(shards[name], replicated.get(name))
            return self._record(learner.standardise(vectors), parameters)

        return team.first(assemble)

    def _cut(self, network: Network, given: Settings) -> Manifest:
        """Write the buckets, and return the plan with the history of any checkpoint of it."""
        settings, typed = given.resolved(network), isinstance(given, TripleSettings)
        prepared, notes = preprocess(network, settings)
        values = model_settings(settings.model_dump())
        self._folder.claim()
        plan, cut = write_buckets(
            prepared, self.model.name, values, typed, self._folder.work, self._team.size
        )
        self._whole = _Whole(network, cut)
        self.notes += notes + tuple(
            () if typed and prepared.kind != "hyper" else as_plain(prepared)[2]
        )
        if isinstance(settings, LineSettings) and plan.directed and settings.order_dims[0]:
            self.notes += (DIRECTION_IGNORED,)
        last = self._folder.last_checkpoint()
        if last and last.plan != plan:
            text = (
                f"The checkpoint in {self._folder.path.name} is of another network, other settings "
                "or another number of workers, so training starts anew and will replace it."
            )
            self.notes += (Note("checkpoint-unfit", text),)
        trim_heap()
        return last if last and last.plan == plan else Manifest(plan=plan)

    def _check_machine(self) -> None:
        plan, n_here = self._plan, workers_here()
        per_worker = plan.size * (
            2 * _BYTES_PER_DIM * self.settings.dim + plan.n_partitions * _BYTES_PER_NODE
        )
        per_worker += plan.n_edges * _BYTES_PER_EDGE // self._team.size
        work = f"Training with {count(n_here, 'worker')} of {self._team.size} on this machine"
        check_free(n_here * per_worker, work, "Add machines, lower the dimension")
        if not any(plan.edge_files(self._folder.work).folder.glob("*")):
            raise TrainingError(
                f"Worker {self._team.rank} does not see the files in {self._folder.path}. Put "
                "--out in a folder that all machines share."
            )

    def _make_learner(self) -> Learner:
        team, settings = self._team, self.settings
        arguments = team, self._plan, self._folder.work
        if isinstance(settings, LineSettings):
            return LineLearner(*arguments, settings)
        assert isinstance(settings, TripleSettings)
        return TripleLearner(*arguments, settings, triple_spec(self.model, settings))

    def _pairs(self, n_done: int) -> list[Pair]:
        """Return who holds what after so many pieces. After the last, all are at home."""
        return self._turns[self._pieces[n_done % len(self._pieces)].turn]

    @property
    def _manifest(self) -> Manifest:
        return Manifest(plan=self._plan, history=tuple(self.history))

    def _shards(self, table: int) -> list[Path]:
        """Return a table's files in the checkpoint of this moment, by partition."""
        folder = self._folder.checkpoint(self._manifest)
        return [folder / f"table-{table}-{p}.npy" for p in range(self._plan.n_partitions)]

    def _state(self, with_replicated: bool) -> Iterator[tuple[Path, Tensor]]:
        """Yield this worker's tensors, each with its file in the checkpoint of this moment."""
        held = self._pairs(len(self.history))[self._team.rank]
        for number, slots in enumerate(self._learner.shards().values()):
            yield from zip([self._shards(number)[p] for p in held], slots, strict=True)
        for number, rows in enumerate(self._learner.replicated.values() if with_replicated else ()):
            yield self._folder.checkpoint(self._manifest) / f"replicated-{number}.npy", rows

    def _checkpoint(self) -> None:
        def write() -> None:
            for path, rows in self._state(with_replicated=self._team.rank == 0):
                write_shard(path, rows.cpu().numpy(), durable=True)

        # A checkpoint that counts is never written again: a kill would leave it half.
        if self._n_saved < len(self.history):
            self._team.each(write)
            self._team.first(lambda: self._folder.commit(self._manifest))
            self._n_saved = len(self.history)

    def _restore(self) -> None:
        for path, rows in self._state(with_replicated=True):
            rows.copy_(torch.from_numpy(read_shard(path)))

    def _write_vectors(self, vectors: list[Floats], paths: list[Path]) -> None:
        for partition, rows in zip(self._turns[0][self._team.rank], vectors, strict=True):
            # The loss is measured before each update, so the last update can overflow unnoticed.
            if not np.abs([rows.min(), rows.max()]).max() < 1e9:
                raise DivergedError(f"The vectors diverged. {_DIVERGED}")
            write_shard(paths[partition], rows, durable=False)

    def _join(self, paths: list[Path], replicated: Floats | None) -> Floats:
        """Put a table's shards in the order of the nodes, a block of rows at a time."""
        assert self._whole
        cut, shards = self._whole.cut, [read_shard(path) for path in paths]
        table = scratch.empty((len(cut.rows), *shards[0].shape[1:]), np.float32)
        for nodes in blocks(len(table), _ROWS_AT_ONCE):
            for shard, members in zip(shards, cut.members, strict=False):
                rows = slice(*members.searchsorted([nodes.start, nodes.stop]))
                table[members[rows]] = shard[rows]
        if replicated is not None:
            table[cut.members[-1]] = replicated
        return table

    def _record(self, vectors: Floats, parameters: dict[str, NDArray[Any]]) -> RunRecord:
        assert self._whole
        network = self._whole.network
        return RunRecord(
            model=self.model.name,
            chosen=self.chosen,
            settings=self.settings.model_dump(),
            device=self.device_title,
            notes=tuple(note for note in self.notes if note.code != "checkpoint-unfit"),
            history=tuple(self.history),
            seen=TrainingScope(network.n_nodes, network.n_edges),
            parameters=parameters,
            snapshot=Snapshot(vectors, network.n_nodes),
        )

    @property
    def device_title(self) -> str:
        return f"{self._team.size} workers ({self._team.device.title})"
