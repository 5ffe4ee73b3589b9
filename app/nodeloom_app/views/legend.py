"""The map's legend."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QGridLayout, QLabel

from nodeloom_app.views.colouring import UNLABELLED, Colouring
from nodeloom_app.views.widgets import Panel, dot, label, set_elided, set_flag


class Legend(Panel):
    """A click on a row hides its nodes, or shows them again. `hidden` has those rows' colours."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__("legend")
        self.hidden: set[int] = set()
        self._entries: list[tuple[int, str]] = []
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click a row to hide or show its nodes")
        grid = QGridLayout(self)
        grid.setContentsMargins(13, 11, 13, 11)
        grid.setHorizontalSpacing(9)
        grid.setVerticalSpacing(5)
        grid.setColumnStretch(1, 1)
        self.rows = [(QLabel(), label(), label(role="muted")) for _ in range(UNLABELLED + 1)]
        for index, cells in enumerate(self.rows):
            cells[2].setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            cells[2].setMinimumWidth(36)
            for position, cell in enumerate(cells):
                grid.addWidget(cell, index, position)
        self._footnote = label(role="muted")
        grid.addWidget(self._footnote, len(self.rows), 0, 1, 3)

    def show_colouring(self, colouring: Colouring, colours: list[QColor]) -> None:
        entries = [(colour, title) for colour, title, _ in colouring.legend]
        if entries != self._entries:
            self._entries, self.hidden = entries, set()
        for index, cells in enumerate(self.rows):
            for cell in cells:
                cell.setVisible(index < len(colouring.legend))
        for cells, (colour, title, size) in zip(self.rows, colouring.legend, strict=False):
            faded = QColor(colours[colour])
            faded.setAlphaF(0.2 if colour in self.hidden else 1)
            cells[0].setPixmap(dot(faded))
            set_flag(cells[1], "off", colour in self.hidden)
            set_elided(cells[1], title, 150)
            cells[2].setText(f"{size:,}")
        self._footnote.setText(colouring.footnote)
        self._footnote.setVisible(bool(colouring.footnote))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for (_, title, _), (colour, _) in zip(self.rows, self._entries, strict=False):
            if abs(event.position().y() - title.geometry().center().y()) <= title.height() / 2 + 2:
                self.hidden ^= {colour}
                self.changed.emit()
                return
