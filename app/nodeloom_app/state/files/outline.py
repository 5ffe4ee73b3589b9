"""A network's schema in counts, for the import screen to draw."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.schema import count_type_triples
from nodeloom.utils.arrays import Indices

MAX_TYPES = 12
_MAX_BUNDLES_OF_HYPEREDGES = 6


@dataclass(frozen=True)
class Bundle:
    """All links among the same `types`, counted by relation, the largest first."""

    types: tuple[int, ...]
    sizes: dict[str, int]

    @property
    def size(self) -> int:
        return sum(self.sizes.values())


@dataclass(frozen=True)
class Outline:
    """The sizes of the largest node types, and the `bundles` among them, which index `types`.

    The nodes of an untyped network have the type "".
    """

    types: dict[str, int]
    bundles: list[Bundle]
    n_more_types: int
    directed: bool
    is_hyper: bool


def outline(network: Network) -> Outline:
    names = network.nodes.types.names if network.nodes.types else ("",)
    codes = network.nodes.type_codes
    sizes = np.bincount(codes, minlength=len(names))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MAX_TYPES])
    # All other types share the place after the last.
    places = np.full(len(names), MAX_TYPES, np.int32)
    places[shown] = np.arange(len(shown))
    links = network.links
    if isinstance(links, Hyperedges):
        bundles = _hyperedge_bundles(links, places[codes])
    else:
        bundles = _edge_bundles(links, places[codes])
    return Outline(
        {names[code]: int(sizes[code]) for code in shown},
        sorted((b for b in bundles if MAX_TYPES not in b.types), key=lambda bundle: -bundle.size),
        len(names) - len(shown),
        network.directed,
        network.kind == "hyper",
    )


def _edge_bundles(edges: Edges, types: Indices) -> list[Bundle]:
    relations = edges.relations.names if edges.relations else ("",)
    shape = len(relations), MAX_TYPES + 1, MAX_TYPES + 1
    found = defaultdict[tuple[int, ...], Counter[str]](Counter)
    for (relation, *ends), size in count_type_triples(edges, types, shape).items():
        found[tuple(ends if edges.directed else sorted(ends))][relations[relation]] += size
    return [Bundle(ends, dict(counts.most_common())) for ends, counts in found.items()]


def _hyperedge_bundles(hyperedges: Hyperedges, types: Indices) -> list[Bundle]:
    """Group hyperedges by the set of their members' types, which is held in bits."""
    sizes = np.bincount(hyperedges.reduce(np.bitwise_or, 1 << types))
    largest = np.argsort(-sizes, kind="stable")[:_MAX_BUNDLES_OF_HYPEREDGES]
    return [
        Bundle(tuple(at for at in range(MAX_TYPES + 1) if bits >> at & 1), {"": int(sizes[bits])})
        for bits in largest
        if sizes[bits]
    ]
