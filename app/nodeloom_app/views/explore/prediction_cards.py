"""The inspector's sections on a predicted label, a node's missing links, and a pair's relations."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from nodeloom.network.attributes import spoken_name
from nodeloom.network.network import Network
from nodeloom_app.state.explore.predictions import PredictedRelation
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.lists import RowTexts, TextPairList
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    column,
    label,
    named,
    row,
    set_choices,
)
from nodeloom_app.views.explore.node_list import NodeList
from nodeloom_app.views.explore.why_list import WhyList

_SIDES = {"tails": "→ outgoing", "heads": "← incoming"}
_NO_RANKER = "Ranked by the vectors alone. A run with the link ranker also weighs the paths."
_ALL_LINKED = "It is linked to all that it can reach."


class LabelCard(QWidget):
    """The labelled nodes and the words behind the selected node's predicted label."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._state, self._highlight = workspace.predictor, workspace.highlight
        heading = label("WHY THIS LABEL", "heading")
        self.nodes = NodeList("Labelled nodes behind it", headed=False)
        self.nodes.picked.connect(workspace.reveal)
        self.nodes.view.setMouseTracking(True)
        self.nodes.view.entered.connect(self._point)
        self.words = TextPairList("Words and columns behind it")
        lists = row(self.nodes, self.words, spacing=12, stretch=[1, 1])
        lists.setAlignment(self.words, Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(heading, lists, spacing=5))
        self.hide()
        self._state.explanation_changed.connect(self._refresh)

    def _refresh(self) -> None:
        network, explained = self._state.network, self._state.explained
        self.setVisible(explained is not None)
        if not (network and explained):
            return
        others, features = explained.reasons.nodes, explained.reasons.features

        def value(index: int) -> tuple[str, str]:
            other = others[index]
            return "linked" if other.linked else "similar", f"similarity {other.similarity:.2f}"

        self.nodes.show_nodes(network.nodes, np.array(explained.why.nodes, np.int32), value)
        about = "{}\n{:.0%} of what its words and columns say for the class"
        self.words.show_rows([(name, "", about.format(name, share)) for name, share in features])
        self.setVisible(bool(others or features))

    def _point(self) -> None:
        if explained := self._state.explained:
            self._highlight.point_at(explained.why)


class LinkCard(QWidget):
    """The selected node's predicted links. Clicking one selects the node at its other end."""

    def __init__(self, workspace: Workspace, commands: Commands, theme: Theme) -> None:
        super().__init__()
        self._state = workspace.recommender
        self.heading = label(role="heading")
        self.relation, self.side = named(QComboBox(), "Relation"), named(QComboBox(), "Direction")
        for box in (self.relation, self.side):
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.activated.connect(self._choose)
        self.whys = WhyList("Likeliest missing links", workspace.highlight, theme)
        self.links = NodeList("Likeliest missing links", headed=False, view=self.whys)
        self.links.picked.connect(workspace.reveal)
        top = row(
            self.heading, STRETCH, commands.button("export selected links", "link", "Export list…")
        )
        self._hint = label(role="muted", wrap=True)
        parts = top, row(self.relation, self.side), self.links, self._hint
        self.setLayout(column(*parts, spacing=5))
        self.hide()
        self._state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        network, links = self._state.network, self._state.links
        self.setVisible(links is not None)
        if not (network and links):
            return
        names = network.relation_names
        set_choices(self.relation, {code: names[code] for code in links.relations}, links.relation)
        self.relation.setVisible(len(names) > 1 and bool(links.relations))
        set_choices(self.side, {side: _SIDES[side] for side in links.sides}, links.side)
        self.side.setVisible(network.directed and bool(links.sides))
        self.side.setEnabled(len(links.sides) > 1)
        self.heading.setText("LIKELIEST MISSING LINKS" if len(links.others) else "NO MISSING LINKS")
        values = [
            (f"{score:.2f}", why.text) for score, why in zip(links.scores, links.whys, strict=True)
        ]
        self.links.show_nodes(network.nodes, links.others, values.__getitem__)
        self.whys.show_whys(links.whys)
        record = self._state.record
        is_plain = record and record.trainable and not record.settings.get("ranker")
        self._hint.setText(_NO_RANKER if links.whys else _ALL_LINKED)
        self._hint.setVisible(bool(is_plain or not links.whys))

    def _choose(self) -> None:
        if links := self._state.links:
            self._state.select(links.node, self.relation.currentData(), self.side.currentData())


class PairCard(QWidget):
    """The likeliest missing edges between two selected nodes."""

    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__()
        self._state = workspace.recommender
        self.heading = label(role="heading")
        self.relations = WhyList("Likeliest relations", workspace.highlight, theme)
        self.setLayout(column(self.heading, self.relations, spacing=5))
        self.hide()
        self._state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        network, pair = self._state.network, self._state.pair
        self.setVisible(bool(pair))
        if network and pair:
            self.heading.setText("LIKELIEST RELATIONS" if network.relations else "A MISSING LINK?")
            self.relations.show_texts([(_relation_texts(network, one), one.why) for one in pair])


def _relation_texts(network: Network, found: PredictedRelation) -> RowTexts:
    source, target = (spoken_name(network.nodes, end) for end in (found.source, found.target))
    edge = f"{source} {'→' if network.directed else '–'} {target}"
    title = f"{network.relation_names[found.relation]}: {edge}" if network.relations else edge
    return title, f"{found.score:.2f}", f"{title}\n{found.why.text}"
