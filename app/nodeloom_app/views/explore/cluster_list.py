"""The list of clusters, with the control for their level and the commands that edit them."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelection, QObject, QSize, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QTableView, QWidget

from nodeloom.drawing.style import NO_NODES
from nodeloom.projection.clusters import Clusters
from nodeloom.utils.text import count
from nodeloom_app.state.files.exports import write_clusters
from nodeloom_app.state.map.style import StyleController
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.dialogs import ask_to_write
from nodeloom_app.views.common.lists import Index, Role, style_table
from nodeloom_app.views.common.widgets import STRETCH, column, dot_icon, named, row, set_choices

_NAME, _SIZE, _PARENT = range(3)
_HEADERS = "Cluster", "Nodes", "Part of"
_TABLES = {"CSV (*.csv)": ".csv", "TSV (*.tsv)": ".tsv"}


class ClusterList(QWidget):
    """Selecting rows selects their nodes. The commands apply to the selected rows."""

    def __init__(self, session: Session, commands: Commands, styler: StyleController) -> None:
        super().__init__()
        self._session, self._commands, self._styler = session, commands, styler
        workspace = self._workspace = session.workspace
        self._editor, self._is_selecting = workspace.cluster_editor, False
        self.model = _Model(self, styler)
        self.table = _table(self.model)
        self.level = named(QComboBox(), "Level of clusters", "Coarser or finer clusters")
        self._add_commands()
        titles = {
            "rename": "Rename",
            "merge": "Merge",
            "label": "Use as labels",
            "export": "Export clusters…",
        }
        buttons = [commands.button(f"{id} clusters", "", text) for id, text in titles.items()]
        tools = row(self.level, STRETCH, *buttons, spacing=6, margins=(10, 6))
        self.setLayout(column(tools, self.table, spacing=0))

        self.model.renamed.connect(self._rename)
        self.level.activated.connect(self._choose_level)
        self.table.selectionModel().selectionChanged.connect(self._select)
        workspace.diagnostics.changed.connect(self._refresh)
        workspace.selection.changed.connect(self._follow_selection)
        styler.changed.connect(self.table.viewport().update)
        self._refresh()

    def _add_commands(self) -> None:
        workspace, editor, menu = self._workspace, self._editor, "Map/Clusters"

        def has(n_selected: int = 0) -> bool:
            return bool(workspace.is_idle and editor.clusters) and len(self._rows()) >= n_selected

        def step(by: int, title: str, keys: str) -> Command:
            def level() -> int:
                return editor.clusters.level + by if editor.clusters else -1

            def choose() -> None:
                self._choose_level(level())

            def exists() -> bool:
                return 0 <= level() < self.level.count()

            return Command(title.lower(), menu, title, choose, keys, "", exists, "level")

        # fmt: off
        self._commands.menu(menu, "clusters")
        self._commands.add([
            step(-1, "Coarser clusters", "Ctrl+["),
            step(1, "Finer clusters", "Ctrl+]"),
            Command("rename clusters", menu, "Rename the cluster", self._open_editor, "", "",
                    lambda: has(1) and len(self._rows()) == 1, "edit"),
            Command("merge clusters", menu, "Merge the clusters", self._merge, "", "",
                    partial(has, 2), "edit"),
            Command("reset clusters", menu, "Reset the clusters", editor.reset, "", "",
                    lambda: has() and (run := workspace.trainer.result) and run.hierarchy, "edit"),
            Command("label clusters", menu, "Use the clusters as labels",
                    lambda: self._session.label_by_clusters(self._names()), "", "", has, "use"),
            Command("export clusters", menu, "Export the clusters…", self._export, "", "",
                    has, "use"),
        ])
        # fmt: on

    def _rows(self) -> list[int]:
        # `selectedRows` would ask the model about every cell.
        ranges = self.table.selectionModel().selection().toList()
        return sorted({at for part in ranges for at in range(part.top(), part.bottom() + 1)})

    def _names(self) -> list[str]:
        clusters = self.model.clusters
        return [clusters.of_nodes.names[at] for at in self._rows()] if clusters else []

    def _refresh(self) -> None:
        clusters = self._workspace.diagnostics.clusters
        sizes = [len(level.sizes) for level in clusters.levels] if clusters else []
        titles = {level: count(size, "cluster") for level, size in enumerate(sizes)}
        set_choices(self.level, titles or {0: "No clusters yet"}, clusters.level if clusters else 0)
        self.level.setEnabled(bool(self._editor.clusters))
        if clusters is not self.model.clusters:
            self.model.show(clusters)
            self.table.setColumnHidden(_PARENT, not (clusters and clusters.level))
            self._commands.refresh()

    def _choose_level(self, level: int) -> None:
        self._editor.choose_level(level)
        self._styler.choose(colour="cluster")

    def _select(self, *_: QItemSelection) -> None:
        if (clusters := self.model.clusters) and not self._is_selecting:
            self._is_selecting = True
            names = self._names()
            self._workspace.selection.select(clusters.members(*names) if names else NO_NODES)
            self._is_selecting = False

    def _follow_selection(self) -> None:
        """A selection that is made elsewhere is not one of clusters."""
        if not self._is_selecting:
            self._is_selecting = True
            self.table.clearSelection()
            self._is_selecting = False
            self._commands.refresh()

    def _rename(self, name: str, new_name: str) -> None:
        self._editor.rename(name, new_name)
        self._show_edits()

    def _merge(self) -> None:
        self._editor.merge(self._names())
        self._show_edits()

    def _show_edits(self) -> None:
        """A map that is coloured by the coarsest level would not show an edit of a finer one."""
        if self._styler.keys["colour"] == "region":
            self._styler.choose(colour="cluster")

    def _open_editor(self) -> None:
        self._commands.actions["clusters"].trigger()
        self.table.edit(self.model.index(self._rows()[0], _NAME))

    def _export(self) -> None:
        assert self._editor.clusters
        job = partial(write_clusters, clusters=self._editor.clusters, names=self._names())

        def write(path: Path, _: str) -> None:
            self._session.operations.export_from_run(job, path)

        stem = self._workspace.default_path("-clusters")
        ask_to_write(self, "Export the clusters", stem, _TABLES, {".csv", ".tsv"}, write)


class _Model(QAbstractTableModel):
    # A cluster's name, and the one that was typed over it.
    renamed = Signal(str, str)

    def __init__(self, parent: QObject, styler: StyleController) -> None:
        super().__init__(parent)
        self._styler = styler
        self.clusters: Clusters | None = None
        # A member of each cluster.
        self._members = np.empty(0, int)

    def show(self, clusters: Clusters | None) -> None:
        """The selected rows stay if only names have changed."""
        if clusters and self.clusters and clusters.of_nodes.codes is self.clusters.of_nodes.codes:
            self.clusters = clusters
            self.dataChanged.emit(self.index(0, _NAME), self.index(self.rowCount() - 1, _PARENT))
            return
        self.beginResetModel()
        self.clusters, self._members = clusters, np.empty(0, int)
        if clusters:
            codes, members = clusters.of_nodes.codes, np.empty(len(clusters.sizes) + 1, int)
            members[codes] = np.arange(len(codes))
            self._members = members[:-1]
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._members)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(_HEADERS)

    def headerData(self, section: int, axis: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_title = role == Role.DisplayRole and axis == Qt.Orientation.Horizontal
        return _HEADERS[section] if is_title else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_name = index.column() == _NAME
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if is_name else Qt.ItemFlag(0))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not (clusters := self.clusters):
            return None
        code, member = index.row(), self._members[index.row()]
        if role in (Role.DisplayRole, Role.EditRole):
            above = clusters.levels[max(clusters.level - 1, 0)].of_nodes
            name, parent = clusters.of_nodes.names[code], above.names[above.codes[member]]
            return (name, f"{clusters.sizes[code]:,}", parent)[index.column()]
        style, key = self._styler.style, self._styler.keys["colour"]
        is_dotted = role == Role.DecorationRole and index.column() == _NAME
        if is_dotted and style and key in ("cluster", "region") and member < style.network.n_nodes:
            entry = style.colour.entries[style.colour.codes[member]]
            return dot_icon(QColor(style.palette.colour(entry)))
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if self.clusters:
            self.renamed.emit(self.clusters.of_nodes.names[index.row()], str(value))
        return True


def _table(model: _Model) -> QTableView:
    table = named(QTableView(), "Clusters")
    table.setObjectName("clusters")
    table.setAccessibleDescription("Arrows and Shift select a cluster's nodes. Typing renames it.")
    table.setModel(model)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setIconSize(QSize(10, 10))
    style_table(table)
    table.setColumnWidth(_NAME, 320)
    table.horizontalHeader().setStretchLastSection(True)
    return table
