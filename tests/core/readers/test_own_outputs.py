"""What Nodeloom writes is never read back as a network's data, and what users write still is."""

import gzip
import shutil
import zipfile

import numpy as np
import polars as pl
import pytest

import nodeloom
from nodeloom.errors import ReadError
from nodeloom.exporters.formats import FORMATS
from nodeloom.readers.own_outputs import output_kind
from nodeloom.runs.curves import write_curve_table
from nodeloom.utils.progress import run_to_end
from nodeloom_app.cli.main import main

ROWS = np.random.default_rng(0).integers(0, 40, (150, 3))
NETWORKS = {
    "plain": "source,target\n" + "".join(f"n {a},n {b}\n" for a, b, _ in ROWS),
    "typed": "source,source_type,target,target_type,relation\n"
    + "".join(f"n {a},user,m{b},item,r{c % 2}\n" for a, b, c in ROWS),
    "hyper": "user,item,tag\n" + "".join(f"n {a},m{b},t{c % 9}\n" for a, b, c in ROWS),
}
LABELS = "id,label\n" + "".join(f"n {a},c{a % 3}\n" for a in np.unique(ROWS[:, 0])[:15])
EXPORTS = {name + FORMATS[name].suffixes[0]: name for name in FORMATS}
KINDS = dict.fromkeys(EXPORTS, "vectors") | {
    "gexf.gexf": "network",
    "projector.metadata.tsv": "metadata",
    "word2vec.txt.names.json": "names",
    "word2vec-binary.bin.names.json": "names",
    "links.csv": "predictions",
    "near.tsv": "neighbours",
    "scored.csv": "scores",
    "map.csv": "positions",
    "curves.csv": "curves",
}
WITH_LABELS = ["csv.csv", "tsv.tsv", "xlsx.xlsx", "parquet.parquet", "atlas.parquet"]
WITH_LABELS += ["projector.metadata.tsv"]


@pytest.fixture(scope="module", params=NETWORKS)
def data(request, tmp_path_factory):
    """A folder with a network's files and every output, the network, and its reading options."""
    folder, options = tmp_path_factory.mktemp("data"), {"kind": request.param}
    (folder / "edges.csv").write_text(NETWORKS[request.param])
    (folder / "labels.csv").write_text(LABELS)
    project = nodeloom.Project(nodeloom.read(folder, **options))
    run = nodeloom.Run(project.network, "mfdw", dim=8, threads=1, device="cpu")
    list(run.train())
    project.add(run)
    embedding = project.embedding().mapped(method="pca")
    for name, format in EXPORTS.items():
        embedding.export(folder / name, format)
    run_to_end(embedding.write_map(folder / "map.csv"))
    write_curve_table({1: project.runs[0]}, folder / "curves.csv")
    project.score(folder / "edges.csv").export(folder / "scored.csv")
    project.save(saved := folder.with_suffix(".nodeloom"))
    for command, name in (("predict", "links.csv"), ("neighbours", "near.tsv")):
        assert not main([command, str(saved), "--all", "--top", "3", "--out", str(folder / name)])
    return folder, project.network, options


def assert_same(network, expected):
    for frame, other in zip(nodeloom.to_frames(network), nodeloom.to_frames(expected), strict=True):
        assert frame.equals(other)
    assert network.summary()["labels"] == expected.summary()["labels"]


def test_each_output_is_recognised(data):
    kinds = {path.name: output_kind(path) for path in data[0].iterdir()}
    assert kinds == KINDS | {"edges.csv": None, "labels.csv": None}


@pytest.mark.parametrize(
    ("command", "name"), [("predict", "links.csv"), ("neighbours", "near.tsv")]
)
def test_printed_answers_are_recognised(data, write, capsys, command, name):
    project = data[0].with_suffix(".nodeloom")
    capsys.readouterr()
    assert not main([command, str(project), f"n {ROWS[0, 0]}"])
    assert output_kind(write(capsys.readouterr().out, "answer.txt")) == KINDS[name]


@pytest.mark.parametrize("way", ["folder", "list", "zip", "gzip"])
def test_outputs_beside_a_network_change_nothing(data, tmp_path, way):
    folder, expected, options = data
    source = files = sorted(folder.iterdir())
    if way == "zip":
        with zipfile.ZipFile(source := tmp_path / "all.zip", "w") as archive:
            for path in files:
                archive.write(path, path.name)
    elif way == "gzip":
        for path in files:
            (tmp_path / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    network = nodeloom.read({"folder": folder, "gzip": tmp_path}.get(way, source), **options)
    assert_same(network, expected)
    assert any("Skipped, as results" in note for note in network.notes)
    if way in ("folder", "list"):
        # A file that was named is never replaced, even if it was left out.
        assert set(network.files) == set(files if way == "list" else expected.files)


def test_an_output_is_no_network_and_no_test(data):
    folder, network, _ = data
    for name in KINDS.keys() - {"gexf.gexf", "scored.csv"}:
        with pytest.raises(ReadError, match=f"{name} holds .*: a result"):
            nodeloom.read(folder / name)
        with pytest.raises(ReadError, match=f"{name} holds .*: a result"):
            nodeloom.evaluate_links(network, test=folder / name)


def test_as_labels_an_export_gives_only_the_given_ones(data):
    folder, expected, options = data
    for name in KINDS.keys() - {"scored.csv"}:
        if name in WITH_LABELS:
            network = nodeloom.read(folder / "edges.csv", folder / name, **options)
            assert network.summary()["labels"] == expected.summary()["labels"]
            added = {"predicted_label", "confidence", *["cluster"] * name.startswith("atlas")}
            assert network.nodes.attributes.keys() == {"label", *added}
        else:
            with pytest.raises(ReadError, match="no labels"):
                nodeloom.read(folder / "edges.csv", folder / name, **options)


def test_an_exported_network_opens_with_its_given_labels(data):
    network = nodeloom.read(data[0] / "gexf.gexf")
    assert network.summary()["labels"] == data[1].summary()["labels"]
    assert "vector" not in network.nodes.attributes


@pytest.mark.parametrize("data", ["plain"], indirect=True)
def test_outputs_can_be_used_on_purpose(data, write, tmp_path):
    folder, network, _ = data
    links = pl.read_csv(folder / "links.csv")
    assert nodeloom.read([folder / "edges.csv", links]).n_edges > network.n_edges
    renamed = write(links.rename({"score": "weight"}).write_csv(), "renamed.csv")
    assert nodeloom.read([folder / "edges.csv", renamed]).n_edges > network.n_edges
    more = write("source,target\nn 1,new\n")
    assert nodeloom.read([folder / "gexf.gexf", more]).n_edges == network.n_edges + 1
    chosen = nodeloom.read(folder / "edges.csv", folder / "csv.csv", label_column="predicted_label")
    assert chosen.nodes.labels.attribute == "predicted_label"


@pytest.mark.parametrize("data", ["plain"], indirect=True)
def test_predictions_that_a_spreadsheet_sorted_and_saved_are_still_known(data, tmp_path):
    links = pl.read_csv(data[0] / "links.csv").sort("score")
    links.write_csv(tmp_path / "links.csv", separator=";", decimal_comma=True, include_bom=True)
    shutil.copy(data[0] / "edges.csv", tmp_path)
    assert nodeloom.read(tmp_path).n_edges == data[1].n_edges
    text = links.rename(str.title).write_csv()
    (tmp_path / "links.csv").write_text(f"Links to check,,,\n{text}Total,,12.5,\n")
    assert nodeloom.read(tmp_path).n_edges == data[1].n_edges


def test_predictions_with_a_row_of_units_are_still_known(data, write):
    header, rows = (data[0] / "links.csv").read_text().split("\n", 1)
    units = ",".join(["unit"] * len(header.split(",")))
    assert output_kind(write(f"{header}\n{units}\n{rows}")) == "predictions"


def test_outputs_that_went_through_pandas_are_still_known(data, tmp_path):
    shutil.copy(data[0] / "edges.csv", tmp_path)
    links = pl.read_csv(data[0] / "links.csv", schema_overrides={"score": pl.Float32})
    pl.read_csv(data[0] / "csv.csv").to_pandas().to_csv(tmp_path / "indexed.csv")
    links.to_pandas().to_csv(tmp_path / "links.csv")
    links.to_pandas().to_excel(tmp_path / "links.xlsx", index=False)
    if "source" in links.columns:
        links.select(links.columns[::-1]).with_columns(checked=True).write_csv(
            tmp_path / "more.csv"
        )
    network = nodeloom.read(tmp_path, **data[2])
    assert (network.n_nodes, network.n_edges) == (data[1].n_nodes, data[1].n_edges)


def test_predicted_labels_are_not_taken_for_few_given_ones(write):
    rows = [f"n {a},c{a},,\n" if a < 2 else f"n {a},,c{a % 2},1.0\n" for a in range(40)]
    nodes = write("id,label,predicted_label,confidence\n" + "".join(rows), "nodes.csv")
    network = nodeloom.read([write(NETWORKS["plain"]), nodes])
    assert network.summary()["labels"] == {"c0": 1, "c1": 1}


@pytest.mark.parametrize("header", ["source,target,score", "source,target,score,rank"])
@pytest.mark.parametrize("form", ["{:.0f}", "{:.2f}", "{:.6f}", "{:.7g}", "{!r}"])
def test_a_users_scores_and_ranks_are_edges(write, tmp_path, header, form):
    scores = np.sort(np.random.default_rng(0).uniform(1, 4, 100))[::-1].tolist()
    rank = ",{}" * header.count("rank")
    rows = (f"a,b{at},{form.format(x)}{rank.format(at + 1)}\n" for at, x in enumerate(scores))
    path = write(f"{header}\n{''.join(rows)}", "scores.csv")
    write("source,target\na,c\n")
    assert output_kind(path) is None
    assert (nodeloom.read(path).n_edges, nodeloom.read(tmp_path).n_edges) == (100, 101)


def test_float32_scores_are_edges_or_attributes_where_nothing_else_is(write, tmp_path):
    scores = np.random.default_rng(0).random(60, np.float32)
    write("source,target,score\n" + "".join(f"n{n},n{n + 1},{x!s}\n" for n, x in enumerate(scores)))
    rows = (f"n{n},c{n % 2},{x!s}\n" for n, x in enumerate(scores))
    write("id,class,score\n" + "".join(rows), "nodes.csv")
    summary = nodeloom.read(tmp_path).summary()
    assert (summary["edges"], summary["labels"]) == (60, {"c0": 30, "c1": 30})


@pytest.mark.parametrize(
    "text",
    [
        "id,v0,v1\n0,1,2\n1,2,3\n",
        "id,v0,v1,label\na,0.25,1.5,x\nb,0.5,2,y\n",
        "source,target,score\n" + "a,b,0.333333\na,c,0.666667\nb,c,0.142857\n" * 20,
        "0.8374521\t0.1625479\n0.3374521\t0.6625479\n",
        "id,x,y\na,0.5,1.5\nb,2.25,3\n",
        "3 2\n1 2 0.5\n2 3 0.25\n",
        "0.0\t0.8374521\n0.3374521\t0.0\n",
        "2 1\nZürich Genève\nBern Köln\n",
        "",
    ],
)
def test_tables_that_only_resemble_an_output_are_none(write, text):
    assert output_kind(write(text)) is None


def test_a_users_metadata_beside_a_table_of_vectors_is_no_output(write):
    write("id\tv0\tv1\na\t0.8374521\t0.3374521\n", "v.tsv")
    assert output_kind(write("id\tlabel\na\tx\n", "v.metadata.tsv")) is None


def test_evaluations_keep_the_notes_on_the_files_that_they_read(write):
    edges, labels = write(NETWORKS["plain"]), write(LABELS, "labels.csv")
    test = write("source,target\nn 0,n 1\nn 0,n 1\nn 2,n 5\n", "test.csv")
    model = {"mfdw": {"dim": 4, "threads": 1, "device": "cpu"}}
    reading_notes = set(nodeloom.read(edges).notes)
    notes = nodeloom.evaluate_links(edges, model, test=test).notes
    assert reading_notes and reading_notes <= set(notes)
    assert any(note.startswith("test.csv: 1 row repeating") for note in notes)
    assert reading_notes <= set(nodeloom.reconstruct(edges, model).notes)
    assert reading_notes <= set(nodeloom.classify([edges, labels], model, [0.5], repeats=1).notes)


@pytest.mark.parametrize(("last", "kind"), [("score", "scores"), ("weight", None)])
def test_a_table_of_very_many_columns_is_judged_by_its_last(write, last, kind):
    assert output_kind(write("a," * 100_000 + f"{last}\n")) == kind


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_as_labels_an_export_gives_back_the_text_that_it_guarded(write, tmp_path, name):
    edges = write("source,target\n=A1,b\nb,c\nc,d\nd,=A1", "edges.csv")
    labels = write("id,class\n=A1,=SUM(A1)\nb,=SUM(A1)\nc,'=own\nd,'=own", "labels.csv")
    network = nodeloom.read(edges, labels)
    nodeloom.embed(network, "mfdw", dim=2, threads=1).export(tmp_path / name)
    assert "'=SUM(A1)" in (tmp_path / name).read_text()
    again = nodeloom.read(edges, tmp_path / name)
    assert again.n_nodes == 4 and again.summary()["labels"] == {"=SUM(A1)": 2, "'=own": 2}
