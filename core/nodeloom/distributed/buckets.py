"""Edges in files, one for each pair of partitions. Each folder of them has a single writer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.arrays import Indices, Weights, run_starts


class Bucket(NamedTuple):
    """Edges whose ends are rows of their partitions."""

    sources: Indices
    targets: Indices
    weights: Weights
    relations: Indices

    def subset(self, rows: NDArray[Any]) -> "Bucket":
        return Bucket._make(column[rows] for column in self)


@dataclass(frozen=True)
class BucketFiles:
    """Unless `weighted`, all weights are 1. Without `relations`, all edges have relation 0."""

    folder: Path
    n_partitions: int
    weighted: bool
    relations: bool = False

    def append(self, source_partitions: Indices, target_partitions: Indices, edges: Bucket) -> None:
        # A narrow dtype lets numpy use a radix sort.
        keys = source_partitions * self.n_partitions + target_partitions
        keys = keys.astype(np.min_scalar_type(self.n_partitions**2))
        order = np.argsort(keys, kind="stable")
        records, keys = np.empty(len(keys), self._dtype), keys[order]
        for name in self._dtype.names or ():
            records[name] = getattr(edges, name)[order]
        self.folder.mkdir(parents=True, exist_ok=True)
        starts = run_starts(keys) if len(keys) else order
        for key, part in zip(keys[starts].tolist(), np.split(records, starts)[1:], strict=True):
            with self._path(*divmod(key, self.n_partitions)).open("ab") as file:
                file.write(part.data)

    def read(self, source_partition: int, target_partition: int) -> Bucket:
        path = self._path(source_partition, target_partition)
        records = np.fromfile(path, self._dtype) if path.exists() else np.empty(0, self._dtype)
        weights = records["weights"] if self.weighted else np.ones(len(records))
        codes = records["relations"] if self.relations else np.zeros(len(records), np.int32)
        return Bucket(records["sources"], records["targets"], weights, codes)

    @property
    def _dtype(self) -> np.dtype[Any]:
        fields = [("sources", "<i4"), ("targets", "<i4")]
        fields += [("weights", "<f8")] * self.weighted + [("relations", "<i4")] * self.relations
        return np.dtype(fields)

    def _path(self, source_partition: int, target_partition: int) -> Path:
        return self.folder / f"{source_partition}-{target_partition}.bin"


def concatenate(buckets: list[Bucket]) -> Bucket:
    columns: list[NDArray[Any]] = [np.concatenate(column) for column in zip(*buckets, strict=True)]
    return Bucket(*columns)
