"""Asking for files, and about unsaved work. No dialog runs an event loop of its own."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from nodeloom.exporters.formats import FORMATS
from nodeloom.project.project import SUFFIX
from nodeloom_app.views.widgets import set_flag

Mode = QFileDialog.FileMode
_Button = QMessageBox.StandardButton


def ask_to_open(
    parent: QWidget, title: str, folder: Path, mode: Mode, then: Callable[[list[Path]], None]
) -> None:
    dialog = _dialog(parent, title, folder)
    dialog.setFileMode(mode)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    dialog.open()


def ask_to_export(parent: QWidget, stem: Path, then: Callable[[Path, str | None], None]) -> None:
    """Ask for a path and a format. A typed extension of another format overrules the list."""
    formats = {f"{each.title} (*{each.suffixes[0]})": name for name, each in FORMATS.items()}
    dialog = _saving(
        parent, "Export vectors", stem, {key: key[key.rindex("*") + 1 : -1] for key in formats}
    )

    def chosen(name: str) -> None:
        path, format = Path(name), formats[dialog.selectedNameFilter()]
        then(path, format if path.suffix.lower() in FORMATS[format].suffixes else None)

    dialog.fileSelected.connect(chosen)


def ask_to_save(parent: QWidget, stem: Path, then: Callable[[Path], None]) -> None:
    dialog = _saving(parent, "Save project", stem, {f"Nodeloom project (*{SUFFIX})": SUFFIX})

    def chosen(name: str) -> None:
        # Qt adds the suffix only to a name without a dot, and asks before replacing that file.
        path = Path(name if name.lower().endswith(SUFFIX) else name + SUFFIX)
        if str(path) != str(Path(name)) and path.exists():
            ask_to_save(parent, Path(name), then)
        else:
            then(path)

    dialog.fileSelected.connect(chosen)


def ask_about_unsaved(
    parent: QWidget, purpose: str, save: Callable[[], None], drop: Callable[[], None]
) -> None:
    """Ask, unless the question is on show already."""
    if any(box.isVisible() for box in parent.findChildren(QMessageBox)):
        return
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Unsaved work")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"Save the project before {purpose}?")
    box.setInformativeText("Runs that are not saved will be lost.")
    box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
    box.setDefaultButton(_Button.Save)
    for button in box.buttons():
        button.setIcon(QIcon())
        set_flag(button, "first", button is box.defaultButton())
    box.button(_Button.Discard).setText("&Don't save")
    calls = {int(_Button.Save): save, int(_Button.Discard): drop}
    box.finished.connect(lambda answer: calls.get(answer, lambda: None)())
    box.open()


def _saving(parent: QWidget, title: str, stem: Path, suffixes: dict[str, str]) -> QFileDialog:
    """Show a dialog in which a name typed without an extension gets that of the chosen filter."""
    dialog, first = _dialog(parent, title, stem.parent), next(iter(suffixes.values()))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix(first)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.selectFile(stem.name + first)
    dialog.open()
    return dialog


def _dialog(parent: QWidget, title: str, folder: Path) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(folder))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog
