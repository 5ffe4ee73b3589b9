"""The search field, and its drop-down list of matches."""

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from nodeloom.network.attributes import display_name
from nodeloom.network.nodes import Nodes
from nodeloom.utils.text import count
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import Panel, column, label, push_button
from nodeloom_app.views.explore.node_list import NodeList

_LIST_WIDTH = 340


class SearchBox(QLineEdit):
    """Enter selects the marked match, Ctrl+Enter adds it, and Shift+Enter selects all visible."""

    def __init__(
        self, window: QWidget, workspace: Workspace, commands: Commands, theme: Theme
    ) -> None:
        super().__init__()
        self._workspace, self._controller = workspace, workspace.search
        # Set if Enter came before the results: True for all matches, and False for the best one.
        self._pending_all: bool | None = None
        self._is_open = self._is_adding = False
        title, enabled = "Find a node", workspace.shows_network
        commands.add([Command("find", "Edit", title, self._begin, "Ctrl+F", "", enabled, "find")])
        self.setAccessibleName(title)
        self.setPlaceholderText(f"{title}   {commands.keys('find')}")
        self.setFixedWidth(220)
        icon = self.addAction(theme.icon("search", theme.colour("other")), self.ActionPosition(0))
        icon.setText(title)
        icon.triggered.connect(self._begin)

        self.results, self.note = NodeList("Matching nodes", headed=False), label(role="muted")
        self._all = push_button("link", "Select all matches")
        self.popup = Panel("matches", window)
        self.popup.setLayout(column(self.results, self.note, self._all, spacing=2, margins=(10, 8)))
        self.popup.hide()
        self._all.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._all.clicked.connect(lambda: self._choose(everything=True))
        self.results.picked.connect(self._pick)
        self.textEdited.connect(self._search)
        self._controller.answered.connect(self._refresh)
        workspace.selection.visibility_changed.connect(self._refresh)
        window.installEventFilter(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.popup.isVisible():
            self.results.view.step(1 if key == Qt.Key.Key_Down else -1)
        elif key == Qt.Key.Key_Down:
            self._search(self.text())
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._is_adding = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self._choose(bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif key == Qt.Key.Key_Escape and self.text():
            self.clear()
            self._search("")
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if not self.popup.underMouse():
            self._close()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._close()
        return False

    def _begin(self) -> None:
        self.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.selectAll()

    def _search(self, text: str) -> None:
        self._is_open, self._pending_all = bool(text.strip()), None
        self._is_adding = False
        self._controller.search(text)
        if not self._is_open:
            self._close()

    def _close(self) -> None:
        self._is_open = False
        self.popup.hide()

    def _choose(self, everything: bool) -> None:
        results = self._controller.results
        if not (results and self._controller.is_current):
            self._pending_all = everything
        elif everything:
            if len(matches := self._workspace.selection.only_visible(results.nodes)):
                self._close()
                self._workspace.reveal(matches)
        elif len(results.best):
            at = self.results.view.currentIndex().row() if self.popup.isVisible() else 0
            self._pick(int(results.best[max(at, 0)]))

    def _pick(self, node: int) -> None:
        self._close()
        self._begin()
        kept = self._workspace.selection.nodes[: None if self._is_adding else 0]
        self._is_adding = False
        self._workspace.reveal(np.union1d(kept, [node]))

    def _refresh(self) -> None:
        results, document = self._controller.results, self._workspace.document
        if self._pending_all is not None and self._controller.is_current:
            everything, self._pending_all = self._pending_all, None
            self.popup.hide()
            self._choose(everything)
        if not (results and document and self._is_open):
            self.popup.hide()
            return
        nodes = document.network.nodes
        matches = zip(results.best, results.texts, strict=True)
        details = [_match_detail(nodes, node, text) for node, text in matches]
        self.results.show_nodes(nodes, results.best, details)
        self.results.view.selectRow(0)
        self.results.setVisible(len(results.best) > 0)
        n_visible = len(self._workspace.selection.only_visible(results.nodes))
        n_hidden = len(results.nodes) - n_visible
        hidden = f"The map hides {count(n_hidden, 'match', 'matches')}"
        self.note.setText(hidden if n_hidden else "No node has such a name")
        self.note.setVisible(n_hidden > 0 or len(results.best) == 0)
        nouns = ("visible match", "visible matches") if n_hidden else ("match", "matches")
        self._all.setText(f"Select all {count(n_visible, *nouns)}   Shift+Enter")
        self._all.setVisible(n_visible > 1)
        self.popup.show()
        self.popup.setFixedWidth(_LIST_WIDTH)
        self.results.layout().activate()  # type: ignore[union-attr]
        self.popup.adjustSize()
        corner = QPoint(self.width() - _LIST_WIDTH, self.height() + 5)
        self.popup.move(self.mapTo(self.window(), corner))
        self.popup.raise_()


def _match_detail(nodes: Nodes, node: int, matched: str) -> str:
    """Distinguish matches of one name: by the text that matched, the id, type or labels."""
    name, node_id = display_name(nodes, node), nodes.ids[node]
    other = matched if matched not in (name, node_id) else f"id {node_id}" * (node_id != name)
    classes = nodes.labels.of(node) if nodes.labels else []
    return " · ".join(filter(None, [other, nodes.type_of(node)])) or "; ".join(classes)
