"""Curves over a run's history, with a cursor at the point of training that the map shows."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from nodeloom.runs.curves import downsample
from nodeloom.training.loop import Progress
from nodeloom.utils.text import compact
from nodeloom_app.views.common.chart import Chart, curve_item
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import column, label, row

# Further curves are grey, have fewer points and share one plot item, so hundreds draw quickly.
_MAX_NAMED, _GREY_STRIDE = 6, 6


class LossPlot(QWidget):
    """Plots the values that `pick` takes from each `Progress`. `curves` are those in the legend."""

    # The mouse was pressed or dragged at this x value, in units of training.
    scrubbed = Signal(float)

    def __init__(
        self,
        theme: Theme,
        title: str = "LOSS",
        pick: Callable[[Progress], Mapping[str, float]] = lambda step: step.losses,
        has_legend: bool = True,
    ) -> None:
        super().__init__()
        self._theme, self._pick = theme, pick
        self._history: Sequence[Progress] = ()
        self._drawn_to: Sequence[Progress] = []
        self._cursor_at: int | None = None
        self.curves: dict[str, pg.PlotCurveItem] = {}
        self.plot = Chart(theme, compact, "panel")
        self.cursor_line, self.others = pg.InfiniteLine(), pg.PlotCurveItem()
        self.plot.addItem(self.others)
        self.plot.addItem(self.cursor_line, ignoreBounds=True)
        self._legend = label(role="muted")
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self._legend.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        top = row(label(title, "heading"), self._legend, stretch=[0, 1])
        self.setLayout(column(top, self.plot, spacing=4))
        self._has_legend = has_legend
        self.plot.getAxis("bottom").setTickDensity(1.3 if has_legend else 0.5)
        self.plot.viewport().installEventFilter(self)
        theme.changed.connect(self._restyle)
        self._restyle()

    def show_history(self, history: Sequence[Progress], cursor_at: int | None) -> None:
        # Most calls bring nothing new, or only move the cursor.
        is_new = history[-1:] != self._drawn_to
        if not is_new and cursor_at == self._cursor_at:
            return
        self._history, self._cursor_at = history, cursor_at
        if is_new:
            self._draw()
        self._show_legend()
        self.cursor_line.setVisible(cursor_at is not None)
        self.cursor_line.setPos(cursor_at or 0)

    def done_at(self, on_screen: QPointF) -> float:
        inside = self.plot.mapFromGlobal(on_screen)
        return float(self.plot.getViewBox().mapSceneToView(inside).x())

    def x_in(self, widget: QWidget, done: int) -> float:
        """Return the x coordinate, in another widget, of `done` units of training."""
        inside = self.plot.getViewBox().mapViewToScene(QPointF(done, 0))
        return float(widget.mapFromGlobal(self.plot.mapToGlobal(QPointF(inside))).x())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and event.buttons() & Qt.MouseButton.LeftButton:
            self.scrubbed.emit(self.done_at(event.globalPosition()))
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_legend()

    def _draw(self) -> None:
        history = self._history
        self._drawn_to = history[-1:]
        last = self._pick(history[-1]) if history else {}
        # Largest relations first: those with the most samples at the start.
        names = sorted(last, key=lambda name: -history[0].shares.get(name, 0))
        named, rest = names[:_MAX_NAMED], names[_MAX_NAMED:]
        if named != list(self.curves):
            for curve in self.curves.values():
                self.plot.removeItem(curve)
            self.curves = {name: curve_item() for name in named}
            for curve in self.curves.values():
                self.plot.addItem(curve)

        shown, colours = downsample(history), self._theme.class_colours()
        for (name, curve), colour in zip(self.curves.items(), colours, strict=False):
            curve.setData(*self._points(shown, [name]), pen=pg.mkPen(colour, width=2))
        sparse = [*shown[:-1:_GREY_STRIDE], *shown[-1:]]
        connected = np.tile(np.arange(len(sparse)) < len(sparse) - 1, len(rest))
        grey = self._theme.colour("unlabelled")
        self.others.setData(*self._points(sparse, rest), connect=connected, pen=grey)
        self.plot.setXRange(0, history[-1].total if history else 1, padding=0.01)
        self.plot.getPlotItem().setVisible(bool(history))

    def _points(self, steps: Sequence[Progress], names: list[str]) -> tuple[object, object]:
        values = [[self._pick(step).get(name, np.nan) for name in names] for step in steps]
        done = np.tile([float(step.done) for step in steps], len(names))
        return done, np.array(values, float).T.ravel()

    def _show_legend(self) -> None:
        """Name each curve, with its value at the cursor if there is room."""
        if not self._has_legend:
            return
        history, done = self._history, math.inf if self._cursor_at is None else self._cursor_at
        index = bisect_left(history, done, key=lambda step: step.done)
        steps = [*self._drawn_to, *history[index : index + 1]]
        last = {name: value for step in steps for name, value in self._pick(step).items()}
        n_rest = len(last) - len(self.curves)
        metrics, names = self._legend.fontMetrics(), list(self.curves)
        others = [f"+{n_rest:,}"] * bool(n_rest)
        swatches = "   ".join(["● "] * len(names) + others)
        room = self._legend.width() - metrics.horizontalAdvance(swatches) - len(names)
        with_values = texts = [f"{name} {last[name]:.3f}" for name in names]
        middle = Qt.TextElideMode.ElideMiddle
        for width in range(300, 20, -10):
            if sum(map(metrics.horizontalAdvance, texts)) > room:
                texts = [metrics.elidedText(name, middle, width) for name in names]
        entries = self._with_swatches(texts) + others
        self._legend.setText("&nbsp;&nbsp; ".join(entries))
        full = "<br>".join(self._with_swatches(with_values))
        self._legend.setToolTip(full and f"<p>{full}</p>")

    def _with_swatches(self, texts: list[str]) -> list[str]:
        pairs = zip(self._theme.class_colours(), texts, strict=False)
        return [f'<span style="color:{ink.name()}">●</span> {escape(text)}' for ink, text in pairs]

    def _restyle(self) -> None:
        self.cursor_line.setPen(pg.mkPen(self._theme.colour("muted"), style=Qt.PenStyle.DashLine))
        self._draw()
        self._show_legend()
