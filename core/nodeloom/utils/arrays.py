"""Type aliases for the arrays that pass between packages, and small array helpers."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int32]
Offsets: TypeAlias = NDArray[np.int64]
Texts: TypeAlias = NDArray[np.object_]
Keys: TypeAlias = NDArray[np.uint64]
Parameters: TypeAlias = Mapping[str, NDArray[Any]]


def blocks(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut `range(start, stop)` into slices of at most `size`."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def row_spans(offsets: NDArray[np.integer], n_entries: int, max_rows: int = 1 << 30) -> list[slice]:
    """Cut the rows of a CSR structure into slices of about `n_entries`, and at most `max_rows`.

    >>> row_spans(np.array([0, 1, 2, 9, 10]), 2)
    [slice(0, 2, None), slice(2, 3, None), slice(3, 4, None)]
    """
    n_rows = len(offsets) - 1
    by_entries = offsets.searchsorted(np.arange(0, offsets[-1], n_entries, dtype=offsets.dtype))
    cuts = np.unique(np.r_[by_entries, np.arange(0, n_rows, max_rows), n_rows])
    return [slice(*span) for span in pairwise(cuts.tolist())]


def concat_ranges(starts: NDArray[np.integer], sizes: NDArray[np.integer]) -> Offsets:
    """Concatenate `range(start, start + size)` for each start and size.

    >>> concat_ranges(np.array([7, 0, 2]), np.array([2, 0, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    indices: Offsets = np.arange(sizes.sum()) + np.repeat(starts + sizes - sizes.cumsum(), sizes)
    return indices


def run_starts(values: NDArray[Any]) -> Offsets:
    """Return where each run of equal values starts.

    >>> run_starts(np.array([4, 4, 7, 4])).tolist()
    [0, 2, 3]
    """
    return np.flatnonzero(np.r_[len(values) > 0, values[1:] != values[:-1]])


def in_sorted(values: NDArray[Any], ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """`np.isin` by binary search, for an array `ordered` that is already sorted."""
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)


def row_dots(left: Floats, right: Floats) -> Floats:
    """Return the dot product of each row of `left` with the same row of `right`."""
    dots: Floats = np.einsum("ij,ij->i", left, right)
    return dots


def squared_norms(rows: Floats) -> Floats:
    """Return each row's squared norm, without the copy that `np.linalg.norm` makes."""
    return row_dots(rows, rows)


def group_rows(codes: Indices, n_codes: int) -> list[Offsets]:
    """Group by code: return the sorted row numbers of each code in `range(n_codes)`."""
    # NumPy uses radix sort for 16-bit keys, which is several times faster.
    order = np.argsort(codes.astype(np.uint16) if n_codes < 1 << 16 else codes, kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=n_codes))[:-1])


def random_keys(n_keys: int) -> Keys:
    """Return Zobrist keys: 64 random bits an item, the same in every call and for any `n_keys`."""
    return np.random.default_rng(0).integers(1 << 64, size=n_keys, dtype=np.uint64)


def normalize_rows(rows: Floats) -> Floats:
    """Scale each row to unit norm. A row of zeros stays zero."""
    scaled: Floats = rows / np.sqrt(squared_norms(rows)).clip(1e-12)[:, None]
    return scaled
