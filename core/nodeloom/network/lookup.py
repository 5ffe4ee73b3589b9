"""Looking up nodes, relations and edges by name. A failed look-up raises, or gives `UNKNOWN`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nodeloom.errors import ReadError, SettingsError
from nodeloom.network.adjacency import edges_of
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.network.schema import Schema
from nodeloom.network.series import category_series, node_keys, text_series, typed_keys
from nodeloom.utils.arrays import Indices
from nodeloom.utils.text import excerpt, suggestion

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Pairs:
    """Edges by name. `ids` and `types` are [sources, targets]; types and relations are optional."""

    ids: list[pl.Series]
    types: list[pl.Series] | None
    relations: pl.Series | None


def find_nodes(network: Network, names: Sequence[object]) -> Indices:
    """Return the rows of nodes named `TYPE:ID`, or by an id that only one node has."""
    nodes, texts = network.nodes, [str(name) for name in names]
    valid = [text.encode(errors="replace").decode() for text in texts]
    rows = rows_by_name(nodes, text_series(valid))
    for name in (texts[index] for index in np.flatnonzero(rows == UNKNOWN)):
        if len(matches := nodes.names()[nodes.ids == name]):
            raise SettingsError(
                f"Several nodes have the id {excerpt(name)}. Write {' or '.join(matches[:5])}."
            )
        example = f" Name one like {excerpt(nodes.names()[0])}." if len(nodes) else ""
        raise SettingsError(f"There is no node {excerpt(name)}.{example}")
    return rows


def find_members(network: Network, members: pl.DataFrame) -> Indices:
    """Return the row of each `id`, of its `type` if there is that column, or `UNKNOWN`."""
    nodes, rows = network.nodes, rows_by_name(network.nodes, members["id"])
    if "type" not in members:
        return rows
    typed = _index_of(typed_keys(members["type"], members["id"]), node_keys(nodes))
    # Ignore the column's type if the cell is `TYPE:ID`, or if ids are unique across types.
    any_column = (len(set(nodes.ids)) == len(nodes)) | (nodes.ids[rows] != members["id"].to_numpy())
    return np.where((typed < 0) & any_column, rows, typed)


def match_nodes(queries: Nodes, nodes: Nodes) -> Indices:
    """Return the row in `nodes` of each of `queries`, by type and id, or `UNKNOWN`."""
    return _index_of(node_keys(queries), node_keys(nodes))


def find_relation(network: Network, name: str) -> int:
    names = network.relation_names
    if name not in names:
        cure = suggestion(name, names) or f"Use {', '.join(names[:20])}."
        raise SettingsError(f"There is no relation {excerpt(name)}. {cure}")
    return names.index(name)


def named_edges(network: Network) -> Pairs:
    """Return a network's edges with names in place of numbers."""
    edges, nodes = edges_of(network), network.nodes
    ids, ends = text_series(nodes.ids), (edges.sources, edges.targets)
    types = [category_series(nodes.types).gather(end) for end in ends] if nodes.types else None
    relations = category_series(edges.relations) if edges.relations else None
    return Pairs([ids.gather(end) for end in ends], types, relations)


def end_columns(keys: Mapping[str, pl.Series], end: str, rows: Indices) -> dict[str, pl.Series]:
    """Return the columns `<end>_type` and `<end>` for some `rows` of the nodes' `key_columns`."""
    types = {f"{end}_type": keys["type"].gather(rows)} if "type" in keys else {}
    return types | {end: keys["id"].gather(rows)}


def match_edges(network: Network, pairs: Pairs) -> tuple[Indices, Indices, Indices]:
    """Return the sources, targets and relations as the network numbers them, or `UNKNOWN`.

    Types may be left out where the relation implies them, and the relation where the types do.
    """
    nodes, schema, relations = network.nodes, Schema(network), None
    if network.relations and pairs.relations is not None:
        relations = _index_of(pairs.relations, text_series(network.relation_names))
    elif len(network.relation_names) == 1:
        relations = np.zeros(len(pairs.ids[0]), np.int32)

    def find(end: int) -> Indices:
        ids = pairs.ids[end]
        if pairs.types and nodes.types:
            return _index_of(typed_keys(pairs.types[end], ids), node_keys(nodes))
        rows = rows_by_name(nodes, ids)
        if pairs.types:
            # A typed network that was read as plain has `TYPE:ID` as ids, if they were ambiguous.
            return np.where(rows < 0, rows_by_name(nodes, pairs.types[end] + ":" + ids), rows)
        if nodes.types and relations is not None:
            codes = [{pair[end] for pair in type_pairs} for type_pairs in schema.type_pairs]
            names = [nodes.types.names[min(types)] if len(types) == 1 else None for types in codes]
            # The last entry is for an unknown relation.
            implied = text_series([*names, None])
            typed = _index_of(typed_keys(implied.gather(relations), ids), node_keys(nodes))
            return np.where(typed < 0, rows, typed)
        return rows

    sources, targets = find(0), find(1)
    if relations is None:
        # The last entry is for an unknown node.
        types = np.append(nodes.type_codes, np.int32(UNKNOWN))
        relations = implied_relations(network, schema, types[sources], types[targets])
    return sources, targets, relations


def implied_relations(
    network: Network, schema: Schema, source_types: Indices, target_types: Indices
) -> Indices:
    """Infer each pair's relation from its node types, or refuse if several would fit."""
    known = (source_types >= 0) & (target_types >= 0)
    n_types = max(len(network.nodes.type_names), 1)
    type_pairs = source_types[known] * np.int64(n_types) + target_types[known]
    keys, inverse = np.unique(type_pairs, return_inverse=True)
    options = [schema.between(*divmod(key, n_types)) for key in keys.tolist()]
    if ambiguous := next((codes for codes in options if codes[1:]), None):
        names = ", ".join(network.relation_names[code] for code in ambiguous[:5])
        raise ReadError(
            f"These pairs could be of several relations ({names}). Add a relation column."
        )
    relations = np.full(len(known), UNKNOWN, np.int32)
    relations[known] = np.array([codes[0] if codes else UNKNOWN for codes in options])[inverse]
    return relations


def rows_by_name(nodes: Nodes, names: pl.Series) -> Indices:
    """Like `find_nodes`, but give `UNKNOWN` for a name that matches no node, or several."""
    ids = text_series(nodes.ids)
    if nodes.types is None:
        return _index_of(names, ids)
    known = pl.concat([category_series(nodes.types) + ":" + ids, ids.filter(ids.is_unique())])
    rows = np.r_[np.arange(len(ids)), ids.is_unique().arg_true()][known.is_first_distinct()]
    found = _index_of(names, known.unique(maintain_order=True))
    return np.append(rows, UNKNOWN).astype(np.int32)[found]


def _index_of(texts: pl.Series, known: pl.Series) -> Indices:
    """Return each text's index in the distinct values `known`, or `UNKNOWN`."""
    found = texts.cast(pl.Enum(known), strict=False).to_physical()
    return found.cast(pl.Int32).fill_null(UNKNOWN).to_numpy()
