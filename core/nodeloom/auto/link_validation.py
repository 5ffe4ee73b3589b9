"""Measuring configurations, alone and with the link ranker, on held-out edges or hyperedges."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from nodeloom.auto.selection import Trial
from nodeloom.auto.timing import Stopwatch
from nodeloom.evaluation.loop import Work
from nodeloom.evaluation.validation import LinkValidation
from nodeloom.link_prediction.ranker import Fold, learn_ranker, n_folds, with_ranker
from nodeloom.network.network import Network
from nodeloom.runs.record import RunRecord
from nodeloom.runs.run import train_fold
from nodeloom.utils.arrays import Weights
from nodeloom.utils.text import LINK_METRIC_TITLES, count

# With this many held-out rows that validation does not ask about, the ranker needs no other fold.
_ENOUGH_ROWS = 2000
# The most of the spare time that goes to training the ranker's folds.
_FOR_FOLDS = 0.4


class RankingValidation:
    """Every configuration trains once, without the held-out rows. An item is one query."""

    def __init__(self, network: Network, seed: int) -> None:
        self._split, self._seed = LinkValidation(network, seed), seed
        self.metric = LINK_METRIC_TITLES[self._split.metric]
        n_asked = len(self._split.held_out.weights) - len(self._split.unasked.weights)
        self.description = count(n_asked, f"held-out {network.links.noun}")
        self.baselines = {
            name: partial(self._measure_baseline, build)
            for name, build in self._split.baselines.items()
        }

    def n_trainings(self, supervised: bool) -> int:
        return 1

    def training_network(self, supervised: bool, training: int) -> Network:
        return self._split.training

    def measure(self, record: RunRecord, supervised: bool, training: int) -> Work[Weights]:
        return self._split.measure(self._split.scorer(record))

    def with_ranker(
        self, trial: Trial, record: RunRecord, common: Mapping[str, object], seconds: float
    ) -> Work[Trial]:
        """Teach a ranker on rows that no query asks about, and measure it over a trial's run."""
        split, watch, tried = self._split, Stopwatch(), trial.configuration
        network = split.training
        vectors, scorer = record.embedding(network).vectors, split.scorer(record)
        folds = []
        if len(split.unasked.weights) >= _ENOUGH_ROWS:
            folds.append(Fold(network, vectors, scorer, split.unasked))
        else:
            n_affordable = max(int(_FOR_FOLDS * seconds / trial.training_seconds), 1)
            settings = {**tried.settings, **common}
            for number in range(min(n_folds(network), n_affordable)):
                seed = self._seed + 1 + number
                folds.append((yield from train_fold(network, tried.model, settings, seed)))
        end = (watch.seconds + seconds) / 2
        # Half of the remaining time is kept for fitting and measuring.
        weights = yield from learn_ranker(folds, self._seed, lambda _: watch.seconds < end)
        values = yield from split.measure(with_ranker(network, vectors, scorer, weights))
        ranked = tried.with_settings(ranker=True)
        return Trial(ranked, values, watch.seconds, trial.training_seconds, weights)

    def _measure_baseline(self, build: Callable[[], Any]) -> Work[Weights]:
        return (yield from self._split.measure(build()))
