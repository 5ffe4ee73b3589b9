"""Two runs side by side, on maps that move together and share the selection."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QSplitter, QWidget

from nodeloom.network.network import Nodes
from nodeloom.project.comparing import TOP
from nodeloom.project.scores import CLASSIFY, LINKS, headline, score_title, standing
from nodeloom.questions.names import display_name
from nodeloom.wording import count
from nodeloom_app.state.comparer import Found
from nodeloom_app.state.session import Session
from nodeloom_app.state.styler import Styler
from nodeloom_app.views.legend import Legend
from nodeloom_app.views.map_view import MapView
from nodeloom_app.views.node_list import NodeList
from nodeloom_app.views.run_chooser import RunBox
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import STRETCH, Panel, column, label, row, set_wrapped


class ComparePanel(QWidget):
    def __init__(self, session: Session, styler: Styler, theme: Theme) -> None:
        super().__init__()
        self._session, self._comparer = session, session.comparer
        self._listed: object = None
        self.boxes = [RunBox(session, f"Run on the {side}") for side in ("left", "right")]
        self.views = [MapView(session, styler, theme) for _ in self.boxes]
        self.lists = [NodeList("Nearest on the left"), NodeList("Nearest on the right")]
        self.scores = [label(role="muted") for _ in self.boxes]
        self.views[0].link(self.views[1])
        sides = []
        for side, box in enumerate(self.boxes):
            box.activated.connect(partial(self._comparer.choose, side))
            self.lists[side].picked.connect(session.reveal)
            top = row(box, self.scores[side], spacing=12, margins=(14, 10))
            top.setStretch(0, 1)
            half = Panel("half")
            half.setLayout(layout := column(top, self.views[side], spacing=0))
            layout.setStretch(1, 1)
            sides.append(half)
        maps = QWidget()
        maps.setLayout(_evenly(*sides, spacing=0))

        self.title, self.summary = label(role="title", wrap=True), label(role="muted", wrap=True)
        self.legend = Legend(styler, theme)
        about = column(self.title, self.summary, STRETCH, spacing=4)
        below = Panel("drawer")
        below.setLayout(
            _evenly(
                _evenly(self.lists[0], about, margins=(18, 12)),
                _evenly(
                    self.lists[1], row(STRETCH, column(self.legend, STRETCH)), margins=(18, 12)
                ),
                spacing=0,
            )
        )
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        for each in (maps, below):
            splitter.addWidget(each)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([400, 266])
        self.setLayout(column(splitter))
        self._comparer.changed.connect(self._refresh)

    def _refresh(self) -> None:
        session, comparer = self._session, self._comparer
        for view, frame in zip(self.views, comparer.frames or (None, None), strict=True):
            view.show_frame(frame)
        if not (session.opened and session.stage == "compare" and comparer.places):
            return
        network, node = session.opened.network, session.selection.node
        for box, place, figures in zip(self.boxes, comparer.places, self.scores, strict=True):
            box.show_run(place)
            scores = standing(session.trainer.runs[place], network)
            score = headline(scores, CLASSIFY) or headline(scores, LINKS)
            figures.setText(f"{score_title(score)}: {score.value:.1%}" if score else "")
        if comparer.nearest is not self._listed:
            self._listed = comparer.nearest
            none: Found = np.empty(0, np.int32), np.empty(0, np.float32)
            found = comparer.nearest or [none, none]
            for each, (own, cosines), (other, _) in zip(
                self.lists, found, found[::-1], strict=True
            ):
                each.show_nodes(network.nodes, own, cosines, np.isin(own, other))
        title = "Select a node" if node is None else display_name(network.nodes, node)
        set_wrapped(self.title, title[:80] if comparer.frames else "Making the maps…", 180)
        self.summary.setText("\n\n".join(self._sentences(network.nodes, node)))

    def _sentences(self, nodes: Nodes, node: int | None) -> list[str]:
        comparer, sentences = self._comparer, []
        if comparer.nearest and node is not None:
            left, right = (found for found, _ in comparer.nearest)
            n_shared = len(np.intersect1d(left, right))
            sentences.append(f"The two lists have {count(n_shared, 'node')} in common, in bold.")
            if (labels := nodes.labels) and (own := set(labels.of(node))):
                alike = [sum(bool(own & {*labels.of(n)}) for n in each) for each in (left, right)]
                sentences.append("With its label: {} on the left, {} on the right.".format(*alike))
        elif node is None:
            sentences.append("Click one on either map, to see its nearest in both runs.")
        if comparer.shared is not None:
            sentences.append(
                f"On average, the runs agree on {comparer.shared:.0%} of a node's {TOP} nearest."
            )
        return sentences


def _evenly(
    *items: QWidget | QBoxLayout, spacing: int = 18, margins: tuple[int, int] = (0, 0)
) -> QBoxLayout:
    layout = row(*items, spacing=spacing, margins=margins)
    for at in range(len(items)):
        layout.setStretch(at, 1)
    return layout
