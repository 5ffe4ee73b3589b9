"""The TensorBoard Projector's pair of TSV files, vectors and metadata, matched by row order."""

from collections.abc import Iterator
from dataclasses import replace

from nodeloom.exporters.blocks import glued, joined, lines, write_blocks
from nodeloom.exporters.job import Job
from nodeloom.exporters.names import forbidding

# There is no quoting. A blank line is skipped, and shifts every later label; to a browser, a byte
# order mark is blank too, and is dropped at the start of a file.
_BREAKS = forbidding(r"[\t\r\n]|^[\s\ufeff]*$|^\ufeff", "that the Projector cannot hold")


def write_pair(job: Job) -> Iterator[float]:
    columns = job.columns(())
    # The Projector takes an empty cell for a missing value, so it needs no replacement.
    attributes = {name: each.replace("", None) for name, each in columns.attributes.items()}
    columns, _ = job.names.mend_table(replace(columns, attributes=attributes), _BREAKS)
    header = list(columns.around({}))
    padding = "\t0" * (job.dim == 1)
    if padding:
        job.notes.append("The Projector needs two dimensions, so a second one of zeros was added.")

    def block(rows: slice) -> list[bytes]:
        vectors = glued(joined(job.vectors[rows], "\t"), padding)
        return [lines([vectors]), lines(columns[rows].around({}).values(), "\t")]

    def write(parts: list[bytes]) -> None:
        for file, part in zip(job.files, parts, strict=True):
            file.write(part)

    # The first line is read as a header exactly when it has a tab.
    if len(header) > 1:
        job.files[1].write("\t".join(header).encode() + b"\n")
    yield from write_blocks(write, block, len(job.vectors), job.dim + len(header))
