"""Merging a label table or extra edges into an open network. Existing nodes keep their indices."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.convert import prefix_nodes
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.merge import merge_edges, merge_hyperedges, with_added_repeats
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.network.series import node_keys, text_series, type_frame
from nodeloom.readers.categorical import factorize, to_categories
from nodeloom.readers.checks import source_note
from nodeloom.readers.files import add_files
from nodeloom.readers.network_reader import NetworkReader
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import Column
from nodeloom.readers.rows import EdgeRows, NodeRows, RawNetwork
from nodeloom.utils.arrays import Indices, Texts, Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt, unique_name

_NO_EDGES = {"end0": pl.String, "end1": pl.String, "weight": pl.Float64, "one_way": pl.Boolean}


def read_node_table(network: Network, path: Path, column: Column | None) -> Network:
    """Return the network's nodes, with only the attributes and labels that a table gives them."""
    nodes, reader = network.nodes, NetworkReader(ReadOptions(label_column=column))
    ids = NodeRows("the project", text_series(nodes.ids), type_frame(nodes))
    no_edges = EdgeRows(pl.DataFrame(schema=_NO_EDGES), nodes.types is not None)
    reader.add(RawNetwork(ids.source, no_edges, ids))
    files = add_files(reader, [], path)
    read = reader.network()
    notes = [note for note in read.notes if note.code != "isolated-nodes-added"]
    if n_unknown := read.n_nodes - len(nodes):
        text = f"{count(n_unknown, 'id')} that the network lacks skipped"
        notes.append(source_note("unknown-ids", path.name, text))
    nodes = prefix_nodes(read.nodes, len(nodes))
    return replace(read, nodes=nodes, notes=tuple(notes), files=files)


def with_labels(network: Network, path: Path, column: Column | None) -> Network:
    """Return the network with a table's labels. No node is added, so its runs stay valid."""
    old, read = network.nodes, read_node_table(network, path, column)
    attributes, notes = dict(old.attributes), [*network.notes, *read.notes]
    # No attribute is overwritten, so labels that the user edited can be recovered.
    old_label = old.labels.attribute if old.labels else None
    for name, values in read.nodes.attributes.items():
        if name in attributes and not np.array_equal(attributes[name], values):
            if name == old_label and not read.nodes.labels:
                attributes[unique_name(f"{name} in {path.name}", attributes)] = values
                continue
            earlier = unique_name(f"earlier {name}", [*attributes, *read.nodes.attributes])
            attributes[earlier] = attributes[name]
            old_label = earlier if name == old_label else old_label
        attributes[name] = values
    if old_label and read.nodes.labels and old_label != read.nodes.labels.attribute:
        text = f"{path.name} replaces the labels. The earlier ones stay as {excerpt(old_label)}."
        notes.append(Note("labels-replaced", text))
    nodes = Nodes(old.ids, old.types, attributes, read.nodes.labels or old.labels)
    files = network.files + read.files
    return replace(network, nodes=nodes, notes=tuple(dict.fromkeys(notes)), files=files)


def merge_into(old: Network, extra: Network) -> Network:
    """Return `old` followed by the nodes and edges of `extra` that it lacks."""
    if old.n_edges == 0:
        # Nodes alone take on the kind, direction and relations of their first edges.
        old = replace(old, links=extra.links.subset(np.arange(0)))
    _check_compatible(old, extra)
    rows = factorize(pl.concat([node_keys(old.nodes), node_keys(extra.nodes)]))[1][old.n_nodes :]
    nodes = _merge_nodes(old.nodes, extra.nodes, rows)
    first, second = old.links, extra.links
    weights = np.r_[np.zeros(old.n_edges), second.weights]
    times = np.r_[_times(first), _times(second)] if old.has_times or extra.has_times else None
    links: Edges | Hyperedges
    if isinstance(first, Edges) and isinstance(second, Edges):
        sources = np.r_[first.sources, rows[second.sources]]
        targets = np.r_[first.targets, rows[second.targets]]
        relations = old.relations
        if relations:
            relations = _concat_categories(relations, extra.relations, extra.n_edges)
        kept = _concat_columns(first.attributes, old.n_edges, second.attributes, extra.n_edges)
        given = Edges(sources, targets, weights, old.directed, relations, times, attributes=kept)
        links, *merged = merge_edges(given, len(nodes))
        new = np.delete(np.arange(extra.n_edges), np.concatenate(merged) - old.n_edges)
        links = with_added_repeats(links, first, second.subset(new))
    elif isinstance(first, Hyperedges) and isinstance(second, Hyperedges):
        offsets = np.r_[first.offsets, first.offsets[-1] + second.offsets[1:]]
        members = np.r_[first.members, rows[second.members]]
        links, known = merge_hyperedges(Hyperedges(offsets, members, weights, old.directed, times))
        new = np.delete(np.arange(extra.n_edges), known - old.n_edges)
        links = with_added_repeats(links, first, second.subset(new))
    # If the extra file repeats the old edges, their weights must not double.
    links.weights[: old.n_edges] = first.weights
    notes, files = (*old.notes, *extra.notes), old.files + extra.files
    weighted = old.weighted or extra.weighted
    return replace(old, nodes=nodes, links=links, weighted=weighted, notes=notes, files=files)


def _concat_columns(
    old: Mapping[str, Texts], n_old: int, extra: Mapping[str, Texts], n_extra: int
) -> dict[str, Texts]:
    """Concatenate two sets of attributes. One that a side lacks is None there."""
    before, after = np.full(n_old, None), np.full(n_extra, None)
    return {name: np.r_[old.get(name, before), extra.get(name, after)] for name in {**old, **extra}}


def _times(edges: Edges | Hyperedges) -> Weights:
    return np.full(len(edges.weights), np.nan) if edges.times is None else edges.times


def _check_compatible(old: Network, extra: Network) -> None:
    types, new_types = set(old.nodes.type_names), set(extra.nodes.type_names)
    if (old.kind == "hyper") != (extra.kind == "hyper"):
        mismatch = "has hyperedges" if old.kind == "hyper" else "has no hyperedges"
    elif (types or new_types) and not types & new_types:
        mismatch = f"has the node types {', '.join(sorted(types)[:8])}" if types else "has no types"
    elif old.relations and len(old.relations.names) > 1 and not extra.relations:
        mismatch = "names the relation of each edge"
    elif old.kind != "hyper" and old.directed != extra.directed:
        mismatch = "is directed" if old.directed else "is undirected"
    else:
        return
    raise ReadError(
        f"The new edges do not fit the network, which {mismatch}. Lay them out like its own file; "
        "columns source_type, target_type and relation give types and relations."
    )


def _merge_nodes(old: Nodes, extra: Nodes, rows: Indices) -> Nodes:
    new = np.flatnonzero(rows >= len(old))
    types = extra.types and replace(extra.types, codes=extra.types.codes[new])
    types = old.types and _concat_categories(old.types, types)
    given, labels = {name: values[new] for name, values in extra.attributes.items()}, old.labels
    if extra.labels:
        added = extra.labels.subset(rows[extra.labels.nodes] >= len(old))
        name = labels.attribute if labels else extra.labels.attribute
        given[name] = given.pop(extra.labels.attribute)
        if added and labels:
            classes = _concat_categories(labels.classes, added.classes)
            labels = Labels(np.r_[labels.nodes, rows[added.nodes]], classes, name)
        elif added:
            labels = Labels(rows[added.nodes], added.classes, name)
    attributes = _concat_columns(old.attributes, len(old), given, len(new))
    return Nodes(np.r_[old.ids, extra.ids[new]], types, attributes, labels)


def _concat_categories(old: Categories, extra: Categories | None, n_extra: int = 0) -> Categories:
    """Concatenate categorical columns. If `extra` is None, its rows get `old`'s first category."""
    extra = extra or Categories(old.names[:1], np.zeros(n_extra, np.int32))
    names = to_categories(text_series([*old.names, *extra.names]))
    codes = np.r_[old.codes, names.codes[len(old.names) :][extra.codes]]
    return Categories(names.names, codes).in_use()
