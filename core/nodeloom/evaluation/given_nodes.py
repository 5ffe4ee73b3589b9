"""Reading the test nodes of a classification from a file: a list of ids, or a table of labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.lookup import UNKNOWN, find_nodes, rows_by_name
from nodeloom.network.network import Network
from nodeloom.network.nodes import Labels
from nodeloom.network.series import category_series, text_series
from nodeloom.readers.categorical import to_categories
from nodeloom.readers.column_names import column_for
from nodeloom.readers.guessing.node_columns import find_id_column
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.supplementary.merge import read_node_table
from nodeloom.readers.supplementary.pair_table import read_single_table
from nodeloom.readers.tabular.cells import Cells
from nodeloom.readers.tabular.table import find_table
from nodeloom.utils.arrays import Offsets
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count


def with_test_nodes(network: Network, path: Path) -> tuple[Network, Offsets]:
    """Return the network with any labels from the file, and the rows of the nodes it lists."""
    cells, _ = read_single_table(path, ReadOptions(), "test nodes")
    names = _listed_names(network, cells)
    if names is None:
        if labelled := _with_labels(network, path):
            return labelled
        names = _names_in_table(network, cells)
    rows = rows_by_name(network.nodes, names)
    unknown = names.filter(rows == UNKNOWN).unique(maintain_order=True)
    # Raises for an ambiguous id, which nodes of several types have.
    find_nodes(network, unknown.filter(unknown.is_in(network.nodes.ids.tolist())).to_list())
    rows, labels = np.unique(rows[rows != UNKNOWN]), network.nodes.labels
    skipped = {
        "that the network lacks": len(unknown),
        "without a label": len(np.setdiff1d(rows, labels.nodes if labels else [])),
    }
    notes = [
        Note("test-nodes-skipped", f"{path.name}: {count(n, 'id')} {why} skipped.")
        for why, n in skipped.items()
        if n
    ]
    return replace(network, notes=(*network.notes, *notes)), rows.astype(np.int64)


def _listed_names(network: Network, cells: Cells) -> pl.Series | None:
    """Return the names if the file is a plain list, rejoining those that were split at spaces."""
    rows = cells.rows["cells"]
    names = rows.list.join(cells.separator)
    known = rows_by_name(network.nodes, names) != UNKNOWN
    if rows.list.len().max() != 1 and known.mean() < 0.5:
        first = rows[0].drop_nulls()
        one_line = len(rows) == 1 and (rows_by_name(network.nodes, first) != UNKNOWN).all()
        return first if one_line else None
    has_header = cells.header is None and not known[:1].all()
    return names.slice(int(has_header))


def _names_in_table(network: Network, cells: Cells) -> pl.Series:
    """Return the names in a table's id column, as `TYPE:ID` if it has a type column."""
    table = find_table(cells, None)
    ids = text_series(network.nodes.ids)
    names = table.column(find_id_column(table, list(range(table.width)), ids))
    if network.nodes.types and (types := column_for("type", table.header)) is not None:
        names = table.column(types) + ":" + names
    return names.drop_nulls()


def _with_labels(network: Network, path: Path) -> tuple[Network, Offsets] | None:
    """Override the network's labels with the file's, or return None if it has no labels."""
    column = network.options.get("label_column")
    try:
        read = read_node_table(network, path, column)
    except ReadError:
        if column is None:
            raise
        read = read_node_table(network, path, None)
    old, given = network.nodes.labels, read.nodes.labels
    if given is None:
        return None
    # A single attribute column is read as classes, even if it only says `test` in every row.
    if (
        old
        and old.attribute != given.attribute
        and not {*old.classes.names} & {*given.classes.names}
    ):
        return None
    parts = [old and old.subset(~np.isin(old.nodes, given.nodes)), given]
    pairs = pl.concat(
        pl.DataFrame({"node": part.nodes, "name": category_series(part.classes)})
        for part in parts
        if part
    ).sort("node", maintain_order=True)
    labels = Labels(
        pairs["node"].to_numpy(), to_categories(pairs["name"]), (old or given).attribute
    )
    nodes, notes = replace(network.nodes, labels=labels), (*network.notes, *read.notes)
    return replace(network, nodes=nodes, notes=notes), np.unique(given.nodes).astype(np.int64)
