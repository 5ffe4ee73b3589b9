"""LINE's sampling tables for each bucket, which together draw what `pair_tables` draws.

Two things differ. A pair's negatives come from its target's partition. And a walk cannot leave its
bucket, so a node with few neighbours has a fixed sample of its second hops, drawn beforehand.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from nodeloom.distributed.buckets import Bucket, BucketFiles, concatenate
from nodeloom.distributed.plan import Plan
from nodeloom.distributed.schedule import Pair
from nodeloom.distributed.team import Team
from nodeloom.models.skipgram.sampling import NOISE_POWER, PairTables
from nodeloom.training.alias import UNIFORM_TABLE, AliasTable, alias_table
from nodeloom.utils.arrays import Offsets, Weights

# The least number of second hops that stand for all of a node's.
_N_HOPS = 16


@dataclass(frozen=True)
class BlockMatrix:
    """A `Graph`'s `undirected` matrix if `symmetric`, or else its `arcs`, a block at a time."""

    plan: Plan
    folder: Path
    symmetric: bool

    def block(self, a: int, b: int) -> csr_array:
        """Read the rows of partition `a` and the columns of `b`."""
        files, shape = self.plan.edge_files(self.folder), (self.plan.size, self.plan.size)

        def matrix(edges: Bucket) -> csr_array:
            return csr_array((edges.weights, (edges.sources, edges.targets)), shape)

        if self.plan.directed and not self.symmetric:
            return matrix(files.read(a, b))
        forward, back = files.read(a, b), files.read(b, a)
        back = back._replace(sources=back.targets, targets=back.sources)
        if self.plan.directed:
            return matrix(forward).maximum(matrix(back))
        if a == b:
            back = back.subset(back.sources != back.targets)
        return matrix(concatenate([forward, back]))


class BucketTables(NamedTuple):
    """`share` is the bucket's fraction of all samples."""

    tables: PairTables
    share: float


def bucket_tables(
    team: Team, matrix: BlockMatrix, buckets: Iterable[Pair], expand_below: int, seed: int
) -> dict[Pair, BucketTables]:
    """Build the tables of this worker's `buckets`, but for the empty ones. Collective."""
    plan = matrix.plan
    in_degrees = np.zeros((plan.n_partitions, plan.size))
    n_neighbours = np.zeros(in_degrees.shape, np.int32)
    blocks: dict[Pair, csr_array] = {}

    def read() -> None:
        for a, b in buckets:
            blocks[a, b] = block = matrix.block(a, b)
            in_degrees[b] += block.sum(axis=0)
            n_neighbours[a] += np.diff(block.indptr)

    team.each(read)
    team.sum(in_degrees)
    team.sum(n_neighbours)
    # How many second hops each of a node's arcs gets.
    repeats = (
        -(-_N_HOPS // n_neighbours.clip(1)) * (n_neighbours > 0) * (n_neighbours < expand_below)
    )
    folder = matrix.folder / f"hops-{'undirected' if matrix.symmetric else 'arcs'}"
    hops = [BucketFiles(folder / str(rank), plan.n_partitions, True) for rank in range(team.size)]
    if repeats.any():
        home, rng = (2 * team.rank, 2 * team.rank + 1), np.random.default_rng([seed, team.rank])
        for via in home:
            team.each(partial(_write_hops, matrix, via, repeats, hops[team.rank], rng))

    def build() -> dict[Pair, BucketTables]:
        built, noise = {}, dict[int, AliasTable]()
        for a, b in list(blocks):
            expansion = [files.read(a, b) for files in hops]
            offsets, arcs = _expanded(blocks.pop((a, b)), repeats[a] > 0, expansion)
            if len(arcs.weights):
                noise[b] = noise.get(b) or alias_table(in_degrees[b] ** NOISE_POWER)
                tables = _pair_tables(offsets, arcs, noise[b])
                built[a, b] = BucketTables(tables, float(arcs.weights.sum()))
        return built

    built = team.each(build)
    (total,) = team.sum(np.array([sum(weight for _, weight in built.values())], np.float64))
    return {key: BucketTables(tables, weight / total) for key, (tables, weight) in built.items()}


def _write_hops(
    matrix: BlockMatrix,
    via: int,
    repeats: NDArray[np.int32],
    files: BucketFiles,
    rng: np.random.Generator,
) -> None:
    """Write what replaces the arcs from expanding nodes to the partition `via`.

    Each arc is repeated, and each repeat is paired with a second hop of the same weight. A row of
    equal weights thus stays one, and needs no alias table.
    """
    size, partitions = matrix.plan.size, range(matrix.plan.n_partitions)
    onward = hstack([matrix.block(via, b) for b in partitions], format="csr")
    offsets, degrees = onward.indptr, np.diff(onward.indptr)
    # Each row adds up to 1, so that a light row keeps its precision in the running sum.
    bounds = np.r_[0, np.cumsum(onward.data / onward.sum(axis=1).repeat(degrees))]
    for a in partitions:
        arcs = matrix.block(a, via).tocoo()
        sources, middles, weights = (
            column.repeat(repeats[a, arcs.row]) for column in (*arcs.coords, arcs.data)
        )
        weights /= repeats[a, sources]
        firsts = via * size + middles.astype(np.int64)
        seconds, going_on = firsts.copy(), np.flatnonzero(degrees[middles])
        start, stop = offsets[middles[going_on]], offsets[middles[going_on] + 1]
        slots = bounds.searchsorted(bounds[start] + rng.random(len(start)), "right") - 1
        seconds[going_on] = onward.indices[slots.clip(start, stop - 1)]
        # A node is not its own second neighbour.
        seconds = np.where(seconds == a * size + sources, firsts, seconds)
        for reached in (firsts, seconds):
            targets, rows = np.array(np.divmod(reached, size), np.int32)
            files.append(
                np.full_like(targets, a), targets, Bucket(sources, rows, weights, rows[:0])
            )


def _expanded(
    block: csr_array, expands: NDArray[np.bool_], expansion: list[Bucket]
) -> tuple[Offsets, Bucket]:
    """Replace the rows of expanding nodes. Return the rows' offsets, and the arcs in order."""
    own = block.tocoo()
    kept = ~expands[own.row]
    columns = own.row[kept], own.col[kept], own.data[kept]
    arcs = concatenate([Bucket(*columns, np.zeros_like(columns[0])), *expansion])
    order = np.argsort(arcs.sources, kind="stable")
    offsets = np.r_[0, np.bincount(arcs.sources, minlength=len(expands)).cumsum()]
    return offsets, arcs.subset(order)


def _pair_tables(offsets: Offsets, arcs: Bucket, noise: AliasTable) -> PairTables:
    weights: Weights = arcs.weights
    degrees = np.bincount(arcs.sources, weights, len(offsets) - 1).astype(np.float64, copy=False)
    is_uniform = np.array_equal(weights, weights[offsets[arcs.sources]])
    edges = UNIFORM_TABLE if is_uniform else alias_table(weights, offsets)
    neighbours, no_hops = arcs.targets.astype(np.int32), np.empty(0, np.float32)
    return PairTables(alias_table(degrees), offsets, neighbours, edges, no_hops, noise)
