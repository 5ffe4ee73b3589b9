from pathlib import Path

import numpy as np
import pytest

from exported import embedding_of
from nodeloom.errors import ReadError
from nodeloom.network.links import Edges
from nodeloom.readers.vectors.named import NamedVectors, match_vectors


def network_of(ids, types=None):
    return embedding_of(ids, types).network


def rows_for(network, ids, types=None, n_rows=None):
    """Return the row of the file that each node gets, or -1, and the notes by their codes."""
    vectors = np.arange(1, (n_rows or len(ids)) + 1, dtype=np.float32)[:, None]
    categories = types and network_of(ids, types).nodes.types
    matched = match_vectors(NamedVectors(ids, vectors, categories), network)
    assert (matched.found == matched.vectors.any(axis=1)).all()
    return (matched.vectors[:, 0] - 1).tolist(), {note.code: note for note in matched.notes}


def test_unmatched_ids_are_counted_and_named():
    rows, notes = rows_for(network_of([*"abcdefghi"]), ["x", "c", "a"])
    assert rows == [2, -1, 1, *[-1] * 6]
    assert (
        '7 nodes of the network ("b", "d", "e", "f", "g", ...).' in notes["nodes-without-vectors"]
    )
    assert '1 id that the network lacks ("x").' in notes["vectors-without-nodes"]
    with pytest.raises(ReadError, match=r'no id \("x"\) is that of a node \("a"\)'):
        rows_for(network_of(["a"]), ["x"])


@pytest.mark.parametrize(("ids", "nodes"), [("0123", "4321"), ("1234", "2013")])
def test_a_file_that_counts_from_another_number_is_refused(ids, nodes):
    named = NamedVectors([*ids], np.ones((4, 2), np.float32), path=Path("a.csv"))
    with pytest.raises(ReadError, match=f"a.csv numbers its ids from {ids[0]}, but the network"):
        match_vectors(named, network_of([*nodes]))
    assert match_vectors(named, network_of([*"1239"])).found.sum() == 3


def test_other_spellings_match_only_where_they_are_unambiguous():
    network = network_of(["Red Oak", "7", "008", "é", "a b", "a_b", "1", "01"])
    rows, notes = rows_for(network, ["Red_Oak", "7.0", "8", "e\u0301", "a_b", "001"])
    assert rows == [0, 1, 2, 3, -1, 4, -1, -1]
    assert '4 ids in another spelling, such as "Red_Oak" to "Red Oak"' in notes["ids-respelled"]


def test_typed_nodes_match_by_type_or_by_an_id_that_only_one_has():
    network = network_of(["1", "1", "a b", "2"], ["user", "item", "item", "user"])
    assert rows_for(network, ["item:1", "item:a_b", "user:1"])[0] == [2, 0, 1, -1]
    assert rows_for(network, ["1", "2"])[0] == [-1, -1, -1, 1]
    assert rows_for(network, ["1", "2"], ["item", "item"])[0] == [-1, 0, -1, -1]
    assert rows_for(network_of(["2", "user:1"]), ["1", "2"], ["user", "item"])[0] == [1, 0]


@pytest.mark.parametrize(
    ("ids", "n_rows", "rows"),
    [("bca", 3, [0, 1, 2]), ("201", 3, [2, 0, 1]), ("312", 3, [2, 0, 1]), ("30", 4, [3, 0])],
)
def test_rows_without_ids_go_by_number_or_else_by_order(ids, n_rows, rows):
    found, notes = rows_for(network_of([*ids]), None, n_rows=n_rows)
    assert found == rows and "vectors-without-ids" in notes
    with pytest.raises(ReadError, match="has 9 vectors and no ids, but the network has"):
        rows_for(network_of([*ids]), None, n_rows=9)


def test_the_edges_show_whether_rows_follow_numeric_ids_or_the_node_order():
    ids, nodes = np.random.default_rng(0).permutation(100), np.arange(100, dtype=np.int32)
    path = Edges(nodes[:-1], nodes[1:], np.ones(99))
    network = embedding_of(list(map(str, ids)), links=path).network
    in_order = nodes.astype(np.float32)[:, None]
    for vectors in (in_order, in_order[np.argsort(ids)]):
        assert (match_vectors(NamedVectors(None, vectors), network).vectors == in_order).all()
