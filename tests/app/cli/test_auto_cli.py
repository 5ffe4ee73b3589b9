import json
import signal

import pytest

from networks import planted_pairs
from nodeloom import Project
from nodeloom.auto import search
from nodeloom.auto.configurations import Configuration
from nodeloom_app.cli.main import main

AUTO = "edges.csv --labels labels.csv --model auto --dim 8 --threads 1"


@pytest.fixture
def nodeloom(capsys, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = planted_pairs(90, 400, n_groups=3, inside=0.6)
    write("source,target\n" + "".join(f"{a},{b}\n" for a, b in pairs))
    write("id,label\n" + "".join(f"{n},c{n % 3}\n" for n in range(60)), "labels.csv")
    write("head,relation,tail\n" + "".join(f"{a},r{a % 2},{b}\n" for a, b in pairs), "triples.csv")
    listed = [Configuration("roles"), Configuration("line", {"samples": 30_000})]
    monkeypatch.setattr(search, "configurations", lambda *_: listed)
    monkeypatch.setattr(search, "default_budget", lambda network: 3600)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_train_keeps_the_winner_as_an_ordinary_run(nodeloom):
    status, out, err = nodeloom(f"train {AUTO} --budget 600 --out p.nodeloom --json")
    report = json.loads(out)
    (chosen,) = (row for row in report["leaderboard"] if row["chosen"])
    assert (status, report["task"]) == (0, "classify") and "auto-chosen" in report["note_codes"]
    assert chosen["model"] == report["model"] == Project.open("p.nodeloom").runs[0].model == "line"
    assert any(row["baseline"] for row in report["leaderboard"]) and "label propagation" in err
    assert nodeloom("train p.nodeloom --resume --out p.nodeloom")[0] == 0


def test_ctrl_c_trains_the_best_so_far(nodeloom, monkeypatch):
    def interrupted(found):
        for board in trials(found):
            if board.chosen:
                signal.raise_signal(signal.SIGINT)
            yield board

    trials = search.Search.trials
    monkeypatch.setattr(search.Search, "trials", interrupted)
    status, out, _ = nodeloom(f"train {AUTO} --out p.nodeloom")
    (record,) = Project.open("p.nodeloom").runs
    assert (status, record.model, record.finished) == (0, "roles", True) and "chosen" in out


def test_evaluate_sets_auto_beside_other_models(nodeloom):
    _, out, _ = nodeloom(f"evaluate {AUTO} --model roles --shares 70 --repeats 1 --json")
    rows = json.loads(out)["results"]
    accuracy = {row["model"]: row["value"] for row in rows if row["metric"] == "accuracy"}
    assert accuracy["auto"] > accuracy["roles"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--budget 5", "for --model auto"),
        ("--task links", "for --model auto"),
        ("--model auto --budget 0", "above zero"),
        ("--model auto --set order=first", "takes no"),
        ("--model auto --init edges.csv", "Name one"),
        ("--relations-out r.csv", "no relation vectors"),
        ("--model transe --relations-out v.csv", "file of its own"),
    ],
)
def test_flags_that_do_not_fit_are_refused(nodeloom, flags, message):
    status, _, err = nodeloom(f"train edges.csv {flags} --out v.csv")
    assert status == 2 and message in err


@pytest.mark.slow
def test_relation_vectors_are_exported(nodeloom, tmp_path):
    flags = "--model transe --dim 4 --set epochs=1 --out p.nodeloom --relations-out r.csv"
    assert nodeloom(f"train triples.csv {flags}")[0] == 0
    assert (
        json.loads(nodeloom("export p.nodeloom --relations --out s.csv --json")[1])["relations"]
        == 2
    )
    lines = (tmp_path / "r.csv").read_text().splitlines()
    assert lines == (tmp_path / "s.csv").read_text().splitlines()
    assert sorted(line.split(",")[0] for line in lines[1:]) == ["r0", "r1"]
