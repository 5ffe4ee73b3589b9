"""Recognising the files that Nodeloom writes, so that none is read back as a network's data.

They carry no marker, since other programs read them. So a file is recognised by its layout and,
where a user's table may have the same header, by its numbers. Only the start of a file is read.
"""

import csv
import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import ReadError

OutputKind: TypeAlias = Literal[
    "vectors",
    "network",
    "metadata",
    "names",
    "predictions",
    "scores",
    "neighbours",
    "positions",
    "curves",
    "measures",
    "movers",
]
Row: TypeAlias = Sequence[str | None]

# What each kind holds, for messages.
CONTENTS: dict[OutputKind, str] = {
    "vectors": "vectors",
    "network": "an exported network",
    "metadata": "the names of exported vectors",
    "names": "the names that an export replaced",
    "predictions": "predicted links",
    "scores": "scored candidates",
    "neighbours": "nearest nodes",
    "positions": "positions on a map",
    "curves": "loss curves",
    "measures": "measures of nodes",
    "movers": "nodes that moved",
}
HEAD_BYTES, HEAD_ROWS = 1 << 18, 200
# The columns that an export adds for nodes without a label. A name that is taken gains a `_`.
PREDICTED_COLUMNS = r"predicted_label_*", r"confidence_*"
# The column of a run's clusters, which comes after the attributes and before those two.
CLUSTER_COLUMN = r"cluster_*"

_MAX_SAMPLE = 400
_MIN_FLOAT32_DIGITS, _MIN_WIDENED_LENGTH = 6, 14
_MIN_DISTINCT = 10
_INTEGER = re.compile(r"-?\d+")
_FLOAT = re.compile(r"-?(\d+[.,]\d+([eE][-+]?\d+)?|\d[eE][-+]?\d+)")


def _has_fractions(cells: Sequence[str]) -> bool:
    """True for numbers of which some are not whole, unlike numbered ids."""
    others = [cell for cell in cells if not _FLOAT.fullmatch(cell)]
    return len(others) < len(cells) and all(_INTEGER.fullmatch(cell) for cell in others)


def _are_float32(cells: Sequence[str]) -> bool:
    """True for float32s printed in full: typed or rounded numbers are shorter, float64s longer.

    >>> _are_float32(["0.8374521", "-1.0436218"])
    True
    >>> _are_float32(["0.84", "-1.04"]), _are_float32(["0.8374521360912", "-1.04362181"])
    (False, False)
    """
    if not _has_fractions(cells):
        return False
    given = list(dict.fromkeys(float(cell.replace(",", ".")) for cell in cells))[:_MAX_SAMPLE]
    # A few recurring values, such as 0.333333, are ratios and not a model's output.
    if len(given) < min(_MIN_DISTINCT, len(cells) / 4):
        return False
    with np.errstate(all="ignore"):
        values = np.array(given, np.float32)
        adjacent = np.nextafter(values, np.float32(0))
        # A spreadsheet stores float32 numbers as doubles, and so shows more digits of them.
        is_widened = np.allclose(values.astype(float), given, rtol=1e-14, atol=0)
    n_widened = sum(len(repr(value)) > _MIN_WIDENED_LENGTH for value in given)
    if is_widened and 2 * n_widened > len(given):
        return True
    if given != [float(str(value)) for value in values]:
        return False
    digits = _digits(values)
    # A sign test: unrounded values need fewer digits than the next float32 as often as more.
    signs = np.sign(_digits(adjacent) - digits)
    is_rounded = signs.sum() > 4 * math.sqrt(np.count_nonzero(signs))
    n_long = np.count_nonzero(digits >= _MIN_FLOAT32_DIGITS)
    return bool(n_long and 2 * n_long >= np.count_nonzero(values) and not is_rounded)


def _digits(values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Count the significant digits in the shortest text of each value."""
    texts = (np.format_float_scientific(abs(value)).partition("e")[0] for value in values)
    return np.array([len(text) - 1 for text in texts])


@dataclass(frozen=True)
class _TableSignature:
    """`header` matches the names, joined by commas. Cells of the columns `numbers` pass `test`."""

    kind: OutputKind
    header: str
    numbers: str = ""
    test: Callable[[Sequence[str]], bool] = _are_float32


def _with_columns(*names: str) -> str:
    """Match a header that has these names, in any order and among any others."""
    return "".join(f"(?=(.*,)?{name}(,|$))" for name in names) + ".*"


_TABLE_SIGNATURES = (
    _TableSignature("vectors", r"id,(type,)?v0(,.*)?", r"v\d+"),
    # Eight such columns are vectors even after a spreadsheet has rounded them.
    _TableSignature("vectors", r"id,(type,)?(v\d+,){7}v7(,.*)?", r"v\d+", _has_fractions),
    _TableSignature("vectors", r"id,(type,)?vector,x,y(,.*)?"),
    _TableSignature("positions", r"id,(type,)?x,y(,cluster)?", "x|y"),
    _TableSignature("predictions", _with_columns("source", "target", "score", "rank"), "score"),
    _TableSignature("predictions", r"members,(type,)?id,(name,)?(with,)?score,rank(,why)?"),
    _TableSignature("neighbours", r"(node_type,)?node,(neighbour_type,)?neighbour,cosine,rank"),
    _TableSignature("movers", r"id,(type,)?(name,)?moved,period,from,to"),
    _TableSignature("curves", r"run,title,curve,done,unit,seconds,loss"),
    _TableSignature(
        "measures",
        r"id,(type,)?degree,in_degree,out_degree,strength,pagerank,betweenness,core,clustering,"
        r"component(,bridging)?(,misfit)?",
    ),
    # With a second `.+`, matching would take time quadratic in the number of columns.
    _TableSignature("scores", r".[^,]*,.+,score|members,score", "score"),
)
# Patterns for the first bytes of the other files.
_BYTE_SIGNATURES: tuple[tuple[OutputKind, bytes], ...] = (
    ("network", rb"<\?xml.{,500}<creator>Nodeloom<"),
    ("vectors", rb"PK.{28}vectors\.npy"),
    # Rows so wide, as of a relation's matrix, that the head may not hold a whole one.
    ("vectors", rb"id([,\t]v\d+){4096}"),
    ("vectors", rb"\d+ \d{4,8}\n\S+( -?\d+(\.\d+)?(e[-+]?\d+)?){4096}"),
    # The standard output of `predict` and `neighbours`, redirected to a file.
    ("predictions", rb"(source|members)[\w ]*  score  rank(  why)?\r?\n[^\n]*\.\d{3} {5}1\s"),
    ("neighbours", rb"[^\n]* in the network\.\r?\nnearest +cosine  in the network"),
)
_WORKBOOK_SHEET = "xl/worksheets/sheet1.xml"


def output_kind(path: Path) -> OutputKind | None:
    """Return the kind of Nodeloom output that a file is; None for any other, or unreadable, file.

    "scores" is the one kind that is not certain: another program's float32 scores look the same.
    """
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if kind := kind_of_head(path.name, head):
            return kind
        if head.startswith(b"PAR1"):
            return _parquet_kind(path)
        if head.startswith(b"PK"):
            return _workbook_kind(path)
        if name := projector_vectors_name(path.name):
            with path.with_name(name).open("rb") as file:
                return "metadata" if is_projector_pair(file.read(HEAD_BYTES), head) else None
    except (OSError, EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        return None
    return None


def original_names(path: Path) -> dict[str, str]:
    """Return the names that an export replaced, by their replacements, from its mapping file."""
    mapping = Path(f"{path}.names.json")
    if not mapping.is_file():
        return {}
    try:
        entries = json.loads(mapping.read_bytes()).items()
    except (OSError, ValueError, AttributeError):
        raise ReadError(f"{mapping.name} is damaged. Export again, or delete it.") from None
    # A `[type, id]` pair stands for a name that two nodes share, so its replacement has to stay.
    return {written: name for written, name in entries if isinstance(name, str)}


def predicted_columns(names: Sequence[str]) -> list[str]:
    """Return the columns that an export adds for nodes without a label.

    >>> predicted_columns(["label", "predicted_label", "confidence_"])
    ['predicted_label', 'confidence_']
    """
    labels, confidences = (
        [name for name in names if re.fullmatch(pattern, name)] for pattern in PREDICTED_COLUMNS
    )
    return labels and labels + confidences


def vector_columns(names: Sequence[str]) -> list[str]:
    """Return the columns of an exported table that hold vectors and positions."""
    pattern = r"v\d+" if "v0" in names[:4] else "vector|x|y|neighbors"
    return [name for name in names if re.fullmatch(pattern, name)]


def is_projector_pair(vectors: bytes, metadata: bytes) -> bool:
    """True if these are the first bytes of the two files of an export for the Projector."""
    first, rows = metadata.partition(b"\n")[0], _first_rows(vectors)
    # Ids alone have no header.
    return (first.startswith(b"id\t") or b"\t" not in first) and bool(rows) and _is_projector(rows)


def projector_vectors_name(name: str) -> str | None:
    """If `name` is that of the Projector's metadata, return the name of its vectors.

    >>> [projector_vectors_name(name) for name in ("metadata.tsv", "a.metadata.tsv", "a.tsv")]
    ['vectors.tsv', 'a.tsv', None]
    """
    if name == "metadata.tsv":
        return "vectors.tsv"
    path = PurePath(name)
    stem = path.stem.removesuffix(".metadata")
    return stem + path.suffix if stem != path.stem else None


def kind_of_head(name: str, head: bytes) -> OutputKind | None:
    """Recognise a file by up to `HEAD_BYTES` of it. Workbooks and Parquet need `kind_of_rows`."""
    for kind, start in _BYTE_SIGNATURES:
        if re.match(start, head, re.DOTALL):
            return kind
    if name.endswith(".names.json") and head.startswith(b'{\n "'):
        return "names"
    if is_binary_word2vec(head):
        return "vectors"
    return kind_of_rows(_first_rows(head))


def _first_rows(head: bytes) -> list[list[str]]:
    # The last line may be cut short, so it counts only if there is no other.
    lines = head.decode(errors="replace").split("\n")
    if len(head) >= HEAD_BYTES and len(lines) > 1:
        lines.pop()
    separator = next((mark for mark in ",\t" if lines and mark in lines[0][:200]), " ")
    try:
        return list(islice(filter(None, csv.reader(lines, delimiter=separator)), HEAD_ROWS))
    except csv.Error:
        return []


def kind_of_rows(rows: Sequence[Row]) -> OutputKind | None:
    """Recognise a table by up to `HEAD_ROWS` of its rows, any header first."""
    if not rows:
        return None
    if _is_word2vec(rows) or _is_projector(rows):
        return "vectors"
    names = [name or "" for name in rows[0]]
    # pandas writes its index first, without a name.
    header = ",".join(names).removeprefix(",")
    for table in _TABLE_SIGNATURES:
        if re.fullmatch(table.header, header, re.DOTALL):
            if not table.numbers:
                return table.kind
            columns = [at for at, name in enumerate(names) if re.fullmatch(table.numbers, name)]
            cells = [row[at] for row in rows[1:] for at in columns[:2] if at < len(row)]
            # `predict` may find no missing link, and `score` may know none of the candidates.
            is_blank = table.numbers == "score" and not any(cells)
            if is_blank or table.test(_numbers_among(cells)):
                return table.kind
    return None


def _numbers_among(cells: Sequence[str | None]) -> list[str]:
    """Return the numbers among a few stray cells, such as units or `#N/A`; [] if most are words."""
    filled = [cell for cell in cells if cell]
    numbers = [cell for cell in filled if _FLOAT.fullmatch(cell) or _INTEGER.fullmatch(cell)]
    return numbers if 2 * len(numbers) > len(filled) else []


def _is_word2vec(rows: Sequence[Row]) -> bool:
    """A line `count dim`, and then a name and `dim` numbers with points on each line."""
    counts = [cell or "" for cell in rows[0]]
    if len(rows) < 2 or not re.fullmatch(r"\d{1,12} \d{1,6}", " ".join(counts)) or not counts[1:]:
        return False
    vectors = [[cell for cell in row[1:] if cell] for row in rows[1:4]]
    return len(rows) - 1 <= int(counts[0]) and all(
        len(vector) == int(counts[1]) > 0 and all(map(_FLOAT.fullmatch, vector))
        for vector in vectors
    )


def is_binary_word2vec(head: bytes) -> bool:
    """A line `count dim`, and then a name, `dim` float32 numbers and a line end for each node."""
    counts = re.match(rb"\d+ ([1-9]\d{,4})\n", head)
    records = counts and re.match(
        rb"(?s)(\S+ .{%d}\n)+" % (4 * int(counts[1])), head[counts.end() :]
    )
    if not records:
        return False
    # Lines of text may have the same length by chance.
    text = records[0].decode(errors="replace")
    is_whole = len(head) >= HEAD_BYTES or head.endswith(records[0])
    return is_whole and re.search(r"[\x00-\x08]|\ufffd.*\ufffd|\ufffd[<-@]", text) is not None


def _is_projector(rows: Sequence[Row]) -> bool:
    """Bare float32 numbers, some negative, without a weight matrix's zeros or symmetry."""
    top = [[cell or "" for cell in row[:20]] for row in rows[:20]]
    if len(top[0]) < 2 or any(len(row) != len(top[0]) for row in top):
        return False
    if not _are_float32([cell for row in top for cell in row]):
        return False
    values = np.array([[float(cell.replace(",", ".")) for cell in row] for row in top])
    corner = values[: min(values.shape), : min(values.shape)]
    is_symmetric = len(corner) > 1 and corner.any() and (corner == corner.T).all()
    # An edge list has whole numbers first, and an isolated node may have a vector of zeros.
    values = values[values.any(axis=1)]
    is_dense = (values[:, 0] % 1).all() and values.diagonal().any()
    return bool(is_dense and (values < 0).any() and not is_symmetric)


def _parquet_kind(path: Path) -> OutputKind | None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        names = file.schema_arrow.names
        batch = next(file.iter_batches(HEAD_ROWS, columns=names[:4]), None)
    columns = [map(str, column.to_pylist()) for column in batch.columns] if batch else []
    kind = kind_of_rows([names, *zip(*columns, strict=True)])
    return kind if kind in ("vectors", "measures") else None


def _workbook_kind(path: Path) -> OutputKind | None:
    """An exported sheet has inline strings. One that a spreadsheet saved again is the user's."""
    with zipfile.ZipFile(path) as archive, archive.open(_WORKBOOK_SHEET) as sheet:
        text = io.TextIOWrapper(sheet, errors="replace").read(2000)
    names = re.findall(r"<is><t[^>]*>([^<]*)", text)
    if re.match(r"id,(type,)?v0\b", ",".join(names)):
        return "vectors"
    header = re.findall(r"<is><t[^>]*>([^<]*)", text.partition("</row>")[0])
    return "measures" if kind_of_rows([header]) == "measures" else None
