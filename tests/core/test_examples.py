from importlib.resources import files

import nodeloom
from nodeloom_resources.examples import EXAMPLES


def test_the_typed_example_reads_as_described_and_ships_with_its_licence():
    (example,) = (each for each in EXAMPLES if each.title == "World languages")
    network = nodeloom.read(example.graph())
    assert (network.kind, network.notes) == ("typed", ())
    assert example.size == f"{network.n_nodes:,} nodes"
    assert (len(network.nodes.types.names), len(network.relations.names)) == (5, 5)
    assert {"language:Tamil", "script:Tamil", "territory:Réunion"} <= set(network.nodes.names())
    assert "Unicode" in example.about and len(example.about) < 50
    licence = files("nodeloom_resources") / "data" / "LICENSE-Unicode.txt"
    assert "Unicode, Inc." in licence.read_text(encoding="utf-8")


def test_the_hypergraph_example_reads_as_described_and_ships_with_its_licence():
    (example,) = (each for each in EXAMPLES if each.title == "WordNet")
    network = nodeloom.read(example.graph(), example.labels(), kind=example.kind)
    assert example.size == f"{network.n_nodes:,} nodes"
    assert network.nodes.types.names == ("relation", "word")
    assert list(network.summary()["hyperedge_sizes"]) == list("3456789")
    assert not network.nodes.partly_labelled
    assert network.nodes.labels.of(list(network.nodes.ids).index("cheese")) == ["food"]
    licence = files("nodeloom_resources") / "data" / "LICENSE-WordNet.txt"
    assert "Copyright 2006 by Princeton University" in licence.read_text(encoding="utf-8")
