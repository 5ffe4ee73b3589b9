"""Link prediction in plain and typed networks: each node's top missing edges, and pair scores."""

from abc import abstractmethod
from collections.abc import Generator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.exporters.columns import key_columns
from nodeloom.link_prediction.base import Find, Predictor, Ranker, ScoredCandidates, name_column
from nodeloom.link_prediction.explanations import EdgeExplainer, Explanation
from nodeloom.models.base import Scorer
from nodeloom.models.evidence import Evidence
from nodeloom.network.adjacency import index_relations
from nodeloom.network.lookup import end_columns, find_relation, match_edges
from nodeloom.network.network import Network
from nodeloom.network.schema import Schema
from nodeloom.network.series import text_series
from nodeloom.readers.supplementary.pair_table import read_pairs
from nodeloom.utils.arrays import Floats, Indices, blocks, group_rows
from nodeloom.utils.nearest import top_k
from nodeloom.utils.text import excerpt

_MAX_SCORES = 1 << 22
# Few enough pairs that their vectors stay in the CPU cache.
_PAIRS_PER_BATCH = 1 << 12
# A ranker takes milliseconds for each node, so its batches are short enough to cancel.
_RANKED_PER_BATCH = 64


class EdgeRanking(Ranker):
    """What a predictor asks of a ranker of edges, beyond a `Scorer`'s methods."""

    @abstractmethod
    def rank_likeliest(
        self, nodes: Indices, others: Indices, relation: int, backward: bool
    ) -> tuple[Indices, Floats]:
        """Return the `others` that are worth ranking, and their scores, (nodes, those others)."""


class _Links(NamedTuple):
    """Predicted edges. The node that was asked about is the source, unless `backward`."""

    nodes: Indices
    others: Indices
    ranks: Indices
    scores: Floats
    relations: Indices
    backward: NDArray[np.bool_]

    @property
    def ends(self) -> tuple[Indices, Indices]:
        nodes, others = self.nodes, self.others
        return np.where(self.backward, others, nodes), np.where(self.backward, nodes, others)


_NO_LINKS = _Links._make(np.empty(0, dtype) for dtype in ("i4", "i4", "i4", "f4", "i4", "?"))


class LinkPredictor(Predictor):
    """Nodes are rows of the node table, and relations are indices of `network.relation_names`.

    The edges of `known`, a network of the same nodes that has at least these, are never proposed.
    """

    noun = _link_noun = "link"

    def __init__(
        self, network: Network, scorer: Scorer, evidence: Evidence, known: Network | None = None
    ) -> None:
        super().__init__(network, evidence)
        self.scorer, self._schema = scorer, Schema(network)
        self._relations = index_relations(known or network)

    def relations_of(self, node: int) -> list[int]:
        """List the relations that the node's type takes part in."""
        node_type, relations = self._types[node], range(len(self._relations))
        return [code for code in relations if node_type in self._schema.types_of(code)]

    def sides(self, node: int, relation: int) -> list[Find]:
        """List the ends that the relation lets one predict for this node."""
        if not self.network.directed:
            return ["tails"]
        pairs, names = self._schema.type_pairs[relation], list[Find](["tails", "heads"])
        return [names[end] for end in (0, 1) if any(p[end] == self._types[node] for p in pairs)]

    def top_links(
        self, node: int, relation: int, top: int = 10, heads: bool = False
    ) -> tuple[Indices, Floats]:
        """Return the likeliest new targets of `node`, or with `heads` sources, and their scores.

        A node that cannot be a source always gets sources.
        """
        links = self._rank(np.array([node], np.int32), relation, top, heads)
        return links.others, links.scores

    def top_relations(self, source: int, target: int, top: int = 10) -> tuple[Indices, Floats]:
        """Return the likeliest relations that do not link the pair yet, and their scores."""
        ends, components = np.array([[source], [target]], np.int32), self.evidence.components
        codes = self._schema.between(*self._types[[source, target]].tolist())
        codes = [code for code in codes if not self._relations[code].has(*ends)[0]]
        if not 0 <= components[source] == components[target]:
            codes = []
        pairs = (
            self.scorer.pairs(*self._schema.oriented(ends[0], ends[1], code), code)
            for code in codes
        )
        scores = np.array([score for (score,) in pairs], np.float32)
        best = np.argsort(-scores, kind="stable")[:top]
        return np.array(codes, np.int32)[best], scores[best]

    def explain(self, node: int, other: int, relation: int, heads: bool = False) -> Explanation:
        """Return the evidence for one of the `top_links`."""
        if heads or self.sides(node, relation) == ["heads"]:
            node, other = other, node
        return self._explainer.explain(int(node), int(other), relation)

    @cached_property
    def _explainer(self) -> EdgeExplainer:
        return EdgeExplainer(self.network)

    def score(
        self, candidates: Any, relation: str | None = None, **options: Any
    ) -> Generator[float, None, ScoredCandidates]:
        network, placed = self.network, self.evidence.placed
        table = read_pairs(network, candidates, **options)
        pairs = table.pairs
        if relation is not None:
            find_relation(network, relation)
            if "relation" in table.roles:
                raise SettingsError(
                    "The candidates name their own relations. Leave the relation out."
                )
            pairs = replace(pairs, relations=pl.repeat(relation, len(table.lines), eager=True))
        sources, targets, relations = match_edges(network, pairs)
        scores = yield from score_edges(self.scorer, self._schema, sources, targets, relations)
        unknown = (sources < 0) | (targets < 0)
        no_evidence = ~unknown & (relations >= 0) & ~(placed[sources] & placed[targets])
        is_unseen = np.isnan(scores) & ~(unknown | no_evidence) & (relations >= 0)
        scores[no_evidence] = np.nan
        unscored = {
            "an unknown node": unknown,
            "an unknown relation": (relations < 0) & ~unknown,
            "a node that the run has no evidence on": no_evidence,
            "a relation that the run's part lacks": is_unseen,
        }
        ends = np.union1d(sources[no_evidence], targets[no_evidence])
        notes = self.evidence.notes("scores", network.nodes, ends)
        return ScoredCandidates.build(network, table, scores, notes, unscored)

    def _predict(
        self, nodes: Indices | None, relation: str | None, top: int, find: Find, explain: bool
    ) -> Generator[float, None, pl.DataFrame]:
        network, heads = self.network, find == "heads"
        if heads and not network.directed:
            raise SettingsError("These edges have no direction, so no heads. Ask for tails.")
        # Explaining takes most of the time.
        share = 0.1 if explain else 1
        if find == "relations":
            parts = [self._relations_between(nodes, relation, top)]
        else:
            code = None if relation is None else find_relation(network, relation)
            batches = self._batches(nodes, code, heads)
            parts, done, total = [_NO_LINKS], 0, sum(cost for _, _, cost in batches)
            for batch, code, cost in batches:
                parts.append(self._rank(batch, code, top, heads))
                done += cost
                yield share * done / total
        links = _Links(*map(np.concatenate, zip(*parts, strict=True)))
        table = _link_table(network, links, find)
        if not explain:
            return table
        reasons: list[str] = []
        for source, target, code in zip(*links.ends, links.relations.tolist(), strict=True):
            reasons.append(self.explain(source, target, code).text)
            yield share + (1 - share) * len(reasons) / len(table)
        return table.with_columns(why=text_series(reasons))

    def _relations_between(self, nodes: Indices | None, relation: str | None, top: int) -> _Links:
        if not self.network.relations:
            raise SettingsError("These edges have no relations to choose from. Ask for tails.")
        if nodes is None or len(nodes) != 2 or nodes[0] == nodes[1] or relation is not None:
            raise SettingsError(
                "To find relations, name two nodes, a head and a tail, and no more."
            )
        codes, scores = self.top_relations(nodes[0], nodes[1], top)
        sources, targets = nodes[:, None].repeat(len(codes), axis=1)
        ranks = np.arange(1, len(codes) + 1, dtype=np.int32)
        return _Links(sources, targets, ranks, scores, codes, np.zeros(len(codes), bool))

    def _candidate_types(
        self, node_type: int, relation: int, heads: bool
    ) -> tuple[list[int], list[int]]:
        """Return the types to predict as a node's targets, and those to predict as its sources."""
        if not heads:
            return self._schema.candidate_types(node_type, relation)
        pairs = sorted(self._schema.type_pairs[relation])
        return [], [source for source, target in pairs if target == node_type]

    def _batches(
        self, nodes: Indices | None, relation: int | None, heads: bool
    ) -> list[tuple[Indices, int, int]]:
        """List (nodes of one type, relation, cost) for each relation that suits them."""
        if nodes is not None:
            return [
                (np.array([node], np.int32), code, 1)
                for node in nodes
                for code in self._usable_relations(node, relation, heads)
            ]
        batches, most = [], _RANKED_PER_BATCH if isinstance(self.scorer, Ranker) else _MAX_SCORES
        for code in range(len(self._relations)) if relation is None else [relation]:
            for node_type in self._schema.types_of(code):
                targets, sources = self._candidate_types(node_type, code, heads)
                if width := sum(len(self._of_type[other]) for other in targets + sources):
                    nodes, size = self._of_type[node_type], min(max(_MAX_SCORES // width, 1), most)
                    for block in blocks(len(nodes), size):
                        batches.append((nodes[block], code, len(nodes[block]) * width))
        return batches

    def _usable_relations(self, node: int, relation: int | None, heads: bool) -> list[int]:
        """Return `relation`, or else each one of the node's type."""
        codes = self.relations_of(node)
        codes = [code for code in codes if not heads or "heads" in self.sides(node, code)]
        if relation in codes or (relation is None and (codes or not heads)):
            return codes if relation is None else [relation]
        names = self.network.relation_names
        raise SettingsError(
            f"Nodes of the type of {excerpt(self.network.nodes.names()[node])} "
            + ("are never the tail of " if heads else "take no part in ")
            + ("an edge. " if relation is None else f"{names[relation]}. ")
            + (f"Use {', '.join(names[c] for c in codes[:20])}." if codes else "Name another node.")
        )

    def _rank(self, nodes: Indices, relation: int, top: int, heads: bool) -> _Links:
        """Return the `top` missing edges of `nodes`, which are of one type.

        Existing edges, self-loops and pairs without evidence are left out.
        """
        targets, sources = self._candidate_types(int(self._types[nodes[0]]), relation, heads)
        sides = [
            self._score_side(nodes, types, relation, backward)
            for types, backward in ((targets, False), (sources, True))
            if types
        ]
        if not sides:
            return _NO_LINKS
        others, scores = sides[0] if len(sides) == 1 else map(np.hstack, zip(*sides, strict=True))
        self.evidence.mask_incomparable(scores, nodes, others)
        rows, linked = self._relations[relation].neighbours(nodes, backward=not targets)
        column = np.zeros(self.network.n_nodes, np.int32)
        column[others] = np.arange(1, len(others) + 1)
        rows, columns = np.r_[rows, : len(nodes)], column[np.r_[linked, nodes]] - 1
        scores[rows[columns >= 0], columns[columns >= 0]] = -np.inf
        best = top_k(scores, top)
        scores = np.take_along_axis(scores, best, axis=1)
        rows, ranks = np.nonzero(scores > -np.inf)
        return _Links(
            nodes[rows],
            others[best[rows, ranks]],
            ranks.astype(np.int32) + 1,
            scores[rows, ranks],
            np.full(len(rows), relation, np.int32),
            np.full(len(rows), self.network.directed and not targets),
        )

    def _score_side(
        self, nodes: Indices, types: list[int], relation: int, backward: bool
    ) -> tuple[Indices, Floats]:
        """Return the nodes of some types, and their scores as targets or sources of `nodes`."""
        others, scorer = np.concatenate([self._of_type[code] for code in types]), self.scorer
        if isinstance(scorer, EdgeRanking):
            return scorer.rank_likeliest(nodes, others, relation, backward)
        if backward:
            return others, np.array(scorer.table(others, nodes, relation).T, np.float32, order="C")
        return others, np.require(scorer.table(nodes, others, relation), np.float32, ["C", "W"])


def score_edges(
    scorer: Scorer, schema: Schema, sources: Indices, targets: Indices, relations: Indices
) -> Generator[float, None, Floats]:
    """Score triples in batches, yielding the fraction done. One with a negative index gets NaN."""
    scores, done = np.full(len(sources), np.nan, np.float32), 0
    known = np.flatnonzero((sources >= 0) & (targets >= 0) & (relations >= 0))
    for relation, rows in enumerate(group_rows(relations[known], len(schema.type_pairs))):
        rows = known[rows]
        heads, tails = schema.oriented(sources[rows], targets[rows], relation)
        size = _PAIRS_PER_BATCH
        if isinstance(scorer, Ranker):
            # It walks once from each source of a batch.
            order, size = np.argsort(heads, kind="stable"), 4 * _RANKED_PER_BATCH
            rows, heads, tails = rows[order], heads[order], tails[order]
        for block in blocks(len(rows), size):
            scores[rows[block]] = scorer.pairs(heads[block], tails[block], relation)
            done += block.stop - block.start
            yield done / len(known)
    return scores


def _link_table(network: Network, links: _Links, find: Find) -> pl.DataFrame:
    """Lay predictions out as an edge list."""
    sources, targets = links.ends

    def end(title: str, rows: Indices) -> dict[str, pl.Series]:
        return end_columns(keys, title, rows) | name_column(network, f"{title}_name", rows)

    keys = key_columns(network.nodes)
    columns = end("source", sources)
    if network.relations:
        columns["relation"] = pl.Series(network.relation_names).gather(links.relations)
    columns |= end("target", targets)
    columns |= {"score": pl.Series(links.scores), "rank": pl.Series(links.ranks)}
    if find == "heads" or (find == "tails" and network.directed and "type" in keys):
        sides = links.backward.astype(np.int32)
        columns["ranked_for"] = pl.Series(["source", "target"]).gather(sides)
    return pl.DataFrame(columns)
