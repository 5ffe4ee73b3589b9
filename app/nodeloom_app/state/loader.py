"""Reading networks off the GUI thread, and holding one whose meaning the user is to confirm."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.errors import NodeloomError, OnlyNodesError, WeightError
from nodeloom.network.network import Network
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.preview import Preview
from nodeloom_app.state import reading
from nodeloom_app.state.notice import error_notice
from nodeloom_app.state.sources import Draft, More, Opened, Source
from nodeloom_app.workers.job import Job, Work, cancel_jobs

__all__ = ["Loader", "Source"]


class Loader(QObject):
    """Reads one source at a time; a newer request replaces an older one."""

    changed = Signal()
    progressed = Signal(float)
    loaded = Signal(object)
    noticed = Signal(object)
    # A `More` was read.
    offered = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.reading: Source | None = None
        self.draft: Draft | None = None
        self._preview: Preview | None = None
        self._accept_when_read = False

    @property
    def draft_options(self) -> ReadOptions:
        """The latest choices for the draft, which may still be being read."""
        source = self.reading or (self.draft.source if self.draft else None)
        return source.options if source else ReadOptions()

    def read(self, source: Source, beside: Opened | None = None, may_add: bool = False) -> None:
        """Read `source`. Should it be only a label table, add it to what is being read or open.

        With `may_add`, files that have both nodes of `beside` and new ones are offered as more.
        """
        under_way = self.reading or (self.draft.source if self.draft else None)
        self.draft = None
        labelled = under_way or (beside.again if beside else None)
        network = beside.network if beside and not under_way else None
        self._start(source, reading.read(source, network, may_add), labelled)

    def read_more(self, paths: tuple[Path, ...], network: Network) -> None:
        """Read files as more edges of `network`."""
        self.draft = None
        self._start(Source(paths), reading.read_more(paths, network), None)

    def cancel(self) -> None:
        """Give up the reading and the draft."""
        cancel_jobs(self)
        self.reading = self.draft = None
        self.changed.emit()

    def show_draft(self, draft: Draft) -> None:
        cancel_jobs(self)
        self.reading, self.draft = None, draft
        self.changed.emit()

    def redraft(self, options: ReadOptions) -> None:
        """Read the draft again in another way."""
        if self.draft:
            source = replace(self.draft.source, options=options)
            self._start(source, reading.read(source), None)

    def accept(self) -> None:
        """Open the draft, once the latest choices have been read."""
        if self.reading:
            self._accept_when_read = True
        elif self.draft and isinstance(opened := self.draft.outcome, Opened):
            self._open(replace(opened, source=replace(opened.source, confirmed=True)))

    def _start(self, source: Source, work: Work, labelled: Source | None) -> None:
        cancel_jobs(self)
        self.reading, self._preview, self._accept_when_read = source, None, False
        Job(self, work, self._receive, lambda error: self._fail(error, source, labelled))
        self.progressed.emit(0.0)
        self.changed.emit()

    def _receive(self, item: float | Preview | More | Opened) -> None:
        if isinstance(item, More):
            self.cancel()
            self.offered.emit(item)
        elif isinstance(item, Preview):
            self._preview = item
        elif not isinstance(item, Opened):
            self.progressed.emit(item)
        elif (preview := self._preview) and (
            self.draft or (preview.questions and not item.source.confirmed)
        ):
            self.show_draft(Draft(item.source, preview, replace(item, preview=preview)))
            if self._accept_when_read:
                self.accept()
        else:
            self._open(replace(item, preview=preview))

    def _open(self, opened: Opened) -> None:
        self.reading = self.draft = None
        self.loaded.emit(opened)
        self.changed.emit()

    def _fail(self, error: Exception, source: Source, labelled: Source | None) -> None:
        self.reading, preview = None, self._preview
        if self.draft and isinstance(error, NodeloomError):
            self.show_draft(Draft(source, preview or self.draft.preview, error))
            return
        paths = source.origin if isinstance(source.origin, tuple) else ()
        if isinstance(error, OnlyNodesError) and labelled and len(paths) == 1:
            self.read(replace(labelled, labels=paths[0]))
            return
        actions = {}
        if isinstance(error, WeightError):
            unweighted = replace(source, options=replace(source.options, weighted=False))
            actions["Open unweighted"] = lambda: self.read(unweighted)
        if preview and isinstance(error, NodeloomError):
            draft = Draft(source, preview, error)
            actions["Choose columns…"] = lambda: self.show_draft(draft)
        self.noticed.emit(error_notice(error, actions))
        self.changed.emit()
