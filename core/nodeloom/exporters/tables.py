"""Tables other than vectors, such as predictions or a map's positions, as CSV or TSV."""

from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

import polars as pl

from nodeloom.errors import ExportError
from nodeloom.exporters.columns import key_columns, unicode_series
from nodeloom.exporters.context import NameMapping
from nodeloom.exporters.delimited import FORMULA_RULE, write_rows
from nodeloom.exporters.formats import mapping_beside
from nodeloom.exporters.overwriting import check_destination, check_mapping
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.atomic import as_export_error, atomic_write_group, check_writable
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_table_path(path: Path, inputs: Iterable[Path], network: Network | None = None) -> None:
    """Raise `ExportError` unless a table can be written there and destroy no work."""
    if path.suffix.lower() not in _SEPARATORS:
        raise ExportError(f"{path.name} is no name for this table. End it in .csv or .tsv.")
    inputs, mapping = list(inputs), mapping_beside(path)
    check_destination(path, inputs, network)
    check_writable(mapping, inputs)
    with as_export_error(path):
        check_mapping(mapping, path)


def write_table(
    path: Path, header: Sequence[str], columns: Sequence[pl.Series], inputs: Iterable[Path]
) -> Generator[float, None, list[Note]]:
    """Write the table, yielding the fraction done, and return any notes."""
    check_table_path(path, inputs)
    separator, mapping = _SEPARATORS[path.suffix.lower()], mapping_beside(path)
    names, titles = NameMapping(), pl.Series(header, dtype=pl.String)
    titles, *safe = names.escape([titles, *columns], FORMULA_RULE)

    def cells(rows: slice) -> list[pl.Series]:
        return [column[rows] for column in safe]

    with atomic_write_group(path, [mapping]) as draft:
        yield from write_rows(draft(path), titles, cells, len(columns[0]), separator)
        if names.replaced:
            names.write(draft(mapping))
        # A file may have appeared in the meantime.
        check_table_path(path, [])
    return [names.note(mapping)] if names.replaced else []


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
