"""A quick measure of link scorers on a split of a network, for choosing among models."""

from functools import partial
from typing import cast

import numpy as np

from nodeloom.evaluation.baselines import link_baselines, links_two_types
from nodeloom.evaluation.completion import Completion, completion_metrics
from nodeloom.evaluation.full_ranking import FullRanking, Questions, source_metrics
from nodeloom.evaluation.link_splits import random_holdout
from nodeloom.evaluation.loop import Work, scorer_of
from nodeloom.models.base import HyperedgeScorer, Scorer
from nodeloom.network.network import Network
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Weights

# A large network gets as many queries as take this many scores, but no fewer than the minimum.
_MAX_SCORES, _MIN_QUERIES = 100_000_000, 100


class LinkValidation:
    """Holds out a `share` of the links, and asks every scorer the same sample of queries.

    Models may train on `training`, and `baselines` make the scorers that need no model. `metric`
    is "ndcg@20" for one relation between two types, and otherwise "mrr". The split and both
    metrics are those of the filtered protocol.

    `held_out` are the links that `training` lacks, and `unasked` those that no query is about.
    """

    def __init__(
        self, network: Network, seed: int = 0, share: float = 0.1, max_queries: int = 1000
    ) -> None:
        holdout = random_holdout(network, share, seed, by_pair=False)
        self.training = training = holdout.training
        self.baselines = {
            name: partial(build, training) for name, build in link_baselines(training).items()
        }
        self.metric = "ndcg@20" if links_two_types(training) else "mrr"
        n_queries = min(max(_MAX_SCORES // network.n_nodes, _MIN_QUERIES), max_queries)
        if network.kind == "hyper":
            # Pairs will do where there is nothing larger to complete.
            self._completion = Completion(holdout, seed, n_queries)
            if self._completion.n_tested == 0:
                self._completion = Completion(holdout, seed, n_queries, min_size=2)
            asked = self._completion.rows
        else:
            self._ranking = FullRanking(holdout)
            self._questions = self._sample(n_queries, seed)
            asked = self._questions.edges
        self.held_out = holdout.test.links
        self.unasked = self.held_out.subset(np.setdiff1d(np.arange(holdout.test.n_edges), asked))

    def scorer(self, record: RunRecord) -> Scorer | HyperedgeScorer:
        """Return the scorer of a run that was trained on `training`."""
        return scorer_of(record, self.training)

    def measure(self, scorer: Scorer | HyperedgeScorer) -> Work[Weights]:
        """Return the metric of each query, in the same order for every scorer."""
        if self.training.kind == "hyper":
            turns = yield from self._completion.rank(cast(HyperedgeScorer, scorer))
            return completion_metrics(turns)[self.metric]
        ranks = yield from self._ranking.rank(cast(Scorer, scorer), self._questions)
        if self.metric == "mrr":
            return 1 / ranks
        return source_metrics(self._questions, ranks)[self.metric]

    def _sample(self, n_queries: int, seed: int) -> Questions:
        if self.metric != "mrr":
            return self._ranking.sample_sources(n_queries, seed)
        questions, rng = self._ranking.questions, np.random.default_rng(seed)
        return questions.subset(rng.permutation(len(questions.edges))[:n_queries])
