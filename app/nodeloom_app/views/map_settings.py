"""The form for the map's method and its settings."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from nodeloom.errors import SettingsError
from nodeloom.projection.settings import MapSettings
from nodeloom_app.state.mapper import Mapper
from nodeloom_app.views.map_controls import Popup
from nodeloom_app.views.widgets import column, label, push_button, set_flag


class SettingsPopup(Popup):
    """Nothing is mapped again until the form is applied, since that may take a while."""

    def __init__(self, parent: QWidget, mapper: Mapper) -> None:
        super().__init__(parent, "Projection")
        self._mapper = mapper
        self._form = QFormLayout(horizontalSpacing=12, verticalSpacing=6)
        self.fields: dict[str, QComboBox | QLineEdit] = {}
        for setting in MapSettings.describe():
            field = self.fields[setting.name] = QComboBox() if setting.choices else QLineEdit()
            if isinstance(field, QComboBox):
                is_method = setting.name == "method"
                field.addItems([each.upper() if is_method else each for each in setting.choices])
                field.currentIndexChanged.connect(self._show_fields)
            else:
                field.setPlaceholderText(
                    "auto" if setting.default is None else str(setting.default)
                )
                field.returnPressed.connect(self._apply)
            field.setAccessibleName(f"Map {setting.title.lower()}")
            field.setToolTip(f"<p>{setting.description}</p>")
            self._form.addRow(label(setting.title), field)
        self.fault, apply = label(wrap=True), push_button("primary", "Map again")
        set_flag(self.fault, "wrong", True)
        apply.setText("Map again")
        apply.setAutoDefault(True)
        apply.clicked.connect(self._apply)
        self.setLayout(column(self._form, self.fault, apply, spacing=10, margins=(14, 12)))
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

    def _typed(self) -> dict[str, str]:
        """Return the text of each setting that the chosen method has."""
        texts = {
            name: field.currentText() if isinstance(field, QComboBox) else field.text()
            for name, field in self.fields.items()
        }
        method = MapSettings.parse({"method": texts["method"]})
        return {name: text for name, text in texts.items() if method.applies(name)}

    def _show_fields(self) -> None:
        typed = self._typed()
        for name, field in self.fields.items():
            self._form.setRowVisible(field, name in typed)
        self.fault.hide()
        self.place()

    def _apply(self) -> None:
        try:
            settings = MapSettings.parse(self._typed())
        except SettingsError as error:
            self.fault.setText(str(error))
            self.fault.show()
            self.place()
            return
        self.close()
        self._mapper.choose(settings)
