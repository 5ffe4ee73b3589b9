"""Parsing JSON, and what the formats written in it share."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json

from nodeloom.readers.file import File
from nodeloom.readers.formats.faults import cut_short, fault, too_deep

_BATCH = 20_000


def parse(file: File) -> Any:
    return parse_text(file.name, file.text().lstrip("\ufeff"))


def parse_text(source: str, text: str, first_line: int = 1) -> Any:
    """Parse one document. The parser's own limit on nesting is the same as ours."""
    try:
        return from_json(text)
    except ValueError as error:
        cause, _, position = str(error).partition(" at line ")
        line = int(re.sub(r"\D.*", "", position) or 0) + first_line - 1
        if cause.startswith("EOF"):
            raise cut_short(source, line, "a bracket or quote is still open") from None
        if cause.startswith("recursion"):
            raise too_deep(source, line) from None
        raise fault(source, line, f"the JSON is broken: {cause}") from None


def reported(file: File, items: Sequence[Any], start: float, stop: float) -> Iterator[Any]:
    """Yield the items, while progress moves from `start` to `stop`."""
    for first in range(0, len(items), _BATCH):
        file.report(start + (stop - start) * first / len(items))
        yield from items[first : first + _BATCH]


def id_text(value: object) -> str | None:
    """Write an id. JSON does not tell 7 from 7.0, and networkx writes a tuple as a list."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(tuple(value) if isinstance(value, list) else value)
