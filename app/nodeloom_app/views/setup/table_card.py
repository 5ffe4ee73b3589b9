"""One file or sheet on the import screen: its role, any questions about it, and its first rows."""

import textwrap
from collections.abc import Sequence
from typing import Any

from PySide6.QtWidgets import QSizePolicy, QWidget

from nodeloom.readers.questions import Question, Reading, TablePreview
from nodeloom.readers.recipe import TableRecipe
from nodeloom.utils.text import count, without_source
from nodeloom_app.views.common.lists import tooltip
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    push_button,
    row,
    set_elided,
    set_flag,
    set_wrapped,
)
from nodeloom_app.views.setup.column_grid import ColumnGrid, Edit
from nodeloom_app.views.setup.recipe_fields import Choice, NameField, TypeField

_ROLES = {
    "edges": "Edges",
    "hyperedges": "Hyperedges",
    "nodes": "Nodes",
    "features": "Features",
    "names": "Names",
    "ignored": "Not used",
}
_LAYOUTS = {
    "edges": {"edges": "An edge", "neighbours": "Neighbours", "matrix": "A matrix row"},
    "hyperedges": {"edges": "Members by column", "members": "A list of members"},
}
_HEADERS = {True: "Names columns", False: "Is data"}
_SEPARATORS = {
    None: "As detected",
    "\t": "Tab",
    ",": "Comma",
    ";": "Semicolon",
    "|": "Bar",
    " ": "Space",
    ":": "Two colons",
}
_DIRECTIONS = {False: "Undirected", True: "Directed"}
_NAMES_OF = {"nodes": "of nodes", "relations": "of relations", "classes": "of classes"}
_TEXT_WIDTH, _ANSWER_LENGTH = 340, 55


class TableCard(Panel):
    def __init__(self, file: str, title: str, theme: Theme, edit: Edit) -> None:
        super().__init__("table")
        self._file, self._edit = file, edit
        self.setAccessibleName(file)
        self._shown: tuple[TablePreview, TableRecipe, list[str]] | None = None
        self._questions: Sequence[Question] = ()
        self._title, self.about = label(role="strong"), label(role="muted")
        set_elided(self._title, title, 240)
        self._of_type = label("of type", "muted")
        self.about.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.more = push_button("quiet", "More choices", "More")
        self.more.setToolTip(
            "The layout, header and separator, attribute names, and lists in cells"
        )
        self.more.setCheckable(True)
        self.more.toggled.connect(self._refresh)

        self.role = Choice("The table holds", "What this table adds to the network")
        self.relation = NameField("Relation", "no relation", "The relation of all these edges")
        self.directed, self.names_of = Choice("Direction"), Choice("The names are")
        self.node_type = TypeField("Type of the nodes")
        self.rows_are, self.header = Choice("Each row is"), Choice("The first row")
        self.separator = Choice("Separator")
        self.role.chosen.connect(lambda role: self._restart(role=role))
        self.rows_are.chosen.connect(
            lambda to: self._restart(role=self.role.currentData(), layout=to)
        )
        self.header.chosen.connect(lambda header: self._restart(header=header))
        self.separator.chosen.connect(lambda separator: self._restart(separator=separator))
        self.names_of.chosen.connect(lambda what: self._restart(role="names", names_of=what))
        self.relation.chosen.connect(lambda name: self._state(relation=name))
        self.directed.chosen.connect(lambda directed: self._state(directed=directed))
        self.node_type.chosen.connect(lambda name: self._state(node_type=name or None))
        for field in (self.relation, self.node_type):
            field.setMaximumWidth(200)
        self._captioned = {
            box: _captioned(box) for box in (self.rows_are, self.header, self.separator)
        }
        self._asked = column(spacing=6)
        self.grid = ColumnGrid(file, theme, edit)

        fields = (
            self.role,
            self.names_of,
            self._of_type,
            self.node_type,
            self.relation,
            self.directed,
        )
        parts = (
            row(self._title, self.about, self.more, stretch=[0, 1]),
            self._asked,
            row(*fields, STRETCH, spacing=6, stretch=[0, 0, 0, 99, 99]),
            row(*self._captioned.values(), STRETCH, spacing=6),
        )
        self.setLayout(column(*parts, self.grid, spacing=8, margins=(12, 10)))

    def show_table(self, table: TablePreview, recipe: TableRecipe, types: list[str]) -> None:
        self._shown = table, recipe, types
        self._refresh()

    def show_questions(self, questions: Sequence[Question]) -> None:
        if questions == self._questions:
            return
        self._questions = questions
        for panel in self.findChildren(Panel, "question"):
            self._asked.removeWidget(panel)
            panel.hide()
            panel.deleteLater()
        for question in questions:
            self._asked.addWidget(self._question(question))
        set_flag(self, "asks", any(question.blocks for question in questions))

    def _refresh(self) -> None:
        assert self._shown
        table, recipe, types = self._shown
        role, more, column_roles = recipe.role, self.more.isChecked(), recipe.columns.values()
        dialect = f" · recognised as {table.dialect}" if table.dialect else ""
        self.about.setText(count(table.n_rows, "row") + dialect)
        self.about.setToolTip(tooltip(self.about.text()))
        self.role.show_value(_ROLES, role)
        self.relation.show_value(recipe.relation or "")
        self.relation.setVisible(role == "edges" and "relation" not in column_roles)
        self.directed.show_value(_DIRECTIONS, bool(recipe.directed))
        self.directed.setVisible(role == "edges" and "direction" not in column_roles)
        self.names_of.show_value(_NAMES_OF, recipe.names_of or "nodes")
        self.names_of.setVisible(role == "names")
        of_nodes = role in ("nodes", "features", "names") and recipe.names_of in (None, "nodes")
        self.node_type.show_value(types, recipe.node_type or "")
        for widget in (self._of_type, self.node_type):
            widget.setVisible(of_nodes and bool(types) and "type" not in column_roles)
        layouts = _LAYOUTS.get(role or "edges", {})
        self.rows_are.show_value(layouts, recipe.layout)
        self.header.show_value(_HEADERS, bool(recipe.header))
        self.separator.show_value(_SEPARATORS, recipe.separator)
        self.more.setVisible(role != "ignored")
        for box, captioned in self._captioned.items():
            is_shown = more and role != "ignored"
            if box is self.rows_are:
                is_shown = bool(layouts) and (more or recipe.layout != "edges")
            captioned.setVisible(is_shown)
        self.grid.show_table(table, recipe, types, more)

    def _question(self, question: Question) -> QWidget:
        text = label(wrap=True)
        text.setMinimumWidth(1)
        prompt = "Which holds?" if question.blocks else "If that is wrong, say so:"
        set_wrapped(text, f"{without_source(question.note, self._file)} {prompt}", _TEXT_WIDTH)
        answers = map(self._answer, question.readings)
        return Panel("question", layout=column(text, 2, *answers, spacing=3, margins=(10, 8)))

    def _answer(self, reading: Reading) -> QWidget:
        text = reading.text[:1].upper() + reading.text[1:]
        button = push_button("answer", text, textwrap.fill(text, _ANSWER_LENGTH).replace("&", "&&"))
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.clicked.connect(lambda: self._edit(lambda editor: editor.answer(reading)))
        return button

    def _restart(self, **entries: Any) -> None:
        self._edit(lambda editor: editor.restart(self._file, **entries))

    def _state(self, **entries: Any) -> None:
        role = self.role.currentData()
        self._edit(lambda editor: editor.state(self._file, role=role, **entries))


def _captioned(field: QWidget) -> QWidget:
    widget = QWidget()
    widget.setLayout(column(label(field.accessibleName(), "muted"), field, spacing=3))
    return widget
