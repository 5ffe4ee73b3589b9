"""What the evaluation pages share: heading, options, progress bar and the table of scores."""

from collections.abc import Mapping
from html import escape
from itertools import cycle
from typing import Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QComboBox,
    QLayout,
    QLineEdit,
    QProgressBar,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from nodeloom.evaluation.results import Results
from nodeloom.network.network import Network
from nodeloom_app.state.explore.evaluation import EvaluationController, EvaluationTask
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.lists import style_table
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    named,
    push_button,
    row,
    scrolling,
    set_elided,
)

R = TypeVar("R", bound=Results)
ROW_HEIGHT, _HEADER_AND_FRAME = 30, 56
# The hues of a warm and a green grey, which keep a third and a fourth baseline apart.
_TINTS = 30, 140
_OUTDATED = "Runs were deleted or trained on since these scores. Evaluate again to update them."


class ReadOnlyTable(QTableWidget):
    """A table whose cells show their whole text as tooltips."""

    def __init__(self, name: str, selectable: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        style_table(self, ROW_HEIGHT)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        modes = self.SelectionMode
        self.setSelectionMode(modes.SingleSelection if selectable else modes.NoSelection)
        self.horizontalHeader().setDefaultSectionSize(112)
        self.horizontalHeader().setMinimumSectionSize(112)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)

    def reset_to(self, n_rows: int, titles: list[str]) -> None:
        self.setRowCount(n_rows)
        self.setColumnCount(len(titles))
        for index, title in enumerate(titles):
            self.setHorizontalHeaderItem(index, _item(title, index))

    def fit_rows(self, n_rows: int) -> None:
        """Be as tall as this many rows. Any more are reached by scrolling."""
        self.setFixedHeight(ROW_HEIGHT * n_rows + _HEADER_AND_FRAME)

    def put(self, row: int, column: int, text: str, bold: bool = False) -> QTableWidgetItem:
        item, font = _item(text, column), self.font()
        font.setBold(bold)
        item.setFont(font)
        self.setItem(row, column, item)
        return item


def _item(text: str, column: int) -> QTableWidgetItem:
    item, flags = QTableWidgetItem(text), Qt.AlignmentFlag
    item.setToolTip(f"<p>{escape(text)}</p>" if text else "")
    item.setTextAlignment(flags.AlignCenter if column else flags.AlignLeft | flags.AlignVCenter)
    return item


def method_title(result: Results, model: str) -> str:
    """Start a baseline's name with a capital. A run keeps its own."""
    return model[0].upper() + model[1:] if model in result.baselines else model


class ScorePanel(Panel, Generic[R]):
    """An evaluation page. A subclass calls `arrange`, and implements the four methods below."""

    def __init__(
        self, workspace: Workspace, evaluator: EvaluationController[R], theme: Theme
    ) -> None:
        super().__init__("stage")
        self._workspace, self._evaluator, self._theme = workspace, evaluator, theme
        self.score = QComboBox()
        self.score.activated.connect(self.redraw)
        theme.changed.connect(self.redraw)
        self._drawn: object = None
        self._start = push_button("primary", "Evaluate", "Evaluate")
        self._cancel = push_button("", "Cancel", "Cancel")
        for button in (self._start, self._cancel):
            button.setFixedWidth(110)
        self._start.clicked.connect(self.start)
        self._cancel.clicked.connect(evaluator.cancel)
        self._status, self._bar = label(role="muted"), QProgressBar(textVisible=False, maximum=1000)
        self.outdated = label(_OUTDATED, "accent", wrap=True)
        self.notes = label(role="muted", wrap=True)
        self._hint = label(role="lead")
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        workspace.changed.connect(self.refresh)
        evaluator.progressed.connect(self._show_progress)

    def start(self) -> None:
        raise NotImplementedError

    def headings(self, network: Network) -> tuple[str, str]:
        """Return the page's title and description."""
        raise NotImplementedError

    def choose_metric(self, result: R, is_first: bool) -> None:
        """Set the `score` box up for a new result."""
        raise NotImplementedError

    def draw(self, result: R) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        if result := self._evaluator.result:
            self.draw(result)

    def method_colours(self, result: R) -> list[QColor]:
        """Return a colour for each of `result.models`. The baselines take shades of grey."""
        colours = cycle(map(QColor, self._theme.values["classes"]))
        muted, faint = self._theme.colour("muted"), self._theme.colour("faint")
        greys = cycle(
            [muted, faint, *(QColor.fromHsl(hue, 50, muted.lightness()) for hue in _TINTS)]
        )
        return [next(greys if model in result.baselines else colours) for model in result.models]

    def evaluate(self, task: EvaluationTask[R]) -> None:
        self._workspace.evaluate(self._evaluator, task)

    def arrange(
        self,
        hint: str,
        fields: Mapping[str, tuple[QWidget, int]],
        *results: QWidget | QLayout,
        fills: bool = True,
    ) -> None:
        """Lay out the page. `hint` stands in for the results, and `fields` come with widths.

        `fills` says that the results grow with the window.
        """
        labelled = []
        for title, (field, width) in fields.items():
            named(field, title).setFixedWidth(width)
            labelled.append(column(label(title, "muted"), field, spacing=5))
            if isinstance(field, QLineEdit):
                field.returnPressed.connect(self.start)
        buttons = column(STRETCH, self._start, self._cancel, spacing=0)
        progress = column(STRETCH, self._status, self._bar, 4, spacing=6)
        controls = row(*labelled, buttons, progress, spacing=12)
        controls.setStretch(len(fields) + 1, 1)
        content = column(self.outdated, *results, self.notes, spacing=16)
        if not fills:
            content.addStretch(1)
        scrolled = Panel("scrolled", layout=content)
        # Scrolled, or many runs would make the window taller than a small screen.
        self._results = scrolling(scrolled, sideways=True)
        self._hint.setText(hint)
        self.title, self.about = label(role="headline"), label(role="muted", wrap=True)
        heading = column(self.title, self.about, spacing=4)
        parts = heading, controls, self._results, self._hint
        self.setLayout(column(*parts, spacing=16, margins=(28, 20), stretch=[0, 0, 100, 100]))

    def refresh(self) -> None:
        if document := self._workspace.document:
            title, about = self.headings(document.network)
            self.title.setText(title)
            self.about.setText(about)
        result, busy = self._evaluator.result, self._evaluator.step is not None
        self._start.setVisible(not busy)
        self._start.setEnabled(self._workspace.is_idle)
        for widget in (self._cancel, self._status, self._bar):
            widget.setVisible(busy)
        self._results.setVisible(result is not None)
        self.outdated.setVisible(self._evaluator.is_outdated(self._workspace.trainer.runs))
        self._hint.setVisible(result is None)
        self._hint.setEnabled(not busy)
        self._show_progress()
        before, self._drawn = self._drawn, result
        if result and result is not before:
            self.notes.setText(" ".join(result.notes))
            self.notes.setVisible(bool(result.notes))
            self.choose_metric(result, is_first=before is None)
            self.draw(result)

    def _show_progress(self) -> None:
        if step := self._evaluator.step:
            set_elided(self._status, step.activity, 240)
            self._bar.setValue(int(1000 * step.fraction))
