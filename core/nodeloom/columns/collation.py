"""Collation: comparing texts without case or accents, and sorting numbers by value."""

import numpy as np
import polars as pl

from nodeloom.network.attributes import MISSING_TOKENS
from nodeloom.utils.arrays import Indices, Weights

# Letters that Unicode does not take apart into a plain letter and an accent.
_PLAIN = dict(
    zip("ßæœøłđðþıς", ["ss", "ae", "oe", "o", "l", "d", "d", "th", "i", "σ"], strict=True)
)


def fold_text(texts: pl.Series) -> pl.Series:
    """Drop case, accents and the width of East Asian letters.

    >>> fold_text(pl.Series(["Zürich", "ŁÓDŹ", "Straße", "北京"])).to_list()
    ['zurich', 'lodz', 'strasse', '北京']
    """
    if texts.str.len_bytes().equals(texts.str.len_chars()):
        return texts.str.to_lowercase()
    bare = texts.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "")
    return bare.str.to_lowercase().str.replace_many(_PLAIN)


def as_numbers(texts: pl.Series) -> Weights | None:
    """Return a column of numbers, with NaN where missing, or None if it holds other text."""
    found = texts.cast(pl.Float64, strict=False)
    others = texts.filter(found.is_null()).drop_nulls()
    if found.count() == 0 or not others.str.to_lowercase().is_in(MISSING_TOKENS).all():
        return None
    return found.to_numpy()


def sort_order(column: pl.Series, descending: bool = False) -> Indices:
    """Return the rows in natural order. Missing values come last, and ties keep their order.

    >>> sort_order(pl.Series(["n10", None, "N9", "é"])).tolist()
    [3, 2, 0, 1]
    """
    if column.dtype != pl.String:
        keys = [column]
    elif (found := as_numbers(column)) is not None:
        # Long whole numbers are equal as floats.
        keys = [pl.Series(found, nan_to_null=True), column.cast(pl.Int128, strict=False)]
    else:
        text = fold_text(column)
        stem = text.str.strip_chars_end("0123456789")
        keys = [stem, text.str.len_bytes(), text]
    frame = pl.DataFrame({str(at): key for at, key in enumerate(keys)})
    order = pl.arg_sort_by(
        frame.columns, descending=descending, nulls_last=True, maintain_order=True
    )
    return frame.select(order).to_series().to_numpy().astype(np.int32)
