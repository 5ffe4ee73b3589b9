"""Crash recovery: finding orphaned stores, and loading the work in them."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nodeloom.errors import ProjectError
from nodeloom.network.links import Edges
from nodeloom.project.data import READ_ERRORS
from nodeloom.project.loading import Archive, load_network, read_run
from nodeloom.project.project import Project
from nodeloom.project.schema import VERSION, RunEntry
from nodeloom.project.store import ENTRY, MANIFEST, ORPHAN_MARKER, Manifest, Store
from nodeloom.runs.record import Offload, RunRecord, keep_in_memory

RETENTION_DAYS = 30
# The owner of a younger, empty folder may be about to lock it.
_GRACE_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Recovered:
    """`checkpoint` is the run that was in training, without vectors. `n_lost` runs were damaged."""

    project: Project
    checkpoint: RunRecord | None
    about: Mapping[str, Any]
    n_lost: int


def find_orphaned_stores(root: Path, spare: Path | None = None) -> Iterator[tuple[Path, Manifest]]:
    """Yield each unlocked store under `root` that has a commit, newest first, except `spare`.

    Empty stores are deleted, as are those first found over `RETENTION_DAYS` ago. Counting from the
    discovery means that work does not expire while its user is away.
    """
    folders = []
    for folder in (path for path in root.glob("*/") if path != spare):
        with suppress(OSError):
            has_work = (folder / MANIFEST).exists()
            age = time.time() - (folder / MANIFEST if has_work else folder).stat().st_mtime
            if has_work or age > _GRACE_SECONDS:
                folders.append((age, folder))
    for _, folder in sorted(folders):
        store, stale = Store(folder), False
        try:
            store.acquire(timeout=0)
            stale = _seconds_since_found(folder) > RETENTION_DAYS * 86_400
            manifest = None if stale else read_manifest(folder)
        except (OSError, ProjectError):
            continue
        finally:
            store.close(discard=stale)
        if manifest:
            yield folder, manifest


def recover(
    store: Store, offload: Offload = keep_in_memory, edges: Edges | None = None
) -> Recovered | None:
    """Lock a store and load its last commit, if any. Each run passes through `offload`.

    `edges` complete a network that was committed without them.
    """
    folder = store.folder
    if not (folder / MANIFEST).exists():
        return None
    try:
        store.acquire()
    except FileNotFoundError:
        # Its owner deleted it while we waited for the lock.
        return None
    except OSError as error:
        raise ProjectError(f"{folder} cannot be taken up: {error.strerror or error}.") from None
    if (manifest := read_manifest(folder)) is None:
        return None
    network = replace(load_network(folder / manifest.network), files=())
    network = replace(network, links=edges) if edges else network

    def read(files: Mapping[str, str], checkpoint: bool = False) -> RunRecord | None:
        # A damaged run is skipped, so that the others are still recovered.
        with suppress(ProjectError, KeyError, *READ_ERRORS):
            paths = {f"runs/1/{name}": folder / file for name, file in files.items()}
            sizes = {name: path.stat().st_size for name, path in paths.items()}
            entry = RunEntry.model_validate(json.loads((folder / files[ENTRY]).read_bytes()))
            archive = Archive(folder, sizes, lambda name: paths[name].open("rb"))
            return offload(read_run(archive, 1, entry, network, checkpoint))
        return None

    runs = [*map(read, manifest.runs)]
    checkpoint = read(manifest.checkpoint, checkpoint=True) if manifest.checkpoint else None
    n_lost = runs.count(None) + bool(manifest.checkpoint and not checkpoint)
    project = Project(network, [*filter(None, runs)])
    return Recovered(project, checkpoint, manifest.about, n_lost)


def upsert_run(runs: Sequence[RunRecord], record: RunRecord) -> tuple[list[RunRecord], int]:
    """Replace an earlier state of `record` in `runs`, or append it. Also return its index."""
    for index, earlier in enumerate(runs):
        # A step's elapsed time is unique to its run.
        if earlier.history and earlier.history == record.history[: len(earlier.history)]:
            return [*runs[:index], record.successor_of(earlier), *runs[index + 1 :]], index
    return [*runs, record], len(runs)


def read_manifest(folder: Path) -> Manifest | None:
    """Return a store's manifest, or None if it has no commit."""
    try:
        manifest = Manifest.model_validate(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    except (OSError, ValueError):
        manifest = None
    if manifest is None or manifest.version > VERSION:
        raise ProjectError(f"{folder} is damaged, or from a newer Nodeloom. Start anew.")
    return manifest


def _seconds_since_found(folder: Path) -> float:
    # The work is offered even if a full disk prevents the marker.
    with suppress(OSError):
        if not (folder / ORPHAN_MARKER).exists():
            (folder / ORPHAN_MARKER).touch()
        return time.time() - (folder / ORPHAN_MARKER).stat().st_mtime
    return 0
