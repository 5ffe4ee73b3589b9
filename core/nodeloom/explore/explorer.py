"""The library's `Explorer`: search, neighbours, summaries and labels, with nodes named by id."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.explore.analogies import solve_analogy
from nodeloom.explore.editing import with_label
from nodeloom.explore.search import NameIndex
from nodeloom.explore.summary import Summary, summarise
from nodeloom.exporters.overwriting import force_overwrite
from nodeloom.models.evidence import warn_no_evidence
from nodeloom.network.lookup import find_nodes
from nodeloom.network.network import Network
from nodeloom.network.subgraph import neighbours_of
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.arrays import Indices
from nodeloom.utils.nearest import CosineIndex
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end

if TYPE_CHECKING:
    from nodeloom.measures.paths import PathFinder, ShortestPaths


class Explorer:
    """Nodes are named as in `Embedding.ids`. A bare network answers all that needs no vectors."""

    def __init__(self, source: Embedding | Network) -> None:
        self._source = source
        self.network = source if isinstance(source, Network) else source.network
        self._path_finders: dict[bool, PathFinder] = {}

    def search(self, query: str, top: int = 10) -> list[str]:
        """Return the nodes with `query` in their id or name, the best matches first."""
        return [self._names[row] for row in self._index.search(query, top).best]

    def nearest(self, node: object, top: int = 10) -> dict[str, float]:
        """Return the nodes whose vectors are nearest to this one's, with their cosines."""
        query = self._rows([node])
        warn_no_evidence(self._embedding.evidence.notes("nearest nodes", self.network.nodes, query))
        rows, cosines = self._nearest.to(int(query[0]), top)
        return dict(zip([self._names[row] for row in rows], cosines.tolist(), strict=True))

    def neighbours(self, node: object) -> dict[str, float]:
        """Return the nodes that are linked with this one, with the weight of those links."""
        found = neighbours_of(self.network, self._row(node))
        names = [self._names[row] for row in found.nodes]
        return dict(zip(names, found.weights.tolist(), strict=True))

    def shortest_paths(
        self, source: object, target: object, top: int = 10, weighted: bool = True
    ) -> "ShortestPaths":
        """Count the shortest paths, and list up to `top`. A link's length is 1 / its weight."""
        from nodeloom.measures.paths import PathFinder

        if weighted not in self._path_finders:
            self._path_finders[weighted] = PathFinder(self.network, weighted)
        return self._path_finders[weighted].between(self._row(source), self._row(target), top)

    def analogy(self, a: object, b: object, c: object, top: int = 10) -> dict[str, float]:
        """Answer "a is to b as c is to what?" with the likeliest nodes and their cosines."""
        run, asked = self._embedding, (self._row(a), self._row(b), self._row(c))
        rows, cosines = solve_analogy(self.network.nodes, run.vectors, run.evidence, asked, top)
        return dict(zip([self._names[row] for row in rows], cosines.tolist(), strict=True))

    def describe(self, nodes: Iterable[object]) -> Summary:
        """Say what sets these nodes apart from the others."""
        return run_to_end(summarise(self.network, self._rows(nodes)))

    def labelled(self, nodes: Iterable[object], name: str | None) -> Network:
        """Return a network in which these nodes have the one label `name`, or none."""
        return with_label(self.network, self._rows(nodes), name)

    def export(
        self,
        nodes: Iterable[object],
        path: str | PathLike[str],
        format: str | None = None,
        predictions: bool = True,
        force: bool = False,
    ) -> list[Note]:
        """Do as `Embedding.export` does, for these nodes alone."""
        work = self._embedding.write(Path(path), format, predictions, self._rows(nodes))
        with force_overwrite(force):
            return run_to_end(work).notes

    def _row(self, node: object) -> int:
        return int(self._rows([node])[0])

    def _rows(self, nodes: Iterable[object]) -> Indices:
        names = [str(node) for node in ([nodes] if isinstance(nodes, str) else nodes)]
        if all(name in self._row_of for name in names):
            return np.unique(np.array([self._row_of[name] for name in names], np.int32))
        return np.unique(find_nodes(self.network, names))

    @property
    def _embedding(self) -> Embedding:
        if isinstance(self._source, Network):
            raise SettingsError("That needs vectors. Give the Explorer an embedding.")
        return self._source

    @cached_property
    def _names(self) -> list[str]:
        return list(self.network.nodes.names())

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self._names)}

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.network)

    @cached_property
    def _nearest(self) -> CosineIndex:
        return CosineIndex.of(self._embedding)
