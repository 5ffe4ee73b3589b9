"""Hyperedge prediction: the likeliest further members of a set, and scores of whole sets."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.link_prediction.base import Find, Predictor, Ranker, ScoredCandidates, name_column
from nodeloom.link_prediction.explanations import Explanation, explain_member
from nodeloom.link_prediction.incidence import IncidenceIndex
from nodeloom.models.base import HyperedgeScorer
from nodeloom.models.evidence import Evidence
from nodeloom.network.hyperedges import HyperedgeIndex, hyperedges_of
from nodeloom.network.links import Hyperedges
from nodeloom.network.lookup import find_members
from nodeloom.network.network import Network, hyperedge_types
from nodeloom.network.series import text_series
from nodeloom.readers.recipe import PAIR_ROLES
from nodeloom.readers.supplementary.hyperedge_table import read_hyperedge_table
from nodeloom.utils.arrays import Floats, Indices, Offsets, blocks
from nodeloom.utils.nearest import top_k
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

# Members or candidates in one call of the scorer.
_BATCH_SIZE = 1 << 13
_MAX_FILLER_SETS = 8
# More filler nodes than this would dominate the score.
_MAX_FILLERS = 4
_MIN_SHORTLIST = 100
# When every node is completed: the sets scored in total, and at least for each node.
_MAX_SETS_IN_TOTAL, _MIN_SETS_PER_NODE = 50_000_000, 2000
_NO_NODES: Indices = np.empty(0, np.int32)
_NO_SCORES: Floats = np.empty(0, np.float32)


class SetScorer(Protocol):
    """The part of a `HyperedgeScorer` that a baseline needs."""

    def sets(self, offsets: Offsets, members: Indices) -> NDArray[Any]: ...


@dataclass(frozen=True, eq=False)
class Completions:
    """Candidate members of one node type, the likeliest first.

    `fillers[i]` took the remaining places when `others[i]` scored best, and `scores[i]` is the
    score of that whole hyperedge. If a given member has no evidence, only `note` is set.
    """

    type: int
    others: Indices
    fillers: list[Indices]
    scores: Floats
    note: str = ""


class HyperedgePredictor(Predictor):
    """Nodes are rows of the node table. `known` is as for a `LinkPredictor`."""

    noun, _link_noun = "proposal", "hyperedge"

    def __init__(
        self,
        network: Network,
        scorer: HyperedgeScorer,
        evidence: Evidence,
        known: Network | None = None,
    ) -> None:
        super().__init__(network, evidence)
        self.scorer, self._known = scorer, hyperedges_of(known or network)

    @cached_property
    def incidence(self) -> IncidenceIndex:
        return IncidenceIndex(self.network)

    def complete(self, members: Indices, top: int, budget: int | None = None) -> list[Completions]:
        """Rank the nodes of each type that could join the distinct `members` in a new hyperedge.

        The list is empty if all hyperedges have one mix of types, and the members leave no room in
        it. With a `budget`, only about that many sets are scored: those of nodes near the members.
        """
        if not self.evidence.placed[members].all():
            note = " ".join(self.evidence.notes("completions", self.network.nodes, members))
            return [Completions(0, _NO_NODES, [], _NO_SCORES, note)]
        overlaps = self.incidence.overlapping(members)
        type_codes = range(len(self._of_type))
        fillers = {code: self._fillers(members, code, *overlaps) for code in type_codes}
        if not (any(fillers.values()) or self.incidence.has_one_type_mix):
            fillers = {code: [_NO_NODES] for code in fillers}
        pools = {code: self._of_type[code] for code in fillers if fillers[code]}
        if budget and sum(len(pools[code]) * len(fillers[code]) for code in pools) > budget:
            size = max(budget // sum(map(len, fillers.values())), 2 * top)
            nearby = self.incidence.nearby(members)
            pools = {code: self._local_pool(nearby, code, size) for code in pools}
        return [self._rank(members, code, pools[code], fillers[code], top) for code in pools]

    def explain(self, members: Indices, other: int) -> Explanation:
        """Return the evidence that `other` belongs with the `members`."""
        return explain_member(self.incidence, members, int(other))

    def score(
        self, candidates: Any, relation: str | None = None, **options: Any
    ) -> Generator[float, None, ScoredCandidates]:
        _refuse_relation(relation)
        if roles := [role for role in PAIR_ROLES if f"{role}_column" in options]:
            raise SettingsError(
                f"A hyperedge has no {roles[0]} column. Name the columns like those of the "
                "training table, or skip those that hold no members."
            )
        network, table = self.network, read_hyperedge_table(self.network, candidates, **options)
        members = table.members.select("row", node=find_members(network, table.members))
        members = members.filter(pl.col("node").min().over("row") >= 0).unique(maintain_order=True)
        nodes = members["node"].to_numpy()
        notes = self.evidence.notes("scores", network.nodes, np.unique(nodes))
        members = members.with_columns(placed=self.evidence.placed[nodes])
        members = members.filter(pl.col("placed").all().over("row"))
        rows, starts = np.unique(members["row"].to_numpy(), return_index=True)
        offsets = np.r_[starts, len(members)]
        sets = Hyperedges(offsets, members["node"].to_numpy(), np.ones(len(rows)))
        index = self.incidence
        if index.has_one_type_mix and (n_odd := (sets.sizes != index.hyperedges.sizes[0]).sum()):
            text = (
                f"The size of {count(n_odd, 'row')} is not that of the network's hyperedges, so "
                "the scores of such rows do not compare with those of whole ones."
            )
            notes.append(Note("hyperedge-size-differs", text))
        scores = np.full(len(table.lines), np.nan, np.float32)
        scores[rows] = yield from score_hyperedges(self.scorer, sets)
        cause = "an unknown node, one that the run has no evidence on, or none"
        return ScoredCandidates.build(network, table, scores, notes, {cause: np.isnan(scores)})

    def _predict(
        self, nodes: Indices | None, relation: str | None, top: int, find: Find, explain: bool
    ) -> Generator[float, None, pl.DataFrame]:
        _refuse_relation(relation)
        if find != "tails":
            raise SettingsError(f"Hyperedges have no {find}. Ask for further members instead.")
        network, budget = self.network, None
        if nodes is None:
            queries = np.arange(network.n_nodes, dtype=np.int32)[:, None]
            budget = max(_MAX_SETS_IN_TOTAL // network.n_nodes, _MIN_SETS_PER_NODE)
        elif len(nodes):
            queries = np.array([list(dict.fromkeys(nodes))], np.int32)
        else:
            raise SettingsError("Name one or more members of the hyperedge.")
        results, reasons = [], []
        for done, members in enumerate(queries):
            yield done / len(queries)
            for ranked in self.complete(members, top, budget):
                results.append((members, ranked))
                if explain:
                    reasons += [self.explain(members, other).text for other in ranked.others]
        if nodes is not None and not results:
            raise SettingsError(f"{explain_no_room(network)} Name fewer nodes.")
        table = _completion_table(network, results)
        return table.with_columns(why=text_series(reasons)) if explain else table

    def _comparable(self, members: Indices, nodes: Indices) -> NDArray[np.bool_]:
        """Mark the nodes that share an evidence component with at least one member."""
        return np.isin(self.evidence.components[nodes], self.evidence.components[members])

    def _local_pool(self, nearby: Indices, code: int, size: int) -> Indices:
        """Take `size` nodes of a type: first the `nearby` ones, then those of highest degree."""
        near, hubs = nearby[self._types[nearby] == code][:size], self._by_degree[code][:size]
        others = hubs[np.isin(hubs, near, assume_unique=True, invert=True)]
        return np.concatenate([near, others])[:size]

    def _fillers(
        self, members: Indices, code: int, rows: Offsets, overlaps: Offsets
    ) -> list[Indices]:
        """List sets of nodes to fill the places left once a node of the type `code` has joined.

        A model may have learnt to score only whole hyperedges. Fillers come from the smallest
        hyperedges that have room, first from the `rows` that overlap the members most.
        """
        index, hyperedges, types = self.incidence, self.incidence.hyperedges, self._types
        fits, heaviest = index.smallest_with_types(tuple(sorted([*types[members].tolist(), code])))
        if len(heaviest) == 0:
            return []
        n_left = len(hyperedges.members_of(heaviest[0])) - len(members) - 1
        if n_left == 0 or (n_left > _MAX_FILLERS and not index.has_one_type_mix):
            return [_NO_NODES]
        rows, overlaps = rows[fits[rows]], overlaps[fits[rows]]
        rows = rows[np.lexsort((-hyperedges.weights[rows], -overlaps))]
        given, distinct = set(members.tolist()), {}
        for row in np.r_[rows[: 4 * _MAX_FILLER_SETS], heaviest[: 4 * _MAX_FILLER_SETS]]:
            template = hyperedges.members_of(row).tolist()
            filler = [node for node in template if node not in given]
            for taken in [code, *types[list(given.difference(template))]]:
                filler.remove(next(node for node in filler if types[node] == taken))
            distinct[tuple(filler)] = np.array(filler, np.int32)
            if len(distinct) == _MAX_FILLER_SETS:
                break
        usable = [nodes for nodes in distinct.values() if self._comparable(members, nodes).all()]
        return usable or [_NO_NODES]

    def _rank(
        self, members: Indices, code: int, pool: Indices, fillers: list[Indices], top: int
    ) -> Completions:
        """Shortlist the pool by the cheap completion score, and then score whole hyperedges."""
        pool, size = pool[self._comparable(members, pool)], max(top, _MIN_SHORTLIST // len(fillers))
        shortlists = [self._shortlist(np.r_[members, filler], pool, size) for filler in fillers]
        others = np.concatenate(shortlists)
        paired = [filler for filler, nodes in zip(fillers, shortlists, strict=True) for _ in nodes]
        if not paired:
            return Completions(code, _NO_NODES, [], _NO_SCORES)
        whole = np.c_[np.tile(members, (len(paired), 1)), paired, others]
        scores = self.scorer.sets(np.arange(0, whole.size + 1, whole.shape[1]), whole.ravel())
        order = np.argsort(-scores, kind="stable")
        best = order[np.sort(np.unique(others[order], return_index=True)[1])[:top]]
        return Completions(code, others[best], [paired[row] for row in best], scores[best])

    def _shortlist(self, members: Indices, pool: Indices, top: int) -> Indices:
        """Return the `top` nodes of `pool` to form a new hyperedge with `members`, best first."""
        scores = score_completions(self.scorer, members, pool)
        # At most this many nodes are members already, or complete an existing hyperedge.
        n_excluded = len(members) + int(self._known_degrees[members].min())
        best: Indices = pool[top_k(scores, top + n_excluded)]
        keys = self._existing.node_keys
        exists = self._existing.has(keys[best] + keys[members].sum())
        return best[~(exists | np.isin(best, members))][:top]

    @cached_property
    def _by_degree(self) -> list[Indices]:
        degrees = self.incidence.degrees
        return [nodes[np.argsort(-degrees[nodes], kind="stable")] for nodes in self._of_type]

    @cached_property
    def _existing(self) -> HyperedgeIndex:
        return HyperedgeIndex(self.network.n_nodes, self._known)

    @cached_property
    def _known_degrees(self) -> Offsets:
        return self._known.sum_at_nodes(None, self.network.n_nodes)


def score_completions(scorer: HyperedgeScorer, members: Indices, candidates: Indices) -> Floats:
    """Score candidates in batches, except by a ranker, which picks one shortlist from them all."""
    size = max(len(candidates), 1) if isinstance(scorer, Ranker) else _BATCH_SIZE
    parts = (
        scorer.completions(members, candidates[rows]) for rows in blocks(len(candidates), size)
    )
    return np.concatenate([_NO_SCORES, *parts])


def score_hyperedges(scorer: SetScorer, sets: Hyperedges) -> Generator[float, None, NDArray[Any]]:
    """Score non-empty sets in batches, yielding the fraction done."""
    offsets, scores = sets.offsets, [_NO_SCORES]
    cuts = np.unique(offsets.searchsorted(np.r_[: offsets[-1] : _BATCH_SIZE, offsets[-1]]))
    for first, last in pairwise(cuts):
        batch = offsets[first : last + 1]
        scores.append(scorer.sets(batch - batch[0], sets.members[batch[0] : batch[-1]]))
        yield last / len(sets.weights)
    return np.concatenate(scores)


def explain_no_room(network: Network) -> str:
    """Say why `complete` returned an empty list."""
    (mix,) = hyperedge_types(network)
    return f"Every hyperedge is {mix}, so there is no room for another member."


def _refuse_relation(relation: str | None) -> None:
    if relation is not None:
        raise SettingsError(
            "Hyperedges have no relations. Leave it out, or if it is a node, give it as a member."
        )


def _completion_table(network: Network, results: list[tuple[Indices, Completions]]) -> pl.DataFrame:
    """Lay out pairs of (queried members, their completions) with a row for each candidate."""
    nodes, names = network.nodes, network.nodes.names()
    lists = [ranked for _, ranked in results]
    sizes = np.array([len(ranked.others) for ranked in lists], np.int64)
    others = np.concatenate([_NO_NODES, *(ranked.others for ranked in lists)])
    queries = np.array([" + ".join(names[members]) for members, _ in results], object)
    texts = {"members": queries.repeat(sizes)}
    texts |= {"type": nodes.types.texts()[others]} if nodes.types else {}
    texts["id"] = nodes.ids[others]
    columns = {name: text_series(column) for name, column in texts.items()}
    columns |= name_column(network, "name", others)
    fillers = [" + ".join(names[filler]) or None for ranked in lists for filler in ranked.fillers]
    columns |= {"with": text_series(np.array(fillers, object))} if any(fillers) else {}
    scores = np.concatenate([_NO_SCORES, *(ranked.scores for ranked in lists)])
    ranks = 1 + np.arange(len(others)) - (sizes.cumsum() - sizes).repeat(sizes)
    return pl.DataFrame({**columns, "score": scores, "rank": ranks.astype(np.int32)})
