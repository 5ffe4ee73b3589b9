"""A map as CSV: `id`, `type` where there are types, `x` and `y`."""

from collections.abc import Generator
from pathlib import Path

import polars as pl

from nodeloom.arrays import Floats
from nodeloom.exporters.atomic import replacing_together
from nodeloom.exporters.blocks import lines, number_columns, write_blocks
from nodeloom.exporters.columns import node_columns
from nodeloom.exporters.formats import mapping_beside
from nodeloom.exporters.names import Names
from nodeloom.exporters.table import FORMULAS
from nodeloom.network.network import Nodes


def write_positions(
    nodes: Nodes, positions: Floats, path: Path
) -> Generator[float, None, list[str]]:
    """Write a row for each node, yielding the share done, and return any notes."""
    names, mapping = Names(), mapping_beside(path)
    columns, _ = names.mend_table(node_columns(Nodes(nodes.ids, nodes.types), ()), FORMULAS)

    def block(rows: slice) -> bytes:
        cells = [*columns[rows].keys.values(), *number_columns(positions[rows])]
        return lines(cells, ",", "necessary")

    with replacing_together(path, [mapping]) as draft:
        file = draft(path)
        file.write(lines((pl.Series([name]) for name in (*columns.keys, "x", "y")), ","))
        yield from write_blocks(file.write, block, len(nodes), 4)
        if names.replaced:
            names.write(draft(mapping))
    return [names.note(mapping)] if names.replaced else []
