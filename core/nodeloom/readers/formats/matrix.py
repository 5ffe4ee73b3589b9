"""Adjacency matrices: numpy arrays, scipy sparse matrices, and files from `save_npz`."""

import io
import zipfile
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from nodeloom.errors import ReadError
from nodeloom.readers.checks import FETCH_AGAIN, NoGraphError, Source
from nodeloom.readers.formats.numbered import MatrixShape
from nodeloom.readers.formats.weights import edge_weights, without_unknown_cells
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.readers.tabular.values import chosen_weight
from nodeloom.utils.notes import Note


def read_adjacency_matrix(
    matrix: Any, source: Source, options: ReadOptions, first: int = 0
) -> RawNetwork:
    """Read each non-zero entry as an edge from its row to its column. Ids count from `first`.

    A matrix does not declare a direction, so it is undirected unless `options` say otherwise.
    """
    chosen_weight(source.name, ["weight"], options)
    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        cause = f"an array of {matrix.dtype} with the shape {matrix.shape} is no adjacency matrix"
        raise source.error(None, cause, "Give real numbers in rows and columns.")
    shape = MatrixShape(int(matrix.shape[0]), int(matrix.shape[1]), first)
    source.check_node_count(None, shape.n_nodes, matrix.size)
    if _may_list_edges(matrix):
        advice = "Give edges as a table or data frame, or the matrix as a sparse one."
        raise source.error(None, "this array may list edges rather than be a matrix", advice)

    entries = sparse_entries(matrix, source)
    rows, columns = (axis.astype(np.int64) + first for axis in entries.coords)
    frame = pl.DataFrame({"end0": rows, "end1": columns, "weight": entries.data})
    frame = frame if sparse.issparse(matrix) else without_unknown_cells(source, frame)
    raw = frame["weight"] if options.weighted else pl.ones(len(frame), eager=True)

    def where(entry: int) -> str:
        return f"{source.name}, row {frame['end0'][entry]}, column {frame['end1'][entry]}"

    frame = frame.with_columns(edge_weights(source, raw, where))
    entries.data = np.nan_to_num(entries.data, nan=sparse.issparse(matrix))
    if shape.is_bipartite:
        text = f"{source.name} is not square: its rows and its columns are two types of node."
        source.notes.append(Note("bipartite-matrix", text))
    elif not options.directed and (entries != entries.T).nnz == 0:
        frame = frame.filter(pl.col("end0") <= pl.col("end1"))
    elif options.directed is None:
        text = f"{source.name} is not symmetric. Open it as directed to keep the direction."
        source.notes.append(Note("asymmetric-matrix", text))
    links, nodes = shape.edges(frame, None), shape.nodes(source.name)
    return RawNetwork(source.name, links, nodes, tuple(source.notes))


def sparse_entries(matrix: Any, source: Source) -> Any:
    """Return a float COO copy in row order, without duplicates or explicit zeros."""
    if not sparse.issparse(matrix):
        # scipy takes neither half precision nor a foreign byte order.
        nonzero = np.nonzero(matrix)
        return sparse.coo_array((matrix[nonzero].astype(np.float64), nonzero), matrix.shape)
    try:
        matrix = matrix.copy()
        if hasattr(matrix, "check_format"):
            # Conversions trust the indices, and bad ones would crash the process.
            matrix.check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("its row pointers run backwards")
        entries = sparse.csr_array(matrix.tocoo().astype(np.float64))
    except ValueError as error:
        cause = f"the sparse matrix is damaged: {error!s:.200}"
        raise source.error(None, cause, FETCH_AGAIN) from None
    entries.eliminate_zeros()
    return entries.tocoo()


def _may_list_edges(matrix: Any) -> bool:
    """True if a dense array looks like an edge list of node numbers, perhaps with weights."""
    if sparse.issparse(matrix) or min(matrix.shape) not in (2, 3) or max(matrix.shape) <= 3:
        return False
    ends = matrix[:, :2] if matrix.shape[1] <= 3 else matrix[:2]
    return bool(ends.min() >= 0 and ends.max() > 1 and (ends == np.floor(ends)).all())


def read_npz(file: InputFile, options: ReadOptions) -> RawNetwork:
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        if "format.npy" not in sizes:
            raise NoGraphError(
                f"{file.name} holds arrays, but no sparse matrix. Save the adjacency matrix with "
                "scipy.sparse.save_npz."
            )
        file.claim(sum(sizes.values()))
        # load_npz does not allow pickles.
        matrix = sparse.load_npz(io.BytesIO(file.data))
    except ReadError:
        raise
    except Exception as error:  # zipfile, zlib, numpy and scipy each have their own.
        cause = f"the sparse matrix cannot be read ({error!s:.200})"
        raise file.error(None, cause, FETCH_AGAIN) from None
    return read_adjacency_matrix(matrix, file, options)
