"""The model chooser, and a form generated from its typed settings."""

from contextlib import suppress
from itertools import pairwise

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from nodeloom.auto.leaderboard import GOAL_TITLES
from nodeloom.errors import SettingsError
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network
from nodeloom.utils.settings import Setting
from nodeloom.utils.text import compact
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    column,
    label,
    named,
    push_button,
    row,
    set_choices,
    set_flag,
)
from nodeloom_app.views.setup.model_box import ModelBox


class SettingsForm(QWidget):
    """Shows the basic settings, and the rest on request. An empty field shows what "auto" gives."""

    def __init__(self, workspace: Workspace, commands: Commands, theme: Theme) -> None:
        super().__init__()
        self._workspace, self._form = workspace, workspace.form
        self._built_for = ""
        self._resolved_for: tuple[object, ...] = ()
        self._settings: list[Setting] = []
        self.fields: dict[str, QComboBox | QLineEdit] = {}
        self.models = ModelBox(theme)
        self.models.activated.connect(lambda: self._form.choose_model(self.models.currentData()))
        self._auto = commands.button("auto", "link", "Find the best…")
        self._summary = label(role="muted", wrap=True)
        self._layout = QFormLayout(horizontalSpacing=10, verticalSpacing=7)
        self.more = push_button("link", "More settings")
        self.more.setCheckable(True)
        self.more.toggled.connect(self._refresh)
        heading = row(label("MODEL", "heading"), STRETCH, self._auto)
        about = column(self.models, self._summary, spacing=6)
        self.setLayout(column(heading, about, self._layout, row(self.more), spacing=10))
        workspace.changed.connect(self._refresh)
        theme.changed.connect(self._refresh)

    def _build(self) -> None:
        model = self._form.model
        self._built_for = model.name
        self._auto.setVisible(not self._form.is_auto)
        self._summary.setText(model.summary)
        while self._layout.rowCount():
            self._layout.removeRow(0)
        self._settings = sorted(model.settings.describe(), key=lambda setting: not setting.basic)
        self.fields = {setting.name: self._field(setting) for setting in self._settings}
        for setting in self._settings:
            title, field = label(setting.title), self.fields[setting.name]
            title.setFixedSize(116, 28)
            title.setBuddy(field)
            for widget in (title, field):
                widget.setToolTip(f"<p>{setting.description}</p>")
            self._layout.addRow(title, field)
        for earlier, later in pairwise([self.models, *self.fields.values(), self.more]):
            self.setTabOrder(earlier, later)

    def _field(self, setting: Setting) -> QComboBox | QLineEdit:
        def edited(text: str) -> None:
            self._form.set(setting.name, _as_typed(setting, text))

        if choices := _choices(setting):
            box = named(QComboBox(), setting.title)
            set_choices(box, choices)
            box.activated.connect(lambda: edited(box.currentData()))
            return box
        line = QLineEdit(_default(setting))
        line.textEdited.connect(edited)
        return line

    def _refresh(self) -> None:
        workspace, form = self._workspace, self._form
        if self._built_for != form.model.name:
            self._build()
        network = workspace.document.network if workspace.document else None
        self.models.show_choice(form.model, network)
        # Resolving "auto" may read all edges, so do it only when its inputs have changed.
        if (inputs := (network, form.model.name, form.settings)) != self._resolved_for:
            self._resolved_for, self._resolved = inputs, self._resolve(network)
        invalid, values = self._resolved
        self.more.setText("Fewer settings" if self.more.isChecked() else "More settings")
        for setting in self._settings:
            field, value = self.fields[setting.name], getattr(values, setting.name)
            # A setting that was changed stays visible.
            shown = setting.basic or self.more.isChecked() or setting.name in form.settings
            if setting.name == "expansion":
                shown = network is not None and network.kind == "hyper"
            self._layout.setRowVisible(field, shown or field.hasFocus())
            if isinstance(field, QComboBox):
                field.setCurrentIndex(field.findData(str(value)))
                continue
            typed = form.settings.get(setting.name, "")
            if typed != _as_typed(setting, field.text()):
                field.setText(typed or _default(setting))
            set_flag(field, "wrong", setting.name in invalid)
            auto = compact(value) if isinstance(value, int | float) else value
            hint = "auto" if auto is None else f"auto ({auto})"
            field.setPlaceholderText(_default(setting) or hint)

    def _resolve(self, network: Network | None) -> tuple[set[str], Settings]:
        """Return the names of the invalid settings, and all values with "auto" filled in."""
        parse, valid = self._form.model.settings.parse, dict[str, str]()
        for name, text in self._form.settings.items():
            with suppress(SettingsError):
                parse({name: text})
                valid[name] = text
        values: Settings = parse(valid)
        return self._form.settings.keys() - valid, values.resolved(network) if network else values


def _choices(setting: Setting) -> dict[str, str]:
    """Return the title of each value that a setting can take, or nothing if it is typed."""
    if setting.type == "boolean":
        return {"False": "no", "True": "yes"}
    titles = {str(goal): title for goal, title in GOAL_TITLES.items() if setting.name == "task"}
    return {choice: titles.get(choice, choice) for choice in setting.choices}


def _default(setting: Setting) -> str:
    return "" if setting.default is None else str(setting.default)


def _as_typed(setting: Setting, text: str) -> str:
    return "" if text.strip() == _default(setting) else text.strip()
