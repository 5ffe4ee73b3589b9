"""All that decides how nodes are drawn, wherever they lie."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Indices
from nodeloom.drawing.channel import Channel
from nodeloom.drawing.palette import Palette
from nodeloom.network.network import Edges, Network, Nodes
from nodeloom.questions.adjacency import degrees

Aspect: TypeAlias = Literal["colour", "size"]
Mask: TypeAlias = NDArray[np.bool_]

# A network of up to so many edges shows them all. A selection in a larger one shows a sample.
MOST_EDGES, _SAMPLE = 6000, 2000


def _no_nodes() -> Indices:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Look:
    """`marked` nodes get a ring, and `related` ones stay bright beside the `selected`.

    `edges` are pairs of nodes, out of `n_edges` that were to be drawn.
    """

    nodes: Nodes
    degrees: Indices
    palette: Palette
    colour: Channel
    size: Channel
    visible: Mask
    edges: Indices
    n_edges: int
    selected: Indices
    related: Indices
    names: bool = True
    marked: Indices = field(default_factory=_no_nodes)

    @classmethod
    def of(
        cls,
        network: Network,
        palette: Palette,
        colour: Channel,
        size: Channel,
        selected: Indices | None = None,
        with_edges: bool = True,
    ) -> Self:
        """Show every node. A single selected one has its neighbours as `related`."""
        selected = _no_nodes() if selected is None else selected
        ranks = degrees(network)
        edges, n_edges = _edges(network, selected) if with_edges else (_no_nodes(), 0)
        related = np.setdiff1d(edges, selected) if len(selected) == 1 else _no_nodes()
        related = related[np.argsort(-ranks[related], stable=True)]
        visible, pairs = np.ones(network.n_nodes, bool), edges.reshape(-1, 2)
        return cls(
            network.nodes, ranks, palette, colour, size, visible, pairs, n_edges, selected, related
        )

    def without(self, channel: Channel, rows: Collection[int]) -> Self:
        """Hide the nodes in some rows of a legend."""
        kept = np.isin(np.arange(len(channel.rows)), list(rows), invert=True)
        return replace(self, visible=self.visible & kept[channel.codes]) if rows else self


def _edges(network: Network, selected: Indices) -> tuple[Indices, int]:
    """Return the edges of the selection, or of a small network, and how many. Many are sampled."""
    links = network.links
    if not isinstance(links, Edges):
        return _no_nodes(), 0
    if len(selected):
        chosen = np.zeros(network.n_nodes, bool)
        chosen[selected] = True
        rows = np.flatnonzero(chosen.take(links.sources) | chosen.take(links.targets))
    else:
        rows = np.arange(network.n_edges if network.n_edges <= MOST_EDGES else 0)
    n_drawn = len(rows) if len(rows) <= MOST_EDGES else _SAMPLE
    drawn = rows[np.arange(n_drawn) * len(rows) // max(n_drawn, 1)]
    return np.stack([links.sources[drawn], links.targets[drawn]], axis=1), len(rows)
