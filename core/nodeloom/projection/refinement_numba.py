"""The kernels of `refinement`: t-SNE's gradient, with Barnes and Hut's approximation.

Points are sorted along a Hilbert curve and cut into leaves of `LEAF_SIZE`. The leaves are the last
level of a complete binary tree, kept as a heap: cell 1 is the root, and 2i and 2i + 1 are the
halves of cell i. The points of a leaf share one walk through the tree, so the sums are SIMD loops.

A step of openTSNE takes nine times as long, or more: see "Why not a library" in docs/map.md.
"""

import numpy as np

from nodeloom.utils.arrays import Floats, Indices, Offsets
from nodeloom.utils.compiled import kernel

LEAF_SIZE = 32
# The columns of a cell: its number of points, their mean, and their bounding box.
_MASS, _X, _Y, _LEFT, _RIGHT, _BOTTOM, _TOP = range(N_COLUMNS := 7)
# A cell acts as one point if its diagonal is at most this fraction of its distance.
_THETA = 0.7
_HILBERT_BITS = 16
# A point can collide with this many that follow it along the curve.
_N_COLLIDERS = 8
_ONE = np.float32(1)


@kernel()
def hilbert_keys(positions: Floats, low: float, span: float) -> Offsets:
    """Return how far along a Hilbert curve through the given square each point lies."""
    keys, last = np.empty(len(positions), np.int64), (1 << _HILBERT_BITS) - 1
    for point in range(len(positions)):
        x = int((positions[point, 0] - low) / span * last)
        y = int((positions[point, 1] - low) / span * last)
        key = 0
        for bit in range(_HILBERT_BITS - 1, -1, -1):
            right, up = (x >> bit) & 1, (y >> bit) & 1
            key = key << 2 | (3 * right) ^ up
            # The curve is transposed in both lower quadrants, and also reversed in the right one.
            flip, swap = -(right & (1 - up)), (x ^ y) & (up - 1)
            x, y = x ^ flip ^ swap, y ^ flip ^ swap
        keys[point] = key
    return keys


@kernel(fastmath=True)
def fit_tree(positions: Floats, cells: Floats) -> None:
    """Fill in the `cells` for points that are in the order of the curve."""
    first_leaf = len(cells) // 2
    for cell in range(len(cells) - 1, 0, -1):
        here = cells[cell]
        if cell >= first_leaf:
            points = positions[(cell - first_leaf) * LEAF_SIZE :][:LEAF_SIZE]
            here[_MASS] = len(points)
            if len(points):
                x = y = np.float32(0)
                left = right = points[0, 0]
                bottom = top = points[0, 1]
                for at in range(len(points)):
                    x, y = x + points[at, 0], y + points[at, 1]
                    left, right = min(left, points[at, 0]), max(right, points[at, 0])
                    bottom, top = min(bottom, points[at, 1]), max(top, points[at, 1])
                here[_X], here[_Y] = x / len(points), y / len(points)
                here[_LEFT], here[_RIGHT], here[_BOTTOM], here[_TOP] = left, right, bottom, top
            continue
        one = cells[2 * cell]
        other = cells[2 * cell + 1] if cells[2 * cell + 1, _MASS] else one
        here[_MASS] = one[_MASS] + cells[2 * cell + 1, _MASS]
        for axis in (_X, _Y):
            here[axis] = one[axis] + (other[axis] - one[axis]) * other[_MASS] / max(here[_MASS], 1)
        for side in (_LEFT, _BOTTOM):
            here[side] = min(one[side], other[side])
            here[side + 1] = max(one[side + 1], other[side + 1])


@kernel(fastmath=True, error_model="numpy")
def repel(positions: Floats, cells: Floats, first: int, stop: int, forces: Floats) -> float:
    """Set `forces[i]` to Σⱼ w² (yᵢ − yⱼ), where w = 1 / (1 + |yᵢ − yⱼ|²), and return Σᵢⱼ w.

    This does the points from `first`, which begins a leaf, to `stop`.
    """
    first_leaf, total = len(cells) // 2, 0.0
    sources = np.empty((3, len(positions) + LEAF_SIZE), np.float32)
    for start in range(first, stop, LEAF_SIZE):
        leaf, cell, n_sources = first_leaf + start // LEAF_SIZE, 1, 0
        left, right = cells[leaf, _LEFT], cells[leaf, _RIGHT]
        bottom, top = cells[leaf, _BOTTOM], cells[leaf, _TOP]
        while cell:
            mass, x, y = cells[cell, _MASS], cells[cell, _X], cells[cell, _Y]
            gap_x = max(left - x, x - right, np.float32(0))
            gap_y = max(bottom - y, y - top, np.float32(0))
            width = cells[cell, _RIGHT] - cells[cell, _LEFT]
            height = cells[cell, _TOP] - cells[cell, _BOTTOM]
            # The kernel is flat within a distance of 1, so even a crowd needs few cells.
            reach = np.float32(_THETA**2) * (np.float32(0.25) + gap_x * gap_x + gap_y * gap_y)
            if mass == 0 or width * width + height * height < reach:
                sources[0, n_sources], sources[1, n_sources], sources[2, n_sources] = x, y, mass
                n_sources += mass > 0
            elif cell < first_leaf:
                cell *= 2
                continue
            else:
                begin = (cell - first_leaf) * LEAF_SIZE
                for other in range(begin, begin + int(mass)):
                    sources[0, n_sources] = positions[other, 0]
                    sources[1, n_sources] = positions[other, 1]
                    sources[2, n_sources] = 1
                    n_sources += 1
            # On to the next cell that is not within this one.
            while cell & 1:
                cell >>= 1
            cell += cell > 0
        for point in range(start, min(start + LEAF_SIZE, stop)):
            x, y = positions[point, 0], positions[point, 1]
            force_x = force_y = weights = np.float32(0)
            for source in range(n_sources):
                dx, dy = x - sources[0, source], y - sources[1, source]
                w = _ONE / (_ONE + dx * dx + dy * dy)
                weight = sources[2, source] * w
                weights += weight
                force_x += weight * w * dx
                force_y += weight * w * dy
            forces[point, 0], forces[point, 1] = force_x, force_y
            # The point itself is among the sources.
            total += float(weights) - 1
    return total


@kernel(fastmath=True, error_model="numpy")
def attract(positions: Floats, neighbours: Indices, slack: float, forces: Floats) -> None:
    """Set `forces[i]` to Σⱼ w (yⱼ − yᵢ), over the edges to and from i.

    An edge that is shorter than about `slack` hardly pulls, which leaves its ends some room.
    """
    forces[:] = 0
    room = np.float32(slack * slack + 1e-12)
    for point in range(len(positions)):
        x, y = positions[point, 0], positions[point, 1]
        force_x = force_y = np.float32(0)
        for rank in range(neighbours.shape[1]):
            other = np.uint32(neighbours[point, rank])
            dx, dy = positions[other, 0] - x, positions[other, 1] - y
            square = dx * dx + dy * dy
            pull = square / ((_ONE + square) * (room + square))
            force_x, force_y = force_x + pull * dx, force_y + pull * dy
            forces[other, 0] -= pull * dx
            forces[other, 1] -= pull * dy
        forces[point, 0] += force_x
        forces[point, 1] += force_y


@kernel(fastmath=True)
def move(
    positions: Floats,
    velocities: Floats,
    gains: Floats,
    forces: Floats,
    rates: Floats,
    momentum: float,
    max_speed: float,
) -> None:
    """Take a step. A coordinate's gain grows while its force keeps its direction (Jacobs, 1988)."""
    for point in range(len(positions)):
        for axis in range(2):
            force, velocity = forces[point, axis], velocities[point, axis]
            gain = gains[point, axis]
            gains[point, axis] = gain = (
                gain + 0.2 if force * velocity > 0 else max(0.8 * gain, 0.01)
            )
            velocity = momentum * velocity + gain * rates[point] * force
            velocities[point, axis] = min(max(velocity, -max_speed), max_speed)
            positions[point, axis] += velocities[point, axis]


@kernel(fastmath=True)
def separate(positions: Floats, gap: float) -> None:
    """Push points apart that are nearer than `gap`. They must be in the order of the curve."""
    for point in range(len(positions)):
        for other in range(point + 1, min(point + 1 + _N_COLLIDERS, len(positions))):
            dx = positions[other, 0] - positions[point, 0]
            dy = positions[other, 1] - positions[point, 1]
            if dx * dx + dy * dy < gap * gap:
                angle = np.arctan2(dy, dx) if dx or dy else other
                push = (gap - np.hypot(dx, dy)) / 2
                for axis, shift in enumerate((push * np.cos(angle), push * np.sin(angle))):
                    positions[point, axis] -= shift
                    positions[other, axis] += shift
