"""The inspector's sections on the shortest paths between two nodes, and on analogies."""

import numpy as np
from PySide6.QtWidgets import QCheckBox, QWidget

from nodeloom.network.attributes import spoken_name
from nodeloom.utils.text import count
from nodeloom_app.state.explore.highlight import Why
from nodeloom_app.state.explore.pairs import Route
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.lists import RowTexts
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    column,
    label,
    named,
    push_button,
    row,
    set_wrapped,
)
from nodeloom_app.views.explore.node_list import NodeList
from nodeloom_app.views.explore.why_list import WhyList

_TEXT_WIDTH = 270
_WEIGHTS_TIP = "A weight is a strength, so a link's length is 1 / weight. Off: the fewest steps"


class PathCard(QWidget):
    """Pointing at a row lights its paths on the map, and a click selects their nodes."""

    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__()
        self._state, self._selection = workspace.paths, workspace.selection
        self.weighted = named(QCheckBox("By weight"), "By weight", _WEIGHTS_TIP)
        self.weighted.clicked.connect(self._state.set_weighted)
        self.paths = WhyList("Shortest paths", workspace.highlight, theme)
        self.paths.chosen.connect(self._select)
        top = row(label("SHORTEST PATHS", "heading"), STRETCH, self.weighted)
        self.setLayout(column(top, self.paths, spacing=5))
        self.hide()
        self._state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        routes = self._state.routes
        self.setVisible(bool(routes))
        self.weighted.setVisible(self._state.can_weigh)
        self.weighted.setChecked(self._state.weighted)
        self.paths.show_texts([texts for route in routes for texts in _route_rows(route)])

    def _select(self, at: int) -> None:
        if nodes := self.paths.whys[at].nodes:
            self._selection.select(np.unique(np.array(nodes, np.int32)))


def _route_rows(route: Route) -> list[tuple[RowTexts, Why]]:
    """Return a row for all paths of a direction, and then one each for the first few."""
    found = route.found
    steps = [count(len(path.nodes) - 1, "step") for path in found.paths]
    tip = "\n".join([route.why.text, found.summary.capitalize(), *found.notes])
    # By weight, equally short paths may differ in their steps.
    common = steps[0] if len(set(steps)) == 1 else ""
    rows = [((found.count_text.capitalize(), common, tip), route.why)]
    for number, (why, text) in enumerate(zip(route.whys, steps, strict=False), 1):
        rows.append(((f"Path {number}", text * (not common), why.text), why))
    return rows


class AnalogyCard(QWidget):
    """Keeps two selected nodes as "a is to b", and then answers for each node that is selected."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._state, self._selection = workspace.analogies, workspace.selection
        self.question = label(wrap=True)
        self.answers = NodeList("Answers to the analogy", headed=False)
        self.answers.picked.connect(workspace.reveal)
        self._keep = push_button("link", "Use as an analogy", "Use this pair")
        self._swap = push_button("link", "Swap the pair", "Swap")
        self._end = push_button("link", "End the analogy", "End")
        self._keep.clicked.connect(lambda: self._state.keep(self._selected_pair()))
        self._swap.clicked.connect(self._swap_pair)
        self._end.clicked.connect(lambda: self._state.keep(None))
        top = row(
            label("ANALOGY", "heading"), STRETCH, self._keep, self._swap, self._end, spacing=10
        )
        self.setLayout(column(top, self.question, self.answers, spacing=5))
        self.hide()
        self._state.changed.connect(self._refresh)

    def _selected_pair(self) -> tuple[int, int] | None:
        nodes = self._selection.nodes
        return (int(nodes[0]), int(nodes[1])) if len(nodes) == 2 else None

    def _swap_pair(self) -> None:
        if pair := self._state.pair:
            self._state.keep((pair[1], pair[0]))

    def _refresh(self) -> None:
        network, pair, analogy = self._state.network, self._state.pair, self._state.analogy
        selected = self._selected_pair()
        is_offered = bool(selected) and set(selected or ()) != set(pair or ())
        shown = selected if is_offered else pair
        self.setVisible(bool(self._state.record and shown))
        if not (network and shown):
            return
        self._keep.setVisible(is_offered)
        for button in (self._swap, self._end):
            button.setVisible(not is_offered)
        a, b = (spoken_name(network.nodes, node) for node in shown)
        text = f"{a} is to {b} as…" + " Select a third node." * (not is_offered)
        if analogy:
            c = spoken_name(network.nodes, analogy.node)
            text = analogy.problem or f"{a} is to {b} as {c} is to:"
        set_wrapped(self.question, text, _TEXT_WIDTH)
        self.answers.setVisible(bool(analogy and analogy.answers))
        if analogy and analogy.answers:
            self.answers.show_nodes(network.nodes, *analogy.answers)
