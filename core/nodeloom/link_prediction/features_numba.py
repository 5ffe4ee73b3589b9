"""The ranker's kernels: walks from a node, similarity to neighbours, and overlaps of sets."""

import math

import numpy as np

from nodeloom.link_prediction.heuristics_numba import budget_levels
from nodeloom.utils.arrays import Floats, Indices, Offsets, Weights
from nodeloom.utils.compiled import kernel

# The columns of `count_walks`. Walks of two and of three steps each have four, which weigh a walk
# by 1, by 1 / √degree of its inner nodes, by 1 / degree, and by edge weight / strength. The others
# weigh it by 1 / degree, and PAGERANK sums all lengths with a damping factor.
ONE_STEP, TWO_STEPS, THREE_STEPS, FOUR_STEPS, FIVE_STEPS, PAGERANK, N_WALKS = 0, 1, 5, 9, 10, 11, 12
# The columns of `overlap_features`.
N_OVERLAPS = 17
_DAMPING = 0.85
# The arcs that each of the first three steps may follow, and each later one.
_NEAR_ARCS, _FAR_ARCS = 200_000, 20_000
_MAX_NEIGHBOURS = 48
# `compare_neighbourhoods` takes this many neighbours of each end, and arcs of each neighbour.
_MAX_COMPARED, _MAX_ARCS = 192, 1000
N_LIKENESSES = 5
_MAX_MEMBERS, _MAX_HYPEREDGES, _MAX_SCANNED = 16, 400, 64


@kernel(fastmath=True)
def count_walks(
    offsets: Offsets, ends: Indices, weights: Floats, strengths: Floats, node: int, length: int
) -> tuple[Indices, Floats]:
    """Sum the walks of up to `length` steps from `node`. Return `rows` and `sums`.

    Node v has the sums `sums[rows[v]]`, and row 0, of zeros, if no walk reaches it. The sums are
    exact, and so the same from either end, while a step stays within its budget of arcs. Beyond
    that, it goes on from the nodes that a random walk is likeliest to be at.

    All kinds of walk share one pass, and so the same arcs. A call of the heuristics' `step` for
    each kind would take twice as long in a dense network.
    """
    capacity = min(len(strengths), 3 * _NEAR_ARCS + length * _FAR_ARCS) + 2
    rows = np.zeros(len(strengths), np.int32)
    starts, degrees = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    strength_of = np.empty(capacity, np.float32)
    sums = np.empty((capacity, N_WALKS), np.float32)
    here, there = np.empty((capacity, 4), np.float32), np.empty((capacity, 4), np.float32)
    rows[node], n_rows, strength_of[1] = 1, 2, strengths[node]
    starts[1], degrees[1] = offsets[node], offsets[node + 1] - offsets[node]
    sums[:2], there[:2], here[0], here[1] = 0, 0, 0, degrees[1] > 0
    for step in range(1, length + 1):
        budget = _NEAR_ARCS if step <= 3 else _FAR_ARCS
        levels, lowest, left = budget_levels(here[:n_rows, 2], degrees[:n_rows], budget)
        for row in range(1, len(levels)):
            if here[row, 2] == 0 or levels[row] < lowest:
                continue
            size = degrees[row]
            if levels[row] == lowest:
                size = min(size, left)
                left -= size
            count, root, mass, flow = here[row, 0], here[row, 1], here[row, 2], here[row, 3]
            if step > 1:
                degree = np.float32(degrees[row])
                root, mass, flow = root / np.sqrt(degree), mass / degree, flow / strength_of[row]
            for arc in range(starts[row], starts[row] + size):
                end = ends[arc]
                to = rows[end]
                if to == 0:
                    to = rows[end] = n_rows
                    n_rows += 1
                    starts[to], degrees[to] = offsets[end], offsets[end + 1] - offsets[end]
                    strength_of[to], sums[to], there[to] = strengths[end], 0, 0
                there[to, 0] += count
                there[to, 1] += root
                there[to, 2] += mass
                there[to, 3] += flow * weights[arc]
        damping = _DAMPING**step
        for row in range(1, n_rows):
            sums[row, PAGERANK] += damping * there[row, 2]
            if step == 1:
                sums[row, ONE_STEP] = there[row, 0]
            elif step <= 5 and step > 3:
                sums[row, FOUR_STEPS + step - 4] = there[row, 2]
            for lane in range(4):
                if step == 2 or step == 3:
                    sums[row, TWO_STEPS + 4 * (step - 2) + lane] = there[row, lane]
                here[row, lane], there[row, lane] = there[row, lane], 0
    return rows, sums[:n_rows]


@kernel()
def _sample(offsets: Offsets, ends: Indices, node: int, limit: int) -> Indices:
    """Return a node's neighbours, or an even sample of `limit` of them."""
    arcs = ends[offsets[node] : offsets[node + 1]]
    return arcs[:: (len(arcs) - 1) // limit + 1] if len(arcs) > limit else arcs


@kernel(fastmath=True)
def compare_neighbourhoods(
    offsets: Offsets, ends: Indices, node: int, others: Indices
) -> tuple[Floats, Floats, Floats]:
    """Describe the edges between the neighbours of `node` and those of each of the `others`.

    The first table says how like the other end the neighbours of `node` are, by the neighbours
    that they share with it, and the second the reverse. The third is Cannistraci's local community
    index: the sum, over shared neighbours, of (1 + edges to the rest of them) / (1 + other edges).
    """
    near, degree = _sample(offsets, ends, node, _MAX_COMPARED), offsets[node + 1] - offsets[node]
    # Row `rows[x]` of `linked` marks which of the `near` nodes x is linked to. Row 0 marks none.
    rows, n_rows = np.zeros(len(offsets) - 1, np.int32), 1
    for y in near:
        for x in _sample(offsets, ends, y, _MAX_ARCS):
            if rows[x] == 0:
                rows[x] = n_rows
                n_rows += 1
    linked, n_linked = np.zeros((n_rows, len(near)), np.uint8), np.zeros(n_rows, np.float32)
    place = np.zeros(len(rows), np.uint8)
    for at, y in enumerate(near):
        place[y] = at + 1
        for x in _sample(offsets, ends, y, _MAX_ARCS):
            n_linked[rows[x]] += 1 - linked[rows[x], at]
            linked[rows[x], at] = 1
    near_roots = np.sqrt(offsets[near + 1] - offsets[near]).astype(np.float32)
    of_near = np.zeros((len(others), N_LIKENESSES), np.float32)
    of_far, community = np.zeros_like(of_near), np.zeros(len(others), np.float32)
    counts, cosines = np.empty(len(near), np.uint8), np.empty(_MAX_COMPARED, np.float32)
    shared, met_by = np.empty(_MAX_COMPARED, np.int32), np.full(_MAX_COMPARED + 1, -1)
    for row, other in enumerate(others):
        far = _sample(offsets, ends, other, _MAX_COMPARED)
        if len(far) == 0 or len(near) == 0:
            continue
        counts[:], n_shared = 0, 0
        for at, x in enumerate(far):
            cosines[at] = 0
            if rows[x]:
                marks = linked[rows[x]]
                for k in range(len(counts)):
                    counts[k] += marks[k]
                cosines[at] = (
                    (x != node) * n_linked[rows[x]] / math.sqrt(offsets[x + 1] - offsets[x])
                )
            # Parallel edges list a neighbour twice.
            if place[x] and met_by[place[x]] != row:
                met_by[place[x]] = row
                shared[n_shared] = x
                n_shared += 1
        _summarise_cosines(cosines[: len(far)], math.sqrt(degree) / len(near), of_far[row])
        for k in range(len(near)):
            cosines[k] = counts[k] / near_roots[k] * (near[k] != other)
        scale = math.sqrt(offsets[other + 1] - offsets[other]) / len(far)
        _summarise_cosines(cosines[: len(near)], scale, of_near[row])
        for x in shared[:n_shared]:
            inner = 0
            for y in shared[:n_shared]:
                inner += linked[rows[x], place[y] - 1]
            community[row] += (1 + inner) / max(offsets[x + 1] - offsets[x] - inner - 1, 1)
    return of_near, of_far, np.log(community + np.float32(0.01))


@kernel(fastmath=True)
def _summarise_cosines(values: Floats, scale: float, out: Floats) -> None:
    """Write the share above 0, the mean, the logs of two sums of powers, and the maximum."""
    reached = total = squares = sixths = best = np.float32(0)
    for at in range(len(values)):
        cosine = min(values[at] * np.float32(scale), np.float32(1))
        square = cosine * cosine
        reached += np.float32(cosine > 0)
        total += cosine
        squares += square
        sixths += square * square * square
        best = max(best, cosine)
    out[0], out[1], out[4] = reached / len(values), total / len(values), best
    out[2], out[3] = math.log(squares + 1e-2), math.log(sixths + 1e-5)


@kernel(fastmath=True)
def neighbour_cosines(
    vectors: Floats,
    centre: Floats,
    scales: Floats,
    nodes: Indices,
    starts: Offsets,
    stops: Offsets,
    ends: Indices,
) -> Floats:
    """Compare `nodes[i]` with an even sample of `ends[starts[i]:stops[i]]`.

    Returns the mean, the highest and the second highest cosine about the `centre`, or zeros.
    """
    found = np.zeros((len(nodes), 3), np.float32)
    unit = np.empty(len(centre), np.float32)
    for row, node in enumerate(nodes):
        size = stops[row] - starts[row]
        if size == 0:
            continue
        shift = np.float32(0)
        for k in range(len(unit)):
            unit[k] = (vectors[node, k] - centre[k]) * scales[node]
            shift += unit[k] * centre[k]
        n_taken = min(size, _MAX_NEIGHBOURS)
        total, best, second = np.float32(0), np.float32(-1), np.float32(-1)
        for taken in range(n_taken):
            other = ends[starts[row] + taken * size // n_taken]
            product = -shift
            for k in range(len(unit)):
                product += unit[k] * vectors[other, k]
            cosine = product * scales[other]
            total += cosine
            best, second = max(best, cosine), max(second, min(best, cosine))
        found[row, 0], found[row, 1] = total / n_taken, best
        found[row, 2] = second if n_taken > 1 else best
    return found


@kernel()
def overlap_features(
    set_offsets: Offsets,
    set_members: Indices,
    offsets: Offsets,
    members: Indices,
    weights: Floats,
    node_offsets: Offsets,
    node_rows: Indices,
) -> Floats:
    """Describe how each set overlaps the hyperedges (`offsets`, `members`, `weights`).

    `node_offsets` and `node_rows` list each node's hyperedges. Only the members of lowest degree,
    and a bounded number of their hyperedges, are looked at. A hyperedge that equals the set is no
    evidence for it.
    """
    found = np.zeros((len(set_offsets) - 1, N_OVERLAPS), np.float32)
    place = np.zeros(len(node_offsets) - 1, np.int8)
    visitor = np.zeros(len(weights), np.int32)
    inside = np.empty(_MAX_MEMBERS, np.int64)
    for at, out in enumerate(found):
        nodes = np.sort(set_members[set_offsets[at] : set_offsets[at + 1]])
        degrees = node_offsets[nodes + 1] - node_offsets[nodes]
        order = np.argsort(degrees, kind="mergesort")[:_MAX_MEMBERS]
        nodes, degrees, size = nodes[order], degrees[order], len(order)
        place[nodes] = np.arange(1, size + 1)
        shared, allocated = np.zeros((size, size)), np.zeros((size, size))
        # The member of highest degree shares no hyperedge that the others do not list.
        for node in nodes[:-1]:
            start = node_offsets[node]
            for row in node_rows[start : min(node_offsets[node + 1], start + _MAX_HYPEREDGES)]:
                if visitor[row] == at + 1:
                    continue
                visitor[row], n_inside, n_members = at + 1, 0, offsets[row + 1] - offsets[row]
                for member in members[offsets[row] : offsets[row] + min(n_members, _MAX_SCANNED)]:
                    if place[member]:
                        inside[n_inside] = place[member] - 1
                        n_inside += 1
                if n_inside < 2 or n_inside == n_members == size:
                    continue
                for i in range(n_inside):
                    for j in range(i):
                        pair = max(inside[i], inside[j]), min(inside[i], inside[j])
                        shared[pair] += 1
                        allocated[pair] += weights[row] / (n_members - 1)
                jaccard = n_inside / (size + n_members - n_inside)
                out[0] = max(out[0], jaccard)
                out[1] += weights[row] * jaccard**2
                out[2] += weights[row] * jaccard**6
                out[3] += n_inside == size
                out[4] += n_inside == n_members
                out[5] += n_inside >= 3
        place[nodes] = 0
        out[1:6] = np.log1p(out[1:6])
        _summarise_pairs(shared, allocated, degrees, out[6:])
    return found


@kernel()
def _summarise_pairs(shared: Weights, allocated: Weights, degrees: Offsets, out: Floats) -> None:
    """Sum measures of co-occurrence over pairs, and find the weakest pair and member.

    Sums are divided by the number of partners of one member, so that a member's part in them does
    not depend on the size of the set.
    """
    size = len(degrees)
    ties, weakest = np.zeros(size), np.inf
    share = 1 / max(size - 1, 1)
    for i in range(size):
        for j in range(i):
            count = math.log1p(shared[i, j])
            out[0] += share * count
            out[1] += share * (count > 0)
            out[2] += share * math.log(allocated[i, j] + 0.1)
            out[3] += share * math.sqrt(shared[i, j] / max(degrees[j], 1))
            out[4] += share * math.sqrt(shared[i, j] / max(degrees[i], 1))
            ties[i] += share * count
            ties[j] += share * count
            weakest = min(weakest, count)
    out[5], out[6] = weakest if size > 1 else 0, ties.min()
    out[7], out[8] = np.log1p(degrees).sum(), math.log1p(degrees[0])
    out[9], out[10] = math.log1p(degrees[-1]), math.log(size)
