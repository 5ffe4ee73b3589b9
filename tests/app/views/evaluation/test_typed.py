import numpy as np
import pytest

from map_use import click, click_legend, drawn, pixel_of
from nodeloom import Project
from nodeloom.projection.settings import MapSettings


def table_of(rows):
    lines = ["source_type,source,relation,target_type,target", *map(",".join, rows)]
    return "\n".join(lines) + "\n"


def shop(seed, n_edges):
    """Users buy items of their own third, and mostly befriend users of it."""
    rng, rows = np.random.default_rng(seed), []
    for user, step in rng.integers(60, size=(n_edges, 2)).tolist():
        other = str(step // 3 * 3 + user % 3)
        rows.append(("user", str(user), *[("buys", "item"), ("<b>knows", "user")][step % 2], other))
    return rows


@pytest.fixture
def window(user, write):
    user.workspace.mapper.choose(MapSettings(method="pca"))
    user.drop(write(table_of(shop(0, 900))))
    user.pick("Model", "PME")
    user.type("dim", "16")
    user.train()
    user.workspace.mapper.skip_replay()
    user.wait(lambda: user.workspace.mapper.is_settled)
    return user.window


def click_node(user, name):
    node = list(user.workspace.document.network.nodes.names()).index(name)
    click(user, pixel_of(user, node))


@pytest.mark.slow
def test_each_relation_has_a_curve_and_a_share(user, window):
    user.click("Show the loss")
    assert (
        set(window.monitor.loss.curves) == set(window.monitor.shares.curves) == {"buys", "<b>knows"}
    )
    assert window.monitor.shares.isVisible()
    shares = [curve.getData()[1] for curve in window.monitor.shares.curves.values()]
    np.testing.assert_allclose(sum(shares), 1, atol=1e-5)


@pytest.mark.slow
def test_the_legend_filters_by_type(user, window):
    for n_shown in (60, 120):
        click_legend(user, 0)
        assert len(drawn(user).nodes) == n_shown


def test_a_relations_space_shows_its_own_types(user, window):
    spaces = user.workspace.spaces
    user.pick("Space", "Space of <b>knows")
    user.wait(lambda: spaces.space)
    scatter, types = drawn(user), user.workspace.document.network.nodes.types.texts()
    assert set(types[scatter.nodes]) == {"user"}
    np.testing.assert_array_equal(
        scatter.points().T, spaces.space.frame.by_node(120)[scatter.nodes]
    )
    assert not np.allclose(
        scatter.points().T, user.workspace.mapper.map_frame.layout.by_node(120)[scatter.nodes]
    )
    user.train("Train longer")
    assert spaces.space is None and len(drawn(user).nodes) == 120


@pytest.mark.slow
def test_nodes_outside_a_relations_space_are_hidden_from_the_selection(user, window):
    workspace, types = user.workspace, user.workspace.document.network.nodes.types.texts()
    user.pick("Space", "Space of <b>knows")
    user.wait(lambda: workspace.spaces.space)
    drawn(user)
    user.do("all")
    assert list(types[workspace.selection.nodes]) == ["user"] * 60
    workspace.reveal(item := list(types).index("item"))
    assert drawn(user).shown.all() and workspace.selection.node == item


def test_a_click_lists_the_missing_links_that_the_library_gives(user, window):
    workspace, card = user.workspace, window.inspector.link_card
    click_node(user, "user:7")
    user.wait(card.isVisible)
    node = workspace.document.network.nodes.names()[workspace.recommender.links.node]
    user.pick("Relation", card.relation.itemText(card.relation.count() - 1))
    relation = card.relation.itemText(card.relation.count() - 1)
    user.wait(
        lambda: (
            workspace.document.network.relation_names[workspace.recommender.links.relation]
            == relation
        )
    )
    expected = Project(workspace.document.network, workspace.trainer.runs).predict(node, relation)
    assert card.links.names == expected["target"].to_list()
    card.links.view.chosen.emit(0)
    user.wait(lambda: window.inspector.title.text() == expected["target"][0])
    user.click("Clear the selection")
    assert not card.isVisible()


def test_the_panel_compares_models_on_a_split_and_on_a_file(user, window, write):
    evaluator, table = user.workspace.link_evaluator, window.links.ranks.methods
    user.pick("Model", "LINE")
    user.click("Link prediction")
    user.click("Evaluate")
    user.wait(lambda: evaluator.result)
    first = evaluator.result
    run, mrr = "Run 1: PME, dim=16", 1 + first.metrics.index("mrr")
    shown = {table.item(at, 0).text(): table.item(at, mrr).text() for at in range(table.rowCount())}
    assert {run, "LINE", "Degree", "Item-kNN"} < set(shown)
    assert list(shown.values()) == sorted(shown.values(), reverse=True)
    assert shown[run] == f"{first.value(run, metric='mrr'):.3f}"
    assert window.links.ranks.relations.rowCount() == 2
    assert first.value(run) > first.value("degree")

    user.pick("Test on", "Edges in a file")
    user.click("Evaluate")
    user.choose_file(write(table_of(shop(1, 200)), "test.csv"))
    user.wait(lambda: evaluator.result is not first)
    assert "also among the training edges" in window.links.notes.text()
    user.pick("Protocol", "Filtered")
    user.pick("Test on", "Test and validation files")
    user.click("Evaluate")
    user.choose_file(write(table_of(shop(1, 200)), "test.csv"))
    user.choose_file(write(table_of(shop(2, 200)), "valid.csv"))
    user.wait(lambda: evaluator.result.protocol == "filtered")
    assert window.links.score.findText("NDCG@20") >= 0
    user.pick("Test on", "The latest")
    user.click("Evaluate")
    user.wait(lambda: "no times" in user.notice)


@pytest.mark.slow
def test_200_relations_fit_the_window(user, write):
    rng, width = np.random.default_rng(0), user.window.width()
    rows = rng.integers(200, size=(3000, 3))
    user.drop(write("".join(f"e{a}\trelation {r}\te{b}\n" for a, r, b in rows), "kg.tsv"))
    user.pick("Model", "PME")
    user.type("dim", "8")
    user.type("epochs", "2")
    assert len(user.train().history[-1].losses) == 200
    assert len(user.window.monitor.loss.curves) == 6
    assert user.window.map.space.count() == 201
    assert not user.window.grab().isNull() and user.window.width() == width


@pytest.mark.slow
def test_the_typed_example_takes_pme_and_a_plain_one_line_again(user):
    user.click("World languages")
    user.wait(lambda: user.workspace.trainer.result)
    assert user.workspace.trainer.result.model == "pme"
    user.do("Karate club")
    user.wait(lambda: (result := user.workspace.trainer.result) and result.model == "line")
