"""Joining node tables to a network's nodes, as attributes and labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.nodes import Labels, Nodes
from nodeloom.network.series import KEY_SEPARATOR, split_keys, typed_keys
from nodeloom.readers.categorical import to_categories
from nodeloom.readers.rows import NodeRows
from nodeloom.readers.tabular.cells import MISSING
from nodeloom.utils.arrays import Indices, Texts
from nodeloom.utils.text import excerpt


def type_column(table: NodeRows) -> str | None:
    names = table.attributes.columns
    return next((name for name in names if name.lower() in ("type", "node_type")), None)


def typed_node_keys(table: NodeRows, keys: pl.Series) -> pl.Series:
    """Return a node table's keys in a typed network: from a type column, the id, or `TYPE:ID`."""
    if name := type_column(table):
        return typed_keys(table.attributes[name].fill_null(""), table.ids)
    keys = keys.drop_nulls().unique()
    parts = split_keys(keys).with_columns(key=keys)
    prefixed = parts.with_columns(id=keys.str.replace(KEY_SEPARATOR, ":"))
    unique = pl.concat([parts, prefixed]).filter(pl.col("id").is_unique())
    found = table.ids.replace_strict(unique["id"], unique["key"], default=None)
    if found.has_nulls():
        raise ReadError(
            f"{table.source}: the id {excerpt(table.ids.filter(found.is_null())[0])} does not name "
            "exactly one node of this typed network. Add a column named type."
        )
    return found


def build_nodes(keys: pl.Series, typed: bool, tables: Sequence[tuple[NodeRows, Indices]]) -> Nodes:
    """Build the node table. Each of `tables` comes with the node index of each of its rows."""
    values: dict[str, list[pl.DataFrame]] = {}
    for table, rows in tables:
        types = type_column(table) if typed else None
        for column in (series for series in table.attributes if series.name != types):
            pairs = pl.DataFrame({"node": rows, "value": column})
            pairs = pairs.explode("value") if column.dtype == pl.List else pairs
            values.setdefault(column.name, []).append(pairs.cast({"value": pl.String}).drop_nulls())
    label = next((table.label for table, _ in reversed(tables) if table.label in values), None)

    attributes, labels = {}, None
    for name, frames in values.items():
        pairs = pl.concat(frames)
        pairs = _tidy_classes(split_classes(pairs)) if name == label else pairs
        multi_valued = np.bincount(pairs["node"].to_numpy()).max(initial=0) > 1
        pairs = pairs.unique(maintain_order=True) if multi_valued else pairs
        if name == label and len(pairs):
            pairs = pairs.sort("node", maintain_order=True)
            labels = Labels(pairs["node"].to_numpy(), to_categories(pairs["value"]), name)
        if multi_valued:
            pairs = pairs.group_by("node").agg(pl.col("value").str.join("; "))
        attributes[name] = np.full(len(keys), None, object)
        attributes[name][pairs["node"].to_numpy()] = _texts(pairs["value"])
    if not typed:
        return Nodes(_texts(keys), None, attributes, labels)
    parts = split_keys(keys)
    return Nodes(_texts(parts["id"]), to_categories(parts["type"]), attributes, labels)


def split_classes(pairs: pl.DataFrame) -> pl.DataFrame:
    """Split cells such as `a;b`, `a|b`, `a, b` or `['a', 'b']`, if the parts recur in others."""
    cells = pairs["value"].unique()
    if cells.str.contains(r"^\[.*\]$").all():
        return _split_values(pairs, ",", " []'\"")
    for separator in ";|,":
        joined = cells.str.contains(separator, literal=True)
        classes = _split_values(cells.to_frame(), separator)["value"]
        # Commas also occur in names such as "Oak, red", so splitting must leave fewer classes.
        recur = classes.n_unique() < (len(cells) if separator == "," else len(classes))
        if joined.any() and recur:
            return _split_values(pairs, separator)
    return pairs


def _tidy_classes(pairs: pl.DataFrame) -> pl.DataFrame:
    """Drop the markers of a missing class, and make `1.0` the same class as `1`."""
    value, classes = pl.col("value"), pairs["value"].unique()
    missing = set(MISSING) - {"None", "-" * ("+" in classes)}
    others = classes.filter(~classes.is_in(missing))
    if len(others) and others.str.contains("^[A-Z]{2}$").all():
        # Among codes such as EU and AS, it is North America or Namibia.
        missing.remove("NA")
    if classes.is_in(missing).any():
        pairs = pairs.filter(~value.is_in(missing))
    whole = classes.str.replace(r"^(-?\d+)\.0+$", "$1")
    return pairs if whole.is_unique().all() else pairs.with_columns(value.replace(classes, whole))


def _split_values(pairs: pl.DataFrame, separator: str, padding: str = " ") -> pl.DataFrame:
    value = pl.col("value")
    split = pairs.with_columns(value.str.split(separator)).explode("value")
    return split.with_columns(value.str.strip_chars(padding)).filter(value != "")


def _texts(values: pl.Series) -> Texts:
    """Convert in chunks, so that other threads can take the GIL in between."""
    starts = range(0, len(values) + 1, 100_000)
    return np.concatenate([values.slice(start, 100_000).to_numpy() for start in starts])
