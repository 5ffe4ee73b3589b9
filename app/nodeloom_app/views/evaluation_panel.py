"""Node classification: its choices, and its scores as a table, a curve and a confusion matrix."""

import pyqtgraph as pg
from PySide6.QtWidgets import QComboBox, QLineEdit

from nodeloom.wording import METRIC_TITLES
from nodeloom_app.state.measures import measure_classes
from nodeloom_app.state.session import Session
from nodeloom_app.views.chart import Chart
from nodeloom_app.views.confusion import MOST_CLASSES, Confusion
from nodeloom_app.views.score_panel import ScorePanel
from nodeloom_app.views.score_table import ScoreTable
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import column, label, row, set_elided

_TEXTS = (
    "Node classification",
    "Some labels are hidden, and a classifier predicts them from the vectors. This compares the "
    "kept runs and the model in the form. MMDW trains anew for each split, on known labels alone.",
    "Press Evaluate to see how well the vectors tell the classes apart",
)


class EvaluationPanel(ScorePanel):
    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__(session, session.evaluator)
        self._theme = theme
        self.shares, self.repeats = QLineEdit("10, 50, 90"), QLineEdit("5")
        self.score = QComboBox()
        self.score.addItems(list(METRIC_TITLES.values()))
        self.score.activated.connect(self._draw)
        self.table, self.confusion = ScoreTable(theme), Confusion(theme)
        self.table.currentCellChanged.connect(self._draw_confusion)
        self.curve = Chart(theme, lambda value: f"{value:.0%}", "canvas")
        self._curve_title, self._confusion_title = label(role="heading"), label(role="heading")
        self._confusion_about = label(role="muted")
        charts = row(
            column(
                self._curve_title,
                label("By the share of labels known", "muted"),
                self.curve,
                spacing=4,
            ),
            column(self._confusion_title, self._confusion_about, 4, self.confusion, spacing=4),
            spacing=30,
        )
        charts.setStretch(0, 1)
        charts.setStretch(1, 1)
        self.confusion.setSizePolicy(self.curve.sizePolicy())
        fields = {
            "Labels known, in %": (self.shares, 150),
            "Splits": (self.repeats, 64),
            "Score": (self.score, 120),
        }
        self.arrange(_TEXTS, fields, self.table, charts)
        theme.changed.connect(self._draw)

    def start(self) -> None:
        measure = measure_classes(self.shares.text(), self.repeats.text())
        self._session.evaluate(self._session.evaluator, measure)

    def show_result(self, is_first: bool) -> None:
        if result := self._session.evaluator.result:
            if is_first:
                # With several labels a node, few nodes have every one right.
                self.score.setCurrentIndex(result.several_labels)
            self._draw()
            self.table.setCurrentCell(0, 1 + len(result.shares) // 2)

    def _draw(self) -> None:
        result, metric = (
            self._session.evaluator.result,
            list(METRIC_TITLES)[self.score.currentIndex()],
        )
        if result is None:
            return
        self.table.show_scores(result, metric)
        self._curve_title.setText(self.score.currentText().upper())
        self.curve.clear()
        for model, colour in zip(
            result.models, self._theme.model_colours(len(result.models)), strict=True
        ):
            scores = [getattr(result.outcome(model, share).mean, metric) for share in result.shares]
            look = {"symbol": "o", "symbolSize": 8, "symbolBrush": colour, "symbolPen": None}
            self.curve.plot(
                result.shares, scores, pen=pg.mkPen(colour, width=2), antialias=True, **look
            )
        self.curve.setXRange(0, 1, padding=0.02)
        self.curve.getAxis("bottom").setTicks([[(each, f"{each:.0%}") for each in result.shares]])
        self.curve.getViewBox().setDefaultPadding(0.08)
        self._draw_confusion()

    def _draw_confusion(self) -> None:
        if result := self._session.evaluator.result:
            model = result.models[min(max(self.table.currentRow(), 0), len(result.models) - 1)]
            share = result.shares[min(max(self.table.currentColumn(), 1), len(result.shares)) - 1]
            self.confusion.show_counts(result.classes, result.outcome(model, share).confusions)
            set_elided(self._confusion_title, f"Confusion: {model}, {share:.0%} known".upper(), 400)
            largest = (
                f"{MOST_CLASSES} largest classes"
                if result.classes[MOST_CLASSES:]
                else "True classes"
            )
            self._confusion_about.setText(f"{largest} down, predicted across, in % of each row")
