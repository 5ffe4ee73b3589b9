"""The intermediate form that every reader produces: rows of edges or hyperedges, and of nodes.

A node is identified by a string key: its id or, in a typed network, the result of `typed_keys`.
Rows may repeat, and may mention undeclared nodes. `assemble` indexes and merges them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from nodeloom.network.series import split_keys, typed_keys
from nodeloom.utils.notes import Note

# Marks the columns of `EdgeRows` that are kept as the edges' attributes.
KEPT = "kept:"


@dataclass(frozen=True)
class EdgeRows:
    """One edge a row. `frame` has the node keys `end0` and `end1`, `weight` and `one_way`.

    `one_way` is True for a directed edge, and null if the file does not say. A row with one null
    key is an isolated node. Optional columns are `relation`, `time` and `line`, the row's line
    number in the file. Weights and times are Float64.
    """

    frame: pl.DataFrame
    typed: bool = False

    def keys(self) -> pl.Series:
        return pl.concat([self.frame["end0"], self.frame["end1"]])

    def with_types(self, source_types: pl.Series | str, target_types: pl.Series | str) -> Self:
        """Turn the ids of the ends into typed keys."""
        sources = typed_keys(source_types, self.frame["end0"])
        targets = typed_keys(target_types, self.frame["end1"])
        return replace(self, frame=self.frame.with_columns(end0=sources, end1=targets), typed=True)


@dataclass(frozen=True)
class HyperedgeRows:
    """One hyperedge a row. `frame` has `members` (a list of keys) and `weight`.

    Optional columns are `time` and `line`. `weighted` is True if the file has other weights that
    were not kept, such as per-member ones.
    """

    frame: pl.DataFrame
    typed: bool = False
    directed: bool = False
    weighted: bool = False

    def keys(self) -> pl.Series:
        return self.frame["members"].explode().drop_nulls()


@dataclass(frozen=True)
class NodeRows:
    """Node ids and their attributes, as strings or lists of strings. An id may have several rows.

    `label` names the attribute that holds classes. In a typed network, the attribute `type` gives
    each node's type. `gives_types` says that it does so even if the links have none.
    """

    source: str
    ids: pl.Series
    attributes: pl.DataFrame
    label: str | None = None
    gives_types: bool = False

    def with_types(self, types: pl.Series | str) -> Self:
        """Add node types as the attribute `type`, and rename any attribute of that name."""
        types = pl.repeat(types, len(self.ids), eager=True) if isinstance(types, str) else types
        others = self.attributes.rename({"type": "own type"}, strict=False)
        attributes = pl.DataFrame([types.alias("type"), *others])
        label = "own type" if self.label == "type" else self.label
        return replace(self, attributes=attributes, label=label, gives_types=True)

    def without_label_clash(self, other: Self) -> Self:
        """Rename a column that would otherwise be merged with the classes of `other`."""
        renaming = {other.label: f"{other.label} in {self.source}"} if other.label else {}
        return replace(self, attributes=self.attributes.rename(renaming, strict=False))


@dataclass(frozen=True)
class RawNetwork:
    """The network in one file or object. `nodes` are those that it declares, in its order."""

    source: str
    links: EdgeRows | HyperedgeRows
    nodes: NodeRows | None = None
    notes: tuple[Note, ...] = ()


def keys_in(parts: Sequence[RawNetwork]) -> pl.Series:
    """Return the key of every node in `parts`, with duplicates."""
    columns = [pl.Series(dtype=pl.String)]
    for part in parts:
        columns.append(part.links.keys())
        if (nodes := part.nodes) and part.links.typed and "type" in nodes.attributes:
            columns.append(typed_keys(nodes.attributes["type"], nodes.ids))
        elif nodes and not part.links.typed:
            columns.append(nodes.ids)
    return pl.concat(columns)


def ids_in(parts: Sequence[RawNetwork]) -> pl.Series:
    """Return every id in `parts`, without its type and with duplicates."""
    columns = [(part.links.typed, keys_in([part])) for part in parts]
    ids = [split_keys(keys.unique())["id"] if typed else keys for typed, keys in columns]
    return pl.concat([pl.Series(dtype=pl.String), *ids])
