"""Scoring links with a trained triple model, in numpy."""

from functools import lru_cache
from typing import cast

import numpy as np

from nodeloom.models.base import TrainedModel
from nodeloom.models.preprocessing import resolve_negative_weights
from nodeloom.models.triples.data import Triples, as_triples, popularity
from nodeloom.models.triples.interaction import Interaction, Relation
from nodeloom.models.triples.settings import TripleSettings
from nodeloom.utils.arrays import Floats, Indices, blocks, row_dots, squared_norms

_BLOCK_FLOATS = 1 << 18
_CACHED_RELATIONS = 8


class TripleScorer:
    """The interaction's score plus a log-degree term, which corrects for popular negatives.

    In an undirected network, scores are symmetric. A relation that was not trained has the initial
    parameters.
    """

    def __init__(self, trained: TrainedModel, interaction: Interaction) -> None:
        self._trained, self._interaction = trained, interaction
        self._triples, _ = as_triples(resolve_negative_weights(trained.network, trained.settings))
        self._types = trained.network.nodes.type_codes
        # The members of a hyperedge are all sources in its star, whatever their types.
        if trained.network.kind == "hyper":
            self._types = np.zeros_like(self._types)
        self._transforms_all = interaction.transforms_within_type(self._triples.directed)
        self._width = interaction.width(trained.vectors.shape[1])
        self._relation = lru_cache(_CACHED_RELATIONS)(self._load_relation)

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        parameters, source_terms, target_terms = self._relation(relation)
        scores = np.empty(len(sources), np.float32)
        for block in blocks(len(sources), _BLOCK_FLOATS // self._width):
            first, second = sources[block], targets[block]
            if not self._triples.directed:
                swap = self._types[first] > self._types[second]
                first, second = np.where(swap, second, first), np.where(swap, first, second)
            heads, tails = self._project(first, parameters), self._project(second, parameters)
            if transform := self._interaction.transform_head:
                applies = (self._types[first] != self._types[second]) | self._transforms_all
                heads[applies] = transform(heads[applies], parameters)
            if self._interaction.measure == "distance":
                heads -= tails
                measured = -squared_norms(heads)
            else:
                measured = row_dots(heads, tails)
            scores[block] = measured + source_terms[first] + target_terms[second]
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        parameters, source_terms, target_terms = self._relation(relation)
        left, right = self._project(sources, parameters), self._project(targets, parameters)
        scores = self._measure(left, right)
        if transform := self._interaction.transform_head:
            rows, columns = self._types[sources, None], self._types[targets]
            swapped = (rows > columns) & (not self._triples.directed)
            forward = ((rows != columns) | self._transforms_all) & ~swapped
            if forward.any():
                np.copyto(scores, self._measure(transform(left, parameters), right), where=forward)
            if swapped.any():
                np.copyto(scores, self._measure(left, transform(right, parameters)), where=swapped)
        scores += source_terms[sources, None]
        scores += target_terms[targets]
        return scores

    def _measure(self, left: Floats, right: Floats) -> Floats:
        scores = left @ right.T
        if self._interaction.measure == "distance":
            scores *= 2
            scores -= squared_norms(left)[:, None]
            scores -= squared_norms(right)
        return scores

    def _project(self, nodes: Indices, relation: Relation) -> Floats:
        vectors, project = self._trained.vectors[nodes], self._interaction.project
        return project(vectors, relation) if project else vectors

    def _load_relation(self, code: int) -> tuple[Relation, Floats, Floats]:
        """Return a relation's parameters, and each node's degree term as source and as target."""
        trained, triples = self._trained, self._triples
        factor = cast(TripleSettings, trained.settings).degree_term or 0
        out, into = degree_terms(triples.subset(triples.relations == code), factor)
        parameters = self._interaction.relation(code, trained.vectors.shape[1], trained.parameters)
        return parameters, out, into


def degree_terms(edges: Triples, factor: float) -> list[Floats]:
    """Return `factor` × each row's smoothed log degree in `edges`, as source and as target."""
    return [(factor * np.log(popularity(end))).astype(np.float32) for end in edges.degrees()]
