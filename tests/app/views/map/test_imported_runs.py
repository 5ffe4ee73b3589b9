"""Exploring runs that have no model: imported vectors, and runs whose plugin is absent."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import nodeloom
from map_use import drawn, export_map, legend_of
from nodeloom.errors import SettingsError
from nodeloom.projection.settings import MapSettings
from nodeloom_app.pictures import save_map
from nodeloom_app.state.map.controller import UmapState


def write_vectors(write, nodes, name="vectors.txt", seed=0):
    """Write word2vec text, with each node near the corner of its group."""
    rng = np.random.default_rng(seed)
    rows = {node: np.eye(6)[node % 3] + rng.normal(0, 0.1, 6) for node in nodes}
    lines = (f"n{node} {' '.join(map(str, vector))}\n" for node, vector in rows.items())
    return write(f"{len(rows)} 6\n{''.join(lines)}", name)


@pytest.fixture
def half_labels(files, write):
    return write("".join(files[1].read_text().splitlines(True)[:151]), "half.csv")


def open_project(user, project, tmp_path):
    project.save(tmp_path / "work.nodeloom")
    user.drop(tmp_path / "work.nodeloom")
    return show_pca(user)


def show_pca(user):
    user.wait(lambda: user.workspace.trainer.result)
    user.workspace.mapper.choose(MapSettings(method="pca"))
    return drawn(user)


def search_for(user, name):
    user.window.search.clear()
    user.qtbot.keyClicks(user.window.search, f"{name}\r")
    user.wait(lambda: user.window.inspector.title.text() == name)
    return user.window.inspector


def evaluate_classification(user):
    user.click("Node classification")
    user.window.evaluation.shares.setText("50")
    user.window.evaluation.repeats.setText("1")
    user.click("Evaluate")
    user.wait(lambda: not user.workspace.evaluator.step)
    return user.workspace.evaluator.result


def test_vectors_without_edges_are_mapped_searched_and_classified(user, write, half_labels):
    window, workspace = user.window, user.workspace
    user.drop(write_vectors(write, range(300)))
    assert len(show_pca(user).nodes) == 300
    assert list(window.map.styler.columns.names) == ["id", "cluster", "trust"]
    assert list(legend_of(user).values()) == [100] * 3
    user.wait(lambda: workspace.node_table.is_current)
    assert [shown.name for shown in workspace.node_table.columns] == ["id", "cluster"]

    inspector = search_for(user, "n7")
    assert [int(name[1:]) % 3 for name in inspector.nearest.names] == [1] * 10
    assert not (inspector.neighbours.isVisible() or inspector.link_card.isVisible())
    assert inspector.about.text() == inspector.note.text() == ""
    ids = workspace.document.network.nodes.ids
    assert list(ids[drawn(user).style.related]) == inspector.nearest.names
    workspace.selection.select(np.arange(0, 300, 3, dtype=np.int32))
    user.wait(inspector.summary.isVisible)
    assert not inspector.summary.degree.isVisible()

    user.drop(half_labels)
    user.wait(lambda: workspace.predictor.predictions)
    user.pick("Colour by", "Predicted")
    assert legend_of(user) == {f"<b>g{group}</b>": 100 for group in range(3)}
    result = evaluate_classification(user)
    (name,) = [model for model in result.models if model not in result.baselines]
    assert name.startswith("Run 1") and result.outcome(name, 0.5).mean.accuracy == 1


def test_nodes_without_a_vector_are_not_drawn(user, files, half_labels, write, tmp_path):
    network = nodeloom.read(files[0], labels=half_labels)
    project = nodeloom.import_vectors(write_vectors(write, range(280)), network)
    scatter, ids = open_project(user, project, tmp_path), network.nodes.ids
    assert set(ids[scatter.nodes]) == {f"n{node}" for node in range(280)}
    assert scatter.shown[scatter.edges].all()
    assert "280 of 300 nodes · 20 without a vector" in user.window.map.caption.text()
    user.pick("Colour by", "Clusters")
    assert legend_of(user)["no vector"] == 20
    user.wait(lambda: user.workspace.predictor.predictions)
    user.pick("Colour by", "Predicted")
    assert legend_of(user)["no evidence"] == 20

    inspector = search_for(user, "n7")
    user.wait(inspector.link_card.isVisible)
    listed = inspector.nearest.names + inspector.link_card.links.names
    assert len(listed) == 20 and max(int(name[1:]) for name in listed) < 280
    search_for(user, "n290")
    assert "no vector" in inspector.about.text() and inspector.nearest.isHidden()
    assert inspector.neighbours.names

    export_map(user, tmp_path / "map.csv")
    assert "280 positions" in user.notice and len(pl.read_csv(tmp_path / "map.csv")) == 280
    export_map(user, tmp_path / "map.svg")
    assert "20 without a vector" in ElementTree.parse(tmp_path / "map.svg").findtext("{*}title")


def test_imported_runs_with_different_nodes_are_compared_and_scored(user, files, write):
    workspace, comparer = user.workspace, user.workspace.comparer
    user.drop(*files)
    for seed, nodes in enumerate((range(280), range(30, 300))):
        user.drop(write_vectors(write, nodes, f"vectors{seed}.txt", seed))
        user.wait(lambda seed=seed: len(workspace.trainer.runs) > seed)
    show_pca(user)
    user.click("Compare two runs")
    user.wait(lambda: comparer.layouts and comparer.agreement)
    assert [len(layout.nodes) for layout in comparer.layouts] == [280, 270]
    left, right = (layout.by_node(300) for layout in comparer.layouts)
    assert np.nanmean(np.abs(left - right)) < 0.3
    assert comparer.agreement.alike == (1, 1)

    result = evaluate_classification(user)
    for run, name in zip(workspace.trainer.runs, result.models, strict=False):
        assert {score.value for score in run.scores} >= {result.outcome(name, 0.5).mean.accuracy}
    assert not user.window.evaluation.outdated.isVisible()
    workspace.run_list.delete()
    assert workspace.evaluator.is_outdated(workspace.trainer.runs)


@pytest.mark.slow
def test_an_imported_run_gets_a_umap_layout(user, write):
    mapper = user.workspace.mapper
    user.wait(lambda: mapper.umap_state is UmapState.READY, 300)
    user.drop(write_vectors(write, range(300)))
    user.wait(lambda: mapper.is_settled)
    assert mapper.map_frame.layout.method == "UMAP"


def test_a_run_whose_plugin_is_absent_is_explored(user, files, tmp_path):
    network = nodeloom.read(files[0], labels=files[1])
    run = nodeloom.Run(network, dim=8)
    list(run.train())
    project = nodeloom.Project(network, [replace(run.record(), model="absent")])
    assert len(open_project(user, project, tmp_path).nodes) == 300
    inspector = search_for(user, "n7")
    user.wait(inspector.link_card.isVisible)
    assert len(inspector.nearest.names) == len(inspector.link_card.links.names) == 10
    export_map(user, tmp_path / "map.png")
    result = evaluate_classification(user)
    assert result.outcome(result.models[0], 0.5).mean.accuracy > 0.9
    assert result.models[0].startswith("Run 1")


def test_a_picture_of_bare_vectors_has_no_degrees(qapp, write, tmp_path):
    embedding = nodeloom.import_vectors(write_vectors(write, range(30))).embedding()
    embedding, path = embedding.mapped(method="pca"), tmp_path / "map.svg"
    save_map(embedding, path, colour="none")
    assert len(ElementTree.parse(path).findall(".//{*}circle")) == 30
    with pytest.raises(SettingsError, match="has no edges"):
        save_map(embedding, path, size="degree")
