"""The sizes of a network's hyperedges, and the types of their members."""

from dataclasses import replace

import numpy as np

from nodeloom.network.network import Hyperedges, Network
from nodeloom.network.sets import random_keys, set_keys


def hyperedge_sizes(network: Network) -> dict[int, int]:
    """Count the hyperedges of each size."""
    sizes = network.links.sizes if isinstance(network.links, Hyperedges) else np.empty(0, np.int64)
    return dict(zip(*(each.tolist() for each in np.unique(sizes, return_counts=True)), strict=True))


def hyperedge_types(network: Network, most: int = 20) -> dict[str, int]:
    """Count the hyperedges with each of the commonest mixes, such as `2 × author + venue`."""
    sets, types = network.links, network.nodes.types
    if not (isinstance(sets, Hyperedges) and types):
        return {}
    keys = set_keys(sets, random_keys(len(types.names))[types.codes])
    _, rows, sizes = np.unique(keys, return_index=True, return_counts=True)
    mixes = {}
    for at in np.argsort(-sizes, kind="stable")[:most]:
        mix = replace(types, codes=types.codes[sets.members_of(rows[at])]).counts()
        parts = (f"{n} × " * (n > 1) + name for name, n in mix.items() if n)
        mixes[" + ".join(parts)] = int(sizes[at])
    return mixes
