"""The arrangement of the panels while a network is open, which is kept between launches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QByteArray, QSettings, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QBoxLayout, QPushButton, QSplitter, QWidget

from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.widgets import STRETCH, Panel, column, row

_DRAWER_HEIGHT, _STRIP_HEIGHT = 180, 58


@dataclass(frozen=True)
class Page:
    """A panel behind a tab, which is hidden unless `applies()`. `reason` is as in `Command`.

    While a page of the drawer `is_slim()`, the drawer is only a strip.
    """

    id: str
    tab: str
    title: str
    shortcut: str
    widget: QWidget
    applies: Callable[[], object] = lambda: True
    reason: Callable[[], str] = str
    is_slim: Callable[[], bool] = bool


class _Stage(QWidget):
    resized = Signal()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()


class Workbench(QWidget):
    """Has the sidebar on the left. To its right, from the top: the tab bar; the stage (the main
    page) beside the inspector; and the drawer (the lower panel).

    While a run elsewhere is followed, there are only the map and the panel `following`.
    """

    def __init__(
        self,
        workspace: Workspace,
        commands: Commands,
        stage: Sequence[Page],
        drawer: Sequence[Page],
        sidebar: QWidget,
        search: QWidget,
        inspector: QWidget,
        following: QWidget,
    ) -> None:
        super().__init__()
        self._workspace, self._commands = workspace, commands
        self._pages, self._drawer_pages = (*stage, *drawer), drawer
        self._sidebar, self._inspector = sidebar, inspector
        self._tabs: dict[str, QPushButton] = {}
        self._closed: set[str] = set()
        # The height that the drawer returns to, while it is a strip.
        self._full_height: int | None = None
        stage_tabs = self._add_tabs(stage, "stage", workspace.show_stage, lambda: workspace.stage)
        drawer_tabs = self._add_tabs(drawer, "drawer", self._open_drawer, self._drawer_page)
        self._add_switches()
        for page in self._pages:
            page.widget.hide()

        bar = Panel("bar", layout=row(*stage_tabs, STRETCH, search, spacing=4, margins=(12, 6)))
        self.stage = _Stage()
        self.stage.setLayout(column(*(page.widget for page in stage), spacing=0))
        self._rail = column(*drawer_tabs, STRETCH, spacing=2, margins=(8, 9))
        rail = Panel("rail", layout=self._rail)
        pages = column(*(page.widget for page in drawer), spacing=0)
        self.drawer = Panel("drawer", layout=row(rail, pages, spacing=0, stretch=[0, 1]))
        across = _splitter(Qt.Orientation.Horizontal, self.stage, inspector, 330)
        down = _splitter(Qt.Orientation.Vertical, across, self.drawer, _DRAWER_HEIGHT)
        self._splitters = {"inspector": across, "drawer": down}
        right = column(bar, down, following, spacing=0, stretch=[0, 1])
        self.setLayout(row(sidebar, right, spacing=0))
        self.panels = [sidebar, bar, self.stage, inspector, self.drawer]
        self._bar, self._following = bar, following
        self._restore_layout()

    def refresh(self) -> None:
        workspace, drawer_page = self._workspace, self._drawer_page()
        shown = workspace.stage, drawer_page
        # Hide before showing, so that two pages never claim space at once.
        for page in sorted(self._pages, key=lambda page: page.id in shown):
            page.widget.setVisible(page.id in shown)
            self._tabs[page.id].setVisible(self._applies(page))
        self.drawer.setVisible(bool(drawer_page))
        self._slim(any(page.id == drawer_page and page.is_slim() for page in self._drawer_pages))
        self._following.setVisible(workspace.is_following)
        self._bar.setVisible(not workspace.is_following)
        closed = {"sidebar", "inspector"} if workspace.is_following else self._closed
        self._sidebar.setVisible("sidebar" not in closed)
        has_selection = workspace.stage == "map" and len(workspace.selection.nodes) > 0
        self._inspector.setVisible(has_selection and "inspector" not in closed)

    def save_layout(self) -> None:
        settings = QSettings()
        settings.setValue("layout/closed", " ".join(self._closed))
        settings.setValue("layout/page", self._workspace.drawer)
        self._slim(False)
        for name, splitter in self._splitters.items():
            settings.setValue(f"layout/{name}", splitter.saveState())
        self.refresh()

    def _restore_layout(self) -> None:
        settings = QSettings()
        self._closed = set(str(settings.value("layout/closed", "")).split())
        self._workspace.drawer = str(settings.value("layout/page", self._workspace.drawer))
        for name, splitter in self._splitters.items():
            splitter.restoreState(saved_layout(name))

    def _slim(self, is_slim: bool) -> None:
        """Shrink the drawer to a strip with its tabs in a row, or give it its height back."""
        if is_slim == (self._full_height is not None):
            return
        splitter, direction = self._splitters["drawer"], QBoxLayout.Direction
        height = self._full_height or _STRIP_HEIGHT
        # A drawer that has not been shown yet has no size.
        self._full_height = (splitter.sizes()[1] or _DRAWER_HEIGHT) if is_slim else None
        self._rail.setDirection(direction.LeftToRight if is_slim else direction.TopToBottom)
        self.drawer.setMaximumHeight(_STRIP_HEIGHT if is_slim else self.maximumHeight())
        splitter.setSizes([splitter.height() - splitter.handleWidth() - height, height])

    def _applies(self, page: Page) -> bool:
        return bool(self._workspace.shows_network() and page.applies())

    def _drawer_page(self) -> str:
        """Return the page that the drawer shows, or "" while it is closed."""
        workspace, first = self._workspace, self._drawer_pages[0].id
        if workspace.task.title:
            # The first page has a task's progress, and the button that cancels it.
            return first
        if "drawer" in self._closed or workspace.stage != "map" or workspace.is_following:
            return ""
        usable = [page.id for page in self._drawer_pages if self._applies(page)]
        return workspace.drawer if workspace.drawer in usable else first

    def _open_drawer(self, page: str) -> None:
        self._closed.discard("drawer")
        self._workspace.show_drawer(page)

    def _add_tabs(
        self,
        pages: Sequence[Page],
        group: str,
        show: Callable[[str], None],
        shown: Callable[[], str],
    ) -> list[QPushButton]:
        def command(page: Page) -> Command:
            call, applies = partial(show, page.id), partial(self._applies, page)
            plain = Command(page.id, "View", page.title, call, page.shortcut, "", applies, group)
            return replace(plain, checked=lambda: shown() == page.id, reason=page.reason)

        self._commands.add(map(command, pages))
        tabs = {page.id: self._commands.button(page.id, "tab", page.tab) for page in pages}
        self._tabs |= tabs
        return list(tabs.values())

    def _add_switches(self) -> None:
        has_network = self._workspace.shows_network

        def switch(name: str, title: str, keys: str) -> Command:
            def toggle() -> None:
                self._closed ^= {name}
                self._workspace.changed.emit()

            def is_open() -> bool:
                return name not in self._closed

            return Command(name, "View", title, toggle, keys, "", has_network, "panels", is_open)

        focus_next = self._focus_next_panel
        self._commands.add(
            [
                switch("sidebar", "Sidebar", "Ctrl+B"),
                switch("inspector", "Inspector", "Ctrl+Shift+J"),
                switch("drawer", "Lower panel", "Ctrl+J"),
                Command("next", "View", "Next panel", focus_next, "F6", "", has_network, "panels"),
            ]
        )

    def _focus_next_panel(self) -> None:
        """Move the keyboard's focus to the first control of the next panel that has any."""
        focused = QApplication.focusWidget()
        has_focus = [bool(focused and panel.isAncestorOf(focused)) for panel in self.panels]
        start = has_focus.index(True) + 1 if any(has_focus) else 0
        for panel in self.panels[start:] + self.panels[:start]:
            if stops := tab_stops(panel):
                stops[0].setFocus(Qt.FocusReason.TabFocusReason)
                return


def saved_layout(name: str) -> QByteArray:
    """Return a saved widget state, or else an empty one, which Qt ignores."""
    state = QSettings().value(f"layout/{name}")
    return state if isinstance(state, QByteArray) else QByteArray()


def tab_stops(panel: QWidget) -> list[QWidget]:
    """Return a panel's tab stops, in tab order."""
    stops, widget = [], panel.window().nextInFocusChain()
    while widget is not None and widget is not panel.window():
        takes_tab = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if takes_tab and panel.isAncestorOf(widget) and widget.isVisible() and widget.isEnabled():
            stops.append(widget)
        widget = widget.nextInFocusChain()
    return stops


def _splitter(orientation: Qt.Orientation, main: QWidget, side: QWidget, size: int) -> QSplitter:
    """`side` keeps its size when the window is resized."""
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
    splitter.addWidget(main)
    splitter.addWidget(side)
    splitter.setStretchFactor(0, 1)
    splitter.setSizes([size, size])
    return splitter
