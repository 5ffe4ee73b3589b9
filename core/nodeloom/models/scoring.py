"""How a trained model scores links. It needs only what a project saves, and only numpy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from nodeloom.arrays import Floats, Indices, Offsets, Parameters
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network


class Scorer(Protocol):
    """Higher is likelier. `relation` is a code of the network's relations, or 0 if it has none."""

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        """Score each source with its own target."""
        ...

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        """Score every source with every target, as (sources, targets)."""
        ...


class SetScorer(Protocol):
    """Scores candidate hyperedges, whatever the order of their members. Higher is likelier."""

    def sets(self, offsets: Offsets, members: Indices) -> Floats:
        """Score each set `members[offsets[i]:offsets[i + 1]]`. None is empty."""
        ...

    def completions(self, members: Indices, candidates: Indices) -> Floats:
        """Score each candidate as one more member. Scores compare only for the same `members`."""
        ...


@dataclass(frozen=True, eq=False)
class Trained:
    """A run's results. `network` and `vectors` include any nodes that were added after training."""

    network: Network
    settings: Settings
    vectors: Floats
    parameters: Parameters


MakeScorer: TypeAlias = Callable[[Trained], Scorer]
MakeSetScorer: TypeAlias = Callable[[Trained], SetScorer]
# Gives all nodes' vectors in one relation's own space.
RelationSpace: TypeAlias = Callable[[Trained, int], Floats]
