"""Names for the array types that pass between packages, and cutting arrays into blocks."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int32]
Offsets: TypeAlias = NDArray[np.int64]
Texts: TypeAlias = NDArray[np.object_]
Parameters: TypeAlias = Mapping[str, NDArray[Any]]


def blocks(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut `range(start, stop)` into slices of at most `size`."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
