"""What the reader tells the user about its guesses: questions, likely readings, and a preview."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nodeloom.errors import AmbiguousError
from nodeloom.readers.options import COLUMN_LISTS, ReadOptions
from nodeloom.readers.recipe import EDGE_ROLES, Column, TableRecipe
from nodeloom.utils.notes import Note

# The code of a note that gives flags, which the window leaves out.
OTHER_READINGS = "other-readings"


@dataclass(frozen=True)
class Reading:
    """One answer to a question. `tables` state it, and leave the rest to be guessed.

    One that is not `is_likely` is only a start, to be offered where the user sees the table.
    """

    text: str
    tables: tuple[TableRecipe, ...]
    is_likely: bool = True
    least_weight: float | None = None

    def options(self, is_only_table: bool = False) -> dict[str, Any]:
        """Return the keyword arguments of `nodeloom.read` that choose this reading."""
        short = _short_options(self.tables[0]) if is_only_table else None
        options = short or {"tables": [table.to_dict() for table in self.tables]}
        return options | ReadOptions(least_weight=self.least_weight).to_dict()


@dataclass(frozen=True)
class Question:
    """A guess that is in doubt. If it `blocks`, the files are refused until the user answers.

    Otherwise nothing in the files can tell, and the network opens with the `note`.
    """

    note: Note
    readings: tuple[Reading, ...]
    blocks: bool


@dataclass(frozen=True)
class TablePreview:
    """A table's first rows, and its whole recipe. `columns` are the keys of the recipe's columns.

    `dialect` names the known layout that it was recognised as, if any.
    """

    recipe: TableRecipe
    columns: tuple[Column, ...]
    header: tuple[str, ...]
    lines: tuple[int, ...]
    rows: tuple[tuple[str | None, ...], ...]
    n_rows: int
    dialect: str = ""


@dataclass(frozen=True)
class Preview:
    """How all files were read. `graphs` name those that are no tables, and so have no recipe."""

    tables: tuple[TablePreview, ...]
    graphs: tuple[str, ...]
    questions: tuple[Question, ...]

    def stated(self, options: ReadOptions) -> ReadOptions:
        """Return options that state every table's recipe, so that nothing is left to guess."""
        shown = {table.recipe.file: table.recipe for table in self.tables}
        ignored = {t.file: t for t in options.tables if t.role == "ignored" and t.file not in shown}
        return ReadOptions(
            options.kind,
            options.directed,
            options.weighted,
            options.least_weight,
            sheet=options.sheet,
            # A graph file's label attribute is no table's column.
            label_column=options.label_column if self.graphs else None,
            relation_names=options.relation_names,
            tables=tuple((shown | ignored).values()),
        )

    def refusal(self) -> AmbiguousError | None:
        """Return the error for the first question that blocks, with the flags of each reading."""
        question = next((question for question in self.questions if question.blocks), None)
        if question is None:
            return None
        readings = self._options(question)
        lines = [f"  {text}:\n      {flags(options)}" for text, options in readings.items()]
        advice = "For another reading, open the files in the window, or write a recipe."
        if not all(reading.is_likely for reading in question.readings):
            lines.append("  each row joins two columns that you name:")
            lines.append("      --source-column COLUMN --target-column COLUMN")
        cure = "\n".join(["Say which holds:", *lines, advice])
        return AmbiguousError(question.note, cure, readings)

    def notes(self) -> Iterator[Note]:
        """Yield a prominent note for each question, and one with the other readings' flags."""
        for question in self.questions:
            yield Note(question.note.code, f"Check this guess. {question.note}")
            readings = self._options(question).items()
            cures = (f"{text}: {flags(options)}" for text, options in readings)
            yield Note(OTHER_READINGS, "If " + "; if ".join(cures))

    def _options(self, question: Question) -> dict[str, dict[str, Any]]:
        is_only_table = len(self.tables) + len(self.graphs) == 1
        likely = (reading for reading in question.readings if reading.is_likely)
        return {reading.text: reading.options(is_only_table) for reading in likely}


def _short_options(recipe: TableRecipe) -> dict[str, Any] | None:
    """Express the recipe for a lone table without `tables`, if the other options can."""
    options: dict[str, Any] = {}
    for column, role in recipe.columns.items():
        if role in (*EDGE_ROLES, "group"):
            options[f"{role}_column"] = column
        elif f"{role}_columns" in COLUMN_LISTS:
            options.setdefault(f"{role}_columns", []).append(column)
        else:
            return None
    # `--as plain` would drop the relations too.
    needs_both = "relation_column" in options and recipe.types is not None
    if recipe.role not in (None, "edges", "hyperedges") or recipe.lists is not None or needs_both:
        return None
    if recipe.role == "hyperedges":
        options["kind"] = "hyper"
    elif recipe.types is not None:
        options["kind"] = "typed" if recipe.types else "plain"
    stated = replace(recipe, columns={}).to_dict()
    return options | {key: stated[key] for key in ("layout", "header", "directed") if key in stated}


def flags(options: Mapping[str, Any]) -> str:
    """Write options as the command line's flags.

    >>> flags({"kind": "typed", "header": False, "skip_columns": ["row id"]})
    '--as typed --no-header --skip-column "row id"'
    """
    words: list[str] = []
    for name, value in options.items():
        if name == "tables":
            words += [word for table in value for word in _table_flags(table)]
        elif isinstance(value, bool):
            words.append(f"--{name}" if value else _NEGATIONS[name])
        else:
            flag = "--as" if name == "kind" else f"--{name.replace('_', '-').removesuffix('s')}"
            values: Sequence[object] = value if isinstance(value, list) else [value]
            words += [word for item in values for word in (flag, str(item))]
    return " ".join(map(_quoted, words))


_NEGATIONS = {"header": "--no-header", "directed": "--undirected"}


def _table_flags(table: Mapping[str, Any]) -> list[str]:
    entries = []
    for key, value in table.items():
        if isinstance(value, Mapping):
            entries += [f"{key}.{column}={text}" for column, text in value.items()] or [f"{key}="]
        elif key != "file":
            entries.append(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
    return [word for entry in entries for word in ("--table", table["file"], entry)]


def _quoted(word: str) -> str:
    """Prefer double quotes, which Windows' shells know too, unless a shell expands within them."""
    safe = shlex.quote(word)
    return safe if safe == word or re.search(r'["$`\\!%]', word) else f'"{word}"'
