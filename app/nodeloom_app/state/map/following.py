"""Following a run that trains elsewhere, through the folder in which it leaves its progress."""

from enum import Enum
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from nodeloom.models.base import Snapshot
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.runs.progress_files import Sample, SampledNodes
from nodeloom.runs.progress_reader import News, ProgressReader
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.document import Document
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.workers.training import SnapshotMessage
from nodeloom_app.workers.worker import Worker

_POLL_MILLISECONDS = 1000


class Condition(Enum):
    WAITING = "Waiting for news"
    RUNNING = "Running"
    SILENT = "Silent"
    FINISHED = "Finished"
    STOPPED = "Stopped"
    FAILED = "Failed"


class Follower(Controller):
    """Feeds the map with a run's samples. Meanwhile the open `document` is just the sampled nodes.

    It goes on looking after the run has ended, since that may be started again.
    """

    # This `ProgressReader` has found a folder that can be followed.
    found = Signal(object)
    # The new `document`, which must be shown.
    document_changed = Signal(object)
    result_requested = Signal()

    def __init__(self, parent: QObject, mapper: MapController) -> None:
        super().__init__(parent)
        self.reader: ProgressReader | None = None
        self.document: Document | None = None
        self.news = News()
        self.nodes: SampledNodes | None = None
        self._mapper, self._opening = mapper, Worker(self, self._fail)
        self._offered: Sample | None = None
        self._notified_of: object = None
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    @property
    def condition(self) -> Condition:
        status = self.news.status
        if status and status.state != "running":
            return Condition[status.state.upper()]
        if self.reader and self.reader.silent_seconds:
            return Condition.SILENT
        return Condition.RUNNING if self.news.is_live else Condition.WAITING

    @property
    def result_action(self) -> str:
        """The title of the button for the run's result, if it has one."""
        if not (self.news.status and self.news.status.result):
            return ""
        return "Open the result" if self.news.result else "Locate the result…"

    def open(self, folder: Path) -> None:
        reader = ProgressReader(folder.absolute())
        self._opening.call(reader.open, lambda _: self.found.emit(reader))

    def cancel_opening(self) -> None:
        self._opening.cancel()

    def start(self, reader: ProgressReader) -> None:
        self.close()
        self.reader = reader
        self._show_nodes(None)
        self._timer.start()
        self._receive(reader.news)

    def close(self) -> None:
        self._timer.stop()
        self._worker.cancel()
        self.reader = self.document = self._offered = self._notified_of = None
        self.news = News()

    def _poll(self) -> None:
        if self.reader and not self._worker.is_busy:
            self._worker.call(self.reader.poll, self._receive)
        else:
            # A mount that hangs never answers, and that is silence too.
            self._refresh()

    def _receive(self, news: News) -> None:
        self.news, sample = news, news.sample
        if sample and sample is not self._offered:
            header = sample.header
            if header.nodes != self.nodes:
                self._show_nodes(header.nodes)
            if not self._offered or self._offered.header.final:
                self._mapper.follow_training()
            # The map takes only as many samples as it keeps up with.
            if header.final or self._mapper.is_idle.is_set():
                self._offer(sample)
        self._refresh()

    def _offer(self, sample: Sample) -> None:
        self._offered, header, n_nodes = sample, sample.header, len(sample.vectors)
        snapshot, rows = Snapshot(sample.vectors, n_nodes), np.arange(n_nodes, dtype=np.int32)
        self._mapper.is_idle.clear()
        self._mapper.offer(SnapshotMessage(snapshot, header.done, header.final, rows))

    def _show_nodes(self, nodes: SampledNodes | None) -> None:
        assert self.reader
        table, none = (
            nodes.to_nodes() if nodes else Nodes(np.empty(0, object)),
            np.empty(0, np.int32),
        )
        network = Network(table, Edges(none, none, np.empty(0)))
        self.nodes, self._offered, self._notified_of = nodes, None, None
        self.document = Document.in_memory(self.reader.folder.name, network)
        self.document_changed.emit(self.document)

    def _refresh(self) -> None:
        notice = self._notice()
        if (text := notice and notice.text) != self._notified_of:
            self._notified_of = text
            self.notified.emit(notice)
        self.changed.emit()

    def _notice(self) -> Notice | None:
        status = self.news.status
        match self.condition:
            case Condition.SILENT:
                guess = "It may have been killed, or the folder is no longer kept up to date."
                return Notice(f"The run has gone silent. {self.news.problem or guess}", True)
            case Condition.FAILED if status:
                return Notice(f"The run has failed. {status.activity}", True)
            case Condition.STOPPED:
                return Notice("The run was stopped. If it is started again, it carries on here.")
            case Condition.FINISHED if status and status.result:
                text = "The run has finished."
                if not self.news.result:
                    text += f" Its result is not here yet. It was written to {status.result.path}."
                return Notice(text, actions={self.result_action: self.result_requested.emit})
        return None
