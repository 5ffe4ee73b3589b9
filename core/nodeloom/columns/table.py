"""Some columns of some nodes, as a data frame, a file or text for the clipboard."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import polars as pl

from nodeloom.exporters.overwriting import force_overwrite
from nodeloom.exporters.tables import ALL_SUFFIXES, check_table_path, table_text, write_table
from nodeloom.network.network import Network
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end


@dataclass(frozen=True, eq=False)
class NodeTable:
    """`columns` by name, with a row for each node. `notes` say what was sampled or assumed."""

    network: Network
    columns: dict[str, pl.Series]
    notes: tuple[Note, ...] = ()

    @property
    def table(self) -> pl.DataFrame:
        """The columns as a data frame. Attributes are text, as they were read."""
        return pl.DataFrame(self.columns)

    def export(self, path: str | PathLike[str], force: bool = False) -> list[Note]:
        """Write .csv, .tsv, .xlsx or .parquet, and return any notes on the file."""
        with force_overwrite(force):
            return run_to_end(self.write(Path(path)))

    def write(self, path: Path, inputs: Iterable[Path] = ()) -> Generator[float, None, list[Note]]:
        """Do the work of `export`, yielding the fraction done. No file of `inputs` is replaced."""
        inputs, columns = [*self.network.files, *inputs], list(self.columns.values())
        check_table_path(path, inputs, self.network, ALL_SUFFIXES)
        return write_table(path, list(self.columns), columns, inputs, ALL_SUFFIXES)

    def for_clipboard(self) -> str:
        return table_text(list(self.columns), list(self.columns.values()))
