"""Two-column lists with a name and a value in each row. Only the visible rows are ever read."""

from collections.abc import Callable, Container, Sequence
from html import escape
from typing import Any, TypeAlias

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QFocusEvent, QFont, QIcon, QKeyEvent, QKeySequence, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from nodeloom_app.views.common.widgets import wrap_lines

Index: TypeAlias = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
# The two cells of a row, and its tooltip.
RowTexts: TypeAlias = tuple[str, str, str]

ROW_HEIGHT = 22
# More rows than a list ever has in view.
_N_WRAPPED = 30
_CELL_PADDING, _SCROLL_BAR = 7, 8


def one_line(text: str) -> str:
    return " ".join(text[:300].split())


def tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{escape(text[:1500])}</p>"


def style_table(table: QTableView, row_height: int = ROW_HEIGHT + 2) -> None:
    """Give a table rows of one line, no grid and no row numbers, and let Tab leave it."""
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    header, row_header = table.horizontalHeader(), table.verticalHeader()
    row_header.hide()
    row_header.setMinimumSectionSize(0)
    row_header.setDefaultSectionSize(row_height)
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    header.setHighlightSections(False)


class PairModel(QAbstractTableModel):
    """The model of a `PairList`. The `muted` column is grey, and only as wide as it needs."""

    def __init__(self, muted: int = 1) -> None:
        super().__init__()
        self.muted = muted
        self.show_rows(0, lambda _: ("", "", ""))

    def show_rows(
        self,
        n_rows: int,
        texts: Callable[[int], RowTexts],
        marked: Container[int] = (),
        icon: Callable[[int], QIcon | QPixmap | None] | None = None,
    ) -> None:
        """Replace the rows. `texts` and `icon` are called on demand. `marked` rows are bold."""
        self.beginResetModel()
        self._n_rows, self.texts, self._marked, self._icon = n_rows, texts, marked, icon
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return self._n_rows

    def columnCount(self, parent: Index | None = None) -> int:
        return 2

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row, is_muted = index.row(), index.column() == self.muted
        if role == Role.DisplayRole:
            return one_line(self.texts(row)[index.column()])
        if role == Role.ToolTipRole:
            return tooltip(self.texts(row)[2])
        if role == Role.DecorationRole and index.column() == 0 and self._icon:
            return self._icon(row)
        if role == Role.FontRole and not is_muted and row in self._marked:
            font = QFont()
            font.setBold(True)
            return font
        if role == Role.ForegroundRole and is_muted:
            return QApplication.palette().placeholderText()
        if role == Role.TextAlignmentRole and is_muted and self.muted:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None


class WrappingDelegate(QStyledItemDelegate):
    """Wraps a cell's text between words, or within one that is wider than the column."""

    def __init__(self, table: "PairList") -> None:
        super().__init__(table)
        self._table = table

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        icon = 0 if option.icon.isNull() else option.decorationSize.width() + _CELL_PADDING
        table, room = self._table, self._table.columnWidth(index.column())
        if index.column() != table.pairs.muted:
            # The same with and without a scroll bar, which depends on the wrapping in its turn.
            room = table.width() - table.columnWidth(table.pairs.muted) - _SCROLL_BAR
        lines = wrap_lines(option.text, option.font, max(room - icon - _CELL_PADDING, 40))
        option.text = "\u2028".join(line for line, _ in lines)
        option.features &= ~QStyleOptionViewItem.ViewItemFeature.WrapText

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        cell = QStyleOptionViewItem(option)
        self.initStyleOption(cell, index)
        return QSize(0, ROW_HEIGHT + cell.text.count("\u2028") * cell.fontMetrics.height())


class PairList(QTableView):
    """As tall as its rows, up to `max_rows` of them. A longer list scrolls. Long text wraps."""

    chosen = Signal(int)

    def __init__(self, name: str, max_rows: int = 10, muted: int = 1) -> None:
        super().__init__()
        self.pairs, self._max_rows = PairModel(muted), max_rows
        self.setObjectName("rows")
        self.setAccessibleName(name)
        self.setModel(self.pairs)
        style_table(self, ROW_HEIGHT)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setItemDelegate(WrappingDelegate(self))
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header = self.horizontalHeader()
        header.hide()
        header.setMinimumSectionSize(0)
        header.setSectionResizeMode(1 - muted, QHeaderView.ResizeMode.Stretch)
        self.clicked.connect(lambda index: self.chosen.emit(index.row()))
        self.pairs.modelReset.connect(self._fit)
        self.verticalScrollBar().valueChanged.connect(self._wrap_rows)
        self._fit()

    def step(self, by: int) -> None:
        """Move the selection, on behalf of a text field that keeps the keyboard focus."""
        if n_rows := self.pairs.rowCount():
            self.selectRow((self.currentIndex().row() + by) % n_rows)

    def sizeHint(self) -> QSize:
        return QSize(130, self.maximumHeight())

    def minimumSizeHint(self) -> QSize:
        return QSize(60, min(self.maximumHeight(), 5 * ROW_HEIGHT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._wrap_rows()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.currentIndex().row()
        if row >= 0 and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.chosen.emit(row)
        elif row >= 0 and event.matches(QKeySequence.StandardKey.Copy):
            QApplication.clipboard().setText(self.pairs.texts(row)[1 - self.pairs.muted])
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() != Qt.FocusReason.MouseFocusReason:
            self.selectRow(max(self.currentIndex().row(), 0))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.clearSelection()

    def keyboardSearch(self, search: str) -> None:
        """Do nothing, since Qt's search would read every row."""

    def _fit(self) -> None:
        n_rows, muted = self.pairs.rowCount(), self.pairs.muted
        self.ensurePolished()
        self.scrollToTop()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if n_rows else Qt.FocusPolicy.NoFocus)
        cells = (one_line(self.pairs.texts(row)[muted]) for row in range(min(n_rows, 30)))
        widest = max(map(self.fontMetrics().horizontalAdvance, cells), default=0)
        # Hidden rather than of zero width, which a change of theme would reset.
        self.setColumnHidden(muted, not widest)
        self.setColumnWidth(muted, min(widest + 10, 140))
        self._wrap_rows()
        if self.hasFocus():
            self.selectRow(0)

    def _wrap_rows(self) -> None:
        """Make the rows in view as tall as their text."""
        n_rows, first = self.pairs.rowCount(), max(self.rowAt(0), 0)
        for row in range(first, min(first + _N_WRAPPED, n_rows)):
            self.setRowHeight(row, self.sizeHintForRow(row))
        height = sum(map(self.rowHeight, range(min(n_rows, self._max_rows))))
        self.setMaximumHeight(min(height, 2 * self._max_rows * ROW_HEIGHT))
        self.updateGeometry()


class TextPairList(PairList):
    """A `PairList` of ready-made rows: two cells and a tooltip each."""

    @property
    def lines(self) -> list[tuple[str, str]]:
        return [self.pairs.texts(row)[:2] for row in range(self.pairs.rowCount())]

    def show_rows(self, rows: Sequence[RowTexts]) -> None:
        self.pairs.show_rows(len(rows), rows.__getitem__)
        self.setVisible(bool(rows))
