"""The one network type: a node table, and either edges or hyperedges."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nodeloom.network.kind import NetworkKind
from nodeloom.network.links import Edges, Hyperedges, hyperedge_keys
from nodeloom.network.nodes import Categories, Nodes
from nodeloom.utils import scratch
from nodeloom.utils.arrays import random_keys
from nodeloom.utils.notes import Note


@dataclass(frozen=True, eq=False)
class Network:
    """A plain network, a typed network or a hypergraph.

    `weighted` says whether the source gave a weight other than 1; merged repeats do not count.
    `notes` say what was assumed, merged or skipped on the way in, `files` where from, and
    `options` which of the `ReadOptions` the user chose. `roles` name the columns of the main edge
    list as it was read: by header, or without one by number. A network from a project file has
    the `fingerprints` of the files that it was first read from. `recipe` has the options that read
    those files again without a guess.
    """

    nodes: Nodes
    links: Edges | Hyperedges
    weighted: bool = False
    notes: tuple[Note, ...] = ()
    files: tuple[Path, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    roles: Mapping[str, str | int] = field(default_factory=dict)
    fingerprints: tuple[str, ...] = ()
    recipe: Mapping[str, Any] = field(default_factory=dict)

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def n_edges(self) -> int:
        """The number of edges or hyperedges."""
        return len(self.links.weights)

    @property
    def directed(self) -> bool:
        return self.links.directed

    @property
    def relations(self) -> Categories | None:
        return self.links.relations

    @property
    def relation_names(self) -> tuple[str, ...]:
        """The name of each relation's code. Edges without a relation all have the code 0."""
        return self.relations.names if self.relations else ("link",)

    @property
    def has_times(self) -> bool:
        return self.links.times is not None

    @property
    def kind(self) -> NetworkKind:
        if isinstance(self.links, Hyperedges):
            return "hyper"
        several_relations = self.relations is not None and len(self.relations.names) > 1
        return "typed" if self.nodes.types or several_relations else "plain"

    def same_graph(self, other: "Network") -> bool:
        """True if the two differ at most in labels, attributes and times, so that runs fit both."""
        shared = self.links if self.links is other.links else None

        def arrays(network: Network) -> list[Any]:
            relations = network.relations if network.links is not shared else None
            categories = filter(None, (network.nodes.types, relations))
            fields = (value for name, value in vars(network.links).items() if name != "times")
            links = [value for value in fields if isinstance(value, np.ndarray)]
            return [*links, network.nodes.ids, *(column.texts() for column in categories)]

        if (self.kind, self.directed, self.n_edges) != (other.kind, other.directed, other.n_edges):
            return False
        left, right = arrays(self), arrays(other)
        return len(left) == len(right) and all(map(scratch.are_equal, left, right))

    def summary(self) -> dict[str, Any]:
        """Return what `nodeloom info --json` prints."""
        types, labels = self.nodes.types, self.nodes.labels
        return {
            "kind": self.kind,
            "nodes": self.n_nodes,
            "edges": self.n_edges,
            "directed": self.directed,
            "weighted": self.weighted,
            "total_weight": float(self.links.weights.sum()),
            "node_types": types.counts() if types else {},
            "relations": self.relations.counts() if self.relations else {},
            "hyperedge_sizes": {str(size): n for size, n in hyperedge_sizes(self).items()},
            "hyperedge_types": hyperedge_types(self),
            "labels": labels.classes.counts() if labels else {},
            "notes": list(self.notes),
        }


def hyperedge_sizes(network: Network) -> dict[int, int]:
    """Count the hyperedges of each size."""
    sizes = network.links.sizes if isinstance(network.links, Hyperedges) else np.empty(0, np.int64)
    distinct, counts = np.unique(sizes, return_counts=True)
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))


def hyperedge_types(network: Network, limit: int = 20) -> dict[str, int]:
    """Count the hyperedges of the commonest type signatures, such as `2 × author + venue`."""
    hyperedges, types = network.links, network.nodes.types
    if not (isinstance(hyperedges, Hyperedges) and types):
        return {}
    keys = hyperedge_keys(hyperedges, random_keys(len(types.names))[types.codes])
    _, rows, sizes = np.unique(keys, return_index=True, return_counts=True)
    signatures = {}
    for at in np.argsort(-sizes, kind="stable")[:limit]:
        type_counts = replace(types, codes=types.codes[hyperedges.members_of(rows[at])]).counts()
        parts = (f"{n} × " * (n > 1) + name for name, n in type_counts.items() if n)
        signatures[" + ".join(parts)] = int(sizes[at])
    return signatures
