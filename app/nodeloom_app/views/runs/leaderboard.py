"""The leaderboard of a search for the best model, beside the baselines."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QProgressBar,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from nodeloom.auto.leaderboard import GOAL_TITLES, Entry, Leaderboard
from nodeloom.utils.text import duration
from nodeloom_app.state.runs.trainer import Phase
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.lists import Index, Role, style_table, tooltip
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    named,
    push_button,
    row,
    set_elided,
    throttled,
)

_NAME, _STATUS, _SCORE, _BAR, _TIME = range(5)
_ROW_HEIGHT, _BAR_HEIGHT = 30, 8


class _BarDelegate(QStyledItemDelegate):
    """Draws a cell's user data, from 0 to 1, as a bar in the cell's text colour."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        bar = QRectF(0, 0, (option.rect.width() - 20) * index.data(Role.UserRole), _BAR_HEIGHT)
        bar.translate(option.rect.left() + 10, option.rect.center().y() - _BAR_HEIGHT / 2 + 1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(index.data(Role.ForegroundRole))
        painter.drawRoundedRect(bar, 3, 3)
        painter.restore()


class LeaderboardPanel(Panel):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__("stage")
        self._workspace, self._theme = workspace, theme
        self._entries: tuple[Entry, ...] = ()
        self._drawn: object = None
        self.title, self.about = label(role="headline"), label(role="muted", wrap=True)
        self.status, self._time = label(), label(role="muted")
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self.table = _table()
        self.table.itemSelectionChanged.connect(self._refresh)
        self.notes = label(role="muted", wrap=True)
        self._use = push_button("", "Use these settings", "Use these settings")
        self._use.setToolTip("Put the selected row's model and settings in the form")
        self._use.clicked.connect(self._fill_form)
        heading = column(self.title, self.about, spacing=4)
        progress = column(row(self.status, STRETCH, self._time), self._bar, spacing=6)
        footer = row(self.notes, column(self._use, STRETCH), spacing=24, stretch=[1])
        parts = heading, progress, self.table, footer
        self.setLayout(column(*parts, spacing=16, margins=(28, 20), stretch=[0, 0, 1]))
        workspace.trainer.progressed.connect(throttled(self, 200, self._refresh))
        workspace.changed.connect(self._refresh)
        theme.changed.connect(self._refresh)

    @property
    def _selected(self) -> Entry | None:
        rows = self.table.selectionModel().selectedRows()
        return self._entries[rows[0].row()] if rows else None

    def _refresh(self) -> None:
        trainer = self._workspace.trainer
        if (board := trainer.leaderboard) is None:
            return
        is_searching = trainer.phase is Phase.SEARCHING
        self.title.setText(f"The best model to {GOAL_TITLES[board.goal].lower()}")
        measure = f"{board.metric} on {board.validation}. " * bool(board.validation)
        self.about.setText(f"{measure}Baselines are simple methods that need no vectors.")
        if is_searching:
            status = board.activity
            self._time.setText(f"{duration(board.seconds)} of {duration(board.budget)}")
        else:
            status = f"Chose {board.chosen.name}" if board.chosen else "No trial was finished"
            self._time.setText(f"Searched for {duration(board.seconds)}")
        set_elided(self.status, status, 460)
        self._bar.setVisible(is_searching)
        self._bar.setValue(int(1000 * board.fraction))
        advice = ["Stop ends the search, and trains the best so far."] * is_searching
        self.notes.setText(" ".join([*board.notes, *advice]))
        if (drawn := (board.entries, board.chosen, is_searching, self._theme.name)) != self._drawn:
            self._drawn = drawn
            self._draw(board, "best so far" if is_searching else "chosen")
        self._use.setEnabled(bool(self._selected and self._selected.model))

    def _draw(self, board: Leaderboard, chosen_status: str) -> None:
        table, selected = self.table, self._selected
        table.clearSelection()
        self._entries = board.entries
        table.setRowCount(len(board.entries))
        table.setHorizontalHeaderLabels(["Method", "", board.metric, "", "Time"])
        highest = max((entry.value for entry in board.entries), default=0) or 1
        for index, entry in enumerate(board.entries):
            is_chosen = entry == board.chosen
            status = chosen_status if is_chosen else "baseline" * (not entry.model)
            cells = entry.name, status, board.format(entry), "", duration(entry.seconds)
            ink = "accent_text" if is_chosen else "text" if entry.model else "muted"
            inks = {_BAR: "accent" if is_chosen else "other" if entry.model else "unlabelled"}
            for position, text in enumerate(cells):
                item, font = QTableWidgetItem(text), table.font()
                font.setBold(is_chosen and position in (_NAME, _SCORE))
                item.setFont(font)
                item.setForeground(self._theme.colour(inks.get(position, ink)))
                item.setData(Role.UserRole, entry.value / highest)
                item.setToolTip(tooltip(f"{entry.name}\n{cells[_SCORE]} (standard error)"))
                table.setItem(index, position, item)
        if selected in board.entries:
            table.selectRow(board.entries.index(selected))

    def _fill_form(self) -> None:
        if (entry := self._selected) and entry.model:
            self._workspace.form.fill(entry.model, entry.settings)


def _table() -> QTableWidget:
    table = named(QTableWidget(0, _TIME + 1), "Leaderboard")
    table.setObjectName("leaderboard")
    style_table(table, _ROW_HEIGHT)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    table.setItemDelegateForColumn(_BAR, _BarDelegate(table))
    table.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
    for position, width in {_STATUS: 100, _SCORE: 130, _BAR: 170, _TIME: 80}.items():
        table.setColumnWidth(position, width)
    return table
