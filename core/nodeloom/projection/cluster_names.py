"""Short labels for clusters, from what the network says of their nodes."""

from itertools import chain, count

import numpy as np

from nodeloom.arrays import Indices
from nodeloom.network.degrees import degrees
from nodeloom.network.names import display_name
from nodeloom.network.network import Categories, Network

# A class or type names a cluster if most have it, and clearly more than in the whole network.
_MAIN_SHARE, _LEAST_EXCESS = 0.5, 0.1
# Nodes of a type this rare, such as the relations in a hypergraph, are hubs of every cluster.
_RARE_TYPE = 0.02
_MOST_LETTERS = 28


def name_clusters(network: Network, codes: Indices) -> tuple[str, ...]:
    """Name each for its main class, a hub with a real name, its main type, or else any hub."""
    nodes, n_clusters = network.nodes, int(codes.max()) + 1
    classes, types = {}, {}
    fit = np.ones(len(codes), bool)
    if nodes.types:
        types = _main(codes, np.arange(len(codes), dtype=np.int32), nodes.types)
        fit = (np.bincount(nodes.types.codes) >= _RARE_TYPE * len(codes))[nodes.types.codes]
    if nodes.labels:
        classes = _main(codes, nodes.labels.nodes, nodes.labels.classes)
    hubs = _best(codes, np.where(fit, degrees(network), -1))
    names: dict[str, None] = {}
    for cluster in range(n_clusters):
        name, hub = classes.get(cluster), _short(display_name(nodes, hubs[cluster]))
        # A bare number says nothing, and could be a class or a node.
        name = f"class {name}" if name and name.isdigit() else name
        if not hub.isdigit() and hub != name:
            name = f"{name} · {hub}" if name in names else name or hub
        name = name or types.get(cluster) or f"around {hub}"
        repeats = chain([name], (f"{name} ({number})" for number in count(2)))
        names[next(each for each in repeats if each not in names)] = None
    return tuple(names)


def _main(codes: Indices, nodes: Indices, values: Categories) -> dict[int, str]:
    """Return the main value of each cluster that has one. The sorted `nodes` have the `values`."""
    having = nodes[np.diff(nodes, prepend=-1) > 0]
    pairs = codes[nodes].astype(np.int64) * len(values.names) + values.codes
    pairs, counts = np.unique(pairs, return_counts=True)
    clusters, value = np.divmod(pairs, len(values.names))
    shares = counts / np.bincount(codes[having])[clusters]
    excess = shares - np.bincount(values.codes)[value] / len(having)
    main = np.flatnonzero((shares > _MAIN_SHARE) & (excess > _LEAST_EXCESS))
    # Nodes may have several classes, and then the commonest comes last and stays.
    return {
        int(clusters[at]): _short(values.names[value[at]]) for at in main[shares[main].argsort()]
    }


def _best(codes: Indices, values: Indices) -> list[int]:
    """Return the node with the highest value in each cluster."""
    highest = np.full(codes.max() + 1, values.min())
    np.maximum.at(highest, codes, values)
    tied = np.flatnonzero(values == highest[codes])
    nodes: list[int] = tied[np.unique(codes[tied], return_index=True)[1]].tolist()
    return nodes


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MOST_LETTERS else f"{text[: _MOST_LETTERS - 1]}…"
