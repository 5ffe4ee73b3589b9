import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import networkx
import numpy as np
import polars as pl
import pytest
from PySide6.QtGui import QFontMetricsF, QImage

import nodeloom
from networks import planted_pairs
from nodeloom.drawing.figure import PictureSettings
from nodeloom.errors import OverwriteError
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
    assert image.height() > 1600 and image.pixelColor(0, 0).lightness() < 30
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


def svg_text(path):
    """Join an SVG's text without spaces, since wrapping and fonts decide where its pieces end."""
    pieces = ElementTree.parse(path).findall(".//{*}text")
    return "".join("".join(piece.text or "" for piece in pieces).split())


def test_a_figure_takes_its_choices_and_cuts_no_text(qapp, tmp_path):
    group, title = "Airports of the far north " * 4, "A title that is wider than the picture " * 3
    graph = networkx.karate_club_graph()
    for node in graph:
        graph.add_node(node, code=f"K{node}K", zone=group if node % 2 else "south")
    embedding, out = nodeloom.embed(graph, dim=8).mapped(method="pca"), tmp_path / "map.svg"
    choices = {"colour": "zone", "width": 400, "height": 300, "font_size": 16, "name_by": "code"}
    save_map(embedding, out, title=title, palette="okabe-ito", **choices)
    for whole in (group, title, "K33K", "34 nodes"):
        assert whole.replace(" ", "") in svg_text(out)
    svg = ElementTree.parse(out)
    _, _, width, height = map(float, svg.getroot().get("viewBox").split())
    assert all(
        0 <= float(text.get("x")) < width and float(text.get("y")) < height
        for text in svg.findall(".//{*}text")
    )
    assert "#0072b2" in out.read_text("utf-8") and len(svg.findall(".//{*}polyline")) >= 78

    save_map(embedding, out, names=False, edges=False, legend=False, caption=False, **choices)
    svg = ElementTree.parse(out)
    assert svg.getroot().get("viewBox") == "0 0 400 300"
    assert not (svg_text(out) or svg.findall(".//{*}polyline"))


def test_the_command_has_a_flag_for_each_choice_of_the_dialog(qapp, project):
    choices = {"colour": "degree", "size": "label", "theme": "dark", "palette": "tol"}
    choices |= {"width": 300, "height": 240, "scale": 1, "font_size": 9, "title": "T"}
    choices |= {"name_by": "id", "names": False, "edges": False, "legend": False, "caption": False}
    assert set(choices) == set(PictureSettings.model_fields)
    flags = [
        f"--no-{name}" if value is False else f"--{name.replace('_', '-')}={value}"
        for name, value in choices.items()
    ]
    by_command, by_call = project.with_name("command.png"), project.with_name("call.png")
    assert main(["map", str(project), "--method=pca", f"--out={by_command}", *flags]) == 0
    save_map(nodeloom.Project.open(project).embedding().mapped(method="pca"), by_call, **choices)
    assert QImage(by_command) == QImage(by_call) and QImage(by_call).width() == 300


def test_a_pdf_replaces_an_earlier_figure_but_no_other_document(qapp, project):
    embedding = nodeloom.Project.open(project).embedding().mapped(method="pca")
    out = project.with_name("map.pdf")
    for title in ("", "地图 " * 300, ""):
        save_map(embedding, out, title=title)
    assert len(re.findall(rb"/Type /Page\b", out.read_bytes())) == 1
    out.write_bytes(b"%PDF-1.4\n1 0 obj\n<< /Creator (TeX) >>\n")
    with pytest.raises(OverwriteError):
        save_map(embedding, out)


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
        ("--out map.png --name-by lable", "Did you mean label"),
        ("--out map.png --width 8000 --height 8000", "Lower its width"),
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


@pytest.mark.parametrize(("name", "n_notes"), [("map.png", 1), ("map.pdf", 1), ("map.svg", 0)])
def test_letters_that_no_font_has_are_pointed_out(qapp, project, monkeypatch, name, n_notes):
    monkeypatch.setattr(QFontMetricsF, "inFontUcs4", lambda _, letter: letter != ord("甲"))
    embedding = nodeloom.Project.open(project).embedding().mapped(method="pca")
    notes = save_map(embedding, project.with_name(name))
    assert [(note.code, "(甲)" in note) for note in notes] == [
        ("letters-without-font", True)
    ] * n_notes
