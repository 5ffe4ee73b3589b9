"""Building one `Network` from the rows of all its sources."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.errors import ReadError
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.merge import merge_edges, merge_hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.network.series import KEY_SEPARATOR, text_series
from nodeloom.readers.categorical import factorize, to_categories
from nodeloom.readers.checks import count_note
from nodeloom.readers.node_attributes import build_nodes, type_column, typed_node_keys
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import KEPT, EdgeRows, HyperedgeRows, NodeRows, RawNetwork
from nodeloom.utils.arrays import Indices, Offsets
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt

# The codes of the notes on merged rows, and what became of those rows.
REPEATED = "repeated-edges-merged", "repeating an edge merged: weights add up"
REVERSED = (
    "reversed-edges-merged",
    "giving an edge the other way round merged: the heavier way counts",
)


class Merged(NamedTuple):
    links: Edges | Hyperedges
    weighted: bool
    notes: list[Note]


# Takes the node of each end of the parts' rows, the number of nodes, the options and a `report`.
MergeStreamed: TypeAlias = Callable[[Indices, int, ReadOptions, Callable[[float], None]], Merged]


class _LinkRows:
    """The edge or hyperedge rows of all sources, without their nodes, and the notes on them."""

    def __init__(self, parts: Sequence[RawNetwork]) -> None:
        columns = pl.col(f"^(line|weight|one_way|relation|time|{KEPT}.*)$")
        frames = [part.links.frame.select(columns) for part in parts]
        self.frame = pl.concat(frames, how="diagonal_relaxed")
        self.weights = self.frame["weight"].to_numpy()
        self.times = self.frame["time"].to_numpy() if "time" in self.frame else None
        self.notes = [note for part in parts for note in part.notes]
        self._sources = [part.source for part in parts]
        self._stops = np.cumsum([len(frame) for frame in frames])

    def note_rows(self, rows: Offsets, code: str, what: str) -> None:
        """Add a note for each source that has some of `rows`, with their first line numbers."""
        rows = np.unique(rows)
        groups = np.split(rows, rows.searchsorted(self._stops))
        for source, group in zip(self._sources, groups, strict=False):
            if len(group):
                lines = self.frame["line"][group[:1000]] if "line" in self.frame else pl.Series([])
                first = lines.drop_nulls().unique(maintain_order=True).head(4).to_list()
                self.notes.append(count_note(code, source, len(group), what, first))


def assemble(
    parts: list[RawNetwork],
    node_tables: Sequence[NodeRows],
    options: ReadOptions,
    report: Callable[[float], None] = lambda _: None,
    merge_streamed: MergeStreamed | None = None,
) -> Network:
    """Index nodes in order of appearance, and merge duplicate rows. Empties `parts` for memory.

    With `merge_streamed`, the `parts` hold only the keys of their ends, and that gives the edges.
    """
    hyper = options.kind == "hyper" or any(isinstance(part.links, HyperedgeRows) for part in parts)
    _check_kinds(parts, options, hyper)
    typed, rows = parts[0].links.typed, _LinkRows(parts)
    hyperedges = [_as_hyperedges(part.links) for part in parts] if hyper else []
    sizes = [part.frame["members"].list.len().to_numpy() for part in hyperedges]
    weighted = bool((rows.weights != 1).any()) or any(part.weighted for part in hyperedges)
    directed = any(part.directed for part in hyperedges)
    declared = [part.nodes for part in parts if part.nodes]
    if hyper:
        used = pl.concat(part.keys() for part in hyperedges)
    else:
        used = pl.concat(part.links.frame[end] for end in ("end0", "end1") for part in parts)
    parts.clear()
    del hyperedges

    key_columns = [typed_node_keys(table, used) if typed else table.ids for table in declared]
    key_columns.append(used)
    key_columns += [
        typed_node_keys(table, pl.concat(key_columns)) if typed else table.ids
        for table in node_tables
    ]
    keys, codes = factorize(pl.concat(key_columns))
    columns = np.split(codes, np.cumsum([len(column) for column in key_columns])[:-1])
    del used, key_columns
    report(0.1 if merge_streamed else 0.5)
    n_known = 1 + max(column.max(initial=-1) for column in columns[: len(declared) + 1])
    ends = columns.pop(len(declared))

    if merge_streamed:
        merged = merge_streamed(ends, len(keys), options, lambda done: report(0.1 + 0.7 * done))
    else:
        merged = _merge(rows, ends, sizes, len(keys), weighted, options)
    links, weighted, merge_notes = merged
    if hyper:
        links = replace(links, directed=directed and options.directed is not False)
    report(0.8)

    notes = rows.notes + merge_notes
    for table, indices in zip(node_tables, columns[len(declared) :], strict=True):
        notes += _added_node_notes(table, indices, n_known)
    tables = [*declared, *node_tables]
    nodes = build_nodes(keys, typed, list(zip(tables, columns, strict=True)))
    network = Network(nodes, links, weighted, (*notes, *_similar_id_notes(keys)))
    return _as_kind(network, tables, options)


def _merge(
    rows: _LinkRows,
    ends: Indices,
    sizes: Sequence[Offsets],
    n_nodes: int,
    weighted: bool,
    options: ReadOptions,
) -> Merged:
    """Filter and merge the rows. They are hyperedges if there are `sizes`."""
    kept = np.ones(len(rows.weights), bool)
    min_weight = options.least_weight
    if min_weight is not None and weighted:
        kept = rows.weights >= min_weight
        rows.note_rows(np.flatnonzero(~kept), *below_least_weight(min_weight))
        min_weight = None
    if not options.weighted:
        weighted, rows.weights = False, np.ones(len(kept))
    links: Edges | Hyperedges
    if sizes:
        links = _hyperedges(rows, kept, ends, np.concatenate(sizes))
    else:
        links = _edges(rows, kept, ends, n_nodes, options)
    if min_weight is not None:
        # Without weights, the threshold applies to the number of repeats.
        rows.notes.append(rare_edges_note(int((links.weights < min_weight).sum()), min_weight))
        links = links.subset(np.flatnonzero(links.weights >= min_weight))
    n_negative = (int((weights < 0).sum()) for weights in (links.weights, rows.weights))
    return Merged(links, weighted, negative_weight_notes(*n_negative))


def below_least_weight(min_weight: float) -> tuple[str, str]:
    return "below-least-weight", f"below the least weight, {min_weight:g}, left out"


def rare_edges_note(n_rare: int, min_weight: float) -> Note:
    text = f"{count(n_rare, 'edge')} listed fewer than {min_weight:g} times left out."
    return Note("too-few-repeats", text)


def _check_kinds(parts: Sequence[RawNetwork], options: ReadOptions, hyper: bool) -> None:
    typed = {part.links.typed: part.source for part in parts}
    if len(typed) > 1:
        raise ReadError(
            f"{typed[True]} gives node types and {typed[False]} does not. Give both types."
        )
    if hyper and options.kind in ("plain", "typed"):
        raise ReadError(
            f"{parts[0].source} holds hyperedges, and cannot be read as {options.kind}. Open it as "
            "it is: every model trains on a hypergraph."
        )
    if hyper and options.directed and not any(getattr(part.links, "directed", 0) for part in parts):
        raise ReadError("These hyperedges have no direction. Read them as undirected.")


def _as_hyperedges(links: EdgeRows | HyperedgeRows) -> HyperedgeRows:
    if isinstance(links, HyperedgeRows):
        return links
    members = pl.concat_list("end0", "end1").list.drop_nulls()
    return HyperedgeRows(links.frame.with_columns(members=members), links.typed)


def _hyperedges(
    rows: _LinkRows, kept: NDArray[np.bool_], members: Indices, sizes: Offsets
) -> Hyperedges:
    offsets = np.r_[0, np.cumsum(sizes, dtype=np.int64)]
    given = Hyperedges(offsets, members, rows.weights, times=rows.times)
    rows.note_rows(np.flatnonzero(sizes == 0), "empty-hyperedges", "without members skipped")
    used = np.flatnonzero(kept & (sizes > 0))
    merged, repeats = merge_hyperedges(given.subset(used))
    what = "repeating a hyperedge merged: weights add up"
    rows.note_rows(used[repeats], "repeated-hyperedges-merged", what)
    return merged


def _edges(
    rows: _LinkRows, kept: NDArray[np.bool_], ends: Indices, n_nodes: int, options: ReadOptions
) -> Edges:
    sources, targets = np.split(ends, 2)
    frame, directed = rows.frame, options.directed
    has_relations = "relation" in frame and options.kind != "plain"
    relations = to_categories(frame["relation"].fill_null("")) if has_relations else None
    if relations and options.relation_names:
        renamed = to_categories(text_series(relations.names).replace(dict(options.relation_names)))
        relations = replace(renamed, codes=renamed.codes[relations.codes])
    mirrored = np.empty(0, np.int64)
    kept = kept & (sources >= 0) & (targets >= 0)
    if directed is None and frame["one_way"].any():
        directed = True
        # In a directed network, an edge that is declared undirected becomes two opposite edges.
        mirrored = np.flatnonzero(
            kept & ~frame["one_way"].fill_null(True).to_numpy() & (sources != targets)
        )
    given = Edges(sources, targets, rows.weights, bool(directed), relations, rows.times)
    columns = (column for column in frame if column.name.startswith(KEPT))
    given = replace(given, attributes={c.name.removeprefix(KEPT): c.to_numpy() for c in columns})
    used = np.r_[np.flatnonzero(kept), mirrored]
    if len(mirrored) or not kept.all():
        given, back = given.subset(used), slice(len(used) - len(mirrored), None)
        given.sources[back], given.targets[back] = targets[mirrored], sources[mirrored]
        if given.relations:
            given = replace(given, relations=given.relations.in_use())
    merged, repeats, reversals = merge_edges(given, n_nodes)
    rows.note_rows(used[repeats], *REPEATED)
    rows.note_rows(used[reversals], *REVERSED)
    return merged


def negative_weight_notes(in_links: int, in_rows: int) -> list[Note]:
    if in_links:
        text = f"{count(in_links, 'negative weight')}: training will ask what that means."
        return [Note("negative-weights", text)]
    if in_rows:
        text = f"{count(in_rows, 'negative weight')} left out, or outweighed by repeats."
        return [Note("negative-weights-dropped", text)]
    return []


def _added_node_notes(table: NodeRows, rows: Indices, n_known: int) -> list[Note]:
    """Note the nodes that appear only in a node table. Refuse a table that matches no node."""
    added = rows[rows >= n_known]
    if len(added) == 0:
        return []
    if len(added) == len(rows):
        raise ReadError(
            f"No id in {table.source}, such as {excerpt(table.ids[0])}, names a node of the "
            "network. Check that the files belong together, and spell their ids alike."
        )
    text = f"{table.source} adds {count(len(np.unique(added)), 'node')} without edges."
    return [Note("isolated-nodes-added", text)]


def _similar_id_notes(keys: pl.Series) -> list[Note]:
    """Note ids that differ only in case, Unicode form or a final dot. They are not merged."""
    if not keys.str.contains(r"[^\x00-@\[-~]|\.$").any():
        return []
    folded = keys.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    if folded.n_unique() == len(keys):
        return []
    first_clash = folded.filter(folded.is_duplicated())[0]
    alike = keys.filter(folded == first_clash).str.replace(KEY_SEPARATOR, ":")
    pair = f"{excerpt(alike[0])} and {excerpt(alike[1])}"
    text = f"Ids that differ only in spelling, such as {pair}, are different nodes."
    return [Note("similar-ids", text)]


def _as_kind(network: Network, tables: Sequence[NodeRows], options: ReadOptions) -> Network:
    """Drop the node types for the kind "plain", or take them from the node tables."""
    nodes = network.nodes
    if options.kind == "plain":
        return replace(network, nodes=nodes.without_types())
    declared = nodes.attributes.get("type", ()) if any(t.gives_types for t in tables) else ()
    if nodes.types or not (options.kind == "typed" or len(set(declared) - {None}) > 1):
        return network
    if name := "type" if len(declared) else next(filter(None, map(type_column, tables)), None):
        attributes = dict(nodes.attributes)
        types = to_categories(text_series(attributes.pop(name)).fill_null(""))
        labels = nodes.labels if nodes.labels and nodes.labels.attribute != name else None
        return replace(network, nodes=Nodes(nodes.ids, types, attributes, labels))
    if network.kind != "typed":
        raise ReadError(
            "This network has no types or relations. Give its nodes a column named type."
        )
    return network
