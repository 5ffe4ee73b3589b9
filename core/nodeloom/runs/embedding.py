"""Node vectors together with their network: lookup, maps, predictions and export."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import ExportError, SettingsError
from nodeloom.exporters.export import Export
from nodeloom.exporters.formats import FORMATS
from nodeloom.exporters.overwriting import force_overwrite
from nodeloom.exporters.relations import relation_network
from nodeloom.models.base import TrainedModel
from nodeloom.models.evidence import Evidence, evidence_of, warn_no_evidence
from nodeloom.models.provenance import Provenance
from nodeloom.models.registry import MODELS, find_model
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.network.part import Part
from nodeloom.network.subgraph import induced_subgraph
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.clusters import Clusters, locate_clusters
from nodeloom.projection.layout import Layout, complete_layout, compute_layout
from nodeloom.projection.refinement import refine_layout
from nodeloom.projection.settings import MapSettings
from nodeloom.projection.umap_layout import umap_layout
from nodeloom.utils.arrays import Floats, Indices, Parameters
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import Task, reporting, run_to_end
from nodeloom.utils.text import count, excerpt, first_few

# Imported where they are used, because they load polars or scipy.
if TYPE_CHECKING:
    import pandas
    import polars

    from nodeloom.classification.explain import LabelReasons
    from nodeloom.classification.predict import LabelPredictions
    from nodeloom.link_prediction.base import Find, Predictor, ScoredCandidates
    from nodeloom.projection.trust import Trust


@dataclass(frozen=True)
class VectorOrigin:
    """The vectors that a run was imported or warm-started from.

    `name` is a file's name or a short description, and `checksum` the CRC-32 of the matched
    vectors. `fingerprint` recognises the file, so that an export does not overwrite it.
    """

    name: str
    checksum: int
    fingerprint: str | None = None


@dataclass(frozen=True, eq=False)
class Embedding:
    """Row `i` of `vectors` belongs to `ids[i]`. `frame` is their map, if one was made.

    `parameters` include those that the model's link scorer reads. `link_vectors` are the run's own
    vectors, where `vectors` are their projection into a relation's space. The other keyword fields
    are as in `RunRecord`.
    """

    network: Network
    vectors: Floats
    frame: Layout | None = None
    provenance: Provenance | None = None
    _: KW_ONLY
    parameters: Parameters = field(default_factory=dict, repr=False)
    link_vectors: Floats | None = field(default=None, repr=False)
    chosen: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    origin: VectorOrigin | None = None
    hierarchy: Hierarchy | None = field(default=None, repr=False)
    _label_cache: "list[LabelPredictions]" = field(default_factory=list, init=False, repr=False)

    @cached_property
    def ids(self) -> list[str]:
        """Each node's id, or `TYPE:ID` where nodes have types."""
        return list(self.network.nodes.names())

    @property
    def has_vector(self) -> NDArray[np.bool_] | None:
        """Marks the nodes that have a vector, or is None if all do. The other rows are zero."""
        return self.provenance.has_vector if self.provenance else None

    @property
    def part(self) -> Part | None:
        """The part of the network that the vectors were trained on, unless that was all of it."""
        return self.provenance.seen.part if self.provenance else None

    @cached_property
    def trained_network(self) -> Network:
        """The network with all its nodes, and without the edges outside any `part`."""
        return self.part.on_all_nodes(self.network) if self.part else self.network

    @cached_property
    def evidence(self) -> Evidence:
        """Which nodes the vectors say anything about, and why not for the others."""
        return evidence_of(self.network, self.provenance)

    def __getitem__(self, node: object) -> Floats:
        """Return the vector of the node whose id is `str(node)`."""
        vector: Floats = self.vectors[self._row_by_id[str(node)]]
        return vector

    # Without these two, Python would try the ids 0, 1, 2, ... through `__getitem__`.
    def __contains__(self, node: object) -> bool:
        return str(node) in self._row_by_id

    def __iter__(self) -> Iterator[str]:
        return iter(self._row_by_id)

    @cached_property
    def _row_by_id(self) -> dict[str, int]:
        mask = self.has_vector
        return {name: row for row, name in enumerate(self.ids) if mask is None or mask[row]}

    @cached_property
    def positions(self) -> Floats:
        """Where each node lies on the map, `(n_nodes, 2)`. Without a `frame`, UMAP makes one."""
        return self._layout.by_node(len(self.vectors))

    @cached_property
    def clusters(self) -> Clusters:
        """Nested groups of similar vectors, each with a short name and a position on the map."""
        return run_to_end(self._locate_clusters())

    def with_clusters(self, clusters: Clusters | None) -> Self:
        """Return a copy that need not find its `clusters`, if they are known already."""
        copy = replace(self)
        if clusters:
            vars(copy)["clusters"] = clusters
        return copy

    def _locate_clusters(self) -> Task[Clusters]:
        layout = self._layout
        hierarchy = yield from self.find_hierarchy(layout.settings.resolution, usable_cores())
        return (yield from locate_clusters(hierarchy, self.network, layout))

    def find_hierarchy(self, resolution: float, threads: int) -> Task[Hierarchy]:
        """Find the members of `clusters`, unless the run has kept some of this resolution."""
        from nodeloom.projection.cluster_search import completed, find_hierarchy

        links, components = self.trained_network.links, self.evidence.components
        if self.hierarchy and self.hierarchy.resolution == resolution:
            return completed(self.hierarchy, self.vectors, threads, self.has_vector, components)
        model = MODELS.get(self.provenance.model) if self.provenance else None
        # Roles, imported vectors and a relation's space need not put linked nodes close together.
        follows_edges = model and not model.structural and self.link_vectors is None
        edges = links if follows_edges and isinstance(links, Edges) else None
        return find_hierarchy(self.vectors, threads, self.has_vector, components, edges, resolution)

    def write_map(
        self, path: Path, positions: Floats | None = None
    ) -> Generator[float, None, list[Note]]:
        """Write each node's position and cluster as a table, yielding the fraction done.

        Other `positions` may stand in for the map's own, such as those in a relation's space.
        """
        from nodeloom.exporters.tables import check_table_path, write_positions

        check_table_path(path, self.network.files, self.network)
        clusters = yield from self._exported_clusters()
        positions = self.positions if positions is None else positions
        return (yield from write_positions(self.network, positions, path, clusters.of_nodes))

    def _exported_clusters(self) -> Generator[float, None, Clusters]:
        """Return `clusters`, in a way that can be cancelled."""
        if "clusters" not in vars(self):
            vars(self)["clusters"] = yield from reporting(self._locate_clusters(), 0.0)
        return self.clusters

    @cached_property
    def trust(self) -> "Trust":
        """The fraction of nearest neighbours that the map keeps, overall and for each node."""
        from nodeloom.projection.trust import measure_trust

        return run_to_end(measure_trust(self.vectors, self._layout, usable_cores()))

    def mapped(self, **settings: object) -> Self:
        """Return the embedding with a `frame` of every node, made with these `MapSettings`.

        With no settings, or with those of the map that it has, that map is kept.
        """
        chosen, old = MapSettings.parse(settings), self.frame
        if old and "resolution" in settings:
            # It moves no node, so it alone is no reason for another map.
            kept = old.settings.model_copy(update={"resolution": chosen.resolution})
            if len(settings) == 1 or (kept, old.method.lower()) == (chosen, chosen.method):
                return replace(self, frame=replace(self._layout, settings=kept))
        if not settings or (old and (old.settings, old.method.lower()) == (chosen, chosen.method)):
            return replace(self, frame=self._layout)
        return replace(self, frame=self._new_layout(chosen))

    @cached_property
    def _layout(self) -> Layout:
        """A layout of every node that has a vector."""
        if self.frame is None:
            return self._new_layout(MapSettings())
        return complete_layout(self.frame, self.vectors, usable_cores(), has_vector=self.has_vector)

    def _new_layout(self, settings: MapSettings) -> Layout:
        vectors, threads, mask = self.vectors, usable_cores(), self.has_vector
        first = compute_layout(
            vectors, self.frame, umap_layout, True, threads, settings, fresh=True, has_vector=mask
        )
        return run_to_end(refine_layout(first, vectors, threads))

    def predict(
        self,
        nodes: object = None,
        relation: str | None = None,
        top: int = 10,
        find: "Find" = "tails",
        explain: bool = False,
    ) -> "polars.DataFrame":
        """List the likeliest missing links of a node, of a list of nodes, or else of all.

        `find="heads"` lists links to the nodes, and `"relations"` those between two. In a
        hypergraph, the nodes are members of one hyperedge, which is completed. `explain` adds the
        evidence, as the column `why`.
        """
        links = run_to_end(self.predictor.predict(nodes, relation, top, find, explain))
        links.warn()
        return links.table

    def score(
        self, candidates: Any, relation: str | None = None, **options: Any
    ) -> "ScoredCandidates":
        """Score each row of a file or a data frame, which is read like the network's own table."""
        return run_to_end(self.predictor.score(candidates, relation, **options))

    @cached_property
    def predictor(self) -> "Predictor":
        """Does the work of `predict` and `score`, with progress and notes."""
        from nodeloom.link_prediction.predictor import make_predictor

        return make_predictor(self.network, self._own_vectors, self.provenance, self.parameters)

    def relation_vectors(self) -> "Embedding":
        """Return the relations' parameters, as an embedding whose ids are the relations' names."""
        provenance = self.provenance
        model = MODELS.get(provenance.model) if provenance else None
        if not (provenance and model and model.relation_vectors):
            having = ", ".join(name for name, other in MODELS.items() if other.relation_vectors)
            raise ExportError(f"This run has no relation vectors. These models have: {having}.")
        trained = self.trained_model()
        network = relation_network(trained.network)
        return Embedding(network, model.relation_vectors(trained), origin=self.origin)

    def trained_model(self) -> TrainedModel:
        """Return the input of the model's relation spaces. For a part, that is its subgraph."""
        assert self.provenance
        settings = find_model(self.provenance.model).settings.parse(self.provenance.settings)
        network, vectors = self.network, self._own_vectors
        if part := self.part:
            network, vectors = part.for_training(network), vectors[part.rows]
        return TrainedModel(network, settings, vectors, self.parameters)

    @property
    def _own_vectors(self) -> Floats:
        return self.vectors if self.link_vectors is None else self.link_vectors

    def predict_labels(self) -> dict[str, tuple[str, float]]:
        """Return the likeliest class of each node that has none, with its confidence.

        Nodes that no label reaches are left out, with a `NoEvidenceWarning`.
        """
        found = run_to_end(self.classify_unlabelled())
        warn_no_evidence(found.notes(self.network.nodes))
        guesses = zip(found.classes.texts(), found.confidence.tolist(), strict=True)
        return {self.ids[row]: guess for row, guess in zip(found.nodes, guesses, strict=True)}

    def explain_label(self, node: object) -> "LabelReasons":
        """Return the labelled nodes and the features behind a node's predicted label."""
        from nodeloom.classification.explain import explain_label
        from nodeloom.network.lookup import find_nodes

        row, found = (
            int(find_nodes(self.network, [node])[0]),
            run_to_end(self.classify_unlabelled()),
        )
        if (label := found.label(row)) is None:
            why = found.text(row) or "it has one"
            raise SettingsError(f"No label is predicted for {excerpt(str(node))}: {why}.")
        return explain_label(self.network, self.vectors, self.provenance, row, label)

    def classify_unlabelled(self) -> "Task[LabelPredictions]":
        """Do the work of `predict_labels` as a task that can be cancelled. It is cached."""
        from nodeloom.classification.predict import predict_unlabelled

        if not self._label_cache:
            found = yield from predict_unlabelled(self.network, self.vectors, self.provenance)
            self._label_cache.append(found)
        return self._label_cache[0]

    def export(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        predictions: bool = True,
        force: bool = False,
    ) -> list[Note]:
        """Write the vectors in `format`, or else as the extension says, and return any notes."""
        with force_overwrite(force):
            return run_to_end(self.write(Path(path), format, predictions)).notes

    def write(
        self, path: Path, format: str | None, predictions: bool = True, rows: Indices | None = None
    ) -> Generator[float, None, Export]:
        """Export all nodes, or the sorted `rows`, yielding the fraction done.

        Nodes without a vector are left out. Closing the generator early writes nothing.
        """
        rows, notes = self._rows_with_vectors(rows)
        if rows is not None and not len(rows) and notes:
            raise ExportError("None of these nodes has a vector. Choose others.")
        network = self.trained_network
        network = network if rows is None else induced_subgraph(network, rows)
        if self.origin and self.origin.fingerprint:
            # The file that the vectors came from may look like an earlier export.
            fingerprints = (*network.fingerprints, self.origin.fingerprint)
            network = replace(network, fingerprints=fingerprints)
        export = Export(network, path, format)
        spec = FORMATS[export.format]
        index = slice(None) if rows is None else rows
        # Plain vectors do not wait for clusters, unless the user has worked on those.
        has_clusters = spec.needs_map or bool(spec.has_attributes and self.hierarchy)
        clusters = (yield from self._exported_clusters()) if has_clusters else None
        found, keys = None, ["cluster"] * has_clusters
        if predictions and spec.has_attributes and self.network.nodes.partly_labelled:
            # The classifier also learns from the labels outside `rows`.
            found = yield from reporting(self.classify_unlabelled(), 0.0)
            keys += ["prediction", "confidence"]
        nodes = NodeColumns(self.network, found, clusters).added_to(network.nodes, keys, index)
        export = Export(replace(network, nodes=nodes), path, format)
        if found:
            notes += found.export_notes(self.network.nodes, rows, path, list(nodes.attributes)[-2:])
        positions = self.positions[index] if spec.needs_map else None
        components = self.evidence.components[index] if spec.needs_map else None
        yield from export.write(self.vectors[index], positions, components)
        export.notes += notes
        return export

    def to_polars(self) -> "polars.DataFrame":
        """Return `id`, `type` where there are types, `v0`, `v1`, ..., then the attributes."""
        from nodeloom.exporters.objects import polars_frame

        return polars_frame(*self._nodes_with_vectors())

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the table of `to_polars`. It needs pandas, which Nodeloom does not install."""
        from nodeloom.exporters.objects import pandas_frame

        return pandas_frame(*self._nodes_with_vectors())

    def _nodes_with_vectors(self) -> tuple[Nodes, Floats]:
        rows, _ = self._rows_with_vectors(None)
        if rows is None:
            return self.network.nodes, self.vectors
        return induced_subgraph(self.network, rows).nodes, self.vectors[rows]

    def _rows_with_vectors(self, rows: Indices | None) -> tuple[Indices | None, list[Note]]:
        """Drop the rows that have no vector, with a note. None stands for all rows."""
        mask, notes = self.has_vector, []
        if self.part and rows is None:
            rows = self.part.rows
        elif mask is not None:
            rows = np.arange(len(mask), dtype=np.int32) if rows is None else rows
            if len(missing := rows[~mask[rows]]):
                names = first_few([self.ids[row] for row in missing[:4]], 3, excerpt)
                text = f"Left out {count(len(missing), 'node')} without a vector ({names})."
                notes.append(Note("nodes-without-vectors", text))
            rows = rows[mask[rows]]
        return None if rows is None or len(rows) == len(self.vectors) else rows, notes
