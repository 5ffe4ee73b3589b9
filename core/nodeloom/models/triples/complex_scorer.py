"""Scoring links with ComplEx or RotatE, in numpy."""

from functools import cache, lru_cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from nodeloom.models.base import TrainedModel
from nodeloom.models.preprocessing import resolve_negative_weights
from nodeloom.models.scorers import row_products
from nodeloom.models.triples.data import Triples, as_triples
from nodeloom.models.triples.interaction import Interaction
from nodeloom.models.triples.scorer import degree_terms
from nodeloom.models.triples.settings import TripleSettings
from nodeloom.training.backend import as_complex, as_real
from nodeloom.utils.arrays import Floats, Indices, blocks, group_rows, row_dots, squared_norms

_BLOCK_FLOATS = 1 << 18
_CACHED_RELATIONS = 8
# What a self-loop loses in a relation that has none.
_SELF_LOOP_PENALTY = 30
# The edges, and the other nodes, from which a relation's normaliser is estimated.
_NORMALISER_EDGES, _NORMALISER_NODES = 128, 2048


class ComplexScorer:
    """The model's score plus a log-degree term, less a constant for each relation.

    A softmax leaves that constant free. It is set so that a score estimates the log-probability
    of the triple, which makes scores comparable between relations.
    """

    def __init__(self, trained: TrainedModel, interaction: Interaction) -> None:
        self._vectors, n_relations = trained.vectors, len(trained.network.relation_names)
        self._triples, _ = as_triples(resolve_negative_weights(trained.network, trained.settings))
        self._rows = group_rows(self._triples.relations, n_relations)
        self._degree_term = cast(TripleSettings, trained.settings).degree_term or 0
        self._types = trained.network.nodes.type_codes
        # The members of a hyperedge are all sources in its star, whatever their types.
        self._is_typed = trained.network.kind != "hyper" and bool(self._types.any())

        is_rotation = interaction.measure == "distance"
        stored = interaction.relations(n_relations, self._vectors.shape[1], trained.parameters)
        rows = as_complex(stored["relations"])
        # The score is linear in the relation, so this gives the mean over any reciprocal.
        forward = (np.sign(rows) if is_rotation else rows).mean(axis=1)
        symmetric = np.ones_like(forward) if is_rotation else forward.real
        # By relation, and by `_orientations`.
        self._multipliers = np.stack([symmetric, forward, forward.conj()], axis=1)
        self._norm_terms = -0.5 * is_rotation * squared_norms(self._vectors)
        self._node_terms = lru_cache(_CACHED_RELATIONS)(self._load_node_terms)
        self._offset = cache(self._estimate_offset)

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = self._raw_pairs(sources, targets, relation) + self._offset(relation)
        scores[sources == targets] -= self._loop_penalty(relation)
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = self._raw_table(sources, targets, relation, self._offset(relation))
        rows, columns = (
            np.isin(sources, targets).nonzero()[0],
            np.isin(targets, sources).nonzero()[0],
        )
        row, column = np.nonzero(sources[rows, None] == targets[columns])
        scores[rows[row], columns[column]] -= self._loop_penalty(relation)
        return scores

    def _raw_pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        source_terms, target_terms = self._node_terms(relation)
        scores = source_terms[sources] + target_terms[targets]
        for block in blocks(len(sources), _BLOCK_FLOATS // self._vectors.shape[1]):
            heads, tails = sources[block], targets[block]
            multipliers = self._multipliers[relation, self._orientations(heads, tails)]
            scores[block] += row_dots(self._queries(heads, multipliers), self._vectors[tails])
        return scores

    def _raw_table(
        self, sources: Indices, targets: Indices, relation: int, offset: float = 0
    ) -> Floats:
        def products(multiplier: NDArray[np.complex64]) -> Floats:
            """The shorter side takes the relation."""
            if len(sources) <= len(targets):
                return row_products(self._queries(sources, multiplier), self._vectors, targets)
            return row_products(self._queries(targets, multiplier.conj()), self._vectors, sources).T

        orientations = self._orientations(sources[:, None], targets)
        first, *others = [code for code in (0, 1, -1) if (orientations == code).any()] or [0]
        scores = products(self._multipliers[relation, first])
        for code in others:
            np.copyto(
                scores, products(self._multipliers[relation, code]), where=orientations == code
            )
        source_terms, target_terms = self._node_terms(relation)
        scores += source_terms[sources, None] + offset
        scores += target_terms[targets]
        return scores

    def _queries(self, nodes: Indices, multipliers: NDArray[np.complex64]) -> Floats:
        queries = as_real(as_complex(self._vectors[nodes]) * multipliers, self._vectors.shape[1])
        return cast(Floats, queries)

    def _orientations(self, sources: Indices, targets: Indices) -> Indices:
        """Return 1 for a pair that points as `Triples` do, -1 if against, and 0 if neither way."""
        if self._triples.directed or not self._is_typed:
            return np.array(self._triples.directed, np.int32)
        return np.sign(self._types[targets] - self._types[sources])

    def _edges(self, relation: int) -> Triples:
        return self._triples.subset(self._rows[relation])

    def _load_node_terms(self, relation: int) -> list[Floats]:
        """Return what each node adds to a score, as source and as target."""
        terms = degree_terms(self._edges(relation), self._degree_term)
        return [end[: len(self._vectors)] + self._norm_terms for end in terms]

    def _loop_penalty(self, relation: int) -> float:
        return 0

    def _estimate_offset(self, relation: int) -> float:
        return 0.0
