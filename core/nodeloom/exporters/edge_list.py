"""A network as an edge list, or a hypergraph as a list of memberships, that reads back the same."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from nodeloom.exporters.columns import key_columns, unicode_series
from nodeloom.exporters.overwriting import force_overwrite
from nodeloom.exporters.tables import check_table_path, write_table
from nodeloom.network.links import SECONDS_PER_DAY, Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.series import category_series
from nodeloom.utils.arrays import Offsets, Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.text import count, unique_name

SUFFIXES = ".csv", ".tsv", ".parquet"


def save_edges(network: Network, path: str | PathLike[str], force: bool = False) -> list[Note]:
    """Write a network's edges or hyperedges as .csv, .tsv or .parquet, and return any notes."""
    with force_overwrite(force):
        return run_to_end(write_edges(network, Path(path)))


def write_edges(
    network: Network, path: Path, inputs: Iterable[Path] = ()
) -> Generator[float, None, list[Note]]:
    """Do the work of `save_edges`, yielding the fraction done. No file of `inputs` is replaced."""
    inputs, links, notes = [*network.files, *inputs], _with_a_row_for_each_time(network), []
    check_table_path(path, inputs, network, SUFFIXES)
    keys = key_columns(network.nodes)
    isolated = np.flatnonzero(links.sum_at_nodes(None, network.n_nodes) == 0)
    if isinstance(links, Edges):
        table = _edge_columns(links, keys, isolated)
    else:
        table = _membership_columns(links, keys)
        if len(isolated):
            text = f"{path.name} leaves out {count(len(isolated), 'node')} without a hyperedge."
            notes.append(Note("isolated-nodes-left-out", text))
    if network.nodes.attributes or network.nodes.labels:
        text = f"{path.name} has no labels or attributes of nodes. A project keeps them."
        notes.append(Note("node-attributes-left-out", text))
    return notes + (yield from write_table(path, list(table), [*table.values()], inputs, SUFFIXES))


def _with_a_row_for_each_time(network: Network) -> Edges | Hyperedges:
    """Undo the merging of links that occur at several times."""
    links, repeats = network.links, network.links.repeats
    if repeats is None:
        return links
    once = np.flatnonzero(np.bincount(repeats.edges, minlength=network.n_edges) == 0)
    edges = np.r_[once, repeats.edges]
    rows = replace(links, repeats=None).subset(edges)
    assert rows.times is not None
    rows.weights[len(once) :], rows.times[len(once) :] = repeats.weights, repeats.times
    if isinstance(rows, Edges):
        is_flipped = (rows.sources > rows.targets)[len(once) :] & (not rows.directed)
        back = len(once) + np.flatnonzero(is_flipped != repeats.flipped)
        rows.sources[back], rows.targets[back] = rows.targets[back], rows.sources[back]
    return rows.subset(np.argsort(edges, kind="stable"))


def _edge_columns(
    edges: Edges, keys: dict[str, pl.Series], isolated: Offsets
) -> dict[str, pl.Series]:
    """A node without an edge is a row with only a source."""
    table = {}
    for name, rows in (("source", np.r_[edges.sources, isolated]), ("target", edges.targets)):
        table[name] = keys["id"].gather(rows)
        table |= {f"{name}_type": keys["type"].gather(rows)} if "type" in keys else {}
    if edges.relations:
        table["relation"] = category_series(edges.relations)
    table |= _weights_and_times(edges)
    if edges.directed:
        # Gephi's way to say so.
        table["type"] = pl.repeat("directed", len(edges.weights), eager=True)
    for name, texts in edges.attributes.items():
        table[unique_name(name, table)] = unicode_series(texts)
    n_rows = len(table["source"])
    return {name: cells.extend_constant(None, n_rows - len(cells)) for name, cells in table.items()}


def _membership_columns(hyperedges: Hyperedges, keys: dict[str, pl.Series]) -> dict[str, pl.Series]:
    rows = hyperedges.to_ends(np.arange(len(hyperedges.weights)))
    members = {f"node_{name}": cells.gather(hyperedges.members) for name, cells in keys.items()}
    others = {name: cells.gather(rows) for name, cells in _weights_and_times(hyperedges).items()}
    return {"edge_id": pl.Series(rows + 1)} | members | others


def _weights_and_times(links: Edges | Hyperedges) -> dict[str, pl.Series]:
    columns = {"weight": _numbers(links.weights)}
    if links.times is not None:
        columns["time"] = times = _numbers(links.times)
        if links.dated and times.dtype.is_integer():
            form = "%Y-%m-%d %H:%M:%S" if (times % SECONDS_PER_DAY > 0).any() else "%Y-%m-%d"
            columns["time"] = pl.from_epoch(times).dt.to_string(form)
    return columns


def _numbers(values: Weights) -> pl.Series:
    """Return whole numbers as integers, which are written without a point."""
    numbers = pl.Series(values, nan_to_null=True)
    are_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if are_whole else numbers
