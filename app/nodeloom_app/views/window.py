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

from nodeloom_app.state.notice import Notice
from nodeloom_app.state.session import Session
from nodeloom_app.state.trainer import Phase
from nodeloom_app.views.banner import Banner
from nodeloom_app.views.commands import Command, Commands
from nodeloom_app.views.dialogs import ask_to_export, ask_to_open
from nodeloom_app.views.map_panel import MapPanel
from nodeloom_app.views.monitor import Monitor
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
        self.commands = Commands(self, self.theme, self._list_commands())
        self.welcome = Welcome(session, self.commands)
        self.sidebar = Sidebar(session, self.commands)
        self.map = MapPanel(session, self.commands, self.theme)
        self.monitor = Monitor(session, self.theme)

        workspace = QWidget()
        workspace.setLayout(row(self.sidebar, column(self.map, self.monitor, spacing=0), spacing=0))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(workspace)
        self.setCentralWidget(self._pages)
        self.banner = Banner(self._pages, self.theme)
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
        self._close_after_export = False
        session.exporter.noticed.connect(self._exported)
        session.changed.connect(self._refresh)
        self._refresh()

    def _list_commands(self) -> list[Command]:
        session, trainer = self.session, self.session.trainer

        def in_phase(*phases: Phase) -> Callable[[], bool]:
            return lambda: trainer.phase in phases

        stoppable = in_phase(Phase.PREPARING, Phase.TRAINING, Phase.PAUSED)
        # fmt: off
        return [
            Command("open", "File", "Open…", self._open, "Ctrl+O", "open"),
            Command("labels", "File", "Add labels…", self._add_labels, "Ctrl+L", "",
                    lambda: session.opened),
            Command("export", "File", "Export vectors…", self._export, "Ctrl+E", "export",
                    lambda: session.can_export),
            Command("quit", "File", "Quit", self.close, "Ctrl+Q"),
            *(Command(example.title, "Examples", example.title,
                      partial(session.open_example, example)) for example in EXAMPLES),
            Command("train", "Run", "Train", session.train, "Ctrl+R", "play",
                    lambda: session.can_train),
            Command("pause", "Run", "Pause", trainer.toggle_pause, "Ctrl+P", "pause",
                    in_phase(Phase.TRAINING)),
            Command("resume", "Run", "Resume", trainer.toggle_pause, "Ctrl+P", "play",
                    in_phase(Phase.PAUSED)),
            Command("stop", "Run", "Stop", session.stop, "Ctrl+.", "stop", stoppable),
            Command("longer", "Run", "Train longer", session.go_on, "Ctrl+Shift+R", "longer",
                    lambda: session.can_go_on),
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
        if self.session.exporter.share is not None:
            # The export ends first; should it fail, the window stays, with the reason.
            self._close_after_export = True
            event.ignore()
            return
        self.session.close()
        super().closeEvent(event)

    def _exported(self, notice: Notice) -> None:
        if self._close_after_export and not notice.is_error:
            self.close()
        self._close_after_export = False

    def _refresh(self) -> None:
        opened = self.session.opened
        self.setWindowTitle(f"{opened.title} – Nodeloom" if opened else "Nodeloom")
        if self._pages.currentIndex() != bool(opened):
            self._pages.setCurrentIndex(bool(opened))
            self.setFocus()
        self.commands.refresh()
        self._place_banner()

    def _place_banner(self) -> None:
        beside_sidebar = self.sidebar.width() + 16
        self.banner.move(
            beside_sidebar if self.session.opened else (self.width() - Banner.WIDTH) // 2, 12
        )

    def _folder(self) -> Path:
        opened = self.session.opened
        return opened.network.files[0].parent if opened and opened.network.files else Path.cwd()

    def _open(self) -> None:
        ask_to_open(self, "Open a network", self._folder(), True, self.session.open_files)

    def _add_labels(self) -> None:
        add = self.session.add_labels
        ask_to_open(self, "Add labels", self._folder(), False, lambda paths: add(paths[0]))

    def _export(self) -> None:
        if opened := self.session.opened:
            name = f"{Path(opened.title).stem}-{self.session.model.name}"
            ask_to_export(self, self._folder() / name, lambda paths: self.session.export(paths[0]))


def _paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
