"""Long work as a generator that pauses between its stages, so that its caller can stop it."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")
Stages: TypeAlias = Generator[None, None, T]


@dataclass(frozen=True)
class Step:
    """How far the work is, from 0 to 1, and a few words on what is being done."""

    fraction: float
    doing: str


def finish(work: Generator[object, None, T]) -> T:
    """Do all that is left of `work`, and return its result."""
    return following(work, lambda _: None)


def following(work: Generator[Item, None, T], watch: Callable[[Item], object]) -> T:
    """Do as `finish` does, and show each item to `watch`, which may raise to cancel."""
    with closing(work):
        while True:
            try:
                watch(next(work))
            except StopIteration as end:
                result: T = end.value
                return result
