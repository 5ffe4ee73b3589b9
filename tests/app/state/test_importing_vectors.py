"""Vector files that are dropped on the window, or imported from its menu."""

import numpy as np
import pytest

from nodeloom import Project
from nodeloom_app.state.runs.trainer import Phase

VECTORS = np.random.default_rng(0).normal(size=(300, 6)).astype(np.float32)
IDS = [f"n{node}" for node in range(300)]

pytestmark = pytest.mark.usefixtures("no_umap")


@pytest.fixture
def word2vec(write):
    def word2vec(ids=IDS, name="v.txt"):
        rows = (" ".join([node, *map(str, row)]) for node, row in zip(ids, VECTORS, strict=False))
        return write("\n".join([f"{len(ids)} 6", *rows, ""]), name)

    return word2vec


def shown_vector(user, node):
    document = user.workspace.document
    return user.workspace.trainer.result.embedding(document.network)[node]


def test_vectors_join_the_open_network_and_its_runs(user, files, word2vec, tmp_path):
    workspace = user.workspace
    user.drop(*files)
    user.type("dim", "8")
    trained = user.train()
    user.drop(word2vec([*IDS[:290], "stranger"]))
    assert "Imported v.txt as run 2" in user.notice and "stranger" in user.notice
    assert workspace.document.project.runs[0].key is trained.key and not user.question
    assert workspace.form.settings == {"dim": "8"}
    np.testing.assert_array_equal(shown_vector(user, "n7"), VECTORS[7])
    user.wait(lambda: workspace.mapper.is_settled)
    assert len(workspace.mapper.map_frame.layout.nodes) == 290

    user.click("Undo")
    assert [run.key for run in workspace.trainer.runs] == [trained.key]
    workspace.undo_stack.redo()
    user.operations.save(tmp_path / "p.nodeloom")
    user.wait(lambda: workspace.is_idle)
    assert [run.model for run in Project.open(tmp_path / "p.nodeloom").runs] == ["line", "imported"]


def test_vectors_dropped_with_a_network_can_start_a_run(user, files, word2vec):
    user.drop(word2vec(), *files)
    actions, network = user.window.commands.actions, user.workspace.document.network
    assert (
        network.n_edges and network.nodes.labels and user.window.monitor.title.text() == "Imported"
    )
    for command in ("longer", "rerun"):
        assert not actions[command].isEnabled() and "no model" in actions[command].toolTip()
    trained = user.train("Train from it")
    assert trained.warm_started and trained.settings["dim"] == 6
    assert actions["longer"].isEnabled() and "no model" not in actions["longer"].toolTip()


@pytest.mark.parametrize("with_labels", [False, True])
def test_vectors_alone_open_without_edges(user, files, word2vec, with_labels):
    workspace = user.workspace
    user.drop(word2vec(), *files[1:] * with_labels)
    network = workspace.document.network
    assert (network.n_nodes, network.n_edges, bool(network.nodes.labels)) == (300, 0, with_labels)
    for name in ("Train", "Train from it", "Link prediction"):
        assert not user.button(name).isEnabled() and "edges" in user.button(name).toolTip()
    user.wait(lambda: workspace.mapper.is_settled)
    assert not workspace.has_unsaved
    user.drop(files[1])
    assert workspace.document.network.nodes.labels and len(workspace.trainer.runs) == 1


def test_vectors_that_are_open_alone_stay_when_their_network_follows(user, files, word2vec):
    workspace = user.workspace
    user.drop(word2vec(IDS[:200]))
    user.drop(files[0])
    assert workspace.document.network.n_nodes == 300 and "Imported v.txt as run 1" in user.notice
    np.testing.assert_array_equal(shown_vector(user, "n7"), VECTORS[7])


@pytest.mark.parametrize("together", [False, True])
def test_the_labels_of_vectors_stay_when_their_network_follows(user, files, word2vec, together):
    user.drop(word2vec(), *files[1:] * together)
    if not together:
        user.drop(files[1])
    user.drop(files[0])
    if user.question:
        user.click("Don't save")
    user.wait(lambda: "Imported v.txt as run 1" in user.notice)
    network = user.workspace.document.network
    assert network.n_edges and len(network.nodes.labels.classes.names) == 3


def test_labels_and_vectors_dropped_together_both_join_the_network(user, files, word2vec):
    user.drop(files[0])
    user.drop(files[1], word2vec())
    network = user.workspace.document.network
    assert network.n_edges and network.nodes.labels and len(user.workspace.trainer.runs) == 1


def test_vectors_wait_for_a_network_that_is_being_read_or_previewed(user, write, word2vec):
    user.drop(write("n1,n2,5\nn2,n3,1\n", "ratings.csv"))
    user.drop(word2vec(IDS[1:4]))
    user.click("Open")
    user.wait(lambda: user.workspace.trainer.runs)
    assert user.workspace.document.network.n_edges == 2


def test_a_drop_during_training_does_not_end_it(user, files, word2vec):
    trainer = user.workspace.trainer
    user.drop(*files)
    user.start_long_run()
    user.drop(word2vec())
    assert trainer.phase is Phase.TRAINING
    user.train("Stop")
    assert [run.model for run in trainer.runs] == ["imported", "line"]


def test_bad_or_foreign_vectors_leave_the_work_as_it_is(user, files, write, word2vec):
    workspace = user.workspace
    user.drop(*files, word2vec())
    document = workspace.document
    user.drop(write(word2vec().read_text().replace(str(VECTORS[9, 2]), "nan"), "bad.txt"))
    assert "bad.txt, line 11" in user.notice
    user.drop(word2vec(["a", "b", "c"], "foreign.txt"))
    assert workspace.document is document and len(workspace.trainer.runs) == 1
    user.click("Open without the network")
    user.wait(lambda: user.question)
    user.click("Don't save")
    assert workspace.document.network.n_nodes == 3


def test_the_menu_imports_a_table_that_could_be_an_edge_list(user, files, write):
    user.drop(*files)
    user.do("import")
    user.choose_file(write("n1,1,2\nn2,3,4\n", "ambiguous.csv"))
    user.wait(lambda: user.workspace.trainer.runs)
    assert shown_vector(user, "n2").tolist() == [3, 4]


def test_a_projector_pair_is_one_run(user, files, word2vec, tmp_path):
    user.drop(*files, word2vec())
    user.operations.export(tmp_path / "p.tsv", "projector")
    user.wait(lambda: "Exported" in user.notice)
    document = user.workspace.document
    user.drop(*sorted(tmp_path.glob("p.*")))
    assert user.workspace.document is document and len(document.project.runs) == 2
    np.testing.assert_array_equal(shown_vector(user, "n7"), VECTORS[7])


def test_a_queued_run_whose_start_was_deleted_fails_with_the_reason(user, files, word2vec):
    workspace = user.workspace
    user.drop(*files, word2vec())
    user.start_long_run()
    user.do("init")
    user.train("Stop")
    workspace.run_list.show(0)
    user.do("delete")
    user.do("release")
    user.wait(lambda: "start from has been deleted" in user.notice)
    assert len(workspace.trainer.runs) == 1
