"""One table of edges, as people save it: its cells, its columns and its errors."""

import csv
import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodeloom
from nodeloom.errors import ReadError, SettingsError, WeightError
from read_back import edges_of, seeded

CLEAN = "source,target,weight\nann,bob,0.5\nbob,zoë,1200\nzoë,ann,3\n"
SAME_NETWORK = {
    "clean": CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": "ann   bob 0.5\n bob\tzoë 1200 \nzoë ann 3",
    "padded": CLEAN.replace(",", " , "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": CLEAN.encode("cp1252"),
    "German Excel": "sep=;\nSource;Target;Weight\nann;bob;0,5\nbob;zoë;1.200\nzoë;ann;3\n",
    "spaces and decimal commas": "ann bob 0,5\nbob zoë 1200\nzoë ann 3\n",
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "title": "Friends from source to target,,\nExported,2024\n,,\n" + CLEAN,
    "title over spaces": "Links from source to target\n\n" + CLEAN.replace(",", " "),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,,1203.5\n",
    "total and footnote": CLEAN + "Total,,1203.5\n\nFrom our survey\n",
    "Markdown": "|from|to|weight|\n|:---|---|---:|\n|ann|bob|.5|\n|bob|zoë|1200|\n|zoë|ann|3|\n",
    "psql": CLEAN.replace(",", " | ").replace("\n", "\n-----+---+---\n", 1) + "(3 rows)\n",
    "joined files": CLEAN.replace("zoë,ann", "source,target,weight\nzoë,ann"),
    "comments": '# a 5" disk\n#tight\nann bob 0.5\n% more\nbob zoë 1200\n#bob eve 1\nzoë ann 3\n',
    "header in a comment": "# Weight From To\n0.5 ann bob\n1200 bob zoë\n3 zoë ann\n",
    "other names": "Edge Weight,Note,To,From Node\n.5,x,bob,ann\n1.2e3,,zoë,bob\n3,y,ann,zoë\n",
    "unknown names": "wer,wen,score\nann,bob,0.5\nbob,zoë,1200\nzoë,ann,3\n",
    "pandas": ",a,b,weight\n0,ann,bob,0.5\n1,bob,zoë,1200\n2,zoë,ann,3\n",
    "R": '"from" "to" "weight"\n"1" "ann" "bob" 0.5\n"2" "bob" "zoë" 1200\n"3" "zoë" "ann" 3\n',
    "networkx": "ann bob {'weight': 0.5, 'a': 1}\nbob zoë {'weight': 1200}\n"
    "zoë ann {'weight': 3}\n",
    "times": "% sym\nann bob 0.5 1300000000\nbob zoë 1200 1300000001\nzoë ann 3 1300000002\n",
    "tuples": "('ann', 'bob', 0.5)\n('bob', 'zoë', 1200)\n('zoë', 'ann', 3)\n",
    "padded quotes": '"ann" , "bob" , 0.5\n"bob" , "zoë" , 1200\n"zoë" , "ann" , 3\n',
    "comments at line ends": "ann bob 0.5 # first\nbob zoë 1200\nzoë ann 3 # last\n",
    "repeats": CLEAN.replace("ann,3", "ann,1\nzoë,ann,2\nann,zoë,2.5"),
}


@pytest.mark.parametrize("name", SAME_NETWORK)
def test_a_file_as_people_save_it_reads_like_a_clean_one(write, name):
    network = nodeloom.read(write(SAME_NETWORK[name]))
    assert edges_of(network) == {("ann", "bob"): 0.5, ("bob", "zoë"): 1200, ("ann", "zoë"): 3}
    assert (network.n_nodes, network.kind, network.weighted) == (3, "plain", True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u v\nv w\n", [("u", "v"), ("v", "w")]),
        ("user1,user2\nuser3,user4\n", [("user1", "user2"), ("user3", "user4")]),
        ("gene1,gene2\nTP53,EGFR\n", [("EGFR", "TP53")]),
        ("papier,zitat\n1,2\n", [("1", "2")]),
        ("My network\nleft right\n1 2\n2 3\n", [("1", "2"), ("2", "3")]),
        ("3\n1 2\n2 3\n", [("1", "2"), ("2", "3")]),
        ("9 5\n0 1\n0 2\n0 3\n0 4\n0 8\n", [("0", node) for node in "12348"]),
        ("8 8 5\n1 2\n1 3\n1 4\n1 5\n1 8\n", [("1", node) for node in "23458"]),
        ("#Row ID\tGene A\tGene B\n7\t1\t2\n8\t2\t3\n", [("1", "2"), ("2", "3")]),
        ("ash 7\n7 8\n8 9\n", [("7", "ash"), ("7", "8"), ("8", "9")]),
        ("a -> b\nb -> c\n", [("a", "b"), ("b", "c")]),
        ("0,1\na,b\nb,c\n", [("a", "b"), ("b", "c")]),
        ('"Weird Al" Y\tb\nb\tc\n', [('"Weird Al" Y', "b"), ("b", "c")]),
        ("01,1\nNA,null\n", [("01", "1"), ("NA", "null")]),
        ("source,target\n1,2.0\n2,3.0\n", [("1", "2"), ("2", "3")]),
        ("#a #b\n#b #c\n", [("#a", "#b"), ("#b", "#c")]),
        ("from,to\n#a,ann\n#b,ann\n", [("#a", "ann"), ("#b", "ann")]),
        ('from,to,x\na,b,"// Hi\n// there"\nb,c,\n', [("a", "b"), ("b", "c")]),
        ("from,to\na,b\n# 1 Dad,a\n# b,a\n", [("a", "b"), ("# 1 Dad", "a")]),
        ('a\tb\n"c\td\ne\tf\ng"\th\n', [("a", "b"), ('"c', "d"), ("e", "f"), ('g"', "h")]),
        ("source,target\nnode1,node2\nnode1,node3\n", [("node1", "node2"), ("node1", "node3")]),
        ('Red Oak,5" disk\n"a, b",Red Oak\n', [('5" disk', "Red Oak"), ("Red Oak", "a, b")]),
        ("Red Oak\tYew, old\nAsh\tRed Oak\n", [("Red Oak", "Yew, old"), ("Ash", "Red Oak")]),
        ("a b 1300000000\nb c 1300000005\n", [("a", "b"), ("b", "c")]),
        ("a,b,2024-01-31\nb,c,2024-02-01\n", [("a", "b"), ("b", "c")]),
    ],
)
def test_names_headers_and_times_are_told_apart(write, text, expected):
    assert edges_of(nodeloom.read(write(text))) == dict.fromkeys(expected, 1)


@pytest.mark.parametrize(
    "header",
    [
        "subject,from,to",
        "Start,End,Source,Target",
        "date,Subject,Sender,Recipient",
        "gene_a,gene_b,source",
        "user,friend,start,end",
        "id,caller,callee",
        "id,buyer,seller",
        "date,buyer,seller",
        "Unnamed: 0,user,friend",
        "TF,Target",
        "V1,V2",
        "#Interaction ID,Symbol A,Symbol B",
    ],
)
def test_the_ends_are_found_among_other_columns(write, header):
    sources = "from,Source,Sender,gene_a,user,user_id,caller,buyer,TF,V1,Symbol A"
    names = header.split(",")
    source = next(column for column, name in enumerate(names) if name in sources.split(","))
    rows = []
    for row, pair in enumerate(["ab", "bc", "cd"]):
        cells = [f"2024-01-0{row + 1}" if name == "date" else str(row) for name in names]
        cells[source : source + 2] = pair
        rows.append(",".join(cells))
    network = nodeloom.read(write("\n".join([header, *rows])))
    assert list(edges_of(network)) == [("a", "b"), ("b", "c"), ("c", "d")]


def test_opposite_signs_do_not_hide_each_other(write):
    assert edges_of(nodeloom.read(write("a,b,1\nb,a,-1\n"))) == {("a", "b"): -1}


@pytest.mark.parametrize(
    "options", [{"kind": "bad"}, {"directed": "no"}, {"source_column": 0}, {"weight": "x"}]
)
def test_an_impossible_option_is_refused(write, options):
    with pytest.raises(SettingsError):
        nodeloom.read(write("a,b\n"), **options)


names = st.text("abÄ网 ,;\"'|.01-", min_size=1, max_size=5).filter(
    lambda name: name == name.strip()
)


@seeded
@given(
    st.lists(st.tuples(names, names, st.integers(0, 5)), min_size=1, max_size=12),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_what_the_csv_module_writes_is_read_and_merged_by_the_rule(
    write, rows, separator, directed
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("source", "target", "weight"), *rows])
    arcs = Counter()
    for source, target, weight in rows:
        arcs[source, target] += weight
    if not directed:
        arcs = {tuple(sorted(pair)): max(arcs[pair], arcs[pair[::-1]]) for pair in arcs}
    assert edges_of(nodeloom.read(write(text.getvalue()), directed=directed)) == dict(arcs)


pieces = [*'\n\n\n,,;\t "#%', "a", "b", "1", "2.5", "source", "target", "id", "label", "weight"]


@pytest.mark.slow
@settings(seeded, max_examples=400)
@given(st.lists(st.sampled_from(pieces), max_size=25), st.booleans())
def test_any_text_gives_a_network_or_a_refusal(write, text, as_labels):
    files = [write("a,b\n1,a\n"), write("".join(text), "other.txt")][not as_labels :]
    try:
        network = nodeloom.read(*files)
    except ReadError:
        return
    assert len(set(network.nodes.ids)) == network.n_nodes


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("source,target\n", "has no edges"),
        ("a\nb\n", "only one column"),
        ("source,target,weight\n\na,b,1\nb,c,heavy\n", 'line 4: the weight "heavy"'),
        ("a,b,heavy\nb,c,1\nc,a,2\n", 'line 1: the weight "heavy"'),
        ("a b inf\nb c 1\n", 'line 1: the weight "inf"'),
        ('a,b\n"c,d\ne,f\ng",h\n', "line 2: a quoted cell is not closed"),
        ('a,b,"1,234"\nb,c,2\n', "thousands or decimals"),
        ("a;b;1.200\nb;c;950\n", "thousands or decimals"),
        ('a,b\n"c,d\ne,f\n', "line 2: a quoted cell is not closed"),
        ("source,target\na,b\nOak, red,c\n", "line 3: there are more cells"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(write, contents, message):
    with pytest.raises(ReadError, match=f"^edges.csv.*{message}"):
        nodeloom.read(write(contents))


def test_a_missing_file_or_an_empty_folder_is_refused(tmp_path):
    for path, cause in ((tmp_path / "nothing.csv", "cannot be opened"), (tmp_path, "no file in")):
        with pytest.raises(ReadError, match=cause):
            nodeloom.read(path)


def test_options_overrule_the_file(write):
    path = write("x,y,z,when\nb,a,c,2\n")
    chosen = {"header": True, "source_column": "Z", "target_column": 2, "weight_column": "when"}
    assert edges_of(nodeloom.read(path, directed=True, **chosen)) == {("c", "a"): 2}
    assert edges_of(nodeloom.read(write("from,to\n"), header=False)) == {("from", "to"): 1}
    with pytest.raises(WeightError):
        nodeloom.read(write("from,to,weight\na,b,high\n"))
    assert not nodeloom.read(write("from,to,weight\na,b,high\n"), weighted=False).weighted


def test_gephis_type_column_gives_the_direction(write):
    path = write("Source,Target,Type\na,b,Directed\nb,c,Undirected\n")
    assert list(edges_of(nodeloom.read(path))) == [("a", "b"), ("b", "c"), ("c", "b")]
    assert nodeloom.read(path, directed=False).n_edges == 2


def test_what_was_skipped_or_assumed_is_noted_with_its_line(write):
    network = nodeloom.read(write("from,to,weight,x\na,b,,1\nc,,,\nA,b,-1,2\n"))
    notes = {note.code: note for note in network.notes}
    assert "one end read as a node without an edge (line 3)" in notes["single-node-rows"]
    assert "given 1 (line 2)" in notes["missing-weights"]
    assert "not used: x" in notes["unused-columns"]
    assert "1 negative" in notes["negative-weights"]
    assert '"a" and "A"' in notes["similar-ids"]


def test_types_keep_ids_apart(write):
    assert nodeloom.read(write("userId,movieId,label\n1,1,0\n")).n_nodes == 2
    assert nodeloom.read(write("userId,movieId\n1,1\n"), kind="plain").n_nodes == 1
    typed = nodeloom.read(write("user,item\n1,1\n1,2\n"), kind="typed")
    assert list(edges_of(typed)) == [("item:1", "user:1"), ("item:2", "user:1")]
    text = "source_type,source,relation,target_type,target\nu,1,buys,i,1\nu,1,views,i,1\n"
    summary = nodeloom.read(write(text)).summary()
    assert (summary["node_types"], summary["relations"]) == (
        {"u": 1, "i": 1},
        {"buys": 1, "views": 1},
    )
    hyper = nodeloom.read(write("user,place,act\n0,0,0\n0,1,\n0,0,0\n"), kind="hyper")
    assert (hyper.kind, hyper.n_nodes, hyper.links.weights.tolist()) == ("hyper", 4, [2, 1])


PAIRS = [(node, (node + step) % 12) for node in range(12) for step in (1, 3)]


@pytest.mark.parametrize(
    ("header", "row", "weight"),
    [
        ("", "{a},{b},1289241911.7{at}", 1),
        ("", "{a},{b},{day} Jan 2024", 1),
        ("", "13533033{at:02}\t{a}\t{b}\tPC\tMP", 1),
        ("", "288{at:02} {a} {b}", 1),
        ("tx,payer,payee,value", "0x{at}f,{a},{b},2", 2),
        ("0,1,2", "{a},{b},0.5", 0.5),
        (",0,1,2", "{at},{a},{b},0.5", 0.5),
    ],
)
def test_ends_and_weights_are_found_beside_times_and_keys(write, header, row, weight):
    rows = [row.format(a=a, b=b, at=at, day=at + 1) for at, (a, b) in enumerate(PAIRS)]
    network = nodeloom.read(write("\n".join([header, *rows])))
    assert edges_of(network) == {tuple(sorted(map(str, pair))): weight for pair in PAIRS}


def test_ip_addresses_are_no_dates(write):
    network = nodeloom.read(write("10.0.0.1,192.168.1.1,2\n10.0.0.2,192.168.1.1,3\n"))
    assert edges_of(network) == {("10.0.0.1", "192.168.1.1"): 2, ("10.0.0.2", "192.168.1.1"): 3}


def test_a_misspelt_direction_is_refused_with_its_line(write):
    with pytest.raises(ReadError, match='line 3: "directd" is no direction'):
        nodeloom.read(write("Source,Target,Type\na,b,Directed\nb,c,Directd\nc,a,Directed\n"))


def test_openke_puts_the_relation_last(write):
    network = nodeloom.read(write("3\n0 1 0\n1 0 0\n0 1 4\n", "train2id.txt"))
    assert list(edges_of(network)) == [("0", "1", "0"), ("1", "0", "0"), ("0", "1", "4")]


def test_cytoscape_names_the_ends_in_one_cell(write):
    text = "SUID,interaction,name,selected\n7,pp,Red Oak (pp) b,false\n8,pd,b (pd) c,false\n"
    assert list(edges_of(nodeloom.read(write(text)))) == [("Red Oak", "b", "pp"), ("b", "c", "pd")]


def test_a_row_of_very_many_cells_is_no_work_for_the_header_rules(write):
    assert nodeloom.read(write("start," * 5000 + "start\n" + "1," * 5000 + "1\n")).n_edges == 1


def test_counts_that_look_like_the_items_are_still_weights(write):
    network = nodeloom.read(write("".join(f"{a},{b},{a + 1}\n" for a, b in PAIRS)))
    assert edges_of(network) == {tuple(sorted((str(a), str(b)))): a + 1 for a, b in PAIRS}


@pytest.mark.parametrize("gap", ["NA", "NaN", "-"])
def test_a_missing_weight_is_1(write, gap):
    network = nodeloom.read(write(f"from,to,weight\na,b,{gap}\nb,c,2\n"))
    assert edges_of(network) == {("a", "b"): 1, ("b", "c"): 2}
