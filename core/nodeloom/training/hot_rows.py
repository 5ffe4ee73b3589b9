"""Private copies of the rows that every thread would otherwise write all the time.

A hub's row, or the top of a tree, lies in cache lines that only one core can write at once, so more
threads would only queue. Each thread trains a copy instead, kept in spare rows of the same table.
Between batches it adds its share of the change to the true row, and copies that anew.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import njit

from nodeloom.arrays import Floats, Indices, Weights

# Visits for each pair. Below this, sixteen threads seldom meet in a row.
_LEAST_VISITS = 1 / 64
# In a tiny network all rows are busy, and averaging them all would only slow learning down.
_LEAST_TIMES_MEAN = 20
_MOST_ROWS = 256
_N_SLOTS = 4096

_inner = njit(nogil=True, _nrt=False)


class HotRows(NamedTuple):
    """One thread's copies: that of `rows[k]` is row `first + k`, and their last states follow.

    A hot row r has its k at `slots[r % len(slots)]`. `share` is one over the number of threads.
    """

    rows: Indices
    slots: Indices
    first: int
    share: np.float32

    @classmethod
    def of(cls, visits: Weights, threads: int) -> Self:
        """Return the first thread's, for a table whose rows expect these visits from a pair."""
        least = max(_LEAST_VISITS, _LEAST_TIMES_MEAN * visits.mean()) if threads > 1 else np.inf
        rows = np.flatnonzero(visits > least).astype(np.int32)
        rows = rows[np.argsort(-visits[rows])[:_MOST_ROWS]]
        # Of the rows that fall on one slot, only the hottest is copied.
        taken, hottest = np.unique(rows % _N_SLOTS, return_index=True)
        slots = np.zeros(_N_SLOTS, np.int32)
        slots[taken] = np.arange(len(taken))
        return cls(rows[hottest], slots, len(visits), np.float32(1 / threads))

    def for_thread(self, thread: int) -> Self:
        return self._replace(first=self.first + 2 * len(self.rows) * thread)


@_inner
def redirect(hot: HotRows, rows: Indices) -> None:
    """Replace each hot one of `rows` by its copy."""
    if len(hot.rows):
        for i in range(len(rows)):
            k = hot.slots[np.uint64(rows[i] & (_N_SLOTS - 1))]
            is_hot = hot.rows[np.uint64(k)] == rows[i]
            rows[i] += (hot.first + k - rows[i]) * is_hot


@_inner
def exchange(hot: HotRows, table: Floats) -> None:
    """Hand over what the copies have learnt since the last call, and bring them up to date."""
    for k, row in enumerate(hot.rows):
        true, copy, last = table[row], table[hot.first + k], table[hot.first + len(hot.rows) + k]
        for column in range(len(true)):
            true[column] += hot.share * (copy[column] - last[column])
            copy[column] = last[column] = true[column]
