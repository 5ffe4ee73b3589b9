"""Where a run has no evidence on a node, it gives no label, nearest nodes, links or scores."""

from dataclasses import replace

import networkx
import numpy as np
import polars as pl
import pytest

import nodeloom
from labelling import abstracts, with_attributes, with_labels
from networks import network_of, planted_pairs
from nodeloom import Explorer, Project, Run
from nodeloom.errors import NoEvidenceWarning
from nodeloom.models.evidence import Gap, evidence_of
from nodeloom.network.links import Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Nodes

QUICK = {"dim": 16, "threads": 1, "device": "cpu"}
N = 120
# After three planted groups: a detached pair, a ring of ten, and three kinds of isolated node.
PAIR, RING = [120, 121], list(range(122, 132))
BARE, LOOPED, WEIGHTLESS = ISOLATED = [132, 133, 134]
CORE = planted_pairs(N, 900, n_groups=3, inside=0.95)
PAIRS = [*CORE, PAIR, *zip(RING, np.roll(RING, 1), strict=True), (LOOPED, LOOPED), (WEIGHTLESS, 0)]
PLAIN = network_of(PAIRS, [1] * (len(PAIRS) - 1) + [0])
CLASSES = np.where(np.arange(PLAIN.n_nodes) < 45, np.arange(PLAIN.n_nodes) % 3, -1)
NETWORK = with_labels(PLAIN, CLASSES)


def project_of(network, model="mfdw", **settings):
    run, project = Run(network, model, **QUICK | settings), Project(network)
    list(run.train())
    project.add(run)
    return project


def predicted(embedding):
    with pytest.warns(NoEvidenceWarning, match="No evidence, so no predicted label"):
        return embedding.predict_labels()


def gaps(project):
    embedding = project.embedding()
    return dict(zip(embedding.ids, embedding.evidence.gaps.tolist(), strict=True))


@pytest.fixture(scope="module")
def project():
    return project_of(NETWORK)


@pytest.mark.parametrize("model", ["line", "mfdw", "mmdw"])
def test_only_nodes_that_a_label_reaches_get_a_class(model):
    found = predicted(nodeloom.embed(NETWORK, model, **QUICK))
    assert list(found) == [str(node) for node in range(45, N)]
    assert np.mean([name == f"class{int(node) % 3}" for node, (name, _) in found.items()]) > 0.9


def test_a_stray_label_speaks_only_for_its_class_and_less_in_a_larger_part(project):
    classes = CLASSES.copy()
    classes[[PAIR[0], RING[0]]] = 1, 2
    found = predicted(project.runs[0].embedding(with_labels(PLAIN, classes)))
    assert {found[str(node)][0] for node in RING[1:]} == {"class2"}
    assert found[str(PAIR[1])][0] == "class1"
    assert max(found[str(node)][1] for node in RING[1:]) < found[str(PAIR[1])][1] < 0.75


def test_labels_on_isolated_nodes_alone_predict_nothing(project, tmp_path):
    classes = np.full(PLAIN.n_nodes, -1)
    classes[[BARE, LOOPED]] = 0, 1
    embedding = project.runs[0].embedding(with_labels(PLAIN, classes))
    assert predicted(embedding) == {}
    assert "for 0 nodes" in embedding.export(tmp_path / "v.csv")[0]


def test_an_export_leaves_the_cells_empty_and_says_why(project, tmp_path):
    written, isolated, unlabelled = project.embedding().export(tmp_path / "v.csv")
    assert "predicted labels for 75 nodes" in written
    assert 'for 3 nodes ("132", "133", "134"): no edge to another node' in isolated
    assert "for 12 nodes" in unlabelled and "no path to a labelled node" in unlabelled
    table = pl.read_csv(tmp_path / "v.csv", infer_schema=False)
    for column in ("predicted_label", "confidence"):
        assert table[column].is_not_null().arg_true().to_list() == list(range(45, N))
    notes = Explorer(project.embedding()).export([50, PAIR[1]], tmp_path / "some.csv")
    assert "for 1 node," in notes[0] and 'for 1 node ("121")' in notes[1]


def test_nearest_nodes_and_links_stay_within_a_component(project):
    explorer, everyone = Explorer(project.embedding()), PLAIN.n_nodes
    for node in ISOLATED:
        with pytest.warns(NoEvidenceWarning, match=f'no nearest nodes for 1 node \\("{node}"'):
            assert explorer.nearest(node) == {}
        with pytest.warns(NoEvidenceWarning, match="no links for 1 node"):
            assert project.predict(node).is_empty()
    assert list(explorer.nearest(PAIR[0])) == [str(PAIR[1])]
    assert set(map(int, explorer.nearest(0, everyone))) == set(range(1, N))
    with pytest.warns(NoEvidenceWarning, match="no links for 3 nodes"):
        ends = project.predict(top=everyone).select("source", "target").cast(int).to_numpy()
    assert set(ends.ravel()) == {*range(N), *RING}
    assert ((ends[:, 0] < N) == (ends[:, 1] < N)).all()


def test_a_pair_with_an_isolated_end_gets_no_score(project):
    pairs = {"source": ["0", "0", "133", "0", "0"], "target": ["3", "132", "0", "120", "nobody"]}
    scored = project.score(pl.DataFrame(pairs))
    assert np.isnan(scored.scores).tolist() == [False, True, True, False, True]
    notes = " ".join(scored.notes)
    assert "1 row with an unknown node" in notes and "2 rows with a node that the run has" in notes


def test_evaluations_still_count_every_test_node():
    network = with_labels(PLAIN, np.arange(PLAIN.n_nodes) % 3)
    result = nodeloom.classify(network, {"mfdw": QUICK}, test=[0, *PAIR, *ISOLATED])
    assert result.outcome("mfdw", result.shares[0]).confusion.sum() == 6


@pytest.mark.parametrize(("meaning", "gap"), [("drop", Gap.ISOLATED), ("absolute", Gap.NONE)])
def test_a_negative_edge_counts_as_training_took_it(meaning, gap):
    network = network_of([(0, 1), (1, 2), (2, 3)], [1, 1, -1])
    assert gaps(project_of(network, negative_weights=meaning))["3"] == gap


def test_a_hyperedge_needs_two_members_and_a_weight():
    sets = Hyperedges(np.array([0, 3, 4, 6]), np.arange(6, dtype=np.int32), np.array([1.0, 1, 0]))
    network = Network(network_of([(0, 5)]).nodes, sets)
    assert evidence_of(network, None).placed.tolist() == [True] * 3 + [False] * 3


def test_an_isolated_node_is_in_no_completed_or_scored_hyperedge():
    rows = [("a", "b", "c"), ("b", "c", "d"), ("a", "d", "e"), ("alone", None, None)]
    table = pl.DataFrame(rows, ["one", "two", "three"], orient="row")
    sets = Hyperedges(np.array([0, 3, 6, 9]), np.int32([0, 1, 2, 1, 2, 3, 0, 3, 4]), np.ones(3))
    project = project_of(Network(Nodes(np.array([*"abcde", "alone"], object)), sets))
    with pytest.warns(NoEvidenceWarning, match='no links for 1 node \\("alone"'):
        assert project.predict(["a", "alone"]).is_empty()
    scored = project.score(table)
    assert np.isnan(scored.scores).tolist() == [False, False, False, True]
    assert 'no scores for 1 node ("alone")' in " ".join(scored.notes)


def test_components_are_those_of_networkx(monkeypatch):
    monkeypatch.setattr("nodeloom.network.components._EDGES_PER_BATCH", 7)
    pairs = np.random.default_rng(0).integers(200, size=(120, 2))
    components = evidence_of(network_of(pairs), None).components
    found = {frozenset(np.flatnonzero(components == code)) for code in set(components) - {-1}}
    parts = networkx.connected_components(networkx.Graph(pairs.tolist()))
    assert found == {frozenset(part) for part in parts if len(part) > 1}


def test_attributes_are_evidence_only_for_a_model_that_read_them():
    texts = abstracts(np.arange(PLAIN.n_nodes) % 3, on_topic=0.9)
    texts[LOOPED], texts[WEIGHTLESS] = None, "unheard of"
    network = with_attributes(NETWORK, text=texts)
    found = predicted(project_of(network, "tadw").embedding())
    assert set(map(int, found)) == set(range(45, BARE + 1))
    assert found[str(BARE)][0] == f"class{BARE % 3}"
    assert str(BARE) not in predicted(project_of(network, "mfdw").embedding())


@pytest.mark.parametrize(
    ("model", "settings", "gap"),
    [
        ("mfdw", {"form": "paper"}, Gap.UNTRAINED),
        ("line", {"form": "paper", "order": "second"}, Gap.UNTRAINED),
        ("pte", {"form": "paper"}, Gap.UNTRAINED),
        ("line", {"form": "paper"}, Gap.NONE),
        ("mfdw", {}, Gap.NONE),
    ],
)
def test_a_sink_has_no_evidence_where_only_sources_are_trained(model, settings, gap):
    network = network_of([(0, 1), (1, 2), (2, 0), (2, 3)], directed=True)
    found = Run(network, model, **QUICK, **settings).embedding().evidence.gaps
    assert found.tolist() == [Gap.NONE] * 3 + [gap]


def test_a_type_outside_the_patterns_has_no_evidence_unless_smoothing_places_it():
    network = network_of([(0, 1), (1, 2), (2, 3)])
    types = Categories(("a", "b", "c"), np.array([0, 1, 0, 2], np.int32))
    network = replace(network, nodes=replace(network.nodes, types=types))
    for form, placed in (("paper", False), ("improved", True)):
        run = Run(network, "metapath2vec", patterns="a-b-a", form=form, **QUICK)
        assert run.embedding().evidence.placed.tolist() == [True] * 3 + [placed]


def test_added_nodes_have_the_evidence_of_the_trained_nodes_that_they_reach(project, tmp_path):
    grown = Project(NETWORK, list(project.runs))
    edges = [("near", 0), ("far", "near"), ("x", "y"), ("lonely", BARE), ("twig", PAIR[0])]
    # These move no trained vector, so they tell the run nothing about the old nodes.
    edges += [(LOOPED, 1), (RING[0], 2), ("bridge", RING[1]), ("bridge", 3)]
    graph = networkx.Graph(edges)
    networkx.set_edge_attributes(graph, 1, "weight")
    graph.add_edge("weightless", 0, weight=0)
    assert set(grown.add_nodes(graph).unconnected) == {"x", "y", "lonely", "weightless"}
    grown.save(tmp_path / "grown.nodeloom")
    grown = Project.open(tmp_path / "grown.nodeloom")
    found = predicted(grown.embedding())
    assert set(found) == {*map(str, range(45, N)), "near", "far", "bridge"}
    assert found["near"][0] == "class0"
    assert (gaps(grown)["x"], gaps(grown)[str(LOOPED)]) == (Gap.DETACHED, Gap.ISOLATED)
    assert set(Explorer(grown.embedding()).nearest("twig")) == set(map(str, PAIR))


def test_a_detached_node_is_fitted_again_once_an_edge_attaches_it(project):
    grown = Project(NETWORK, list(project.runs))
    grown.add_nodes(networkx.Graph([("x", "y"), ("near", 0)]))
    before = grown.embedding()
    grown.runs[0] = replace(grown.runs[0], map=before.mapped(method="pca").frame)
    grown.add_nodes(networkx.Graph([("x", 1), ("x", 4), ("x", 7)]))
    after = grown.embedding()
    assert predicted(after)["x"][0] == "class1"
    moved = (before.vectors != after.vectors).any(axis=1)
    assert {after.ids[row] for row in np.flatnonzero(moved)} == {"x", "y"}
    assert np.isfinite(after.positions).all()
