"""One name for the matrix product, in formulas that train in torch and score in numpy."""

from functools import singledispatch
from typing import Any


@singledispatch
def matmul(left: Any, right: Any) -> Any:
    """Return `left @ right`. `products_torch` adds a faster way for tensors."""
    return left @ right
