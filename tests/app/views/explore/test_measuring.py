"""Measures on the map and in the node table, shortest paths, and analogies."""

import threading

import numpy as np
import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import nodeloom
from nodeloom.drawing.channel import by_number
from nodeloom.measures import centrality
from nodeloom.network.filter import Filter, Range

# From a to d: two steps through b or =c, and three along the heavy edges.
ROUTES = "source,target,weight\na,b,1\nb,d,1\na,=c,1\n=c,d,1\na,e,9\ne,f,9\nf,d,9\n"


def select(user, *ids):
    rows = np.flatnonzero(np.isin(user.workspace.document.network.nodes.ids, ids))
    user.workspace.selection.select(rows.astype(np.int32))


def tick(user, title):
    user.do("table columns")
    popup = user.window.table_page.popup
    (item,) = popup.items.findItems(title, Qt.MatchFlag.MatchExactly)
    item.setCheckState(Qt.CheckState.Checked)
    popup.close()


def is_filled(table):
    return table.is_current and all(shown.column for shown in table.columns)


def test_a_measure_colours_and_sizes_the_map(user, files, no_umap):
    user.drop(*files)
    user.type("dim", "8")
    user.train()
    styler, network = user.window.map.styler, user.workspace.document.network
    styler.choose(colour="betweenness", size="misfit")
    user.wait(lambda: styler.keys == {"colour": "betweenness", "size": "misfit"})
    embedding = user.workspace.trainer.result.embedding(network)
    table = nodeloom.measure(embedding, ["betweenness", "misfit"]).table
    for aspect, key in styler.keys.items():
        expected = by_number("", table[key].to_numpy()).codes
        assert (getattr(styler.style, aspect).codes == expected).all()


def test_a_measure_that_nobody_wants_any_more_is_cancelled(user, files, monkeypatch):
    closed = threading.Event()

    def endless(network):
        try:
            while not closed.wait(0.01):
                yield 0.5
        finally:
            closed.set()

    monkeypatch.setattr(centrality, "pagerank", endless)
    user.drop(*files)
    tick(user, "PageRank")
    table, page = user.workspace.node_table, user.window.table_page
    user.wait(lambda: page.status.text() == "PageRank… 50%" and table.is_current)
    assert page.table.model().index(0, table.keys.index("pagerank")).data() == "…"
    table.show_column("pagerank", False)
    user.wait(closed.is_set)
    assert page.status.text() == ""


def test_a_measure_that_is_ready_before_its_reply_still_reaches_the_map(user, files):
    user.drop(*files)
    styler, columns = user.window.map.styler, user.workspace.columns
    styler.choose(colour="clustering")
    columns.current["clustering"]
    columns.want(user.window, [])
    user.wait(lambda: styler.keys["colour"] == "clustering")


def test_the_table_sorts_copies_and_exports_a_measure(user, write, tmp_path, qtbot):
    user.drop(write(ROUTES))
    tick(user, "Strength")
    table = user.workspace.node_table
    for _ in range(2):
        table.sort("strength")
    user.wait(lambda: is_filled(table))
    user.click("Export rows…")
    user.choose_file(tmp_path / "nodes.csv")
    user.wait(lambda: "Exported 6 rows" in user.notice)
    written = pl.read_csv(tmp_path / "nodes.csv")
    assert written.columns == ["id", "degree", "strength"]
    assert written["id"].to_list() == ["e", "f", "a", "d", "b", "'=c"]
    select(user, "=c", "e")
    qtbot.keyClick(user.window.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    user.wait(lambda: "Copied 2 rows" in user.notice)
    assert QApplication.clipboard().text() == "id\tdegree\tstrength\ne\t2\t18.0\n'=c\t2\t2.0\n"


def test_the_paths_between_two_selected_nodes_are_lit(user, write, qtbot):
    user.drop(write(ROUTES))
    workspace, card = user.workspace, user.window.inspector.path_card

    def lit():
        ids, why = workspace.document.network.nodes.ids, workspace.highlight.why
        return sorted(" ".join(ids[list(path)]) for path in why.paths) if why else []

    select(user, "a")
    qtbot.keyClicks(user.window.search, "d")
    qtbot.keyClick(user.window.search, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    user.wait(lambda: lit() == ["a e f d"])
    workspace.filters.edit(Filter(conditions=(Range(column="weight", of="edges", high=5),)))
    user.wait(lambda: lit() == ["a =c d", "a b d"])
    workspace.filters.edit(None)
    user.wait(lambda: lit() == ["a e f d"])
    card.weighted.click()
    user.wait(lambda: lit() == ["a =c d", "a b d"])
    assert card.paths.pairs.texts(0)[:2] == ("2 paths", "2 steps")
    card.paths.chosen.emit(0)
    assert len(workspace.selection.nodes) == 4 and not lit() and card.isHidden()


def test_a_kept_pair_gives_analogies_for_each_selected_node(user, files, no_umap):
    user.drop(*files)
    user.type("dim", "8")
    explorer = nodeloom.Explorer(user.train().embedding(user.workspace.document.network))
    card, ids = user.window.inspector.analogy_card, user.workspace.document.network.nodes.ids
    select(user, *ids[:2])
    user.click("Use this pair")
    user.click("Swap")
    select(user, ids[5])
    user.wait(card.answers.isVisible)
    assert card.answers.names == list(explorer.analogy(ids[1], ids[0], ids[5], 8))
    user.click("End")
    assert card.isHidden()
