"""Keeping matrix products to a few threads: idle ones spin, on cores that other work needs."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the loaded libraries takes longer than a small product does.
_controller = cache(ThreadpoolController)


def blas_threads(n_threads: int) -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _controller().limit(limits=n_threads, user_api="blas")
    return limit
