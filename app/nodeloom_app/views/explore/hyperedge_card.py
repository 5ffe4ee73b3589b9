"""The inspector's section for hypergraphs: the selection's hyperedges, and their completion."""

from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLineEdit, QWidget

from nodeloom.network.attributes import display_name, spoken_name
from nodeloom.network.links import Hyperedges
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices, Offsets
from nodeloom.utils.text import count
from nodeloom_app.state.explore.hyperedges import HyperedgeReport
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.lists import PairList, RowTexts, TextPairList
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import STRETCH, column, dot, label, named, row
from nodeloom_app.views.explore.node_list import NodeList
from nodeloom_app.views.explore.why_list import WhyList
from nodeloom_app.views.map.marks import hull_colour

_MAX_NAMED, _MAX_TYPES = 30, 6


class HyperedgeCard(QWidget):
    """Clicking a hyperedge selects its members. Clicking a predicted node adds it to them."""

    def __init__(self, workspace: Workspace, commands: Commands, theme: Theme) -> None:
        super().__init__()
        self._state, self._selection, self._theme = workspace.hyperedges, workspace.selection, theme
        self._listed: Offsets | None = None
        self.heading = label(role="heading")
        self.hyperedges = PairList("Hyperedges", max_rows=6)
        self.hyperedges.setMouseTracking(True)
        self.hyperedges.entered.connect(lambda index: self._state.hover(index.row()))
        self.hyperedges.entered.connect(lambda: workspace.highlight.light(None))
        self.hyperedges.chosen.connect(self._select_members)
        self.hyperedges.installEventFilter(self)
        self.members = TextPairList("Members so far", max_rows=5)
        self.members.chosen.connect(self._remove_member)
        self.name = named(QLineEdit(placeholderText="Add a member by name"), "Add a member")
        self.name.returnPressed.connect(lambda: self._state.add_by_name(self.name.text()))
        self.hint = label(role="muted", wrap=True)
        name = "Likeliest members"
        self.whys = [WhyList(name, workspace.highlight, theme) for _ in range(_MAX_TYPES)]
        self.completions = [NodeList(name, view=view) for view in self.whys]
        for view in self.completions:
            view.picked.connect(self._state.toggle)
        export = commands.button("export selected links", "link", "Export list…")
        title = row(label("COMPLETE THIS HYPEREDGE", "heading"), STRETCH, export)
        listed = column(self.heading, self.hyperedges, spacing=5)
        form = column(title, self.members, self.name, self.hint, spacing=5)
        self.setLayout(column(listed, form, *self.completions, spacing=12))
        self._state.changed.connect(self._refresh)
        theme.changed.connect(self.hyperedges.viewport().update)
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._state.hover(None)
        return False

    def _refresh(self) -> None:
        network, report = self._state.network, self._state.report
        self.setVisible(report is not None)
        if not (network and report and (index := self._state.index)):
            self._listed = None
            self.hyperedges.pairs.show_rows(0, lambda _: ("", "", ""))
            return
        # Completions arrive in a second report, which must not reset the scroll position.
        if report.rows is not self._listed:
            self._listed = report.rows
            texts = partial(_hyperedge_texts, network, index.incidence.hyperedges, report)
            self.hyperedges.pairs.show_rows(len(report.rows), texts, icon=self._hull_dot)
        nodes, several = network.nodes, len(report.members) > 1
        listed = count(len(report.rows), "shared hyperedge" if several else "hyperedge")
        self.heading.setText(listed.upper())
        self.hyperedges.setVisible(len(report.rows) > 0)
        if report.completions is None:
            self.name.clear()
        names = [display_name(nodes, node) for node in report.members] if several else []
        self.members.show_rows([(name, "✕", f"Take out {name}") for name in names])
        self.hint.setText(self._hint(network, report))
        # Types with few nodes, such as relations, are less informative and go last.
        sizes = np.bincount(nodes.type_codes)
        by_type = [ranked for ranked in report.completions or () if len(ranked.others)]
        by_type.sort(key=lambda ranked: -sizes[ranked.type])
        for position, view in enumerate(self.completions):
            view.setVisible(position < len(by_type))
        for view, whys, ranked in zip(self.completions, self.whys, by_type, strict=False):
            kind = nodes.types.names[ranked.type] if nodes.types else "members"
            view.heading.setText(f"Likeliest {kind[:24]}".upper())
            found = [report.whys[other] for other in ranked.others.tolist()]
            values = [
                (f"{score:.2f}", _with_fillers(network, fillers) + why.text)
                for score, fillers, why in zip(ranked.scores, ranked.fillers, found, strict=True)
            ]
            view.show_nodes(nodes, ranked.others, values.__getitem__)
            whys.show_whys(found)

    def _hint(self, network: Network, report: HyperedgeReport) -> str:
        if report.completions is None:
            return "Ranking…" if self._state.record else "A finished run ranks who could join."
        if any(len(ranked.others) for ranked in report.completions):
            return (
                "The likeliest come first, each with the score of the whole hyperedge. Click one "
                "to add it. Known hyperedges are left out."
            )
        if report.completions:
            return report.completions[0].note or (
                "The network has every hyperedge that one more connected node would make."
            )
        from nodeloom.link_prediction.hyperedges import explain_no_room

        return explain_no_room(network)

    def _hull_dot(self, position: int) -> QPixmap:
        is_drawn, theme = position < self._state.n_drawn, self._theme
        return dot(hull_colour(theme, position) if is_drawn else theme.colour("border"))

    def _select_members(self, position: int) -> None:
        self._selection.select(np.sort(self._state.members(position)))

    def _remove_member(self, position: int) -> None:
        if report := self._state.report:
            self._state.toggle(report.members[position])


def _hyperedge_texts(
    network: Network, hyperedges: Hyperedges, report: HyperedgeReport, position: int
) -> RowTexts:
    """Name the members of a listed hyperedge that are not selected."""
    hyperedge = report.rows[position]
    members, weight = hyperedges.members_of(hyperedge), hyperedges.weights[hyperedge]
    others = _member_names(network, members[~np.isin(members, report.members)])
    about = f"{count(len(members), 'member')}, weight {weight:g}: {_member_names(network, members)}"
    return others or "No other member", f"× {weight:.3g}" * bool(weight != 1), about


def _with_fillers(network: Network, fillers: Indices) -> str:
    return f"with {_member_names(network, fillers)}\n" if len(fillers) else ""


def _member_names(network: Network, members: Indices) -> str:
    """Join the members' names, ordered by type. Numeric names are prefixed with their type."""
    nodes, types = network.nodes, network.nodes.types
    ordered = members[np.argsort(types.codes[members], kind="stable")] if types else members
    names = (spoken_name(nodes, node) for node in ordered[:_MAX_NAMED])
    return " · ".join(names) + " · …" * (len(members) > _MAX_NAMED)
