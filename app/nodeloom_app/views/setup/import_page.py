"""The import screen: what each file and column means, and the network that results."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRegularExpression, Qt, QTimer
from PySide6.QtGui import QIcon, QKeySequence, QRegularExpressionValidator, QResizeEvent, QShortcut
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from nodeloom.errors import AmbiguousError, SettingsError
from nodeloom.network.network import Network
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview, Question
from nodeloom.readers.recipe import COLUMN_ROLES
from nodeloom.utils.text import count, first_few, without_source
from nodeloom_app.state.document import Document, ImportPreview
from nodeloom_app.state.files.outline import MAX_TYPES, Outline
from nodeloom_app.state.files.recipe_editor import RecipeEditor
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.dialogs import Mode, ask_to_open, ask_to_write
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    dot_icon,
    label,
    named,
    push_button,
    row,
    scrolling,
    set_flag,
    set_wrapped,
)
from nodeloom_app.views.setup.recipe_fields import NameField
from nodeloom_app.views.setup.schema_view import SchemaView, type_colour
from nodeloom_app.views.setup.table_card import TableCard

_SIDE_WIDTH, _SIDE_MARGIN, _MIN_CARD_WIDTH = 390, 18, 400
_TEXT_WIDTH = _SIDE_WIDTH - 2 * _SIDE_MARGIN - 10
# The notes that only say what the cards show.
_SHOWN_BY_CARDS = {
    *("class-column", "column-types", "dialect", "end-columns", "extra-edges", "files-skipped"),
    *("no-class-column", "relation-per-file", "types-from-names", "unused-columns"),
}


class ImportPage(Panel):
    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__("welcome")
        self._session, self._loader, self._theme = session, session.workspace.loader, theme
        # A click anywhere ends the typing of a name.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.cards: dict[str, TableCard] = {}
        self._title, self._lead = label(role="headline", wrap=True), label(role="lead", wrap=True)
        self._title.setMinimumWidth(1)
        self._undo = push_button("quiet", "Undo the last choice", "Undo")
        load = push_button("quiet", "Load recipe", "Load recipe…")
        self._save = push_button("quiet", "Save recipe", "Save recipe…")
        self._save.setToolTip("Keep these choices in a file, for the window or the command line")
        self._undo.clicked.connect(self._loader.undo_choice)
        load.clicked.connect(self._ask_to_load)
        self._save.clicked.connect(self._ask_to_save)
        self._grid = QGridLayout()
        self._grid.setSpacing(12)
        self._grid.setContentsMargins(0, 0, 6, 0)
        self._tables = scrolling(Panel("scrolled", layout=self._grid))
        self._tables.setMinimumWidth(_MIN_CARD_WIDTH)
        top = row(self._title, self._undo, load, self._save, spacing=2, stretch=[1])
        left = column(top, self._lead, 10, self._tables, spacing=4, margins=(20, 16))
        self.setLayout(row(left, self._make_side(), spacing=0, stretch=[1]))
        self._loader.changed.connect(self._refresh)
        self._loader.outlined.connect(self._show_outline)
        self._loader.accepting.connect(self._commit)
        theme.changed.connect(self._refresh)
        theme.changed.connect(lambda: self._show_outline(self.schema.outline))

    def _make_side(self) -> QWidget:
        self.outcome, self.schema = label(role="title", wrap=True), SchemaView(self._theme)
        self.notes = label(role="muted", wrap=True)
        self.notes.setMinimumWidth(1)
        self.notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._types_title, types = label(role="muted"), QGridLayout()
        self.types = [NameField(f"Name of type {at + 1}") for at in range(MAX_TYPES)]
        types.setSpacing(5)
        for at, field in enumerate(self.types):
            field.addAction(QIcon(), QLineEdit.ActionPosition.LeadingPosition)
            field.chosen.connect(partial(self._rename_type, at))
            types.addWidget(field, *divmod(at, 2))
        tip = "Rows that weigh less are left out; their nodes stay"
        self.min_weight = named(QLineEdit(placeholderText="keep all rows"), "Least weight", tip)
        number = QRegularExpression(r"-?\d{0,15}([.,]\d*)?")
        self.min_weight.setValidator(QRegularExpressionValidator(number))
        self.min_weight.setFixedWidth(110)
        self.min_weight.textEdited.connect(self._set_min_weight)
        weight = row(label("Least weight", "muted"), STRETCH, self.min_weight)
        details = column(self._types_title, types, weight, self.notes, STRETCH)
        details.setContentsMargins(0, 0, 4, 0)

        cancel, self._open = (
            push_button("", "Cancel", "Cancel"),
            push_button("primary", "Open", "Open"),
        )
        self._next = push_button("link", "Show the next question")
        self._next.clicked.connect(self._show_question)
        cancel.clicked.connect(self._loader.cancel)
        self._open.clicked.connect(lambda: self._session.accept_preview())
        self._open.setMinimumWidth(100)
        for key, call in (("Esc", cancel.click), ("Return", self._enter), ("Enter", self._enter)):
            QShortcut(QKeySequence(key), self).activated.connect(call)
        self._heading = label(role="heading")
        parts = (
            column(self._heading, self.outcome, spacing=4),
            self.schema,
            scrolling(Panel("scrolled", layout=details)),
            row(self._next, STRETCH, cancel, self._open),
        )
        layout = column(*parts, spacing=10, margins=(_SIDE_MARGIN, 16), stretch=[0, 2, 1])
        side = Panel("result", layout=layout)
        side.setFixedWidth(_SIDE_WIDTH)
        return side

    def heightForWidth(self, width: int) -> int:
        # Otherwise a small window would scroll the whole page, and hide its buttons.
        return self.minimumSizeHint().height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _editor(self) -> RecipeEditor | None:
        preview = self._loader.preview
        return RecipeEditor(preview.files, self._loader.preview_options) if preview else None

    def _edit(self, change: Callable[[RecipeEditor], ReadOptions]) -> None:
        if editor := self._editor():
            # While a table's new role is being read, its card still offers the old one's choices.
            with suppress(SettingsError):
                self._loader.update_preview(change(editor))

    def _rename_type(self, at: int, name: str) -> None:
        # The placeholder is the name that the type has now.
        old = self.types[at].placeholderText()
        self.types[at].show_value(name or old)
        if name:
            self._edit(lambda editor: editor.rename_type(old, name))

    def _set_min_weight(self, text: str) -> None:
        weight = float(text.replace(",", ".")) if any(map(str.isdecimal, text)) else None
        self._loader.update_preview(replace(self._loader.preview_options, least_weight=weight))

    def _commit(self) -> bool:
        """Make any choice that is still being typed, and say whether there was one."""
        typed = [field for field in self.findChildren(NameField) if field.isModified()]
        for field in typed:
            field.commit()
        return bool(typed)

    def _enter(self) -> None:
        if not self._commit():
            self._open.click()

    def _ask_to_load(self) -> None:
        if preview := self._loader.preview:
            folder, load = preview.source.paths[0].parent, self._session.load_recipe
            ask_to_open(
                self, "Load recipe", folder, Mode.ExistingFile, lambda paths: load(paths[0])
            )

    def _ask_to_save(self) -> None:
        if preview := self._loader.preview:
            stem, kinds = preview.source.paths[0].parent / "recipe", {"Recipe (*.toml)": ".toml"}
            save = self._session.save_recipe
            ask_to_write(self, "Save recipe", stem, kinds, {".toml"}, lambda path, _: save(path))

    def _refresh(self) -> None:
        preview, editor = self._loader.preview, self._editor()
        if not (preview and editor):
            self._keep_cards([])
            return
        self._undo.setVisible(bool(self._loader.earlier_options))
        # Open waits for a reading that is under way.
        self._open.setEnabled(bool(self._loader.reading or preview.document))
        self._save.setEnabled(not self._loader.reading and preview.document is not None)
        if not self._loader.reading:
            self._show_files(preview.files, editor)
            self._show_outcome(preview)

    def _show_files(self, files: Preview, editor: RecipeEditor) -> None:
        tables = {table.recipe.file: table for table in files.tables}
        is_new = tables.keys() != self.cards.keys()
        if is_new:
            roles = [None, *COLUMN_ROLES]
            self._keep_cards(sorted(tables, key=lambda name: roles.index(tables[name].recipe.role)))
        types = editor.type_names()
        for name, card in self.cards.items():
            card.show_table(tables[name], editor.recipe(name), types)
            card.show_questions([q for q in files.questions if _file_of(q) == name])
        sources = {name.partition(" [")[0] for name in tables}
        subject = sources.pop() if len(sources) == 1 else f"these {len(tables)} tables"
        set_wrapped(self._title, f"How should {subject} be read?", _MIN_CARD_WIDTH)
        joined = f" Also read: {first_few(files.graphs, 3)}." if files.graphs else ""
        self._lead.setText(
            f"Say what the columns hold, and check the network on the right.{joined}"
        )
        if is_new:
            QTimer.singleShot(0, self, self._show_question)

    def _keep_cards(self, names: list[str]) -> None:
        """Start over with a card for each name."""
        for card in self.cards.values():
            self._grid.removeWidget(card)
            card.hide()
            card.deleteLater()
        titles = zip(names, _titles(names), strict=True)
        self.cards = {
            name: TableCard(name, title, self._theme, self._edit) for name, title in titles
        }
        self._arrange()

    def _arrange(self) -> None:
        room = (self.width() - _SIDE_WIDTH - 40) // _MIN_CARD_WIDTH
        n_columns = max(1, min(room, len(self.cards)))
        for at, card in enumerate(self.cards.values()):
            line, place = divmod(at, n_columns)
            span = n_columns - place if at == len(self.cards) - 1 else 1
            self._grid.removeWidget(card)
            self._grid.addWidget(card, line, place, 1, span)
        for place in range(self._grid.columnCount()):
            self._grid.setColumnStretch(place, place < n_columns)

    def _show_question(self) -> None:
        """Scroll to the first table with a question that blocks."""
        asking = [card for card in self.cards.values() if card.property("asks")]
        if asking:
            self._grid.activate()
            top = asking[0].geometry().top()
            self._tables.ensureVisible(0, asking[0].geometry().bottom(), 0, 0)
            self._tables.ensureVisible(0, top, 0, 0)

    def _show_outcome(self, preview: ImportPreview) -> None:
        outcome, least = preview.outcome, preview.source.options.least_weight
        network = outcome.network if isinstance(outcome, Document) else None
        if not self.min_weight.hasFocus():
            self.min_weight.setText("" if least is None else f"{least:g}")
        self._heading.setText("A GUESS, UNTIL YOU ANSWER" if preview.n_blocking else "THE NETWORK")
        self._next.setText(f"{count(preview.n_blocking, 'question')} to answer")
        self._next.setVisible(preview.n_blocking > 0)
        self.outcome.setText(_outcome(network) if network else "This gives no network")
        set_flag(self.outcome, "wrong", network is None)
        self.schema.setVisible(network is not None)
        self.notes.setProperty("role", "muted" if network else "")
        self.notes.style().polish(self.notes)
        notes = [outcome.doubt if isinstance(outcome, AmbiguousError) else str(outcome)]
        if network:
            asked = set(preview.files.notes())
            only = next(iter(self.cards)) if len(self.cards) == 1 else ""
            others = (n for n in network.notes if n not in asked and n.code not in _SHOWN_BY_CARDS)
            notes = [f"•  {without_source(note, only)}" for note in others]
        set_wrapped(self.notes, "\n".join(notes), _TEXT_WIDTH)

    def _show_outline(self, outline: Outline | None) -> None:
        self.schema.show_outline(outline)
        editor = self._editor()
        stated = editor.type_names() if editor else []
        names = list(outline.types) if outline else []
        for at, field in enumerate(self.types):
            name = names[at] if at < len(names) else ""
            field.setVisible(name in stated)
            field.setPlaceholderText(name)
            field.show_value(name)
            field.actions()[0].setIcon(dot_icon(type_colour(self._theme, at)))
        n_more = outline.n_more_types if outline else 0
        texts = ["Rename a type in all tables:"] if set(names) & set(stated) else []
        texts[:0] = [f"Not drawn: {count(n_more, 'smaller type')}."] if n_more else []
        self._types_title.setText(" ".join(texts))
        self._types_title.setVisible(bool(texts))


def _titles(names: list[str]) -> list[str]:
    """Leave out the workbook or database that all the tables are from.

    >>> _titles(["shop.db [buyers]", "shop.db [orders]"])
    ['buyers', 'orders']
    """
    parts = [name.partition(" [") for name in names]
    are_sheets = len({book for book, _, _ in parts}) == 1 and all(
        name[-1:] == "]" for name in names
    )
    return [sheet[:-1] for _, _, sheet in parts] if are_sheets else names


def _file_of(question: Question) -> str:
    return question.readings[0].tables[0].file


def _outcome(network: Network) -> str:
    nodes, types, relations = count(network.n_nodes, "node"), network.nodes.types, network.relations
    nodes += f" of {count(len(types.names), 'type')}" if types else ""
    adjectives = "weighted " * network.weighted + "directed " * network.directed
    edges = count(network.n_edges, adjectives + network.links.noun)
    in_relations = f" in {count(len(relations.names), 'relation')}" if relations else ""
    return f"{nodes} and {edges}{in_relations}"
