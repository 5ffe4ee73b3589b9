"""A `Source` says what to read. The other classes are the results of reading it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from nodeloom.errors import NodeloomError
from nodeloom.network.network import Network
from nodeloom.network.times import same_times
from nodeloom.project.project import Project
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview
from nodeloom.runs.record import RunRecord
from nodeloom_resources.examples import Example


@dataclass(frozen=True)
class InMemorySource:
    """The origin of a network that no files reproduce: edited, grown, or given from Python."""

    title: str


@dataclass(frozen=True)
class Source:
    """Where a network comes from, and how to read it. A `confirmed` one opens in spite of doubts.

    `vectors` are files to import as runs once the network is open.
    """

    origin: tuple[Path, ...] | Example | InMemorySource
    labels: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    confirmed: bool = False
    vectors: tuple[Path, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.origin if isinstance(self.origin, tuple) else ()

    @property
    def title(self) -> str:
        origin = self.origin
        return origin[0].absolute().name if isinstance(origin, tuple) else origin.title


@dataclass(frozen=True)
class Document:
    """A project, and where it came from."""

    source: Source
    project: Project
    # How its tables were read, if it has any.
    preview: Preview | None = None
    # The project file that it was read from.
    path: Path | None = None
    # The nodes are those of a vector file, and there are no edges.
    is_vectors_only: bool = False
    # The network has labels that were given in the window, or was recovered after a crash.
    edited: bool = False
    # To be called once recovered work is open.
    on_recovered: Callable[[], None] | None = None

    @staticmethod
    def in_memory(title: str, network: Network, edited: bool = False) -> "Document":
        return Document(Source(InMemorySource(title)), Project(network), edited=edited)

    @property
    def network(self) -> Network:
        return self.project.network

    @property
    def can_reread(self) -> bool:
        """Whether reading `source` again, with other options or labels, gives this network."""
        is_in_memory = isinstance(self.source.origin, InMemorySource)
        return not (self.path or self.is_vectors_only or is_in_memory)

    @property
    def title(self) -> str:
        """The name of the main table, or else of what the user chose."""
        tables = self.preview.tables if self.preview and len(self.source.paths) > 1 else ()
        links = [table for table in tables if table.recipe.role in ("edges", "hyperedges")]
        return max(links, key=lambda t: t.n_rows).recipe.file if links else self.source.title

    @property
    def first_shown(self) -> int:
        """The index of the run that was shown at saving; or of the last, if it has come since."""
        runs = self.project.runs
        shown = [index for index, run in enumerate(runs) if run.view and run.view.was_shown]
        return shown[-1] if shown and runs[-1].view else len(runs) - 1

    def without_runs(self) -> "Document":
        """Return a copy that later edits do not affect, and that keeps no run alive."""
        return replace(self, project=Project(self.network))

    def extends(self, old: "Document") -> bool:
        """True if this has old's graph and at least its attributes, so that old runs stay valid."""
        if self.path or self.on_recovered or self.project.runs or (old.edited and not self.edited):
            return False
        # A period, or a part that was filtered by time, would no longer fit other times.
        has_parts = any(run.part for run in old.project.runs)
        if has_parts and not same_times(old.network.links, self.network.links):
            return False
        has_attributes = self.network.nodes.attributes.keys() >= old.network.nodes.attributes.keys()
        return has_attributes and old.network.same_graph(self.network)

    def count_replaced_labels(self, old: "Document") -> int:
        """Count the nodes that have lost a label since `old`, which has the same nodes."""
        before, after = old.network.nodes.labels, self.network.nodes.labels
        if not before or not after:
            return len(np.unique(before.nodes)) if before else 0
        # Encode each (node, class) pair as one integer. Class code 0 is a class that is gone.
        codes = {name: code for code, name in enumerate(after.classes.names, 1)}
        recoded = np.array([codes.get(name, 0) for name in before.classes.names])
        stride = np.int64(len(codes) + 1)
        pairs = before.nodes * stride + recoded[before.classes.codes]
        is_kept = np.isin(pairs, after.nodes * stride + after.classes.codes + 1)
        return len(np.unique(before.nodes[~is_kept]))


@dataclass(frozen=True)
class ImportPreview:
    """Files whose reading the user is to confirm, and the document or error that it gives.

    While a question blocks, the document is that of the likeliest reading, and is only for show.
    """

    source: Source
    files: Preview
    outcome: Document | NodeloomError

    @property
    def n_blocking(self) -> int:
        return sum(question.blocks for question in self.files.questions)

    @property
    def document(self) -> Document | None:
        """The document to open, if there is one and no question blocks."""
        return self.outcome if isinstance(self.outcome, Document) and not self.n_blocking else None


@dataclass(frozen=True)
class ExtraEdges:
    """Files that grow the open network from `old` to `grown`.

    Unless adding was `requested`, the user may have meant to open them. `alone` is then the result
    of reading them as a network of their own, if that succeeded.
    """

    source: Source
    old: Network
    grown: Network
    n_shared: int
    requested: bool
    alone: Document | None = None


@dataclass(frozen=True)
class ImportedRuns:
    """A run for each vector file in `paths`, with its rows matched to the nodes of `network`."""

    paths: tuple[Path, ...]
    network: Network
    runs: tuple[RunRecord, ...]
