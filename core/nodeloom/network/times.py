"""The times of edges and hyperedges: what happens when, and times as text."""

from datetime import UTC, datetime, timedelta

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.network.links import SECONDS_PER_DAY, Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Offsets, Weights
from nodeloom.utils.text import excerpt

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def times_of(links: Edges | Hyperedges) -> Weights:
    """Return each link's earliest time, or refuse links that have none."""
    if links.times is None:
        raise SettingsError(f"The {links.noun}s have no times. Read them with a time column.")
    return links.times


def occurrences(links: Edges | Hyperedges) -> tuple[Offsets, Weights]:
    """Return the link and the time of each occurrence. A link with repeats has several."""
    times, repeats = times_of(links), links.repeats
    occurs_once = ~np.isnan(times)
    if repeats is None:
        return np.flatnonzero(occurs_once), times[occurs_once]
    occurs_once[repeats.edges] = False
    rows = np.flatnonzero(occurs_once)
    return np.r_[rows, repeats.edges], np.r_[times[rows], repeats.times]


def first_times(network: Network) -> Weights:
    """Return the earliest time of each node's links, or NaN if none of them has a time."""
    links, first = network.links, np.full(network.n_nodes, np.nan)
    times = links.to_ends(times_of(links))
    for nodes in links.ends:
        np.fmin.at(first, nodes, times)
    return first


def same_times(first: Edges | Hyperedges, second: Edges | Hyperedges) -> bool:
    """Say whether two readings of the same links have the same occurrences."""
    if first is second or first.times is None or second.times is None:
        return first.times is second.times
    return all(map(np.array_equal, occurrences(first), occurrences(second)))


def to_datetime(time: float) -> datetime:
    # `fromtimestamp` refuses times before 1970 on Windows.
    return _EPOCH + timedelta(seconds=float(time))


def format_time(time: float, dated: bool) -> str:
    """Write a time so that `parse_time` reads it, with no more detail than it has.

    >>> format_time(1.7e9, True), format_time(86_400, True), format_time(2019, False)
    ('2023-11-14 22:13:20', '1970-01-02', '2019')
    """
    if not (dated and np.isfinite(time)):
        return f"{time:.15g}"
    moment = to_datetime(time).replace(tzinfo=None)
    if time % SECONDS_PER_DAY == 0:
        return moment.date().isoformat()
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def parse_time(text: str) -> float:
    """Read a number, or an ISO date as seconds since 1970. The default zone is UTC.

    >>> parse_time("2019"), parse_time("1970-01-02")
    (2019.0, 86400.0)
    """
    try:
        if not np.isnan(number := float(text)):
            return number
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise SettingsError(
            f"{excerpt(text)} is no time. Give a number, or a date such as 2024-03-31."
        ) from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()
