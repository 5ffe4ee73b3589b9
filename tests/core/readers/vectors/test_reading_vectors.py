"""Vectors are read as Nodeloom and other tools save them, and broken ones are refused by line."""

import gzip
import io
import pickle
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from exported import embedding_of, out
from nodeloom.errors import ReadError
from nodeloom.exporters.formats import FORMATS
from nodeloom.readers.vectors.files import is_vector_file, read_vectors

READABLE = [name for name in FORMATS.built_in if name != "gexf"]
VECTORS = np.random.default_rng(0).standard_normal((30, 8)).astype(np.float32)
WORDS = ["the", ",", "#", "%", '"', "NA", "nan", "007", "网络", "a\xa0b", "1.5", 'x"', ";", "|"]
WORDS += [f"w{row}" for row in range(len(WORDS), 30)]
IDS = [f"node {row}" for row in range(30)]
PIECES = [",", "# a", *(f"##{word}" for word in WORDS[2:])]
NUMBERS = [str(7 * row % 30) for row in range(30)]


def lines(ids, separator=" ", form="{!s}", vectors=VECTORS):
    rows = ([name, *map(form.format, vector)] for name, vector in zip(ids, vectors, strict=True))
    return "".join(separator.join(row) + "\n" for row in rows)


def frame(index=None, prefix=None):
    table = pd.DataFrame(VECTORS, index=index)
    return table.add_prefix(prefix) if prefix else table


def packed(cells):
    return pd.DataFrame({"name": IDS, "embedding": list(cells)})


def gensim_save(path, ids, **options):
    keyed = pytest.importorskip("gensim.models").KeyedVectors(8)
    keyed.add_vectors(ids, VECTORS)
    for rank, name in enumerate(ids):
        keyed.set_vecattr(name, "count", len(ids) - rank)
    keyed.save_word2vec_format(str(path), **options)


def zipped(path, text):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("vectors.vec", text)


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize("types", [None, ["user", "item", "user", "item", "user"]])
def test_an_export_comes_back(format, types, tmp_path):
    ids = ["Red Oak", "Red_Oak", '=a,"b"', "two\nlines\t网", "007"]
    embedding = embedding_of(ids, types, text=["x, y", None, "=1"], year=["2020"])
    embedding.export(path := out(tmp_path, format), format)
    assert is_vector_file(path)
    named = read_vectors(path)
    np.testing.assert_array_equal(named.vectors, embedding.vectors)
    nodes = named.nodes_only().nodes
    assert (list(nodes.names()), named.notes) == (embedding.ids, ())
    if FORMATS[format].has_attributes:
        assert (named.ids, named.types and list(named.types.texts())) == (ids, types)
        expected = {"text": ["x, y", None, "=1", None, None], "year": ["2020", *[None] * 4]}
        if FORMATS[format].needs_map:
            expected["cluster"] = list(embedding.clusters.of_nodes.texts())
        assert {name: list(values) for name, values in nodes.attributes.items()} == expected


@pytest.mark.parametrize("format", [name for name in READABLE if name != "projector"])
@pytest.mark.parametrize("ids", [["0"], ["0", "1", "2"], ["a", "b"]])
@pytest.mark.parametrize("dim", [1, 2])
def test_a_tiny_export_comes_back(format, ids, dim, tmp_path):
    embedding = embedding_of(ids, dim=dim, type=["not a key"])
    embedding.export(path := out(tmp_path, format), format)
    named = read_vectors(path)
    assert (named.ids, named.types) == (ids, None)
    np.testing.assert_array_equal(named.vectors, embedding.vectors)


def test_ids_that_an_npz_holds_as_bytes_come_back(tmp_path):
    ids = ["a\0", "b"]
    embedding_of(ids).export(tmp_path / "out.npz")
    assert read_vectors(tmp_path / "out.npz").ids == ids


TEXTS = {
    "glove.txt": (lines(WORDS), WORDS),
    "fasttext.vec": ("30 8\n" + lines(WORDS).replace("\n", " \n"), WORDS),
    "spaces-in-names.emb": ("30 8\n" + lines(IDS), IDS),
    "spaces-in-names.txt": (lines(["a b c", *WORDS[1:]]), ["a b c", *WORDS[1:]]),
    "numbered.txt": (lines(NUMBERS), NUMBERS),
    "windows.emb": ("\ufeff30 8\r\n" + lines(NUMBERS, "  ").replace("\n", "\r\n\r\n"), NUMBERS),
    "biggraph.tsv": (lines(IDS, "\t"), IDS),
    "quote-words.tsv": (lines(WORDS, "\t"), WORDS),
    "tab-then-spaces.txt": (lines([f"{name}\t" for name in IDS]), IDS),
    "tab-then-commas.txt": (lines([f"{name}\t" for name in IDS], ",").replace("\t,", "\t"), IDS),
    "padded.csv": (lines(IDS, " , "), IDS),
    "bars.txt": (lines(IDS, "|"), IDS),
    "trailing-commas.csv": (lines(IDS, ",").replace("\n", ",\n"), IDS),
    "german.csv": ("sep=;\n" + frame(IDS, "v").to_csv(sep=";", decimal=","), IDS),
    "quoted-commas.csv": (frame(IDS, "v").to_csv(decimal=","), IDS),
    "titled.csv": ("My vectors,,\n,,\n" + frame(IDS, "v").to_csv() + ",,,\n", IDS),
    "r.txt": (frame(IDS, "V").to_csv(sep=" ", index_label=False, quoting=2), IDS),
    "index.csv": (frame(IDS).to_csv(), IDS),
    "numbered-index.csv": (frame(NUMBERS).to_csv(), NUMBERS),
    "named-index.tsv": (frame(NUMBERS).to_csv(sep="\t", index_label="gene"), NUMBERS),
    "no-index.csv": (frame().to_csv(index=False), None),
    "row-numbers-and-ids.csv": (frame(IDS).reset_index().to_csv(), IDS),
    "ids-last.csv": (frame(prefix="dim_").assign(node_id=NUMBERS).to_csv(), NUMBERS),
    "saved-twice.csv": (frame(IDS).reset_index(names="gene").to_csv(index_label="Unnamed: 0"), IDS),
    "word-pieces.csv": (frame(PIECES, "v").to_csv(), PIECES),
    "columns-reversed.csv": (frame(IDS, "emb_").iloc[:, ::-1].to_csv(), IDS),
    "json-lists.csv": (packed(VECTORS.tolist()).to_csv(), IDS),
    "printed-arrays.csv": (packed(VECTORS.astype(float)).to_csv(index=False), IDS),
    "printed-scalars.csv": (packed(map(list, VECTORS)).to_csv(index=False), IDS),
}
WRITERS = {
    "gensim.txt": (lambda path: gensim_save(path, WORDS), WORDS),
    "gensim.bin": (lambda path: gensim_save(path, WORDS, binary=True), WORDS),
    "gensim.bin.gz": (lambda path: gensim_save(path, WORDS, binary=True), WORDS),
    "gensim.txt.gz": (lambda path: gensim_save(path, WORDS, write_header=False), WORDS),
    "utf16.txt": (lambda path: path.write_text(lines(IDS, "\t"), "utf-16"), IDS),
    "savetxt.txt": (lambda path: np.savetxt(path, VECTORS, header="trained today"), None),
    "savetxt.csv": (
        lambda path: np.savetxt(path, np.c_[np.array(NUMBERS, int), VECTORS], delimiter=","),
        NUMBERS,
    ),
    "float64.npy": (lambda path: np.save(path, np.asfortranarray(VECTORS, ">f8")), None),
    "named.npz": (lambda path: np.savez_compressed(path, embeddings=VECTORS, nodes=IDS), IDS),
    "numbers.npz": (lambda path: np.savez(path, ids=np.array(NUMBERS, int), emb=VECTORS), NUMBERS),
    "bytes.npz": (lambda path: np.savez(path, vectors=VECTORS, ids=np.array(IDS, "S")), IDS),
    "index.parquet": (lambda path: frame(IDS, "").rename(columns=str).to_parquet(path), IDS),
    "lists.parquet": (lambda path: packed(VECTORS.tolist()).to_parquet(path), IDS),
    "arrays.parquet": (
        lambda path: pl.DataFrame({"vec": VECTORS, "id": map(int, NUMBERS)}).write_parquet(path),
        NUMBERS,
    ),
}
# These may be something else, or are packed, so only `read_vectors` takes them.
UNCLAIMED = {
    "unnamed.npz": (lambda path: np.savez(path, IDS, VECTORS), IDS),
    "by-id.npz": (lambda path: np.savez(path, **dict(zip(IDS, VECTORS, strict=True))), IDS),
    "targets.npz": (lambda path: np.savez(path, X=VECTORS, label=VECTORS[:, 0]), None),
    "with-ids.npy": (lambda path: np.save(path, np.c_[np.array(NUMBERS, int), VECTORS]), NUMBERS),
    "download.zip": (lambda path: zipped(path, "30 8\n" + lines(WORDS)), WORDS),
    "pandas.xlsx": (lambda path: frame(IDS).to_excel(path), IDS),
    "features.csv": (lambda path: frame(IDS, "f").assign(label="a").to_csv(path), IDS),
    "named-columns.csv": (
        lambda path: frame(IDS).set_axis([*"abcdefgh"], axis=1).to_csv(path),
        IDS,
    ),
}


@pytest.mark.parametrize("name", [*TEXTS, *WRITERS, *UNCLAIMED])
def test_vectors_as_other_tools_save_them(name, write, tmp_path):
    content, ids = (TEXTS | WRITERS | UNCLAIMED)[name]
    write(content, name) if name in TEXTS else content(tmp_path / name)
    named = read_vectors(tmp_path / name)
    assert (named.ids, named.vectors.dtype) == (ids, np.float32)
    np.testing.assert_allclose(named.vectors, VECTORS, rtol=0, atol=1e-7)
    assert named.attributes.keys() <= {"label"} and named.vectors.flags.c_contiguous
    assert is_vector_file(tmp_path / name) == (name not in UNCLAIMED)


def test_printed_arrays_may_span_hundreds_of_lines(write):
    vectors = np.random.default_rng(0).standard_normal((30, 768))
    path = write(packed(vectors).to_csv())
    assert is_vector_file(path)
    np.testing.assert_allclose(read_vectors(path).vectors, vectors, atol=1e-6)


@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_half_precision_is_widened(suffix, tmp_path):
    path, halves = tmp_path / f"a.{suffix}", VECTORS.astype(np.float16)
    np.save(path, halves) if suffix == "npy" else packed(halves).to_parquet(path)
    np.testing.assert_array_equal(read_vectors(path).vectors, halves.astype(np.float32))


@pytest.mark.parametrize(
    ("text", "ids", "vectors"),
    [
        ("a 1 0\nb 0 1\n", ["a", "b"], [[1, 0], [0, 1]]),
        ("a,1,2\nb,3,4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("a 0,5 1,5\nb −2,0 3,0", ["a", "b"], [[0.5, 1.5], [-2, 3]]),
        ("0.0 1.5\n0.0 2.5\n0.0 3.5\n", None, [[0, 1.5], [0, 2.5], [0, 3.5]]),
        ("id,year,x,y\n7,2020,0.5,1.5\n8,2021,2.5,3\n", ["7", "8"], [[0.5, 1.5], [2.5, 3]]),
        ("# id x y\n7 0.5 1.5\n8 2.5 3\n", ["7", "8"], [[0.5, 1.5], [2.5, 3]]),
        ("V1,V2,V3\n7,0.5,1.5\n8,2.5,3\n", ["7", "8"], [[0.5, 1.5], [2.5, 3]]),
        ("7 0.5 1.5 ai\n8 2.5 3 law\n", ["7", "8"], [[0.5, 1.5], [2.5, 3]]),
        ("2 2\nRoute 66 0.5 1\n. . . 2 3\n", ["Route 66", ". . ."], [[0.5, 1], [2, 3]]),
    ],
)
def test_typed_tables(write, text, ids, vectors):
    named = read_vectors(write(text))
    assert (named.ids, named.vectors.tolist()) == (ids, vectors)


@pytest.mark.parametrize("ids", [None, NUMBERS, IDS])
@pytest.mark.parametrize("is_last", [False, True])
def test_an_unnamed_column_of_classes_is_no_dimension(write, ids, is_last):
    table = frame(ids)
    table.insert(8 * is_last, "class", [0, 1, 2] * 10)
    named = read_vectors(write(table.to_csv(header=False, index=bool(ids))))
    assert named.ids == ids and (named.vectors == VECTORS).all()
    assert [list(values[:3]) for values in named.attributes.values()] == [["0", "1", "2"]]
    assert [note.code for note in named.notes] == ["vector-columns"]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("ids", [IDS, NUMBERS])
@pytest.mark.parametrize("rows", [["sum"], ["mean"], ["sum", "mean"]])
def test_a_spreadsheets_totals_are_no_vectors(tmp_path, name, ids, rows):
    table, path = frame(ids, "v"), tmp_path / name
    totals = table.agg(rows).rename({"sum": "Total", "mean": "Average"}).round(2)
    table = pd.concat([table, totals])
    table.to_csv(path) if name == "a.csv" else table.to_excel(path)
    named = read_vectors(path)
    assert named.ids == ids and (named.vectors == VECTORS).all()
    assert [note.code for note in named.notes] == ["total-rows"] and "line 32" in named.notes[0]


def test_the_word_total_keeps_its_vector(write):
    assert read_vectors(write(lines([*WORDS[1:], "total"]))).ids[-1] == "total"


def test_word2vec_with_an_early_fault_is_still_recognised(write):
    assert is_vector_file(write("3 2\na 0.5 1.5\nb nan 1.5\nc 0.5 1.5\n"))


@pytest.mark.parametrize(
    ("vectors", "metadata", "text"),
    [
        ("vecs.tsv", "meta.tsv", "a b\nc\n"),
        ("w_tensor.tsv", "w_metadata.tsv", "word\na b\nc"),
        ("tensors.tsv", "metadata.tsv", "Label\tName\r\nx\ta b\r\nx\tc\r\n"),
    ],
)
def test_the_projectors_pair_opens_by_either_file(write, vectors, metadata, text):
    paths = write("0.5\t-1\n2\t3\n", vectors), write(text, metadata)
    assert [read_vectors(path).ids for path in paths] == [["a b", "c"]] * 2
    write("a\nb\nc\nd\n", metadata)
    with pytest.raises(ReadError, match=f"has 2 vectors, but {metadata} beside it has 4 rows"):
        read_vectors(paths[0])


def test_nodes_only_has_the_labels_and_protects_the_file(tmp_path):
    frame(IDS, "v").assign(label=["a", "b", None] * 10).to_csv(path := tmp_path / "a.csv")
    network = read_vectors(path).nodes_only()
    assert (network.n_edges, network.files) == (0, (path,))
    assert network.summary()["labels"] == {"a": 10, "b": 10}
    assert list(replace(read_vectors(path), ids=None).nodes_only().nodes.ids[:2]) == ["0", "1"]


def test_lines_keep_their_numbers_across_pieces_and_quoted_breaks(write, monkeypatch):
    monkeypatch.setattr("nodeloom.readers.inputs._CHUNK_CHARS", 300)
    ids = [f"two\nlines {row}" for row in range(30)]
    text = frame(ids, "v").to_csv()
    named = read_vectors(write(text))
    assert named.ids == ids and (named.vectors == VECTORS).all()
    with pytest.raises(ReadError, match="line 63: the vector has 1 number"):
        read_vectors(write(text + "\nlast,0.5\n"))


def npy(array, **options):
    np.save(data := io.BytesIO(), array, **options)
    return data.getvalue()


def npz(**arrays):
    np.savez(data := io.BytesIO(), **arrays)
    return data.getvalue()


def records(*rows):
    return b"".join(
        name + b" " + np.array(vector, "<f4").tobytes() + b"\n" for name, vector in rows
    )


REFUSED = [
    ("3 2\na 0.5 1\n\nb 0.5\nc 1 2\n", "line 4: the vector has 1 number, but needs 2"),
    ("3 2\na 0.5 1 2\nb 0.5 1\nc 1 2\n", "line 2: the vector has 3 numbers"),
    ("2 2\n7 0 0.5 1\n8 0.5 1\n", "line 2: the vector has 3 numbers"),
    ("a 0.5\nb 0.5 1\nc 1 2.5\n", "line 1: the vector has 1 number"),
    ("a 0.5 1\nb 0.5 1\nc 1.5 2 3\n", "line 3: the vector has 3 numbers"),
    ("id,v0,v1\na,0.5,1\nb,0.5,1,2\n", "line 3: the vector has 3 numbers"),
    ("id,v0,v1\na,0.5,1,2\nb,0.5,1\nc,1,2\n", "line 2: the vector has 3 numbers"),
    ("id,v0,v1,n\na,0.5,1,2\nb,0.5,2\n", "line 3: the row has 3 cells, but needs 4"),
    ("id,v0,v1\na,0.5,\nb,0.5,1\n", "line 2: a number is missing"),
    ("id,v0,v1\na,0.5,1\nb,,\n", "line 3: a number is missing"),
    ('id,vector\na,"[0.5, 1]"\nb,"[0.5]"\nc,"[1.5, 2]"\n', "line 3: the vector has 1 number"),
    ("2 2\na 0.5 1\nb nan 1\n", 'line 3: "nan" is not a finite number'),
    ("a nan nan\nb 0.5 1\n", 'line 1: "nan" is not a finite number'),
    ("a,0.5,-inf\nb,0.5,1\n", 'line 1: "-inf" is not a finite number'),
    ("a,0.5,1\nb,O.5,1\nc,2,3\n", 'line 2: "O.5" is not a finite number'),
    ("a 0.5 1\nb 1e40 1\n", 'line 2: "1e40" is too large'),
    ("a 0.5 1\nb 1 2\n\na 2 3\n", 'line 4: the id "a" already has a vector in line 1'),
    ("7 0.5 1\n8 1 2\n7 2 3\n", 'line 3: the id "7" already has a vector in line 1'),
    ("id,v0\na,0.5\n,1.5\n", "line 3: the vector has no id"),
    ("3 2\na 0.5 1\nb 0.5 1\n", "line 1: the header announces 3 vectors, but there are 2"),
    ("source,target\na,b\n", "has no vectors"),
    ("source,target,weight\na,b,0.5\nb,c,1.5\n", "looks like a list of edges"),
    ("id_1,id_2\n0,1\n0,2\n", "looks like a list of edges"),
    ("0 1 0.5\n0 2 1.5\n0 3 0.1\n", "looks like a list of edges"),
    ('id,features\na,"(4,[0,2],[0.5,1.5])"\n', "has no vectors"),
    ("id,v0,v1\n", "has no vectors"),
    ("0 8\n", "has no vectors"),
    ("", "has no vectors"),
    (b"2 2\n" + records((b"a", [1, 2]), (b"b", [1, np.inf])), 'row 2: "inf" is not a finite'),
    (b"2 2\n" + records((b"a", [1, 2]), (b"b", [1])), "row 2: the file ends before"),
    (b"2 2\n" + records((b"a", [1, 2, 3]), (b"b", [1, 2])), "near row 1: the records stop"),
    (b"2 2\n" + records((b"a", [1, 2]), (b"a", [1, 2])), 'row 2: the id "a" .* in row 1'),
    (npy(np.array([[1, 2], [3, 1e300]])), 'row 2: "1e\\+300" is too large'),
    (npy(np.ones(3)), r"shape \(3,\)"),
    (npy(VECTORS)[:-9], "cut short"),
    (npy(np.array([[1], [1, 2]], object)), "would need pickle"),
    (npz(vectors=VECTORS, ids=np.array(IDS, object)), "would need pickle"),
    (npz(vectors=VECTORS, ids=IDS[1:]), "30 vectors, but 29 values in ids"),
    (npz(a=VECTORS, b=VECTORS), r"several matrices among its arrays \(a, b\)"),
    (packed([*VECTORS[:29], VECTORS[0, :7]]).to_parquet(), "row 30: the vector has 7 numbers"),
    (packed([None, *VECTORS[1:]]).to_parquet(), "row 1: the vector has 0 numbers"),
    (frame(IDS, "v").shift().to_parquet(), "row 1: a number is missing"),
    (b"PAR1 and nothing more", "damaged Parquet"),
    (pickle.dumps(VECTORS), "is a pickle"),
    (gzip.compress(b"a 0.5 1\n")[:-5], "cut short"),
    ('{"a": [0.5, 1]}', "in no format for vectors"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_broken_vectors_are_refused(write, content, message):
    path = write(content, "a.npz" if content[:2] == b"PK" else "a.vec")
    with pytest.raises(ReadError, match=message):
        read_vectors(path)


@pytest.mark.slow
def test_a_damaged_file_is_read_or_refused_but_never_crashes(write):
    rng, pieces = np.random.default_rng(0), [b"", b"\n", b" ", b",", b'"', b"\t", b"#", b"7", b"\0"]
    samples = [text.encode()[:400] for text, _ in TEXTS.values()]
    samples += [data if isinstance(data, bytes) else data.encode() for data, _ in REFUSED]
    for sample in samples * 3:
        for start in rng.integers(len(sample) + 1, size=3):
            piece = pieces[rng.integers(len(pieces))]
            sample = sample[:start] + piece + sample[start + rng.integers(5) :]
        is_vector_file(path := write(sample, "a.npz" if sample[:2] == b"PK" else "a.vec"))
        with suppress(ReadError):
            named = read_vectors(path)
            assert np.isfinite(named.vectors).all() and named.vectors.size
            assert named.nodes_only().n_nodes == len(named.vectors)


SIGNED = np.random.default_rng(1).standard_normal((30, 30))
PAIRS = [f"{row} {row * row % 7}" for row in range(30)]
OTHER_FILES = {
    "edges": "a,b\nb,c\n",
    "weighted edges": lines(PAIRS, vectors=VECTORS[:, :1]),
    "edges after counts": "30 2\n" + lines(PAIRS, vectors=VECTORS[:, :1]),
    "edges after their count": "30 1\n" + "\n".join(PAIRS),
    "edges with features": lines(PAIRS),
    "named edges with features": lines([f"a{row},b{row}" for row in range(30)], ","),
    "edges with vectors": frame(prefix="emb_").assign(source=IDS, target=NUMBERS).to_csv(),
    "adjacency lists": "0 1 2 3 4 5 6 7 8 9\n1 0 2 3 4 5 6 7 8 9\n",
    "adjacency matrix": pd.DataFrame((SIGNED > 0) * 1.0).to_csv(),
    "signed matrix": pd.DataFrame(SIGNED).to_csv(),
    "correlations": pd.DataFrame(np.corrcoef(SIGNED), IDS, IDS).to_csv(),
    "biadjacency matrix": pd.DataFrame(abs(SIGNED[:, :10]), IDS).to_csv(),
    "coordinates": "id,lat,lon\na,-33.86,151.21\nb,40.71,-74.01\n",
    "features": frame(IDS, "feature_").to_csv(),
    "features and labels": frame(IDS).assign(label="a").to_csv(),
    "matrix.npy": npy(SIGNED),
    "edges.npy": npy(np.ones((30, 2), int)),
    "graph.npz": npz(x=VECTORS, edge_index=np.ones((2, 30), int)),
    "edges.parquet": pl.DataFrame({"a": IDS, "b": IDS, "w": VECTORS[:, 0]}).write_parquet,
    "hyperedges.parquet": pl.DataFrame({"members": [[1, 2, 3], [2, 3, 4]]}).write_parquet,
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_a_networks_files_are_not_taken_for_vectors(name, write, tmp_path):
    content = OTHER_FILES[name]
    content(tmp_path / name) if callable(content) else write(content, name)
    assert not is_vector_file(tmp_path / name)
    assert not is_vector_file(tmp_path) and not is_vector_file(tmp_path / "absent")


def test_a_node_table_is_no_metadata_of_vectors_that_have_ids(write):
    assert is_vector_file(write(lines(IDS, "\t"), "vectors.tsv"))
    assert not is_vector_file(write("id\tlabel\nnode 1\ta\n", "metadata.tsv"))


@pytest.mark.slow
def test_no_public_network_is_taken_for_vectors(shared):
    files = [path for path in shared.rglob("*") if path.is_file()]
    assert files and not list(filter(is_vector_file, files))


@pytest.mark.parametrize("header", ["", "300,12\n", "id," + ",".join(f"v{at}" for at in range(12))])
@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("last_cell", [["NaN"], []], ids=["nan", "short"])
def test_a_fault_in_the_first_rows_is_reported_as_one_of_vectors(write, header, row, last_cell):
    values = np.random.default_rng(1).normal(size=(300, 12)).round(4).astype(str)
    rows = [[f"n{node}", *vector] for node, vector in enumerate(values)]
    rows[row][-1:] = last_cell
    lines = [*header.split(), *map(",".join, rows)]
    path = write("\n".join(lines).replace(",", " "), "vectors.txt")
    assert is_vector_file(path)
    with pytest.raises(ReadError, match=f"line {row + 1 + bool(header)}"):
        read_vectors(path)


def test_a_few_dimensions_under_a_header_of_vectors_are_no_edges(write):
    values = np.random.default_rng(1).normal(size=(50, 3))
    rows = "".join(f"n{node},{x},{y},{z}\n" for node, (x, y, z) in enumerate(values))
    assert is_vector_file(write(f"id,v0,v1,v2\n{rows}"))
