"""The node classification page: a table of scores, learning curves and a confusion matrix."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QLineEdit, QToolTip, QWidget

from nodeloom.evaluation.results import ClassificationResults
from nodeloom.network.network import Network
from nodeloom.utils.text import METRIC_TITLES
from nodeloom_app.state.explore.evaluation import classification_task
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.chart import Chart
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import column, dot, label, row, set_elided, smooth_painter
from nodeloom_app.views.evaluation.panel import ReadOnlyTable, ScorePanel, method_title

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_CLASSES = 24
_GAP = 8
_ABOUT = "Some labels are hidden, and a classifier predicts them from the vectors."
_TRAINED = (
    "This compares the kept runs and the model in the form. A model that learns from labels "
    "trains anew for each split, on the known ones alone."
)
_HINT = "Press Evaluate to see how well the vectors tell the classes apart"


class ConfusionMatrix(QWidget):
    """The largest classes' row-normalised matrix: true classes down, predicted across."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.names: list[str] = []
        self.fractions = np.empty((0, 0))
        self.setMouseTracking(True)
        self.setMinimumSize(260, 200)

    def show_counts(self, classes: Sequence[str], counts: "csr_array") -> None:
        sizes = counts.sum(axis=1)
        shown = np.argsort(-sizes, kind="stable")[:MAX_CLASSES]
        self.names = [" ".join(classes[code].split()) for code in shown]
        self.fractions = counts[shown][:, shown].toarray() / sizes[shown, None].clip(1e-9)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.names:
            return
        (margin, bottom, cell), colour, font = self._geometry(), self._theme.colour, self.font()
        font.setPixelSize(int(np.clip(cell * 0.7, 8, 12)))
        with smooth_painter(self) as painter:
            painter.setFont(font)
            for (i, j), fraction in np.ndenumerate(self.fractions):
                box = QRectF(margin + j * cell, i * cell, cell - 1.5, cell - 1.5)
                ink = colour("accent" if i == j else "danger")
                ink.setAlphaF(min(fraction**0.7, 1))
                painter.setPen(Qt.PenStyle.NoPen)
                for brush in (colour("panel"), ink):
                    painter.setBrush(brush)
                    painter.drawRoundedRect(box, 3, 3)
                if cell >= 22 and fraction >= 0.01:
                    painter.setPen(QColor("white") if fraction > 0.5 else colour("text"))
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{100 * fraction:.0f}")
            painter.setPen(colour("muted"))
            self._draw_names(painter, margin, cell)
            # The same names, rotated, label the columns.
            painter.translate(margin, len(self.names) * cell + bottom)
            painter.rotate(-90)
            self._draw_names(painter, bottom, cell)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        margin, _, cell = self._geometry()
        i, j = int(event.position().y() // cell), int((event.position().x() - margin) // cell)
        text = ""
        if 0 <= min(i, j) <= max(i, j) < len(self.names):
            true, predicted = (f"<b>{escape(self.names[code])}</b>" for code in (i, j))
            text = f"<p>{self.fractions[i, j]:.1%} of {true} were given {predicted}</p>"
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def _draw_names(self, painter: QPainter, margin: float, cell: float) -> None:
        elide, width = painter.fontMetrics().elidedText, margin - _GAP
        for i, name in enumerate(self.names):
            text = elide(name, Qt.TextElideMode.ElideRight, int(width))
            box = QRectF(0, i * cell, width, cell)
            painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)

    def _geometry(self) -> tuple[float, float, float]:
        """Return the left and bottom margins for the names, and the side of a cell."""
        wanted = max(map(self.fontMetrics().horizontalAdvance, self.names), default=0) + _GAP + 2
        side, n_names = min(self.width(), self.height()), max(len(self.names), 1)
        bottom = min(wanted, side / 3)
        cell = min((side - bottom) / n_names, 72)
        return min(wanted, 180, self.width() - n_names * cell), bottom, cell


class ClassificationPanel(ScorePanel[ClassificationResults]):
    """The table has a row per method and a column per share. Its current cell picks the matrix."""

    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, workspace.evaluator, theme)
        self.shares, self.repeats = QLineEdit("10, 50, 90"), QLineEdit("5")
        self.per_class = QLineEdit(placeholderText="none")
        self.per_class.textChanged.connect(lambda text: self.shares.setDisabled(bool(text.strip())))
        self.score.addItems(list(METRIC_TITLES.values()))
        self.table, self.confusion = ReadOnlyTable("Scores", True), ConfusionMatrix(theme)
        self.table.currentCellChanged.connect(self._draw_confusion)
        self.curve = Chart(theme, lambda value: f"{value:.0%}", "canvas")
        self._curve_title, self._confusion_title = label(role="heading"), label(role="heading")
        self._confusion_about = label(role="muted")
        curve_about = label("By the share of labels known", "muted")
        charts = row(
            column(self._curve_title, curve_about, self.curve, spacing=4),
            column(self._confusion_title, self._confusion_about, 4, self.confusion, spacing=4),
            spacing=30,
            stretch=[1, 1],
        )
        self.confusion.setSizePolicy(self.curve.sizePolicy())
        fields = {
            "Labels known, in %": (self.shares, 130),
            "Or labels a class": (self.per_class, 100),
            "Splits": (self.repeats, 64),
            "Score": (self.score, 120),
        }
        self.arrange(_HINT, fields, self.table, charts)

    def start(self) -> None:
        shares = self.shares.text() if self.shares.isEnabled() else ""
        self.evaluate(
            classification_task(shares, self.repeats.text(), self.per_class.text().strip())
        )

    def headings(self, network: Network) -> tuple[str, str]:
        return "Node classification", f"{_ABOUT} {_TRAINED}" if network.n_edges else _ABOUT

    def choose_metric(self, result: ClassificationResults, is_first: bool) -> None:
        if is_first:
            # Multi-label results start on micro-F1, since exact-match accuracy is very low.
            self.score.setCurrentIndex(result.multilabel)
        self.table.reset_to(len(result.models), ["", *(f"{x:.0%} known" for x in result.shares)])
        self.table.setCurrentCell(0, 1 + len(result.shares) // 2)

    def draw(self, result: ClassificationResults) -> None:
        metric = list(METRIC_TITLES)[self.score.currentIndex()]
        self._curve_title.setText(self.score.currentText().upper())
        self._fill_table(result, metric)
        self.curve.clear()
        for model, colour in zip(result.models, self.method_colours(result), strict=True):
            style = Qt.PenStyle.DashLine if model in result.baselines else Qt.PenStyle.SolidLine
            scores = [getattr(result.outcome(model, share).mean, metric) for share in result.shares]
            marker = {"symbol": "o", "symbolSize": 8, "symbolBrush": colour, "symbolPen": None}
            pen = pg.mkPen(colour, width=2, style=style)
            self.curve.plot(result.shares, scores, pen=pen, antialias=True, **marker)
        self.curve.setXRange(0, 1, padding=0.02)
        self.curve.getAxis("bottom").setTicks([[(x, f"{x:.0%}") for x in result.shares]])
        self.curve.getViewBox().setDefaultPadding(0.08)
        self._draw_confusion()

    def _fill_table(self, result: ClassificationResults, metric: str) -> None:
        table, models = self.table, result.models
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        table.fit_rows(min(len(models), 8))
        for i, colour in enumerate(self.method_colours(result)):
            table.put(i, 0, method_title(result, models[i])).setIcon(dot(colour))
        for j, share in enumerate(result.shares, 1):
            outcomes = [result.outcome(model, share) for model in models]
            best = max(getattr(outcome.mean, metric) for outcome in outcomes)
            for i, outcome in enumerate(outcomes):
                table.put(i, j, outcome.text(metric), bold=getattr(outcome.mean, metric) == best)

    def _draw_confusion(self) -> None:
        if result := self._evaluator.result:
            model = result.models[min(max(self.table.currentRow(), 0), len(result.models) - 1)]
            share = result.shares[min(max(self.table.currentColumn(), 1), len(result.shares)) - 1]
            self.confusion.show_counts(result.classes, result.outcome(model, share).confusions)
            set_elided(self._confusion_title, f"Confusion: {model}, {share:.0%} known".upper(), 400)
            is_cut = len(result.classes) > MAX_CLASSES
            largest = f"{MAX_CLASSES} largest classes" if is_cut else "True classes"
            self._confusion_about.setText(f"{largest} down, predicted across, in % of each row")
