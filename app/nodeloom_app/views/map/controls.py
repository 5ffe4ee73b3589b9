"""The map's controls: boxes for the channels and the space, and popups for style and projection."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from nodeloom.columns.catalogue import column_info
from nodeloom.drawing.properties import channel_titles
from nodeloom.drawing.style import Aspect
from nodeloom.errors import SettingsError
from nodeloom.projection.settings import MapSettings
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.state.map.spaces import RelationSpaceController
from nodeloom_app.state.map.style import StyleController
from nodeloom_app.views.common.widgets import (
    Panel,
    column,
    label,
    named,
    push_button,
    set_choices,
    set_flag,
)


class _NarrowBox(QComboBox):
    """A box that a long name in its list does not widen."""

    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__(minimumContentsLength=11, maxVisibleItems=20)
        named(self, name, tooltip)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.view().setMinimumWidth(190)


class ChannelBox(_NarrowBox):
    """Chooses what the colours or the sizes stand for."""

    def __init__(self, styler: StyleController, aspect: Aspect) -> None:
        super().__init__(f"{aspect.title()} by", f"What the {aspect}s stand for")
        self._styler, self._aspect = styler, aspect
        self.activated.connect(lambda index: styler.choose(**{aspect: self.itemData(index)}))
        styler.changed.connect(self._refresh)

    def _refresh(self) -> None:
        available = channel_titles(self._styler.columns) if self._styler.columns else {}
        available["none"] = f"One {self._aspect}"
        set_choices(self, available, self._styler.key(self._aspect))
        for index, key in enumerate(available):
            self.setItemData(index, column_info(key).meaning, Qt.ItemDataRole.ToolTipRole)


class SpaceBox(_NarrowBox):
    """Chooses a relation's space. Hidden for models that have none."""

    def __init__(self, spaces: RelationSpaceController) -> None:
        super().__init__("Space", "The nodes' own vectors, or these as one relation sees them")
        self._spaces = spaces
        self.activated.connect(lambda index: spaces.choose(index - 1 if index else None))
        spaces.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        names, relation = self._spaces.names, self._spaces.relation
        titles = ["Node space", *(f"Space of {name}" for name in names)]
        set_choices(self, dict(enumerate(titles)), 0 if relation is None else relation + 1)
        self.setVisible(bool(names))


class Popup(Panel):
    """A card that opens beside a button, and closes on Escape or a click elsewhere."""

    def __init__(self, parent: QWidget, name: str) -> None:
        super().__init__("popup", parent)
        self.setWindowFlag(Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMouseReplay)
        self.setAccessibleName(name)
        self._button = parent

    def open_at(self, button: QWidget) -> None:
        self._button = button
        self.place()
        self.show()
        self.focusNextChild()

    def place(self) -> None:
        """Move below the button, or above it if the screen has no room below."""
        button = self._button
        self.adjustSize()
        corner = button.mapToGlobal(QPoint(0, button.height() + 6))
        if corner.y() + self.height() > self.screen().availableGeometry().bottom():
            corner -= QPoint(0, self.height() + button.height() + 12)
        x = min(corner.x(), button.window().frameGeometry().right() - self.width())
        self.move(x, max(corner.y(), self.screen().availableGeometry().top()))


class StylePopup(Popup):
    def __init__(self, parent: QWidget, styler: StyleController) -> None:
        super().__init__(parent, "Look of the map")
        self._styler = styler
        form = QFormLayout(horizontalSpacing=12, verticalSpacing=7)
        form.addRow(label("Size by"), ChannelBox(styler, "size"))
        self.legend = self._check_box("Legend", "legend")
        self.names = self._check_box("Names and cluster labels", "names")
        self.edges = self._check_box("Edges", "edges")
        self.mark_seen = self._check_box("Mark seen labels", "mark", on="seen", off="")
        self.mark_new = self._check_box("Mark new nodes", "mark", on="new", off="")
        self.edges.setToolTip("Those of the selection, or all. Many show as density until you zoom")
        self.mark_seen.setToolTip("Ring the nodes whose labels the model was trained on")
        self.mark_new.setToolTip("Ring the nodes that were added after training")
        boxes = self.legend, self.names, self.edges, self.mark_seen, self.mark_new
        self.setLayout(column(form, *boxes, spacing=10, margins=(14, 12)))
        styler.changed.connect(self._refresh)

    def _check_box(self, text: str, key: str, on: object = True, off: object = False) -> QCheckBox:
        """Make a box that sets the option `key` to `on` or `off`, and follows that option."""
        box, styler = QCheckBox(text), self._styler
        box.clicked.connect(lambda checked: styler.choose(**{key: on if checked else off}))
        styler.changed.connect(lambda: box.setChecked(getattr(styler.options, key) == on))
        return box

    def _refresh(self) -> None:
        scope, columns = self._styler.scope, self._styler.columns
        network = columns and columns.network
        self.edges.setVisible(bool(network and network.n_edges and network.kind != "hyper"))
        self.mark_seen.setVisible(bool(scope and scope.labels))
        self.mark_new.setVisible(bool(scope and network and scope.n_nodes < network.n_nodes))


class SettingsPopup(Popup):
    """The projection's settings. They take effect only on "Map again", since that is slow."""

    def __init__(self, parent: QWidget, mapper: MapController) -> None:
        super().__init__(parent, "Projection")
        self._mapper = mapper
        self._form = QFormLayout(horizontalSpacing=12, verticalSpacing=6)
        self.fields: dict[str, QComboBox | QLineEdit] = {}
        for setting in MapSettings.describe():
            field = self.fields[setting.name] = QComboBox() if setting.choices else QLineEdit()
            if isinstance(field, QComboBox):
                spell = str.upper if setting.name == "method" else str
                field.addItems([spell(choice) for choice in setting.choices])
                field.currentIndexChanged.connect(self._show_fields)
            else:
                default = "auto" if setting.default is None else setting.default
                field.setPlaceholderText(str(default))
                field.returnPressed.connect(self._apply)
            named(field, f"Map {setting.title.lower()}", f"<p>{setting.description}</p>")
            self._form.addRow(label(setting.title), field)
        self.error_label, apply = label(wrap=True), push_button("primary", "Map again", "Map again")
        set_flag(self.error_label, "wrong", True)
        apply.setAutoDefault(True)
        apply.clicked.connect(self._apply)
        self.setLayout(column(self._form, self.error_label, apply, spacing=10, margins=(14, 12)))
        self.setFixedWidth(260)

    def open_at(self, button: QWidget) -> None:
        values = self._mapper.settings.model_dump()
        for name, field in self.fields.items():
            if isinstance(field, QComboBox):
                field.setCurrentIndex(field.findText(values[name], Qt.MatchFlag.MatchFixedString))
            else:
                field.setText("" if values[name] is None else str(values[name]))
        self._show_fields()
        super().open_at(button)

    def _entered(self) -> dict[str, str]:
        """Return the text of each setting that the chosen method has."""
        texts = {
            name: field.currentText() if isinstance(field, QComboBox) else field.text()
            for name, field in self.fields.items()
        }
        method = MapSettings.parse({"method": texts["method"]})
        return {name: text for name, text in texts.items() if method.applies(name)}

    def _show_fields(self) -> None:
        entered = self._entered()
        for name, field in self.fields.items():
            self._form.setRowVisible(field, name in entered)
        self.error_label.hide()
        self.place()

    def _apply(self) -> None:
        try:
            settings = MapSettings.parse(self._entered())
        except SettingsError as error:
            self.error_label.setText(str(error))
            self.error_label.show()
            self.place()
            return
        self.close()
        self._mapper.choose(settings)
