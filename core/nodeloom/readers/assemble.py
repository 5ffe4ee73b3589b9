"""Joining rows of edges and rows of nodes, whatever they came from, into one network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nodeloom.arrays import Indices, Texts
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

    def ends(self) -> list[pl.Series]:
        return self.frame.select(pl.col(r"^end\d+$")).get_columns()

    def ids(self) -> pl.Series:
        """Return the id at each end, without its type."""
        keys = pl.concat(self.ends())
        return _split(keys)["id"] if self.typed else keys


@dataclass(frozen=True)
class NodeRows:
    """Ids with text attributes, of which `label` names the one that holds classes."""

    source: str
    ids: pl.Series
    attributes: pl.DataFrame
    label: str | None

    def outranked_by(self, other: "NodeRows") -> "NodeRows":
        """Rename a column that would otherwise be merged with the classes of `other`."""
        renaming = {other.label: f"{other.label} in {self.source}"} if other.label else {}
        return replace(self, attributes=self.attributes.rename(renaming, strict=False))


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
    ends = EdgeRows(frame).ends()
    known = ends if first is None else [first, *ends]
    listed = [_keys_of(table, pl.concat(ends)) if typed else table.ids for table in node_tables]
    keys, numbers = _number(pl.concat([*known, *listed]))
    columns = np.split(numbers, np.cumsum([len(column) for column in (*known, *listed)])[:-1])
    numbered = columns[len(known) - len(ends) : len(known)]
    tables = list(zip(node_tables, columns[len(known) :], strict=True))

    links: Edges | Hyperedges
    if hyper:
        links, notes = merge_hyperedges(np.column_stack(numbered), frame["weight"].to_numpy())
    else:
        links, notes = merge_edges(_edges(frame, *numbered, directed=directed), len(keys))
    if n_negative := int((links.weights < 0).sum()):
        notes.append(f"{count(n_negative, 'negative weight')}: training will ask what that means.")
    elif n_negative := int((frame["weight"] < 0).sum()):
        notes.append(f"{count(n_negative, 'negative weight')} outweighed by repeats of the edge.")
    n_known = 1 + max(column.max(initial=-1) for column in columns[: len(known)])
    for table, rows in tables:
        notes += _added_nodes(table, rows, n_known)
    notes += _look_alikes(keys)
    return Network(_nodes(keys, typed, tables), links, (frame["weight"] != 1).any(), tuple(notes))


def _number(values: pl.Series) -> tuple[pl.Series, Indices]:
    """Return the distinct values as they first appear, and each one's number; -1 for a null."""
    rows = values.to_frame("value").with_row_index()
    first_seen = rows.select(pl.col("index").first().over("value")).to_series()
    is_new = (first_seen == rows["index"]) & values.is_not_null()
    numbers = (is_new.cum_sum().cast(pl.Int32) - 1).gather(first_seen)
    return values.filter(is_new), np.where(values.is_null(), np.int32(-1), numbers)


def _categories(values: pl.Series) -> Categories:
    names, codes = _number(values)
    return Categories(tuple(names), codes)


def _added_nodes(table: NodeRows, rows: Indices, n_known: int) -> list[str]:
    """Note the nodes that only a node table has, or refuse it if it has no others."""
    added = rows[rows >= n_known]
    if len(added) == 0:
        return []
    if len(added) == len(rows):
        raise ReadError(
            f"No id in {table.source}, such as {excerpt(table.ids[0])}, names a node of the "
            "network. Check that the files belong together, and spell their ids alike."
        )
    return [f"{table.source} adds {count(len(np.unique(added)), 'node')} without edges."]


def _look_alikes(keys: pl.Series) -> list[str]:
    """Note ids that may be one node spelt two ways. Only the user knows if `Bob` is `BOB`."""
    folded = keys.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    if folded.n_unique() == len(keys):
        return []
    alike = keys.filter(folded == folded.filter(folded.is_duplicated())[0]).str.replace(_JOIN, ":")
    pair = f"{excerpt(alike[0])} and {excerpt(alike[1])}"
    return [f"Ids that differ only in spelling, such as {pair}, are different nodes."]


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


def _texts(values: pl.Series) -> Texts:
    """Convert in pieces, between which another thread may have the GIL."""
    starts = range(0, len(values) + 1, 100_000)
    return np.concatenate([values.slice(start, 100_000).to_numpy() for start in starts])


def _split(keys: pl.Series) -> pl.DataFrame:
    return keys.str.splitn(_JOIN, 2).struct.rename_fields(["type", "id"]).struct.unnest()


def _keys_of(table: NodeRows, keys: pl.Series) -> pl.Series:
    """Find a node table's rows in a typed network, by its `type` column or by unique ids."""
    for name in table.attributes.columns:
        if name.lower() == "type":
            return typed_keys(table.attributes[name].fill_null(""), table.ids)
    keys = keys.drop_nulls().unique()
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
            labels = Labels(pairs["node"].to_numpy(), _categories(pairs["value"]), name)
        joined = pairs.group_by("node").agg(pl.col("value").str.join("; "))
        attributes[name] = np.full(len(keys), None, object)
        attributes[name][joined["node"].to_numpy()] = _texts(joined["value"])
    if not typed:
        return Nodes(_texts(keys), None, attributes, labels)
    parts = _split(keys)
    return Nodes(_texts(parts["id"]), _categories(parts["type"]), attributes, labels)
