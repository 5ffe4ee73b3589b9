"""Label tables and extra hyperedges that are read for a network which is already open."""

import pytest

import nodeloom
from nodeloom.errors import ReadError
from nodeloom.readers.supplementary.extra_edges import read_test_edges
from nodeloom.readers.supplementary.hyperedge_table import read_hyperedge_table
from nodeloom.readers.supplementary.merge import with_labels
from nodeloom.readers.supplementary.pair_table import read_pairs


def test_a_label_table_adds_no_node_and_says_which_ids_it_skips(write):
    network = nodeloom.read(write("a,b\nb,c\n"))
    labelled = with_labels(network, write("id,class\na,x\nb,x\nc,y\nz,y\n", "labels.csv"), None)
    assert list(labelled.nodes.ids) == ["a", "b", "c"]
    assert [note.code for note in labelled.notes] == ["unknown-ids"]


def test_test_hyperedges_keep_a_chosen_weight_in_the_first_column(write):
    rows = "amount,user,item,tag\n2,u1,i1,t1\n3,u2,i1,t2\n"
    network = nodeloom.read(write(rows), kind="hyper", weight_column="amount")
    path = write("amount,user,item,tag,origin\n5,u1,i1,t2,survey\n", "test.csv")
    test = read_test_edges(network, lambda options: nodeloom.read(path, **vars(options)))
    assert set(test.nodes.type_names) == {"user", "item", "tag"}
    assert test.links.weights.tolist() == [5]


def test_extra_hyperedges_without_a_header_have_gaps_like_the_networks_own(write):
    network = nodeloom.read(write("user,item,tag\n3,4,5\n4,5,6\n"), kind="hyper")
    path = write("3,5,6,survey\n4,4,5,survey\nNA,4,6,survey\n", "test.csv")
    test = read_test_edges(network, lambda options: nodeloom.read(path, **vars(options)))
    assert set(test.nodes.type_names) == {"user", "item", "tag"}
    assert test.links.sizes.tolist() == [3, 3, 2]


def test_a_recipe_chooses_the_columns_of_candidates(write):
    network = nodeloom.read(write("a,b\nb,c\n"))
    path = write("p,q,who,whom\na,b,c,a\n", "pairs.csv")
    columns = {"who": "source", "whom": "target"}
    toml = '[[tables]]\nfile = "old.csv"\ncolumns = {who = "source", whom = "target", n = "weight"}'
    for options in (
        {"tables": [{"file": "pairs.csv", "columns": columns}]},
        {"recipe": write(toml, "recipe.toml")},
    ):
        table = read_pairs(network, path, **options)
        assert [ids.to_list() for ids in table.pairs.ids] == [["c"], ["a"]]
    with pytest.raises(ReadError, match="no table like"):
        read_pairs(network, path, tables=[{"file": "old.csv", "columns": {"x": "source"}}])


def test_a_recipe_chooses_the_members_of_candidates(write):
    network = nodeloom.read(write("a,b,c\nb,c,d\n"), kind="hyper")
    path = write("p,q,s\na,b,c\n", "sets.csv")
    recipe = {"file": "sets.csv", "header": True, "columns": {"p": "member", "s": "member"}}
    assert read_hyperedge_table(network, path, tables=[recipe]).members["id"].to_list() == [
        "a",
        "c",
    ]
