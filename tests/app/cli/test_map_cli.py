import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PySide6.QtGui import QImage

import nodeloom
from networks import planted_pairs
from nodeloom_app.cli.main import main
from nodeloom_app.pictures import save_map
from nodeloom_app.views.map import picture as map_picture

NAMES = ["北京", "<b>&amp;", "=1+1", "bell\a", *(f"n{node}" for node in range(4, 40))]


@pytest.fixture
def project(tmp_path):
    pairs = np.array(NAMES)[np.array(planted_pairs(40, 200, n_groups=2))]
    edges = pl.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1]})
    labels = pl.DataFrame({"id": NAMES, "label": ["甲", "</te\axt>"] * 20})
    project = nodeloom.Project(nodeloom.read(edges, labels))
    run = nodeloom.Run(project.network, "line", dim=8)
    list(run.train())
    project.add(run)
    project.save(tmp_path / "p.nodeloom")
    return tmp_path / "p.nodeloom"


def without_display(*words, check=""):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "QT_QPA_PLATFORM": "xcb"}
    code = f"import sys; from nodeloom_app.cli.main import main; assert not main(); {check}"
    command = [sys.executable, "-c", code, "map", *map(str, words), "--method", "pca", "--json"]
    return json.loads(subprocess.check_output(command, env=environment))


@pytest.mark.slow
def test_the_table_has_every_node_and_needs_no_qt(project):
    out = project.with_name("map.csv")
    report = without_display(project, "--out", out, check="assert 'PySide6' not in sys.modules")
    embedding, table = nodeloom.Project.open(project).embedding(), pl.read_csv(out)
    assert table.columns == ["id", "x", "y", "cluster"]
    assert table["id"].to_list() == [name.replace("=", "'=") for name in embedding.ids]
    np.testing.assert_allclose(table["x", "y"], embedding.mapped(method="pca").positions, atol=1e-5)
    assert (report["nodes"], report["method"], len(report["notes"])) == (40, "pca", 1)


@pytest.mark.slow
def test_pictures_need_no_display_and_keep_text_as_text(project):
    png, svg = project.with_name("map.png"), project.with_name("map.svg")
    without_display(project, "--out", png, "--out", svg, "--theme", "dark", "--size", "degree")
    image = QImage(png)
    assert image.height() == 1600 and image.pixelColor(0, 0).lightness() < 30
    # Qt writes a text in pieces, one for each font that it takes, so they vary with the machine.
    text = "".join(piece.text for piece in ElementTree.parse(svg).findall(".//{*}text"))
    for whole in ("甲", "</te\ufffdxt>", "Size: Degree", "北京", "<b>&amp;"):
        assert whole in text


def test_an_svg_of_many_points_holds_them_as_an_image(qapp, project, monkeypatch):
    embedding, out = nodeloom.Project.open(project).embedding(), project.with_name("map.svg")
    for most, n_circles, n_images in ((40, 42, 0), (39, 2, 1)):
        monkeypatch.setattr(map_picture, "MAX_CIRCLES", most)
        save_map(embedding.mapped(method="pca"), out)
        found = [
            len(ElementTree.parse(out).findall(f".//{{*}}{tag}")) for tag in ("circle", "image")
        ]
        assert found == [n_circles, n_images]


def test_the_curves_need_no_map(qapp, project):
    out = project.with_name("curves.png")
    assert main(["map", str(project), "--curves", str(out), "--theme", "dark"]) == 0
    assert QImage(out).pixelColor(0, 0).lightness() < 30


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--colour degree", "with --out"),
        ("--out map.jpg", "names no format"),
        ("--out missing/map.png", "does not exist"),
        ("--out map.png --colour type", "no types"),
        ("--out map.png --width 5", "width"),
        ("--out map.csv --size degree", "is for pictures"),
        ("--out map.csv --method tsne", "method"),
        ("--out map.csv --run 2", "no run 2"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(
    project, capsys, monkeypatch, words, message
):
    monkeypatch.chdir(project.parent)
    assert main(["map", str(project), *words.split()]) in (1, 2)
    assert message in capsys.readouterr().err
    assert list(project.parent.glob("*map*")) == []


def test_the_resolution_makes_the_tables_clusters_finer(project, capsys):
    def clusters(*settings):
        out = project.with_name("map.csv")
        words = ["map", str(project), "--method", "pca", "--out", str(out), "--json", *settings]
        assert main(words) == 0
        sizes = json.loads(capsys.readouterr().out)["clusters"]
        assert sorted(pl.read_csv(out)["cluster"].unique_counts()) == sorted(sizes.values())
        return len(sizes)

    assert clusters("--set", "resolution=3") > clusters() >= 2
