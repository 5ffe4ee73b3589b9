"""What holds for every graph format: recognition, limits, truncation and round trips."""

import csv
import json

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import nodeloom
from graph_files import (
    PATH,
    PATH_EDGES,
    attributes,
    column,
    edges,
    graphml,
    ids,
    mat,
    read,
    read_path,
    saved,
)
from nodeloom.errors import ReadError, WeightError
from nodeloom.readers.checks import NoGraphError
from nodeloom.readers.formats.registry import read_format
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions

seeded = settings(derandomize=True, deadline=None, max_examples=25)


@pytest.mark.parametrize("form", PATH)
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_a_format_is_recognised_and_read_however_it_was_saved(form, encoding, line_end):
    parsed = read_path(form, f"\n{PATH[form]}\n".replace("\n", line_end).encode(encoding))
    assert ids(parsed) == ["1", "2", "3", "4"]
    assert edges(parsed) == PATH_EDGES
    if form not in ("mtx", "hgr"):
        assert attributes(parsed)["label"] == ["Zoë", None, None, None]


@pytest.mark.parametrize("form", PATH)
def test_a_bad_weight_is_refused_unless_weights_are_off(form):
    bad = PATH[form].replace("2.5", '"heavy"' if form in ("json", "hif") else "heavy")
    # Where only a guess names the weights, most of them must be numbers.
    bad = bad.replace("value", "weight")
    line = next(number for number, text in enumerate(bad.split("\n"), 1) if "heavy" in text)
    place = "" if form in ("json", "hif") else f"line {line}:"
    with pytest.raises(WeightError, match=f"{place}.*heavy.*unweighted"):
        read_path(form, bad)
    assert column(read_path(form, bad, weighted=False), "weight") == [1, 1]


@pytest.mark.parametrize("form", PATH)
def test_an_unknown_weight_attribute_is_refused_with_those_there_are(form):
    with pytest.raises(ReadError, match=r'(?i)"cost". Name one of: (weight|value)'):
        read_path(form, weight_column="cost")


@pytest.mark.parametrize("form", ["graphml", "gexf", "gml", "json", "hif", "mtx", "hgr"])
def test_a_file_that_is_cut_short_is_never_opened_in_part(form):
    whole = PATH[form]
    last = whole.rindex("\n") if form in ("mtx", "hgr") else len(whole)
    for size in range(len(whole) // 2, last, 3):
        with pytest.raises(ReadError):
            read_path(form, whole[:size])
    with pytest.raises(ReadError, match=r"line \d+: the file is cut short"):
        read_path(form, whole[: last - 1])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a,b\nb,c\n",
        "graph,node\n1,2\n",
        "<a>\t<b>\n",
        "[1, 2]\n[2, 3]\n",
        "{a} {b}\n",
        "% sym\n1 2\n",
        "*a *b\n",
        "2 3\n1 2\n2 3 4\n",
        "3 9\n1 2 3 4\n2\n3 4\n",
        "#" * 60_000,
    ],
)
def test_a_table_is_left_alone(text):
    assert read(text, "edges.txt") is None


@pytest.mark.parametrize(
    "data",
    [
        '<?xml version="1.0"?><svg/>',
        '{"name": "x", "nodes": 3}',
        '[{"name": "x"}]',
        "{}",
        saved(np.savez, vectors=np.ones(3)),
        mat(title="words"),
    ],
)
def test_a_valid_file_of_something_else_is_refused(data):
    with pytest.raises(NoGraphError, match=r"^network .*\. [A-Z]"):
        read(data)


@pytest.mark.parametrize(
    ("name", "data", "says"),
    [
        ("a.net", "*Vertices 99000000000\n", "line 1: .* limit"),
        ("a.net", "*Vertices 40000000\n*Edges\n1 2\n", "line 1: .* limit"),
        ("a.hgr", "0 99000000000\n", "line 1: .* limit"),
        ("a", "%%MatrixMarket matrix array real general\n99000000 2\n", "line 2: .* limit"),
        ("a", "%%MatrixMarket matrix array real symmetric\n1900000 1900000\n", "cut short"),
        ("a", saved(sparse.save_npz, sparse.coo_array((10**9, 10**9))), "limit"),
        ("a", "graph [ " + "a [ " * 300, "nested more than 200"),
        ("a", "<graphml>" + "<a>" * 300, "nested more than 200"),
        ("a", '{"a":' * 100_000, "nested more than 200"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_file_past_a_limit_is_refused_at_once(name, data, says):
    with pytest.raises(ReadError, match=says):
        read(data, name)


def test_xml_entities_are_neither_expanded_nor_fetched(write):
    other = write("words", "other.txt").as_uri()
    body = graphml('<node id="a"><data key="k">&x;</data></node>')
    for doctype in (
        '[<!ENTITY x "words">]',
        f'[<!ENTITY x SYSTEM "{other}">]',
        f'SYSTEM "{other}"',
    ):
        with pytest.raises(ReadError, match="entities"):
            read(f"<!DOCTYPE graphml {doctype}>{body}")
    plain = read(f'<!DOCTYPE graphml SYSTEM "{other}">' + body.replace("&x;", "&lt;&#235;"))
    assert attributes(plain) == {"k": ["<ë"]}


WRITERS = {
    "graphml": lambda graph: "\n".join(networkx.generate_graphml(graph)),
    "gexf": lambda graph: "\n".join(networkx.generate_gexf(graph)),
    "gml": lambda graph: "\n".join(networkx.generate_gml(graph)),
    "node-link": lambda graph: json.dumps(networkx.node_link_data(graph, edges="links")),
    "adjacency": lambda graph: json.dumps(networkx.adjacency_data(graph)),
    "cytoscape": lambda graph: json.dumps(networkx.cytoscape_data(graph)),
}
NAMES = st.text("ab01ë网<&\"'[#.", min_size=1, max_size=3)


@pytest.mark.parametrize("form", WRITERS)
@seeded
@given(st.lists(st.tuples(NAMES, NAMES, st.floats(-1e9, 1e9)), max_size=6), st.booleans())
def test_what_networkx_writes_comes_back(form, links, directed):
    graph = networkx.DiGraph() if directed else networkx.Graph()
    graph.add_node("lone")
    graph.add_weighted_edges_from(links)
    parsed = read(WRITERS[form](graph))
    names = attributes(parsed)["label"] if form == "gml" else ids(parsed)
    named = dict(zip(ids(parsed), names, strict=True))
    found = type(graph)()
    found.add_nodes_from(names)
    found.add_weighted_edges_from((named[a], named[b], weight) for a, b, weight in edges(parsed))
    assert names == list(graph)
    assert networkx.utils.edges_equal(found.edges(data=True), graph.edges(data=True))
    assert set(column(parsed, "one_way")) <= {directed}


@pytest.mark.parametrize("form", ["graphml", "gml", "node-link"])
def test_a_long_file_reports_its_progress(form):
    graph = networkx.Graph((f"{node:0300}", f"{node + 1:0300}") for node in range(8000))
    fractions = []
    read_format(InputFile("long", WRITERS[form](graph).encode(), fractions.append), ReadOptions())
    assert fractions == sorted(fractions)
    assert 0 < fractions[-1] <= 1


def test_public_files_give_the_counts_of_their_manifest(shared):
    folders = ("graphml", "gexf", "gml", "pajek", "mtx", "mat", "json", "hif", "hgr")
    with (shared / "samples" / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in (row for row in rows if row["files"].split("/")[0] in folders):
        path = shared / "samples" / row["files"]
        if row["kind"] == "refuse":
            with pytest.raises(ReadError, match=path.name):
                nodeloom.read(path)
            continue
        expected = {"kind": row["kind"], "nodes": int(row["nodes"]), "edges": int(row["edges"])}
        expected |= {flag: row[flag] == "yes" for flag in ("directed", "weighted")}
        summary = nodeloom.read(path).summary()
        assert {name: summary[name] for name in expected} == expected, path.name
