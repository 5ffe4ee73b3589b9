"""Finding a hierarchy of clusters in the graph of all nodes' nearest vectors.

Louvain's method first joins the nodes into small groups, the leaves. Run on those at ever larger
scales, it gives a ladder of nested partitions, a few rungs of which become the levels.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import entr

from nodeloom.network.components import label_components
from nodeloom.network.links import Edges
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.graph import N_NEIGHBOURS, neighbour_graph
from nodeloom.projection.louvain import Graph, louvain, membership, renumbered
from nodeloom.utils.arrays import Floats, Indices, Offsets
from nodeloom.utils.knn_graph import knn_graph
from nodeloom.utils.progress import Task, reporting

# The weight of the network's own edges, in all, against that of the nearest neighbours.
_EDGE_SHARE = 0.5
# A k-NN graph is local, so modularity's usual resolution of 1 would split even a uniform group.
_MODULARITY_RESOLUTION = 0.5
# Groups are well separated if doubling the scale lowers their entropy by less than this.
_PLATEAU = 0.08
_N_REGIONS, _MAX_REGIONS = 12, 20
# Each level has about this many times the clusters of the one above, and at least `_MIN_STEP`.
_STEP, _MIN_STEP = 5, 2
# Among fewer nodes than this, their own names say more than a cluster's.
_MIN_MEAN_SIZE = 15
_MAX_CLUSTERS = 20_000
# A cluster ties this share of its volume to those with the nearest centroids.
_CENTROID_SHARE, _N_CENTROIDS = 0.1, 4
_MAX_COARSE_RUNGS = 100


def find_hierarchy(
    vectors: Floats,
    threads: int,
    has_vector: NDArray[np.bool_] | None = None,
    components: Indices | None = None,
    edges: Edges | None = None,
    resolution: float = 1.0,
) -> Task[Hierarchy]:
    """Cluster all nodes. The chosen level has about `resolution` times the natural clusters.

    Vectors are comparable within `components`, as in `Evidence`. Nodes that are comparable with no
    other form one cluster. `edges` are those that the vectors were trained to keep close.
    """
    neighbours, _ = yield from reporting(neighbour_graph(vectors, threads, has_vector), None)
    has_vector = np.ones(len(vectors), bool) if has_vector is None else has_vector
    components = np.where(has_vector, 0 if components is None else components, -1)
    graph, rows = _weighted_graph(neighbours, components, edges)
    yield
    levels, level = [np.empty(0, np.int32)], 0
    if len(rows):
        leaves, rungs, natural, scale = yield from _fine_ladder(graph, resolution)
        del graph
        of_nodes = np.full(len(vectors), -1, np.int32)
        of_nodes[rows] = leaves
        sums = _vector_sums(vectors, np.where(of_nodes < 0, -1, rungs[-1][of_nodes]), len(natural))
        coarser = yield from _coarse_ladder(natural, sums, scale, threads)
        ladder = [*rungs, *(codes[rungs[-1]] for codes in coarser)]
        picked, chosen = _pick_rungs(ladder, len(rungs) - 1, np.bincount(leaves), resolution)
        levels, level = [ladder[rung][leaves] for rung in picked], picked.index(chosen)
    whole = []
    for codes in levels:
        whole.append(np.where(has_vector, codes.max(initial=-1) + 1, -1).astype(np.int32))
        whole[-1][rows] = codes
    return Hierarchy((), level, resolution).with_codes(whole)


def completed(
    hierarchy: Hierarchy,
    vectors: Floats,
    threads: int,
    has_vector: NDArray[np.bool_] | None = None,
    components: Indices | None = None,
) -> Task[Hierarchy]:
    """Put each node that has gained a vector into the clusters of its nearest clustered node.

    That node must be in its component. Nodes without evidence stay among themselves.
    """
    n_nodes, n_added = len(vectors), len(vectors) - len(hierarchy.codes[0])
    levels = np.pad(np.stack(hierarchy.codes), ((0, 0), (0, n_added)), constant_values=-1)
    is_wanted = np.ones(n_nodes, bool) if has_vector is None else has_vector
    if not n_added and np.array_equal(levels[0] >= 0, is_wanted):
        return hierarchy
    levels[:, ~is_wanted] = -1
    components = np.zeros(n_nodes, np.int32) if components is None else components
    neighbours, _ = yield from reporting(neighbour_graph(vectors, threads, has_vector), None)
    new = np.flatnonzero(is_wanted & (levels[0] < 0)).astype(np.int32)
    nearest, own = neighbours[new], components[new, None]
    nearest[components[nearest] != own] = -1
    # The first node without evidence stands in as the neighbour of the others.
    nearest[own[:, 0] < 0] = (is_wanted & (components < 0)).argmax()
    while True:
        is_usable = (nearest >= 0) & (levels[0][nearest] >= 0)
        if not (is_reached := is_usable.any(axis=1)).any():
            break
        anchors = nearest[is_reached, is_usable[is_reached].argmax(axis=1)]
        levels[:, new[is_reached]] = levels[:, anchors]
        new, nearest = new[~is_reached], nearest[~is_reached]
    if len(new):
        # Each group of those that are near only each other is a cluster of its own.
        rows, ranks = np.nonzero(nearest >= 0)
        groups = label_components(new[rows], nearest[rows, ranks], n_nodes)[new]
        levels[:, new] = levels.max(axis=1, keepdims=True) + 1 + renumbered(groups)
    return hierarchy.with_codes(list(levels))


def _weighted_graph(
    neighbours: Indices, components: Indices, edges: Edges | None
) -> tuple[Graph, Offsets]:
    """Return the graph of the nodes that have any link, and those nodes."""
    n_nodes = len(neighbours)
    # In a tiny network, ten neighbours would reach into every group.
    neighbours = neighbours[:, : max(int((components >= 0).sum()) // 4, 1)]
    own = components[:, None]
    is_kept = (neighbours >= 0) & (own >= 0) & (components[neighbours] == own)
    offsets = np.r_[0, is_kept.sum(axis=1).cumsum()].astype(np.int32)
    matrix = csr_array((np.ones(offsets[-1], "f"), neighbours[is_kept], offsets), (n_nodes,) * 2)
    if edges is not None:
        sample = slice(None, None, len(edges.weights) // (4 * N_NEIGHBOURS * n_nodes) + 1)
        sources, targets = edges.sources[sample], edges.targets[sample]
        is_kept = (edges.weights[sample] > 0) & (sources != targets) & (components[sources] >= 0)
        is_kept &= components[sources] == components[targets]
        n_kept = int(is_kept.sum())
        weights = np.full(n_kept, _EDGE_SHARE * max(matrix.nnz, 1) / max(n_kept, 1), np.float32)
        matrix += csr_array((weights, (sources[is_kept], targets[is_kept])), matrix.shape)
    matrix = matrix + matrix.T
    rows = np.flatnonzero(np.diff(matrix.indptr))
    return Graph.of(matrix if len(rows) == n_nodes else matrix[rows][:, rows]), rows


def _fine_ladder(
    graph: Graph, resolution: float
) -> Task[tuple[Indices, list[Indices], Graph, float]]:
    """Return each node's leaf; the leaves' rungs up to the natural one, its graph and its scale."""
    scales = [graph.volumes.sum() / _MODULARITY_RESOLUTION]
    while scales[0] / 2 >= _leaf_scale(graph.volumes):
        scales.insert(0, scales[0] / 2)
    # Tiny components lower the first scales. That no other node joins any there is no plateau.
    n_links = np.diff(graph.matrix.indptr)
    least = _leaf_scale(graph.volumes[n_links >= min(n_links.max(), N_NEIGHBOURS)])
    leaves, leaf_graph = louvain(graph, scales[0])
    sizes, entropy, n_rungs, open_share = np.bincount(leaves), np.inf, 0, 1.0
    for natural in _climb(leaf_graph, scales):
        yield
        before, entropy, n_rungs = entropy, _entropy(natural, sizes), n_rungs + 1
        if before - entropy <= _PLATEAU * open_share and scales[n_rungs - 1] / 2 >= least:
            break
        open_share = _open_share(leaf_graph, natural, sizes)
    # Merging alone keeps the mistakes of small scales, so leaves and then nodes may move again.
    scale = scales[n_rungs - 1]
    natural = renumbered(leaf_graph.moved(natural, scale))
    leaves = _refined(graph, leaves, natural, scale)
    yield
    rungs = [*_climb(leaf_graph.within(natural), scales[: n_rungs - 1]), natural]
    if resolution > 1:
        leaves, rungs = yield from _split_leaves(graph, leaves, rungs, scales[0], resolution)
    return leaves, rungs, leaf_graph.contracted(natural), scale


def _leaf_scale(volumes: NDArray[np.float64]) -> float:
    """Return the scale at which a community is about one node's neighbourhood."""
    return 1.5 * float(volumes.mean()) ** 2


def _open_share(graph: Graph, codes: Indices, sizes: Offsets) -> float:
    """Return the share of nodes whose cluster has a link to another.

    The rest can never merge, so a host of small components must not pass for a plateau.
    """
    links = graph.matrix.tocoo()
    sources, targets = codes[links.row], codes[links.col]
    return float(sizes[np.isin(codes, sources[sources != targets])].sum() / sizes.sum())


def _split_leaves(
    graph: Graph, leaves: Indices, rungs: list[Indices], scale: float, resolution: float
) -> Task[tuple[Indices, list[Indices]]]:
    """Add rungs below the leaves, until one has `resolution` times the natural clusters."""
    target = _entropy(rungs[-1][leaves]) + np.log(resolution)
    while _entropy(leaves) < target and leaves.max() < min(len(graph) // 2, _MAX_CLUSTERS):
        scale /= 2**0.25
        finer, _ = louvain(graph.within(leaves), scale)
        parents = leaves[np.unique(finer, return_index=True)[1]]
        rungs = [np.arange(len(parents), dtype=np.int32), *(codes[parents] for codes in rungs)]
        leaves = finer
        yield
    return leaves, rungs


def _climb(graph: Graph, scales: list[float]) -> Iterator[Indices]:
    codes = np.arange(len(graph), dtype=np.int32)
    for scale in scales:
        joined, graph = louvain(graph, scale)
        codes = joined[codes]
        yield codes


def _refined(graph: Graph, leaves: Indices, natural: Indices, scale: float) -> Indices:
    """Move each node that is better off in another cluster to its nearest neighbour's leaf there.

    So does a node that is alone in its leaf: at a small scale, a hub is too heavy to join any.
    """
    before = natural[leaves]
    after = graph.moved(before, scale)
    moves = (after != before) | (np.bincount(leaves)[leaves] == 1)
    movers = np.flatnonzero(moves)
    links = graph.matrix[movers].tocoo()
    fits = np.flatnonzero((after[links.col] == after[movers[links.row]]) & ~moves[links.col])
    # The heaviest link comes last, and overwrites.
    fits = fits[np.argsort(links.data[fits], stable=True)]
    refined = leaves.copy()
    refined[movers[links.row[fits]]] = leaves[links.col[fits]]
    return refined


def _vector_sums(vectors: Floats, codes: Indices, n_clusters: int) -> Floats:
    """Sum the directions of each cluster's vectors. Code -1 is left out."""
    members = membership(codes + 1, n_clusters + 1)[1:]
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    members.data /= np.where(norms > 0, norms, 1)[members.indices]
    sums: Floats = members @ vectors
    return sums


def _coarse_ladder(graph: Graph, sums: Floats, scale: float, threads: int) -> Task[list[Indices]]:
    """Join clusters until two are left. Ties between centroids also join those without a link."""
    codes, rungs = np.arange(len(graph), dtype=np.int32), list[Indices]()
    # At this scale, the ties join only clusters that are smaller than most.
    scale, nearest = min(scale, graph.volumes.mean() / _CENTROID_SHARE), np.empty(0, np.int32)
    while len(graph) > 2 and len(rungs) < _MAX_COARSE_RUNGS:
        if len(nearest) != len(graph):
            nearest, _ = yield from reporting(knn_graph(sums, _N_CENTROIDS, None, threads), None)
        sources, ranks = np.nonzero(nearest >= 0)
        targets = nearest[sources, ranks]
        weights = _CENTROID_SHARE * graph.volumes[sources] / 2.0 ** (ranks + 1)
        ties = csr_array((np.float32(weights), (sources, targets)), graph.matrix.shape)
        joined, _ = louvain(Graph(graph.matrix + ties + ties.T, graph.volumes), scale)
        codes, graph, sums = joined[codes], graph.contracted(joined), membership(joined) @ sums
        rungs.append(codes)
        scale *= 2**0.5 if len(graph) > 4 * _N_REGIONS else 2**0.25
    return rungs


def _pick_rungs(
    ladder: list[Indices], natural: int, sizes: Offsets, resolution: float
) -> tuple[list[int], int]:
    """Return the rungs that become levels, the coarsest first, and the chosen one among them."""
    sizes = np.pad(sizes, (0, len(ladder[0]) - len(sizes)))
    counts = np.array([renumbered(codes[sizes > 0]).max() + 1 for codes in ladder])
    # The logarithm of a number of clusters in which a host of tiny ones counts for little.
    spreads = np.array([_entropy(codes, sizes) for codes in ladder])
    # A partition that lasts for several rungs is a real feature of the data.
    bonus = 0.05 * np.minimum((counts[:, None] == counts).sum(axis=1), 12)

    def nearest(target: float, allowed: NDArray[np.bool_]) -> list[int]:
        misses = np.where(allowed, abs(spreads - target) - bonus, np.inf)
        return [int(misses.argmin())] if allowed.any() else []

    chosen, step, least = natural, np.log(_STEP), np.log(_MIN_STEP)
    if resolution != 1:
        differs = np.sign(counts - counts[natural]) == np.sign(resolution - 1)
        target = spreads[natural] + np.log(resolution)
        chosen = int(np.where(differs, abs(spreads - target), np.inf).argmin())
        chosen = chosen if differs.any() else natural
    picked = [chosen]
    if counts[chosen] > _MAX_REGIONS:
        picked += nearest(np.log(_N_REGIONS - 1), counts <= _MAX_REGIONS)
        top, bottom = spreads[picked[-1]], spreads[chosen]
        for target in np.linspace(top, bottom, max(round((bottom - top) / step), 1) + 1)[1:-1]:
            picked += nearest(target, abs(spreads[:, None] - spreads[picked]).min(axis=1) > least)
    is_legible = counts <= min(sizes.sum() / _MIN_MEAN_SIZE, _MAX_CLUSTERS)
    last = spreads[chosen]
    while finer := nearest(last + step, is_legible & (spreads > last + least)):
        picked, last = picked + finer, spreads[finer[0]]
    return sorted(picked, reverse=True), chosen


def _entropy(codes: Indices, sizes: Offsets | None = None) -> float:
    totals = np.bincount(codes, sizes)
    return float(entr(totals / totals.sum()).sum())
