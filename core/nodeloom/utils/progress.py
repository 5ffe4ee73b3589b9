"""Cancellable tasks: long work is a generator that yields its progress and returns its result.

The caller cancels a task by closing it between two yields.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")
Task: TypeAlias = Generator[None, None, T]


@dataclass(frozen=True)
class TaskProgress:
    """The fraction of a task that is done, and a few words on its current activity."""

    fraction: float
    activity: str


def run_to_end(task: Generator[object, None, T]) -> T:
    """Run a task to its end, and return its result."""
    return run_with_callback(task, lambda _: None)


def run_with_callback(task: Generator[Item, None, T], callback: Callable[[Item], object]) -> T:
    """Run a task to its end, passing each yield to `callback`, which may raise to cancel."""
    with closing(task):
        while True:
            try:
                callback(next(task))
            except StopIteration as end:
                result: T = end.value
                return result


def chain_progress(*stages: tuple[float, Iterable[float]]) -> Iterator[float]:
    """Run (cost, fractions done) stages in order, and yield the overall fraction done."""
    done, total = 0.0, sum(cost for cost, _ in stages)
    for cost, fractions in stages:
        for fraction in fractions:
            yield (done + fraction * cost) / total
        done += cost


def reporting(task: Generator[object, None, T], item: Item) -> Generator[Item, None, T]:
    """Run a task as a part of a larger one, which yields `item` in place of the task's progress."""
    with closing(task):
        while True:
            try:
                next(task)
            except StopIteration as end:
                result: T = end.value
                return result
            yield item


def scaled(
    task: Generator[float, None, T], start: float, share: float
) -> Generator[float, None, T]:
    """Run a task as the part of a larger one that begins at `start` and takes up `share`."""
    with closing(task):
        while True:
            try:
                fraction = next(task)
            except StopIteration as end:
                result: T = end.value
                return result
            yield start + share * fraction
