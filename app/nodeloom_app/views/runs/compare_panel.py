"""The Compare page: two runs on linked maps that share the selection."""

from functools import partial
from html import escape

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from nodeloom.columns.catalogue import column_info
from nodeloom.network.attributes import display_name
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.project.comparison import count_same_label
from nodeloom.runs.scores import CLASSIFY, LINKS, headline_score, score_title, valid_scores
from nodeloom.utils.text import count, excerpt, first_few
from nodeloom_app.state.map.compare import NearestNodes
from nodeloom_app.state.map.style import StyleController
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.lists import one_line
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    row,
    set_wrapped,
)
from nodeloom_app.views.explore.node_list import NodeList
from nodeloom_app.views.map.controls import ChannelBox
from nodeloom_app.views.map.text import legend_lines
from nodeloom_app.views.map.view import MapView
from nodeloom_app.views.runs.controls import RunBox

_LISTS_WIDTH, _LEGEND_TEXT_WIDTH = 290, 450


class ComparePanel(QWidget):
    """While one node is selected, each run's nearest neighbours are listed beside the maps."""

    def __init__(self, workspace: Workspace, styler: StyleController, theme: Theme) -> None:
        super().__init__()
        self._workspace, self._comparer, self._styler = workspace, workspace.comparer, styler
        self._listed: object = None
        self.boxes = [RunBox(workspace, f"Run on the {side}") for side in ("left", "right")]
        self.views = [MapView(workspace, styler, theme) for _ in self.boxes]
        self.lists = [NodeList("Nearest, left"), NodeList("Nearest, right")]
        self.figures = [label(role="muted", wrap=True) for _ in self.boxes]
        halves = row(*map(self._build_side, range(2)), spacing=1, stretch=[1, 1])
        self.views[0].link(self.views[1])

        self.title, self.summary = label(role="title", wrap=True), label(role="muted", wrap=True)
        side = column(self.title, *self.lists, self.summary, STRETCH, margins=(16, 14))
        self._side_panel = Panel("beside", layout=side)
        self._side_panel.setFixedWidth(_LISTS_WIDTH)
        self.footer = label(role="muted", wrap=True)
        # The legend is one line, so that it covers no node.
        self.legend = label(role="muted", wrap=True)
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        self.footer.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        items = ChannelBox(styler, "colour"), self.legend, self.footer
        strip = Panel("lists", layout=row(*items, spacing=14, margins=(14, 6), stretch=[0, 2, 3]))
        top = row(Panel("halves", layout=halves), self._side_panel, spacing=0)
        self.setLayout(column(top, strip, spacing=0, stretch=[1]))
        for signal in (self._comparer.changed, styler.changed):
            signal.connect(self._refresh)

    def _build_side(self, side: int) -> Panel:
        self.boxes[side].activated.connect(partial(self._comparer.choose, side))
        self.lists[side].picked.connect(self._workspace.reveal)
        self.figures[side].setMinimumWidth(1)
        # A fixed height of two lines keeps the two maps the same size.
        self.figures[side].setFixedHeight(30)
        self.figures[side].setAlignment(Qt.AlignmentFlag.AlignTop)
        top = column(self.boxes[side], self.figures[side], spacing=5, margins=(14, 10))
        return Panel("half", layout=column(top, self.views[side], spacing=0, stretch=[0, 1]))

    def _refresh(self) -> None:
        workspace, comparer = self._workspace, self._comparer
        for view, layout in zip(self.views, comparer.layouts or (None, None), strict=True):
            view.show_layout(layout)
        if not (workspace.document and workspace.stage == "compare" and comparer.run_indices):
            return
        network, node = workspace.document.network, workspace.selection.node
        for side, index in enumerate(comparer.run_indices):
            self.boxes[side].show_run(index)
            figures = self._figures(network, side, index)
            self.figures[side].setText("  ·  ".join(figures))
            self.figures[side].setToolTip("\n".join(figures))
        self._show_legend()
        self.footer.setText(" ".join(self._footer_texts()))
        self._side_panel.setVisible(node is not None)
        if node is not None and comparer.nearest is not self._listed:
            self._listed = comparer.nearest
            self._show_node(network.nodes, node)

    def _figures(self, network: Network, side: int, index: int) -> list[str]:
        agreement, record = self._comparer.agreement, self._workspace.trainer.runs[index]
        scores = valid_scores(record, network)
        score = headline_score(scores, CLASSIFY) or headline_score(scores, LINKS)
        figures = []
        if agreement and agreement.alike:
            caveat = " (labels seen)" * bool(record.seen.labels)
            figures.append(f"Nearest with the same label: {agreement.alike[side]:.0%}{caveat}")
        return figures + ([f"{score_title(score)}: {score.value:.1%}"] if score else [])

    def _show_legend(self) -> None:
        """Show about two lines of the legend, and put all of it in the tooltip."""
        style, hidden = self._styler.style, self._styler.hidden_entries()
        entries, widths = [], []
        for line in legend_lines(style) if style else ():
            if line.aspect == "colour":
                mark = "○" if ("colour", line.title) in hidden else "●"
                dot = f'<span style="color:{QColor(line.colour).name()}">{mark}</span>'
                text = one_line(line.title)
                entries.append(f"{dot}&nbsp;{escape(text).replace(' ', '&nbsp;')}")
                widths.append(self.legend.fontMetrics().horizontalAdvance(text))
        n_shown = int(np.searchsorted(np.cumsum(widths), _LEGEND_TEXT_WIDTH))
        rest = [f"+{len(entries) - n_shown}"] * (n_shown < len(entries))
        self.legend.setText("&nbsp;&nbsp; ".join(entries[:n_shown] + rest))
        self.legend.setToolTip("<br>".join(entries) if rest else "")

    def _footer_texts(self) -> list[str]:
        workspace, agreement = self._workspace, self._comparer.agreement
        texts = [] if self._comparer.layouts else ["Making the maps…"]
        if agreement:
            texts.append(f"The runs {agreement.text}.")
        if workspace.selection.node is None:
            texts.append("Click a node to list them.")
        if column_info(self._styler.key("colour")).basis not in ("nodes", "links"):
            texts.append(f"Both maps have the colours of run {workspace.trainer.index + 1}.")
        return texts

    def _show_node(self, nodes: Nodes, node: int) -> None:
        none: NearestNodes = np.empty(0, np.int32), np.empty(0, np.float32)
        nearest, labels = self._comparer.nearest or [none, none], nodes.labels
        for side, (rows, cosines) in enumerate(nearest):
            self.lists[side].show_nodes(nodes, rows, cosines, np.isin(rows, nearest[1 - side][0]))
        set_wrapped(self.title, display_name(nodes, node)[:80], _LISTS_WIDTH - 32)
        (left, _), (right, _) = nearest
        lines = [f"In both lists: {count(len(np.intersect1d(left, right)), 'node')}, in bold."]
        if empty := [side for side, rows in (("left", left), ("right", right)) if not len(rows)]:
            lines = [f"No evidence on this node on the {' or the '.join(empty)}."]
        elif labels and (named := first_few(labels.of(node), 2, excerpt)):
            n_left, n_right = (count_same_label(labels.of, node, rows)[0] for rows in (left, right))
            lines.append(f"With its label, {named}: {n_left} on the left, {n_right} on the right.")
        self.summary.setText("\n".join(lines) if self._comparer.nearest else "")
