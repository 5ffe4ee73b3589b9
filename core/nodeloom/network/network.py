"""The one network type: a node table, and either edges or hyperedges."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from nodeloom.arrays import Indices, Offsets, Texts, Weights

Kind: TypeAlias = Literal["plain", "typed", "hyper"]


@dataclass(frozen=True, eq=False)
class Categories:
    """One name out of a few for each item: item `i` has `names[codes[i]]`."""

    names: tuple[str, ...]
    codes: Indices

    def counts(self) -> dict[str, int]:
        """Count the items with each name."""
        sizes = np.bincount(self.codes, minlength=len(self.names))
        return dict(zip(self.names, sizes.tolist(), strict=True))

    def texts(self) -> Texts:
        """Return each item's name."""
        return np.array(self.names, dtype=object)[self.codes]


@dataclass(frozen=True, eq=False)
class Labels:
    """None, one or several classes a node, as (node, class) pairs sorted by node.

    `attribute` names the node attribute that shows the same classes as text.
    """

    nodes: Indices
    classes: Categories
    attribute: str = "label"

    def of(self, node: int) -> list[str]:
        """Return the classes of one node."""
        start, end = np.searchsorted(self.nodes, np.array([node, node + 1], np.int32))
        return [self.classes.names[code] for code in self.classes.codes[start:end]]


@dataclass(frozen=True, eq=False)
class Nodes:
    """Ids are text, and unique within a type. A missing attribute value is `None`."""

    ids: Texts
    types: Categories | None = None
    attributes: Mapping[str, Texts] = field(default_factory=dict)
    labels: Labels | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def names(self) -> Texts:
        """Return a name for each node: its id, or `TYPE:ID` where there are types."""
        if self.types is None:
            return self.ids
        names: Texts = self.types.texts() + ":" + self.ids
        return names


@dataclass(frozen=True, eq=False)
class Edges:
    """Distinct edges between rows of the node table. An undirected pair is listed once."""

    sources: Indices
    targets: Indices
    weights: Weights
    directed: bool = False
    relations: Categories | None = None


@dataclass(frozen=True, eq=False)
class Hyperedges:
    """Distinct sets of nodes: set `i` is `members[offsets[i]:offsets[i + 1]]`.

    `directed` says that the source gave heads and tails; together they make the set.
    """

    offsets: Offsets
    members: Indices
    weights: Weights
    directed: bool = False


@dataclass(frozen=True, eq=False)
class Network:
    """A plain network, a typed network or a hypergraph.

    `weighted` says whether the source gave a weight other than 1; merged repeats do not count.
    `notes` say what was assumed, merged or skipped on the way in, and `files` where from.
    """

    nodes: Nodes
    links: Edges | Hyperedges
    weighted: bool = False
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()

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
        return self.links.relations if isinstance(self.links, Edges) else None

    @property
    def kind(self) -> Kind:
        if isinstance(self.links, Hyperedges):
            return "hyper"
        several_relations = self.relations is not None and len(self.relations.names) > 1
        return "typed" if self.nodes.types or several_relations else "plain"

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
            "labels": labels.classes.counts() if labels else {},
            "notes": list(self.notes),
        }
