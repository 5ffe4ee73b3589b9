"""The node table's columns and row order. Sorting runs in the background."""

from typing import TypeAlias

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.drawing.style import NO_NODES
from nodeloom.network.adjacency import degrees
from nodeloom.network.attributes import name_attributes
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.projection.clusters import COLUMN, Clusters
from nodeloom.utils.arrays import Indices, Texts
from nodeloom.utils.text import unique_name
from nodeloom_app.state.controller import RunController
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.workers.worker import Work

Columns: TypeAlias = list[tuple[str, Texts | Indices]]
# (column header, descending), or None for the order in the file.
Sorting: TypeAlias = tuple[str, bool] | None
SortedTable: TypeAlias = tuple[Columns, Sorting, Indices]


class NodeTableController(RunController):
    """`rows` are the visible nodes in display order, and `selected` masks the selected nodes.

    A multiple selection made elsewhere is pinned to the top. Selecting in the table moves no row.
    """

    # The nodes or the columns have changed.
    reset = Signal()
    # The order or the selection has changed. Carries the row to scroll to, or None.
    moved = Signal(object)

    def __init__(self, parent: QObject, selection: Selection) -> None:
        super().__init__(parent)
        self.columns: Columns = []
        self.sorting: Sorting = None
        self.is_current = True
        self.rows = self._order = NO_NODES
        self.selected = np.empty(0, bool)
        self._selection, self._selecting, self._pinned = selection, False, False
        self._sorted: SortedTable = [], None, self._order
        # The column of clusters, and the network that it belongs to.
        self._clusters: Categories | None = None
        self._clustered: Network | None = None
        selection.changed.connect(self._follow_selection)
        selection.visibility_changed.connect(self._follow_visibility)

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        if not (old_network and old_network.nodes.ids is network.nodes.ids):
            self.columns, self.sorting = [], None
            self.rows = self._order = NO_NODES
            self.selected = np.zeros(network.n_nodes, bool)
            self.selected[self._selection.nodes] = True
            self.reset.emit()
        if network is not old_network:
            self._request_sort()

    def sort(self, header: str) -> None:
        """Cycle a column's sorting: ascending, descending, and the order in the file."""
        name, descending = self.sorting or (None, False)
        self.sorting = (header, False) if name != header else None if descending else (header, True)
        self._request_sort(self.columns if self.is_current else None)

    def select_rows(self, first: int, last: int, keep: bool = False, toggle: bool = False) -> None:
        """Select a range of rows: alone, or with `keep` in addition to the selection."""
        selected = self.selected.copy() if keep else np.zeros_like(self.selected)
        nodes = self.rows[min(first, last) : max(first, last) + 1]
        selected[nodes] = ~self.selected[nodes] if toggle else True
        self._selecting = True
        reveal = not keep and first == last
        self._selection.select(np.flatnonzero(selected).astype(np.int32), reveal)
        self._selecting = False

    def show_clusters(self, network: Network | None, clusters: Clusters | None) -> None:
        column = clusters.of_nodes if clusters else None
        if column is not self._clusters:
            self._clusters, self._clustered = column, network
            self._request_sort()

    def _request_sort(self, columns: Columns | None = None) -> None:
        if self.network:
            self.is_current = False
            clusters = self._clusters if self._clustered is self.network else None
            work = _sort(self.network, clusters, columns, self.sorting, self._sorted)
            self._worker.start(work, self._receive)

    def _receive(self, item: SortedTable) -> None:
        is_new = item[0] is not self.columns
        self.columns, self.sorting, self._order = self._sorted = item
        self.is_current = True
        self._arrange()
        if is_new:
            self.reset.emit()
        else:
            self.moved.emit(0)

    def _follow_selection(self) -> None:
        nodes = self._selection.nodes
        self.selected = np.zeros_like(self.selected)
        self.selected[nodes] = True
        self._pinned = len(nodes) > 1 and not self._selecting
        if self._selecting or not len(self._order):
            self.moved.emit(None)
        else:
            self._arrange()
            first = int(np.argmax(self.rows == nodes[0])) if len(nodes) == 1 else 0
            self.moved.emit(first if len(nodes) else None)

    def _follow_visibility(self) -> None:
        self._arrange()
        self.reset.emit()
        self._follow_selection()

    def _arrange(self) -> None:
        self.rows = order = self._selection.only_visible(self._order)
        if self._pinned:
            first = self.selected.take(order)
            self.rows = np.concatenate([order.compress(first), order.compress(~first)])

    def _fail(self, error: Exception) -> None:
        self.is_current = True
        super()._fail(error)


def _sort(
    network: Network,
    clusters: Categories | None,
    columns: Columns | None,
    sorting: Sorting,
    last: SortedTable,
) -> Work:
    from nodeloom.explore.collation import sort_order

    columns = columns or _columns(network, clusters)
    values = dict(columns).get(sorting[0]) if sorting else None
    if sorting is None or values is None:
        yield columns, None, np.arange(network.n_nodes, dtype=np.int32)
    elif sorting == last[1] and values is dict(last[0])[sorting[0]]:
        yield columns, sorting, last[2]
    else:
        yield columns, sorting, sort_order(values, sorting[1])


def _columns(network: Network, clusters: Categories | None) -> Columns:
    nodes = network.nodes
    columns: dict[str, Texts | Indices] = {"id": nodes.ids}
    if nodes.types:
        columns["type"] = nodes.types.texts()
    if network.n_edges:
        columns["degree"] = degrees(network)
    first = [*name_attributes(nodes)[:1], nodes.labels and nodes.labels.attribute]
    for name in sorted(nodes.attributes, key=lambda name: name not in first):
        columns[unique_name(name, columns)] = nodes.attributes[name]
    table = list(columns.items())
    if clusters:
        # Before a long run of attributes could push it out of sight.
        place = len(table) - len(nodes.attributes) + sum(name in first for name in nodes.attributes)
        table.insert(place, (unique_name(COLUMN, columns), clusters.texts()))
    return table
