"""Reading a table of candidate node pairs for an open network, keeping every row."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.lookup import Pairs
from nodeloom.network.network import Network
from nodeloom.readers.column_names import end_columns, end_type
from nodeloom.readers.files import add_files
from nodeloom.readers.guessing.columns import choose_columns, guess_columns
from nodeloom.readers.guessing.table_roles import distinctive_words
from nodeloom.readers.network_reader import NetworkReader
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import PAIR_ROLES
from nodeloom.readers.rows import RawNetwork
from nodeloom.readers.supplementary.options import as_flags, options_like, starts_with_nodes
from nodeloom.readers.tabular.cells import Cells
from nodeloom.readers.tabular.dataframes import is_frame, read_frame
from nodeloom.readers.tabular.link_table import normalise_integer_ids
from nodeloom.readers.tabular.table import Table, find_table
from nodeloom.utils.notes import Note
from nodeloom.utils.text import excerpt

_ENDS = ("source", "target")
_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class CandidateTable:
    """A table's cells as text, to be returned with a score for each row."""

    header: list[str]
    columns: list[pl.Series]
    lines: pl.Series
    notes: list[Note]
    files: tuple[Path, ...]


@dataclass(frozen=True, eq=False)
class PairTable(CandidateTable):
    """`pairs` has the nodes that each row names, and `roles` are those of the table's columns."""

    roles: set[str]
    pairs: Pairs


def read_pairs(network: Network, source: Any, **changed: Any) -> PairTable:
    """Read a path or a data frame like the network's own table, keeping every row and column."""
    cells, files = read_single_table(source, options_like(network, **changed), "candidates")
    changed, recipe = as_flags(cells, changed)
    options = options_like(network, **changed)
    table = find_table(cells, options.header)
    if changed.get("header") is None and cells.header is None and options.header is not False:
        table = _with_known_header(table, network, options)
    _assign_roles(table, network, options, changed)
    columns = [table.column(at) for at in range(table.width)]
    given = {role: columns[at] for at, role in table.roles.items() if role != "skip"}
    types = [given[role] for role in ("source_type", "target_type") if role in given]
    names = dict(options.relation_names)
    relations = given["relation"].fill_null("").replace(names) if "relation" in given else None
    name = recipe.relation or "_".join(distinctive_words(table))
    if relations is None and name in network.relation_names:
        relations = pl.repeat(name, len(table.rows), eager=True)
    stated = {table.find_optional(column): kind for column, kind in (recipe.types or {}).items()}
    if not types and stated.keys() >= set(table.ends):
        types = [pl.repeat(stated[at], len(table.rows), eager=True) for at in table.ends]
    ids = normalise_integer_ids([given["source"], given["target"]])
    pairs = Pairs(ids, types or _named_types(table, network, options), relations)
    header = list(table.header) or [
        role if (role := table.roles.get(at, "skip")) != "skip" else table.name(at)
        for at in range(table.width)
    ]
    return PairTable(header, columns, table.rows["line"], table.notes, files, set(given), pairs)


class _TableCollector(NetworkReader):
    """Collects the tables in some files, without building a network."""

    # Predicted links may be scored by another run, and exported nodes may be a test set.
    reads_outputs = True

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self.parts: list[Cells | RawNetwork] = []

    def add(self, part: Cells | RawNetwork, is_labels: bool = False, found: bool = False) -> None:
        self.parts.append(part)


def read_single_table(
    source: Any, options: ReadOptions, what: str
) -> tuple[Cells, tuple[Path, ...]]:
    """Return the cells of a path or a data frame, and the files that they came from."""
    tables, files = _TableCollector(options), tuple[Path, ...]()
    if isinstance(source, str | PathLike):
        files = add_files(tables, [Path(source)], None)
    elif is_frame(source):
        tables.add(read_frame(source, "data"))
    if len(tables.parts) != 1 or not isinstance(tables.parts[0], Cells):
        raise ReadError(
            f"The {what} must be one table with a row for each. Give a file such as a CSV, a "
            "data frame, or choose one sheet of a workbook."
        )
    return tables.parts[0], files


def _with_known_header(table: Table, network: Network, options: ReadOptions) -> Table:
    """A first row is a header if it names the network's columns or types, and not if its nodes."""
    first = table.header or tuple(table.rows["cells"].head(1).explode())
    chosen = [column for column in options.columns.values() if not str(column).isdecimal()]
    has_same_header = all(network.roles.get(end, 0) in first for end in _ENDS)
    names_types = len(first) > 1 and set(first[:2]) <= set(network.nodes.type_names)
    names_types = names_types and set(first).isdisjoint(network.nodes.ids)
    if set(chosen) & set(first) or has_same_header or names_types:
        return table if table.header else find_table(table.cells, True)
    if starts_with_nodes(network, table.header) and (options.header or not end_columns(first)):
        return find_table(table.cells, False)
    return table


def _assign_roles(
    table: Table, network: Network, options: ReadOptions, changed: dict[str, Any]
) -> None:
    """Assign roles from the user's options, then as in the network's table, then by detection."""
    chosen = ReadOptions(**changed)
    # A number in `network.roles` means that the network's table had no header.
    own = {
        role: column
        for role, column in network.roles.items()
        if role in PAIR_ROLES and isinstance(column, str) == bool(table.header)
    }
    found = {role: table.find_optional(column) for role, column in (own | options.columns).items()}
    if chosen.chooses_ends or None in map(found.get, _ENDS):
        found = {role: found[role] for role in chosen.columns}
    is_guess = table.width > 2 and not (found or end_columns(table.header))
    if is_guess and network.relations and not table.header:
        # A few triples are too few for detection, so look for the network's relation names.
        for at in range(1, 3):
            words = set(table.column(at).head(_SAMPLE))
            if words & set(network.relation_names) and words.isdisjoint(network.nodes.ids):
                found["relation"] = at
    skipped = set(map(table.find_optional, options.skip_columns)) - set(found.values())
    roles = dict.fromkeys(skipped, "skip")
    roles |= {at: role for role, at in found.items() if f"{role}_column" not in changed}
    inherited = [(at + 1, role) for at, role in roles.items() if at is not None]
    n_notes = len(table.notes)
    table.role = "edges"
    choose_columns(table, inherited + chosen.column_roles)
    guess_columns(table, options)
    # Notes on weights and unused columns do not apply, since all columns are returned.
    del table.notes[n_notes:]
    if is_guess:
        source, target = (excerpt(table.name(at)) for at in table.ends)
        table.add_note("end-columns", f"{source} and {target} are read as the ends of each pair")


def _named_types(table: Table, network: Network, options: ReadOptions) -> list[pl.Series] | None:
    """Return the ends' node types, if the header or the table's name gives the network's types."""
    known = set(network.nodes.type_names)
    names = [table.name(at) for at in table.ends]
    one, other = map(end_type, names)
    has_same_ends = not table.header or names == [network.roles.get(end) for end in _ENDS]
    as_read = options.column_types if has_same_ends else ()
    for types in (names, [one or other, other or one], distinctive_words(table), as_read):
        if len(types) == 2 and set(types) <= known:
            return [pl.repeat(name, len(table.rows), eager=True) for name in types]
    return None
