"""How a trained model scores links. It needs only what a project saves, and only numpy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from nodeloom.arrays import Floats, Indices, Parameters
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


@dataclass(frozen=True, eq=False)
class Trained:
    """A run's results. `network` and `vectors` include any nodes that were added after training."""

    network: Network
    settings: Settings
    vectors: Floats
    parameters: Parameters


MakeScorer: TypeAlias = Callable[[Trained], Scorer]
# Gives all nodes' vectors in one relation's own space.
RelationSpace: TypeAlias = Callable[[Trained, int], Floats]
