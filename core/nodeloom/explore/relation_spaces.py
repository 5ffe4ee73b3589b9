"""Relation-specific spaces: node vectors projected as a model does to score one relation."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom.network.schema import Schema
from nodeloom.projection.layout import Layout, UmapFunction, complete_layout, compute_layout
from nodeloom.projection.refinement import refine_layout
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Floats
from nodeloom.utils.text import excerpt


@dataclass(frozen=True, eq=False)
class RelationLayout:
    """`frame` has every node, but only those in `node_mask` lie in the relation's space."""

    relation: int
    frame: Layout
    node_mask: NDArray[np.bool_]


def relation_vectors(network: Network, record: RunRecord, relation: int) -> Floats:
    """Return all nodes' vectors in a relation's space, or refuse a run that has no such spaces."""
    model = MODELS.get(record.model)
    if model is None or model.relation_space is None:
        others = ", ".join(name for name, other in MODELS.items() if other.relation_space)
        raise SettingsError(
            f"{record.model_title} has no space for each relation. Train one of {others}."
        )
    trained = record.trained(network)
    if (part := record.part) is None:
        return model.relation_space(trained, relation)
    name, names = network.relation_names[relation], trained.network.relation_names
    if name not in names:
        raise SettingsError(
            f"The part that this run was trained on has no edge of {excerpt(name)}, so no space "
            "for it. Choose another relation or run."
        )
    return part.spread(model.relation_space(trained, names.index(name)), network.n_nodes)


def lay_out_relation(
    network: Network,
    record: RunRecord,
    relation: int,
    start: Layout | None,
    umap: UmapFunction | None,
    threads: int,
) -> Generator[float, None, RelationLayout]:
    """Lay out the node types that the relation links, initialised from the run's layout."""
    vectors = relation_vectors(network, record, relation)
    if start:
        start = complete_layout(start, vectors, threads, record.has_vector)
    else:
        start = compute_layout(vectors, None, None, True, threads, has_vector=record.has_vector)
    node_mask = Schema(network).node_mask(relation)
    moved, positions, method = node_mask[start.nodes], start.positions.copy(), start.method
    if moved.any():
        rows = start.nodes[moved]
        part = compute_layout(vectors[rows], start, umap, True, threads, start.settings, nodes=rows)
        part = yield from refine_layout(part, vectors, threads)
        positions[moved], method = part.positions, part.method
    layout = Layout(start.nodes, positions, method, start.settings)
    return RelationLayout(relation, layout, node_mask)
