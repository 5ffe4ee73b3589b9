"""Adding nodes to a project, for every model and kind of network."""

import numpy as np
import polars as pl
import pytest

import nodeloom
from networks import planted_pairs
from nodeloom import Project
from nodeloom.errors import ReadError
from nodeloom.models.registry import MODELS
from read_back import edges_of, labels_of, sets_of


def project_of(network, model="line", **settings):
    run = nodeloom.Run(network, model, dim=12, threads=1, device="cpu", **settings)
    list(run.train())
    project = Project(network)
    project.add(run)
    return project


def part(low, high):
    """The edges and the table of the nodes from `low` up to `high`, in three groups."""
    pairs = planted_pairs(150, 1500, n_groups=3, inside=0.9)
    edges = pairs[(low <= pairs.max(axis=1)) & (pairs.max(axis=1) < high)]
    nodes = np.arange(low, high)
    noise = np.random.default_rng(low).normal(size=len(nodes))
    table = {"id": nodes, "label": nodes % 3, "score": nodes % 3 + noise}
    return pl.DataFrame(edges, ["source", "target"]), pl.DataFrame(table)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_nodes_are_added_twice_across_a_save_and_the_run_trains_on(model, tmp_path):
    project = project_of(nodeloom.read(*part(0, 120)), model)
    for low, high in ((120, 135), (135, 150)):
        before = project.embedding()
        assert len(project.add_nodes(*part(low, high)).added) == 15
        project.save(tmp_path / "p.nodeloom")
        project = Project.open(tmp_path / "p.nodeloom")
        after = project.embedding()
        assert after.ids[:low] == before.ids
        assert after.vectors[:low].tobytes() == before.vectors.tobytes()

    longer = project.resume(threads=1)
    list(longer.train())
    groups = np.array(after.ids, int) % 3
    for vectors in (after.vectors, longer.embedding().vectors):
        nearest = (vectors[120:] @ vectors[:120].T).argmax(axis=1)
        # Planted groups all have the same roles.
        assert np.mean(groups[nearest] == groups[120:]) > 0.85 or model == "roles"


def test_what_the_network_has_stays_as_it_is(write):
    labels = write("id,label\na,x\nb,y\n", "labels.csv")
    project = project_of(nodeloom.read(write("from,to,weight\na,b,2\nb,c,3\n"), labels))
    more = write("from,to,weight\nb,a,9\nc,d,1\nc,d,1\na,c,5\ne,f,1\ng,a,0\n", "more.csv")
    result = project.add_nodes(more, write("id,class\na,z\nd,z\ne,x\n", "new.csv"))
    assert list(edges_of(project.network).values()) == [2, 3, 2, 5, 1, 0]
    assert (sorted(result.added), sorted(result.unconnected)) == (list("defg"), list("efg"))
    labels = {"a": ["x"], "b": ["y"], "c": [], "d": ["z"], "e": ["x"], "f": [], "g": []}
    assert labels_of(project.network) == labels
    nodes = project.network.nodes
    assert [[item] if item else [] for item in nodes.attributes["label"]] == [
        labels[id] for id in nodes.ids
    ]


def test_more_edges_are_read_as_the_network_was(write):
    options = {"kind": "typed", "weight_column": "n", "least_weight": 2, "directed": True}
    project = project_of(nodeloom.read(write("user,item,n\n1,1,3\n2,1,4\n"), **options))
    project.add_nodes(write("user,item,n\n1,2,5\n3,1,1\n", "more.csv"))
    assert list(edges_of(project.network).items())[2:] == [(("user:1", "item:2"), 5)]
    with pytest.raises(ReadError, match="has the node types item, user"):
        project.add_nodes(write("source,target,n\n1,9,5\n", "other.csv"))


@pytest.mark.parametrize("model", ["line", "mfdw"])
@pytest.mark.parametrize("more", ["4,5\n2,1,3\n", "4,5\n", "4,5\n1,2,3\n4,3\n"])
def test_a_hypergraph_grows_by_hyperedges(write, model, more):
    project = project_of(nodeloom.read(write("1,2,3\n3,4\n", "hyperedges-x.txt")), model)
    assert project.add_nodes(write(more, "more.txt")).added == ["5"]
    assert sets_of(project.network) == {"1 2 3": 1, "3 4": 1, "4 5": 1}
    assert np.isfinite(project.embedding()["5"]).all()


def test_new_triples_may_bring_a_new_relation(write):
    project = project_of(nodeloom.read(write("a\tr\tb\nb\ts\tc\nc\tr\ta\n", "train.txt")))
    project.add_nodes(write("d\tt\ta\na\tr\tb\n", "more.txt"))
    assert project.network.relations.counts() == {"r": 2, "s": 1, "t": 1}
    with pytest.raises(ReadError, match="names the relation"):
        project.add_nodes(write("a,z\n", "pairs.csv"))


def test_a_supervised_run_goes_on_with_the_labels_that_it_saw(write, tmp_path):
    project = project_of(nodeloom.read(*part(0, 120)), "mmdw", label_share=0.25)
    assert len(project.runs[0].seen.labels.nodes) == 30
    project.save(tmp_path / "p.nodeloom")
    relabelled = nodeloom.read(tmp_path / "p.nodeloom", write("id,label\n1,p\n2,q\n", "l.csv"))
    runs = [item.resume(threads=1) for item in (project, Project(relabelled, project.runs))]
    for run in runs:
        list(run.train())
    np.testing.assert_array_equal(*(run.embedding().vectors for run in runs))
