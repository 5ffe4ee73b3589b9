import json

import polars as pl
import pytest

from nodeloom import Project
from nodeloom_app.cli.main import main
from nodeloom_resources.teams import company


@pytest.fixture
def nodeloom(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with messages.csv and people.csv, and returns its JSON."""
    made = company(n_people=120, n_movers=4, n_messages=20)
    made.messages.write_csv(tmp_path / "messages.csv")
    made.people.rename({"first team": "label"}).write_csv(tmp_path / "people.csv")
    monkeypatch.chdir(tmp_path)
    # PCA stands in for UMAP, which compiles for long.
    monkeypatch.setattr("nodeloom_app.cli.periods.umap_layout", None)

    def run(line, *more, status=0):
        assert main([*line.split(), *more, "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    run.movers = set(made.changes["id"])
    return run


def test_train_adds_a_run_on_the_filtered_part(nodeloom):
    nodeloom("train messages.csv --labels people.csv --dim 8 --out p.nodeloom")
    where = "--where", "label IN ('Legal', 'Sales')"
    kept = nodeloom("filter p.nodeloom", *where)
    report = nodeloom("train p.nodeloom --dim 8 --out p.nodeloom --out part.csv", *where)
    assert (report["nodes"], report["edges"]) == (kept["nodes"], kept["edges"])
    assert set(pl.read_csv("part.csv")["label"]) == {"Legal", "Sales"}

    listed = nodeloom("runs p.nodeloom --compare 1 2")
    assert [run["part"] and run["part"]["nodes"] for run in listed["runs"]] == [None, kept["nodes"]]
    assert listed["n_common"] == kept["nodes"]
    longer = nodeloom("train p.nodeloom --resume --out p.nodeloom")
    assert (longer["nodes"], longer["samples"]) == (kept["nodes"], 2 * report["samples"])
    assert len(Project.open("p.nodeloom").runs) == 2


def test_train_through_time(nodeloom):
    outputs = "--out p.nodeloom --out v.csv --movers-out movers.csv"
    report = nodeloom(f"train messages.csv --labels people.csv --periods quarter {outputs}")
    assert [period["title"] for period in report["periods"]][::7] == ["2023 Q1", "2024 Q4"]
    assert report["out"] == ["p.nodeloom", *(f"v-{n}.csv" for n in range(1, 9)), "movers.csv"]
    assert len(pl.read_csv("v-1.csv")) == report["periods"][0]["nodes"]
    assert set(pl.read_csv("movers.csv")["id"][:4]) == nodeloom.movers
    assert nodeloom("runs p.nodeloom --movers")["movers"] == report["movers"]
    assert all(run.map for run in Project.open("p.nodeloom").runs)
    # A command may replace its own earlier output.
    nodeloom(f"train messages.csv --labels people.csv --periods quarter {outputs}")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--where degree<0", 2, "No node passes"),
        ("--where degree>0 --edges-where weight<0 --keep-isolated", 1, "no edge to learn from"),
        ("--periods decade", 2, "Choose shorter periods"),
        ("--periods year --model auto", 2, "one model"),
        ("--periods year --resume", 2, "for a single run"),
        ("--movers-out m.csv", 2, "Add --periods"),
    ],
)
def test_what_cannot_be_trained_is_refused(nodeloom, flags, status, message):
    assert message in nodeloom(f"train messages.csv --out v.csv {flags}", status=status)
