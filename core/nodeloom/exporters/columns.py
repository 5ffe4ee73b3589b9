"""The node table beside exported vectors: `id`, any `type`, and the attributes."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from nodeloom.errors import ExportError
from nodeloom.exporters.blocks import blocks
from nodeloom.network.nodes import Nodes
from nodeloom.network.series import category_series, text_series
from nodeloom.utils.arrays import Floats, Texts
from nodeloom.utils.text import excerpt

# polars hands the names of columns to Arrow as C strings.
UNSAFE_FOR_ARROW = r"\x00"


@dataclass(frozen=True, eq=False)
class NodeFrame:
    """The key columns (`id`, `type`) and the attributes, by name.

    The series themselves are unnamed, because polars would take `*` or `^a$` for a pattern.
    """

    keys: dict[str, pl.Series]
    attributes: dict[str, pl.Series]

    def __getitem__(self, rows: slice) -> Self:
        keys, attributes = (
            {name: column[rows] for name, column in part.items()}
            for part in (self.keys, self.attributes)
        )
        return replace(self, keys=keys, attributes=attributes)

    def around(self, middle: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Return the keys, then the `middle` columns, then the attributes."""
        return self.keys | middle | self.attributes

    def table(self, vectors: Floats) -> dict[str, pl.Series]:
        """Return `id`, `type`, `v0`, `v1`, ..., then the attributes."""
        names = vector_names(vectors.shape[1])
        return self.around(pl.from_numpy(vectors, names, orient="row").to_dict())

    def typed(self, max_int: int = 2**63 - 1) -> Self:
        """Cast the attributes to numbers where that is lossless. Integers stay within `max_int`."""
        attributes = self.attributes.items()
        return replace(self, attributes={k: numbers_if_exact(v, max_int) for k, v in attributes})

    def node_names(self) -> pl.Series:
        """Return `Nodes.names` as a column, without holding the GIL."""
        ids = self.keys["id"]
        return self.keys["type"] + ":" + ids if "type" in self.keys else ids


def key_columns(nodes: Nodes) -> dict[str, pl.Series]:
    """Return `id`, and `type` where there are types."""
    types = {"type": category_series(nodes.types)} if nodes.types else {}
    return {"id": unicode_series(nodes.ids), **types}


def node_frame(nodes: Nodes, reserved: Collection[str], unsafe: str | None = None) -> NodeFrame:
    """Return the node table. In attribute names, each match of `unsafe` becomes `_`.

    A name that is `reserved` or taken gets trailing underscores.
    """
    keys = key_columns(nodes)
    taken, attributes = {*keys, *reserved}, {}
    for original, texts in nodes.attributes.items():
        name = re.sub(unsafe, "_", original) if unsafe else original
        while name in taken or (name != original and name in nodes.attributes):
            name += "_"
        taken.add(name)
        attributes[name] = unicode_series(texts)
    return NodeFrame(keys, attributes)


def vector_names(dim: int) -> list[str]:
    return [f"v{column}" for column in range(dim)]


def unicode_series(texts: Texts) -> pl.Series:
    """`text_series` in blocks, for short GIL holds. Raises `ExportError` for invalid Unicode."""
    try:
        parts = [text_series(texts[rows]) for rows in blocks(len(texts))]
    except UnicodeEncodeError as error:
        # Half of a surrogate pair, which Python and JSON allow and UTF-8 does not.
        text = error.object.encode(errors="backslashreplace").decode()
        raise ExportError(
            f"{excerpt(text)} is not valid Unicode. Correct it in the network."
        ) from None
    return pl.concat([pl.Series(dtype=pl.String), *parts], rechunk=True)


def numbers_if_exact(texts: pl.Series, max_int: int) -> pl.Series:
    """`7` and `0.5` are numbers; `007`, `0.50`, `nan`, or `1` beside `1.5`, would change."""
    given = texts.drop_nulls()
    # In blocks, so that a column of words is rejected at its first block.
    parts = [given[rows] for rows in blocks(len(given), width=64)]
    if parts and all(_are_integers(part, max_int) for part in parts):
        return texts.cast(pl.Int64)
    if parts and all(map(_are_decimals, parts)):
        return texts.cast(pl.Float64)
    return texts


def _are_integers(texts: pl.Series, max_int: int) -> bool:
    integers = texts.cast(pl.Int64, strict=False)
    return integers.cast(pl.String).equals(texts) and integers.is_between(-max_int, max_int).all()


def _are_decimals(texts: pl.Series) -> bool:
    """True if each text is its float's `repr`. polars formats small floats differently."""
    floats = texts.cast(pl.Float64, strict=False)
    finite = floats.is_finite().fill_null(False).all()
    return finite and list(map(repr, floats.to_list())) == texts.to_list()
