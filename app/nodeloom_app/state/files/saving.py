"""Saving and exporting, and tracking whether there is unsaved work."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.project.project import Project
from nodeloom.project.saving import save_project
from nodeloom.runs.record import Offload
from nodeloom.utils.text import count
from nodeloom_app.state.controller import Actions
from nodeloom_app.state.document import Document
from nodeloom_app.state.files.task import BlockingTask, TaskResult
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.state.runs.trainer import Phase, Trainer
from nodeloom_app.workers.worker import Work
from nodeloom_resources.examples import Example


class SaveController(QObject):
    """`path` is the project file that Save writes, once there is one."""

    # The copy of the project that is about to be written, for adding how its runs are shown.
    about_to_save = Signal(object)
    saved = Signal(object)
    # The user's answers to a refused save, and to one that merged another writer's changes.
    save_as_requested = Signal()
    reopen_requested = Signal(object)

    def __init__(
        self, parent: QObject, trainer: Trainer, mapper: MapController, offload: Offload
    ) -> None:
        super().__init__(parent)
        self.task = BlockingTask(self)
        self.path: Path | None = None
        self._trainer, self._mapper, self._offload = trainer, mapper, offload
        self._saved_state: list[object] = []
        self._waiting: Callable[[], None] | None = None
        trainer.changed.connect(self._start_if_ready)
        mapper.finished.connect(self._start_if_ready)

    def reset(self, document: Document) -> None:
        """Start tracking a newly opened document."""
        self.path = document.path
        # Neither recovered work nor labels that were read beside a project are in its file.
        differs = document.on_recovered or (document.path and document.source.labels)
        self._saved_state = [] if differs else _state(document.project)

    def has_unsaved(self, document: Document) -> bool:
        trainer, runs = self._trainer, document.project.runs
        is_training = trainer.phase not in (Phase.IDLE, Phase.PREPARING)
        if self.path is None and document.edited:
            return True
        if self.path is None and isinstance(document.source.origin, Example):
            # One click reproduces an example's runs with default settings.
            request = trainer.request if is_training else None
            is_custom = bool(request and (request.settings or request.init or request.part))
            return is_custom or any(
                run.chosen or run.name or run.origin or run.part or run.edited_clusters
                for run in runs
            )
        has_changed = _state(document.project) != self._saved_state
        return is_training or (has_changed and bool(self.path or runs))

    def save(self, project: Project, path: Path) -> None:
        """Save, once any training has stopped."""

        def write() -> None:
            on_saved = partial(self._on_saved, path, _state(project))
            # Runs may be renamed meanwhile. The copy shares `revisions`, which saving updates.
            copy = replace(project, runs=list(project.runs))
            self.about_to_save.emit(copy)
            if_merged = {"Open it again": lambda: self.reopen_requested.emit(path)}
            work = partial(_save, copy, path, self._offload, on_saved, if_merged)
            self.task.write(work, {"Save as…": self.save_as_requested.emit})

        self.after_map("Saving", write)

    def export(self, make_work: Callable[[], Work], needs_map: bool = False) -> None:
        """Start an export, if need be once the shown run has its final map."""
        if needs_map:
            self.after_map("Exporting", partial(self.task.write, make_work))
        else:
            self.task.begin("Exporting")
            self.task.write(make_work)

    def write(self, path: Path, what: str, write: Callable[[], None]) -> None:
        """Export something small, by calling `write` off the GUI thread."""

        def work() -> Work:
            write()
            yield TaskResult(f"Exported {what} to {path}.")

        self.export(work)

    def after_map(self, title: str, start: Callable[[], None]) -> None:
        """Begin a task, and `start` it once training and its final map are done."""
        self.task.begin(title)
        self._mapper.skip_replay()
        self._waiting = start
        self._start_if_ready()

    def cancel(self) -> None:
        self._waiting = None
        self.task.cancel()

    def _on_saved(self, path: Path, state: list[object]) -> None:
        self.path, self._saved_state = path, state
        self.saved.emit(path)

    def _start_if_ready(self) -> None:
        if self._waiting and self._trainer.phase is Phase.IDLE and not self._mapper.is_finalising:
            start, self._waiting = self._waiting, None
            start()


def _state(project: Project) -> list[object]:
    """Return a value that compares equal as long as a save would write the same project."""
    runs = project.runs
    return [
        project.network,
        project.filter,
        *((run.snapshot, run.name, run.scores, run.hierarchy, run.map_settings) for run in runs),
    ]


def _save(
    project: Project, path: Path, offload: Offload, on_saved: Callable[[], None], if_merged: Actions
) -> Work:
    notes = yield from save_project(project, path, offload)
    text = f"Saved the network and {count(len(project.runs), 'run')} to {path}."
    yield TaskResult(" ".join([text, *notes]), on_saved, if_merged if notes else {})
