"""Vectors in binary files: word2vec, NumPy's npy and npz, and Parquet. Nothing is unpickled."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.errors import EmptyError, ReadError
from nodeloom.network.series import text_series
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.own_outputs import HEAD_BYTES, is_binary_word2vec
from nodeloom.readers.vectors.table import (
    MIN_ROWS,
    SAMPLE_ROWS,
    VectorTable,
    find_layout,
    to_vectors,
    unpack,
)
from nodeloom.utils.arrays import Floats
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, first_few

# The names that people give the array of vectors in an npz, and the array of ids.
VECTOR_KEY = r"(?i)(\w+_)?(vectors?|vecs?|emb(s|eds?|eddings?)?)"
_ID_KEY = r"(?i)(\w+_)?(ids?|nodes?|names?|keys?|words?|vocab(ulary)?|entities|tokens)"
_COUNTS = re.compile(rb"(\d{1,12}) (\d{1,7}) *\r?\n")


def is_word2vec_binary(file: InputFile) -> bool:
    """Tell binary word2vec from text, which has the same header."""
    head = file.data[:HEAD_BYTES]
    if not _COUNTS.match(head):
        return False
    # A few float32 numbers may by chance have no control character, but are hardly ever UTF-8.
    is_garbled = file.suffix == "bin" and "\ufffd" in _decode(head[:1000])[:-1]
    return is_garbled or is_binary_word2vec(head) or bool(re.search(rb"[\x00-\x08]", head))


def read_word2vec_binary(file: InputFile) -> VectorTable:
    """Read records of a name, a space and float32s. gensim omits the line break after each."""
    data, counts = file.data, _COUNTS.match(file.data)
    assert counts
    n_rows, dim, start = int(counts[1]), int(counts[2]), counts.end()
    names, numbers, n_bytes = list[bytes](), bytearray(), 4 * dim
    for row in range(n_rows):
        space = data.find(b" ", start)
        if space < 0 or space + n_bytes >= len(data):
            raise ReadError(
                f"{file.name}, row {row + 1}: the file ends before the {n_rows:,} vectors of "
                f"{count(dim, 'number')} that it announces. Fetch or save it again."
            )
        names.append(data[start:space].lstrip(b"\n"))
        start = space + 1 + n_bytes
        numbers += data[space + 1 : start]
    # After a vector of another length, or a name with a space, the names are bits of numbers.
    ids = text_series([name.decode(errors="replace") for name in names])
    is_garbled = ids.str.contains(r"[\x00-\x1f]")
    if is_garbled.any() or data[start:].strip():
        row = is_garbled.arg_true()[0] if is_garbled.any() else n_rows
        raise ReadError(
            f"{file.name}, near row {row}: the records stop fitting the header's "
            f"{count(n_rows, 'vector')} of {count(dim, 'number')}. A vector has another length, or "
            "a name has a space. Save the vectors again, as text."
        )
    vectors = np.frombuffer(numbers, "<f4").reshape(n_rows, dim)
    return VectorTable(file.name, _to_float32(file.name, vectors), [("id", ids)], 1)


def read_npy(file: InputFile) -> VectorTable:
    array = _load(file)
    vectors = _to_float32(file.name, array)
    # Edge lists and triples are saved so, or transposed as PyTorch Geometric's `edge_index`.
    if array.dtype.kind in "iu" and 1 < min(array.shape) <= 3 < max(array.shape):
        raise ReadError(
            f"{file.name} looks like a list of edges. If these are vectors, save them as floats."
        )
    # `numpy.c_` may have put ids or classes beside the vectors.
    is_whole = (vectors[:SAMPLE_ROWS] % 1 == 0).all(axis=0)
    if len(array) >= MIN_ROWS and is_whole[[0, -1]].any() and not is_whole.all():
        return read_frame(file.name, pl.from_numpy(array.astype(float), orient="row"))
    return VectorTable(file.name, vectors)


def read_npz(file: InputFile) -> VectorTable:
    """Read one matrix, and as its columns the arrays that have a value for each of its rows."""
    arrays: dict[str, NDArray[Any]] = _load(file)
    matrices = [key for key, array in arrays.items() if array.ndim == 2 and array.dtype.kind == "f"]
    keys = [key for key in arrays if re.fullmatch(VECTOR_KEY, key) and arrays[key].ndim == 2]
    keys = ["vectors"] if "vectors" in keys else keys or matrices
    if len(arrays) > 1 and all(row.ndim == 1 and row.dtype.kind == "f" for row in arrays.values()):
        # This is what `numpy.savez(path, **vectors_by_id)` writes.
        vectors = unpack(file.name, pl.Series([row.tolist() for row in arrays.values()]))
        note = Note("array-per-id", f"{file.name}: each array is read as the vector of its name.")
        return VectorTable(file.name, vectors, [("id", text_series(list(arrays)))], notes=(note,))
    if len(keys) != 1:
        raise ReadError(
            f"{file.name} has {'several matrices' if keys else 'no matrix'} among its arrays "
            f"({first_few(list(arrays), 8)}). Save it with numpy.savez(path, vectors=..., ids=...)."
        )
    vectors = _to_float32(file.name, arrays.pop(keys[0]))
    columns, n_rows = _text_arrays(arrays), len(vectors)
    id_keys = [key for key in columns if re.fullmatch(_ID_KEY, key) and len(columns[key]) > 1]
    id_key = "ids" if "ids" in columns else next(iter(id_keys), None)
    if id_key and len(columns[id_key]) != n_rows:
        raise ReadError(
            f"{file.name} has {count(n_rows, 'vector')}, but {len(columns[id_key]):,} values in "
            f"{id_key}. Save an id for each vector."
        )
    columns = {key: column for key, column in columns.items() if len(column) == n_rows}
    named = {"id": id_key, "type": "types" if id_key else None}
    leading = [(name, columns.pop(key)) for name, key in named.items() if key and key in columns]
    return VectorTable(file.name, vectors, [*leading, *columns.items()], len(leading))


def read_frame(source: str, frame: pl.DataFrame) -> VectorTable:
    """Read a data frame with a column of lists, or a column for each dimension."""
    if frame.is_empty():
        raise EmptyError(f"{source} has no vectors. It needs a row for each node.")
    layout = find_layout(source, frame.columns, list(map(_sample, frame.head(SAMPLE_ROWS))))
    numbers = [frame[:, at] for at in layout.vector]
    if layout.is_packed:
        vectors = unpack(source, numbers[0])
    elif all(column.dtype.is_float() and not column.has_nulls() for column in numbers):
        # Faster than the general case below, and takes one copy fewer.
        vectors = _to_float32(source, pl.DataFrame(numbers).to_numpy(order="c"))
    else:
        cells = pl.select(pl.concat_arr(numbers)).to_series().explode()
        vectors = to_vectors(source, cells, len(numbers))
    return layout.table(vectors, [_to_text(frame[:, at]) for at in layout.others])


def _sample(column: pl.Series) -> list[str]:
    if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric():
        # Spelled as a vector, however few or whole its numbers are.
        is_vector = column.dtype.inner.is_float() or re.fullmatch(VECTOR_KEY, column.name)
        return [
            "[" + "0.5 " * len(cell or [0]) + "]" if is_vector else "" for cell in column.to_list()
        ]
    return _to_text(column).fill_null("").to_list()


def _to_text(column: pl.Series) -> pl.Series:
    """Return a column as text, with `;` between a list's items. Any other nested value is null."""
    with suppress(pl.exceptions.PolarsError):
        if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
            return column.cast(pl.List(pl.String)).list.join("; ")
        if not column.dtype.is_nested():
            return column.cast(pl.String)
    return text_series([None] * len(column))


def _load(file: InputFile) -> Any:
    """Return the array in an npy, or the arrays in an npz by name."""
    try:
        loaded = np.load(io.BytesIO(file.data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        file.claim(sum(member.file_size for member in loaded.zip.infolist()))
        return {key: array for key, array in loaded.items() if isinstance(array, np.ndarray)}
    except ReadError:
        raise
    except Exception as error:  # zipfile, zlib and numpy each have their own.
        if "allow_pickle" in str(error):
            raise ReadError(
                f"{file.name} holds Python objects, which would need pickle, and that is unsafe. "
                "Save vectors of one length as a float array, and ids as array(ids, dtype=str)."
            ) from None
        raise ReadError(f"{file.name} is damaged or cut short. Fetch or save it again.") from None


def _to_float32(source: str, array: NDArray[Any]) -> Floats:
    if array.ndim != 2 or array.dtype.kind not in "fiu" or not array.size:
        raise ReadError(
            f"{source} holds an array of {array.dtype} and shape {array.shape}. Vectors need a "
            "matrix of numbers, with a row for each node."
        )
    # Wide numbers are narrowed later, so that a message can quote one that is too large.
    numbers = np.asarray(array, np.float32 if array.itemsize <= 4 else np.float64)
    return to_vectors(source, pl.Series(numbers.ravel()), array.shape[1])


def _text_arrays(arrays: Mapping[str, NDArray[Any]]) -> dict[str, pl.Series]:
    """Return the 1-D arrays as text, undoing an export's `.missing`, `.utf8` and `.offsets`."""
    columns = {}
    for key, array in arrays.items():
        stem, _, suffix = key.rpartition(".")
        if array.ndim != 1 or (stem and suffix in ("missing", "offsets")):
            continue
        values = array.tolist()
        if suffix == "utf8" and f"{stem}.offsets" in arrays:
            key, data = stem, array.tobytes()
            offsets = arrays[f"{stem}.offsets"].tolist()
            values = [data[start:end] for start, end in pairwise(offsets)]
        column = text_series(list(map(_decode, values)))
        if (missing := arrays.get(f"{key}.missing")) is not None and missing.shape == column.shape:
            column = column.scatter(np.flatnonzero(missing), None)
        columns[key] = column
    return columns


def _decode(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
