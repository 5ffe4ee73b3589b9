import csv
import errno
import json
import os

import networkx
import numpy as np
import pytest

import nodeloom
from nodeloom.errors import ExportError
from nodeloom.exporters.export import Export


def embedding_of(names, **attributes):
    graph = networkx.path_graph(names)
    for key, value in attributes.items():
        graph.nodes[names[0]][key] = value
    return nodeloom.embed(graph, dim=4)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def originals(path):
    return json.loads(path.with_name(f"{path.name}.names.json").read_text(encoding="utf-8"))


def test_csv_gives_ids_vectors_and_attributes_back_exactly(tmp_path):
    names = ["01", "NA", 'a, "b"', "two\nlines", "网络", "-1", "@handle"]
    embedding = embedding_of(names, group="x", v0="clash")
    assert embedding.export(tmp_path / "out.CSV") == []
    header, *rows = rows_of(tmp_path / "out.CSV")
    assert header == ["id", "v0", "v1", "v2", "v3", "group", "v0_"]
    assert [row[0] for row in rows] == names
    np.testing.assert_array_equal(np.array([row[1:5] for row in rows], "f"), embedding.vectors)
    assert [row[5:] for row in rows[:2]] == [["x", "clash"], ["", ""]]


def test_no_cell_runs_as_a_formula(tmp_path):
    names, path = ["=SUM(A1)", "'=SUM(A1)", "-2+3", "@SUM(A1)", "+cmd|x"], tmp_path / "out.csv"
    assert "formula" in embedding_of(names, **{"=head": "=cell"}).export(path)[0]
    rows = rows_of(path)
    texts = [row[column] for row in rows for column in (0, -1)]
    assert not any(text.startswith(("=", "+", "-", "@")) for text in texts)
    assert [originals(path).get(row[0], row[0]) for row in rows[1:]] == names
    embedding_of(["a", "b"]).export(path)
    assert [file.name for file in tmp_path.iterdir()] == ["out.csv"]


def test_gensim_loads_word2vec_text_with_every_name_distinct(tmp_path):
    vectors = pytest.importorskip("gensim.models").KeyedVectors
    names, path = ["Red Oak", "Red_Oak", "Red\tOak", "网 络", '"q"', ""], tmp_path / "out.txt"
    embedding = embedding_of(names)
    embedding.export(path)
    loaded = vectors.load_word2vec_format(path)
    assert [originals(path).get(key, key) for key in loaded.index_to_key] == names
    np.testing.assert_array_equal(loaded.vectors, embedding.vectors)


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


@pytest.mark.parametrize(
    ("name", "message"),
    [("edges.csv", "own files"), ("out.png", "names no format"), ("no/out.csv", "does not exist")],
)
def test_a_bad_destination_is_refused(write, tmp_path, name, message):
    with pytest.raises(ExportError, match=message):
        nodeloom.embed(write("a,b\n")).export(tmp_path / name)
    assert (tmp_path / "edges.csv").read_text() == "a,b\n"


def test_a_failed_or_cancelled_export_leaves_the_old_file(write, tmp_path, monkeypatch):
    embedding, path = embedding_of(["a", "b"]), write("old", "out.csv")
    writing = Export(embedding.network, path).write(embedding.vectors)
    next(writing)
    writing.close()

    def disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(ExportError, match="No space left"):
        embedding.export(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
