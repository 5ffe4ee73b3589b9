"""A clear table opens, a doubtful one asks, and bare numbers open with a prominent note."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodeloom
from doubtful_tables import DOUBTFUL, FRIENDS, RATINGS, rows
from nodeloom.errors import AmbiguousError
from read_back import edges_of, seeded


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_table_asks_and_offers_the_right_reading_first(write, name):
    texts, says, expected = DOUBTFUL[name]
    files = [write(text, file) for file, text in texts.items()]
    with pytest.raises(AmbiguousError, match=says) as asked:
        nodeloom.read(files)
    network = nodeloom.read(files, **next(iter(asked.value.readings.values())))
    assert (network.kind, network.n_nodes, network.n_edges) == expected


@pytest.mark.parametrize(
    ("header", "row", "n_types"),
    [
        ("user_id,item_id", "{u},{i}", 2),
        ("userId,animeId,rating", "{u},{i},3", 2),
        ("user_id,action,item_id", "{u},buys,{i}", 2),
        ("Kunde,Ware", "k{u},w{i}", 2),
        ("follower_id,followee_id", "{a},{b}", 0),
        ("winner_id,loser_id", "{a},{b}", 0),
        ("wer,wen,anzahl", "{a},{b},2", 0),
        ("author,coauthor,paper", "p{a},p{b},x{u}", 0),
        ("user,city,product,brand", "u{u},c{u},p{i},b{i}", 2),
        ("row,lat1,lat2,stop1,stop2", "{at},0.{a}1,0.{b}1,s{a},s{b}", 0),
    ],
)
def test_a_clear_table_opens_with_one_or_two_kinds_of_node(write, header, row, n_types):
    lines = (
        row.format(at=at, u=u, i=i, a=a, b=b)
        for at, ((u, i), (a, b)) in enumerate(zip(RATINGS, FRIENDS, strict=True))
    )
    network = nodeloom.read(write("\n".join([header, *lines])))
    assert (len(network.nodes.type_names), network.n_nodes) == (n_types, 70 if n_types else 30)
    assert "Check" not in str(network.notes)


def test_bare_numbers_open_with_a_prominent_note_that_gives_the_flags(write):
    network = nodeloom.read(write(rows((a, b, a % 3 + 1) for a, b in FRIENDS)))
    assert network.weighted and network.notes[0].code == "weight-column"
    assert network.notes[0].startswith("Check") and "--time-column 3" in network.notes[1]


def test_a_lone_column_of_numbers_is_weights_by_its_name_or_else_is_pointed_out(write):
    assert nodeloom.read(write("from,to,mail_count\na,b,2\nb,c,3\n")).weighted
    network = nodeloom.read(write("from,to,Anzahl\na,b,2\nb,c,3\n"))
    assert not network.weighted and "--weight-column Anzahl" in network.notes[1]


def test_file_names_give_the_types_of_bare_numbers(write):
    names = "paper_author.txt", "paper_conf.txt"
    files = [write("1 1\n2 1\n", name) for name in names]
    assert nodeloom.read(files).summary()["node_types"] == {"paper": 2, "author": 1, "conf": 1}


def test_a_list_of_recipients_gives_an_edge_for_each(write):
    network = nodeloom.read(write("from,to,weight\na,b; c,2\nb,c,1\nc,a;b,1\n"), directed=True)
    assert {"".join(pair) for pair in edges_of(network)} == {"ab", "ac", "bc", "ca", "cb"}


@seeded
@given(st.integers(0, 1000), st.integers(30, 60), st.integers(80, 150))
def test_users_are_never_merged_with_items_in_silence(write, seed, n_users, n_items):
    draw = random.Random(seed).randint
    pairs = [(draw(1, n_users), draw(1, n_items)) for _ in range(draw(100, 900))]
    try:
        network = nodeloom.read(write(rows(pairs)))
    except AmbiguousError:
        return
    assert "--as typed" in str(network.notes) or not any(user == item for user, item in pairs)
