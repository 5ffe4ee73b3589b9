import networkx as nx
import numpy as np
import polars as pl
import pytest

import nodeloom
from networks import planted, planted_sets
from nodeloom import Filter, Project, find_part
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.filtering.apply import apply_filter
from nodeloom.filtering.bounds import format_bound, parse_bound
from nodeloom.network.filter import Contains, OneOf, Range
from nodeloom.network.times import parse_time
from nodeloom.utils.progress import run_to_end

PEOPLE = """id,name,age,zip,country,label,group,long
a,Åse Berg,9,0150,NO,x,p,9007199254740993
b,Bo,10,9000,SE,x; y,q,9007199254740992
c,Select Berg,100,150,NO,y,p,1
d,Di,NA,,,,q,2
e,Ed,41,9000,DK,x,p,3
"""
MAILS = """source,target,weight,time
a,b,1,2001-01-05
b,a,5,2001-02-10
a,b,2,2001-03-01 04:00
b,c,1,2001-02-28 23:00
c,d,7,
"""


@pytest.fixture
def mails(write):
    return nodeloom.read(write(MAILS), write(PEOPLE, "people.csv"), label_column="label")


def kept(network, *conditions, **arguments):
    part = find_part(network, *conditions, **arguments)
    return "".join(network.nodes.ids[part.nodes])


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("age >= 10", "bce"),
        ("NOT age >= 10", "a"),
        ("age IS NULL", "d"),
        ("age BETWEEN 9 AND 10 AND country = 'NO'", "a"),
        ("zip = '0150'", "a"),
        ("zip = 150", "ac"),
        ("zip = '0150' or zip > 8000", "abe"),
        ("Country IN ('SE', 'DK')", "be"),
        ("name LIKE 'Select%'", "c"),
        ("group = 'q'", "bd"),
        ('"age" > avg("age")', "ce"),
        ("long = 9007199254740993", "a"),
        ("degree / 4 = 0.5", "bc"),
        ("true", "abcde"),
    ],
)
def test_an_expression_compares_numbers_as_numbers_and_text_as_text(mails, where, expected):
    assert kept(mails, where) == expected


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("agee > 3", "Did you mean age"),
        ('country = "NO"', "single quotes"),
        ("country > 3", "country holds text"),
        ("age > '3'", "age holds numbers"),
        ("age >", "not valid SQL"),
        ("age > 3 country", "not valid SQL"),
        ("age > 3) OR (true", "brackets"),
        ("name = 'Bo", "not closed"),
        ("age", "yes or no"),
        ("age > 3 -- old", "comment"),
        ("COLUMNS('age') > 1", "name each column"),
        ("cluster = 'x'", "needs a run"),
        (" OR ".join(["age = 1"] * 500), "too long"),
        ("age > 1000", "No node passes"),
        ("true; DROP TABLE nodes", "has a ;"),
        ("id IN (SELECT id FROM read_csv('{path}'))", "only a condition"),
        ("id IN (FROM read_csv('{path}'))", "only a condition"),
        ("EXISTS ((with t AS (select 1) select 1))", "only a condition"),
        ("id = $$'$$ OR id IN (SELECT 1) OR id = $$'$$", r"has a \$"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(mails, tmp_path, where, cause):
    with pytest.raises(SettingsError, match=cause):
        find_part(mails, where.format(path=tmp_path / "people.csv"))


def test_ranges_categories_and_text_combine(mails):
    def of(*conditions):
        return kept(mails, Filter(conditions=conditions))

    assert of(Range(column="age", high=41)) == "abe"
    assert of(OneOf(column="country", values=("SE", None))) == "bd"
    assert of(OneOf(column="label", values=("y", None))) == "bcd"
    assert of(Contains(column="name", text="berg ASE")) == "a"
    assert of(Contains(column="name", text="berg"), Range(column="age", low=10)) == "c"
    assert of(Range(column="age"), OneOf(column="country")) == "abcde"


def test_only_the_named_measures_are_computed(mails):
    columns = NodeColumns(mails)
    run_to_end(apply_filter(Filter(conditions=(Range(column="core", low=1),)), columns))
    assert columns.cached("core") and not columns.cached("betweenness")


def test_a_time_counts_every_occurrence_and_gives_the_weight_of_those_that_pass(mails):
    def edges(**arguments):
        subgraph = find_part(mails, **arguments).subgraph(mails)
        ids, links = subgraph.nodes.ids, subgraph.links
        return dict(zip(ids[links.sources] + ids[links.targets], links.weights, strict=True))

    assert edges(edges_where="time >= '2001-03-01'") == {"ab": 2}
    assert edges(edges_where="month(time) <> 2") == {"ab": 3}
    assert edges(edges_where="time >= '2001-02-01' AND weight < 5") == {"bc": 1}
    assert edges(edges_where="time < '2001-03-01T00:30+02:00'") == {"ab": 6}
    assert edges(edges_where=f"time = {parse_time('2001-01-05'):.0f}") == {"ab": 1}
    assert edges(edges_where="time IS NULL") == {"cd": 7}
    february = Filter().during(parse_time("2001-02-01"), parse_time("2001-03-01"))
    assert edges(where=february) == {"ab": 5, "bc": 1}
    assert find_part(mails, february).title == "time 2001-02-01 to 2001-02-28"
    with pytest.raises(SettingsError, match=r"year\(time\)"):
        find_part(mails, edges_where="time >= 2001")


def test_a_condition_on_edges_drops_the_nodes_that_it_isolates(mails):
    assert kept(mails, edges_where="weight = 7") == "cd"
    assert kept(mails, edges_where="source = 'b'") == "bc"
    assert kept(mails, edges_where="weight = 7", keep_isolated=True) == "abcde"


@pytest.mark.parametrize("text", ["2001-02-28", "1960-01-01", "2001-02-28 14:05"])
@pytest.mark.parametrize("is_high", [False, True])
def test_a_date_is_shown_as_it_was_typed(text, is_high):
    assert format_bound(parse_bound(text, True, is_high), True, is_high) == text


def test_a_year_or_a_month_as_a_high_bound_counts_whole():
    shown = [
        format_bound(parse_bound(text, True, True), True, True) for text in ("2004", "2004-02")
    ]
    assert shown == ["2004-12-31", "2004-02-29"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_hyper", [False, True])
def test_steps_and_the_largest_component_equal_networkx(seed, is_hyper):
    network = planted_sets(240, 260, 2, seed) if is_hyper else planted(240, 600, seed=seed)
    links, rng = network.links, np.random.default_rng(seed)
    links.weights[:] = rng.integers(1, 4, network.n_edges)
    if is_hyper:
        sets = [set(links.members_of(row).tolist()) for row in range(network.n_edges)]
    else:
        sets = [{*pair} for pair in np.c_[links.ends].tolist()]

    def graph_of(nodes):
        passing = [at for at, one in enumerate(sets) if links.weights[at] > 1 and one <= nodes]
        return nx.Graph((a, b) for at in passing for a in sets[at] for b in sets[at]), passing

    whole, _ = graph_of(set(range(240)))
    start = max(whole, key=whole.degree)
    near = {node for node in nx.ego_graph(whole, start, 3) if node % 7}
    largest = max(sorted(nx.connected_components(graph_of(near)[0]), key=min), key=len)
    part = find_part(network, "id % 7 > 0", "weight > 1", start, 3, largest_component=True)
    assert set(part.rows) == largest and len(largest) > 2
    assert np.flatnonzero(part.edges).tolist() == graph_of(largest)[1]


def facts(network):
    """All that an edge list must keep, whatever the order of the nodes."""
    links, names = network.links, network.nodes.names()
    if network.kind == "hyper":
        ends = [sorted(names[links.members_of(row)]) for row in range(network.n_edges)]
    else:
        ends = [
            pair if links.directed else sorted(pair) for pair in names[np.c_[links.ends]].tolist()
        ]
    relations = [network.relation_names[code] for code in links.codes]
    times = links.times is not None and [str(time) for time in links.times]
    repeats = links.repeats and sorted(np.c_[links.repeats.edges, links.repeats.times].tolist())
    return sorted(names), ends, relations, links.weights.tolist(), links.directed, times, repeats


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (MAILS + "e,,,\n", {}),
        (MAILS, {"directed": True}),
        ("source,target\n1,2\n", {}),
        ("source,target,year\n0,1,1999\n1,2,2003\n1,0,2005\n", {}),
        ('source,target,weight\n"a, b",NA,0.1\n"#c","say ""d""",-2\n007,7,1e-9\n', {}),
        ("user,item,rating\n1,1,5\n1,2,3\n2,2,4\n3,,\n", {"kind": "typed"}),
        ("head,relation,tail\na,likes,b\nb,hates,a\na,hates,b\n", {}),
        ("user,film,tag,weight\n1,1,x,2\n1,2,y,1\n", {"kind": "hyper"}),
        ("edge_id,node_id,time\n1,a,5\n1,b,5\n2,b,7\n2,a,7\n3,c,6\n3,a,6\n3,d,6\n", {}),
    ],
)
def test_an_edge_list_reads_back_as_the_same_network(write, tmp_path, text, options, suffix):
    network = nodeloom.read(write(text), **options)
    nodeloom.save_edges(network, tmp_path / f"out{suffix}")
    assert facts(nodeloom.read(tmp_path / f"out{suffix}")) == facts(network)


def test_a_project_keeps_its_filter_and_that_of_another_writer(mails, tmp_path):
    path, old = tmp_path / "work.nodeloom", Filter(conditions=(Range(column="age", low=40),))
    Project(mails, filter=old).save(path)
    ours, theirs = Project.open(path), Project.open(path)
    assert ours.filter == old
    theirs.filter = new = old.during(0, 1e9)
    theirs.save(path)
    for _ in range(2):
        ours.save(path)
        assert Project.open(path).filter == new
    ours.filter = None
    ours.save(path)
    assert Project.open(path).filter is None


def test_columns_of_a_run_filter_an_embedding():
    pairs = pl.DataFrame(np.c_[planted(60, 400, n_groups=3).links.ends], ["source", "target"])
    embedding = nodeloom.embed(pairs, "mfdw", dim=8)
    misfit = nodeloom.measure(embedding, "misfit").table["misfit"]
    part = find_part(embedding, "misfit > median(misfit)")
    assert part.nodes.tolist() == (misfit > misfit.median()).to_list()


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("in_degree / degree = 0.5", ["b"]),
        ("degree / 2 = 0.5", ["a", "c"]),
        ("pagerank > 1 / 3", ["b", "c"]),
        ("degree % 2 / 2 > 0", ["a", "c"]),
    ],
)
def test_division_is_never_rounded(where, expected):
    edges = pl.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    network = nodeloom.read(edges, directed=True)
    assert network.nodes.ids[nodeloom.find_part(network, where).nodes].tolist() == expected


@pytest.mark.parametrize(
    ("where", "cure"),
    [
        ("id = Oslo", "Text goes in single quotes"),
        ("id IN (Oslo)", "Text goes in single quotes"),
        ("first_seen >= 2010", r"year\(first_seen\) with 2010"),
        ("first_seen >= '2010'", "first_seen with '2010-01-01'"),
    ],
)
def test_common_slips_get_their_cure(where, cure):
    edges = pl.DataFrame({"source": ["a"], "target": ["b"], "time": ["2020-01-05"]})
    with pytest.raises(SettingsError, match=cure):
        nodeloom.find_part(nodeloom.read(edges), where)
