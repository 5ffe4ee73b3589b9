"""A run on a part must answer as a run on the part's own subgraph does, or refuse."""

from contextlib import suppress
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest

import nodeloom
from nodeloom import Checkpoints, Explorer, NoEvidenceWarning, Project, Run
from nodeloom.errors import SettingsError, TrainingError
from nodeloom.models.registry import MODELS
from nodeloom.network.part import Part
from nodeloom.project.recovery import recover
from nodeloom.project.store import Store

QUICK = {"dim": 8, "threads": 1}


def part_of(network, nodes, edges=True):
    inside = network.links.count_members(nodes) == network.links.sizes
    return Part(nodes, inside & edges, title="the west")


def trained(network, model="line", part=None, **settings):
    run = Run(network, model, part=part, **QUICK, **settings)
    for _ in run.train():
        pass
    return run


@pytest.fixture(scope="module")
def plain():
    """Three groups, and a part with some nodes of each, and only the heavy edges."""
    graph = nx.planted_partition_graph(3, 30, 0.5, 0.03, seed=1)
    for number, edge in enumerate(graph.edges):
        graph.edges[edge]["weight"] = 1 + number % 5
    nx.set_node_attributes(graph, {node: node % 7 + 0.5 for node in graph}, "age")
    labels = pl.DataFrame(
        {"id": range(0, 90, 2), "label": [f"g{n // 30}" for n in range(0, 90, 2)]}
    )
    network = nodeloom.read(graph, labels)
    return network, part_of(network, np.arange(90) % 3 > 0, network.links.weights > 1)


@pytest.fixture(scope="module")
def typed():
    """The part lacks the first relation, so its codes differ from the whole's."""
    rng = np.random.default_rng(0)
    heads, tails = rng.integers(40, size=(2, 500)).astype(str)
    rows = {"source": heads, "relation": np.resize(["a", "b", "c"], 500), "target": tails}
    network = nodeloom.read(pl.DataFrame(rows), directed=True)
    return network, part_of(network, np.arange(40) % 4 > 0, network.relations.codes > 0)


@pytest.fixture(scope="module")
def hyper():
    members = np.random.default_rng(0).integers(15, size=(400, 3)).astype(str)
    network = nodeloom.read(pl.DataFrame(members, ["user", "place", "act"]), kind="hyper")
    return network, part_of(network, np.arange(45) % 5 > 0, np.arange(network.n_edges) % 4 > 0)


@pytest.fixture
def project(plain):
    network, part = plain
    project = Project(network)
    project.add(trained(network))
    project.add(trained(network, part=part))
    return project


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_every_model_trains_resumes_and_scores_as_on_the_subgraph(model, request, tmp_path):
    network, part = request.getfixturevalue(MODELS[model].network_kind)
    alone = trained(part.for_training(network), model).embedding()
    project = Project(network)
    project.add(trained(network, model, part))
    project.save(tmp_path / "p.nodeloom")
    project = Project.open(tmp_path / "p.nodeloom")
    found = project.embedding()

    assert list(found) == alone.ids
    np.testing.assert_allclose(found.vectors[part.rows], alone.vectors, atol=1e-4)
    assert not found.vectors[~part.nodes].any()
    np.testing.assert_allclose(project.resume().embedding().vectors, found.vectors, atol=1e-4)
    query = alone.ids[0]
    proposed = found.predict(query, top=3)
    assert len(proposed)
    assert np.isfinite(proposed["score"].to_numpy()).all()
    if network.kind != "hyper":
        candidates = alone.predict(query, top=3)
        scores = found.score(candidates.drop("score", "rank")).scores
        np.testing.assert_allclose(scores, candidates["score"], atol=1e-3)


@pytest.mark.parametrize("ranker", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_links_stay_in_the_part_and_are_missing_from_the_whole(plain, ranker):
    network, part = plain
    links = trained(network, part=part, ranker=ranker).embedding()
    with pytest.warns(NoEvidenceWarning, match="outside the part"):
        table = links.predict(explain=True)
    ends, known = np.array(table["source", "target"]).astype(int), network.links
    assert len(ends) == 10 * part.n_nodes
    assert part.nodes[ends].all()
    existing = set(map(frozenset, zip(known.sources, known.targets, strict=True)))
    assert existing.isdisjoint(map(frozenset, ends))
    scored = links.score(pl.DataFrame({"source": ["0", "1"], "target": ["2", "2"]}))
    assert np.isnan(scored.scores).tolist() == [True, False]


@pytest.mark.parametrize("ranker", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_completions_stay_in_the_part_and_are_missing_from_the_whole(hyper, ranker):
    network, part = hyper
    found, sets = trained(network, part=part, ranker=ranker).embedding(), network.links
    existing = {frozenset(sets.members_of(row)) for row in range(network.n_edges)}
    for row in np.flatnonzero(part.edges)[:20]:
        given = sets.members_of(row)[:2]
        for ranked in found.predictor.complete(given, 15):
            assert len(ranked.others)
            assert part.nodes[ranked.others].all()
            assert existing.isdisjoint(frozenset([*given, other]) for other in ranked.others)


@pytest.mark.slow
def test_a_relation_that_the_part_lacks_gets_no_answer(typed):
    network, part = typed
    project, alone = Project(network), Project(part.for_training(network))
    project.add(trained(network, "pme", part))
    alone.add(trained(alone.network, "pme"))
    first, second = alone.network.nodes.ids[:2]

    in_space = project.embedding(space="c").vectors[part.rows]
    np.testing.assert_allclose(in_space, alone.embedding(space="c").vectors, atol=1e-4)
    assert project.embedding().relation_vectors().ids == ["b", "c"]
    assert set(project.predict(first)["relation"]) == {"b", "c"}
    with pytest.raises(SettingsError, match="no edge of"):
        project.embedding(space="a")
    with pytest.raises(SettingsError, match="take no part in a"):
        project.predict(first, "a")
    scored = project.score(pl.DataFrame({"source": [first], "relation": "a", "target": second}))
    assert np.isnan(scored.scores).all()
    assert "part lacks" in scored.notes[-1]


@pytest.mark.parametrize("model", ["line", pytest.param("mmdw", marks=pytest.mark.slow)])
def test_neighbours_and_labels_are_those_of_the_subgraph(plain, model):
    network, part = plain
    found = trained(network, model, part).embedding()
    alone = trained(part.for_training(network), model).embedding()
    assert Explorer(found).nearest(1) == pytest.approx(Explorer(alone).nearest(1), abs=1e-4)
    with pytest.warns(NoEvidenceWarning, match="outside the part"):
        assert Explorer(found).nearest(0) == {}
    with pytest.warns(NoEvidenceWarning, match="outside the part"):
        labels = {node: label for node, (label, _) in found.predict_labels().items()}
    assert labels == {node: label for node, (label, _) in alone.predict_labels().items()}
    assert part.nodes[[node.row for node in found.explain_label(1).nodes]].all()


def test_an_export_has_the_nodes_and_edges_of_the_part(project, plain, tmp_path):
    project.embedding().mapped(method="pca").export(tmp_path / "part.gexf")
    graph, part = nx.read_gexf(tmp_path / "part.gexf"), plain[1]
    assert (len(graph), len(graph.edges)) == (part.n_nodes, part.n_edges)
    assert project.embedding().to_polars()["id"].to_list() == list(map(str, part.rows))


def test_runs_are_compared_on_their_shared_nodes(project, plain):
    part = plain[1]
    # The same vectors on fewer nodes agree fully, though the whole has nearer nodes outside.
    whole = project.embedding(1)
    project.add(replace(whole, provenance=replace(whole.provenance, has_vector=part.nodes)))
    agreement = project.compare(1, 3)
    assert (agreement.shared, agreement.n_common) == (1, part.n_nodes)
    assert 0.3 < project.compare(1, 2).shared < 1


def test_added_nodes_lie_outside_the_part(project, tmp_path):
    before = project.embedding().vectors
    result = project.add_nodes(pl.DataFrame({"source": ["new", "1"], "target": ["1", "89"]}))
    assert "new-nodes-outside-part" in [note.code for note in result.notes]
    project.save(tmp_path / "p.nodeloom")
    project = Project.open(tmp_path / "p.nodeloom")
    assert ["new" in project.embedding(run) for run in (1, 2)] == [True, False]
    np.testing.assert_allclose(project.resume().embedding().vectors[:-1], before, atol=1e-4)


def test_a_checkpoint_goes_on_with_its_part(plain, tmp_path):
    network, part = plain
    run = Run(network, part=part, **QUICK)
    next(iter(run.train()))
    with suppress(KeyboardInterrupt), Checkpoints(tmp_path / "c") as checkpoints:
        checkpoints.write(run)
        raise KeyboardInterrupt
    with Checkpoints(tmp_path / "c") as checkpoints:
        resumed = checkpoints.resume(network)
    assert resumed.seen.part.checksum == part.checksum
    np.testing.assert_allclose(resumed.embedding().vectors, run.embedding().vectors, atol=1e-4)


def test_a_part_is_recovered_after_a_crash(project, tmp_path):
    store = Store(tmp_path / "store")
    store.commit(replace(project, runs=[*map(store.offload, project.runs)]), None, {})
    recovered = recover(store).project
    store.close(discard=True)
    assert recovered.record().part.checksum == project.record().part.checksum
    np.testing.assert_array_equal(recovered.embedding().vectors, project.embedding().vectors)


def test_two_writers_keep_a_part_and_added_nodes(project, plain, tmp_path):
    path, part_run = tmp_path / "p.nodeloom", project.runs.pop()
    project.save(path)
    other = Project.open(path)
    other.add_nodes(pl.DataFrame({"source": ["new"], "target": ["1"]}))
    other.save(path)
    project.runs.append(part_run)
    project.save(path)
    merged = Project.open(path)
    assert [run.n_vectors for run in merged.runs] == [91, plain[1].n_nodes]
    assert merged.record().title.startswith("LINE on the west")


def test_a_part_is_evaluated_within_itself(project, plain):
    network, part = plain
    alone = part.for_training(network)
    found = nodeloom.evaluate_links(project)
    assert found.rows() == nodeloom.evaluate_links(alone, {"line": QUICK}).rows()
    assert "tested-on-part" in [note.code for note in found.notes]
    assert nodeloom.reconstruct(project).rows()[0]["value"] > 0.7
    with pytest.raises(SettingsError, match="held out from that part"):
        nodeloom.evaluate_links(project, test=network)
    classified = nodeloom.classify(project, shares=[0.5], repeats=1)
    assert any("15 labelled nodes" in note for note in classified.notes)


def test_a_part_starts_from_the_whole(project, plain):
    network, part = plain
    run = Run(network, init=project.record(1), part=part)
    assert (run.settings.dim, run.has_vector.tolist()) == (8, part.nodes.tolist())
    with pytest.raises(SettingsError, match="No node of this part"):
        Run(network, init=project.record(2), part=part_of(network, ~part.nodes))


def test_a_part_without_edges_is_refused(plain, typed):
    network, part = plain
    with pytest.raises(TrainingError, match="is empty"):
        Run(network, part=part_of(network, np.zeros(90, bool)))
    with pytest.raises(TrainingError, match="60 nodes, but no edge"):
        Run(network, part=part_of(network, part.nodes, False))
    with pytest.raises(SettingsError, match="another network"):
        Run(typed[0], part=part)
