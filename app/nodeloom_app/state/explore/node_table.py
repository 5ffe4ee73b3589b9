"""The node table's columns and row order. Sorting runs in the background."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.columns.catalogue import ATTRIBUTE
from nodeloom.columns.column import Column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.drawing.style import NO_NODES
from nodeloom.errors import ExportError
from nodeloom.network.attributes import name_attributes
from nodeloom.utils.arrays import Indices
from nodeloom.utils.text import count
from nodeloom_app.state.controller import Controller, Notice, error_notice
from nodeloom_app.state.explore.columns import ColumnController
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.workers.worker import Work, Worker

# (column key, descending), or None for the order in the file.
Sorting: TypeAlias = tuple[str, bool] | None
# Beside the attributes, the built-in columns that show until the user hides them.
_SHOWN = "id", "type", "label", "prediction", "confidence", "degree", "cluster"
# The GUI thread hands the clipboard its text, which takes a while.
_MAX_COPIED_CELLS = 500_000


@dataclass(frozen=True)
class TableColumn:
    """`column` is None while a measure is being computed."""

    key: str
    name: str
    column: Column | None


@dataclass(frozen=True, eq=False)
class _Sorted:
    columns: list[TableColumn]
    # The column that gave the `order`, and whether that is descending.
    by: tuple[Column, bool] | None
    order: Indices


class NodeTableController(Controller):
    """`rows` are the visible nodes in display order, and `selected` masks the selected nodes.

    A multiple selection made elsewhere is pinned to the top. Selecting in the table moves no row.
    """

    # The nodes or the columns have changed.
    reset = Signal()
    # The order or the selection has changed. Carries the row to scroll to, or None.
    moved = Signal(object)
    # Carries the text for the clipboard.
    copied = Signal(str)

    def __init__(self, parent: QObject, selection: Selection, columns: ColumnController) -> None:
        super().__init__(parent)
        self.source: NodeColumns | None = None
        self.columns: list[TableColumn] = []
        self.sorting: Sorting = None
        self.is_current = True
        self.rows = NO_NODES
        self.selected = np.empty(0, bool)
        self._selection, self._selecting, self._pinned = selection, False, False
        self._sorted = _Sorted([], None, NO_NODES)
        self._all_columns, self._copier = columns, Worker(self, super()._fail)
        # By key, whether the user chose to show or to hide a column.
        self._choices: dict[str, bool] = {}
        columns.changed.connect(self._follow_columns)
        selection.changed.connect(self._follow_selection)
        selection.visibility_changed.connect(self._follow_visibility)

    @property
    def keys(self) -> list[str]:
        """The columns to show. Most attributes come last, so they push nothing out of sight."""
        if self.source is None:
            return []
        first = [
            "id",
            "type",
            *(ATTRIBUTE + n for n in name_attributes(self.source.network.nodes)[:1]),
        ]
        first += ["label", "prediction", "confidence", "degree"]
        first += [
            key for key in self._choices if not key.startswith(ATTRIBUTE) and key != "cluster"
        ]
        return [
            key
            for key in dict.fromkeys([*first, *self.source.names])
            if key in self.source.names
            and self._choices.get(key, key in _SHOWN or key.startswith(ATTRIBUTE))
        ]

    def show_column(self, key: str, is_shown: bool = True) -> None:
        self._choices[key] = is_shown
        self._request_sort()

    def sort(self, key: str) -> None:
        """Cycle a column's sorting: ascending, descending, and the order in the file."""
        name, descending = self.sorting or (None, False)
        self.sorting = (key, False) if name != key else None if descending else (key, True)
        self._request_sort()

    def select_rows(self, first: int, last: int, keep: bool = False, toggle: bool = False) -> None:
        """Select a range of rows: alone, or with `keep` in addition to the selection."""
        selected = self.selected.copy() if keep else np.zeros_like(self.selected)
        nodes = self.rows[min(first, last) : max(first, last) + 1]
        selected[nodes] = ~self.selected[nodes] if toggle else True
        self._selecting = True
        reveal = not keep and first == last
        self._selection.select(np.flatnonzero(selected).astype(np.int32), reveal)
        self._selecting = False

    def copy(self) -> None:
        """Copy the selected rows, or without a selection all that are listed, with the header."""
        rows = self.rows[self.selected[self.rows]] if self.selected.any() else self.rows
        keys = [shown.key for shown in self.columns if shown.column]
        if len(rows) * len(keys) > _MAX_COPIED_CELLS:
            text = f"{count(len(rows), 'row')} are too many to copy. Select fewer, or export them."
            self.notified.emit(error_notice(ExportError(text)))
        elif self.source and keys:
            self._copier.start(_copy(self.source, keys, rows), self._receive_copy)

    def _receive_copy(self, item: tuple[str, int] | float) -> None:
        if isinstance(item, tuple):
            self.copied.emit(item[0])
            self.notified.emit(Notice(f"Copied {count(item[1], 'row')}."))

    def _follow_columns(self) -> None:
        old, new = self.source, self._all_columns.current
        assert new
        self.source = new
        if not (old and old.network.nodes.ids is new.network.nodes.ids):
            self.columns, self.sorting, self._choices = [], None, {}
            self.rows, self._sorted = NO_NODES, _Sorted([], None, NO_NODES)
            self.selected = np.zeros(new.network.n_nodes, bool)
            self.selected[self._selection.nodes] = True
            self.reset.emit()
        self._request_sort()

    def _request_sort(self) -> None:
        if self.source:
            self.is_current, keys = False, self.keys
            self._all_columns.want(self, keys)
            self._worker.start(_sort(self.source, keys, self.sorting, self._sorted), self._receive)

    def _receive(self, item: _Sorted | float) -> None:
        if not isinstance(item, _Sorted):
            return
        is_new, is_reordered = item.columns != self.columns, item.by != self._sorted.by
        self.columns, self._sorted, self.is_current = item.columns, item, True
        if is_reordered or not len(self.rows):
            self._arrange()
        if is_new:
            self.reset.emit()
        if is_reordered:
            self.moved.emit(0)

    def _follow_selection(self) -> None:
        nodes = self._selection.nodes
        self.selected = np.zeros_like(self.selected)
        self.selected[nodes] = True
        self._pinned = len(nodes) > 1 and not self._selecting
        if self._selecting or not len(self._sorted.order):
            self.moved.emit(None)
        else:
            self._arrange()
            # A node that was selected by name may be filtered out, and so have no row.
            listed = np.flatnonzero(self.selected.take(self.rows))
            self.moved.emit(int(listed[0]) if len(listed) else None)

    def _follow_visibility(self) -> None:
        self._arrange()
        self.reset.emit()
        self._follow_selection()

    def _arrange(self) -> None:
        self.rows = order = self._selection.only_visible(self._sorted.order)
        if self._pinned:
            first = self.selected.take(order)
            self.rows = np.concatenate([order.compress(first), order.compress(~first)])

    def _fail(self, error: Exception) -> None:
        self.is_current = True
        super()._fail(error)


def _sort(source: NodeColumns, keys: list[str], sorting: Sorting, last: _Sorted) -> Work:
    ready = yield from source.compute_all(filter(source.is_ready, keys))
    columns = [TableColumn(key, source.names[key], ready.get(key)) for key in keys]
    by = (ready[sorting[0]], sorting[1]) if sorting and sorting[0] in ready else None
    if by is None:
        yield _Sorted(columns, None, np.arange(source.network.n_nodes, dtype=np.int32))
    else:
        yield _Sorted(columns, by, last.order if by == last.by else by[0].order(by[1]))


def _copy(source: NodeColumns, keys: list[str], rows: Indices) -> Work:
    table = yield from source.table(keys, rows)
    yield table.for_clipboard(), len(rows)
