"""What a model is: typed settings, an engine fed with its samples, and a way to read vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from nodeloom.arrays import Floats
from nodeloom.models.settings import Settings
from nodeloom.network.network import Kind, Network
from nodeloom.training.devices import Device
from nodeloom.training.loop import Engine

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy of a model's raw vectors. Taking one is cheap; the costly part waits for `vectors`."""

    raw: Floats
    # Rows of `raw` past these belong to extra nodes, such as the centres of hyperedges.
    n_nodes: int
    finish: Callable[[Floats, int], Floats]

    def vectors(self, threads: int) -> Floats:
        """Return the finished vectors, shaped (n_nodes, dim). Safe on any thread."""
        return self.finish(self.raw, threads)[: self.n_nodes]


@dataclass(frozen=True)
class Training:
    """A model set up on one network.

    `planned` counts in the engine's unit, and `notes` tell the user how the network was converted.
    """

    engine: Engine
    planned: int
    snapshot: Callable[[], Snapshot]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Model(Generic[S]):
    """An entry of the registry. `takes` is the kind of network that it was designed for."""

    name: str
    title: str
    summary: str
    takes: Kind
    settings: type[S]
    prepare: Callable[[Network, S, Device], Training]
