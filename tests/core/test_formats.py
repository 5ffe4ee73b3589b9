import csv
import io
import json
import random
import struct
import subprocess
import sys
from fractions import Fraction

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io as scipy_io
from scipy import sparse

import nodeloom
from nodeloom.errors import ReadError, WeightError
from nodeloom.readers.assemble import assemble
from nodeloom.readers.file import File
from nodeloom.readers.formats.faults import NoGraphError
from nodeloom.readers.formats.matrix import matrix_contents
from nodeloom.readers.formats.networkx_graph import graph_contents
from nodeloom.readers.formats.registry import read_format
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import JOIN, MemberRows

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def read(data, name="network", **options):
    data = data.encode() if isinstance(data, str) else data
    return read_format(File(name, data), ReadOptions(**options))


def edges(contents):
    """List the rows as (end, ..., weight), with a typed key as TYPE:ID."""
    frame = contents.links.frame
    if isinstance(contents.links, MemberRows):
        return [(*members, weight) for members, weight in frame["members", "weight"].rows()]
    rows = frame["end0", "end1", "weight"].rows()
    return [(a.replace(JOIN, ":"), b.replace(JOIN, ":"), weight) for a, b, weight in rows]


def column(contents, name):
    return contents.links.frame[name].to_list()


def attributes(contents):
    return contents.nodes.attributes.to_dict(as_series=False)


def ids(contents):
    return contents.nodes.ids.to_list()


def notes(contents):
    return " ".join(contents.notes)


def graphml(body, keys="", direction="undirected"):
    return f'<graphml>{keys}\n<graph edgedefault="{direction}">\n{body}\n</graph></graphml>'


def saved(save, *arguments, **keywords):
    stream = io.BytesIO()
    save(stream, *arguments, **keywords)
    return stream.getvalue()


def mat(compressed=True, **variables):
    return saved(scipy_io.savemat, variables, do_compression=compressed)


# A path 1 - 2 - 3 with the weights 2.5 and 1, and a lone node 4. Node 1 is called Zoë.
PATH = {
    "graphml": """<?xml version="1.0"?>
<!-- a comment -->
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="edge" attr.name="Weight"/><key id="d1" for="node" attr.name="label"/>
<graph edgedefault="undirected">
<node id="1"><data key="d1">Zoë</data></node><node id="2"/><node id="3"/><node id="4"/>
<edge source="1" target="2"><data key="d0"> 2.5 </data></edge>
<edge source="2" target="3"/>
</graph></graphml>""",
    "gexf": """<g:gexf xmlns:g="http:///www.gexf.net/1.3"><g:graph><g:nodes>
<g:node id="1" label="Zoë"><viz:size value="3"/></g:node><g:node id="2"/><g:node id="3"/>
<g:node id="4"/></g:nodes><g:edges>
<g:edge source="1" target="2" weight="2.5"/><g:edge source="2" target="3"/>
</g:edges></g:graph></g:gexf>""",
    "gml": """# a comment
Creator "graph [ of somebody"
Graph
[ node [ id 1 label "Zoë" graphics [ x 1 ] ] node [ id 2 ] node [ ID 3 ] # another
node[id 4]
edge [ source 1 target 2 value 2.5 ] edge [ target 3 source 2 ] ]""",
    "pajek": """Some words
% a comment
*VERTICES 4
1 "Zoë" 0.1 0.2
*Arcs
*edges
1 2 2.5 c Red

2\t3 c Blue""",
    "mtx": """%%MatrixMarket MATRIX coordinate real symmetric
% by Zoë
4 4 2
1 2 2.5
% a comment
2 3 1e0""",
    "json": """{"nodes": [{"id": 1, "label": "Zoë"}, {"id": 2}, {"id": 3}, {"id": 4}],
"links": [{"source": 1, "target": 2, "value": 2.5},
{"source": 2.0, "target": "3"}]}""",
    "hif": """{"nodes": [{"node": 1, "attrs": {"label": "Zoë"}}, {"node": 2}, {"node": 3},
{"node": 4}], "edges": [{"edge": "a", "weight": 2.5}], "incidences": [{"edge": "a", "node": 1},
{"edge": "b", "node": 2}, {"edge": "a", "node": 2}, {"edge": "b", "node": 3}]}""",
    "hgr": "% by Zoë\n2 4 1\n2.5 1 2 \n% a comment\n1 2 3",
}
PATH_EDGES = [("1", "2", 2.5), ("2", "3", 1)]
PATH_MATRIX = np.array([[0, 2.5, 0, 0], [2.5, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]])


def read_path(form, data=None, **options):
    return read(data or PATH[form], "path.HGR" if form == "hgr" else "path.txt", **options)


@pytest.mark.parametrize("form", PATH)
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_a_format_is_recognised_and_read_however_it_was_saved(form, encoding, line_end):
    contents = read_path(form, f"\n{PATH[form]}\n".replace("\n", line_end).encode(encoding))
    assert ids(contents) == ["1", "2", "3", "4"]
    assert edges(contents) == PATH_EDGES
    if form not in ("mtx", "hgr"):
        assert attributes(contents)["label"] == ["Zoë", None, None, None]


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
        "<http://a> <http://b> <http://c> .\n",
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


def test_recognising_a_table_imports_no_reader():
    code = (
        "import sys; from nodeloom.readers.formats import registry as r;"
        "r.read_format(r.File('a.csv', b'a,b'), r.ReadOptions());"
        "print([name for name in sys.modules if name.endswith(('.gml', 'jsonschema_rs', 'py.io'))])"
    )
    code = f"import sys; sys.path = {sys.path!r}; {code}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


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
def test_a_sound_file_of_something_else_is_refused(data):
    with pytest.raises(NoGraphError, match=r"^network .*\. [A-Z]"):
        read(data)


@pytest.mark.parametrize(
    ("name", "data", "says"),
    [
        ("a.net", "*Vertices 99000000000\n", "line 1: .* limit"),
        ("a.hgr", "0 99000000000\n", "line 1: .* limit"),
        ("a", "%%MatrixMarket matrix array real general\n99000000 2\n", "line 2: .* limit"),
        ("a", "%%MatrixMarket matrix array real symmetric\n9000000 9000000\n", "cut short"),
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


@pytest.mark.parametrize(
    "data", [mat(A=PATH_MATRIX), saved(sparse.save_npz, sparse.eye(9).tocsr())]
)
def test_packed_arrays_keep_to_the_limit_on_size(monkeypatch, data):
    monkeypatch.setattr("nodeloom.readers.formats.faults.MOST_BYTES", 100)
    with pytest.raises(ReadError, match="unpacks to more"):
        read(data)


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


def test_graphml_applies_defaults_and_each_edges_own_direction():
    keys = """<key id="w" for="edge" attr.name="weight"><default>3</default></key>
        <key id="c" for="all" attr.name="colour"><default>red</default></key>
        <key id="k" for="edge" attr.name="cost"/>"""
    body = """<data key="c">of the graph</data><node id="a"/>
        <node id="b"><data key="c">blue</data></node>
        <edge source="a" target="b"><data key="k">7</data></edge>
        <edge source="b" target="c" directed="true"><data key="w">2</data></edge>"""
    contents = read(graphml(body, keys))
    assert edges(contents) == [("a", "b", 3), ("b", "c", 2)]
    assert column(contents, "one_way") == [False, True]
    assert attributes(contents) == {"colour": ["red", "blue"]}
    assert "1 edge to a node that is not declared: the node is added (line 8)" in notes(contents)
    assert "2 edge attributes left out (cost, colour)" in notes(contents)
    assert column(read(graphml(body, keys), weight_column="COST"), "weight") == [7, 1]


def test_graphml_takes_tinkerpops_labels_as_types():
    body = """<node id="1"><data key="labelV">person</data><data key="type">x</data></node>
        <node id="2"><data key="labelV">tool</data></node>
        <edge source="1" target="2"><data key="labelE">made</data></edge>"""
    contents = read(graphml(body))
    assert edges(contents) == [("person:1", "tool:2", 1)]
    assert column(contents, "relation") == ["made"]
    assert attributes(contents) == {"type": ["person", "tool"], "own type": ["x", None]}


def test_graphml_flattens_yeds_groups_and_keeps_their_labels():
    def drawn(text):
        label = f"<y:NodeLabel>{text}<y:LabelModel> </y:LabelModel></y:NodeLabel>"
        return f'<data key="d"><y:ShapeNode>{label}{label}</y:ShapeNode></data>'

    body = f"""<node id="g">{drawn("Group")}<graph><node id="g::a">{drawn("Ann")}</node></graph>
        </node><edge source="g" target="g::a"/></graph><graph><node id="other"/>"""
    contents = read(graphml(body, '<key id="d" for="node" yfiles.type="nodegraphics"/>'))
    assert (ids(contents), attributes(contents)) == (["g", "g::a"], {"label": ["Group", "Ann"]})
    assert "1 graph after the first skipped (line 4)" in notes(contents)


def test_graphml_with_a_hyperedge_is_a_hypergraph():
    ends = "".join(f'<endpoint node="{node}"/>' for node in "abca")
    body = f'<hyperedge><data key="weight">2</data>{ends}</hyperedge><edge source="a" target="d"/>'
    assert edges(read(graphml(body))) == [("a", "b", "c", 2), ("a", "d", 1)]


def test_gexf_keeps_lists_defaults_and_kinds():
    contents = read("""<gexf><graph defaultedgetype="directed"><attributes class="node">
        <attribute id="0" title="tags" type="liststring"/>
        <attribute id="1" title="age"><default>9</default></attribute></attributes>
        <attributes class="edge"><attribute id="0" title="weight"/></attributes><nodes>
        <node id="7.0"><attvalues><attvalue for="0" value="a|b"/></attvalues></node>
        <node id="8"><attvalues><attvalue for="0" value='[c, "d, e"]'/>
        <attvalue for="1" value="1" end="3"/><attvalue for="1" value="2"/></attvalues></node>
        </nodes><edges><edge source="7.0" target="8" kind="likes" type="mutual"/>
        <edge source="8" target="8"><attvalues><attvalue for="0" value="4"/></attvalues></edge>
        </edges></graph></gexf>""")
    assert attributes(contents) == {"tags": [["a", "b"], ["c", "d, e"]], "age": ["9", "2"]}
    assert edges(contents) == [("7.0", "8", 1), ("8", "8", 4)]
    assert column(contents, "one_way") == [False, True]
    assert column(contents, "relation") == ["likes", None]
    assert "1 value replaced by a later one of the same attribute (line 7)" in notes(contents)


def test_gml_tells_nodes_apart_by_id_and_keeps_their_values():
    contents = read("""graph [
        node [ id 1 label "R&D &amp; ]#" tag "a" tag "b" home [ town "Ayr" ] ]
        node [ id 2 label "R&D &amp; ]#" ] node [ id 2 ]
        edge [ source 1 target 2 value "friend" ] directed 1 ]""")
    assert attributes(contents) == {
        "label": ["R&D & ]#", "R&D & ]#", None],
        "tag": [["a", "b"], [], []],
        "home.town": ["Ayr", None, None],
    }
    assert (edges(contents), column(contents, "one_way")) == ([("1", "2", 1)], [True])
    assert "1 node with the id of an earlier one merged (line 3)" in notes(contents)


def test_pajek_reads_lists_matrices_and_relations():
    contents = read(
        '*Vertices 3\n*Arcslist :1 "likes"\n1 2 -3\n2\n*Edges\n1: 3 2 -4\n'
        '*Matrix :2 "owes"\n0 0 0\n5 0 0\n0 0 0.0\n'
    )
    assert edges(contents) == [("1", "2", 1), ("1", "3", 1), ("3", "2", -4), ("2", "1", 5)]
    assert column(contents, "one_way") == [True, True, False, True]
    assert column(contents, "relation") == ["likes", "likes", "likes", "owes"]


def test_pajek_reads_two_modes_and_a_projects_partitions():
    contents = read(
        "*Network a\n*Vertices 3 1\n2 same\n3 same\n*Matrix\n0 2\n*Partition club\n*Vertices 3\n"
        "1\n1\n2\n*Network b\n*Vertices 2\n*Edges\n1 2\n"
    )
    assert edges(contents) == [("mode 1:1", "mode 2:3", 2)]
    assert attributes(contents) == {
        "type": ["mode 1", "mode 2", "mode 2"],
        "label": [None, "same", "same"],
        "club": ["1", "1", "2"],
    }
    assert "1 section outside the first network skipped (line 12)" in notes(contents)


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("a", graphml("<node/>"), "line 3: node 1 has no id"),
        ("a", graphml('<edge source="a"/>'), "line 3: edge 1 has no target"),
        ("a", graphml('<node id="a&b"/>'), "line 3: the XML is broken"),
        ("a", "graph [\nnode [ id ]\n]", 'line 2: "id" is no key with a value'),
        ("a.gml", "a b", "no list that starts with graph"),
        ("a", "*Vertices 2\n*Edges\n1 3\n", 'line 3: "3" is not a node'),
        ("a", "*Vertices 2\n*Edges\n0 1\n", "line 3: .* Count from 1"),
        ("a", "*Vertices 2\n*Edges\n1\n", "line 3: a node's number is missing"),
        ("a", "*Vertices 2\n*Links\n1 2\n", "line 2: .* no section"),
        ("a", "*Vertices 2\n*Matrix\n1 2\n", "line 3: the matrix has 2 values"),
        ("a", '*Vertices 2\n1 "a"\n', "line 2: the file is cut short"),
        ("a", "%%MatrixMarket vector\n", "line 1: the banner"),
        ("a", "%%MatrixMarket matrix coordinate real general\n1 1 0\n1 1 1", "line 3: there are 1"),
        (
            "a",
            "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n1 2",
            "line 4: .*value",
        ),
        ("a", "%%MatrixMarket matrix coordinate complex general\n1 1 0\n", "complex"),
        ("a.hgr", "1 2 5\n1 2\n", "line 1: the code is 5"),
        ("a.hgr", "1 2\n1 2\n2\n", "line 3: there are more lines"),
        ("a", '{"nodes": [],\n"links": [,]}', "line 2: the JSON is broken"),
        ("a", '{"links": [{"source": 1, "target": 2, "weight": NaN}]}', "is not a number"),
        ("a", '{"incidences": [{"edge": 1}]}', 'incidences, item 1: "node" is a required'),
        ("a", '{"incidences": [], "nodes": [{"node": 1.5}]}', "not valid HIF"),
        ("a", '{"incidences": [], "extra": 1}', "not valid HIF"),
        ("a", "MATLAB 7.3 MAT-file", "-v7"),
    ],
)
def test_a_fault_is_named_with_its_place(name, text, says):
    with pytest.raises(ReadError, match=f"^{name}.*{says}"):
        read(text, name)


@pytest.mark.parametrize("layout", [np.array, sparse.coo_array])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrix_market_agrees_with_scipy(layout, symmetry):
    lower = np.tril(np.random.default_rng(0).integers(0, 3, (5, 5)))
    matrix = {"general": lower, "symmetric": lower + lower.T, "skew-symmetric": lower - lower.T}
    data = saved(scipy_io.mmwrite, layout(matrix[symmetry]), symmetry=symmetry)
    found = np.zeros((5, 5))
    for row, across, weight in edges(read(data, directed=True)):
        found[int(row) - 1, int(across) - 1] += weight
    assert np.array_equal(found, matrix[symmetry])
    assert set(column(read(data), "one_way")) == {symmetry != "symmetric"}


def test_a_matrix_market_file_without_a_banner_needs_exact_sizes():
    contents = read("% a comment\n4 4 2\n1 2\n2 3\n", "a.mtx")
    assert (len(ids(contents)), edges(contents)) == (4, [("1", "2", 1), ("2", "3", 1)])
    assert column(contents, "one_way") == [None, None]
    assert read("4 4 7\n1 2 1\n", "a.mtx") is None


def test_a_matrix_market_file_that_is_not_square_has_two_modes():
    contents = read("%MatrixMarket matrix coordinate integer general\n1 2 2\n1 1 3\n1 2 0\n")
    assert edges(contents) == [("row:1", "column:1", 3)]
    assert attributes(contents) == {"type": ["row", "column", "column"]}
    assert "1 entry of 0 skipped (line 4)" in notes(contents)


@pytest.mark.parametrize(
    "layout",
    [
        np.array,
        lambda matrix: matrix.astype(">f2"),
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.lil_array,
        sparse.dok_array,
        sparse.dia_array,
        sparse.bsr_array,
    ],
)
def test_a_symmetric_matrix_gives_each_edge_once(layout):
    contents = matrix_contents(layout(PATH_MATRIX), "matrix", ReadOptions())
    assert (ids(contents), contents.notes) == (["0", "1", "2", "3"], ())
    assert edges(contents) == [("0", "1", 2.5), ("1", "2", 1)]
    directed = matrix_contents(layout(PATH_MATRIX), "matrix", ReadOptions(directed=True))
    assert len(edges(directed)) == 4


def test_a_doubtful_matrix_is_noted_or_refused():
    options = ReadOptions()
    assert "not symmetric" in notes(matrix_contents(np.triu(PATH_MATRIX), "matrix", options))
    with pytest.raises(WeightError, match="row 0, column 1"):
        matrix_contents(np.array([[0, np.nan], [0, 0]]), "matrix", options)
    with pytest.raises(ReadError, match="may list edges"):
        matrix_contents(np.array([[0, 1], [1, 2], [2, 3], [3, 0]]), "matrix", options)
    with pytest.raises(ReadError, match="real numbers"):
        matrix_contents(np.array([["a", "b"]]), "matrix", options)


def test_npz_holds_a_sparse_matrix_and_is_never_unpickled():
    assert len(edges(read(saved(sparse.save_npz, sparse.csr_array(PATH_MATRIX))))) == 2
    parts = {"format": "csr", "shape": (2, 2), "indptr": [0, 1, 1]}
    with pytest.raises(ReadError, match="allow_pickle"):
        read(saved(np.savez, data=np.array([{}]), indices=[0], **parts))
    with pytest.raises(ReadError, match="damaged"):
        read(saved(np.savez, data=[1], indices=[10**8], **parts))


@pytest.mark.parametrize("compressed", [True, False])
def test_matlab_finds_the_network_among_other_variables(compressed):
    data = mat(
        compressed,
        features=np.ones((4, 30)),
        distances=np.ones((4, 4)),
        network=sparse.csc_array(PATH_MATRIX),
        group=sparse.csc_array([[1, 1], [0, 1], [0, 0], [1, 0]]),
        names=np.array(["Zoë", "b", "c", "d"], object),
        age=np.array([1, 2, np.nan, 4.5]),
    )
    contents = read(data)
    assert (edges(contents), contents.nodes.label) == (PATH_EDGES, "group")
    assert attributes(contents) == {
        "group": [["1", "2"], ["2"], [], ["1"]],
        "names": ["Zoë", "b", "c", "d"],
        "age": ["1", "2", None, "4.5"],
    }
    assert '"network"; 2 other variables skipped (features, distances)' in notes(contents)
    assert len(edges(read(data, weight_column="distances"))) == 10


def test_matlab_looks_inside_a_struct_and_skips_objects():
    thing = scipy_io.matlab.MatlabObject(np.zeros((1, 1), [("size", object)]), "thing")
    contents = read(mat(Problem={"title": "a path", "A": sparse.csc_array(PATH_MATRIX)}, it=thing))
    assert edges(contents) == PATH_EDGES
    assert "2 other variables skipped" in notes(contents)


def test_matlab_refuses_a_value_type_that_scipy_would_crash_on():
    data = mat(False, A=PATH_MATRIX).replace(
        struct.pack("<II", 9, 128), struct.pack("<II", 99, 128)
    )
    with pytest.raises(ReadError, match="damaged"):
        read(data)


AB = {"source": "a", "target": "b", "weight": 2}


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": ["a", "b"], "edges": [AB]},
        {"nodes": [{"name": "a"}, {"name": "b"}], "links": [AB]},
        {"nodes": [{"name": "a"}, {"name": "b"}], "links": [AB | {"source": 0, "target": 1}]},
        {"nodes": [{"id": "b"}, {"id": "a"}], "links": [AB | {"source": 1, "target": 0}]},
        {"nodes": [{"id": "a"}, {"id": "b"}], "links": [AB | {"source": {"id": "a", "x": 1}}]},
        {"nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"from": "a", "to": "b", "value": 2}]},
        {"nodes": [{"key": "a"}, {"key": "b"}], "edges": [{"attributes": AB}]},
        {"graph": {"nodes": {"a": {}, "b": {}}, "edges": [AB]}},
        {"elements": [{"data": {"id": "a"}}, {"data": AB}]},
        {"edges": [["a", "b", {"weight": 2}]]},
        [AB],
    ],
)
def test_json_dialects_give_the_same_edge(document):
    contents = read(json.dumps(document))
    assert (edges(contents), column(contents, "one_way")) == ([("a", "b", 2)], [None])


def test_json_links_are_ids_where_ids_fit_and_else_positions():
    def path(first, second):
        link = {"source": 0, "target": 1}
        return read(json.dumps({"nodes": [{"id": first}, {"id": second}], "links": [link]}))

    assert (edges(path(1, 0)), path(1, 0).notes) == ([("0", "1", 1)], ())
    assert edges(path(1, 2)) == [("1", "2", 1)]
    assert "positions" in notes(path(1, 2))


def test_very_many_rare_attributes_do_not_take_quadratic_memory(monkeypatch):
    monkeypatch.setattr("nodeloom.readers.formats.attributes._FREE_CELLS", 0)
    nodes = [{"id": node, f"only {node}": 1, "club": "a"} for node in range(100)]
    contents = read(json.dumps({"nodes": nodes, "links": []}))
    assert "club" in attributes(contents)
    assert "61 rare node attributes left out" in notes(contents)


def test_hif_keeps_direction_and_notes_the_weights_of_members():
    incidences = [{"edge": 1, "node": "a", "direction": "head", "weight": -2}] * 2
    incidences += [{"edge": "1", "node": 7.0}]
    contents = read(json.dumps({"network-type": "directed", "incidences": incidences}))
    assert edges(contents) == [("a", 1), ("7", 1)]
    assert (contents.links.directed, contents.links.weighted) == (True, True)
    assert "2 of them negative" in notes(contents)
    empty = read('{"incidences": []}')
    assert (ids(empty), edges(empty)) == ([], [])


def test_hmetis_keeps_node_weights_and_is_known_by_exact_counts():
    contents = read("2 4 10\n1 2 3 4\n2 4\n5\n6\n7\n8\n", "circuit.txt")
    assert edges(contents) == [("1", "2", "3", "4", 1), ("2", "4", 1)]
    assert attributes(contents) == {"weight": ["5", "6", "7", "8"]}
    assert "read as hMETIS" in notes(contents)


def test_a_networkx_graph_keeps_its_order_weights_and_attributes():
    graph = networkx.MultiDiGraph()
    graph.add_nodes_from([("lone", {"tags": ["a", "b"]}), (2, {"place": (0.5, 0.5)})])
    graph.add_edges_from([(2, 1, {"weight": Fraction(1, 2)}), (2, 1, {"value": 3})])
    contents = graph_contents(graph, ReadOptions())
    assert (ids(contents), column(contents, "one_way")) == (["lone", "2", "1"], [True, True])
    assert edges(contents) == [("2", "1", 0.5), ("2", "1", 1)]
    assert attributes(contents) == {
        "tags": [["a", "b"], [], []],
        "place": [None, "(0.5, 0.5)", None],
    }
    assert column(graph_contents(graph, ReadOptions(weight_column="value")), "weight") == [1, 3]
    with pytest.raises(ReadError, match="Several nodes"):
        graph_contents(networkx.Graph([(1, "1")]), ReadOptions())
    with pytest.raises(ReadError, match="no direction"):
        graph_contents(networkx.Graph(), ReadOptions(directed=True))
    with pytest.raises(WeightError, match=r'"1" to "2".*heavy'):
        graph_contents(networkx.Graph([(1, 2, {"weight": "heavy"})]), ReadOptions())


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
    contents = read(WRITERS[form](graph))
    names = attributes(contents)["label"] if form == "gml" else ids(contents)
    named = dict(zip(ids(contents), names, strict=True))
    found = type(graph)()
    found.add_nodes_from(names)
    found.add_weighted_edges_from((named[a], named[b], weight) for a, b, weight in edges(contents))
    assert names == list(graph)
    assert networkx.utils.edges_equal(found.edges(data=True), graph.edges(data=True))
    assert set(column(contents, "one_way")) <= {directed}


SOUND = {form: text.encode() for form, text in PATH.items()} | {
    "mat": mat(False, A=sparse.csc_array(PATH_MATRIX), b={"c": np.array([*"abcd"], object)}),
    "packed mat": mat(A=PATH_MATRIX, group=np.eye(4, 2)),
    "npz": saved(sparse.save_npz, sparse.csr_array(PATH_MATRIX), compressed=False),
}


def damaged(data, rng):
    start = rng.randrange(len(data))
    stop = start + rng.choice([0, 1, 1, 1, 4, 30])
    other = rng.randrange(len(data))
    junk = [b"", b"0", b"-1", b"\n", b'"', b"[]", b"{}", b"null", b" ", data[other : other + 20]]
    patch = rng.randbytes(stop - start) if rng.random() < 0.4 else rng.choice(junk)
    return data[:start] + patch + data[stop:]


@pytest.mark.parametrize("form", SOUND)
def test_a_damaged_file_is_read_or_refused_with_its_name(form):
    rng, refusals = random.Random(0), []
    for _ in range(100):
        try:
            if contents := read_path(form, damaged(SOUND[form], rng)):
                assert assemble([contents], [], ReadOptions()).n_nodes >= len(set(ids(contents)))
        except ReadError as error:
            refusals.append(str(error))
    assert refusals
    assert all(message.startswith("path.") for message in refusals)


@pytest.mark.parametrize("form", ["graphml", "gml", "node-link"])
def test_a_long_file_reports_its_progress(form):
    graph = networkx.Graph((f"{node:0300}", f"{node + 1:0300}") for node in range(8000))
    shares = []
    read_format(File("long", WRITERS[form](graph).encode(), shares.append), ReadOptions())
    assert shares == sorted(shares)
    assert 0 < shares[-1] <= 1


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
