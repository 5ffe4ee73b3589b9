"""The simple methods that stand beside every result on links. None of them needs a model.

A line in `LINK_BASELINES` adds one to every evaluation of the networks that it suits.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from nodeloom.link_prediction.heuristics import (
    L3,
    AdamicAdar,
    ItemKnn,
    PathGraph,
    PersonalisedPageRank,
    ResourceAllocation,
)
from nodeloom.link_prediction.heuristics_hyperedges import Cooccurrence
from nodeloom.link_prediction.heuristics_rules import RuleCounting
from nodeloom.models.base import Scorer
from nodeloom.models.scorers import DegreeScorer
from nodeloom.network.adjacency import edges_of
from nodeloom.network.network import Network
from nodeloom.network.schema import Schema
from nodeloom.utils.arrays import Floats, Indices

# "two types" is one relation from one node type to another, and "typed" several relations among
# several types. "triples" are several relations without types.
Shape: TypeAlias = Literal["undirected", "directed", "two types", "typed", "triples", "hyper"]
# Makes a scorer of edges or of hyperedges from the training network.
Build: TypeAlias = Callable[[Network], Any]

_graphs: WeakKeyDictionary[Network, dict[bool, PathGraph]] = WeakKeyDictionary()


class Baseline(NamedTuple):
    build: Build
    suits: tuple[Shape, ...]


def link_baselines(network: Network) -> dict[str, Build]:
    """Return the baselines that suit a network."""
    shape = _shape(network)
    return {name: build for name, (build, suits) in LINK_BASELINES.items() if shape in suits}


def links_two_types(network: Network) -> bool:
    """Say whether all edges are of one relation between two types, such as users and items."""
    return _shape(network) == "two types"


def _shape(network: Network) -> Shape:
    if network.kind == "hyper":
        return "hyper"
    has_types = len(network.nodes.type_names) > 1
    if len(network.relation_names) > 1:
        return "typed" if has_types else "triples"
    pairs = Schema(network).type_pairs[0] if has_types else ()
    if len(pairs) == 1 and all(source != target for source, target in pairs):
        return "two types"
    return "directed" if network.directed else "undirected"


class Popularity:
    """The product of the two ends' total weights. Without weights, it ranks as degree does."""

    def __init__(self, network: Network) -> None:
        edges = edges_of(network)
        strengths = edges.sum_at_nodes(edges.weights.clip(0), network.n_nodes)
        self._scores: Floats = (strengths / (strengths.max() or 1)).astype(np.float32)

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        return self._scores[sources] * self._scores[targets]

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        return np.outer(self._scores[sources], self._scores[targets])


class _WithinRelation:
    """Counts the paths of each relation apart."""

    def __init__(self, network: Network, build: Callable[[PathGraph], Scorer]) -> None:
        self._scorer = lru_cache(2)(lambda relation: build(PathGraph(network, relation)))

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        return self._scorer(relation).pairs(sources, targets, relation)

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        return self._scorer(relation).table(sources, targets, relation)


def _on_paths(build: Callable[[PathGraph], Scorer], follow_direction: bool = True) -> Build:
    """Count paths over all edges. The baselines of one network share its adjacency matrix."""

    def on(network: Network) -> Scorer:
        # Between types or relations, the direction of an edge is only a convention.
        directed = follow_direction and _shape(network) == "directed"
        graphs = _graphs.setdefault(network, {})
        if directed not in graphs:
            graphs[directed] = PathGraph(network, follow_direction=directed)
        return build(graphs[directed])

    return on


_PLAIN: tuple[Shape, ...] = "undirected", "directed"
_RELATIONS: tuple[Shape, ...] = "typed", "triples"
LINK_BASELINES = {
    "degree": Baseline(DegreeScorer, (*_PLAIN, "two types", *_RELATIONS)),
    "popularity": Baseline(Popularity, ("two types",)),
    "rule counting": Baseline(RuleCounting, ("directed", *_RELATIONS)),
    "item-kNN": Baseline(lambda network: _WithinRelation(network, ItemKnn), ("two types", "typed")),
    "resource allocation": Baseline(_on_paths(ResourceAllocation), (*_PLAIN, *_RELATIONS)),
    "Adamic-Adar": Baseline(_on_paths(AdamicAdar), _PLAIN),
    "L3": Baseline(_on_paths(L3), (*_PLAIN, "two types")),
    "personalised PageRank": Baseline(
        _on_paths(PersonalisedPageRank), (*_PLAIN, "two types", *_RELATIONS)
    ),
    "undirected resource allocation": Baseline(_on_paths(ResourceAllocation, False), ("directed",)),
    "co-occurrence": Baseline(Cooccurrence, ("hyper",)),
}
