"""A part of a network as masks, and the subgraph that it stands for."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import ProjectError
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.merge import weights_until
from nodeloom.network.network import Network
from nodeloom.network.subgraph import induced_subgraph
from nodeloom.utils.arrays import Indices


@dataclass(frozen=True)
class Period:
    """The times from `start` until before `end`. Those that were cut together share a `series`."""

    title: str
    start: float
    end: float
    series: str


@dataclass(frozen=True, eq=False)
class Part:
    """Masks of the `nodes` and of the `edges` or hyperedges. A kept edge has all its nodes kept.

    `repeats` masks the rows of `Links.repeats`, where only some times count. `title` says in a few
    words what the part is. Nodes and edges that the network gains later lie outside the part.
    """

    nodes: NDArray[np.bool_]
    edges: NDArray[np.bool_]
    repeats: NDArray[np.bool_] | None = None
    title: str = ""
    period: Period | None = None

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

    @cached_property
    def checksum(self) -> int:
        """Is equal for parts that keep the same nodes, edges and repeats."""
        masks = (mask for mask in (self.nodes, self.edges, self.repeats) if mask is not None)
        # Masks that were cut after the network grew are longer, which must not matter.
        return zlib.crc32(b"|".join(np.packbits(mask).tobytes().rstrip(b"\0") for mask in masks))

    def within(self, outer: "Part", network: Network) -> "Part":
        """Return what this part of the `network` has in common with an earlier, `outer` one."""
        nodes = self.nodes & padded(outer.nodes, len(self.nodes))
        edges, repeats = self.edges & padded(outer.edges, len(self.edges)), self.repeats
        if outer.repeats is not None and (rows := network.links.repeats):
            repeats = padded(outer.repeats, len(rows.edges)) & (
                True if repeats is None else repeats
            )
            # An edge that repeats may be in both parts, but never at the same time.
            is_lost = np.bincount(rows.edges, minlength=len(edges)) > 0
            is_lost[rows.edges[repeats]] = False
            edges &= ~is_lost
        return Part(nodes, edges, repeats, ", ".join(filter(None, (outer.title, self.title))))

    def summary(self) -> dict[str, object]:
        """Return what `--json` prints."""
        times = {"start": self.period.start, "end": self.period.end} if self.period else {}
        return {"title": self.title, "nodes": self.n_nodes, "edges": self.n_edges, **times}

    def mask(self, n_nodes: int) -> NDArray[np.bool_]:
        """Mark the part's nodes in a network that may have grown since."""
        return self.nodes if n_nodes == len(self.nodes) else padded(self.nodes, n_nodes)

    def spread(self, values: NDArray[Any], n_nodes: int, fill: float = 0) -> NDArray[Any]:
        """Turn a row for each node of the subgraph into one for each node of the whole."""
        # Unlike `full`, `zeros` takes no memory for the pages that stay empty.
        spread = np.zeros((n_nodes, *values.shape[1:]), values.dtype)
        if fill:
            spread[:] = fill
        spread[self.rows] = values
        return spread

    def on_all_nodes(self, network: Network) -> Network:
        """Return the network with all its nodes, but only the part's edges."""
        links = network.links
        if self.repeats is not None:
            links = _with_repeats(links, self.repeats)
        return replace(network, links=links.subset(np.flatnonzero(self.edges)))

    def for_training(self, network: Network) -> Network:
        """Return the `subgraph` without the types and relations that it has none of."""
        network = self.subgraph(network)
        nodes, links = network.nodes, network.links
        if isinstance(links, Edges) and links.relations:
            links = replace(links, relations=links.relations.in_use())
        nodes = replace(nodes, types=nodes.types and nodes.types.in_use())
        return replace(network, nodes=nodes, links=links)

    def subgraph(self, network: Network) -> Network:
        """Cut the part out. An edge that repeats has the weight and first time of its kept rows.

        Types and relations keep their codes, even if the part has none of some.
        """
        return induced_subgraph(self.on_all_nodes(network), self.rows)


def padded(mask: NDArray[np.bool_], length: int) -> NDArray[np.bool_]:
    """Extend a mask to what a network has gained since."""
    return np.pad(mask, (0, length - len(mask)))


def _with_repeats(links: Edges | Hyperedges, kept: NDArray[np.bool_]) -> Edges | Hyperedges:
    """Keep only some rows of the edges that repeat."""
    if links.repeats is None or links.times is None or len(kept) > len(links.repeats.edges):
        raise ProjectError("The network has other times than when this part was cut. Cut it anew.")
    kept = padded(kept, len(links.repeats.edges))
    repeats = replace(links.repeats, **{k: rows[kept] for k, rows in vars(links.repeats).items()})
    times = links.times.copy()
    times[repeats.edges] = np.inf
    np.minimum.at(times, repeats.edges, repeats.times)
    links = replace(links, times=times, repeats=repeats)
    return replace(links, weights=weights_until(links, np.inf))
