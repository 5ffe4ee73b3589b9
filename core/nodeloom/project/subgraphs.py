"""Writing a part of a network as a network of its own: a project or an edge list."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from nodeloom.errors import ExportError
from nodeloom.exporters.edge_list import SUFFIXES, write_edges
from nodeloom.exporters.tables import check_table_path
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.project.data import SUFFIX, ProjectData
from nodeloom.project.saving import check_project_path, save_project
from nodeloom.utils.atomic import check_writable
from nodeloom.utils.notes import Note


def check_subgraph_path(path: Path, network: Network, inputs: Sequence[Path]) -> None:
    """Raise `ExportError` unless a part can go there. Not even a project among `inputs` may."""
    check_writable(path, [*network.files, *inputs])
    if path.suffix.lower() == SUFFIX:
        check_project_path(path, network)
    elif path.suffix.lower() in SUFFIXES:
        check_table_path(path, [], network, SUFFIXES)
    else:
        endings = ", ".join((SUFFIX, *SUFFIXES))
        raise ExportError(f"{path.name} is no name for a network. End it in one of {endings}.")


def write_subgraph(
    network: Network, part: Part | None, path: Path, inputs: Sequence[Path]
) -> Generator[float, None, list[Note]]:
    """Write the part, or else the whole, yielding the fraction done. Return any notes."""
    check_subgraph_path(path, network, inputs)
    if part:
        origin = Note("filtered", f"This is a part of a larger network: {part.title}.")
        network = replace(part.for_training(network), notes=(*network.notes, origin))
    is_project = path.suffix.lower() == SUFFIX
    work = save_project(ProjectData(network), path) if is_project else write_edges(network, path)
    return (yield from work)
