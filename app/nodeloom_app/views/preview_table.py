"""A table's first rows, under a choice of role for each column."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from nodeloom.readers.preview import Preview
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import row, set_flag

_ROLES = {
    "source": "Source",
    "target": "Target",
    "member": "Member",
    "weight": "Weight",
    "relation": "Relation",
    "source_type": "Source type",
    "target_type": "Target type",
    "time": "Time",
    "direction": "Direction",
    "skip": "Leave out",
}


class PreviewTable(QTableWidget):
    """`boxes` has a box for each column, if the rows are edges."""

    role_chosen = Signal(int, str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setShowGrid(False)
        self.setWordWrap(False)
        self._theme = theme
        self._shown: tuple[str, Preview] | None = None
        self.boxes: list[QComboBox] = []
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setMinimumSectionSize(140)
        self.verticalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def show_preview(self, preview: Preview) -> None:
        if self._shown == (self._theme.name, preview):
            return
        self._shown = self._theme.name, preview
        width, has_roles = len(preview.roles), preview.layout == "edges"
        self.setRowCount(1 + len(preview.rows))
        self.setColumnCount(width)
        names = [*preview.header, *[""] * width][:width]
        self.setHorizontalHeaderLabels(
            [name[:80] or f"column {at}" for at, name in enumerate(names, 1)]
        )
        self.setVerticalHeaderLabels(["", *map(str, preview.lines)])
        self.setRowHidden(0, not has_roles)
        self.setRowHeight(0, 46)
        # Boxes that stay keep the keyboard's focus.
        self.boxes[width:] = map(self._box, range(len(self.boxes), width))
        for column, (box, role) in enumerate(zip(self.boxes, preview.roles, strict=True)):
            box.setCurrentText(_ROLES[role])
            set_flag(box, "used", role != "skip")
            ink = self._theme.colour("faint" if has_roles and role == "skip" else "text")
            for index, cells in enumerate(preview.rows, 1):
                item = QTableWidgetItem((cells[column] or "")[:200] if column < len(cells) else "")
                item.setForeground(ink)
                self.setItem(index, column, item)

    def _box(self, column: int) -> QComboBox:
        box, cell = QComboBox(), QWidget()
        box.setAccessibleName(f"Role of column {column + 1}")
        box.addItems(list(_ROLES.values()))
        box.activated.connect(partial(self._chosen, column))
        cell.setLayout(row(box, margins=(6, 0)))
        self.setCellWidget(0, column, cell)
        return box

    def _chosen(self, column: int, index: int) -> None:
        self.role_chosen.emit(column, list(_ROLES)[index])
