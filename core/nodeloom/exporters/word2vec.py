"""word2vec text: a line `count dim`, then each name and its numbers, set apart by spaces."""

import re

import polars as pl

from nodeloom.exporters.layout import Layout
from nodeloom.exporters.names import replacements
from nodeloom.network.network import Nodes

# The format has no quoting, and its readers differ in what they take for a space.
_UNSAFE = r"[\s\x00-\x1f]|^$"


def word2vec_layout(nodes: Nodes, dim: int) -> Layout:
    names = pl.Series(list(nodes.names()), dtype=pl.String)
    renamed = replacements(
        [names], lambda texts: texts.str.contains(_UNSAFE), lambda name: re.sub(_UNSAFE, "_", name)
    )
    written = names.replace(renamed) if renamed else names
    why = "with spaces, which word2vec cannot hold,"
    return Layout(f"{len(names)} {dim}\n", [written], [], " ", "never", renamed, why)
