"""Tables with rows or cells that are no data, and look-alikes that are."""

import json
import re

import pytest

import nodeloom
from nodeloom.errors import ReadError
from nodeloom.readers.files import read_files
from nodeloom.readers.supplementary.extra_edges import read_like
from nodeloom.readers.supplementary.merge import merge_into
from read_back import edges_of, labels_of, sets_of

ROWS = "31,32\n32,33\n33,34\n34,31\n31,35\n35,32\n"
TYPED = "source_type,source,relation,target_type,target,weight\nu,1,r,i,4,3\nu,2,r,i,5,1\n"


def said(network):
    return " ".join(network.notes)


def weighted(rows, weight):
    return "".join(f"{row},{weight}\n" for row in rows.split())


@pytest.mark.parametrize(
    ("clean", "untidy", "options"),
    [
        (ROWS, f"0,1\n{ROWS}", {}),
        (weighted(f"1,2 {ROWS}", 3), "0,1,2\n" + weighted(f"1,2 {ROWS}", 3), {}),
        *(
            (ROWS, f"source,target\n{units}\n{ROWS}", {})
            for units in ("-,-", "(id),(id)", "[-],", "i64,i64", "Nr.,Kennung")
        ),
        ("a,b\nb,c\n", "source,target\n<chr>,<chr>\na,b\nb,c\n", {}),
        (weighted(ROWS, 2), "source,target,weight\n,,kg\n" + weighted(ROWS, 2), {}),
        (f"user,place\n{ROWS}", f"user,place\n-,-\n{ROWS}", {"kind": "hyper"}),
        (TYPED, f"{TYPED}Total,3,,,9,4\n", {}),
        (TYPED, f"{TYPED}Total,,,,,4\n", {}),
        (TYPED, f"{TYPED},Total,,,,4\n", {}),
        (ROWS, f"{ROWS}31,NA\nNA,32\n#REF!,33\n", {}),
        ("a,b\nb,c\n", '"from","to"\n"a","b"\n"b","c"\n"c",NA\nNA,NA\n', {}),
        ("a,NA\nb,c\n", '"from" "to"\n"1" "a" "NA"\n"2" "b" "c"\n"3" NA "c"\n', {}),
        ("a,b\nb,c\n", "\x1b[1;31ma\x1b[0m,b\nb,\x1b[32mc\x1b[m\x1b[K\n", {}),
    ],
)
def test_an_untidy_table_reads_like_the_clean_one(write, clean, untidy, options):
    expected, found = (nodeloom.read(write(text), **options) for text in (clean, untidy))
    links_of = sets_of if options else edges_of
    assert links_of(found) == links_of(expected)
    assert sorted(found.nodes.names()) == sorted(expected.nodes.names())


@pytest.mark.parametrize(
    ("text", "edge", "note"),
    [
        (f"0,1\n1,2\n{ROWS}", ("0", "1"), "may be pandas' header"),
        (f"0,1\n0,31\n{ROWS}", ("0", "1"), "^$"),
        ("source,target\nZA,NA\nZA,BW\nBW,AO\n", ("NA", "ZA"), r'"NA" read as naming .*line 2'),
        ("source,target\n(a),(b)\n(c),(d)\n(e),(f)\n", ("(a)", "(b)"), "^$"),
        ("source,target\nid,name\nname,b\nb,c\n", ("id", "name"), "^$"),
        (f"{ROWS}Total,31\n", ("31", "Total"), "^$"),
        ("1.23E+15,a\n4.5E+15,b\n", ("1.23E+15", "a"), "a spreadsheet has rounded"),
    ],
)
def test_a_row_that_may_be_data_is_kept(write, text, edge, note):
    network = nodeloom.read(write(text))
    assert edge in edges_of(network)
    assert re.search(note, said(network))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("x NA y nan", {"x": 1, "y": 1}),
        ("EU NA AS nan", {"EU": 1, "NA": 1, "AS": 1}),
        ("1 1.0 2 NaN", {"1": 2, "2": 1}),
        ("+ - + NA", {"+": 2, "-": 1}),
    ],
)
def test_a_missing_class_is_none_and_a_number_is_one(write, cells, classes):
    rows = "".join(f"{node},{cell}\n" for node, cell in zip("abcd", cells.split(), strict=True))
    network = nodeloom.read(write("a,b\nc,d\n"), write(f"id,class\n{rows}", "labels.csv"))
    assert network.summary()["labels"] == classes


def test_large_weights_are_no_dates(write):
    network = nodeloom.read(write("a,b,45382\nb,c,45390.5\n"))
    assert edges_of(network) == {("a", "b"): 45382, ("b", "c"): 45390.5}


def lines(*items):
    return "".join(f"{json.dumps(item)}\n" for item in items)


@pytest.mark.parametrize(
    "text",
    [
        lines({"source": 10**20, "target": "b", "weight": 2}, {"target": 3.0, "source": " b"}),
        lines({"user": 10**20, "item": "b", "rating": 2}) + "\n" + lines({"user": "b", "item": 3}),
        lines(
            {"data": {"id": "b"}},
            {"data": {"source": 10**20, "target": "b", "weight": 2}},
            {"data": {"source": "b", "target": 3}},
        ),
    ],
)
def test_json_lines_are_read_under_any_name(write, text):
    assert edges_of(nodeloom.read(write(text, "a.txt"))) == {(str(10**20), "b"): 2, ("3", "b"): 1}


def test_json_lines_hold_hyperedges_and_labels(write):
    sets = write(lines({"members": ["a", "b", 3]}), "sets.jsonl")
    labels = write(lines({"id": "a", "label": "x"}, {"id": 3, "label": "y"}), "labels.jsonl")
    network = nodeloom.read(sets, labels)
    assert sets_of(network) == {"3 a b": 1}
    assert list(labels_of(network)["3"]) == ["y"]


@pytest.mark.parametrize(
    ("last", "says"),
    [('{"source": "b", "tar', "cut short"), ("[1]", "no object"), ('{"w": "x"}', "not a number")],
)
def test_an_error_in_json_lines_gives_its_line(write, last, says):
    text = lines({"user": "a", "item": "b", "w": 1}) + f"\n{last}"
    with pytest.raises(ReadError, match=f"line 3: .*{says}"):
        nodeloom.read(write(text, "a.jsonl"))


@pytest.mark.parametrize(
    ("kind", "table", "more", "added"),
    [
        ("typed", "user,item\n1,1\n2,1\n", "7,1\n", ["user:7"]),
        ("typed", "user,item,rating\na,x,2\nb,x,1\n", "c,y,5\nc,x,4\n", ["user:c", "item:y"]),
        ("hyper", "user,place,act\n1,1,1\n2,1,2\n", "7,1,9\n", ["user:7", "act:9"]),
    ],
)
def test_more_rows_without_a_header_take_the_networks_types(write, kind, table, more, added):
    old, path = nodeloom.read(write(table), kind=kind), write(more, "more.csv")
    new = read_like(old, lambda options: read_files([path], None, options))
    assert list(merge_into(old, new).nodes.names()[old.n_nodes :]) == added
    assert "read as the node types" in said(new)
