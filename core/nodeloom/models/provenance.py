"""Where a set of vectors came from: the model, its settings, and the data that it saw."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.convert import prefix_network
from nodeloom.network.network import Network
from nodeloom.network.nodes import Labels
from nodeloom.network.part import Part

# The `model` of vectors that were read from a file.
IMPORTED = "imported"


@dataclass(frozen=True, eq=False)
class TrainingScope:
    """What a run was trained on: a network's first `n_nodes` and `n_edges`, or a `part` of them.

    The network may since have gained nodes, edges and labels. `attributes` and `labels` are set
    only for a model that reads them. Vectors and `labels` are numbered as in the whole network, but
    a model's parameters as in the part's subgraph.
    """

    n_nodes: int
    n_edges: int
    attributes: tuple[str, ...] = ()
    labels: Labels | None = None
    part: Part | None = None

    @cached_property
    def local(self) -> "TrainingScope":
        """The scope of the same training as a run on the part's subgraph."""
        if (part := self.part) is None:
            return self
        labels = self.labels and replace(
            self.labels, nodes=part.rows.searchsorted(self.labels.nodes).astype(np.int32)
        )
        return TrainingScope(part.n_nodes, part.n_edges, self.attributes, labels)

    def lifted(self, part: Part) -> "TrainingScope":
        """Undo `local`."""
        labels = self.labels and replace(self.labels, nodes=part.rows[self.labels.nodes])
        return TrainingScope(len(part.nodes), len(part.edges), self.attributes, labels, part)

    def training_network(self, network: Network) -> Network:
        """Return the nodes, edges, attributes and labels that the model was given."""
        if self.part:
            return self.part.for_training(self.shown(network))
        return prefix_network(self.shown(network), self.n_nodes, self.n_edges)

    def has_vector(self, n_nodes: int) -> NDArray[np.bool_] | None:
        """Mark the part's nodes, or return None if no node lies outside a part."""
        return self.part.mask(n_nodes) if self.part and self.part.n_nodes < n_nodes else None

    def shown(self, network: Network) -> Network:
        """Return the whole network, with only the attributes and labels that training saw."""
        nodes = network.nodes
        attributes = {
            name: column for name, column in nodes.attributes.items() if name in self.attributes
        }
        labels = self.labels or nodes.labels
        return replace(network, nodes=replace(nodes, attributes=attributes, labels=labels))


@dataclass(frozen=True, eq=False)
class Provenance:
    """How some vectors were made. `model` may be `IMPORTED`, or name a plugin that is absent.

    `has_vector` marks the nodes that have a vector, and is None if all do. The others have zeros.
    """

    model: str
    settings: Mapping[str, object]
    seen: TrainingScope
    has_vector: NDArray[np.bool_] | None = None

    @property
    def local(self) -> "Provenance":
        """The provenance of a part's vectors, as those of the part's subgraph."""
        return Provenance(self.model, self.settings, self.seen.local)
