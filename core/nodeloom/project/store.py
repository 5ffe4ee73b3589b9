"""A folder to which runs are offloaded, and from which unsaved work is recovered after a crash.

It holds a lock file, write-once parts, and a `MANIFEST` that lists the parts of the last commit.
The manifest is replaced atomically once those parts are synced, so a kill at any moment leaves
either the last commit or the one before it.
"""

import itertools
import json
import os
import re
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary, ref

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue

from nodeloom.errors import ExportError, NoRoomError, ProjectError
from nodeloom.models.base import Snapshot
from nodeloom.network.network import Network
from nodeloom.project.data import ProjectData
from nodeloom.project.deferred import DeferredSnapshot
from nodeloom.project.schema import VERSION
from nodeloom.project.writing import run_arrays, run_entry, write_array, write_project
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Floats, Parameters
from nodeloom.utils.atomic import atomic_write
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end

# The folder may also hold the user's files, so these names are unlikely to collide with theirs.
MANIFEST, ENTRY = "nodeloom-work.json", "run.json"
# An empty file, whose mtime says when the store was first found orphaned.
ORPHAN_MARKER = "nodeloom-left-behind"
_LOCK = "nodeloom.lock"
# Parts, and the temporary files of interrupted writes. Other files are never deleted.
_DISPOSABLE = re.compile(rf"part-[0-9a-f]{{16}}|\.nodeloom-[0-9a-f]{{8}}\.part|{ORPHAN_MARKER}")
WRITE_ERRORS = OSError, ExportError, NoRoomError


class Part:
    """A file that is written once. Its store deletes it once this object is unreferenced."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._mapped: ref[NDArray[Any]] | None = None
        self._synced = False

    def array(self) -> NDArray[Any]:
        """Memory-map the file. Callers share one mapping, which closes with its last reference."""
        array = self._mapped() if self._mapped else None
        if array is None:
            try:
                # Copy on write, since numba would compile each kernel again for a read-only array.
                array = np.asarray(np.load(self.path, mmap_mode="c"))
            except FileNotFoundError:
                raise ProjectError(
                    f"A run's files were deleted from {self.path.parent}. Open the project again, "
                    "or train the run again."
                ) from None
            self._mapped = ref(array)
        return array

    def sync(self) -> None:
        """Flush the file to disk, once."""
        if not self._synced:
            with self.path.open("r+b") as file:
                os.fsync(file.fileno())
            self._synced = True


class ParametersOnDisk(Mapping[str, NDArray[Any]]):
    def __init__(self, parts: Mapping[str, Part]) -> None:
        self.parts = parts

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.parts[name].array()

    def __iter__(self) -> Iterator[str]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)


class SnapshotOnDisk(Snapshot):
    """Post-processed vectors, memory-mapped on demand."""

    def __init__(self, part: Part, n_nodes: int) -> None:
        self.part, self.n_nodes = part, n_nodes

    @property
    def raw(self) -> Floats:  # type: ignore[override]
        return self.part.array()

    def vectors(self, threads: int) -> Floats:
        return self.raw


class Manifest(BaseModel):
    """Each run maps its part names in a project to file names. `about` is free for the caller."""

    version: int
    written_at: float
    network: str
    runs: list[dict[str, str]]
    checkpoint: dict[str, str] | None
    about: dict[str, JsonValue]


class Store:
    """Creates and locks its folder on first use. Thread-safe."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / _LOCK, thread_local=False)
        # The state lock is held only briefly, so that `close` never waits for a long write.
        self._state_lock, self._commit_lock = threading.RLock(), threading.Lock()
        self._closed = False
        self._prefix, self._numbers = f"part-{secrets.token_hex(4)}", itertools.count()
        self._in_use: WeakValueDictionary[str, Part] = WeakValueDictionary()
        self._runs: WeakKeyDictionary[RunRecord, dict[str, Part]] = WeakKeyDictionary()
        self._networks: WeakKeyDictionary[Network, Part] = WeakKeyDictionary()
        self._committed: list[object] = []

    def acquire(self, timeout: float = 0.5) -> None:
        """Lock the folder, or raise `OSError`."""
        with self._state_lock:
            if self._closed:
                raise OSError("it is closed")
            if not self._lock.is_locked:
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                try:
                    # A search for orphaned stores locks each for a moment, hence the timeout.
                    self._lock.acquire(timeout)
                except Timeout:
                    raise BlockingIOError("another Nodeloom is using it") from None

    def offload(self, record: RunRecord) -> RunRecord:
        """Return a run with its parameters and vectors on disk, or in memory if that fails."""
        if isinstance(record.snapshot, DeferredSnapshot):
            # They are on disk already, in a project's file.
            return record
        with suppress(*WRITE_ERRORS):
            record = replace(record, parameters=self.parameters(record.parameters))
            vectors = record.snapshot.vectors(usable_cores())
            return replace(record, snapshot=SnapshotOnDisk(self._array(vectors), len(vectors)))
        self.sweep()
        return record

    def parameters(self, parameters: Parameters) -> ParametersOnDisk:
        """Write parameters, unless they are written already."""
        if isinstance(parameters, ParametersOnDisk):
            return parameters
        return ParametersOnDisk({name: self._array(table) for name, table in parameters.items()})

    def commit(
        self, project: ProjectData, checkpoint: RunRecord | None, about: Mapping[str, Any]
    ) -> None:
        """Atomically record the state to recover after a crash, or raise one of `WRITE_ERRORS`."""
        with self._commit_lock:
            self._sweep()
            network = self._network(project.network)
            runs = [self._persist(record) for record in (*project.runs, checkpoint) if record]
            files = [{name: part.path.name for name, part in parts.items()} for parts in runs]
            manifest = Manifest(
                version=VERSION,
                written_at=time.time(),
                network=network.path.name,
                runs=files[: len(project.runs)],
                checkpoint=files[-1] if checkpoint else None,
                about=dict(about),
            )
            staged = self._json(manifest)
            staged.sync()
            with self._state_lock:
                self.acquire()
                staged.path.replace(self.folder / MANIFEST)
            self._committed = [network, runs]
            self._sweep()

    def drop_manifest(self) -> None:
        """Leave nothing to recover, once the work is saved. Parts in use stay on disk."""
        with self._commit_lock, suppress(OSError):
            if self._lock.is_locked:
                (self.folder / MANIFEST).unlink(missing_ok=True)
                self._committed = []
                self._sweep()

    def sweep(self) -> None:
        """Delete unreferenced parts, to free space after a failed write."""
        with self._commit_lock, suppress(OSError):
            self._sweep()

    def close(self, discard: bool) -> None:
        """Unlock the folder for good. Delete it if it has no commit, or with `discard`."""
        with self._state_lock:
            self._closed = True
            if not self._lock.is_locked:
                return
            empty = False
            with suppress(OSError):
                if discard:
                    (self.folder / MANIFEST).unlink(missing_ok=True)
                if empty := not (self.folder / MANIFEST).exists():
                    self._in_use.clear()
                    self._sweep()
            self._lock.release()
            if empty:
                with suppress(OSError):
                    (self.folder / _LOCK).unlink(missing_ok=True)
                    self.folder.rmdir()

    def _persist(self, record: RunRecord) -> dict[str, Part]:
        """Write and sync the parts of a run that are not on disk yet, and return them all."""
        if record not in self._runs:
            written = self.parameters(record.parameters).parts.values()
            parts = {f"parameters/{index}.npy": part for index, part in enumerate(written)}
            if isinstance(record.snapshot, SnapshotOnDisk):
                parts["vectors.npy"] = record.snapshot.part
            for name, array in run_arrays(replace(record, parameters={})).items():
                parts[f"{name}.npy"] = parts.get(f"{name}.npy") or self._array(array)
            parts[ENTRY] = self._json(run_entry(record))
            for part in parts.values():
                part.sync()
            self._runs[record] = parts
        return self._runs[record]

    def _network(self, network: Network) -> Part:
        if network not in self._networks:
            part = self._new_part()
            with atomic_write(part.path) as file:
                run_to_end(write_project(ProjectData(network), file))
            self._networks[network] = part
        return self._networks[network]

    def _array(self, array: NDArray[Any]) -> Part:
        part = self._new_part()
        with part.path.open("wb") as file:
            write_array(file, array)
        return part

    def _json(self, model: BaseModel) -> Part:
        part = self._new_part()
        # pydantic's own JSON refuses the name of a file that is not in UTF-8.
        part.path.write_text(json.dumps(model.model_dump()))
        return part

    def _new_part(self) -> Part:
        part = Part(self.folder / f"{self._prefix}{next(self._numbers):08x}")
        with self._state_lock:
            self.acquire()
            self._in_use[part.path.name] = part
        return part

    def _sweep(self) -> None:
        # An earlier owner's commit needs its parts until our first commit replaces it.
        has_foreign_commit = not self._committed and (self.folder / MANIFEST).exists()
        for path in self.folder.glob(f"{self._prefix * has_foreign_commit}*"):
            is_garbage = _DISPOSABLE.fullmatch(path.name) and path.name not in self._in_use
            if is_garbage and self._lock.is_locked:
                # Windows deletes no file that is mapped. The next sweep tries again.
                with suppress(OSError):
                    path.unlink()


def write_failure_message(folder: Path, error: Exception) -> Note:
    """Warn that no checkpoint protects the work, with the cause and the cure."""
    cause = error.__context__ if isinstance(error, ExportError) else error
    reason = getattr(cause, "strerror", None) or cause or "it is read-only"
    return Note(
        "checkpoint-failed",
        f"No checkpoint could be written in {folder}: {reason}. The work goes on, but a crash "
        "would lose it. Make room there, or name another folder with NODELOOM_HOME.",
    )
