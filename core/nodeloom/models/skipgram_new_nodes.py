"""Fitting the new nodes of a grown network to a trained skip-gram engine, which stays as it is."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import dijkstra

from nodeloom.arrays import Floats, Indices
from nodeloom.models.skipgram_plan import G, Plan
from nodeloom.network.network import Hyperedges, Network
from nodeloom.network.sets import random_keys, set_keys
from nodeloom.training.skipgram import SkipGram
from nodeloom.training.skipgram_fit import Growth, fit


def grown_rows(network: Network, n_trained: int, grown: Network) -> Indices:
    """Number the rows of `grown` so that the `n_trained` rows of `network` keep their numbers.

    The new nodes follow them, and then the centres of new hyperedges.
    """
    old, links = network.links, grown.links
    n_centres = grown.n_edges if isinstance(links, Hyperedges) else 0
    rows = np.full(grown.n_nodes + n_centres, -1, np.int32)
    rows[: network.n_nodes] = np.arange(network.n_nodes)
    if isinstance(old, Hyperedges) and isinstance(links, Hyperedges):
        was, now = _same_sets(old, links, grown.n_nodes)
        rows[grown.n_nodes + now] = network.n_nodes + was
    new = np.flatnonzero(rows < 0)
    rows[new] = n_trained + np.arange(len(new))
    return rows


def fit_new_rows(
    engine: SkipGram, graph: G, make_plan: Callable[[G], Plan], seed: int
) -> dict[str, tuple[Floats, Floats]]:
    """Return each objective's vertex and context vectors, for a graph in its `grown_rows`."""
    n_trained = next(iter(engine.objectives.values())).n_nodes
    *_, anchors = dijkstra(
        graph.undirected,
        indices=np.arange(n_trained),
        unweighted=True,
        min_only=True,
        return_predecessors=True,
    )
    forward = make_plan(graph).objectives
    backward = make_plan(graph.reversed()).objectives if graph.directed else forward
    links, rng = graph.undirected[n_trained:], np.random.default_rng(seed)
    return {
        name: fit(
            objective,
            engine.kernels[name].parameters(),
            Growth(forward[name], backward[name], links, anchors),
            rng,
        )
        for name, objective in engine.objectives.items()
    }


def _same_sets(old: Hyperedges, grown: Hyperedges, n_nodes: int) -> tuple[Indices, Indices]:
    """Return where the hyperedges that both have stand in each, since merging reorders them."""
    keys = random_keys(n_nodes)
    _, was, now = np.intersect1d(set_keys(old, keys), set_keys(grown, keys), return_indices=True)
    return was.astype(np.int32), now.astype(np.int32)
