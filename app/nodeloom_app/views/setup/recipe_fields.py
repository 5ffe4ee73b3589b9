"""The import screen's fields. They signal only what the user changes, and ignore the wheel."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QLineEdit

from nodeloom_app.views.common.widgets import named, set_choices


class _Box(QComboBox):
    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__(maxVisibleItems=20)
        named(self, name, tooltip)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        # The page scrolls under the pointer, which must change nothing.
        event.ignore()


class Choice(_Box):
    chosen = Signal(object)

    def __init__(self, name: str, tooltip: str = "") -> None:
        super().__init__(name, tooltip)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToContents)
        self.activated.connect(lambda index: self.chosen.emit(self.itemData(index)))

    def show_value(self, titles: Mapping[Any, str], value: object) -> None:
        set_choices(self, titles)
        self.setCurrentIndex(list(titles).index(value) if value in titles else -1)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)


class NameField(QLineEdit):
    chosen = Signal(str)

    def __init__(self, name: str, placeholder: str = "", tooltip: str = "") -> None:
        super().__init__(placeholderText=placeholder)
        named(self, name, tooltip)
        self.editingFinished.connect(self.commit)

    def show_value(self, text: str) -> None:
        if not self.isModified():
            self.setText(text)
            self.setCursorPosition(0)

    def commit(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.chosen.emit(self.text().strip())


class TypeField(_Box):
    """A node type: one that is in use, or a new name."""

    chosen = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__(name, "The node type. Ids of different types are different nodes")
        self.field = NameField(name, "no type")
        self.setLineEdit(self.field)
        self.setCompleter(None)  # type: ignore[arg-type]
        self.setInsertPolicy(self.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.field.chosen.connect(self.chosen)
        self.textActivated.connect(self.chosen)

    def show_value(self, names: Sequence[str], name: str) -> None:
        if not self.field.isModified():
            set_choices(self, dict(zip(names, names, strict=True)), name)
            self.field.show_value(name)
