"""Numbering the keys of a stream in order of appearance, by a hash table that outlasts batches."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.utils.arrays import Indices, Keys
from nodeloom.utils.compiled import kernel
from nodeloom.utils.memory import check_free

# Measured from a key's place in this table to its node in the finished network.
_BYTES_PER_KEY = 200
_MAX_LOAD = 0.6
# A slot's second word has a check in its upper half, and the code plus one in its lower.
_CODE_BITS = np.uint64(0xFFFFFFFF)
_LOOK_AHEAD = 256


class KeyIndex:
    """Keys are told apart by 96 bits of hash, so a billion collide with a chance of 1e-11."""

    def __init__(self) -> None:
        self._slots = np.zeros((2, 2), np.uint64)
        self._new: list[pl.Series] = []
        self.size = 0

    def codes(self, keys: pl.Series) -> Indices:
        """Return the code of each key, or -1 for null."""
        if keys.has_nulls():
            codes = np.full(len(keys), -1, np.int32)
            codes[keys.is_not_null().to_numpy()] = self.codes(keys.drop_nulls())
            return codes
        self._reserve(self.size + len(keys))
        hashes, checks = (keys.hash(seed).to_numpy(writable=True) for seed in (1, 2))
        codes, new = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        if n_new := _look_up(self._slots, self.size, hashes, checks, codes, new):
            # By way of a list, since a gathered column would keep the whole batch's text alive.
            self._new.append(pl.Series(keys.gather(new[:n_new]).to_list(), dtype=pl.String))
            self.size += n_new
        return codes

    def take_new(self) -> pl.Series:
        """Return the keys that have appeared since the last call, in the order of their codes."""
        new, self._new = self._new, []
        return pl.concat([pl.Series(dtype=pl.String), *new], rechunk=True)

    def _reserve(self, n_keys: int) -> None:
        if n_keys > _MAX_LOAD * len(self._slots):
            work = f"Reading {self.size:,} nodes and more"
            check_free(n_keys * _BYTES_PER_KEY, work, "Open a part of the network")
            slots = np.zeros((1 << int(n_keys / _MAX_LOAD).bit_length(), 2), np.uint64)
            _rehash(self._slots, slots)
            self._slots = slots


@kernel()
def _look_up(
    slots: NDArray[np.uint64],
    n_known: int,
    hashes: Keys,
    checks: Keys,
    codes: Indices,
    new: Indices,
) -> int:
    """Fill `codes` by linear probing. List in `new` the rows that add a key, and count them."""
    mask, n_new = np.uint64(len(slots) - 1), 0
    for start in range(0, len(hashes), _LOOK_AHEAD):
        rows = range(start, min(start + _LOOK_AHEAD, len(hashes)))
        # This loop has no branches, so its cache misses overlap. The next finds the slots cached.
        for row in rows:
            codes[row] = slots[hashes[row] & mask, 1]
        for row in rows:
            at, check = hashes[row] & mask, checks[row] & ~_CODE_BITS
            while slots[at, 1] and (slots[at, 0], slots[at, 1] & ~_CODE_BITS) != (
                hashes[row],
                check,
            ):
                at = (at + np.uint64(1)) & mask
            if not slots[at, 1]:
                new[n_new] = row
                n_new += 1
                slots[at, 0], slots[at, 1] = hashes[row], check | np.uint64(n_known + n_new)
            codes[row] = np.int64(slots[at, 1] & _CODE_BITS) - 1
    return n_new


@kernel()
def _rehash(old: NDArray[np.uint64], slots: NDArray[np.uint64]) -> None:
    mask = np.uint64(len(slots) - 1)
    for row in range(len(old)):
        if old[row, 1]:
            at = old[row, 0] & mask
            while slots[at, 1]:
                at = (at + np.uint64(1)) & mask
            slots[at, 0], slots[at, 1] = old[row, 0], old[row, 1]
