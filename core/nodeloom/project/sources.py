"""Loading whatever a user names: a project, a network's files, or objects in memory.

The readers load polars, and projects pydantic, so each is imported only when it is needed.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodeloom.errors import SettingsError
from nodeloom.network.network import Network
from nodeloom.project.data import ProjectData, is_project
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview

if TYPE_CHECKING:
    from nodeloom.runs.record import Offload


def load_files(
    paths: Sequence[Path],
    labels: Path | None,
    options: ReadOptions,
    beside: Network | None = None,
    watch: Callable[[float | Preview], None] = lambda _: None,
    offload: "Offload" = lambda record: record,
) -> ProjectData:
    """Load a project as `load_project` does, or read files into a project without runs."""
    projects = [path for path in paths if is_project(path)]
    if not projects:
        from nodeloom.readers.files import read_files

        return ProjectData(read_files(paths, labels, options, beside, watch))
    if len(paths) > 1:
        raise SettingsError(
            f"{projects[0].name} is a project, and holds its own network. Open it by itself, and "
            "then add any labels."
        )
    if (replace(options, label_column=None) if labels else options) != ReadOptions():
        raise SettingsError(
            f"{projects[0].name} is a project, whose network is already read. Leave out the "
            "choices for reading, or open the original files."
        )
    from nodeloom.project.loading import load_project

    project = load_project(projects[0], watch, offload)
    if labels:
        from nodeloom.readers.supplementary.merge import with_labels

        project.network = with_labels(project.network, labels, options.label_column)
    return project


def load_source(source: Any, labels: Any, options: ReadOptions) -> ProjectData:
    """Load anything that `nodeloom.read` takes."""
    sources = source if isinstance(source, list | tuple) else [source]
    labels, *sources = (
        Path(item) if isinstance(item, str | PathLike) else item for item in (labels, *sources)
    )
    if isinstance(labels, Path | None) and all(isinstance(item, Path) for item in sources):
        return load_files(sources, labels, options)
    from nodeloom.readers.read import read_network

    return ProjectData(read_network(sources, labels, options))
