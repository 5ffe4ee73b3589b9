"""Several files, folders, archives, workbooks and objects in memory, each as one network."""

import gzip
import io
import zipfile

import networkx
import numpy as np
import openpyxl
import polars as pl
import pyarrow
import pytest
from scipy.sparse import coo_array

import nodeloom
from nodeloom.errors import ReadError, SettingsError, WeightError
from nodeloom.readers import inputs as gather
from nodeloom.readers.files import read_files
from nodeloom.readers.options import ReadOptions
from read_back import edges_of, labels_of, sets_of

EDGES, NODES = "source,target,weight\n1,2,0.5\n2,3,2\n", "id,label\n1,x\n2,x\n3,y\n"
EXPECTED = {("1", "2"): 0.5, ("2", "3"): 2}, {"1": ["x"], "2": ["x"], "3": ["y"]}


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return data.getvalue()


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def parquet(text):
    data = io.BytesIO()
    pl.read_csv(text.encode()).write_parquet(data)
    return data.getvalue()


BOOK = workbook(
    Notes=[["Collected in spring"]],
    People=[["id", "label"], [1, "x"], ["2", "x"], [3.0, "y"]],
    Ties=[
        ["Our ties"],
        [],
        [None, "source", "target", "weight"],
        [None, 1, 2, 0.5],
        [None, 2, "3", 2],
    ],
)
PACKED = {
    "gzip": {"e.csv.gz": gzip.compress(EDGES.encode()), "n": gzip.compress(NODES.encode())},
    "zip": {
        "all.zip": zipped(
            {
                "d/e.csv": EDGES,
                "d/n.csv.gz": gzip.compress(NODES.encode()),
                "d/README.txt": "a b\n",
                "__MACOSX/d/._e.csv": b"\0\5",
            }
        )
    },
    "zip without its extension": {"download": zipped({"e.csv": EDGES, "n.csv": NODES})},
    "Parquet": {"e.parquet": parquet(EDGES), "n.data": parquet(NODES)},
    "workbook": {"book.xlsx": BOOK},
    "workbook under another name": {"book.csv": BOOK},
    "zipped workbook": {"all.zip": zipped({"book.xlsx": BOOK})},
}


@pytest.mark.parametrize("name", PACKED)
def test_packed_and_binary_tables_read_like_text(write, name):
    network = nodeloom.read([write(data, file) for file, data in PACKED[name].items()])
    assert (edges_of(network), labels_of(network)) == EXPECTED


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_that_is_cut_short_is_refused(write, name):
    file, data = next(iter(PACKED[name].items()))
    with pytest.raises(ReadError, match="damaged"):
        nodeloom.read(write(data[: len(data) * 3 // 4], file))


def test_a_folder_opens_again_after_results_were_put_in_it(write, tmp_path):
    write(EDGES), write(NODES, "n.csv"), write("Read me first\n", "README.md"), write("", ".hidden")
    embedding = nodeloom.embed(tmp_path, dim=4)
    for name in ("v.csv", "v.txt", "v.bin", "v.npz", "v.parquet", "v.xlsx", "v.gexf"):
        embedding.export(tmp_path / name)
    embedding.export(tmp_path / "atlas.parquet", "atlas")
    embedding.export(tmp_path / "projector", "projector")
    nodeloom.Project(embedding.network).save(tmp_path / "p.nodeloom")
    network = nodeloom.read(tmp_path)
    assert (edges_of(network), labels_of(network)) == EXPECTED
    assert "Skipped, as no part of the network: README.md" in network.notes[-1]
    embedding = nodeloom.embed(network, dim=4)
    assert embedding.export(tmp_path / "v.csv") == []


def test_a_sheet_can_be_chosen(write):
    path = write(workbook(old=[["a", "b"]], new=[["c", "d"]]), "book.xlsx")
    assert list(nodeloom.read(path, sheet="New").nodes.ids) == ["c", "d"]
    with pytest.raises(ReadError, match=r"no sheet .*old, new"):
        nodeloom.read(path, sheet="other")
    with pytest.raises(SettingsError, match="no workbook"):
        nodeloom.read(write(EDGES), sheet="new")


def test_an_archive_that_unpacks_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(gather, "MAX_BYTES", 1000)
    for data in (zipped({"e.csv": "a,b\n" * 1000}), gzip.compress(b"a,b\n" * 1000)):
        with pytest.raises(ReadError, match="over the limit"):
            nodeloom.read(write(data))


def test_train_valid_and_test_triples_are_one_network(write, tmp_path):
    write("a\tr\tb\nb\tr\tc\nc\ts\ta\n", "train.txt")
    write("a\ts\tc\n", "valid.txt"), write("x\tr\ty\n", "test.txt")
    write("3\na\t0\nb\t1\nc\t2\n", "entity2id.txt"), write("r\t0\ns\t1\n", "relation2id.txt")
    summary = nodeloom.read(tmp_path).summary()
    assert (summary["nodes"], summary["relations"], summary["directed"]) == (
        5,
        {"r": 3, "s": 2},
        True,
    )


@pytest.mark.parametrize("headers", [False, True])
def test_one_file_a_relation(write, headers):
    files = [
        write("user,item\n" * headers + "1,1\n2,1\n", "user_item.csv"),
        write("item,brand\n" * headers + "1,1\n", "item_brand.csv"),
    ]
    assert list(edges_of(nodeloom.read(files))) == [
        ("item:1", "user:1", "user_item"),
        ("item:1", "user:2", "user_item"),
        ("brand:1", "item:1", "item_brand"),
    ]


def test_files_with_one_kind_of_node_are_relations_unless_read_as_plain(write):
    files = [write("source,target\na,b\n", name) for name in ("friends.csv", "works_with.csv")]
    assert nodeloom.read(files).summary()["relations"] == {"friends": 1, "works_with": 1}
    assert edges_of(nodeloom.read(files, kind="plain")) == {("a", "b"): 2}


def test_bensons_sets_of_files(write):
    sizes, ids = (
        write("2\n3\n2\n", "x-nverts.txt"),
        write("1\n2\n2\n3\n7\n2\n1\n", "x-simplices.txt"),
    )
    assert sets_of(nodeloom.read([ids, sizes])) == {"1 2": 2, "2 3 7": 1}
    with pytest.raises(ReadError, match=r"needs x-simplices\.txt"):
        nodeloom.read(sizes)
    with pytest.raises(ReadError, match="do not add up"):
        nodeloom.read([ids, write("2\n3\n", "x-nverts.txt")])
    texts = {"hyperedges": "1,2\n2,3\n", "node-labels": "2\n1\n1,2\n", "label-names": "red\nblue\n"}
    network = nodeloom.read([write(text, f"{part}-y.txt") for part, text in texts.items()])
    assert network.kind == "hyper"
    assert labels_of(network) == {"1": ["blue"], "2": ["red"], "3": ["red", "blue"]}


def test_reading_reports_rising_progress_and_can_be_cancelled(write):
    class Cancelled(BaseException):
        pass

    def cancel(_):
        raise Cancelled

    files, seen = [write(EDGES), write(NODES, "n.csv")], []
    read_files(files, None, ReadOptions(), watch=seen.append)
    fractions = [item for item in seen if isinstance(item, float)]
    assert fractions == sorted(fractions) and fractions[0] < 0.1 and 0.9 < fractions[-1] <= 1
    with pytest.raises(Cancelled):
        read_files(files, None, ReadOptions(), watch=cancel)


@pytest.mark.parametrize("library", ["polars", "pandas", "arrow"])
def test_data_frames_read_like_text(library):
    frames = [pl.read_csv(text.encode()) for text in (EDGES, NODES)]
    if library == "pandas":
        edges, nodes = (frame.to_pandas() for frame in frames)
        frames = edges, nodes.set_index("id")
    elif library == "arrow":
        frames = [pyarrow.table(frame) for frame in frames]
    for network in (nodeloom.read(*frames), nodeloom.read(list(frames))):
        assert (edges_of(network), labels_of(network)) == EXPECTED


def test_a_network_comes_back_from_other_libraries_objects(write):
    network = nodeloom.read([write(EDGES), write(NODES, "n.csv")])
    graph = nodeloom.to_networkx(network)
    assert type(graph) is networkx.Graph
    for source in (graph, nodeloom.to_frames(network)):
        again = nodeloom.read(source)
        assert (edges_of(again), labels_of(again)) == EXPECTED
    matrix = np.array([[0, 0.5, 0], [0.5, 0, 2], [0, 2, 0]])
    np.testing.assert_array_equal(nodeloom.to_sparse(network).toarray(), matrix)
    assert edges_of(nodeloom.read(coo_array(matrix))) == {("0", "1"): 0.5, ("1", "2"): 2}


def test_typed_networks_and_hypergraphs_come_back_too(write):
    text = "source_type,source,relation,target_type,target\nu,1,buys,i,1\nu,1,views,i,1\n"
    typed = nodeloom.read(write(text))
    assert edges_of(nodeloom.read(nodeloom.to_frames(typed))) == edges_of(typed)
    relations = nodeloom.to_networkx(typed).edges(data="relation")
    assert list(relations) == [("u:1", "i:1", "buys"), ("u:1", "i:1", "views")]
    hyper = nodeloom.read(write("1,2,3\n3,4\n3,4\n", "hyperedges-x.txt"))
    assert nodeloom.to_sparse(hyper).toarray().tolist() == [[1, 0], [1, 0], [1, 2], [0, 2]]
    assert sets_of(nodeloom.read(nodeloom.to_frames(hyper))) == sets_of(hyper)


def test_chosen_columns_are_looked_for_in_the_file_that_has_them(write):
    files = [write(NODES, "a.csv"), write("x,buyer,seller\n5,1,2\n5,2,3\n", "b.csv")]
    network = nodeloom.read(files, source_column="buyer", target_column="seller", kind="plain")
    assert (list(edges_of(network)), labels_of(network)) == ([*EXPECTED[0]], EXPECTED[1])


def test_a_data_frame_follows_the_choice_of_header_and_has_no_sheet():
    named = pl.DataFrame({"a": ["b"], "b": ["c"]})
    assert list(edges_of(nodeloom.read(named, header=False))) == [("a", "b"), ("b", "c")]
    assert nodeloom.read(named, header=True, layout="members").n_edges == 1
    numbered = pl.DataFrame([["x", "y"], ["a", "b"]], orient="row")
    assert list(edges_of(nodeloom.read(numbered, header=True))) == [("a", "b")]
    with pytest.raises(SettingsError, match="no workbook"):
        nodeloom.read(named, sheet="new")


def test_the_index_of_a_pandas_frame_may_name_the_nodes():
    graph = networkx.Graph([("a", "b", {"weight": 2}), ("b", "c")])
    matrix = networkx.to_pandas_adjacency(graph)
    classes = matrix["b"].gt(0).map({True: "near", False: "far"})
    for labels in (classes, classes.rename(None), classes.to_frame("club")):
        network = nodeloom.read(matrix, labels)
        assert edges_of(network) == {("a", "b"): 2, ("b", "c"): 1}
        assert labels_of(network) == {"a": ["near"], "b": ["far"], "c": ["near"]}
    with pytest.raises(ReadError, match="dict is no label table"):
        nodeloom.read(graph, {"a": "near"})


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("notes.txt", "Collected by Ann in spring.\nAsk Bob about the rest, please.\n"),
        ("RELEASE_v1.txt", "This is the first release of it.\n"),
        ("summary.csv", "Metric,Value\nNodes,3\nEdges,2\n"),
        ("top.cmty.txt", "1\t2\t3\n1\t3\n1\t2\t3\t4\n"),
        ("graph_labels.txt", "1\n1\n-1\n-1\n"),
        ("edges.csv.gz", gzip.compress(EDGES.encode())),
    ],
    ids=lambda value: str(value)[:15],
)
def test_an_unrelated_file_in_a_folder_is_skipped_with_a_note(write, tmp_path, name, contents):
    write(EDGES), write(NODES, "n.csv"), write(contents, name)
    network = nodeloom.read(tmp_path)
    assert (edges_of(network), labels_of(network)) == EXPECTED
    assert name.removesuffix(".gz") in network.notes[-1].partition("Skipped")[2]


def test_parts_in_a_folder_need_share_no_node(write, tmp_path):
    write("1 2\n2 3\n", "north.txt"), write("7 8\n", "south.txt")
    assert nodeloom.read(tmp_path).n_edges == 3


def test_joining_a_graph_file_to_another_is_noted(write, tmp_path):
    write(EDGES), write("*Vertices 2\n*Edges\n1 2\n", "g.net")
    assert "g.net, edges.csv are joined" in str(nodeloom.read(tmp_path).notes)


def test_an_openke_folder_is_its_triples(write, tmp_path):
    write("2\n0 1 5\n1 2 6\n", "train2id.txt"), write("2\n2 0 5\n0 2 6\n", "test2id.txt")
    write("3\na\t0\nb\t1\nc\t2\n", "entity2id.txt"), write("1\nr\t0\n", "relation2id.txt")
    write("2\n0\t2\t0\t2\n0\t1\t1\n1\t3\t0\t1\t2\n", "type_constrain.txt")
    summary = nodeloom.read(tmp_path).summary()
    assert (summary["nodes"], summary["relations"]) == (3, {"5": 2, "6": 2})


def test_a_cell_that_is_merged_down_a_column_counts_in_each_row(write):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in ([], [None, "from", "to"], [None, "a", "b"], [None, None, "c"], [None, "b", "c"]):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(data)
    network = nodeloom.read(write(data.getvalue(), "book.xlsx"))
    assert list(edges_of(network)) == [("a", "b"), ("a", "c"), ("b", "c")]


def test_two_edge_lists_are_one_network(write):
    assert nodeloom.read([write("a b\n", "one.txt"), write("b,c\n", "two.csv")]).n_edges == 2


def test_a_networkx_graph_keeps_its_order_weights_direction_and_labels():
    graph = networkx.MultiDiGraph()
    graph.add_nodes_from([("lone", {"side": "l"}), (2, {"side": "l"}), (1, {"side": "r"})])
    graph.add_edges_from([(1, 2, {"weight": 2}), (1, 2), (2, 1)])
    network = nodeloom.read(graph)
    assert labels_of(network) == {"lone": ["l"], "2": ["l"], "1": ["r"]}
    assert list(network.nodes.ids) == ["lone", "2", "1"]
    assert edges_of(network) == {("1", "2"): 3, ("2", "1"): 1}
    assert nodeloom.read(networkx.empty_graph(2)).n_nodes == 2
    with pytest.raises(ReadError, match="Several nodes"):
        nodeloom.read(networkx.Graph([(1, "1")]))
    with pytest.raises(WeightError, match="heavy"):
        nodeloom.read(networkx.Graph([(1, 2, {"weight": "heavy"})]))
