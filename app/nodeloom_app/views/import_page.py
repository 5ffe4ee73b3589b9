"""The import preview: what a table's columns mean, and the network that results."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QKeySequence, QRegularExpressionValidator, QShortcut
from PySide6.QtWidgets import QComboBox, QLineEdit, QScrollArea

from nodeloom.network.network import Network
from nodeloom.wording import count, without_source
from nodeloom_app.state.session import Session
from nodeloom_app.state.sources import Draft, Opened
from nodeloom_app.views.preview_table import PreviewTable
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    push_button,
    row,
    set_elided,
    set_flag,
)

# For each option: its title, and the title of each of its values.
_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "layout": (
        "Each row is",
        {
            "edges": "An edge, in columns",
            "neighbours": "A node and its neighbours",
            "members": "The members of a hyperedge",
            "matrix": "A row of a matrix",
        },
    ),
    "header": ("The first row", {True: "Names the columns", False: "Is data"}),
    "kind": (
        "Read as",
        {
            "plain": "Plain: one kind of node",
            "typed": "Typed: kinds or relations",
            "hyper": "Hyperedges",
        },
    ),
    "directed": ("Direction", {False: "Undirected", True: "From source to target"}),
}


class ImportPage(Panel):
    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__("welcome")
        self._session, self._loader = session, session.loader
        self._title, self._lead = label(role="headline"), label(role="lead", wrap=True)
        self.table = PreviewTable(theme)
        self.table.role_chosen.connect(self._give_role)
        self.choices = {name: self._choice(name) for name in _CHOICES}
        self.least = QLineEdit(placeholderText="keep all rows")
        self.least.setAccessibleName("Least weight")
        self.least.setToolTip("Rows that weigh less are left out; their nodes stay")
        self.least.setValidator(
            QRegularExpressionValidator(QRegularExpression(r"-?\d{0,15}([.,]\d*)?"))
        )
        self.least.textEdited.connect(self._set_least)
        fields = {_CHOICES[name][0]: box for name, box in self.choices.items()}
        options = row(
            *(
                column(label(title, "muted"), field, spacing=5)
                for title, field in (fields | {"Least weight": self.least}).items()
            ),
            spacing=14,
        )

        for index in range(options.count()):
            options.setStretch(index, 1)

        self.outcome, self._notes = label(role="title", wrap=True), label(role="muted", wrap=True)
        self._notes.setAlignment(Qt.AlignmentFlag.AlignTop)
        notes = QScrollArea(widgetResizable=True)
        notes.setWidget(self._notes)
        self._notes.setAutoFillBackground(False)
        notes.viewport().setAutoFillBackground(False)
        notes.setFixedHeight(64)
        cancel, self._open = push_button("", "Cancel"), push_button("primary", "Open")
        for button, keys in ((cancel, ["Esc"]), (self._open, ["Return", "Enter"])):
            button.setText(button.accessibleName())
            button.setMinimumWidth(110)
            shortcut = QShortcut(self)
            shortcut.setKeys([QKeySequence(key) for key in keys])
            shortcut.activated.connect(button.click)
        cancel.clicked.connect(self._loader.cancel)
        self._open.clicked.connect(lambda: session.accept_draft())
        footer = row(
            column(self.outcome, notes, spacing=4),
            column(row(cancel, self._open), STRETCH),
            spacing=30,
        )
        footer.setStretch(0, 1)

        page = column(
            column(self._title, self._lead, spacing=4),
            self.table,
            options,
            footer,
            spacing=20,
            margins=(44, 26),
        )
        page.setStretch(1, 1)
        self.setLayout(page)
        for signal in (self._loader.changed, theme.changed):
            signal.connect(self._refresh)

    def _choice(self, name: str) -> QComboBox:
        box, (title, values) = QComboBox(), _CHOICES[name]
        box.setAccessibleName(title)
        box.addItems(list(values.values()))
        box.activated.connect(partial(self._choose, name))
        return box

    def _choose(self, name: str, index: int) -> None:
        if draft := self._loader.draft:
            value = list(_CHOICES[name][1])[index]
            self._loader.redraft(draft.preview.with_choice(self._loader.draft_options, name, value))

    def _give_role(self, column: int, role: str) -> None:
        if draft := self._loader.draft:
            self._loader.redraft(draft.preview.with_role(self._loader.draft_options, column, role))

    def _set_least(self, text: str) -> None:
        least = float(text.replace(",", ".")) if any(map(str.isdecimal, text)) else None
        self._loader.redraft(replace(self._loader.draft_options, least_weight=least))

    def _refresh(self) -> None:
        draft = self._loader.draft
        if draft is None:
            return
        if self._loader.reading:
            self._open.setEnabled(True)
            return
        preview, options = draft.preview, draft.source.options
        network = draft.outcome.network if isinstance(draft.outcome, Opened) else None
        set_elided(self._title, f"How should {preview.source} be read?", 900)
        guesses = " ".join(f"{text[0].upper()}{text[1:]}." for text in preview.questions)
        self._lead.setText(guesses or "Give each column a role, and check the result below.")
        self.table.show_preview(preview)
        for name, value in _values(draft, network).items():
            self.choices[name].setCurrentIndex(list(_CHOICES[name][1]).index(value))
        self.choices["directed"].setEnabled(not network or network.kind != "hyper")
        if not self.least.hasFocus():
            self.least.setText("" if options.least_weight is None else f"{options.least_weight:g}")
        self._open.setEnabled(network is not None)
        self.outcome.setText(_outcome(network) if network else "This gives no network")
        set_flag(self.outcome, "wrong", network is None)
        notes = network.notes if network else [str(draft.outcome)]
        fresh = [note for note in notes if not any(text in note for text in preview.questions)]
        self._notes.setText("\n".join(without_source(note, preview.source) for note in fresh))


def _values(draft: Draft, network: Network | None) -> dict[str, object]:
    """Return each choice as it stands, whether the user made it or the file."""
    options = draft.source.options
    return {
        "layout": draft.preview.layout,
        "header": bool(draft.preview.header or options.header),
        "kind": network.kind if network else options.kind or "plain",
        "directed": network.directed if network else bool(options.directed),
    }


def _outcome(network: Network) -> str:
    nodes, types, relations = count(network.n_nodes, "node"), network.nodes.types, network.relations
    if types and len(types.names) <= 4:
        nodes += f" ({', '.join(f'{size:,} {name[:30]}' for name, size in types.counts().items())})"
    elif types:
        nodes += f" of {len(types.names):,} types"
    adjectives = "weighted " * network.weighted + "directed " * network.directed
    edges = count(
        network.n_edges, adjectives + ("hyperedge" if network.kind == "hyper" else "edge")
    )
    return f"{nodes} and {edges}" + (
        f" in {count(len(relations.names), 'relation')}" if relations else ""
    )
