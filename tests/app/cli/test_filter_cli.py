import json

import networkx as nx
import pytest

from nodeloom import Filter, Project, read
from nodeloom.network.filter import OneOf
from nodeloom_app.cli.main import main


@pytest.fixture
def nodeloom(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.write_graphml(nx.karate_club_graph(), "club.graphml")
    return lambda *words: (main(["filter", *words]), *capsys.readouterr())


def edges(network):
    ids, links = network.nodes.ids, network.links
    return sorted(
        (*sorted((int(ids[a]), int(ids[b]))), w)
        for a, b, w in zip(*links.ends, links.weights, strict=True)
    )


def test_the_subgraph_is_written_as_a_project_and_an_edge_list(nodeloom):
    conditions = "--where", "core >= 3 AND club = 'Officer'", "--edges-where", "weight > 2"
    outputs = "--out", "part.nodeloom", "--out", "part.csv"
    status, out, _ = nodeloom(
        "club.graphml", *conditions, "--largest-component", *outputs, "--json"
    )
    club = nx.karate_club_graph()
    inner = club.subgraph(n for n in nx.k_core(club, 3) if club.nodes[n]["club"] == "Officer")
    heavy = nx.Graph(edge for edge in inner.edges(data=True) if edge[2]["weight"] > 2)
    expected = heavy.subgraph(max(nx.connected_components(heavy), key=len))
    assert (status, json.loads(out)["nodes"]) == (0, len(expected))
    weighted = sorted((min(a, b), max(a, b), w) for a, b, w in expected.edges(data="weight"))
    assert edges(read("part.csv")) == edges(read("part.nodeloom")) == weighted
    assert set(read("part.nodeloom").nodes.attributes["club"]) == {"Officer"}


def test_a_saved_filter_applies_on_request_and_its_project_is_never_replaced(nodeloom):
    officers = Filter(conditions=(OneOf(column="club", values=("Officer",)),))
    Project(read("club.graphml"), filter=officers).save("work.nodeloom")
    assert nodeloom("work.nodeloom")[1].startswith("Kept 34 of 34 nodes")
    assert nodeloom("work.nodeloom", "--saved-filter")[1].startswith("Kept 17 of 34 nodes")
    assert nodeloom("work.nodeloom", "--saved-filter", "--out", "work.nodeloom")[0] == 1
    assert read("work.nodeloom").n_nodes == 34


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--where", "degree > 99"], "No node passes"),
        (["--where", "degre > 1"], "Did you mean degree"),
        (["--edges-where", "time > 1"], "no times"),
        (["--steps", "2"], "counted from some nodes"),
        (["--keep-isolated"], "condition on edges"),
        (["--saved-filter"], "No filter is saved"),
    ],
)
def test_nothing_is_written_after_an_error(nodeloom, tmp_path, flags, cause):
    status, _, error = nodeloom("club.graphml", *flags, "--out", "part.csv")
    assert status == 2 and cause in error
    assert not (tmp_path / "part.csv").exists()
