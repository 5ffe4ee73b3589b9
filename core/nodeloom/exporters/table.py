"""CSV: `id`, `type` where there are types, `v0`, `v1`, ..., then the attributes."""

import numpy as np
import polars as pl

from nodeloom.exporters.layout import Layout
from nodeloom.exporters.names import replacements
from nodeloom.network.network import Nodes


def csv_layout(nodes: Nodes, dim: int) -> Layout:
    before = {"id": nodes.ids} | ({"type": nodes.types.texts()} if nodes.types else {})
    names = [*before, *(f"v{column}" for column in range(dim))]
    for name in nodes.attributes:
        while name in names:
            name += "_"
        names.append(name)
    header, *texts = (
        pl.Series(column.tolist(), dtype=pl.String)
        for column in (np.array(names, object), *before.values(), *nodes.attributes.values())
    )
    renamed = replacements([header, *texts], _runs_as_formula, lambda text: f"'{text}")
    if renamed:
        header, *texts = (column.replace(renamed) for column in (header, *texts))
    heading = pl.DataFrame(schema=header.to_list()).write_csv()
    why = "that a spreadsheet would run as a formula"
    return Layout(
        heading, texts[: len(before)], texts[len(before) :], ",", "necessary", renamed, why
    )


def _runs_as_formula(texts: pl.Series) -> pl.Series:
    """Mark `=SUM(A1)`, `-2+3` and `@SUM(A1)`, but not `-1` or `@handle`."""
    number = texts.str.contains(r"^\s*[-+][\d.,]+([eE][-+]?\d+)?$")
    return texts.str.contains(r"^\s*(=|[-+][\s\S]|@[\s\S]*[(|!])") & ~number
