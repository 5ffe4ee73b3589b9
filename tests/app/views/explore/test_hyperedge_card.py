import json

import numpy as np
import polars as pl
import pytest
from PySide6.QtGui import QImage, QPainter

from nodeloom import Project
from nodeloom_app.cli.main import main
from nodeloom_app.views.map.marks import hull, paint_hulls
from sets import mixed_sets, tagging


@pytest.fixture
def teams(write):
    return write("".join(",".join(team) + "\n" for team in mixed_sets()), "hyperedges-teams.txt")


def test_the_commands_evaluate_complete_score_and_add(tmp_path, monkeypatch, capsys):
    def run(command):
        assert main([*command.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    tagging().write_csv("train.csv")
    tagging(80, seed=1).write_csv("test.csv")
    assert run("info train.csv --as hyper")["hyperedge_sizes"] == {"3": tagging().n_unique()}
    run("train train.csv --as hyper --model mfdw --dim 8 --set expansion=clique --out p.nodeloom")
    report = run("evaluate p.nodeloom --task links --test test.csv")
    aucs = {row["model"]: row["value"] for row in report["results"] if row["metric"] == "auc"}
    assert list(aucs) == ["mfdw", "co-occurrence"] and min(aucs.values()) > 0.85
    assert any("overlaps the training data" in note for note in report["notes"])
    assert report["roc"][0]["true_positive_rate"][-1] == 1
    assert run("evaluate p.nodeloom --task reconstruct")["results"][0]["rows"] == 600

    assert run("predict p.nodeloom user:1 movie:5 --top 3")["predictions"][0]["type"] == "tag"
    assert run("predict p.nodeloom --all --top 1 --out all.csv")["rows"] == 2 * (32 + 40 + 20)
    assert run("score p.nodeloom test.csv --out scored.csv")["scored"] == 80
    assert pl.read_csv("scored.csv").drop("score").equals(pl.read_csv("test.csv"))
    (tmp_path / "more.csv").write_text("tag,user,movie\n1,new,5\n")
    assert run("add p.nodeloom more.csv --out p.nodeloom")["added"] == 1


def test_a_hypergraph_is_summed_up_and_chooses_dhne_until_another_kind_opens(user, teams, files):
    user.drop(teams)
    panel = user.window.sidebar.network
    user.wait(panel.sizes.isVisible)
    assert panel.sizes.bars == user.workspace.document.network.summary()["hyperedge_sizes"]
    assert "2 to 5 members" in panel.hyperedges.text()
    assert user.workspace.form.model.name == "dhne"
    user.drop(*files)
    assert user.workspace.form.model.name == "line" and not panel.sizes.isVisible()


def test_a_selection_lists_and_draws_its_hyperedges_and_is_completed(user, teams):
    user.drop(teams)
    workspace, card = user.workspace, user.window.inspector.hyperedge_card
    ids, sets = (
        workspace.document.network.nodes.ids,
        {frozenset(members) for members in mixed_sets()},
    )
    workspace.selection.pick(list(ids).index("c1"))
    user.wait(card.isVisible)
    assert card.hyperedges.model().rowCount() == sum("c1" in members for members in sets)
    assert "finished run" in card.hint.text()

    places = np.float32([(30 if name[0] == "c" else 170, 20 + 6 * int(name[1])) for name in ids])
    state = workspace.hyperedges

    def opacities(n_hulls, hovered=None):
        """Paint the first hyperedge so many times, and look at c1 and far from it."""
        image = QImage(200, 100, QImage.Format.Format_ARGB32)
        image.fill(0)
        members = dict.fromkeys(range(n_hulls), places[state.drawn_members(0)])
        with QPainter(image) as painter:
            paint_hulls(painter, members, hovered, user.window.theme)
        return [image.pixelColor(x, 26).alpha() > 0 for x in (30, 170)]

    # A dozen fills would blend into one, so only the hull that is pointed at has one.
    assert opacities(2) == opacities(12, hovered=0) == [True, False]
    assert opacities(12) == [False, False]

    user.pick("Model", "MFDW")
    user.type("dim", "8")
    user.train()
    user.wait(lambda: workspace.hyperedges.report.completions)
    user.qtbot.keyClicks(card.name, "C2\r")
    user.wait(lambda: len(workspace.hyperedges.report.members) == 2)
    user.wait(lambda: workspace.hyperedges.report.completions)
    assert card.hyperedges.model().rowCount() == sum({"c1", "c2"} <= members for members in sets)
    expected = Project(workspace.document.network, workspace.trainer.runs).predict(
        ["c1", "c2"], top=8
    )
    assert card.completions[0].names == expected["id"].to_list()
    styler = user.window.map.styler
    user.wait(lambda: not styler.is_busy)
    assert set(expected["id"]) <= set(ids[styler.style.related])
    card.completions[0].view.chosen.emit(0)
    assert set(ids[workspace.selection.nodes]) == {"c1", "c2", expected["id"][0]}


def test_the_panel_draws_a_curve_for_each_model_in_both_tasks(user, teams):
    user.drop(teams)
    user.pick("Model", "MFDW")
    user.type("dim", "8")
    user.workspace.show_stage("links")
    evaluator, view = user.workspace.link_evaluator, user.window.links.aucs
    for way, task in (("Random hyperedges", "links"), ("Training rows", "reconstruct")):
        user.pick("Test on", way)
        user.click("Evaluate")
        user.wait(lambda: not evaluator.step)
        result = evaluator.result
        assert (result.task, result.models) == (task, ["MFDW", "co-occurrence"])
        assert view.table.item(0, 1).text() == f"{result.value('MFDW'):.3f}"
        _, first, _ = view.chart.listDataItems()
        np.testing.assert_array_equal(first.getData(), result.curves["MFDW"]["auc"])


def test_a_hull_keeps_its_distance_from_the_outermost_members():
    points = np.float32([(0, 0), (50, 0), (0, 50), (10, 10)])
    distances = np.linalg.norm(hull(points, 7)[:, None] - points, axis=2)
    np.testing.assert_allclose(distances.min(axis=1), 7, atol=1e-4)
    assert set(distances.argmin(axis=1)) == {0, 1, 2}


def test_the_card_says_why_a_lone_node_has_no_completions(user, write):
    rows = [*mixed_sets(), ["alone"]]
    user.drop(write("".join(",".join(row) + "\n" for row in rows), "hyperedges-teams.txt"))
    user.pick("Model", "MFDW")
    user.type("dim", "8")
    user.train()
    workspace, card = user.workspace, user.window.inspector.hyperedge_card
    ids = workspace.document.network.nodes.ids
    for name, hint in (("c1", "The likeliest come first"), ("alone", "No evidence")):
        workspace.selection.select(np.flatnonzero(ids == name).astype(np.int32))
        user.wait(lambda hint=hint: card.hint.text().startswith(hint))
        assert card.completions[0].isVisible() == (name == "c1")
