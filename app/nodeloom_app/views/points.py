"""A pyqtgraph item that draws 100,000 moving points in one call.

`ScatterPlotItem` rebuilds a record for each point whenever the data changes, which is too slow for
points that move on every screen refresh.
"""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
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
        self._order = self._colours
        self._edges: Indices = np.empty((0, 2), np.int32)
        self._palette: list[QColor] = []
        self._ink = QColor()
        self._sprites: tuple[int, QPixmap] | None = None
        self._fragments = _PrimitiveArray(QPainter.PixmapFragment, 10)
        self._lines = _PrimitiveArray(QLineF, 4)

    def set_look(
        self, colours: Indices, edges: Indices, palette: list[QColor], ink: QColor
    ) -> None:
        """Set each point's index into `palette`, and the pairs of points to join by a line."""
        # The greys, at the end of the palette, go underneath.
        self._order = np.argsort(colours < len(palette) - 2, kind="stable").astype(np.int32)
        self._colours, self._edges = colours[self._order], edges
        self._palette, self._ink, self._sprites = palette, ink, None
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
        if len(self.positions) == 0:
            return
        to_screen, ratio = painter.transform(), painter.device().devicePixelRatioF()
        painter.resetTransform()
        scale = np.array([to_screen.m11(), to_screen.m22()])
        pixels = self.positions * scale + (to_screen.dx(), to_screen.dy())
        # Frames have unit spread, so `scale` says how many pixels the whole map covers.
        diameter = np.clip(2.9 * abs(scale[0]) ** 0.5 / len(pixels) ** 0.24, 2.5, 17)

        if len(self._edges):
            self._lines.resize(len(self._edges))
            self._lines.ndarray()[:] = pixels[self._edges].reshape(-1, 4)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(_translucent(self._ink, 0.14), 1))
            painter.drawLines(*self._lines.drawargs())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

        sprites = self._sprites_of(round(2 * diameter * ratio))
        cell = sprites.height()
        self._fragments.resize(len(pixels))
        fragments = self._fragments.ndarray()
        fragments[:, :2] = pixels[self._order]
        fragments[:, 2] = self._colours * cell
        fragments[:, 3:] = 0, cell, cell, 1 / ratio, 1 / ratio, 0, 1
        painter.drawPixmapFragments(*self._fragments.drawargs(), sprites)

        if self.highlighted is not None:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self._ink, 2))
            painter.drawEllipse(
                QPointF(*pixels[self.highlighted]), diameter / 2 + 3, diameter / 2 + 3
            )

    def _sprites_of(self, half_pixels: int) -> QPixmap:
        """Return a strip with a disc of each colour."""
        if self._sprites is None or self._sprites[0] != half_pixels:
            radius, cell = half_pixels / 4, math.ceil(half_pixels / 2) + 1
            strip = QPixmap(cell * len(self._palette), cell)
            strip.fill(Qt.GlobalColor.transparent)
            opacity = float(np.interp(math.log10(len(self.positions)), (2, 5), (1, 0.6)))
            with QPainter(strip) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                for index, colour in enumerate(self._palette):
                    painter.setBrush(_translucent(colour, opacity))
                    painter.drawEllipse(QPointF((index + 0.5) * cell, cell / 2), radius, radius)
            self._sprites = half_pixels, strip
        return self._sprites[1]


def _translucent(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))
