"""Lining a layout up with the one before, so that points move only where the layout changed."""

import numpy as np

from nodeloom.arrays import Floats


def align(positions: Floats, previous: Floats | None, turn: bool = True) -> Floats:
    """Centre `positions`, scale them to unit spread, and turn or mirror them onto `previous`.

    Rows of `previous` that are NaN do not count. Without `turn`, each axis can only be mirrored.
    """
    aligned: Floats = positions - positions.mean(axis=0, dtype=np.float64).astype(np.float32)
    aligned /= aligned.std(dtype=np.float64) or 1
    if previous is None:
        return aligned
    agreement = aligned.T @ np.nan_to_num(previous)
    if turn:
        left, _, right = np.linalg.svd(agreement)
        turned: Floats = aligned @ (left @ right)
        return turned
    aligned[:, agreement.diagonal() < 0] *= -1
    return aligned
