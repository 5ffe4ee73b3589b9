"""Parsing JSON, and the shapes of it that are tables rather than graphs."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from pydantic_core import from_json

from nodeloom.readers.formats.sections import filled_lines
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.rows import RawNetwork
from nodeloom.readers.tabular.cells import Cells
from nodeloom.readers.tabular.dataframes import read_records

_BATCH = 20_000
# A table made from objects may have this many times more cells than the objects have values.
_MAX_SPARSE = 50


def parse_json(file: InputFile, text: str = "", first_line: int = 1) -> Any:
    """Parse `text`, or the whole file. The parser's nesting limit equals `MAX_NESTING`."""
    try:
        return from_json(text or file.text().lstrip("\ufeff"))
    except ValueError as error:
        cause, _, position = str(error).partition(" at line ")
        line = int(re.sub(r"\D.*", "", position) or 0) + first_line - 1
        if cause.startswith("EOF"):
            raise file.truncation_error(line, "a bracket or quote is still open") from None
        if cause.startswith("recursion"):
            raise file.nesting_error(line) from None
        raise file.error(line, f"the JSON is broken: {cause}") from None


def with_progress(
    file: InputFile, items: Sequence[Any], start: float, stop: float
) -> Iterator[Any]:
    """Yield the items, while progress moves from `start` to `stop`."""
    for first in range(0, len(items), _BATCH):
        file.report(start + (stop - start) * first / len(items))
        yield from items[first : first + _BATCH]


def id_text(value: object) -> str | None:
    """Format an id. JSON does not distinguish 7 from 7.0, and networkx writes a tuple as a list."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(tuple(value) if isinstance(value, list) else value)


def parse_json_lines(file: InputFile) -> dict[int, dict[str, Any]]:
    """Return the object of each line, by the line's number."""
    items = {}
    for line, text in filled_lines(file, stop=0.3):
        if not text.startswith(("#", "//", "```")):
            items[line] = parse_json(file, text, line)
            if not isinstance(items[line], dict):
                advice = 'Write it like {"source": "a", "target": "b"}.'
                raise file.error(line, "this is no object, as the first line is", advice)
    return items


def is_flat(item: Any) -> bool:
    """True for an object whose values are plain, or lists of plain values."""
    if not isinstance(item, dict):
        return False
    lists = (value if isinstance(value, list) else [value] for value in item.values())
    return not any(isinstance(cell, dict | list) for cells in lists for cell in cells)


def as_table(file: InputFile, records: dict[int, dict[str, Any]]) -> Cells | RawNetwork:
    """Make a row of each record, which is given by its line or number."""
    items = list(records.values())
    keys = list(dict.fromkeys(key for item in items for key in item))
    if len(keys) * len(items) > _MAX_SPARSE * sum(map(len, items)):
        cause = "the objects have too few keys in common to be a table"
        raise file.error(None, cause, "Give each a source and a target.")
    columns = {key: [item.get(key) for item in items] for key in keys}
    return read_records(columns, pl.Series(list(records), dtype=pl.get_index_type()), file.name)
