"""Writing the parts of a project file."""

import json
from collections.abc import Generator
from typing import IO, Any, TypeAlias
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from nodeloom.exporters.overwriting import fingerprint
from nodeloom.models.provenance import IMPORTED
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.project.data import SUFFIX, ProjectData, Revision
from nodeloom.project.schema import (
    CONTENTS,
    VERSION,
    ClustersEntry,
    Contents,
    FrameEntry,
    NetworkEntry,
    PartEntry,
    RunEntry,
    ScopeEntry,
    StepEntry,
    note_codes,
)
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.runs.record import RunRecord
from nodeloom.utils import scratch
from nodeloom.utils.devices import usable_cores

_Arrays: TypeAlias = dict[str, NDArray[Any]]

_TEXTS_PER_LINE = 20_000
_BLOCK_BYTES = 8 << 20


def write_project(project: ProjectData, file: IO[bytes]) -> Generator[float, None, Revision]:
    """Write the archive, yielding the fraction done, and return its revision."""
    network, arrays = _network_parts(project.network, _fingerprints(project))
    runs = [run_entry(record) for record in project.runs]
    has_new_runs = any(run.model == IMPORTED or run.partial or run.seen.part for run in runs)
    version = VERSION if has_new_runs or network.unit_edges else 1
    contents = Contents(
        format="nodeloom", version=version, network=network, runs=runs, filter=project.filter
    )

    with ZipFile(file, "w") as archive:
        # `json.dumps` would hold the GIL for the whole of long loss histories.
        archive.writestr(CONTENTS, "".join(json.JSONEncoder().iterencode(contents.model_dump())))
        # One run at a time: an offloaded run takes memory for as long as its arrays are held.
        for number, record in enumerate([None, *project.runs]):
            folder, parts = (f"runs/{number}/", run_arrays(record)) if record else ("", arrays)
            done, total = 0, sum(array.nbytes for array in parts.values()) or 1
            for name in list(parts):
                done += _write_part(archive, folder + name, parts.pop(name))
                yield (number + done / total) / (len(runs) + 1)
    return Revision.of(archive, project)


def _write_part(archive: ZipFile, name: str, array: NDArray[Any]) -> int:
    suffix, write = (".jsonl", _write_texts) if array.dtype == object else (".npy", write_array)
    with archive.open(name + suffix, "w", force_zip64=True) as file:
        write(file, array)
    scratch.release(array)
    return array.nbytes


def _network_parts(network: Network, fingerprints: list[str]) -> tuple[NetworkEntry, _Arrays]:
    nodes, links, labels = network.nodes, network.links, network.nodes.labels
    is_unit = (
        isinstance(links, Edges) and scratch.is_constant(links.weights) and links.weights[0] == 1
    )
    arrays: _Arrays = {"nodes/ids": nodes.ids} | (
        {} if is_unit else {"links/weights": links.weights}
    )
    arrays |= {f"nodes/attributes/{i}": texts for i, texts in enumerate(nodes.attributes.values())}
    if isinstance(links, Edges):
        arrays |= {"links/sources": links.sources, "links/targets": links.targets}
        arrays |= {f"links/attributes/{i}": v for i, v in enumerate(links.attributes.values())}
    else:
        arrays |= {"links/offsets": links.offsets, "links/members": links.members}
    if links.times is not None:
        # A project holds finite numbers only, so the links without a time are left out.
        timed = scratch.apply(np.isfinite, links.times)
        arrays |= {"links/timed": timed, "links/times": scratch.compress(timed, links.times)}
    if links.repeats:
        arrays |= {f"links/repeats/{name}": part for name, part in vars(links.repeats).items()}
    if labels:
        arrays["labels/nodes"] = labels.nodes

    def add_categories(part: str, categories: Categories | None) -> list[str] | None:
        if categories is None:
            return None
        arrays[part] = categories.codes
        return list(categories.names)

    entry = NetworkEntry(
        links="edges" if isinstance(links, Edges) else "hyperedges",
        directed=network.directed,
        weighted=network.weighted,
        node_types=add_categories("nodes/types", nodes.types),
        relations=add_categories("links/relations", network.relations),
        times=network.has_times,
        repeats=links.repeats is not None,
        unit_edges=network.n_edges if is_unit else None,
        attributes=list(nodes.attributes),
        classes=add_categories("labels/classes", labels.classes if labels else None),
        label_attribute=labels.attribute if labels else None,
        read_options=dict(network.options),
        recipe=dict(network.recipe),
        edge_attributes=list(links.attributes) if isinstance(links, Edges) else [],
        roles=dict(network.roles),
        fingerprints=fingerprints,
        notes=list(network.notes),
        note_codes=note_codes(network.notes),
    )
    return entry, arrays


def _fingerprints(project: ProjectData) -> list[str]:
    """Fingerprint the project's input files, so that no later export overwrites them."""
    network = project.network
    found = [fingerprint(file) for file in network.files if file.suffix.lower() != SUFFIX]
    found += [run.origin.fingerprint for run in project.runs if run.origin]
    return sorted({*network.fingerprints, *filter(None, found)})


def run_arrays(record: RunRecord) -> _Arrays:
    """Return a run's arrays by the names of their parts."""
    arrays: _Arrays = {"vectors": record.snapshot.vectors(usable_cores())}
    arrays |= {f"parameters/{i}": table for i, table in enumerate(record.parameters.values())}
    if part := record.part:
        arrays |= {"part/nodes": part.nodes, "part/edges": part.edges}
        arrays |= {} if part.repeats is None else {"part/repeats": part.repeats}
        # The other rows are zero. A checkpoint has none at all.
        arrays["vectors"] = arrays["vectors"][part.rows[: record.snapshot.n_nodes]]
    if record.has_vector is not None:
        arrays["has_vector"] = record.has_vector
    layouts = {f"frames/{i}": layout for i, (_, layout) in enumerate(record.frames)}
    for folder, layout in (layouts | ({"map": record.map} if record.map else {})).items():
        arrays |= {f"{folder}/nodes": layout.nodes, f"{folder}/positions": layout.positions}
    if record.hierarchy:
        arrays["clusters"] = np.stack(record.hierarchy.codes)
    if labels := record.seen.labels:
        arrays |= {"labels/nodes": labels.nodes, "labels/classes": labels.classes.codes}
    return arrays


def run_entry(record: RunRecord) -> RunEntry:
    scope, labels, part = record.seen, record.seen.labels, record.part
    return RunEntry(
        model=record.model,
        chosen=dict(record.chosen),
        settings=dict(record.settings),
        device=record.device,
        notes=list(record.notes),
        note_codes=note_codes(record.notes),
        history=[StepEntry(**vars(progress)) for progress in record.history],
        seen=ScopeEntry(
            nodes=scope.n_nodes,
            edges=scope.n_edges,
            attributes=list(scope.attributes),
            classes=list(labels.classes.names) if labels else None,
            part=part
            and PartEntry(title=part.title, repeats=part.repeats is not None, period=part.period),
        ),
        parameters=list(record.parameters),
        map=record.map.method if record.map else None,
        map_settings=record.map_settings,
        name=record.name,
        scores=list(record.scores),
        origin=record.origin,
        partial=record.has_vector is not None,
        view=record.view,
        frames=[FrameEntry(done=done, map=layout.method) for done, layout in record.frames],
        clusters=_clusters_entry(record.hierarchy) if record.hierarchy else None,
    )


def _clusters_entry(hierarchy: Hierarchy) -> ClustersEntry:
    return ClustersEntry(
        level=hierarchy.level,
        resolution=hierarchy.resolution,
        names=[(*key, name) for key, name in hierarchy.names.items()],
        edited=hierarchy.is_edited,
    )


def write_array(file: IO[bytes], array: NDArray[Any]) -> None:
    """Write `.npy` in blocks. NumPy would write a strided view element by element."""
    descr = np.lib.format.dtype_to_descr(array.dtype)
    header = {"descr": descr, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(file, header)
    rows = np.atleast_1d(array)
    n_rows = _BLOCK_BYTES // (rows[:1].nbytes or 1) or 1
    for start in range(0, len(rows), n_rows):
        file.write(np.ascontiguousarray(rows[start : start + n_rows]).ravel().view(np.uint8).data)


def _write_texts(file: IO[bytes], texts: NDArray[Any]) -> None:
    for start in range(0, len(texts), _TEXTS_PER_LINE):
        file.write(json.dumps(texts[start : start + _TEXTS_PER_LINE].tolist()).encode() + b"\n")
