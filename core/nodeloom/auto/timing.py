"""Fitting a training into a given time, by measuring its pace and shortening its schedule."""

from collections.abc import Generator, Mapping
from contextlib import closing
from time import monotonic
from typing import TypeVar, cast

from nodeloom.auto.configurations import Configuration
from nodeloom.network.network import Network
from nodeloom.runs.run import Run
from nodeloom.utils.progress import Task

T = TypeVar("T")

# The settings to which the time of training is proportional, with their least useful values.
_LENGTHS = {"samples": 10_000, "epochs": 1, "rounds": 2, "walks": 1}
# The pace is measured over this fraction of the time that is allowed. A model's first steps may be
# its slowest, so it gets at least these seconds, or else a third of a very short time.
_PROBE, _MIN_PROBE_SECONDS = 0.05, 1.0
# For each node and edge. A set-up that took longer was loading libraries, which happens only once.
_MAX_SET_UP_SECONDS = 1e-5


class OutOfTimeError(Exception):
    """Work did not end, or would not end, in the time that it was given."""


class Stopwatch:
    def __init__(self) -> None:
        self._started = monotonic()

    @property
    def seconds(self) -> float:
        return monotonic() - self._started


def within(work: Generator[object, None, T], seconds: float) -> Task[T]:
    """Do `work`, or cancel it at its first yield after `seconds` and raise `OutOfTimeError`."""
    watch = Stopwatch()
    with closing(work):
        while watch.seconds < seconds:
            yield
            try:
                next(work)
            except StopIteration as end:
                return cast(T, end.value)
    raise OutOfTimeError


def start_within(
    network: Network,
    configuration: Configuration,
    common: Mapping[str, object],
    seconds: float,
    min_fraction: float = 0,
) -> Task[tuple[Run, Configuration]]:
    """Begin a run that will end within `seconds`, and return it with what configures it.

    If its first steps show that it would not, a shorter run takes its place, so that the learning
    rate still falls to its end. Raises `OutOfTimeError` if less than `min_fraction` would remain.
    """
    watch = Stopwatch()
    run = set_up(network, configuration, common)
    set_up_seconds = watch.seconds
    probe_seconds = max(_PROBE * seconds, min(_MIN_PROBE_SECONDS, seconds / 3))
    schedule_seconds = yield from _time_schedule(run, probe_seconds)
    needed = (1 - run.fraction) * schedule_seconds
    # Setting up again, and post-processing, each take about this long.
    overhead = min(set_up_seconds, _MAX_SET_UP_SECONDS * (network.n_nodes + network.n_edges))
    available = seconds - watch.seconds - overhead
    # Where setting up takes longer than going on, a shorter run would save nothing.
    if needed <= max(available, set_up_seconds):
        return run, configuration
    fraction = (available - overhead) / schedule_seconds
    if min_fraction and fraction < min_fraction:
        raise OutOfTimeError
    shorter = _shortened(run, fraction)
    if not shorter:
        return run, configuration
    del run
    configuration = configuration.with_settings(**shorter)
    return set_up(network, configuration, common), configuration


def set_up(network: Network, configuration: Configuration, common: Mapping[str, object]) -> Run:
    """Return a new run. The user's `common` settings go before the configuration's."""
    return Run(network, configuration.model, None, None, **{**configuration.settings, **common})


def _time_schedule(run: Run, seconds: float) -> Task[float]:
    """Train for about `seconds`, and estimate the time of the whole schedule."""
    reports = run.train()
    # The first step may load or compile kernels, so it does not count.
    first, watch = next(reports), Stopwatch()
    for progress in reports:
        yield
        if watch.seconds >= seconds:
            return watch.seconds / (progress.fraction - first.fraction)
    return watch.seconds


def _shortened(run: Run, fraction: float) -> dict[str, int]:
    """Return the setting that leaves a `fraction` of the schedule, if the model has one."""
    for name, least in _LENGTHS.items():
        if isinstance(length := getattr(run.settings, name, None), int) and length > least:
            wanted = max(int(fraction * length), least)
            # Two significant digits, since the pace is not known any better.
            return {name: wanted - wanted % 10 ** max(len(str(wanted)) - 2, 0)}
    return {}
