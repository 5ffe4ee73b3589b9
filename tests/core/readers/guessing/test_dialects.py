"""The layouts of other tools, each recognised without a flag."""

import sqlite3
from contextlib import closing

import pytest

import nodeloom
from nodeloom.errors import ReadError
from nodeloom.network.attributes import display_name
from nodeloom.readers.supplementary.extra_edges import read_test_edges
from read_back import edges_of, labels_of, sets_of

# The files of a dialect, its edges, and whether they are directed. Cells are set apart by commas.
DIALECTS = {
    "Neo4j import": (
        {
            "r.csv": ":START_ID(Cook),:END_ID(Dish),:TYPE\n1,1,MAKES\n",
            "n.csv": "id:ID(Cook),name:string\n1,Ann\n",
        },
        [("Cook:1", "Dish:1", "MAKES")],
        True,
    ),
    "APOC export": (
        {"all.csv": "_id,_labels,_start,_end,_type\n1,:Cook,,,\n2,:Dish:Hot,,,\n,,1,2,MAKES\n"},
        [("Cook:1", "Dish:2", "MAKES")],
        True,
    ),
    "Gremlin CSV": (
        {"e.csv": "~id,~from,~to,~label\n9,1,2,in\n", "v.csv": "~id,~label\n1,port\n2,land\n"},
        [("port:1", "land:2", "in")],
        True,
    ),
    "KGX": (
        {
            "e.csv": "id,object,predicate,subject\nx,b,treats,a\n",
            "n.csv": "id,category\na,biolink:Drug|biolink:Thing\nb,biolink:Disease\n",
        },
        [("biolink:Drug:a", "biolink:Disease:b", "treats")],
        True,
    ),
    "Hetionet": (
        {"e.sif": "source\tmetaedge\ttarget\nGene::1\tGiG\tGene::2\n"},
        [("Gene::1", "Gene::2", "GiG")],
        False,
    ),
    "PrimeKG": (
        {"kg.csv": "relation,x_id,x_type,x_name,y_id,y_type,y_name\nbinds,7,drug,A,7,gene,B\n"},
        [("drug:7", "gene:7", "binds")],
        False,
    ),
    "BioGRID": (
        {
            "b.csv": "#BioGRID Interaction ID,BioGRID ID Interactor A,BioGRID ID Interactor B,"
            "Official Symbol Interactor A,Official Symbol Interactor B,Score\n9,1,2,A,B,-\n"
        },
        [("1", "2")],
        False,
    ),
    "RecBole": (
        {"x.inter": "user_id:token\titem_id:token\n1\t1\n", "x.item": "item_id:token\n1\n"},
        [("item:1", "user:1")],
        False,
    ),
    "OGB": (
        {"edge.csv": "0,1\n", "num-node-list.csv": "2\n", "node-feat.csv": "1,0\n0,1\n"},
        [("0", "1")],
        False,
    ),
    "MUSAE": (
        {"edges.csv": "from,to\n0,1\n", "features.json": '{"0": [1], "1": [0, 1]}'},
        [("0", "1")],
        False,
    ),
    "NodeXL": (
        {"e.csv": ",,Visual Properties\nVertex 1,Vertex 2,Visibility\nUser1,User2,Show\n"},
        [("User1", "User2")],
        False,
    ),
    "numbered triples": (
        {"train.txt": "5,0,6\n6,1,5\n", "relations.dict": "0,feeds\n1,eats\n"},
        [("5", "6", "feeds"), ("6", "5", "eats")],
        True,
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_is_recognised_and_its_recipe_reads_it_again(write, dialect):
    texts, edges, directed = DIALECTS[dialect]
    files = [write(text, name) for name, text in texts.items()]
    first = nodeloom.read(files)
    for network in (first, nodeloom.read(files[::-1], recipe=first.recipe)):
        assert (list(edges_of(network)), network.directed) == (edges, directed)
        assert network.n_nodes == 2
    assert f"Recognised as: {dialect}." in first.notes


@pytest.mark.parametrize(
    ("dialect", "test_rows", "edge"),
    [
        ("numbered triples", "5,1,6\n", ("5", "6", "eats")),
        ("Gremlin CSV", "~from,~to,~label\n2,1,in\n", ("land:2", "port:1", "in")),
        ("RecBole", "item_id:token\tuser_id:token\n1\t2\n", ("item:1", "user:2")),
    ],
)
def test_test_edges_get_the_networks_types_and_relation_names(write, dialect, test_rows, edge):
    network = nodeloom.read([write(text, name) for name, text in DIALECTS[dialect][0].items()])
    path = write(test_rows, "test.txt")
    test = read_test_edges(network, lambda options: nodeloom.read(path, **vars(options)))
    assert list(edges_of(test)) == [edge]


def test_a_set_of_graphs_is_refused_by_name(write):
    with pytest.raises(ReadError, match="OGB: these files hold many graphs"):
        nodeloom.read([write("0,1\n0,1\n", "edge.csv"), write("2\n2\n", "num-node-list.csv")])


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for folder in ("cook___makes___dish", "dish___needs___herb"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "edge.csv").write_text("0,0\n" * (1 + ("herb" in folder)))
    edges = [("cook:0", "dish:0", "makes"), ("dish:0", "herb:0", "needs")]
    assert sorted(edges_of(nodeloom.read(tmp_path))) == edges


def test_listeners_friends_and_artists_open_with_names(write):
    texts = {
        "artists.dat": 'id\tname\n1\t"Weird\n2\tBand 12"\n',
        "user_artists.dat": "userID\tartistID\tweight\n1\t1\t9\n2\t2\t4\n",
        "user_friends.dat": "userID\tfriendID\n1\t2\n",
    }
    network = nodeloom.read([write(text, name) for name, text in texts.items()])
    assert network.summary()["node_types"] == {"user": 2, "artist": 2}
    names = {display_name(network.nodes, node) for node in range(4)}
    assert names == {"1", "2", '"Weird', 'Band 12"'}


def test_an_incidence_list_is_a_hypergraph(write):
    network = nodeloom.read(write("edge_id,node_id\nx,a\ny,b\nx,b\ny,c\nx,c\n"))
    assert sets_of(network) == {"a b c": 1, "b c": 1}


def test_the_tables_of_a_database_are_read_and_its_views_are_not(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "wood.db")) as database:
        database.executescript(
            '''CREATE TABLE "a ""tie"""(source, target, weight REAL, photo BLOB);
            INSERT INTO "a ""tie""" VALUES (1, 2, 0.5, x'00'), (2, 'c', NULL, NULL);
            CREATE TABLE trees(id, class); INSERT INTO trees VALUES (1, 'x'), (2, 'x');
            CREATE VIEW more AS SELECT 7 AS source, 8 AS target;'''
        )
    network = nodeloom.read(path)
    assert edges_of(network) == {("1", "2"): 0.5, ("2", "c"): 1}
    assert labels_of(network) == {"1": ["x"], "2": ["x"], "c": []}
    with pytest.raises(ReadError, match=r"no table .*trees"):
        nodeloom.read(path, sheet="more")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ReadError, match="damaged"):
        nodeloom.read(path)
