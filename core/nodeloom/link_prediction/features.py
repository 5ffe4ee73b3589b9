"""What the ranker knows of a candidate link, and the shortlist of candidates that it ranks.

Features describe a pair or a set, whichever member asks, so one link has one score. The first
feature is always the score of the run's own model.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr
from scipy.sparse import csr_array

from nodeloom.link_prediction import features_numba as kernels
from nodeloom.link_prediction.hyperedges import score_completions
from nodeloom.link_prediction.incidence import IncidenceIndex
from nodeloom.link_prediction.paths import MAX_LENGTH, PathIndex
from nodeloom.link_prediction.rules import rules_of
from nodeloom.models.base import HyperedgeScorer, Scorer
from nodeloom.models.scorers import ScaledVectors
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, Offsets, row_dots
from nodeloom.utils.nearest import top_k

# Walks go on until they would have reached about this many nodes in a tree.
_WALK_REACH = 20_000
_MAX_WALK_LENGTH = 8
# Resource allocation, L3 and personalised PageRank each nominate candidates.
_NOMINATING = kernels.TWO_STEPS + 2, kernels.THREE_STEPS + 1, kernels.PAGERANK
# Added to each sum of walks before its logarithm.
_WALK_FLOORS = np.array([1, 1, 0.1, 0.01, 0.01, 1, 0.03, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3], np.float32)
_RULE_FLOORS = np.tile(np.array([1e-3, 1e-3, 1e-5], np.float32), MAX_LENGTH)
_POOL_SIZE = 2000
_MAX_LOW_RANK_NODES, _MAX_LOW_RANK_EDGES = 100_000, 2_000_000
# Between two node types eigenvalues come in pairs, so these ranks are even.
_RANKS, _POWER_STEPS, _ENTRY_SCALE = (16, 32, 64), 6, 5
# Sets above this size share the ranker's weights for it.
_MAX_SIZE_GROUP = 6


class Query(Protocol):
    """A link with one open place: the far end of an edge, or a further member of a hyperedge.

    `given` are the nodes in the other places. `group` selects the ranker's weights for the
    relation, or for the size of the set.
    """

    given: Indices
    group: int

    @property
    def is_known(self) -> NDArray[np.bool_]:
        """A mask of the nodes that would make no new link."""

    def model_scores(self, candidates: Indices) -> Floats:
        """Score candidates by the run's own model."""

    def nominees(self, candidates: Indices) -> list[tuple[Offsets, NDArray[Any]]]:
        """List (positions in `candidates`, their strengths) for each kind of path."""

    def pool(self) -> Indices:
        """Return a few thousand nodes that are near or popular, of any type."""

    def features(self, candidates: Indices, model_scores: Floats) -> Floats:
        """Return a row for each candidate."""


def n_groups(network: Network) -> int:
    """Return the number of values that `Query.group` can take."""
    return _MAX_SIZE_GROUP + 1 if network.kind == "hyper" else len(network.relation_names)


def suits_low_rank(network: Network) -> bool:
    """Low-rank features help between node types. They are left out where they take many seconds."""
    is_small = network.n_nodes <= _MAX_LOW_RANK_NODES and network.n_edges <= _MAX_LOW_RANK_EDGES
    return network.kind == "typed" and len(network.nodes.type_names) > 1 and is_small


def shortlist(
    query: Query, candidates: Indices, model_scores: Floats, size: int
) -> tuple[Offsets, Offsets]:
    """Return the positions of the `size` best by each kind of path, and twice that by the model.

    The second array has the best rank that each one reached. Known links take up no places,
    unless there is room for all.
    """
    is_new = ~query.is_known[candidates]
    if len(candidates) <= 3 * size:
        positions = np.flatnonzero(~np.isin(candidates, query.given))
        ranks = np.argsort(np.argsort(np.where(is_new, -model_scores, np.inf))) // 3
        return positions, ranks[positions]
    best: NDArray[Any] = top_k(
        np.where(is_new, model_scores, -np.inf), min(2 * size, int(is_new.sum()))
    )
    lists, ranks_of = [best], [np.arange(len(best)) // 2]
    for positions, strengths in query.nominees(candidates):
        kept = is_new[positions] & (strengths > 0)
        lists.append(positions[kept][top_k(strengths[kept], size)])
        ranks_of.append(np.arange(len(lists[-1])))
    ranks = np.concatenate(ranks_of)
    order = np.argsort(ranks, kind="stable")
    positions, first = np.unique(np.concatenate(lists)[order], return_index=True)
    return positions, ranks[order[first]]


class EdgeFeatures:
    """Joins a run's vectors and `scorer` with the paths of its network.

    `low_rank` adds the entries of low-rank approximations of the adjacency matrix.
    """

    def __init__(
        self, network: Network, vectors: Floats, scorer: Scorer, low_rank: bool = False
    ) -> None:
        self.rules, self.scorer = rules_of(network), scorer
        self.index = index = self.rules.index
        self.vectors = ScaledVectors(np.ascontiguousarray(vectors), 1)
        degrees = index.degrees.astype(np.float64)
        branching = max(float(degrees @ degrees) / max(len(index.ends), 1) - 1, 1.1)
        self.walk_length = min(max(round(math.log(_WALK_REACH, branching)), 4), _MAX_WALK_LENGTH)
        self.popular = lru_cache(64)(self._popular)
        self.spectrum = _spectrum(index) if low_rank else None

    def query(self, node: int, relation: int, backward: bool) -> "EdgeQuery":
        """Ask for the targets of `node`, or if `backward` for its sources."""
        return EdgeQuery(self, int(node), relation, backward)

    def model_table(self, nodes: Indices, others: Indices, relation: int, backward: bool) -> Floats:
        """Return the model's scores of `others` as each node's targets, or its sources."""
        table = self.scorer.table
        scores = table(others, nodes, relation).T if backward else table(nodes, others, relation)
        return np.require(scores, np.float32, ["C", "W"])

    def _popular(self, relation: int, backward: bool) -> Indices:
        index = self.index
        steps = index.steps == 2 * relation + backward
        arcs = steps if index.directed else index.steps // 2 == relation
        return top_k(np.bincount(index.ends[arcs], minlength=index.n_nodes) * 1.0, _POOL_SIZE)


def _spectrum(index: PathIndex) -> tuple[Floats, Floats]:
    """Return `factors` and `weights`, with A ≈ factors · diag(weights[:, i]) · factorsᵀ at rank i.

    They come from subspace iteration on D^−¼ A D^−¼, in which hubs do not take up the whole rank.
    """
    n_nodes, roots = index.n_nodes, (index.degrees.clip(1) ** 0.25).astype(np.float32)
    values = 1 / (roots.repeat(index.degrees) * roots[index.ends])
    matrix = csr_array((values, index.ends, index.offsets), shape=(n_nodes, n_nodes))
    basis = np.random.default_rng(0).standard_normal((n_nodes, _RANKS[-1] + 16), np.float32)
    for _ in range(_POWER_STEPS):
        basis = qr(matrix @ (matrix @ basis), mode="economic", check_finite=False)[0]
    eigenvalues, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    order = np.argsort(-np.abs(eigenvalues))[: _RANKS[-1]]
    weights = eigenvalues[order, None] * (np.arange(len(order))[:, None] < _RANKS)
    return (basis @ rotation[:, order]) * roots[:, None], weights


class EdgeQuery:
    """A node's walks and rules, from which the features of any candidate are read off."""

    def __init__(self, context: EdgeFeatures, node: int, relation: int, backward: bool) -> None:
        self._context, self._index = context, context.index
        self._node, self.group, self._backward = node, relation, backward
        self.given, index = np.array([node], np.int32), context.index
        self._rows, self._walks = kernels.count_walks(
            index.offsets, index.ends, index.weights, index.strengths, node, context.walk_length
        )
        self._rule_rows, self._rules = self._apply_rules()

    def _apply_rules(self) -> tuple[Indices, Floats]:
        """Return each node's row, and for each length the highest and two summed confidences."""
        rules, index = self._context.rules, self._index
        rows = np.zeros(index.n_nodes, np.int32)
        if not rules.informative:
            return rows, np.zeros((1, 0), np.float32)
        lengths = index.paths_from(self.given)[1:]
        ends = np.concatenate([paths.nodes[-1] for paths in lengths])
        rows[ends] = np.arange(1, len(ends) + 1)
        table = np.zeros((3 * len(lengths), len(ends) + 1), np.float32)
        for paths, (best, total, weighted) in zip(
            lengths, np.split(table, MAX_LENGTH), strict=True
        ):
            heads = index.step(self._node, paths.nodes[-1], self.group, self._backward)
            confidences, at = rules.confidences(paths, heads), rows[paths.nodes[-1]]
            np.maximum.at(best, at, confidences)
            np.add.at(total, at, confidences)
            np.add.at(weighted, at, confidences * paths.weights)
        return rows, table.T

    def model_scores(self, candidates: Indices) -> Floats:
        return self._context.model_table(self.given, candidates, self.group, self._backward).ravel()

    def nominees(self, candidates: Indices) -> list[tuple[Offsets, NDArray[Any]]]:
        reached = np.flatnonzero((rows := self._rows.take(candidates)) != 0)
        found = [(reached, self._walks[rows[reached], column]) for column in _NOMINATING]
        if self._rules.size:
            reached = np.flatnonzero((rows := self._rule_rows.take(candidates)) != 0)
            rules = self._rules[rows[reached]]
            found.append((reached, rules[:, ::3].sum(axis=1) + rules[:, 2::3].sum(axis=1)))
        return found

    @cached_property
    def is_known(self) -> NDArray[np.bool_]:
        mask = np.zeros(self._index.n_nodes, bool)
        mask[self._index.linked(self._node, self.group, self._backward)] = mask[self._node] = True
        return mask

    def pool(self) -> Indices:
        reached = np.flatnonzero((self._rows != 0) & ~self.is_known).astype(np.int32)
        near = [
            reached[positions[top_k(strengths, _POOL_SIZE)]]
            for positions, strengths in self.nominees(reached)
        ]
        return np.unique(np.concatenate([*near, self._context.popular(self.group, self._backward)]))

    def features(self, candidates: Indices, model_scores: Floats) -> Floats:
        index, nodes = self._index, np.full(len(candidates), self._node, np.int32)
        steps = index.step(nodes, candidates, self.group, self._backward)
        back = index.reverse(nodes, candidates, steps)
        near, far, community = kernels.compare_neighbourhoods(
            index.offsets, index.ends, self._node, candidates
        )
        asking = np.hstack([self._end(nodes, steps, back, candidates), near])
        answering = np.hstack([self._end(candidates, back, steps, nodes), far])
        # The source comes first. Without a direction, that is the end of lower degree.
        excess = index.degrees[candidates] - index.degrees[self._node]
        asks_first = np.where(excess == 0, nodes < candidates, excess > 0)
        asks_first = np.where(steps == back, asks_first, steps < back)[:, None]
        walks = self._walks[self._rows[candidates]]
        shared, degrees = walks[:, kernels.TWO_STEPS], index.degrees[[nodes, candidates]].clip(1)
        rules = self._rules[self._rule_rows[candidates]]
        vectors = self._context.vectors
        columns: list[NDArray[Any]] = [
            model_scores,
            row_dots(vectors[self.given], vectors[candidates]),
            np.sqrt(shared / degrees.min(axis=0)),
            np.sqrt(shared / degrees.max(axis=0)),
            community,
            np.log(walks + _WALK_FLOORS),
            np.log(rules + _RULE_FLOORS[: rules.shape[1]]),
            np.where(asks_first, asking, answering),
            np.where(asks_first, answering, asking),
        ]
        if self._context.spectrum:
            factors, weights = self._context.spectrum
            entries = (factors[candidates] * factors[self._node]) @ weights
            columns.append(np.arcsinh(_ENTRY_SCALE * entries))
        return np.column_stack(columns).astype(np.float32)

    def _end(self, nodes: Indices, steps: Any, back: Any, others: Indices) -> NDArray[Any]:
        """Describe one end of each pair: its degrees, and how like its neighbours the other is."""
        index, vectors = self._index, self._context.vectors
        (starts, stops), opposite = index.arcs(nodes, steps), index.arcs(nodes, back)
        cosines = kernels.neighbour_cosines(
            vectors.raw, vectors.centre, vectors.scales, others, starts, stops, index.ends
        )
        sizes = index.degrees[nodes], index.strengths[nodes], stops - starts
        degrees = np.log1p(np.array([*sizes, opposite[1] - opposite[0]]))
        return np.column_stack([degrees.T, starts == stops, cosines])


class HyperedgeFeatures:
    """Joins a run's `scorer` with the overlaps between a set and the network's hyperedges."""

    def __init__(self, network: Network, scorer: HyperedgeScorer) -> None:
        self.scorer, self.incidence = scorer, IncidenceIndex(network)
        sets, of_node = self.incidence.hyperedges, self.incidence.of_node
        positive = sets.weights > 0
        typical = np.median(sets.weights[positive]) if positive.any() else 1
        self._arrays = (
            sets.offsets.astype(np.int64, copy=False),
            sets.members,
            np.log2(1 + sets.weights.clip(0) / typical).astype(np.float32),
            of_node.indptr.astype(np.int64),
            of_node.indices.astype(np.int32),
        )
        self.popular = top_k(self.incidence.degrees * 1.0, _POOL_SIZE)

    def query(self, members: Indices) -> "HyperedgeQuery":
        return HyperedgeQuery(self, members, min(len(members) + 1, _MAX_SIZE_GROUP))

    def of_sets(self, offsets: Offsets, members: Indices) -> tuple[Floats, Offsets]:
        """Return the features and the group of each set."""
        sets = offsets.astype(np.int64), members.astype(np.int32)
        overlaps = kernels.overlap_features(*sets, *self._arrays)
        features = np.column_stack([self.scorer.sets(*sets), overlaps]).astype(np.float32)
        return features, np.diff(offsets).clip(max=_MAX_SIZE_GROUP)


@dataclass(eq=False)
class HyperedgeQuery:
    """Some members of a hyperedge, which one candidate is to join."""

    context: HyperedgeFeatures
    given: Indices
    group: int

    def model_scores(self, candidates: Indices) -> Floats:
        return score_completions(self.context.scorer, self.given, candidates)

    def nominees(self, candidates: Indices) -> list[tuple[Offsets, NDArray[Any]]]:
        incidence, found = self.context.incidence, []
        for hops in (1, 2):
            nearby = incidence.nearby(self.given, hops)
            strengths = np.zeros(len(incidence.degrees))
            strengths[nearby] = np.arange(len(nearby), 0, -1)
            found.append((np.arange(len(candidates)), strengths[candidates]))
        return found

    @cached_property
    def is_known(self) -> NDArray[np.bool_]:
        incidence = self.context.incidence
        known = incidence.hyperedges.subset(incidence.containing(self.given))
        mask = np.zeros(len(incidence.degrees), bool)
        mask[known.members[known.to_ends(known.sizes == len(self.given) + 1)]] = True
        mask[self.given] = True
        return mask

    def pool(self) -> Indices:
        nearby = self.context.incidence.nearby(self.given)[:_POOL_SIZE]
        return np.union1d(nearby, self.context.popular)

    def features(self, candidates: Indices, model_scores: Floats) -> Floats:
        # Scores of completions compare only within one query, so the whole sets are scored anew.
        sets = np.c_[np.tile(self.given, (len(candidates), 1)), candidates]
        return self.context.of_sets(np.arange(0, sets.size + 1, sets.shape[1]), sets.ravel())[0]
