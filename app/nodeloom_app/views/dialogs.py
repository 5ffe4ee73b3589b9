"""Asking for files. No dialog runs an event loop of its own."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget


def ask_to_open(
    parent: QWidget, title: str, folder: Path, several: bool, then: Callable[[list[Path]], None]
) -> None:
    dialog = _dialog(parent, title, folder, then)
    dialog.setFileMode(
        QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile
    )
    dialog.open()


def ask_to_export(parent: QWidget, suggestion: Path, then: Callable[[list[Path]], None]) -> None:
    """Ask where to export. A name typed without an extension gets that of the chosen format."""
    from nodeloom.exporters.export import FORMATS

    dialog = _dialog(parent, "Export vectors", suggestion.parent, then)
    suffixes = {f"{each.title} (*{suffix})": suffix for suffix, each in FORMATS.items()}
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix(next(iter(FORMATS)))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.selectFile(suggestion.name + next(iter(FORMATS)))
    dialog.open()


def _dialog(
    parent: QWidget, title: str, folder: Path, then: Callable[[list[Path]], None]
) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(folder))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    return dialog
