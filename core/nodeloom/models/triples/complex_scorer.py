"""Scoring links with ComplEx or RotatE, in numpy."""

from functools import lru_cache
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from nodeloom.models.base import TrainedModel
from nodeloom.models.preprocessing import resolve_negative_weights
from nodeloom.models.scorers import row_products
from nodeloom.models.triples.data import as_triples
from nodeloom.models.triples.interaction import Interaction
from nodeloom.models.triples.scorer import degree_terms
from nodeloom.models.triples.settings import TripleSettings
from nodeloom.training.backend import as_complex, as_real
from nodeloom.utils.arrays import (
    Floats,
    Indices,
    Parameters,
    blocks,
    group_rows,
    row_dots,
    squared_norms,
)

Complexes: TypeAlias = NDArray[np.complex64]

_BLOCK_FLOATS = 1 << 18
_CACHED_RELATIONS = 8
# What a self-loop loses in a relation that has none: a symmetric relation would rank it first.
_SELF_LOOP_PENALTY = np.float32(30)


def multipliers(
    interaction: Interaction, n_relations: int, dim: int, trained: Parameters
) -> tuple[Complexes, Complexes]:
    """Return what multiplies the head of an oriented edge, and of one that has no orientation.

    Both are (n_relations, rows, dim / 2), where any second row is the reciprocal's.
    """
    rows = as_complex(interaction.relations(n_relations, dim, trained)["relations"])
    if interaction.measure == "distance":
        return np.sign(rows), np.ones_like(rows)
    return rows, rows.real + 0j


class ComplexScorer:
    """The model's score, plus a log-degree term as in `TripleScorer`.

    One score serves to rank heads, tails and relations. In an undirected network it is symmetric.
    """

    def __init__(self, trained: TrainedModel, interaction: Interaction) -> None:
        self._vectors, n_relations = trained.vectors, len(trained.network.relation_names)
        self._triples, _ = as_triples(resolve_negative_weights(trained.network, trained.settings))
        self._rows = group_rows(self._triples.relations, n_relations)
        self._degree_term = cast(TripleSettings, trained.settings).degree_term or 0
        self._types = trained.network.nodes.type_codes
        # The members of a hyperedge are all sources in its star, whatever their types.
        self._is_typed = trained.network.kind != "hyper" and bool(self._types.any())

        rows = multipliers(interaction, n_relations, self._vectors.shape[1], trained.parameters)
        # The score is linear in the relation, so this gives the mean over any reciprocal.
        forward, symmetric = (form.mean(axis=1) for form in rows)
        # By relation, and by `_orientations`.
        self._multipliers = np.stack([symmetric, forward, forward.conj()], axis=1)
        self._norm_terms = -0.5 * (interaction.measure == "distance") * squared_norms(self._vectors)
        self._node_terms = lru_cache(_CACHED_RELATIONS)(self._load_node_terms)
        loops = self._triples.relations[self._triples.sources == self._triples.targets]
        self._loop_penalties = _SELF_LOOP_PENALTY * (np.bincount(loops, minlength=n_relations) == 0)

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        source_terms, target_terms = self._node_terms(relation)
        scores = source_terms[sources] + target_terms[targets]
        for block in blocks(len(sources), _BLOCK_FLOATS // self._vectors.shape[1]):
            heads, tails = sources[block], targets[block]
            factors = self._multipliers[relation, self._orientations(heads, tails)]
            scores[block] += row_dots(self._queries(heads, factors), self._vectors[tails])
        scores[sources == targets] -= self._loop_penalties[relation]
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        def products(orientation: int) -> Floats:
            """The shorter side takes the relation, so heads are ranked as fast as tails."""
            multiplier = self._multipliers[relation, orientation]
            if len(sources) <= len(targets):
                return row_products(self._queries(sources, multiplier), self._vectors, targets)
            return row_products(self._queries(targets, multiplier.conj()), self._vectors, sources).T

        orientations = self._orientations(sources[:, None], targets)
        first, *others = [one for one in (0, 1, -1) if (orientations == one).any()] or [0]
        scores = products(first)
        for other in others:
            np.copyto(scores, products(other), where=orientations == other)
        source_terms, target_terms = self._node_terms(relation)
        scores += source_terms[sources, None]
        scores += target_terms[targets]
        is_loop = np.equal(sources[:, None], targets, out=np.empty_like(scores, bool))
        np.subtract(scores, self._loop_penalties[relation], out=scores, where=is_loop)
        return scores

    def _queries(self, nodes: Indices, factors: Complexes) -> Floats:
        queries = as_real(as_complex(self._vectors[nodes]) * factors, self._vectors.shape[1])
        return cast(Floats, queries)

    def _orientations(self, sources: Indices, targets: Indices) -> Indices:
        """Return 1 for a pair that points as `Triples` do, -1 if against, and 0 if neither way."""
        if self._triples.directed or not self._is_typed:
            return np.array(self._triples.directed, np.int32)
        return cast(Indices, np.sign(self._types[targets] - self._types[sources]))

    def _load_node_terms(self, relation: int) -> list[Floats]:
        """Return what each node adds to a score, as source and as target."""
        terms = degree_terms(self._triples.subset(self._rows[relation]), self._degree_term)
        return [end[: len(self._vectors)] + self._norm_terms for end in terms]
