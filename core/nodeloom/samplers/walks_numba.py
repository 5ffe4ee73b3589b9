"""Drawing the walks and pairs of `nodeloom.samplers.walks` inside a numba kernel."""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from nodeloom.arrays import Indices
from nodeloom.compiled import kernel
from nodeloom.samplers.draw_numba import random, scramble, step
from nodeloom.samplers.pairs import PairTables
from nodeloom.samplers.walks import Walks

_LEAST_PROPOSALS = 4
# From so many starts on, a sweep's band is halved so many times.
_LEAST_SWEPT, _NARROWING = 1 << 15, 3
_inner = njit(nogil=True, error_model="numpy", _nrt=False)


class Trail(NamedTuple):
    """Room for walks: walk w is `nodes[: lengths[w], w]`. `places` is scratch space."""

    nodes: Indices
    lengths: Indices
    places: Indices

    @classmethod
    def empty(cls, length: int, n_walks: int) -> Self:
        shapes = (length, n_walks), n_walks, (length * n_walks, 2)
        return cls(*(np.empty(shape, np.int32) for shape in shapes))


@_inner
def start_walks(walks: Walks, turn: int, trail: Trail) -> None:
    """Fill the first row of `trail.nodes` with the starts whose turn it is."""
    n_walks = len(trail.lengths)
    for walk in range(n_walks):
        trail.nodes[0, walk] = walks.starts[(turn * n_walks + walk) % len(walks.starts)]


@kernel(_nrt=False)
def draw_walks(tables: PairTables, walks: Walks, counter: int, trail: Trail) -> None:
    """Walk on from the first row of `trail.nodes`, with a random number for each of its cells."""
    nodes, lengths = trail.nodes, trail.lengths
    for walk in range(len(lengths)):
        lengths[walk] = 1
    for place in range(1, len(nodes)):
        counter += len(lengths)
        # All walks step together, so that their cache misses overlap.
        step(tables, counter, nodes[place - 1], nodes[place])
        for walk in range(len(lengths)):
            if _degree(tables, nodes[place - 1, walk]):
                lengths[walk] += 1
                if place > 1 and len(walks.bounds):
                    here, proposal = nodes[place - 1][walk:], nodes[place][walk:]
                    stream, previous = scramble(counter + walk), nodes[place - 2, walk]
                    _bias(tables, walks, stream, previous, here[:1], proposal[:1])


@_inner
def draw_windows(
    walks: Walks, counter: int, trail: Trail, sources: Indices, targets: Indices
) -> None:
    """Draw `targets` from the walks, and for each an equal run of `sources` from its window.

    Each source and each target uses one random number, from `counter` on.
    """
    nodes, lengths, places = trail
    n_places = 0
    for place in range(len(nodes)):
        for walk in range(len(lengths)):
            if place < lengths[walk]:
                places[n_places, 0], places[n_places, 1] = walk, place
                n_places += 1
    run, pace = len(sources) // len(targets), 1 / len(targets)
    for i in range(len(targets)):
        chosen = in_sweep(walks, counter + len(sources) + i, i * pace, n_places)
        walk, place = places[chosen, 0], places[chosen, 1]
        targets[i] = nodes[place, walk]
        for pair in range(i * run, (i + 1) * run):
            other = draw_in_window(walks.rule.window, counter + pair, place, lengths[walk])
            sources[pair] = nodes[other, walk]


@njit(inline="always")
def in_sweep(walks: Walks, counter: int, progress: float, n_places: int) -> int:
    """Draw a place from a band that goes once round all places as `progress` goes from 0 to 1.

    Each is as likely as ever, but few rows are in use at a time, and new ones come at an even pace.
    A small network's rows are all in the cache, so there the band is the whole round.
    """
    narrowing = _NARROWING * (len(walks.starts) >= _LEAST_SWEPT)
    point = int(progress * 2.0**32) + (random(counter)[0] >> narrowing)
    return (point & 0xFFFFFFFF) * n_places >> 32


@njit(inline="always")
def draw_in_window(window: int, counter: int, place: int, length: int) -> int:
    """Draw another place from the window around `place`, on a walk of `length` nodes."""
    bits, coin = random(counter)
    reach = int(0.5 + math.sqrt(0.25 + coin * (window * (window + 1))))
    first, last = max(place - reach, 0), min(place + reach, length - 1)
    other = first + (bits * (last - first) >> 32)
    return other + (other >= place)


@_inner
def _degree(tables: PairTables, node: np.int32) -> int:
    return tables.offsets[node + 1] - tables.offsets[node]


@_inner
def _find(tables: PairTables, source: np.int32, target: np.int32) -> int:
    """Return the number of the edge from `source`, which is no sink, to `target`; or else -1."""
    edge, size = tables.offsets[source], _degree(tables, source)
    while size > 1:
        half = size >> 1
        edge += half * (tables.neighbours[np.uint64(edge + half)] <= target)
        size -= half
    return edge if tables.neighbours[edge] == target else -1


@_inner
def _width(walks: Walks, edge: int) -> int:
    return walks.bounds[edge + 1] - walks.bounds[edge] if edge >= 0 else 0


@njit(inline="always")
def _bias(
    tables: PairTables, walks: Walks, stream: int, previous: np.int32, at: Indices, to: Indices
) -> None:
    """Keep or replace the proposed step from `at[0]` to `to[0]`, as node2vec's factors say."""
    here, back, away = at[0], walks.rule.back, walks.rule.away
    bar, excess = max(1.0, away), 0.0
    if back > bar:
        total = walks.bounds[tables.offsets[here + 1]] - walks.bounds[tables.offsets[here]]
        excess = (back - bar) * _width(walks, _find(tables, here, previous)) / total
    # Proposals go on until they have cost about as much as drawing outright does.
    for _ in range(_LEAST_PROPOSALS + min(_degree(tables, previous), _degree(tables, here)) // 2):
        stream += 2
        height = random(stream)[1] * (bar + excess)
        if height >= bar:
            to[0] = previous
            return
        if to[0] == previous:
            factor = back
        elif height < min(1.0, away):
            return
        else:
            factor = 1.0 if _find(tables, previous, to[0]) >= 0 else away
        if height < factor:
            return
        step(tables, stream + 1, at, to)
    to[0] = _draw_outright(tables, walks, stream + 2, previous, here)


@_inner
def _draw_outright(
    tables: PairTables, walks: Walks, stream: int, previous: np.int32, here: np.int32
) -> np.int32:
    """Choose between going back, staying near and going away, and then an edge of that kind."""
    bounds, start, end = walks.bounds, tables.offsets[here], tables.offsets[here + 1]
    fewer = previous if _degree(tables, previous) < end - start else here
    candidates = tables.neighbours[tables.offsets[fewer] : tables.offsets[fewer + 1]]
    way_back = _find(tables, here, previous)
    near = 0
    for node in candidates:
        near += _width(walks, _near_edge(tables, previous, here, node))
    back = _width(walks, way_back)
    away = bounds[end] - bounds[start] - near - back
    kind = random(stream)[1] * (back * walks.rule.back + near + away * walks.rule.away)
    if kind < back * walks.rule.back:
        return previous
    stays_near = kind < back * walks.rule.back + near
    point = scramble(stream + 1) % (near if stays_near else away)
    if stays_near:
        for node in candidates:
            point -= _width(walks, _near_edge(tables, previous, here, node))
            if point < 0:
                return node
    # The point lies among the edges that lead away: move it past each other edge below it.
    point += bounds[start]
    for node in candidates:
        edge = _near_edge(tables, previous, here, node)
        if edge >= 0 and bounds[edge] <= point + back * (way_back < edge):
            point += _width(walks, edge)
    if back and bounds[way_back] <= point:
        point += back
    while end - start > 1:
        middle = (start + end) >> 1
        start, end = (middle, end) if bounds[middle] <= point else (start, middle)
    return tables.neighbours[start]


@_inner
def _near_edge(tables: PairTables, previous: np.int32, here: np.int32, node: np.int32) -> int:
    """Return the edge from `here` to `node` if its factor is 1, and else -1."""
    near = node != previous and _find(tables, previous, node) >= 0
    return _find(tables, here, node) if near else -1
