"""The folder that `train --progress` names."""

from argparse import Namespace
from pathlib import Path

from nodeloom.errors import SettingsError
from nodeloom.runs.progress_writer import ProgressWriter
from nodeloom.utils.text import first_few
from nodeloom_app.cli.console import print_notes


def progress_writer(args: Namespace) -> ProgressWriter:
    """Return the command's writer, which does nothing without --progress."""
    folder: Path | None = args.progress
    for file in args.files:
        if folder and file.is_dir() and folder.resolve().is_relative_to(file.resolve()):
            raise SettingsError(
                f"--progress would put its files in {file}, which is read as the network. "
                "Choose a folder outside it."
            )
    title = first_few([file.absolute().name for file in args.files], 2)
    return ProgressWriter(folder, title, lambda text: print_notes([text]))
