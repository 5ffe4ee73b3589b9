"""The work of a reading job. Readers are imported on its thread, so that the window shows first."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nodeloom.errors import NodeloomError, OnlyNodesError
from nodeloom.network.degrees import degrees
from nodeloom.network.network import Network
from nodeloom.readers.preview import Preview
from nodeloom.record import Keep, as_it_is
from nodeloom_app.state.sources import Held, More, Opened, Source
from nodeloom_app.workers.job import Work, report
from nodeloom_resources.examples import Example


def read_labels(opened: Opened, path: Path) -> Work:
    """Label the nodes that are open, and add none, so that the runs still fit."""
    from nodeloom.readers.known import with_labels

    network = with_labels(opened.network, path, None)
    source = Source(Held(opened.title, network)) if opened.is_held else opened.source
    yield Opened(replace(source, labels=path), network, opened.preview, edited=opened.edited)


def read_more(paths: tuple[Path, ...], old: Network, **changed: Any) -> Work:
    yield _more(paths, old, _read_alike(paths, old, **changed), asked=True)


def read(
    source: Source,
    beside: Network | None = None,
    may_add: bool = False,
    keep: Keep = as_it_is,
) -> Work:
    from nodeloom.project.sources import is_project

    origin = source.origin
    if isinstance(origin, Example):
        from nodeloom.readers.objects import read_objects

        options = replace(source.options, kind=origin.kind)
        yield Opened(
            source, read_objects([origin.graph()], source.labels or origin.labels(), options)
        )
    elif isinstance(origin, Held):
        yield Opened(source, origin.network)
    elif may_add and beside and not is_project(origin[0]):
        yield _another_or_more(source, origin, beside)
    else:
        yield _open(source, origin, beside, keep)


def _open(
    source: Source, paths: tuple[Path, ...], beside: Network | None, keep: Keep = as_it_is
) -> Opened:
    from nodeloom.project.sources import is_project, open_files

    project = open_files(paths, source.labels, source.options, beside, report, keep)
    # Every panel asks for these at once, and would each count them while the window draws.
    degrees(project.network)
    path = paths[0].absolute() if is_project(paths[0]) else None
    return Opened(source, project.network, None, path, tuple(project.runs))


def _another_or_more(source: Source, paths: tuple[Path, ...], old: Network) -> Opened | More:
    """Read files as a network, and again only if `old` was read in a way that may find more."""
    from nodeloom.readers.overlap import has_chosen_columns, reads_alike, shares_ids

    def offer(read: Callable[[], Network]) -> More | None:
        # Files that do not fit the open network are another one.
        with suppress(NodeloomError):
            more = _more(paths, old, read(), asked=False)
            return more if more.n_shared and more.grown.n_nodes > old.n_nodes else None
        return None

    again = partial(_read_alike, paths, old)
    try:
        alone = _open(source, paths, old)
    except NodeloomError as error:
        are_labels = isinstance(error, OnlyNodesError) and not has_chosen_columns(old)
        if more := None if are_labels else offer(again):
            return more
        raise
    if not (has_chosen_columns(old) or shares_ids(old, alone.network)):
        return alone
    more = offer((lambda: alone.network) if reads_alike(old, alone.network) else again)
    return replace(more, alone=alone) if more else alone


def _read_alike(paths: tuple[Path, ...], old: Network, **changed: Any) -> Network:
    from nodeloom.linking.more import read_more as read_alike
    from nodeloom.readers.files import read_files

    def watch(item: float | Preview) -> None:
        if not isinstance(item, Preview):
            report(item)

    return read_alike(old, lambda options: read_files(paths, None, options, old, watch), **changed)


def _more(paths: tuple[Path, ...], old: Network, more: Network, asked: bool) -> More:
    from nodeloom.readers.growing import joined

    grown = joined(old, more)
    return More(Source(paths), old, grown, old.n_nodes + more.n_nodes - grown.n_nodes, asked)
