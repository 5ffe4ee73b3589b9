"""Finding the hierarchy of clusters, editing it, and placing clusters on a map."""

from itertools import pairwise

import numpy as np
import pytest

from networks import network_of
from nodeloom.errors import SettingsError
from nodeloom.network.links import Edges
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.cluster_search import completed, find_hierarchy
from nodeloom.projection.clusters import locate_clusters
from nodeloom.projection.layout import Layout, sample_order
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.progress import run_to_end

SIZES = [400, 200, 60]
GROUPS = np.repeat(np.arange(3, dtype=np.int32), SIZES)


def around(centres, noise=0.1, seed=1):
    return np.float32(centres + noise * np.random.default_rng(seed).normal(size=centres.shape))


VECTORS = around(np.eye(16)[GROUPS])


def found(vectors, **options):
    return run_to_end(find_hierarchy(vectors, 1, **options))


def chosen(hierarchy):
    return hierarchy.codes[hierarchy.level]


def n_pairs(one, other):
    return len(np.unique(np.c_[one, other], axis=0))


def is_same_partition(one, other):
    return n_pairs(one, other) == len(set(one)) == len(set(other))


def assert_well_formed(hierarchy):
    for coarse, fine in pairwise(hierarchy.codes):
        assert n_pairs(coarse, fine) == len(set(fine))
    for codes in hierarchy.codes:
        sizes = np.bincount(codes[codes >= 0])
        assert sizes.all() and (np.diff(sizes) <= 0).all()


def layout_of(positions):
    order = sample_order(len(positions))
    return Layout(order, np.float32(positions)[order], "UMAP")


def test_the_chosen_level_has_the_groups_of_the_vectors():
    hierarchy = found(VECTORS)
    np.testing.assert_array_equal(chosen(hierarchy), GROUPS)
    assert hierarchy.level == 0 and len(hierarchy.codes) > 1
    assert_well_formed(hierarchy)


def test_many_small_groups_are_chosen_and_lie_within_a_dozen_regions():
    small, rng = np.arange(3600) % 120, np.random.default_rng(0)
    centres = rng.normal(size=(12, 32))[small % 12] + 0.5 * rng.normal(size=(120, 32))[small]
    hierarchy = found(around(centres, 0.2))
    assert is_same_partition(chosen(hierarchy), small)
    assert is_same_partition(hierarchy.codes[0], small % 12)
    assert_well_formed(hierarchy)


def test_a_higher_resolution_gives_more_clusters():
    counts = [chosen(found(VECTORS, resolution=value)).max() + 1 for value in (0.3, 1, 3, 10)]
    assert counts[1] == 3 and counts == sorted(set(counts))


def test_a_tiny_network_has_finer_clusters_too():
    natural, finer = (found(VECTORS[380:420], resolution=value) for value in (1, 3))
    assert chosen(natural).max() == 1 and 3 < chosen(finer).max() + 1 < 20
    assert_well_formed(finer)


@pytest.mark.parametrize("seed", range(4))
def test_levels_are_nested_where_there_are_no_groups(seed):
    rng = np.random.default_rng(seed)
    hierarchy = found(np.float32(rng.normal(size=(rng.integers(50, 900), rng.integers(2, 9)))))
    assert (chosen(hierarchy) >= 0).all()
    assert_well_formed(hierarchy)


def test_a_hub_is_never_a_cluster_of_its_own():
    spokes = np.arange(1, 400, dtype=np.int32)
    hierarchy = found(VECTORS, edges=Edges(0 * spokes, spokes, np.ones(399)))
    assert len(hierarchy.codes) > 1
    assert all(np.count_nonzero(codes == codes[0]) > 1 for codes in hierarchy.codes)


def test_components_stay_apart_and_nodes_without_evidence_are_one_cluster():
    components = np.int32(np.where(GROUPS == 2, -1, np.arange(660) % 2))
    codes = chosen(found(VECTORS, components=components))
    assert is_same_partition(codes, np.where(GROUPS == 2, -1, 2 * GROUPS + components))


def test_nodes_without_a_vector_have_no_cluster():
    has_vector = np.arange(660) % 3 > 0
    hierarchy = found(VECTORS * has_vector[:, None], has_vector=has_vector)
    np.testing.assert_array_equal(chosen(hierarchy), np.where(has_vector, GROUPS, -1))
    order = sample_order(660, has_vector)
    layout, network = Layout(order, VECTORS[order, :2], "PCA"), network_of([(7, 8)], n_nodes=660)
    clusters = run_to_end(locate_clusters(hierarchy, network, layout))
    assert clusters.sizes.sum() == 440 and clusters.of_nodes.texts()[0] is None
    np.testing.assert_array_equal(clusters.members(), np.flatnonzero(has_vector))


@pytest.mark.parametrize("n_nodes", [2, 3, 5, 30])
@pytest.mark.parametrize("scale", [0, 1], ids=["all alike", "apart"])
def test_tiny_and_degenerate_maps_have_clusters(n_nodes, scale):
    vectors = np.float32(scale * np.random.default_rng(0).normal(size=(n_nodes, 2)))
    embedding = Embedding(network_of([(0, 1)], n_nodes=n_nodes), vectors, layout_of(vectors))
    assert embedding.clusters.sizes.sum() == n_nodes


def test_a_cluster_in_two_parts_is_placed_on_the_larger():
    places = np.float32([[0, 0], [9, 0], [4, 7]])
    positions = around(places[GROUPS], 0.5)
    positions[:120] += 30
    hierarchy, network = Hierarchy((GROUPS,)), network_of([(0, 1)], n_nodes=660)
    clusters = run_to_end(locate_clusters(hierarchy, network, layout_of(positions)))
    np.testing.assert_allclose(clusters.positions, places, atol=0.7)
    assert clusters.sizes.tolist() == SIZES


def test_added_nodes_join_the_nearest_cluster_or_else_form_their_own():
    added = around(np.eye(16)[[2] * 20 + [9] * 12], seed=2)
    has_vector = np.arange(692) > 0
    old = Hierarchy((GROUPS,)).renamed(2, "mine")
    new = run_to_end(completed(old, np.r_[VECTORS, added], 1, has_vector))
    assert new.codes[0].tolist() == [-1, *GROUPS[1:], *[2] * 20, *[3] * 12]
    assert new.names == old.names and run_to_end(completed(old, VECTORS, 1)) is old


def test_added_groups_that_are_far_from_each_other_are_not_one_cluster():
    added = around(np.eye(16)[[9] * 14 + [10] * 12], seed=2)
    new = run_to_end(completed(Hierarchy((GROUPS,)), np.r_[VECTORS, added], 1))
    assert new.codes[0].tolist() == [*GROUPS, *[3] * 14, *[4] * 12]


@pytest.mark.parametrize(("third", "expected"), [(-1, [2, 2, 0]), (0, [3, 3, 0])])
def test_added_nodes_without_evidence_join_only_their_like(third, expected):
    components = np.int32([*np.where(GROUPS == 2, third, 0), -1, -1, 0])
    vectors = np.r_[VECTORS, around(np.eye(16)[[0, 1, 0]], seed=2)]
    new = run_to_end(completed(Hierarchy((GROUPS,)), vectors, 1, components=components))
    assert new.codes[0].tolist() == [*GROUPS, *expected]


def test_a_host_of_small_components_does_not_break_up_the_large_one():
    pairs = np.arange(8000, dtype=np.int32) // 2
    others = around(np.random.default_rng(0).normal(size=(4000, 16))[pairs], 0.01)
    hierarchy = found(np.r_[VECTORS, others], components=np.r_[0 * GROUPS, 1 + pairs])
    assert is_same_partition(chosen(hierarchy), np.r_[GROUPS, 3 + pairs])


NESTED = Hierarchy(
    (np.int32([0, 0, 0, 0, 0, 1, 1, -1]), np.int32([0, 0, 0, 1, 1, 2, 3, -1])), level=1
)


def test_merging_keeps_levels_nested_and_names_with_their_clusters():
    merged = NESTED.renamed(1, "pair").renamed(3, "last").merged([3, 2, 0])
    assert merged.codes[1].tolist() == [0, 0, 0, 1, 1, 0, 0, -1]
    assert merged.codes[0].tolist() == [0] * 7 + [-1]
    assert merged.given_names(1) == {0: "last", 1: "pair"}

    overtaken = NESTED.renamed(0, "triple").merged([1, 2, 3])
    assert overtaken.given_names(1) == {1: "triple"}
    assert_well_formed(overtaken)
    assert NESTED.at_level(0).merged([0, 1]).codes[1] is NESTED.codes[1]


def test_edits_that_make_no_sense_are_refused():
    with pytest.raises(SettingsError, match="two clusters or more"):
        NESTED.merged([1, 1])
    with pytest.raises(SettingsError, match="no level 2"):
        NESTED.at_level(2)
