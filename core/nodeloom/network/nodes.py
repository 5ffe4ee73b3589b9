"""The node table: ids, types, attributes and labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils import scratch
from nodeloom.utils.arrays import Indices, Texts


@dataclass(frozen=True, eq=False)
class Categories:
    """A categorical column: item `i` has the value `names[codes[i]]`, or none if its code is -1."""

    names: tuple[str, ...]
    codes: Indices

    def counts(self) -> dict[str, int]:
        """Count the items with each name."""
        length = len(self.names) + 1
        first, *others = (np.bincount(part + 1, None, length) for part in scratch.parts(self.codes))
        sizes = sum(others, first)[1:]
        return dict(zip(self.names, sizes.tolist(), strict=True))

    def in_use(self) -> "Categories":
        """Drop the names that no item has, and renumber the codes."""
        used = np.bincount(self.codes, minlength=len(self.names)) > 0
        names = tuple(self.names[code] for code in np.flatnonzero(used))
        return Categories(names, (np.cumsum(used, dtype=np.int32) - 1)[self.codes])

    def texts(self) -> Texts:
        """Return each item's name."""
        return np.array((*self.names, None), dtype=object)[self.codes]


@dataclass(frozen=True, eq=False)
class Labels:
    """Any number of classes for each node, as (node, class) pairs sorted by node.

    `attribute` names the node attribute that shows the same classes as text.
    """

    nodes: Indices
    classes: Categories
    attribute: str = "label"

    def subset(self, pairs: NDArray[np.bool_]) -> "Labels | None":
        """Return the pairs selected by a mask, without unused classes; None if there are none."""
        classes = replace(self.classes, codes=self.classes.codes[pairs]).in_use()
        return Labels(self.nodes[pairs], classes, self.attribute) if pairs.any() else None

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

    @property
    def type_codes(self) -> Indices:
        """Each node's type, which is 0 where there are none."""
        return self.types.codes if self.types else np.zeros(len(self), np.int32)

    @property
    def type_names(self) -> tuple[str, ...]:
        return self.types.names if self.types else ()

    def type_of(self, node: int) -> str:
        """Return the name of a node's type, which is empty where there are none."""
        return str(self.types.names[self.types.codes[node]]) if self.types else ""

    @cached_property
    def partly_labelled(self) -> bool:
        """Whether labels can be predicted: some nodes have none, and the rest span two classes."""
        if self.labels is None or len(self.labels.classes.names) < 2:
            return False
        return 1 < 1 + int(np.count_nonzero(np.diff(self.labels.nodes))) < len(self)

    def names(self) -> Texts:
        """Return a name for each node: its id, or `TYPE:ID` where there are types."""
        if self.types is None:
            return self.ids
        names: Texts = self.types.texts() + ":" + self.ids
        return names

    def without_types(self) -> "Nodes":
        """Turn the types into an attribute. If two types share an id, all ids become `TYPE:ID`."""
        if self.types is None:
            return self
        ids = self.ids if len(set(self.ids)) == len(self) else self.names()
        return Nodes(ids, None, {**self.attributes, "type": self.types.texts()}, self.labels)
