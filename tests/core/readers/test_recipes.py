"""Recipes: what they can state, how they are saved, and their errors."""

import tomllib

import pytest

import nodeloom
from nodeloom.errors import ExportError, OverwriteError, ReadError, SettingsError
from read_back import edges_of, labels_of, sets_of


def table(**entries):
    return {"tables": [{"file": "edges.csv", **entries}]}


def test_rows_are_grouped_into_hyperedges(write):
    path = write("bill,senator,party\nx,a,p\nx,b,p\ny,b,p\ny,c,q\nx,c,q\n")
    network = nodeloom.read(path, group_column="bill", member_columns="senator")
    assert sets_of(network) == {"a b c": 1, "b c": 1}


def test_lists_in_cells_are_members_of_their_columns_types(write):
    path = write('buyer,goods\n1,1/2\n2,"2"\n')
    columns, types = {"buyer": "member", "goods": "member"}, {"buyer": "u", "goods": "g"}
    recipe = table(role="hyperedges", columns=columns, types=types, lists={"goods": "/"})
    assert sets_of(nodeloom.read(path, recipe=recipe)) == {"g:1 g:2 u:1": 1, "g:2 u:2": 1}


def test_one_table_holds_nodes_and_edges(write):
    columns = {1: "source", 2: "target", 3: "source_attribute", 4: "target_attribute"}
    recipe = table(columns=columns, names={3: "class", 4: "class"})
    network = nodeloom.read(write("1,2,x,y\n2,3,y,x\n"), recipe=recipe)
    assert labels_of(network) == {"1": ["x"], "2": ["y"], "3": ["x"]}


def test_a_dictionary_names_the_classes(write):
    files = [
        write("a,b\n"),
        write("id,class\na,0\nb,1\n", "n.csv"),
        write("0,red\n1,tan\n", "d.csv"),
    ]
    recipe = {"tables": [{"file": "d.*", "role": "names", "names_of": "classes"}]}
    assert labels_of(nodeloom.read(files, recipe=recipe)) == {"a": ["red"], "b": ["tan"]}


def test_a_stated_separator_relation_and_direction_are_followed(write):
    recipe = table(separator=":", relation="owes", directed=True, header=False)
    network = nodeloom.read(path := write("b,c:a\n"), recipe=recipe)
    assert edges_of(nodeloom.read(path, recipe=network.recipe)) == {("b,c", "a", "owes"): 1}


def test_kept_columns_and_the_recipe_last_through_a_project(write, tmp_path):
    network = nodeloom.read(write("from,to,by\na,b,bus\nb,c,\nb,a,car\n"), keep_columns="by")
    nodeloom.Project(network).save(tmp_path / "p.nodeloom")
    again = nodeloom.read(tmp_path / "p.nodeloom")
    assert again.recipe == network.recipe
    assert nodeloom.to_frames(again)[0]["by"].to_list() == ["bus", None]
    assert nodeloom.to_networkx(again).edges["a", "b"]["by"] == "bus"


def test_a_saved_recipe_reads_the_next_export_and_flags_override_it(write, tmp_path):
    first = write("n,buyer,seller,kg\n1,1,2,5\n", "may.csv")
    chosen = {"source_column": "seller", "target_column": "buyer", "kind": "typed"}
    nodeloom.save_recipe(nodeloom.read(first, **chosen), recipe := tmp_path / "r.toml")
    assert tomllib.loads(recipe.read_text())["tables"][0]["columns"]["seller"] == "source"
    second = write("Buyer;kg;Seller;n\n3;7;3;1\n", "june.csv")
    network = nodeloom.read(second, recipe=recipe, weight_column="kg")
    assert edges_of(network) == {("buyer:3", "seller:3"): 7}
    with pytest.raises(ReadError, match=r"recipe is for may\.csv"):
        nodeloom.read(write("from,to\na,b\n"), recipe=recipe)


def test_saving_a_recipe_replaces_only_a_recipe(write):
    network = nodeloom.read(write("a,b\n"))
    with pytest.raises(OverwriteError):
        nodeloom.save_recipe(network, write("[project]\n", "pyproject.toml"))
    with pytest.raises(ExportError, match=r"end in \.toml"):
        nodeloom.save_recipe(network, write("", "r.csv"))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("kind = ", "no valid TOML"),
        ("colour = 1", "no entry colour"),
        ("tables = [3]", "cannot be 3"),
        ("[[tables]]\nrole = 'edge'", "role cannot be 'edge'"),
        ("[[tables]]\nheader = 'yes'", "header cannot be"),
        ("[[tables]]\ncolumns = { 1 = 'source', 2 = 'source' }", "several columns as the source"),
        ("[[tables]]\nrole = 'nodes'\ncolumns = { 1 = 'weight' }", "cannot be 'weight'"),
        ("[[tables]]\ncolumns = { 0 = 'source' }", "no column 0"),
    ],
)
def test_a_faulty_recipe_is_refused_with_the_cause(write, text, says):
    with pytest.raises(SettingsError, match=says):
        nodeloom.read(write("a,b\n"), recipe=write(text, "r.toml"))
