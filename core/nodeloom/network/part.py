"""A part of a network as masks, and the subgraph that it stands for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.merge import weights_until
from nodeloom.network.network import Network
from nodeloom.network.subgraph import induced_subgraph
from nodeloom.utils.arrays import Indices


@dataclass(frozen=True, eq=False)
class Part:
    """Masks of the `nodes` and of the `edges` or hyperedges. A kept edge has all its nodes kept.

    `repeats` masks the rows of `Links.repeats`, where only some times count. `title` says in a few
    words what the part is.
    """

    nodes: NDArray[np.bool_]
    edges: NDArray[np.bool_]
    repeats: NDArray[np.bool_] | None = None
    title: str = ""

    @cached_property
    def n_nodes(self) -> int:
        return int(np.count_nonzero(self.nodes))

    @cached_property
    def n_edges(self) -> int:
        return int(np.count_nonzero(self.edges))

    @property
    def rows(self) -> Indices:
        """The row in the whole network of each node of the subgraph."""
        return np.flatnonzero(self.nodes).astype(np.int32)

    def subgraph(self, network: Network) -> Network:
        """Cut the part out. An edge that repeats has the weight and first time of its kept rows.

        Types and relations keep their codes, even if the part has none of some.
        """
        links = network.links
        if self.repeats is not None:
            links = _with_repeats(links, self.repeats)
        links = links.subset(np.flatnonzero(self.edges))
        return induced_subgraph(replace(network, links=links), self.rows)


def _with_repeats(links: Edges | Hyperedges, kept: NDArray[np.bool_]) -> Edges | Hyperedges:
    """Keep only some rows of the edges that repeat."""
    assert links.repeats and links.times is not None
    repeats = replace(links.repeats, **{k: rows[kept] for k, rows in vars(links.repeats).items()})
    times = links.times.copy()
    times[repeats.edges] = np.inf
    np.minimum.at(times, repeats.edges, repeats.times)
    links = replace(links, times=times, repeats=repeats)
    return replace(links, weights=weights_until(links, np.inf))
