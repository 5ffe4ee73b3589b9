"""A confusion matrix: true classes down, predicted classes across."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from nodeloom_app.views.theme import Theme

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_CLASSES = 24
_GAP = 8


class Confusion(QWidget):
    """Shows the largest classes. `shares[i, j]` is how much of class i was taken for class j."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.names: list[str] = []
        self.shares = np.empty((0, 0))
        self.setMouseTracking(True)
        self.setMinimumSize(260, 200)

    def show_counts(self, classes: Sequence[str], counts: "csr_array") -> None:
        sizes = counts.sum(axis=1)
        shown = np.argsort(-sizes, kind="stable")[:MOST_CLASSES]
        self.names = [" ".join(classes[code].split()) for code in shown]
        self.shares = counts[shown][:, shown].toarray() / sizes[shown, None].clip(1e-9)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.names:
            return
        (margin, foot, cell), colour, font = self._measures(), self._theme.colour, self.font()
        font.setPixelSize(int(np.clip(cell * 0.7, 8, 12)))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            for (row, column), share in np.ndenumerate(self.shares):
                box = QRectF(margin + column * cell, row * cell, cell - 1.5, cell - 1.5)
                ink = colour("accent" if row == column else "danger")
                ink.setAlphaF(min(share**0.7, 1))
                painter.setPen(Qt.PenStyle.NoPen)
                for brush in (colour("panel"), ink):
                    painter.setBrush(brush)
                    painter.drawRoundedRect(box, 3, 3)
                if cell >= 22 and share >= 0.01:
                    painter.setPen(QColor("white") if share > 0.5 else colour("text"))
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{100 * share:.0f}")
            painter.setPen(colour("muted"))
            self._draw_names(painter, margin, cell)
            # The same names again, turned to stand under their columns.
            painter.translate(margin, len(self.names) * cell + foot)
            painter.rotate(-90)
            self._draw_names(painter, foot, cell)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        margin, _, cell = self._measures()
        row, column = (
            int(event.position().y() // cell),
            int((event.position().x() - margin) // cell),
        )
        text = ""
        if 0 <= min(row, column) <= max(row, column) < len(self.names):
            true, taken = escape(self.names[row]), escape(self.names[column])
            text = (
                f"<p>{self.shares[row, column]:.1%} of <b>{true}</b> were given <b>{taken}</b></p>"
            )
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def _draw_names(self, painter: QPainter, margin: float, cell: float) -> None:
        for row, name in enumerate(self.names):
            text = painter.fontMetrics().elidedText(
                name, Qt.TextElideMode.ElideRight, int(margin - _GAP)
            )
            box = QRectF(0, row * cell, margin - _GAP, cell)
            painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)

    def _measures(self) -> tuple[float, float, float]:
        """Return the room for names at the left and at the foot, and the side of a cell."""
        wanted = max(map(self.fontMetrics().horizontalAdvance, self.names), default=0) + _GAP + 2
        side, n_names = min(self.width(), self.height()), max(len(self.names), 1)
        foot = min(wanted, side / 4)
        cell = min((side - foot) / n_names, 72)
        return min(wanted, 180, self.width() - n_names * cell), foot, cell
