import networkx
import numpy as np
import pytest
from scipy.sparse import csr_array

from nodeloom.projection.louvain import Graph, louvain, renumbered


def graph_of(network):
    return Graph.of(
        csr_array(networkx.to_scipy_sparse_array(network, sorted(network), dtype=np.float32))
    )


def modularity(network, codes, resolution=1):
    groups = [np.flatnonzero(codes == code).tolist() for code in np.unique(codes)]
    return networkx.community.modularity(network, groups, resolution=resolution)


@pytest.mark.parametrize("resolution", [0.5, 1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_modularity_is_that_of_networkx(seed, resolution):
    network = networkx.planted_partition_graph(8, 25, 0.3, 0.03, seed)
    graph = graph_of(network)
    codes, contracted = louvain(graph, graph.volumes.sum() / resolution)
    theirs = networkx.community.louvain_communities(network, resolution=resolution, seed=0)
    found = modularity(network, codes, resolution)
    assert found > networkx.community.modularity(network, theirs, resolution=resolution) - 0.015
    # The contracted graph has each community's inner weight as its loop.
    total = contracted.volumes.sum()
    expected = resolution * ((contracted.volumes / total) ** 2).sum()
    assert contracted.matrix.trace() / total - expected == pytest.approx(found)


def test_a_smaller_scale_parts_the_cliques_that_modularity_joins():
    graph = graph_of(networkx.ring_of_cliques(30, 5))
    assert len(louvain(graph, graph.volumes.sum())[1]) < 30
    codes, _ = louvain(graph, graph.volumes.sum() / 4)
    assert len(set(codes)) == 30 and (codes.reshape(30, 5) == codes[::5, None]).all()


def test_renumbering_keeps_the_order():
    assert renumbered(np.int32([7, 2, 7, 4])).tolist() == [2, 0, 2, 1]
