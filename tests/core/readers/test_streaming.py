"""A streamed table gives the network, the recipe, the notes and the errors of a loaded one."""

import gzip
import os
import shutil
import subprocess
import sys
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest

import nodeloom
from large import as_if_large, is_mapped
from nodeloom.errors import AmbiguousError, NoRoomError, ReadError
from nodeloom.exporters import blocks
from nodeloom.exporters.edge_list import save_edges
from nodeloom.link_prediction.predictor import make_predictor
from nodeloom.network.adjacency import index_relations
from nodeloom.network.convert import weight_matrix
from nodeloom.readers import inputs
from nodeloom.readers.files import read_files
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.streaming import key_index, streams
from nodeloom.utils import memory, scratch

N_ROWS = 3000


def rows(form, n_nodes=150, seed=0, n_rows=N_ROWS):
    """Random rows, among which many repeat or reverse an edge. `form` takes a, b and the row."""
    pairs = np.random.default_rng(seed).integers(n_nodes, size=(n_rows, 2)).tolist()
    form = form.format if isinstance(form, str) else form
    return [form(a, b, row) for row, (a, b) in enumerate(pairs)]


def text(header, lines, changes=None, end="\n"):
    lines = [(changes or {}).get(row, line) for row, line in enumerate(lines)]
    return end.join([header, *lines] if header else lines) + end


def contents(network):
    nodes, edges = network.nodes, network.links
    categories = nodes.types, edges.relations, nodes.labels and nodes.labels.classes
    repeats = edges.repeats and sorted(zip(*vars(edges.repeats).values(), strict=True))
    return {
        "ids": nodes.ids,
        "attributes": dict(nodes.attributes),
        "categories": [column and (column.names, column.codes) for column in categories],
        "edges": [*edges.ends, edges.weights, edges.times, repeats, dict(edges.attributes)],
        "types": [array.dtype for array in (*edges.ends, edges.weights, edges.codes)],
        "notes": sorted((note.code, note) for note in network.notes),
        "rest": [network.summary() | {"notes": 0}, network.recipe, network.roles, network.files],
    }


def assert_same(source, streamed=True, **options):
    loaded = nodeloom.read(source, **options)
    with as_if_large():
        large = nodeloom.read(source, **options)
    assert is_mapped(large.links.sources) == streamed
    np.testing.assert_equal(contents(large), contents(loaded))
    return large


def day(row):
    return (date(2020, 1, 1) + timedelta(row // 40)).strftime("%d/%m/%Y")


PLAIN, HEADER = rows("{},{}"), "source,target"
WEIGHTED = text("source,target,weight", rows(lambda a, b, row: f"{a},{b},{row % 9 / 2 - 0.5}"))
TIMED = rows(lambda a, b, row: f"{a},{b},{row % 5 + 1},{row * 7 % 100 or ''}")
TRIPLES = text("head,relation,tail", rows(lambda a, b, row: f"n{a},r{row // 999},n{b}"))
TABLES = {
    "plain": text(HEADER, PLAIN),
    "distinct": text(HEADER, [f"{row},{row * 7 % 1000 + 5000}" for row in range(N_ROWS)]),
    "both ways": text(HEADER, [f"n{i},n{i + 1}" for i in range(999)])
    + text("", [f"n{i + 1},n{i}" for i in range(999)]),
    "snap": text("# A graph\n# FromNodeId\tToNodeId", rows("{}\t{}"), {1500: "# more", 9: ""}),
    "long comments": "# A licence\n" * 1000 + text(HEADER, PLAIN) + "# The end\n" * 200,
    "counts": text(f"802 {N_ROWS}", rows("{} {}", 800), {2000: "1 801"}),
    "literal quotes": text("source\ttarget", rows('"n{}"\tm{}'), {2000: '"Weird Al" Y.\tm1'}),
    "quoted tabs": text("source\ttarget", rows('"n ""{}"""\t"m{}"')),
    "spaces": text("", rows("{}  {} 0.5"))[:-1],
    "windows": "\ufeff" + text(HEADER, PLAIN, end="\r\n"),
    "arrows": text("", rows("n{} -> n{}")),
    "long ids": text(HEADER, rows("https://example.org/a/{},https://example.org/a/{}")),
    "untidy": text(
        "Exported on Monday\n\nsource,target",
        PLAIN,
        {700: HEADER, 701: "7,", 1400: " 8 , 9 ", 1401: ",lone", 2100: HEADER, 2500: "# 1,2"},
    ),
    "missing ids": text(HEADER, PLAIN, dict.fromkeys(range(1000, 2900, 300), "NA,5")),
    "quoted": text(HEADER, rows(lambda a, b, _: f'"a, {a}","a{"," if b % 2 else chr(10)} {b}"')),
    "late accent": text(HEADER, PLAIN, {2000: "Zoë,Åse"}),
    "weighted": WEIGHTED,
    "late weight": text("source,target,weight", rows("{},{},1"), {2500: "1,2,3", 2000: "3,4,"}),
    "decimal comma": text(
        "source;target;weight", rows(lambda a, b, row: f"{a};{b};{'1,250' if row > 900 else '0,5'}")
    ),
    "times": text("source,target,weight,time", TIMED),
    "dates": text("source,target,date", rows(lambda a, b, row: f"{a},{b},{day(row)}")),
    "bad time": text("source,target,weight,time", TIMED, {2000: "1,2,1,soon"}),
    "triples": TRIPLES,
    "two types": text("user,item", rows("{},{}")),
    "type columns": text(
        "source,source_type,target,target_type", rows(lambda a, b, r: f"{a},t{r % 2},{b},t{r % 3}")
    ),
    "directed": text("Source,Target,Type", rows("{},{},Directed")),
    "lists": text("source,target,weight", rows(lambda a, b, r: f"n{a},n{b % 9};n{r % 9},2")),
    "one type": text(
        "citer,reference",
        [f"n{row // 2},n{(row // 2 + 600 + row % 2) % 1500}" for row in range(3000)],
    ),
    "unused": text("source,target,remark", rows("{},{},text {}")),
    "footer": text("source,target,weight", [*rows("n{},n{},2"), "Total,,6000"]),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_streamed_table_gives_the_same_network(write, name):
    assert_same(write(TABLES[name]))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain", {"directed": True}),
        ("plain", {"least_weight": 2, "weighted": False}),
        ("plain", {"source_column": "target", "target_column": "source"}),
        ("weighted", {"least_weight": 1}),
        ("weighted", {"weighted": False}),
        ("weighted", {"weighted": False, "least_weight": 1}),
        ("times", {"least_weight": 2, "directed": True}),
        ("dates", {"least_weight": 2}),
        ("triples", {"kind": "plain"}),
        ("triples", {"relation_names": {"r0": "a", "r2": "a"}}),
        ("two types", {"kind": "plain"}),
    ],
    ids=str,
)
def test_options_apply_alike(write, name, options):
    assert_same(write(TABLES[name]), **options)


def test_a_relation_without_an_edge_is_dropped(write):
    table = text("source,target,relation", rows("{},{},b"), {0: "1,,a"})
    assert assert_same(write(table)).relation_names == ("b",)


def test_gaps_at_both_ends_share_a_note(write):
    table = text(HEADER, PLAIN, {1500: "NA,1", 1501: "2,NA", 1502: "NA,NA"})
    with as_if_large():
        (note,) = (n for n in nodeloom.read(write(table)).notes if n.code == "missing-ids")
    assert "3 rows" in note and "1502, 1503, 1504" in note


def test_cells_past_the_columns_of_the_sample_are_noted(write):
    with as_if_large():
        notes = nodeloom.read(write(text("", rows("n{} n{}"), {1500: "n1 n2 9"}))).notes
    assert any("past column 2 (line 1501)" in note for note in notes)


def test_weights_of_one_take_no_room(write):
    assert scratch.is_constant(assert_same(write(TABLES["both ways"])).links.weights)


def test_gzip_parquet_and_other_encodings(write, tmp_path):
    assert_same(write(gzip.compress(WEIGHTED.encode()), "edges.csv.gz"))
    assert_same(write(text(HEADER, rows("Zoë {},Müller-Lüdenscheidt {}")).encode("cp1252")))
    pl.read_csv(WEIGHTED.encode()).write_parquet(tmp_path / "[a].parquet", row_group_size=500)
    assert_same(tmp_path / "[a].parquet")


@pytest.mark.parametrize("header", [HEADER, ""])
def test_a_folder_of_parts_with_a_table_of_nodes(tmp_path, write, header):
    for part, n_rows in enumerate([2000, 30, 1500]):
        write(text(header, rows("n{},n{}", 400, part, n_rows)), f"part-{part}.csv")
    write(gzip.compress((tmp_path / "part-0.csv").read_bytes()), "part-0.csv.gz")
    write(text("id,label", [f"n{node},class {node % 3}" for node in range(420)]), "nodes.csv")
    write("", "_SUCCESS")
    assert assert_same(tmp_path).nodes.labels


def test_a_table_without_telling_names_is_matched_against_all_ids(tmp_path, write):
    write(text(HEADER, rows("n{},n{}", 9000, n_rows=9000)))
    write(text("", [f"n{node},{node % 3}.5,{node % 7}" for node in range(0, 9000, 90)]), "more.csv")
    assert assert_same(tmp_path).nodes.attributes


def test_hyperedges_are_never_read_from_a_sample(tmp_path):
    members = np.random.default_rng(0).integers(9000, size=(N_ROWS, 3)).tolist()
    pl.DataFrame({"members": members}).write_parquet(path := tmp_path / "sets.parquet")
    with as_if_large():
        assert nodeloom.read(path).n_edges == N_ROWS


def test_files_of_several_relations_and_a_graph_file(tmp_path, write):
    write(text(HEADER, PLAIN), "follows.csv")
    write(text(HEADER, rows("{},{}", seed=1)), "replies.csv")
    write("graph [ node [ id 900 ] node [ id 3 ] edge [ source 900 target 3 ] ]", "few.gml")
    assert len(assert_same(tmp_path).relation_names) == 3


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TABLES["unused"], {"keep_columns": ["remark"]}),
        (text("Source,Target,Type", rows("{},{},Directed"), {2000: "1,2,Undirected"}), {}),
        (TABLES["plain"].encode("utf-16"), {}),
        (text("*Vertices 151\n*Edges", rows(lambda a, b, _: f"{a + 1} {b + 1}")), {}),
        (text("", rows("{} {} 3 4")), {"layout": "neighbours"}),
        (text("source,target,weight", rows("{},{},1.250"), {2000: "1,2,1.250.000"}), {}),
        (text(HEADER, rows("{},{}.0"), {2300: "1,unknown"}), {}),
    ],
    ids=["kept column", "mixed directions", "utf-16", "pajek", "neighbours", "thousands", "points"],
)
def test_what_cannot_be_streamed_is_loaded_up_to_the_limit(write, monkeypatch, table, options):
    assert_same(path := write(table), streamed=False, **options)
    monkeypatch.setattr(inputs, "MAX_BYTES", 5000)
    with as_if_large():
        assert nodeloom.read(write(TABLES["plain"], "other.csv")).n_nodes == 150
        with pytest.raises(ReadError, match=r"over the limit .* one edge a row"):
            nodeloom.read(path, **options)


@pytest.mark.parametrize(
    "table",
    [
        text("source,target,weight", rows("{},{},2"), {2222: "1,2,heavy"}),
        text(HEADER, PLAIN, {2222: "1,2,3"}),
        text(HEADER, PLAIN, {2222: '"1,2'}),
        gzip.compress(WEIGHTED.encode())[:-900],
        b"PAR1" + bytes(range(256)) * 20,
    ],
    ids=["weight", "width", "quote", "gzip", "parquet"],
)
def test_errors_are_the_same(write, table):
    with pytest.raises(ReadError) as loaded:
        nodeloom.read(path := write(table))
    with as_if_large(), pytest.raises(ReadError) as streamed:
        nodeloom.read(path)
    assert str(streamed.value) == str(loaded.value)


def test_a_doubt_is_raised_before_the_rows_are_read(write, monkeypatch):
    monkeypatch.setattr(streams._TextStream, "_split", None)
    with as_if_large(), pytest.raises(AmbiguousError):
        nodeloom.read(write(text("", rows(lambda a, b, _: f"{a % 20},{b}", 60))))


def test_a_file_that_grows_meanwhile_is_refused(write):
    path = write(TABLES["plain"])

    def grow(shown):
        if not isinstance(shown, float | int):
            path.write_text(TABLES["plain"] + "1,2\n")

    with as_if_large(), pytest.raises(ReadError, match="changed while it was read"):
        read_files([path], None, ReadOptions(), watch=grow)


def test_progress_rises_and_the_preview_counts_all_rows(write):
    seen = []
    with as_if_large():
        read_files([write(TABLES["plain"])], None, ReadOptions(), watch=seen.append)
    fractions = [round(item, 9) for item in seen if isinstance(item, float | int)]
    assert fractions == sorted(fractions) and len(fractions) > 15 and fractions[-1] <= 1
    previews = [item for item in seen if not isinstance(item, float | int)]
    assert previews[0].tables[0].n_rows == N_ROWS


@pytest.mark.parametrize(
    ("lacking", "message"),
    [
        ("disk", r"3,000 rows needs about .* NODELOOM_SCRATCH"),
        ("memory", r"MiB of memory.*a part"),
        ("folder", "absent"),
    ],
)
def test_a_lack_of_room_is_refused_with_its_cure(write, tmp_path, monkeypatch, lacking, message):
    if lacking == "disk":
        usage = shutil.disk_usage(tmp_path)._replace(free=1000)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    elif lacking == "memory":
        monkeypatch.setattr(memory, "free_bytes", lambda: 1000)
    else:
        monkeypatch.setenv("NODELOOM_SCRATCH", str(tmp_path / "absent"))
    with as_if_large(), pytest.raises(NoRoomError, match=message):
        nodeloom.read(write(TABLES["plain"]))


def test_a_killed_process_leaves_no_scratch_file(tmp_path):
    script = (
        "from nodeloom.utils import scratch; scratch.MIN_LARGE = 1; import numpy as np;"
        "kept = scratch.empty(9, int); column = scratch.Column(int); column.append(np.arange(9));"
        "print('ready', flush=True); input()"
    )
    settings = os.environ | {"NODELOOM_SCRATCH": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=settings, **pipes) as child:
        assert child.stdout.readline().strip() == b"ready"
        child.kill()
    assert not list(tmp_path.iterdir())


def test_keys_keep_their_codes_as_the_table_grows():
    index, keys = key_index.KeyIndex(), np.random.default_rng(0).integers(5000, size=20_000)
    batches = np.split(keys.astype(str), [1, 10, 100, 1000, 10_000])
    codes = np.concatenate([index.codes(pl.Series(batch)) for batch in batches])
    names = index.take_new().cast(int).to_numpy()
    assert names.tolist() == list(dict.fromkeys(keys.tolist())) and (names[codes] == keys).all()


@pytest.mark.parametrize("name", ["untidy", "dates", "triples", "type columns", "weighted"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_edges_are_exported_alike_in_blocks(write, tmp_path, name, suffix):
    path, whole, blockwise = write(TABLES[name]), tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    save_edges(loaded := nodeloom.read(path), whole)
    with as_if_large() as patch:
        patch.setattr(blocks, "_BLOCK_ROWS", 101)
        save_edges(nodeloom.read(path), blockwise)
    read = partial(pl.read_csv, infer_schema=False) if suffix == ".csv" else pl.read_parquet
    found, expected = (read(file).sort(pl.all()) for file in (blockwise, whole))
    assert found.equals(expected) and found.schema == expected.schema
    assert nodeloom.read(blockwise).n_edges == loaded.n_edges


@pytest.mark.parametrize(
    "work",
    [
        index_relations,
        lambda network: weight_matrix(network.links, network.n_nodes),
        lambda network: network.links.subset(np.ones(network.n_edges, bool)),
        lambda network: make_predictor(network, np.ones((150, 2), np.float32), None, {}),
    ],
    ids=["index", "matrix", "copy", "links"],
)
def test_work_that_holds_all_edges_is_refused_if_they_do_not_fit(write, work):
    with as_if_large() as patch:
        work(network := nodeloom.read(write(TABLES["plain"])))
        patch.setattr(memory, "free_bytes", lambda: 1000)
        with pytest.raises(NoRoomError, match=f"{network.n_edges:,} edges needs about"):
            work(network)
