"""Joining rows of edges and rows of nodes, whatever they came from, into one network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nodeloom.arrays import Indices
from nodeloom.errors import ReadError
from nodeloom.network.merge import merge_edges, merge_hyperedges
from nodeloom.network.network import Categories, Edges, Hyperedges, Labels, Network, Nodes
from nodeloom.wording import count, excerpt

# ASCII's unit separator joins a type and an id into one key.
_JOIN = "\x1f"


@dataclass(frozen=True)
class EdgeRows:
    """`frame` has the keys `end0`, `end1`, ..., a `weight`, `one_way` and perhaps a `relation`.

    A key is an id, or from `typed_keys` if `typed`. `one_way` is null where the source is silent.
    """

    frame: pl.DataFrame
    typed: bool = False
    hyper: bool = False


@dataclass(frozen=True)
class NodeRows:
    """Ids with text attributes, of which `label` names the one that holds classes."""

    source: str
    ids: pl.Series
    attributes: pl.DataFrame
    label: str | None


def typed_keys(types: pl.Series | str, ids: pl.Series) -> pl.Series:
    """Return keys that keep user 1 apart from item 1."""
    return pl.select(pl.concat_str(pl.lit(types), pl.lit(ids), separator=_JOIN)).to_series()


def assemble(
    parts: Sequence[EdgeRows],
    node_tables: Sequence[NodeRows],
    directed: bool | None,
    first: pl.Series | None = None,
) -> Network:
    """Number the nodes as they appear, after any that come `first`, and merge repeated rows."""
    typed, hyper = parts[0].typed, parts[0].hyper
    if any(part.typed != typed for part in parts):
        raise ReadError("Some of these edge lists give node types and some do not. Give all types.")
    frame = pl.concat([part.frame for part in parts], how="diagonal")
    ends = frame.select(pl.col(r"^end\d+$")).get_columns()
    keys = (
        pl.concat(ends if first is None else [first, *ends])
        .drop_nulls()
        .unique(maintain_order=True)
    )

    notes: list[str] = []
    listed = [_keys_of(table, keys) if typed else table.ids for table in node_tables]
    for table, table_keys in zip(node_tables, listed, strict=True):
        new = table_keys.filter(~table_keys.is_in(keys.implode())).unique(maintain_order=True)
        if len(new) and len(new) == table_keys.n_unique():
            raise ReadError(
                f"No id in {table.source}, such as {excerpt(table.ids[0])}, names a node of the "
                "network. Check that the files belong together, and spell their ids alike."
            )
        if len(new):
            notes.append(f"{table.source} adds {count(len(new), 'node')} without edges.")
            keys = pl.concat([keys, new])

    numbering = pl.Enum(keys)
    numbered = [_numbers(end, numbering) for end in ends]
    links: Edges | Hyperedges
    if hyper:
        links, merged = merge_hyperedges(np.column_stack(numbered), frame["weight"].to_numpy())
    else:
        links, merged = merge_edges(_edges(frame, *numbered, directed=directed), len(keys))
    if n_negative := int((links.weights < 0).sum()):
        merged.append(f"{count(n_negative, 'negative weight')}: training will ask what that means.")
    nodes = _nodes(
        keys,
        typed,
        [
            (table, _numbers(rows, numbering))
            for table, rows in zip(node_tables, listed, strict=True)
        ],
    )
    return Network(nodes, links, bool((frame["weight"] != 1).any()), (*merged, *notes))


def _numbers(keys: pl.Series, numbering: pl.Enum) -> Indices:
    return keys.cast(numbering).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def _categories(values: pl.Series) -> Categories:
    names = values.unique(maintain_order=True)
    return Categories(tuple(names), _numbers(values, pl.Enum(names)))


def _edges(frame: pl.DataFrame, *ends: Indices, directed: bool | None) -> Edges:
    sources, targets = ends
    rows = np.flatnonzero((sources >= 0) & (targets >= 0))
    back = rows[:0]
    if directed is None and frame["one_way"].any():
        directed = True
        # Among directed edges, one that is declared undirected runs both ways.
        both_ways = ~frame["one_way"].fill_null(True).to_numpy()
        back = rows[both_ways[rows] & (sources[rows] != targets[rows])]
    both = np.r_[rows, back]
    return Edges(
        np.r_[sources[rows], targets[back]],
        np.r_[targets[rows], sources[back]],
        frame["weight"].to_numpy()[both],
        bool(directed),
        _categories(frame["relation"].fill_null("").gather(both)) if "relation" in frame else None,
    )


def _split(keys: pl.Series) -> pl.DataFrame:
    return keys.str.splitn(_JOIN, 2).struct.rename_fields(["type", "id"]).struct.unnest()


def _keys_of(table: NodeRows, keys: pl.Series) -> pl.Series:
    """Find a node table's rows in a typed network, by its `type` column or by unique ids."""
    for name in table.attributes.columns:
        if name.lower() == "type":
            return typed_keys(table.attributes[name].fill_null(""), table.ids)
    ids = _split(keys)["id"]
    once = ids.is_unique()
    found = table.ids.replace_strict(ids.filter(once), keys.filter(once), default=None)
    if found.has_nulls():
        raise ReadError(
            f"{table.source}: the id {excerpt(table.ids.filter(found.is_null())[0])} does not name "
            "exactly one node of this typed network. Add a column named type."
        )
    return found


def _nodes(keys: pl.Series, typed: bool, tables: list[tuple[NodeRows, Indices]]) -> Nodes:
    values: dict[str, list[pl.DataFrame]] = {}
    for table, rows in tables:
        for column in table.attributes:
            if not (typed and column.name.lower() == "type"):
                pairs = pl.DataFrame({"node": rows, "value": column}).drop_nulls()
                values.setdefault(column.name, []).append(pairs)
    label = next((table.label for table, _ in reversed(tables) if table.label in values), None)

    attributes, labels = {}, None
    for name, frames in values.items():
        pairs = pl.concat(frames).unique(maintain_order=True).sort("node", maintain_order=True)
        if name == label:
            labels = Labels(pairs["node"].to_numpy(), _categories(pairs["value"]))
        joined = pairs.group_by("node").agg(pl.col("value").str.join("; "))
        attributes[name] = np.full(len(keys), None, object)
        attributes[name][joined["node"].to_numpy()] = joined["value"].to_numpy()
    if not typed:
        return Nodes(keys.to_numpy(), None, attributes, labels)
    parts = _split(keys)
    return Nodes(parts["id"].to_numpy(), _categories(parts["type"]), attributes, labels)
