"""The library's two main functions."""

from os import PathLike
from pathlib import Path
from typing import Any

from nodeloom.embedding import Embedding
from nodeloom.network.network import Network
from nodeloom.project.sources import open_files
from nodeloom.readers.options import ReadOptions
from nodeloom.run import Run


def read(source: Any, labels: Any = None, **options: Any) -> Network:
    """Read a network from a path, a networkx graph, a data frame, a matrix, or a list of them.

    `labels` is a table of node ids and their classes, as a path or a data frame. `options` are the
    fields of `ReadOptions`.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    labels, *sources = (
        Path(each) if isinstance(each, str | PathLike) else each for each in (labels, *sources)
    )
    if isinstance(labels, Path | None) and all(isinstance(each, Path) for each in sources):
        return open_files(sources, labels, ReadOptions(**options)).network
    from nodeloom.readers.objects import read_objects

    return read_objects(sources, labels, ReadOptions(**options))


def embed(source: Any, model: str = "line", **settings: object) -> Embedding:
    """Train `model` to the end, on a network or on anything that `read` takes."""
    run = Run(source if isinstance(source, Network) else read(source), model, **settings)
    for _ in run.train():
        pass
    return run.embedding()
