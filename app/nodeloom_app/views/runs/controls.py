"""The commands of the Run menu, and the combo box that chooses a run."""

from collections.abc import Callable
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QComboBox, QStyle, QStyleOptionComboBox, QStylePainter, QWidget

from nodeloom_app.state.runs.trainer import Phase
from nodeloom_app.state.session import Session
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.widgets import row


class RunBox(QComboBox):
    """Lists the runs. It elides long titles, so that "seed=1234" never shows as "seed=1"."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self._trainer = workspace.trainer
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumWidth(1)

    def show_run(self, index: int) -> None:
        titles = [f"Run {n}: {run.title}" for n, run in enumerate(self._trainer.runs, 1)]
        if titles != [self.itemText(item) for item in range(self.count())]:
            self.clear()
            self.addItems(titles)
            widest = max(map(self.fontMetrics().horizontalAdvance, titles), default=0)
            self.view().setMinimumWidth(min(widest + 48, 700))
        self.setCurrentIndex(index)
        self.setToolTip(f"<p>{escape(self.currentText())}</p>")

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        option.currentText = self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideRight, self.width() - 46
        )
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class RunChooser(QWidget):
    """Hidden until there are runs to choose between."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self.box = RunBox(workspace, "Run on show")
        self.box.activated.connect(workspace.run_list.show)
        self.setLayout(row(self.box, commands.button("delete", "icon"), spacing=4, stretch=[1]))
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        workspace = self._workspace
        self.box.show_run(workspace.trainer.index)
        self.box.setEnabled(workspace.is_idle)
        # While a run trains, the map shows none of these.
        self.setVisible(self.box.count() > 1 and not workspace.is_training)


def run_commands(session: Session) -> list[Command]:
    workspace, operations = session.workspace, session.operations
    trainer, queue, loader = workspace.trainer, workspace.queue, workspace.loader

    def train() -> None:
        if loader.preview:
            session.accept_preview(and_train=True)
        else:
            operations.train_again()

    def in_phase(*phases: Phase) -> Callable[[], bool]:
        return lambda: trainer.phase in phases

    def can_stop() -> bool:
        return workspace.is_training and trainer.phase is not Phase.STOPPING

    # fmt: off
    return [
        Command("train", "Run", "Train", train, "Ctrl+R", "play",
                lambda: workspace.can_train or loader.preview, reason=operations.why_no_edges),
        Command("longer", "Run", "Train longer", operations.resume, "Ctrl+Shift+R", "longer",
                lambda: operations.can_resume, reason=operations.why_untrainable),
        Command("init", "Run", "Train from this run", operations.train_from_shown_run, "", "play",
                lambda: workspace.can_train and trainer.result,
                reason=operations.why_no_warm_start),
        Command("train part", "Run", "Train on this part", operations.train_on_part, "", "",
                lambda: workspace.can_train, reason=operations.why_no_part),
        Command("auto", "Run", "Find the best model…", operations.choose_auto, "", "",
                workspace.shows_network, reason=operations.why_no_edges),
        Command("pause", "Run", "Pause", trainer.toggle_pause, "Ctrl+P", "pause",
                in_phase(Phase.TRAINING), "running"),
        Command("resume", "Run", "Resume", trainer.toggle_pause, "Ctrl+P", "play",
                in_phase(Phase.PAUSED), "running"),
        Command("stop", "Run", "Stop", operations.stop, "Ctrl+.", "stop", can_stop, "running"),
        Command("release", "Run", "Go on with the queue", queue.release, "", "play",
                lambda: queue.requests and queue.is_held, "queue"),
        Command("empty", "Run", "Empty the queue", queue.clear, "", "",
                lambda: queue.requests, "queue"),
        Command("delete", "Run", "Delete this run", workspace.run_list.delete, "", "delete",
                lambda: workspace.can_export, "run"),
    ]
