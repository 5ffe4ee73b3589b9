"""Autosaving unsaved work to the window's store, and recovering it from there after a crash."""

import secrets
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from nodeloom.auto.leaderboard import AUTO
from nodeloom.errors import NodeloomError, ProjectError
from nodeloom.models.registry import MODELS
from nodeloom.network.filter import Filter
from nodeloom.network.network import Network
from nodeloom.project.data import Revision
from nodeloom.project.project import Project
from nodeloom.project.recovery import find_orphaned_stores, recover, upsert_run
from nodeloom.project.store import WRITE_ERRORS, Manifest, Store, write_failure_message
from nodeloom.runs.record import RunKey, RunRecord
from nodeloom.runs.run import Run
from nodeloom.utils.text import count, excerpt
from nodeloom_app.log import user_folder
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.document import Document, InMemorySource, Source
from nodeloom_app.state.files.loader import Loader
from nodeloom_app.state.runs.trainer import Phase, RunQueue, RunRequest, Trainer
from nodeloom_app.workers.worker import Work, Worker, wait_for


def windows_folder() -> Path:
    """Return the folder in which each window has its store."""
    return user_folder("state") / "windows"


@dataclass(frozen=True)
class UnsavedWork:
    """What a crash would lose. `checkpoint` is of the run in training; `about` is JSON metadata."""

    network: Network
    runs: tuple[RunRecord, ...]
    checkpoint: RunRecord | None
    about: Mapping[str, object]

    @staticmethod
    def of(
        document: Document, title: str, path: Path | None, trainer: Trainer, queue: RunQueue
    ) -> "UnsavedWork":
        """Gather what to autosave. `RecoveryController` reads the metadata back."""
        project = document.project
        is_resumed = trainer.phase is not Phase.IDLE and not trainer.request
        # A new run that has no checkpoint yet starts again, ahead of the queue.
        restarted = [trainer.request] if trainer.request and not trainer.checkpoint else []
        revision = project.revisions.get(path.resolve()) if path else None
        about = {
            "title": title,
            "path": path and str(path.absolute()),
            "revision": revision and revision.to_json(project.network),
            "edited": document.edited,
            "filter": project.filter and project.filter.model_dump_json(),
            "goes_on": trainer.index_of(trainer.key) if is_resumed else None,
            "orders": [
                [item.model, dict(item.settings), item.init and trainer.index_of(item.init)]
                for item in (*restarted, *queue.requests)
                # Only a checkpoint or a finished run keeps a part.
                if not item.part
            ],
            "is_held": queue.is_held and not restarted,
        }
        return UnsavedWork(project.network, tuple(project.runs), trainer.checkpoint, about)


class Autosave(Controller):
    """Writes the result of `unsaved_work()` to `store`, shortly after each call of `schedule`."""

    # The store has caught up with the window.
    written = Signal()

    def __init__(self, parent: QObject, unsaved_work: Callable[[], UnsavedWork | None]) -> None:
        super().__init__(parent)
        self.store = Store(windows_folder() / secrets.token_hex(8))
        self._unsaved_work = unsaved_work
        # The last state that was written or failed to be. It is not tried twice.
        self._attempted: UnsavedWork | None = None
        self._has_warned = self._is_closed = False
        self._timer = QTimer(self, singleShot=True, interval=100)
        self._timer.timeout.connect(self._write)

    @property
    def is_settled(self) -> bool:
        return not self._worker.is_busy and self._unsaved_work() == self._attempted

    def schedule(self) -> None:
        if not (self._timer.isActive() or self._is_closed):
            self._timer.start()

    def close(self, discard: bool) -> None:
        """Release the store. Unless it is discarded, the next window offers to recover it."""
        self._is_closed = True
        self._timer.stop()
        self.store.close(discard)

    def warn(self, error: Exception) -> None:
        """Tell the user that writing fails, but only once until the work has been saved."""
        if not self._has_warned:
            self.notified.emit(Notice(write_failure_message(windows_folder(), error), True))
        self._has_warned = True

    def _write(self) -> None:
        if not self._worker.is_busy and (work := self._unsaved_work()) != self._attempted:
            self._attempted = work
            self._worker.call(partial(_commit, self.store, work), self._on_written)

    def _on_written(self, _: None) -> None:
        if self.is_settled:
            self._has_warned &= self._attempted is not None
            self.written.emit()
        self.schedule()

    def _fail(self, error: Exception) -> None:
        self.warn(error)
        self.schedule()


class RecoveryController(Controller):
    """`found` lists the stores that have no owner, the latest first."""

    # Recovered work is open, and the run with this index was in training.
    resume_requested = Signal(int)

    def __init__(
        self,
        parent: QObject,
        loader: Loader,
        autosave: Autosave,
        queue: RunQueue,
        kernels_ready: threading.Event,
    ) -> None:
        super().__init__(parent)
        self.found: list[tuple[Path, Manifest]] = []
        self._loader, self._autosave, self._queue = loader, autosave, queue
        self._kernels_ready = kernels_ready
        # The store that is being recovered. It is deleted only after all of its work has been
        # opened, and this window's autosave has caught up.
        self._orphan: Store | None = None
        self._is_recovered = False
        self._deleter = Worker(self, self._fail)
        autosave.written.connect(self._discard_orphan)

    def search(self, delete_first: Path | None = None) -> None:
        """Look for orphaned stores, and offer the latest."""
        self._worker.call(partial(_search, delete_first), self._on_found)

    def offer(self) -> None:
        if self.found:
            folder, manifest = self.found[0]
            actions = {
                "Recover": partial(self.recover, folder, manifest),
                "Delete it": partial(self._delete, folder),
            }
            self.notified.emit(Notice(_describe(manifest, len(self.found) > 1), actions=actions))

    def recover(self, folder: Path, manifest: Manifest) -> None:
        self.close()
        self._orphan = Store(folder)
        work = _recover(self._orphan, self._autosave.store, self._kernels_ready, self._on_open)
        self._loader.load(Source(InMemorySource(str(manifest.about["title"]))), work)

    def close(self, discard: bool = False) -> None:
        if self._orphan:
            self._orphan.close(discard and self._is_recovered)
        self._orphan, self._is_recovered = None, False

    def _on_found(self, found: list[tuple[Path, Manifest]]) -> None:
        self.found = found
        self.changed.emit()
        self.offer()

    def _delete(self, folder: Path) -> None:
        self.found = self.found[1:]
        self.search(delete_first=folder)

    def _on_open(
        self,
        about: Mapping[str, Any],
        resume_index: int | None,
        requests: list[RunRequest],
        problems: list[str],
    ) -> None:
        orphan = self._orphan
        self.found = [entry for entry in self.found if not orphan or entry[0] != orphan.folder]
        self._is_recovered = not problems
        if resume_index is not None:
            self.resume_requested.emit(resume_index)
        self._queue.add(*requests)
        if about["is_held"]:
            self._queue.hold()
        text = " ".join([f"Recovered {about['title']}. It is not saved yet.", *problems])
        self.notified.emit(Notice(text, is_error=bool(problems)))

    def _discard_orphan(self) -> None:
        if self._is_recovered and (orphan := self._orphan):
            self._orphan, self._is_recovered = None, False
            self._deleter.call(partial(orphan.close, discard=True), lambda _: None)


def _commit(store: Store, work: UnsavedWork | None) -> None:
    try:
        if work:
            store.commit(Project(work.network, list(work.runs)), work.checkpoint, work.about)
        else:
            store.drop_manifest()
    except WRITE_ERRORS as error:
        # The frames refer to half-written parts, which the sweep would otherwise keep.
        traceback.clear_frames(error.__traceback__)
        store.sweep()
        raise


def _search(delete_first: Path | None) -> list[tuple[Path, Manifest]]:
    if delete_first:
        store = Store(delete_first)
        # Another window may have acquired it meanwhile.
        with suppress(OSError):
            store.acquire()
        store.close(discard=True)
    return list(find_orphaned_stores(windows_folder()))


def _recover(
    orphan: Store, store: Store, kernels_ready: threading.Event, on_open: Callable[..., None]
) -> Work:
    found = recover(orphan, store.offload)
    if found is None:
        raise ProjectError("That work is gone: another window has recovered or deleted it.")
    project, about = found.project, found.about
    project.filter = Filter.model_validate_json(saved) if (saved := about.get("filter")) else None
    # Losing a run shifts the indices of the others.
    keys = {} if found.n_lost else {index: run.key for index, run in enumerate(project.runs)}
    resume_index = None if found.n_lost else about["goes_on"]
    problems = [f"Left out as damaged: {count(found.n_lost, 'run')}."] * bool(found.n_lost)
    if found.checkpoint:
        yield from (1.0 for _ in wait_for(kernels_ready))
        try:
            record = store.offload(Run.resume(project.network, found.checkpoint).final_record())
            project.runs, resume_index = upsert_run(project.runs, record)
        except NodeloomError as error:
            resume_index = None
            problems.append(f"The run in training is left for another time. {error}")

    def request(model: str, settings: dict[str, str], init: int | None = None) -> RunRequest:
        return RunRequest(model, settings, None if init is None else keys.get(init, RunKey()))

    requests = [request(*entry) for entry in about["orders"] if entry[0] in (AUTO, *MODELS)]
    # Without the revision, Save could not tell what others have saved since, so it asks for a file.
    path = None
    if revision := about.get("revision"):
        path = Path(about["path"])
        project.revisions[path.resolve()] = Revision.from_json(revision, project.network)
    yield Document(
        Source(InMemorySource(about["title"])),
        project,
        path=path,
        edited=True,
        on_recovered=partial(on_open, about, resume_index, requests, problems),
    )


def _describe(manifest: Manifest, has_older: bool) -> str:
    about: Mapping[str, Any] = manifest.about
    was_training = bool(manifest.checkpoint) or about["goes_on"] is not None
    parts = [
        *["the labels that you gave"] * about["edited"],
        *[count(len(manifest.runs), "run")] * bool(manifest.runs),
        *["a run in training"] * was_training,
        *[count(len(about["orders"]), "run") + " yet to train"] * bool(about["orders"]),
    ]
    when = time.strftime("%d %b at %H:%M", time.localtime(manifest.written_at)).lstrip("0")
    older = " The File menu has older work after this." * has_older
    what = ", ".join(parts) or "the network"
    return f"Unsaved work on {excerpt(about['title'])} was left behind on {when}: {what}.{older}"
