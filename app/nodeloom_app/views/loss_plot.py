"""The loss curves, with a cursor at the point of training that the map shows."""

from collections.abc import Sequence
from html import escape
from itertools import cycle

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from nodeloom.training.progress import Progress
from nodeloom.wording import compact
from nodeloom_app.views.chart import Chart
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import STRETCH, column, label, row

_MOST_POINTS = 300


class LossPlot(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._history: Sequence[Progress] = ()
        self._cursor_at: int | None = None
        self.curves: dict[str, pg.PlotCurveItem] = {}
        self._plot = Chart(theme, compact, "panel")
        self._cursor = pg.InfiniteLine()
        self._plot.addItem(self._cursor, ignoreBounds=True)
        self._key = QLabel(textFormat=Qt.TextFormat.RichText)
        self._key.setProperty("role", "muted")
        self.setLayout(
            column(row(label("LOSS", "heading"), STRETCH, self._key), self._plot, spacing=4)
        )
        theme.changed.connect(self._restyle)
        self._restyle()

    def show_history(self, history: Sequence[Progress], cursor_at: int | None) -> None:
        self._history, self._cursor_at = history, cursor_at
        losses = history[-1].losses if history else {}
        if list(losses) != list(self.curves):
            for curve in self.curves.values():
                self._plot.removeItem(curve)
            self.curves = {name: pg.PlotCurveItem(antialias=True) for name in losses}
            for curve in self.curves.values():
                self._plot.addItem(curve)

        shown = [*history[: -1 : len(history) // _MOST_POINTS + 1], *history[-1:]]
        done, key = np.array([progress.done for progress in shown], float), []
        for (name, curve), colour in zip(self.curves.items(), cycle(self._theme.class_colours())):
            values = np.array([progress.losses[name] for progress in shown])
            curve.setData(done, values, pen=pg.mkPen(colour, width=2))
            key.append(
                f'<span style="color:{colour.name()}">●</span> {escape(name)} {losses[name]:.3f}'
            )
        self._key.setText("&nbsp;&nbsp;&nbsp; ".join(key))
        self._plot.setXRange(0, history[-1].total if history else 1, padding=0.01)
        self._plot.getPlotItem().setVisible(bool(history))
        self._cursor.setVisible(cursor_at is not None)
        self._cursor.setPos(cursor_at or 0)

    def _restyle(self) -> None:
        self._cursor.setPen(pg.mkPen(self._theme.colour("muted"), style=Qt.PenStyle.DashLine))
        self.show_history(self._history, self._cursor_at)
