"""A pyqtgraph plot with muted axes in the theme's colours, and no panning or zooming."""

from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter

from nodeloom_app.views.common.theme import Theme


class _Axis(pg.AxisItem):
    def __init__(self, side: str, format_tick: Callable[[float], str]) -> None:
        super().__init__(side, maxTickLength=0)
        self._format_tick = format_tick
        self.setStyle(maxTickLevel=0, tickTextOffset=5)
        self.setTickDensity(1.3)

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._format_tick(value) for value in values]

    def generateDrawSpecs(self, painter: QPainter) -> Any:
        """Leave out each tick's text that would touch an earlier one."""
        if (specs := super().generateDrawSpecs(painter)) is None:
            return None
        axis, ticks, texts = specs
        kept, boxes = [], list[QRectF]()
        for box, flags, text in texts:
            if not any(box.adjusted(-4, 1, 4, -1).intersects(other) for other in boxes):
                kept.append((box, flags, text))
                boxes.append(box)
        return axis, ticks, kept


def curve_item(*points: object, **style: object) -> pg.PlotCurveItem:
    """Make an antialiased curve, drawn as segments: one wide path takes Qt far longer."""
    item = pg.PlotCurveItem(*points, antialias=True, **style)
    item.setSegmentedLineMode("on")
    return item


class Chart(pg.PlotWidget):
    """`format_tick` formats the axis values, and `background` names a colour of the theme."""

    def __init__(self, theme: Theme, format_tick: Callable[[float], str], background: str) -> None:
        super().__init__(
            axisItems={side: _Axis(side, format_tick) for side in ("left", "bottom")},
            enableMenu=False,
        )
        self._theme, self._background_name = theme, background
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.getAxis("left").setWidth(38)
        self.getPlotItem().setContentsMargins(0, 6, 10, 0)
        theme.changed.connect(self._restyle)
        self._restyle()

    def _restyle(self) -> None:
        colour, font = self._theme.colour, self.font()
        self.setBackground(colour(self._background_name))
        font.setPixelSize(11)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(colour("border"))
            axis.setTextPen(colour("muted"))
            axis.setTickFont(font)

    def sizeHint(self) -> QSize:
        """Ask for less than pyqtgraph's 480 pixels, which would make a scroll area scroll."""
        return QSize(260, 200)
