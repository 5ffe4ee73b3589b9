"""Reading a table as edges or hyperedges."""

import re

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.assemble import EdgeRows, typed_keys
from nodeloom.readers.edge_columns import choose_columns
from nodeloom.readers.numbers import read_weights
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.table import Table


def read_edges(table: Table, options: ReadOptions) -> EdgeRows:
    """Read one edge or hyperedge from each row."""
    if table.rows.is_empty():
        raise ReadError(f"{table.path.name} has no edges. Add one a row, such as: alice,bob")
    if table.width < 2:
        raise ReadError(
            f"{table.path.name} has only one column. An edge needs two, set apart by a comma, a "
            "semicolon, a tab or a space."
        )
    konect = re.match(r"%\s*(sym|asym|bip)\b", table.comments[0] if table.comments else "")
    declared = konect[1] if konect else None
    kind = options.kind or ("typed" if declared == "bip" else None)
    columns = choose_columns(table, options, declared is not None)

    ends = _whole_numbers([table.column(column) for column in columns.ends])
    if columns.types and kind != "plain":
        types = [table.column(column) for column in columns.types]
        for end, end_type in zip(ends, types, strict=True):
            if (untyped := end.is_not_null() & end_type.is_null()).any():
                raise ReadError(f"{table.place(untyped)}: a node has no type. Fill it in.")
        ends = list(map(typed_keys, types, ends))
    elif kind in ("typed", "hyper"):
        ends = list(map(typed_keys, map(table.name, columns.ends), ends))
    frame = pl.DataFrame({f"end{index}": end for index, end in enumerate(ends)})
    n_ends = frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    table.note(n_ends == 0, "without a node skipped")
    if kind != "hyper":
        table.note(n_ends == 1, "with one end read as a node without an edge")

    weight = pl.lit(1.0) if columns.weight is None else read_weights(table, columns.weight)
    frame = frame.with_columns(weight=weight)
    related = columns.relation is not None and kind != "plain"
    if related and columns.relation is not None:
        frame = frame.with_columns(relation=table.column(columns.relation).fill_null(""))

    one_way: pl.Series | pl.Expr = pl.lit(None, pl.Boolean)
    if columns.direction is not None:
        one_way = table.column(columns.direction).str.to_lowercase() == "directed"
    elif declared:
        one_way = pl.lit(declared == "asym")
    elif related and not columns.types and columns.relation == 1:
        # Head, relation, tail: the triples of a knowledge graph.
        one_way = pl.lit(True)
    typed = kind in ("typed", "hyper") or (bool(columns.types) and kind != "plain")
    return EdgeRows(frame.with_columns(one_way=one_way).filter(n_ends > 0), typed, kind == "hyper")


def _whole_numbers(ends: list[pl.Series]) -> list[pl.Series]:
    """Read `7.0` as `7` where one end has the point, which pandas gives a column with gaps."""

    def all_like(end: pl.Series, form: str) -> bool:
        return end.head(100).str.contains(form).all() and end.str.contains(form).all()

    pointed = [all_like(end, r"^-?\d+\.0$") for end in ends]
    if any(pointed) and any(end.count() and all_like(end, r"^-?\d+$") for end in ends):
        return [
            end.str.strip_suffix(".0") if cut else end
            for end, cut in zip(ends, pointed, strict=True)
        ]
    return ends
