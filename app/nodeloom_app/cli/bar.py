"""A progress bar for work that yields the share of it that is done."""

from collections.abc import Generator
from typing import TypeVar

from tqdm import tqdm

from nodeloom.stages import Step, following

T = TypeVar("T")


def with_bar(title: str, work: Generator[float | Step, None, T]) -> T:
    """Do `work` and return its result. The bar shows only if that takes over a second."""
    with tqdm(desc=title, total=1, delay=1, bar_format="{l_bar}{bar}|") as bar:

        def show(item: float | Step) -> None:
            step = item if isinstance(item, Step) else Step(item, title)
            bar.set_description_str(step.doing, refresh=False)
            bar.update(step.fraction - bar.n)

        return following(work, show)
