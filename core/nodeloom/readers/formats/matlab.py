"""MATLAB files: an adjacency matrix of any name, and variables that describe the nodes.

The file's structure is validated first. scipy trusts the types and sizes in a file, so a damaged
one could crash the process or exhaust memory.
"""

import io
import math
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.io import loadmat

from nodeloom.errors import ReadError
from nodeloom.readers.checks import FETCH_AGAIN, MAX_NESTING, NoGraphError, name_list
from nodeloom.readers.formats.builder import AttributeStore
from nodeloom.readers.formats.matrix import read_adjacency_matrix, sparse_entries
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.readers.tabular.values import chosen_weight
from nodeloom.utils.text import count, excerpt

_HEADER = 128
_ARRAY, _COMPRESSED = 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _TEXT, _SPARSE = 1, 2, 4, 5
_NUMERIC = range(6, 16)
_COMPLEX = 0x800
_ADJACENCY = r"(?i)(.*\.)?(network|net|graph|adj\w*|a|w|g)"
_CLASSES = r"(?i)(.*\.)?(groups?|labels?|class(es)?|gnd|y)"
# A wider matrix holds features, which are useless as text attributes.
_MAX_COLUMNS = 10


def _sanitise(file: InputFile) -> tuple[bytes, int]:
    """Return the file decompressed and without MATLAB objects, and the number of those removed.

    A damaged file raises `ValueError`, `struct.error` or `zlib.error`.
    """
    data = file.data
    order = "<" if data[126:128] == b"IM" else ">"
    kept, n_objects = [data[:_HEADER]], 0
    for kind, body in _elements(file, memoryview(data)[_HEADER:], order):
        if kind == _COMPRESSED:
            unpacker = zlib.decompressobj()
            # The array's tag gives its size, so the limit is checked before decompressing.
            kind, size = struct.unpack(f"{order}II", unpacker.decompress(body, 8))
            file.claim(size)
            body = memoryview(unpacker.decompress(unpacker.unconsumed_tail, size + 8))
            if not unpacker.eof:
                raise ValueError("a packed variable has the wrong length")
        if _check_array(file, kind, body, order, 1):
            kept += [struct.pack(f"{order}II", kind, len(body)), bytes(body)]
        else:
            n_objects += 1
    return b"".join(kept), n_objects


def _elements(file: InputFile, data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:
            # Small data element format: up to four bytes of data are packed with the tag.
            yield kind & 0xFFFF, data[start + 4 : start + 4 + min(kind >> 16, 4)]
            start += 8
            continue
        if start + 8 + size > len(data):
            raise file.truncation_error(None, "a variable is incomplete")
        yield kind, data[start + 8 : start + 8 + size]
        start += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check_array(file: InputFile, kind: int, body: memoryview, order: str, depth: int) -> bool:
    """Validate an array. Return False if it holds a MATLAB object or function."""
    if depth > MAX_NESTING:
        raise file.nesting_error(None)
    if kind != _ARRAY:
        raise ValueError("an array is missing")
    if not body:
        return True
    (_, flag_bytes), (_, size_bytes), *parts = _elements(file, body, order)
    flags, _ = struct.unpack(f"{order}II", flag_bytes)
    array_class = flags & 0xFF
    if array_class not in (_CELL, _STRUCT, _TEXT, _SPARSE, *_NUMERIC):
        return False
    sizes = struct.unpack(f"{order}{len(size_bytes) // 4}i", size_bytes)
    if not 2 <= len(sizes) <= 32 or min(sizes) < 0:
        raise ValueError("an array has an impossible shape")
    n_cells = math.prod(sizes)
    if array_class != _SPARSE and n_cells > len(body):
        raise ValueError("an array is smaller than its shape")

    # After the name come the values, or else the names of any fields and then the inner arrays.
    n_plain, n_inner = 2 + bool(flags & _COMPLEX and array_class != _TEXT), 0
    if array_class == _SPARSE:
        n_plain += 2
    elif array_class == _CELL:
        n_plain, n_inner = 1, n_cells
    elif array_class == _STRUCT:
        _, (_, width_bytes), (_, names) = parts[:3]
        (width,) = struct.unpack(f"{order}I", width_bytes)
        n_plain, n_inner = 3, n_cells * (len(names) // max(width, 1))
    if len(parts) != n_plain + n_inner or {kind for kind, _ in parts[:n_plain]} - _VALUE_TYPES:
        raise ValueError("an array has the wrong parts")
    return all(_check_array(file, *part, order, depth + 1) for part in parts[n_plain:])


def read_matlab(file: InputFile, options: ReadOptions) -> RawNetwork:
    variables, n_objects = _load(file)
    matrices = {name: value for name, value in variables.items() if _is_matrix(value)}
    if not matrices:
        raise NoGraphError(
            f"{file.name} holds no matrix of numbers. Save the adjacency matrix in it."
        )
    # `weight_column` chooses the matrix.
    chosen = chosen_weight(file.name, list(matrices), replace(options, weighted=True))
    name = chosen or max(matrices, key=lambda name: _adjacency_rank(name, matrices[name]))
    matrix = variables.pop(name)
    parsed = read_adjacency_matrix(matrix, file, replace(options, weight_column=None), first=1)
    assert parsed.nodes

    values, label, skipped = AttributeStore(), None, []
    for title, variable in variables.items():
        # In a bipartite network, a variable describes the row nodes.
        cells = list(_node_cells(file, title, variable, matrix.shape[0]))
        for cell in cells:
            values.add(*cell)
        if not cells:
            skipped.append(title)
        elif _is_class_matrix(title, variable):
            label = label or title
    nodes = values.node_rows(file, parsed.nodes.ids)
    types = parsed.nodes.attributes
    attributes = pl.DataFrame([*types, *nodes.attributes.drop(types.columns, strict=False)])
    if skipped or n_objects:
        names = f" ({name_list(skipped)})" * bool(skipped)
        others = count(len(skipped) + n_objects, "other variable")
        text = f"the edges are read from {excerpt(name)}; {others} skipped{names}"
        file.add_note("variables-skipped", text)
    nodes = replace(nodes, attributes=attributes, label=label)
    return replace(parsed, nodes=nodes, notes=tuple(file.notes))


def _load(file: InputFile) -> tuple[dict[str, Any], int]:
    if file.data.startswith(b"MATLAB 7.3"):
        cause = "this is a MAT-file of version 7.3, which is HDF5"
        raise file.error(None, cause, "In MATLAB, save it again with the option '-v7'.")
    try:
        data, n_objects = _sanitise(file)
        file.report(0.3)
        with warnings.catch_warnings(action="ignore"):
            loaded = loadmat(io.BytesIO(data), spmatrix=False)
    except ReadError:
        raise
    except Exception as error:  # scipy raises many kinds of error for a damaged file.
        cause = f"the MAT-file is damaged ({error!s:.200})"
        raise file.error(None, cause, FETCH_AGAIN) from None
    file.report(0.6)
    names = (name for name in loaded if name and name[:2] != "__")
    return dict(pair for name in names for pair in _fields(name, loaded[name])), n_objects


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield a variable, or the fields of a struct, such as SuiteSparse's `Problem.A`."""
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    elif hasattr(value, "dtype"):
        yield name, value


def _is_matrix(value: Any) -> bool:
    return bool(value.ndim == 2 and min(value.shape) > 1 and value.dtype.kind in "biuf")


def _is_class_matrix(name: str, value: Any) -> bool:
    return _is_matrix(value) and bool(re.fullmatch(_CLASSES, name))


def _adjacency_rank(name: str, matrix: Any) -> tuple[bool, bool, bool, int]:
    """Rank a candidate adjacency matrix. A name such as A, W or G is too common to decide alone."""
    is_square, is_sparse = matrix.shape[0] == matrix.shape[1], sparse.issparse(matrix)
    is_named = bool(re.fullmatch(_ADJACENCY, name)) and (is_square or is_sparse)
    return is_named, is_square, is_sparse, matrix.shape[0]


def _node_cells(
    file: InputFile, name: str, value: Any, n_nodes: int
) -> Iterator[tuple[int, str, str]]:
    """Yield a node, an attribute and a value, if the variable has a row for each node."""
    if value.shape == (1, n_nodes) and not sparse.issparse(value):
        value = value.T
    if value.shape[:1] != (n_nodes,) or value.ndim > 2 or value.dtype.kind not in "biufUO":
        return
    if _is_class_matrix(name, value):
        # A node that is not in a class has 0 there, or -1.
        entries = sparse_entries(value, file)
        rows, columns = (axis[entries.data > 0] for axis in entries.coords)
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            yield row, name, str(column + 1)
    elif value.ndim == 1 or 0 < value.shape[1] <= min(_MAX_COLUMNS, n_nodes - 1):
        dense = sparse_entries(value, file).toarray() if sparse.issparse(value) else value
        columns = dense.reshape(n_nodes, -1).T
        for index, column in enumerate(columns, 1):
            title = f"{name} {index}" if len(columns) > 1 else name
            for row, cell in enumerate(column.tolist()):
                yield row, title, _text(cell)


def _text(cell: Any) -> str:
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biufUO":
        return " ".join(map(_text, cell.ravel().tolist()))
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return str(cell).strip() if isinstance(cell, str | int) else ""
