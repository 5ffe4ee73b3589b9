"""The smoothing of `skipgram.postprocess.Smoother`, with each worker doing its home partitions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import block_array, csr_array

from nodeloom.distributed.line_tables import BlockMatrix
from nodeloom.distributed.team import Team
from nodeloom.models.skipgram.postprocess import SELF_WEIGHT
from nodeloom.runs.memory import trim_heap
from nodeloom.training.simd import tiled_zeros
from nodeloom.training.sparse_numba import MAX_COLUMNS, SparseMultiplier
from nodeloom.utils.arrays import Floats, Weights, blocks


def smooth(team: Team, matrix: BlockMatrix, vectors: Sequence[Floats], rounds: int) -> None:
    """Smooth the `vectors` of the two home partitions in place. Collective.

    A worker sees one other worker's rows at a time, and of those only a block of columns.
    """
    size, threads = matrix.plan.size, team.device.threads
    multipliers = _transition(team, matrix)
    trim_heap()
    old, new, received, product = (tiled_zeros(2 * size, MAX_COLUMNS) for _ in range(4))
    halves = slice(size), slice(size, None)
    for columns in blocks(vectors[0].shape[1], MAX_COLUMNS):
        width = columns.stop - columns.start
        for half, part in zip(halves, vectors, strict=True):
            old[half, :width] = part[:, columns]
        for _ in range(rounds):
            team.each(partial(multipliers[team.rank].into, new, old, threads))
            for distance in range(1, team.size):
                sender = team.shift(old, received, distance)
                team.each(partial(multipliers[sender].into, product, received, threads))
                new += product
            old, new = new, old
        for half, part in zip(halves, vectors, strict=True):
            part[:, columns] = old[half, :width]


def _transition(team: Team, matrix: BlockMatrix) -> list[SparseMultiplier]:
    """Return this worker's rows of a round's matrix, cut into the columns of each worker."""

    def read(worker: int) -> csr_array:
        rows, columns = ((2 * w, 2 * w + 1) for w in (team.rank, worker))
        return block_array([[matrix.block(a, b) for b in columns] for a in rows], format="csr")

    def row_sums() -> Weights:
        return np.asarray(sum(part.sum(axis=1) for part in parts))

    parts = team.each(lambda: [read(worker) for worker in range(team.size)])
    degrees = np.zeros((team.size, 2 * matrix.plan.size))
    degrees[team.rank] = team.each(row_sums)
    team.sum(degrees)

    def normalise() -> list[SparseMultiplier]:
        for part, of_columns in zip(parts, degrees, strict=True):
            part.data /= np.sqrt(of_columns[part.indices])
        sums = row_sums()
        for part in parts:
            entries = part.data / sums.repeat(np.diff(part.indptr)) * (1 - SELF_WEIGHT)
            part.data = entries.astype(np.float32)
        diagonal = np.where(degrees[team.rank] > 0, SELF_WEIGHT, 1).astype(np.float32)
        return [
            SparseMultiplier(part, diagonal if worker == team.rank else None)
            for worker, part in enumerate(parts)
        ]

    return team.each(normalise)
