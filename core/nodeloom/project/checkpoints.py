"""Checkpoints of a run in training, for the window, the command line and the library."""

import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import ProjectError
from nodeloom.models.labels import leaking_attributes
from nodeloom.models.provenance import TrainingScope
from nodeloom.network.adjacency import edges_of
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.project.data import ProjectData
from nodeloom.project.loading import load_network
from nodeloom.project.recovery import read_manifest, recover
from nodeloom.project.store import Store, write_failure_message
from nodeloom.runs.record import MACHINE_SETTINGS, RunRecord
from nodeloom.runs.run import Run
from nodeloom.training.loop import Progress
from nodeloom.utils import scratch

# Checkpoints take at most this fraction of the time, and come no more often than this.
MAX_TIME_FRACTION, MIN_SECONDS = 0.03, 5.0
# To spare the disk, the interval also grows to a tenth of the time trained, up to this.
_MAX_BACKOFF_SECONDS = 600
# The cost until a checkpoint has been timed: two float32 tables at a gigabyte a second.
_SECONDS_PER_VALUE = 8e-9


class CheckpointSchedule:
    """Decides when a checkpoint is due, from how long the last one took."""

    def __init__(self, n_values: int) -> None:
        self._cost = n_values * _SECONDS_PER_VALUE
        self._last: float | None = None

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run.seen.local.n_nodes * run.settings.dim)

    def write_if_due(self, progress: Progress, write: Callable[[], object]) -> None:
        self._last = progress.seconds if self._last is None else self._last
        backoff = min(self._last / 10, _MAX_BACKOFF_SECONDS)
        interval = max(MIN_SECONDS, self._cost / MAX_TIME_FRACTION, backoff)
        # Near the end, a checkpoint would save hardly more time than it takes.
        if progress.seconds - self._last >= interval and progress.seconds_left > interval / 4:
            started = time.perf_counter()
            write()
            self._last, self._cost = progress.seconds, time.perf_counter() - started


def write_checkpoint(run: Run, store: Store) -> RunRecord:
    """Write a run's parameters straight from the engine's tables. Call it between steps."""
    record = run.checkpoint()
    return replace(record, parameters=store.parameters(record.parameters))


class Checkpoints:
    """Keeps checkpoints of one run in `folder`. A `with` block that ends well deletes them.

    One that cannot be written is reported to `warn`, once, and training goes on.
    """

    def __init__(
        self, folder: str | PathLike[str], warn: Callable[[str], object] = warnings.warn
    ) -> None:
        self._store, self._warn, self._warned = Store(Path(folder).absolute()), warn, False
        self._without_edges = WeakKeyDictionary[Network, tuple[Network, str]]()
        self._earlier: dict[str, Any] = {}
        with suppress(ProjectError):
            manifest = read_manifest(self._store.folder)
            self._earlier = manifest.about if manifest else {}

    @property
    def fraction_done(self) -> float | None:
        """The progress of the checkpoint that the folder held at the start, if any."""
        return self._earlier.get("share")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._earlier:
            # An earlier attempt's checkpoint is deleted too, unless another process has locked it.
            with suppress(OSError):
                self._store.acquire(timeout=0)
        self._store.close(discard=error_type is None)

    def resume(self, network: Network | None = None, **where: object) -> Run | None:
        """Return the run as it was at the last checkpoint, if there is one.

        It goes on with `network`, or else with a copy of its own, which it has of all but a large
        one. `where` may give `device` and `threads`.
        """
        folder, edges = self._store.folder, None
        other_network = ProjectError(
            f"The checkpoint in {folder} is of another network: the files have changed, or are "
            "read in another way. Train from the start."
        )
        if checksum := self._earlier.get("edges"):
            if network is None:
                raise ProjectError(
                    f"The checkpoint in {folder} has no copy of a large network. Pass the network."
                )
            if self._stored(network)[1] != checksum:
                raise other_network
            edges = edges_of(network)
        found = recover(self._store, edges=edges)
        if found is None:
            return None
        saved = found.project.network
        if found.checkpoint is None:
            raise ProjectError(f"The checkpoint in {folder} is damaged. Train from the start.")
        if network is not None and not _same_input(saved, network, found.checkpoint.seen):
            raise other_network
        return Run.resume(saved if network is None else network, found.checkpoint, **where)

    def train(self, run: Run) -> Iterator[Progress]:
        """Call `run.train`, and write a checkpoint whenever one is due."""
        schedule = CheckpointSchedule.of(run)
        for progress in run.train():
            schedule.write_if_due(progress, lambda: self.write(run))
            yield progress

    def write(self, run: Run) -> bool:
        """Write a checkpoint now, between two steps. Return whether it succeeded."""
        settings = run.settings.model_dump(mode="json", exclude=set(MACHINE_SETTINGS))
        origin = [run.origin.checksum] if run.origin else []
        origin += [run.seen.part.checksum] if run.seen.part else []
        last = run.history[-1] if run.history else None
        network, checksum = self._stored(run.network)
        about: dict[str, Any] = {
            "edges": checksum,
            "run": [run.model.name, settings, run.seen.n_nodes, run.seen.n_edges, *origin],
            "done": last.done if last else 0,
            "share": last.fraction if last else 0,
        }
        # A run that was restarted by mistake must not overwrite a later checkpoint of itself.
        if self._has_later_checkpoint(run, about):
            return True
        try:
            self._store.commit(ProjectData(network), write_checkpoint(run, self._store), about)
        # No failure of a checkpoint may stop the training.
        except Exception as error:
            if not self._warned:
                self._warn(write_failure_message(self._store.folder, error))
            self._warned = True
        else:
            return True
        self._store.sweep()
        return False

    def _has_later_checkpoint(self, run: Run, about: dict[str, Any]) -> bool:
        """True if the folder's earlier checkpoint is of the same run, at a later step."""
        found, folder = self._earlier, self._store.folder
        is_same = all(found.get(key) == about[key] for key in ("run", "edges"))
        if is_same and found["done"] > about["done"]:
            with suppress(ProjectError):
                if manifest := read_manifest(folder):
                    saved = load_network(folder / manifest.network)
                    return _same_input(saved, self._stored(run.network)[0], run.seen)
        return False

    def _stored(self, network: Network) -> tuple[Network, str | None]:
        """Return what a checkpoint keeps of a network. A checksum stands in for large edges."""
        edges = network.links
        if not (isinstance(edges, Edges) and scratch.is_large(network.n_edges)):
            return network, None
        if network not in self._without_edges:
            none = replace(edges, repeats=None).subset(np.empty(0, np.int64))
            self._without_edges[network] = replace(network, links=none), _checksum(edges)
        return self._without_edges[network]


def _checksum(edges: Edges) -> str:
    names = edges.relations.names if edges.relations else ()
    checksum = zlib.crc32(ascii([edges.directed, names]).encode())
    columns: list[NDArray[Any]] = [*edges.ends, edges.weights]
    for column in columns + [edges.codes] * bool(names):
        for part in scratch.parts(column):
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
            scratch.release(column)
    return f"{len(edges.weights)}-{checksum:08x}"


def _same_input(saved: Network, other: Network, scope: TrainingScope) -> bool:
    """True if two networks agree in all that a run with this scope learns from."""

    def node_inputs(network: Network) -> list[Any]:
        nodes, labels = network.nodes, network.nodes.labels
        parts: list[Any] = [labels.nodes, labels.classes.texts()] if labels and scope.labels else []
        if scope.attributes:
            names = sorted(nodes.attributes.keys() - set(leaking_attributes(nodes)))
            parts += [names, *(nodes.attributes[name] for name in names)]
        return parts

    ours, theirs = node_inputs(saved), node_inputs(other)
    same = len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))
    return same and saved.same_graph(other)
