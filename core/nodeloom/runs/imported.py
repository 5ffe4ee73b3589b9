"""Vectors from elsewhere, matched to a network's nodes: for imported runs and warm starts."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import ReadError
from nodeloom.exporters.overwriting import fingerprint
from nodeloom.models.provenance import IMPORTED, Provenance, TrainingScope
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom.runs.embedding import Embedding, VectorOrigin
from nodeloom.runs.record import RunRecord
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt

if TYPE_CHECKING:
    from nodeloom.readers.vectors.named import NamedVectors

VectorSource: TypeAlias = (
    str | PathLike[str] | Embedding | RunRecord | Mapping[Any, Any] | NDArray[Any]
)
# Distances and covariances square the values, and would overflow float32.
_MAX_MAGNITUDE = 1e12
_SAW_LABELS = Note(
    "vectors-saw-labels",
    "These vectors were trained with labels, so they cannot be tested on labels as they are.",
)
_SCORER_DROPPED = Note(
    "scorer-dropped",
    "Only the vectors were kept, so links are scored by cosine and not as their model does.",
)


def import_run(
    source: VectorSource, network: Network | None, ids: Iterable[object] | None = None
) -> tuple[Network, RunRecord]:
    """Make a run of vectors from elsewhere. Without a `network`, make one of their nodes too."""
    embedding = load_vectors(source, network, ids)
    provenance = source.provenance if isinstance(source, Embedding) else None
    model = MODELS.get(provenance.model) if provenance else None
    if model and (model.scorer or model.hyperedge_scorer):
        embedding = replace(embedding, notes=(*embedding.notes, _SCORER_DROPPED))
    return embedding.network, RunRecord.of(embedding)


def load_vectors(
    source: VectorSource, network: Network | None, ids: Iterable[object] | None = None
) -> Embedding:
    """Read vectors and match them to `network` by id. `ids` name the rows of an array."""
    # These load polars, which training alone does not need.
    from nodeloom.readers.vectors.files import read_vector_frame, read_vectors
    from nodeloom.readers.vectors.named import match_vectors

    if ids is not None and isinstance(source, str | PathLike | Embedding | RunRecord | Mapping):
        raise ReadError("`ids` name the rows of an array. Leave them out, or pass an array.")
    file_fingerprint, notes, saw_labels = None, list[Note](), False
    if isinstance(source, RunRecord):
        if network is None or source.snapshot.n_nodes != network.n_nodes:
            raise ReadError("That run is on another network. Pass its embedding instead.")
        source = source.embedding(network)
    if isinstance(source, str | PathLike):
        path = Path(source)
        if path.suffix.lower() == ".nodeloom":
            raise ReadError(f"{path.name} is a project. Open it, and pass one of its embeddings.")
        named, name, file_fingerprint = read_vectors(path), path.name, fingerprint(path)
    elif isinstance(source, Embedding):
        rows = slice(None) if source.has_vector is None else source.has_vector
        named, name = _named(source.vectors[rows], source), "an earlier run"
        network = network or source.network
        saw_labels = bool(source.provenance and source.provenance.seen.labels)
        notes += [_SAW_LABELS] * (
            saw_labels or any(note.code == _SAW_LABELS.code for note in source.notes)
        )
    elif isinstance(source, Mapping):
        named, name = _named(list(source.values()), source), "a dictionary"
    elif ids is None and hasattr(source, "columns"):
        named, name = read_vector_frame(source), "a data frame"
    elif ids is None and hasattr(gensim := cast(Any, source), "index_to_key"):
        named, name = _named(gensim.vectors, gensim.index_to_key), "gensim's vectors"
    else:
        named, name = _named(source, ids), "an array"
    if max(named.vectors.max(), -named.vectors.min()) > _MAX_MAGNITUDE:
        raise ReadError(f"The vectors of {name} have values beyond ±1e12. Scale them down.")
    network = network or named.nodes_only()
    matched = match_vectors(named, network)
    vectors = np.ascontiguousarray(matched.vectors)
    has_vector = None if matched.found.all() else matched.found
    # Evaluation and calibration must take supervised vectors to know all of this network's labels.
    labels_seen = network.nodes.labels if saw_labels else None
    scope = TrainingScope(network.n_nodes, network.n_edges, labels=labels_seen)
    return Embedding(
        network,
        vectors,
        provenance=Provenance(IMPORTED, {"dim": vectors.shape[1]}, scope, has_vector),
        notes=tuple(dict.fromkeys([*named.notes, *matched.notes, *notes])),
        origin=VectorOrigin(name, zlib.crc32(vectors.data), file_fingerprint),
    )


def _id_text(node: object) -> str:
    # h5py, and NumPy's dtype "S", give bytes.
    return node.decode(errors="replace") if isinstance(node, bytes) else str(node)


def _named(rows: Any, ids: Iterable[object] | None) -> "NamedVectors":
    """Validate vectors that are held in memory, and copy them."""
    from nodeloom.readers.vectors.named import NamedVectors

    names = None if ids is None else [_id_text(node) for node in ids]
    try:
        with np.errstate(over="ignore"):
            vectors = np.array(rows, np.float32)
    except (TypeError, ValueError):
        vectors = np.empty(0, np.float32)
    if vectors.ndim != 2 or not vectors.size:
        raise ReadError("The vectors must be one or more rows of numbers, all of the same length.")
    if names is not None and len(names) != len(vectors):
        raise ReadError(
            f"Got {count(len(names), 'id')} for {count(len(vectors), 'vector')}. Give one id for "
            "each row."
        )
    if len(bad := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
        which = excerpt(names[bad[0]]) if names else f"row {bad[0]}"
        raise ReadError(f"The vector of {which} has a value that is not a finite number.")
    if names and len(set(names)) < len(names):
        repeated = excerpt(Counter(names).most_common(1)[0][0])
        raise ReadError(f"The id {repeated} has several vectors. Keep one.")
    return NamedVectors(names, vectors)
