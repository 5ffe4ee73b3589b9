"""The empty state: a drop target, and examples that train in one click."""

from functools import partial
from itertools import zip_longest

from PySide6.QtCore import Qt
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton

from nodeloom_app.state.session import Session
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.theme import ICONS
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    elided,
    label,
    push_button,
    row,
)
from nodeloom_app.views.setup.file_menu import source_tooltip
from nodeloom_resources.examples import EXAMPLES, Example

_WIDTH, _N_COLUMNS, _GAP = 980, 3, 10
_MAX_RECENT = 4


class Welcome(Panel):
    def __init__(self, session: Session, commands: Commands) -> None:
        super().__init__("welcome")
        self._session, self._recent_files = session, session.workspace.recent
        logo, hero = QSvgWidget(str(ICONS / "logo.svg")), QSvgWidget(str(ICONS / "hero.svg"))
        logo.setFixedSize(42, 42)
        hero.setFixedSize(440, 130)
        self._recent = [push_button("link", "") for _ in range(_MAX_RECENT)]
        for index, button in enumerate(self._recent):
            button.clicked.connect(partial(self._open_recent, index))
        self._recent_title = label("RECENT", "heading")

        hint = "Tables, SQLite, GraphML, RDF and more; also folders, archives, projects and vectors"
        drop = _centred("Drop a network here", "title"), _centred(hint, "muted")
        browse = row(STRETCH, commands.button("open", "primary", "Open files…"), STRETCH)
        parts = row(STRETCH, hero, STRETCH), 12, *drop, 8, browse
        target = Panel("target", layout=column(*parts, spacing=6, margins=(30, 22)))
        target.setFixedWidth(_WIDTH)
        cards = QGridLayout()
        cards.setSpacing(_GAP)
        for index, example in enumerate(EXAMPLES):
            line, place = divmod(index, _N_COLUMNS)
            # The last card fills its row.
            span = _N_COLUMNS - place if example is EXAMPLES[-1] else 1
            cards.addWidget(self._card(example, span), line, place, 1, span)
        page = column(
            STRETCH,
            row(STRETCH, logo, label("Nodeloom", "hero"), STRETCH, spacing=12),
            _centred("Turn a network into vectors, and watch them find their places.", "lead"),
            14,
            target,
            row(self._recent_title, *self._recent, STRETCH, spacing=18),
            14,
            label("OR TRAIN AN EXAMPLE", "heading"),
            cards,
            STRETCH,
            margins=(0, 16),
        )
        self.setLayout(row(STRETCH, page, STRETCH))
        self._recent_files.changed.connect(self._refresh)
        self._refresh()

    def _card(self, example: Example, span: int) -> QPushButton:
        card = push_button("card", example.title)
        card.setFixedSize((_WIDTH + _GAP) // _N_COLUMNS * span - _GAP, 62)
        heading = row(label(example.title, "strong"), STRETCH, label(example.size, "accent"))
        card.setLayout(column(heading, label(example.about, "muted"), spacing=3, margins=(12, 11)))
        card.clicked.connect(partial(self._session.open_example, example))
        return card

    def _refresh(self) -> None:
        self._sources = self._recent_files.sources()[:_MAX_RECENT]
        self._recent_title.setVisible(bool(self._sources))
        for button, source in zip_longest(self._recent, self._sources):
            button.setVisible(source is not None)
            if source:
                button.setText(elided(button, source.title, 160).replace("&", "&&"))
                button.setAccessibleName(source.title)
                button.setToolTip(source_tooltip(source))

    def _open_recent(self, index: int, _checked: bool = False) -> None:
        self._session.open(self._sources[index])


def _centred(text: str, role: str) -> QLabel:
    widget = label(text, role)
    widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return widget
