"""The evidence for predicted links, the search for heads and relations, and names in lists."""

from itertools import pairwise

import networkx
import numpy as np
import polars as pl
import pytest

import nodeloom
from nodeloom.errors import SettingsError
from nodeloom.readers.own_outputs import output_kind
from nodeloom.utils.progress import run_to_end

MUSIC = """source_type,source,relation,target_type,target
user,1,plays,artist,New Order
user,2,plays,artist,New Order
user,3,plays,artist,New Order
user,1,plays,artist,Duran Duran
user,2,plays,artist,Duran Duran
user,3,plays,artist,Blondie
user,3,friend,user,1
"""
FAMILY = """head,relation,tail
ann,parent,bob
bob,brother,cal
ann,uncle,cal
dan,parent,eve
eve,brother,fay
dan,likes,gus
fay,likes,gus
gus,likes,ann
"""


def embedded(source, **options):
    return nodeloom.embed(nodeloom.read(source, **options), "mfdw", dim=2, rounds=2, device="cpu")


def explain(embedding, source, target, relation="link"):
    """Return the reasons, and the paths by name."""
    ids, code = embedding.ids, embedding.network.relation_names.index(relation)
    found = embedding.predictor.explain(ids.index(source), ids.index(target), code)
    paths = [[ids[node] for node in path] for path in found.paths]
    assert {ids[node] for node in found.nodes} == {node for path in paths for node in path[1:-1]}
    return found.reasons, paths


def test_the_rarest_shared_neighbours_come_first():
    graph = networkx.Graph([(end, middle) for end in "ab" for middle in "wxyz"])
    graph.add_edges_from((hub, f"{hub}{at}") for n, hub in enumerate("zyxw") for at in range(n))
    reasons, paths = explain(embedded(graph), "a", "b")
    assert reasons == ("both linked to z, y, x and 1 more",)
    assert paths == [["a", middle, "b"] for middle in "zyx"]


def test_far_nodes_get_their_shortest_path_or_none():
    embedding = embedded(networkx.path_graph(9))
    assert explain(embedding, "0", "4") == (("via 1, then 2, then 3",), [list("01234")])
    assert explain(embedding, "0", "7") == (("no short path, so by the vectors alone",), [])


def test_typed_paths_are_named_by_their_relations(write):
    embedding = embedded(write(MUSIC))
    assert (
        explain(embedding, "user:1", "user:2", "friend")[0][0]
        == "both: plays Duran Duran and New Order"
    )
    assert (
        explain(embedding, "user:1", "artist:Blondie", "plays")[0][0]
        == "via user 3 (friend, plays)"
    )


def test_a_path_that_a_rule_speaks_for_outweighs_one_that_none_does(write):
    embedding = embedded(write(FAMILY))
    assert explain(embedding, "dan", "fay", "uncle")[0] == ("via eve (parent →, brother →)",)
    assert explain(embedding, "bob", "ann", "parent")[0][0] == "linked the other way by parent"


@pytest.mark.parametrize("seed", range(3))
def test_every_path_is_a_simple_path_of_the_network(seed):
    graph = networkx.gnm_random_graph(30, 45, seed, directed=True)
    embedding, edges = embedded(graph), graph.to_undirected()
    for source, target in np.random.default_rng(seed).permutation(30).reshape(-1, 2).tolist():
        _, paths = explain(embedding, str(source), str(target))
        near = target in networkx.single_source_shortest_path_length(edges, source, 6)
        assert bool(paths) == near or graph.has_edge(source, target)
        for path in ([*map(int, path)] for path in paths):
            assert (path[0], path[-1]) == (source, target) and len(set(path)) == len(path)
            assert all(edges.has_edge(*pair) for pair in pairwise(path))


def test_heads_are_the_sources_that_a_node_lacks(write):
    embedding = embedded(write(FAMILY))
    found = embedding.predict("gus", "likes", top=9, find="heads", explain=True)
    assert set(found["source"]) == {"ann", "bob", "cal", "eve"} and set(found["target"]) == {"gus"}
    assert found["score"].to_list() == pytest.approx(embedding.score(found[:, :3]).scores, abs=1e-4)
    assert found.filter(source="ann")["why"][0].startswith("linked the other way by likes")
    every = embedding.predict(None, "likes", top=9, find="heads")
    assert every.filter(target="gus")["source"].to_list() == found["source"].to_list()


def test_relations_are_those_that_a_pair_lacks(write):
    embedding = embedded(write(FAMILY))
    found = embedding.predict(["ann", "bob"], find="relations")
    assert set(found["relation"]) == {"brother", "uncle", "likes"}
    assert found["score"].to_list() == sorted(embedding.score(found[:, :3]).scores, reverse=True)
    music = embedded(write(MUSIC))
    assert music.predict(["Blondie", "1"], find="relations")["relation"].to_list() == ["plays"]


@pytest.mark.parametrize(
    ("text", "options", "nodes", "find", "fault"),
    [
        (MUSIC, {}, "1", "heads", "no direction"),
        (MUSIC.replace("user,3,friend,user,1\n", ""), {"directed": True}, "1", "heads", "the tail"),
        (FAMILY, {}, "ann", "relations", "name two nodes"),
        (FAMILY, {}, "ann", "sides", "Find tails, heads or relations"),
        ("source,target\na,b\nb,c\n", {}, ["a", "c"], "relations", "no relations"),
        (FAMILY, {"kind": "hyper"}, "head:ann", "heads", "Hyperedges have no heads"),
    ],
)
def test_questions_that_do_not_fit_are_refused(write, text, options, nodes, find, fault):
    with pytest.raises(SettingsError, match=fault):
        embedded(write(text), **options).predict(nodes, find=find)


def test_lists_carry_names_and_are_known_again_as_predictions(tmp_path):
    graph = networkx.path_graph(3)
    networkx.set_node_attributes(graph, {0: "Ann", 1: "=Bob"}, "name")
    found = run_to_end(embedded(graph).predictor.predict("0", explain=True))
    assert found.table.drop("score").to_dicts() == [
        {"source": "0", "source_name": "Ann", "target": "2", "target_name": "2"}
        | {"rank": 1, "why": "both linked to =Bob"}
    ]
    run_to_end(found.write(path := tmp_path / "links.csv"))
    assert pl.read_csv(path).columns == found.table.columns and output_kind(path) == "predictions"


def test_a_member_is_explained_by_the_most_similar_hyperedges():
    sets = [list("axyz"), list("abxy"), list("bx"), list("ab"), list("xz")]
    embedding = embedded(pl.DataFrame({"members": sets}))
    found = embedding.predict(["a", "b"], explain=True).filter(id="x")
    assert found["why"][0] == "shares 3 hyperedges: a + x + b + y; x + b; a + x + y + z"
    members = np.array([embedding.ids.index(name) for name in "ab"], np.int32)
    nodes = embedding.predictor.explain(members, embedding.ids.index("x")).nodes
    assert [embedding.ids[node] for node in nodes] == ["y", "z"]


def test_a_predicted_label_is_explained_by_name():
    graph = networkx.barbell_graph(5, 0)
    labels = pl.DataFrame({"id": ["0", "1", "8", "9"], "label": list("aabb")})
    embedding = nodeloom.embed(nodeloom.read(graph, labels), "mfdw", dim=4, device="cpu")
    reasons = embedding.explain_label(2)
    assert reasons.label == "a" and {node.name for node in reasons.nodes} == {"0", "1"}
    with pytest.raises(SettingsError, match="it has one"):
        embedding.explain_label(0)


@pytest.mark.parametrize(
    ("meaning", "shared"), [("absolute", "b and d"), ("unweighted", "b and d"), ("drop", "d")]
)
def test_evidence_follows_the_edges_that_the_run_learnt_from(meaning, shared):
    edges = pl.DataFrame({"source": [*"abcd"], "target": [*"bcda"], "weight": [-1, -2, 1, 3]})
    embedding = nodeloom.embed(edges, "mfdw", dim=4, negative_weights=meaning)
    assert embedding.predict("a", top=1, explain=True)["why"][0] == f"both linked to {shared}"
