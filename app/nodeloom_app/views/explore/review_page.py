"""The page of label review: one question with its evidence and answers, beside those to come."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton, QWidget

from nodeloom.network.attributes import spoken_name
from nodeloom.utils.text import excerpt
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.dialogs import make_completer
from nodeloom_app.views.common.lists import one_line
from nodeloom_app.views.common.widgets import (
    STRETCH,
    column,
    label,
    named,
    push_button,
    row,
    set_choices,
)
from nodeloom_app.views.explore.node_list import NodeList

if TYPE_CHECKING:
    from nodeloom.explore.review import Question

_KINDS = {"unlabelled": "Nodes whose label teaches most", "doubtful": "Labels that look wrong"}
_NONE_LEFT = {
    "unlabelled": "No node on the map is left to label.",
    "doubtful": "No label on the map looks wrong.",
}


class ReviewPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._state = session, session.workspace.review
        self._asked: Question | None = None
        self._classes: tuple[str, ...] = ()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.kind = named(QComboBox(), "What to review")
        set_choices(self.kind, _KINDS)
        self.coming = NodeList("Questions to come", headed=False)
        self.title = label(role="title", wrap=True)
        self.verdict, self.why = label(wrap=True), label(role="muted", wrap=True)
        self.field = named(QLineEdit(), "Correct label", "Type a class, and press Enter")
        self.accept = self._button("primary", "Accept", "A", self._accept)
        self.keep = self._button("", "Keep", "K", partial(self._answer, None))
        self.skip = self._button("", "Skip", "S", self._state.skip)
        self._on_key("C", self.field.setFocus)
        self._answers = QWidget()
        self._answers.setLayout(row(self.accept, self.keep, self.field, self.skip, spacing=6))

        question = column(self.title, self.verdict, self.why, STRETCH, self._answers, spacing=3)
        queue = column(self.kind, self.coming, spacing=6, stretch=[0, 1])
        self.setLayout(row(question, queue, spacing=24, margins=(16, 10), stretch=[2, 1]))
        self.kind.activated.connect(self._choose_kind)
        self.coming.view.chosen.connect(lambda index: self._state.ask(index + 1))
        self.field.returnPressed.connect(self._correct)
        self._state.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._state.set_shown(True)
        self.setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        self._state.set_shown(False)

    def _button(self, role: str, name: str, key: str, call: Callable[[], None]) -> QPushButton:
        button = push_button(role, name, f"{name}  ({key})")
        button.clicked.connect(lambda: call())
        self._on_key(key, lambda: button.click() if button.isVisible() else None)
        return button

    def _on_key(self, key: str, call: Callable[[], None]) -> None:
        shortcut = QShortcut(QKeySequence(key), self, autoRepeat=False)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        shortcut.activated.connect(call)

    def _choose_kind(self) -> None:
        self._state.choose_kind(self.kind.currentData())
        self.setFocus()

    def _accept(self) -> None:
        if self._asked and self._asked.suggested:
            self._answer(self._asked.suggested)

    def _correct(self) -> None:
        if typed := self.field.text().strip():
            # "physics" means the class "Physics", and no second one beside it.
            known = {name.casefold(): name for name in self._classes}
            self._answer(typed if typed in self._classes else known.get(typed.casefold(), typed))

    def _answer(self, name: str | None) -> None:
        if self._asked:
            self.setFocus()
            self._session.confirm_label(self._asked.node, name)

    def _refresh(self) -> None:
        state = self._state
        if not (network := state.network):
            return
        question, later, labels = state.question, state.questions[1:], network.nodes.labels
        if question is not self._asked:
            self._asked = question
            self.field.clear()
        if (classes := labels.classes.names if labels else ()) != self._classes:
            self._classes = classes
            self.field.setCompleter(make_completer(classes, self.field))
        rows = np.array([each.node for each in later], np.int32)
        self.coming.show_nodes(network.nodes, rows, [each.suggested or "" for each in later])
        self._answers.setVisible(question is not None)
        self.title.setText(one_line(spoken_name(network.nodes, question.node)) if question else "")
        self.verdict.setText(_verdict(question) if question else self._why_none())
        why = state.explained.why.text if state.explained else ""
        self.why.setText(why[:1].upper() + why[1:400])
        if question:
            self.accept.setVisible(question.suggested is not None)
            self.keep.setVisible(bool(question.given))
            which = "Another" if question.suggested else "Its"
            self.field.setPlaceholderText(f"{which} class  (C)")

    def _why_none(self) -> str:
        if self._state.record is None:
            return "The questions come when training has ended."
        return "Looking…" if self._state.is_searching else _NONE_LEFT[self._state.kind]


def _verdict(question: "Question") -> str:
    if question.suggested is None:
        return "It has no label, and too little is known to suggest one."
    suggested = excerpt(question.suggested)
    if question.given:
        given = ", ".join(map(excerpt, question.given))
        return f"It is labelled {given}, but looks like {suggested}."
    return f"It has no label, and looks like {suggested} ({question.confidence:.0%})."
