import json
import re

import networkx
import polars as pl
import pytest

from nodeloom_app.cli.main import main

QUICK = "--dim 8 --threads 1 --device cpu"


@pytest.fixture
def nodeloom(capsys, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = networkx.karate_club_graph().edges
    rows = (f"{one},{other},{at * 7 % 78}\n" for at, (one, other) in enumerate(edges))
    write("source,target,when\n" + "".join(rows))
    write("source,target\n0,9\n0,1\n0,99\n0,9\n", "new.csv")

    def run(line):
        return main(line.split()), *capsys.readouterr()

    run(f"train edges.csv --time-column when --model mfdw {QUICK} --out work.nodeloom")
    return run


def test_models_compare_in_one_table(nodeloom):
    models = f"--model mfdw --model line {QUICK}"
    command = f"evaluate edges.csv --skip-column when --task links {models} --test-share 10"
    report = json.loads(nodeloom(f"{command} --json")[1])
    mrr = {row["model"]: row["value"] for row in report["results"] if row["metric"] == "mrr"}
    assert "A random 8 of 78 edges are held out." in report["notes"]
    header, *rows = (re.split("  +", line) for line in nodeloom(command)[1].splitlines())
    shown = {row[1]: row[header.index("MRR")] for row in rows}
    assert shown == {name: f"{mrr[name]:.3f}" for name in ("mfdw", "line", *report["baselines"])}


def test_the_filtered_protocol_has_rows_for_all_edges_and_takes_a_filter(nodeloom):
    command = "evaluate work.nodeloom --task links --protocol filtered --filter new.csv"
    report = json.loads(nodeloom(f"{command} --json")[1])
    assert report["protocol"] == "filtered" and "sampled-protocol" not in report["note_codes"]
    assert {row["relation"] for row in report["results"]} == {"link", "all"}
    assert {line.split()[0] for line in nodeloom(command)[1].splitlines()} == {"Relation", "all"}


@pytest.mark.parametrize(
    ("words", "note"),
    [
        (f"edges.csv --time-column when --model mfdw {QUICK}", "The latest 16 of 78"),
        ("work.nodeloom --split time", "The latest 16 of 78"),
        ("work.nodeloom", "--split time would test on the latest"),
        ("work.nodeloom --test new.csv", "Left out 1 test edge also among the training edges"),
    ],
)
def test_the_sources_of_test_edges(nodeloom, words, note):
    status, _, notes = nodeloom(f"evaluate {words} --task links")
    assert status == 0 and note in notes


def test_predict_and_score_agree(nodeloom):
    best = json.loads(nodeloom("predict work.nodeloom 0 33 --top 2 --json")[1])["predictions"]
    assert [(row["source"], row["rank"]) for row in best] == [
        ("0", 1),
        ("0", 2),
        ("33", 1),
        ("33", 2),
    ]
    assert nodeloom("predict work.nodeloom 0")[1].split()[4:6] == ["0", best[0]["target"]]
    assert "Wrote 68 links" in nodeloom("predict work.nodeloom --all --top 2 --out all.csv")[1]
    assert nodeloom("score work.nodeloom all.csv --run 1 --out again.csv")[0] == 0
    again = pl.read_csv("again.csv")
    assert again["score"].to_list() == pytest.approx(again["earlier score"].to_list(), abs=1e-4)


def test_predict_explains_in_the_table_in_json_and_in_a_file(nodeloom):
    command = "predict work.nodeloom 0 --top 1 --explain"
    (best,) = json.loads(nodeloom(f"{command} --json")[1])["predictions"]
    header, row = nodeloom(command)[1].splitlines()
    assert "both linked to" in best["why"] and row[header.index("why") :] == best["why"]
    nodeloom(f"{command} --out why.csv")
    assert pl.read_csv("why.csv")["why"].to_list() == [best["why"]]
    assert "no direction" in nodeloom(f"{command} --find heads")[2]


def test_score_counts_what_it_cannot_know(nodeloom):
    report = json.loads(nodeloom("score work.nodeloom new.csv --out out.csv --json")[1])
    assert (report["rows"], report["scored"]) == (4, 3)
    assert report["notes"] == ["No score for 1 row with an unknown node (line 4)."]
    assert pl.read_csv("out.csv")["score"].is_null().to_list() == [False, False, True, False]


@pytest.mark.parametrize(
    ("line", "status", "fault"),
    [
        ("evaluate edges.csv --task links --repeats 2", 2, "give --test-share"),
        ("evaluate edges.csv --task links --test new.csv --split time", 2, "Leave out"),
        ("evaluate edges.csv --task reconstruct --split time", 2, "tests on the training rows"),
        ("evaluate edges.csv --test-share 10", 2, "Add --task links"),
        ("evaluate edges.csv --protocol filtered", 2, "Add --task links"),
        ("evaluate edges.csv --task links --per-class 3", 2, "for --task classify"),
        ("evaluate edges.csv --task links --budget 3", 2, "for --model auto"),
        ("predict work.nodeloom", 2, "Name one or more nodes"),
        ("predict work.nodeloom --all", 2, "Add --out"),
        ("predict work.nodeloom 0 --run 2", 1, "no run 2"),
        ("predict work.nodeloom 0 --out x.npz", 1, ".csv or .tsv"),
        ("score work.nodeloom new.csv --out new.csv", 1, "Choose another name"),
        ("score work.nodeloom absent.csv --out out.csv", 1, "cannot be opened"),
    ],
)
def test_refusals(nodeloom, line, status, fault):
    found, out, error = nodeloom(line)
    assert (found, out) == (status, "") and fault in error
