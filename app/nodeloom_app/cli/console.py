"""Terminal output: notes, tables, JSON and progress bars."""

import json
import sys
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import TypeVar

from nodeloom.utils.notes import Note
from nodeloom.utils.progress import TaskProgress, run_with_callback

T = TypeVar("T")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def print_json(report: Mapping[str, object], notes: Sequence[Note]) -> None:
    """Print a command's `--json` object, with the texts and codes of its notes."""
    codes = [getattr(note, "code", "uncoded") for note in notes]
    print(json.dumps({**report, "notes": notes, "note_codes": codes}))


def print_columns(rows: Sequence[Sequence[str]], n_texts: int) -> None:
    for line in format_columns(rows, n_texts):
        print(line)


def format_columns(rows: Sequence[Sequence[str]], n_texts: int) -> list[str]:
    """Lay out a table whose first `n_texts` columns are aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < n_texts else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def show_progress(title: str, work: Generator[float | TaskProgress, None, T]) -> T:
    """Run `work` to its end and return its result. A bar appears after one second."""
    # Imported late, so that `info` and `models` start sooner.
    from tqdm import tqdm

    with tqdm(desc=title, total=1, delay=1, bar_format="{l_bar}{bar}|") as bar:

        def show(item: float | TaskProgress) -> None:
            progress = item if isinstance(item, TaskProgress) else TaskProgress(item, title)
            bar.set_description_str(progress.activity, refresh=False)
            bar.update(progress.fraction - bar.n)

        return run_with_callback(work, show)
