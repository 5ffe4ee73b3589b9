import tracemalloc
from dataclasses import replace

import networkx
import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency, mannwhitneyu
from sklearn.metrics.pairwise import cosine_similarity

import nodeloom
from networks import network_of, planted
from nodeloom.columns.collation import sort_order
from nodeloom.errors import SettingsError
from nodeloom.explore.editing import with_label
from nodeloom.explore.explorer import Explorer
from nodeloom.network.adjacency import degrees
from nodeloom.network.attributes import display_name, name_attributes
from nodeloom.network.links import Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.network.subgraph import induced_subgraph, neighbours_of, with_neighbours
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.nearest import CosineIndex, top_k


def texts(values):
    return np.array(list(values), object)


def rows(*numbers):
    return np.array(numbers, np.int32)


def described(network, ids=None, types=None, **attributes):
    ids = network.nodes.ids if ids is None else texts(ids)
    nodes = Nodes(ids, types, {name: texts(each) for name, each in attributes.items()})
    return replace(network, nodes=nodes)


def named(*ids, pairs=((0, 1),), **more):
    return described(network_of(pairs, n_nodes=len(ids)), ids, **more)


HYPER = Network(
    Nodes(texts("abcde")),
    Hyperedges(np.array([0, 3, 5, 6]), rows(0, 1, 2, 1, 2, 3), np.array([1.0, 2.0, 1.0])),
)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("zurich", ["Zürich"]),
        ("ZÜR", ["Zürich"]),
        ("lodz", ["Łódź"]),
        ("strasse", ["Große Straße"]),
        ("strasse  gro", ["Große Straße"]),
        ("北京", ["北京", "北京大学"]),
        ("大学", ["北京大学"]),
        ("\uff5a\uff55", ["Zürich"]),
        (".*", ["a.*b"]),
        ("(", []),
        (" ", []),
        ("\ud800", []),
    ],
)
def test_search_ignores_case_and_accents_and_takes_text_as_text(query, found):
    network = named("Zürich", "Łódź", "Große Straße", "北京大学", "北京", "a.*b")
    assert Explorer(network).search(query) == found


def test_search_puts_the_whole_name_first_then_starts_words_and_parts():
    ids = "Joanna", "Mary Ann", "Annabel", "Anna", "Anne", "ANN", "ann"
    explorer = Explorer(named(*ids, pairs=[(4, 0), (4, 1), (5, 0)]))
    assert explorer.search("ann") == ["ann", "ANN", "Anne", "Anna", "Annabel", "Mary Ann", "Joanna"]
    assert explorer.search("ann", 2) == ["ann", "ANN"]


def test_search_reads_names_and_types_but_no_categories_or_numbers():
    network = named(
        *"1212",
        types=Categories(("User", "film"), rows(0, 0, 1, 1)),
        who=["Ada", "Grace", None, None],
        title=[None, None, "Up", "Heat"],
        city=["Oslo"] * 4,
        age=["31", "45", "9", "30"],
    )
    explorer = Explorer(network)
    assert name_attributes(network.nodes) == ["title", "who"]
    assert [display_name(network.nodes, node) for node in (0, 3)] == ["1", "Heat"]
    assert explorer.search("gra") == explorer.search("user:2") == ["User:2"]
    assert explorer.search("film: he") == ["film:2"]
    assert explorer.search("oslo") == explorer.search("45") == []


@pytest.mark.parametrize("seed", range(20))
def test_largest_is_the_start_of_a_stable_sort(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(rng.integers(1, 500), size=rng.integers(0, 3000)).astype(float)
    top = int(rng.integers(0, 40))
    assert np.array_equal(top_k(values, top), np.argsort(-values, kind="stable")[:top])


def test_the_nearest_are_those_of_the_highest_cosine():
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(500, 8)) * rng.uniform(0.1, 9, (500, 1))).astype(np.float32)
    vectors[7] = 0
    among = np.arange(500) % 3 > 0
    expected = np.where(among & (np.arange(500) != 7), cosine_similarity(vectors), -np.inf)
    np.fill_diagonal(expected, -np.inf)
    for node, (found, cosines) in enumerate(
        CosineIndex(vectors, among).query_many(rows(*range(50)), 5)
    ):
        best = [] if node == 7 else np.argsort(-expected[node])[:5].tolist()
        assert found.tolist() == best
        assert cosines == pytest.approx(expected[node, best], abs=1e-5)
    assert len(CosineIndex(vectors).to(0, 10**6)[0]) == 498


def test_the_nearest_are_found_without_a_copy_of_the_vectors():
    vectors = np.random.default_rng(0).random((20_000, 128), np.float32)
    tracemalloc.start()
    CosineIndex(vectors).to(3, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 10


def test_neighbours_and_degrees_are_those_of_networkx():
    network = planted(60, 300, n_groups=3)
    graph = networkx.Graph(np.c_[network.links.sources, network.links.targets].tolist())
    for node in graph:
        assert set(neighbours_of(network, node).nodes) == set(graph[node]) - {node}
        assert degrees(network)[node] == graph.degree[node]
    assert with_neighbours(network, rows(1, 2)).tolist() == sorted({1, 2, *graph[1], *graph[2]})


def test_neighbours_come_by_weight_with_their_directions():
    network = network_of([(0, 1), (2, 0), (0, 3), (3, 0), (0, 0)], [1, 5, 2, 2, 9], directed=True)
    found = neighbours_of(network, 0)
    assert (found.nodes.tolist(), found.weights.tolist()) == ([2, 3, 1], [5, 4, 1])
    assert [found.ties(network, at)[0] for at in range(3)] == ["in", "both", "out"]


def test_in_a_hypergraph_neighbours_share_a_hyperedge():
    explorer = Explorer(HYPER)
    assert explorer.neighbours("b") == {"c": 3, "a": 1}
    assert explorer.neighbours("d") == explorer.neighbours("e") == {}
    assert with_neighbours(HYPER, rows(0, 4)).tolist() == [0, 1, 2, 4]
    summary = explorer.describe(["b", "c"])
    assert (summary.n_inside, summary.n_touching, summary.degree) == (1, 2, 2)
    part = induced_subgraph(HYPER, rows(1, 2, 3)).links
    assert (part.offsets.tolist(), part.members.tolist()) == ([0, 2, 3], [0, 1, 2])


@pytest.mark.parametrize(
    ("values", "upwards"),
    [
        (["10", None, "9", "-1.5", "n/a"], ["-1.5", "9", "10", None, "n/a"]),
        (["n10", "N9", "Émile", "zoe", "n"], ["Émile", "n", "N9", "n10", "zoe"]),
        ([str(2**60 + 1), str(2**60)], [str(2**60), str(2**60 + 1)]),
    ],
)
def test_columns_sort_as_people_expect(values, upwards):
    assert [values[at] for at in sort_order(pl.Series(values, dtype=pl.String))] == upwards
    given = [each for each in upwards if each not in (None, "n/a")]
    downwards = [
        values[at] for at in sort_order(pl.Series(values, dtype=pl.String), descending=True)
    ]
    assert downwards[: len(given)] == given[::-1]


@pytest.fixture
def people():
    """Every third node is older, lives in Oslo more often, writes on graphs and is a chemist."""
    rng, third = np.random.default_rng(0), np.arange(600) % 3 == 0
    network = described(
        planted(600, 6000, n_groups=3),
        age=map(str, rng.normal(40 + 10 * third, 8).round(1)),
        city=np.where(rng.random(600) < 0.2 + 0.5 * third, "Oslo", "Rome").tolist(),
        paper=[f"On {'Graphs' if own else 'cells'} {at}" for at, own in enumerate(third)],
        noise=rng.choice(list("abcdef"), 600).tolist(),
        flag=np.where(third, "0", "1").tolist(),
    )
    network = with_label(network, rows(*range(600)), "other")
    return with_label(network, rows(*range(0, 600, 3)), "chemist")


def test_a_summary_finds_what_was_planted_and_nothing_else(people):
    chosen, third = range(0, 600, 3), np.arange(600) % 3 == 0
    summary = Explorer(people).describe(chosen)
    traits = {each.title: each for each in summary.traits}
    assert list(traits)[:2] == ["label: chemist", 'paper: "graphs"']
    assert set(list(traits)[2:]) == {"city: Oslo", "higher age"}
    assert traits["label: chemist"].figures == ["100%", "0%"]

    oslo, age = people.nodes.attributes["city"] == "Oslo", people.nodes.attributes["age"]
    table = [[np.sum(side & own) for own in (oslo, ~oslo)] for side in (third, ~third)]
    g = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert traits["city: Oslo"].evidence == pytest.approx(g)
    u = mannwhitneyu(age[third].astype(float), age[~third].astype(float)).statistic
    assert traits["higher age"].evidence == pytest.approx((u - 40_000) ** 2 / (80_000 * 601 / 12))

    graph = networkx.Graph(np.c_[people.links.sources, people.links.targets].tolist())
    assert summary.n_inside == graph.subgraph(chosen).number_of_edges()
    assert summary.n_touching == len(graph.edges(chosen))
    assert summary.degree == pytest.approx(networkx.volume(graph, chosen) / 200)


def test_random_selections_seldom_stand_out_and_keep_edges_by_chance(people):
    rng, explorer = np.random.default_rng(1), Explorer(people)
    found = [explorer.describe(rng.choice(600, 150, replace=False)) for _ in range(40)]
    assert sum(bool(each.traits) for each in found) <= 3
    inside = np.mean([each.n_inside / each.n_touching for each in found])
    assert inside == pytest.approx(np.mean([each.by_chance for each in found]), abs=0.01)
    assert explorer.describe(range(600)).traits == explorer.describe([]).traits == ()


def test_a_label_replaces_those_of_its_nodes_and_leaves_the_old_network_alone():
    labels = Labels(rows(0, 0, 2), Categories(("x", "y"), rows(0, 1, 1)), "kind")
    old = named(*"abcd", kind=["x; y", None, "y", None])
    old = replace(old, nodes=replace(old.nodes, labels=labels))
    new = with_label(old, rows(0, 3), " 新 ").nodes
    assert [new.labels.of(node) for node in range(4)] == [["新"], [], ["y"], ["新"]]
    assert new.labels.classes.names == ("y", "新")
    assert new.attributes["kind"].tolist() == ["新", None, "y", "新"]
    assert old.nodes.attributes["kind"].tolist() == ["x; y", None, "y", None]
    bare = with_label(old, rows(0, 2), None).nodes
    assert (bare.labels, bare.attributes) == (None, {})
    with pytest.raises(SettingsError, match="needs a name"):
        with_label(old, rows(0), " ")


def test_a_first_label_keeps_an_attribute_that_is_called_label():
    nodes = with_label(named(*"ab", Label=["Ada", "Bo"]), rows(1), "x").nodes
    assert {name: each.tolist() for name, each in nodes.attributes.items()} == {
        "Label": ["Ada", "Bo"],
        "class": [None, "x"],
    }


def test_a_selection_exports_its_rows_of_the_whole_table_and_its_edges(people, tmp_path):
    network = with_label(people, rows(*range(300)), None)
    vectors = np.random.default_rng(0).random((600, 4), np.float32)
    embedding, chosen = Embedding(network, vectors), [5, 3, 590, 3, *range(30, 90)]
    embedding.__dict__["positions"] = vectors[:, :2]
    embedding.export(tmp_path / "all.csv")
    for name in ("some.csv", "some.gexf"):
        Explorer(embedding).export(chosen, tmp_path / name)
    whole = pl.read_csv(tmp_path / "all.csv", infer_schema=False)
    assert pl.read_csv(tmp_path / "some.csv", infer_schema=False).equals(whole[sorted(set(chosen))])
    ends = zip(network.links.sources.tolist(), network.links.targets.tolist(), strict=True)
    among = {frozenset(map(str, pair)) for pair in ends if set(pair) <= set(chosen)}
    assert set(map(frozenset, networkx.read_gexf(tmp_path / "some.gexf").edges())) == among


def test_a_selection_announces_its_predictions_or_leaves_them_out(people, tmp_path):
    network = with_label(people, rows(*range(300)), None)
    explorer = Explorer(Embedding(network, np.random.default_rng(0).random((600, 4), np.float32)))
    path = tmp_path / "some.csv"
    assert explorer.export([3, 5, 590], path) == [
        "some.csv has predicted labels for 2 nodes, as predicted_label and confidence."
    ]
    assert pl.read_csv(path)["confidence"].is_null().to_list() == [False, False, True]
    for nodes in ([3, 5, 590], range(600)):
        assert explorer.export(nodes, path, predictions=False) == []
        assert "predicted_label" not in pl.read_csv(path).columns


def test_a_bare_network_says_what_needs_vectors():
    with pytest.raises(SettingsError, match="needs vectors"):
        nodeloom.Explorer(HYPER).nearest("a")
