"""The node table's page: the table, and beside it the choice of columns, copying and exporting."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QListWidget, QListWidgetItem, QWidget

from nodeloom.columns.catalogue import column_info
from nodeloom_app.state.explore.node_table import NodeTableController
from nodeloom_app.state.files.exports import write_node_table
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.dialogs import ask_to_write
from nodeloom_app.views.common.lists import ROW_HEIGHT, Role, one_line
from nodeloom_app.views.common.widgets import STRETCH, column, label, named, row
from nodeloom_app.views.explore.node_table import NodeTable
from nodeloom_app.views.map.controls import Popup

_FILTERS = {
    "CSV (*.csv)": ".csv",
    "Excel (*.xlsx)": ".xlsx",
    "TSV (*.tsv)": ".tsv",
    "Parquet (*.parquet)": ".parquet",
}
_MAX_LISTED = 20
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class ColumnPopup(Popup):
    """A list of all columns, with a tick at those that the table shows."""

    def __init__(self, parent: QWidget, state: NodeTableController) -> None:
        super().__init__(parent, "Columns of the table")
        self._state = state
        self.items = named(QListWidget(), "Columns")
        self.items.setFixedWidth(230)
        self.items.setFrameShape(QListWidget.Shape.NoFrame)
        self.items.itemChanged.connect(self._toggle)
        self.setLayout(column(self.items, margins=(6, 6)))

    def open_at(self, button: QWidget) -> None:
        source, shown = self._state.source, set(self._state.keys)
        self.items.clear()
        for key, title in source.titles.items() if source else ():
            if key != "id":
                item = QListWidgetItem(one_line(title))
                item.setData(Role.UserRole, key)
                item.setToolTip(column_info(key).meaning)
                item.setCheckState(_CHECKED if key in shown else _UNCHECKED)
                item.setSizeHint(QSize(0, ROW_HEIGHT))
                self.items.addItem(item)
        self.items.setFixedHeight(min(self.items.count(), _MAX_LISTED) * ROW_HEIGHT + 4)
        super().open_at(button)

    def _toggle(self, item: QListWidgetItem) -> None:
        self._state.show_column(item.data(Role.UserRole), item.checkState() == _CHECKED)


class TablePage(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace, state = workspace, workspace.node_table
        self.table, self.popup = NodeTable(state), ColumnPopup(self, state)
        has_network = workspace.shows_network
        # fmt: off
        commands.add([
            Command("table columns", "View", "Measures and other columns…", self._choose_columns,
                    "", "", has_network, "drawer"),
            Command("copy table", "Edit", "Copy the table's rows", state.copy, "", "", has_network,
                    "table"),
            Command("export table", "File", "Export the node table…", self._ask_to_export, "", "",
                    lambda: has_network() and workspace.is_idle, "export"),
        ])
        # fmt: on
        texts = {
            "table columns": "Columns…",
            "copy table": "Copy rows",
            "export table": "Export rows…",
        }
        self._buttons = [commands.button(name, "link", text) for name, text in texts.items()]
        self.status = label("", "muted", wrap=True)
        self.status.setFixedWidth(84)
        side = column(*self._buttons, self.status, STRETCH, spacing=2, margins=(10, 6))
        self.setLayout(row(self.table, side, spacing=0, stretch=[1, 0]))
        state.copied.connect(lambda text: QApplication.clipboard().setText(text))
        workspace.columns.progressed.connect(self._show_status)

    def _show_status(self) -> None:
        self.status.setText(self._workspace.columns.status)

    def _choose_columns(self) -> None:
        self._workspace.show_drawer("table")
        self.popup.open_at(self._buttons[0])

    def _ask_to_export(self) -> None:
        stem, known = self._workspace.default_path("-nodes"), set(_FILTERS.values())
        ask_to_write(self, "Export the node table", stem, _FILTERS, known, self._export)

    def _export(self, path: Path, _: str) -> None:
        """Write the rows that are listed, in their order."""
        workspace, state = self._workspace, self._workspace.node_table
        if state.source and workspace.is_idle:
            workspace.saver.export(
                partial(write_node_table, state.source, state.keys, state.rows, path)
            )
