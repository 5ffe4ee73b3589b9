"""Finding the weights among a file's values, and checking them."""

from collections.abc import Callable, Sequence

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.formats.attributes import Attributes
from nodeloom.readers.formats.faults import listed, place
from nodeloom.readers.numbers import check_weights
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.roles import columns_for
from nodeloom.wording import excerpt

_MOST_GUESSES = 10


def chosen_weight(source: str, names: Sequence[str], options: ReadOptions) -> str | None:
    """Return which of `names` the user chose for the weights, if any was chosen."""
    if options.weight_column is None or not options.weighted:
        return None
    wanted = str(options.weight_column)
    for name in (wanted, *(name for name in names if name.lower() == wanted.lower())):
        if name in names:
            return name
    cure = f"Name one of: {listed(names)}." if names else "They have none; leave it out."
    raise ReadError(f"{source}: no edge has the attribute {excerpt(wanted)}. {cure}")


def written_weights(
    source: str, attributes: Attributes, n_rows: int, options: ReadOptions, guess: bool = True
) -> pl.Series:
    """Return the attribute that holds the weights, as text; its name is empty if none does."""
    names = attributes.names if options.weighted else []
    if name := chosen_weight(source, names, options):
        return attributes.text(name, n_rows)
    if "weight" in names:
        return attributes.text("weight", n_rows)
    for index in columns_for("weight", names)[:_MOST_GUESSES] if guess else ():
        written = attributes.text(names[index], n_rows)
        # A `value` may as well be a caption.
        if "weight" in names[index].lower() or _numbers(written).count() * 2 > written.count():
            return written
    return pl.Series("", dtype=pl.String).extend_constant(None, n_rows)


def checked_weights(written: pl.Series, where: Callable[[int], str]) -> pl.Series:
    """Return text or numbers as finite weights, with 1 for null. `where` names a row's place."""
    weights = _numbers(written)
    check_weights(written, weights, where, "network")
    return weights.fill_null(1.0).alias("weight")


def line_weights(source: str, rows: pl.DataFrame, options: ReadOptions) -> pl.Series:
    """Check the `weight` on each `line` of a format whose edges have no other attribute."""
    chosen_weight(source, ["weight"], options)
    if not options.weighted:
        return pl.ones(len(rows), eager=True).alias("weight")
    return checked_weights(rows["weight"], lambda row: place(source, rows["line"][row]))


def _numbers(written: pl.Series) -> pl.Series:
    if written.dtype != pl.String:
        return written.cast(pl.Float64)
    numbers = written.cast(pl.Float64, strict=False)
    if numbers.null_count() == written.null_count():
        return numbers
    # Python's float() takes padding and booleans too.
    plain = written.str.strip_chars().replace({"True": "1", "False": "0"})
    return plain.cast(pl.Float64, strict=False)
