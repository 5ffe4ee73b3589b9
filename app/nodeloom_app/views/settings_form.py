"""The settings form, generated from the model's typed settings."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from nodeloom.errors import SettingsError
from nodeloom.models.settings import Setting
from nodeloom.wording import compact
from nodeloom_app.state.session import Session
from nodeloom_app.state.trainer import Phase
from nodeloom_app.views.widgets import column, label, push_button, row, set_flag


class SettingsForm(QWidget):
    """Shows the basic settings, and the rest on request. An empty field shows what "auto" gives."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        model = session.model
        self._settings = sorted(model.settings.describe(), key=lambda setting: not setting.basic)
        self.fields = {setting.name: self._field(setting) for setting in self._settings}

        self._form = QFormLayout(horizontalSpacing=10, verticalSpacing=7)
        for setting in self._settings:
            title, field = label(setting.title), self.fields[setting.name]
            title.setFixedSize(116, 28)
            title.setBuddy(field)
            for widget in (title, field):
                widget.setToolTip(f"<p>{setting.description}</p>")
            self._form.addRow(title, field)
        self.more = push_button("link", "More settings")
        self.more.setCheckable(True)
        self.more.toggled.connect(self._refresh)
        about = column(
            label(model.title, "title"), label(model.summary, "muted", wrap=True), spacing=2
        )
        self.setLayout(
            column(label("MODEL", "heading"), about, self._form, row(self.more), spacing=10)
        )
        session.changed.connect(self._refresh)

    def _field(self, setting: Setting) -> QComboBox | QLineEdit:
        edited = partial(self._edited, setting)
        if setting.choices:
            box = QComboBox()
            box.addItems(setting.choices)
            box.setCurrentText(setting.default)
            box.currentTextChanged.connect(edited)
            return box
        line = QLineEdit("" if setting.default is None else str(setting.default))
        line.textChanged.connect(edited)
        return line

    def _edited(self, setting: Setting, text: str) -> None:
        self._session.set_setting(
            setting.name, "" if text == str(setting.default) else text.strip()
        )

    def _refresh(self) -> None:
        session = self._session
        wrong = {name for name in session.settings if not self._is_possible(name)}
        possible = {name: text for name, text in session.settings.items() if name not in wrong}
        values = session.model.settings.parse(possible)
        if session.opened:
            values = values.resolved(session.opened.network)
        self.more.setText("Fewer settings" if self.more.isChecked() else "More settings")
        for setting in self._settings:
            field, value = self.fields[setting.name], getattr(values, setting.name)
            field.setEnabled(session.trainer.phase is Phase.IDLE)
            # A setting that was changed stays in sight.
            shown = setting.basic or self.more.isChecked() or setting.name in session.settings
            self._form.setRowVisible(field, shown or field.hasFocus())
            if isinstance(field, QComboBox):
                field.setCurrentText(value)
                continue
            typed = session.settings.get(setting.name)
            if typed and typed != field.text().strip():
                field.setText(typed)
            set_flag(field, "wrong", setting.name in wrong)
            if setting.default is not None:
                field.setPlaceholderText(str(setting.default))
            elif value is not None:
                field.setPlaceholderText(f"auto ({compact(value)})")

    def _is_possible(self, name: str) -> bool:
        try:
            self._session.model.settings.parse({name: self._session.settings[name]})
        except SettingsError:
            return False
        return True
