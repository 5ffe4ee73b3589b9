"""The link ranker: a scorer that joins a run's vectors with the paths of its network.

It learns on folds. Each hides some links from both the model and the paths, and then asks for
them. The weights say how far to trust each feature, so they also serve a run on all links.
"""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from nodeloom.link_prediction import perceptron
from nodeloom.link_prediction.base import MAX_SCANNED, Ranker
from nodeloom.link_prediction.edges import EdgeRanking
from nodeloom.link_prediction.features import (
    EdgeFeatures,
    HyperedgeFeatures,
    Query,
    shortlist,
)
from nodeloom.link_prediction.perceptron import Example
from nodeloom.models.base import RANKER_PREFIX, HyperedgeScorer, Scorer
from nodeloom.network.adjacency import nodes_by_type
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, Offsets, Parameters, run_starts
from nodeloom.utils.threads import blas_threads

HIDDEN_SHARE = 0.1
_MAX_FOLDS, _HIDDEN_WANTED = 6, 3000
_MAX_QUERIES, _MAX_TRUE = 4000, 16
_QUERIES_PER_REPORT = 16
# The candidates that each kind of path puts on the shortlist. A training example has the best few
# of each, a sample of the rest of the shortlist, and a sample of all other candidates.
_SHORTLIST, _N_BEST, _N_SAMPLED = 100, 20, (24, 16)


@dataclass(frozen=True, eq=False)
class Fold:
    """The `vectors` and plain `scorer` of a run on `network`, which lacks the `hidden` links."""

    network: Network
    vectors: Floats
    scorer: Scorer | HyperedgeScorer
    hidden: Edges | Hyperedges


def n_folds(network: Network) -> int:
    """Return how many folds hide enough links to learn from."""
    return min(math.ceil(_HIDDEN_WANTED / (HIDDEN_SHARE * max(network.n_edges, 1))), _MAX_FOLDS)


def hide_links(network: Network, share: float, seed: int) -> tuple[Network, Edges | Hyperedges]:
    """Split off a random `share` of the links, but leave every node and relation one.

    Edges are hidden singly, as missing ones would be: the reverse of a hidden edge stays.
    """
    links = network.links
    order = np.flatnonzero((links.weights > 0) & ~links.is_loop)
    order = np.random.default_rng(seed).permutation(order)
    shuffled, places = links.subset(order), np.arange(len(order))
    last = np.full(network.n_nodes + len(network.relation_names), -1)
    np.maximum.at(last, network.n_nodes + shuffled.codes, places)
    for ends in shuffled.ends:
        np.maximum.at(last, ends, shuffled.to_ends(places))
    hidden = np.delete(order, last[last >= 0])[: math.ceil(share * len(order))]
    kept = np.delete(np.arange(network.n_edges), hidden)
    return replace(network, links=links.subset(kept)), links.subset(np.sort(hidden))


def learn_ranker(folds: Sequence[Fold], seed: int = 0) -> Generator[float, None, Parameters]:
    """Return the ranker's weights, yielding the fraction done. The work is bounded.

    The result is empty if the folds hide no link that could be ranked.
    """
    rng, examples = np.random.default_rng(seed), list[Example]()
    n_groups, n_queries = 0, _MAX_QUERIES // max(len(folds), 1)
    for number, fold in enumerate(folds):
        n_groups, questions = _questions(fold, n_queries, rng)
        types, of_type = fold.network.nodes.type_codes, nodes_by_type(fold.network.nodes)
        for first in range(0, len(questions), _QUERIES_PER_REPORT):
            yield 0.75 * (number + first / len(questions)) / len(folds)
            # The products are too small to gain from more threads.
            with blas_threads(1):
                for ask, true in questions[first : first + _QUERIES_PER_REPORT]:
                    query, code = ask(), types[true[0]]
                    if len(candidates := of_type[code]) > MAX_SCANNED:
                        pool = query.pool()
                        candidates = np.union1d(pool[types[pool] == code], true)
                    examples += _example(query, candidates, true, of_type[code], rng)
    if not examples:
        return {}
    fitting = perceptron.fit(examples, n_groups, rng)
    while True:
        try:
            with blas_threads(1):
                fraction = next(fitting)
        except StopIteration as end:
            return {RANKER_PREFIX + name: values for name, values in end.value.items()}
        yield 0.75 + 0.25 * fraction


def _questions(
    fold: Fold, limit: int, rng: np.random.Generator
) -> tuple[int, list[tuple[partial[Query], Indices]]]:
    """Return the number of groups, and up to `limit` queries with their answers, of one type."""
    network, hidden = fold.network, fold.hidden
    if isinstance(hidden, Hyperedges):
        sets = HyperedgeFeatures(network, cast(HyperedgeScorer, fold.scorer))
        rows = hidden.to_ends(np.arange(len(hidden.weights)))
        questions = []
        for at in rng.permutation(np.flatnonzero(~hidden.is_loop[rows]))[:limit]:
            members = np.delete(hidden.members_of(rows[at]), at - hidden.offsets[rows[at]])
            questions.append((partial[Query](sets.query, members), hidden.members[at : at + 1]))
        return sets.n_groups, questions
    edges, parts = EdgeFeatures(network, fold.vectors, cast(Scorer, fold.scorer)), []
    types = network.nodes.type_codes
    for relation in np.unique(hidden.codes).tolist():
        part = hidden.subset(hidden.codes == relation)
        sources, targets = edges.schema.oriented(part.sources, part.targets, relation)
        has_sides = network.directed | (types[sources] != types[targets])
        relations = np.full(len(sources), relation)
        parts.append(np.c_[sources, relations, 0 * has_sides, types[targets], targets])
        parts.append(np.c_[targets, relations, has_sides, types[sources], sources])
    if not parts:
        return edges.n_groups, []
    table = np.concatenate(parts).astype(np.int32)
    table = table[np.lexsort((rng.random(len(table)), *table[:, :4].T))]
    starts = np.flatnonzero(np.r_[True, np.diff(table[:, :4], axis=0).any(axis=1), True])
    questions = []
    for at in rng.permutation(len(starts) - 1)[:limit]:
        node, relation, backward, *_ = table[starts[at]].tolist()
        ask = partial[Query](edges.query, node, relation, bool(backward))
        questions.append((ask, table[starts[at] : starts[at + 1], 4]))
    return edges.n_groups, questions


def _example(
    query: Query, candidates: Indices, true: Indices, everyone: Indices, rng: np.random.Generator
) -> Iterator[Example]:
    """Yield the query's example, unless it has no false candidate.

    The `candidates` are those of `everyone` that may reach the shortlist.
    """
    positions, ranks = shortlist(query, candidates, query.model_scores(candidates), _SHORTLIST)
    listed, not_false = candidates[positions], np.r_[true, query.excluded()]
    is_false = ~np.isin(listed, not_false)
    best, rest = listed[is_false & (ranks < _N_BEST)], listed[is_false & (ranks >= _N_BEST)]
    sampled = rng.permutation(rest)[: _N_SAMPLED[0]]
    drawn = everyone[rng.integers(len(everyone), size=_N_SAMPLED[1])]
    drawn = drawn[~np.isin(drawn, np.r_[listed, not_false])]
    stands_for = 1, len(rest) / max(len(sampled), 1), max(len(everyone) / _N_SAMPLED[1], 1)
    counts = np.repeat(np.float32(stands_for), [len(best), len(sampled), len(drawn)])
    if len(counts):
        nodes = np.concatenate([true[:_MAX_TRUE], best, sampled, drawn]).astype(np.int32)
        features = query.features(nodes, query.model_scores(nodes))
        yield Example(features, len(nodes) - len(counts), counts, query.group)


def with_ranker(
    network: Network, vectors: Floats, scorer: Scorer | HyperedgeScorer, parameters: Parameters
) -> Scorer | HyperedgeScorer:
    """Put the ranker among `parameters` on top of a run's plain `scorer`, if there is one."""
    names = [name for name in parameters if name.startswith(RANKER_PREFIX)]
    weights = {name.removeprefix(RANKER_PREFIX): np.array(parameters[name]) for name in names}
    if not weights:
        return scorer
    if network.kind == "hyper":
        return HyperedgeRanker(HyperedgeFeatures(network, cast(HyperedgeScorer, scorer)), weights)
    return EdgeRanker(EdgeFeatures(network, vectors, cast(Scorer, scorer)), weights)


def _rerank(weights: Parameters, query: Query, candidates: Indices, scores: Floats) -> Floats:
    """Score the shortlist. All others follow below it, in the order of the model's `scores`."""
    if len(candidates) == 0:
        return scores
    listed, _ = shortlist(query, candidates, scores, _SHORTLIST)
    ranked = perceptron.score(
        weights, query.features(candidates[listed], scores[listed]), query.group
    )
    scores = scores.astype(np.float32)
    if len(listed) < len(scores):
        scores[listed] = -np.inf
        scores += ranked.min() - 1 - scores.max()
    scores[listed] = ranked
    return scores


class EdgeRanker(EdgeRanking):
    """A `Scorer`. A table ranks a shortlist for each node of its shorter side."""

    def __init__(self, features: EdgeFeatures, weights: Parameters) -> None:
        self._features, self._weights = features, weights

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = self._features.scorer.pairs(sources, targets, relation).astype(np.float32)
        order = np.argsort(sources, kind="stable")
        for rows in np.split(order, run_starts(sources[order]))[1:]:
            query = self._features.query(sources[rows[0]], relation, False)
            features = query.features(targets[rows].astype(np.int32), scores[rows])
            scores[rows] = perceptron.score(self._weights, features, relation)
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        if len(sources) <= len(targets):
            return self._rank(sources, targets, relation, backward=False)
        return self._rank(targets, sources, relation, backward=True).T

    def _rank(self, nodes: Indices, others: Indices, relation: int, backward: bool) -> Floats:
        """Score `others` as each node's targets, or its sources. Returns (nodes, others)."""
        table, others = self._features.scorer.table, others.astype(np.int32, copy=False)
        plain = table(others, nodes, relation).T if backward else table(nodes, others, relation)
        scores = np.array(plain, np.float32, order="C")
        with blas_threads(1):
            for node, row in zip(nodes, scores, strict=True):
                query = self._features.query(node, relation, backward)
                row[:] = _rerank(self._weights, query, others, row)
        return scores

    def rank_likeliest(
        self, nodes: Indices, others: Indices, relation: int, backward: bool
    ) -> tuple[Indices, Floats]:
        if len(others) <= MAX_SCANNED:
            return others, self._rank(nodes, others, relation, backward)
        queries = [self._features.query(node, relation, backward) for node in nodes]
        pools = [pool[np.isin(pool, others, kind="table")] for pool in (q.pool() for q in queries)]
        others = np.unique(np.concatenate(pools))
        scores = np.full((len(nodes), len(others)), -np.inf, np.float32)
        for row, query, pool in zip(scores, queries, pools, strict=True):
            row[others.searchsorted(pool)] = _rerank(
                self._weights, query, pool, query.model_scores(pool)
            )
        return others, scores


class HyperedgeRanker(Ranker):
    """A `HyperedgeScorer`. `completions` ranks a shortlist of the candidates."""

    def __init__(self, features: HyperedgeFeatures, weights: Parameters) -> None:
        self._features, self._weights = features, weights

    def sets(self, offsets: Offsets, members: Indices) -> Floats:
        return perceptron.score(self._weights, *self._features.of_sets(offsets, members))

    def completions(self, members: Indices, candidates: Indices) -> Floats:
        query = self._features.query(members)
        return _rerank(self._weights, query, candidates, query.model_scores(candidates))
