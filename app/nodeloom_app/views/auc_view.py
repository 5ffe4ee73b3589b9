"""Each model's AUC in a table, beside the ROC curves."""

from typing import TYPE_CHECKING

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QWidget

from nodeloom.wording import AUC_TITLES
from nodeloom_app.views.chart import Chart
from nodeloom_app.views.score_table import QuietTable
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import column, dot, label, row

if TYPE_CHECKING:
    from nodeloom.evaluation.roc import AucResults


class AucView(QWidget):
    """The baseline is grey, and a dashed diagonal is chance."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.table, self.chart = QuietTable("AUC"), Chart(theme, lambda at: f"{at:.0%}", "canvas")
        self.table.setSelectionMode(self.table.SelectionMode.NoSelection)
        self.chart.setMinimumHeight(170)
        self.chart.setRange(xRange=(-0.02, 1.08), yRange=(-0.02, 1.04), padding=0)
        about = label("True rows found (up) against negatives let in (across)", "muted", wrap=True)
        curves = column(label("ROC CURVES", "heading"), about, self.chart, spacing=4)
        curves.setStretch(2, 1)
        both = row(self.table, curves, spacing=24)
        both.setStretch(0, 1)
        both.setStretch(1, 1)
        self.setLayout(both)

    def show_scores(self, result: "AucResults", metric: str) -> None:
        table, models = self.table, result.models
        colours = [*self._theme.model_colours(len(models) + 1)[:-2], self._theme.colour("muted")]
        rows = "training rows" if result.task == "reconstruct" else "test rows"
        table.start_with(len(models), [f"{result.tested[metric]:,} {rows}", AUC_TITLES[metric]])
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.chart.clear()
        chance = pg.mkPen(self._theme.colour("faint"), style=Qt.PenStyle.DashLine)
        self.chart.plot([0, 1], [0, 1], pen=chance, antialias=True)
        best = max(result.value(model, metric) for model in models)
        for at, (model, colour) in enumerate(zip(models, colours, strict=True)):
            value = result.value(model, metric)
            table.put(at, 0, f"By {model}" if model == models[-1] else model).setIcon(dot(colour))
            table.put(at, 1, f"{value:.3f}", bold=value == best)
            curve = result.curves[model][metric]
            self.chart.plot(*curve, pen=pg.mkPen(colour, width=2), antialias=True).setZValue(-at)
