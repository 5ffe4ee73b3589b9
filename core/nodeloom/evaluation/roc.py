"""What telling true rows from negatives reports: AUC, and ROC curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Weights
from nodeloom.errors import SettingsError
from nodeloom.wording import excerpt

_POINTS = 100


@dataclass(frozen=True, eq=False)
class AucResults:
    """`values[model][metric]` is from 0 to 1, and `tested` counts the rows of each metric.

    `curves[model][metric]` has the false and the true positive rates, as (2, points). The
    `task` is "links" or "reconstruct".
    """

    task: str
    values: Mapping[str, Mapping[str, float]]
    curves: Mapping[str, Mapping[str, Weights]]
    tested: Mapping[str, int]
    notes: tuple[str, ...]

    @property
    def models(self) -> list[str]:
        """The models' names, and then the baseline's."""
        return list(self.values)

    def value(self, model: str, metric: str = "auc") -> float:
        try:
            return self.values[model][metric]
        except KeyError as error:
            raise SettingsError(
                f"The results have no {excerpt(str(error.args[0]))}. The models are "
                f"{', '.join(self.models)}, and the metrics {', '.join(self.tested)}."
            ) from None

    def rows(self) -> list[dict[str, str | float]]:
        """Return a row for each model and metric."""
        return [
            {
                "model": model,
                "metric": metric,
                "value": value,
                "task": self.task,
                "rows": self.tested[metric],
            }
            for model, values in self.values.items()
            for metric, value in values.items()
        ]


def roc_curve(positives: NDArray[Any], negatives: NDArray[Any]) -> Weights:
    """Return the false and true positive rates at up to about 200 thresholds, from 0 to 1.

    >>> roc_curve(np.array([3, 1]), np.array([1, 2])).tolist()
    [[0.0, 0.0, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0]]
    """
    sides = np.sort(negatives), np.sort(positives)
    # Thresholds from both sides, so that neither rate moves by much between two points.
    marks = (side[np.linspace(0, len(side) - 1, _POINTS + 1).astype(int)] for side in sides)
    thresholds = np.union1d(*marks)[::-1]
    return np.array([np.r_[0, 1 - side.searchsorted(thresholds) / len(side)] for side in sides])
