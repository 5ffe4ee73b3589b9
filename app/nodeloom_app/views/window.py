"""The main window. It arranges the panels, lists the commands and takes drops."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMargins, QMimeData, QSize, Qt
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QIcon,
    QResizeEvent,
)
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from nodeloom_app.state.session import Session
from nodeloom_app.state.trainer import Phase
from nodeloom_app.views.banner import Banner
from nodeloom_app.views.commands import Command, Commands
from nodeloom_app.views.evaluation_panel import EvaluationPanel
from nodeloom_app.views.file_menu import FileMenu
from nodeloom_app.views.import_page import ImportPage
from nodeloom_app.views.map_panel import MapPanel
from nodeloom_app.views.monitor import Monitor
from nodeloom_app.views.reading_strip import ReadingStrip
from nodeloom_app.views.sidebar import Sidebar
from nodeloom_app.views.theme import ICONS, Theme
from nodeloom_app.views.welcome import Welcome
from nodeloom_app.views.widgets import column, label, row
from nodeloom_resources.examples import EXAMPLES


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        session = self.session = Session(self)
        self.theme = Theme(self)
        self._files = FileMenu(self, session)
        self.commands = Commands(self, self.theme, self._list_commands())
        self.commands.menus["File"].insertMenu(self.commands.actions["labels"], self._files.recent)
        for first in ("labels", "save", "quit"):
            self.commands.menus["File"].insertSeparator(self.commands.actions[first])
        self.preview = ImportPage(session, self.theme)
        self.welcome = Welcome(session, self.commands)
        self.sidebar = Sidebar(session, self.commands)
        self.map = MapPanel(session, self.commands, self.theme)
        self.monitor = Monitor(session, self.theme)

        workspace = self._workspace = QWidget()
        self.evaluation = EvaluationPanel(session, self.commands, self.theme)
        stage = column(self.map, self.evaluation, self.monitor, spacing=0)
        workspace.setLayout(row(self.sidebar, stage, spacing=0))
        self._pages = QStackedWidget()
        for page in (self.welcome, workspace, self.preview):
            self._pages.addWidget(page)
        self.setCentralWidget(self._pages)
        self.banner = Banner(self._pages, self.theme)
        self.reading = ReadingStrip(self._pages, session.loader, Banner.WIDTH)
        self._veil = label("Drop to open", "hero")
        self._veil.setObjectName("veil")
        self._veil.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._veil.setParent(self._pages)
        self._veil.hide()

        self.setWindowIcon(QIcon(str(ICONS / "logo.svg")))
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1360, 860)))
        self.setFocus()
        session.noticed.connect(self.banner.show_notice)
        self._may_close = False
        session.changed.connect(self._refresh)
        self._refresh()

    def _list_commands(self) -> list[Command]:
        session, trainer = self.session, self.session.trainer

        def in_phase(*phases: Phase) -> Callable[[], bool]:
            return lambda: trainer.phase in phases

        show_scores = session.evaluator.show
        stoppable = in_phase(Phase.PREPARING, Phase.TRAINING, Phase.PAUSED)
        # fmt: off
        return [
            *self._files.commands(),
            *(Command(example.title, "Examples", example.title,
                      partial(session.open_example, example)) for example in EXAMPLES),
            Command("train", "Run", "Train", session.train, "Ctrl+R", "play",
                    lambda: session.is_idle or session.loader.draft),
            Command("pause", "Run", "Pause", trainer.toggle_pause, "Ctrl+P", "pause",
                    in_phase(Phase.TRAINING)),
            Command("resume", "Run", "Resume", trainer.toggle_pause, "Ctrl+P", "play",
                    in_phase(Phase.PAUSED)),
            Command("stop", "Run", "Stop", session.stop, "Ctrl+.", "stop", stoppable),
            Command("longer", "Run", "Train longer", session.go_on, "Ctrl+Shift+R", "longer",
                    lambda: session.can_go_on),
            Command("delete", "Run", "Delete this run", session.delete_run, "", "delete",
                    lambda: session.can_export),
            Command("map", "View", "Show the map", partial(show_scores, False), "Ctrl+1",
                    "", lambda: session.evaluator.is_shown),
            Command("classify", "View", "Node classification", partial(show_scores, True), "Ctrl+2",
                    "chart", lambda: session.opened and session.opened.network.nodes.labels),
            Command("fit", "View", "Fit the map", lambda: self.map.view.fit(), "Ctrl+0", "fit",
                    lambda: session.opened),
            Command("theme", "View", "Switch theme", self.theme.toggle, "Ctrl+T", "theme"),
        ]
        # fmt: on

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _paths(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self._veil.setGeometry(self._pages.rect() - QMargins(14, 14, 14, 14))
            self._veil.show()
            self._veil.raise_()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._veil.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._veil.hide()
        if paths := _paths(event.mimeData()):
            # Never a move, after which a file manager may delete the original.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.session.open_files(paths)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_banner()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._may_close or not (self.session.task.doing or self.session.has_unsaved):
            self.session.close()
            super().closeEvent(event)
        else:
            event.ignore()
            self.session.leave("closing", self.close_anyway)

    def close_anyway(self) -> None:
        """Close without a question."""
        self._may_close = True
        self.close()

    def _refresh(self) -> None:
        session = self.session
        name = "• " * session.has_unsaved + session.title
        self.setWindowTitle(f"{name} – Nodeloom" if name else "Nodeloom")
        page = self._workspace if session.opened else self.welcome
        page = self.preview if session.loader.draft else page
        if self._pages.currentWidget() is not page:
            self._pages.setCurrentWidget(page)
            self.setFocus()
        self.evaluation.setVisible(session.evaluator.is_shown)
        self.map.setVisible(not session.evaluator.is_shown)
        self.monitor.setVisible(not session.evaluator.is_shown or bool(session.task.doing))
        self.commands.refresh()
        self.banner.refresh()
        self._place_banner()

    def _place_banner(self) -> None:
        beside_sidebar = self._pages.currentWidget() is self._workspace
        left = self.sidebar.width() + 14 if beside_sidebar else (self.width() - Banner.WIDTH) // 2
        for strip in (self.banner, self.reading):
            strip.move(left, 12)


def _paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
