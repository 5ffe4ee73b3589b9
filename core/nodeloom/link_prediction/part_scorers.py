"""The scorer of a run on a part, asked about the nodes and relations of the whole network.

Whatever has a node or a relation from outside the part scores NaN, or -inf where it is ranked.
"""

from typing import cast

import numpy as np

from nodeloom.link_prediction.base import Ranker
from nodeloom.link_prediction.edges import EdgeRanking
from nodeloom.models.base import HyperedgeScorer, Scorer
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.utils.arrays import Floats, Indices, Offsets


def lift_scorer(
    scorer: Scorer | HyperedgeScorer, part: Part, subgraph: Network, whole: Network
) -> Scorer | HyperedgeScorer:
    """Wrap the `scorer` of a part's `subgraph`. A ranker stays one."""
    local = part.spread(np.arange(part.n_nodes, dtype=np.int32), whole.n_nodes, -1)
    if whole.kind == "hyper":
        of_sets = _PartHyperedgeRanker if isinstance(scorer, Ranker) else _PartHyperedgeScorer
        return of_sets(cast(HyperedgeScorer, scorer), local)
    codes = {name: code for code, name in enumerate(subgraph.relation_names)}
    relations = [codes.get(name) for name in whole.relation_names]
    of_edges = _PartRanker if isinstance(scorer, EdgeRanking) else _PartScorer
    return of_edges(cast(Scorer, scorer), part, local, relations)


class _PartScorer:
    """`local` has each node's row in the subgraph or -1, and `relations` their codes or None."""

    def __init__(
        self, scorer: Scorer, part: Part, local: Indices, relations: list[int | None]
    ) -> None:
        self._scorer, self._rows = scorer, part.rows
        self._local, self._relations = local, relations

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        sources, targets = self._local[sources], self._local[targets]
        scores, inside = np.full(len(sources), np.nan, np.float32), (sources >= 0) & (targets >= 0)
        if (code := self._relations[relation]) is not None and inside.any():
            scores[inside] = self._scorer.pairs(sources[inside], targets[inside], code)
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        sources, targets = self._local[sources], self._local[targets]
        scores = np.full((len(sources), len(targets)), -np.inf, np.float32)
        rows, columns = np.flatnonzero(sources >= 0), np.flatnonzero(targets >= 0)
        if (code := self._relations[relation]) is not None and len(rows) and len(columns):
            scores[np.ix_(rows, columns)] = self._scorer.table(
                sources[rows], targets[columns], code
            )
        return scores


class _PartRanker(_PartScorer, EdgeRanking):
    def rank_likeliest(
        self, nodes: Indices, others: Indices, relation: int, backward: bool
    ) -> tuple[Indices, Floats]:
        inside, others = self._local[nodes] >= 0, others[self._local[others] >= 0]
        if (code := self._relations[relation]) is None or not (inside.any() and len(others)):
            return others, np.full((len(nodes), len(others)), -np.inf, np.float32)
        found, ranked = cast(EdgeRanking, self._scorer).rank_likeliest(
            self._local[nodes[inside]], self._local[others], code, backward
        )
        scores = np.full((len(nodes), len(found)), -np.inf, np.float32)
        scores[inside] = ranked
        return self._rows[found], scores


class _PartHyperedgeScorer:
    def __init__(self, scorer: HyperedgeScorer, local: Indices) -> None:
        self._scorer, self._local = scorer, local

    def sets(self, offsets: Offsets, members: Indices) -> Floats:
        members, sizes = self._local[members], np.diff(offsets)
        scores = np.full(len(sizes), np.nan, np.float32)
        if len(sizes) and (inside := np.minimum.reduceat(members, offsets[:-1]) >= 0).any():
            kept_offsets = np.r_[0, np.cumsum(sizes[inside])]
            scores[inside] = self._scorer.sets(kept_offsets, members[inside.repeat(sizes)])
        return scores

    def completions(self, members: Indices, candidates: Indices) -> Floats:
        members, candidates = self._local[members], self._local[candidates]
        scores, inside = np.full(len(candidates), -np.inf, np.float32), candidates >= 0
        if (members >= 0).all() and inside.any():
            scores[inside] = self._scorer.completions(members, candidates[inside])
        return scores


class _PartHyperedgeRanker(_PartHyperedgeScorer, Ranker):
    pass
