"""The map's legend."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout, QLabel

from nodeloom_app.views.colouring import UNLABELLED, Colouring
from nodeloom_app.views.widgets import Panel, dot, label, set_elided


class Legend(Panel):
    def __init__(self) -> None:
        super().__init__("legend")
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
        for index, cells in enumerate(self.rows):
            for cell in cells:
                cell.setVisible(index < len(colouring.legend))
        for cells, (colour, title, size) in zip(self.rows, colouring.legend, strict=False):
            cells[0].setPixmap(dot(colours[colour]))
            set_elided(cells[1], title, 150)
            cells[2].setText(f"{size:,}")
        self._footnote.setText(colouring.footnote)
        self._footnote.setVisible(bool(colouring.footnote))
