"""Tables other than vectors, such as predictions or a map's positions, as files or as text."""

import io
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import polars as pl
from polars.io.plugins import register_io_source

from nodeloom.errors import ExportError
from nodeloom.exporters.blocks import blocks
from nodeloom.exporters.columns import UNSAFE_FOR_ARROW, key_columns, unicode_series
from nodeloom.exporters.context import NameMapping, underscore_rule
from nodeloom.exporters.delimited import FORMULA_RULE, write_rows
from nodeloom.exporters.formats import mapping_beside
from nodeloom.exporters.overwriting import check_destination, check_mapping
from nodeloom.exporters.xlsx import write_table_xlsx
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.atomic import as_export_error, atomic_write_group, check_writable
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
ALL_SUFFIXES = *_SEPARATORS, ".xlsx", ".parquet"
_ARROW_RULE = underscore_rule(UNSAFE_FOR_ARROW, "that Parquet cannot hold")


class RowMaker(NamedTuple):
    """A table that is never whole in memory. `make` gives a block of it from its columns' texts."""

    n_rows: int
    make: Callable[[Sequence[pl.Series], slice], list[pl.Series]]


def check_table_path(
    path: Path,
    inputs: Iterable[Path],
    network: Network | None = None,
    suffixes: Sequence[str] = tuple(_SEPARATORS),
) -> None:
    """Raise `ExportError` unless a table can be written there and destroy no work."""
    if path.suffix.lower() not in suffixes:
        endings = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise ExportError(f"{path.name} is no name for this table. End it in {endings}.")
    inputs, mapping = list(inputs), mapping_beside(path)
    check_destination(path, inputs, network)
    check_writable(mapping, inputs)
    with as_export_error(path):
        check_mapping(mapping, path)


def write_table(
    path: Path,
    header: Sequence[str],
    columns: Sequence[pl.Series],
    inputs: Iterable[Path],
    suffixes: Sequence[str] = tuple(_SEPARATORS),
    rows: RowMaker | None = None,
) -> Generator[float, None, list[Note]]:
    """Write the table, yielding the fraction done, and return any notes.

    With `rows`, the `columns` only list the texts that may occur, and the file is no workbook.
    """
    check_table_path(path, inputs, suffixes=suffixes)
    suffix, mapping, names = path.suffix.lower(), mapping_beside(path), NameMapping()
    titles = pl.Series(header, dtype=pl.String)
    with atomic_write_group(path, [mapping]) as draft:
        if suffix == ".xlsx":
            yield from write_table_xlsx(draft(path), titles, columns, names)
        elif suffix == ".parquet":
            (titles,) = names.escape([titles], _ARROW_RULE)
            _write_parquet(draft(path), titles, columns, rows or _as_given(columns))
        else:
            yield from _write_delimited(
                draft(path), titles, columns, names, _SEPARATORS[suffix], rows
            )
        if names.replaced:
            names.write(draft(mapping))
        # A file may have appeared in the meantime.
        check_table_path(path, [], suffixes=suffixes)
    return [names.note(mapping)] if names.replaced else []


def table_text(header: Sequence[str], columns: Sequence[pl.Series]) -> str:
    """Return a table as the TSV that spreadsheets paste."""
    text, titles = io.BytesIO(), pl.Series(header, dtype=pl.String)
    for _ in _write_delimited(text, titles, columns, NameMapping(), "\t"):
        pass
    return text.getvalue().decode()


def _write_delimited(
    file: BinaryIO,
    titles: pl.Series,
    columns: Sequence[pl.Series],
    names: NameMapping,
    separator: str,
    rows: RowMaker | None = None,
) -> Iterator[float]:
    titles, *safe = names.escape([titles, *columns], FORMULA_RULE)
    n_rows, make = rows or _as_given(columns)
    return write_rows(file, titles, partial(make, safe), n_rows, separator)


def _as_given(columns: Sequence[pl.Series]) -> RowMaker:
    return RowMaker(len(columns[0]), lambda columns, rows: [column[rows] for column in columns])


def _write_parquet(
    file: BinaryIO, titles: pl.Series, columns: Sequence[pl.Series], maker: RowMaker
) -> None:
    def frame(rows: slice) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(titles, maker.make(columns, rows), strict=True)))

    if scratch.is_large(maker.n_rows):
        frames = map(frame, blocks(maker.n_rows))
        register_io_source(lambda *_: frames, schema=frame(slice(0, 0)).schema).sink_parquet(file)
    else:
        frame(slice(0, maker.n_rows)).write_parquet(file)


def write_memberships(
    network: Network, clusters: Categories, rows: Indices, path: Path
) -> Generator[float, None, list[Note]]:
    """Write `id`, any `type` and `cluster` for the nodes in `rows`. It reads back as labels."""
    table = key_columns(network.nodes) | {"cluster": unicode_series(clusters.texts())}
    columns = [column.gather(rows) for column in table.values()]
    return write_table(path, list(table), columns, network.files)


def write_positions(
    network: Network, positions: Floats, path: Path, clusters: Categories
) -> Generator[float, None, list[Note]]:
    """Write a map as `id`, any `type`, `x`, `y` and `cluster`, without the nodes at NaN."""
    check_table_path(path, network.files, network)
    table = key_columns(network.nodes) | dict(zip("xy", map(pl.Series, positions.T), strict=True))
    table["cluster"] = unicode_series(clusters.texts())
    is_placed = table["x"].is_not_nan()
    columns = [column.filter(is_placed) for column in table.values()]
    notes = yield from write_table(path, list(table), columns, network.files)
    if n_missing := int((~is_placed).sum()):
        text = f"{path.name} leaves out {count(n_missing, 'node')} without a vector."
        notes.append(Note("nodes-without-vectors", text))
    return notes
