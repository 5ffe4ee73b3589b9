"""The filtered protocol: both ends of each test edge are ranked among all nodes of their type."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.evaluation.baselines import link_baselines
from nodeloom.evaluation.link_splits import Holdout
from nodeloom.evaluation.loop import LinkEvaluator, Work
from nodeloom.evaluation.metrics import count_above, rank_means, top_list_metrics
from nodeloom.evaluation.results import ALL, LinkResults
from nodeloom.models.base import Scorer
from nodeloom.network.adjacency import edges_of, index_relations
from nodeloom.network.schema import Schema, is_knowledge_graph
from nodeloom.utils.arrays import Indices, Offsets, Weights, blocks, run_starts
from nodeloom.utils.notes import Note
from nodeloom.utils.text import unique_name

_MAX_SCORES, _MAX_BATCH = 1 << 23, 256
_HITS = 1, 3, 10, 50

# One method's metrics in each relation.
Figures: TypeAlias = dict[str, dict[str, float]]


class Questions(NamedTuple):
    """Each asks which node a `relation` links to the node of a query, and has one true answer.

    If `backward`, the query is the target of the test edge, and otherwise its source. `edges` are
    the rows of those test edges.
    """

    edges: Offsets
    relations: Indices
    backward: NDArray[np.bool_]
    queries: Indices
    answers: Indices

    def subset(self, rows: NDArray[Any]) -> "Questions":
        return Questions(*(column[rows] for column in self))


class FullRanking:
    """Ranks answers among all nodes of their type, except those that make a known edge.

    `questions` has one for each end of each test edge.
    """

    def __init__(self, holdout: Holdout) -> None:
        network, test = holdout.training, edges_of(holdout.test)
        self._types, self._present = network.nodes.type_codes, holdout.present
        self._known = [index_relations(part) for part in holdout.known]
        # Published figures for knowledge graphs count the query itself as a wrong answer.
        self._skips_query = not is_knowledge_graph(network)
        schema, ends = Schema(network), []
        for relation, edges in enumerate(index_relations(holdout.test)):
            ends.append(schema.oriented(*edges.ends, relation))
        sources, targets = map(np.concatenate, zip(*ends, strict=True))
        # The two ends of an undirected edge within one type are asked about in the same way.
        is_ordered = network.directed | (self._types[sources] != self._types[targets])
        backward = np.r_[np.zeros_like(is_ordered), is_ordered]
        rows = np.tile(np.argsort(test.codes, kind="stable"), 2)
        self.questions = Questions(
            rows, test.codes[rows], backward, np.r_[sources, targets], np.r_[targets, sources]
        )

    def sample_sources(self, n_sources: int, seed: int) -> Questions:
        """Return all forward questions of up to `n_sources` random sources."""
        forward = self.questions.subset(~self.questions.backward)
        sources = np.random.default_rng(seed).permutation(np.unique(forward.queries))
        return forward.subset(np.isin(forward.queries, sources[:n_sources]))

    def rank(self, scorer: Scorer, questions: Questions) -> Work[Weights]:
        """Return the rank of each answer, from 1. A tie counts half, and a NaN ranks last."""
        ranks, done = np.empty(len(questions.answers)), 0
        for rows, candidates in self._groups(questions):
            relation, backward = int(questions.relations[rows[0]]), questions.backward[rows[0]]
            column = np.full(len(self._types), len(candidates), np.int32)
            column[candidates] = np.arange(len(candidates))
            starts = run_starts(questions.queries[rows])
            queries, rows_of = questions.queries[rows[starts]], np.split(rows, starts[1:])
            # A scorer may take the shorter side of a table for the queries.
            size = min(_MAX_SCORES // len(candidates), len(candidates) - 1, _MAX_BATCH)
            for block in blocks(len(queries), max(size, 1)):
                yield done / len(ranks)
                batch = queries[block]
                if backward:
                    table = scorer.table(candidates, batch, relation).T
                else:
                    table = scorer.table(batch, candidates, relation)
                # A spare last column takes the known nodes that are no candidates.
                scores = np.full(len(candidates) + 1, np.nan, table.dtype)
                known = self._known_answers(batch, relation, backward)
                for row, asked, skipped in zip(table, rows_of[block], known, strict=True):
                    np.fmax(row, -np.inf, out=scores[:-1])
                    answers = scores[column[questions.answers[asked]]]
                    scores[column[skipped]] = np.nan
                    ranks[asked] = 1 + count_above(scores, answers)
                    done += len(asked)
        return ranks

    def _groups(self, questions: Questions) -> Iterator[tuple[Offsets, Indices]]:
        """Group by relation, direction and type. Yield rows, sorted by query, and candidates."""
        keys = (self._types[questions.answers], questions.backward, questions.relations)
        order = np.lexsort((questions.queries, *keys))
        starts = np.unique(np.concatenate([run_starts(key[order]) for key in keys]))
        for rows in np.split(order, starts[1:]) if len(order) else ():
            fits = self._types == keys[0][rows[0]]
            fits &= True if self._present is None else self._present
            yield rows, np.flatnonzero(fits).astype(np.int32)

    def _known_answers(self, queries: Indices, relation: int, backward: bool) -> list[Offsets]:
        parts = [indexes[relation].neighbours(queries, backward) for indexes in self._known]
        parts += [(np.arange(len(queries)), queries.astype(np.int64))] * self._skips_query
        owners, nodes = map(np.concatenate, zip(*parts, strict=True))
        ends = np.bincount(owners, minlength=len(queries)).cumsum()
        return np.split(nodes[np.argsort(owners, kind="stable")], ends[:-1])


def source_metrics(questions: Questions, ranks: Weights) -> dict[str, Weights]:
    """Return Recall@20 and NDCG@20 of each source's list in each relation."""
    forward = ~questions.backward
    lists = questions.relations.astype(np.int64) << 32 | questions.queries
    return top_list_metrics(lists[forward], ranks[forward])


class FilteredEvaluator(LinkEvaluator[Scorer, Figures, LinkResults]):
    """Gives figures for each relation, and under `ALL` for all test edges together."""

    def __init__(self, holdout: Holdout) -> None:
        super().__init__(holdout, link_baselines(holdout.training))
        self._ranking, names = FullRanking(holdout), self.graph.relation_names
        pairs = Schema(self.graph).type_pairs
        self._has_lists = any(first != second for types in pairs for first, second in types)
        sizes = np.bincount(edges_of(holdout.test).codes, minlength=len(names)).tolist()
        self._codes = {name: code for code, name in enumerate(names)}
        tested = {name: size for name, size in zip(names, sizes, strict=True) if size}
        unseen = holdout.unseen
        self._tested = {name: tested.get(name, 0) + unseen.get(name, 0) for name in tested | unseen}

    def measure(self, scorer: Scorer, split: int) -> Work[Figures]:
        questions, unseen = self._ranking.questions, self.holdout.unseen
        ranks = yield from self._ranking.rank(scorer, questions)
        figures = {}
        for name in self._tested:
            rows = questions.relations == self._codes.get(name)
            n_unseen = unseen.get(name, 0)
            figures[self._title(name)] = self._means(questions.subset(rows), ranks[rows], n_unseen)
        return figures | {ALL: self._means(questions, ranks, sum(unseen.values()))}

    def results(self, figures: Mapping[str, list[Figures]], notes: tuple[Note, ...]) -> LinkResults:
        values = {name: by_relation for name, (by_relation,) in figures.items()}
        tested = {self._title(name): size for name, size in self._tested.items()}
        return LinkResults(list(figures), list(self.baselines), notes, values, tested, "filtered")

    def _means(self, questions: Questions, ranks: Weights, n_unseen: int) -> dict[str, float]:
        chance = np.full(2 * n_unseen, max(self.graph.n_nodes / 2, 1))
        means = rank_means(np.r_[ranks, chance], _HITS)
        if self._has_lists:
            for metric, values in source_metrics(questions, ranks).items():
                means[metric] = float(values.sum() / max(len(values), 1))
        return means

    def _title(self, relation: str) -> str:
        """Keep a relation that happens to be called `ALL` apart from the figures of all."""
        return unique_name(relation, self._tested) if relation == ALL else relation
