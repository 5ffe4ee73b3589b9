"""Edges and hyperedges as arrays, behind the one interface `Links`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.nodes import Categories
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Indices, Keys, Offsets, Texts, Weights, concat_ranges
from nodeloom.utils.memory import check_free

SECONDS_PER_DAY = 86_400
# Times that reach this far from 0 are taken for seconds since 1970: from 1973 to 2286.
_MIN_UNIX_TIME, _MAX_UNIX_TIME = 1e8, 1e10


@dataclass(frozen=True, eq=False)
class Repeats:
    """The input rows of the edges that occur at several times, one entry a row.

    `edges` is the edge that each row was merged into. The `flipped` rows of an undirected edge
    mirror others, so only the heavier of the two sets counts.
    """

    edges: Offsets
    times: Weights
    weights: Weights
    flipped: NDArray[np.bool_]

    def renumbered(self, new_index: Offsets) -> "Repeats":
        """Map each edge to its `new_index`, and drop those for which that is negative."""
        kept = new_index[self.edges] >= 0
        return Repeats(
            new_index[self.edges[kept]], self.times[kept], self.weights[kept], self.flipped[kept]
        )

    def among(self, rows: NDArray[Any] | slice, n_edges: int) -> "Repeats":
        """Return the repeats of the edges that `rows` select, numbered as in that subset."""
        rows, new_index = np.arange(n_edges)[rows], np.full(n_edges, -1)
        new_index[rows] = np.arange(len(rows))
        return self.renumbered(new_index)


class Incident(NamedTuple):
    """The far `ends` of a node's links, each with its link's weight and relation.

    `outward` marks the out-edges, and is None where links have no direction.
    """

    ends: Indices
    weights: Weights
    codes: Indices
    outward: NDArray[np.bool_] | None


class Links(ABC):
    """What edges and hyperedges share. An edge is a link with two members.

    `times` are numbers as given, or seconds since 1970. NaN is unknown. A link has the time of its
    earliest row, and `repeats` give its weight at any later time.
    """

    noun: ClassVar[str]
    weights: Weights
    times: Weights | None

    @property
    @abstractmethod
    def ends(self) -> tuple[Indices, ...]:
        """The members of all links: sources and targets, or one array for hyperedges."""

    @property
    @abstractmethod
    def is_loop(self) -> NDArray[np.bool_]:
        """A mask of the links that join a node to no other."""

    @abstractmethod
    def to_ends(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat a value for each link, so that it lines up with each array of `ends`."""

    @abstractmethod
    def reduce(self, ufunc: np.ufunc, node_values: NDArray[Any]) -> NDArray[Any]:
        """Combine the values of each link's members, for example with `np.maximum`."""

    @abstractmethod
    def count_members(self, mask: NDArray[np.bool_]) -> NDArray[np.integer]:
        """Count each link's members that are in a mask of nodes."""

    @abstractmethod
    def count_sizes(self) -> Offsets:
        """Count the links with 0, 1, 2, ... members."""

    @abstractmethod
    def incident(self, node: int) -> Incident:
        """Find a node's links in one pass. The node may be among its own far ends."""

    @abstractmethod
    def renumbered(self, new_index: Indices) -> Self:
        """Return the same links, with each node replaced by its `new_index`."""

    @abstractmethod
    def nonzero(self) -> "Links":
        """Return the links whose weight is not zero. They may lose their times and attributes."""

    @cached_property
    def dated(self) -> bool:
        """Whether the times are shown as dates: they are as large as Unix times, or whole days."""
        if self.times is None:
            return False
        reach = np.fmax.reduce(np.abs(self.times), initial=0)
        if _MIN_UNIX_TIME <= reach < _MAX_UNIX_TIME:
            return True
        is_in_calendar = 0 < reach < 3 * _MAX_UNIX_TIME
        return bool(is_in_calendar and not (self.times % SECONDS_PER_DAY > 0).any())

    @property
    def n_incidences(self) -> int:
        """The total number of members."""
        return sum(map(len, self.ends))

    def check_fits(self, work: str, bytes_per_link: int) -> None:
        """Raise `NoRoomError` if there are too many links for `work` that holds them in memory."""
        if scratch.is_large(n_links := len(self.weights)):
            work = f"{work} {n_links:,} {self.noun}s"
            check_free(n_links * bytes_per_link, work, "Use a smaller part of the network")

    def count_negative(self) -> int:
        """Count the negative weights."""
        return sum(int(np.count_nonzero(part < 0)) for part in scratch.parts(self.weights))

    def sum_at_nodes(self, values: Weights | None, n_nodes: int) -> NDArray[Any]:
        """Sum a value of each link at its members. Without `values`, count the links."""
        weights = None if values is None else self.to_ends(values)
        first, *others = (scratch.bincount(nodes, weights, n_nodes) for nodes in self.ends)
        return sum(others, first)


@dataclass(frozen=True, eq=False)
class Edges(Links):
    """Distinct edges between rows of the node table. An undirected pair is listed once.

    `attributes` are the columns that the user chose to keep, with each edge's first row. The arrays
    of a large network are memory-mapped, and its `weights` may be a read-only constant.
    """

    sources: Indices
    targets: Indices
    weights: Weights
    directed: bool = False
    relations: Categories | None = None
    times: Weights | None = None
    repeats: Repeats | None = None
    attributes: Mapping[str, Texts] = field(default_factory=dict)
    noun = "edge"
    # Only hyperedges are expanded into stars.
    n_centres = 0

    @property
    def ends(self) -> tuple[Indices, ...]:
        return self.sources, self.targets

    @property
    def is_loop(self) -> NDArray[np.bool_]:
        return np.equal(self.sources, self.targets)

    @property
    def sizes(self) -> NDArray[np.integer]:
        return np.broadcast_to(np.int8(2), self.sources.shape)

    @property
    def codes(self) -> Indices:
        """Each edge's relation, which is 0 where there are none."""
        # Zeros that are only read take no memory.
        return self.relations.codes if self.relations else np.zeros(len(self.sources), np.int32)

    def subset(self, rows: NDArray[Any] | slice) -> "Edges":
        """Return the edges selected by `rows`: indices, a boolean mask or a slice."""
        if isinstance(rows, np.ndarray) and scratch.is_large(len(rows)):
            n_rows = np.count_nonzero(rows) if rows.dtype == bool else len(rows)
            check_free(28 * int(n_rows), f"A copy of {n_rows:,} edges", "Take fewer of them")
        relations = self.relations and replace(self.relations, codes=self.relations.codes[rows])
        ends = self.sources[rows], self.targets[rows]
        times = None if self.times is None else self.times[rows]
        repeats = self.repeats and self.repeats.among(rows, len(self.weights))
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        weights = self.weights[rows]
        return Edges(*ends, weights, self.directed, relations, times, repeats, attributes)

    def to_ends(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def reduce(self, ufunc: np.ufunc, node_values: NDArray[Any]) -> NDArray[Any]:
        return scratch.apply(lambda *ends: ufunc(*(node_values[end] for end in ends)), *self.ends)

    def count_members(self, mask: NDArray[np.bool_]) -> NDArray[np.integer]:
        return self.reduce(np.add, mask.view(np.int8))

    def count_sizes(self) -> Offsets:
        return np.array([0, 0, len(self.weights)])

    def incident(self, node: int) -> Incident:
        away, back = (scratch.find(ends, node) for ends in self.ends)
        rows, ends = np.r_[away, back], np.r_[self.targets[away], self.sources[back]]
        outward = np.arange(len(rows)) < len(away) if self.directed else None
        return Incident(ends, self.weights[rows], self.codes[rows], outward)

    def touching(self, mask: NDArray[np.bool_]) -> Offsets:
        """Return the rows of the edges that have an end in a mask of nodes."""
        found = (
            rows.start
            + np.flatnonzero(mask.take(self.sources[rows]) | mask.take(self.targets[rows]))
            for rows in scratch.row_blocks(len(self.sources))
        )
        return np.concatenate([np.empty(0, np.int64), *found])

    def renumbered(self, new_index: Indices) -> Self:
        return replace(self, sources=new_index[self.sources], targets=new_index[self.targets])

    def nonzero(self) -> "Edges":
        if self.weights.all():
            return self
        kept = partial(scratch.compress, self.weights)
        relations = self.relations and replace(self.relations, codes=kept(self.relations.codes))
        return Edges(
            kept(self.sources), kept(self.targets), kept(self.weights), self.directed, relations
        )


@dataclass(frozen=True, eq=False)
class Hyperedges(Links):
    """Distinct sets of nodes: set `i` is `members[offsets[i]:offsets[i + 1]]`.

    `directed` says that the source gave heads and tails; together they make the set.
    """

    offsets: Offsets
    members: Indices
    weights: Weights
    directed: bool = False
    times: Weights | None = None
    repeats: Repeats | None = None
    noun = "hyperedge"
    relations = None

    @property
    def ends(self) -> tuple[Indices, ...]:
        return (self.members,)

    @property
    def is_loop(self) -> NDArray[np.bool_]:
        return self.sizes <= 1

    @property
    def sizes(self) -> Offsets:
        return np.diff(self.offsets)

    @property
    def codes(self) -> Indices:
        """Each hyperedge's relation, which is always 0."""
        return np.zeros(len(self.weights), np.int32)

    @property
    def n_centres(self) -> int:
        """The number of extra nodes in the star expansion."""
        return len(self.weights)

    def members_of(self, row: int) -> Indices:
        return self.members[self.offsets[row] : self.offsets[row + 1]]

    def subset(self, rows: Offsets) -> "Hyperedges":
        """Return the hyperedges in these rows."""
        sizes = self.offsets[rows + 1] - self.offsets[rows]
        offsets, entries = np.r_[0, np.cumsum(sizes)], concat_ranges(self.offsets[rows], sizes)
        times = None if self.times is None else self.times[rows]
        repeats = self.repeats and self.repeats.among(rows, len(self.weights))
        members, weights = self.members[entries], self.weights[rows]
        return Hyperedges(offsets, members, weights, self.directed, times, repeats)

    def to_ends(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(values, self.sizes)

    def reduce(self, ufunc: np.ufunc, node_values: NDArray[Any]) -> NDArray[Any]:
        return ufunc.reduceat(node_values[self.members], self.offsets[:-1])

    def count_members(self, mask: NDArray[np.bool_]) -> NDArray[np.integer]:
        running = np.r_[np.int32(0), np.cumsum(mask[self.members], dtype=np.int32)]
        counts: Indices = np.diff(running[self.offsets])
        return counts

    def count_sizes(self) -> Offsets:
        return np.bincount(self.sizes)

    def incident(self, node: int) -> Incident:
        entries = np.flatnonzero(self.members == node)
        rows = np.searchsorted(self.offsets, entries, "right") - 1
        found = replace(self, repeats=None).subset(rows)
        codes = np.zeros_like(found.members)
        return Incident(found.members, found.to_ends(found.weights), codes, None)

    def renumbered(self, new_index: Indices) -> Self:
        return replace(self, members=new_index[self.members])

    def nonzero(self) -> "Hyperedges":
        return self if self.weights.all() else self.subset(np.flatnonzero(self.weights))


def hyperedge_keys(hyperedges: Hyperedges, node_keys: Keys) -> Keys:
    """Hash each hyperedge as the sum of its members' Zobrist keys, which ignores their order."""
    return hyperedges.reduce(np.add, node_keys)
