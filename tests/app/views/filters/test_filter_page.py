import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from map_use import LEFT, drawn, legend_of
from networks import planted_pairs
from nodeloom import Project, read
from nodeloom.network.subgraph import with_neighbours
from nodeloom_app.state.session import Session

pytestmark = pytest.mark.usefixtures("no_umap")


@pytest.fixture
def page(user, write):
    """The page, on 90 nodes in three teams whose edges fall on the first 28 days of March."""
    pairs = enumerate(planted_pairs(90, 900, n_groups=3))
    edges = "".join(f"n{a},n{b},2024-03-{row % 28 + 1:02}\n" for row, (a, b) in pairs)
    nodes = "".join(f"n{node},t{node % 3},{node},Zoë {node}\n" for node in range(90))
    user.drop(
        write(f"source,target,time\n{edges}"), write(f"id,label,age,name\n{nodes}", "nodes.csv")
    )
    user.type("samples", "20000")
    user.do("filters")
    settled(user)
    return user.window.filters


def settled(user):
    """Wait until the filter is applied, and return the ids of the nodes in the table."""
    workspace, filters = user.workspace, user.workspace.filters
    user.wait(lambda: not (filters.is_busy or (filters.outcome and filters.outcome.waits)))
    user.wait(lambda: not user.window.map.styler.is_busy and workspace.node_table.is_current)
    return {int(id[1:]) for id in workspace.document.network.nodes.ids[workspace.node_table.rows]}


def add(user, *titles):
    menu = user.window.filters.menu
    menu.aboutToShow.emit()
    for title in titles:
        (action,) = [action for action in menu.actions() if action.text() == title]
        menu = action.menu()
    action.trigger()
    settled(user)
    return user.window.filters.cards[-1]


def enter(user, field, text):
    field.selectAll()
    user.qtbot.keyClicks(field, text)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    return settled(user)


def test_conditions_combine_and_every_view_follows(user, page):
    user.train()
    user.do("filters")
    user.do("all")
    assert enter(user, add(user, "age").low, "30") == set(range(30, 90))
    teams = add(user, "Known labels").list
    for name in ("t0", "t1"):
        at = teams.visualItemRect(teams.item(teams.values.index(name))).center()
        user.qtbot.mouseClick(teams.viewport(), LEFT, pos=at)
    assert enter(user, add(user, "name").field, "zoe 4") == {
        34,
        40,
        42,
        43,
        45,
        46,
        48,
        49,
        54,
        64,
        84,
    }
    assert legend_of(user) == {"t0": 5, "t1": 6} and teams.counts["t0"] == (5, 30)
    scatter, part = drawn(user), user.workspace.filters.part
    assert sorted(scatter.nodes) == user.workspace.selection.nodes.tolist() == part.rows.tolist()
    assert page.summary.text().startswith(f"11 of 90 nodes · {part.n_edges} of ")
    user.click("Clear")
    assert len(settled(user)) == len(user.workspace.selection.nodes) == 90
    user.do("undo")
    assert len(settled(user)) == 11


def test_dragging_the_time_range_hides_edges_and_is_undone_in_one_step(user, page):
    user.train()
    user.do("filters")
    settled(user)
    (card,), n_edits = page.cards, len(user.workspace.undo_stack.done)
    slider = card.slider
    assert (card.low.placeholderText(), card.high.placeholderText()) == ("2024-03-01", "2024-03-28")
    first, *others = (QPoint(round(slider.x_of(cut)), 20) for cut in (28, 20, 10, 2))
    user.qtbot.mousePress(slider, LEFT, pos=first)
    for at in others:
        user.qtbot.mouseMove(slider, at)
    user.qtbot.mouseRelease(slider, LEFT, pos=others[-1])
    settled(user)
    assert card.high.text() == "2024-03-02" and np.flatnonzero(slider.histogram.kept).tolist() == [
        0,
        1,
    ]
    assert len(user.workspace.undo_stack.done) == n_edits + 1
    ids = user.workspace.document.network.nodes.ids
    early = planted_pairs(90, 900, n_groups=3)[np.arange(900) % 28 < 2]
    expected = {frozenset((f"n{a}", f"n{b}")) for a, b in early}
    assert set(map(frozenset, ids[drawn(user).edges])) == expected
    user.qtbot.keyClick(slider, Qt.Key.Key_Right)
    assert (card.low.text(), card.high.text()) == ("2024-03-02", "2024-03-03")
    user.do("undo")
    user.do("undo")
    assert len(settled(user)) == 90 and card.high.text() == ""


def test_a_bad_expression_and_an_empty_result_say_so(user, page):
    enter(user, add(user, "age").high, "9")
    card = add(user, "Expression")
    assert enter(user, card.field, "agee > 4") == set(range(10))
    assert "Did you mean age?" in card.message.text()
    assert not user.button("Train on this part").isEnabled()
    assert enter(user, card.field, "age > 4 AND core > 0") == set(range(5, 10))
    assert enter(user, card.field, "age > 40") == set()
    assert page.summary.text().startswith("No node passes")
    user.workspace.reveal(3)
    assert settled(user) == set() and user.workspace.selection.node is None
    assert not user.button("Export the filtered network…").isEnabled()


def test_the_surroundings_of_a_selection_can_be_exported_and_trained_on(user, page, tmp_path):
    workspace, network = user.workspace, user.workspace.document.network
    workspace.selection.pick(0)
    user.do("keep around")
    settled(user)
    near = with_neighbours(network, np.array([0]))
    assert workspace.filters.part.rows.tolist() == near.tolist()
    workspace.reveal(int(np.setdiff1d(np.arange(90), near)[0]))
    assert user.notice.startswith("The filter hides")
    user.do("export part")
    user.choose_file(tmp_path / "near.csv")
    user.wait(lambda: workspace.is_idle)
    assert set(read(tmp_path / "near.csv").nodes.ids) == set(network.nodes.ids[near])
    assert user.train("Train on this part").part.rows.tolist() == near.tolist()
    assert not workspace.filters.filter.is_active


def test_a_filter_is_saved_with_the_project_and_leaves_with_it(user, page, files, tmp_path):
    workspace, path = user.workspace, tmp_path / "work.nodeloom"
    for low in ("80", "85"):
        enter(user, (page.cards[1:] or [add(user, "age")])[0].low, low)
        assert workspace.has_unsaved == (low == "85")
        user.operations.save(path)
        user.wait(lambda: workspace.is_idle)
    assert Project.open(path).filter == workspace.filters.filter
    user.drop(*files)
    assert len(settled(user)) == 300 and page.cards == []
    user.drop(path)
    assert settled(user) == set(range(85, 90)) and page.cards[1].low.text() == "85"


def test_only_the_hyperedges_that_pass_are_listed_and_drawn(user, write):
    rows = "1,a,1990\n1,b,1990\n2,a,2000\n2,c,2000\n2,d,2000\n3,a,2010\n3,b,2010\n"
    user.drop(write(f"edge_id,node_id,time\n{rows}"))
    user.do("filters")
    user.workspace.selection.pick(0)
    hyperedges = user.workspace.hyperedges
    user.wait(lambda: hyperedges.n_drawn == 2)
    user.window.filters.cards[0].low.insert("2005")
    user.qtbot.keyClick(user.window.filters.cards[0].low, Qt.Key.Key_Return)
    user.wait(lambda: hyperedges.n_drawn == 1)
    assert hyperedges.members(0).tolist() == user.workspace.filters.part.rows.tolist() == [0, 1]


def test_the_page_fits_a_small_screen(user, page):
    for title in ("age", "name", "Known labels", "Expression"):
        add(user, title)
    with_page = user.window.minimumSizeHint().width()
    user.do("table")
    assert with_page <= max(user.window.minimumSizeHint().width(), 960)


def test_a_filter_is_recovered_after_a_crash(user, page):
    workspace = user.workspace
    user.train()
    user.do("filters")
    enter(user, add(user, "age").low, "85")
    user.wait(lambda: workspace.autosave.is_settled)
    workspace.autosave.close(discard=False)
    other = Session(user.window).workspace
    other.recovery.search()
    user.wait(lambda: other.recovery.found)
    other.recovery.recover(*other.recovery.found[0])
    user.wait(lambda: other.filters.part)
    assert other.filters.part.rows.tolist() == workspace.filters.part.rows.tolist()
    other.close(discard=True)
    assert other.wait(20)
