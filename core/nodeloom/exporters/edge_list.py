"""A network as an edge list, or a hypergraph as a list of memberships, that reads back the same."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from nodeloom.exporters.columns import key_columns, unicode_series
from nodeloom.exporters.overwriting import force_overwrite
from nodeloom.exporters.tables import RowMaker, check_table_path, write_table
from nodeloom.network.links import SECONDS_PER_DAY, Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.series import text_series
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Indices, Offsets, Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.text import count, unique_name

SUFFIXES = ".csv", ".tsv", ".parquet"
# Gives the cells of a column of numbers for some links.
_Format: TypeAlias = Callable[[slice], pl.Series]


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
        table, rows = _edge_columns(links, keys, isolated)
    else:
        table, rows = _membership_columns(links, keys), None
        if len(isolated):
            text = f"{path.name} leaves out {count(len(isolated), 'node')} without a hyperedge."
            notes.append(Note("isolated-nodes-left-out", text))
    if network.nodes.attributes or network.nodes.labels:
        text = f"{path.name} has no labels or attributes of nodes. A project keeps them."
        notes.append(Note("node-attributes-left-out", text))
    header, columns = list(table), list(table.values())
    return notes + (yield from write_table(path, header, columns, inputs, SUFFIXES, rows))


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
) -> tuple[dict[str, pl.Series], RowMaker]:
    """Return each column's texts, and what makes the rows. An isolated node has only a source."""
    texts: dict[str, pl.Series] = {}
    # For a column of texts, the one in each row; for one of numbers, how a block is written.
    picks: dict[str, Indices | _Format] = {}
    for name, nodes in (("source", edges.sources), ("target", edges.targets)):
        for key, column in keys.items():
            title = name if key == "id" else f"{name}_{key}"
            texts[title], picks[title] = column, nodes
    if edges.relations:
        texts["relation"], picks["relation"] = text_series(edges.relations.names), edges.codes
    for name, write in _weights_and_times(edges).items():
        texts[name], picks[name] = write(slice(0, 0)), write
    n_edges = len(edges.weights)
    if edges.directed:
        # Gephi's way to say so.
        texts["type"], picks["type"] = pl.Series(["directed"]), np.zeros(n_edges, np.int32)
    for name, values in edges.attributes.items():
        title = unique_name(name, texts)
        texts[title], picks[title] = unicode_series(values), np.arange(n_edges, dtype=np.int32)

    def make(columns: Sequence[pl.Series], rows: slice) -> list[pl.Series]:
        lone = isolated[max(rows.start - n_edges, 0) : max(rows.stop - n_edges, 0)]
        cells = [
            pick(rows) if callable(pick) else column.gather(pick[rows])
            for column, pick in zip(columns, picks.values(), strict=True)
        ]
        return [
            pl.concat([block, column.gather(lone)])
            if at < len(keys)
            else block.extend_constant(None, len(lone))
            for at, (column, block) in enumerate(zip(columns, cells, strict=True))
        ]

    return texts, RowMaker(n_edges + len(isolated), make)


def _membership_columns(hyperedges: Hyperedges, keys: dict[str, pl.Series]) -> dict[str, pl.Series]:
    rows = hyperedges.to_ends(np.arange(len(hyperedges.weights)))
    members = {f"node_{name}": cells.gather(hyperedges.members) for name, cells in keys.items()}
    formats = _weights_and_times(hyperedges)
    others = {name: write(slice(None)).gather(rows) for name, write in formats.items()}
    return {"edge_id": pl.Series(rows + 1)} | members | others


def _weights_and_times(links: Edges | Hyperedges) -> dict[str, _Format]:
    formats = {"weight": _numbers(links.weights)}
    if (times := links.times) is not None:
        formats["time"] = seconds = _numbers(times)
        if links.dated and seconds(slice(0, 0)).dtype.is_integer():
            has_clock = any((part % SECONDS_PER_DAY > 0).any() for part in scratch.parts(times))
            form = "%Y-%m-%d %H:%M:%S" if has_clock else "%Y-%m-%d"
            formats["time"] = lambda rows: pl.from_epoch(seconds(rows)).dt.to_string(form)
    return formats


def _numbers(values: Weights) -> _Format:
    """Give whole numbers as integers, which are written without a point."""
    parts = (pl.Series(part, nan_to_null=True) for part in scratch.parts(values))
    are_whole = all(((part % 1 == 0) & (part.abs() < 2**53)).all() for part in parts)
    dtype = pl.Int64 if are_whole else pl.Float64
    return lambda rows: pl.Series(values[rows], nan_to_null=True).cast(dtype)
