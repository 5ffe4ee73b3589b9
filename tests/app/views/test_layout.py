"""Long names and many results leave the window readable on a screen of 1280 by 720."""

from dataclasses import replace

import pytest
from PySide6.QtGui import QPainter, QPicture
from PySide6.QtWidgets import QLabel, QStyleOptionViewItem

from nodeloom.utils.notes import Note
from nodeloom_app.state.explore.evaluation import classification_task
from nodeloom_app.views.common.chart import Chart
from nodeloom_app.views.common.lists import ROW_HEIGHT, TextPairList

pytestmark = pytest.mark.usefixtures("no_umap")


def fits(window):
    least = window.minimumSizeHint()
    return least.width() <= 1280 and least.height() <= 680


@pytest.mark.slow
def test_a_long_caption_and_many_scores_do_not_enlarge_the_window(user, files, write):
    workspace, window = user.workspace, user.window
    user.drop(files[0], write("".join(files[1].read_text().splitlines(True)[:151]), "half.csv"))
    user.pick("Model", "MMDW")
    user.type("dim", "8")
    user.train()
    user.wait(lambda: workspace.predictor.predictions and workspace.mapper.map_frame)
    window.map.caption.setText("UMAP follows once it has loaded; " * 4)
    user.settle()
    assert fits(window)

    workspace.document.project.runs *= 6
    user.click("Node classification")
    workspace.evaluate(workspace.evaluator, classification_task("50", "1"))
    user.wait(lambda: workspace.evaluator.result)
    window.resize(1280, 860)
    user.wait(lambda: 150 < window.evaluation.curve.height() < 400)
    assert fits(window)


def test_a_long_name_in_a_notice_keeps_both_its_ends(user, tmp_path):
    name = f"<b>{'long_' * 30}网络.csv"
    user.drop(tmp_path / name)
    assert "…" in user.notice and "网络.csv" in user.notice
    assert name.replace("<b>", "&lt;b&gt;") in user.window.banner.text.toolTip()


def test_a_list_wraps_a_long_name_and_grows_to_hold_it(qtbot):
    name, rows = "Montreal Pierre Elliott Trudeau " * 3 + "W" * 40, TextPairList("Airports")
    qtbot.addWidget(rows)
    rows.resize(220, 100)
    rows.show_rows([(name, "0.98", ""), ("Goroka", "0.97", "")])
    rows.show()
    cell = QStyleOptionViewItem()
    rows.initViewItemOption(cell)
    rows.itemDelegate().initStyleOption(cell, rows.pairs.index(0, 0))
    lines = cell.text.split("\u2028")
    assert "".join(cell.text.split()) == "".join(name.split())
    assert max(map(cell.fontMetrics.horizontalAdvance, lines)) <= rows.columnWidth(0)
    assert rows.rowHeight(0) >= len(lines) * cell.fontMetrics.height()
    assert rows.rowHeight(1) == ROW_HEIGHT


def test_the_labels_of_an_axis_never_overlap(user):
    chart = Chart(user.window.theme, str, "panel")
    user.qtbot.addWidget(chart)
    chart.setXRange(0, 1)
    axis = chart.getAxis("bottom")
    axis.setTicks([[(0.3, "30%"), (0.31, "31%"), (0.8, "80%")]])
    chart.show()
    user.settle()
    picture = QPicture()
    with QPainter(picture) as painter:
        assert [text for _, _, text in axis.generateDrawSpecs(painter)[2]] == ["30%", "80%"]


def test_long_notes_are_folded_away(user, files):
    user.drop(files[0])
    workspace, notes = user.workspace, [Note("uncoded", "remark " * 20)] * 3
    network = replace(workspace.document.network, notes=tuple(notes))
    workspace.document.project.network = network
    workspace.changed.emit()
    for button, is_shown in (("Show 3 notes", True), ("Hide 3 notes", False)):
        user.click(button)
        assert any("remark" in label.text() for label in user.visible(QLabel)) == is_shown


def test_an_empty_network_invites_no_training(user, write):
    user.drop(write('{"incidences": []}', "empty.hif.json"))
    assert "This network has no nodes" in [
        label.text() for label in user.window.findChildren(QLabel)
    ]
