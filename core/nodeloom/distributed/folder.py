"""The folder that a run's workers share: buckets, sharded checkpoints and finished vectors.

A checkpoint is a folder with a file for each table of each partition, written by the worker that
holds it. It counts once worker 0 has named it in the manifest, and only then is the last one
deleted. No two workers write the same file, which network file systems would not keep apart.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from nodeloom.distributed.plan import Plan
from nodeloom.errors import TrainingError
from nodeloom.training.loop import Progress
from nodeloom.utils.atomic import atomic_write

_SUFFIX = ".nodeloom-workers"
# The workers of a failed attempt may take a moment to end.
_LOCK_SECONDS = 10


class Manifest(BaseModel, frozen=True):
    """`history` has an entry for each piece that is done."""

    plan: Plan
    history: tuple[Progress, ...] = ()


class SharedFolder:
    """`work` has what each attempt makes anew. Only worker 0 claims, commits and removes.

    The folder is hidden, so that it is not read as edges if it lies in a folder of them.
    """

    def __init__(self, beside: Path) -> None:
        self.path = beside.absolute().with_name(f".{beside.absolute().name}{_SUFFIX}")
        self.work, self._manifest = self.path / "work", self.path / "checkpoint.json"
        self._lock = FileLock(self.path / "lock", _LOCK_SECONDS, thread_local=False)

    def claim(self) -> None:
        """Keep other runs out, and empty `work`."""
        self.path.mkdir(exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise TrainingError(
                f"Another run is using {self.path}. Wait for it, or choose another --out."
            ) from None
        with suppress(FileNotFoundError):
            shutil.rmtree(self.work)
        self.work.mkdir()

    def release(self, keep_checkpoint: bool) -> None:
        """Delete the folder if it was claimed, or all but its checkpoint."""
        if self._lock.is_locked:
            is_kept = keep_checkpoint and self._manifest.exists()
            shutil.rmtree(self.work, ignore_errors=True)
            self._lock.release()
            if not is_kept:
                shutil.rmtree(self.path, ignore_errors=True)

    def last_checkpoint(self) -> Manifest | None:
        try:
            return Manifest.model_validate_json(self._manifest.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def checkpoint(self, manifest: Manifest) -> Path:
        """Return the folder of a checkpoint's shards."""
        return self.path / f"checkpoint-{manifest.plan.key}-{len(manifest.history)}"

    def commit(self, manifest: Manifest) -> None:
        with atomic_write(self._manifest) as file:
            file.write(manifest.model_dump_json().encode())
        for folder in set(self.path.glob("checkpoint-*")) - {self.checkpoint(manifest)}:
            shutil.rmtree(folder)

    @contextmanager
    def as_training_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TrainingError(
                f"The workers cannot use {self.path}: {error.strerror or error}. Put --out in a "
                "folder that all of them can write to, with room for the edges and the tables."
            ) from None


def write_shard(path: Path, rows: NDArray[Any], durable: bool) -> None:
    """A `durable` shard outlasts a power cut."""
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        np.save(file, rows)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def read_shard(path: Path) -> NDArray[Any]:
    """Map a shard into memory. Changes to the array stay private."""
    try:
        rows: NDArray[Any] = np.load(path, mmap_mode="c")
    except (FileNotFoundError, ValueError, EOFError):
        raise TrainingError(
            f"{path} is missing or damaged. Delete {path.parents[1]} to train from the start."
        ) from None
    return rows
