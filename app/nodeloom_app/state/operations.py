"""What Train, Stop, Export and Save do. Each involves several of the workspace's controllers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from nodeloom.auto.leaderboard import AUTO
from nodeloom.errors import ExportError, NegativeWeightsError, SettingsError
from nodeloom.exporters.formats import FORMATS, choose_format
from nodeloom.models.provenance import IMPORTED
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.project.data import SUFFIX
from nodeloom.runs.record import RunKey, RunRecord
from nodeloom.runs.run import Run
from nodeloom.utils.text import count
from nodeloom_app.state.controller import Notice, error_notice
from nodeloom_app.state.files.exports import write_vectors
from nodeloom_app.state.runs.trainer import Phase, RunRequest
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.workers.worker import Work, wait_for

# Button titles, with their values of the setting `negative_weights`.
_NEGATIVE_WEIGHTS = {
    "Use absolute values": "absolute",
    "Drop them": "drop",
    "Unweighted": "unweighted",
}


class Operations(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._trainer, self._form = workspace, workspace.trainer, workspace.form
        self._last_request: RunRequest | None = None
        # The next queued run starts only after the current signal has reached all its receivers.
        self._queue_timer = QTimer(self, singleShot=True)
        self._queue_timer.timeout.connect(self._start_queued)
        workspace.changed.connect(self._queue_timer.start)
        workspace.mapper.finished.connect(self._queue_timer.start)
        workspace.trainer.failed.connect(self._on_training_failed)
        workspace.trainer.search_began.connect(self._show_search)
        workspace.trainer.won.connect(self._on_won)
        workspace.parts.whole_needed.connect(self.train)
        workspace.recovery.resume_requested.connect(self._resume_recovered)

    @property
    def can_resume(self) -> bool:
        """A run resumes with its original settings, so not while the form holds others."""
        result = self._trainer.result
        return bool(self._workspace.is_idle and result and self._form.matches(result))

    def why_no_edges(self) -> str:
        """Return why commands that need edges do not apply, or "" if they do."""
        workspace, document = self._workspace, self._workspace.document
        if not (document and workspace.shows_network()) or document.network.n_edges:
            return ""
        advice = " Drop the network's files on the window." * document.is_vectors_only
        return f"This needs a network with edges.{advice}"

    def why_untrainable(self) -> str:
        """Return why the shown run cannot be trained further, or "" if it can."""
        result = self._trainer.result
        if not result or result.trainable:
            return ""
        cause = "were imported" if result.model == IMPORTED else "need a plugin that is missing"
        return f"This run's vectors {cause}, so it has no model. Use Train from this run."

    def why_no_warm_start(self) -> str:
        """Return why the form's model cannot start from the shown run, or "" if it can."""
        return self.why_no_edges() or "Choose a model other than Auto first." * self._form.is_auto

    def choose_auto(self) -> None:
        self._form.choose_model(AUTO)

    def why_no_part(self) -> str:
        """Return why there is no part to train on, or "" if there is one."""
        filters = self._workspace.filters
        if filters.filter.is_active and (reason := filters.why_incomplete()):
            return reason
        part = self._workspace.parts.in_view
        if part is None:
            return "Filter the network first."
        return "" if part.n_edges else "No edge passes the filter. Loosen it."

    def why_no_periods(self) -> str:
        """Return why the network cannot be trained through time, or "" if it can."""
        document = self._workspace.document
        if not (document and document.network.has_times):
            return "This needs a network with times."
        return "Choose a model other than Auto first." * self._form.is_auto

    def train_on_part(self) -> None:
        """Train the form's model on what the map shows."""
        if (
            (part := self._workspace.parts.in_view)
            and self._workspace.can_train
            and self._check_form()
        ):
            # The run takes the filter's place: conditions on clusters would mean others in it.
            self._workspace.filters.clear()
            self._workspace.drawer = "training"
            self.train(part=part)

    def train_again(self) -> None:
        """Train the form's model on what the shown run was trained on: a part, or the whole."""
        self.train(part=self._trainer.part)

    def train_through_time(self) -> None:
        """Train the form's model on each period of the network, or of the part in view."""
        workspace, form = self._workspace, self._form
        if not (workspace.document and workspace.is_idle and self._check_form()):
            return
        network, within = workspace.document.network, workspace.parts.begin_cutting()
        inputs = network, within, form.model.name, form.settings, workspace.autosave.store.offload

        def work() -> Work:
            yield from wait_for(workspace.kernels.ready)
            yield from workspace.periods.train(*inputs)

        workspace.drawer = "time"
        workspace.show_stage("map")
        workspace.saver.after_map("Training through time", lambda: workspace.task.start(work()))

    def train(self, init: RunKey | None = None, part: Part | None = None) -> None:
        """Train the form's model, or queue it during another run. It may start from a run."""
        workspace, form = self._workspace, self._form
        if not (workspace.can_train and self._check_form()):
            return
        # A further run on a period does not join the series that plays.
        part = replace(part, period=None) if part and part.period else part
        request = RunRequest(form.model.name, form.settings, init, part=part)
        if workspace.is_training:
            self._enqueue(request)
        else:
            self._show_training()
            self._start(request)

    def train_from_shown_run(self) -> None:
        """Train the form's model from the shown run's vectors, with their dimension and part."""
        if result := self._trainer.result:
            self._form.set("dim", str(result.settings["dim"]))
            self.train(result.key, result.part)

    def resume(self) -> None:
        if self.can_resume:
            self._show_training()
            self._trainer.resume(self._form.machine_settings)

    def stop(self) -> None:
        """End the run and keep it as it stands. The queue is put on hold."""
        self._workspace.queue.hold_with_notice()
        if self._trainer.phase in (Phase.TRAINING, Phase.PAUSED):
            self._workspace.mapper.skip_replay()
        self._trainer.stop()

    def export(self, path: Path, format: str | None = None, only_selected: bool = False) -> None:
        workspace = self._workspace
        if not (workspace.document and workspace.can_export):
            return
        if path.suffix.lower() == SUFFIX and not only_selected:
            self.save(path)
            return
        try:
            needs_map = FORMATS[choose_format(path, format)].needs_map
        except ExportError as error:
            workspace.notified.emit(error_notice(error))
            return
        rows = workspace.selection.nodes if only_selected else None
        job = partial(write_vectors, format=format, rows=rows)
        # While the map is still being made there are no clusters, and the job finds them.
        clusters = workspace.cluster_editor.clusters
        self.export_from_run(partial(job, clusters=clusters), path, needs_map)

    def export_from_run(
        self, job: Callable[[Network, RunRecord, Path], Work], path: Path, needs_map: bool = False
    ) -> None:
        """Have one of the jobs in `files.exports` write something of the shown run."""
        if (document := self._workspace.document) and self._workspace.can_export:

            def make_work() -> Work:
                # Looked up only now, since the run may have gained its map meanwhile.
                return job(document.network, document.project.runs[self._trainer.index], path)

            self._workspace.saver.export(make_work, needs_map)

    def save(self, path: Path, then: Callable[[], None] | None = None) -> None:
        """Save the project. A run in training is stopped, and saved as it stands."""
        workspace = self._workspace
        if workspace.document and not workspace.task.title:
            self.stop()
            workspace.saver.save(workspace.document.project, path)
            if then:
                workspace.task.after(then)

    def _check_form(self) -> bool:
        """Return whether the form's settings are valid, and tell the user if they are not."""
        try:
            self._form.model.settings.parse(self._form.settings)
        except SettingsError as error:
            self._workspace.notified.emit(error_notice(error))
            return False
        return True

    def _start(self, request: RunRequest) -> None:
        self._last_request = request
        self._trainer.train(request)

    def _enqueue(self, request: RunRequest) -> None:
        queue = self._workspace.queue
        queue.add(request)
        others = count(len(queue.requests) - (self._trainer.phase is Phase.IDLE), "other run")
        text = f"Queued {request.model_title}, after {others}. See Runs, below."
        self._workspace.notified.emit(Notice(text))

    def _start_queued(self) -> None:
        workspace, queue = self._workspace, self._workspace.queue
        # The previous run gets its final map first.
        if queue.is_moving and workspace.is_idle and not workspace.mapper.is_finalising:
            request = queue.requests[0]
            self._start(replace(request, was_queued=True))
            queue.remove(request)

    def _resume_recovered(self, index: int) -> None:
        self._workspace.run_list.show(index)
        self._trainer.resume(self._form.machine_settings)

    def _show_training(self) -> None:
        if self._workspace.drawer == "table":
            self._workspace.drawer = "training"
        self._workspace.show_stage("map")

    def _show_search(self) -> None:
        if (request := self._trainer.request) and not request.was_queued:
            self._workspace.show_stage("leaderboard")

    def _on_won(self, run: Run) -> None:
        """Go on as if the user had chosen the winner of a search."""
        workspace = self._workspace
        if self._form.is_auto:
            self._form.fill(run.model.name, run.chosen)
        if workspace.stage == "leaderboard":
            self._show_training()
        whole = "part" if run.seen.part else "network"
        text = f"Chose {run.model.title}, which now trains on the whole {whole}."
        workspace.notified.emit(Notice(text))

    def _on_training_failed(self, error: Exception) -> None:
        def retry(negative_weights: str) -> None:
            self._form.set("negative_weights", negative_weights)
            if last := self._last_request:
                self.train(last.init, last.part)

        options = _NEGATIVE_WEIGHTS if isinstance(error, NegativeWeightsError) else {}
        notice = error_notice(error, {title: partial(retry, way) for title, way in options.items()})
        self._workspace.notified.emit(replace(notice, when=lambda: self._workspace.is_idle))
