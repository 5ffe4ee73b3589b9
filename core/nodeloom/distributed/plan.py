"""Cutting a network into partitions and buckets, which worker 0 does for all, block by block.

All partitions have `size` rows, of which the last may be unused. The nodes of a small type are in
no partition: each worker has a copy, since negatives of that type must come from all of them. Such
a replicated node has a row past `size`, which is the same for every partition.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array, save_npz

from nodeloom.distributed.buckets import Bucket, BucketFiles
from nodeloom.errors import TrainingError
from nodeloom.models.triples.data import Triples, as_triples
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Indices, Offsets, blocks, group_rows

# A type with fewer nodes than this for each partition is replicated.
_MIN_TYPE_ROWS = 256
# Negatives come from one partition, so it must be a fair sample of the nodes.
_MIN_PARTITION_ROWS = 32
# Scaling must not round a positive weight to zero.
_MIN_WEIGHT = 1e-280


class Plan(BaseModel, frozen=True):
    """What all workers know of a run. A checkpoint serves only the plan that it was made for.

    Weights are scaled to at most 1. The last three fields have an entry for
    each relation, and are empty for a model that ignores types and relations.
    """

    model: str
    settings: dict[str, Any]
    checksum: int
    n_edges: int
    n_partitions: int
    size: int
    n_replicated: int
    directed: bool
    weighted: bool
    relation_names: tuple[str, ...] = ()
    relation_sizes: tuple[int, ...] = ()
    mean_degrees: tuple[float, ...] = ()

    @property
    def key(self) -> str:
        """A short name that tells plans apart."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    def edge_files(self, folder: Path) -> BucketFiles:
        has_relations = len(self.relation_names) > 1
        return BucketFiles(folder / "edges", self.n_partitions, self.weighted, has_relations)


@dataclass(frozen=True, eq=False)
class Partitioning:
    """Each node's partition and row. The replicated nodes count as partition `n_partitions`."""

    partitions: Indices
    rows: Indices
    members: list[Offsets]

    @property
    def n_partitions(self) -> int:
        return len(self.members) - 1

    @property
    def size(self) -> int:
        return max(1, *map(len, self.members[:-1]))


def partition(types: Indices, degrees: Offsets, n_partitions: int, replicate: bool) -> Partitioning:
    """Deal the nodes out by type and degree, so that the partitions are alike in both."""
    # A fixed seed: the order only has to be unrelated to that of the file.
    order = np.random.default_rng(0).permutation(len(types))
    order = order[np.argsort((types.astype(np.int64) << 40)[order] - degrees[order], kind="stable")]
    if replicate:
        order = order[(np.bincount(types) >= _MIN_TYPE_ROWS * n_partitions)[types[order]]]
    partitions = np.full(len(types), n_partitions, np.int32)
    # Back and forth, or else the first partition would get the larger node of every deal.
    partitions[order] = np.resize(np.r_[:n_partitions, n_partitions - 1 : -1 : -1], len(order))
    cut = Partitioning(
        partitions, np.empty_like(partitions), group_rows(partitions, n_partitions + 1)
    )
    for nodes in cut.members:
        cut.rows[nodes] = np.arange(len(nodes))
    cut.rows[cut.members[-1]] += cut.size
    return cut


def write_buckets(
    network: Network,
    model: str,
    settings: dict[str, Any],
    typed: bool,
    folder: Path,
    n_workers: int,
) -> tuple[Plan, Partitioning]:
    """Write the buckets of a preprocessed network, and if `typed` each row's type and degrees."""
    n_partitions, in_blocks = 2 * n_workers, _triple_blocks(network)
    degrees: Offsets | int = 0
    types: Indices = np.empty(0, np.int32)
    lightest, heaviest = np.inf, 0.0
    for block in in_blocks():
        types, degrees = block.types, degrees + np.add(*block.degrees())
        lightest = block.weights.min(initial=lightest)
        heaviest = block.weights.max(initial=heaviest)
    if not heaviest or len(types) < _MIN_PARTITION_ROWS * n_partitions:
        raise TrainingError(
            f"{n_workers} workers need {_MIN_PARTITION_ROWS * n_partitions} nodes or more, and "
            "edges of positive weight. Train this network on one worker, without torchrun."
        )
    cut = partition(types, np.asarray(degrees), n_partitions, typed)
    names, weighted = tuple(network.relation_names) if typed else (), bool(lightest < heaviest)
    files = BucketFiles(folder / "edges", n_partitions, weighted, len(names) > 1)
    # Row 2r has the out-degrees in relation r, and row 2r + 1 the in-degrees.
    by_relation = csr_array((2 * len(names), len(types)), dtype=np.int64)
    rng, checksum = np.random.default_rng(0), zlib.crc32(types.data)
    for block in in_blocks():
        ends, weights = (block.sources, block.targets), (block.weights / heaviest).clip(_MIN_WEIGHT)
        for column in (*ends, block.relations, weights):
            checksum = zlib.crc32(np.ascontiguousarray(column).data, checksum)
        places = _buckets_of(block, cut, rng, settings.get("negative_nodes") == "unlinked")
        files.append(
            *places, Bucket(cut.rows[ends[0]], cut.rows[ends[1]], weights, block.relations)
        )
        if typed:
            cells = np.r_[2 * block.relations, 2 * block.relations + 1], np.r_[ends]
            by_relation += csr_array((np.ones(len(cells[0]), np.int64), cells), by_relation.shape)
    plan = Plan(
        model=model,
        settings=settings,
        checksum=checksum,
        n_edges=network.n_edges,
        n_partitions=n_partitions,
        size=cut.size,
        n_replicated=len(cut.members[-1]),
        directed=block.directed,
        weighted=weighted,
        relation_names=names,
    )
    return _write_nodes(plan, cut, types, by_relation, folder) if typed else plan, cut


def node_files(folder: Path, partition: int) -> tuple[Path, Path]:
    """Return the files of a partition's types, and of its degrees by relation."""
    return folder / f"types-{partition}.npy", folder / f"degrees-{partition}.npz"


def _triple_blocks(network: Network) -> Callable[[], Iterator[Triples]]:
    """Return a function that lists the edges of positive weight, with hyperedges as stars."""
    links = network.links
    if not isinstance(links, Edges):
        return lambda: iter([as_triples(network)[0]])
    # Each block also costs a pass over the nodes.
    spans = blocks(network.n_edges, max(scratch.BLOCK_ROWS, network.n_nodes // 2))
    return lambda: (as_triples(replace(network, links=links.subset(rows)))[0] for rows in spans)


def _buckets_of(
    triples: Triples, cut: Partitioning, rng: np.random.Generator, together: bool
) -> tuple[Indices, Indices]:
    """Return the partitions of each edge's bucket. Any partition will do for a replicated end.

    A random one spreads such edges over all turns. With `together` they stay in the other end's
    partition, where a worker has all the edges that could rule one of their negatives out.
    """
    ends, n_partitions = (
        (cut.partitions[triples.sources], cut.partitions[triples.targets]),
        cut.n_partitions,
    )
    for own, other in (ends, ends[::-1]) if len(cut.members[-1]) else ():
        free = np.flatnonzero(own == n_partitions)
        own[free] = (
            other[free] % n_partitions if together else rng.integers(n_partitions, size=len(free))
        )
    return ends


def _write_nodes(
    plan: Plan, cut: Partitioning, types: Indices, by_relation: csr_array, folder: Path
) -> Plan:
    """Write the `node_files`, and return the plan with the facts on each relation."""
    sizes = by_relation[::2].sum(axis=1)
    n_linked = np.diff((by_relation[::2] + by_relation[1::2]).indptr)
    for number, nodes in enumerate(cut.members):
        n_rows = plan.size if number < plan.n_partitions else len(nodes)
        # An unused row has a type of its own, so that it is never a negative.
        padded, degrees = np.full(n_rows, types.max() + 1, np.int32), by_relation[:, nodes]
        padded[: len(nodes)] = types[nodes]
        degrees.resize(degrees.shape[0], n_rows)
        types_path, degrees_path = node_files(folder, number)
        np.save(types_path, padded)
        save_npz(degrees_path, degrees, compressed=False)
    facts = {
        "relation_sizes": tuple(np.trim_zeros(sizes, "b").tolist()),
        "mean_degrees": tuple((2 * sizes / n_linked.clip(1)).tolist()),
    }
    return plan.model_copy(update=facts)
