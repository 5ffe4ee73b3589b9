"""The main window. It makes the panels, switches pages and takes drops."""

from pathlib import Path

from PySide6.QtCore import QMargins, QMimeData, QPoint, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QIcon,
    QKeyEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from nodeloom_app.state.session import Session
from nodeloom_app.views.banner import Banner
from nodeloom_app.views.commands import LAST, Command, Commands
from nodeloom_app.views.compare_panel import ComparePanel
from nodeloom_app.views.evaluation_panel import EvaluationPanel
from nodeloom_app.views.file_menu import FileMenu
from nodeloom_app.views.import_page import ImportPage
from nodeloom_app.views.inspector import Inspector
from nodeloom_app.views.link_panel import LinkPanel
from nodeloom_app.views.map_marks import FOOT
from nodeloom_app.views.map_panel import MapPanel
from nodeloom_app.views.monitor import Monitor
from nodeloom_app.views.node_list import NodeList
from nodeloom_app.views.node_table import NodeTable
from nodeloom_app.views.palette import Palette
from nodeloom_app.views.reading_strip import ReadingStrip
from nodeloom_app.views.run_commands import run_commands
from nodeloom_app.views.run_list import RunList
from nodeloom_app.views.search_box import SearchBox
from nodeloom_app.views.selection_commands import selection_commands
from nodeloom_app.views.sidebar import Sidebar
from nodeloom_app.views.theme import ICONS, Theme
from nodeloom_app.views.welcome import Welcome
from nodeloom_app.views.widgets import label, scrolling
from nodeloom_app.views.workbench import Page, Workbench, remembered


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        session = self.session = Session(self)
        theme = self.theme = Theme(self)
        commands = self.commands = Commands(self, theme)
        commands.add(selection_commands(self, session))
        self.files = FileMenu(self, session, commands)
        commands.add(run_commands(session))
        switch = Command(
            "theme", "View", "Switch theme", theme.toggle, "Ctrl+T", "theme", group=LAST
        )
        commands.add([switch])
        self.command_palette = Palette(self, commands)
        self.preview = ImportPage(session, theme)
        self.welcome = Welcome(session, commands)
        self.workbench = self._make_workbench()
        self._pages = QStackedWidget()
        # A full HD screen at 200% has room for 960 by 540 points.
        self._start, self._draft = (scrolling(each, True) for each in (self.welcome, self.preview))
        for page in (self._start, self.workbench, self._draft):
            self._pages.addWidget(page)
        self.setCentralWidget(self._pages)
        for nodes in self.findChildren(NodeList):
            nodes.colour_like(self.map.styler)
        self.banner = Banner(self._pages, theme)
        self.reading = ReadingStrip(self._pages, session.loader, Banner.WIDTH)
        self._veil = label("Drop to open", "hero")
        self._veil.setObjectName("veil")
        self._veil.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._veil.setParent(self._pages)
        self._veil.hide()

        self.setWindowIcon(QIcon(str(ICONS / "logo.svg")))
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1360, 860)))
        self.restoreGeometry(remembered("window"))
        self.setFocus()
        session.noticed.connect(self.banner.show_notice)
        session.noticed.connect(self._place_banner)
        self.workbench.stage.resized.connect(self._place_banner)
        self._may_close = False
        session.changed.connect(self._refresh)
        session.selection.changed.connect(self._refresh)
        self._refresh()

    def _make_workbench(self) -> Workbench:
        session, commands, theme = self.session, self.commands, self.theme
        self.sidebar = Sidebar(session, commands)
        self.search = SearchBox(self, session, commands, theme)
        self.map = MapPanel(session, commands, theme, self.files)
        self.compare = ComparePanel(session, self.map.styler, theme)
        self.evaluation = EvaluationPanel(session, theme)
        self.links = LinkPanel(session, theme)
        self.inspector = Inspector(session, commands, theme)
        self.monitor, self.table = Monitor(session, commands, theme), NodeTable(session)
        self.runs = RunList(session, commands, theme)
        # fmt: off
        stage = [
            Page("map", "Map", "Show the map", "Ctrl+1", self.map),
            Page("classify", "Classification", "Node classification", "Ctrl+2", self.evaluation,
                 lambda: session.opened and session.opened.network.nodes.labels),
            Page("links", "Links", "Link prediction", "Ctrl+3", self.links),
            Page("compare", "Compare", "Compare two runs", "Ctrl+4", self.compare,
                 lambda: len(session.trainer.runs) > 1),
        ]
        drawer = [
            Page("training", "Training", "Training curves", "Ctrl+5", self.monitor),
            Page("table", "Nodes", "Node table", "Ctrl+6", self.table),
            Page("runs", "Runs", "List of runs", "Ctrl+7", self.runs,
                 lambda: session.trainer.runs or session.queue.orders),
        ]
        # fmt: on
        panels = self.sidebar, self.search, self.inspector
        return Workbench(session, commands, stage, drawer, *panels)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.commands.actions["clear"].trigger()
        else:
            super().keyPressEvent(event)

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
            QSettings().setValue("layout/window", self.saveGeometry())
            self.workbench.remember()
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
        page: QWidget = self.workbench if session.opened else self._start
        page = self._draft if session.loader.draft else page
        if self._pages.currentWidget() is not page:
            # Filling a page and painting it get a turn of the event loop each.
            self._pages.setUpdatesEnabled(False)
            QTimer.singleShot(0, self, lambda: self._pages.setUpdatesEnabled(True))
            self._pages.setCurrentWidget(page)
            self.setFocus()
        self.workbench.refresh()
        self.commands.refresh()
        self.banner.refresh()
        self._place_banner()

    def _place_banner(self) -> None:
        """Keep the strips clear of the map's controls and the inspector: above the caption."""
        stage, on_bench = self.workbench.stage, self._pages.currentWidget() is self.workbench
        foot = stage.mapTo(self._pages, QPoint(stage.width() // 2, stage.height() - FOOT))
        for strip in (self.banner, self.reading):
            left = (foot.x() if on_bench else self.width() // 2) - strip.width() // 2
            top = max(foot.y() - strip.height(), 12) if on_bench else 12
            strip.move(max(min(left, self.width() - strip.width() - 12), 0), top)


def _paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
