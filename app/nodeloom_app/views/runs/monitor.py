"""The training monitor under the map: status, progress, speed and loss curves."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from nodeloom.models.provenance import IMPORTED
from nodeloom.utils.text import compact, duration
from nodeloom_app.state.runs.trainer import Phase
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Figure,
    Panel,
    column,
    label,
    push_button,
    row,
    set_elided,
    throttled,
)
from nodeloom_app.views.runs.loss_plot import LossPlot
from nodeloom_app.views.runs.run_table import describe_source
from nodeloom_app.views.runs.scrubber import Scrubber

_TITLES = {
    Phase.PREPARING: "Preparing",
    Phase.SEARCHING: "Searching",
    Phase.TRAINING: "Training",
    Phase.PAUSED: "Paused",
    Phase.STOPPING: "Finishing",
}
_NO_LOSS = "These vectors were trained elsewhere, so there are no loss curves."
_WIDTH, _MARGIN = 270, 22
# A narrower strip has room for either the status or the timeline.
_MIN_WIDTH_FOR_BOTH = 540


class Monitor(Panel):
    """Once a finished run's map is final, it folds to a strip with the status and the timeline."""

    folded = Signal()

    def __init__(self, workspace: Workspace, commands: Commands, theme: Theme) -> None:
        super().__init__("monitor")
        self._workspace = workspace
        self.is_folded = False
        self._can_fold = self._keeps_open = False
        self._fold = push_button("link", "Show or hide the loss curve")
        self._fold.clicked.connect(self._toggle)
        self.title, self.detail = label(role="title"), label(role="muted")
        self._percent = label(role="strong")
        self._cancel = push_button("link", "Cancel", "Cancel")
        self._cancel.clicked.connect(workspace.saver.cancel)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._done, self.rate, self.time = Figure(), Figure("a second"), Figure()
        self.loss = LossPlot(theme)
        self.shares = LossPlot(theme, "SAMPLED SHARES", lambda step: step.shares, has_legend=False)
        self.shares.setFixedWidth(140)
        self.scrubber = Scrubber(workspace, commands, theme, self.loss)

        self._left, self._replay = QWidget(), QWidget()
        top = row(self.title, 4, self._cancel, STRETCH, self._percent)
        figures = row(self._done, self.rate, self.time)
        self._status = column(column(top, self.detail, spacing=2), self._bar, STRETCH, figures)
        self._left.setLayout(self._status)
        self._no_loss = label(_NO_LOSS, "muted", wrap=True)
        replay = column(self.loss, self._no_loss, self.scrubber, spacing=0, stretch=[1])
        self._replay.setLayout(row(replay, self.shares, self._fold, spacing=_MARGIN, stretch=[1]))
        parts = self._left, self._replay
        self.setLayout(row(*parts, spacing=32, margins=(_MARGIN, 8), stretch=[0, 1]))

        # Progress can arrive hundreds of times a second, and drawing it all would slow training.
        self._schedule_refresh = throttled(self, 200, self._refresh)
        workspace.trainer.progressed.connect(self._schedule_refresh)
        workspace.task.progressed.connect(self._schedule_refresh)
        workspace.mapper.changed.connect(self._follow_map)
        workspace.changed.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_width()

    def _share_width(self) -> None:
        """Make do with what the tabs leave of the strip. A task's status goes before the rest."""
        is_narrow = self.is_folded and self.width() < _MIN_WIDTH_FOR_BOTH
        has_task = bool(self._workspace.task.title)
        self._left.setVisible(has_task or not is_narrow)
        self._replay.setVisible(not (has_task and is_narrow))
        room = max(self.width() - 2 * _MARGIN, 0) if is_narrow else _WIDTH
        self._left.setFixedWidth(min(room, _WIDTH))

    def _toggle(self) -> None:
        self._keeps_open = self.is_folded
        self._refresh()

    def _update_fold(self) -> None:
        trainer, result = self._workspace.trainer, self._workspace.trainer.result
        is_over = bool(result and result.finished) and not self._workspace.is_training
        # Folding resizes the map, so it waits for the replay. Later ones do not undo it.
        can_fold = self._can_fold = is_over and (
            self._can_fold or self._workspace.mapper.is_settled
        )
        self._fold.setVisible(can_fold and bool(trainer.history))
        was_folded, self.is_folded = self.is_folded, can_fold and not self._keeps_open
        self._fold.setText("Show the loss" if self.is_folded else "Hide the loss")
        self._status.setSpacing(0 if self.is_folded else 12)
        # With a minimum width of 0, Qt would take that of the contents.
        self.setMinimumSize(*(1, 0) if self.is_folded else (0, 150))
        self._share_width()
        if self.is_folded != was_folded:
            self.folded.emit()

    def _follow_map(self) -> None:
        # Outside training the user is scrubbing the timeline, and the cursor must keep up.
        if self._workspace.trainer.phase is Phase.TRAINING:
            self._schedule_refresh()
        else:
            self._refresh()

    def _describe_run(self) -> str:
        trainer, kernels = self._workspace.trainer, self._workspace.kernels
        if trainer.run:
            return f"{trainer.run.model.title} on {trainer.run.device.title}"
        if trainer.phase is Phase.IDLE:
            return describe_source(trainer.result) if trainer.result else "Nothing is trained yet"
        if trainer.phase is Phase.SEARCHING and trainer.leaderboard:
            return trainer.leaderboard.activity
        if trainer.phase is Phase.STOPPING:
            return "Making the final vectors"
        return "Setting the model up" if kernels.ready.is_set() else kernels.waiting_for

    def _refresh(self) -> None:
        workspace, trainer = self._workspace, self._workspace.trainer
        last = trainer.history[-1] if trainer.history else None
        fraction = last.fraction if last else 0.0
        idle = trainer.phase is Phase.IDLE
        is_imported = bool(idle and trainer.result and trainer.result.model == IMPORTED)
        is_finished = trainer.result and trainer.result.finished
        idle_title = "Ready" if not last else "Finished" if is_finished else "Stopped"
        title = _TITLES.get(trainer.phase, "Imported" if is_imported else idle_title)
        detail = self._describe_run()
        is_ranking = trainer.ranker_learned is not None and trainer.phase is not Phase.STOPPING
        if is_ranking:
            detail, fraction = "Learning the link ranker", trainer.ranker_learned or 0.0
        if n_queued := len(workspace.queue.requests):
            detail = f"{n_queued} {'on hold' if workspace.queue.is_held else 'queued'} · {detail}"
        if workspace.task.title:
            title, fraction = workspace.task.title, workspace.task.fraction
            detail = workspace.task.activity or detail
            if workspace.mapper.is_finalising and not fraction:
                detail = "Finishing the map first"
        self._cancel.setVisible(bool(workspace.task.title))
        self.title.setText(title)
        set_elided(self.detail, detail, _WIDTH)
        self._percent.setText(f"{int(fraction * 100)}%" if last else "")
        self._bar.setValue(int(fraction * 1000))
        self._update_fold()
        has_curves = not (is_imported or self.is_folded)
        for progress in (self._bar, self._percent):
            progress.setVisible(has_curves or bool(workspace.task.title))
        self._no_loss.setVisible(is_imported)
        for widget in (self._done, self.rate, self.time, self.loss):
            widget.setVisible(has_curves)

        self._done.caption.setText(f"{last.unit if last else 'sample'}s")
        self.time.caption.setText("time taken" if idle and last else "time left")
        self._done.value.setText(compact(last.done) if last else "–")
        self.rate.value.setText(compact(last.rate) if last else "–")
        seconds = (last.seconds if idle else last.seconds_left) if last and not is_ranking else None
        self.time.value.setText("–" if seconds is None else duration(seconds))
        frame = workspace.mapper.map_frame
        self.shares.setVisible(bool(has_curves and last and len(last.shares) > 1))
        for plot in (self.loss, self.shares):
            plot.show_history(trainer.history, frame.done if frame and not frame.final else None)
        self.scrubber.refresh()
