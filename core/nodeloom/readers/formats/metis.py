"""The formats of graph algorithm benchmarks: METIS and DIMACS."""

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.checks import NoGraphError
from nodeloom.readers.formats import numbered
from nodeloom.readers.formats.numbered import WORDS, node_numbers, word
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import EdgeRows, NodeRows, RawNetwork
from nodeloom.utils.text import excerpt

_ENDS = ("end0", "end1")


def read_metis(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read a line of counts, and then each node's neighbours on a line, which may be blank."""
    rows = numbered.read_lines(file, keep="^[^%]|^$").select("line", words=WORDS)
    is_filled = rows["words"].list.len() > 0
    if not is_filled.any():
        raise file.truncation_error(None, "it has no line of counts")
    first, last = is_filled.arg_true()[[0, -1]]
    line, words = rows.row(first)
    expected = "the numbers of nodes and of edges, and perhaps a code"
    n_nodes, n_edges, code, n_weights = numbered.header_counts(
        file, line, words, (2, 3, 4), expected
    )
    file.check_node_count(line, n_nodes, len(file.data))
    if code not in (0, 1, 10, 11, 100, 101, 110, 111):
        raise file.error(line, f"the code is {code}", "Write up to three digits, each 0 or 1.")
    if last - first > n_nodes:
        cause = f"there are more lines than the {n_nodes:,} nodes of line {line}"
        raise file.error(rows["line"][first + n_nodes + 1], cause, "Mend the counts.")

    # The code's digits say whether there are node sizes, node weights and edge weights.
    n_values = code // 100 + (code // 10 % 10 and max(n_weights, 1))
    rows = rows[first + 1 : last + 1].with_row_index("end0", 1)
    entries = _neighbours(file, rows, n_values, n_nodes, has_weights=code % 10 == 1)
    # Writers count a loop once, twice or not at all.
    n_loops = int((entries["end0"] == entries["end1"]).sum())
    if not len(entries) - n_loops <= 2 * n_edges <= len(entries) + n_loops:
        cause = f"{n_edges:,} edges need twice as many neighbours, and there are {len(entries):,}"
        raise file.error(
            line, cause, "Mend the counts, or fetch the file again if it is cut short."
        )
    entries = entries.with_columns(numbered.line_weights(file, entries, options), one_way=False)
    edges = entries if options.directed else numbered.without_mirrors(entries)

    names = ["size"] * (code >= 100) + ["weight"] + [f"weight {at}" for at in range(2, 12)]
    values = {name: word(at) for at, name in enumerate(names[:n_values])}
    attributes = [
        column.extend_constant(None, n_nodes - len(rows)) for column in rows.select(**values)
    ]
    nodes = NodeRows(file.name, numbered.ids(n_nodes), pl.DataFrame(attributes))
    links = EdgeRows(edges.with_columns(pl.col(_ENDS).cast(pl.String)))
    return RawNetwork(file.name, links, nodes, tuple(file.notes))


def _neighbours(
    file: InputFile, rows: pl.DataFrame, n_values: int, n_nodes: int, has_weights: bool
) -> pl.DataFrame:
    """Return a row for each neighbour. They follow `n_values` words about the node itself."""
    listed = rows.with_columns(pl.col("words").list.slice(min(n_values, len(file.data))))
    sizes = listed["words"].list.len()
    if has_weights and (odd := sizes % 2 == 1).any():
        raise file.error(rows["line"].filter(odd)[0], "the last neighbour has no weight")
    cells = listed.filter(sizes > 0).explode("words")
    weights = cells["words"][1::2] if has_weights else pl.lit(None, pl.String)
    cells = cells.gather_every(1 + has_weights)
    neighbours = node_numbers(file, cells, "words", n_nodes)
    return cells.select("line", pl.col("end0").cast(pl.Int64), end1=neighbours, weight=weights)


def try_metis(file: InputFile, options: ReadOptions) -> RawNetwork | None:
    """Read a file that is not named as METIS, if its counts are exact and its lists symmetric."""
    try:
        both_ways = read_metis(file, ReadOptions(directed=True, weighted=False)).links.frame
    except ReadError:
        return None
    pairs = both_ways.select(_ENDS)
    if pairs.is_empty() or len(pairs.join(pairs.select(end0="end1", end1="end0"), _ENDS, "anti")):
        return None
    file.add_note(
        "format-guessed", "read as METIS, since its first line counts its nodes and edges"
    )
    return read_metis(file, options)


def read_dimacs(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read the line `p PROBLEM NODES EDGES`, and then edges (`e`), arcs (`a`) and nodes (`n`)."""
    rows = numbered.read_lines(file, keep="^[^c%#]").select("line", words=WORDS)
    if rows.is_empty() or rows.row(0)[1][0] != "p":
        raise file.error(None, "there is no line such as p edge 34 78 before the edges")
    line, (_, problem, *words) = rows.row(0)
    if "cnf" in problem or problem == "hs":
        raise NoGraphError(f"{file.name} is a DIMACS formula or set system. Open a graph instead.")
    expected = "the numbers of nodes and of edges"
    n_nodes, n_edges = numbered.header_counts(file, line, words, (2,), expected)
    file.check_node_count(line, n_nodes, len(file.data))

    # The PACE challenges write an edge without its letter.
    is_bare = word(0).str.contains(r"^\d")
    rows = rows[1:].with_columns(
        kind=pl.when(is_bare).then(pl.lit("e")).otherwise(word(0)),
        words=pl.col("words").list.slice((~is_bare).cast(pl.Int8)),
    )
    if len(unknown := rows.filter(~pl.col("kind").is_in(list("aendvx")))):
        raise file.error(unknown["line"][0], f"no line starts with {excerpt(unknown['kind'][0])}")
    # The arcs of a minimum-cost flow have a lower bound, a capacity and a cost.
    weight = word(3 if problem == "min" else 2)
    edges = rows.filter(pl.col("kind").is_in(["a", "e"])).select(
        "line", end0=word(0), end1=word(1), weight=weight, one_way=pl.col("kind") == "a"
    )
    # Some collections count each edge in both directions, and list it in one.
    if len(edges) < n_edges != 2 * len(edges):
        raise file.truncation_error(None, f"it has {len(edges):,} of its {n_edges:,} edges")
    if problem == "min" and options.weighted:
        file.add_note("weight-column", "the weights are the capacities, and the costs are left out")
    edges = edges.with_columns(
        *(node_numbers(file, edges, end, n_nodes).cast(pl.String) for end in _ENDS),
        numbered.line_weights(file, edges, options),
    )
    nodes = NodeRows(file.name, numbered.ids(n_nodes), pl.DataFrame())
    return RawNetwork(file.name, EdgeRows(edges), nodes, tuple(file.notes))
