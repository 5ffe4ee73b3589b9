"""Trained vectors, together with the nodes that they belong to."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

from nodeloom.arrays import Floats
from nodeloom.network.network import Network


@dataclass(frozen=True, eq=False)
class Embedding:
    """Row `i` of `vectors` belongs to `ids[i]`."""

    network: Network
    vectors: Floats

    @cached_property
    def ids(self) -> list[str]:
        """Each node's id, or `TYPE:ID` where nodes have types."""
        return list(self.network.nodes.names())

    def __getitem__(self, node: object) -> Floats:
        """Return the vector of the node whose id is `str(node)`."""
        vector: Floats = self.vectors[self._rows[str(node)]]
        return vector

    def export(self, path: str | PathLike[str]) -> list[str]:
        """Write the vectors in the format that the extension names, and return any notes."""
        from nodeloom.exporters.export import Export

        export = Export(self.network, Path(path))
        for _ in export.write(self.vectors):
            pass
        return export.notes

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}
