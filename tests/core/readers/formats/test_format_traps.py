"""What each graph format keeps, and the traps in its real files."""

import json
import struct
from fractions import Fraction

import networkx
import numpy as np
import pytest
from scipy import io as scipy_io
from scipy import sparse

from graph_files import (
    PATH,
    PATH_EDGES,
    PATH_MATRIX,
    attributes,
    column,
    edges,
    graphml,
    ids,
    mat,
    notes,
    read,
    saved,
)
from nodeloom.errors import ReadError, WeightError
from nodeloom.readers.checks import Source
from nodeloom.readers.formats.matrix import read_adjacency_matrix
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.read import read_networkx


def test_graphml_applies_defaults_and_each_edges_own_direction():
    keys = """<key id="w" for="edge" attr.name="weight"><default>3</default></key>
        <key id="c" for="all" attr.name="colour"><default>red</default></key>
        <key id="k" for="edge" attr.name="cost"/>"""
    body = """<data key="c">of the graph</data><node id="a"/>
        <node id="b"><data key="c">blue</data></node>
        <edge source="a" target="b"><data key="k">7</data></edge>
        <edge source="b" target="c" directed="true"><data key="w">2</data></edge>"""
    parsed = read(graphml(body, keys))
    assert edges(parsed) == [("a", "b", 3), ("b", "c", 2)]
    assert column(parsed, "one_way") == [False, True]
    assert attributes(parsed) == {"colour": ["red", "blue"]}
    assert "1 edge to a node that is not declared: the node is added (line 8)" in notes(parsed)
    assert "2 edge attributes left out (cost, colour)" in notes(parsed)
    assert column(read(graphml(body, keys), weight_column="COST"), "weight") == [7, 1]


def test_graphml_takes_tinkerpops_labels_as_types():
    body = """<node id="1"><data key="labelV">person</data><data key="type">x</data></node>
        <node id="2"><data key="labelV">tool</data></node>
        <edge source="1" target="2"><data key="labelE">made</data></edge>"""
    parsed = read(graphml(body))
    assert edges(parsed) == [("person:1", "tool:2", 1)]
    assert column(parsed, "relation") == ["made"]
    assert attributes(parsed) == {"type": ["person", "tool"], "own type": ["x", None]}


def test_graphml_flattens_yeds_groups_and_keeps_their_labels():
    def drawn(text):
        label = f"<y:NodeLabel>{text}<y:LabelModel> </y:LabelModel></y:NodeLabel>"
        return f'<data key="d"><y:ShapeNode>{label}{label}</y:ShapeNode></data>'

    body = f"""<node id="g">{drawn("Group")}<graph><node id="g::a">{drawn("Ann")}</node></graph>
        </node><edge source="g" target="g::a"/></graph><graph><node id="other"/>"""
    parsed = read(graphml(body, '<key id="d" for="node" yfiles.type="nodegraphics"/>'))
    assert (ids(parsed), attributes(parsed)) == (["g", "g::a"], {"label": ["Group", "Ann"]})
    assert "1 graph after the first skipped (line 4)" in notes(parsed)


def test_graphml_with_a_hyperedge_is_a_hypergraph():
    ends = "".join(f'<endpoint node="{node}"/>' for node in "abca")
    body = f'<hyperedge><data key="weight">2</data>{ends}</hyperedge><edge source="a" target="d"/>'
    assert edges(read(graphml(body))) == [("a", "b", "c", 2), ("a", "d", 1)]


def test_gexf_keeps_lists_defaults_and_kinds():
    parsed = read("""<gexf><graph defaultedgetype="directed"><attributes class="node">
        <attribute id="0" title="tags" type="liststring"/>
        <attribute id="1" title="age"><default>9</default></attribute></attributes>
        <attributes class="edge"><attribute id="0" title="weight"/></attributes><nodes>
        <node id="7.0"><attvalues><attvalue for="0" value="a|b"/></attvalues></node>
        <node id="8"><attvalues><attvalue for="0" value='[c, "d, e"]'/>
        <attvalue for="1" value="1" end="3"/><attvalue for="1" value="2"/></attvalues></node>
        </nodes><edges><edge source="7.0" target="8" kind="likes" type="mutual"/>
        <edge source="8" target="8"><attvalues><attvalue for="0" value="4"/></attvalues></edge>
        </edges></graph></gexf>""")
    assert attributes(parsed) == {"tags": [["a", "b"], ["c", "d, e"]], "age": ["9", "2"]}
    assert edges(parsed) == [("7.0", "8", 1), ("8", "8", 4)]
    assert column(parsed, "one_way") == [False, True]
    assert column(parsed, "relation") == ["likes", None]
    assert "1 value replaced by a later one of the same attribute (line 7)" in notes(parsed)


def test_gml_tells_nodes_apart_by_id_and_keeps_their_values():
    parsed = read("""graph [
        node [ id 1 label "R&D &amp; ]#" tag "a" tag "b" home [ town "Ayr" ] ]
        node [ id 2 label "R&D &amp; ]#" ] node [ id 2 ]
        edge [ source 1 target 2 value "friend" ] directed 1 ]""")
    assert attributes(parsed) == {
        "label": ["R&D & ]#", "R&D & ]#", None],
        "tag": [["a", "b"], [], []],
        "home.town": ["Ayr", None, None],
    }
    assert (edges(parsed), column(parsed, "one_way")) == ([("1", "2", 1)], [True])
    assert "1 node with the id of an earlier one merged (line 3)" in notes(parsed)


def test_pajek_reads_lists_matrices_and_relations():
    parsed = read(
        '*Vertices 3\n*Arcslist :1 "likes"\n1 2 -3\n2\n*Edges\n1: 3 2 -4\n'
        '*Matrix :2 "owes"\n0 0 0\n5 0 0\n0 0 0.0\n'
    )
    assert edges(parsed) == [("1", "2", 1), ("1", "3", 1), ("3", "2", -4), ("2", "1", 5)]
    assert column(parsed, "one_way") == [True, True, False, True]
    assert column(parsed, "relation") == ["likes", "likes", "likes", "owes"]


def test_pajek_reads_two_modes_and_a_projects_partitions():
    parsed = read(
        "*Network a\n*Vertices 3 1\n2 same\n3 same\n*Matrix\n0 2\n*Partition club\n*Vertices 3\n"
        "1\n1\n2\n*Network b\n*Vertices 2\n*Edges\n1 2\n"
    )
    assert edges(parsed) == [("mode 1:1", "mode 2:3", 2)]
    assert attributes(parsed) == {
        "type": ["mode 1", "mode 2", "mode 2"],
        "label": [None, "same", "same"],
        "club": ["1", "1", "2"],
    }
    assert "1 section outside the first network skipped (line 12)" in notes(parsed)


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
        ("a", '{"links": [{"source": 1, "target": 2, "weight": Infinity}]}', "is too large"),
        ("a", '{"incidences": [{"edge": 1}]}', 'incidences, item 1: "node" is a required'),
        ("a", '{"incidences": [], "nodes": [{"node": 1.5}]}', "not valid HIF"),
        ("a", '{"incidences": [], "extra": 1}', "not valid HIF"),
        ("a", "MATLAB 7.3 MAT-file", "-v7"),
    ],
)
def test_an_error_gives_its_location(name, text, says):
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
    parsed = read("% a comment\n4 4 2\n1 2\n2 3\n", "a.mtx")
    assert (len(ids(parsed)), edges(parsed)) == (4, [("1", "2", 1), ("2", "3", 1)])
    assert column(parsed, "one_way") == [None, None]
    assert read("4 4 7\n1 2 1\n", "a.mtx") is None


def test_a_matrix_market_file_that_is_not_square_has_two_modes():
    parsed = read("%MatrixMarket matrix coordinate integer general\n1 2 2\n1 1 3\n1 2 0\n")
    assert edges(parsed) == [("row:1", "column:1", 3)]
    assert attributes(parsed) == {"type": ["row", "column", "column"]}
    assert "1 entry of 0 skipped (line 4)" in notes(parsed)


def read_matrix(matrix, **options):
    return read_adjacency_matrix(matrix, Source("matrix"), ReadOptions(**options))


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
    parsed = read_matrix(layout(PATH_MATRIX))
    assert (ids(parsed), parsed.notes) == (["0", "1", "2", "3"], ())
    assert edges(parsed) == [("0", "1", 2.5), ("1", "2", 1)]
    directed = read_matrix(layout(PATH_MATRIX), directed=True)
    assert len(edges(directed)) == 4


def test_a_doubtful_matrix_is_noted_or_refused():
    assert "not symmetric" in notes(read_matrix(np.triu(PATH_MATRIX)))
    with pytest.raises(WeightError, match="row 0, column 1"):
        read_matrix(np.array([[0, np.inf], [0, 0]]))
    with pytest.raises(ReadError, match="may list edges"):
        read_matrix(np.array([[0, 1], [1, 2], [2, 3], [3, 0]]))
    with pytest.raises(ReadError, match="real numbers"):
        read_matrix(np.array([["a", "b"]]))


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
    parsed = read(data)
    assert (edges(parsed), parsed.nodes.label) == (PATH_EDGES, "group")
    assert attributes(parsed) == {
        "group": [["1", "2"], ["2"], [], ["1"]],
        "names": ["Zoë", "b", "c", "d"],
        "age": ["1", "2", None, "4.5"],
    }
    assert '"network"; 2 other variables skipped (features, distances)' in notes(parsed)
    assert len(edges(read(data, weight_column="distances"))) == 10


def test_matlab_looks_inside_a_struct_and_skips_objects():
    thing = scipy_io.matlab.MatlabObject(np.zeros((1, 1), [("size", object)]), "thing")
    parsed = read(mat(Problem={"title": "a path", "A": sparse.csc_array(PATH_MATRIX)}, it=thing))
    assert edges(parsed) == PATH_EDGES
    assert "2 other variables skipped" in notes(parsed)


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
        {
            "network": {
                "items": ["a", "b"],
                "links": [{"source_id": "a", "target_id": "b", "strength": 2}],
            }
        },
        {"elements": [{"data": {"id": "a"}}, {"data": AB}]},
        {"edges": [["a", "b", {"weight": 2}]]},
        [AB],
    ],
)
def test_json_dialects_give_the_same_edge(document):
    parsed = read(json.dumps(document))
    assert (edges(parsed), column(parsed, "one_way")) == ([("a", "b", 2)], [None])


def test_json_links_are_ids_where_ids_fit_and_else_positions():
    def path(first, second):
        link = {"source": 0, "target": 1}
        return read(json.dumps({"nodes": [{"id": first}, {"id": second}], "links": [link]}))

    assert (edges(path(1, 0)), path(1, 0).notes) == ([("0", "1", 1)], ())
    assert edges(path(1, 2)) == [("1", "2", 1)]
    assert "positions" in notes(path(1, 2))


def test_very_many_rare_attributes_do_not_take_quadratic_memory(monkeypatch):
    monkeypatch.setattr("nodeloom.readers.formats.builder._FREE_CELLS", 0)
    nodes = [{"id": node, f"only {node}": 1, "club": "a"} for node in range(100)]
    parsed = read(json.dumps({"nodes": nodes, "links": []}))
    assert "club" in attributes(parsed)
    assert "61 rare node attributes left out" in notes(parsed)


def test_hif_keeps_direction_and_notes_the_weights_of_members():
    incidences = [{"edge": 1, "node": "a", "direction": "head", "weight": -2}] * 2
    incidences += [{"edge": "1", "node": 7.0}]
    parsed = read(json.dumps({"network-type": "directed", "incidences": incidences}))
    assert edges(parsed) == [("a", 1), ("7", 1)]
    assert (parsed.links.directed, parsed.links.weighted) == (True, True)
    assert "2 of them negative" in notes(parsed)
    empty = read('{"incidences": []}')
    assert (ids(empty), edges(empty)) == ([], [])


def test_hmetis_keeps_node_weights_and_is_known_by_exact_counts():
    parsed = read("2 4 10\n1 2 3 4\n2 4\n5\n6\n7\n8\n", "circuit.txt")
    assert edges(parsed) == [("1", "2", "3", "4", 1), ("2", "4", 1)]
    assert attributes(parsed) == {"weight": ["5", "6", "7", "8"]}
    assert "read as hMETIS" in notes(parsed)


def test_a_networkx_graph_keeps_its_order_weights_and_attributes():
    graph = networkx.MultiDiGraph()
    graph.add_nodes_from([("lone", {"tags": ["a", "b"]}), (2, {"place": (0.5, 0.5)})])
    graph.add_edges_from([(2, 1, {"weight": Fraction(1, 2)}), (2, 1, {"value": 3})])
    parsed = read_networkx(graph, ReadOptions())
    assert (ids(parsed), column(parsed, "one_way")) == (["lone", "2", "1"], [True, True])
    assert edges(parsed) == [("2", "1", 0.5), ("2", "1", 1)]
    assert attributes(parsed) == {
        "tags": [["a", "b"], [], []],
        "place": [None, "(0.5, 0.5)", None],
    }
    assert column(read_networkx(graph, ReadOptions(weight_column="value")), "weight") == [1, 3]
    with pytest.raises(ReadError, match="Several nodes"):
        read_networkx(networkx.Graph([(1, "1")]), ReadOptions())
    with pytest.raises(ReadError, match="no direction"):
        read_networkx(networkx.Graph(), ReadOptions(directed=True))
    with pytest.raises(WeightError, match=r'"1" to "2".*heavy'):
        read_networkx(networkx.Graph([(1, 2, {"weight": "heavy"})]), ReadOptions())


def test_a_banner_is_found_behind_colour_codes():
    text = PATH["mtx"].replace("%%MatrixMarket", "\x1b[1;32m%%MatrixMarket\x1b[0m")
    assert edges(read(text)) == PATH_EDGES


def test_pajek_that_is_cut_within_a_line_is_refused_or_noted():
    whole = "*Vertices 30\n*Edges\n1 2 1\n2 3 1\n3 4 1\n24 25 1.5\n"
    assert notes(read(whole)) == notes(read(whole.encode("utf-16"))) == ""
    for size in range(whole.index("24") + 1, whole.index("1.5") + 1):
        with pytest.raises(ReadError, match="line 6: the file is cut short"):
            read(whole[:size])
    assert "line 6 has no line end" in notes(read(whole[:-3]))
