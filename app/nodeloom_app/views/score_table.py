"""Scores as a table: a row for each model, and a column for each share of known labels."""

from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import dot

if TYPE_CHECKING:
    from nodeloom.evaluation.results import Classification

_ROW_HEIGHT = 30


class ScoreTable(QTableWidget):
    """The best score of each column is bold. The current cell picks the confusion matrix."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.setAccessibleName("Scores")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultSectionSize(112)

    def show_scores(self, result: "Classification", metric: str) -> None:
        self.setRowCount(len(result.models))
        self.setColumnCount(1 + len(result.shares))
        self.setHorizontalHeaderLabels(["", *(f"{share:.0%} known" for share in result.shares)])
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setMinimumSectionSize(112)
        self.setFixedHeight(_ROW_HEIGHT * min(len(result.models), 7) + 56)
        for row, (model, colour) in enumerate(
            zip(result.models, self._theme.model_colours(len(result.models)), strict=True)
        ):
            name = QTableWidgetItem(dot(colour), model[0].upper() + model[1:])
            name.setToolTip(f"<p>{escape(name.text())}</p>")
            self.setItem(row, 0, name)
        for column, share in enumerate(result.shares, 1):
            outcomes = [result.outcome(model, share) for model in result.models]
            best = max(getattr(each.mean, metric) for each in outcomes)
            for row, outcome in enumerate(outcomes):
                item, font = QTableWidgetItem(outcome.text(metric)), self.font()
                font.setBold(getattr(outcome.mean, metric) == best)
                item.setFont(font)
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                self.setItem(row, column, item)
