"""Hand-written tables of a few rows, in which statistics can tell little."""

import pytest

import nodeloom
from nodeloom.errors import AmbiguousError, ReadError
from nodeloom.readers.read import read_network
from nodeloom.readers.supplementary.extra_edges import read_test_edges
from nodeloom.readers.supplementary.pair_table import read_pairs
from read_back import edges_of


def pairs(network):
    return " ".join(sorted("-".join(sorted(edge[:2])) for edge in edges_of(network)))


CLEAR = {
    "words for columns": ("mentor,mentee\na,b\nc,d", "a-b c-d"),
    "lower case above capitals": ("lends,owes\nA,B\nC,D\nE,F", "A-B C-D E-F"),
    "header in a comment": ("# Drug\tGeneID\nd\tg\nd\th", "Drug:d-GeneID:g Drug:d-GeneID:h"),
    "row numbers": ("0,a,b\n1,b,c\n2,c,a", "a-b a-c b-c"),
    "counts": ("4 4\n1 2\n2 3\n3 4\n4 1", "1-2 1-4 2-3 3-4"),
    "counts above weights": ("3 2\n1 2 5\n2 3 7", "1-2 2-3"),
    "a title is no relation": ("id,title,manager_id\n1,CEO,\n2,CTO,1\n3,Dev,2", "1-2 2-3"),
    "a name is no relation": ("gene,name,partner\na,A,b\na,A,c\nb,B,c", "a-b a-c b-c"),
    "one list": ("from,to\na,b; c\nb,d\nc,d", "a-b a-c b-d c-d"),
    "colons": ("a: b c\nb: c\nc: d\nd:", "a-b a-c b-c c-d"),
    "colons and commas": ("1: 2, 3\n2: 3, 4\n3: 4\n4: 1", "1-2 1-3 1-4 2-3 2-4 3-4"),
    "named lists": ('name,friends\na,"b, c"\nb,"c, d"\nc,d\nd,a', "a-b a-c a-d b-c b-d c-d"),
    "lined up": ("Le Mans  Lyon\nLyon     St Malo", "Le Mans-Lyon Lyon-St Malo"),
    "matrix with gaps": (",5,7,\n5,,,9\n7,,,\n,9,,", "0-1 0-2 1-3"),
    "JSON pairs": ("[[1, 2], [2, 3]]", "1-2 2-3"),
    "JSON columns": ('{"source": ["a", "b"], "target": ["b", "c"]}', "a-b b-c"),
    "pandas JSON": ('{"from": {"0": "a", "1": "b"}, "to": {"0": "b", "1": "c"}}', "a-b b-c"),
}


@pytest.mark.parametrize("name", CLEAR)
def test_a_clear_table_opens_and_its_recipe_gives_the_same(write, name):
    text, expected = CLEAR[name]
    path = write(text, "t.json" if "JSON" in name else "t.txt")
    network = nodeloom.read(path)
    assert pairs(network) == expected and not network.relations
    assert pairs(nodeloom.read(path, recipe=network.recipe)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("package,depends_on\na,b\na,c\nb,d", "a-b a-c b-d"),
        ("a,likes,x\nb,owns,y\nc,likes,z", "a-x b-y c-z"),
        ("in,a,x\nin,b,y\nby,x,y\nby,c,x", "a-x b-y c-x x-y"),
        ("a,3,b\nb,5,c\nc,2,a", "a-b a-c b-c"),
        ("drug,target,source\nd,p,web\nd,q,lab\ne,p,web", "d-p d-q e-p"),
        ("plant,bee,fly\nrose,3,1\nlily,0,2\niris,5,0\nrye,2,0", None),
        ("name,age,city\nann,31,Rome\nbob,44,Oslo\ncy,28,Rome", None),
        ("name,friend1,friend2,friend3\nan,bo,cy,di\nbo,an,,\ncy,di,,\ndi,,,", None),
    ],
)
def test_a_doubtful_table_asks(write, text, expected):
    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path := write(text))
    network = nodeloom.read(path, **next(iter(asked.value.readings.values())))
    assert expected in (None, pairs(network))


def test_two_names_for_one_id_are_two_types(write):
    files = [
        write("id,name\n1,Ann\n2,Bob", "people.csv"),
        write("id,name\n1,Acme\n2,Hooli", "firms.csv"),
        write("source,target\n1,1\n2,1\n2,2", "jobs.csv"),
    ]
    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(files)
    networks = [nodeloom.read(files, **options) for options in asked.value.readings.values()]
    assert [network.n_nodes for network in networks] == [4, 4, 2]


def test_edges_may_count_the_rows_of_a_table_of_names(write):
    nodes = write("name,group\nann,x\nbob,x\ncy,y", "nodes.csv")
    network = nodeloom.read([nodes, write("source,target\n0,1\n1,2", "links.csv")])
    assert list(network.nodes.attributes["name"]) == ["ann", "bob", "cy"]


def test_names_with_a_number_each_are_no_edges(write):
    files = write("a,30\nb,40\nc,50", "user.csv"), write("a,b\na,c\nb,c", "follows.csv")
    assert pairs(nodeloom.read(files)) == "a-b a-c b-c"


def test_further_edges_need_not_have_the_header_that_the_network_was_given(write):
    network = nodeloom.read(write("wer,wen\na,b\nb,c\nc,d", "net.csv"), header=True)
    path = write("a,d\nb,d", "more.csv")
    test = read_test_edges(network, lambda options: read_network(path, None, options))
    assert pairs(test) == "a-d b-d" and len(read_pairs(network, path).lines) == 2


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[1] -> (a, b)\n[2] -> (a, c)\n[3] -> (b, c)\nEdges: 3", "is a piece"),
        ("edge(a,b).\nedge(b,c).\nedge(c,d).", "is a piece"),
        ("a -> b, 2\nb -> c, 5\nc -> a, 1", "is a piece"),
        ("a,b,b,c,c,d,d,a", "a line of its own"),
        ("0 0 1 1 2 2 3 3 4 5\n1 2 2 3 3 4 4 5 5 0", "a line of its own"),
    ],
)
def test_lines_that_are_no_rows_of_a_table_are_refused(write, text, says):
    with pytest.raises(ReadError, match=says):
        nodeloom.read(write(text))


def offered(path):
    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path)
    return [nodeloom.read(path, **options) for options in asked.value.readings.values()]


def test_amounts_are_offered_first_however_short_the_table(write):
    text = "from,to,p,q,r,amount\na,b,1,4,7,10\nb,c,2,5,8,15\nc,a,3,6,9,20"
    assert sorted(edges_of(offered(write(text))[0]).values()) == [10, 15, 20]


def test_each_of_several_unnamed_columns_is_offered_as_the_weights(write):
    path = write("a,b,10,0.5\nb,c,20,1.5\nc,d,30,0.5\nd,a,40,2.5\na,c,50,1")
    assert [sum(edges_of(network).values()) for network in offered(path)] == [150, 6, 5]


def test_a_series_of_numbered_nodes_is_offered_as_neighbours(write):
    path = write("Shop,Followers 1,Followers 2,Followers 3\n0,3,4,5\n1,6,7,8\n2,9,3,6\n3,4,7,8")
    assert pairs(offered(path)[0]) == "0-3 0-4 0-5 1-6 1-7 1-8 2-3 2-6 2-9 3-4 3-7 3-8"


def test_a_label_that_tells_repeated_pairs_apart_is_offered_as_relations(write):
    path = write("from,to,label,weight\na,b,0,5\na,b,1,6\nb,c,0,4\nc,d,0,7\nd,a,1,2")
    assert [network.n_edges for network in offered(path)] == [5, 4]
