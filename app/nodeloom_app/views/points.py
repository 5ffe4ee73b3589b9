"""A pyqtgraph item that draws 100,000 moving points in one call.

`ScatterPlotItem` rebuilds a record for each point whenever the data changes, which is too slow for
points that move on every screen refresh.
"""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from nodeloom.arrays import Floats, Indices

_PrimitiveArray = pg.Qt.internals.PrimitiveArray


class Points(pg.GraphicsObject):
    """Points are sized by how crowded they are, and grow as the view zooms in."""

    def __init__(self) -> None:
        super().__init__()
        self.positions: Floats = np.empty((0, 2), np.float32)
        self.highlighted: int | None = None
        self._colours: Indices = np.empty(0, np.int32)
        # The visible points, as they are drawn.
        self.order = self._colours
        self._marked = np.empty(0, bool)
        self._selected: int | None = None
        self._proposed = self._colours
        self._edges: Indices = np.empty((0, 2), np.int32)
        self._palette: list[QColor] = []
        self._ink = QColor()
        self._strip = QPixmap()
        self._stamped: tuple[int, float] | None = None
        self._fragments = _PrimitiveArray(QPainter.PixmapFragment, 10)
        self._lines = _PrimitiveArray(QLineF, 4)

    def set_look(
        self,
        colours: Indices,
        visible: NDArray[np.bool_],
        marked: NDArray[np.bool_],
        edges: Indices,
        palette: list[QColor],
        ink: QColor,
    ) -> None:
        """Set each point's index into `palette`, which to show and to ring, and pairs to join."""
        # The greys, at the end of the palette, go underneath, and marked points on top.
        layers = (colours < len(palette) - 2) + 2 * marked
        self.order = np.argsort(layers, kind="stable").astype(np.int32)
        self.order = self.order[visible[self.order]]
        self._marked = marked[self.order]
        self._colours, self._edges = colours[self.order], edges[visible[edges].all(axis=1)]
        self._palette, self._ink, self._stamped = palette, ink, None
        self.update()

    def set_selection(self, point: int | None, others: Indices) -> None:
        """Ring a point, and draw lines from it to `others`."""
        self._selected, self._proposed = point, others
        self.update()

    def move_to(self, positions: Floats) -> None:
        self.positions = positions
        self.update()

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        self.prepareGeometryChange()
        super().viewTransformChanged()

    def paint(self, painter: QPainter, *_: Any) -> None:
        if len(self.positions) == 0 or len(self.order) == 0:
            return
        to_screen, ratio = painter.transform(), painter.device().devicePixelRatioF()
        painter.resetTransform()
        x = self.positions[:, 0] * to_screen.m11() + to_screen.dx()
        y = self.positions[:, 1] * to_screen.m22() + to_screen.dy()
        # Frames have unit spread, so the scale says how many pixels the whole map covers.
        diameter = min(max(3.0 * abs(to_screen.m11()) ** 0.5 / len(self.order) ** 0.24, 2.5), 14)

        if len(self._edges):
            self._lines.resize(len(self._edges))
            self._lines.ndarray()[:] = np.c_[x, y][self._edges].reshape(-1, 4)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(_translucent(self._ink, 0.14), 1))
            painter.drawLines(*self._lines.drawargs())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

        if self._stamped != (stamp := (round(2 * diameter * ratio), ratio)):
            self._stamped = stamp
            self._stamp(*stamp)
        fragments = self._fragments.ndarray()
        fragments[:, 0], fragments[:, 1] = x[self.order], y[self.order]
        painter.drawPixmapFragments(*self._fragments.drawargs(), self._strip)  # type: ignore[call-arg]

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._selected is not None:
            centre = QPointF(x[self._selected], y[self._selected])
            for other in self._proposed:
                painter.setPen(QPen(_translucent(self._ink, 0.7), 1.3, Qt.PenStyle.DashLine))
                painter.drawLine(centre, QPointF(x[other], y[other]))
                painter.setPen(QPen(self._ink, 1.3))
                painter.drawEllipse(QPointF(x[other], y[other]), diameter / 2 + 2, diameter / 2 + 2)
            painter.setPen(QPen(self._ink, 3))
            painter.drawEllipse(centre, diameter / 2 + 4, diameter / 2 + 4)
        if self.highlighted is not None:
            painter.setPen(QPen(self._ink, 2))
            ring = diameter / 2 + 3
            painter.drawEllipse(QPointF(x[self.highlighted], y[self.highlighted]), ring, ring)

    def _stamp(self, half_pixels: int, ratio: float) -> None:
        """Draw a plain and a ringed disc of each colour, and tell each point which is its."""
        radius = half_pixels / 4
        ringed = radius + 1.2 * ratio
        cell, big_cell = math.ceil(2 * radius) + 1, math.ceil(2 * ringed + ratio) + 2
        self._strip = QPixmap(big_cell * len(self._palette), cell + big_cell)
        self._strip.fill(Qt.GlobalColor.transparent)
        opacity = float(np.interp(math.log10(len(self.order)), (2, 5), (1, 0.6)))
        opacity *= 0.6 if self._marked.any() else 1
        with QPainter(self._strip) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, colour in enumerate(self._palette):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(_translucent(colour, opacity))
                painter.drawEllipse(QPointF(index * big_cell + cell / 2, cell / 2), radius, radius)
                painter.setPen(QPen(self._ink, 1.2 * ratio))
                painter.setBrush(colour)
                centre = QPointF((index + 0.5) * big_cell, cell + big_cell / 2)
                painter.drawEllipse(centre, ringed, ringed)
        self._fragments.resize(len(self._colours))
        # A fragment is x, y, source left, top, width and height, two scales, turn and opacity.
        fragments = self._fragments.ndarray()
        fragments[:, 2] = self._colours * big_cell
        fragments[:, 3:] = 0, cell, cell, 1 / ratio, 1 / ratio, 0, 1
        fragments[self._marked, 3:6] = cell, big_cell, big_cell


def _translucent(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))
