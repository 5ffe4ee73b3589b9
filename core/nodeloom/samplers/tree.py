"""The binary tree of hierarchical softmax, whose leaves are the nodes.

A tree is an array (n_nodes, 2). Row i holds the link upward from leaf i, and that from fork i. A
link is 2 × fork + side, and 0 ends a path; fork 0 is spare, to make room for that. Forks own the
rows of the context table.
"""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from nodeloom.arrays import Indices, Weights

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", Indices, "Tensor")

_RAREST = 0.01
_MOST_DEPTH = 1000


def huffman_tree(visits: Weights) -> Indices:
    """Build the tree that gives frequent nodes the shortest paths (Huffman, with two queues).

    >>> huffman_tree(np.array([5.0, 1.0, 2.0])).tolist()
    [[5, 0], [2, 4], [3, 0]]
    """
    tree = np.zeros((len(visits), 2), np.int32)
    # A lone node still needs a fork to learn from.
    tree[0, 0] = 1
    # Ever rarer nodes would otherwise make ever longer paths.
    visits = np.maximum(visits, _RAREST * visits.mean())
    order = np.argsort(visits, kind="stable")
    leaves = deque(zip(visits[order].tolist(), order.tolist(), strict=True))
    forks: deque[tuple[float, int]] = deque()
    for fork in range(1, len(visits)):
        total = 0.0
        for side in range(2):
            is_fork = not leaves or (bool(forks) and forks[0] < leaves[0])
            weight, child = (forks if is_fork else leaves).popleft()
            tree[child, int(is_fork)] = 2 * fork + side
            total += weight
        forks.append((total, fork))
    return tree


def climb(tree: Array, leaves: Array, depth: int) -> Iterator[tuple[Array, Array]]:
    """Yield the forks above `leaves` level by level, with sides as ±1, and 0 past the root."""
    links = tree[leaves, 0]
    for _ in range(depth):
        yield links >> 1, (2 * (links & 1) - 1) * (links > 0)
        links = tree[links >> 1, 1]


def depth_of(tree: Indices) -> int:
    """Count the forks on the longest path. Raise `ValueError` for an array that is no tree."""
    if tree.shape[1:] == (2,) and tree[:, 0].all() and 0 <= tree.min() <= tree.max() < tree.size:
        leaves = np.arange(len(tree), dtype=np.int32)
        for depth, (_, sides) in enumerate(climb(tree, leaves, _MOST_DEPTH)):
            if not sides.any():
                return depth
    raise ValueError("The links do not form a tree.")
