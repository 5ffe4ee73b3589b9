"""CSV and TSV: `id`, `type` where there are types, `v0`, `v1`, ..., then the attributes."""

from collections.abc import Iterator

import polars as pl

from nodeloom.exporters.blocks import lines, write_blocks
from nodeloom.exporters.columns import vector_names
from nodeloom.exporters.job import Job
from nodeloom.exporters.names import Rule


def _runs_as_formula(texts: pl.Series) -> pl.Series:
    """Mark `=SUM(A1)`, `-2+3` and `@SUM(A1)`, but not `-1` or `@handle`."""
    number = texts.str.contains(r"^\s*[-+][\d.,]+([eE][-+]?\d+)?$")
    return texts.str.contains(r"^\s*(=|[-+][\s\S]|@[\s\S]*[(|!])") & ~number


FORMULAS = Rule(
    _runs_as_formula, lambda texts: "'" + texts, "that a spreadsheet would run as a formula"
)


def write_csv(job: Job, separator: str = ",") -> Iterator[float]:
    columns, _ = job.names.mend_table(job.columns(vector_names(job.dim)), FORMULAS)
    header = [*columns.keys, *vector_names(job.dim), *columns.attributes]

    def block(rows: slice) -> bytes:
        return lines(columns[rows].table(job.vectors[rows]).values(), separator, "necessary")

    job.files[0].write(lines((pl.Series([name]) for name in header), separator, "necessary"))
    yield from write_blocks(job.files[0].write, block, len(job.vectors), len(header))


def write_tsv(job: Job) -> Iterator[float]:
    return write_csv(job, "\t")
