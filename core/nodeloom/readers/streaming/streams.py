"""Large tables as streams of rows, each with a sample that stands for it in guessing."""

import gzip
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.formats.registry import readers_for
from nodeloom.readers.inputs import FileEntry, FileLoader, InputFile, unpacking_errors
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import EDGE_ROLES
from nodeloom.readers.rows import KEPT, EdgeRows, RawNetwork
from nodeloom.readers.tabular.cells import Cells, RowStream, has_literal_quotes, read_cells
from nodeloom.readers.tabular.dataframes import parquet_cells, parquet_errors
from nodeloom.readers.tabular.table import Table
from nodeloom.utils.arrays import Offsets, concat_ranges

# Input is streamed from this size on. A packed file counts `_PACKING` times.
MIN_STREAMED_BYTES, _PACKING = 256 << 20, 3
SAMPLE_BYTES, BATCH_BYTES, BATCH_ROWS = 16 << 20, 4 << 20, 1 << 18
# A sample has at least so much of each file's start and end, where headers and footers are.
MARGIN_BYTES, MARGIN_ROWS = 1 << 14, 1000
SAMPLING_PROGRESS = 0.1
# Lines are numbered in 32 bits.
MAX_ROWS = 4_000_000_000
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
# The blank lines and comments at a file's start, and the next line, which may be a long header.
_ABOVE_TABLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*+(?:(?:[#%]|//).*+)?\n)*+(?:.*+\n)?")

Report = Callable[[float], None]


class NotStreamableError(Exception):
    """The files at `paths`, or all if that is None, have to be read again and loaded whole."""

    def __init__(self, paths: Sequence[Path] | None = None) -> None:
        super().__init__()
        self.paths = paths


@dataclass(frozen=True, eq=False, kw_only=True)
class _Excerpt(InputFile):
    """Some lines of a file, or rows if it is Parquet. `lines` are their numbers in the whole."""

    lines: Offsets
    known_encoding: str | None = None

    @cached_property
    def encoding(self) -> str | None:
        return self.known_encoding

    def location(self, line: int | None) -> str:
        return super().location(line and int(self.lines[line - 1]))

    def renumbered(self, rows: pl.DataFrame) -> pl.DataFrame:
        lines = self.lines[rows["line"].to_numpy() - 1]
        return rows.with_columns(line=pl.Series(lines).cast(rows["line"].dtype))


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(_Excerpt):
    """A file's start and end, and runs of rows from all over it."""

    stream: RowStream

    def located(self, cells: Cells) -> Cells:
        """Give the sample's cells their lines in the whole file, and its stream."""
        return replace(cells, rows=self.renumbered(cells.rows), stream=self.stream)


class _TextStream:
    """Implements `RowStream` for a text file, which may be gzipped."""

    def __init__(self, entry: FileEntry, report: Report, is_gzip: bool) -> None:
        self._entry, self._is_gzip, self.path, self.n_rows = entry, is_gzip, entry.path, 0
        self._encoding: str | None = "ascii"
        self._ending, self.report = b"", report
        self._literal_quotes = False

    def sample(self, fraction: float, claim: Callable[[int], None]) -> Sample:
        pieces, starts, chunk, n_taken = list[bytes](), [], b"", 0
        is_above_table = True
        for chunk, done in self._chunks():
            self.report(done)
            claim(len(chunk) * self._is_gzip)
            if self._encoding == "ascii" and not chunk.isascii():
                self._encoding = InputFile(self._entry.name, chunk).encoding
            self._look_for_literal_quotes(chunk)
            n_wanted = int(fraction * len(chunk))
            if is_above_table:
                n_above = next(_ABOVE_TABLE.finditer(chunk)).end()
                n_wanted, is_above_table = (
                    max(n_wanted, n_above + MARGIN_BYTES),
                    n_above == len(chunk),
                )
            n_taken = _rows_end(chunk, n_wanted)
            pieces.append(chunk[:n_taken])
            starts.append(self.n_rows + 1)
            self.n_rows += _count_lines(chunk)
            _check_length(self._entry, self.n_rows)
        end = _rows_end(chunk, max(len(chunk) - MARGIN_BYTES, 0))
        self._ending = chunk[end:]
        pieces.append(chunk[max(end, n_taken) :])
        starts.append(self.n_rows + 1 - _count_lines(pieces[-1]))
        lines = concat_ranges(np.array(starts), np.array([*map(_count_lines, pieces)]))
        name, text = self._entry.name, b"".join(pieces)
        return Sample(
            name,
            text,
            literal_quotes=self._literal_quotes,
            lines=lines,
            known_encoding=self._encoding,
            stream=self,
        )

    def batches(self, separator: str) -> Iterator[Callable[[], pl.DataFrame]]:
        start = 1
        for chunk, _ in self._chunks():
            yield partial(self._split, chunk, start, n_lines := _count_lines(chunk), separator)
            start += n_lines
        _check_unchanged(self._entry, start - 1, self.n_rows)

    def _look_for_literal_quotes(self, chunk: bytes) -> None:
        """One row can show that a TSV file is unquoted, and that must hold for all its chunks."""
        if not self._literal_quotes and b'"' in chunk and b"\t" in chunk:
            # Reading the rows reports whatever is wrong with them.
            with suppress(ReadError):
                self._literal_quotes = has_literal_quotes(
                    self._excerpt(chunk, np.empty(0, np.int64))
                )

    def _excerpt(self, text: bytes, lines: Offsets) -> _Excerpt:
        return _Excerpt(
            self._entry.name,
            text,
            literal_quotes=self._literal_quotes,
            lines=lines,
            known_encoding=self._encoding,
        )

    def _split(self, chunk: bytes, start: int, n_lines: int, separator: str) -> pl.DataFrame:
        # The syntax is detected from the last lines, so each chunk borrows those of the file.
        sizes = np.array([n_lines, n_borrowed := _count_lines(self._ending)])
        lines = concat_ranges(np.array([start, self.n_rows + 1 - n_borrowed]), sizes)
        file = self._excerpt(chunk + self._ending, lines)
        rows = read_cells(file, separator).rows
        return file.renumbered(rows.head(int((rows["line"] <= n_lines).sum())))

    def _chunks(self) -> Iterator[tuple[bytes, float]]:
        """Yield whole rows, with the fraction of the file read. The last chunk is not short."""
        with (
            unpacking_errors(self._entry),
            self._entry.open() as packed,
            gzip.open(packed) if self._is_gzip else nullcontext(packed) as file,
        ):
            text = b""
            while more := file.read(BATCH_BYTES):
                text += more
                if len(text) > BATCH_BYTES + MARGIN_BYTES:
                    if not (end := _rows_end(text, len(text) - MARGIN_BYTES)):
                        raise NotStreamableError([self.path])
                    yield _with_line_feeds(text[:end]), packed.tell() / self._entry.size
                    text = text[end:]
            yield _with_line_feeds(text if text.endswith(b"\n") else text + b"\n"), 1


def _rows_end(text: bytes, limit: int) -> int:
    """Return the end of the last line within `limit` bytes that is not inside a quoted cell."""
    end = text.rfind(b"\n", 0, limit) + 1
    if b'"' not in text or text.count(b'"', 0, end) % 2 == 0:
        return end
    start, is_open = end, True
    while is_open and start > max(end - MARGIN_BYTES * 16, 0):
        stop, start = start, text.rfind(b"\n", 0, start - 1) + 1
        is_open ^= text.count(b'"', start, stop) % 2 == 1
    # A quote that stays open for so long is a stray one, such as a mark of inches.
    return end if is_open or not start else start


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _count_lines(text: bytes) -> int:
    # Several times as fast as `bytes.count`, and without the GIL.
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


class _ParquetStream:
    """Implements `RowStream` for a Parquet file."""

    def __init__(self, entry: FileEntry, report: Report) -> None:
        self._entry, self.report, self.path, self.n_rows = entry, report, entry.path, 0

    def sample(self, fraction: float, claim: Callable[[int], None]) -> Sample:
        with parquet_errors(self._entry.name):
            self.n_rows = self._scan().select(pl.len()).collect().item()
            claim(self.n_rows * len(self._scan().collect_schema()))
        _check_length(self._entry, self.n_rows)
        pieces, lines, data = [], [], io.BytesIO()
        for frame, start in self._frames():
            self.report(start / self.n_rows)
            rows = np.arange(start, start + len(frame))
            is_taken = (rows <= MARGIN_ROWS) | (rows > self.n_rows - MARGIN_ROWS)
            is_taken[: int(fraction * len(frame))] = True
            pieces.append(frame.filter(is_taken))
            lines.append(rows[is_taken])
        # A column of lists holds hyperedges.
        if not (pieces and isinstance(parquet_cells(self._entry.name, pieces[0]), Cells)):
            raise NotStreamableError([self.path])
        pl.concat(pieces).write_parquet(data, compression="uncompressed")
        return Sample(self._entry.name, data.getvalue(), lines=np.concatenate(lines), stream=self)

    def batches(self, separator: str) -> Iterator[Callable[[], pl.DataFrame]]:
        n_rows = 0
        for frame, start in self._frames():
            yield partial(self._as_text, frame, start)
            n_rows += len(frame)
        _check_unchanged(self._entry, n_rows, self.n_rows)

    def _as_text(self, frame: pl.DataFrame, start: int) -> pl.DataFrame:
        cells = parquet_cells(self._entry.name, frame)
        assert isinstance(cells, Cells)
        return cells.rows.with_columns(pl.col("line") + (start - 1))

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)

    def _frames(self) -> Iterator[tuple[pl.DataFrame, int]]:
        """Yield batches of rows, each with the number of its first."""
        start = 1
        with parquet_errors(self._entry.name):
            for frame in self._scan().collect_batches(chunk_size=BATCH_ROWS):
                yield frame, start
                start += len(frame)


def _check_length(entry: FileEntry, n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise ReadError(f"{entry.name} is over the limit of {MAX_ROWS:,} rows. Open a part of it.")


def _check_unchanged(entry: FileEntry, n_rows: int, n_before: int) -> None:
    if n_rows != n_before:
        raise ReadError(f"{entry.name} changed while it was read. Open it when it is complete.")


@dataclass(eq=False)
class Streams:
    """Decides which files are streamed, and keeps their samples from one attempt to the next."""

    _options: ReadOptions
    _samples: dict[Path, Sample | None] = field(default_factory=dict)
    _may_stream: bool = True
    _fraction: float = 1

    def choose(self, entries: Sequence[FileEntry]) -> set[FileEntry]:
        """Return the files that may be sampled. A pipe rules it out: it can be read only once."""
        sizes = {entry: entry.size for entry in entries if not entry.is_member}
        is_small = _PACKING * sum(sizes.values()) < MIN_STREAMED_BYTES
        if is_small or not (self._may_stream and all(entry.path.is_file() for entry in sizes)):
            return set()
        total = sum(
            size * (_PACKING if _magic(entry).startswith((_GZIP, _PARQUET)) else 1)
            for entry, size in sizes.items()
        )
        self._fraction = min(SAMPLE_BYTES / total, 1)
        return set(sizes) if total >= MIN_STREAMED_BYTES else set()

    def sample(self, entry: FileEntry, loader: FileLoader, report: Report) -> Sample | None:
        """Return a sample of a table. None means that the file is to be loaded whole."""
        if entry.path not in self._samples:
            claim = partial(loader.claim, entry, is_held=False)
            stream = self._open(entry, loader, report)
            self._samples[entry.path] = None
            with suppress(NotStreamableError):
                sample = stream.sample(self._fraction, claim) if stream else None
                # Some graph formats are recognised only by more than their start.
                if sample and not any(readers_for(sample, self._options)):
                    self._samples[entry.path] = sample
        return self._samples[entry.path]

    def load_whole(self, paths: Sequence[Path] | None) -> None:
        """Stream these files no more, or with None any."""
        self._may_stream &= paths is not None
        self._samples |= dict.fromkeys(paths or ())

    def _open(
        self, entry: FileEntry, loader: FileLoader, report: Report
    ) -> _TextStream | _ParquetStream | None:
        magic, head = _magic(entry), loader.head(entry, 4 * MARGIN_BYTES)
        if len(head) < 4 * MARGIN_BYTES:
            return None
        if magic == _PARQUET:
            return _ParquetStream(entry, report)
        # UTF-16 and most binary files have zeros.
        start = InputFile(entry.name, head[: head.rfind(b"\n") + 1])
        is_text = start.data and b"\0" not in head and start.encoding
        if not is_text or any(readers_for(start, self._options)):
            return None
        return _TextStream(entry, report, magic.startswith(_GZIP))


def _magic(entry: FileEntry) -> bytes:
    """Return a file's first bytes. Errors are left for the loader to report."""
    with suppress(OSError), entry.open() as file:
        return file.read(len(_PARQUET))
    return b""


def check_streamable(
    tables: Sequence[Table],
    links: Sequence[Table],
    graphs: Sequence[RawNetwork],
    has_exports: bool,
    options: ReadOptions,
) -> bool:
    """Say whether the `links` are to be streamed. Raise if any sampled table is needed whole."""
    streams = {table: table.cells.stream for table in tables if table.role != "ignored"}
    sampled = {table: stream.path for table, stream in streams.items() if stream}
    if whole := [path for table, path in sampled.items() if not _is_edge_list(table)]:
        raise NotStreamableError(whole)
    if sampled and (
        has_exports
        or options.kind == "hyper"
        or any(table.role != "edges" or table.column_with("keep") is not None for table in links)
        or not all(map(_has_bare_edges, graphs))
    ):
        raise NotStreamableError
    return bool(sampled)


def _is_edge_list(table: Table) -> bool:
    """True if each row is an edge and no more, in the columns that the file has."""
    if (table.role, table.layout) != ("edges", "edges") or table.rows.is_empty():
        return False
    as_written = table.cells.rows.filter(line=table.rows["line"][0])
    has_edge_roles = set(table.roles.values()) <= {*EDGE_ROLES, "skip"}
    return has_edge_roles and as_written.equals(table.rows.head(1))


def _has_bare_edges(graph: RawNetwork) -> bool:
    has_kept = any(name.startswith(KEPT) for name in graph.links.frame.columns)
    return isinstance(graph.links, EdgeRows) and not has_kept
