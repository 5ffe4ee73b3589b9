"""DHNE's starting point: nodes that stand in for each other in hyperedges start out alike.

Where no pair of members reveals a rule, the gradient at a random start hardly points to it, and
training learns the rows by heart instead. Two nodes that complete the same others do reveal it.
"""

import numpy as np
from scipy.sparse import csr_array

from nodeloom.arrays import Floats
from nodeloom.network.as_sets import Sets
from nodeloom.network.sets import KnownSets, pair_matrix

_ROUNDS = 8
# How much larger than a row's own part the shared one can be, and the links that give half that.
_LEAD, _HALF_LEAD_LINKS = 2, 4


def stand_ins(sets: Sets, rng: np.random.Generator) -> csr_array:
    """Link the nodes of one type that complete the same others, in a random chain.

    Plain pairs are left out, since A shows all there is to them. It does not show direction.
    """
    links, n_rows = sets.links, len(sets.kinds)
    known, sizes = KnownSets(n_rows, links), links.sizes
    places = rng.permutation(np.flatnonzero(((sizes > 2) | sets.ordered).repeat(sizes)))
    nodes = links.members[places]
    rests = known.keys(links).repeat(sizes)[places] - known.node_keys[nodes]
    is_target = sets.ordered and places % sizes[0] == 1
    rests += (2 * sets.kinds[nodes] + is_target).astype(np.uint64)
    order = np.argsort(rests)
    nodes, rests = nodes[order], rests[order]
    firsts = np.flatnonzero(rests[1:] == rests[:-1])
    upper = pair_matrix(nodes[firsts], nodes[firsts + 1], np.ones(len(firsts)), n_rows)
    return (upper + upper.T).astype(np.float32)


def draw_together(table: Floats, sets: Sets, rng: np.random.Generator) -> None:
    """Add to each random row of `table` what averaging over its stand-ins leaves of them."""
    links = stand_ins(sets, rng)
    rows = np.flatnonzero(np.diff(links.indptr))
    if len(rows) == 0:
        return
    links, kinds, shared = links[rows][:, rows], sets.kinds[rows], table[rows]
    degrees, spread = links.sum(axis=1), shared.std()
    links.data /= degrees.repeat(np.diff(links.indptr))
    for _ in range(_ROUNDS):
        shared = links @ shared
    for kind in np.unique(kinds):
        own = kinds == kind
        shared[own] -= degrees[own] @ shared[own] / degrees[own].sum()
    leads = _LEAD * degrees / (degrees + _HALF_LEAD_LINKS)
    shared *= (leads * spread / shared.std(axis=1).clip(1e-6))[:, None]
    table[rows] += shared
