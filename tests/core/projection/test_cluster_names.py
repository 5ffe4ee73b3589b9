from dataclasses import replace

import numpy as np
import pytest

from networks import network_of
from nodeloom.network.nodes import Categories, Labels
from nodeloom.projection.cluster_names import ClusterNamer

GROUPS = np.repeat(np.arange(3, dtype=np.int32), [400, 200, 60])
SCATTERED = np.random.default_rng(0).normal(size=(2000, 2)).astype("f")
# The hubs are nodes 7, 407 and 607, and the node after each comes next.
STARS = [(hub + at, hub + step) for hub in (7, 407, 607) for at in (0, 1) for step in (2, 3, 4)]
STARS += [(hub, hub + 5) for hub in (7, 407, 607)]


def names_of(pairs=STARS, given=None, codes=GROUPS, directed=False, **nodes):
    network = network_of(pairs, n_nodes=len(codes), directed=directed)
    network = replace(network, nodes=replace(network.nodes, **nodes))
    return ClusterNamer(network, SCATTERED[: len(codes)]).names(codes, given or {})


def column(text_of):
    return np.array([text_of(node) for node in range(660)], object)


def labels_of(nodes, codes, names="abc"):
    return Labels(np.int32(nodes), Categories(tuple(names), np.int32(codes)))


def test_numbered_nodes_name_their_cluster_with_their_type():
    assert names_of() == ("nodes 7, 8", "nodes 407, 408", "nodes 607, 608")
    types = Categories(("user", "film"), np.int32(GROUPS > 1))
    assert names_of(types=types) == ("user 7, 8", "user 407, 408", "film 607, 608")


def test_a_hub_of_a_rare_type_names_no_cluster():
    types = Categories(("word", "relation"), np.int32(np.arange(660) == 7))
    assert names_of(types=types)[0] == "word 8, 9"


def test_links_to_other_clusters_do_not_make_a_member_well_known():
    everywhere = [(0, node) for node in [*range(100, 102), *range(450, 600)]]
    assert names_of(STARS + everywhere)[0] == "nodes 7, 8"


def test_in_a_directed_network_only_incoming_links_count():
    assert names_of([(7, 20), (7, 21), (7, 22), (9, 22)], directed=True)[0] == "nodes 22, 20"


def test_nodes_with_no_edge_but_loops_are_called_unlinked():
    assert names_of([*STARS[:12], (650, 650)])[2] == "unlinked"


def test_names_lose_the_word_that_all_have_and_their_remarks():
    special = {7: "Oslo Airport", 8: "Bergen Airport (Flesland)", 407: "Lima Airport"}
    names = names_of(attributes={"name": column(lambda n: special.get(n, f"X{n} Airport"))})
    assert names[:2] == ("Oslo, Bergen", "Lima, X408")


def test_a_long_name_ends_at_a_word():
    long = "Royal Society for the Prevention of Accidents"
    names = names_of(attributes={"name": column(lambda n: f"{long} {n}" if n < 40 else f"N{n}")})
    assert names[0] == "Royal Society for the Prevention"


def test_a_hub_with_a_long_name_is_not_passed_over_for_one_of_its_leaves():
    long, star = "Association of Community Newspapers of Quebec", [(7, at) for at in range(8, 400)]
    names = names_of(star, attributes={"name": column(lambda n: long if n == 7 else f"N{n}")})
    assert names[0] == "Association of Community"


def test_distinctive_words_and_values_name_clusters():
    topics = ["prime numbers", "random graphs", "knots"]
    texts = column(lambda node: f"on {topics[GROUPS[node]]} and the theory {node}")
    found = [set(name.split(", ")) for name in names_of(attributes={"abstract": texts})]
    assert found == [set(topic.split()) for topic in topics]
    countries = column(lambda node: ["New Zealand", "Peru", "Chad"][GROUPS[node]])
    assert names_of(attributes={"country": countries}) == ("New Zealand", "Peru", "Chad")


def test_values_that_are_spread_at_random_name_nothing():
    colours = np.random.default_rng(0).choice([f"{letter}ish" for letter in "abcdefghij"], 660)
    assert names_of(attributes={"colour": colours.astype(object)}) == names_of()


def test_clusters_of_one_class_are_told_apart_by_a_member_of_that_class():
    assert names_of(labels=labels_of(range(660), GROUPS, "a2c")) == ("a", "class 2", "c")
    groups = np.repeat(np.arange(4, dtype=np.int32), [400, 200, 60, 1000])
    codes = np.int32(groups > 1)
    codes[7] = 1
    names = names_of(codes=groups, labels=labels_of(range(1660), codes))
    assert names[:2] == ("a · node 8", "a · node 407")


def test_namesakes_give_no_two_clusters_one_name():
    assert len(set(names_of(attributes={"name": column(lambda _: "Smith")}))) == 3


def test_a_given_name_changes_no_other_unless_it_takes_it():
    namesakes = {"name": column(lambda _: "Smith")}
    automatic = names_of(attributes=namesakes)
    assert names_of(given={0: "mine"}, attributes=namesakes) == ("mine", *automatic[1:])
    taken = names_of(given={2: automatic[0]}, attributes=namesakes)
    assert taken[2] == automatic[0] and len(set(taken)) == 3


def is_named(labelled, classes):
    """Whether class a names a cluster of 241 nodes, of which some are labelled. The rest are b."""
    labels = labels_of(np.r_[np.sort(labelled), 241:2000], np.r_[classes, np.ones(1759)], "ab")
    return names_of(codes=np.int32(np.arange(2000) >= 241), labels=labels)[0] == "a"


@pytest.mark.parametrize(
    ("n_a", "n_b", "expected"),
    [(1, 0, False), (3, 0, False), (12, 8, False), (20, 0, True), (45, 15, True), (121, 120, True)],
)
def test_a_class_names_a_cluster_only_with_enough_labels(n_a, n_b, expected):
    assert is_named(np.arange(n_a + n_b), [0] * n_a + [1] * n_b) == expected


@pytest.mark.parametrize(("n_labelled", "expected"), [(40, False), (130, True)])
@pytest.mark.parametrize("centre", [(0, 0), (2, 0)])
def test_labels_in_one_spot_do_not_speak_for_the_rest_of_a_cluster(n_labelled, expected, centre):
    lassoed = np.linalg.norm(SCATTERED[:241] - centre, axis=1).argsort()[:n_labelled]
    assert is_named(lassoed, [0] * n_labelled) == expected


@pytest.mark.parametrize("n_labelled", [2, 8, 30])
def test_a_class_of_half_a_cluster_seldom_names_it(n_labelled):
    rng = np.random.default_rng(0)
    samples = (np.sort(rng.choice(241, n_labelled, replace=False)) for _ in range(60))
    assert sum(is_named(nodes, nodes >= 120) for nodes in samples) <= 3
