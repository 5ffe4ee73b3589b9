import json
import subprocess
import sys

import polars as pl
import pytest

from networks import planted_pairs
from nodeloom_app import display
from nodeloom_app.cli.main import main


@pytest.fixture
def nodeloom(capsys, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("source,target,weight\na,b,2\nb,a,1\nb,c,1\n")
    write("id,label\na,x\nb,x\nc,y\n", "labels.csv")

    def run(line):
        return main(line.split()), *capsys.readouterr()

    return run


def test_info(nodeloom):
    assert json.loads(nodeloom("info edges.csv --json labels.csv")[1]) == {
        "kind": "plain",
        "nodes": 3,
        "edges": 2,
        "directed": False,
        "weighted": True,
        "total_weight": 3,
        "node_types": {},
        "relations": {},
        "labels": {"x": 2, "y": 1},
        "hyperedge_sizes": {},
        "hyperedge_types": {},
        "notes": [
            "edges.csv: 1 row giving an edge the other way round merged: the heavier way counts "
            "(line 3)."
        ],
    }
    words = nodeloom("info edges.csv --directed --unweighted")[1].split()
    assert " ".join(words) == "kind plain nodes 3 edges 3 directed yes weighted no total weight 3"


def test_models(nodeloom):
    line, *_ = json.loads(nodeloom("models --json")[1])["models"]
    assert (line["name"], line["takes"]) == ("line", "plain")
    assert line["settings"][0]["choices"] == ["both", "first", "second"]
    assert "order=both" in nodeloom("models")[1]


def test_train(nodeloom, tmp_path):
    (tmp_path / "v.csv").write_text("old")
    status, out, err = nodeloom(
        "train edges.csv --labels labels.csv --model LINE --dim 3 --seed 4 --threads 1 --device cpu"
        " --set order=second --set samples=2048 --out v.csv --out v.txt --json"
    )
    report = json.loads(out)
    assert (status, report["samples"], report["device"]) == (0, 2048, "cpu")
    assert list(report["losses"]) == ["second order"]
    assert report["settings"]["seed"] == 4
    assert {"read", "train"} <= set(report["seconds"])
    assert "100%" in err
    assert (tmp_path / "v.csv").read_text().startswith("id,v0,v1,v2,label\na,")
    assert (tmp_path / "v.txt").read_text().startswith("3 3\na ")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("nothing.csv", 1, "nothing.csv cannot be opened"),
        ("edges.csv --model lime", 2, "Choose from: line"),
        ("edges.csv --dim 0", 2, "dim cannot be"),
        ("edges.csv --set order", 2, "KEY=VALUE"),
        ("edges.csv --dim 4 --set dim=8", 2, "both 4 and 8"),
        ("edges.csv --set learning_rate=99", 1, "diverged"),
        ("edges.csv --resume", 1, "no checkpoint of this command"),
        ("edges.csv --run 1", 2, "Add --resume"),
        ("edges.csv --out v.txt --format projector", 2, "fits no --out"),
        ("edges.csv labels.csv --out labels.csv", 1, "own files"),
    ],
)
def test_bad_input_gives_a_message_and_writes_nothing(
    nodeloom, tmp_path, arguments, status, message
):
    found, out, err = nodeloom(f"train {arguments} --out v.csv")
    assert (found, out) == (status, "")
    assert message in err
    assert not (tmp_path / "v.csv").exists()


def test_reading_flags(nodeloom, write):
    write("when,stars,who,what,how\n1,5,1,1,buys\n2,1,1,2,buys\n", "r.csv")
    flags = (
        "--source-column who --target-column 4 --weight-column stars --least-weight 2 --as typed"
    )
    found = json.loads(nodeloom(f"info r.csv {flags} --relation-column how --json")[1])
    assert (found["node_types"], found["relations"]) == ({"who": 1, "what": 2}, {"buys": 1})
    found = json.loads(
        nodeloom("info r.csv --as hyper --skip-column stars --time-column 1 --json")[1]
    )
    assert list(found["node_types"]) == ["who", "what", "how"]


def test_a_project_gathers_runs_and_exports_any_of_them(nodeloom, tmp_path):
    assert nodeloom("train edges.csv labels.csv --dim 3 --out p.nodeloom --out first.csv")[0] == 0
    assert nodeloom("train p.nodeloom --dim 5 --out p.nodeloom")[0] == 0
    assert json.loads(nodeloom("export p.nodeloom --out v.txt --json")[1])["dim"] == 5
    assert nodeloom("export p.nodeloom --run 1 --out v.csv --out board --format projector")[0] == 0
    assert (tmp_path / "v.csv").read_bytes() == (tmp_path / "first.csv").read_bytes()
    assert (tmp_path / "board/metadata.tsv").exists()

    before = json.loads(nodeloom("info p.nodeloom --json")[1])["runs"]
    assert nodeloom("train p.nodeloom --resume --run 1 --out p.nodeloom")[0] == 0
    after = json.loads(nodeloom("info p.nodeloom --json")[1])["runs"]
    assert (after[0]["samples"], after[1:]) == (2 * before[0]["samples"], before[1:])
    status, _, error = nodeloom("train p.nodeloom --resume --dim 4 --out v.csv")
    assert status == 2 and "its own model, settings and part" in error
    assert "no run 3" in nodeloom("export p.nodeloom --run 3 --out v.csv")[2]
    assert "own files" in nodeloom("export p.nodeloom --out p.nodeloom")[2]
    assert "already read" in nodeloom("info p.nodeloom --directed")[2]


@pytest.fixture
def groups(write):
    """300 nodes in three groups, two thirds of them labelled, and 30 more nodes in `more.csv`."""
    pairs = planted_pairs(330, 3000, n_groups=3, inside=0.9)
    for name, part in (
        ("edges.csv", pairs.max(axis=1) < 300),
        ("more.csv", pairs.max(axis=1) >= 300),
    ):
        write("".join(f"n{source},n{target}\n" for source, target in pairs[part]), name)
    write("id,label\n" + "".join(f"n{node},g{node % 3}\n" for node in range(200)), "labels.csv")


def test_evaluate_compares_models_with_the_baselines(nodeloom, groups):
    line = "evaluate edges.csv labels.csv --task classify --model node2vec --model mmdw --dim 8"
    report = json.loads(nodeloom(f"{line} --set q=2 --shares 20,0.5 --repeats 2 --json")[1])
    found = {
        (row["model"], row["share"]): row["value"]
        for row in report["results"]
        if row["metric"] == "accuracy"
    }
    assert len(found) == 10
    assert (
        min(found["node2vec", 0.2], found["mmdw", 0.5]) > 0.9 > 0.5 > found["majority class", 0.5]
    )
    assert sum(map(sum, report["confusions"][0]["counts"])) == 2 * 160
    assert "label propagation" in nodeloom(f"{line} --repeats 1")[1]
    assert "no setting" in nodeloom(f"{line} --set order=first")[2]
    assert "as numbers" in nodeloom(f"{line} --shares half")[2]
    assert "--labels" in nodeloom("evaluate edges.csv")[2]


@pytest.mark.parametrize(
    ("table", "n_tested", "accuracy"),
    [
        ("id\nn0\nn1\nn250\n", 2, 1),
        ("id,label\nn0,g0\nn250,g1\nn251,g2\n", 3, 1),
        # Wrong on purpose: a model that saw these labels could get them right.
        ("n0,g1\nn1,g2\nn2,g0\nn250,g0\n", 4, 0),
    ],
)
def test_a_test_file_names_the_nodes_to_test_on(nodeloom, groups, write, table, n_tested, accuracy):
    write(table, "test.csv")
    report = json.loads(
        nodeloom("evaluate edges.csv labels.csv --model mmdw --test test.csv --json")[1]
    )
    assert report["results"][0]["value"] == accuracy
    assert sum(map(sum, report["confusions"][0]["counts"])) == n_tested


def test_add_keeps_old_vectors_and_exports_predictions(nodeloom, groups, tmp_path):
    nodeloom("train edges.csv labels.csv --model mmdw --dim 8 --out p.nodeloom --out old.csv")
    with (tmp_path / "more.csv").open("a") as more:
        more.write("x,y\n")
    report = json.loads(nodeloom("add p.nodeloom more.csv --out p.nodeloom --out v.csv --json")[1])
    assert (report["added"], report["unconnected"]) == (32, ["x", "y"])
    assert "as predicted_label and confidence" in report["notes"][-2]
    assert "no predicted label for 2 nodes" in report["notes"][-1]
    old, new = (pl.read_csv(tmp_path / name) for name in ("old.csv", "v.csv"))
    assert new.head(300).equals(old)
    guessed = new.head(330).filter(pl.col("label").is_null())
    assert new.filter(pl.col("label").is_not_null())["predicted_label"].count() == 0
    assert (
        sum(f"g{int(id[1:]) % 3}" == guess for id, guess in guessed["id", "predicted_label"].rows())
        > 120
    )
    assert 0.8 < guessed["confidence"].mean() <= 1
    nodeloom("export p.nodeloom --out v.csv --no-predictions")
    assert pl.read_csv(tmp_path / "v.csv").equals(new.drop("predicted_label", "confidence"))
    assert "mmdw" in nodeloom("evaluate p.nodeloom --repeats 1")[1]


def test_a_relations_own_space_is_exported(nodeloom, write, tmp_path):
    write("a\tr\tb\nb\ts\tc\nc\tr\td\nd\ts\ta\n", "kg.tsv")
    nodeloom("train kg.tsv --model pme --dim 4 --out p.nodeloom")
    for name in "rs":
        assert nodeloom(f"export p.nodeloom --space {name} --out {name}.csv")[0] == 0
    assert not pl.read_csv(tmp_path / "r.csv").equals(pl.read_csv(tmp_path / "s.csv"))
    nodeloom("train p.nodeloom --out p.nodeloom")
    assert "LINE has no space" in nodeloom("export p.nodeloom --space r --out r.csv")[2]


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("train --help", "numpy"),
        ("models", "numba polars torch"),
        ("info edges.csv", "pydantic torch"),
    ],
)
def test_quick_commands_import_no_heavy_library(nodeloom, words, unwanted):
    script = (
        "import sys; from nodeloom_app.cli.main import main\n"
        "try: main(sys.argv[2:])\n"
        "finally: assert not set(sys.argv[1].split()) & set(sys.modules)"
    )
    assert subprocess.call([sys.executable, "-c", script, unwanted, *words.split()]) == 0


@pytest.mark.slow
def test_training_on_the_cpu_imports_neither_qt_nor_torch(write, tmp_path):
    script = (
        "import sys; from nodeloom_app.cli.main import main\n"
        "assert main(['train', sys.argv[1], '--device', 'cpu', '--out', sys.argv[2]]) == 0\n"
        "assert not {'PySide6', 'torch', 'umap'} & set(sys.modules)"
    )
    assert subprocess.call([sys.executable, "-c", script, write("a,b\n"), tmp_path / "v.txt"]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a desktop")
def test_a_missing_display_or_library_is_named(nodeloom, monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in nodeloom("edges.csv")[2]
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setitem(display._X11_LIBRARIES, "libnothing.so.0", "libnothing0")
    assert "libnothing0" in nodeloom("edges.csv")[2]
