"""Tables of nodes and labels: telling them from edges, and joining them to their network."""

import pytest

import nodeloom
from nodeloom.errors import OnlyNodesError, ReadError
from read_back import labels_of

RING = "".join(f"{node},{(node + step) % 60}\n" for node in range(60) for step in (1, 7))


@pytest.mark.parametrize(
    ("name", "text", "n_edges", "n_classes"),
    [
        ("group-edges.csv", "".join(f"{node},{node % 3}\n" for node in range(60)), 120, 3),
        ("people.csv", "".join(f"{node},{node % 20}\n" for node in range(60)), 120, 20),
        ("more.csv", "label,user\n" + "".join(f"{n % 3},{n}\n" for n in range(60)), 120, 3),
        ("staff.csv", "id,dept\n" + "".join(f"{n},d{n % 55}\n" for n in range(60)), 120, 55),
        ("nodes.csv", "Id,Label,Start,End\n0,x,1990,1995\n1,x,1991,1999\n2,y,1,2\n3,y,3,4", 120, 2),
        ("names.txt", "".join(f"{node} Mr. H{node % 2}\n" for node in range(60)), 120, 2),
        ("class_2.csv", "".join(f"{node},{(node + 2) % 60}\n" for node in range(60)), 180, 0),
        ("other.csv", "".join(f"x{node},x{node + 1}\n" for node in range(60)), 180, 0),
    ],
    ids=lambda value: str(value)[:15],
)
def test_a_second_file_is_told_to_be_labels_or_edges(write, name, text, n_edges, n_classes):
    summary = nodeloom.read([write(text, name), write(RING)]).summary()
    assert (summary["edges"], len(summary["labels"])) == (n_edges, n_classes)


def test_a_label_table_that_is_named_outranks_the_others(write):
    files = [write("a,b\n"), write("id,label\na,old\nb,old\n", "old.csv")]
    network = nodeloom.read(files, write("id,label\na,new\n", "new.csv"))
    assert labels_of(network) == {"a": ["new"], "b": []}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("more.csv", "id,label\nb,x\na,x\na,y\nd,x\n"),
        ("more.csv", "Classes of 2024;;\nGroup;Node\nx;b\nx;a\ny;a\nx;d\n"),
        ("labels.txt", "b 1\na 1 2\nd 1\n"),
        ("more.csv", "label,user\nx,b\nx,a\ny,a\nx,d\n"),
        ("nodes.csv", "Id,Label,team\nb,Bay,x\na,Arch,x\na,Arch,y\nd,Dock,x\n"),
    ],
)
def test_a_label_table_joins_its_network_in_either_order(write, name, text):
    files = [write("a,b\nb,c\nc,d\n"), write(text, name)]
    for network in map(nodeloom.read, (files, files[::-1])):
        x, y = "12" if name == "labels.txt" else "xy"
        assert labels_of(network) == {"a": [x, y], "b": [x], "c": [], "d": [x]}
        assert network.n_edges == 3


def test_a_label_table_may_add_nodes_but_must_belong_to_the_network(write):
    edges = write("a,b\n")
    assert nodeloom.read(edges, write("a,x\nz,y\n", "k.csv")).n_nodes == 3
    with pytest.raises(ReadError, match=r'No id in k\.csv, such as "z"'):
        nodeloom.read(edges, write("z,y\n", "k.csv"))
    with pytest.raises(OnlyNodesError):
        nodeloom.read(write("id,label\na,x\n", "k.csv"))


def test_a_word_among_the_first_numbers_does_not_make_the_header_a_title(write):
    nodes = write("Id,Label,group\nd,Di,n/a\na,Ann,1\nb,Bob,1\nc,Cy,2\n", "nodes.csv")
    network = nodeloom.read([write("a,b\nb,c\n"), nodes])
    assert labels_of(network) == {"a": ["1"], "b": ["1"], "c": ["2"], "d": []}
    network = nodeloom.read(write("wer,wen,alter\na,b,?\nb,c,1\nc,a,2\nc,d,2\n"), header=True)
    assert network.n_edges == 4


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("node-label.csv", "7\n7\n9\n9\n"),
        ("more.csv", ",club\n1,7\n2,7\n3,9\n4,9\n"),
        ("more.csv", "id,group\n1.0,7\n2.0,7\n3.0,9\n4.0,9\n"),
    ],
)
def test_nodes_are_named_by_position_by_row_names_or_with_a_point(write, name, text):
    network = nodeloom.read([write("source,target\n1,2\n2,3\n3,4\n"), write(text, name)])
    assert labels_of(network) == {"1": ["7"], "2": ["7"], "3": ["9"], "4": ["9"]}
    assert network.n_edges == 3


def test_a_column_of_classes_must_have_a_row_for_each_node(write):
    with pytest.raises(ReadError, match=r"only the column of classes, and not one row for"):
        nodeloom.read(write("0,1\n1,7\n"), write("1\n1\n0\n0\n", "y.txt"))


def test_a_table_of_other_ids_is_no_more_edges(write):
    papers = write("idx,mag\n" + "".join(f"{n},{n + 5000}\n" for n in range(60)), "map.csv")
    network = nodeloom.read([write(RING), papers])
    assert (network.n_edges, network.nodes.attributes["mag"][0]) == (120, "5000")


def test_a_node_table_is_of_the_type_that_its_id_column_names(write):
    ratings = write("userId,movieId,rating\n1,1,5\n1,2,4\n")
    movies = write("movieId,title,category\n1,Up,Drama\n2,Heat,Drama\n", "movies.csv")
    network = nodeloom.read([ratings, movies], kind="typed")
    assert labels_of(network) == {"userId:1": [], "movieId:1": ["Drama"], "movieId:2": ["Drama"]}


def test_a_node_tables_header_is_known_by_naming_no_node(write):
    people = write("Wer,Abteilung\n" + "".join(f"{n},{'xy'[n < 'c']}\n" for n in "abcde"), "k.csv")
    network = nodeloom.read(write("a,b\nb,c\nd,e\n"), people)
    assert (network.n_nodes, network.summary()["labels"]) == (5, {"x": 3, "y": 2})


def test_the_label_column_need_be_in_only_one_node_table(write):
    tables = [write("id,team\na,x\nb,x\n", "n1.csv"), write("id,group\na,p\nb,p\n", "n2.csv")]
    network = nodeloom.read([write("source,target\na,b\n"), *tables], label_column="team")
    assert labels_of(network) == {"a": ["x"], "b": ["x"]}


N_NODES = 2000
CHAIN = "source,target\n" + "".join(f"{node},{node + 1}\n" for node in range(N_NODES - 1))


def read_column(write, header, value, name="nodes.csv", mark=","):
    rows = "".join(f"{node}{mark}{value(node)}\n" for node in range(N_NODES))
    return write(CHAIN), write(f"id{mark}{header}\n" * bool(header) + rows, name)


@pytest.mark.parametrize("as_labels", [False, True])
@pytest.mark.parametrize(
    ("header", "value", "attribute"),
    [
        *((name, lambda n: f"Ann {n % 1900}", name) for name in ("Label", "Bezeichnung", "title")),
        *((name, lambda n: f"Ann {n % 30}", name) for name in ("name", "First Name", "userName")),
        ("title", lambda n: f"Film {n % 700}", "title"),
        ("text", lambda n: f"about topic {n % 3}", "text"),
        ("description", lambda n: f'"red, small, item {n % 900}"', "description"),
        ("URL", lambda n: f"https://example.org/{n % 500}", "URL"),
        ("post", lambda n: f"one of many posts that say the very same {n % 300}", "post"),
        ("age", lambda n: 18 + n % 40, "age"),
        ("plays", lambda n: 100_000 // (n + 1) // 10, "plays"),
        ("ratio", lambda n: n % 7 / 8, "ratio"),
        ("born", lambda n: f"19{n % 90:02}-01-0{n % 3 + 1}", "born"),
        ("", lambda n: f"Ann{n % 1900}", "name"),
        ("", lambda n: f"a text on the thing {n % 1900}", "text"),
    ],
)
def test_names_texts_and_numbers_are_no_classes(write, header, value, attribute, as_labels):
    edges, table = read_column(write, header, value)
    network = nodeloom.read(edges, table) if as_labels else nodeloom.read([edges, table])
    assert network.nodes.labels is None and network.n_edges == N_NODES - 1
    assert network.nodes.attributes[attribute][7] == str(value(7)).strip('"')


def test_names_may_stand_before_the_ids(write):
    names = write("name,id\n" + "".join(f"Ann {n % 58},{n}\n" for n in range(60)), "people.csv")
    network = nodeloom.read([write(RING), names])
    assert network.n_nodes == 60 and network.nodes.labels is None


def test_names_between_spaces_are_no_classes(write):
    network = nodeloom.read(*read_column(write, "", lambda n: f"Ann B{n % 1900}", "n.txt", " "))
    assert network.nodes.labels is None and network.nodes.attributes["name"][7] == "Ann B7"


@pytest.mark.parametrize(
    ("header", "value", "n_classes"),
    [
        ("community", lambda n: n % 1500, 1500),
        ("label", lambda n: f"c{n % 700}", 700),
        ("faculty", lambda n: f"c{n % 300}", 300),
        ("zip", lambda n: 10_000 + n % 200 * 37, 200),
        ("title", lambda n: ("Dr", "Ms", "Mr")[n % 3], 3),
        ("label", lambda n: f"c{n if n < 1400 else n % 3}", 1400),
        *((name, lambda n: n % 3, 3) for name in ("y", "label_text", "team name")),
        ("class_name", lambda n: f"c{n % 90}", 90),
        ("labels", lambda n: f"c{n % 61};c{n % 67}", 67),
        ("interests", lambda n: f"c{n % 61}|c{n % 67}", 67),
        ("", lambda n: n % 400, 400),
        ("", lambda n: f"c{n % 400}", 400),
    ],
)
def test_many_classes_and_several_a_node_are_classes(write, header, value, n_classes):
    network = nodeloom.read(*read_column(write, header, value))
    assert len(network.nodes.labels.classes.names) == n_classes


def test_a_chosen_column_holds_classes_whatever_its_name(write):
    network = nodeloom.read(*read_column(write, "age", lambda n: n % 40), label_column="age")
    assert len(network.nodes.labels.classes.names) == 40


def test_tadw_learns_from_a_lone_column_of_text(write):
    rows = "".join(f"{node},topic{node % 3} word{node % 7}\n" for node in range(60))
    network = nodeloom.read([write(RING), write(f"id,text\n{rows}", "nodes.csv")])
    assert nodeloom.Run(network, "tadw", dim=4).record().seen.attributes == ("text",)
