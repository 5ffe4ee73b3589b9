"""Exporting vectors and saving projects, off the GUI thread."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.network.network import Network
from nodeloom.project.project import Project
from nodeloom.run import RunRecord
from nodeloom.wording import count
from nodeloom_app.state.notice import Notice, error_notice
from nodeloom_app.workers.job import Job, Work


class Writer(QObject):
    """Writes one file at a time. `doing` names the work under way, and `share` is how far it is."""

    changed = Signal()
    noticed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.doing, self.share = "", 0.0
        self._then: list[Callable[[], None]] = []

    def announce(self, doing: str) -> None:
        """Count as busy from now on, for work that has to wait for something first."""
        self.doing, self.share = doing, 0.0
        self.changed.emit()

    def after(self, call: Callable[[], None]) -> None:
        """Make a call once the work under way has ended, unless it fails."""
        self._then.append(call)

    def write(self, work: Work, first: Callable[[], None] | None = None) -> None:
        """Run `export` or `save`. If it ends well, `first` comes before the calls of `after`."""
        self._then[:0] = [first] if first else []
        Job(self, work, self._receive, lambda error: self._receive(error_notice(error)))

    def _receive(self, item: float | Notice) -> None:
        if not isinstance(item, Notice):
            self.share = item
            self.changed.emit()
            return
        self.announce("")
        self.noticed.emit(item)
        calls, self._then = self._then, []
        for call in [] if item.is_error else calls:
            call()


def export(network: Network, record: RunRecord, path: Path, format: str | None) -> Work:
    from nodeloom.exporters.export import FORMATS, Export
    from nodeloom.projection.whole import whole_map
    from nodeloom.training.devices import usable_cores

    job, vectors, positions = Export(network, path, format), record.embedding(network).vectors, None
    if FORMATS[job.format].needs_map:
        # From the map on show, and never by UMAP in this process, where it would freeze the window.
        positions = whole_map(vectors, record.map, None, usable_cores())
    yield from job.write(vectors, positions)
    yield Notice(" ".join([f"Exported {count(network.n_nodes, 'vector')} to {path}.", *job.notes]))


def save(project: Project, path: Path) -> Work:
    from nodeloom.project.saving import save_project

    yield from save_project(project, path)
    yield Notice(f"Saved the network and {count(len(project.runs), 'run')} to {path}.")
