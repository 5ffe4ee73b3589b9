"""The link ranker: a scorer that joins a run's vectors with the paths of its network.

It learns on folds. Each hides some links from both the model and the paths, and then asks for
them. The weights say how far to trust each feature, so they also serve a run on all links.
"""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeAlias, TypeVar, cast

import numpy as np

from nodeloom.link_prediction import perceptron
from nodeloom.link_prediction.base import MAX_SCANNED, Ranker
from nodeloom.link_prediction.edges import EdgeRanking
from nodeloom.link_prediction.features import (
    EdgeFeatures,
    HyperedgeFeatures,
    Query,
    n_groups,
    shortlist,
    suits_low_rank,
)
from nodeloom.link_prediction.perceptron import Example
from nodeloom.models.base import RANKER_PREFIX, HyperedgeScorer, Scorer
from nodeloom.network.adjacency import nodes_by_type
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.schema import Schema
from nodeloom.utils.arrays import (
    Floats,
    Indices,
    Offsets,
    Parameters,
    blocks,
    group_rows,
    in_sorted,
    run_starts,
)
from nodeloom.utils.progress import scaled
from nodeloom.utils.threads import blas_threads

T = TypeVar("T")
Item = TypeVar("Item")
# Examples a few at a time, each time with the fraction of the queries that is done.
_Batches: TypeAlias = Generator[tuple[float, list[Example]], None, None]

HIDDEN_SHARE = 0.1
_MAX_FOLDS, _HIDDEN_WANTED = 12, 3000
_MAX_QUERIES, _MAX_TRUE = 4000, 16
# In a large network, a query takes ten times as long.
_MAX_LARGE_QUERIES = 1000
_QUERIES_PER_BATCH = 32
# The part of the progress bar that goes to making examples.
_FOR_EXAMPLES = 0.75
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


def learn_ranker(
    folds: Sequence[Fold], seed: int = 0, has_time: Callable[[float], bool] = lambda done: True
) -> Generator[float, None, Parameters]:
    """Return the ranker's weights, yielding the fraction done. The work is bounded.

    `has_time` is told the fraction of the queries that is done, and can end them early. The result
    is empty if the folds hide no link that could be ranked.
    """
    rng, examples = np.random.default_rng(seed), list[Example]()
    low_rank = all(suits_low_rank(fold.network) for fold in folds)
    for done, batch in _on_one_thread(_batches(folds, low_rank, rng)):
        examples += batch
        yield _FOR_EXAMPLES * done
        if examples and not has_time(done):
            break
    if not examples:
        return {}
    fitting = _on_one_thread(perceptron.fit(examples, n_groups(folds[0].network), rng))
    weights = yield from scaled(fitting, _FOR_EXAMPLES, 1 - _FOR_EXAMPLES)
    weights["low_rank"] = np.array([low_rank], np.float32)
    return {RANKER_PREFIX + name: values for name, values in weights.items()}


def _on_one_thread(task: Generator[Item, None, T]) -> Generator[Item, None, T]:
    """Limit BLAS while a task runs, but not while it waits. Its products are too small for more."""
    while True:
        try:
            with blas_threads(1):
                item = next(task)
        except StopIteration as end:
            return cast(T, end.value)
        yield item


def _batches(folds: Sequence[Fold], low_rank: bool, rng: np.random.Generator) -> _Batches:
    for number, fold in enumerate(folds):
        is_large = fold.network.n_nodes > MAX_SCANNED
        limit = (_MAX_LARGE_QUERIES if is_large else _MAX_QUERIES) // len(folds)
        if fold.network.kind == "hyper":
            asking = _ask_for_members(fold, limit, rng)
        else:
            asking = _ask_for_ends(fold, limit, low_rank, rng)
        for done, examples in asking:
            yield (number + done) / len(folds), examples


def _ask_for_members(fold: Fold, limit: int, rng: np.random.Generator) -> _Batches:
    """Make examples of up to `limit` hidden members."""
    nodes, hidden = fold.network.nodes, cast(Hyperedges, fold.hidden)
    features = HyperedgeFeatures(fold.network, cast(HyperedgeScorer, fold.scorer))
    rows, of_type = hidden.to_ends(np.arange(len(hidden.weights))), nodes_by_type(nodes)
    entries, types = (
        rng.permutation(np.flatnonzero(~hidden.is_loop[rows]))[:limit],
        nodes.type_codes,
    )
    for block in blocks(len(entries), _QUERIES_PER_BATCH):
        examples = list[Example]()
        for at in entries[block]:
            members, true = hidden.members_of(rows[at]), hidden.members[at : at + 1]
            query = features.query(members[members != true])
            examples += _example(query, true, of_type[types[true[0]]], rng)
        yield block.stop / len(entries), examples


def _ask_for_ends(fold: Fold, limit: int, low_rank: bool, rng: np.random.Generator) -> _Batches:
    """Make examples of up to `limit` queries for the far ends of hidden edges."""
    features = EdgeFeatures(fold.network, fold.vectors, cast(Scorer, fold.scorer), low_rank)
    answers, of_type = _hidden_ends(fold, limit, rng), nodes_by_type(fold.network.nodes)
    # A batch is of one kind, so that it shares a table of the model's scores.
    batches = []
    for kind, group in groupby(sorted(answers), lambda key: key[:3]):
        nodes = rng.permutation([key[3] for key in group]).astype(np.int32)
        batches += [(kind, nodes[block]) for block in blocks(len(nodes), _QUERIES_PER_BATCH)]
    for done, at in enumerate(rng.permutation(len(batches)), 1):
        (relation, backward, code), nodes = batches[at]
        everyone, examples = of_type[code], list[Example]()
        table: Floats | list[None] = [None] * len(nodes)
        if len(everyone) <= MAX_SCANNED:
            table = features.model_table(nodes, everyone, relation, backward)
        for node, scores in zip(nodes.tolist(), table, strict=True):
            query, true = (
                features.query(node, relation, backward),
                answers[relation, backward, code, node],
            )
            examples += _example(query, true, everyone, rng, scores)
        yield done / len(batches), examples


def _hidden_ends(
    fold: Fold, limit: int, rng: np.random.Generator
) -> dict[tuple[int, bool, int, int], Indices]:
    """Map up to `limit` (relation, backward, type asked for, node) to hidden edges' far ends."""
    network, hidden = fold.network, cast(Edges, fold.hidden)
    schema, types, parts = Schema(network), network.nodes.type_codes, []
    for relation, rows in enumerate(group_rows(hidden.codes, len(network.relation_names))):
        sources, targets = schema.oriented(hidden.sources[rows], hidden.targets[rows], relation)
        codes, has_sides = hidden.codes[rows], network.directed | (types[sources] != types[targets])
        parts.append(np.c_[codes, 0 * codes, types[targets], sources, targets])
        parts.append(np.c_[codes, has_sides, types[sources], targets, sources])
    table = rng.permutation(np.concatenate(parts))
    table = table[np.lexsort(table[:, :4].T)]
    starts = np.flatnonzero(np.diff(table[:, :4], axis=0, prepend=-1, append=-1).any(axis=1))
    answers = {}
    for at in rng.permutation(len(starts[1:]))[:limit]:
        relation, backward, code, node, _ = table[starts[at]].tolist()
        answers[relation, bool(backward), code, node] = table[starts[at] : starts[at + 1], 4]
    return answers


def _example(
    query: Query,
    true: Indices,
    everyone: Indices,
    rng: np.random.Generator,
    model_scores: Floats | None = None,
) -> Iterator[Example]:
    """Yield the query's example, unless it has no false candidate among the sorted `everyone`."""
    candidates = everyone
    if len(everyone) > MAX_SCANNED:
        candidates = (pool := query.pool())[in_sorted(pool, everyone)]
    scores = query.model_scores(candidates) if model_scores is None else model_scores
    positions, ranks = shortlist(query, candidates, scores, _SHORTLIST)
    listed, is_taken = candidates[positions], query.is_known.copy()
    is_taken[true] = True
    is_false = ~is_taken[listed]
    best, rest = listed[is_false & (ranks < _N_BEST)], listed[is_false & (ranks >= _N_BEST)]
    sampled = rng.permutation(rest)[: _N_SAMPLED[0]]
    is_taken[listed] = True
    drawn = everyone[rng.integers(len(everyone), size=_N_SAMPLED[1])]
    drawn = drawn[~is_taken[drawn]]
    stands_for = 1, len(rest) / max(len(sampled), 1), max(len(everyone) / _N_SAMPLED[1], 1)
    counts = np.array(stands_for, np.float32).repeat([len(best), len(sampled), len(drawn)])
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
    return EdgeRanker(
        EdgeFeatures(network, vectors, cast(Scorer, scorer), bool(weights["low_rank"].any())),
        weights,
    )


def _rerank(weights: Parameters, query: Query, candidates: Indices, scores: Floats) -> Floats:
    """Score the shortlist. All others follow below it, in the order of the model's `scores`."""
    listed, _ = shortlist(query, candidates, scores, _SHORTLIST)
    if len(listed) == 0:
        return scores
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
        others = others.astype(np.int32, copy=False)
        scores = self._features.model_table(nodes, others, relation, backward)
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
