"""The measures that need only a network, by name. Each is computed once, when first asked for."""

import threading
from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from nodeloom.network.adjacency import degrees, out_in_degrees
from nodeloom.network.components import component_numbers
from nodeloom.network.hyperedges import MAX_PAIRED
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

MEASURES = (
    *("degree", "in_degree", "out_degree", "strength"),
    *("pagerank", "betweenness", "core", "clustering", "component"),
)
# Those that read a hypergraph as its clique expansion, and those that need positive weights.
_ON_PAIRS = "pagerank", "core", "clustering", "bridging", "misfit"
_ON_TIES = "pagerank", "betweenness", "clustering", "bridging", "misfit", "paths"


@dataclass(frozen=True, eq=False)
class Measured:
    """A value for each node. `n_sampled` is the number of searches behind an estimate."""

    values: NDArray[Any]
    notes: tuple[Note, ...] = ()
    n_sampled: int | None = None


class _Slot:
    """Holds a result, which one thread computes while any others wait."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.result: Measured | None = None


# By links, which outlast edits of labels and attributes; then by name and number of nodes.
_slots: WeakKeyDictionary[Edges | Hyperedges, dict[tuple[str, int], _Slot]] = WeakKeyDictionary()


def measure_network(network: Network, name: str) -> Generator[float, None, Measured]:
    """Return one of the `MEASURES`, yielding the fraction done."""
    slot = _slots.setdefault(network.links, defaultdict(_Slot))[name, network.n_nodes]
    while not slot.lock.acquire(timeout=0.05):
        yield 0.0
    try:
        if slot.result is None:
            slot.result = yield from _compute(network, name)
        return slot.result
    finally:
        slot.lock.release()


def reading_notes(network: Network, name: str) -> tuple[Note, ...]:
    """Say how a measure, or "paths", reads a network that is not plain with positive weights."""
    links, notes = network.links, []
    if network.kind == "typed":
        text = "Measures and paths ignore node types and relations. Parallel edges add up."
        notes.append(Note("measure-ignores-types", text))
    elif isinstance(links, Hyperedges) and name in _ON_PAIRS:
        text = (
            "PageRank, core number, clustering, bridging and misfit take the members of a "
            "hyperedge as linked in pairs, which share its weight."
        )
        notes.append(Note("measure-on-pairs", text))
        if n_large := int((links.sizes > MAX_PAIRED).sum()):
            text = (
                f"In {count(n_large, 'hyperedge')} of over {MAX_PAIRED} members, each is "
                f"paired with a sample of {MAX_PAIRED - 1}."
            )
            notes.append(Note("measure-sampled", text))
    elif isinstance(links, Hyperedges):
        text = (
            "A path leads through a hyperedge to any other member in one step, and each choice of "
            "hyperedges counts as a path."
        )
        if name in MEASURES[:4]:
            text = "Degree and strength count a node's hyperedges, not its neighbours."
        notes.append(Note("measure-on-hyperedges", text))
    counts_rows = not network.weighted and network.options.get("weighted", True)
    if name in _ON_TIES and counts_rows and (links.weights != 1).any():
        text = f"A repeated {links.noun} weighs as much as its number of rows."
        if any(note.code == "reversed-edges-merged" for note in network.notes):
            text += " Where a pair is given both ways, only the commoner way counts."
        notes.append(Note("measure-counts-repeats", text))
    if name in _ON_TIES and (n_weak := int((links.weights <= 0).sum())):
        text = (
            f"{count(n_weak, links.noun)} of weight zero or less carry no path, walk or triangle, "
            "since a weight is a strength."
        )
        notes.append(Note("measure-skips-edges", text))
    return tuple(notes)


def _compute(network: Network, name: str) -> Generator[float, None, Measured]:
    links, n_nodes, notes = network.links, network.n_nodes, reading_notes(network, name)
    match name:
        case "in_degree" | "out_degree" if isinstance(links, Edges) and links.directed:
            out, into = out_in_degrees(links.sources, links.targets, n_nodes, True)
            return Measured(into if name == "in_degree" else out, notes)
        case "degree" | "in_degree" | "out_degree":
            return Measured(degrees(network), notes)
        case "strength":
            return Measured(links.sum_at_nodes(links.weights, n_nodes).astype(float), notes)
        case "component":
            return Measured(component_numbers(network), notes)
    # These load numba and scipy.
    from nodeloom.measures import centrality, cohesion, graphs

    match name:
        case "pagerank":
            return Measured((yield from centrality.pagerank(network)), notes)
        case "core":
            return Measured(cohesion.core_numbers(network), notes)
        case "clustering":
            return Measured((yield from cohesion.clustering(network, usable_cores())), notes)
        case "betweenness":
            graph = graphs.LengthGraph.of(network)
            values, n_sampled = yield from centrality.betweenness(graph, usable_cores())
            if n_sampled:
                text = (
                    f"Betweenness is estimated from the shortest paths of {n_sampled:,} of "
                    f"{n_nodes:,} nodes. Trust the high values, and not the order of the low ones."
                )
                notes = (*notes, Note("measure-sampled", text))
            return Measured(values, notes, n_sampled)
    raise KeyError(name)
