"""Text in XML."""

import polars as pl

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
# XML 1.0 cannot hold these, not even as references.
FORBIDDEN = [*(chr(code) for code in range(32) if chr(code) not in "\t\n\r"), "\ufffe", "\uffff"]
# A parser turns a plain CR into LF, and in an attribute any of the three into a space.
_REFERENCES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    space: f"&#{ord(space)};" for space in "\t\n\r"
}


def escaped(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.replace_many(_REFERENCES)
