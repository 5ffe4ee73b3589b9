"""Editing a run's clusters in the library, and what is saved and exported of them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nodeloom
from networks import planted_pairs
from nodeloom import Project
from nodeloom.errors import OverwriteError, SettingsError
from nodeloom.explore.editing import with_label

GROUPS = np.repeat(range(3), [120, 100, 80])
CHAIN = pl.DataFrame({"source": range(299), "target": range(1, 300)})


@pytest.fixture
def project():
    """Three groups, with imported vectors on a PCA map."""
    network = nodeloom.read(CHAIN)
    vectors = np.eye(8)[GROUPS] + np.random.default_rng(0).normal(0, 0.1, (300, 8))
    project = nodeloom.import_vectors(vectors, network, ids=range(300))
    project.runs[0] = replace(project.runs[0], map=project.embedding().mapped(method="pca").frame)
    return project


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.nodeloom"


def names(project):
    return project.embedding().clusters.of_nodes.names


def counts(project):
    return project.embedding().clusters.of_nodes.counts()


def classes(project):
    return project.network.nodes.labels.classes.counts()


def label(project, rows, name):
    project.network = with_label(project.network, np.int32(rows), name)


def test_edits_are_saved_and_can_be_reset(project, path):
    first, second, third = found = names(project)
    project.rename_cluster(third, "  my\nown ")
    project.merge_clusters([second, "my own"])
    project.save(path)
    opened = Project.open(path)
    assert list(counts(opened).items()) == [("my own", 180), (first, 120)]

    opened.choose_clusters(1)
    opened.save(path)
    assert len(names(Project.open(path))) > 3
    opened.reset_clusters()
    opened.save(path)
    assert names(Project.open(path)) == found


def test_an_empty_name_brings_the_automatic_one_back(project):
    found = names(project)
    project.rename_cluster(found[0], "mine")
    project.rename_cluster("mine", "")
    assert names(project) == found


def test_unknown_and_taken_names_are_refused(project):
    project.rename_cluster(names(project)[0], "algebra")
    with pytest.raises(SettingsError, match="Did you mean algebra"):
        project.merge_clusters(["algebre", names(project)[1]])
    with pytest.raises(SettingsError, match="Another cluster is called"):
        project.rename_cluster(names(project)[1], "algebra")


def test_another_resolution_moves_no_node_and_loses_no_edit(project):
    project.rename_cluster(names(project)[0], "mine")
    embedding = project.embedding()
    finer = embedding.mapped(resolution=5)
    np.testing.assert_array_equal(finer.positions, embedding.positions)
    assert len(finer.clusters.sizes) > 6
    assert "mine" in finer.mapped(resolution=1).clusters.of_nodes.names


def test_clusters_become_labels_and_keep_their_names(project):
    found = counts(project)
    assert project.label_by_clusters(list(found)[1:2]) == []
    assert classes(project) == dict(list(found.items())[1:2])
    assert project.label_by_clusters() == []
    assert classes(project) == found == counts(project)
    column = project.network.nodes.attributes["label"]
    assert list(column) == list(project.embedding().clusters.of_nodes.texts())


def test_given_labels_are_replaced_only_on_request(project):
    label(project, [0, 1, 150], "given")
    found = counts(project)
    (note,) = project.label_by_clusters()
    assert (note.code, classes(project)["given"]) == ("labels-kept", 3) and "3 nodes" in note
    (note,) = project.label_by_clusters(overwrite=True)
    assert note.code == "labels-replaced" and classes(project) == found


def test_a_cluster_that_is_named_after_a_numbered_class_gives_that_class(project):
    label(project, range(100), "7")
    label(project, range(120, 200), "8")
    assert project.label_by_clusters(["class 7"]) == []
    assert classes(project) == {"7": 120, "8": 80}


def test_long_classes_that_begin_alike_are_not_mistaken_for_each_other(project):
    first, second = (f"Department of Electrical and Computer Engineering, {at}" for at in "AB")
    label(project, range(100), first)
    label(project, range(260, 300), second)
    assert names(project)[0] == first
    assert project.label_by_clusters(first) == []
    assert classes(project) == {first: 120, second: 40}


def test_a_string_is_one_name_and_not_its_letters(project):
    for old, new in zip(names(project), ("A", "B", "AB"), strict=True):
        project.rename_cluster(old, new)
    project.label_by_clusters("AB")
    assert classes(project) == {"AB": 80}
    with pytest.raises(SettingsError, match="two clusters or more"):
        project.merge_clusters("AB")


def test_added_nodes_leave_the_edits_in_place(path):
    network = nodeloom.read(pl.DataFrame(planted_pairs(90, 900, 3, 0.95), orient="row"))
    project, run = Project(network), nodeloom.Run(network, dim=8, threads=1)
    list(run.train())
    project.add(run)
    project.runs[0] = replace(project.runs[0], map=project.embedding().mapped(method="pca").frame)
    project.rename_cluster(project.embedding().clusters.of_nodes.texts()[0], "mine")
    group = int(network.nodes.ids[0]) % 3
    project.add_nodes(pl.DataFrame([(100, group + 3 * step) for step in range(6)], orient="row"))
    project.save(path)
    assert counts(Project.open(path))["mine"] == 31


def test_one_writers_edits_are_merged_and_two_writers_edits_conflict(project, path):
    project.save(path)
    ours, theirs = Project.open(path), Project.open(path)
    theirs.rename_cluster(names(theirs)[0], "theirs")
    theirs.save(path)
    ours.rename("named")
    ours.save(path)
    ours, theirs = Project.open(path), Project.open(path)
    assert (names(ours)[0], ours.record().name) == ("theirs", "named")

    theirs.rename_cluster("theirs", "again")
    theirs.save(path)
    ours.rename_cluster("theirs", "ours")
    with pytest.raises(OverwriteError, match="both changed the clusters"):
        ours.save(path)


def test_another_project_does_not_replace_edited_clusters(project, path):
    unedited = Project(project.network, list(project.runs))
    project.rename_cluster(names(project)[0], "mine")
    project.save(path)
    with pytest.raises(OverwriteError, match="clusters that you edited"):
        unedited.save(path)


@pytest.mark.slow
def test_tables_of_vectors_have_the_clusters_once_those_are_worked_on(project, tmp_path):
    out = tmp_path / "vectors.parquet"
    project.embedding().export(out)
    assert "cluster" not in pl.read_parquet(out).columns
    project.embedding().export(out, "atlas")
    assert pl.read_parquet(out)["cluster"].to_list() == [names(project)[at] for at in GROUPS]
    project.rename_cluster(names(project)[0], "mine")
    project.embedding().export(out)
    assert pl.read_parquet(out)["cluster"].to_list() == [names(project)[at] for at in GROUPS]


@pytest.mark.parametrize("column", ["label", "club"])
@pytest.mark.parametrize("name", ["out.csv", "out.gexf"])
def test_exported_clusters_do_not_pass_for_the_labels(project, tmp_path, name, column):
    table = pl.DataFrame({"id": range(300), column: ["odd", "even"] * 150})
    project.network = replace(project.network, nodes=nodeloom.read(CHAIN, table).nodes)
    project.choose_clusters(0)
    project.embedding().export(out := tmp_path / name)
    network = nodeloom.read(out) if name.endswith("gexf") else nodeloom.import_vectors(out).network
    assert "cluster" in network.nodes.attributes
    assert network.nodes.labels.classes.counts() == {"odd": 150, "even": 150}
