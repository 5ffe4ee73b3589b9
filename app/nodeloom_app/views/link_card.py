"""The selected node, and the list of its likeliest missing links."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout

from nodeloom_app.state.session import Session
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import Panel, column, elided, label, push_button, row, set_elided

_WIDTH, _N_ROWS = 236, 10


class LinkCard(Panel):
    """Clicking a proposed node selects it."""

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__("legend")
        self._session, self._recommender = session, session.recommender
        self._drawn: object = None
        self.setFixedWidth(_WIDTH)
        self.title, self._about = label(role="strong"), label(role="muted")
        self.relation = QComboBox()
        self.relation.setAccessibleName("Relation")
        self.relation.activated.connect(self._choose_relation)
        close = push_button("icon", "Clear the selection")
        close.setIcon(theme.icon("close", theme.colour("other")))
        self._selection = session.selection
        close.clicked.connect(lambda: session.selection.pick(None))
        grid = QGridLayout()
        grid.setVerticalSpacing(0)
        grid.setColumnStretch(0, 1)
        self.rows = [(push_button("link", ""), label(role="muted")) for _ in range(_N_ROWS)]
        for index, (name, score) in enumerate(self.rows):
            name.clicked.connect(partial(self._follow_link, index))
            grid.addWidget(name, index, 0)
            grid.addWidget(score, index, 1, Qt.AlignmentFlag.AlignRight)
        top = row(column(self.title, self._about, spacing=1), close)
        top.setStretch(0, 1)
        self._heading = label(role="heading")
        self.setLayout(column(top, self.relation, self._heading, grid, margins=(13, 11)))
        self.hide()
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        opened, selection = self._session.opened, self._recommender.selection
        self.setVisible(selection is not None)
        if not (opened and selection) or selection is self._drawn:
            return
        self._drawn, nodes = selection, opened.network.nodes
        set_elided(self.title, nodes.ids[selection.node], _WIDTH - 66)
        own_type = nodes.types.names[nodes.types.codes[selection.node]] if nodes.types else ""
        set_elided(self._about, own_type, _WIDTH - 66)
        self._about.setVisible(bool(own_type))
        names = opened.network.relation_names
        self.relation.clear()
        self.relation.addItems([names[each] for each in selection.relations])
        self.relation.setCurrentText(names[selection.relation])
        self.relation.setVisible(len(names) > 1 and bool(selection.relations))
        self._heading.setText(
            "LIKELIEST MISSING LINKS" if len(selection.others) else "NO LINK IS MISSING"
        )
        for index, (name, score) in enumerate(self.rows):
            for cell in (name, score):
                cell.setVisible(index < len(selection.others))
            if index < len(selection.others):
                text = nodes.ids[selection.others[index]]
                name.setText(elided(name, text, _WIDTH - 90).replace("&", "&&"))
                name.setAccessibleName(text)
                score.setText(f"{selection.scores[index]:.2f}")

    def _choose_relation(self, index: int) -> None:
        if selection := self._recommender.selection:
            self._recommender.select(selection.node, selection.relations[index])

    def _follow_link(self, index: int, _checked: bool = False) -> None:
        if selection := self._recommender.selection:
            self._selection.pick(int(selection.others[index]))
