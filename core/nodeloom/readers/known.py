"""Joining more files to a network that is already in memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from nodeloom.network.network import Labels, Network, Nodes
from nodeloom.readers.files import add_files
from nodeloom.readers.options import Column, ReadOptions
from nodeloom.readers.reading import Reading
from nodeloom.readers.rows import Contents, EdgeRows, NodeRows
from nodeloom.wording import count

_NO_EDGES = {"end0": pl.String, "end1": pl.String, "weight": pl.Float64, "one_way": pl.Boolean}


def with_labels(network: Network, path: Path, column: Column | None) -> Network:
    """Return the network with the labels in a table, and no new nodes, so that its runs fit it."""
    old, reading = network.nodes, Reading(ReadOptions(label_column=column), lambda _: None)
    types = {"type": old.types.texts().tolist()} if old.types else {}
    ids = NodeRows("the project", pl.Series(old.ids.tolist(), dtype=pl.String), pl.DataFrame(types))
    reading.add(Contents(ids.source, EdgeRows(pl.DataFrame(schema=_NO_EDGES), bool(types)), ids))
    files = add_files(reading, [], path)
    read = reading.network()

    notes = [note for note in read.notes if " without edges." not in note]
    if n_unknown := read.n_nodes - len(old):
        notes.append(f"{path.name}: {count(n_unknown, 'id')} that the project lacks skipped.")
    labels, attributes = old.labels, dict(old.attributes)
    for name, values in read.nodes.attributes.items():
        if name in attributes and not np.array_equal(attributes[name], values[: len(old)]):
            attributes[f"earlier {name}"] = attributes[name]
        attributes[name] = values[: len(old)]
    if new := read.nodes.labels:
        known = new.nodes < len(old)
        classes = replace(new.classes, codes=new.classes.codes[known]).in_use()
        labels = Labels(new.nodes[known], classes, new.attribute)
    nodes = Nodes(old.ids, old.types, attributes, labels)
    all_notes = tuple(dict.fromkeys((*network.notes, *notes)))
    return replace(network, nodes=nodes, notes=all_notes, files=network.files + files)
