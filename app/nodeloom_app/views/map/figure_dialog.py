"""The dialog that previews a figure of the map, and saves it."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QLineEdit, QWidget

from nodeloom.drawing.figure import PictureSettings, name_columns
from nodeloom.errors import SettingsError
from nodeloom_app.log import log_unexpected
from nodeloom_app.views.common.dialogs import ask_to_write
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Panel,
    column,
    label,
    named,
    push_button,
    row,
    set_choices,
    set_flag,
    throttled,
)
from nodeloom_app.views.map.canvas import MapCanvas
from nodeloom_app.views.map.controls import ChannelBox
from nodeloom_app.views.map.export import export_map, figure_maker
from nodeloom_app.workers.worker import Worker

_FILE_TYPES = {
    "PNG picture (*.png)": ".png",
    "SVG drawing (*.svg)": ".svg",
    "PDF drawing (*.pdf)": ".pdf",
}
_TITLES = {"okabe-ito": "Okabe and Ito", "tol": "Tol's muted"}
_MM_PER_PIXEL = 25.4 / 96
# The preview has at most this many pixels along the map's longer side.
_PREVIEW_PIXELS = 2200


class _Preview(QWidget):
    """Shows an image as large as fits."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setMinimumSize(420, 320)
        self.setAccessibleName("Preview of the figure")

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        ratio, fitting = self.devicePixelRatioF(), Qt.AspectRatioMode.KeepAspectRatio
        smoothly = Qt.TransformationMode.SmoothTransformation
        image = self.image.scaled((self.size() - QSize(2, 2)) * ratio, fitting, smoothly)
        box = QRectF(0, 0, image.width() / ratio, image.height() / ratio)
        box.translate((self.width() - box.width()) // 2, (self.height() - box.height()) // 2)
        with QPainter(self) as painter:
            painter.drawImage(box, image)
            painter.setPen(self.palette().mid().color())
            painter.drawRect(box)


class FigureDialog(QDialog):
    """Has a field for each of the `PictureSettings`. The choices stay while the window is open.

    Colour and size are the map's own, so the map follows these two.
    """

    def __init__(self, parent: QWidget, view: MapCanvas) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the map")
        self.setObjectName("figure")
        self._view, self._worker = view, Worker(view.workspace, self._fail)
        self._schedule = throttled(self, 150, self._refresh)
        self.preview, self.note = _Preview(), label(role="muted", wrap=True)
        self.format = named(QComboBox(), "Format")
        set_choices(self.format, {name: end[1:].upper() for name, end in _FILE_TYPES.items()})
        self.format.currentIndexChanged.connect(self._schedule)
        self.fields: dict[str, QCheckBox | QComboBox | QLineEdit] = {}
        form = self._make_form()
        self.save = push_button("primary", "Save…", "Save…")
        cancel = push_button("", "Close", "Close")
        cancel.setAutoDefault(False)
        self.save.clicked.connect(self._ask_where)
        cancel.clicked.connect(self.reject)
        buttons = row(STRETCH, cancel, self.save)
        side = Panel("result", layout=column(form, STRETCH, self.note, buttons, margins=(16, 16)))
        side.setFixedWidth(320)
        preview = column(self.preview, margins=(16, 16))
        self.setLayout(row(preview, side, spacing=0, stretch=[1]))
        self.resize(1180, 640)
        view.scatter_changed.connect(self._schedule)

    def settings(self) -> PictureSettings:
        """Return the choices, or raise `SettingsError`."""
        document = self._view.workspace.document
        assert document
        values = {name: _value(field) for name, field in self.fields.items()}
        return PictureSettings.parse(values).resolved(document.network)

    def showEvent(self, event: QShowEvent) -> None:
        document, names = self._view.workspace.document, self.fields["name_by"]
        assert document and isinstance(names, QComboBox)
        columns = {name: name for name in name_columns(document.network)}
        chosen = names.currentData()
        set_choices(names, {"": "Their name"} | columns, chosen if chosen in columns else "")
        for name in ("names", "edges", "legend"):
            if isinstance(box := self.fields[name], QCheckBox):
                box.setChecked(getattr(self._view.styler.options, name))
        self.preview.image = QImage()
        self._refresh()

    def _make_form(self) -> QFormLayout:
        form = QFormLayout(horizontalSpacing=12, verticalSpacing=6)
        form.addRow(label("Format"), self.format)
        for setting in PictureSettings.describe():
            field: QCheckBox | QComboBox | QLineEdit
            if setting.name in ("colour", "size"):
                box = ChannelBox(self._view.styler, "size" if setting.name == "size" else "colour")
                form.addRow(label(f"{setting.title} by"), box)
                continue
            if setting.type == "boolean":
                field = QCheckBox(setting.title)
                field.setChecked(setting.default)
                field.toggled.connect(self._schedule)
            elif setting.choices or setting.name == "name_by":
                field = QComboBox()
                set_choices(field, {key: _TITLES.get(key, key.title()) for key in setting.choices})
                field.currentIndexChanged.connect(self._schedule)
            else:
                field = QLineEdit(placeholderText=str(setting.default))
                field.textChanged.connect(self._schedule)
            self.fields[setting.name] = named(field, setting.title, setting.description)
            form.addRow(label("" if isinstance(field, QCheckBox) else setting.title), field)
        return form

    def _refresh(self) -> None:
        if not (self.isVisible() and self._view.renderer.rendered):
            return
        try:
            settings = self.settings()
        except SettingsError as error:
            self._worker.cancel()
            self._say(str(error), is_wrong=True)
            return
        scale = min(2, _PREVIEW_PIXELS / max(settings.width, settings.height))
        make_figure = figure_maker(self._view, settings.model_copy(update={"scale": scale}))
        show = partial(self._show, settings.scale)
        self._worker.call(lambda: make_figure().image(), show, keep_running=True)

    def _show(self, scale: float, image: QImage) -> None:
        size = image.deviceIndependentSize()
        self.preview.image = image
        self.preview.update()
        is_png = _FILE_TYPES[self.format.currentData()] == ".png"
        size, unit = (size * scale, "pixels") if is_png else (size * _MM_PER_PIXEL, "mm")
        self._say(f"{size.width():,.0f} by {size.height():,.0f} {unit} in all", is_wrong=False)

    def _fail(self, error: Exception) -> None:
        log_unexpected(error)
        self._say(f"The figure could not be drawn: {error}", is_wrong=True)

    def _say(self, text: str, is_wrong: bool) -> None:
        self.note.setText(text)
        set_flag(self.note, "wrong", is_wrong)
        self.save.setEnabled(not is_wrong)

    def _ask_where(self) -> None:
        view, workspace = self._view, self._view.workspace
        try:
            settings = self.settings()
        except SettingsError as error:
            self._say(str(error), is_wrong=True)
            return

        def write(path: Path, _: str) -> None:
            self.accept()
            export_map(view, path, settings)

        types = _FILE_TYPES | ({"Positions (*.csv)": ".csv"} if workspace.can_export else {})
        stem, chosen = workspace.default_path("-map"), self.format.currentData()
        ask_to_write(self, "Export the map", stem, types, set(types.values()), write, chosen)


def _value(field: QCheckBox | QComboBox | QLineEdit) -> object:
    if isinstance(field, QCheckBox):
        return field.isChecked()
    return field.currentData() if isinstance(field, QComboBox) else field.text()
