"""UCINET's DL: a header of keywords and labels, and then matrices, edges or lists of neighbours."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from nodeloom.readers.formats import numbered
from nodeloom.readers.formats.numbered import word
from nodeloom.readers.formats.weights import without_unknown_cells
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import EdgeRows, NodeRows, RawNetwork
from nodeloom.utils.text import excerpt

_WORD = r""""[^"\n]*"|'[^'\n]*'|[^\s,]+"""
_PHRASE = re.compile(
    r"""(?ix)(?<![^\s,])(?:
        (?P<count>n[rcm]?)(?:\s*=\s*|[ \t]+)(?P<number>\d{1,18})\b
        |format[\s=]+(?P<format>\w+)
        |diag(?:onal)?[\s=]+(?P<diagonal>absent|present|no|yes)\b
        |(?:(?P<axis>row|col|matrix|level)(?:umn)?\s+)?labels
            (?:[\s:=]+(?P<embedded>embedded)\b\s*:?|\s*:)
    )"""
)
_SHORT_FORMATS = {"fm": "fullmatrix", "lh": "lowerhalf", "uh": "upperhalf"}
_SHORT_FORMATS |= {
    f"{kind[0]}l{mode}": f"{kind}list{mode}" for kind in ("edge", "node") for mode in "12"
}
_AXES = ("row", "col")
_ENDS = ("end0", "end1")


@dataclass
class _Header:
    """`labels` and `embedded` are by axis: "row", "col" or "matrix"."""

    counts: dict[str, int] = field(default_factory=dict)
    format: str = "fullmatrix"
    has_diagonal: bool = True
    labels: dict[str, list[str]] = field(default_factory=dict)
    embedded: set[str] = field(default_factory=set)

    def size(self, axis: str) -> int:
        return self.counts.get(f"n{axis[0]}", self.counts.get("n", 0))

    @property
    def is_bipartite(self) -> bool:
        rows, columns = (set(map(str.lower, self.labels.get(axis, ()))) for axis in _AXES)
        differ = bool(rows and columns and rows != columns)
        return differ or self.size("row") != self.size("col") or self.format.endswith("2")


def read_dl(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Several matrices are relations. DL declares no direction."""
    lines = numbered.read_lines(file, keep=".")
    starts = lines["text"].str.contains(r"(?i)(^|[\s,])data\s*:").arg_true()
    if starts.is_empty():
        raise file.truncation_error(None, "it has no line data:")
    lines, above = lines[starts[0] :], lines["text"][: starts[0]]
    before, after = re.split(r"(?i)data\s*:", lines["text"][0], maxsplit=1)
    header = _read_header(file, "\n".join([*above, before]))
    words = lines["text"].scatter(0, after).str.extract_all(_WORD)
    rows = lines.select("line", words=words.list.eval(_unquoted(pl.element())))
    rows = rows.filter(pl.col("words").list.len() > 0)

    read = _lists if "list" in header.format else _matrices
    edges = read(file, header, rows)
    edges = edges.with_columns(numbered.line_weights(file, edges, options), one_way=None)
    # A list may give a pair the value 0, which like a cell of 0 means that there is no tie.
    edges = edges.filter(edges["raw"].cast(pl.Float64, strict=False).ne_missing(0)).drop("raw")
    if not header.is_bipartite:
        edges = _with_direction(file, edges, header.format.endswith("half"), options.directed)
    titles = dict(enumerate(header.labels.get("matrix", ()), 1))
    relation = pl.col("relation").cast(pl.String).replace({str(at): titles[at] for at in titles})
    edges = (
        edges.with_columns(relation) if header.counts.get("nm", 1) > 1 else edges.drop("relation")
    )

    row_ids, column_ids = (_ids(file, header, axis) for axis in _AXES)
    ends = {"end0": row_ids.gather(edges["end0"] - 1), "end1": column_ids.gather(edges["end1"] - 1)}
    links = EdgeRows(edges.with_columns(**ends).cast({"one_way": pl.Boolean}))
    nodes = NodeRows(file.name, row_ids, pl.DataFrame())
    if header.is_bipartite:
        types = pl.Series(["row"] * len(row_ids) + ["column"] * len(column_ids))
        nodes = NodeRows(file.name, pl.concat([row_ids, column_ids]), types.to_frame("type"))
        links = links.with_types("row", "column")
    return RawNetwork(file.name, links, nodes, tuple(file.notes))


def _with_direction(
    file: InputFile, edges: pl.DataFrame, is_triangle: bool, directed: bool | None
) -> pl.DataFrame:
    if is_triangle or directed:
        return numbered.with_mirrors(edges) if is_triangle and directed else edges
    kept = numbered.without_mirrors(edges)
    if directed is None and len(kept) == len(edges):
        text = "its ties are not symmetric. Open it as directed to keep their direction"
        file.add_note("asymmetric-matrix", text)
    return kept


def _unquoted(words: pl.Expr) -> pl.Expr:
    return words.str.replace(r"""^"(.*)"$|^'(.*)'$""", "$1$2")


def _read_header(file: InputFile, text: str) -> _Header:
    header, phrases = _Header(), list(_PHRASE.finditer(text))
    for phrase, stop in zip(phrases, [*map(re.Match.start, phrases[1:]), None], strict=False):
        axes = [phrase["axis"].lower().replace("level", "matrix")] if phrase["axis"] else _AXES
        if phrase["count"]:
            header.counts[phrase["count"].lower()] = int(phrase["number"])
        elif name := (phrase["format"] or "").lower():
            header.format = _SHORT_FORMATS.get(name, name)
        elif phrase["diagonal"]:
            header.has_diagonal = phrase["diagonal"].lower() in ("present", "yes")
        elif phrase["embedded"]:
            header.embedded.update(axes)
        else:
            words = pl.lit(text[phrase.end() : stop]).str.extract_all(_WORD).explode().drop_nulls()
            labels = pl.select(_unquoted(words)).to_series().to_list()
            header.labels |= {axis: list(labels) for axis in axes}
    if not re.fullmatch("fullmatrix|(lower|upper)half|(edge|node)list[12]?", header.format):
        cause = f"Nodeloom does not read the DL format {excerpt(header.format)}"
        raise file.error(None, cause, "Export it from UCINET as a full matrix or as edgelist1.")
    if not (header.size("row") and header.size("col")):
        raise file.error(None, "the number of nodes is missing", "Give n=, or nr= and nc=.")
    n_nodes = header.size("row") + header.size("col")
    file.check_node_count(None, n_nodes * header.counts.get("nm", 1), len(file.data))
    for axis in _AXES:
        if len(header.labels.get(axis, ())) > header.size(axis):
            cause = f"there are more than {header.size(axis):,} labels"
            raise file.error(None, cause, "Put labels with spaces in double quotes.")
    return header


def _lists(file: InputFile, header: _Header, rows: pl.DataFrame) -> pl.DataFrame:
    """Read edges or lists of neighbours. A line `!` ends a matrix."""
    is_break = word(0) == "!"
    rows = rows.with_columns(relation=is_break.cum_sum() + 1, end0=word(0)).filter(~is_break)
    if header.format.startswith("edge"):
        if len(long := rows.filter(pl.col("words").list.len() > 3)):
            advice = "Put labels with spaces in double quotes."
            raise file.error(long["line"][0], "there is more than two nodes and a value", advice)
        rows = rows.with_columns(end1=word(1), weight=word(2))
    else:
        rest = pl.col("words").list.slice(1)
        rows = rows.with_columns(end1=rest, weight=pl.lit(None, pl.String)).explode("end1")
    # A line with one node lists no tie, but may introduce a label.
    shared = not header.is_bipartite
    for axis, end in zip(_AXES, _ENDS, strict=True):
        if axis in header.embedded:
            seen = rows.select(pl.concat_list(_ENDS if shared else end).explode()).to_series()
            _add_labels(file, header, _AXES if shared else (axis,), seen.drop_nulls())
    rows = rows.drop_nulls("end1")
    for axis, end in zip(_AXES, _ENDS, strict=True):
        if axis in header.embedded:
            numbers = {label.lower(): at for at, label in enumerate(header.labels[axis], 1)}
            ends = rows[end].str.to_lowercase().replace_strict(numbers, return_dtype=pl.Int64)
        else:
            ends = numbered.node_numbers(file, rows, end, header.size(axis))
        rows = rows.with_columns(ends)
    return rows.select("line", *_ENDS, "weight", "relation", raw="weight")


def _add_labels(file: InputFile, header: _Header, axes: tuple[str, ...], seen: pl.Series) -> None:
    """Add embedded labels in order of appearance. UCINET ignores their case."""
    labels = pl.concat([pl.Series(header.labels.get(axes[0], []), dtype=pl.String), seen])
    labels = labels.filter(labels.str.to_lowercase().is_first_distinct())
    if len(labels) > header.size(axes[0]):
        cause = f"the data has {len(labels):,} labels for {header.size(axes[0]):,} nodes"
        raise file.error(None, cause, "Mend the count, or put labels with spaces in double quotes.")
    header.labels |= {axis: labels.to_list() for axis in axes}


def _matrices(file: InputFile, header: _Header, rows: pl.DataFrame) -> pl.DataFrame:
    """Read whole or half matrices, whose rows may be wrapped over several lines."""
    cells = rows.explode("words").filter(pl.col("words") != "!")
    n_rows, n_columns, n_matrices = (
        header.size("row"),
        header.size("col"),
        header.counts.get("nm", 1),
    )
    if n_rows * (n_columns - 1) > 2 * len(cells):
        raise file.truncation_error(None, f"it has only {len(cells):,} values")
    i, j = np.ogrid[:n_rows, :n_columns]
    is_given = {"lowerhalf": j <= i, "upperhalf": j >= i}.get(header.format, j >= -i)
    is_given &= header.has_diagonal | (i != j)
    # Embedded labels are a row 0 and a column 0, and so the nodes count from 1.
    grid = np.pad(is_given, (1, 0))
    grid[1:, 0], grid[0, 1:] = (axis in header.embedded for axis in _AXES)
    if len(cells) != (n_cells := int(grid.sum())) * n_matrices:
        cause = f"there are {len(cells):,} values, and the header asks for {n_cells * n_matrices:,}"
        raise file.error(
            None, cause, "Mend the header, or fetch the file again if it is cut short."
        )
    end0, end1 = (np.tile(axis, n_matrices) for axis in np.nonzero(grid))
    relation = np.arange(len(cells)) // n_cells + 1
    cells = cells.select(
        "line", end0=end0, end1=end1, weight="words", relation=relation, raw="words"
    )
    for axis, other in (("row", "end1"), ("col", "end0")):
        if axis in header.embedded:
            header.labels[axis] = cells.filter(pl.col(other) == 0, relation=1)["raw"].to_list()
    cells = cells.filter(pl.col("end0") > 0, pl.col("end1") > 0, pl.col("raw") != "0")
    cells = without_unknown_cells(file, cells)
    if header.is_bipartite or not {*_AXES} <= header.labels.keys():
        return cells
    # The columns may name the same nodes in another order.
    row_labels, column_labels = ([*map(str.lower, header.labels[axis])] for axis in _AXES)
    if row_labels == column_labels:
        return cells
    numbers = {label: at for at, label in enumerate(row_labels, 1)}
    order = {at: numbers[label] for at, label in enumerate(column_labels, 1)}
    return cells.with_columns(pl.col("end1").replace(order))


def _ids(file: InputFile, header: _Header, axis: str) -> pl.Series:
    """Return the labels, and the numbers of the nodes that have none."""
    labels = header.labels.get(axis, [])
    if not header.is_bipartite:
        labels = header.labels.get("row") or header.labels.get("col", [])
    numbers = numbered.ids(header.size(axis))[len(labels) :]
    ids = pl.concat([pl.Series("id", labels, pl.String), numbers])
    # Equal labels must not merge two nodes.
    return ids.zip_with(ids.is_first_distinct(), ids + " #" + numbered.ids(len(ids)))
