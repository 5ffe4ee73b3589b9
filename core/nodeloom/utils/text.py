"""Formatting numbers, lists and names for notes, errors and both front ends."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")

METRIC_TITLES = {"accuracy": "Accuracy", "micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}
LINK_METRIC_TITLES = {
    "hits@1": "Hits@1",
    "hits@3": "Hits@3",
    "hits@10": "Hits@10",
    "hits@50": "Hits@50",
    "mrr": "MRR",
    "rank_auc": "Rank AUC",
    "auc": "AUC",
    "recall@20": "Recall@20",
    "ndcg@20": "NDCG@20",
}
AUC_TITLES = {
    "auc": "AUC",
    "auc_unseen": "AUC, unseen rows",
    "auc_known_nodes": "AUC, known nodes",
    "mrr": "MRR",
    "hits@10": "Hits@10",
}


def count(number: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun, in the singular or plural.

    >>> count(1, "edge"), count(1200, "class", "classes")
    ('1 edge', '1,200 classes')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def compact(number: float) -> str:
    """Format a number with three significant digits and a suffix for its magnitude.

    >>> compact(950), compact(12_345_678), compact(999_999)
    ('950', '12.3 M', '1 M')
    """
    rounded = float(f"{number:.3g}")
    for size, suffix in ((1e9, " B"), (1e6, " M"), (1e3, " k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def duration(seconds: float) -> str:
    """Format a duration in seconds, minutes or hours.

    >>> duration(0.31), duration(75), duration(7300)
    ('0.3 s', '1:15 min', '2:01 h')
    """
    if seconds < 9.95:
        return f"{seconds:.2f} s" if seconds < 0.095 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}:{rest:02} min" if minutes else f"{rest} s"
    return f"{minutes // 60}:{minutes % 60:02} h"


def largest_few(sizes: Mapping[str, int], limit: int) -> str:
    """List the `limit` largest groups with their sizes.

    >>> largest_few({"a": 1, "b": 1200, "c": 5}, 2)
    'b (1,200), c (5) and 1 more'
    """
    largest = sorted(sizes.items(), key=lambda item: -item[1])[:limit]
    text = ", ".join(f"{name} ({size:,})" for name, size in largest)
    return text + f" and {len(sizes) - limit:,} more" * (len(sizes) > limit)


def first_few(items: Sequence[T], limit: int, write: Callable[[T], str] = str) -> str:
    """List the first `limit` items, with an ellipsis if there are more.

    >>> first_few("ab", 2), first_few("abc", 2, str.upper)
    ('a, b', 'A, B, ...')
    """
    return ", ".join(map(write, items[:limit])) + ", ..." * (len(items) > limit)


def at_lines(lines: Sequence[int]) -> str:
    """Format up to three line numbers as a suffix for a message; "" if there are none.

    >>> at_lines([4]), at_lines([4, 5, 8, 9])
    (' (line 4)', ' (lines 4, 5, 8, ...)')
    """
    return f" (line{'s' * (len(lines) > 1)} {first_few(lines, 3)})" if lines else ""


def without_source(note: str, source: str) -> str:
    """Strip the file name from the start of a note, for a view that already shows it.

    >>> without_source("a.csv: not used: x.", "a.csv"), without_source("b.csv: empty.", "a.csv")
    ('Not used: x.', 'b.csv: empty.')
    """
    rest = note.removeprefix(f"{source}: ")
    return note if rest == note else rest[:1].upper() + rest[1:]


def excerpt(text: str) -> str:
    """Quote a user's text in a message, cut short if it is long."""
    return f'"{text}"' if len(text) <= 40 else f'"{text[:37]}..."'


def suggestion(typed: str, names: Iterable[str]) -> str:
    """Offer the name that is closest to a mistyped one, or nothing if none is close.

    >>> suggestion("epoch", ["dim", "epochs"]), suggestion("x", ["dim"])
    ('Did you mean epochs?', '')
    """
    return "".join(f"Did you mean {name}?" for name in get_close_matches(typed, names, 1))


def unique_name(name: str, taken: Container[str]) -> str:
    """Add `_` to a name until it is not taken."""
    while name in taken:
        name += "_"
    return name


def memory_size(n_bytes: int) -> str:
    return f"{n_bytes / 2**30:,.1f} GiB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:.0f} MiB"
