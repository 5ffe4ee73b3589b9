"""A table's first rows, under the fields that say what each column means."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTableWidget, QTableWidgetItem, QWidget

from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import TablePreview
from nodeloom.readers.recipe import COLUMN_ROLES, Column, TableRecipe
from nodeloom_app.state.files.recipe_editor import LINK_ROLES, RecipeEditor, typed_columns
from nodeloom_app.views.common.lists import tooltip
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import STRETCH, column, set_flag
from nodeloom_app.views.setup.recipe_fields import Choice, NameField, TypeField

# Makes a choice: it takes what turns an editor into the new options.
Edit = Callable[[Callable[[RecipeEditor], ReadOptions]], None]

_ROLES = {
    "source": "Source",
    "target": "Target",
    "weight": "Weight",
    "relation": "Relation",
    "source_type": "Source type",
    "target_type": "Target type",
    "direction": "Direction",
    "time": "Time",
    "keep": "Edge attribute",
    "source_attribute": "Source attribute",
    "target_attribute": "Target attribute",
    "member": "Member",
    "member_type": "Member type",
    "group": "Group by",
    "id": "Node id",
    "type": "Node type",
    "label": "Class",
    "attribute": "Attribute",
    "skip": "Leave out",
}
_RETITLED = {
    "names": {"id": "Id", "attribute": "Name"},
    "features": {"attribute": "Feature"},
    "edges": {"label": "Node class", "attribute": "Node attribute"},
}
_NAMED_ROLES = ("attribute", "label", "keep", "source_attribute", "target_attribute")
_LISTED_ROLES = ("source", "target", "member", "attribute", "label", "type")
_LISTS = {"": "One value", **{mark: f"List: a{mark}b" for mark in ",;| "}}
_ROW_HEIGHT, _FIELD_HEIGHT, _MIN_COLUMN_WIDTH, _MIN_ROWS = 23, 30, 104, 5


class ColumnFields(QWidget):
    def __init__(self, file: str, number: int, edit: Edit) -> None:
        super().__init__()
        self._key: Column = number
        self.role = Choice(f"Role of column {number}")
        self.type = TypeField(f"Type of column {number}")
        self.name = NameField(f"Name of column {number}", "name", "The name of the attribute")
        self.list = Choice(f"Lists in column {number}", "Whether a cell lists several values")
        setters: dict[Choice | TypeField | NameField, Callable[..., ReadOptions]] = {
            self.role: RecipeEditor.set_role,
            self.type: RecipeEditor.set_type,
            self.name: RecipeEditor.set_name,
            self.list: RecipeEditor.set_list,
        }
        for field, setter in setters.items():
            field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            field.setFixedHeight(_FIELD_HEIGHT - 4)
            field.chosen.connect(
                lambda value, setter=setter: edit(lambda on: setter(on, file, self._key, value))
            )
        self.setLayout(column(*setters, STRETCH, spacing=4, margins=(0, 2)))

    def show_column(
        self, table: TablePreview, recipe: TableRecipe, at: int, types: list[str], more: bool
    ) -> None:
        key = self._key = table.columns[at]
        role, titles = _role(recipe, key), _role_titles(recipe, at)
        self.role.show_value(titles, role)
        set_flag(self.role, "used", role not in ("skip", "attribute"))
        self.type.show_value(types, (recipe.types or {}).get(key, ""))
        self.name.show_value(recipe.names.get(key, ""))
        self.name.setPlaceholderText(key if isinstance(key, str) else "name")
        mark = (recipe.lists or {}).get(key, "")
        self.list.show_value(_LISTS | {mark: _LISTS.get(mark, f"List: a{mark}b")}, mark)
        fields = self.role, self.type, self.name, self.list
        for field, is_shown in zip(fields, _fields_of(table, recipe, at, more), strict=True):
            field.setVisible(is_shown)


class ColumnGrid(QTableWidget):
    """Row 0 holds each column's `fields`, which are made only once they scroll into view."""

    def __init__(self, file: str, theme: Theme, edit: Edit) -> None:
        super().__init__()
        self._file, self._theme, self._edit = file, theme, edit
        self.fields: dict[int, ColumnFields] = {}
        self._shown: tuple[TablePreview, TableRecipe, list[str], bool] | None = None
        self._theme_name = ""
        self.setObjectName("columns")
        self.setAccessibleName(f"First rows of {file}")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.MinimumExpanding)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(_MIN_COLUMN_WIDTH)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalScrollBar().valueChanged.connect(self._add_fields)

    def show_table(
        self, table: TablePreview, recipe: TableRecipe, types: list[str], more: bool
    ) -> None:
        """With `more`, columns also have fields for an attribute's name and for lists."""
        if (self._shown, self._theme_name) == ((table, recipe, types, more), self._theme.name):
            return
        self._shown, self._theme_name = (table, recipe, types, more), self._theme.name
        width = len(table.columns)
        self.fields = {at: fields for at, fields in self.fields.items() if at < width}
        self.setRowCount(1 + len(table.rows))
        self.setColumnCount(width)
        self.horizontalHeader().setVisible(recipe.role != "ignored" or bool(table.header))
        n_fields = max((sum(_fields_of(table, recipe, at, more)) for at in range(width)), default=0)
        self.setRowHeight(0, n_fields * _FIELD_HEIGHT + 4)
        for at in range(width):
            self._fill_column(table, recipe, at)
        for at, fields in self.fields.items():
            fields.show_column(table, recipe, at, types, more)
        self._fit()
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        rows = self.rowHeight(0) + _ROW_HEIGHT * min(self.rowCount() - 1, _MIN_ROWS)
        return QSize(2 * _MIN_COLUMN_WIDTH, self.horizontalHeader().sizeHint().height() + rows + 10)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if abs(event.angleDelta().x()) > abs(event.angleDelta().y()):
            super().wheelEvent(event)
        else:
            event.ignore()

    def _fill_column(self, table: TablePreview, recipe: TableRecipe, at: int) -> None:
        key = table.columns[at]
        name = "".join(table.header[at : at + 1]) or recipe.names.get(key) or f"column {at + 1}"
        title = QTableWidgetItem(name[:80])
        title.setToolTip(tooltip(name))
        self.setHorizontalHeaderItem(at, title)
        has_roles = recipe.layout in (None, "edges")
        is_unused = recipe.role == "ignored" or (has_roles and _role(recipe, key) == "skip")
        for row, cells in enumerate(table.rows, 1):
            text = (cells[at] or "")[:200] if at < len(cells) else ""
            item = QTableWidgetItem(text)
            item.setForeground(self._theme.colour("faint" if is_unused else "text"))
            item.setToolTip(tooltip(text) if len(text) > 12 else "")
            self.setItem(row, at, item)

    def _fit(self) -> None:
        """Show only whole rows, since the page scrolls and the grid does not."""
        n_rows = (self.viewport().height() - self.rowHeight(0)) // _ROW_HEIGHT
        for row in range(1, self.rowCount()):
            self.setRowHidden(row, row > n_rows)
        self._add_fields()

    def _add_fields(self) -> None:
        if self._shown is None:
            return
        table, recipe, types, more = self._shown
        first = max(self.columnAt(0), 0)
        stop = min(first + self.width() // _MIN_COLUMN_WIDTH + 3, self.columnCount())
        for at in range(first, stop):
            if at not in self.fields:
                self.fields[at] = ColumnFields(self._file, at + 1, self._edit)
                self.setCellWidget(0, at, self.fields[at])
                self.fields[at].show_column(table, recipe, at, types, more)


def _role(recipe: TableRecipe, key: Column) -> str:
    return recipe.columns.get(key, "skip" if recipe.role in (None, *LINK_ROLES) else "attribute")


def _role_titles(recipe: TableRecipe, at: int) -> dict[str, str]:
    """Return the roles that a column may have, with their titles."""
    if recipe.layout == "matrix":
        return {} if at else {"id": "Row names", "weight": "Weights"}
    kind = recipe.role or "edges"
    if kind in LINK_ROLES and recipe.layout in ("neighbours", "members"):
        return {}
    titles = _ROLES | _RETITLED.get(kind, {})
    return {role: titles[role] for role in COLUMN_ROLES[kind]}


def _fields_of(table: TablePreview, recipe: TableRecipe, at: int, more: bool) -> tuple[bool, ...]:
    """Say whether a column has a field for its role, its type, its name, and its lists."""
    key, has_role = table.columns[at], bool(_role_titles(recipe, at))
    role = _role(recipe, key) if has_role else ""
    may_list = role in _LISTED_ROLES or (recipe.layout == "neighbours" and at == 1)
    is_typed = key in typed_columns(table, recipe)
    return has_role, is_typed, more and role in _NAMED_ROLES, more and may_list
