"""Lining a layout up with the one before, so that points move only where the layout changed."""

import numpy as np

from nodeloom.arrays import Floats


def align(positions: Floats, previous: Floats | None) -> Floats:
    """Centre `positions`, scale them to unit spread, and turn or mirror them onto `previous`."""
    aligned: Floats = positions - positions.mean(axis=0)
    aligned /= aligned.std() or 1
    if previous is not None:
        left, _, right = np.linalg.svd(aligned.T @ previous)
        aligned = aligned @ (left @ right)
    return aligned
