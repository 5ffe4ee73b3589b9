"""What a model must provide to train on buckets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from nodeloom.utils.arrays import Floats, Offsets


class Piece(NamedTuple):
    """A report interval: the `part`-th of the `Learner.n_parts` of one turn of one sweep."""

    sweep: int
    turn: int
    part: int


class Learner(Protocol):
    """One worker's share of a model. Its constructor, `train` and `finish` are collective.

    `slots` has each table's rows for the two partitions that the worker holds, and `replicated`
    the state that is the same on all workers. Both are trained in place, and are named as in the
    `parameters` of the model's engine. The table of vectors may have rows in both.
    """

    n_samples: int
    n_sweeps: int
    n_parts: int
    loss_limit: float
    slots: dict[str, list[Tensor]]
    replicated: dict[str, Tensor]

    def shards(self) -> Mapping[str, Sequence[Tensor]]:
        """Return views of the `slots` without any padding, which are the same on every device."""

    def train(self, piece: Piece) -> dict[str, float]:
        """Train this worker's buckets, and return each curve's mean loss over all workers."""

    def shares(self) -> dict[str, float]:
        """Return each relation's fraction of the samples, if that adapts."""

    def preview(self, slot: int, rows: Offsets) -> Floats:
        """Return rough vectors for some rows of a slot."""

    def finish(self) -> list[Floats]:
        """Return the vectors of the two home partitions, which it holds. May overwrite `slots`."""

    def standardise(self, vectors: Floats) -> Floats:
        """Take the last steps of post-processing on all nodes' vectors, in place."""


def derived_seed(seed: int, *purpose: int) -> int:
    """Return a seed whose numbers are independent of those for any other purpose."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1)[0])
