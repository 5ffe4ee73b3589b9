"""Reading a table of candidate or extra hyperedges, guided by an open hypergraph's node types."""

import re
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.hyperedges import hyperedges_of
from nodeloom.network.network import Network
from nodeloom.readers.assemble import assemble
from nodeloom.readers.column_names import Role, column_for, columns_for, numbered_stem
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.readers.supplementary.options import as_flags, options_like
from nodeloom.readers.supplementary.pair_table import CandidateTable, read_single_table
from nodeloom.readers.tabular.cells import Cells
from nodeloom.readers.tabular.dataframes import is_frame, read_frame
from nodeloom.readers.tabular.link_table import normalise_integer_ids, read_links
from nodeloom.readers.tabular.table import Table, find_table, list_table
from nodeloom.utils.text import excerpt, first_few

# Longer member lists are returned as one column, to avoid padding every row to the longest.
_MAX_COLUMNS = 100
_NO_MEMBERS: tuple[Role, ...] = ("weight", "time", "label")


@dataclass(frozen=True, eq=False)
class HyperedgeTable(CandidateTable):
    """`members` has a `row`, an `id` and perhaps a `type` for each member."""

    members: pl.DataFrame


def read_hyperedge_table(network: Network, source: Any, **changed: Any) -> HyperedgeTable:
    """Read a path or a data frame like the network's own table, keeping every row and column."""
    options = options_like(network, **changed)
    part, files = read_frame(source, "data") if is_frame(source) else None, tuple[Path, ...]()
    if isinstance(part, RawNetwork):
        cells = Cells(part.source, part.links.frame.select("line", cells="members"), header=())
    else:
        cells, files = (part, files) if part else read_single_table(source, options, "candidates")
    options = options_like(network, **as_flags(cells, changed)[0])
    table = _table(cells, options, network)
    types = _member_columns(table, options, network)
    header = [
        table.name(at) if table.header or at not in types else types[at] or f"member{at + 1}"
        for at in range(table.width)
    ]
    if table.header or table.width <= _MAX_COLUMNS:
        columns = [table.column(at) for at in range(table.width)]
    else:
        header, columns = ["members"], [table.rows["cells"].list.join(table.separator or ",")]
    members = _members(table, types)
    return HyperedgeTable(header, columns, table.rows["line"], table.notes, files, members)


def read_as_hypergraph(network: Network, path: Path, options: ReadOptions) -> Network:
    """Read extra hyperedges from a table that does not itself reveal the network's node types."""
    cells, files = read_single_table(path, options, "hyperedges")
    table = _table(cells, options, network)
    types = _member_columns(table, options, network)
    table.role, table.roles = "hyperedges", dict.fromkeys(types, "member")
    table.types = {at: name for at, name in types.items() if name}
    weight = table.find_optional(options.weight_column)
    if (weight := column_for("weight", table.header) if weight is None else weight) is not None:
        table.roles.setdefault(weight, "weight")
    if not (table.header or table.types) and len(types) == table.width:
        table.layout = "members"
    return replace(assemble([read_links(table, options)], [], options), files=files)


def _table(cells: Cells, options: ReadOptions, network: Network) -> Table:
    """Locate the table. The network's types and ids distinguish a header from a first row."""
    listed, has_header = list_table(cells, False), options.header
    if cells.header is not None:
        return find_table(cells, None)
    if has_header is None:
        first = listed.rows["cells"].head(1).explode().drop_nulls().to_list()
        n_types = sum(":" not in name and bool(_type_named(name, network)) for name in first)
        nodes = network.nodes
        if n_types > 1 or set(first).isdisjoint(chain(nodes.ids, nodes.names())):
            has_header = n_types > 1 or _are_numbered(first) or bool(find_table(cells, None).header)
    return find_table(cells, True) if has_header else listed


def _member_columns(table: Table, options: ReadOptions, network: Network) -> dict[int, str | None]:
    """Return the member columns, each with its node type if the table shows it."""
    skipped = set(map(table.find_optional, (options.weight_column, *options.skip_columns)))
    free = [at for at in range(table.width) if at not in skipped]
    chosen = list(map(table.find_optional, options.member_columns))
    if chosen and None not in chosen:
        free = [at for at in free if at in chosen]
    named = {at: name for at in free if (name := _type_named(table.name(at), network))}
    others = {at for role in _NO_MEMBERS for at in columns_for(role, table.header)}
    free = [at for at in free if at not in named and at not in others]
    types = network.nodes.types
    if types and named:
        if free and (missing := _required_types(network) - set(named.values())):
            raise ReadError(
                f"{table.source} has no column {excerpt(min(missing))}, and every hyperedge has "
                f"such a member. Name the columns {first_few(types.names, 8)}."
            )
        return dict(named)
    # Without a header, columns after the members may be weights or times.
    first = free[: None if table.header or not types else len(types.names)]
    if types and len(first) == len(types.names) >= hyperedges_of(network).sizes.max(initial=0):
        table.add_note("column-types", f"the first columns are read as {first_few(types.names, 8)}")
        return dict(zip(first, types.names, strict=True))
    numbered = [at for at in free if table.header and re.search(r"\D\d+$", table.name(at))]
    if not free:
        raise ReadError(f"{table.source} has no members. List those of one candidate in each row.")
    return dict.fromkeys(numbered if numbered[1:] else free)


def _members(table: Table, types: dict[int, str | None]) -> pl.DataFrame:
    cells = table.rows["cells"]
    if table.header:
        ids = normalise_integer_ids([table.column(at) for at in types])
        cells = pl.select(pl.concat_list(map(pl.lit, ids))).to_series()
        types = dict(enumerate(types.values()))
    members = (
        cells.to_frame("id")
        .with_row_index("row")
        .with_columns(place=pl.int_ranges(pl.col("id").list.len()))
        .explode("id", "place", empty_as_null=True)
        .filter(pl.col("id").is_not_null() & pl.col("place").is_in(list(types)))
    )
    if any(types.values()):
        members = members.with_columns(type=pl.col("place").replace_strict(types))
    return members.drop("place")


def _type_named(name: str, network: Network) -> str | None:
    known = {type_name.lower(): type_name for type_name in network.nodes.type_names}
    return known.get(name.lower()) or known.get(numbered_stem(name) or "")


def _required_types(network: Network) -> set[str]:
    """Return the node types that have enough memberships to occur in every hyperedge."""
    if not (types := network.nodes.types):
        return set()
    counts = replace(types, codes=types.codes[hyperedges_of(network).members]).counts()
    return {name for name, size in counts.items() if size >= network.n_edges}


def _are_numbered(names: list[str]) -> bool:
    """True if a row starts like member1, member2."""
    stem = "".join(names[:1]).removesuffix("1")
    return stem.strip("_ ").isalpha() and len(stem) > 2 and names[:2] == [f"{stem}1", f"{stem}2"]
