"""The evidence for predicted links, relations, members and labels, and exporting such lists."""

import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import Qt

from networks import planted_pairs
from sets import mixed_sets

pytestmark = pytest.mark.usefixtures("no_umap")


def train(user, model, *paths, **settings):
    user.drop(*paths)
    user.pick("Model", model)
    for name, text in {"dim": "8", **settings}.items():
        user.workspace.form.set(name, text)
    record = user.train()
    assert record, user.notice
    return record.embedding(user.workspace.document.network)


def select(user, *ids):
    rows = np.flatnonzero(np.isin(user.workspace.document.network.nodes.ids, ids))
    user.workspace.selection.select(rows.astype(np.int32))


def export(user, path, kind=None):
    user.choose_file(path, kind)
    user.wait(lambda: user.workspace.is_idle)
    assert user.notice.startswith("Exported")
    return pl.read_csv(path)


@pytest.fixture
def people(write):
    """Sixty named nodes in three groups, of which half have a label."""
    edges = "".join(f"n{a},n{b}\n" for a, b in planted_pairs(60, 300, n_groups=3))
    nodes = "".join(
        f"n{n},<b>Person {n},{f'g{n % 3}' * (n < 30)},topic{n % 3} any{n % 7} other{n % 11}\n"
        for n in range(60)
    )
    return write(f"source,target\n{edges}"), write(f"id,name,label,text\n{nodes}", "nodes.csv")


@pytest.fixture
def triples(write):
    pairs = planted_pairs(40, 300, n_groups=2)
    rows = "".join(f"n{a},{('likes', 'knows', 'helps')[(a + b) % 3]},n{b}\n" for a, b in pairs)
    return write(f"head,relation,tail\n{rows}")


def test_each_link_has_its_evidence_which_is_lit_and_exported(user, people, tmp_path):
    embedding = train(user, "MFDW", *people)
    workspace, card = user.workspace, user.window.inspector.link_card
    select(user, "n7")
    user.wait(card.isVisible)
    expected = embedding.predict("n7", explain=True)
    assert card.links.names == expected["target_name"].to_list()
    assert ["; ".join(why.reasons) for why in card.whys.whys] == expected["why"].to_list()
    assert "<b>Person" in card.whys.whys[0].text and workspace.highlight.why is card.whys.whys[0]

    card.whys.selectRow(0)
    user.qtbot.keyClick(card.whys, Qt.Key.Key_Down)
    why, styler = card.whys.whys[1], user.window.map.styler
    assert workspace.highlight.why is why
    user.wait(lambda: not styler.is_busy)
    assert set(styler.style.related[: len(why.nodes) + 1]) == {why.subjects[1], *why.nodes}

    user.click("Export list…")
    listed = export(user, tmp_path / "n7.csv")
    assert listed["target_name", "why"].equals(expected["target_name", "why"])
    user.do("export links")
    everyone = export(user, tmp_path / "all.csv", "CSV without")
    assert everyone["source"].n_unique() == 60 and "why" not in everyone.columns
    user.click("Clear the selection")
    assert workspace.highlight.why is None


@pytest.mark.slow
def test_a_label_shows_the_nodes_and_words_behind_it(user, people, tmp_path):
    embedding = train(user, "SGC", *people)
    card = user.window.inspector.label_card
    select(user, "n40")
    user.wait(card.isVisible)
    nodes = embedding.network.nodes
    assert {tuple(nodes.labels.of(row)) for row in card.nodes.rows} == {("g1",)}
    assert "topic1" in [word for word, _ in card.words.lines]
    assert user.workspace.highlight.why.nodes == tuple(card.nodes.rows)
    select(user, "n1")
    assert not card.isVisible()

    user.do("export labels")
    table = export(user, tmp_path / "predicted.csv")
    predicted = {node: label for node, (label, _) in embedding.predict_labels().items()}
    assert dict(table["id", "predicted_label"].iter_rows()) == predicted
    assert table["name"].str.starts_with("<b>Person").all()


@pytest.mark.slow
def test_a_knowledge_graph_has_heads_relations_and_relation_vectors(user, triples, tmp_path):
    embedding = train(user, "ComplEx", triples, epochs="5")
    workspace, inspector = user.workspace, user.window.inspector
    select(user, "n3")
    user.wait(inspector.link_card.isVisible)
    user.pick("Direction", "←")
    user.wait(lambda: workspace.recommender.links.side == "heads")
    heads = embedding.predict("n3", inspector.link_card.relation.currentText(), find="heads")
    assert inspector.link_card.links.names == heads["source"].to_list()
    user.click("Export list…")
    assert export(user, tmp_path / "heads.csv")["source"].equals(heads["source"])

    select(user, "n3", "n5")
    user.wait(inspector.pair_card.isVisible)
    orders = ["n3", "n5"], ["n5", "n3"]
    scores = pl.concat([embedding.predict(pair, find="relations") for pair in orders])["score"]
    shown = [found.score for found in workspace.recommender.pair]
    assert shown == pytest.approx(sorted(scores, reverse=True)[:5])
    assert not inspector.link_card.isVisible()

    user.do("export relations")
    assert set(export(user, tmp_path / "relations.csv")["id"]) == {"likes", "knows", "helps"}


@pytest.mark.slow
def test_each_member_has_its_evidence(user, write, tmp_path):
    teams = write("".join(",".join(team) + "\n" for team in mixed_sets()), "hyperedges-teams.txt")
    embedding = train(user, "MFDW", teams)
    card = user.window.inspector.hyperedge_card
    select(user, "c1", "c2")
    user.wait(card.completions[0].isVisible)
    expected = embedding.predict(["c1", "c2"], top=8, explain=True)
    assert ["; ".join(why.reasons) for why in card.whys[0].whys] == expected["why"].to_list()
    user.click("Export list…")
    assert export(user, tmp_path / "members.csv")["id"][:8].equals(expected["id"])
