"""Clusters as the user sees them: each with a name, and a place on the map."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.layout import Layout
from nodeloom.utils.arrays import Floats, Indices, Offsets, blocks
from nodeloom.utils.progress import Task
from nodeloom.utils.text import excerpt, suggestion

# A cluster's place is found among at most this many members, and so many pairs at a time.
_MAX_MEMBERS, _MAX_PAIRS = 200, 1 << 20


@dataclass(frozen=True, eq=False)
class ClusterLevel:
    """`of_nodes` has the clusters' names, largest first, and each node's code: -1 without a vector.

    `positions` are the clusters' densest points on the map, and `sizes` their numbers of nodes.
    """

    of_nodes: Categories
    positions: Floats
    sizes: Offsets


@dataclass(frozen=True, eq=False)
class Clusters:
    """Nested `levels`, the coarsest first. All else refers to the chosen `level`."""

    levels: tuple[ClusterLevel, ...]
    level: int = 0
    source: Hierarchy | None = field(default=None, repr=False)

    @property
    def of_nodes(self) -> Categories:
        return self.levels[self.level].of_nodes

    @property
    def positions(self) -> Floats:
        return self.levels[self.level].positions

    @property
    def sizes(self) -> Offsets:
        return self.levels[self.level].sizes

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """The clusters without their places and automatic names."""
        return self.source or Hierarchy(tuple(at.of_nodes.codes for at in self.levels), self.level)

    def members(self, *names: str) -> Indices:
        """Return the rows of the nodes in these clusters, or without `names` in any."""
        codes = self.of_nodes.codes
        is_member = np.isin(codes, [*map(self._code, names)], kind="table") if names else codes >= 0
        return np.flatnonzero(is_member).astype(np.int32)

    def renamed(self, name: str, new_name: str) -> Hierarchy:
        """Give a cluster a name of one line, or with "" its automatic one."""
        new_name = " ".join(new_name.encode(errors="replace").decode().split())
        if new_name != name and new_name in self.of_nodes.names:
            raise SettingsError(
                f"Another cluster is called {excerpt(new_name)}. Choose a new name, or merge them."
            )
        return self.hierarchy.renamed(self._code(name), new_name)

    def merged(self, names: Iterable[str]) -> Hierarchy:
        return self.hierarchy.merged(map(self._code, names))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.of_nodes.names)}

    def _code(self, name: str) -> int:
        if name not in self._codes:
            cure = suggestion(name, self.of_nodes.names) or "See `clusters.of_nodes.names`."
            raise SettingsError(f"No cluster at this level is called {excerpt(name)}. {cure}")
        return self._codes[name]


def locate_clusters(
    hierarchy: Hierarchy, network: Network, layout: Layout, before: Clusters | None = None
) -> Task[Clusters]:
    """Name the clusters, and place them on a complete `layout`.

    `before` are those of this network and layout before an edit. Its unchanged levels are reused.
    """
    if not len(layout.nodes):
        none = Categories((), hierarchy.codes[0])
        return Clusters((ClusterLevel(none, layout.positions, np.empty(0, np.int64)),))
    # It loads scipy and numba.
    from nodeloom.projection.cluster_names import ClusterNamer

    namer, levels = None, []
    for level, codes in enumerate(hierarchy.codes):
        given, old = hierarchy.given_names(level), before and before.hierarchy
        is_same = old and level < len(old.codes) and old.codes[level] is codes
        if before and old and is_same and old.given_names(level) == given:
            levels.append(before.levels[level])
            continue
        namer = namer or ClusterNamer(network, layout.by_node(network.n_nodes))
        of_nodes, sizes = Categories(namer.names(codes, given), codes), np.bincount(codes + 1)[1:]
        levels.append(ClusterLevel(of_nodes, _densest_points(codes, layout), sizes))
        yield
    return Clusters(tuple(levels), hierarchy.level, hierarchy)


def _densest_points(codes: Indices, layout: Layout) -> Floats:
    """Return the members with the least median distance. A split cluster's mean may be in a gap."""
    of_points = codes[layout.nodes] + 1
    sizes = np.bincount(of_points, minlength=codes.max() + 2)
    starts, sizes = sizes.cumsum()[:-1], sizes[1:]
    # A layout's nodes are in random order, so the first members are a sample. Few are repeated.
    n_members = int(np.clip(np.sqrt(8 * _MAX_PAIRS / len(sizes)), 15, _MAX_MEMBERS))
    picks = starts[:, None] + np.arange(n_members) % np.maximum(sizes, 1)[:, None]
    samples = layout.positions[np.argsort(of_points, stable=True).take(picks, mode="clip")]
    places = np.empty((len(sizes), 2), np.float32)
    for rows in blocks(len(sizes), _MAX_PAIRS // n_members**2):
        x, y = samples[rows, :, 0], samples[rows, :, 1]
        squares = (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2
        medians = np.partition(squares, n_members // 2)[:, :, n_members // 2]
        places[rows] = samples[rows][np.arange(len(x)), medians.argmin(axis=1)]
    return places
