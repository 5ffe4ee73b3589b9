"""A relation's own space: the vectors as a model sees them when it scores that relation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Floats
from nodeloom.errors import SettingsError
from nodeloom.linking.schema import Schema
from nodeloom.models.registry import MODELS, find_model
from nodeloom.network.network import Network
from nodeloom.projection.frames import Frame, Umap, project
from nodeloom.projection.whole import completed
from nodeloom.record import RunRecord


@dataclass(frozen=True, eq=False)
class Space:
    """`frame` has every node. Only those that `take_part` moved."""

    relation: int
    frame: Frame
    take_part: NDArray[np.bool_]


def space_vectors(network: Network, record: RunRecord, relation: int) -> Floats:
    model = find_model(record.model)
    if model.relation_space is None:
        others = ", ".join(name for name, each in MODELS.items() if each.relation_space)
        raise SettingsError(f"{model.title} has no space for each relation. Train one of {others}.")
    return model.relation_space(record.trained(network), relation)


def map_space(
    network: Network,
    record: RunRecord,
    relation: int,
    start: Frame | None,
    umap: Umap | None,
    threads: int,
) -> Space:
    """Lay out the types that the relation joins, starting from a map of the node space."""
    vectors = space_vectors(network, record, relation)
    start = (
        completed(start, vectors, threads) if start else project(vectors, None, None, True, threads)
    )
    take_part = Schema(network).takes_part(relation)
    moved, positions = take_part[start.nodes], start.positions.copy()
    method = start.method
    if moved.any():
        nodes = start.nodes[moved]
        own = project(vectors[nodes], start, umap, True, threads, start.settings, nodes=nodes)
        positions[moved], method = own.positions, own.method
    return Space(relation, Frame(start.nodes, positions, method, start.settings), take_part)
