"""Hypergraphs in Austin Benson's format, which spreads one data set over several files."""

import re

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.rows import HyperedgeRows, NodeRows, RawNetwork
from nodeloom.readers.tabular.cells import read_cells
from nodeloom.utils.text import count, excerpt

_NAMES = (
    r"(?P<set>.*[-_])?(?P<part>nverts|simplices|times|simplex-labels)\.txt",
    r"(?P<set>.*-)(?P<part>node-labels)\.txt",
    r"(?P<part>node-labels|node-names|label-names|hyperedge-[a-z-]*?(?:labels|names|identities))-(?P<set>.*)\.txt",
)


def benson_part(name: str, all_names: list[str]) -> tuple[str, str] | None:
    """Return a file's data set and its role in it, if it belongs to such a set."""
    for form, pattern in enumerate(_NAMES):
        if found := re.fullmatch(pattern, name.lower()):
            data_set, part = found["set"] or "", found["part"]
            main = f"hyperedges-{data_set}.txt" if form == 2 else f"{data_set}nverts.txt"
            if main in map(str.lower, all_names) or part in ("nverts", "simplices"):
                return data_set, "numbered names" if form == 1 else part
    return None


def read_simplices(parts: dict[str, InputFile]) -> RawNetwork:
    """Split the flat list of ids in `simplices` by the hyperedge sizes in `nverts`."""
    for present, absent in (("nverts", "simplices"), ("simplices", "nverts")):
        if absent not in parts:
            name = parts[present].name
            raise ReadError(f"{name} needs {name.replace(present, absent)}. Open the two together.")
    sizes, ids = (_numbers(parts[name]) for name in ("nverts", "simplices"))
    lengths = sizes["cells"].cast(pl.Int64, strict=False)
    lengths = lengths.fill_null(len(ids) + 1).clip(0, len(ids) + 1)
    if lengths.sum() != len(ids):
        raise ReadError(
            f"The sizes in {parts['nverts'].name} do not add up to the {count(len(ids), 'id')} in "
            f"{parts['simplices'].name}. One is cut short, or belongs to another set."
        )
    ids = ids.with_columns(line=np.repeat(sizes["line"].to_numpy(), lengths.to_numpy()))
    rows = ids.group_by("line", maintain_order=True).agg(members="cells")
    if "times" in parts:
        times = _lines(parts["times"]).cast(pl.Float64, strict=False)
        if not len(times) == len(sizes) == times.is_finite().sum():
            raise ReadError(
                f"{parts['times'].name} does not hold a number for each of the "
                f"{count(len(sizes), 'hyperedge')}. Mend it, or open the other files without it."
            )
        rows = rows.join(sizes.select("line", time=times), "line", "left", maintain_order="left")
    return RawNetwork(parts["nverts"].name, HyperedgeRows(rows.with_columns(weight=1.0)))


def read_node_parts(parts: dict[str, InputFile], used: pl.Series) -> list[NodeRows]:
    """Read the names and classes of nodes. `used` are the ids that the hyperedges hold."""
    tables = []
    if file := parts.get("numbered names"):
        rows = _lines(file).str.extract_groups(r"^(\d+)[\s,;]+(.*)").struct.unnest().drop_nulls()
        tables.append(NodeRows(file.name, rows["1"], rows.select(name="2")))
    for part, attribute in (("node-names", "name"), ("node-labels", "label")):
        if (file := parts.get(part)) is None:
            continue
        values = _lines(file)
        largest = used.cast(pl.Int64, strict=False).drop_nulls().to_numpy().max(initial=0)
        # An empty line is a node without a value, unless the other lines already cover all nodes.
        values = values.drop_nulls() if values.count() >= largest else values
        rows = values.to_frame(attribute).with_row_index("id", 1).cast(pl.String)
        if attribute == "label":
            rows = rows.with_columns(pl.col("label").str.extract_all(r"[^,;\s]+")).explode("label")
            if "label-names" in parts:
                names = dict(enumerate(_lines(parts["label-names"]).drop_nulls(), 1))
                rows = rows.with_columns(pl.col("label").replace({str(k): names[k] for k in names}))
        label = attribute if attribute == "label" else None
        tables.append(NodeRows(file.name, rows["id"], rows.drop("id"), label))
    return tables


def _lines(file: InputFile) -> pl.Series:
    return pl.Series(file.text().rstrip().split("\n")).str.strip_chars().replace("", None)


def _numbers(file: InputFile) -> pl.DataFrame:
    cells = read_cells(file).rows.explode("cells").drop_nulls()
    if len(bad := cells.filter(~pl.col("cells").str.contains(r"^\d+$"))):
        line, text = bad.row(0)
        raise file.error(line, f"{excerpt(text)} is no whole number", "Mend it.")
    return cells
