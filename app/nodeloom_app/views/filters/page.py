"""The Filters page, and the commands that make, clear and use a filter."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QMenu, QSizePolicy, QWidget

from nodeloom.columns.catalogue import ATTRIBUTE, column_info
from nodeloom.filtering.edge_columns import EdgeColumns
from nodeloom.network.filter import Condition, Expression, Subject
from nodeloom.utils.text import count
from nodeloom_app.state.files.exports import write_part
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.dialogs import ask_to_write
from nodeloom_app.views.common.lists import one_line
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    push_button,
    row,
    scrolling,
    set_flag,
)
from nodeloom_app.views.filters.cards import CARDS, Card, column_title
from nodeloom_app.views.workbench import tab_stops

PAGE = "filters"
_FILES = {
    "Project (*.nodeloom)": ".nodeloom",
    "Edge list as CSV (*.csv)": ".csv",
    "Edge list as TSV (*.tsv)": ".tsv",
    "Edge list as Parquet (*.parquet)": ".parquet",
}
_INVITATION = "Add conditions to look at a part of the network. All of them must hold."
# More attributes than this go into a menu of their own.
_MAX_INLINE = 12
# Far above that of the gap after the cards, which gets only what they cannot take.
_CARD_STRETCH = 100


class FilterPage(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands, theme: Theme) -> None:
        super().__init__()
        self._workspace, self._commands, self._theme = workspace, commands, theme
        filters = self._filters = workspace.filters
        self.cards: list[Card[Any]] = []
        self._shapes: list[object] = []
        self._focuses_next = False
        self._add_commands()

        self.menu, self.add = QMenu(self), push_button("", "Add a condition", "Add condition  ▾")
        self.menu.aboutToShow.connect(self._fill_menu)
        self.add.clicked.connect(self._open_menu)
        self.largest = QCheckBox("Largest component")
        self.largest.clicked.connect(lambda is_on: filters.set_options(largest_component=is_on))
        self.summary = label(role="muted")
        self.summary.setIndent(12)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        titles = {"clear filter": "Clear", "export part": "Export…"}
        self._buttons = [commands.button(id, "quiet", text) for id, text in titles.items()]
        self._buttons.append(commands.button("train part", "", "Train on this part"))
        tools = row(
            self.add, self.largest, self.summary, *self._buttons, spacing=6, margins=(10, 6)
        )
        tools.setStretchFactor(self.summary, 1)

        self._invitation = label(_INVITATION, "muted")
        self._row = row(self._invitation, STRETCH)
        self._row.setContentsMargins(10, 0, 10, 8)
        self._area = scrolling(Panel("scrolled", layout=self._row), sideways=True)
        self.setLayout(column(Panel("filtering", layout=tools), self._area, spacing=0))
        for signal in (workspace.parts.moved, filters.counted, workspace.columns.progressed):
            signal.connect(self._refresh)
        workspace.changed.connect(self._update_cards)

    def showEvent(self, event: QShowEvent) -> None:
        self._filters.watch(True)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._filters.watch(False)

    def _add_commands(self) -> None:
        workspace, filters, parts = self._workspace, self._filters, self._workspace.parts

        def has_selection() -> bool:
            return workspace.shows_network() and len(workspace.selection.nodes) > 0

        def keep(steps: int) -> Callable[[], None]:
            return lambda: self._add(partial(filters.add, filters.around_selection(steps)))

        # fmt: off
        self._commands.add([
            Command("keep", "Selection", "Filter to the selection", keep(0), "", "", has_selection,
                    "filter"),
            Command("keep around", "Selection", "Filter around the selection", keep(1),
                    "Ctrl+Shift+G", "", has_selection, "filter"),
            Command("isolated", "Edit", "Keep the nodes that a filter isolates",
                    lambda: filters.set_options(keep_isolated=not filters.filter.keep_isolated),
                    "", "", lambda: workspace.shows_network() and filters.filter.on("edges"),
                    "filter", lambda: filters.filter.keep_isolated),
            Command("clear filter", "Edit", "Clear the filter", filters.clear, "", "",
                    lambda: workspace.shows_network() and filters.is_set, "filter"),
            Command("export part", "File", "Export the filtered network…", self._export, "", "",
                    lambda: workspace.is_idle, "export", reason=parts.why_nothing_in_view),
        ])
        # fmt: on

    def _open_menu(self) -> None:
        self.menu.popup(self.add.mapToGlobal(QPoint(0, self.add.height())))

    def _fill_menu(self) -> None:
        menu, filters, columns = self.menu, self._filters, self._workspace.columns.current
        assert columns
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()

        def offer(into: QMenu, title: str, add: Callable[[], None]) -> None:
            into.addAction(one_line(title)[:60].replace("&", "&&"), partial(self._add, add))

        def offer_columns(into: QMenu, subject: Subject, keys: list[str]) -> None:
            for key in keys:
                title = column_title(subject, key, columns.network)
                offer(into, title, partial(filters.add_column, subject, key))

        own = [key for key in columns.titles if key.startswith(ATTRIBUTE)]
        built_in = [key for key in columns.titles if key not in own]
        numbers = [key for key in built_in if column_info(key).kind == "number"]
        offer_columns(menu, "nodes", [key for key in built_in if key not in numbers])
        offer_columns(menu if len(own) <= _MAX_INLINE else menu.addMenu("Attributes"), "nodes", own)
        menu.addSeparator()
        if numbers:
            offer_columns(menu.addMenu("Measures"), "nodes", numbers)
        if columns.network.n_edges:
            edges = menu.addMenu(f"{columns.network.links.noun.capitalize()}s")
            offer_columns(edges, "edges", list(EdgeColumns(columns.network).names))
            offer(edges, "Expression", partial(filters.add, Expression(of="edges")))
            edges.addSeparator()
            edges.addAction(self._commands.actions["isolated"])
        menu.addSeparator()
        menu.addActions([self._commands.actions[id] for id in ("keep", "keep around")])
        offer(menu, "Expression", partial(filters.add, Expression()))

    def _add(self, add: Callable[[], None]) -> None:
        self._workspace.show_drawer(PAGE)
        self._focuses_next = True
        add()

    def _export(self) -> None:
        workspace, part = self._workspace, self._workspace.parts.in_view
        assert workspace.document and part
        network, inputs = workspace.document.network, list(filter(None, [workspace.saver.path]))

        def write(path: Path, _: str) -> None:
            workspace.saver.export(partial(write_part, network, part, path, inputs))

        stem, known = workspace.default_path("-part"), set(_FILES.values())
        ask_to_write(self, "Export the filtered network", stem, _FILES, known, write)

    def _update_cards(self) -> None:
        """Make cards anew from the first condition that is of another kind or column."""
        document = self._workspace.document
        conditions = self._filters.filter.conditions if document else ()
        shapes = [(document and document.network.links, *_shape(one)) for one in conditions]
        if shapes == self._shapes:
            return
        pairs = zip(shapes, self._shapes, strict=False)
        same = [new == old for new, old in pairs] + [False]
        n_same, self._shapes = same.index(False), list(shapes)
        while len(self.cards) > n_same:
            card = self.cards.pop()
            # A field that loses the focus would report its text, to a condition that is gone.
            for child in card.findChildren(QWidget):
                child.blockSignals(True)
            card.hide()
            card.deleteLater()
            self._row.removeWidget(card)
        for index, condition in enumerate(conditions[n_same:], n_same):
            self.cards.append(CARDS[type(condition)](self._workspace, self._theme, index))
            self._row.insertWidget(index, self.cards[-1], _CARD_STRETCH)
        self._invitation.setVisible(not self.cards)
        if self._focuses_next and self.cards:
            self._focuses_next = False
            # Once the scroll area has made room for it.
            QTimer.singleShot(50, self.cards[-1], partial(self._focus, self.cards[-1]))
        self._refresh()

    def _focus(self, card: Card[Any]) -> None:
        bar = self._area.horizontalScrollBar()
        bar.setValue(bar.maximum())
        # The first stop removes the card.
        for stop in tab_stops(card)[1:2]:
            stop.setFocus()

    def _refresh(self) -> None:
        self._update_cards()
        if not (self.isVisible() and self._workspace.document):
            return
        network, filter = self._workspace.document.network, self._filters.filter
        part = self._workspace.parts.in_view
        for card in self.cards:
            card.refresh()
        self.largest.setChecked(filter.largest_component)
        self.largest.setVisible(bool(network.n_edges))
        nodes, edges = count(network.n_nodes, "node"), count(network.n_edges, network.links.noun)
        text = f"{part.n_nodes:,} of {nodes} · {part.n_edges:,} of {edges}" if part else ""
        is_empty = bool(part and not part.n_nodes)
        self.summary.setText("No node passes. Loosen a condition." if is_empty else text)
        self.summary.setToolTip(text)
        set_flag(self.summary, "wrong", is_empty)


def _shape(condition: Condition) -> tuple[object, ...]:
    return condition.kind, getattr(condition, "of", ""), getattr(condition, "column", "")
