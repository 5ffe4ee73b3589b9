"""Saving a project with optimistic concurrency, so that no other writer's work is lost.

A save writes a temporary file, and renames it into place only if the target is unchanged.
Otherwise it merges with the target's new content and retries. The lock covers only that check and
the rename, so a slow or stopped writer blocks nobody.
"""

import os
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from nodeloom.errors import OverwriteError, ProjectError
from nodeloom.exporters.overwriting import is_forced
from nodeloom.network.network import Network
from nodeloom.project.data import (
    ProjectData,
    Revision,
    RunState,
    file_digest,
    filter_digest,
    is_project,
)
from nodeloom.project.loading import load_project
from nodeloom.project.merging import MergeConflictError, merge_projects
from nodeloom.project.replacing import RunRecipe, lost_work
from nodeloom.project.writing import write_project
from nodeloom.runs.record import NO_VECTORS, Offload, RunRecord, keep_in_memory
from nodeloom.utils.atomic import as_export_error, atomic_write, check_writable
from nodeloom.utils.notes import Note

_MAX_LOCK_SECONDS = 60


class _FileChangedError(Exception):
    """Another writer replaced the file during this save."""


def check_project_path(path: Path, network: Network) -> None:
    """Raise `ExportError` unless a project can be saved there. It may replace its own file."""
    check_writable(path, [file for file in network.files if not is_project(file)])


def prepare_save(project: ProjectData, path: Path, planned: Sequence[RunRecipe] = ()) -> Revision:
    """Raise `ExportError` unless the project, with its `planned` runs, may be saved at `path`.

    The file's revision becomes the merge base, so the save keeps what others add later.
    """
    check_project_path(path, project.network)
    key = path.resolve()
    if key not in project.revisions:
        with as_export_error(path):
            project.revisions[key] = _revision_to_replace(project, path, planned)
    return project.revisions[key]


def save_project(
    project: ProjectData, path: Path, offload: Offload = keep_in_memory
) -> Generator[float, None, list[Note]]:
    """Write the file, yielding the fraction done, and return a note on any merged changes.

    `project` itself is not updated with them. Runs loaded for merging pass through `offload`.
    Closing the generator early writes nothing.
    """
    base = prepare_save(project, path)
    while True:
        with suppress(_FileChangedError), as_export_error(path):
            expected, merged, changes = file_digest(path), project, list[str]()
            if expected and expected != base.digest:
                merged, changes = yield from _merge_with_file(base, project, path, offload)
            written = yield from _replace_if_unchanged(merged, path, expected)
            break
    project.revisions[path.resolve()] = _next_base(project, merged, written)
    text = f"{path.name} had changed on disk, and those changes were kept: {', '.join(changes)}."
    return [Note("project-merged", text)] if changes else []


def _next_base(project: ProjectData, merged: ProjectData, written: Revision) -> Revision:
    """After a merge the base is our unmerged state, so the next save keeps the others' work too."""
    if merged is project:
        return written
    network_digest = written.network_digest if merged.network is project.network else ""
    states = tuple(map(RunState.of, project.runs))
    return Revision(None, network_digest, project.network, states, filter_digest(project))


def _revision_to_replace(
    project: ProjectData, path: Path, planned: Sequence[RunRecipe]
) -> Revision:
    """Check that a file which the project has never read or written may be replaced."""
    unknown = Revision(file_digest(path), "", None, ())
    if not unknown.digest:
        return unknown
    try:
        old = load_project(path, offload=_without_arrays)
    except ProjectError:
        if is_forced():
            return unknown
        raise OverwriteError(f"{path.name} is no project that this Nodeloom can read.") from None
    if not is_forced() and (lost := lost_work(old, project, planned)):
        raise OverwriteError(f"{path.name} holds work that would be lost: {', '.join(lost)}.")
    return old.revisions[path.resolve()]


def _without_arrays(record: RunRecord) -> RunRecord:
    return replace(record, parameters={}, snapshot=NO_VECTORS)


def _merge_with_file(
    base: Revision, project: ProjectData, path: Path, offload: Offload
) -> Generator[float, None, tuple[ProjectData, list[str]]]:
    try:
        return (yield from merge_projects(base, project, load_project(path, offload=offload)))
    except ProjectError:
        reason = "it can no longer be read as a project"
    except MergeConflictError as conflict:
        reason = str(conflict)
    if is_forced():
        return project, []
    raise OverwriteError(
        f"{path.name} has changed on disk, in a way that cannot be merged: {reason}."
    )


def _replace_if_unchanged(
    project: ProjectData, path: Path, expected: str
) -> Generator[float, None, Revision]:
    # The lock is taken last, and is held through the rename at the end of `atomic_write`.
    with ExitStack() as lock, atomic_write(path) as file:
        written = yield from write_project(project, file)
        file.flush()
        os.fsync(file.fileno())
        lock.enter_context(_file_lock(path.resolve()))
        if file_digest(path) != expected:
            raise _FileChangedError
    return written


@contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    """Hold a lock file beside `path`, where other users and machines see it, then delete it."""
    # It loads asyncio, which commands that only read a project do not need.
    from filelock import FileLock

    name = zlib.crc32(os.fsencode(path.name.casefold()))
    lock_path = path.with_name(f".nodeloom-{name:08x}.lock")
    with FileLock(lock_path, _MAX_LOCK_SECONDS):
        try:
            yield
        finally:
            # filelock tries again if the file that it locked has been deleted. On Windows, where
            # an open file cannot be, it deletes the file itself.
            with suppress(OSError):
                lock_path.unlink()
