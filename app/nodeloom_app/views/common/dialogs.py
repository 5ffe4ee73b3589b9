"""Dialogs for files, names and unsaved work. They take callbacks, and nest no event loop."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QCompleter,
    QDialogButtonBox,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QWidget,
)

from nodeloom.exporters.formats import FORMATS
from nodeloom.project.data import SUFFIX
from nodeloom_app.views.common.widgets import W, set_flag

Mode = QFileDialog.FileMode
_Button = QMessageBox.StandardButton


def ask_to_open(
    parent: QWidget, title: str, folder: Path, mode: Mode, then: Callable[[list[Path]], None]
) -> None:
    dialog = _temporary(QFileDialog(parent, "", str(folder)), title)
    dialog.setFileMode(mode)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    dialog.open()


def ask_to_export(
    parent: QWidget,
    stem: Path,
    then: Callable[[Path, str | None], None],
    title: str = "Export vectors",
    with_maps: bool = True,
) -> None:
    """Ask for a path and a format. A typed extension overrides the chosen filter."""
    formats = {
        f"{spec.title} (*{spec.suffixes[0]})": name
        for name, spec in FORMATS.items()
        if with_maps or not spec.needs_map
    }
    suffixes = {key: FORMATS[name].suffixes[0] for key, name in formats.items()}
    known = {SUFFIX, *(suffix for spec in FORMATS.values() for suffix in spec.suffixes)}

    def chosen(path: Path, name_filter: str) -> None:
        format = formats[name_filter]
        then(path, format if path.suffix.lower() in FORMATS[format].suffixes else None)

    ask_to_write(parent, title, stem, suffixes, known, chosen)


def ask_to_save(parent: QWidget, stem: Path, then: Callable[[Path], None]) -> None:
    suffixes = {f"Nodeloom project (*{SUFFIX})": SUFFIX}
    ask_to_write(parent, "Save project", stem, suffixes, {SUFFIX}, lambda path, _: then(path))


def make_completer(known: Sequence[str], parent: QWidget) -> QCompleter:
    """Offer those of `known` that contain what is typed, whatever its case."""
    completer = QCompleter(known, parent)
    completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
    completer.setFilterMode(Qt.MatchFlag.MatchContains)
    return completer


def ask_for_text(
    parent: QWidget, title: str, question: str, known: Sequence[str], then: Callable[[str], None]
) -> None:
    """Ask for a line of text, with completion from `known`."""
    dialog = _temporary(QInputDialog(parent), title)
    dialog.setLabelText(question)
    completer = make_completer(known, dialog)
    for field in dialog.findChildren(QLineEdit):
        field.setCompleter(completer)
    dialog.textValueSelected.connect(then)
    dialog.open()
    # The dialog makes its buttons as it opens.
    _style_buttons(dialog)


def ask_about_unsaved(
    parent: QWidget, purpose: str, save: Callable[[], None], drop: Callable[[], None]
) -> None:
    """Offer to save or discard, unless that question is already open."""
    if any(box.isVisible() for box in parent.findChildren(QMessageBox)):
        return
    box = _temporary(QMessageBox(parent), "Unsaved work")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"Save the project before {purpose}?")
    box.setInformativeText("Runs and labels that are not saved will be lost.")
    box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
    box.setDefaultButton(_Button.Save)
    _style_buttons(box)
    box.button(_Button.Discard).setText("&Don't save")
    calls = {int(_Button.Save): save, int(_Button.Discard): drop}
    box.finished.connect(lambda answer: calls.get(answer, lambda: None)())
    box.open()


def ask_to_write(
    parent: QWidget,
    title: str,
    stem: Path,
    suffixes: dict[str, str],
    known: set[str],
    then: Callable[[Path, str], None],
    name_filter: str = "",
) -> None:
    """Ask for a path and a filter. A name without a `known` extension gets the filter's."""
    dialog = _temporary(QFileDialog(parent, "", str(stem.parent)), title)
    name_filter = name_filter or next(iter(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(suffixes))
    dialog.selectNameFilter(name_filter)
    dialog.setDefaultSuffix(suffixes[name_filter])
    dialog.filterSelected.connect(lambda picked: dialog.setDefaultSuffix(suffixes[picked]))
    dialog.selectFile(stem.name + suffixes[name_filter])

    def chosen(name: str) -> None:
        typed, name_filter = Path(name), dialog.selectedNameFilter()
        path = typed if typed.suffix.lower() in known else Path(name + suffixes[name_filter])
        # Qt adds the suffix only to a name without a dot, and asks before replacing that file.
        if path != typed and path.exists():
            ask_to_write(parent, title, typed, suffixes, known, then, name_filter)
        else:
            then(path, name_filter)

    dialog.fileSelected.connect(chosen)
    dialog.open()


def _style_buttons(dialog: QWidget) -> None:
    """Remove the desktop's icons from a dialog's buttons, and highlight the accepting one."""
    for button in dialog.findChildren(QPushButton):
        button.setIcon(QIcon())
        box, accepts = button.parent(), QDialogButtonBox.ButtonRole.AcceptRole
        is_first = isinstance(box, QDialogButtonBox) and box.buttonRole(button) == accepts
        set_flag(button, "first", is_first)


def _temporary(dialog: W, title: str) -> W:
    """Give a dialog its title, and have it deleted when it closes."""
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog
