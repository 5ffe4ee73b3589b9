"""Running a kernel that releases the GIL on several ordinary threads.

Numba's own `parallel=True` pool aborts when two threads enter it, which the window would do.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def on_threads(work: Callable[[int], T], n_threads: int) -> list[T]:
    """Call `work(0)`, `work(1)`, ... at once, the first on this thread, and return the results."""
    with ThreadPoolExecutor(n_threads) as pool:
        others = [pool.submit(work, thread) for thread in range(1, n_threads)]
        return [work(0), *(other.result() for other in others)]
