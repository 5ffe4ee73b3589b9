"""Terminal output: notes, tables, JSON and progress bars."""

import json
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from nodeloom.utils.notes import Note
from nodeloom.utils.progress import TaskProgress, run_with_callback

T = TypeVar("T")

_BAR_FORMAT = "{l_bar}{bar}|"
_QUIET_READING_SECONDS = 10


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


@contextmanager
def reading_bar() -> Iterator[Callable[[object], None]]:
    """Give a `watch` for opening files. It shows a bar only once that has taken some seconds."""
    started, bar = time.monotonic(), None

    def watch(done: object) -> None:
        nonlocal bar
        if isinstance(done, float) and time.monotonic() - started > _QUIET_READING_SECONDS:
            from tqdm import tqdm

            if bar is None:
                bar = bars.enter_context(tqdm(desc="Reading", total=1, bar_format=_BAR_FORMAT))
            bar.update(done - bar.n)

    with ExitStack() as bars:
        yield watch
        if bar is not None:
            watch(1.0)


def show_progress(title: str, work: Generator[float | TaskProgress, None, T]) -> T:
    """Run `work` to its end and return its result. A bar appears after one second."""
    # Imported late, so that `info` and `models` start sooner.
    from tqdm import tqdm

    with tqdm(desc=title, total=1, delay=1, bar_format=_BAR_FORMAT) as bar:

        def show(item: float | TaskProgress) -> None:
            progress = item if isinstance(item, TaskProgress) else TaskProgress(item, title)
            bar.set_description_str(progress.activity, refresh=False)
            bar.update(progress.fraction - bar.n)

        return run_with_callback(work, show)
