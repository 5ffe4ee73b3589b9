"""Tables whose rows are not simply edges, and the choices that settle what a table means."""

from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodeloom
from nodeloom.errors import ReadError, SettingsError
from nodeloom.readers.categorical import factorize
from nodeloom.readers.files import read_files
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview
from read_back import edges_of, labels_of, seeded, sets_of

STAR = dict.fromkeys([("a", "b"), ("a", "c"), ("a", "d"), ("b", "c")], 1)


def preview_of(path, options=None):
    seen = []
    network = read_files([path], None, options or ReadOptions(), watch=seen.append)
    (preview,) = [item for item in seen if isinstance(item, Preview)]
    return preview, network


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.adjlist", "# by networkx\na b c d\nb c\nc\nd\ne\n"),
        ("g.adjlist", "a: b c d\nb: a c\nc: a b\nd: a\ne:\n"),
        ("g.txt", "a b c d\nb a c\nc a b\nd a\ne\n"),
        ("g.csv", "a,b,c,d\nb,a,c,\nc,a,b,\nd,a,,\ne,,,\n"),
        ("g.csv", ",a,b,c,d,e\na,0,1,1,1,0\nb,1,0,1,0,0\nc,1,1,0,0,0\nd,1,0,0,0,0\ne,0,0,0,0,0\n"),
        ("g.txt", "a: b, c, d\nb: a, c\nc: a, b\nd: a\ne:\n"),
        ("g.tsv", "a\tb,c,d\nb\tc\nc\ta,b\nd\ta\ne\t\n"),
        ("g.csv", "name,friends\na,b;c;d\nb,c\nc,\"['a', 'b']\"\nd,a\ne,\n"),
        ("g.csv", "a,b,c,d,e\n0,1,1,1,0\n1,0,1,0,0\n1,1,0,0,0\n1,0,0,0,0\n0,0,0,0,0\n"),
        ("g.csv", "a,0,1,1,1,0\nb,1,0,1,0,0\nc,1,1,0,0,0\nd,1,0,0,0,0\ne,0,0,0,0,0\n"),
        ("g.csv", "Ties\nwho;a;b;c;d;e\na;;1;1;1;\nb;1;;1;;\nc;1;1;;;\nd;1;;;;\ne;;;;;\n"),
    ],
)
def test_lists_of_neighbours_and_matrices(write, name, text):
    network = nodeloom.read(write(text, name))
    assert (edges_of(network), network.n_nodes) == (STAR, 5)


def test_a_bare_matrix_is_directed_unless_it_is_symmetric(write):
    network = nodeloom.read(write("0 1 0\n0 0 1\n0 0 0\n"))
    assert (edges_of(network), network.directed) == ({("0", "1"): 1, ("1", "2"): 1}, True)


@pytest.mark.parametrize("gap", ["\t", " "])
def test_sif_has_several_targets_and_lone_nodes(write, gap):
    network = nodeloom.read(write("a pp b c\nb 1.0 a\nd\n".replace(" ", gap), "g.sif"))
    assert list(edges_of(network)) == [("a", "b", "pp"), ("a", "c", "pp"), ("a", "b", "1.0")]
    assert network.n_nodes == 4


def test_triples_are_directed_with_the_relation_in_the_middle(write):
    preview, network = preview_of(write("a\tlikes\tb\nb\tlikes\ta\na\tpays\tb\n", "train.txt"))
    assert list(edges_of(network)) == [("a", "b", "likes"), ("b", "a", "likes"), ("a", "b", "pays")]
    assert preview.questions == ()


def test_a_least_weight_leaves_rows_out_and_keeps_their_nodes(write):
    path = write("user,film,rating\n1,1,5\n1,2,1\n2,1,4\n")
    network = nodeloom.read(path, kind="typed", least_weight=4)
    assert (list(edges_of(network).values()), network.n_nodes) == ([5, 4], 4)
    assert "1 row below the least weight, 4, left out (line 3)" in str(network.notes)
    assert set(nodeloom.read(path, least_weight=4, weighted=False).links.weights) == {1}


def test_merged_rows_are_noted_with_their_lines(write):
    notes = str(nodeloom.read(write("from,to\na,b\n\na,b\nb,a\nc,d\na,b\n")).notes)
    assert "2 rows repeating an edge merged: weights add up (lines 4, 7)" in notes
    assert (
        "1 row giving an edge the other way round merged: the heavier way counts (line 5)" in notes
    )


@pytest.mark.parametrize(
    "cells", [("x;y", "x", "y"), ("x|y", "x", "y"), ("['x', 'y']", "['x']", "['y']")]
)
def test_several_labels_in_one_cell(write, cells):
    table = "id\tlabel\n" + "".join(
        f"{id}\t{cell}\n" for id, cell in zip("abc", cells, strict=True)
    )
    network = nodeloom.read(write("a,b\nb,c\n"), write(table, "labels.tsv"))
    assert labels_of(network) == {"a": ["x", "y"], "b": ["x"], "c": ["y"]}


def test_types_that_sound_like_a_header_are_data(write):
    text = "source_type,source,relation,target_type,target,weight\nuser,a,rates,business,b,5\n"
    assert edges_of(nodeloom.read(write(text))) == {("business:b", "user:a", "rates"): 5}


def test_names_and_positions_are_no_classes(write):
    nodes = "".join(f'{node} "name {node}" {node % 2} 1\n' for node in range(1, 7))
    network = nodeloom.read(write(f"*Vertices 6\n{nodes}*Edges\n1 2\n", "g.net"))
    assert network.nodes.labels is None
    assert network.nodes.attributes["label"][0] == "name 1"


def test_one_type_column_is_refused_if_chosen_and_otherwise_unused(write):
    path = write("source,source_type,target,target_type\n1,u,2,i\n")
    with pytest.raises(ReadError, match="only one end has a type column"):
        nodeloom.read(path, target_type_column=4, skip_columns=[2])
    assert nodeloom.read(path, skip_columns=[2]).kind == "plain"


def test_a_wide_row_that_fits_no_layout_is_refused_with_its_line(write):
    with pytest.raises(ReadError, match="line 2: a row of 6 cells"):
        nodeloom.read(write("a b\nc d is not an edge\na c\n"))


@seeded
@given(st.lists(st.lists(st.integers(1, 6), min_size=1, max_size=5), min_size=1, max_size=12))
def test_hyperedges_are_merged_as_sets(write, rows):
    path = write("".join(",".join(map(str, row)) + "\n" for row in rows), "hyperedges-x.txt")
    expected = Counter(" ".join(map(str, sorted(set(row)))) for row in rows)
    assert sets_of(nodeloom.read(path)) == expected


@seeded
@given(st.lists(st.none() | st.text("ab", max_size=3), max_size=40))
def test_factorize_codes_values_in_order_of_appearance(values):
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    names, numbers = factorize(pl.Series(values, dtype=pl.String))
    assert names.to_list() == distinct
    assert numbers.tolist() == [-1 if value is None else distinct.index(value) for value in values]


def test_texts_whose_short_hashes_collide_stay_apart(monkeypatch):
    hashed = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda self, seed: hashed(self, seed) * (seed - 1))
    assert factorize(pl.Series(list("abcbca")))[1].tolist() == [0, 1, 2, 1, 2, 0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("g.adjlist", {"weight_column": 3}),
        ("hyperedges-x.txt", {"skip_columns": [1]}),
        ("g.txt", {"layout": "matrix", "source_column": 2}),
    ],
)
def test_a_layout_without_columns_refuses_a_choice_of_them(write, name, options):
    with pytest.raises(SettingsError, match="no columns to choose"):
        nodeloom.read(write("1 2 3\n2 3 4\n3 4 1\n", name), **options)


def test_neighbours_read_as_typed_are_another_kind_of_node(write):
    network = nodeloom.read(write("0 0 1\n1 0\n", "g.adjlist"), kind="typed")
    assert (network.summary()["node_types"], network.n_edges) == ({"node": 2, "neighbour": 2}, 3)


def test_a_least_number_of_repeats_holds_when_weights_are_not_read(write):
    network = nodeloom.read(write("a b\na b\nb c\n"), least_weight=2, weighted=False)
    assert list(edges_of(network)) == [("a", "b")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,2,0,0\n2,0,5,0\n0,5,0,0\n0,0,0,0\n", {("0", "1"): 2, ("1", "2"): 5}),
        ("0,2,0,3\n2,0,5,0\n0,5,0,0\n3,0,0,0\n", {("0", "1"): 2, ("0", "3"): 3, ("1", "2"): 5}),
        ('"","X1","X2","X3"\n"1",0,2,0\n"2",2,0,0\n"3",0,0,0\n', {("1", "2"): 2}),
        (
            ",x,y,z\na,1,0,0\nb,0,0,1\nc,0,0,0\nd,0,0,0\n",
            {("column:x", "row:a"): 1, ("column:z", "row:b"): 1},
        ),
    ],
)
def test_a_matrix_is_not_taken_for_two_columns_of_ends(write, text, expected):
    assert edges_of(nodeloom.read(write(text))) == expected


def test_hyperedges_of_two_and_three_numbers_are_no_weighted_edges(write):
    rows = [(n, (n + step) % 30, (n + 9) % 30)[: step + 1] for n in range(30) for step in (1, 2)]
    network = nodeloom.read(write("".join(" ".join(map(str, row)) + "\n" for row in rows)))
    assert sets_of(network) == {" ".join(sorted(map(str, row))): 1 for row in rows}


def test_double_colons_separate_ratings_but_not_addresses(write):
    network = nodeloom.read(write("1::7::5::978300760\n2::7::3::978302109\n", "ratings.dat"))
    assert edges_of(network) == {("film:7", "user:1"): 5, ("film:7", "user:2"): 3}
    assert edges_of(nodeloom.read(write("2001::1,2001::2\n"))) == {("2001::1", "2001::2"): 1}
