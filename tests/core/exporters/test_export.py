import subprocess
import sys
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import networkx
import numpy as np
import openpyxl
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import nodeloom
from exported import contents, embedding_of, ints, originals, out, round_trip, rows_of
from nodeloom.errors import ExportError
from nodeloom.exporters import blocks, xlsx
from nodeloom.exporters.export import Export
from nodeloom.exporters.formats import FORMATS
from nodeloom.exporters.tables import write_positions
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.nodes import Categories, Labels
from nodeloom.utils.progress import run_to_end


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("n_nodes", [1, 4, 23])
def test_rows_stay_together_across_blocks(format, n_nodes, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 2)
    ids = [f"n {row}" for row in range(n_nodes)]
    embedding = embedding_of(ids, dim=2, text=ids)
    embedding = replace(embedding, vectors=np.asfortranarray(embedding.vectors))
    columns = round_trip(embedding, tmp_path, format)
    assert columns["id"] == columns.get("text", ids) == ids
    export = Export(embedding.network, out(tmp_path, format), format)
    fractions = list(export.write(embedding.vectors, embedding.positions))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert len(fractions) >= n_nodes / 2
    assert set(export.paths) == set(tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_network_exports(format, tmp_path):
    replace(embedding_of([], text=[]), frame=None).export(out(tmp_path, format), format)
    assert out(tmp_path, format).exists()


def test_csv_gives_ids_vectors_and_attributes_back_exactly(tmp_path):
    names = ["01", "NA", 'a, "b"', "two\nlines", "网络", "-1", "@handle"]
    embedding = embedding_of(names, group=["x"], v0=["clash"])
    (note,) = embedding.export(tmp_path / "out.CSV")
    assert '"v0" is written as "v0_"' in note
    header, *rows = rows_of(tmp_path / "out.CSV")
    assert header == ["id", "v0", "v1", "v2", "v3", "group", "v0_"]
    assert [row[0] for row in rows] == names
    np.testing.assert_array_equal(np.array([row[1:5] for row in rows], "f"), embedding.vectors)
    assert [row[5:] for row in rows[:2]] == [["x", "clash"], ["", ""]]


def test_typed_nodes_keep_their_types(write, tmp_path):
    embedding = nodeloom.embed(nodeloom.read(write("user,item\n1,1\n"), kind="typed"), dim=2)
    embedding.export(tmp_path / "out.csv")
    embedding.export(tmp_path / "out.txt")
    assert [row[:2] for row in rows_of(tmp_path / "out.csv")] == [
        ["id", "type"],
        ["1", "user"],
        ["1", "item"],
    ]
    assert (tmp_path / "out.txt").read_text().split()[2::3] == embedding.ids == ["user:1", "item:1"]


def test_xlsx_holds_text_as_text(tmp_path, monkeypatch):
    ids = ["=1+1", "http://a.b", "007", "a\x01\0", "_x0041\x01", "_x000D_", " a\r\n", "#N/A"]
    embedding, path = embedding_of(ids), tmp_path / "out.xlsx"
    for limit in (zipfile.ZIP64_LIMIT, 0):
        monkeypatch.setattr(xlsx, "ZIP64_LIMIT", limit)
        assert embedding.export(path) == []
        workbook = CalamineWorkbook.from_path(path)
        rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
        assert [row[0] for row in rows[1:]] == ids
    cells = openpyxl.load_workbook(path).active["A"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


@pytest.mark.parametrize(("spare", "is_zip64"), [(0, False), (-1, True)])
def test_xlsx_uses_zip64_only_for_a_sheet_that_needs_it(tmp_path, monkeypatch, spare, is_zip64):
    embedding, path = embedding_of([f"n{row}" for row in range(500)]), tmp_path / "out.xlsx"

    def exported_sheet():
        assert round_trip(embedding, tmp_path, "xlsx")["id"] == embedding.ids
        with zipfile.ZipFile(path) as archive:
            return archive.getinfo("xl/worksheets/sheet1.xml")

    limit = exported_sheet().file_size + spare
    for module in (xlsx, zipfile):
        monkeypatch.setattr(module, "ZIP64_LIMIT", limit)
    assert (exported_sheet().extract_version >= zipfile.ZIP64_VERSION) == is_zip64


def test_xlsx_keeps_within_excels_limits(tmp_path):
    ids = ["a" * 32_767, "a" * 32_768, "a" * 32_769, "😀" * 16_384]
    assert round_trip(embedding_of(ids), tmp_path, "xlsx")["id"] == ids
    assert list(originals(tmp_path / "out.xlsx").values()) == ids[1:]
    with pytest.raises(ExportError, match="16,384 columns"):
        embedding_of(["a"], dim=16_384).export(tmp_path / "out.xlsx")
    with pytest.raises(ExportError, match="not finite"):
        replace(embedding_of(["a"]), vectors=np.full((1, 2), np.nan)).export(tmp_path / "out.xlsx")


def test_one_huge_id_does_not_blow_up_an_npz(tmp_path):
    ids = ["网" * 100_000, *map(str, range(2000))]
    columns = round_trip(embedding_of(ids, text=["", "a"]), tmp_path, "npz")
    assert (columns["id"], columns["text"][:3]) == (ids, ["", "a", None])
    assert (tmp_path / "out.npz").stat().st_size < 1e6


def test_the_projector_pair_goes_into_a_folder(tmp_path):
    embedding, folder = embedding_of(["a", "b"], dim=1), tmp_path / "pair"
    writing = Export(embedding.network, folder, "projector").write(embedding.vectors)
    next(writing)
    writing.close()
    assert not folder.exists()
    for _ in range(2):
        assert "two dimensions" in embedding.export(folder, "projector")[0]
        assert contents(folder).keys() == {"vectors.tsv", "metadata.tsv"}
    assert (folder / "metadata.tsv").read_text() == "a\nb\n"
    assert np.loadtxt(folder / "vectors.tsv").shape == (2, 2)


def test_atlas_has_a_list_and_the_map(tmp_path):
    embedding = embedding_of(["a", "b"], group=["x"])
    embedding.export(tmp_path / "out.parquet", "atlas")
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table.columns == ["id", "vector", "x", "y", "neighbors", "group", "cluster"]
    assert table["vector"].dtype == pl.List(pl.Float32)
    np.testing.assert_array_equal(table["x", "y"], embedding.frame.positions)


@pytest.mark.parametrize("n_nodes", [1, 5, 40])
def test_atlas_lists_the_nearest_rows_as_its_own_projection_does(tmp_path, monkeypatch, n_nodes):
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 3)
    embedding = embedding_of([f"n{row}" for row in range(n_nodes)], neighbors=["mine"])
    vectors = np.random.default_rng(0).standard_normal((n_nodes, 4), np.float32)
    (note,) = replace(embedding, vectors=vectors).export(tmp_path / "out.parquet", "atlas")
    assert '"neighbors" is written as "neighbors_"' in note
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    for row, listed in enumerate(pl.read_parquet(tmp_path / "out.parquet")["neighbors"]):
        distances = 1 - unit @ unit[row]
        expected = [*np.argsort(distances), *[row] * 15][:15]
        assert listed["ids"] == expected
        np.testing.assert_allclose(listed["distances"], distances[expected], atol=1e-5)


def test_atlas_lists_no_neighbour_without_evidence(tmp_path):
    two_pairs = Edges(ints(0, 2), ints(1, 3), np.ones(2))
    embedding_of([*"abcd", "isolated"], links=two_pairs).export(tmp_path / "out.parquet", "atlas")
    listed = pl.read_parquet(tmp_path / "out.parquet")["neighbors"]
    assert [set(row["ids"]) for row in listed] == [{0, 1}, {0, 1}, {2, 3}, {2, 3}, {4}]


def test_gexf_with_relations_is_of_the_version_that_has_kinds(tmp_path):
    path, relations = tmp_path / "out.gexf", Categories(("likes", "hates"), ints(0, 1))
    for named, version, namespace, kinds in (
        (None, "1.2", "{http://www.gexf.net/1.2draft}", [None, None]),
        (relations, "1.3", "{http://gexf.net/1.3}", ["likes", "hates"]),
    ):
        edges = Edges(ints(0, 0), ints(1, 1), np.ones(2), True, named)
        embedding_of(["a", "b"], links=edges).export(path)
        root = ElementTree.parse(path).getroot()
        assert (root.tag, root.get("version")) == (f"{namespace}gexf", version)
        assert [edge.get("kind") for edge in root.iter(f"{namespace}edge")] == kinds
    assert list(nodeloom.read(path).relations.texts()) == kinds


def placed(graph):
    return np.array([[viz["position"][axis] for axis in "xy"] for _, viz in graph.nodes("viz")])


def test_gexf_has_edges_relations_colours_and_the_map(tmp_path):
    relations = Categories(("likes", "<hates>"), ints(0, 1, 0))
    edges = Edges(ints(0, 0, 2), ints(1, 1, 2), np.array([0.1, -2, 1e-30]), True, relations)
    embedding = embedding_of(["a", "b&", "c", "d"], links=edges)
    labels = Labels(ints(0, 1, 2), Categories(("p", "q"), ints(0, 1, 0)))
    network = replace(embedding.network, nodes=replace(embedding.network.nodes, labels=labels))
    replace(embedding, network=network).export(tmp_path / "out.gexf")
    graph = networkx.read_gexf(tmp_path / "out.gexf")
    assert graph.is_directed()
    assert [(*ends, data["label"], data["weight"]) for *ends, data in graph.edges(data=True)] == [
        ("a", "b&", "likes", 0.1),
        ("a", "b&", "<hates>", -2),
        ("c", "c", "likes", 1e-30),
    ]
    a, b, c, d = (viz.get("color") for _, viz in graph.nodes("viz"))
    assert a == c != b
    assert d is None
    scales = placed(graph) / embedding.frame.positions
    np.testing.assert_allclose(scales, scales[0, 0], rtol=1e-5)


def test_gexf_has_the_kept_columns_as_edge_attributes(tmp_path):
    kept = {"year": ["1999", None], "label": ["a<\x01", "b"]}
    attributes = {name: np.array(values, object) for name, values in kept.items()}
    links = Edges(ints(0, 1), ints(1, 2), np.ones(2), attributes=attributes)
    embedding_of([*"abc"], links=links).export(tmp_path / "out.gexf")
    edges = networkx.read_gexf(tmp_path / "out.gexf").edges
    assert edges["a", "b"] == {"id": "0", "weight": 1, "year": 1999, "label_": "a<_"}
    assert edges["b", "c"] == {"id": "1", "weight": 1, "label_": "b"}


def test_gexf_writes_a_hyperedge_as_a_node_amid_its_members(tmp_path):
    links = Hyperedges(np.array([0, 3, 4]), ints(0, 1, 2, 1), np.array([2.0, 1.0]))
    ids = ["hyperedge 1", "_hyperedge 2", "c"]
    assert "2 extra nodes" in embedding_of(ids, links=links).export(tmp_path / "out.gexf")[0]
    graph = networkx.read_gexf(tmp_path / "out.gexf")
    first, second = (node for node, extra in graph.nodes("hyperedge") if extra)
    assert (list(graph[first]), list(graph[second])) == (ids, ids[1:2])
    assert graph.degree(first, "weight") == 6
    np.testing.assert_allclose(placed(graph)[3], placed(graph)[:3].mean(axis=0), rtol=1e-4)


def test_a_map_is_made_when_the_format_needs_one(tmp_path):
    replace(embedding_of([*"abcde"]), frame=None).export(tmp_path / "out.gexf")
    assert np.isfinite(placed(networkx.read_gexf(tmp_path / "out.gexf"))).all()


def test_a_maps_table_leaves_out_nodes_without_a_position(tmp_path):
    positions = np.array([[0.5, 1.5], [np.nan, np.nan]], np.float32)
    network, clusters = embedding_of(["a", "b"]).network, Categories(("c",), np.int32([0, -1]))
    writing = write_positions(network, positions, tmp_path / "map.csv", clusters)
    assert [note.code for note in run_to_end(writing)] == ["nodes-without-vectors"]
    assert rows_of(tmp_path / "map.csv") == [["id", "x", "y", "cluster"], ["a", "0.5", "1.5", "c"]]


def test_data_frames_hold_the_table():
    embedding = embedding_of(["1", "2"], ["a", "b"], dim=2, count=[str(2**53 + 1)])
    table = embedding.to_polars()
    assert table.columns == ["id", "type", "v0", "v1", "count"]
    assert table["id", "count"].rows() == [("1", 2**53 + 1), ("2", None)]
    pytest.importorskip("pandas")
    table = embedding.to_pandas()
    assert (list(table["id"]), int(table["count"][0])) == (["1", "2"], 2**53 + 1)
    np.testing.assert_array_equal(table[["v0", "v1"]], embedding.vectors)


def test_the_list_of_formats_is_light():
    code = "import sys, nodeloom.exporters.export; sys.exit('polars' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
