"""The list of models, in groups, with those that suit the open network first."""

from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate

from nodeloom.auto.suitability import grouped_models, suits
from nodeloom.network.network import Network
from nodeloom_app.state.runs.form import AutoChoice, Choice
from nodeloom_app.views.common.theme import Theme

_ROW_HEIGHT, _HEADING_HEIGHT = 23, 27


class ModelBox(QComboBox):
    """Each item's data is its model's name. Headings have none, and cannot be chosen."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme, self._items = theme, QStandardItemModel(self)
        self._listed: object = None
        self.setAccessibleName("Model")
        self.setProperty("role", "title")
        self.setModel(self._items)
        self.setMaxVisibleItems(18)
        self.view().setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        # The style's own delegate ignores the items' colours and sizes.
        self.setItemDelegate(QStyledItemDelegate(self))

    def show_choice(self, chosen: Choice, network: Network | None) -> None:
        groups = grouped_models()
        suited = [
            title for title, models in groups.items() if network and suits(models[0], network)
        ]
        if (suited, self._theme.name) != self._listed:
            self._listed = suited, self._theme.name
            self.clear()
            self._add_choice(AutoChoice(), is_suited=True, title="Auto: find the best")
            for title in sorted(groups, key=lambda title: title not in suited):
                self._add_heading(title, title in suited)
                for model in groups[title]:
                    self._add_choice(model, title in suited, model.title)
        self.setCurrentIndex(self.findData(chosen.name))

    def _add_heading(self, title: str, is_suited: bool) -> None:
        text, colour = (f"{title}  ✓ suits yours", "accent_text") if is_suited else (title, "muted")
        item = self._add(text, colour, 11, _HEADING_HEIGHT)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)

    def _add_choice(self, choice: Choice, is_suited: bool, title: str) -> None:
        item = self._add(title, "text" if is_suited else "muted", 13, _ROW_HEIGHT)
        item.setData(choice.name, Qt.ItemDataRole.UserRole)
        item.setToolTip(f"<p>{escape(choice.summary)}</p>")

    def _add(self, text: str, colour: str, font_pixels: int, height: int) -> QStandardItem:
        item, font = QStandardItem(text), self.font()
        font.setPixelSize(font_pixels)
        font.setWeight(QFont.Weight.Normal)
        item.setFont(font)
        item.setForeground(self._theme.colour(colour))
        item.setSizeHint(QSize(0, height))
        self._items.appendRow(item)
        return item
