"""Locating each table in its cells, and giving it what a recipe, a dialect or its name states."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import reduce

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.column_names import end_columns
from nodeloom.readers.guessing.dialects import recognise
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import PAIR_ROLES, Column, Layout, TableRecipe
from nodeloom.readers.tabular.cells import Cells
from nodeloom.readers.tabular.table import Table, find_table, list_table

_CYTOSCAPE_EDGE = r"^(.+?) \(([^()]+)\) (.+)$"
# A recipe fits a table that has its columns with these roles.
_KEY_ROLES = (*PAIR_ROLES, "member", "group", "id")


def stated_for(name: str, recipes: Sequence[TableRecipe]) -> TableRecipe:
    """Combine the recipes that name a file or a sheet."""
    named = (recipe for recipe in recipes if not recipe.optional and _names(recipe, name))
    return reduce(TableRecipe.overridden, named, TableRecipe())


def open_tables(
    all_cells: Sequence[Cells], options: ReadOptions, others: Sequence[str]
) -> list[Table]:
    """Open each table. `others` name the files that are no tables.

    A recipe that names no file goes to a table that has its columns, as next month's export does.
    """
    names = [cells.source for cells in all_cells]
    required = [recipe for recipe in options.tables if not recipe.optional]
    spare = [r for r in required if not any(_names(r, name) for name in (*names, *others))]
    tables = []
    for cells in all_cells:
        stated = stated_for(cells.source, required)
        if not stated.file and (recipe := next((r for r in spare if fits(r, cells)), None)):
            spare.remove(stated := recipe)
        table = open_table(cells, options, stated, all_cells)
        if not stated.file:
            _follow_optional(table, [recipe for recipe in options.tables if recipe.optional])
        tables.append(table)
    if missing := [recipe.file for recipe in spare if recipe.role != "ignored"]:
        raise ReadError(
            f"The recipe is for {missing[0] or 'a file without a name'}, which is not among these "
            f"tables: {', '.join(names[:12]) or 'none'}. Open it too, or change the recipe."
        )
    return tables


def open_table(
    cells: Cells, options: ReadOptions, stated: TableRecipe, beside: Sequence[Cells]
) -> Table:
    has_header = options.header if stated.header is None else stated.header
    if cells.header is not None and has_header not in (None, bool(cells.header)):
        # The user overrules a data frame's header, so treat its column names as an ordinary row.
        names = pl.DataFrame([(0, cells.header)], cells.rows.schema, orient="row")
        rows = pl.concat([names, cells.rows]) if cells.header else cells.rows
        cells = replace(cells, rows=rows, header=None)
    dialect = None if stated.role == "ignored" else recognise(cells, beside)
    entry = dialect.entry if dialect else {}
    wants_hyperedges = options.kind == "hyper" or options.chooses_members
    if (
        stated.role not in (None, entry.get("role"))
        or (has_header is False and "header" in entry)
        or (
            entry.get("role") == "edges"
            and (wants_hyperedges or options.layout or options.chooses_ends)
        )
    ):
        dialect, entry = None, {}
    role = stated.role or entry.get("role")
    if role == "ignored":
        table = replace(list_table(cells, False), header=cells.header or ())
        return replace(table, role=role, dialect=entry.get("dialect", ""))

    layout = stated.layout or entry.get("layout")
    if role in (None, "edges", "hyperedges"):
        layout = layout or _layout_by_name(cells.source, options)
    if layout in ("neighbours", "members") and role != "nodes":
        table = list_table(cells, has_header)
    elif dialect and "header" not in entry and "columns" in entry:
        table = find_table(cells, bool(has_header))
    else:
        chosen = [*stated.columns, *(column for column, _ in options.column_roles)]
        header_row = dialect.header_row if dialect else None
        if header_row is None and has_header is not False:
            header_row = _row_with(chosen, cells)
        table = _with_cytoscape_ends(find_table(cells, has_header, header_row))
    if dialect:
        table.dialect = entry["dialect"]
        table.state(dialect.recipe(table))
        if "left_out" in entry:
            column, word = entry["left_out"]
            is_marked = table.column(table.find(column)).eq_missing(word)
            table = table.drop_rows(is_marked, "marked-rows", f'marked "{word}" left out')
    table.state(replace(stated, layout=layout))
    return table


def _names(recipe: TableRecipe, name: str) -> bool:
    return recipe.file == name or fnmatchcase(name.lower(), recipe.file.lower().replace("[", "[[]"))


def _row_with(columns: Iterable[Column], cells: Cells) -> int | None:
    """Return the first row that has all of these columns' names, if any of them is a name."""
    names = {str(column).lower() for column in columns if not str(column).isdecimal()}
    rows = [cells.header] if cells.header else cells.rows["cells"].head(20).to_list()
    found = (names <= {(name or "").lower().lstrip("#%") for name in row} for row in rows)
    return next((at for at, has_all in enumerate(found) if has_all), None) if names else None


def fits(recipe: TableRecipe, cells: Cells) -> bool:
    """True if a table has all of a recipe's columns, or as many."""
    if any(isinstance(column, str) for column in recipe.columns):
        return _row_with(recipe.columns, cells) is not None
    widths = cells.rows["cells"].head(20).list.len()
    return recipe.role != "ignored" and len(recipe.columns) in (0, widths.last())


def _follow_optional(table: Table, recipes: Sequence[TableRecipe]) -> None:
    """Read more links like those of the network's own tables whose key columns they have."""
    if table.layout not in (None, "edges") or table.role not in (None, "edges", "hyperedges"):
        return

    def adapted(recipe: TableRecipe) -> TableRecipe | None:
        has = {column: table.find_optional(column) is not None for column in recipe.columns}
        keys = [column for column, role in recipe.columns.items() if role in _KEY_ROLES]
        if keys and not (recipe.header == bool(table.header) and all(has[key] for key in keys)):
            return None
        # Without a header, a column's place says nothing unless the two tables are equally wide.
        is_known = table.header or table.width == len(has)
        kept = [column for column in has if column in keys or (has[column] and is_known)]
        names = {column: name for column, name in recipe.names.items() if column in kept}
        return replace(recipe, columns={key: recipe.columns[key] for key in kept}, names=names)

    fitting = list(filter(None, map(adapted, recipes)))
    for recipe in fitting:
        if not recipe.columns:
            table.state(recipe)
    fitting = [recipe for recipe in fitting if recipe.columns]
    fitting = [recipe for recipe in fitting if recipe.file == table.source] or fitting
    if fitting and all(
        replace(r, file="", relation=None) == replace(fitting[0], file="", relation=None)
        for r in fitting
    ):
        is_one_relation = len({recipe.relation for recipe in fitting}) == 1
        table.state(replace(fitting[0], relation=fitting[0].relation if is_one_relation else None))
        table.questions.clear()


def _layout_by_name(source: str, options: ReadOptions) -> Layout | None:
    """Return the layout that the user chose, or that the file's name declares."""
    if options.layout or options.chooses_ends:
        return options.layout
    if re.search(r"(?i)\.(adjlist|adj|sif)$", source):
        return "neighbours"
    named_so = re.search(r"(?i)^hyperedges.*\.txt$", source)
    return "members" if named_so and options.kind in (None, "hyper") else None


def _with_cytoscape_ends(table: Table) -> Table:
    """Add source and target columns to a Cytoscape edge table, from names such as `a (pp) b`."""
    if not {"name", "interaction"} <= set(table.header) or end_columns(table.header):
        return table
    names = table.column(table.header.index("name"))
    if not names.str.contains(_CYTOSCAPE_EDGE).all():
        return table
    ends = (names.str.extract(_CYTOSCAPE_EDGE, group) for group in (1, 3))
    rows = table.rows.with_columns(cells=pl.concat_list(*map(pl.lit, ends), "cells"))
    header = ("source", "target", *table.header)
    return replace(table, rows=rows, header=header, width=table.width + 2)
