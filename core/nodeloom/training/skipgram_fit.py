"""Fitting new rows to a skip-gram objective, while the trained rows stay frozen.

A new row descends the loss of `nodeloom.training.skipgram` over its own pairs alone, so the work
grows with the new rows and not with the network. Its vertex vector learns from the pairs in which
it is the source. Its context vector learns from those in which it is the target, against sources
drawn at random: they stand for the pairs that would draw it as a negative.

This runs on one CPU thread, whatever device trained, so that it repeats to the bit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nodeloom.arrays import Floats, Indices, Parameters
from nodeloom.compiled import kernel
from nodeloom.samplers.alias import AliasTable
from nodeloom.samplers.partners import StrataPartners, draw_others, draw_partners
from nodeloom.samplers.tree import climb
from nodeloom.simd import TILE, fma, load, splat, store, tiled_zeros
from nodeloom.training.skipgram import Objective
from nodeloom.training.skipgram_update import FAST, dot, sigmoid

_ROUNDS = 200
_RATE = 0.025


class Growth(NamedTuple):
    """A grown network, in which the trained rows come first.

    `forward` is the objective on it, and `backward` that on its reverse. `links` are the new rows'
    undirected weights. `anchors` has each row's nearest trained row, or less than 0 without one.
    """

    forward: Objective
    backward: Objective
    links: csr_array
    anchors: Indices


def fit(
    trained: Objective, parameters: Parameters, growth: Growth, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return vertex and context vectors for all rows: `parameters`, and then the fitted ones."""
    n_trained, dim = trained.n_nodes, trained.dim
    new = np.arange(n_trained, len(growth.anchors), dtype=np.int32)
    vertex = _started(parameters["vertex"], growth)
    # The engine's random start, which is all that tells rows without an anchor apart.
    vertex[n_trained:, :dim] += (rng.random((len(new), dim), np.float32) - 0.5) / dim
    context = vertex if trained.tied else _started(parameters["context"], growth)

    # A window looks both ways along a walk, whereas an edge leads from its source only.
    both = [growth.forward, growth.backward]
    as_source, as_target = (both, both) if trained.walks else (both[:1], both[1:])
    sides = [(vertex, context, [_draws(trained, each, new, False, rng) for each in as_source])]
    if not trained.tied and trained.tree is None:
        draws = [_draws(trained, each, new, True, rng) for each in as_target]
        sides.append((context, vertex, draws))

    for turn in range(_ROUNDS):
        rate = np.float32(_RATE * (1 - turn / _ROUNDS))
        for own, other, directions in sides:
            rows = directions[turn % len(directions)]()
            partners = rows[:, 0]
            if trained.tree is None:
                signs = np.where(np.arange(rows.shape[1]), -1, 1)
            else:
                rows, signs = _paths(trained.tree, trained.most_terms, growth.anchors[partners])
            # Paired with itself, a row would learn nothing about the others.
            signs = (signs * (partners != new)[:, None]).astype(np.float32)
            descend(own[n_trained:], other, np.ascontiguousarray(rows), signs, rate)
    return vertex[:, :dim], context[:, :dim]


def _draws(
    trained: Objective, grown: Objective, new: Indices, as_sources: bool, rng: np.random.Generator
) -> Callable[[], Indices]:
    """Return a way to draw, for each new row, a partner and then the rows to push away."""
    if grown.strata:
        by_stratum = StrataPartners(grown.tables, grown.walks, grown.strata, new)
        return lambda: by_stratum.draw(as_sources, trained.negatives, rng)
    tables = trained.tables
    sources = AliasTable(tables.source_keep, tables.source_alias)
    others = sources if as_sources else AliasTable(tables.noise_keep, tables.noise_alias)

    def draw() -> Indices:
        partners = draw_partners(grown.tables, grown.walks, new, rng)
        if trained.tree is not None:
            return partners[:, None]
        return np.column_stack([partners, draw_others(others, (len(new), trained.negatives), rng)])

    return draw


def _started(trained: Floats, growth: Growth) -> Floats:
    """Return a tiled table in which each new row is the mean of its neighbours' anchors."""
    (n_trained, dim), links = trained.shape, growth.links.tocoo()
    table = tiled_zeros(len(growth.anchors), dim)
    table[:n_trained, :dim] = trained
    anchors = growth.anchors[links.col]
    shares = links.data / links.sum(axis=1)[links.row] * (anchors >= 0)
    means = csr_array((shares, (links.row, anchors.clip(0))), (links.shape[0], n_trained))
    table[n_trained:, :dim] = means.astype(np.float32) @ trained
    return table


def _paths(tree: Indices, depth: int, anchors: Indices) -> tuple[Indices, Indices]:
    """Return the forks and sides above each anchor: a new row has no leaf of its own."""
    levels = zip(*climb(tree, anchors.clip(0), depth), strict=True)
    forks, sides = (np.stack(each, axis=1) for each in levels)
    return forks, sides * (anchors >= 0)[:, None]


@kernel(error_model="numpy", fastmath=FAST)
def descend(own: Floats, other: Floats, rows: Indices, signs: Floats, rate: np.float32) -> None:
    """Take a gradient step on −Σₖ log σ(signs[i, k] own[i]·other[rows[i, k]]), in `own` alone."""
    steps = np.empty(rows.shape[1], np.float32)
    for i in range(len(own)):
        for k, sign in enumerate(signs[i]):
            steps[k] = sign * rate * sigmoid(-sign * dot(own, i, other, rows[i, k]))
        for column in range(0, own.shape[1], TILE):
            total = load(own, i, column)
            for k, step in enumerate(steps):
                total = fma(splat(step), load(other, rows[i, k], column), total)
            store(own, i, column, total)
