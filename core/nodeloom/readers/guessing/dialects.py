"""Recognising the layouts of other tools, by the signatures in `dialects.toml`."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from nodeloom.errors import ReadError
from nodeloom.readers.recipe import REPEATABLE_ROLES, TableRecipe
from nodeloom.readers.tabular.cells import Cells
from nodeloom.readers.tabular.table import Table

# BioGRID's older files have 35 lines above their header.
_MAX_TITLE_ROWS = 50
_MAX_NAMES = 300
_SIGNATURE = {"dialect", "file", "beside", "beside_row", "header", "first_row", "width", "min_rows"}


@dataclass(frozen=True)
class Dialect:
    """An entry that fits a table. `groups` are what its patterns captured."""

    entry: Mapping[str, Any]
    groups: Mapping[str, str]
    header_row: int | None

    def recipe(self, table: Table) -> TableRecipe:
        entries: dict[str, Any] = {}
        for key, value in self.entry.items():
            if isinstance(value, Mapping):
                entries[key] = self._by_column(table, value, is_roles=key == "columns")
            elif key not in (*_SIGNATURE, "left_out"):
                entries[key] = value.format_map(self.groups) if isinstance(value, str) else value
        return table.part(**entries)

    def _by_column(self, table: Table, texts: Mapping[str, str], is_roles: bool) -> dict[int, str]:
        found: dict[int, str] = {}
        for at in range(table.width):
            for key, text in texts.items():
                match = _match(key, str(at + 1) if key.isdecimal() else table.name(at))
                is_taken = is_roles and text not in REPEATABLE_ROLES and text in found.values()
                if match and not is_taken:
                    found[at] = text.format_map({**self.groups, **match.groupdict()})
                    break
        return found


def recognise(cells: Cells, beside: Sequence[Cells]) -> Dialect | None:
    """Return the first dialect whose signature a table has. `beside` are all tables."""
    top = cells.rows["cells"].head(_MAX_TITLE_ROWS).list.head(_MAX_NAMES).to_list()
    rows = [[cell or "" for cell in row] for row in ([cells.header] if cells.header else []) + top]
    for entry in _entries():
        name = _match(f"(.*/)?({entry.get('file', '.*')})", f"{cells.folder}/{cells.source}")
        if not (rows and name and any(_is_needed(entry, other) for other in beside)):
            continue
        groups, header_row = name.groupdict(), None
        if patterns := entry.get("header"):
            if not (found := _find_header(patterns, rows[:1] if cells.header else rows)):
                continue
            header_row, groups = found[0], groups | found[1]
        # A lone number above a table is its count of rows.
        start = int(len(rows[0]) == 1) if header_row is None else header_row + 1
        first = rows[min(start, len(rows) - 1)]
        if (
            re.search(entry.get("first_row", ""), "\t".join(first))
            and len(first) == entry.get("width", len(first))
            and len(cells.rows) >= entry.get("min_rows", 0)
        ):
            if "refuse" in entry:
                raise ReadError(f"{cells.source} is from {entry['dialect']}: {entry['refuse']}.")
            return Dialect(entry, groups, header_row)
    return None


def _is_needed(entry: Mapping[str, Any], other: Cells) -> bool:
    if not _match(f"(.*/)?({entry.get('beside', '.*')})", other.source):
        return False
    rows = other.rows["cells"].head(_MAX_TITLE_ROWS * ("beside_row" in entry))
    return "beside_row" not in entry or rows.list.join("\t").str.contains(entry["beside_row"]).any()


def _find_header(
    patterns: Sequence[str], rows: Sequence[Sequence[str]]
) -> tuple[int, dict[str, str]] | None:
    """Return the first row in which each pattern fits a name, and what they captured."""
    for index, row in enumerate(rows):
        # Below a row that is as full, a cell such as `dc:id` is data.
        above = rows[index - 1] if index else ()
        if len(above) == len(row) and sum(map(bool, above)) >= sum(map(bool, row)):
            continue
        groups: dict[str, str] = {}
        for pattern in patterns:
            fits = re.compile(pattern, re.IGNORECASE).fullmatch
            if not (match := next(filter(None, (fits(name[:200]) for name in row)), None)):
                break
            groups |= match.groupdict()
        else:
            return index, groups
    return None


def _match(pattern: str, name: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, name[:300], re.IGNORECASE)


@cache
def _entries() -> list[dict[str, Any]]:
    return list(tomllib.loads((files(__package__) / "dialects.toml").read_text("utf-8"))["tables"])
