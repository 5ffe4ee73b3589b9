"""The jobs that search for a model and train one, and their messages to the GUI thread."""

import math
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeloom.models.base import Snapshot
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.project.checkpoints import CheckpointSchedule, write_checkpoint
from nodeloom.project.store import WRITE_ERRORS, Store
from nodeloom.projection.layout import sample_order
from nodeloom.runs.record import RunRecord
from nodeloom.runs.run import RankerProgress, Run, training_part
from nodeloom.training.loop import Progress
from nodeloom.utils.arrays import Indices
from nodeloom_app.log import LOGGER
from nodeloom_app.workers.worker import Work, report, wait_for

# However short the run, the map gets this many snapshots to replay, if they fit in the budget.
_N_REPLAY_SNAPSHOTS = 12
_MAX_REPLAY_BYTES = 256 << 20
# Above either limit the live map shows a sample of the nodes, and only their rows are copied.
# The second is edges times dimension: the cost of smoothing all vectors for one frame.
_MAX_LIVE_NODES = 100_000
_MAX_SMOOTHING_COST = 2_000_000 * 128
_N_SAMPLED_NODES = 25_000
# The longest that a checkpoint which is due waits for the next snapshot.
_MAX_CHECKPOINT_DELAY = 4


@dataclass(frozen=True, eq=False)
class SnapshotMessage:
    """The vectors after `done` units of training. The `final` one is the run's result."""

    snapshot: Snapshot
    done: int
    final: bool = False
    # The node of each of the snapshot's rows, if it holds only a sample.
    nodes: Indices | None = None
    has_vector: NDArray[np.bool_] | None = None


@dataclass(frozen=True, eq=False)
class CheckpointMessage:
    """The checkpoint that was written, or the error that prevented it."""

    outcome: RunRecord | Exception


@dataclass(frozen=True, eq=False)
class SearchEnded:
    """`winner` sets up a run of the best model that was found."""

    winner: Callable[[], Run]


class TrainingEnded:
    """The receiver must drop its reference to the `Run`, so that the engine can be freed."""


@dataclass(frozen=True)
class TrainingFlags:
    """Events that the GUI thread sets while a training job runs."""

    kernels_ready: threading.Event
    map_is_idle: threading.Event
    stop: threading.Event = field(default_factory=threading.Event)


def final_snapshot(record: RunRecord) -> SnapshotMessage:
    done = record.history[-1].done if record.history else 0
    return SnapshotMessage(record.snapshot, done, final=True, has_vector=record.has_vector)


def search(
    network: Network, part: Part | None, settings: Mapping[str, str], flags: TrainingFlags
) -> Work:
    """Search for the best model until the end or a stop. Yields `Leaderboard`s, then `SearchEnded`.

    `settings` are the arguments of `Search`, as typed.
    """
    yield from wait_for(flags.kernels_ready)
    from nodeloom.auto.search import Search

    typed: dict[str, Any] = dict(settings)
    found = Search(training_part(network, part), **typed)
    for board in found.trials():
        yield board
        if flags.stop.is_set():
            break
    yield found.leaderboard
    yield SearchEnded(lambda: found.winner().lift(network, part))


def train(make_run: Callable[[], Run], flags: TrainingFlags, store: Store) -> Work:
    """Train a new or resumed run, and checkpoint it to `store`.

    Yields the `Run`; then each `Progress`, with `SnapshotMessage`s and `CheckpointMessage`s between
    them; then `TrainingEnded`; and last the `RunRecord`.
    """
    yield from wait_for(flags.kernels_ready)
    run = make_run()
    yield run
    schedule = CheckpointSchedule.of(run)
    progress, snapshot_at = None, -math.inf
    with closing(_train_with_snapshots(run, flags)) as items:
        for item in items:
            yield item
            if isinstance(item, Progress):
                progress = item
            elif progress:
                snapshot_at = progress.seconds
            # Right after a snapshot the map is busy anyway, so a checkpoint then delays no frame.
            if progress and not 0 < progress.seconds - snapshot_at < _MAX_CHECKPOINT_DELAY:
                schedule.write_if_due(progress, partial(_checkpoint, run, store))
    record = run.final_record()
    yield TrainingEnded()
    with suppress(*WRITE_ERRORS):
        record = replace(record, parameters=store.parameters(record.parameters))
    # Free the engine before postprocessing the vectors allocates more.
    del run
    yield store.offload(record)


def _train_with_snapshots(run: Run, flags: TrainingFlags) -> Work:
    """Yield each `Progress`, and a snapshot whenever the map is idle or a replay frame is due."""
    n_nodes, dim = run.seen.n_nodes, run.settings.dim
    is_large = n_nodes > _MAX_LIVE_NODES or run.seen.local.n_edges * dim > _MAX_SMOOTHING_COST
    order = sample_order(n_nodes, run.seen.has_vector(n_nodes))
    nodes, has_vector = order[:_N_SAMPLED_NODES].copy() if is_large else None, run.has_vector

    def take_snapshot(done: int) -> SnapshotMessage:
        snapshot = run.snapshot() if nodes is None else run.preview(nodes)
        return SnapshotMessage(snapshot, done, nodes=nodes, has_vector=has_vector)

    if not run.history:
        yield take_snapshot(0)
    replay_bytes = _N_REPLAY_SNAPSHOTS * 4 * dim * (n_nodes if nodes is None else len(nodes))
    n_frames = _N_REPLAY_SNAPSHOTS if replay_bytes <= _MAX_REPLAY_BYTES else 1
    start, next_frame = None, 1
    for progress in run.train():
        yield progress
        if flags.stop.is_set() or run.finished:
            break
        if isinstance(progress, RankerProgress):
            # The vectors no longer change.
            continue
        start = progress.done if start is None else start
        is_due = progress.done - start >= next_frame / n_frames * (progress.total - start)
        next_frame += is_due
        if is_due or flags.map_is_idle.is_set():
            flags.map_is_idle.clear()
            yield take_snapshot(progress.done)


def _checkpoint(run: Run, store: Store) -> None:
    try:
        report(CheckpointMessage(write_checkpoint(run, store)))
    # No failure of a checkpoint is a reason to lose the training.
    except Exception as error:
        LOGGER.warning("A checkpoint failed: %r", error)
        # The traceback's frames would keep the engine's tables alive.
        report(CheckpointMessage(error.with_traceback(None)))
        store.sweep()
