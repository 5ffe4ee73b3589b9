"""The sortable node table, which shares the selection and the filter with the map."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from nodeloom.columns.catalogue import column_info
from nodeloom_app.state.explore.node_table import NodeTableController
from nodeloom_app.views.common.lists import Index, Role, one_line, style_table, tooltip

_Modifier = Qt.KeyboardModifier
_SHIFT, _CONTROL = _Modifier.ShiftModifier, _Modifier.ControlModifier
_COLUMNS_MEASURED = 30


class NodeTable(QTableView):
    """Paints the shared selection itself, since Qt's ranges are slow for scattered rows."""

    def __init__(self, state: NodeTableController) -> None:
        super().__init__()
        self._state = state
        self._anchor = 0
        self._pending_row: int | None = None
        self._model = _Model(self, self._state)
        self.setObjectName("nodes")
        self.setAccessibleName("Nodes")
        self.setAccessibleDescription("Arrows, Shift and Space select. S sorts by the column.")
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self, self._state))
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        style_table(self)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().sectionClicked.connect(self._sort)
        self._state.reset.connect(self._reset)
        self._state.moved.connect(self._moved)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._moved(self._pending_row)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        row = self.rowAt(int(event.position().y()))
        if row >= 0 and event.button() == Qt.MouseButton.LeftButton:
            self._select_row(row, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        row = self.rowAt(int(event.position().y()))
        if event.buttons() & Qt.MouseButton.LeftButton and row not in (-1, self._row()):
            self.setCurrentIndex(self._model.index(row, max(self.currentIndex().column(), 0)))
            self._select_row(row, event.modifiers() | _SHIFT)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before, key, modifiers = self._row(), event.key(), event.modifiers()
        if before >= 0 and key == Qt.Key.Key_Space:
            self._select_row(before, _CONTROL)
        elif before >= 0 and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._select_row(before, _Modifier.NoModifier)
        elif event.matches(QKeySequence.StandardKey.Copy):
            self._state.copy()
        elif before >= 0 and key == Qt.Key.Key_S:
            self._sort(self.currentIndex().column())
        else:
            super().keyPressEvent(event)
            # Ctrl+arrows move the cursor without selecting, so that Space can add a row.
            moves_only = modifiers & _CONTROL and not modifiers & _SHIFT
            if self._row() not in (-1, before) and not moves_only:
                self._select_row(self._row(), modifiers & _SHIFT)

    def keyboardSearch(self, search: str) -> None:
        """Disabled, since Qt would ask for the text of every row."""

    def _row(self) -> int:
        return self.currentIndex().row()

    def _select_row(self, row: int, modifiers: Qt.KeyboardModifier) -> None:
        extends, keep = bool(modifiers & _SHIFT), bool(modifiers & _CONTROL)
        self._anchor = self._anchor if extends else row
        self._state.select_rows(self._anchor, row, keep, toggle=keep and not extends)

    def _sort(self, column: int) -> None:
        self._state.sort(self._model.keys[column])
        self.horizontalHeader().viewport().update()

    def _reset(self) -> None:
        state, model = self._state, self._model
        shape = [shown.key for shown in state.columns], len(state.rows)
        if shape != (model.keys, model.n_rows):
            is_same_rows, top = shape[1] == model.n_rows, self.verticalScrollBar().value()
            model.beginResetModel()
            model.keys, model.n_rows = shape
            model.endResetModel()
            if is_same_rows:
                self.verticalScrollBar().setValue(top)
            else:
                self._anchor, self._pending_row = 0, None
            sample = state.rows[np.linspace(0, model.n_rows - 1, min(model.n_rows, 40)).astype(int)]
            for at, shown in enumerate(state.columns[:_COLUMNS_MEASURED]):
                cells = map(shown.column.text, sample) if shown.column else ()
                texts = [f"{shown.name}    ", *map(one_line, cells)]
                widest = max(map(self.fontMetrics().horizontalAdvance, texts))
                self.setColumnWidth(at, min(max(widest + 34, 90), 320))
        self.horizontalHeader().viewport().update()
        self.viewport().update()

    def _moved(self, row: int | None) -> None:
        # A hidden table does not know its height, so it scrolls once it is shown.
        self._pending_row = None if self.isVisible() else row
        if row is not None and self.isVisible():
            index = self._model.index(row, max(self.currentIndex().column(), 0))
            self._anchor = row
            self.setCurrentIndex(index)
            self.scrollTo(index)
        self.viewport().update()


class _Model(QAbstractTableModel):
    def __init__(self, parent: NodeTable, state: NodeTableController) -> None:
        super().__init__(parent)
        self._state = state
        self.keys: list[str] = []
        self.n_rows = 0

    def rowCount(self, parent: Index | None = None) -> int:
        return self.n_rows

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.keys)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self._state.columns):
            return None
        shown, (sorted_by, descending) = (
            self._state.columns[section],
            self._state.sorting or ("", 0),
        )
        if role == Role.DisplayRole:
            return one_line(shown.name) + ("  ↓" if descending else "  ↑") * (
                shown.key == sorted_by
            )
        about = [column_info(shown.key).meaning, *(shown.column.notes if shown.column else ())]
        return tooltip(" ".join(about)) if role == Role.ToolTipRole and any(about) else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        state = self._state
        column = state.columns[index.column()].column
        text = column.text(state.rows[index.row()]) if column else "…"
        return one_line(text) if role == Role.DisplayRole else text and tooltip(text)


class _Delegate(QStyledItemDelegate):
    def __init__(self, parent: NodeTable, state: NodeTableController) -> None:
        super().__init__(parent)
        self._state = state

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if self._state.selected[self._state.rows[index.row()]]:
            option.state |= QStyle.StateFlag.State_Selected
