"""Writing vectors in the format that a path's extension names."""

import io
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nodeloom.arrays import Floats
from nodeloom.errors import ExportError
from nodeloom.exporters.atomic import replacing
from nodeloom.exporters.layout import Layout
from nodeloom.exporters.table import csv_layout
from nodeloom.exporters.word2vec import word2vec_layout
from nodeloom.network.network import Network, Nodes
from nodeloom.wording import count

_NUMBERS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Format:
    title: str
    layout: Callable[[Nodes, int], Layout]


FORMATS = {
    ".csv": Format("CSV table", csv_layout),
    ".txt": Format("word2vec text", word2vec_layout),
}


class Export:
    """Checks a destination when it is made, so that a bad one is found before training."""

    def __init__(self, network: Network, path: Path) -> None:
        if path.suffix.lower() not in FORMATS:
            known = " or ".join(f"{suffix} ({each.title})" for suffix, each in FORMATS.items())
            raise ExportError(f"{path.name} names no format. End the name with {known}.")
        if path.is_dir() or not path.parent.is_dir():
            fault = "is a folder" if path.is_dir() else "is in a folder that does not exist"
            raise ExportError(f"{path} {fault}. Choose another place.")
        if path.exists() and any(file.exists() and path.samefile(file) for file in network.files):
            raise ExportError(
                f"{path.name} is one of the network's own files. Choose another name."
            )
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ExportError(f"{path} is read-only. Choose another place.")
        self.path = path
        self.notes: list[str] = []
        self._nodes = network.nodes

    def write(self, vectors: Floats) -> Iterator[float]:
        """Write the file, yielding the share done. Closing the iterator early writes nothing."""
        n_nodes, dim = vectors.shape
        layout = FORMATS[self.path.suffix.lower()].layout(self._nodes, dim)
        stride = _NUMBERS_AT_ONCE // dim
        try:
            with replacing(self.path) as file:
                file.write(layout.heading.encode())
                for start in range(0, n_nodes, stride):
                    file.write(_rows(layout, vectors, slice(start, start + stride)))
                    yield min(1.0, (start + stride) / n_nodes)
                file.flush()
                self._write_names(layout)
        except OSError as error:
            raise ExportError(
                f"{self.path} could not be written: {error.strerror}. Any earlier file there is "
                "unchanged. Make room, or choose another place."
            ) from None

    def _write_names(self, layout: Layout) -> None:
        path = self.path.with_name(f"{self.path.name}.names.json")
        if not layout.renamed:
            # One left by an earlier export would no longer be true.
            path.unlink(missing_ok=True)
            return
        originals = {written: original for original, written in layout.renamed.items()}
        with replacing(path) as file:
            file.write(json.dumps(originals, ensure_ascii=False, indent=1).encode())
        self.notes.append(
            f"{count(len(originals), 'name')} {layout.why} replaced; {path.name} has the originals."
        )


def _rows(layout: Layout, vectors: Floats, rows: slice) -> bytes:
    numbers = pl.from_numpy(vectors[rows], orient="row").get_columns()
    columns = [
        *(each[rows] for each in layout.before),
        *numbers,
        *(each[rows] for each in layout.after),
    ]
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    text = io.BytesIO()
    frame.write_csv(
        text, include_header=False, separator=layout.separator, quote_style=layout.quoting
    )
    return text.getvalue()
