"""Recognising and opening a file of vectors, with the files beside it that name its rows."""

import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.series import text_series, typed_keys
from nodeloom.readers.categorical import to_categories
from nodeloom.readers.column_names import column_for, end_columns, has_role
from nodeloom.readers.inputs import FileLoader, InputFile
from nodeloom.readers.own_outputs import HEAD_BYTES, original_names, output_kind
from nodeloom.readers.tabular.dataframes import load_parquet
from nodeloom.readers.vectors import binary
from nodeloom.readers.vectors.named import NamedVectors
from nodeloom.readers.vectors.table import SAMPLE_ROWS, VectorTable, location
from nodeloom.readers.vectors.text import read_rows, split_rows, split_text
from nodeloom.utils.arrays import Texts
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt, unique_name

# How the names of the Projector's vectors and metadata end, as various tools write them.
_PROJECTOR_PAIRS = (
    ("vectors.tsv", "metadata.tsv"),
    ("tensors.tsv", "metadata.tsv"),  # TensorBoard
    ("tensor.tsv", "metadata.tsv"),  # gensim
    ("vecs.tsv", "meta.tsv"),  # TensorFlow's tutorials
)
# Other files that people take for vectors, by their first bytes.
_UNREAD = (
    (rb"\x80[\x02-\x05]|PK.{28}[^\0]{,200}data\.pkl", "is a pickle, which is unsafe to load"),
    (rb"\xba\x16\x4f\x2f", "is a whole fastText model"),
    (rb"\x89HDF", "is an HDF5 file"),
    (rb"\s*<\?xml|\s*\{\s*\"[^\"\n]*\"\s*:", "is in no format for vectors"),
)
_CURE = "Save the vectors as word2vec, npz, npy, CSV or Parquet."
# Fewer columns without a name like `v0` or `emb_1` may be coordinates or measurements.
_MIN_UNNAMED_DIM = 8
_TOTAL, _MAX_TOTAL_ROWS = r"(?i)(grand )?(totals?|sum|average|mean):?", 5


def read_vectors(path: str | PathLike[str]) -> NamedVectors:
    """Read word2vec, GloVe, npy, npz, a table (text, Parquet, Excel) or the Projector's pair.

    The format is told from the content, and any may be packed with gzip. Raises `ReadError`, with
    the line or row, for a vector of another length, a number that is not finite, or a repeated id.
    """
    path = vectors_path(Path(path))
    table = _read_table(_open(path))
    if not table.columns and (metadata := _projector_partner(path, of_metadata=False)):
        table = _with_metadata(table, _open(metadata))
    return _name_rows(_unescape(table, path), path)


def read_vector_frame(frame: Any) -> NamedVectors:
    """Read a data frame as its Parquet file would be. A pandas index of labels gives the ids."""
    if hasattr(frame, "iloc"):
        has_labels = type(frame.index).__name__ != "RangeIndex" and "id" not in frame
        # Unnamed integers may be only the row numbers of a filtered frame, so a column of ids wins.
        may_count_rows = frame.index.name is None and frame.index.dtype.kind in "iu"
        name = "__index_level_0__" if may_count_rows else "id"
        frame = (frame.reset_index(names=name) if has_labels else frame).rename(columns=str)
    return _name_rows(binary.read_frame("The data frame", pl.DataFrame(frame)), None)


def is_vector_file(path: str | PathLike[str]) -> bool:
    """True if a file clearly holds vectors, and not edges, a matrix of weights or a node table.

    Only its start is read. `read_vectors` also accepts files that could be either.
    """
    try:
        if not Path(path).is_file():
            return False
        given, path = Path(path), vectors_path(Path(path))
        with path.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
        # Beside vectors that have their own ids, `metadata.tsv` is an ordinary node table.
        if path != given and not re.match(rb"-?\d+[.e]", head):
            return False
        if kind := output_kind(path):
            return kind == "vectors"
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
            return any(re.fullmatch(rf"{binary.VECTOR_KEY}\.npy", name) for name in names)
        if head.startswith(b"\x93NUMPY"):
            array = np.load(path, mmap_mode="r", allow_pickle=False)
            is_matrix = array.ndim == 2 and array.dtype.kind == "f"
            return is_matrix and _is_embedding(VectorTable("", array[:SAMPLE_ROWS]), len(array))
        if head.startswith(b"PAR1"):
            scan = pl.scan_parquet(path, glob=False)
            table = binary.read_frame(path.name, scan.head(SAMPLE_ROWS).collect())
            return _is_embedding(table, scan.select(pl.len()).collect().item())
        return _starts_with_vectors(path, head)
    # numpy, polars, zipfile and gzip each have their own errors for a damaged file.
    except (Exception, pl.exceptions.PanicException):
        return False


def _starts_with_vectors(path: Path, head: bytes) -> bool:
    """Judge a file that is text or binary word2vec, which may be packed with gzip."""
    # Text of numbers packs to somewhat less than half.
    size = path.stat().st_size * (2.3 if head.startswith(b"\x1f\x8b") else 1)
    loader = FileLoader()
    (entry,) = loader.entries([path])
    file = InputFile(entry.name, head := loader.head(entry, HEAD_BYTES))
    if binary.is_word2vec_binary(file):
        return True
    # Most edge lists end here. A zero byte may stand between the characters of UTF-16.
    if not re.search(rb"\d\0?[.,]\0?\d", head):
        return False
    text = head.decode(file.encoding or "ascii", "ignore")
    chunks, n_declared, dim = split_text(InputFile(file.name, text.encode()))
    rows = next(chunks)
    n_rows = len(rows)
    if len(head) == HEAD_BYTES:
        rows, n_rows = rows[:-1], round(n_rows * size / len(head))
    # `read_vectors` is to report a faulty row, so a failure is tried again on a few rows: the
    # first, and then the next.
    few = 1 if dim else 3
    for tried in (rows.head(SAMPLE_ROWS), rows.head(few), rows.slice(few, few)):
        with suppress(ReadError):
            start = read_rows(file.name, [tried], dim)
            return _is_embedding(start, n_rows, n_declared)
    return False


def _is_embedding(start: VectorTable, n_rows: int, n_declared: int | None = None) -> bool:
    """Judge the first rows of a table of about `n_rows`. A word2vec header gives `n_declared`."""
    values, names = np.nan_to_num(start.vectors), [name for name, _ in start.columns]
    dim = values.shape[1]
    # The ends of edges are whole numbers, and counts and adjacency matrices are mostly zeros.
    if end_columns(names) or not np.all((values[:, :3] % 1).any(axis=0)):
        return False
    if n_declared is not None:
        return dim > 1 or n_declared == n_rows
    # Several rows for one id are edges with features.
    is_unique = [column.is_unique().all() for _, column in start.columns]
    stem = re.sub(r"[\W_]*\d*\W?$", "", start.first_name)
    if re.fullmatch(rf"{binary.VECTOR_KEY}|dim(ension)?", stem):
        return dim > 1 and all(is_unique[:1])
    # Otherwise only a block of signed numbers with nothing beside it but ids, and perhaps the row
    # numbers of pandas, is beyond doubt.
    has_only_ids = len(names) <= 1 or (len(names) == 2 and not names[0] and names[1])
    is_bare = has_only_ids and all(is_unique) and re.fullmatch(r"(?i)[vde]?|column", stem)
    is_dense = (values % 1 != 0).mean() > 0.8 and (values < 0).mean() > 0.1
    corner = values[:dim, : len(values)]
    is_square = abs(n_rows - dim) <= (1 if n_rows <= SAMPLE_ROWS else dim // 4)
    is_square |= len(corner) > 1 and np.allclose(corner, corner.T)
    min_dim = 2 if start.first_name == "v0" else _MIN_UNNAMED_DIM
    return bool(is_bare and is_dense and dim >= min_dim and not is_square)


def _open(path: Path) -> InputFile:
    loader = FileLoader()
    entries = loader.entries([path])
    if any(entry.name in ("data.pkl", "project.json") for entry in entries) or len(entries) != 1:
        raise ReadError(f"{path.name} is not one file of vectors. {_CURE}")
    (entry,) = entries
    return InputFile(entry.name, loader.load(entry), claim=partial(loader.claim, entry))


def _read_table(file: InputFile) -> VectorTable:
    data = file.data
    for signature, what in _UNREAD:
        if re.match(signature, data[:300], re.DOTALL):
            raise ReadError(f"{file.name} {what}. {_CURE}")
    if data.startswith(b"PAR1"):
        return binary.read_frame(file.name, load_parquet(file))
    if data.startswith(b"\x93NUMPY"):
        return binary.read_npy(file)
    if data.startswith(b"PK\x03\x04") and b"xl/workbook" in data[-(1 << 16) :]:
        from nodeloom.readers.tabular.workbook import sheet_cells

        sheet = max(sheet_cells(file, None), key=lambda sheet: len(sheet.rows))
        return read_rows(sheet.source, [sheet.rows])
    if data.startswith(b"PK\x03\x04"):
        return binary.read_npz(file)
    if binary.is_word2vec_binary(file):
        return binary.read_word2vec_binary(file)
    if data and file.encoding is None:
        raise ReadError(f"{file.name} is in no format for vectors. {_CURE}")
    chunks, n_declared, dim = split_text(file)
    table = read_rows(file.name, chunks, dim)
    if n_declared not in (None, len(table.vectors)):
        raise ReadError(
            f"{file.name}, line 1: the header announces {n_declared:,} vectors, but there are "
            f"{len(table.vectors):,}. The file may be cut short; else correct that count."
        )
    return table


def vectors_path(path: Path) -> Path:
    """Given the Projector's metadata or folder, return its vectors. Any other path stays."""
    if path.is_dir():
        return next(filter(Path.is_file, (path / name for name, _ in _PROJECTOR_PAIRS)), path)
    return _projector_partner(path, of_metadata=True) or path


def _projector_partner(path: Path, of_metadata: bool) -> Path | None:
    """Return the other file of the Projector's pair, if there is one."""
    for pair in ((path.suffix, f".metadata{path.suffix}"), *_PROJECTOR_PAIRS):
        end, other_end = reversed(pair) if of_metadata else pair
        other = path.parent / (path.name.removesuffix(end) + other_end)
        if path.name.endswith(end) and other.is_file():
            return other
    return None


def _with_metadata(table: VectorTable, file: InputFile) -> VectorTable:
    """Add the Projector's metadata: unquoted TSV, with a header if it has several columns."""
    rows = next(split_rows(iter([file.text() if file.data else ""]), "\t", has_quotes=False))
    n_vectors, first = len(table.vectors), rows["cells"].head(1).explode().to_list()
    header = [""] * len(first)
    # People also give a single column a header, or several columns none.
    if len(rows) == n_vectors + 1:
        header, rows = first + [""] * (len(rows["cells"][1]) - len(first)), rows[1:]
    elif len(rows) != n_vectors or (first[0] == "id" and first[1:]):
        raise ReadError(
            f"{table.source} has {count(n_vectors, 'vector')}, but {file.name} beside it has "
            f"{count(len(rows) - (len(first) > 1), 'row')}. They need a row each for every node."
        )
    columns = [
        (name, rows["cells"].list.get(at, null_on_oob=True).replace("", None))
        for at, name in enumerate(header)
    ]
    return replace(table, source=file.name, columns=columns, n_leading=2, lines=rows["line"])


def _unescape(table: VectorTable, path: Path) -> VectorTable:
    """Restore the names that an export replaced, from the mapping file that it wrote."""
    if not (originals := original_names(path)):
        return table
    old, new = text_series(list(originals)), text_series(list(originals.values()))
    columns = [
        (originals.get(name, name), texts.replace(old, new)) for name, texts in table.columns
    ]
    return replace(table, columns=columns)


def _name_rows(table: VectorTable, path: Path | None) -> NamedVectors:
    """Pick the ids and any types, and refuse a missing or repeated id."""
    table = _without_row_numbers(_without_totals(table))
    columns, ids, types = dict(enumerate(table.columns)), None, None
    if (id_column := _id_column(table)) is not None:
        ids = _whole_numbers(columns.pop(id_column)[1])
        for at, (name, column) in columns.items():
            is_type = has_role("type", name) and not column.has_nulls()
            if is_type and (at < table.n_leading or not ids.is_unique().all()):
                types = columns.pop(at)[1]
                break
        _check_ids(table, ids, types)
    attributes: dict[str, Texts] = {}
    for at, (name, column) in columns.items():
        if column.count():
            attributes[unique_name(name or f"column {at + 1}", attributes)] = column.to_numpy()
    names = None if ids is None else ids.to_list()
    categories = None if types is None else to_categories(types)
    return NamedVectors(names, table.vectors, categories, attributes, table.notes, path)


def _without_totals(table: VectorTable) -> VectorTable:
    """Drop a spreadsheet's last rows, from one that is named as a sum or a mean and holds that."""
    n_rows = len(table.vectors)
    for row in range(max(2, n_rows - _MAX_TOTAL_ROWS), n_rows):
        if not any(re.fullmatch(_TOTAL, cells[row] or "") for _, cells in table.columns[:2]):
            continue
        total = table.vectors[:row].sum(axis=0, dtype=float)
        # The tolerance allows for numbers that were saved as rounded for display.
        errors = [np.linalg.norm(table.vectors[row] * factor - total) for factor in (1, row)]
        if min(errors) < 0.05 * np.linalg.norm(total):
            text = f"skipped {count(n_rows - row, 'row')} of totals ({location(table.lines, row)})"
            notes = (*table.notes, Note("total-rows", f"{table.source}: {text}."))
            columns = [(name, cells[:row]) for name, cells in table.columns]
            return replace(table, vectors=table.vectors[:row], columns=columns, notes=notes)
    return table


def _without_row_numbers(table: VectorTable) -> VectorTable:
    """Drop pandas' row numbers if ids follow."""
    if len(table.columns) < 2:
        return table
    (name, cells), (_, following) = table.columns[:2]
    if name or not cells.str.contains(r"^\d+$").all():
        return table
    is_named = column_for("id", [name for name, _ in table.columns]) is not None
    is_key = table.n_leading > 1 and following.is_unique().all()
    if is_named or (is_key and not following.str.contains(r"^-?\d*\.\d+$").any()):
        rest = replace(table, columns=table.columns[1:], n_leading=table.n_leading - 1)
        return _without_row_numbers(rest)
    return table


def _id_column(table: VectorTable) -> int | None:
    """Return the column that is named like ids, or else the first that holds no classes."""
    if (named := column_for("id", [name for name, _ in table.columns])) is not None:
        return named
    for at, (name, cells) in enumerate(table.columns):
        is_class = has_role("label", name) or has_role("type", name) or name.lower() == "y"
        # Numbers are classes or counts if they recur, or may be if they follow the vectors.
        sample = cells.head(SAMPLE_ROWS).cast(float, strict=False)
        recur = 3 * sample.n_unique() <= len(sample)
        is_measure = (recur or at >= table.n_leading) and not sample.has_nulls()
        if not cells.count() or (is_class and is_measure):
            continue
        if not (is_class or is_measure) or cells.is_unique().all():
            return at
    return None


def _whole_numbers(ids: pl.Series) -> pl.Series:
    """Respell ids that a float array held: `numpy.savetxt` writes 7 as 7.000e+00."""
    if not ids.str.contains(r"^\d+\.\d+(e\+\d+)?$").all():
        return ids
    numbers = ids.cast(pl.Float64)
    is_whole = ((numbers % 1 == 0) & (numbers < 2**53)).all()
    return numbers.cast(pl.Int64).cast(pl.String) if is_whole else ids


def _check_ids(table: VectorTable, ids: pl.Series, types: pl.Series | None) -> None:
    if ids.has_nulls():
        where = location(table.lines, ids.is_null().arg_true()[0])
        raise ReadError(f"{table.source}, {where}: the vector has no id. Add one, or delete it.")
    keys = ids if types is None else typed_keys(types, ids)
    if keys.n_unique() < len(keys):
        second = (~keys.is_first_distinct()).arg_true()[0]
        first = (keys == keys[second]).arg_true()[0]
        raise ReadError(
            f"{table.source}, {location(table.lines, second)}: the id {excerpt(ids[second])} "
            f"already has a vector in {location(table.lines, first)}. Delete or rename one."
        )
