"""Choosing among configurations that were measured on the same validation items.

The best of many noisy figures is mostly the luckiest: the winner's curse. So configurations come in
an order of preference, and a later one wins only if it leads by more than luck would give the best
of so many challengers. The lead is taken item by item, which cancels how hard each item is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodeloom.auto.configurations import Configuration
from nodeloom.auto.leaderboard import Entry
from nodeloom.utils.arrays import Parameters, Weights


@dataclass(frozen=True, eq=False)
class Trial:
    """A `configuration` with its figure on each validation item, which took `seconds` in all.

    `training_seconds` is the time of one training, and `ranker` holds any learned weights.
    """

    configuration: Configuration
    values: Weights
    seconds: float
    training_seconds: float
    ranker: Parameters | None = None

    @cached_property
    def entry(self) -> Entry:
        tried = self.configuration
        figures = float(self.values.mean()), standard_error(self.values), self.seconds
        return Entry(tried.title, *figures, tried.model, tried.settings)


def standard_error(values: Weights) -> float:
    """Return the standard error of the mean. One value says nothing, so its error is 1."""
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 1.0


def leads(values: Weights, others: Weights, n_errors: float) -> bool:
    """Whether the mean of `values` exceeds that of `others` by so many paired standard errors.

    >>> leads(np.array([1.0, 1, 1, 0]), np.array([1.0, 1, 0, 0]), 1)
    False
    >>> leads(np.array([1.0, 1, 1, 0]), np.array([1.0, 0, 0, 0]), 1)
    True
    """
    lead = values - others
    # A single item's difference equals its own error, and rounding must not decide that case.
    return bool(lead.mean() > n_errors * standard_error(lead) + 1e-9)


def margin_for(n_challengers: int) -> float:
    """Return the standard errors by which one must lead: √(2 ln n) bounds the mean best of n."""
    return max(math.sqrt(2 * math.log(max(n_challengers, 1))), 1)


def choose(trials: Sequence[Trial], margin: float) -> Trial:
    """Return the winner among `trials`, which are in order of preference."""
    winner, *challengers = trials
    for challenger in challengers:
        if leads(challenger.values, winner.values, margin):
            winner = challenger
    return winner
