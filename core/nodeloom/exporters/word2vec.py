"""word2vec: a line `count dim`, then each name, a space and its vector, as text or as float32."""

from collections.abc import Callable, Iterator

import polars as pl

from nodeloom.arrays import Floats
from nodeloom.exporters.blocks import joined, lines, write_blocks
from nodeloom.exporters.columns import Columns, key_columns
from nodeloom.exporters.job import Job
from nodeloom.exporters.names import forbidding

# The format has no quoting, and its readers differ in what they take for a space.
_SPACES = forbidding(r"[\s\x00-\x1f]|^$", "that word2vec cannot hold")


def write_text(job: Job) -> Iterator[float]:
    return _write(job, lambda names, vectors: lines([names, joined(vectors, " ")]))


def write_binary(job: Job) -> Iterator[float]:
    def records(names: pl.Series, vectors: Floats) -> bytes:
        rows = zip(names.cast(pl.Binary), vectors.astype("<f4", copy=False), strict=True)
        return b"".join([b"%b %b\n" % (name, vector.tobytes()) for name, vector in rows])

    return _write(job, records)


def _write(job: Job, encode: Callable[[pl.Series, Floats], bytes]) -> Iterator[float]:
    columns = Columns(key_columns(job.network.nodes), {})
    names = job.names.tell_apart(job.names.mend([columns.node_names()], _SPACES)[0], columns)
    job.files[0].write(f"{len(names)} {job.dim}\n".encode())
    yield from write_blocks(
        job.files[0].write, lambda rows: encode(names[rows], job.vectors[rows]), len(names), job.dim
    )
