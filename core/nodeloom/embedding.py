"""Trained vectors, together with the nodes that they belong to."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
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
from nodeloom.training.stages import Stages, finish

if TYPE_CHECKING:
    import pandas
    import polars

    from nodeloom.labelling.predict import Predictions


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

    # Without these two, Python would try the ids 0, 1, 2, ... through `__getitem__`.
    def __contains__(self, node: object) -> bool:
        return str(node) in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def predict_labels(self) -> dict[str, tuple[str, float]]:
        """Return the likeliest class of each node that has none, with its confidence."""
        found, ids = finish(self._predicting()), self.ids
        guesses = zip(found.classes.texts(), found.confidence.tolist(), strict=True)
        return {ids[row]: guess for row, guess in zip(found.nodes, guesses, strict=True)}

    def export(
        self, path: str | PathLike[str], format: str | None = None, predictions: bool = True
    ) -> list[str]:
        """Write the vectors in `format`, or else as the extension says, and return any notes."""
        return finish(self.exporting(Path(path), format, predictions)).notes

    def exporting(
        self, path: Path, format: str | None, predictions: bool = True
    ) -> Generator[float, None, Export]:
        """Do as `export` does, yielding the share done. Closing the iterator writes nothing."""
        export = Export(self.network, path, format)
        chosen, nodes = FORMATS[export.format], self.network.nodes
        if predictions and chosen.has_attributes and nodes.lack_labels:
            nodes = finish(self._predicting()).added_to(nodes)
            export = Export(replace(self.network, nodes=nodes), path, format)
        yield from export.write(self.vectors, self.positions if chosen.needs_map else None)
        return export

    def _predicting(self) -> "Stages[Predictions]":
        from nodeloom.labelling.predict import predicting_labels

        return predicting_labels(self.network.nodes, self.vectors)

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
