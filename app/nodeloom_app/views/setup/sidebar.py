"""The left-hand panel: the network, the model, and the buttons that train and export."""

from PySide6.QtSvgWidgets import QSvgWidget

from nodeloom_app.state.runs.trainer import Phase
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.theme import ICONS, Theme
from nodeloom_app.views.common.widgets import STRETCH, Panel, column, label, row, scrolling
from nodeloom_app.views.runs.controls import RunChooser
from nodeloom_app.views.setup.network_panel import NetworkPanel
from nodeloom_app.views.setup.settings_form import SettingsForm

_NO_NETWORK = "To train or to predict links, drop the network's files here. The vectors stay."


class Sidebar(Panel):
    def __init__(self, session: Session, commands: Commands, theme: Theme) -> None:
        super().__init__("sidebar")
        workspace = self._workspace = session.workspace
        self.setFixedWidth(308)
        logo = QSvgWidget(str(ICONS / "logo.svg"))
        logo.setFixedSize(26, 26)
        tools = [commands.button(name, "icon") for name in ("open", "save", "theme")]
        top = row(logo, 6, label("Nodeloom", "title"), STRETCH, *tools, spacing=2, margins=(18, 14))

        self.network = NetworkPanel(session, commands)
        self.form = SettingsForm(workspace, commands, theme)
        self._hint = label(_NO_NETWORK, "muted", wrap=True)
        parts = self.network, self.form, self._hint, STRETCH
        scroll = scrolling(Panel("scrolled", layout=column(*parts, spacing=26, margins=(18, 8))))

        self._train = commands.button("train", "primary")
        self._pause, self._resume = commands.button("pause"), commands.button("resume", "primary")
        self._stop = commands.button("stop")
        self._longer = commands.button("longer")
        self._init = commands.button("init", text="Train from it")
        self._export = commands.button("export", text="Export…")
        self._queue = commands.button("train", text="Queue another run")
        self._queue.setAccessibleName("Queue another run")
        running = row(self._train, self._pause, self._resume, self._stop)
        self.runs = RunChooser(workspace, commands)
        others = row(self._queue, self._longer, self._init, self._export)
        controls = Panel("controls", layout=column(self.runs, running, others, margins=(18, 16)))
        self.setLayout(column(top, scroll, controls, spacing=0))
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        document, trainer = self._workspace.document, self._workspace.trainer
        lacks_network = bool(document and document.is_vectors_only)
        self.form.setVisible(not lacks_network)
        self._hint.setVisible(lacks_network)
        phase, result = trainer.phase, trainer.result
        training = self._workspace.is_training
        is_trainable = not result or result.trainable
        for button in (self._train, self._export):
            button.setVisible(not training)
        for button in (self._stop, self._queue):
            button.setVisible(training)
        self._longer.setVisible(not training and is_trainable)
        self._init.setVisible(not training and not is_trainable)
        self._pause.setVisible(training and phase not in (Phase.PAUSED, Phase.SEARCHING))
        self._resume.setVisible(phase is Phase.PAUSED)
        again = result and result.model == self._workspace.form.model.name
        title = " Train again" if again else " Train"
        if result and result.part:
            title = " Train on the period" if result.period else " Train on the part"
        self._train.setText(" Find the best" if self._workspace.form.is_auto else title)
        stopped = result and not result.finished
        self._longer.setText(" Continue" if stopped else " Train longer")
