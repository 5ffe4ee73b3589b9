"""The inspector panel: details of the selected node, or a summary of a larger selection."""

from operator import is_
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from nodeloom.models.evidence import Gap
from nodeloom.network.attributes import display_name
from nodeloom.network.network import Network
from nodeloom.utils.text import count
from nodeloom_app.state.explore.inspector import NodeReport
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.lists import PairList, TextPairList
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Figure,
    Panel,
    column,
    label,
    row,
    scrolling,
    set_whole,
)
from nodeloom_app.views.explore.hyperedge_card import HyperedgeCard
from nodeloom_app.views.explore.node_list import NodeList
from nodeloom_app.views.explore.pair_cards import AnalogyCard, PathCard
from nodeloom_app.views.explore.prediction_cards import LabelCard, LinkCard, PairCard

if TYPE_CHECKING:
    from nodeloom.explore.summary import Summary, Trait

_ARROWS = {"out": "→", "in": "←", "both": "↔", "": ""}
# With more attributes than this, they are taken for flags or counts, and zeros are left out.
_MANY_ATTRIBUTES = 30
# Longer lists scroll, so that the predictions below them are in view.
_MAX_ROWS = 5


class SummaryCard(QWidget):
    """What sets a selection of several nodes apart from the other nodes."""

    def __init__(self) -> None:
        super().__init__()
        self.degree, self.inside = Figure(), Figure()
        self.traits = TextPairList("What sets them apart", max_rows=12)
        self.note = label(role="muted", wrap=True)
        title, key = label("WHAT SETS THEM APART", "heading"), label("here · others", "muted")
        figures, heading = row(self.degree, self.inside), row(title, STRETCH, key)
        self.setLayout(column(figures, 12, heading, self.traits, self.note, spacing=5))

    def show_summary(self, network: Network, summary: "Summary") -> None:
        # That module loads polars, which must stay out of start-up.
        from nodeloom.explore.summary import percent

        for figure in (self.degree, self.inside):
            figure.setVisible(network.n_edges > 0)
        noun = f"{network.links.noun}s"
        others = f"\n{summary.degree_outside:,.1f} for the others" * bool(summary.n_others)
        self.degree.value.setText(f"{summary.degree:,.1f}")
        self.degree.caption.setText(f"mean degree{others}")
        inside = summary.n_inside / summary.n_touching if summary.n_touching else None
        self.inside.value.setText("–" if inside is None else percent(inside))
        chance = f"\n{percent(summary.by_chance)} by chance" * bool(summary.n_others)
        self.inside.caption.setText(f"of {noun} stay inside{chance}")
        self.inside.setToolTip(f"{summary.n_inside:,} of their {summary.n_touching:,} {noun}")
        self.traits.show_rows([_trait_row(trait) for trait in summary.traits])
        self.note.setVisible(not summary.traits)
        self.note.setText(
            "No label, type or attribute stands out more than chance would make it."
            if summary.n_others
            else "No other nodes are left to compare them with."
        )


def _trait_row(trait: "Trait") -> tuple[str, str, str]:
    inside, outside = trait.figures
    what = "A mean of" if trait.kind == "number" else "Found in"
    tip = f"{trait.title}\n{what} {inside} here, and {outside} elsewhere"
    return trait.title, f"{inside} · {outside}", tip


class Inspector(Panel):
    def __init__(self, workspace: Workspace, commands: Commands, theme: Theme) -> None:
        super().__init__("inspector")
        self._workspace = workspace
        self._drawn: tuple[object, ...] = None, None, None
        self.setMinimumWidth(310)
        self.title, self.about = label(role="title"), label(role="muted")
        self.title.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        top = row(self.title, commands.button("clear", "icon"), spacing=0, stretch=[1])
        actions = {"label": "Label…", "export selection": "Export…"}
        links = [commands.button(name, "link", text) for name, text in actions.items()]
        head = column(top, row(self.about, STRETCH, *links, 6, spacing=10), spacing=0)
        head.setContentsMargins(16, 9, 10, 6)

        self.attributes = TextPairList("Attributes", muted=0, max_rows=_MAX_ROWS)
        self.neighbours, self.nearest = (
            NodeList(title, view=PairList(title, _MAX_ROWS))
            for title in ("In the network", "Nearest vectors")
        )
        self.nearest.heading.setToolTip("By the cosine of the angle between two vectors")
        self.note = label(role="muted", wrap=True)
        lists = column(self.neighbours, self.nearest, spacing=12)
        self.label_card = LabelCard(workspace)
        lists = column(lists, self.note, spacing=4)
        layout = column(self.attributes, self.label_card, lists, spacing=14)
        self._node = Panel("scrolled", layout=layout)
        self.summary, self.link_card = SummaryCard(), LinkCard(workspace, commands, theme)
        self.pair_card = PairCard(workspace, theme)
        for nodes in (self.neighbours, self.nearest):
            nodes.picked.connect(workspace.reveal)
        self.hyperedge_card = HyperedgeCard(workspace, commands, theme)
        self.path_card, self.analogy_card = PathCard(workspace, theme), AnalogyCard(workspace)
        on_pairs = self.path_card, self.analogy_card, self.hyperedge_card, self.pair_card
        sections = *on_pairs, self._node, self.summary, self.link_card

        scrolled = Panel("scrolled", layout=column(*sections, STRETCH, spacing=16, margins=(16, 6)))
        self.setLayout(column(head, scrolling(scrolled), spacing=0))
        for signal in (workspace.inspector.answered, workspace.predictor.changed):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        network, report = self._workspace.inspector.network, self._workspace.inspector.report
        drawn = network, report, self._workspace.predictor.predictions
        if all(map(is_, drawn, self._drawn)):
            return
        self._drawn = drawn
        self._node.setVisible(isinstance(report, NodeReport))
        self.summary.setVisible(not isinstance(report, NodeReport | None))
        if network is None or report is None:
            title, about = "", ""
        elif isinstance(report, NodeReport):
            title, about = self._show_node(network, report)
        else:
            self.summary.show_summary(network, report)
            title = count(report.n_nodes, "node")
            percentage = 100 * report.n_nodes / network.n_nodes
            digits = np.format_float_positional(percentage, 3, fractional=False, trim="-")
            about = f"{digits}% of all"
        set_whole(self.title, title, self.minimumWidth() - 60)
        set_whole(self.about, about, self.minimumWidth() - 150)

    def _show_node(self, network: Network, report: NodeReport) -> tuple[str, str]:
        nodes, node, neighbours = network.nodes, report.node, report.neighbours
        nearest, cosines = report.nearest or (neighbours.nodes[:0], ())
        is_weighted = len(neighbours.nodes) > 0 and bool((neighbours.weights != 1).any())

        def edge_text(index: int) -> tuple[str, str]:
            direction, relations = neighbours.ties(network, index)
            weight = neighbours.weights[index]
            figure = f"{weight:.3g}" if abs(weight) < 100 else f"{weight:,.0f}"
            tip = ", ".join([*relations, f"weight {weight:g}"])
            return f"{figure * is_weighted} {_ARROWS[direction]}", tip

        self.attributes.show_rows(self._attribute_rows(network, node))
        # In this order, since `isin` sorts its second argument, and a hub has many neighbours.
        near = np.isin(neighbours.nodes, nearest)
        linked = np.isin(nearest, neighbours.nodes[near])
        self.neighbours.show_nodes(nodes, neighbours.nodes, edge_text, near)
        self.nearest.show_nodes(nodes, nearest, cosines, linked)
        self.nearest.setVisible(report.nearest is not None and not report.gap)
        self.neighbours.setVisible(network.n_edges > 0)
        self.note.setText(_node_note(report, int(linked.sum()), network.n_edges > 0))
        name = display_name(nodes, node)
        about = [nodes.type_of(node)] if nodes.types else []
        about += [f"id {nodes.ids[node]}"] * (name != nodes.ids[node])
        about += [f"degree {report.degree:,}"] * (network.n_edges > 0)
        about += ["no vector"] * (report.gap is Gap.NO_VECTOR)
        return name, "  ·  ".join(about)

    def _attribute_rows(self, network: Network, node: int) -> list[tuple[str, str, str]]:
        nodes, predictions = network.nodes, self._workspace.predictor.predictions
        blank = (None, "", "0") if len(nodes.attributes) > _MANY_ATTRIBUTES else (None, "")
        attributes = [(name, values[node]) for name, values in nodes.attributes.items()]
        attributes.sort(key=lambda pair: not (nodes.labels and pair[0] == nodes.labels.attribute))
        if predictions:
            attributes.insert(0, ("predicted", predictions.text(node)))
        return [(name, text, f"{name}: {text}") for name, text in attributes if text not in blank]


def _node_note(report: NodeReport, n_linked: int, has_edges: bool) -> str:
    """Count the neighbours, and relate them to the nearest vectors or say why there are none."""
    n_neighbours = len(report.neighbours.nodes)
    note = count(n_neighbours, "neighbour") if has_edges else ""
    if report.nearest is None:
        reason = "A finished run adds the nearest vectors."
    elif gap := report.gap:
        reason = f"No evidence, so no nearest vectors or links: {gap.cause}. {gap.cure}"
    elif n_linked:
        return f"{note}; {n_linked} among the nearest, in bold"
    else:
        return note + "; none among the nearest" * bool(n_neighbours and len(report.nearest[0]))
    return f"{note}. {reason}" if note else reason
