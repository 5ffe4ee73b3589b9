"""RDF, DOT, METIS, Cytoscape's formats and the small text formats."""

import json

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import nodeloom
from graph_files import (
    OTHER_PATHS,
    PATH,
    PATH_EDGES,
    attributes,
    column,
    edges,
    ids,
    mat,
    notes,
    read,
    read_path,
)
from nodeloom.errors import ReadError, WeightError

seeded = settings(derandomize=True, deadline=None, max_examples=15)
W = "http://example.org/"
RDF_XML = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE rdf:RDF [<!ENTITY w "{W}">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:w="{W}">
<rdf:Description rdf:about="&w;ash"><w:shades rdf:resource="&w;elm"/>
<w:called xml:lang="fr">frêne . haut</w:called></rdf:Description></rdf:RDF>"""
SHADES, CALLED = f"<{W}ash> <{W}shades> <{W}elm>", f'<{W}ash> <{W}called> "frêne . haut"@fr'
RDF = {
    "N-Triples": f"# a comment\n{SHADES} .\n{CALLED}.\n{SHADES} .\n",
    "N-Quads": f"{SHADES} .\n{CALLED} <{W}g> .\n{SHADES} <{W}g> .\n",
    "Turtle": f'@prefix w: <{W}> .\nw:ash w:shades w:elm ;\n w:called "frêne . haut"@fr .',
    "TriG": f"PREFIX w: <{W}>\nw:g {{ {SHADES} . {CALLED} }}",
    "RDF/XML": RDF_XML,
    "JSON-LD": json.dumps(
        {
            "@context": {"@vocab": W},
            "@id": f"{W}ash",
            "shades": {"@id": f"{W}elm"},
            "called": {"@value": "frêne . haut", "@language": "fr"},
        }
    ),
}


def pairs(parsed):
    return [f"{source}{target}" for source, target, _ in edges(parsed)]


@pytest.mark.parametrize("name", OTHER_PATHS)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_format_is_recognised_by_its_content(name, encoding, line_end):
    parsed = read(OTHER_PATHS[name].replace("\n", line_end).encode(encoding), "path.txt")
    assert ids(parsed) == ["1", "2", "3", "4"]
    assert edges(parsed) == PATH_EDGES


@pytest.mark.parametrize("name", OTHER_PATHS)
def test_a_bad_weight_is_refused_unless_weights_are_off(name):
    bad = OTHER_PATHS[name].replace("2.5", '"heavy"' if "cx" in name else "heavy")
    with pytest.raises(WeightError, match="heavy"):
        read(bad, name)
    assert column(read(bad, name, weighted=False), "weight") == [1, 1]


@pytest.mark.parametrize("marker", ["NA", "NaN", "-"])
def test_a_missing_weight_is_1_in_every_format(marker):
    for name, text in (PATH | OTHER_PATHS).items():
        quoted = (
            f'"{marker}"' if name in ("json", "hif", "path.cx", "path.cx2", "path.dot") else marker
        )
        data = text.replace("2.5", quoted)
        data = data.replace("value", "weight") if name in ("gml", "json") else data
        parsed = read_path(name, data) if name in PATH else read(data, name)
        assert column(parsed, "weight") == [1, 1], name
        assert "missing weight" in notes(parsed), name


def test_a_missing_value_is_an_edge_in_a_sparse_matrix_and_none_in_a_full_one():
    matrix = np.array([[0, np.nan, 2], [np.nan, 0, 0], [2, 0, 0]])
    assert edges(read(mat(A=sparse.csc_array(matrix)))) == [("1", "2", 1), ("1", "3", 2)]
    assert edges(read(mat(A=matrix))) == [("1", "3", 2)]
    assert edges(read("dl n=2 data:\nNA 3\n3 NA")) == [("1", "2", 3)]
    assert pairs(read("%%MatrixMarket matrix array real general\n2 2\nNaN\n1\n0\n0")) == ["21"]


@pytest.mark.parametrize("syntax", RDF)
def test_every_syntax_of_rdf_gives_the_same_statements(syntax):
    parsed = read(RDF[syntax], "data.txt")
    assert sorted(parsed.links.frame["end0", "relation", "end1", "weight", "one_way"].rows()) == [
        (f"{W}ash", f"{W}called", '"frêne . haut"@fr', 1, True),
        (f"{W}ash", f"{W}shades", f"{W}elm", 1, True),
    ]


def test_rdf_has_stable_blank_nodes_relative_ids_and_names():
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    parsed = read(f'<a> <p> [ <p> _:x ] .\n<a> {label} "An \\"a\\""@en, "Ein a"@de .\n', "g.ttl")
    assert sorted(pairs(parsed))[:1] == ["_:g.ttl#1_:x"]
    assert (ids(parsed), attributes(parsed)) == (["a"], {"name": ['An "a"']})


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("a.ttl", f"@prefix w: <{W}> .\nw:a w:b x:c .\n", "line 2: .* x:"),
        ("a.nt", f"{SHADES} .\n<{W}a> <{W}b", "line 2"),
        ("a.rdf", RDF_XML[:-12], "cut short"),
        ("a.rdf", RDF_XML.replace("]>", '<!ENTITY v "&w;&w;">]>'), "entities"),
        ("a.rdf", RDF_XML.replace("]>", '<!ENTITY v SYSTEM "other.txt">]>'), "entities"),
        ("a.jsonld", '{"@context": "context.jsonld", "@id": "a"}', "does not fetch"),
        ("a.jsonld", '{"@graph":' * 300, "nested"),
        (
            "a.ttl",
            f"{SHADES} .\n<a> <b> " + "<<( <a> <b> " * 300 + "<c>" + " )>> #\n" * 300,
            "nested",
        ),
        ("a.dot", "digraph {\na -> b;\n", "cut short"),
        ("a.dot", 'digraph {\na -> "b;\n}', "cut short"),
        ("a.dot", "digraph {\na -> -> b }", 'line 2: .*"->"'),
        ("a.dot", "digraph " + "{" * 300, "nested"),
        ("a.metis", "4 3\n2\n1 3\n", "line 1: 3 edges"),
        ("a.graph", "5 9\n2 3 4 5\n1\n1", "line 1: 9 edges"),
        ("a.metis", "2 1\n3\n1\n", "line 2: .* from 1 to 2"),
        ("a.metis", "2 1 1\n2 5\n1\n", "line 3: .* no weight"),
        ("a.metis", "99000000000 1\n", "limit"),
        ("a", "p edge 4 3\ne 1 2\n", "cut short"),
        ("a", "p cnf 3 2\n1 -3 0\n2 3 0\n", "formula"),
        ("a", "dl n=3 data:\n0 1 1\n1 0 1\n", "6 values"),
        ("a", "dl n=2 format=edgelist1 labels embedded data:\na b\nb c", "3 labels for 2"),
        ("a", "dl n=2 format=blockmatrix data:\nrows 1", "blockmatrix"),
        ("a", "nodedef>name\na\nedgedef>node1,node2\na,b,c\n", "line 4: .* 3 values"),
        ("a", "LEDA.GRAPH\nvoid\nvoid\n-1\n2\n|{}|\n", "cut short"),
        ("a", "FN Index\nVR 1.0\nPT J\nAU Ash, A\n", "cut short"),
        ("a.cx", '[{"nodes": [3]}]', "not as CX"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_refused(name, text, says):
    with pytest.raises(ReadError, match=says):
        read(text, name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("digraph{a->b->c}", "ab bc"),
        ("digraph { a -> {b c} -> d; e, f -> a }", "ab ac bd cd ea fa"),
        ('digraph { a:p:n -> "b" + "c":s [x=y][z] rankdir=LR }', "abc"),
        ("digraph { subgraph s { a -> b } subgraph s { c } -> d }", "ab ad bd cd"),
        ("strict graph { a -- b; b -- a; a -- b }", "ab"),
        ('/* a -> c */ DiGraph "g" { // b -> c\n# c -> a\n"node" -> <<b>x</b>> }', "node<b>x</b>"),
        ("graph { -1.5 -- 2--3 }", "-1.52 23"),
    ],
)
def test_dot_gives_the_edges_that_graphviz_draws(text, expected):
    assert pairs(read(text)) == expected.split()


def test_dot_applies_defaults_to_what_follows_them_in_their_scope():
    parsed = read(
        r"""graph { a; node [kind=x, shape=box, label="\N"]; edge [weight=2]
        subgraph cluster_1 { node [kind=y]; edge [weight=3]; a -- b } c -- a; c [label="C"] }"""
    )
    assert edges(parsed) == [("a", "b", 3), ("c", "a", 2)]
    assert attributes(parsed) == {
        "cluster": ["cluster_1", "cluster_1", None],
        "kind": [None, "y", "x"],
        "label": [None, None, "C"],
    }


@seeded
@given(st.integers(2, 9), st.integers(0, 99), st.sampled_from(["0", "1", "010", "111 2"]))
def test_a_graph_written_as_metis_comes_back(n_nodes, seed, code):
    graph = networkx.gnp_random_graph(n_nodes, 0.4, seed)
    own, weight = {"010": "7 ", "111 2": "6 7 8 "}.get(code, ""), " 2" * (code[:3] in ("1", "111"))
    rows = [own + " ".join(f"{other + 1}{weight}" for other in graph[node]) for node in graph]
    text = "\n".join(["% a comment", f"{n_nodes} {len(graph.edges)} {code}", *rows])
    parsed = read(text, "a.metis")
    assert len(ids(parsed)) == n_nodes
    assert edges(parsed) == [(str(a + 1), str(b + 1), 2 if weight else 1) for a, b in graph.edges]
    assert attributes(parsed).get("weight") == (["7"] * n_nodes if own else None)
    assert len(edges(read(text, "a.metis", directed=True))) == 2 * len(graph.edges)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n=3 labels: a,b,c data:\n0 1 0 1\n0 1 0 1 0", "ab bc"),
        ("N=3 FORMAT = LOWERHALF DIAGONAL ABSENT DATA:\n1\n0 1", "21 32"),
        ("n 3 format uh data: 0 1 1 0 0 1", "12 13 33"),
        ("n=2 labels embedded data:\nb a\nA 1 0\nB 0 0", "AB"),
        ('n=3 format=nodelist1 labels embedded: data:\n"a b" c D\nd c', "a bc a bD Dc"),
        ("nr=1, nc=2 row labels: a column labels: a b data: 1 1", "row:acolumn:a row:acolumn:b"),
        ("nr=2 nc=2 format=edgelist2 data:\n1 1\n2 1 0", "row:1column:1"),
        ("n=2 labels: a a data: 0 1 1 0", "aa #2"),
    ],
)
def test_the_layouts_of_dl(text, expected):
    assert " ".join(pairs(read(f"DL {text}"))) == expected


def test_several_matrices_of_dl_are_relations():
    for data in ("data: 0 1 0 0  0 0 2 0", "format=el1 data:\n1 2\n!\n2 1 2"):
        parsed = read(f"dl n=2 nm=2 matrix labels: likes helps {data}")
        assert edges(parsed) == [("1", "2", 1), ("2", "1", 2)]
        assert column(parsed, "relation") == ["likes", "helps"]


def test_cx_and_xgmml_keep_names_relations_and_lists():
    for name in ("path.cx", "path.cx2", "path.xgmml"):
        parsed = read(OTHER_PATHS[name])
        assert attributes(parsed)["name"] == ["Zoë", None, None, None]
        assert attributes(parsed)["tags"] == [["x", "y"], [], [], []]
        assert column(parsed, "relation") == ["binds", None]


def test_obo_links_terms_to_their_parents_and_skips_the_obsolete():
    parsed = read(
        "format-version: 1.2\n\n[Term]\nid: W:1\nname: tree\n\n[Term]\nid: W:2\nis_a: W:1 ! tree\n"
        'is_a: W:1 {source="x"}\nrelationship: part_of W:3 ! wood\n\n[Term]\nid: W:4\n'
        "is_obsolete: true\n\n[Typedef]\nid: part_of\nis_a: overlaps\n"
    )
    assert (ids(parsed), pairs(parsed)) == (["W:1", "W:2"], ["W:2W:1", "W:2W:3"])
    assert column(parsed, "relation") == ["is_a", "part_of"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a", "FN X\nVR 1.0\nPT J\nAU A\n   B\nTI On\n   MOSS too\nER\n\nPT J\nAU B\n   C\nER\nEF"),
        ("a", "TY  - JOUR\nAU  - A\nAU  - B\nED  - D\nER  - \nTY  - BOOK\nA1  - B\nA1  - C\nER  -"),
        ("a", "PMID- 1\nFAU - Ash\nAU  - A\nPT  - x\nAU  - B\n\nPMID- 2\nAU  - B\nAU  - C\n"),
        ("a.gmt", "one\tsome genes\tA\tB\ntwo\t\tB\tC\t\n"),
    ],
)
def test_records_and_gene_sets_are_hyperedges(name, text):
    assert edges(read(text, name)) == [("A", "B", 1), ("B", "C", 1)]


def test_tgf_and_lgl_are_recognised_without_their_suffix():
    assert edges(read("1 Ann Lee\n2 Bob\n#\n1 2 5\n")) == [("1", "2", 1)]
    assert edges(read("# a\nb 2\nc\n# b\nc 3\n# c\n")) == [
        ("a", "b", 2),
        ("a", "c", 1),
        ("b", "c", 3),
    ]


def test_the_json_graph_format_is_directed_unless_it_says_otherwise():
    graph = {"nodes": {"a": {}, "b": {}}, "edges": [{"source": "a", "target": "b"}]}
    for document, one_way in (
        ({"graph": graph}, True),
        ({"graphs": [graph]}, True),
        ({"graph": graph | {"directed": False}}, False),
        (graph, None),
    ):
        assert column(read(json.dumps(document)), "one_way") == [one_way]
    hyper = {"nodes": graph["nodes"], "hyperedges": [{"source": ["a"], "target": ["b", "c"]}]}
    assert edges(read(json.dumps({"graph": hyper}))) == [("a", "b", "c", 1)]


@pytest.mark.parametrize(
    "nodes",
    [
        [{"key": "a", "attributes": {"id": "b"}}, {"key": "b", "attributes": {"id": "a"}}],
        [{"id": "b1", "name": "a"}, {"id": "a1", "name": "b"}],
    ],
)
def test_json_nodes_are_identified_by_the_key_that_the_links_use(nodes):
    parsed = read(json.dumps({"nodes": nodes, "edges": [{"source": "a", "target": "b"}]}))
    assert ids(parsed) == ["a", "b"]
    assert attributes(parsed)["id"][0][0] == "b"


def test_json_of_ids_or_of_records_is_a_table():
    assert read('{"a": [1, 2], "b": [3]}').header == ("id", "values")
    assert read('[{"user": 1, "item": 2}, {"user": 1, "item": 3}]').header == ("user", "item")


def test_matrix_market_may_be_unsigned_and_have_its_sizes_in_a_comment():
    parsed = read("%%MatrixMarket matrix coordinate unsigned-integer general\n%4 4 2\n2 1 5\n3 2 1")
    assert (len(ids(parsed)), edges(parsed)) == (4, [("2", "1", 5), ("3", "2", 1)])


def test_minus_one_in_a_label_matrix_is_no_member(write):
    path = write(mat(A=1 - np.eye(3), group=np.array([[1, -1], [-1, 1], [1, np.nan]])), "a.mat")
    assert nodeloom.read(path).nodes.attributes["group"].tolist() == ["1", "2", "1"]


def test_a_backslash_in_gml_may_escape_a_quote_or_end_a_string():
    parsed = read('graph [\nnode [ id 1 label "a \\"b\\" c" ]\nnode [ id 2 label "C:\\" ]\n]')
    assert attributes(parsed) == {"label": ['a "b" c', "C:\\"]}
