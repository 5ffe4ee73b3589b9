"""The list of models, and the search for the best one."""

import time

import pytest

from nodeloom.auto import search
from nodeloom.models.registry import MODELS
from nodeloom_app.state.runs.trainer import Phase

pytestmark = pytest.mark.usefixtures("no_umap")


def listed(user):
    box = user.window.sidebar.form.models
    return {box.itemText(index): box.itemData(index) for index in range(box.count())}


def suited(user):
    return [text.partition("  ✓")[0] for text in listed(user) if "✓" in text]


def choose_auto(user, goal, seconds):
    user.click("Find the best…")
    user.pick("Goal", goal)
    user.type("budget", seconds)


@pytest.fixture
def endless(monkeypatch):
    """Make a search go on until it is stopped, once it has a trial."""
    trials = search.Search.trials

    def repeat(self):
        for board in trials(self):
            yield board
            while board.chosen:
                time.sleep(0.01)
                yield board

    monkeypatch.setattr(search.Search, "trials", repeat)


def test_the_list_marks_what_suits_the_network_and_starts_on_it(user, files, write):
    form = user.workspace.form
    user.drop(*files)
    assert {*listed(user).values()} == {None, "auto", *MODELS}
    assert suited(user) == ["Plain networks", "Labels on some nodes"]
    user.pick("Model", "MMDW")
    user.drop(write("head,relation,tail\na,likes,b\nb,knows,c\nc,likes,a\n", "kg.csv"))
    assert suited(user) == ["Knowledge graphs"] and form.model.name == "complex"
    assert list(listed(user).values())[:3] == ["auto", None, "complex"]
    user.drop(files[0])
    assert form.model.name == "line"


def test_a_goal_without_labels_is_refused_and_the_window_goes_on(user, files):
    user.drop(files[0])
    choose_auto(user, "Label nodes", "0")
    user.click("Find the best")
    assert "budget cannot be" in user.notice
    user.type("budget", "5")
    assert user.train("Find the best") is None
    assert "needs labels" in user.notice and user.workspace.stage == "map"


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["Label nodes", "Find links"])
def test_stop_trains_the_best_so_far_as_an_ordinary_run(user, files, endless, goal):
    workspace, panel = user.workspace, user.window.leaderboard
    user.drop(*files)
    choose_auto(user, goal, "600")
    user.click("Find the best")
    user.wait(lambda: workspace.trainer.leaderboard and workspace.trainer.leaderboard.chosen)
    board, table = workspace.trainer.leaderboard, panel.table
    user.wait(lambda: table.rowCount() == len(board.entries))
    rows = {table.item(row, 0).text(): table.item(row, 1).text() for row in range(table.rowCount())}
    assert panel.isVisible() and list(rows) == [entry.name for entry in board.entries]
    assert rows[board.chosen.name] == "best so far" and "baseline" in rows.values()

    record = user.train("Stop")
    assert record.finished and record.model == board.chosen.model
    assert workspace.stage == "map" and board.chosen.name in " ".join(record.notes)
    assert user.button("Train longer").isEnabled()

    user.pick("Model", "DHNE")
    user.click("Leaderboard")
    table.selectRow(board.entries.index(board.chosen))
    user.click("Use these settings")
    assert workspace.form.model.name == board.chosen.model


@pytest.mark.slow
def test_a_queued_search_ends_by_itself_and_another_network_takes_its_board_away(
    user, files, write
):
    workspace = user.workspace
    user.drop(*files)
    user.start_long_run()
    choose_auto(user, "Label nodes", "1")
    user.click("Queue another run")
    workspace.trainer.stop()
    user.wait(lambda: len(workspace.trainer.runs) == 2 and workspace.trainer.phase is Phase.IDLE)
    assert any(note.code.startswith("auto-") for note in workspace.trainer.result.notes)
    user.click("Leaderboard")
    user.drop(write("a,b\nb,c\n", "small.csv"))
    user.click("Don't save")
    assert workspace.trainer.leaderboard is None and workspace.stage == "map"
