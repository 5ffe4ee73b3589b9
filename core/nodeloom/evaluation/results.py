"""What the evaluations report. The window imports this at start-up, so it needs only numpy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.utils.arrays import Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.text import LINK_METRIC_TITLES, count, excerpt

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The name of the row that averages over relations.
MEAN = "mean"
# The name of the row that averages over all test edges, in the filtered protocol.
ALL = "all"


@dataclass(frozen=True, eq=False)
class Results:
    """`models` names every method: first the candidates, and then the `baselines`.

    `training_seconds` has the wall time of the slowest training of each candidate that was trained.
    """

    models: list[str]
    baselines: list[str]
    notes: tuple[Note, ...]
    training_seconds: Mapping[str, float] = field(default_factory=dict, kw_only=True)


def left_out(code: str, number: int | np.integer, noun: str, why: str) -> list[Note]:
    """Return a note that a `number` of things were left out, or no note if it is zero."""
    return [Note(code, f"Left out {count(int(number), noun)} {why}.")] if number else []


def _row(model: str, metric: str, value: float, **more: str | float) -> dict[str, str | float]:
    return {"model": model, "metric": metric, "value": value, **more}


class Metrics(NamedTuple):
    """`accuracy` is the fraction of nodes with every label right.

    `macro_f1` averages over the classes that are true or predicted for some test node.
    """

    accuracy: float
    micro_f1: float
    macro_f1: float


@dataclass(frozen=True, eq=False)
class Outcome:
    """The classification figures of one method, when the fraction `share` of labels is known.

    `splits` has the metrics of each split, and `confusions` the sum of their confusion matrices,
    which is sparse because a network may have thousands of classes.
    """

    model: str
    share: float
    splits: tuple[Metrics, ...]
    confusions: "csr_array"

    @property
    def mean(self) -> Metrics:
        return Metrics(*np.mean(self.splits, axis=0).tolist())

    @property
    def std(self) -> Metrics:
        return Metrics(*np.std(self.splits, axis=0).tolist())

    def text(self, metric: str) -> str:
        """Format a metric in per cent, with its standard deviation over the splits."""
        spread = f" ± {100 * getattr(self.std, metric):.1f}" if self.splits[1:] else ""
        return f"{100 * getattr(self.mean, metric):.1f}{spread}"

    @property
    def confusion(self) -> Weights:
        """Test labels over all splits, by true class (rows) and predicted class (columns)."""
        counts: Weights = self.confusions.toarray()
        return counts


@dataclass(frozen=True, eq=False)
class ClassificationResults(Results):
    """Node classification. `classes` name the rows and columns of each confusion matrix."""

    classes: tuple[str, ...]
    multilabel: bool
    outcomes: tuple[Outcome, ...]

    @property
    def shares(self) -> list[float]:
        return sorted({outcome.share for outcome in self.outcomes})

    def outcome(self, model: str, share: float) -> Outcome:
        return {(outcome.model, outcome.share): outcome for outcome in self.outcomes}[model, share]

    def rows(self) -> list[dict[str, str | float]]:
        """Return a row for each model, share and metric, ready for JSON."""
        return [
            _row(outcome.model, metric, mean, std=std, share=outcome.share)
            for outcome in self.outcomes
            for metric, mean, std in zip(Metrics._fields, outcome.mean, outcome.std, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class LinkResults(Results):
    """Link ranking. `values[model][relation][metric]` is from 0 to 1.

    `tested` counts the test edges of each relation. `protocol` is "sampled" or "filtered".
    """

    values: Mapping[str, Mapping[str, Mapping[str, float]]]
    tested: Mapping[str, int]
    protocol: str = "sampled"

    @property
    def relations(self) -> list[str]:
        """The relations that were tested, without the `summary`."""
        return list(self.tested)

    @property
    def metrics(self) -> list[str]:
        measured = self.values[self.models[0]][self.relations[0]]
        return [metric for metric in LINK_METRIC_TITLES if metric in measured]

    @property
    def summary(self) -> str:
        """The name of the row that stands for all relations: `MEAN`, or `ALL` if filtered."""
        return ALL if self.protocol == "filtered" else MEAN

    @property
    def groups(self) -> list[tuple[str | None, int]]:
        """(relation, test edges) for each relation; with several, or if filtered, (None, total)."""
        has_summary = len(self.tested) > 1 or self.summary == ALL
        return [*self.tested.items(), *[(None, sum(self.tested.values()))] * has_summary]

    def value(self, model: str, relation: str | None = None, metric: str = "hits@10") -> float:
        """Return one figure. `MEAN` gives the mean over the relations, and None the `summary`."""
        try:
            by_relation = self.values[model]
            name = self.summary if relation is None else relation
            if name == MEAN and (relation is None or MEAN not in by_relation):
                return fmean(by_relation[tested][metric] for tested in self.tested)
            return by_relation[name][metric]
        except KeyError as error:
            raise SettingsError(
                f"The results have no {excerpt(str(error.args[0]))}. See their models and "
                f"relations; the metrics are {', '.join(self.metrics)}."
            ) from None

    def rows(self) -> list[dict[str, str | float]]:
        """Return a row for each model, group of `groups` and metric, ready for JSON."""
        rows = []
        for model, (relation, n), metric in product(self.models, self.groups, self.metrics):
            name = self.summary if relation is None else relation
            value = self.value(model, relation, metric)
            rows.append(_row(model, metric, value, relation=name, edges=n))
        return rows


@dataclass(frozen=True, eq=False)
class AucResults(Results):
    """Link classification, for the `task` "links" or "reconstruct".

    `values[model][metric]` is an AUC, or the MRR or Hits@10 of completing hyperedges. For an AUC,
    `curves[model][metric]` has its false and true positive rates, (2, points). `tested` counts the
    true rows of each metric.
    """

    task: str
    values: Mapping[str, Mapping[str, float]]
    curves: Mapping[str, Mapping[str, Weights]]
    tested: Mapping[str, int]

    def value(self, model: str, metric: str = "auc") -> float:
        try:
            return self.values[model][metric]
        except KeyError as error:
            raise SettingsError(
                f"The results have no {excerpt(str(error.args[0]))}. The models are "
                f"{', '.join(self.models)}, and the metrics {', '.join(self.tested)}."
            ) from None

    def rows(self) -> list[dict[str, str | float]]:
        """Return a row for each model and metric, ready for JSON."""
        return [
            _row(model, metric, value, task=self.task, rows=self.tested[metric])
            for model, values in self.values.items()
            for metric, value in values.items()
        ]
