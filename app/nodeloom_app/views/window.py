"""The main window. It creates the panels, switches pages and accepts dropped files."""

from pathlib import Path

from PySide6.QtCore import QMargins, QPoint, QSettings, QSize, Qt, QTimer, Signal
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
from nodeloom_app.views.common.banner import Banner, ReadingStrip
from nodeloom_app.views.common.commands import LAST, Command, Commands, Palette
from nodeloom_app.views.common.theme import ICONS, Theme
from nodeloom_app.views.common.widgets import label, scrolling
from nodeloom_app.views.evaluation.classification import ClassificationPanel
from nodeloom_app.views.evaluation.links import LinkPanel
from nodeloom_app.views.explore.cluster_list import ClusterList
from nodeloom_app.views.explore.commands import selection_commands
from nodeloom_app.views.explore.export_commands import export_commands
from nodeloom_app.views.explore.inspector import Inspector
from nodeloom_app.views.explore.node_list import NodeList
from nodeloom_app.views.explore.review_page import ReviewPage
from nodeloom_app.views.explore.search_box import SearchBox
from nodeloom_app.views.explore.table_page import TablePage
from nodeloom_app.views.filters.page import FilterPage
from nodeloom_app.views.map.marks import FOOTER_HEIGHT
from nodeloom_app.views.map.panel import MapPanel
from nodeloom_app.views.runs.compare_panel import ComparePanel
from nodeloom_app.views.runs.controls import run_commands
from nodeloom_app.views.runs.follow_panel import FollowPanel
from nodeloom_app.views.runs.leaderboard import LeaderboardPanel
from nodeloom_app.views.runs.monitor import Monitor
from nodeloom_app.views.runs.run_list import RunList
from nodeloom_app.views.runs.time_page import TimePage
from nodeloom_app.views.setup.file_menu import FileMenu
from nodeloom_app.views.setup.import_page import ImportPage
from nodeloom_app.views.setup.sidebar import Sidebar
from nodeloom_app.views.setup.welcome import Welcome
from nodeloom_app.views.workbench import Page, Workbench, saved_layout


class Window(QMainWindow):
    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        session = self.session = Session(self)
        workspace = self.workspace = session.workspace
        self.operations = session.operations
        theme = self.theme = Theme(self)
        commands = self.commands = Commands(self, theme)
        commands.add(selection_commands(self, session))
        self.files = FileMenu(self, session, commands)
        commands.add(export_commands(self, workspace, session.operations))
        commands.add(run_commands(session))
        commands.add(
            [Command("theme", "View", "Switch theme", theme.toggle, "Ctrl+T", "theme", group=LAST)]
        )
        self.command_palette = Palette(self, commands)
        self.preview = ImportPage(session, theme)
        self.welcome = Welcome(session, commands)
        self.workbench = self._make_workbench()
        self._pages = QStackedWidget()
        # A full HD screen at 200% has room for 960 by 540 points.
        self._welcome_page = scrolling(self.welcome, sideways=True)
        self._preview_page = scrolling(self.preview, sideways=True)
        for page in (self._welcome_page, self.workbench, self._preview_page):
            self._pages.addWidget(page)
        self.setCentralWidget(self._pages)
        for nodes in self.findChildren(NodeList):
            nodes.use_map_colours(self.map.styler)
        self.banner = Banner(self._pages, theme)
        self.reading = ReadingStrip(self._pages, workspace.loader)
        self._drop_overlay = label("Drop to open", "hero")
        self._drop_overlay.setObjectName("veil")
        self._drop_overlay.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._drop_overlay.setParent(self._pages)
        self._drop_overlay.hide()

        self.setWindowIcon(QIcon(str(ICONS / "logo.svg")))
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1360, 860)))
        self.restoreGeometry(saved_layout("window"))
        self.setFocus()
        workspace.notified.connect(self.banner.show_notice)
        workspace.notified.connect(self._place_banner)
        self.workbench.stage.resized.connect(self._place_banner)
        self._may_close = False
        workspace.changed.connect(self._refresh)
        workspace.selection.changed.connect(self._refresh)
        self.monitor.folded.connect(self.workbench.refresh)
        self._refresh()

    def _make_workbench(self) -> Workbench:
        workspace, commands, theme = self.workspace, self.commands, self.theme
        self.sidebar = Sidebar(self.session, commands, theme)
        self.search = SearchBox(self, workspace, commands, theme)
        self.map = MapPanel(workspace, commands, theme)
        self.compare = ComparePanel(workspace, self.map.styler, theme)
        self.evaluation = ClassificationPanel(workspace, theme)
        self.links = LinkPanel(workspace, theme)
        self.leaderboard = LeaderboardPanel(workspace, theme)
        self.inspector = Inspector(workspace, commands, theme)
        self.monitor = Monitor(workspace, commands, theme)
        self.following = FollowPanel(self.session, commands, theme)
        self.table_page = TablePage(workspace, commands)
        self.table = self.table_page.table
        self.filters = FilterPage(workspace, commands, theme)
        self.clusters = ClusterList(self.session, commands, self.map.styler)
        self.review = ReviewPage(self.session)
        self.runs = RunList(workspace, commands, theme)
        self.time = TimePage(self.session, commands, theme)
        # fmt: off
        stage = [
            Page("map", "Map", "Show the map", "Ctrl+1", self.map),
            Page("classify", "Classification", "Node classification", "Ctrl+2", self.evaluation,
                 lambda: workspace.document and workspace.document.network.nodes.labels),
            Page("links", "Links", "Link prediction", "Ctrl+3", self.links,
                 reason=self.operations.why_no_edges),
            Page("compare", "Compare", "Compare two runs", "Ctrl+4", self.compare,
                 lambda: len(workspace.trainer.runs) > 1),
            Page("leaderboard", "Leaderboard", "Leaderboard", "Ctrl+8", self.leaderboard,
                 lambda: workspace.trainer.leaderboard),
        ]
        drawer = [
            Page("training", "Training", "Training curves", "Ctrl+5", self.monitor,
                 is_slim=lambda: self.monitor.is_folded),
            Page("table", "Nodes", "Node table", "Ctrl+6", self.table_page),
            Page("filters", "Filters", "Filters", "Ctrl+Shift+F", self.filters),
            Page("runs", "Runs", "List of runs", "Ctrl+7", self.runs,
                 lambda: workspace.trainer.runs or workspace.queue.requests),
            Page("clusters", "Clusters", "List of clusters", "Ctrl+9", self.clusters,
                 lambda: workspace.trainer.runs),
            Page("review", "Review", "Review labels", "Ctrl+Shift+V", self.review,
                 lambda: workspace.trainer.runs),
            Page("time", "Time", "Periods of time", "", self.time,
                 lambda: workspace.document and workspace.document.network.has_times),
        ]
        # fmt: on
        panels = self.sidebar, self.search, self.inspector, self.following
        return Workbench(workspace, commands, stage, drawer, *panels)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.commands.actions["clear"].trigger()
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _accept_files(event):
            self._drop_overlay.setGeometry(self._pages.rect() - QMargins(14, 14, 14, 14))
            self._drop_overlay.show()
            self._drop_overlay.raise_()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._drop_overlay.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._drop_overlay.hide()
        if paths := _accept_files(event):
            self.session.open_files(paths)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_banner()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._may_close or not (self.workspace.task.title or self.workspace.has_unsaved):
            QSettings().setValue("layout/window", self.saveGeometry())
            self.workbench.save_layout()
            self.session.close()
            super().closeEvent(event)
            self.closed.emit()
        else:
            event.ignore()
            self.session.leave("closing", self.close_anyway)

    def close_anyway(self) -> None:
        """Close without asking. Unsaved work stays recoverable."""
        self._may_close = True
        self.close()

    def _refresh(self) -> None:
        workspace = self.workspace
        name = "• " * workspace.has_unsaved + workspace.title
        self.setWindowTitle(f"{name} – Nodeloom" if name else "Nodeloom")
        page: QWidget = self.workbench if workspace.document else self._welcome_page
        page = self._preview_page if workspace.loader.preview else page
        if self._pages.currentWidget() is not page:
            # Fill the page in this turn of the event loop, and paint it in the next.
            self._pages.setUpdatesEnabled(False)
            QTimer.singleShot(0, self, lambda: self._pages.setUpdatesEnabled(True))
            self._pages.setCurrentWidget(page)
            self.setFocus()
        self.workbench.refresh()
        self.commands.refresh()
        self.banner.refresh()
        self._place_banner()

    def _place_banner(self) -> None:
        """Put the banners above the map's caption, clear of its controls and the inspector."""
        stage, has_map = self.workbench.stage, self._pages.currentWidget() is self.workbench
        above_caption = QPoint(stage.width() // 2, stage.height() - FOOTER_HEIGHT)
        footer = stage.mapTo(self._pages, above_caption)
        for banner in (self.banner, self.reading):
            left = (footer.x() if has_map else self.width() // 2) - banner.width() // 2
            top = max(footer.y() - banner.height(), 12) if has_map else 12
            banner.move(max(min(left, self.width() - banner.width() - 12), 0), top)


def _accept_files(event: QDropEvent) -> list[Path]:
    """Accept a drag or drop if it holds local files, and return their paths."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    if paths:
        # Never a move, after which a file manager may delete the original.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
    return paths
