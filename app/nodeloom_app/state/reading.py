"""The work of a reading job. Readers are imported on its thread, so that the window shows first."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from nodeloom.errors import NodeloomError
from nodeloom.network.network import Network
from nodeloom.readers.preview import Preview
from nodeloom_app.state.sources import Held, More, Opened, Source
from nodeloom_app.workers.job import Work, report
from nodeloom_resources.examples import Example


def read_labels(opened: Opened, path: Path) -> Work:
    """Label the nodes that are open, and add none, so that the runs still fit."""
    from nodeloom.readers.known import with_labels

    network = with_labels(opened.network, path, None)
    source = Source(Held(opened.title, network)) if opened.is_held else opened.source
    yield Opened(replace(source, labels=path), network, opened.preview)


def read_more(paths: tuple[Path, ...], old: Network, **changed: Any) -> Work:
    yield _more(paths, old, asked=True, **changed)


def _more(paths: tuple[Path, ...], old: Network, asked: bool, **changed: Any) -> More:
    from nodeloom.linking.more import read_more as read_alike
    from nodeloom.readers.files import read_files
    from nodeloom.readers.growing import joined

    def watch(item: float | Preview) -> None:
        if not isinstance(item, Preview):
            report(item)

    more = read_alike(old, lambda options: read_files(paths, None, options, old, watch), **changed)
    grown = joined(old, more)
    return More(Source(paths), old, grown, old.n_nodes + more.n_nodes - grown.n_nodes, asked)


def read(source: Source, beside: Network | None = None, may_add: bool = False) -> Work:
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
        yield Opened(source, origin.network)
    else:
        project = open_files(origin, source.labels, source.options, beside, report)
        path = origin[0].absolute() if is_project(origin[0]) else None
        yield Opened(source, project.network, None, path, tuple(project.runs))
