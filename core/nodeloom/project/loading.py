"""Reading a project file. All of it is checked, since the kernels trust their arrays."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import ValidationError

from nodeloom.arrays import Indices, Texts
from nodeloom.errors import ProjectError, SettingsError
from nodeloom.models.base import Snapshot
from nodeloom.network.network import Categories, Edges, Hyperedges, Labels, Network, Nodes
from nodeloom.project.contents import CONTENTS, VERSION, Contents, NetworkEntry, RunEntry
from nodeloom.project.project import Project
from nodeloom.projection.frames import Frame
from nodeloom.readers.limits import MOST_PACKING, SMALL_BYTES
from nodeloom.readers.options import ReadOptions
from nodeloom.record import RunRecord, Seen
from nodeloom.training.progress import Progress

_UNREADABLE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, SyntaxError, OverflowError, SettingsError),
)


def load_project(path: Path, watch: Callable[[float], None] = lambda _: None) -> Project:
    """Return the whole project, or raise `ProjectError`. `watch` is told the share read."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise ProjectError(f"{path} cannot be opened: {error.strerror}.") from None
    archive = None
    try:
        with stream, ZipFile(stream) as zipped:
            archive = _Archive(zipped, path, watch)
            contents = archive.contents()
            network = _network(archive, contents.network)
            runs = enumerate(contents.runs, 1)
            return Project(network, [_run(archive, *each, network) for each in runs])
    except MemoryError:
        raise ProjectError(f"{path.name} does not fit in memory. Close other programs.") from None
    except _UNREADABLE:
        part = archive.part if archive else "its list of parts"
        raise _damaged(path, f"{part} is cut short or unreadable") from None


def _damaged(path: Path, fault: str) -> ProjectError:
    return ProjectError(f"{path.name} is damaged, or no project: {fault}. Open another copy.")


class _Archive:
    """Reads the parts of a project. `part` is the one that was opened last."""

    def __init__(self, zipped: ZipFile, path: Path, watch: Callable[[float], None]) -> None:
        self.path, self.part = path, CONTENTS
        self._zipped, self._watch = zipped, watch
        self._done, self._total = 0, sum(info.file_size for info in zipped.infolist()) or 1
        if self._total > max(MOST_PACKING * path.stat().st_size, SMALL_BYTES):
            raise _damaged(path, f"it unpacks to over {MOST_PACKING} times its size")

    def require(self, condition: object, fault: str = "does not fit the rest") -> None:
        if not condition:
            raise _damaged(self.path, f"{self.part} {fault}")

    def contents(self) -> Contents:
        with self._open(CONTENTS) as file:
            given = json.load(file)
        self.require(isinstance(given, dict) and given.get("format") == "nodeloom", "is not ours")
        if given.get("version", VERSION) > VERSION:
            raise ProjectError(
                f"{self.path.name} is of version {given['version']}, from a newer Nodeloom. This "
                f"one reads up to version {VERSION}. Update Nodeloom."
            )
        try:
            return Contents.model_validate(given)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise _damaged(self.path, f"{CONTENTS} has no valid {place}") from None

    def array(self, name: str, kind: DTypeLike | None, *shape: int | None) -> NDArray[Any]:
        """Read numbers, all finite. A `kind` or a length that is None is left open."""
        with self._open(f"{name}.npy") as file:
            array: NDArray[Any] = np.lib.format.read_array(file, allow_pickle=False)
            # The checksum is compared at the part's end.
            self.require(not file.read(1))
        self.require(array.dtype.kind in "biuf")
        if kind is not None:
            self.require(array.dtype.kind == np.dtype(kind).kind and array.ndim == len(shape))
            self.require(all(want in (None, n) for want, n in zip(shape, array.shape, strict=True)))
            array = np.ascontiguousarray(array, kind)
        extremes = array.min(initial=0), array.max(initial=0)
        self.require(np.isfinite(extremes).all(), "holds values that are no numbers")
        return array

    def indices(self, name: str, below: int, length: int | None = None) -> Indices:
        array = self.array(name, np.int32, length)
        self.require(not len(array) or (array.min() >= 0 and array.max() < below))
        return array

    def categories(self, name: str, names: list[str] | None, length: int) -> Categories | None:
        if names is None:
            return None
        return Categories(tuple(names), self.indices(name, len(names), length))

    def labels(
        self, folder: str, names: list[str] | None, n_nodes: int, attribute: str
    ) -> Labels | None:
        if names is None:
            return None
        nodes = self.indices(f"{folder}/nodes", n_nodes)
        self.require((np.diff(nodes) >= 0).all())
        codes = self.indices(f"{folder}/classes", len(names), len(nodes))
        return Labels(nodes, Categories(tuple(names), codes), attribute)

    def texts(self, name: str, length: int | None = None) -> Texts:
        """Read the ids, or with a `length` an attribute, in which values may be missing."""
        allowed = {str} if length is None else {str, type(None)}
        pieces = [np.empty(0, object)]
        with self._open(f"{name}.jsonl") as file:
            for values in map(json.loads, file):
                self.require(isinstance(values, list) and set(map(type, values)) <= allowed)
                pieces.append(np.array(values, object))
        self.require(length in (None, sum(map(len, pieces))))
        return np.concatenate(pieces)

    def _open(self, name: str) -> Any:
        self.part = name
        self.require(name in self._zipped.NameToInfo, "is missing")
        self._watch(self._done / self._total)
        self._done += self._zipped.getinfo(name).file_size
        return self._zipped.open(name)


def _network(archive: _Archive, entry: NetworkEntry) -> Network:
    options = ReadOptions.named(entry.read_options).chosen()
    ids = archive.texts("nodes/ids")
    n_nodes = len(ids)
    attributes = {
        name: archive.texts(f"nodes/attributes/{at}", n_nodes)
        for at, name in enumerate(entry.attributes)
    }
    labels = archive.labels("labels", entry.classes, n_nodes, entry.label_attribute or "")
    types = archive.categories("nodes/types", entry.node_types, n_nodes)

    links: Edges | Hyperedges
    weights = archive.array("links/weights", np.float64, None)
    if entry.links == "edges":
        sources = archive.indices("links/sources", n_nodes, len(weights))
        targets = archive.indices("links/targets", n_nodes, len(weights))
        relations = archive.categories("links/relations", entry.relations, len(weights))
        times = None
        if entry.times:
            timed = archive.array("links/timed", np.bool_, len(weights))
            times = np.full(len(weights), np.nan)
            times[timed] = archive.array("links/times", np.float64, int(timed.sum()))
        links = Edges(sources, targets, weights, entry.directed, relations, times)
    else:
        offsets = archive.array("links/offsets", np.int64, len(weights) + 1)
        archive.require(offsets[0] == 0 and (offsets[1:] > offsets[:-1]).all())
        members = archive.indices("links/members", n_nodes, offsets[-1])
        links = Hyperedges(offsets, members, weights, entry.directed)
    nodes, files = Nodes(ids, types, attributes, labels), (archive.path.absolute(),)
    return Network(nodes, links, entry.weighted, tuple(entry.notes), files, options, entry.roles)


def _run(archive: _Archive, number: int, entry: RunEntry, network: Network) -> RunRecord:
    n_nodes, seen = network.n_nodes, entry.seen
    folder, frame = f"runs/{number}", None
    vectors = archive.array(f"{folder}/vectors", np.float32, n_nodes, None)
    archive.require(vectors.size and all(step.done <= step.total for step in entry.history))
    parameters = {
        name: archive.array(f"{folder}/parameters/{at}", None)
        for at, name in enumerate(entry.parameters)
    }
    if entry.map:
        shown = archive.indices(f"{folder}/map/nodes", n_nodes)
        archive.require(0 < len(shown) == len(np.unique(shown)))
        positions = archive.array(f"{folder}/map/positions", np.float32, len(shown), 2)
        frame = Frame(shown, positions, entry.map)
    labels = archive.labels(f"{folder}/labels", seen.classes, seen.nodes, "")
    archive.part = f"run {number}"
    archive.require(seen.nodes <= n_nodes and seen.edges <= network.n_edges)
    links = network.links.subset(np.arange(seen.edges if seen.nodes < n_nodes else 0))
    ends = [links.sources, links.targets] if isinstance(links, Edges) else [links.members]
    archive.require(all(each.max(initial=0) < seen.nodes for each in ends))
    return RunRecord(
        entry.model,
        entry.chosen,
        entry.settings,
        entry.device,
        tuple(entry.notes),
        tuple(Progress(**vars(step)) for step in entry.history),
        Seen(seen.nodes, seen.edges, tuple(seen.attributes), labels),
        parameters,
        Snapshot(vectors, n_nodes),
        frame,
    )
