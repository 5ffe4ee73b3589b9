"""Cutting a network with times into periods, each of which is a `Part`."""

import math
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.network.links import SECONDS_PER_DAY
from nodeloom.network.network import Network
from nodeloom.network.part import Part, Period, padded
from nodeloom.network.times import format_time, occurrences, parse_time, times_of, to_datetime
from nodeloom.utils.arrays import Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt, first_few

# A number of equally long periods, a word of `UNITS`, `EACH`, or the times at which to cut.
Cuts: TypeAlias = int | str | Sequence[float | str] | None

EACH = "each"
# For each unit of the calendar: numpy's unit for it, and how a period's title is written.
UNITS = {
    "hour": ("h", "%Y-%m-%d %H:00"),
    "day": ("D", "%Y-%m-%d"),
    "week": ("W", "week of %Y-%m-%d"),
    "month": ("M", "%Y-%m"),
    "quarter": ("3M", "%Y Q{quarter}"),
    "year": ("Y", "%Y"),
    "decade": ("10Y", "%Ys"),
}
MAX_PERIODS = 100
# Unless told how, a network is cut into about this many periods, or at each of a few times.
_N_AUTOMATIC, _MAX_EACH = 8, 12
# A unit of the calendar may not give more periods than this, with the empty ones.
_MAX_SPANS = 10_000
_YEARS = 1000, 3000
# numpy's weeks begin on Thursdays, as 1970 did.
_MONDAY_TO_THURSDAY = 3 * SECONDS_PER_DAY

# A period's title, start and end.
Span: TypeAlias = tuple[str, float, float]


@dataclass(frozen=True, eq=False)
class Cutting:
    """The periods that have links, in order, and `notes` on what was left out."""

    parts: list[Part]
    notes: tuple[Note, ...]


def cut_periods(network: Network, cuts: Cuts = None, within: Part | None = None) -> Cutting:
    """Cut a network, or a part of it, by time. A period has the nodes that have a link in it."""
    periods, notes = find_periods(network, cuts, within)
    return Cutting([_part_of(network, period, within) for period in periods], notes)


def find_periods(
    network: Network, cuts: Cuts, within: Part | None
) -> tuple[list[Period], tuple[Note, ...]]:
    """Return the times of the periods that `cut_periods` would cut, and its notes."""
    links = (within.on_all_nodes(network) if within else network).links
    rows, times = occurrences(links)
    # Nothing can be learnt from a loop, or from a link without weight.
    times = np.unique(times[(~links.is_loop & (links.weights != 0))[rows]])
    if len(times) < 2:
        whose = "of this part " * bool(within)
        raise SettingsError(
            f"The {links.noun}s {whose}have fewer than two different times, so there are no "
            + ("periods. Loosen the filter." if within else "periods. Choose another time column.")
        )
    dated = network.links.dated
    spans = divide_times(times, _parse(cuts, dated), dated)
    is_used = np.diff(times.searchsorted([span[1:] for span in spans]))[:, 0] > 0
    if not 2 <= is_used.sum() <= MAX_PERIODS:
        raise _wrong_number(int(is_used.sum()))
    notes = []
    if empty := [title for (title, *_), used in zip(spans, is_used, strict=True) if not used]:
        text = (
            f"Skipped {count(len(empty), 'period')} without {links.noun}s ({first_few(empty, 3)})."
        )
        notes.append(Note("empty-periods", text))
    if n_undated := int(np.isnan(times_of(links)).sum()):
        text = f"Left out {count(n_undated, links.noun)} without a time."
        notes.append(Note("undated-edges", text))
    series = secrets.token_hex(8)
    return [Period(*spans[at], series) for at in np.flatnonzero(is_used)], tuple(notes)


def _part_of(network: Network, period: Period, within: Part | None) -> Part:
    links, repeats = network.links, None
    edges = (period.start <= times_of(links)) & (times_of(links) < period.end)
    if links.repeats:
        repeats = (period.start <= links.repeats.times) & (links.repeats.times < period.end)
        if within and within.repeats is not None:
            repeats &= padded(within.repeats, len(repeats))
        edges[links.repeats.edges] = False
        edges[links.repeats.edges[repeats]] = True
    if within:
        edges &= padded(within.edges, len(edges))
    nodes = links.sum_at_nodes(edges.astype(np.float64), network.n_nodes) > 0
    is_plain = not (links.dated or _YEARS[0] <= period.start < _YEARS[1])
    title = ", ".join(
        filter(None, (within.title if within else "", "time " * is_plain + period.title))
    )
    return Part(nodes, edges, repeats, title, period)


def _wrong_number(n_periods: int) -> SettingsError:
    return SettingsError(
        f"That gives {count(n_periods, 'period')} with links, and 2 to {MAX_PERIODS} are needed. "
        f"Choose {'shorter' if n_periods < 2 else 'longer'} periods."
    )


def _parse(cuts: Cuts, dated: bool) -> int | str | list[float] | None:
    """Read what a user has typed. Times are set apart by commas, and one alone ends in one."""
    if cuts is None or isinstance(cuts, int):
        return cuts
    if isinstance(cuts, str):
        if (word := cuts.strip().lower()).isdecimal():
            return int(word)
        if word in (EACH, *UNITS):
            return word
        if "," not in word:
            raise SettingsError(
                f"The periods cannot be {excerpt(cuts)}. Give their number, one of "
                f"{', '.join([EACH, *UNITS])}, or the times to cut at, with commas."
            )
        cuts = [text for text in cuts.split(",") if text.strip()]
    texts = [str(time).strip() for time in cuts]
    # Among dates, 1990 is a year, and not a number of seconds.
    return [parse_time(t + "-01-01" * bool(dated and re.fullmatch(r"\d{4}", t))) for t in texts]


def divide_times(times: Weights, cuts: int | str | list[float] | None, dated: bool) -> list[Span]:
    """Divide distinct, sorted `times` into spans, of which some may be empty."""
    cuts = _choose_cuts(times, dated) if cuts is None else cuts
    first, last = float(times[0]), float(times[-1])
    # Periods of whole days or whole numbers begin on one too.
    grain = next((g for g in (SECONDS_PER_DAY, 1)[not dated :] if not (times % g).any()), 0)
    end = last + grain if last + grain > last else math.nextafter(last, math.inf)
    if cuts == EACH:
        if len(times) > MAX_PERIODS:
            raise _wrong_number(len(times))
        return [(format_time(a, dated), a, b) for a, b in pairwise([*times.tolist(), end])]
    if isinstance(cuts, str):
        return _calendar_spans(times, cuts, dated)
    if isinstance(cuts, int):
        if not 2 <= cuts <= MAX_PERIODS:
            raise SettingsError(f"Ask for 2 to {MAX_PERIODS} periods, not {cuts}.")
        # Other times are cut at round numbers, or on the hour or the minute.
        length = (end - first) / cuts
        step, offset = (
            (grain, first) if grain else (10.0 ** math.floor(math.log10(length / 100)), 0)
        )
        if dated and grain != SECONDS_PER_DAY:
            step, offset = next((unit for unit in (3600, 60) if 4 * unit <= length), step), 0
        inner = np.linspace(first, end, cuts + 1)[1:-1] - offset
        cuts = (offset + step * np.round(inner / step)).tolist()
    elif not any(first < cut < end for cut in cuts):
        raise SettingsError(
            f"The times run from {_title(first, last, dated)}. Cut somewhere between them."
        )
    bounds = [first, *sorted({cut for cut in cuts if first < cut < end}), end]
    # A title names a period's last day or number, but the time of day at which it ends.
    grain = 0 if dated and grain != SECONDS_PER_DAY else grain
    return [(_title(a, b - grain, dated), a, b) for a, b in pairwise(bounds)]


def _title(first: float, last: float, dated: bool) -> str:
    ends = dict.fromkeys(format_time(time, dated) for time in (first, max(first, last)))
    return " to ".join(ends)


def _choose_cuts(times: Weights, dated: bool) -> int | str:
    """Take each time if there are few, or else the unit whose periods are nearest in number."""
    if len(times) <= _MAX_EACH:
        return EACH
    misses = {}
    for unit in reversed(UNITS) if dated else ():
        numbers = _calendar_numbers(times, unit)
        if (
            2 <= (n_periods := len(np.unique(numbers))) <= MAX_PERIODS
            and np.ptp(numbers) < _MAX_SPANS
        ):
            misses[unit] = abs(math.log(n_periods / _N_AUTOMATIC))
    return min(misses, key=misses.__getitem__) if misses else _N_AUTOMATIC


def _calendar_numbers(times: Weights, unit: str) -> NDArray[np.int64]:
    """Count the whole units between 1970 and each time."""
    seconds = np.floor(times + _MONDAY_TO_THURSDAY * (unit == "week")).astype("datetime64[s]")
    return seconds.astype(f"datetime64[{UNITS[unit][0]}]").astype(np.int64)


def _calendar_spans(times: Weights, unit: str, dated: bool) -> list[Span]:
    if not dated:
        raise SettingsError(
            f"The times are plain numbers, so there is no {unit} to cut by. Give the number of "
            f"periods, or {EACH} for one at each time."
        )
    numbers, (code, form) = _calendar_numbers(times, unit), UNITS[unit]
    if (n_periods := len(np.unique(numbers))) > MAX_PERIODS:
        raise _wrong_number(n_periods)
    if np.ptp(numbers) >= _MAX_SPANS:
        raise SettingsError(f"Nearly every {unit} would be empty. Choose longer periods.")
    starts = np.arange(numbers[0], numbers[-1] + 2).astype(f"datetime64[{code}]")
    bounds = starts.astype("datetime64[s]").astype(np.int64) - _MONDAY_TO_THURSDAY * (
        unit == "week"
    )

    def title(start: float) -> str:
        moment = to_datetime(start)
        return moment.strftime(form).format(quarter=(moment.month + 2) // 3)

    return [(title(start), start, end) for start, end in pairwise(bounds.astype(float).tolist())]
