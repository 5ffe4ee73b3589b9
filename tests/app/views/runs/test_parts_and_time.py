import numpy as np
import polars as pl
import pytest
from PySide6.QtWidgets import QFrame, QLabel, QPushButton

from nodeloom.network.filter import Expression, OneOf
from nodeloom.network.times import occurrences
from nodeloom_resources.teams import company

pytestmark = pytest.mark.usefixtures("no_umap")
TWO_TEAMS = "label IN ('Legal', 'Sales')"


@pytest.fixture
def made(user, tmp_path):
    """A small company, open in the window."""
    made = company(n_people=150, n_movers=4, n_messages=20)
    made.messages.write_csv(tmp_path / "messages.csv")
    made.people.rename({"first team": "label"}).write_csv(tmp_path / "labels.csv")
    user.drop(tmp_path / "messages.csv", tmp_path / "labels.csv")
    user.type("dim", "16")
    return made


def dig_in(user, condition):
    filters = user.workspace.filters
    user.do("filters")
    filters.add(Expression(text=condition))
    user.wait(lambda: not filters.why_incomplete())
    return user.train("Train on this part")


def drawn(user):
    """Wait for the shown run's final map, and return what is drawn of it."""
    view, mapper = user.window.map.view, user.workspace.mapper
    mapper.skip_replay()
    user.wait(lambda: mapper.is_settled and view.is_settled)
    return view.renderer.scatter


def train_through_time(user):
    user.do("time")
    user.click("Train through time")
    periods = user.workspace.periods
    user.wait(lambda: periods.moves)
    return periods


def test_digging_into_a_part_and_back(user, made):
    workspace, crumb = user.workspace, user.window.map.breadcrumb
    whole = user.train()
    assert not crumb.isVisible()
    part = dig_in(user, TWO_TEAMS).part
    assert not workspace.filters.filter.is_active
    assert np.array_equal(drawn(user).shown, part.nodes)
    assert crumb.part.text() == TWO_TEAMS

    workspace.reveal(int(part.nodes.argmin()))
    assert "not in the part" in user.notice
    workspace.selection.pick(None)
    crumb.whole.click()
    assert workspace.trainer.result.key is whole.key
    scatter = drawn(user)
    assert scatter.shown.all()
    assert np.array_equal(scatter.style.focus, part.nodes)

    user.do("compare")
    user.wait(lambda: f"among the {part.n_nodes} nodes" in user.window.compare.footer.text())
    user.do("map")
    user.click("Show the part")
    assert user.train("Train on the part").part is part

    for _ in range(3):
        user.do("undo")
    assert len(workspace.trainer.runs) == 1
    assert workspace.filters.filter.is_active
    assert not crumb.isVisible()


def test_a_filter_within_a_part_digs_deeper(user, made):
    outer = dig_in(user, TWO_TEAMS).part
    inner = dig_in(user, "label != 'Sales'").part
    labels = user.workspace.document.network.nodes.attributes["label"]
    assert set(labels[inner.nodes]) == {"Legal"}
    assert inner.title.startswith(outer.title)
    user.do("whole")
    assert user.train("Train on the whole").part is None


def test_the_filters_page_counts_and_exports_only_the_shown_part(user, made):
    filters, actions = user.workspace.filters, user.window.commands.actions
    part = dig_in(user, TWO_TEAMS).part
    user.do("filters")
    assert actions["export part"].isEnabled()
    filters.add(labels := OneOf(column="label"))
    user.wait(lambda: filters.facet(labels))
    assert filters.facet(labels).kept.sum() == part.n_nodes

    filters.add(Expression(text=f"NOT {TWO_TEAMS}"))
    user.wait(lambda: not filters.why_incomplete())
    assert not actions["export part"].isEnabled()
    user.wait(lambda: "No node passes the filter" in [one.text() for one in user.visible(QLabel)])


def test_a_period_and_a_filter_count_only_the_times_that_both_keep(user, made):
    workspace, filters = user.workspace, user.workspace.filters
    train_through_time(user).seek(0)
    user.do("filters")
    filters.add(Expression(text=TWO_TEAMS))
    user.wait(lambda: not filters.why_incomplete() and not filters.is_busy)
    links = workspace.parts.in_view.subgraph(workspace.document.network).links
    assert filters.facet(filters.filter.conditions[0]).kept.sum() == len(occurrences(links)[1])


def test_other_periods_are_cut_from_the_same_part(user, made):
    part = dig_in(user, TWO_TEAMS).part
    periods = train_through_time(user)
    user.window.time.cuts.setEditText("year")
    user.wait(lambda: periods.plan.startswith(f"2 periods of {TWO_TEAMS}"))
    user.click("Train through time")
    user.wait(lambda: len(periods.periods.runs) == 2)
    assert not any((run.part.nodes & ~part.nodes).any() for run in periods.periods.runs)
    assert user.workspace.parts.to_cut is part


def test_a_part_is_fitted_and_periods_keep_the_view(user, made):
    view = user.window.map.view
    user.train()
    drawn(user)
    view.zoom(4)
    dig_in(user, TWO_TEAMS)
    assert view.camera.is_following

    periods = train_through_time(user)
    periods.seek(0)
    drawn(user)
    view.zoom(4)
    periods.step(1)
    drawn(user)
    assert not view.camera.is_following


def test_all_tabs_fit_in_the_strip_without_widening_the_window(user, made):
    window = user.window
    user.train()
    drawn(user)
    user.wait(lambda: window.monitor.is_folded)
    tabs = window.findChild(QFrame, "rail").findChildren(QPushButton)
    assert sum(tab.isVisible() for tab in tabs) == 7
    # Room for the tabs and the timeline, but not for the status between them.
    width = window.width() - window.monitor.width() + 300
    window.resize(width, 540)
    user.wait(lambda: not window.monitor.title.isVisible())
    assert window.width() == width
    assert all(tab.width() >= tab.sizeHint().width() for tab in tabs)


def test_a_note_on_a_measure_is_given_once(user, made):
    workspace, notices = user.workspace, []
    workspace.notified.connect(lambda notice: notice and notices.append(notice.text))
    for key in ("strength", "pagerank"):
        workspace.node_table.show_column(key)
        user.wait(lambda key=key: workspace.columns.current.cached(key))
        user.wait(lambda: not workspace.columns.status)
    (note,) = workspace.columns.current.notes("pagerank")
    assert notices == [note]


def test_the_live_map_of_a_large_network_samples_the_part(user, made, monkeypatch):
    monkeypatch.setattr("nodeloom_app.workers.training._MAX_LIVE_NODES", 10)
    frames = []
    user.workspace.mapper.made.connect(frames.append)
    part = dig_in(user, TWO_TEAMS).part
    user.wait(lambda: len(frames) > 1)
    assert all(np.array_equal(np.sort(frame.layout.nodes), part.rows) for frame in frames)


def test_evaluating_follows_the_shown_run(user, made):
    workspace = user.workspace
    user.train()
    dig_in(user, TWO_TEAMS)
    for page, evaluator, n_runs in (
        ("classify", workspace.evaluator, 2),
        ("links", workspace.link_evaluator, 1),
    ):
        user.do(page)
        user.click("Evaluate")
        user.wait(lambda evaluator=evaluator: evaluator.result)
        assert sum(name.startswith("Run") for name in evaluator.result.models) == n_runs
    assert [bool(run.scores) for run in workspace.trainer.runs] == [False, True]


def test_periods_play_and_list_who_moved(user, made, tmp_path):
    workspace, page = user.workspace, user.window.time
    periods = train_through_time(user)
    assert periods.is_playing
    assert page.plan.text() == "8 periods: 2023 Q1 … 2024 Q4."
    assert {page.table.item(row, 0).text() for row in range(4)} == set(made.changes["id"])
    before = periods.position
    user.wait(lambda: periods.position > before)
    user.click("Play or pause the periods")

    page.table.selectRow(0)
    assert (workspace.selection.node, periods.position) == (
        periods.moves[0].node,
        periods.moves[0].after,
    )
    workspace.selection.pick(None)
    assert len(drawn(user).edges) == workspace.trainer.result.part.n_edges

    user.click("Export the nodes that moved…")
    user.choose_file(tmp_path / "movers.csv")
    user.wait(lambda: "Exported" in user.notice)
    assert pl.read_csv(tmp_path / "movers.csv")["id"][0] == page.table.item(0, 0).text()

    user.do("undo")
    assert (workspace.trainer.runs, periods.periods) == ([], None)
    user.do("redo")
    user.operations.save(tmp_path / "p.nodeloom")
    user.wait(lambda: "Saved" in user.notice)
    document = workspace.document
    user.drop(tmp_path / "p.nodeloom")
    user.wait(lambda: workspace.document is not document and periods.moves)
    assert len(periods.periods.runs) == 8


def test_periods_that_cannot_be_cut_are_explained(user, made):
    page = user.window.time
    user.do("time")
    page.cuts.setEditText("decade")
    user.wait(lambda: "Choose shorter periods" in page.plan.text())
    user.click("Train through time")
    user.wait(lambda: "Choose shorter periods" in user.notice)
    assert user.workspace.is_idle


def test_time_is_only_offered_with_times(user, files):
    user.drop(*files)
    assert not user.window.commands.actions["time"].isEnabled()
    assert not user.window.commands.actions["through time"].isEnabled()
