import networkx
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import nodeloom
from nodeloom.errors import SettingsError
from nodeloom.evaluation.link_classification import EdgeAucEvaluator, HyperedgeAucEvaluator
from nodeloom.evaluation.link_splits import Holdout, LinkSplitConfig
from nodeloom.evaluation.metrics import roc_curve
from prepared import hypergraph_of
from sets import as_sets, mixed_sets, tagging

QUICK = {"mfdw": {"dim": 8}}


@pytest.mark.parametrize("seed", range(4))
def test_a_split_shares_no_hyperedge_and_leaves_each_node_one(seed):
    network = nodeloom.read(pl.DataFrame({"members": mixed_sets(seed) * 2}))
    holdout = LinkSplitConfig(0.3, seed).split(network)
    training, test = (set(as_sets(part)) for part in (holdout.training.links, holdout.test.links))
    assert training.isdisjoint(test) and training | test == set(as_sets(network.links))
    assert len(test) == round(0.3 * network.n_edges)
    assert set().union(*training) == set(range(network.n_nodes))


@pytest.mark.parametrize("source", [tagging(), pl.DataFrame({"members": mixed_sets()})])
def test_a_negative_swaps_one_member_within_its_type_and_is_no_true_row(source):
    network = nodeloom.read(source, kind="hyper")
    holdout = LinkSplitConfig().split(network)
    asked, types = (
        as_sets(HyperedgeAucEvaluator(holdout, 0).examples),
        network.nodes.type_codes,
    )
    true, negatives = asked[: len(asked) // 2], asked[len(asked) // 2 :]
    assert len(true) == holdout.test.links.weights.sum()
    assert set(negatives).isdisjoint(as_sets(network.links))
    for row, negative in zip(true, negatives, strict=True):
        (lost,), (gained,) = row - negative, negative - row
        assert types[lost] == types[gained]
    assert as_sets(HyperedgeAucEvaluator(holdout, 0).examples) == asked


@pytest.mark.parametrize("decimals", [0, 5])
def test_the_area_under_the_curve_is_the_auc(decimals):
    scores = np.random.default_rng(0).normal([[1], [0]], size=(2, 3000)).round(decimals)
    x, y = roc_curve(*scores)
    assert (x[0], y[0], x[-1], y[-1]) == (0, 0, 1, 1)
    area = roc_auc_score(np.repeat([1, 0], 3000), scores.ravel())
    assert np.trapezoid(y, x) == pytest.approx(area, abs=1e-3)


def test_a_test_file_that_overlaps_or_has_new_nodes_says_so_and_gives_both_figures():
    rows = tagging().unique(maintain_order=True)
    network, new = nodeloom.read(rows[:-60], kind="hyper"), rows[-5:].with_columns(user=pl.lit("x"))
    test = pl.concat([rows[-60:], rows[:20], rows[:20], new])
    result = nodeloom.evaluate_links(network, QUICK, test=test)
    aucs = {"auc": 105, "auc_unseen": 65, "auc_known_nodes": 100}
    assert result.tested == aucs | {"mrr": 65, "hits@10": 65}
    assert "40 of 105 test rows (38%) are also training rows" in result.notes[0]
    assert "5 of 105 test rows have a node that training lacks" in result.notes[1]
    assert result.value("mfdw", "auc_known_nodes") > 0.75
    assert len(result.rows()) == 10


def test_the_overlap_is_a_share_of_the_rows_that_are_tested():
    rows = tagging().unique(maintain_order=True)
    network = nodeloom.read(rows[:-60], kind="hyper")
    test = pl.concat([rows[:20].with_columns(weight=2), rows[-60:].with_columns(weight=0)])
    note = nodeloom.evaluate_links(network, [], test=test).notes[0]
    assert "20 of 20 test rows (100%)" in note and "unseen" not in note


@pytest.mark.parametrize(
    "text",
    [
        "{user},{movie},{tag}\n",
        "tag,note,user,movie\n{tag},maybe,{user},{movie}\n",
        "a,b,c\n{user},{movie},{tag}\n",
    ],
)
def test_a_short_test_file_takes_its_types_from_the_network(tmp_path, text):
    rows = tagging().unique(maintain_order=True)
    (tmp_path / "test.csv").write_text(text.format(**rows.row(-1, named=True)))
    network = nodeloom.read(rows[:-1], kind="hyper")
    assert nodeloom.evaluate_links(network, [], test=tmp_path / "test.csv").tested["auc"] == 1


def test_rows_of_one_size_do_not_give_an_untyped_network_types(tmp_path):
    (tmp_path / "train.txt").write_text("0 1 2\n2 3\n3 4 5 6\n0 6 7\n")
    (tmp_path / "test.txt").write_text("0 1 3\n4 7 1\n")
    network = nodeloom.read(tmp_path / "train.txt", kind="hyper")
    assert nodeloom.evaluate_links(network, [], test=tmp_path / "test.txt").tested["auc"] == 2


def test_a_huge_hyperedge_is_evaluated_without_its_pairs():
    network = hypergraph_of([range(50_000), *((at, at + 1, at + 90_000) for at in range(99))])
    assert nodeloom.reconstruct(network, []).tested == {"auc": 100}


@pytest.mark.parametrize("directed", [False, True])
def test_a_negative_edge_keeps_its_relation_and_types_and_is_no_edge(directed):
    frame = tagging().select(source="user", target="movie", relation=pl.format("r{}", "tag"))
    network = nodeloom.read(frame, kind="typed", directed=directed)
    evaluator, edges = EdgeAucEvaluator(Holdout(network, network), 0), network.links
    sources, targets = evaluator.examples.members.reshape(-1, 2).T
    known = set(zip(edges.sources, edges.targets, edges.codes, strict=True))
    found = [row in known for row in zip(sources, targets, evaluator.relations, strict=True)]
    assert found == [True] * len(frame) + [False] * len(frame)
    assert len(set(network.nodes.type_codes[sources])) == 1


def test_a_plain_network_is_reconstructed_better_than_by_degree():
    result = nodeloom.reconstruct(networkx.connected_caveman_graph(8, 6), QUICK)
    assert result.value("mfdw") > 0.95 > 0.6 > result.value("degree")


def test_refusals():
    network, other = hypergraph_of([(0, 1, 2), (2, 3)]), tagging().rename({"movie": "place"})
    with pytest.raises(SettingsError, match="No hyperedge can be held out"):
        nodeloom.evaluate_links(network)
    with pytest.raises(SettingsError, match="cannot be split by time"):
        nodeloom.evaluate_links(network, by_time=True)
    with pytest.raises(SettingsError, match="No test hyperedge has a node"):
        nodeloom.evaluate_links(network, test=pl.DataFrame({"members": [["x", "y"]]}))
    with pytest.raises(
        SettingsError, match="do not fit the network, whose hyperedges have members"
    ):
        nodeloom.evaluate_links(nodeloom.read(tagging(), kind="hyper"), test=other)
    with pytest.raises(SettingsError, match="no negative was found"):
        nodeloom.reconstruct(networkx.complete_graph(4))
