"""The loader's jobs. They import the readers on their own thread, so the window opens sooner."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from nodeloom.errors import AmbiguousError, NodeloomError, OnlyNodesError
from nodeloom.network.adjacency import degrees
from nodeloom.network.network import Network
from nodeloom.project.data import is_project
from nodeloom.project.project import Project, open_files
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview
from nodeloom.runs.imported import import_run
from nodeloom.runs.record import Offload
from nodeloom_app.state.document import Document, ExtraEdges, ImportedRuns, Source
from nodeloom_app.state.files.outline import outline
from nodeloom_app.workers.worker import Work, report
from nodeloom_resources.examples import Example


@dataclass(frozen=True)
class VectorFiles:
    """Some of a source's files hold `vectors`. Nothing has been read yet."""

    vectors: tuple[Path, ...]
    others: tuple[Path, ...]


def read(source: Source, beside: Network | None, may_add: bool, offload: Offload) -> Work:
    """Yield progress and any `Preview`, then a `Document`, `ExtraEdges` or `VectorFiles`."""
    from nodeloom.readers.read import read_network

    if isinstance(example := source.origin, Example):
        options = replace(source.options, kind=example.kind)
        network = read_network([example.graph()], source.labels or example.labels(), options)
        yield Document(source, Project(network))
    elif files := _find_vector_files(source.paths):
        yield files
    elif may_add and beside and not is_project(source.paths[0]):
        yield _open_or_extend(source, beside, offload)
    else:
        yield _open(source, beside, offload)


def read_labels(document: Document, source: Source) -> Work:
    """Label the document's nodes from `source.labels`, adding none, so that its runs still fit."""
    from nodeloom.readers.supplementary.merge import with_labels

    assert source.labels
    network = with_labels(document.network, source.labels, None)
    yield replace(
        document, source=replace(source, confirmed=True), project=Project(network), path=None
    )


def read_extra_edges(paths: tuple[Path, ...], old: Network, **overrides: Any) -> Work:
    yield _extend(paths, old, _read_like(paths, old, **overrides), requested=True)


def read_vectors(source: Source, onto: Network | None, offload: Offload) -> Work:
    """Make a run of each file, and yield `ImportedRuns`.

    With no network to import `onto`, yield a `Document` of the first file's nodes instead.
    """
    from nodeloom.readers.supplementary.merge import with_labels
    from nodeloom.readers.vectors.files import vectors_path

    # The two files of a Projector pair are one run.
    paths = tuple(dict.fromkeys(map(vectors_path, source.paths)))
    network, runs = onto, []
    for path in paths:
        network, record = import_run(path, network)
        runs.append(offload(record))
        yield len(runs) / len(paths)
    assert network
    if onto:
        yield ImportedRuns(paths, onto, tuple(runs))
    else:
        network = with_labels(network, source.labels, None) if source.labels else network
        yield Document(replace(source, origin=paths), Project(network, runs), is_vectors_only=True)


def count_outline(network: Network) -> Work:
    yield outline(network)


def _find_vector_files(paths: tuple[Path, ...]) -> VectorFiles | None:
    from nodeloom.readers.vectors.files import is_vector_file

    vectors = tuple(filter(is_vector_file, paths))
    others = tuple(path for path in paths if path not in vectors)
    return VectorFiles(vectors, others) if vectors else None


def _open(source: Source, beside: Network | None, offload: Offload) -> Document:
    """Read files. If a question blocks, give the likeliest reading for the import screen."""
    paths, previews = source.paths, list[Preview]()

    def watch(item: float | Preview) -> None:
        if isinstance(item, Preview):
            previews.append(item)
        report(item)

    def read(options: ReadOptions, watch: Callable[[float | Preview], None]) -> Project:
        return open_files(paths, source.labels, options, beside, watch, offload)

    project = None
    try:
        project = read(source.options, watch)
    except AmbiguousError:
        if not previews:
            raise
    # Outside the handler, whose traceback keeps the first reading's tables alive.
    project = project or read(previews[-1].stated(source.options), _report_progress)
    preview = previews[-1] if previews else None
    # Fill the cache: every panel asks for the degrees at once, while the window draws.
    degrees(project.network)
    return Document(source, project, preview, paths[0].absolute() if is_project(paths[0]) else None)


def _report_progress(item: float | Preview) -> None:
    if not isinstance(item, Preview):
        report(item)


def _open_or_extend(source: Source, old: Network, offload: Offload) -> Document | ExtraEdges:
    """Read files as a network. If it has both nodes of `old` and new ones, offer to add it.

    The files are read a second time only if `old` was read with options that may change the ids.
    """
    from nodeloom.readers.supplementary.options import has_chosen_columns, is_read_like, shares_ids

    def offer(read: Callable[[], Network]) -> ExtraEdges | None:
        # Files that do not fit the open network are a network of their own.
        with suppress(NodeloomError):
            extra = _extend(source.paths, old, read(), requested=False)
            return extra if extra.n_shared and extra.grown.n_nodes > old.n_nodes else None
        return None

    reread = partial(_read_like, source.paths, old)
    try:
        alone = _open(source, old, offload)
    except NodeloomError as error:
        are_labels = isinstance(error, OnlyNodesError) and not has_chosen_columns(old)
        if extra := None if are_labels else offer(reread):
            return extra
        raise
    if not (has_chosen_columns(old) or shares_ids(old, alone.network)):
        return alone
    is_settled = not (alone.preview and alone.preview.refusal())
    is_same = is_settled and is_read_like(old, alone.network)
    extra = offer((lambda: alone.network) if is_same else reread)
    return replace(extra, alone=alone) if extra else alone


def _read_like(paths: tuple[Path, ...], old: Network, **overrides: Any) -> Network:
    from nodeloom.readers.files import read_files
    from nodeloom.readers.supplementary.extra_edges import read_like

    def read(options: ReadOptions) -> Network:
        return read_files(paths, None, options, old, _report_progress)

    return read_like(old, read, **overrides)


def _extend(paths: tuple[Path, ...], old: Network, extra: Network, requested: bool) -> ExtraEdges:
    from nodeloom.readers.supplementary.merge import merge_into

    grown = merge_into(old, extra)
    n_shared = old.n_nodes + extra.n_nodes - grown.n_nodes
    return ExtraEdges(Source(paths), old, grown, n_shared, requested)
