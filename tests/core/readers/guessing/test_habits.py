"""Habits of real files that once gave a wrong network."""

import json

import pytest

import nodeloom
from nodeloom.errors import AmbiguousError, ReadError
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


def test_columns_that_may_be_weights_or_relations_are_asked_about_at_once(write):
    def row(at):
        return f"{ends(at)},{at % 4 + 1},{('ally', 'foe')[at % 2]}"

    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path := write(table("from,to,nombre,status", row)))
    networks = [nodeloom.read(path, **options) for options in asked.value.readings.values()]
    outcomes = [(network.weighted, len(network.relation_names) == 2) for network in networks]
    assert outcomes == [(True, True), (True, False), (False, True), (False, False)]
    assert not nodeloom.read(path, source_column="from", target_column="to").weighted


def test_a_distance_is_only_offered_as_the_weight(write):
    network = nodeloom.read(write(table("from,to,length", lambda at: f"{ends(at)},{at}.5")))
    assert not network.weighted
    assert any("--weight-column length" in note for note in network.notes)


def test_a_question_mark_is_a_missing_weight(write):
    path = write(table("from,to,n_letters", lambda at: f"{ends(at)},{at % 2 + 2 if at else '?'}"))
    assert nodeloom.read(path).links.weights.sum() == 74


@pytest.mark.parametrize("text", ["source,target\na,\nb,", "from_id,to_id,note\n,1,x\n,2,y"])
def test_an_end_that_is_always_empty_is_refused(write, text):
    with pytest.raises(ReadError, match="is empty in every row"):
        nodeloom.read(write(text))


@pytest.mark.parametrize("key", ["type", "label"])
@pytest.mark.parametrize(("words", "n_relations"), [("ally foe", 2), ("arrow curve", 1)])
def test_the_type_of_a_graph_files_edges_is_their_relation(write, key, words, n_relations):
    links = [{"source": at, "target": at + 1, key: words.split()[at % 2]} for at in range(10)]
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

    path = write(table("year,side1,side2,flow1,flow2", row))
    assert nodeloom.read(path, weight_column="flow1").n_nodes == 12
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
    assert "--weight-column exists --least-weight 1" in str(asked.value)
    assert nodeloom.read(path, **flagged).n_edges == 5
    assert nodeloom.read(path, **every).n_edges == 21


def test_networkx_may_write_a_relation_in_place_of_a_weight(write):
    path = write("1 2 {'relation': 'part of'}\n1 3 {'relation': 'owns'}\n2 3 {'relation': 'owns'}")
    assert set(nodeloom.read(path).relation_names) == {"part of", "owns"}


@pytest.mark.parametrize(("top", "end"), [(",an,bo,cy", ","), (",AN,BO,CY", "")])
def test_a_matrix_may_end_its_lines_with_a_separator_or_change_the_case(write, top, end):
    lines = (top, "an,0,2,0", "bo,2,0,3", "cy,0,3,0")
    network = nodeloom.read(write("".join(f"{line}{end}\n" for line in lines)))
    assert edges_of(network) == {("an", "bo"): 2, ("bo", "cy"): 3}


def test_a_count_of_a_mere_letter_is_asked_about(write):
    with pytest.raises(AmbiguousError, match="--weight-column n_p"):
        nodeloom.read(write(table("from,to,n_p", lambda at: f"{ends(at)},{at % 4}")))


def test_nodes_above_edges_in_one_table_are_refused(write):
    nodes = [f"n{at},{at}.5,3.25" for at in range(8)]
    edges = [f"n{at % 8},n{at % 7}," for at in range(30)]
    with pytest.raises(ReadError, match="two tables"):
        nodeloom.read(write("\n".join(nodes + edges)))


def test_from_and_to_may_be_joined_to_their_word(write):
    network = nodeloom.read(write("name,frombus,tobus\nx,a,b\ny,b,c"), header=True)
    assert set(network.nodes.ids) == {"a", "b", "c"}


def test_a_node_table_may_have_its_types_before_its_names(write):
    edges = write("From Type,From Name,Edge,To Type,To Name\nman,al,weds,woman,bea")
    nodes = write("Type,Name\nman,al\nwoman,bea\nman,cy", "nodes.csv")
    network = nodeloom.read([edges, nodes])
    assert network.summary()["node_types"] == {"man": 2, "woman": 1}
    assert list(network.relation_names) == ["weds"]


def test_nodexl_leaves_out_skipped_edges_and_asks_about_added_columns(write):
    rows = "\na,b,,2\nb,c,,3\na,c,Skip,1" * 3
    path = write("Vertex 1,Vertex 2,Visibility,Agreement" + rows)
    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path)
    weighted, _ = asked.value.readings.values()
    assert edges_of(nodeloom.read(path, **weighted)) == {("a", "b"): 6, ("b", "c"): 9}


def test_the_layers_of_a_multiplex_network_are_relations(write):
    network = nodeloom.read(write("source,target,weight,layer\na,b,1,1\na,b,1,2"))
    assert network.n_edges == len(network.relation_names) == 2


def test_a_table_that_is_called_nodes_holds_no_edges(write):
    edges = write(table("source,target", lambda at: f"{at},{(at + 1) % 30}"))
    nodes = write(table("id,rank,name", lambda at: f"{at},{30 - at},show {at}"), "nodes.csv")
    assert nodeloom.read([edges, nodes]).n_edges == 30


def test_a_second_id_beside_each_end_is_no_relation(write):
    pairs = [(at % 150, at * at % 149) for at in range(600)]
    path = write("\n".join(f"l{a % 9},{a % 9},p{a},{a + 20},p{b},{b + 20}" for a, b in pairs))
    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path)
    [reading] = asked.value.readings.values()
    assert reading == {"relation_column": 1, "source_column": 3, "target_column": 5}


def test_an_unnamed_column_of_years_holds_times(write):
    network = nodeloom.read(write("\n".join(f"{ends(at)},{1990 + at}" for at in range(30))))
    assert not network.weighted and "time-column" in {note.code for note in network.notes}


def test_json_links_may_name_their_ends_by_any_distinct_attribute(write):
    nodes = [{"group": "x", "file": name} for name in "abc"]
    graph = {"nodes": nodes, "edges": [{"from": "a", "to": "b"}]}
    assert list(nodeloom.read(write(json.dumps(graph), "a.json")).nodes.ids) == ["a", "b", "c"]


def test_records_that_the_separator_cuts_apart_are_refused(write):
    with pytest.raises(ReadError, match="holds records"):
        nodeloom.read(write("{from: 1, to: 2},\n{from: 1, to: 3},\n{from: 2, to: 3},", "a.txt"))


def test_words_that_follow_from_the_amounts_are_still_an_end(write):
    path = write(table("pais,fundo,cuota", lambda at: f"p{at // 2},f{at % 2},{at % 10}0", 60))
    with pytest.raises(AmbiguousError) as asked:
        nodeloom.read(path)
    network = nodeloom.read(path, **next(iter(asked.value.readings.values())))
    assert network.weighted and network.n_nodes == 32
