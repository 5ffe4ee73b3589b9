"""Hand-written tables of a few rows, in which statistics can tell little."""

import pytest

import nodeloom
from nodeloom.errors import AmbiguousError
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
