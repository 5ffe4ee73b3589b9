"""The card that describes the node under the mouse."""

from itertools import islice

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QWidget

from nodeloom.drawing.facts import TITLES
from nodeloom.drawing.look import Look
from nodeloom.network.names import display_name
from nodeloom_app.state.session import Session
from nodeloom_app.views.widgets import Panel, column, elided, label, set_elided

_WIDTH, _MOST_LINES, _GAP = 280, 8, 16


class HoverCard(Panel):
    def __init__(self, view: QWidget, session: Session) -> None:
        super().__init__("hover", view)
        self._view, self._session = view, session
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.title, self.text = label(role="strong"), label(role="muted")
        self.setLayout(column(self.title, self.text, spacing=2, margins=(11, 8)))
        self.hide()

    def describe(self, look: Look, node: int, mouse: QPoint) -> None:
        name = display_name(look.nodes, node)
        facts = ((key, value) for key, value in self._facts(look, node) if value)
        lines = [f"{key}: {value[:200]}" for key, value in islice(facts, _MOST_LINES)]
        set_elided(self.title, name, _WIDTH)
        self.text.setText("\n".join(elided(self.text, line, _WIDTH) for line in lines))
        self.adjustSize()
        corner, view = mouse + QPoint(_GAP, _GAP), self._view
        if corner.x() + self.width() > view.width():
            corner.setX(max(mouse.x() - _GAP - self.width(), 0))
        self.move(corner.x(), min(corner.y(), view.height() - self.height()))
        self.show()
        self.raise_()

    def _facts(self, look: Look, node: int) -> list[tuple[str, str | None]]:
        nodes, trust = look.nodes, self._session.survey.trust
        facts: list[tuple[str, str | None]] = []
        if display_name(nodes, node) != nodes.ids[node]:
            facts.append(("id", nodes.ids[node]))
        if nodes.types:
            facts.append(("type", nodes.type_of(node)))
        if found := self._session.predictor.predictions:
            facts.append(("predicted", found.text(node)))
        facts.append(("degree", f"{look.degrees[node]:,}"))
        shown = look.colour.title, look.size.title
        if trust and TITLES["trust"] in shown and node < len(trust.kept):
            facts.append(("neighbours kept", f"{trust.kept[node]:.0%}"))
        # What the map shows comes first, since the card has room for only a few.
        names = sorted(nodes.attributes, key=lambda name: name not in shown)
        return facts + [(name, nodes.attributes[name][node]) for name in names]
