"""Vectors with the ids that their file gave them, and matching those ids to a network's nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.errors import ReadError
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Nodes
from nodeloom.network.series import category_series, text_series
from nodeloom.readers.guessing.class_column import class_column
from nodeloom.readers.node_attributes import build_nodes
from nodeloom.readers.rows import NodeRows
from nodeloom.utils.arrays import Floats, Offsets, Texts
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt, first_few

_MAX_NAMED = 5
_KEY = pl.col("key")
# word2vec has no spaces in names, and a data frame turns 007 into 7, or 7 into 7.0.
_NORMALISED_KEY = (
    _KEY.str.normalize("NFC")
    .str.strip_chars()
    .str.replace_all(r"[\s\x00-\x1f]", "_")
    .str.replace(r"(^|:)(-?)0*(\d+)(\.0*)?$", "${1}${2}${3}")
)


@dataclass(frozen=True, eq=False)
class NamedVectors:
    """Row `i` of `vectors` belongs to `ids[i]`. Ids are unique within a type, or None if absent."""

    ids: list[str] | None
    vectors: Floats
    types: Categories | None = None
    attributes: Mapping[str, Texts] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    path: Path | None = None

    @property
    def source(self) -> str:
        """What messages call the vectors."""
        return self.path.name if self.path else "The embedding"

    def nodes_only(self) -> Network:
        """Return a network without edges. Rows without ids are numbered from 0."""
        ids = list(map(str, range(len(self.vectors)))) if self.ids is None else self.ids
        nodes = Nodes(np.array(ids, object), self.types, self.attributes)
        columns = pl.DataFrame({name: text_series(v) for name, v in self.attributes.items()})
        if label := class_column(columns, self.types is not None, is_table=False, is_export=True):
            table = NodeRows(self.source, text_series(ids), columns[label].to_frame(), label)
            rows = np.arange(len(ids), dtype=np.int32)
            nodes = replace(nodes, labels=build_nodes(table.ids, False, [(table, rows)]).labels)
        no_nodes, files = np.empty(0, np.int32), (self.path.absolute(),) if self.path else ()
        return Network(nodes, Edges(no_nodes, no_nodes, np.empty(0)), files=files)


@dataclass(frozen=True, eq=False)
class Matched:
    """`vectors` has a row for each node of the network, which is zero unless it was `found`."""

    vectors: Floats
    found: NDArray[np.bool_]
    notes: tuple[Note, ...]


def match_vectors(named: NamedVectors, network: Network) -> Matched:
    """Put the vectors in the order of the network's nodes. Raises `ReadError` if no id matches."""
    ids = text_series(network.nodes.ids)
    names = _names(ids, network.nodes.types)
    if named.ids is None:
        rows, notes = _match_by_position(named, network, ids)
        given = pl.int_range(len(named.vectors), eager=True).cast(pl.String)
    else:
        given = _names(text_series(named.ids), named.types)
        keys = [(names, given)]
        # A bare id is enough where only one side has types, unless two types share it.
        if (named.types is None) != (network.nodes.types is None):
            keys.append((ids, text_series(named.ids)))
        rows, notes = _match_by_id(keys, named.source)
    found = rows >= 0
    if not found.any():
        raise ReadError(
            f"{named.source}: no id ({_examples(given)}) is that of a node ({_examples(names)}). "
            "Give the network that these vectors were trained on."
        )
    unused = np.ones(len(given), bool)
    unused[rows[found]] = False
    if len(missing := names.filter(~found)):
        text = f"no vector for {count(len(missing), 'node')} of the network ({_examples(missing)})"
        notes.append(Note("nodes-without-vectors", f"{named.source} has {text}."))
    if len(extra := given.filter(unused)):
        text = f"left out {count(len(extra), 'id')} that the network lacks ({_examples(extra)})"
        notes.append(Note("vectors-without-nodes", f"{named.source}: {text}."))
    if named.path and len(missing) == len(extra) == 1:
        _refuse_shifted(named.source, given, names)
    vectors = named.vectors[rows]
    vectors[~found] = 0
    return Matched(vectors, found, tuple(notes))


def _names(ids: pl.Series, types: Categories | None) -> pl.Series:
    return category_series(types) + ":" + ids if types else ids


def _examples(names: pl.Series) -> str:
    return first_few(names.head(_MAX_NAMED + 1).to_list(), _MAX_NAMED, excerpt)


def _refuse_shifted(source: str, given: pl.Series, names: pl.Series) -> None:
    """Refuse ids from 0 for nodes from 1, or the reverse: each would get another's vector."""
    ids, nodes = (texts.cast(pl.Int64, strict=False).sort() for texts in (given, names))
    if {ids[0], nodes[0]} == {0, 1} and ids.diff().equals(nodes.diff()):
        raise ReadError(
            f"{source} numbers its ids from {ids[0]}, but the network from {nodes[0]}. Give the "
            "vectors the network's ids."
        )


def _match_by_id(
    keys: list[tuple[pl.Series, pl.Series]], source: str
) -> tuple[Offsets, list[Note]]:
    """Return each node's row in the file, or -1. `keys` pair the nodes' keys with the rows'.

    Exact matches come first. What is left is matched by normalised keys, where those are unique.
    """
    rows, is_free = np.full(len(keys[0][0]), -1), np.ones(len(keys[0][1]), bool)
    n_respelled, example = 0, ""
    for key, (node_keys, row_keys) in product((_KEY, _NORMALISED_KEY), keys):
        left, right = _unique_keys(node_keys, rows < 0, key), _unique_keys(row_keys, is_free, key)
        pairs = left.join(right, "key", maintain_order="left")
        nodes, matches = pairs["index"], pairs["index_right"]
        rows[nodes], is_free[matches] = matches, False
        if len(pairs) and key is _NORMALISED_KEY:
            n_respelled += len(pairs)
            example = (
                example or f"{excerpt(row_keys[matches[0]])} to {excerpt(node_keys[nodes[0]])}"
            )
    text = f"{source}: matched {count(n_respelled, 'id')} in another spelling, such as {example}."
    return rows, [Note("ids-respelled", text)] if n_respelled else []


def _unique_keys(keys: pl.Series, unmatched: NDArray[np.bool_], key: pl.Expr) -> pl.DataFrame:
    """Return the `index` and the `key` of the unmatched entries whose key occurs only once."""
    frame = keys.to_frame("key").with_row_index().filter(unmatched).with_columns(key)
    return frame.filter(_KEY.is_unique())


def _match_by_position(
    named: NamedVectors, network: Network, ids: pl.Series
) -> tuple[Offsets, list[Note]]:
    """Match rows without ids: row `i` is the node whose id is `i`, or else the `i`th node."""
    n_rows, n_nodes = len(named.vectors), network.n_nodes
    candidates = []
    numbers = ids.cast(pl.Int64, strict=False)
    if not numbers.has_nulls() and numbers.is_unique().all():
        values = numbers.to_numpy()
        first = int(values.max(initial=-1)) + 1 - n_rows
        if first in (0, 1) and values.min(initial=first) >= first:
            candidates.append((values - first, f"its rows belong to the ids {first}, {first + 1}"))
    if n_rows == n_nodes:
        start = first_few(ids.head(2).to_list(), 2, excerpt)
        candidates.append((np.arange(n_nodes), f"its rows follow the network's nodes: {start}"))
    if not candidates:
        raise ReadError(
            f"{named.source} has {count(n_rows, 'vector')} and no ids, but the network has "
            f"{count(n_nodes, 'node')}. Save the vectors with their ids."
        )
    # Other trainers index by id, while `Embedding.vectors` follows the nodes. Where both fit, the
    # second must make linked nodes clearly more alike.
    if candidates[1:] and _edge_gain(named.vectors, network, candidates[0][0]) > 3:
        del candidates[0]
    rows, how = candidates[0]
    return rows, [Note("vectors-without-ids", f"{named.source} has no ids, so {how}, ...")]


def _edge_gain(vectors: Floats, network: Network, rows_by_id: Offsets) -> float:
    """Return the t statistic by which linked nodes are closer in node order than in id order."""
    links = network.links
    ends = (
        np.stack([links.sources, links.targets])
        if isinstance(links, Edges)
        else np.stack([links.members[:-1], links.members[1:]])
    )
    ends = ends[:, :: ends.shape[1] // 10_000 + 1]
    by_id, by_order = (
        np.linalg.norm(vectors[first].astype(float) - vectors[second], axis=1)
        for first, second in (rows_by_id[ends], ends)
    )
    gains = by_id - by_order
    return float(gains.sum() / (np.linalg.norm(gains) or 1))
