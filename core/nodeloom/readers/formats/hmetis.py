"""hMETIS hypergraphs: a line of counts, and then the members of a hyperedge on each line."""

from dataclasses import replace

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.formats import numbered
from nodeloom.readers.formats.numbered import word
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import HyperedgeRows, NodeRows, RawNetwork


def read_hmetis(file: InputFile, options: ReadOptions) -> RawNetwork:
    rows = numbered.read_words(file)
    if rows.is_empty():
        raise file.truncation_error(None, "it has no line of counts")
    line, words = rows.row(0)
    expected = "the numbers of hyperedges and of nodes, and perhaps a code"
    n_edges, n_nodes, code = numbered.header_counts(file, line, words, (2, 3), expected)
    file.check_node_count(line, n_nodes, len(file.data))
    if code not in (0, 1, 10, 11):
        raise file.error(line, f"the code is {code}", "Write 1, 10 or 11, or leave it out.")
    n_rows = 1 + n_edges + n_nodes * (code >= 10)
    if len(rows) < n_rows:
        symptom = f"it has {len(rows):,} of the {n_rows:,} lines that line {line} promises"
        raise file.truncation_error(rows["line"][-1], symptom)
    if len(rows) > n_rows:
        cause = f"there are more lines than line {line} promises"
        raise file.error(rows["line"][n_rows], cause, "Mend the counts or the code.")

    edges = rows[1 : 1 + n_edges].select(
        "line",
        weight=word(0) if code % 10 else pl.lit(None, pl.String),
        members=pl.col("words").list.slice(code % 10),
    )
    pins = edges.select("line", "members").explode("members").drop_nulls()
    numbered.node_numbers(file, pins, "members", n_nodes)
    # 07 and +7 are node 7.
    members = pl.col("members").list.eval(pl.element().str.strip_chars_start("+0"))
    frame = edges.select("line", numbered.line_weights(file, edges, options), members)
    attributes = rows[1 + n_edges :].select(weight=word(0)) if code >= 10 else pl.DataFrame()
    nodes = NodeRows(file.name, numbered.ids(n_nodes), attributes)
    return RawNetwork(file.name, HyperedgeRows(frame), nodes, tuple(file.notes))


def try_hmetis(file: InputFile, options: ReadOptions) -> RawNetwork | None:
    """Read a file without the hMETIS suffix, but only if its first line's counts are exact."""
    try:
        parsed = read_hmetis(file, options)
    except ReadError:
        return None
    # METIS graphs and adjacency lists may start with counts too, but of nodes and then edges.
    assert parsed.nodes
    if not (parsed.links.keys() == str(len(parsed.nodes.ids))).any():
        return None
    text = "read as hMETIS, since its first line counts its hyperedges and nodes"
    file.add_note("format-guessed", text)
    return replace(parsed, notes=tuple(file.notes))
