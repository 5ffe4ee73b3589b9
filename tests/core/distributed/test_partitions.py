"""Cutting a network up, passing the parts around, and computing on them what one process does."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from large import as_if_large
from networks import network_of, planted_pairs
from nodeloom.distributed import line_tables
from nodeloom.distributed import team as team_module
from nodeloom.distributed.line_tables import BlockMatrix, bucket_tables
from nodeloom.distributed.plan import partition, write_buckets
from nodeloom.distributed.schedule import bucket_slots, sweep
from nodeloom.distributed.smoothing import smooth
from nodeloom.errors import TrainingError
from nodeloom.models.skipgram.graph import Graph
from nodeloom.models.skipgram.postprocess import Smoother
from nodeloom.training.alias import alias_probabilities
from teams import on_workers

N_NODES = 203


def awkward(directed, weighted):
    """It has self-loops, edges both ways, isolated nodes, and perhaps weights of zero."""
    pairs = planted_pairs(200, 700)
    pairs = np.r_[pairs, pairs[:50, ::-1], np.c_[:9, :9]]
    network = network_of(pairs, None, N_NODES, directed)
    weights = network.links.weights
    weights[:] = np.random.default_rng(0).integers(5, size=len(weights)) if weighted else 1
    return network


def buckets_of(n_workers, worker):
    return [
        (pairs[worker][source], pairs[worker][target])
        for turn, pairs in enumerate(sweep(n_workers))
        for source, target in bucket_slots(turn)
    ]


@pytest.mark.parametrize("n_workers", [2, 3, 4, 7, 16])
def test_a_sweep_has_each_bucket_once_and_moves_one_partition_a_turn(n_workers):
    partitions, turns = range(2 * n_workers), sweep(n_workers)
    trained = [bucket for worker in range(n_workers) for bucket in buckets_of(n_workers, worker)]
    assert sorted(trained) == list(product(partitions, partitions))
    assert all(sorted(np.ravel(pairs)) == list(partitions) for pairs in turns)
    assert np.ravel(turns[0]).tolist() == list(partitions)
    for before, after in pairwise(turns[1:]):
        assert (np.equal(before, after).sum(axis=1) == 1).all()


@pytest.mark.parametrize("n_workers", [2, 3, 5])
def test_partitions_arrive_whole_in_their_slots(n_workers, monkeypatch):
    monkeypatch.setattr(team_module, "_CHUNK_ITEMS", 5)
    turns, rows = sweep(n_workers), torch.arange(12).view(4, 3)

    def work(team):
        slots, seen = [100 * p + rows for p in turns[0][team.rank]], []
        for before, after in pairwise([*turns, turns[0]]):
            team.pass_on(slots, before, after)
            seen.append(
                torch.stack(slots).equal(torch.stack([100 * p + rows for p in after[team.rank]]))
            )
        return all(seen)

    assert all(on_workers(n_workers, work))


def test_partitions_are_alike_and_small_types_are_in_none():
    types = np.repeat(np.arange(3, dtype=np.int32), [5001, 30, 2000])
    degrees = np.random.default_rng(0).geometric(0.05, len(types))
    cut = partition(types, degrees, 4, replicate=True)
    *members, replicated = cut.members
    assert np.array_equal(replicated, np.flatnonzero(types == 1))
    assert np.ptp([np.bincount(types[nodes]) for nodes in members], axis=0).max() == 1
    assert np.ptp([degrees[nodes].sum() for nodes in members]) <= 2 * degrees.max()


@pytest.mark.parametrize(("directed", "weighted"), list(product([False, True], repeat=2)))
def test_smoothing_gives_what_one_process_gives(directed, weighted, tmp_path):
    network = awkward(directed, weighted)
    with as_if_large():
        plan, cut = write_buckets(network, "line", {}, False, tmp_path, 3)
    raw = np.random.default_rng(0).standard_normal((N_NODES, 37), np.float32)
    shards = np.zeros((6, plan.size, 37), np.float32)
    shards[cut.partitions, cut.rows] = raw
    matrix = BlockMatrix(plan, tmp_path, symmetric=True)
    on_workers(3, lambda team: smooth(team, matrix, shards[2 * team.rank :][:2], 3))
    expected = Smoother(Graph.of(network).undirected, 3)(raw, 1)
    assert shards[cut.partitions, cut.rows] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("expand_below", [0, 5])
@pytest.mark.parametrize(("directed", "weighted"), [(False, False), (True, True)])
def test_the_buckets_together_draw_lines_pairs(
    directed, weighted, expand_below, tmp_path, monkeypatch
):
    monkeypatch.setattr(line_tables, "_N_HOPS", 3000)
    network = awkward(directed, weighted)
    plan, cut = write_buckets(network, "line", {}, False, tmp_path, 2)
    matrix = BlockMatrix(plan, tmp_path, symmetric=False)
    first, second = on_workers(
        2, lambda team: bucket_tables(team, matrix, buckets_of(2, team.rank), expand_below, 0)
    )
    arcs, drawn = Graph.of(network).arcs.toarray(), np.zeros((N_NODES, N_NODES))
    for (a, b), (tables, share) in (first | second).items():
        sizes = np.diff(tables.offsets)
        rows = np.repeat(np.arange(plan.size), sizes)
        slots = alias_probabilities(*tables.edges) * len(rows) if len(tables.edges.keep) else 1
        chances = share * alias_probabilities(*tables.sources)[rows] * slots / sizes[rows]
        np.add.at(drawn, (cut.members[a][rows], cut.members[b][tables.neighbours]), chances)
        noise = arcs.sum(axis=0)[cut.members[b]] ** 0.75
        negatives = alias_probabilities(*tables.noise)[: len(noise)]
        assert negatives == pytest.approx(noise / noise.sum(), abs=1e-6)
        assert weighted or not len(tables.edges.keep)

    degrees = arcs.sum(axis=1)
    # A sink has no second hop, and a hop back to the source falls back to the first.
    onward = arcs / degrees.clip(1e-9)[:, None] + np.diag(degrees == 0)
    hops = arcs @ onward - np.diag(np.diag(arcs @ onward)) + arcs * onward.T
    expected = arcs + hops * ((arcs > 0).sum(axis=1) < expand_below)[:, None]
    assert np.abs(drawn - expected / expected.sum()).sum() < (0.02 if expand_below else 1e-5)


def test_a_failure_of_one_worker_reaches_all_with_its_cause():
    def fail():
        raise TrainingError("The disk is full.")

    def work(team):
        with pytest.raises(TrainingError) as raised:
            team.each(fail if team.rank == 1 else list)
        return str(raised.value)

    assert on_workers(2, work) == ["Worker 1 failed. The disk is full.", "The disk is full."]
