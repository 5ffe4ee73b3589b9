"""Reading networks off the GUI thread, and holding one whose meaning the user is to confirm."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.errors import NodeloomError, OnlyNodesError, WeightError
from nodeloom.network.network import Network
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.preview import Preview
from nodeloom.record import RunRecord
from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.job import Job, Work, cancel_jobs, report
from nodeloom_resources.examples import Example


@dataclass(frozen=True)
class Held:
    """A network that no files give any more, because it is a project's or has grown."""

    title: str
    network: Network


@dataclass(frozen=True)
class Source:
    """Where a network comes from, and how to read it. A `confirmed` one raises no questions."""

    origin: tuple[Path, ...] | Example | Held
    labels: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    confirmed: bool = False

    @property
    def title(self) -> str:
        origin = self.origin
        return origin[0].absolute().name if isinstance(origin, tuple) else origin.title


@dataclass(frozen=True)
class Opened:
    """`preview` is of the main table, if there is one. `runs` came with the file `project`."""

    source: Source
    network: Network
    preview: Preview | None = None
    project: Path | None = None
    runs: tuple[RunRecord, ...] = ()

    @property
    def again(self) -> Source:
        """What gives this network once more, to add labels to."""
        held = self.project or isinstance(self.source.origin, Held)
        return Source(Held(self.title, self.network)) if held else self.source

    @property
    def title(self) -> str:
        """The name of the main table, or else of what the user chose."""
        origin = self.source.origin
        several = self.preview and isinstance(origin, tuple) and len(origin) > 1
        return self.preview.source if several and self.preview else self.source.title


@dataclass(frozen=True)
class Draft:
    """A table on show, and the network that `source` makes of it, or the reason why none."""

    source: Source
    preview: Preview
    outcome: Opened | NodeloomError


@dataclass(frozen=True)
class More:
    """Files that add to the open network. Unless `asked` to add, the user may mean to open them."""

    source: Source
    old: Network
    grown: Network
    n_shared: int
    asked: bool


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
        self._start(source, _read(source, network, may_add), labelled)

    def read_more(self, paths: tuple[Path, ...], network: Network) -> None:
        """Read files as more edges of `network`."""
        self.draft = None
        self._start(Source(paths), _read_more(paths, network), None)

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
            self._start(source, _read(source), None)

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


def _read_more(paths: tuple[Path, ...], old: Network) -> Work:
    yield _more(paths, old, asked=True)


def _more(paths: tuple[Path, ...], old: Network, asked: bool) -> More:
    from nodeloom.readers.files import read_files
    from nodeloom.readers.growing import joined, options_for_more

    def watch(item: float | Preview) -> None:
        if not isinstance(item, Preview):
            report(item)

    more = read_files(paths, None, options_for_more(old), old, watch)
    grown = joined(old, more)
    return More(Source(paths), old, grown, old.n_nodes + more.n_nodes - grown.n_nodes, asked)


def _read(source: Source, beside: Network | None = None, may_add: bool = False) -> Work:
    # Imported here, on the job's thread, to keep polars off the way to the first window.
    from nodeloom.project.sources import is_project, open_files

    origin = source.origin
    if may_add and beside and isinstance(origin, tuple) and not is_project(origin[0]):
        # Files that do not fit the open network are another one, and are read as such below.
        with suppress(NodeloomError):
            more = _more(origin, beside, asked=False)
            if more.n_shared and more.grown.n_nodes > beside.n_nodes:
                yield more
                return
    if isinstance(origin, Example):
        from nodeloom.readers.objects import read_objects

        yield Opened(source, read_objects([origin.graph()], source.labels, source.options))
    elif isinstance(origin, Held):
        from nodeloom.readers.known import with_labels

        labels = source.labels
        yield Opened(
            source, with_labels(origin.network, labels, None) if labels else origin.network
        )
    else:
        project = open_files(origin, source.labels, source.options, beside, report)
        path = origin[0].absolute() if is_project(origin[0]) else None
        yield Opened(source, project.network, None, path, tuple(project.runs))
