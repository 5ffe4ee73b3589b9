"""Exporting a result off the GUI thread."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.network.network import Network
from nodeloom.wording import count
from nodeloom_app.state.notice import Notice, error_notice
from nodeloom_app.state.trainer import Result
from nodeloom_app.workers.job import Job, Work


class Exporter(QObject):
    """`share` is how much of the export under way is written, or None when there is none."""

    changed = Signal()
    noticed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.share: float | None = None

    def export(self, network: Network, result: Result, path: Path) -> None:
        Job(self, _write(network, result, path), self._receive, self._fail)
        self._receive(0.0)

    def _receive(self, item: float | Notice) -> None:
        if isinstance(item, Notice):
            self.share = None
            self.noticed.emit(item)
        else:
            self.share = item
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self._receive(error_notice(error))


def _write(network: Network, result: Result, path: Path) -> Work:
    from nodeloom.exporters.export import Export

    export = Export(network, path)
    yield from export.write(result.shot.snapshot.vectors(result.run.device.threads))
    yield Notice(
        " ".join([f"Exported {count(network.n_nodes, 'vector')} to {path}.", *export.notes])
    )
