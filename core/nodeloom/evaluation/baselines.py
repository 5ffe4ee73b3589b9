"""Classifiers that need no vectors. Each returns a score for every test node and class."""

import numpy as np
from scipy.sparse import csr_array

from nodeloom.arrays import Floats, blocks
from nodeloom.evaluation.splits import Split
from nodeloom.models.need import padded
from nodeloom.stages import Stages
from nodeloom.training.backend import BLOCK, Product

_ROUNDS = 30


def majority_class(membership: csr_array, split: Split) -> Floats:
    """Score each class by its share of the known labels."""
    counts = membership[split.known].sum(axis=0)
    shares = (counts / counts.sum()).astype(np.float32)
    return np.broadcast_to(shares, (len(split.test), len(shares)))


def label_propagation(step: Product, membership: csr_array, split: Split) -> Stages[Floats]:
    """Average over neighbours again and again, with the known nodes held at their labels.

    This is the method of Zhu and Ghahramani (2002), where `step` multiplies by the transition
    matrix, and `membership` has as many rows. A node that no label reaches gets the majority class.
    """
    known = np.sort(split.known)
    seeds = membership[known].astype(np.float32)
    found = np.empty((len(split.test), membership.shape[1]), np.float32)
    for classes in blocks(membership.shape[1], BLOCK):
        held, width = seeds[:, classes].toarray(), classes.stop - classes.start
        # Rows of whole cache lines spare each product a copy.
        spread = np.zeros((membership.shape[0], padded(width)), np.float32)
        for _ in range(_ROUNDS):
            spread[known, :width] = held
            spread = step(spread)
            yield
        found[:, classes] = spread[split.test, :width]
    unreached = ~found.any(axis=1)
    found[unreached] = majority_class(membership, split)[unreached]
    return found
