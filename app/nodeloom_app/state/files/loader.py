"""Opening files: reading off the GUI thread, the import screen, and the list of recent ones."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSettings, Signal

from nodeloom.errors import (
    AmbiguousError,
    NodeloomError,
    OnlyNodesError,
    SettingsError,
    WeightError,
)
from nodeloom.network.network import Network
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview
from nodeloom.runs.record import Offload
from nodeloom_app.state.controller import Actions, Controller, Notice, error_notice
from nodeloom_app.state.document import Document, ExtraEdges, ImportedRuns, ImportPreview, Source
from nodeloom_app.state.files import reading
from nodeloom_app.workers.worker import ErrorHandler, Work

_MAX_RECENT = 8
_HOW_TO_SETTLE = "Open it together with the network's files, and say there how to read it."


class Loader(Controller):
    """Reads one source at a time, which is `reading`. A newer request replaces an older one."""

    progressed = Signal(float)
    # The result: a `Document`, `ExtraEdges` or `ImportedRuns`.
    loaded = Signal(object)
    # A file turned out to be labels for the open network: its path, and any vector files with it.
    labels_found = Signal(object, object)
    # The `Outline` of the previewed network, or None if there is no network.
    outlined = Signal(object)
    # The preview is about to be accepted, so any choice that is still being typed must be made.
    accepting = Signal()

    def __init__(self, parent: QObject, offload: Offload) -> None:
        super().__init__(parent)
        self.reading: Source | None = None
        self.preview: ImportPreview | None = None
        self._offload = offload
        # Whether `reading` is to replace the open network, rather than add to it.
        self._is_opening = False
        self._files: Preview | None = None
        # The options before each choice in the preview.
        self.earlier_options: list[ReadOptions] = []
        self._accept_when_read = False

    @property
    def preview_options(self) -> ReadOptions:
        """The latest options chosen in the preview, with which reading may still be under way."""
        source = self.reading or (self.preview and self.preview.source)
        return source.options if source else ReadOptions()

    def read(self, source: Source, beside: Network | None = None, may_add: bool = False) -> None:
        """Read `source`. Labels or vectors alone join the network being read, or else `beside`.

        With `may_add`, files that have both nodes of `beside` and new ones give `ExtraEdges`.
        """
        pending = self.reading if self._is_opening else None
        pending = pending or (self.preview.source if self.preview else None)
        beside, self.preview = None if pending else beside, None

        def receive(item: Any) -> None:
            if not isinstance(item, reading.VectorFiles):
                self._receive(item)
                return
            self.cancel()
            if item.others:
                self.read(replace(source, origin=item.others, vectors=item.vectors), beside)
            elif pending:
                self.read(replace(pending, vectors=pending.vectors + item.vectors))
            else:
                self.read_vectors(Source(item.vectors, source.labels), beside)

        def fail(error: Exception) -> None:
            are_labels = isinstance(error, OnlyNodesError) and len(source.paths) == 1
            if not (are_labels and (pending or beside or source.vectors)):
                unweighted = replace(source, options=replace(source.options, weighted=False))
                self._fail(error, {"Open unweighted": partial(self.read, unweighted)})
                return
            self.cancel()
            if pending:
                self.read(replace(pending, labels=source.paths[0]))
            elif beside:
                self.labels_found.emit(source.paths[0], source.vectors)
            else:
                self.read_vectors(Source(source.vectors, source.paths[0]), None)

        self.load(source, reading.read(source, beside, may_add, self._offload), fail, receive)
        self._is_opening = True

    def read_labels(self, document: Document, source: Source) -> None:
        """Read `source.labels` as labels of the open nodes."""
        assert source.labels
        self.load(Source((source.labels,)), reading.read_labels(document.without_runs(), source))

    def read_extra_edges(self, paths: tuple[Path, ...], network: Network, **overrides: Any) -> None:
        """Read files as more edges of `network`, with its `ReadOptions` and any `overrides`."""
        retry = {"Add unweighted": partial(self.read_extra_edges, paths, network, weighted=False)}
        work = reading.read_extra_edges(paths, network, **overrides)
        self.load(Source(paths), work, partial(self._fail, on_weight_error=retry))

    def read_vectors(self, source: Source, onto: Network | None) -> None:
        """Read vector files as runs on a network, or with None as a document of their own."""

        def fail(error: Exception) -> None:
            self.cancel()
            alone = {"Open without the network": partial(self.read_vectors, source, None)}
            self.notified.emit(error_notice(error, alone if onto else None))

        self.load(source, reading.read_vectors(source, onto, self._offload), fail)

    def load(
        self,
        source: Source,
        work: Work,
        on_error: ErrorHandler | None = None,
        on_item: Callable[[Any], None] | None = None,
        keep_preview: bool = False,
    ) -> None:
        """Run a job that yields as those in `reading` do, and show its progress under `source`."""
        self.reading, self.preview = source, self.preview if keep_preview else None
        self._files, self._is_opening, self._accept_when_read = None, False, False
        self._worker.start(work, on_item or self._receive, on_error)
        self.progressed.emit(0.0)
        self.changed.emit()

    def open_instead(self, extra: ExtraEdges) -> None:
        """Open files that were offered as extra edges. They are read again only if that failed."""
        if extra.alone is None:
            self.read(extra.source, extra.old)
        else:
            self.cancel()
            self._accept_when_read = False
            self._receive(extra.alone)

    def cancel(self) -> None:
        """Cancel any reading, and close the preview."""
        self.show_preview(None)

    def show_preview(self, preview: ImportPreview | None) -> None:
        self._worker.cancel()
        if not self.preview:
            self.earlier_options = []
            self.outlined.emit(None)
        self.reading, self.preview = None, preview
        if preview and isinstance(preview.outcome, Document):
            self._worker.start(reading.count_outline(preview.outcome.network), self.outlined.emit)
        else:
            self.outlined.emit(None)
        self.changed.emit()

    def update_preview(self, options: ReadOptions) -> None:
        """Read the previewed files again with other options."""
        if self.preview and options != self.preview_options:
            self.earlier_options.append(self.preview_options)
            self._read_preview(options)

    def undo_choice(self) -> None:
        if self.earlier_options:
            self._read_preview(self.earlier_options.pop())

    def _read_preview(self, options: ReadOptions) -> None:
        if self.preview:
            source = replace(self.preview.source, options=options)
            self.load(source, reading.read(source, None, False, self._offload), keep_preview=True)
            self._is_opening = True

    def accept_preview(self) -> None:
        """Open the previewed network, once it has been read with the latest options."""
        self.accepting.emit()
        if self.reading:
            self._accept_when_read = True
        elif self.preview and (document := self.preview.document):
            self._open(replace(document, source=replace(document.source, confirmed=True)))

    def _receive(self, item: float | Preview | Document | ExtraEdges | ImportedRuns) -> None:
        match item:
            case Preview():
                self._files = item
            case ExtraEdges():
                self.cancel()
                self.loaded.emit(item)
            case ImportedRuns():
                self._open(item)
            case Document(preview=Preview() as files) if self._must_show(files, item.source):
                self.show_preview(ImportPreview(item.source, files, item))
                if self._accept_when_read:
                    self.accept_preview()
            case Document():
                self._open(item)
            case _:
                self.progressed.emit(item)

    def _must_show(self, files: Preview, source: Source) -> bool:
        has_doubts = files.questions and not source.confirmed
        return bool(self.preview or has_doubts or files.refusal())

    def _open(self, result: Document | ImportedRuns) -> None:
        self.reading = self.preview = None
        self.loaded.emit(result)
        self.changed.emit()

    def _fail(self, error: Exception, on_weight_error: Actions | None = None) -> None:
        source, files, self.reading = self.reading, self._files, None
        actions = dict(on_weight_error or {}) if isinstance(error, WeightError) else {}
        files = files or (self.preview.files if self.preview else None)
        if source and files and isinstance(error, NodeloomError):
            preview = ImportPreview(source, files, error)
            if self.preview or preview.n_blocking:
                self.show_preview(preview)
                return
            actions["Choose columns…"] = partial(self.show_preview, preview)
        if isinstance(error, AmbiguousError):
            self.notified.emit(Notice(f"{error.doubt} {_HOW_TO_SETTLE}", True))
        else:
            self.notified.emit(error_notice(error, actions))
        self.changed.emit()


class RecentFiles(QObject):
    """The recent sources with their read options. `QSettings` shares them between windows."""

    changed = Signal()

    def sources(self) -> list[Source]:
        """Return the entries, the latest first."""
        try:
            return [
                Source(
                    tuple(map(Path, entry["paths"])),
                    entry["labels"] and Path(entry["labels"]),
                    ReadOptions(**entry["options"]),
                    entry["confirmed"],
                )
                for entry in json.loads(str(QSettings().value("recent", "[]")))
            ]
        # Another release may have written options that this one lacks.
        except (ValueError, TypeError, KeyError, SettingsError):
            return []

    def add(self, source: Source) -> None:
        if paths := tuple(path.absolute() for path in source.paths):
            labels = source.labels and source.labels.absolute()
            others = [other for other in self.sources() if other.origin != paths]
            self._store([replace(source, origin=paths, labels=labels), *others])

    def clear(self) -> None:
        self._store([])

    def _store(self, sources: list[Source]) -> None:
        entries = [
            {
                "paths": source.paths,
                "labels": source.labels,
                "options": source.options.to_dict(),
                "confirmed": source.confirmed,
            }
            for source in sources[:_MAX_RECENT]
        ]
        QSettings().setValue("recent", json.dumps(entries, default=str))
        self.changed.emit()
