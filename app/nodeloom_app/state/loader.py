"""Reading networks off the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.errors import OnlyNodesError, WeightError
from nodeloom.network.network import Network
from nodeloom.readers.options import ReadOptions
from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.job import Job, Work, cancel_jobs
from nodeloom_resources.examples import Example


@dataclass(frozen=True)
class Source:
    """Where a network comes from, and how to read it."""

    origin: tuple[Path, ...] | Example
    labels: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Opened:
    source: Source
    network: Network

    @property
    def title(self) -> str:
        origin = self.source.origin
        return origin.title if isinstance(origin, Example) else self.network.files[0].name


class Loader(QObject):
    """Reads one source at a time; a newer request replaces an older one."""

    changed = Signal()
    loaded = Signal(object)
    noticed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.reading: Source | None = None

    def read(self, source: Source, beside: Opened | None = None) -> None:
        """Read `source`. Should it be only a label table, add it to what is being read or open."""
        labelled = self.reading or (beside.source if beside else None)
        work = _read(source, beside.network if beside and not self.reading else None)
        cancel_jobs(self)
        self.reading = source
        Job(self, work, self._done, lambda error: self._fail(error, source, labelled))
        self.changed.emit()

    def _done(self, opened: Opened) -> None:
        self.reading = None
        self.loaded.emit(opened)
        self.changed.emit()

    def _fail(self, error: Exception, source: Source, labelled: Source | None) -> None:
        paths: Sequence[Path] = source.origin if isinstance(source.origin, tuple) else ()
        self.reading = None
        if isinstance(error, OnlyNodesError) and labelled and len(paths) == 1:
            self.read(replace(labelled, labels=paths[0]))
            return
        unweighted = replace(source, options=replace(source.options, weighted=False))
        actions = {"Open unweighted": lambda: self.read(unweighted)}
        self.noticed.emit(error_notice(error, actions if isinstance(error, WeightError) else None))
        self.changed.emit()


def _read(source: Source, beside: Network | None) -> Work:
    # Imported here, on the job's thread, to keep polars off the way to the first window.
    from nodeloom.readers.files import read_files
    from nodeloom.readers.graphs import read_graph

    if isinstance(source.origin, Example):
        yield Opened(source, read_graph(source.origin.graph(), source.labels, source.options))
    else:
        yield Opened(source, read_files(source.origin, source.labels, source.options, beside))
