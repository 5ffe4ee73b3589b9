"""Naming, caching and writing the columns of nodes."""

import csv
import io
from dataclasses import replace

import networkx as nx
import numpy as np
import openpyxl
import polars as pl
import pytest

import nodeloom
from networks import network_of, planted
from nodeloom.columns.column import Column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.drawing.properties import channel_titles, encode
from nodeloom.errors import OverwriteError, SettingsError
from nodeloom.explore.editing import with_label
from nodeloom.network.nodes import Nodes
from nodeloom.projection.trust import Trust
from nodeloom.runs.embedding import Embedding

TEXTS = ["=1+1", "007", 'a\t"b"\nc']


def network_with(ids="abc", **attributes):
    columns = {name: np.array(list(values), object) for name, values in attributes.items()}
    nodes = Nodes(np.array(list(ids), object), None, columns)
    return replace(network_of([(0, 1), (1, 2)]), nodes=nodes)


def test_every_column_has_a_name_of_its_own_that_finds_it():
    network = network_with(core="xyz", core_="xyz", id="123", label="pqr", type="ttt")
    columns = NodeColumns(with_label(network, np.int32([0]), "red"))
    names = columns.names
    assert [columns.find(name) for name in names.values()] == list(names)
    assert [names[key] for key in ("core", "attribute:core", "attribute:id", "attribute:type")] == [
        *("core__", "core", "id_", "type")
    ]
    assert columns["label"].text(0) == columns["class"].text(0) == "red"
    assert columns["label_"].text(0) == "p"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("pagernak", "Did you mean pagerank"),
        ("misfit", "needs a run"),
        ("predicted_label", "labels"),
    ],
)
def test_a_missing_column_says_why(name, cause):
    with pytest.raises(SettingsError, match=cause):
        nodeloom.measure(network_with(), [name])


def test_an_edit_keeps_the_columns_that_it_does_not_touch():
    columns = NodeColumns(with_label(network_with(), np.int32([0]), "red"))
    assert not columns.is_ready("pagerank") and columns.updated(clusters=None) is columns
    pagerank, _ = columns["pagerank"], columns["label"]
    edited = columns.updated(network=with_label(columns.network, np.int32([0]), "blue"))
    assert edited.cached("pagerank") is pagerank and edited["label"].text(0) == "blue"
    assert not edited.updated(network=network_with()).is_ready("pagerank")


def test_numbers_are_shown_short_and_sorted_with_the_missing_last():
    column = Column(np.array([1234.56, np.nan, 0.000012345, 2, 0.5]))
    assert list(map(column.text, range(5))) == ["1,235", "", "1.234e-05", "2", "0.5"]
    assert column.order(descending=True).tolist() == [0, 3, 4, 2, 1]


def test_a_run_adds_its_predictions_and_measures():
    network = planted(90, 900, n_groups=3, inside=0.9)
    for group in range(3):
        network = with_label(network, np.arange(group, 30, 3, dtype=np.int32), f"g{group}")
    vectors = np.eye(3, dtype=np.float32)[np.arange(90) % 3]
    vectors += np.random.default_rng(0).normal(0, 0.05, vectors.shape)
    vectors[89] = vectors[88]
    embedding = Embedding(network, vectors).mapped(method="pca")
    asked = ["predicted_label", "confidence", "cluster", "bridging", "misfit"]
    table = nodeloom.measure(embedding, asked).table
    assert table.columns == ["id", *asked] and table["misfit"].arg_max() == 89
    predicted = {row[0]: row[1:3] for row in table.drop_nulls("confidence").rows()}
    expected = embedding.predict_labels().items()
    assert predicted == {node: (name, pytest.approx(p, abs=1e-3)) for node, (name, p) in expected}


def test_every_column_can_be_a_channel():
    trust = Trust(0.5, np.float32([0.1, 0.9, np.nan]), 2, is_exact=False)
    columns = NodeColumns(network_with(kind="aab"), trust=trust)
    for key in channel_titles(columns):
        assert sum(entry.n_nodes for entry in encode(columns, key).entries) == 3


def test_text_stays_text_in_every_form(tmp_path):
    network = network_with(TEXTS, **{"=x": TEXTS, "^a$": "123"})
    table, safe = nodeloom.measure(network, ["=x", "^a$", "degree"]), ["'=1+1", *TEXTS[1:]]
    assert [note.code for note in table.export(tmp_path / "t.tsv")] == ["names-escaped"]
    for text in (table.for_clipboard(), (tmp_path / "t.tsv").read_text()):
        header, *rows = csv.reader(io.StringIO(text), delimiter="\t")
        assert header == ["id", "'=x", "^a$", "degree"]
        assert [row[:2] for row in rows] == [[cell, cell] for cell in safe]
    table.export(tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx")["nodes"]
    assert list(sheet.values)[1:] == list(zip(TEXTS, TEXTS, (1, 2, 3), (1, 2, 1), strict=True))
    assert {cell.data_type for cell in sheet["B"]} == {"s"}
    table.export(tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").rows() == table.table.rows()


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_measures_replace_earlier_measures_but_not_a_table_that_may_be_data(suffix, tmp_path):
    graph, path = nx.karate_club_graph(), tmp_path / f"nodes{suffix}"
    nodeloom.measure(graph).export(path)
    nodeloom.measure(graph, ["club"]).export(path)
    with pytest.raises(OverwriteError):
        nodeloom.measure(graph).export(path)
    nodeloom.measure(graph).export(path, force=True)
