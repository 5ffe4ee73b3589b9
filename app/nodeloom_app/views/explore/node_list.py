"""A list of nodes by name, each with a value."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QWidget

from nodeloom.drawing.style import NO_NODES, Mask
from nodeloom.network.attributes import display_name
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Indices
from nodeloom_app.state.map.style import StyleController
from nodeloom_app.views.common.lists import PairList, RowTexts
from nodeloom_app.views.common.widgets import column, dot_icon, label

# One value per row, or a function from a row's index to its value and a line for its tooltip.
Values: TypeAlias = NDArray[Any] | Sequence[str] | Callable[[int], tuple[str, str]]


class NodeList(QWidget):
    """A click or Enter on a row emits `picked` with that node's index."""

    picked = Signal(int)

    def __init__(self, title: str, headed: bool = True, view: PairList | None = None) -> None:
        super().__init__()
        self.rows = NO_NODES
        self._styler: StyleController | None = None
        self.heading, self.view = label(title.upper(), "heading"), view or PairList(title)
        self.heading.setVisible(headed)
        self.view.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.view.chosen.connect(lambda row: self.picked.emit(int(self.rows[row])))
        layout = column(self.heading, self.view, spacing=5, stretch=[0, 1])
        layout.addStretch(0)
        self.setLayout(layout)

    @property
    def names(self) -> list[str]:
        return [self.view.pairs.index(row, 0).data() for row in range(len(self.rows))]

    def use_map_colours(self, styler: StyleController) -> None:
        """Put a dot before each name, in the colour that the node has on the map."""
        self._styler = styler
        self.view.setIconSize(QSize(8, 8))
        styler.changed.connect(self.view.viewport().update)

    def show_nodes(
        self, nodes: Nodes, rows: Indices, values: Values, marked: Mask | None = None
    ) -> None:
        """Show `values` beside the names, numbers with two decimals. `marked` rows are bold."""
        self.rows, bold = rows, () if marked is None else np.flatnonzero(marked).tolist()
        texts, icon = partial(self._texts, nodes, values), partial(self._icon, nodes)
        self.view.pairs.show_rows(len(rows), texts, bold, icon)

    def _icon(self, nodes: Nodes, row: int) -> QIcon | None:
        style = self._styler and self._styler.style
        if not (style and style.colour.title and style.network.nodes.ids is nodes.ids):
            return None
        return _dot(style.palette.colour(style.colour.entries[style.colour.codes[self.rows[row]]]))

    def _texts(self, nodes: Nodes, values: Values, row: int) -> RowTexts:
        value, detail = values(row) if callable(values) else (values[row], "")
        node = int(self.rows[row])
        name, classes = display_name(nodes, node), nodes.labels.of(node) if nodes.labels else []
        lines = filter(None, [name, nodes.ids[node], nodes.type_of(node), *classes, detail])
        text = value if isinstance(value, str) else f"{value:.2f}"
        return name, text, "\n".join(dict.fromkeys(lines))


@cache
def _dot(colour: int) -> QIcon:
    return dot_icon(QColor(colour))
