"""Completing the recipes of all tables of links, and setting aside the other tables."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nodeloom.errors import SettingsError
from nodeloom.readers.column_names import column_for, end_type
from nodeloom.readers.guessing import table_roles
from nodeloom.readers.guessing.columns import choose_columns, guess_columns
from nodeloom.readers.guessing.evidence import FEW_ROWS
from nodeloom.readers.guessing.layouts import with_layout
from nodeloom.readers.guessing.node_types import guess_relations, guess_types
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Question, Reading
from nodeloom.readers.tabular.link_table import matrix_ids
from nodeloom.readers.tabular.table import Table
from nodeloom.utils.text import excerpt

LINK_ROLES = ("edges", "hyperedges")
_MAX_OFFERED = 4


def guess_links(
    tables: list[Table], graph_ids: pl.Series | None, options: ReadOptions
) -> list[Table]:
    """Give every table a role, in place. Return those of links, the main one first.

    `graph_ids` are the ids of the network's sources that are not tables, if it has any.
    """
    main = _main_table(tables, graph_ids is not None, options)
    links: list[Table] = []
    known = [] if graph_ids is None else [graph_ids]
    in_names = table_roles.types_in_names(tables, options.kind == "typed")
    dictionaries = [
        table.rows["cells"].explode() for table in tables if table.names_of == "relations"
    ]

    def order(table: Table) -> tuple[bool, bool]:
        return table is not main, not (table.role or table_roles.declares_links(table))

    for table in sorted(tables, key=order) if main or known else ():
        first = links[0] if links else None
        if table.role is None and table is not main and table not in in_names:
            ids = pl.concat(known)
            if not table_roles.holds_more_edges(table, first, ids, options):
                table.role = "nodes"
            elif table_roles.is_unrelated(table, first, ids):
                table.role = "ignored"
        if table.role not in (None, *LINK_ROLES):
            continue
        is_stated, at = table.role is not None, tables.index(table)
        is_guess = not is_stated and table is not main
        tables[at] = table = _with_layout(table, options, first)
        # A file of communities next to an edge list would make it a hypergraph.
        is_list = any(question.note.code == "members-layout" for question in table.questions)
        if is_guess and is_list and table.cells.found and (not first or first.layout == "edges"):
            table.role = "ignored"
            continue
        is_stray = is_guess and table.cells.found and table.is_named and table not in in_names
        is_stray &= not table_roles.declares_links(table)
        if table.layout == "edges":
            guess_columns(table, options, pl.concat(dictionaries) if dictionaries else None)
        if is_stray and table.layout == "edges" and table.width > 3 and not table.questions:
            ends = {at: table.roles[at] for at in table.ends}
            names = " and ".join(excerpt(table.name(at)) for at in ends)
            as_edges = table.reading(f"each row joins {names}", role=table.role, columns=ends)
            table.ask("end-columns", "it may hold more edges, or something else", as_edges)
        if is_guess:
            table.add_note("extra-edges", "read as more edges")
        if len(tables) > 1 and not is_stated:
            _offer_other_roles(table)
        links.append(table)
        known += _ids(table) if len(tables) > len(links) else []
        if table.cells.stream:
            # Its sample lacks most of the ids by which the other tables are told apart.
            known.append(table.find_all(table_roles.deciding_ids(tables, links[0]), table.ends))
    if options.kind == "typed" and links and _types_in_node_table(links[0], tables):
        options = replace(options, kind=None)
        links[0].types = links[0].types or {}
    guess_types(links, options)
    guess_relations(links, options)
    _ask_about_strangers(links)
    return links


def _main_table(tables: Sequence[Table], has_graphs: bool, options: ReadOptions) -> Table | None:
    """Return the largest table of links that has the columns which the user chose."""
    named = [column for column, _ in options.column_roles if not str(column).isdecimal()]
    open_tables = [table for table in tables if table.role in (None, *LINK_ROLES)]
    fitting = [t for t in open_tables if None not in map(t.find_optional, named)] or open_tables
    if stated := [table for table in fitting if table.role]:
        return max(stated, key=lambda table: table.n_rows)
    main = table_roles.main_edge_list(fitting, explicit_only=has_graphs)
    is_forced = options.chooses_ends or ((options.kind or options.layout) and len(tables) == 1)
    return fitting[0] if is_forced and fitting and not (main or has_graphs) else main


def _with_layout(table: Table, options: ReadOptions, main: Table | None) -> Table:
    """Apply the user's choice of columns, and find the layout. A part of `main` is read like it."""
    shape = table.header, table.width, table.layout or "edges"
    is_part = main and main.layout == "edges" and shape == (main.header, main.width, "edges")
    if main and is_part and not table.roles:
        table.state(replace(main.recipe(), types=None, relation=None))
        table.questions.clear()
        return table
    chosen = [
        (column, role)
        for column, role in options.column_roles
        if not main or (table.find_optional(column) is not None and not table.dialect)
    ]
    if table.layout in (None, "edges"):
        choose_columns(table, chosen)
    elif chosen and not main:
        raise SettingsError(
            f'{table.source} is read with the layout "{table.layout}", which has no columns to '
            'choose. Leave them out, or choose the layout "edges".'
        )
    return with_layout(table, options)


def _offer_other_roles(table: Table) -> None:
    """One of several tables, whose ends are in doubt, may hold no edges at all."""
    others = (
        table.reading("it describes nodes", role="nodes"),
        table.reading("it is no part of the network", role="ignored"),
    )
    for at, question in enumerate(table.questions):
        if question.note.code == "end-columns":
            readings = [
                replace(r, tables=(replace(r.tables[0], role=r.tables[0].role or "edges"),))
                for r in question.readings
            ]
            table.questions[at] = Question(question.note, (*readings, *others), blocks=True)


def _ask_about_strangers(links: Sequence[Table]) -> None:
    """A folder, a workbook or a database may hold several networks that share no node."""
    if len({table.relation for table in links if table.cells.found and not table.dialect}) < 2:
        return
    for table in links:
        others = pl.concat(ids for other in links if other is not table for ids in _ids(other))
        if len(table.rows) > FEW_ROWS and not pl.concat(_ids(table)).is_in(others.implode()).any():
            readings = [
                Reading(
                    f"only {chosen.source} is the network",
                    tuple(
                        other.part(role=other.role if other is chosen else "ignored")
                        for other in links
                    ),
                )
                for chosen in links[:_MAX_OFFERED]
            ]
            together = Reading("they are one network", tuple(t.part(role=t.role) for t in links))
            table.ask(
                "unrelated-tables", "it shares no node with the other tables", *readings, together
            )
            return


def _ids(table: Table) -> list[pl.Series]:
    if table.layout == "matrix":
        return list(matrix_ids(table))
    if table.layout == "edges":
        return [table.column(column) for column in table.ends]
    return [table.rows["cells"].explode()]


def _types_in_node_table(main: Table, tables: Sequence[Table]) -> bool:
    """True if the ends have generic names such as source, and a node table has a type column."""
    unnamed = not main.header or not any(end_type(main.name(column)) for column in main.ends)
    headers = (table.header for table in tables if table.role == "nodes")
    return unnamed and any(column_for("type", header) is not None for header in headers)
