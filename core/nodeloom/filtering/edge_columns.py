"""The columns of edges or hyperedges, with the interface of `NodeColumns`."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nodeloom.columns.catalogue import ATTRIBUTE
from nodeloom.columns.column import Column
from nodeloom.errors import SettingsError
from nodeloom.network.filter import TIME
from nodeloom.network.links import Edges, Links
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.network.times import times_of
from nodeloom.utils.arrays import Offsets
from nodeloom.utils.text import excerpt, first_few, suggestion, unique_name

_columns: WeakKeyDictionary[Links, dict[tuple[str, bool], Column]] = WeakKeyDictionary()
_occurrences: WeakKeyDictionary[Links, Offsets] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class EdgeColumns:
    """A row an edge; or `by_occurrence`, a row for each time at which an edge occurs."""

    network: Network
    by_occurrence: bool = False

    @cached_property
    def names(self) -> dict[str, str]:
        """The name of each column, by key."""
        links = self.network.links
        keys = ["weight", *["relation"] * bool(links.relations), *[TIME] * self.network.has_times]
        keys += ["source", "target"] if isinstance(links, Edges) else ["size"]
        attributes = links.attributes if isinstance(links, Edges) else {}
        kept = {ATTRIBUTE + name: unique_name(name, keys) for name in attributes}
        return {key: key for key in keys} | kept

    @property
    def edges(self) -> Offsets | None:
        """The edge of each row, or None if rows are edges. `Links.repeats` are the last rows."""
        links = self.network.links
        if not (self.by_occurrence and links.repeats):
            return None
        if links not in _occurrences:
            occurs_once = np.ones(self.network.n_edges, bool)
            occurs_once[links.repeats.edges] = False
            _occurrences[links] = np.r_[np.flatnonzero(occurs_once), links.repeats.edges]
        return _occurrences[links]

    def find(self, name: str) -> str:
        """Return the key of the column that a user calls `name`, or raise an error."""
        if key := next((key for key, known in self.names.items() if known == name), None):
            return key
        links, names = self.network.links, list(self.names.values())
        if name == TIME:
            times_of(links)
        cure = suggestion(name, names) or f"Choose from {first_few(names, 30)}."
        raise SettingsError(f"The {links.noun}s have no column {excerpt(name)}. {cure}")

    def compute(self, key: str) -> Generator[float, None, Column]:
        """Return the column with this key. It is cached with the links."""
        edges, cache = self.edges, _columns.setdefault(self.network.links, {})
        if (slot := (key, edges is not None)) not in cache:
            values = self._values(key)
            cache[slot] = Column(values if edges is None else self._repeated(key, values, edges))
            yield 1.0
        return cache[slot]

    def _values(self, key: str) -> Categories | NDArray[Any]:
        links = self.network.links
        if key.startswith(ATTRIBUTE) and isinstance(links, Edges):
            return links.attributes[key.removeprefix(ATTRIBUTE)]
        if key in ("source", "target"):
            return Categories(tuple(self.network.nodes.ids), links.ends[key == "target"])
        if key == "relation" and links.relations:
            return links.relations
        return times_of(links) if key == TIME else links.sizes if key == "size" else links.weights

    def _repeated(
        self, key: str, values: Categories | NDArray[Any], edges: Offsets
    ) -> Categories | NDArray[Any]:
        if isinstance(values, Categories):
            return Categories(values.names, values.codes[edges])
        values, repeats = values[edges], self.network.links.repeats
        if key == TIME and repeats:
            values[len(edges) - len(repeats.times) :] = repeats.times
        return values
