"""Which two partitions each worker holds in each turn of a sweep over all buckets."""

from typing import TypeAlias

# The partition in each of a worker's two slots.
Pair: TypeAlias = tuple[int, int]


def sweep(n_workers: int) -> list[list[Pair]]:
    """Return each worker's pair in each turn. Worker w starts at home, with 2w and 2w + 1.

    The pairs are those of a round-robin tournament. From one turn to the next, a worker keeps one
    of its partitions in its slot. The home pairs have two turns: see `bucket_slots`.

    >>> sweep(2)
    [[(0, 1), (2, 3)], [(0, 1), (2, 3)], [(0, 3), (2, 1)], [(0, 2), (3, 1)]]
    """
    last = 2 * n_workers - 1
    rounds = [
        [(r, last), *(((r + k) % last, (r - k) % last) for k in range(1, n_workers))]
        for r in range(last)
    ]
    number = {player: i for i, player in enumerate(sum(rounds[0], ()))}
    home, *others = ([(number[a], number[b]) for a, b in pairs] for pairs in rounds)
    turns = [home, home]
    for pairs in others:
        turns.append(_hand_over(turns[-1], pairs))
    return turns


def bucket_slots(turn: int) -> list[Pair]:
    """Return the slots of the sources and of the targets, for both buckets of a turn.

    The first turn trains the edges within each partition, and all others those between the two.
    """
    return [(0, 1), (1, 0)] if turn else [(0, 0), (1, 1)]


def holders(pairs: list[Pair]) -> dict[int, tuple[int, int]]:
    """Return the worker and the slot of each partition."""
    return {p: (worker, slot) for worker, pair in enumerate(pairs) for slot, p in enumerate(pair)}


def _hand_over(held: list[Pair], wanted: list[Pair]) -> list[Pair]:
    """Give each of the `wanted` pairs to a worker that holds one half of it."""
    partner, places = dict(wanted) | {b: a for a, b in wanted}, holders(held)
    given: dict[int, Pair] = {}
    for worker in range(len(held)):
        kept_slot = 0
        # Whoever has the partner must keep the other slot, and so on around a cycle.
        while worker not in given:
            kept = held[worker][kept_slot]
            given[worker] = (partner[kept], kept) if kept_slot else (kept, partner[kept])
            worker, lost_slot = places[partner[kept]]
            kept_slot = 1 - lost_slot
    return [given[worker] for worker in range(len(held))]
