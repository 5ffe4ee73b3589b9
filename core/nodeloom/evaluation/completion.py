"""Completing hyperedges: the rank of a hidden member, given the others."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.evaluation.baselines import link_baselines
from nodeloom.evaluation.link_classification import HyperedgeAucEvaluator
from nodeloom.evaluation.link_splits import Holdout, usable_rows
from nodeloom.evaluation.loop import LinkEvaluator, Work, part_of
from nodeloom.evaluation.metrics import count_above
from nodeloom.evaluation.results import AucResults
from nodeloom.models.base import HyperedgeScorer
from nodeloom.network.adjacency import nodes_by_type
from nodeloom.network.hyperedges import HyperedgeIndex, hyperedges_of
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Indices, Offsets, Weights
from nodeloom.utils.notes import Note

# With fewer hyperedges than this, several members of each take turns, which steadies the means.
_MIN_QUESTIONS = 1000
# The limits of the sampled protocol.
_MAX_HYPEREDGES, _MAX_CANDIDATES = 1000, 5000

# One method's scores of the true and the corrupted rows, and its metrics of completion.
_Figures: TypeAlias = tuple[NDArray[Any], dict[str, float]]


class Completion:
    """Hides members of the test hyperedges that have `min_size` members and that training lacks.

    A member is ranked among the nodes of its type, except the other members and the nodes that
    would make a known hyperedge. `rows` are the hyperedges that are tested, and `is_sampled` says
    whether either limit left something out.
    """

    def __init__(
        self,
        holdout: Holdout,
        seed: int,
        max_hyperedges: int | None = None,
        max_candidates: int | None = None,
        min_size: int = 3,
    ) -> None:
        rng, nodes = np.random.default_rng(seed), holdout.test.nodes
        self._test = test = hyperedges_of(holdout.test)
        self._known = HyperedgeIndex(len(nodes), *map(hyperedges_of, holdout.known))
        trained = HyperedgeIndex(len(nodes), hyperedges_of(holdout.training))
        fits = usable_rows(test) & (test.sizes >= min_size) & ~trained.has(trained.keys(test))
        rows = rng.permutation(np.flatnonzero(fits))[:max_hyperedges]
        n_turns = max(min(_MIN_QUESTIONS, max_hyperedges or _MIN_QUESTIONS) // (len(rows) or 1), 1)
        self._hidden = {
            row: rng.permutation(test.members_of(row))[:n_turns] for row in rows.tolist()
        }
        self._types, of_type = nodes.type_codes, nodes_by_type(nodes)
        self._pools = [np.sort(rng.permutation(pool)[:max_candidates]) for pool in of_type]
        self.rows, self.n_tested = rows, len(rows)
        self.is_sampled = len(rows) < fits.sum() or sum(map(len, self._pools)) < len(nodes)

    def rank(self, scorer: HyperedgeScorer) -> Work[list[Weights]]:
        """Return the ranks of each hyperedge's hidden members. A tie counts half."""
        ranks: list[Weights] = []
        for row, hidden in self._hidden.items():
            yield len(ranks) / self.n_tested
            members = self._test.members_of(row)
            ranks.append(np.array([self._rank(scorer, members, member) for member in hidden]))
        return ranks

    def _rank(self, scorer: HyperedgeScorer, members: Indices, hidden: int) -> float:
        given, pool = members[members != hidden], self._pools[self._types[hidden]]
        at = int(pool.searchsorted(hidden))
        if at == len(pool) or pool[at] != hidden:
            pool = np.insert(pool, at, hidden)
        scores = np.fmax(scorer.completions(given, pool), -np.inf)
        answer = scores[[at]]
        # Only the nodes that could change the rank are worth looking up.
        rivals: Offsets = np.flatnonzero(scores >= answer)
        keys = self._known.node_keys
        is_true = self._known.has(keys[pool[rivals]] + keys[given].sum())
        rivals = rivals[~(is_true | np.isin(pool[rivals], given))]
        return 1 + float(count_above(scores[rivals], answer)[0])


def completion_metrics(ranks: list[Weights]) -> dict[str, Weights]:
    """Return each hyperedge's MRR and Hits@10, over its hidden members."""
    return {
        "mrr": np.array([np.mean(1 / turns) for turns in ranks]),
        "hits@10": np.array([np.mean(turns <= 10) for turns in ranks]),
    }


class CompletionEvaluator(LinkEvaluator[HyperedgeScorer, _Figures, AucResults]):
    """Link prediction in a hypergraph: the AUC of whole rows, and the ranks of hidden members."""

    def __init__(self, holdout: Holdout, seed: int, is_filtered: bool) -> None:
        super().__init__(holdout, link_baselines(holdout.training))
        self._aucs = HyperedgeAucEvaluator(holdout, seed)
        self.notes = self._aucs.notes
        limits = (None, None) if is_filtered else (_MAX_HYPEREDGES, _MAX_CANDIDATES)
        self._completion = Completion(holdout, seed, *limits)
        if self._completion.n_tested and self._completion.is_sampled:
            text = (
                f"MRR and Hits@10 are from up to {_MAX_HYPEREDGES:,} hyperedges and "
                f"{_MAX_CANDIDATES:,} nodes of a type, so they do not compare with published "
                "figures. The filtered protocol takes all."
            )
            self.notes.append(Note("sampled-protocol", text))

    def leak(self, record: RunRecord) -> str:
        return self._aucs.leak(record)

    def measure(self, scorer: HyperedgeScorer, split: int) -> Work[_Figures]:
        scores = yield from part_of(self._aucs.measure(scorer, split), 0, 0.2)
        ranks = yield from part_of(self._completion.rank(scorer), 0.2, 1)
        metrics = completion_metrics(ranks) if ranks else {}
        return scores, {metric: float(values.mean()) for metric, values in metrics.items()}

    def results(self, figures: Mapping[str, list[_Figures]], notes: tuple[Note, ...]) -> AucResults:
        aucs = self._aucs.results(
            {name: [scores] for name, ((scores, _),) in figures.items()}, notes
        )
        values = {name: {**aucs.values[name], **means} for name, ((_, means),) in figures.items()}
        n_tested = self._completion.n_tested
        tested = {metric: aucs.tested.get(metric, n_tested) for metric in values[aucs.models[0]]}
        return replace(aucs, values=values, tested=tested)
