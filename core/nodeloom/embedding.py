"""Trained vectors, together with the nodes that they belong to."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from nodeloom.arrays import Floats
from nodeloom.exporters.export import FORMATS, Export
from nodeloom.network.network import Network
from nodeloom.projection.frames import Frame
from nodeloom.projection.umap_layout import umap_layout
from nodeloom.projection.whole import whole_map
from nodeloom.training.devices import usable_cores

if TYPE_CHECKING:
    import pandas
    import polars


@dataclass(frozen=True, eq=False)
class Embedding:
    """Row `i` of `vectors` belongs to `ids[i]`. `frame` is a map of them, if one was made."""

    network: Network
    vectors: Floats
    frame: Frame | None = None

    @cached_property
    def ids(self) -> list[str]:
        """Each node's id, or `TYPE:ID` where nodes have types."""
        return list(self.network.nodes.names())

    @cached_property
    def positions(self) -> Floats:
        """Where each node lies on the map, `(n_nodes, 2)`. Without a `frame`, UMAP makes one."""
        return whole_map(self.vectors, self.frame, umap_layout, usable_cores())

    def __getitem__(self, node: object) -> Floats:
        """Return the vector of the node whose id is `str(node)`."""
        vector: Floats = self.vectors[self._rows[str(node)]]
        return vector

    def export(self, path: str | PathLike[str], format: str | None = None) -> list[str]:
        """Write the vectors in `format`, or else as the extension says, and return any notes."""
        export = Export(self.network, Path(path), format)
        positions = self.positions if FORMATS[export.format].needs_map else None
        for _ in export.write(self.vectors, positions):
            pass
        return export.notes

    def to_polars(self) -> "polars.DataFrame":
        """Return `id`, `type` where there are types, `v0`, `v1`, ..., then the attributes."""
        from nodeloom.exporters.frames import polars_frame

        return polars_frame(self.network.nodes, self.vectors)

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the table of `to_polars`. It needs pandas, which Nodeloom does not install."""
        from nodeloom.exporters.frames import pandas_frame

        return pandas_frame(self.network.nodes, self.vectors)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}
