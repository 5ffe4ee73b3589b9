from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from map_use import drawn, legend_of
from networks import planted_pairs
from nodeloom.evaluation.loop import Candidate
from nodeloom_app.state.explore.evaluation import classification_task


@pytest.fixture
def partly(user, files, write):
    """The network is open, with labels for half of its nodes."""
    user.drop(files[0], write("".join(files[1].read_text().splitlines(True)[:151]), "half.csv"))
    return user.window


@pytest.mark.parametrize(("model", "cure"), [("MMDW", "--labels"), ("TADW", "table of nodes")])
def test_a_model_says_what_it_lacks(user, files, model, cure):
    user.drop(files[0])
    user.pick("Model", model)
    assert user.train() is None
    assert cure in user.notice


def test_the_form_follows_the_model(user, files):
    user.drop(*files)
    user.type("dim", "8")
    user.type("samples", "5000")
    user.pick("Model", "node2vec")
    user.type("q", "2")
    assert dict(user.train().chosen) == {"dim": 8, "q": 2}


@pytest.mark.slow
def test_the_map_shows_predictions_confidence_and_the_labels_seen(user, partly):
    user.pick("Model", "MMDW")
    partly.sidebar.form.more.click()
    user.type("label_share", "0.4")
    user.train()
    assert list(partly.monitor.loss.curves) == ["factorisation", "SVM"]
    user.wait(lambda: user.workspace.predictor.predictions and user.workspace.mapper.map_frame)
    assert legend_of(user)["unlabelled"] == 150
    user.pick("Colour by", "Predicted")
    assert legend_of(user) == pytest.approx({f"<b>g{at}</b>": 100 for at in range(3)}, abs=4)
    user.pick("Colour by", "Confidence")
    assert legend_of(user)["over 90%"] > 100

    drawn(user)
    before = partly.map.view.grab().toImage()
    partly.map.style_popup.mark_seen.click()
    assert len(drawn(user).style.marked) == 60
    assert partly.map.view.grab().toImage() != before


def test_a_number_of_labels_a_class_takes_the_place_of_the_shares(user, partly):
    panel, evaluator = partly.evaluation, user.workspace.evaluator
    user.pick("Model", "MFDW")
    user.type("dim", "8")
    user.click("Node classification")
    panel.per_class.setText("5")
    panel.repeats.setText("1")
    assert not panel.shares.isEnabled()
    user.click("Evaluate")
    user.wait(lambda: evaluator.result)
    assert evaluator.result.shares == [15 / 150]


def test_the_panel_compares_kept_runs_and_the_form(user, partly):
    panel, evaluator = partly.evaluation, user.workspace.evaluator
    user.train()
    user.pick("Model", "MMDW")
    user.click("Node classification")
    panel.shares.setText("20%, 60%")
    panel.repeats.setText("2")
    user.click("Evaluate")
    user.wait(lambda: evaluator.result)
    names = [panel.table.item(row, 0).text() for row in range(panel.table.rowCount())]
    assert names == ["Run 1: LINE", "MMDW", "Majority class", "Label propagation", "Degree alone"]
    assert panel.table.item(1, 2).text() == evaluator.result.outcome("MMDW", 0.6).text("accuracy")
    assert np.diag(panel.confusion.fractions).min() > 0.9
    panel.table.setCurrentCell(2, 1)
    assert np.diag(panel.confusion.fractions).min() < 0.6
    assert not panel.grab().isNull()

    result = evaluator.result
    panel.repeats.setText("1000")
    user.click("Evaluate")
    user.click("Cancel")
    assert evaluator.result is result and user.workspace.is_idle
    user.click("Show the map")
    assert partly.map.isVisible()


@pytest.fixture
def more(user, files, write):
    """A finished run is on the map, and this file has 21 more nodes for it."""
    user.drop(*files)
    user.train()
    user.workspace.mapper.skip_replay()
    user.wait(lambda: user.workspace.mapper.is_settled)
    pairs = planted_pairs(321, 3200, n_groups=3)
    return write("".join(f"n{a},n{b}\n" for a, b in pairs[pairs.max(axis=1) >= 300]), "more.csv")


def test_dropped_edges_add_ringed_nodes_to_the_unchanged_map(user, more, write):
    workspace, before = user.workspace, user.workspace.trainer.result
    user.drop(more)
    user.click("Add the new nodes")
    user.wait(lambda: "Added 21 nodes" in user.notice)
    after = workspace.trainer.result
    np.testing.assert_array_equal(after.snapshot.vectors(1)[:300], before.snapshot.vectors(1))
    if after.map.method == before.map.method:
        np.testing.assert_array_equal(after.map.positions[:300], before.map.positions)
    assert len(workspace.mapper.map_frame.layout.nodes) == 321
    assert len(drawn(user).style.marked) == 21

    user.drop(write("id,label\nn301,x\nn302,y\nn1,x\n", "new labels.csv"))
    assert (
        workspace.document.network.n_nodes == 321
        and workspace.trainer.result.snapshot is after.snapshot
    )
    assert len(user.train("Train longer").snapshot.vectors(1)) == 321
    assert user.train("Train again").seen.n_nodes == 321


@pytest.mark.slow
def test_dropped_edges_can_open_as_another_network(user, more):
    user.drop(more)
    user.click("Open it as another network")
    user.wait(lambda: user.question)
    user.click("Don't save")
    assert user.workspace.trainer.runs == [] and user.workspace.document.network.n_nodes < 320


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.slow
def test_predictions_and_marks_are_not_drawn_on_the_next_network(user, partly, write, training):
    user.pick("Model", "MMDW")
    user.train()
    user.wait(lambda: user.workspace.predictor.predictions)
    user.pick("Colour by", "Predicted")
    partly.map.style_popup.mark_seen.click()
    if training:
        user.click("Train again")
        user.wait(lambda: user.workspace.trainer.run)
        user.workspace.trainer.toggle_pause()
    user.drop(write("id,label\na,x\nb,y\n", "two.csv"), write("source,target\na,b\n", "other.csv"))
    user.click("Don't save")
    assert legend_of(user) == {"x": 1, "y": 1}


@pytest.mark.slow
def test_labels_dropped_while_nodes_are_added_go_to_the_grown_network(user, more, write):
    workspace = user.workspace
    user.drop(more)
    workspace.kernels.ready.clear()
    user.click("Add the new nodes")
    user.drop(write("id,team\nn301,x\nn1,y\n", "teams.csv"))
    workspace.kernels.ready.set()
    user.wait(lambda: workspace.is_idle)
    assert workspace.document.network.n_nodes == 321
    assert workspace.document.network.nodes.labels.classes.counts() == {"x": 1, "y": 1}


@pytest.mark.slow
def test_new_nodes_with_a_bad_weight_can_be_added_unweighted(user, more, write):
    user.do("nodes")
    user.choose_file(write("source,target,weight\nn1,new,2\nn2,new,heavy\n", "bad.csv"))
    user.wait(lambda: "heavy" in user.notice)
    user.click("Add unweighted")
    user.wait(lambda: "Added 1 node and 2 edges" in user.notice)


def test_scores_say_when_their_runs_have_changed(user, partly):
    user.train()
    user.click("Node classification")
    user.workspace.evaluate(user.workspace.evaluator, classification_task("50", "1"))
    user.wait(lambda: user.workspace.evaluator.result)
    assert not partly.evaluation.outdated.isVisible()
    user.train("Train longer")
    user.click("Node classification")
    assert partly.evaluation.outdated.isVisible()


@pytest.mark.slow
def test_dialogs_start_beside_the_files_of_a_grown_network(user, more):
    user.session.add_nodes([more])
    user.wait(lambda: "Added" in user.notice)
    user.click("Save project")
    assert Path(user.window.findChild(QFileDialog).directory().path()) == more.parent


def test_auto_in_the_form_searches_for_the_panels_own_task(user, partly, monkeypatch):
    evaluator, asked = user.workspace.link_evaluator, []

    def stand_in(goal, budget, settings):
        asked.append((goal, float(budget), settings.keys() & {"task", "budget"}))
        return Candidate("mfdw", {"dim": 8})

    monkeypatch.setattr("nodeloom.auto.search.auto_candidate", stand_in)
    user.pick("Model", "Auto")
    user.type("budget", "7")
    user.click("Link prediction")
    user.click("Evaluate")
    user.wait(lambda: evaluator.result)
    assert evaluator.result.models[0] == "Auto" and asked == [("links", 7, set())]
