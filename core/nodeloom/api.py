"""The library's two functions."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from nodeloom.embedding import Embedding
from nodeloom.errors import ReadError
from nodeloom.network.network import Network
from nodeloom.readers.files import read_files
from nodeloom.readers.graphs import read_graph
from nodeloom.readers.options import ReadOptions
from nodeloom.run import Run

if TYPE_CHECKING:
    import networkx

FilePath: TypeAlias = str | PathLike[str]
Source: TypeAlias = "FilePath | Sequence[FilePath] | networkx.Graph"


def read(source: Source, labels: FilePath | None = None, **options: Any) -> Network:
    """Read a network from a file, several files or a networkx graph.

    `labels` is a table of node ids and their classes. `options` are the fields of `ReadOptions`.
    """
    choices, label_path = ReadOptions(**options), Path(labels) if labels else None
    if isinstance(source, str | PathLike):
        source = [source]
    if isinstance(source, Sequence) and all(isinstance(path, str | PathLike) for path in source):
        return read_files([Path(path) for path in source], label_path, choices)
    if hasattr(source, "is_multigraph"):
        return read_graph(source, label_path, choices)
    raise ReadError(
        f"This {type(source).__name__} is no network. Pass a path, paths or a networkx graph."
    )


def embed(source: "Source | Network", model: str = "line", **settings: object) -> Embedding:
    """Train `model` to the end, on a network or on anything that `read` takes."""
    run = Run(source if isinstance(source, Network) else read(source), model, **settings)
    for _ in run.train():
        pass
    return run.embedding()
