"""Printing a table."""

from collections.abc import Sequence


def print_columns(rows: Sequence[Sequence[str]], n_texts: int) -> None:
    """Align the first `n_texts` columns to the left, and the numbers after them to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if at < n_texts else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells))
