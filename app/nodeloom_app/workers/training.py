"""The work of a training job, and the messages that it sends."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from nodeloom.arrays import Indices
from nodeloom.models.base import Snapshot
from nodeloom.network.network import Network
from nodeloom.projection.frames import shuffled
from nodeloom.record import RunRecord
from nodeloom.run import Run
from nodeloom_app.workers.job import Work

# However short the run, the map gets this many snapshots to replay, if they fit in the budget.
_REPLAYED = 12
_REPLAY_BYTES = 256 << 20
# While a larger network trains, its map shows a sample, and only that is copied.
_MOST_LIVE = 100_000
# So too if smoothing all vectors for each frame would go through more numbers than this.
_MOST_SMOOTHED = 2_000_000 * 128
_N_SAMPLED = 25_000


@dataclass(frozen=True, eq=False)
class Shot:
    """The vectors after `done` units of training. A `final` one is where training ended."""

    snapshot: Snapshot
    done: int
    final: bool = False
    # The nodes that the snapshot's rows belong to, if it has only a sample.
    nodes: Indices | None = None


@dataclass(frozen=True)
class Flags:
    """What the GUI thread tells a training job as it runs."""

    kernels_ready: threading.Event
    map_is_idle: threading.Event
    stop: threading.Event = field(default_factory=threading.Event)


def final_shot(record: RunRecord) -> Shot:
    return Shot(record.snapshot, record.history[-1].done if record.history else 0, final=True)


def start_run(network: Network, model: str, settings: Mapping[str, str], flags: Flags) -> Work:
    """Yield the new `Run`, and each `Progress` with `Shot`s between them."""
    yield from wait_for(flags.kernels_ready)
    run = Run(network, model, **settings)
    yield run
    yield from _train(run, flags)


def go_on(network: Network, record: RunRecord, where: Mapping[str, str], flags: Flags) -> Work:
    """Take a kept run up again, and yield as `start_run` does."""
    yield from wait_for(flags.kernels_ready)
    run = Run.resume(network, record, **where)
    yield run
    yield from _train(run, flags)


def wait_for(event: threading.Event) -> Work:
    """Wait in a way that can be cancelled."""
    while not event.wait(0.02):
        yield None


def _train(run: Run, flags: Flags) -> Work:
    n_nodes = run.seen.n_nodes
    is_large = n_nodes > _MOST_LIVE or run.seen.n_edges * run.settings.dim > _MOST_SMOOTHED
    nodes = shuffled(n_nodes)[:_N_SAMPLED].copy() if is_large else None

    def shot(done: int) -> Shot:
        return Shot(run.snapshot() if nodes is None else run.sketch(nodes), done, nodes=nodes)

    if not run.history:
        yield shot(0)
    snapshot_bytes = 4 * run.settings.dim * (n_nodes if nodes is None else len(nodes))
    n_marks = _REPLAYED if _REPLAYED * snapshot_bytes <= _REPLAY_BYTES else 1
    start, mark = None, 1
    for progress in run.train():
        yield progress
        if flags.stop.is_set() or run.finished:
            break
        start = progress.done if start is None else start
        at_mark = progress.done - start >= mark / n_marks * (progress.total - start)
        mark += at_mark
        if at_mark or flags.map_is_idle.is_set():
            flags.map_is_idle.clear()
            yield shot(progress.done)
