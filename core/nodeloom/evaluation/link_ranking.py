"""Link ranking: the rank of each test edge's target among sampled, filtered negatives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.evaluation.baselines import link_baselines, links_two_types
from nodeloom.evaluation.full_ranking import Figures, FullRanking, source_metrics
from nodeloom.evaluation.link_splits import Holdout
from nodeloom.evaluation.loop import LinkEvaluator, Work, part_of
from nodeloom.evaluation.metrics import auc, rank_means
from nodeloom.evaluation.results import LinkResults, left_out
from nodeloom.models.base import Scorer
from nodeloom.network.adjacency import RelationIndex, edges_of, index_relations
from nodeloom.network.schema import Schema
from nodeloom.utils.arrays import Floats, Indices, Weights, blocks
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count
from nodeloom.utils.threads import blas_threads

# Up to this many test edges of each relation are ranked, each among up to this many negatives.
_MAX_TEST_EDGES, _N_NEGATIVES = 1000, 5000
# Test edges that share one sample of negatives, which makes their scores one matrix product.
_BATCH_SIZE = 100
# The negatives of each test edge that also enter the pooled AUC.
_AUC_NEGATIVES = 10
# Top lists rank all targets, so a large network gets only as many as take this many scores.
_MAX_LIST_SCORES, _MIN_LISTS, _MAX_LISTS = 50_000_000, 100, 1000
_SAMPLED = Note(
    "sampled-protocol",
    f"These figures rank one end of up to {_MAX_TEST_EDGES:,} edges a relation among up to "
    f"{_N_NEGATIVES:,} nodes, so they do not compare with published ones. Those of the filtered "
    "protocol do.",
)


class RankingBatch(NamedTuple):
    """The negatives of test edge `i` are the nodes `pool[is_negative[i]]`."""

    sources: Indices
    targets: Indices
    pool: Indices
    is_negative: NDArray[np.bool_]


def ranking_batches(
    sources: Indices,
    targets: Indices,
    nodes: Indices,
    known: Sequence[RelationIndex],
    n_negatives: int,
    rng: np.random.Generator,
) -> Iterator[RankingBatch]:
    """Sample up to `n_negatives` of the sorted `nodes` for each edge, filtering `known` edges.

    An edge whose source is linked to all the sampled nodes is left out.
    """
    for block in blocks(len(sources), _BATCH_SIZE):
        heads = sources[block]
        linked = [(np.arange(len(heads)), heads), *(edges.neighbours(heads) for edges in known)]
        rows, filtered = (np.concatenate(part) for part in zip(*linked, strict=True))
        # Spare nodes replace the filtered ones. The cap keeps one hub from filling the memory.
        n_spare = min(int(np.bincount(rows).max()), 10 * n_negatives)
        sample = rng.choice(len(nodes), min(n_negatives + n_spare, len(nodes)), replace=False)
        column = np.full(max(nodes[-1], filtered.max()) + 1, len(sample), np.int32)
        column[nodes[sample]] = np.arange(len(sample))
        mask = np.ones((len(heads), len(sample) + 1), bool)
        mask[rows, column[filtered]] = False
        mask = mask[:, :-1]
        shortfall = n_negatives - _row_counts(mask[:, :n_negatives])
        mask[:, n_negatives:] &= mask[:, n_negatives:].cumsum(axis=1) <= shortfall[:, None]
        if (kept := mask.any(axis=1)).any():
            yield RankingBatch(heads[kept], targets[block][kept], nodes[sample], mask[kept])


def rank_batch(scorer: Scorer, batch: RankingBatch, relation: int) -> tuple[NDArray[Any], ...]:
    """Return the arguments of `rank_metrics` for one batch."""
    # Positives and negatives share one table, since `pairs` may round differently in a tie.
    mask, n_pool = batch.is_negative, len(batch.pool)
    table = scorer.table(batch.sources, np.r_[batch.pool, batch.targets], relation)
    scores, positives = table[:, :n_pool], table[:, n_pool:].diagonal().copy()
    n_negatives = _row_counts(mask)
    # Counting the negatives below the positive makes a NaN score rank last.
    below = _row_counts((scores < positives[:, None]) & mask)
    tied = _row_counts((scores == positives[:, None]) & mask)
    # The pool is in random order, so consecutive columns are a fair sample. Each row starts at a
    # different one, or all edges of the batch would meet the same ten nodes.
    rows = np.arange(len(positives))[:, None]
    sample = (rows * _AUC_NEGATIVES + np.arange(_AUC_NEGATIVES)) % n_pool
    sample[:, 0] = np.where(mask[rows, sample].any(axis=1), sample[:, 0], mask.argmax(axis=1))
    negatives = scores[rows, sample][mask[rows, sample]]
    return n_negatives - below - tied / 2, n_negatives, positives, negatives


def rank_metrics(
    above: Weights, n_negatives: Indices, positives: Floats, negatives: Floats
) -> dict[str, float]:
    """`above` of each edge's `n_negatives` outscore it. The scores are pooled for the AUC."""
    return {
        **rank_means(1 + above, (1, 10, 50)),
        "rank_auc": float(np.mean(1 - above / n_negatives)),
        "auc": auc(positives, negatives),
    }


class RankEvaluator(LinkEvaluator[Scorer, Figures, LinkResults]):
    """Every scorer meets the same edges and negatives, which are resampled to save memory."""

    def __init__(self, holdout: Holdout, seed: int) -> None:
        super().__init__(holdout, link_baselines(holdout.training))
        self._seed, self._schema = seed, Schema(self.graph)
        self._known = [index_relations(part) for part in holdout.known]
        self._test_edges = self._known[1]
        if holdout.by_pair:
            # No node that training links to the source in any way could have been the answer. As a
            # negative, it would punish the methods that learn which edges are returned.
            pairs = replace(edges_of(self.graph), directed=False)
            linked = RelationIndex(pairs, np.arange(self.graph.n_edges), self.graph.n_nodes)
            self._known[0] = [linked] * len(self._test_edges)
        self._sizes = [min(len(edges), _MAX_TEST_EDGES) for edges in self._test_edges]
        self._tested: dict[str, int] = {}
        self._lists = FullRanking(holdout) if links_two_types(self.graph) else None
        self.notes.append(_SAMPLED)

    def measure(self, scorer: Scorer, split: int) -> Work[Figures]:
        if self._lists is None:
            return (yield from self._rank_edges(scorer))
        values = yield from part_of(self._rank_edges(scorer), 0, 0.5)
        lists = yield from part_of(self._rank_lists(self._lists, scorer), 0.5, 1)
        return {relation: metrics | lists for relation, metrics in values.items()}

    def _rank_lists(self, ranking: FullRanking, scorer: Scorer) -> Work[dict[str, float]]:
        """Return Recall@20 and NDCG@20 of a sample of the sources, over all targets."""
        n_lists = min(max(_MAX_LIST_SCORES // self.graph.n_nodes, _MIN_LISTS), _MAX_LISTS)
        questions = ranking.sample_sources(n_lists, self._seed)
        if len(questions.answers) < self.holdout.test.n_edges:
            text = f"Recall@20 and NDCG@20 are means over a random {n_lists:,} sources."
            self.notes.append(Note("test-rows-sampled", text))
        metrics = source_metrics(questions, (yield from ranking.rank(scorer, questions)))
        return {metric: float(values.mean()) for metric, values in metrics.items()}

    def _rank_edges(self, scorer: Scorer) -> Work[Figures]:
        names, values, done, total = self.graph.relation_names, {}, 0, sum(self._sizes)
        for relation in np.flatnonzero(self._sizes).tolist():
            ranks = []
            for batch in self._batches(relation):
                yield done / total
                # The products are too small to gain from more threads.
                with blas_threads(1):
                    ranks.append(rank_batch(scorer, batch, relation))
                done += len(batch.sources)
            if ranks:
                columns = [np.concatenate(column) for column in zip(*ranks, strict=True)]
                values[names[relation]] = rank_metrics(*columns)
                self._tested[names[relation]] = len(columns[0])
        if not values:
            raise SettingsError(
                "Each test edge's source is linked to every node that it could be, so there is "
                "nothing to rank. Give a sparser network."
            )
        why = "whose source is linked to every possible target"
        self.notes += left_out("no-negatives", total - done, "test edge", why)
        if n_untested := len(names) - len(values):
            text = f"No edge is tested in {count(n_untested, 'relation')}."
            self.notes.append(Note("relations-untested", text))
        return values

    def results(self, figures: Mapping[str, list[Figures]], notes: tuple[Note, ...]) -> LinkResults:
        values = {name: by_relation for name, (by_relation,) in figures.items()}
        return LinkResults(list(figures), list(self.baselines), notes, values, self._tested)

    def _batches(self, relation: int) -> Iterator[RankingBatch]:
        rng, test = np.random.default_rng([self._seed, relation]), self._test_edges[relation]
        rows = rng.choice(len(test), self._sizes[relation], replace=False)
        sources, targets = (end[rows] for end in test.ends)
        sources, targets = self._schema.oriented(sources, targets, relation)
        known, types = [part[relation] for part in self._known], self.graph.nodes.type_codes
        present = True if self.holdout.present is None else self.holdout.present
        for target_type in np.unique(types[targets]):
            of_type = types[targets] == target_type
            nodes = np.flatnonzero((types == target_type) & present).astype(np.int32)
            yield from ranking_batches(
                sources[of_type], targets[of_type], nodes, known, _N_NEGATIVES, rng
            )


def _row_counts(mask: NDArray[np.bool_]) -> Indices:
    """Count the true entries of each row, several times faster than `sum(axis=1)`."""
    return np.array([np.count_nonzero(row) for row in mask], np.int32)
