"""The tables from which edges are drawn, a relation at a time, with type-constrained negatives."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nodeloom.models.triples.data import Triples, popularity
from nodeloom.network.adjacency import out_in_degrees
from nodeloom.training.alias import UNIFORM_TABLE, alias_table
from nodeloom.utils.arrays import Floats, Indices, Offsets, Weights, group_rows, run_starts

# In a pool of negatives, this entry stands for a uniform draw among all nodes of the type.
ANY_NODE = -1
# An edge is drawn at most B times more or less often than a typical one. Nodes of high degree can
# do without their light edges, so B is the relation's mean degree / 4, and at least 2.
_DEGREE_PER_BOUND, _MIN_BOUND = 4, 2.0


class SamplingConfig(NamedTuple):
    """`weights` is "draws", "distance" or "ignore". Negatives go by `popularity` ** `power`."""

    weights: str
    power: float
    within_type: bool = True


class TripleTables(NamedTuple):
    """Flat arrays to sample from. A stratum is the edges of one relation between two node types.

    The first six fields have a row for each stratum. A span is (start, size): `edge_spans` index
    `ends`, and for each end, `pool_spans` index `pools` and `type_spans` index `by_type`. A pool
    of negatives lists only the nodes with an edge in the relation, so its size does not grow with
    the number of relations. `edge_weights` and the edges' alias table are empty when unused.
    """

    relations: Offsets
    sizes: Floats
    across_types: NDArray[np.bool_]
    edge_spans: Offsets
    pool_spans: Offsets
    type_spans: Offsets
    ends: Indices
    edge_weights: Floats
    edge_keep: Floats
    edge_alias: Indices
    pools: Indices
    pool_keep: Floats
    pool_alias: Indices
    by_type: Offsets


class DegreeContext(NamedTuple):
    """What the tables of some triples need to know of the whole network.

    `degrees(relation)` returns each row's out-degree and in-degree. `mean_degrees()` returns each
    relation's mean degree, among the nodes that it links.
    """

    degrees: Callable[[int], tuple[Offsets, Offsets]]
    mean_degrees: Callable[[], Weights]

    @classmethod
    def of(cls, triples: Triples) -> Self:
        rows = group_rows(triples.relations, int(triples.relations.max()) + 1)

        def degrees(relation: int) -> tuple[Offsets, Offsets]:
            ends = triples.sources[rows[relation]], triples.targets[rows[relation]]
            return out_in_degrees(*ends, len(triples.types), triples.directed)

        return cls(degrees, lambda: _mean_degrees(triples, rows))


def triple_tables(
    triples: Triples, config: SamplingConfig, context: DegreeContext | None = None
) -> TripleTables:
    """Build the tables for at least one triple. Degrees are those of `context`, if given."""
    strata, order, offsets = _stratify(triples)
    ends = np.empty((len(triples), 2), np.int32)
    ends[:, 0], ends[:, 1] = triples.sources[order], triples.targets[order]
    edge_weights, edges = UNIFORM_TABLE.keep, UNIFORM_TABLE
    if config.weights != "ignore" and triples.weights.min() < triples.weights.max():
        bounds = None
        if config.weights == "draws":
            mean_degrees = (context or DegreeContext.of(triples)).mean_degrees()
            bounds = np.maximum(mean_degrees / _DEGREE_PER_BOUND, _MIN_BOUND)
        weights = bounded_weights(triples.weights, triples.relations, bounds)[order]
        if config.weights == "distance":
            edge_weights = np.square(weights, dtype=np.float32)
        else:
            edges = alias_table(weights, offsets)
    del order
    types = triples.types if config.within_type else np.zeros_like(triples.types)
    end_types = strata[:, 1:] * config.within_type
    pools = _negative_pools(
        context or DegreeContext.of(triples), strata[:, 0], end_types, types, config.power
    )
    pool_nodes, pool_weights = map(np.concatenate, zip(*pools, strict=True))
    pool_offsets = np.cumsum([0, *(len(nodes) for nodes, _ in pools)])
    return TripleTables(
        strata[:, 0].copy(),
        np.diff(offsets).astype(np.float32),
        strata[:, 1] != strata[:, 2],
        _spans(offsets),
        _spans(pool_offsets).reshape(-1, 2, 2),
        _spans(np.r_[0, np.cumsum(np.bincount(types))])[end_types],
        ends,
        edge_weights,
        *edges,
        pool_nodes.astype(np.int32),
        *alias_table(pool_weights, pool_offsets),
        np.argsort(types, kind="stable"),
    )


def bounded_weights(weights: Weights, relations: Indices, bounds: Weights | None = None) -> Weights:
    """Squash positive weights into [1 / B, B], with each relation's geometric mean at 1.

    `bounds` has each relation's B, which is 2 by default.

    >>> bounded_weights(np.array([1, 1e3, 1e6, 7]), np.array([0, 0, 0, 1])).round(3).tolist()
    [0.5, 1.0, 2.0, 1.0]
    """
    logs = np.log(weights)
    logs -= (np.bincount(relations, logs) / np.bincount(relations).clip(1))[relations]
    limits = np.log(_MIN_BOUND) if bounds is None else np.log(bounds, dtype=np.float32)[relations]
    logs /= np.maximum(limits, 1)
    np.tanh(logs, out=logs)
    logs *= limits
    bounded: Weights = np.exp(logs, out=logs)
    return bounded


def _mean_degrees(triples: Triples, by_relation: list[Offsets]) -> Weights:
    mean_degrees, last_seen = [], np.empty(len(triples.types), np.int64)
    for rows in by_relation:
        ends = np.r_[triples.sources[rows], triples.targets[rows]]
        # Counts the distinct nodes in time linear in the relation's size.
        positions = last_seen[ends] = np.arange(len(ends))
        n_nodes = int(np.count_nonzero(last_seen[ends] == positions))
        mean_degrees.append(len(ends) / max(n_nodes, 1))
    return np.array(mean_degrees)


def _stratify(triples: Triples) -> tuple[Offsets, Offsets, Offsets]:
    """Return each stratum's relation and two types, the triples' order by stratum, and offsets."""
    n_types = int(triples.types.max()) + 1
    shape = int(triples.relations.max()) + 1, n_types, n_types
    # A narrow dtype saves memory, and lets numpy use a radix sort.
    keys = triples.relations.astype(np.min_scalar_type(math.prod(shape)))
    for nodes in (triples.sources, triples.targets):
        keys = keys * n_types + triples.types.astype(keys.dtype)[nodes]
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = run_starts(keys)
    return np.stack(np.unravel_index(keys[starts], shape), axis=1), order, np.r_[starts, len(keys)]


def _negative_pools(
    context: DegreeContext, relations: Offsets, end_types: Offsets, types: Indices, power: float
) -> list[tuple[Offsets, Weights]]:
    """Return the nodes and weights for each end of each stratum.

    `ANY_NODE` has the weight that every node gets at degree zero, and linked nodes have the excess.
    """
    pools, base, type_sizes = [], popularity(0) ** power, np.bincount(types)
    for relation in np.unique(relations):
        degrees = context.degrees(relation)
        linked = list(map(np.flatnonzero, degrees))
        for pair in end_types[relations == relation]:
            for end, code in enumerate(pair):
                nodes = linked[end][types[linked[end]] == code]
                excess = popularity(degrees[end][nodes]) ** power - base
                pools.append((np.r_[ANY_NODE, nodes], np.r_[base * type_sizes[code], excess]))
    return pools


def _spans(offsets: Offsets) -> Offsets:
    return np.stack([offsets[:-1], np.diff(offsets)], axis=1)
