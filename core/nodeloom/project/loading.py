"""Reading a project file. Every array is validated, because the kernels do not check bounds."""

import json
import math
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import ValidationError

from nodeloom.errors import ProjectError
from nodeloom.models.base import Snapshot
from nodeloom.models.provenance import TrainingScope
from nodeloom.models.registry import with_legacy_defaults
from nodeloom.network.links import Edges, Hyperedges, Repeats
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.network.part import Part
from nodeloom.project.data import READ_ERRORS, ProjectData, Revision
from nodeloom.project.deferred import Deferred, DeferredParameters, DeferredSnapshot
from nodeloom.project.schema import (
    CONTENTS,
    VERSION,
    ClustersEntry,
    Contents,
    NetworkEntry,
    RunEntry,
    ScopeEntry,
    load_notes,
)
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.layout import Layout
from nodeloom.readers.checks import MAX_PACKING, SMALL_BYTES
from nodeloom.readers.options import ReadOptions
from nodeloom.runs.record import Offload, RunRecord, keep_in_memory
from nodeloom.training.loop import Progress
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices, Parameters, Texts


def _damaged(path: Path, fault: str) -> ProjectError:
    return ProjectError(f"{path.name} is damaged, or no project: {fault}. Open another copy.")


class Archive:
    """Reads and validates a project's parts. `part` names the current one, for error messages."""

    def __init__(
        self,
        path: Path,
        sizes: Mapping[str, int],
        open_part: Callable[[str], IO[bytes]],
        watch: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.path, self.part = path, CONTENTS
        self._sizes, self._open_part, self._watch = sizes, open_part, watch
        self._done, self._total = 0, sum(sizes.values()) or 1
        # Then the arrays go to scratch files, and those of runs may wait until they are needed.
        self.is_large = scratch.is_large(sizes.get("links/sources.npy", 0) // 4)
        self.may_defer = False

    def require(self, condition: object, fault: str = "does not fit the rest") -> None:
        if not condition:
            raise _damaged(self.path, f"{self.part} {fault}")

    def contents(self) -> Contents:
        with self._open(CONTENTS) as file:
            parsed = json.load(file)
        self.require(isinstance(parsed, dict) and parsed.get("format") == "nodeloom", "is not ours")
        if parsed.get("version", VERSION) > VERSION:
            raise ProjectError(
                f"{self.path.name} is of version {parsed['version']}, from a newer Nodeloom. This "
                f"one reads up to version {VERSION}. Update Nodeloom."
            )
        try:
            return Contents.model_validate(parsed)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise _damaged(self.path, f"{CONTENTS} has no valid {place}") from None

    def array(self, name: str, dtype: DTypeLike | None, *shape: int | None) -> NDArray[Any]:
        """Read an array of finite numbers. A `dtype` or a length of None accepts any."""
        with self._open(f"{name}.npy") as file:
            if self.is_large:
                array = self._read_to_scratch(file)
            else:
                array = np.lib.format.read_array(file, allow_pickle=False)
            # zipfile verifies the checksum only at the end of the part.
            self.require(not file.read(1))
        self.require(array.dtype.kind in "biuf")
        if dtype is not None:
            self.require(array.dtype.kind == np.dtype(dtype).kind and array.ndim == len(shape))
            self.require(all(want in (None, n) for want, n in zip(shape, array.shape, strict=True)))
            array = np.ascontiguousarray(array, dtype)
        extremes = array.min(initial=0), array.max(initial=0)
        self.require(np.isfinite(extremes).all(), "holds values that are no numbers")
        scratch.release(array)
        return array

    def _read_to_scratch(self, file: IO[bytes]) -> NDArray[Any]:
        self.require(np.lib.format.read_magic(file) == (1, 0))
        shape, is_transposed, dtype = np.lib.format.read_array_header_1_0(file)
        self.require(dtype.kind in "biuf" and not is_transposed and min(shape, default=0) >= 0)
        self.require(math.prod(shape) * dtype.itemsize <= (size := self._sizes[self.part]))
        array = scratch.empty(shape, dtype)
        data = array.reshape(-1).view(np.uint8)
        for rows in scratch.row_blocks(len(data)):
            self._watch((self._done - size + rows.start) / self._total)
            block = np.frombuffer(file.read(rows.stop - rows.start), np.uint8)
            self.require(len(block) == rows.stop - rows.start, "is cut short")
            data[rows] = block
        return array

    def deferred(self, read: Callable[["Archive"], NDArray[Any]]) -> Deferred:
        """Put off reading an array until it is needed. The file stays open until then."""

        def read_later() -> NDArray[Any]:
            archive = Archive(self.path, self._sizes, self._open_part)
            with _as_project_error(self.path, lambda: archive.part):
                return read(archive)

        return Deferred(read_later)

    def indices(self, name: str, below: int, length: int | None = None) -> Indices:
        array = self.array(name, np.int32, length)
        self.require(not len(array) or (array.min() >= 0 and array.max() < below))
        scratch.release(array)
        return array

    def points(self, folder: str, n_nodes: int) -> tuple[Indices, Floats]:
        """Read the nodes of a map, and their positions."""
        nodes = self.indices(f"{folder}/nodes", n_nodes)
        self.require(len(nodes) and np.bincount(nodes).max() == 1)
        return nodes, self.array(f"{folder}/positions", np.float32, len(nodes), 2)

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
        """Read the ids, or with a `length` an attribute, whose values may be null."""
        allowed = {str} if length is None else {str, type(None)}
        pieces = [np.empty(0, object)]
        with self._open(f"{name}.jsonl") as file:
            for values in map(json.loads, file):
                self.require(isinstance(values, list) and set(map(type, values)) <= allowed)
                pieces.append(np.array(values, object))
        self.require(length in (None, sum(map(len, pieces))))
        return np.concatenate(pieces)

    def _open(self, name: str) -> IO[bytes]:
        self.part = name
        self.require(name in self._sizes, "is missing")
        self._watch(self._done / self._total)
        self._done += self._sizes[name]
        return self._open_part(name)


def load_project(
    path: Path,
    watch: Callable[[float], None] = lambda _: None,
    offload: Offload = keep_in_memory,
) -> ProjectData:
    """Load a project, or raise `ProjectError`. `watch` receives the fraction read.

    Each run passes through `offload` before the next is read.
    """
    with _open_archive(path, watch, defer=True) as (zipped, archive):
        contents = archive.contents()
        network = _read_network(archive, contents.network)
        entries = enumerate(contents.runs, 1)
        runs = [offload(read_run(archive, *entry, network)) for entry in entries]
        project = ProjectData(network, runs, filter=contents.filter)
        project.revisions[path.resolve()] = Revision.of(zipped, project)
    return project


def load_network(path: Path) -> Network:
    """Return a project's network without reading its runs, or raise `ProjectError`."""
    with _open_archive(path, lambda _: None) as (_, archive):
        return _read_network(archive, archive.contents().network)


@contextmanager
def _open_archive(
    path: Path, watch: Callable[[float], None], defer: bool = False
) -> Iterator[tuple[ZipFile, Archive]]:
    """Open a project file, and turn any read error in the block into a `ProjectError`.

    With `defer`, a large one stays open for as long as any of its arrays are yet to be read.
    """
    try:
        stream = path.open("rb")
    except OSError as error:
        raise ProjectError(f"{path} cannot be opened: {error.strerror}.") from None
    archive = None
    with (
        _as_project_error(path, lambda: archive.part if archive else "its list of parts"),
        ExitStack() as files,
    ):
        zipped = ZipFile(files.enter_context(stream))
        sizes = {info.filename: info.file_size for info in zipped.infolist()}
        if sum(sizes.values()) > max(MAX_PACKING * path.stat().st_size, SMALL_BYTES):
            raise _damaged(path, f"it unpacks to over {MAX_PACKING} times its size")
        archive = Archive(path, sizes, zipped.open, watch)
        # Windows lets no save replace a file that is open.
        archive.may_defer = defer and archive.is_large and sys.platform != "win32"
        yield zipped, archive
        if archive.may_defer:
            weakref.finalize(zipped, files.pop_all().close)


@contextmanager
def _as_project_error(path: Path, part: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise ProjectError(f"{path.name} does not fit in memory. Close other programs.") from None
    except READ_ERRORS:
        raise _damaged(path, f"{part()} is cut short or unreadable") from None


def _read_network(archive: Archive, entry: NetworkEntry) -> Network:
    options = ReadOptions.from_dict(entry.read_options).to_dict()
    ids = archive.texts("nodes/ids")
    n_nodes = len(ids)
    attributes = {
        name: archive.texts(f"nodes/attributes/{index}", n_nodes)
        for index, name in enumerate(entry.attributes)
    }
    labels = archive.labels("labels", entry.classes, n_nodes, entry.label_attribute or "")
    types = archive.categories("nodes/types", entry.node_types, n_nodes)

    links: Edges | Hyperedges
    if entry.unit_edges:
        weights = np.broadcast_to(1.0, entry.unit_edges)
    else:
        weights = archive.array("links/weights", np.float64, None)
    times = None
    if entry.times:
        timed = archive.array("links/timed", np.bool_, len(weights))
        times = scratch.expand(
            timed, archive.array("links/times", np.float64, int(timed.sum())), np.nan
        )
    repeats = _read_repeats(archive, len(weights)) if entry.repeats else None
    if entry.links == "edges":
        sources = archive.indices("links/sources", n_nodes, len(weights))
        targets = archive.indices("links/targets", n_nodes, len(weights))
        relations = archive.categories("links/relations", entry.relations, len(weights))
        kept = {
            name: archive.texts(f"links/attributes/{index}", len(weights))
            for index, name in enumerate(entry.edge_attributes)
        }
        links = Edges(sources, targets, weights, entry.directed, relations, times, repeats, kept)
    else:
        offsets = archive.array("links/offsets", np.int64, len(weights) + 1)
        archive.require(offsets[0] == 0 and (offsets[1:] > offsets[:-1]).all())
        members = archive.indices("links/members", n_nodes, offsets[-1])
        links = Hyperedges(offsets, members, weights, entry.directed, times, repeats)
    nodes, files = Nodes(ids, types, attributes, labels), (archive.path.absolute(),)
    notes, fingerprints = load_notes(entry.notes, entry.note_codes), tuple(entry.fingerprints)
    roles, recipe = entry.roles, ReadOptions.from_dict(entry.recipe).to_dict()
    return Network(nodes, links, entry.weighted, notes, files, options, roles, fingerprints, recipe)


def _read_repeats(archive: Archive, n_edges: int) -> Repeats:
    rows = archive.array("links/repeats/edges", np.int64, None)
    archive.require(rows.min(initial=0) >= 0 and rows.max(initial=-1) < n_edges)
    dtypes = {"times": np.float64, "weights": np.float64, "flipped": np.bool_}
    return Repeats(
        rows, *(archive.array(f"links/repeats/{name}", dtypes[name], len(rows)) for name in dtypes)
    )


def _read_hierarchy(archive: Archive, folder: str, entry: ClustersEntry, n_nodes: int) -> Hierarchy:
    """Nodes that were added after the last edit have no clusters yet."""
    codes = archive.array(f"{folder}/clusters", np.int32, None, None)
    archive.require(entry.level < len(codes) and 0 < codes.shape[1] <= n_nodes)
    archive.require(codes.min() >= -1 and 0 <= codes.max() < n_nodes)
    archive.require(((codes < 0) == (codes[0] < 0)).all())
    archive.require(all(np.bincount(level + 1)[1:].all() for level in codes))
    names = {(level, cluster): name for level, cluster, name in entry.names}
    return Hierarchy(tuple(codes), entry.level, entry.resolution, names, entry.edited)


def _read_part(archive: Archive, folder: str, scope: ScopeEntry, network: Network) -> Part | None:
    if (entry := scope.part) is None:
        return None
    nodes = archive.array(f"{folder}/nodes", np.bool_, scope.nodes)
    edges = archive.array(f"{folder}/edges", np.bool_, scope.edges)
    repeats = archive.array(f"{folder}/repeats", np.bool_, None) if entry.repeats else None
    archive.require(scope.nodes <= network.n_nodes and scope.edges <= network.n_edges)
    part, links = Part(nodes, edges, repeats, entry.title, entry.period), network.links
    is_inside = links.count_members(part.mask(network.n_nodes)) == links.sizes
    archive.require(edges.any() and is_inside[: len(edges)][edges].all())
    return part


def _read_snapshot(archive: Archive, folder: str, n_rows: int, part: Part | None) -> Snapshot:
    def read(archive: Archive) -> Floats:
        vectors = archive.array(f"{folder}/vectors", np.float32, None, None)
        if part and n_rows and len(vectors) == part.n_nodes:
            vectors = part.spread(vectors, n_rows)
        archive.require(len(vectors) == n_rows and (vectors.size or not n_rows))
        return vectors

    if archive.may_defer:
        return DeferredSnapshot(archive.deferred(read), n_rows)
    return Snapshot(read(archive), n_rows)


def _read_parameters(archive: Archive, folder: str, names: list[str]) -> Parameters:
    readers = {
        name: partial(Archive.array, name=f"{folder}/parameters/{index}", dtype=None)
        for index, name in enumerate(names)
    }
    if archive.may_defer:
        return DeferredParameters({name: archive.deferred(read) for name, read in readers.items()})
    return {name: read(archive) for name, read in readers.items()}


def read_run(
    archive: Archive, number: int, entry: RunEntry, network: Network, checkpoint: bool = False
) -> RunRecord:
    """Read the parts of run `number`. A `checkpoint` has no vectors."""
    n_nodes, scope, folder = network.n_nodes, entry.seen, f"runs/{number}"
    part = _read_part(archive, f"{folder}/part", scope, network)
    snapshot = _read_snapshot(archive, folder, 0 if checkpoint else n_nodes, part)
    archive.require(all(step.done <= step.total for step in entry.history))
    has_vector = layout = None
    if entry.partial:
        has_vector = archive.array(f"{folder}/has_vector", np.bool_, n_nodes)
        archive.require(has_vector.any())
    parameters = _read_parameters(archive, folder, entry.parameters)
    if entry.map:
        layout = Layout(*archive.points(f"{folder}/map", n_nodes), entry.map, entry.map_settings)
    frames = tuple(
        (frame.done, Layout(*archive.points(f"{folder}/frames/{index}", n_nodes), frame.map))
        for index, frame in enumerate(entry.frames)
    )
    labels = archive.labels(f"{folder}/labels", scope.classes, scope.nodes, "")
    clusters = entry.clusters
    hierarchy = _read_hierarchy(archive, folder, clusters, n_nodes) if clusters else None
    archive.part = f"run {number}"
    archive.require(scope.nodes <= n_nodes and scope.edges <= network.n_edges)
    # The edges that the run was trained on must not touch nodes that were added later.
    if scope.nodes < n_nodes:
        links = network.links.subset(np.arange(scope.edges))
        archive.require(all(nodes.max(initial=0) < scope.nodes for nodes in links.ends))
    seen = TrainingScope(scope.nodes, scope.edges, tuple(scope.attributes), labels, part)
    if part:
        given = np.ones(n_nodes, bool) if has_vector is None else has_vector
        archive.require(np.array_equal(given, part.mask(n_nodes)))
        archive.require(not labels or part.nodes[labels.nodes].all())
    return RunRecord(
        model=entry.model,
        chosen=entry.chosen,
        settings=with_legacy_defaults(entry.model, entry.settings),
        device=entry.device,
        notes=load_notes(entry.notes, entry.note_codes),
        history=tuple(Progress(**vars(step)) for step in entry.history),
        seen=seen,
        parameters=parameters,
        snapshot=snapshot,
        map=layout,
        name=entry.name,
        scores=tuple(entry.scores),
        origin=entry.origin,
        has_vector=has_vector,
        view=entry.view,
        frames=frames,
        hierarchy=hierarchy,
    )
