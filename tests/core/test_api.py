import networkx
import pytest

import nodeloom

QUICK = {"dim": 4, "threads": 1, "device": "cpu"}


@pytest.fixture
def project():
    run = nodeloom.Run(nodeloom.read(networkx.karate_club_graph()), "mfdw", **QUICK)
    list(run.train())
    return nodeloom.Project(run.network, [run.record()])


def test_an_embedding_knows_its_ids(project):
    embedding = project.embedding()
    assert (33 in embedding, "33" in embedding, "nobody" in embedding) == (True, True, False)
    assert list(embedding) == [str(node) for node in range(34)]


def test_a_project_is_measured_by_its_last_run(project, tmp_path):
    project.save(path := tmp_path / "work.nodeloom")
    for source in (project, path):
        assert nodeloom.classify(source, repeats=1).models[0] == "mfdw"
        assert nodeloom.evaluate_links(source).models[:2] == ["mfdw", "degree"]


def test_one_id_is_one_test_node(project):
    assert nodeloom.classify(project, test="12").shares == [33 / 34]


def test_a_run_goes_on_with_its_own_settings(project):
    with pytest.raises(nodeloom.NodeloomError, match="its own seed"):
        project.resume(seed=4)


def test_a_graph_may_follow_a_table_with_chosen_columns(write):
    rows = (f"{at},{a},{b}\n" for at, (a, b) in enumerate(networkx.karate_club_graph().edges))
    path = write("when,a,b\n" + "".join(rows))
    project = nodeloom.Project(
        nodeloom.read(path, time_column="when", source_column="a", target_column="b")
    )
    test = networkx.Graph([(0, 9), (0, 14)])
    assert nodeloom.evaluate_links(project, {"mfdw": QUICK}, test).tested == {"link": 2}
    assert project.add_nodes(networkx.Graph([("ann", 0)])).added == ["ann"]


def test_a_graph_may_follow_triples(write):
    network = nodeloom.read(write("head,relation,tail\na,likes,b\nb,likes,c\n"))
    project = nodeloom.Project(network)
    assert project.add_nodes(networkx.DiGraph([("c", "d")])).added == ["d"]


@pytest.mark.parametrize(("meaning", "unconnected"), [("drop", ["ann"]), ("absolute", [])])
def test_a_dropped_edge_connects_no_new_node(project, meaning, unconnected):
    run = nodeloom.Run(project.network, "mfdw", negative_weights=meaning, **QUICK)
    list(run.train())
    project.runs = [run.record()]
    foe = networkx.Graph([("ann", 0, {"weight": -1})])
    assert project.add_nodes(foe).unconnected == unconnected
