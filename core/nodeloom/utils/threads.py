"""Running work that releases the GIL on ordinary threads, and limiting BLAS's threads.

Numba's `parallel=True` is not used: its pool aborts when two threads enter it, as in the window.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np

from nodeloom.utils.arrays import Floats, blocks

T = TypeVar("T")
Item = TypeVar("Item")

# Small enough to stay in the cache between operations, and large enough to hide Python's overhead.
_BLOCK_ROWS = 4096
_BLOCKS_PER_THREAD = 4
_MAX_THREADS = 1024

_current_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


class ThreadPool(ThreadPoolExecutor):
    """An executor that starts threads on demand, and remembers which process made it."""

    def __init__(self) -> None:
        super().__init__(_MAX_THREADS)
        self.pid = os.getpid()


@contextmanager
def use_pool(pool: ThreadPool) -> Iterator[None]:
    """Make `run_on_threads` reuse the threads of `pool`.

    A long-lived thread settles on its own core. On a busy machine, a new thread often shares its
    parent's core for the whole of a short task.
    """
    # A forked worker has none of its parent's threads, and would wait for them for ever.
    token = _current_pool.set(pool if pool.pid == os.getpid() else None)
    try:
        yield
    finally:
        _current_pool.reset(token)


def run_on_threads(work: Callable[[int], T], n_threads: int) -> list[T]:
    """Run `work(0)`, `work(1)`, ... in parallel, the first on this thread. Return the results."""
    if n_threads == 1:
        return [work(0)]
    with nullcontext(current) if (current := _current_pool.get()) else ThreadPool() as pool:
        others = [pool.submit(work, thread) for thread in range(1, n_threads)]
        return [work(0), *(other.result() for other in others)]


def map_row_blocks(work: Callable[[slice], T], n_rows: int, n_threads: int) -> list[T]:
    """Call `work` on each block of a table's rows, and return the results in order.

    The blocks do not depend on the number of threads, so sums over them are reproducible.

    >>> map_row_blocks(lambda rows: rows.stop, 10_000, 2)
    [4096, 8192, 10000]
    """
    slices = blocks(n_rows, _BLOCK_ROWS)
    waiting, results = enumerate(slices), dict[int, T]()

    def run_blocks(_: int) -> None:
        for number, rows in waiting:
            results[number] = work(rows)

    run_on_threads(run_blocks, max(1, min(n_threads, len(slices) // _BLOCKS_PER_THREAD)))
    return [results[number] for number in range(len(slices))]


def map_ahead(work: Callable[[Item], T], items: Iterable[Item], n_threads: int) -> Iterator[T]:
    """Yield `work` of each item, in order. Only a few results wait at a time, to bound memory."""
    pending = deque[Future[T]]()
    with ThreadPoolExecutor(n_threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def copy_rows(source: Floats, out: Floats, n_threads: int) -> Floats:
    """Do `out[:] = source`, and return `out`."""
    map_row_blocks(lambda rows: np.copyto(out[rows], source[rows]), len(out), n_threads)
    return out


@cache
def _controller() -> Any:
    """Cached, because finding the loaded libraries takes longer than a small matrix product."""
    # Imported here, because listing the models imports this module.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def blas_threads(n_threads: int) -> AbstractContextManager[object]:
    """Limit BLAS within a `with` block. Its idle threads spin, on cores that other work needs."""
    limit: AbstractContextManager[object] = _controller().limit(limits=n_threads, user_api="blas")
    return limit


def iter_blocks(work: Callable[[slice], T], n_rows: int, size: int, threads: int) -> Iterator[T]:
    """Yield `work` of each block of rows, in order. Leaving the loop cancels the pending ones."""
    # One thread per block: BLAS would parallelise the products, but not the rest of the work.
    with blas_threads(1):
        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(work, blocks(n_rows, size))
        finally:
            pool.shutdown(cancel_futures=True)
