"""Habits of real files that once gave a wrong network."""

import json

import pytest

import nodeloom
from nodeloom.errors import AmbiguousError
from read_back import edges_of


def table(header, row, n_rows=30):
    return "\n".join([header, *map(row, range(n_rows))])


def ends(at):
    return f"n{at % 7},n{at % 5 + 7}"


def test_the_direction_and_the_relation_may_each_have_a_column(write):
    for header, cell in (("direction", "directed"), ("directed", "true")):
        text = f"source,target,type,{header}\na,b,likes,{cell}\nb,c,owns,{cell}"
        network = nodeloom.read(write(text))
        assert network.directed and set(network.relation_names) == {"likes", "owns"}


def test_the_label_after_a_head_and_a_tail_is_the_relation(write):
    network = nodeloom.read(write("head,tail,label\n0,1,son_of\n2,1,wife_of"))
    assert network.directed and set(network.relation_names) == {"son_of", "wife_of"}


def test_a_few_words_beside_the_ends_are_offered_as_relations(write):
    path = write(table("from,to,status", lambda at: f"{ends(at)},{('ally', 'foe')[at % 2]}"))
    assert any("--relation-column status" in note for note in nodeloom.read(path).notes)


@pytest.mark.parametrize(("words", "n_relations"), [("ally foe", 2), ("arrow curve", 1)])
def test_the_type_of_a_graph_files_edges_is_their_relation(write, words, n_relations):
    links = [{"source": at, "target": at + 1, "type": words.split()[at % 2]} for at in range(10)]
    assert len(nodeloom.read(write(json.dumps(links), "a.json")).relation_names) == n_relations


@pytest.mark.parametrize("name", ["n_letters", "shared films", "collaboration_count"])
def test_a_header_that_counts_something_is_the_weight(write, name):
    path = write(table(f"from,to,{name},page", lambda at: f"{ends(at)},{at % 2 + 1},{at}"))
    assert nodeloom.read(path).links.weights.sum() == 45


@pytest.mark.parametrize(("places", "n_edges"), [(("Rome", "Oslo"), 1), (("IT", "NO"), 2)])
def test_na_is_a_gap_if_other_columns_write_their_gaps_so(write, places, n_edges):
    text = "source,target,by,to whom,sent\n{0},{1},a,b,NA\n{0},NA,a,c,1590".format(*places)
    assert nodeloom.read(write(text)).n_edges == n_edges


@pytest.mark.parametrize("mark", ["inf", "-1", "9999"])
def test_a_table_of_distances_marks_the_pairs_without_an_edge(write, mark):
    rows = (",".join(str(5 * (b == a + 1) or mark) for b in range(5)) for a in range(5))
    edges = edges_of(nodeloom.read(write("\n".join(rows))))
    assert edges == {(str(a), str(a + 1)): 5 for a in range(4)}


def test_a_matrix_keeps_one_kind_of_node_despite_a_footnote_or_a_missing_row(write):
    for text in (
        ",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n,,,-",
        ",a,b,c,d\na,0,1,0,0\nb,0,0,1,0\nc,0,0,0,1",
    ):
        assert nodeloom.read(write(text)).kind == "plain"


def test_a_pair_of_measurements_is_no_pair_of_ends(write):
    def row(at):
        return f"1990,{ends(at)},{at * 3},{at * 5}"

    assert nodeloom.read(write(table("year,side1,side2,flow1,flow2", row))).n_nodes == 12
    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path := write(table("year,side1,side2,goals1,goals2", row)))
    assert nodeloom.read(path, **next(iter(asked.value.readings.values()))).n_nodes == 12


def test_a_cell_that_looks_like_a_dialects_header_is_data(write):
    assert nodeloom.read(write("source,target\nx:a,x:b\nx:b,x:id\nx:id,x:a")).n_edges == 3


def test_numbered_names_without_a_header_are_nodes(write):
    users = write("1;Ann;Lee\n2;Bob;Ray\n3;Cy;Fox", "users.csv")
    friends = write("2020-11-11;3;2\n2020-11-23;1;2\n2020-11-24;1;3", "friends.csv")
    network = nodeloom.read([friends, users])
    assert (network.kind, network.n_nodes, network.n_edges) == ("plain", 3, 3)


@pytest.mark.parametrize(
    "nodes",
    [
        {"a": {"town": "x"}, "b": {"town": "y"}, "c": {"town": "x"}},
        {"stops": [{"id": name, "town": town} for name, town in zip("abc", "xyx", strict=True)]},
    ],
)
def test_json_may_key_or_wrap_its_records(write, nodes):
    edges = write(json.dumps({"a": {"b": 2, "c": 3}, "b": {"c": 4}, "c": {}}), "roads.json")
    network = nodeloom.read([edges, write(json.dumps(nodes), "stops.json")])
    assert edges_of(network) == {("a", "b"): 2, ("a", "c"): 3, ("b", "c"): 4}
    assert list(network.nodes.attributes["town"]) == ["x", "y", "x"]


def test_a_constant_and_a_measurement_are_no_classes(write):
    nodes = table("id,label,pdi,side", lambda at: f"n{at},Person,{at % 20 * 7}.0,{'ab'[at % 2]}")
    network = nodeloom.read([write(table("source,target", ends)), write(nodes, "nodes.csv")])
    assert set(network.summary()["labels"]) == {"a", "b"}


def test_a_list_of_all_pairs_asks_which_are_edges(write):
    def row(at):
        return f"n{at // 6},n{at % 6},{int(at % 6 == at // 6 + 1)}"

    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path := write(table("from,to,exists", row, 36)))
    flagged, every = asked.value.readings.values()
    assert nodeloom.read(path, **flagged, least_weight=1).n_edges == 5
    assert nodeloom.read(path, **every).n_edges == 21


def test_networkx_may_write_a_relation_in_place_of_a_weight(write):
    path = write("1 2 {'relation': 'part of'}\n1 3 {'relation': 'owns'}\n2 3 {'relation': 'owns'}")
    assert set(nodeloom.read(path).relation_names) == {"part of", "owns"}


@pytest.mark.parametrize(("top", "end"), [(",an,bo,cy", ","), (",AN,BO,CY", "")])
def test_a_matrix_may_end_its_lines_with_a_separator_or_change_the_case(write, top, end):
    lines = (top, "an,0,2,0", "bo,2,0,3", "cy,0,3,0")
    network = nodeloom.read(write("".join(f"{line}{end}\n" for line in lines)))
    assert edges_of(network) == {("an", "bo"): 2, ("bo", "cy"): 3}
