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


class QuietTable(QTableWidget):
    """A table to read, whose cells show their whole text as tooltips."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultSectionSize(112)
        self.horizontalHeader().setMinimumSectionSize(112)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)

    def start_with(self, n_rows: int, titles: list[str]) -> None:
        self.setRowCount(n_rows)
        self.setColumnCount(len(titles))
        for column, title in enumerate(titles):
            self.setHorizontalHeaderItem(column, _item(title, column))

    def put(self, row: int, column: int, text: str, bold: bool = False) -> QTableWidgetItem:
        item, font = _item(text, column), self.font()
        font.setBold(bold)
        item.setFont(font)
        self.setItem(row, column, item)
        return item


class ScoreTable(QuietTable):
    """The best score of each column is bold. The current cell picks the confusion matrix."""

    def __init__(self, theme: Theme) -> None:
        super().__init__("Scores")
        self._theme = theme

    def show_scores(self, result: "Classification", metric: str) -> None:
        self.start_with(
            len(result.models), ["", *(f"{share:.0%} known" for share in result.shares)]
        )
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setFixedHeight(_ROW_HEIGHT * min(len(result.models), 7) + 56)
        colours = self._theme.model_colours(len(result.models))
        for row, model in enumerate(result.models):
            self.put(row, 0, model[0].upper() + model[1:]).setIcon(dot(colours[row]))
        for column, share in enumerate(result.shares, 1):
            outcomes = [result.outcome(model, share) for model in result.models]
            best = max(getattr(each.mean, metric) for each in outcomes)
            for row, outcome in enumerate(outcomes):
                self.put(row, column, outcome.text(metric), getattr(outcome.mean, metric) == best)


def _item(text: str, column: int) -> QTableWidgetItem:
    item, flags = QTableWidgetItem(text), Qt.AlignmentFlag
    item.setToolTip(f"<p>{escape(text)}</p>" if text else "")
    item.setTextAlignment(flags.AlignCenter if column else flags.AlignLeft | flags.AlignVCenter)
    return item
