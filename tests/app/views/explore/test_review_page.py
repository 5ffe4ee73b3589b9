"""Reviewing labels by keys in the window, and with the command."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import nodeloom
from networks import planted_pairs
from nodeloom_app.cli.main import main

pytestmark = pytest.mark.usefixtures("no_umap")


@pytest.fixture
def tables(write):
    """Three groups, of which half the nodes have a label. That of n0 is wrong."""
    edges = "".join(f"n{a},n{b}\n" for a, b in planted_pairs(90, 900, n_groups=3, inside=0.95))
    labels = "".join(f"n{node},Group {(node or 1) % 3}\n" for node in range(45))
    return write(f"source,target\n{edges}"), write(f"id,label\n{labels}", "labels.csv")


def start(user, *paths):
    user.drop(*paths)
    user.pick("Model", "LINE")
    user.workspace.form.set("dim", "8")
    user.train()
    user.window.activateWindow()
    user.do("review")
    user.wait(lambda: user.workspace.review.question and user.window.review.hasFocus())
    return user.workspace.review


def press(user, keys):
    for key in keys:
        user.qtbot.keyClick(QApplication.focusWidget(), key)


def label_of(user, node):
    labels = user.workspace.document.network.nodes.labels
    return labels.of(node) if labels else []


def test_keys_accept_skip_and_correct_and_an_answer_can_be_undone(user, tables):
    review = start(user, *tables)
    first = review.question
    assert user.workspace.selection.node == first.node
    user.wait(lambda: user.window.review.why.text().startswith("Linked to"))
    press(user, "a")
    assert label_of(user, first.node) == [first.suggested]
    # The map keeps its colours until the new predictions have come.
    assert user.workspace.predictor.predictions.label(first.node) is None
    second = review.question
    user.wait(lambda: not review.is_searching)
    assert review.question is second

    press(user, "s")
    user.wait(lambda: not review.is_searching)
    assert second.node not in [each.node for each in review.questions]
    third = review.question
    press(user, [*"cgroup 2", Qt.Key.Key_Return])
    assert (label_of(user, second.node), label_of(user, third.node)) == ([], ["Group 2"])
    user.do("undo")
    assert label_of(user, third.node) == [] and user.workspace.has_unsaved


def test_a_wrong_label_is_shown_with_its_evidence_and_can_be_kept(user, tables):
    review = start(user, *tables)
    user.pick("What to review", "Labels that look wrong")
    user.wait(lambda: review.explained)
    page, node = user.window.review, review.question.node
    assert page.title.text() == "n0"
    assert page.verdict.text() == 'It is labelled "Group 1", but looks like "Group 0".'
    assert user.workspace.highlight.why is review.explained.why
    press(user, "k")
    user.wait(lambda: page.verdict.text() == "No label on the map looks wrong.")
    assert label_of(user, node) == ["Group 1"]


def test_labelling_can_start_from_nothing(user, tables):
    review = start(user, tables[0])
    assert not user.window.review.accept.isVisible()
    for name in "xy":
        user.wait(lambda: review.question)
        press(user, ["c", name, Qt.Key.Key_Return])
    user.wait(lambda: review.questions and review.questions[-1].suggested)
    assert user.workspace.document.network.nodes.labels.classes.names == ("x", "y")


def test_the_command_records_answers_in_the_project(tables, tmp_path, capsys):
    path, edges, labels = map(str, (tmp_path / "work.nodeloom", *tables))
    assert main(["train", edges, "--labels", labels, "--dim", "8", "--out", path]) == 0
    assert main(["review", path, "--top", "1"]) == 0
    assert "n0 is labelled Group 1, and looks like Group 0: linked to" in capsys.readouterr().out
    assert main(["review", path, "--label", "n0", "Group 0", "--label", "n50", "new"]) == 0
    assert "n0 is labelled" not in capsys.readouterr().out
    nodes = nodeloom.Project.open(path).network.nodes
    given = dict(zip(nodes.ids, nodes.attributes["label"], strict=True))
    assert (given["n0"], given["n50"]) == ("Group 0", "new")
