"""What a text format says about a file of vectors."""

from dataclasses import dataclass
from typing import Literal

import polars as pl


@dataclass(frozen=True)
class Layout:
    """`heading`, and then for each node its `before` cells, its vector and its `after` cells.

    `renamed` maps each text that the format cannot hold to what was written, and `why` explains.
    """

    heading: str
    before: list[pl.Series]
    after: list[pl.Series]
    separator: str
    quoting: Literal["necessary", "never"]
    renamed: dict[str, str]
    why: str
