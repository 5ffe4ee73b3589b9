"""Node classification: its choices, and its scores as a table, a curve and a confusion matrix."""

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QProgressBar, QScrollArea, QWidget

from nodeloom.wording import METRIC_TITLES
from nodeloom_app.state.session import Session
from nodeloom_app.views.chart import Chart
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.confusion import MOST_CLASSES, Confusion
from nodeloom_app.views.score_table import ScoreTable
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import STRETCH, Panel, column, label, push_button, row, set_elided

_ABOUT = (
    "Some labels are hidden, and a classifier predicts them from the vectors. This compares the "
    "kept runs and the model in the form. MMDW trains anew for each split, on known labels alone."
)
_OUTDATED = "Runs were deleted or trained on since these scores. Evaluate again to update them."


class EvaluationPanel(Panel):
    def __init__(self, session: Session, commands: Commands, theme: Theme) -> None:
        super().__init__("stage")
        self._session, self._evaluator, self._theme = session, session.evaluator, theme
        self._drawn: object = None
        self.shares, self.repeats = QLineEdit("10, 50, 90"), QLineEdit("5")
        self.score = QComboBox()
        self.score.addItems(list(METRIC_TITLES.values()))
        self.score.activated.connect(self._draw)
        fields: dict[str, QWidget] = {
            "Labels known, in %": self.shares,
            "Splits": self.repeats,
            "Score": self.score,
        }
        for (title, field), width in zip(fields.items(), (150, 64, 120), strict=True):
            field.setAccessibleName(title)
            field.setFixedWidth(width)
        self._start, self._cancel = push_button("primary", "Evaluate"), push_button("", "Cancel")
        for button in (self._start, self._cancel):
            button.setText(button.accessibleName())
            button.setFixedWidth(110)
        for signal in (self._start.clicked, self.shares.returnPressed, self.repeats.returnPressed):
            signal.connect(lambda: session.evaluate(self.shares.text(), self.repeats.text()))
        self._cancel.clicked.connect(self._evaluator.cancel)
        self._doing, self._bar = label(role="muted"), QProgressBar(textVisible=False, maximum=1000)
        controls = row(
            *(column(label(title, "muted"), field, spacing=5) for title, field in fields.items()),
            column(STRETCH, self._start, self._cancel, spacing=0),
            column(STRETCH, self._doing, self._bar, 4, spacing=6),
            spacing=12,
        )
        controls.setStretch(4, 1)

        self.table, self.confusion = ScoreTable(theme), Confusion(theme)
        self.table.currentCellChanged.connect(self._draw_confusion)
        self.curve = Chart(theme, lambda value: f"{value:.0%}", "canvas")
        self._curve_title, self._confusion_title = label(role="heading"), label(role="heading")
        self._confusion_about, self._notes = label(role="muted"), label(role="muted", wrap=True)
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
        # Scrolled, or many runs would make the window taller than a small screen.
        self._results, scrolled = QScrollArea(widgetResizable=True), Panel("scrolled")
        self._results.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.outdated = label(_OUTDATED, "accent", wrap=True)
        scrolled.setLayout(column(self.outdated, self.table, charts, self._notes, spacing=16))
        self._results.setWidget(scrolled)
        self._hint = label(
            "Press Evaluate to see how well the vectors tell the classes apart", "lead"
        )
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)

        top = row(label("Node classification", "headline"), STRETCH, commands.button("map"))
        heading = column(top, label(_ABOUT, "muted", wrap=True), spacing=4)
        page = column(heading, controls, self._results, self._hint, spacing=16, margins=(28, 20))
        page.setStretch(2, 100)
        page.setStretch(3, 100)
        self.setLayout(page)
        session.changed.connect(self._refresh)
        self._evaluator.progressed.connect(self._show_progress)
        theme.changed.connect(self._draw)

    def _refresh(self) -> None:
        result, busy = self._evaluator.result, self._evaluator.step is not None
        self._start.setVisible(not busy)
        self._start.setEnabled(self._session.is_idle)
        for widget in (self._cancel, self._doing, self._bar):
            widget.setVisible(busy)
        self._results.setVisible(result is not None)
        self.outdated.setVisible(not self._evaluator.is_of(self._session.trainer.runs))
        self._hint.setVisible(result is None)
        self._hint.setEnabled(not busy)
        self._show_progress()
        if result is not self._drawn:
            if result and self._drawn is None:
                # With several labels a node, few nodes have every one right.
                self.score.setCurrentIndex(result.several_labels)
            self._drawn = result
            self._draw()
            if result:
                self.table.setCurrentCell(0, 1 + len(result.shares) // 2)

    def _show_progress(self) -> None:
        if step := self._evaluator.step:
            set_elided(self._doing, step.doing, 300)
            self._bar.setValue(int(1000 * step.fraction))

    def _draw(self) -> None:
        result, metric = self._evaluator.result, list(METRIC_TITLES)[self.score.currentIndex()]
        if result is None:
            return
        self.table.show_scores(result, metric)
        self._curve_title.setText(self.score.currentText().upper())
        self._notes.setText(" ".join(result.notes))
        self._notes.setVisible(bool(result.notes))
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
        self._draw_confusion()

    def _draw_confusion(self) -> None:
        if result := self._evaluator.result:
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
