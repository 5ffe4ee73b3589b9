"""Reading pairs of a network's nodes: candidates row for row, and edges to test on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.network import Network
from nodeloom.readers.cells import Cells
from nodeloom.readers.edge_list import give_roles, whole_numbers
from nodeloom.readers.files import add_files
from nodeloom.readers.frames import is_frame, read_frame
from nodeloom.readers.growing import options_for_more
from nodeloom.readers.options import Column, ReadOptions
from nodeloom.readers.reading import Reading
from nodeloom.readers.relations import telling_words
from nodeloom.readers.roles import end_columns, end_type
from nodeloom.readers.rows import Contents
from nodeloom.readers.table import Table, find_table

# What a training table may have, and pairs need not.
_EXTRAS = ("weight_column", "time_column", "direction_column")
_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Pairs:
    """The source's and the target's ids and types, and the relations, as far as they are given."""

    ids: list[pl.Series]
    types: list[pl.Series] | None
    relations: pl.Series | None


@dataclass(frozen=True, eq=False)
class PairTable:
    """A table's cells as text, with the pair that each row names."""

    header: list[str]
    columns: list[pl.Series]
    lines: pl.Series
    roles: set[str]
    pairs: Pairs
    notes: list[str]
    files: tuple[Path, ...]


def read_test(network: Network, read: Callable[[ReadOptions], Network]) -> Network:
    """Have `read` open test edges like the network. They may lack its weights and times."""
    options = options_for_more(network, time_column=None)
    try:
        test = read(options)
    except ReadError:
        bare = options_for_more(
            network, least_weight=None, skip_columns=(), **dict.fromkeys(_EXTRAS)
        )
        if bare == options:
            raise
        test = read(options := bare)
    if network.nodes.types and not test.nodes.types:
        # The network may have its types from the headers of several files.
        with suppress(ReadError):
            typed = read(replace(options, kind="typed"))
            if typed.nodes.types and set(typed.nodes.types.names) & set(network.nodes.types.names):
                return typed
    return test


def read_pairs(network: Network, source: Any, **changed: Any) -> PairTable:
    """Read a path or a data frame like the network's own table, keeping every row and column."""
    options = options_for_more(network, **changed)
    cells, files = _cells(source, options)
    table = _with_roles(cells, options, network)
    columns = [table.column(at) for at in range(table.width)]
    given = {role: columns[at] for at, role in table.roles.items()}
    types = [given[role] for role in ("source_type", "target_type") if role in given]
    relations = given["relation"].fill_null("") if "relation" in given else None
    if relations is None and (name := "_".join(telling_words(table))) in network.relation_names:
        relations = pl.repeat(name, len(table.rows), eager=True)
    ids = whole_numbers([given["source"], given["target"]])
    pairs = Pairs(ids, types or _named_types(table, network), relations)
    header = list(table.header) or [
        role if (role := table.roles.get(at, "skip")) != "skip" else table.name(at)
        for at in range(table.width)
    ]
    return PairTable(header, columns, table.rows["line"], set(given), pairs, table.notes, files)


class _Tables(Reading):
    """Collects the tables in some files, and makes no network of them."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options, lambda _: None)
        self.parts: list[Cells | Contents] = []

    def add(self, part: Cells | Contents, is_labels: bool = False, found: bool = False) -> None:
        self.parts.append(part)


def _cells(source: Any, options: ReadOptions) -> tuple[Cells, tuple[Path, ...]]:
    tables, files = _Tables(options), tuple[Path, ...]()
    if isinstance(source, str | PathLike):
        files = add_files(tables, [Path(source)], None)
    elif is_frame(source):
        tables.add(read_frame(source, "data"))
    if len(tables.parts) != 1 or not isinstance(tables.parts[0], Cells):
        raise ReadError(
            "The candidates must be one table with a pair of nodes in each row. Give a file such "
            "as a CSV, a data frame, or choose one sheet of a workbook."
        )
    return tables.parts[0], files


def _table(cells: Cells, options: ReadOptions, ids: set[str]) -> Table:
    """Find the table. Where its own rows leave the header in doubt, the network settles it."""
    table = find_table(cells, options.header)
    if options.header is not None or cells.header is not None:
        return table
    if table.header:
        is_data = not end_columns(table.header) and sum(name in ids for name in table.header) > 1
        return find_table(cells, False) if is_data else table
    chosen_by_name = any(
        not str(each).isdecimal()
        for role, each in options.columns.items()
        if role in ("source", "target")
    )
    return find_table(cells, True) if chosen_by_name else table


def _with_roles(cells: Cells, options: ReadOptions, network: Network) -> Table:
    ids = set(network.nodes.ids)
    table = _table(cells, options, ids)
    n_notes = len(table.notes)

    def present(column: Column | None) -> Column | None:
        with suppress(ReadError):
            return table.find(column or "") + 1
        return None

    chosen: dict[str, Any] = {name: present(getattr(options, name)) for name in _EXTRAS}
    chosen["skip_columns"] = list(filter(None, map(present, options.skip_columns)))
    if not (table.header or options.columns) and table.width > 2 and network.relations:
        # A few triples are too few to tell their relation by its contents alone.
        for at in range(1, 3):
            words = set(table.column(at).head(_SAMPLE))
            if words & set(network.relation_names) and not words & ids:
                chosen["relation_column"] = at + 1
    # With a kind, three columns of words do not pass for a hyperedge.
    give_roles(table, replace(options, kind="plain", **chosen))
    # What is said of weights and unused columns does not hold here, where all come back.
    del table.notes[n_notes:]
    return table


def _named_types(table: Table, network: Network) -> list[pl.Series] | None:
    """Return the types of the ends, if their headers or the table's name give the network's."""
    known = set(network.nodes.types.names if network.nodes.types else ())
    names = [table.name(at) for at in table.ends]
    one, other = map(end_type, names)
    for each in (names, [one or other, other or one], telling_words(table)):
        if len(each) == 2 and set(each) <= known:
            return [pl.repeat(name, len(table.rows), eager=True) for name in each]
    return None
