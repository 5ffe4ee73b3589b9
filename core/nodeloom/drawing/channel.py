"""Encoding channels: grouping nodes into legend entries, by class or by binning numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.arrays import Floats

if TYPE_CHECKING:
    from polars import Series

Key = TypeVar("Key")

N_CLASSES = 20
_MAX_STEPS, _MAX_DISTINCT = 7, 10
_MIN_SIZE, _MAX_SIZE = 0.7, 2.6


class EntryKind(Enum):
    CLASS = auto()
    STEP = auto()
    OTHER = auto()
    MISSING = auto()


@dataclass(frozen=True)
class LegendEntry:
    """`slot` is a class's index in the palette, and `fraction` its position on a scale."""

    title: str
    kind: EntryKind
    n_nodes: int = 0
    slot: int = 0
    fraction: float = 0.0

    @property
    def size(self) -> float:
        """The factor on a point's radius. Higher numbers and rarer classes are larger."""
        return float(_MIN_SIZE * (_MAX_SIZE / _MIN_SIZE) ** self.fraction)


@dataclass(frozen=True, eq=False)
class Channel:
    """A property of nodes, encoded for colour or size. Node `i` has `entries[codes[i]]`."""

    title: str
    codes: NDArray[np.uint8]
    entries: tuple[LegendEntry, ...]
    footnote: str = ""

    @property
    def sizes(self) -> Floats:
        return np.array([entry.size for entry in self.entries], np.float32)


def uniform(n_nodes: int) -> Channel:
    """Put all nodes in one entry. The channel has no title, and so no legend."""
    return Channel("", np.zeros(n_nodes, np.uint8), (LegendEntry("", EntryKind.CLASS, n_nodes),))


def by_class(
    title: str,
    n_nodes: int,
    nodes: NDArray[np.integer],
    class_codes: NDArray[np.integer],
    names: "Sequence[str] | Series",
    missing: str,
    sizes: NDArray[np.integer] | None = None,
) -> Channel:
    """Make an entry for each of the `N_CLASSES` largest classes, and one for the rest.

    `nodes[i]` has the class `class_codes[i]`, and a node with several takes the largest. `sizes`
    replace the classes' own counts in that ranking. Only the `names` that are shown are read.

    Entries are ordered by size, but colours by code. Codes number the classes by first appearance
    and are saved in projects, so colours are stable when labels or nodes are added.
    """
    sizes = np.bincount(class_codes, minlength=len(names)) if sizes is None else sizes
    by_size = np.argsort(-sizes, kind="stable")
    named, rest = by_size[:N_CLASSES].tolist(), by_size[N_CLASSES:]
    ranks = np.full(len(sizes), len(named), np.uint8)
    ranks[named] = np.arange(len(named))
    codes = np.full(n_nodes, len(named) + 1, np.uint8)
    np.minimum.at(codes, nodes, ranks[class_codes])

    slots = _assign_slots([(code, code) for code in sorted(named)])
    entries = [
        LegendEntry(names[code], EntryKind.CLASS, 0, slots[code], rank / len(named))
        for rank, code in enumerate(named, 1)
    ]
    others = names[int(rest[0])] if len(rest) == 1 else f"{len(rest):,} others"
    entries += [LegendEntry(others, EntryKind.OTHER), LegendEntry(missing, EntryKind.MISSING)]
    return _build_channel(title, codes, entries)


def class_slots(channel: Channel) -> dict[str, int]:
    """Return each class's palette slot, by title."""
    return {entry.title: entry.slot for entry in channel.entries if entry.kind is EntryKind.CLASS}


def with_slots(channel: Channel, earlier: Mapping[str, int]) -> Channel:
    """Give classes their `earlier` palette slots. In a conflict, the first listed wins."""
    current = class_slots(channel)
    preferred = [(title, slot) for title, slot in earlier.items() if title in current]
    slots = _assign_slots([*preferred, *current.items()])
    entries = (
        replace(entry, slot=slots[entry.title]) if entry.kind is EntryKind.CLASS else entry
        for entry in channel.entries
    )
    return replace(channel, entries=tuple(entries))


def inherited_slots(channel: Channel, earlier: Channel) -> dict[str, int]:
    """Give each class the slot that most of its nodes had in an `earlier` channel, if any had one.

    The classes that share most nodes with their predecessor come first.
    """
    shape = len(channel.entries), len(earlier.entries)
    pairs = np.ravel_multi_index((channel.codes, earlier.codes), shape)
    shared, slots = np.bincount(pairs), dict[str, int]()
    for pair in np.argsort(-shared, stable=True)[: np.count_nonzero(shared)]:
        own, old = channel.entries[pair // shape[1]], earlier.entries[pair % shape[1]]
        if own.kind is old.kind is EntryKind.CLASS:
            slots.setdefault(own.title, old.slot)
    return slots


def _assign_slots(preferences: Sequence[tuple[Key, int]]) -> dict[Key, int]:
    """Give each class its first preferred slot that is free, or else the lowest free one."""
    slots: dict[Key, int] = {}
    for key, slot in [*preferences, *product((key for key, _ in preferences), range(N_CLASSES))]:
        if key not in slots and slot < N_CLASSES and slot not in slots.values():
            slots[key] = slot
    return slots


def by_number(title: str, values: NDArray[Any], missing: str = "no value") -> Channel:
    """Bin numbers between round values. A few distinct numbers get one bin each."""
    known = values[np.isfinite(values)]
    # `np.unique` would hold the GIL for integers.
    ordered = np.sort(known)
    distinct = np.r_[ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]]
    if len(distinct) <= _MAX_DISTINCT:
        return by_steps(title, values, distinct[1:], _format_distinct(distinct), missing)
    cuts = _nice_cuts(known, integral := bool((distinct == np.rint(distinct)).all()))
    if integral:
        ends = [int(distinct[0]), *map(int, cuts), int(distinct[-1]) + 1]
        titles = [f"{a}" if a == b - 1 else f"{a} to {b - 1}" for a, b in pairwise(ends)]
    else:
        texts = _format_distinct(cuts)
        titles = [f"under {texts[0]}", *map(" to ".join, pairwise(texts)), f"{texts[-1]} or more"]
    return by_steps(title, values, cuts, titles, missing)


def by_steps(
    title: str, values: NDArray[Any], cuts: Any, titles: Sequence[str], missing: str
) -> Channel:
    """Bin `values` at the ascending `cuts`, which are lower bounds. The highest bin is first."""
    top = len(cuts)
    codes = np.full(len(values), top, np.uint8)
    for cut in np.asarray(cuts, values.dtype):
        codes -= values >= cut
    codes[~np.isfinite(values)] = top + 1
    entries = [
        LegendEntry(text, EntryKind.STEP, fraction=1 - code / top if top else 0.5)
        for code, text in enumerate(reversed(titles))
    ]
    return _build_channel(title, codes, [*entries, LegendEntry(missing, EntryKind.MISSING)])


def with_other(channel: Channel, nodes: NDArray[np.integer], title: str) -> Channel:
    """Move `nodes` to a new grey entry at the end of the legend."""
    codes = channel.codes.copy()
    codes[nodes] = len(channel.entries)
    entries = [*channel.entries, LegendEntry(title, EntryKind.OTHER)]
    return _build_channel(channel.title, codes, entries)


def _build_channel(title: str, codes: NDArray[np.uint8], entries: list[LegendEntry]) -> Channel:
    """Count the nodes of each entry, and drop the empty entries."""
    sizes = np.bincount(codes, minlength=len(entries))
    kept = tuple(replace(entries[code], n_nodes=int(sizes[code])) for code in np.flatnonzero(sizes))
    return Channel(title, (np.cumsum(sizes > 0) - 1).astype(np.uint8)[codes], kept)


def _nice_cuts(values: NDArray[Any], integral: bool) -> list[float]:
    """Return round bin edges: linear, or logarithmic for a long-tailed distribution."""
    minimum, maximum = float(values.min()), float(values.max())
    low, median, high = np.quantile(values, (0.01, 0.5, 0.99)).tolist()
    positive = values[values > 0]
    is_skewed = minimum >= 0 and maximum - median > 10 * (median - minimum)
    if is_skewed and maximum > 30 * positive.min():
        # A sparse tail of tiny values would leave too few steps for the large ones.
        lowest, typical = np.quantile(positive, (0.01, 0.5)).tolist()
        cuts = _log_cuts(max(lowest, min(typical, maximum / 1e5)), maximum)
    else:
        low, high = (low, high) if low < high else (minimum, maximum)
        finest = (high - low) / (_MAX_STEPS - 1)
        power = 10 ** np.floor(np.log10(finest))
        step = next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power > finest)
        step = max(step, 1) if integral else step
        cuts = (np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step).tolist()
    # Round through text, so that 3 * 0.1 becomes 0.3.
    rounded = (float(f"{cut:.15g}") for cut in cuts)
    return [cut for cut in rounded if minimum < cut <= maximum] or [maximum]


def _log_cuts(low: float, high: float) -> list[float]:
    """Return the finest of the series 1-2-5, 1-3 and powers of ten that has few enough bins."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.floor(np.log10(high)) + 1)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        cuts = [float(cut) for cut in np.outer(powers, digits).ravel() if low < cut <= high]
        if len(cuts) < _MAX_STEPS:
            return cuts
    return cuts[:: -(-len(cuts) // (_MAX_STEPS - 1))]


def _format_distinct(numbers: Any) -> list[str]:
    """Format numbers with the fewest digits that keep them distinct, and at least six."""
    for digits in range(6, 18):
        texts = [f"{number:.{digits}g}" for number in numbers]
        if len(set(texts)) == len(texts):
            break
    return texts
