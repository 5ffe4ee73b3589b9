"""`nodeloom measure`, `paths` and `analogy`."""

import json

import networkx as nx
import polars as pl
import pytest

import nodeloom
from nodeloom.measures.network_measures import MEASURES
from nodeloom_app.cli.main import main


@pytest.fixture
def run(capsys, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"n{a},n{b},{weight}\n" for a, b, weight in nx.karate_club_graph().edges(data="weight"))
    write("source,target,weight\n" + "".join(rows))
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_measure_writes_what_the_library_gives_and_leaves_the_folder_readable(run):
    for _ in range(2):
        assert run("measure . --out measures.csv")[0] == 0
    written = pl.read_csv("measures.csv")
    assert written.columns == ["id", *MEASURES]
    assert written.equals(nodeloom.measure("edges.csv").table)
    assert run("measure edges.csv --out edges.csv")[0] == 1


def test_measure_prints_the_leaders(run):
    lines = run("measure edges.csv --undirected --unweighted --column betweenness --top 2")[1]
    assert lines.split() == ["id", "betweenness", "n0", "0.4376", "n33", "0.3041"]
    report = json.loads(run("measure edges.csv --column core --sort degree --json")[1])
    assert report["columns"] == ["id", "core", "degree"] and report["nodes"][0]["id"] == "n33"


def test_paths_follow_direction_and_weight(run):
    asked = "paths edges.csv --from n33 --to n0"
    assert json.loads(run(f"{asked} --directed --json")[1])["length"] is None
    assert "4 paths of 2 steps" in run(f"{asked} --undirected --fewest-steps")[1]
    report = json.loads(run(f"{asked} --undirected --json")[1])
    assert report["paths"] == [["n33", "n8", "n2", "n0"]]
    assert report["length"] == pytest.approx(1 / 4 + 1 / 5 + 1 / 5)


def test_a_run_gives_misfit_and_analogies(run):
    status, _, error = run("measure edges.csv --column misfit")
    assert status == 2 and "needs a run" in error
    run("train edges.csv --model mfdw --dim 8 --threads 1 --device cpu --out work.nodeloom")
    embedding = nodeloom.Project.open("work.nodeloom").embedding()
    assert run("measure work.nodeloom --column misfit --out misfit.csv")[0] == 0
    assert pl.read_csv("misfit.csv").equals(nodeloom.measure(embedding, ["misfit"]).table)
    answers = json.loads(run("analogy work.nodeloom n0 n1 n33 --top 3 --json")[1])["answers"]
    expected = nodeloom.Explorer(embedding).analogy("n0", "n1", "n33", 3)
    assert {answer["node"]: answer["cosine"] for answer in answers} == expected
