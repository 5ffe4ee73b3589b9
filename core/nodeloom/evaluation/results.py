"""What node classification reports."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from nodeloom.arrays import Weights
from nodeloom.evaluation.metrics import Metrics


@dataclass(frozen=True, eq=False)
class Outcome:
    """One model or baseline at one share of known labels.

    `splits` has the metrics of each split, and `confusions` their confusion matrices added up. It
    is sparse, because a network may have thousands of classes.
    """

    model: str
    share: float
    splits: tuple[Metrics, ...]
    confusions: csr_array

    @property
    def mean(self) -> Metrics:
        return Metrics(*np.mean(self.splits, axis=0).tolist())

    @property
    def std(self) -> Metrics:
        return Metrics(*np.std(self.splits, axis=0).tolist())

    def text(self, metric: str) -> str:
        """Write a metric in per cent, with its spread over the splits."""
        spread = f" ± {100 * getattr(self.std, metric):.1f}" if self.splits[1:] else ""
        return f"{100 * getattr(self.mean, metric):.1f}{spread}"

    @property
    def confusion(self) -> Weights:
        """Test labels over all splits, by true class (rows) and predicted class (columns)."""
        counts: Weights = self.confusions.toarray()
        return counts


@dataclass(frozen=True, eq=False)
class Classification:
    """`classes` name the rows and columns of each confusion matrix."""

    classes: tuple[str, ...]
    several_labels: bool
    outcomes: tuple[Outcome, ...]
    notes: tuple[str, ...]

    @property
    def models(self) -> list[str]:
        """The models' names, and then the baselines'."""
        return list(dict.fromkeys(each.model for each in self.outcomes))

    @property
    def shares(self) -> list[float]:
        return sorted({each.share for each in self.outcomes})

    def outcome(self, model: str, share: float) -> Outcome:
        return {(each.model, each.share): each for each in self.outcomes}[model, share]

    def rows(self) -> list[dict[str, str | float]]:
        """Return a row for each model, share and metric, ready for JSON."""
        return [
            {
                "model": found.model,
                "metric": metric,
                "value": mean,
                "std": std,
                "share": found.share,
            }
            for found in self.outcomes
            for metric, mean, std in zip(Metrics._fields, found.mean, found.std, strict=True)
        ]
