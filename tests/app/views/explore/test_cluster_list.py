"""Working with clusters in the window."""

import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from map_use import LEFT, NO_KEY, drawn, export_map, legend_of
from nodeloom.projection.settings import MapSettings

pytestmark = pytest.mark.usefixtures("no_umap")


@pytest.fixture
def table(user, files):
    """The list of the three clusters of a trained network without labels."""
    user.drop(files[0])
    user.train()
    drawn(user)
    user.do("clusters")
    return user.window.clusters.table


def listed(user):
    """Wait for any edit to show, and return the size of each cluster in the list."""
    user.wait(lambda: user.workspace.cluster_editor.clusters)
    model = user.window.clusters.model
    rows = range(model.rowCount())
    return {model.index(row, 0).data(): int(model.index(row, 1).data()) for row in rows}


def click_row(user, row, keys=NO_KEY):
    table = user.window.clusters.table
    at = table.visualRect(table.model().index(row, 0)).center()
    user.qtbot.mouseClick(table.viewport(), LEFT, keys, at)


def rename(user, row, name):
    listed(user)
    click_row(user, row)
    user.click("Rename")
    editor = user.window.clusters.table.focusWidget()
    user.qtbot.keyClicks(editor, f"{name}\r")
    QApplication.processEvents()


def cluster_column(user):
    nodes = user.workspace.node_table
    listed(user)
    user.wait(lambda: nodes.is_current)
    (column,) = (shown.column for shown in nodes.columns if shown.name == "cluster")
    return set(column.series)


def classes(user):
    labels = user.workspace.document.network.nodes.labels
    return labels and labels.classes.counts()


def test_renaming_and_merging_show_everywhere_and_are_undone(user, table):
    found = listed(user)
    assert list(found.values()) == [100] * 3 and cluster_column(user) == set(found)
    rename(user, 1, "<i>mine</i>")
    assert list(listed(user))[1] == "<i>mine</i>"
    assert "<i>mine</i>" in cluster_column(user) and "<i>mine</i>" in legend_of(user)
    assert not user.button("Merge").isEnabled()

    click_row(user, 2, Qt.KeyboardModifier.ControlModifier)
    assert len(user.workspace.selection.nodes) == 200
    user.click("Merge")
    assert listed(user) == {"<i>mine</i>": 200, next(iter(found)): 100}
    user.click("Undo")
    user.do("undo")
    assert listed(user) == found
    user.do("redo")
    assert "<i>mine</i>" in listed(user)
    user.do("reset clusters")
    assert listed(user) == found


def test_a_name_that_is_taken_is_refused(user, table):
    found = listed(user)
    rename(user, 1, next(iter(found)))
    assert "Another cluster is called" in user.notice and listed(user) == found


def test_the_level_and_the_edits_are_saved(user, table, tmp_path):
    user.do("finer clusters")
    user.wait(lambda: len(legend_of(user)) > 3)
    user.pick("Colour by", "Regions")
    assert len(legend_of(user)) == 3
    rename(user, 0, "mine")
    finer = listed(user)
    assert "mine" in legend_of(user)
    assert len(finer) > 3 and cluster_column(user) == set(finer)
    assert user.workspace.has_unsaved
    user.operations.save(tmp_path / "work.nodeloom")
    user.wait(lambda: not user.workspace.has_unsaved and user.workspace.is_idle)
    user.drop(tmp_path / "work.nodeloom")
    drawn(user)
    assert listed(user) == finer and not user.workspace.has_unsaved
    user.pick("Level of clusters", "3 clusters")
    assert list(listed(user).values()) == [100] * 3


def test_edits_at_another_resolution_are_dropped_only_with_a_notice(user, table):
    def choose(resolution):
        user.workspace.mapper.choose(MapSettings(resolution=resolution))
        user.wait(lambda: (c := editor.clusters) and c.hierarchy.resolution == resolution)

    editor = user.workspace.cluster_editor
    rename(user, 0, "mine")
    choose(4)
    assert len(listed(user)) > 3
    editor.choose_level(0)
    assert "another resolution are dropped" in user.notice
    user.click("Undo")
    choose(1)
    assert "mine" in listed(user)


def test_clusters_become_labels_but_replace_given_ones_only_on_request(user, table):
    found, workspace = listed(user), user.workspace
    workspace.selection.select(workspace.cluster_editor.clusters.members()[:2])
    user.session.label("given")
    listed(user)
    user.click("Use as labels")
    assert classes(user)["given"] == 2 and sum(classes(user).values()) == 300
    assert "The other labels of 2 nodes stay" in user.notice
    listed(user)
    user.click("Use as labels")
    assert user.notice.startswith("No node lacks a label")
    user.click("Replace them")
    assert classes(user) == found
    user.click("Undo")
    user.do("undo")
    assert classes(user) == {"given": 2}


def test_the_selected_clusters_are_exported(user, table, tmp_path):
    rename(user, 0, "=mine")
    listed(user)
    user.click("Export clusters…")
    user.choose_file(path := tmp_path / "clusters.csv")
    user.wait(lambda: path.name in user.notice)
    written, nodes = pl.read_csv(path), user.workspace.document.network.nodes
    assert written.columns == ["id", "cluster"] and set(written["cluster"]) == {"'=mine"}
    assert written["id"].to_list() == list(nodes.ids[user.workspace.selection.nodes])


def test_exports_take_the_clusters_on_show_and_do_not_find_them_again(
    user, table, tmp_path, monkeypatch
):
    rename(user, 0, "mine")
    found = listed(user)
    monkeypatch.delattr("nodeloom.runs.embedding.locate_clusters")
    export_map(user, tmp_path / "map.csv")
    user.operations.export(tmp_path / "vectors.csv")
    user.wait(lambda: "vectors.csv" in user.notice)
    for name in ("map.csv", "vectors.csv"):
        assert dict(pl.read_csv(tmp_path / name)["cluster"].value_counts().rows()) == found
