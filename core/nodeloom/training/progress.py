"""What training reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    """The state of a run after one step.

    `done` and `total` count in the engine's `unit`: samples, or rounds of a factorisation. `losses`
    has one entry for each curve: an order of LINE, a term of a joint loss, or a relation. `seconds`
    counts only time spent training, so a pause changes neither the rate nor the time left.
    """

    done: int
    total: int
    unit: str
    losses: Mapping[str, float]
    seconds: float
    # The share of samples that each relation gets, where the sampler adapts them.
    shares: Mapping[str, float] = field(default_factory=dict)

    @property
    def fraction(self) -> float:
        return self.done / self.total

    @property
    def rate(self) -> float:
        """Units a second."""
        return self.done / self.seconds

    @property
    def seconds_left(self) -> float:
        return (self.total - self.done) / self.rate
