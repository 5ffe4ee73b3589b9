"""The network schema: which pairs of node types each relation links, and in which direction."""

from collections import Counter
from itertools import product

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.adjacency import edges_of
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices
from nodeloom.utils.scratch import row_blocks


def count_type_triples(
    edges: Edges, types: Indices, shape: tuple[int, int, int]
) -> Counter[tuple[int, ...]]:
    """Count the edges of each (relation, source type, target type), in the order of those."""
    counts, codes = Counter[tuple[int, ...]](), edges.codes
    for rows in row_blocks(len(codes)):
        keys = np.ravel_multi_index((codes[rows], *(types[end[rows]] for end in edges.ends)), shape)
        keys, sizes = np.unique(keys, return_counts=True)
        triples = np.transpose(np.unravel_index(keys, shape)).tolist()
        counts.update(dict(zip(map(tuple, triples), sizes.tolist(), strict=True)))
    return Counter(dict(sorted(counts.items())))


class Schema:
    """`type_pairs[relation]` is the set of its (source type, target type) pairs.

    If an undirected relation has a pair of types in both orders, the commoner order is kept. A
    network without edges says nothing about its schema, so there any two types may link.
    """

    def __init__(self, network: Network) -> None:
        edges, self._types = edges_of(network), network.nodes.type_codes
        self._directed, self._n_types = edges.directed, int(self._types.max(initial=0)) + 1
        shape = len(network.relation_names), self._n_types, self._n_types
        counts = count_type_triples(edges, self._types, shape) or Counter(
            product(*map(range, shape))
        )
        self.type_pairs: list[set[tuple[int, int]]] = [set() for _ in range(shape[0])]
        for (relation, source, target), _ in counts.most_common():
            if edges.directed or (target, source) not in self.type_pairs[relation]:
                self.type_pairs[relation].add((source, target))

    def between(self, source_type: int, target_type: int) -> list[int]:
        """List the relations that link two types."""
        orders = {(source_type, target_type)}
        orders |= set() if self._directed else {(target_type, source_type)}
        return [relation for relation, pairs in enumerate(self.type_pairs) if pairs & orders]

    def types_of(self, relation: int) -> list[int]:
        """List the node types that a relation links."""
        return sorted({node_type for pair in self.type_pairs[relation] for node_type in pair})

    def node_mask(self, relation: int) -> NDArray[np.bool_]:
        """Return a mask of the nodes whose type the relation links."""
        return np.isin(self._types, self.types_of(relation))

    def candidate_types(self, node_type: int, relation: int) -> tuple[list[int], list[int]]:
        """Return the types to predict as a node's targets, and those to predict as its sources.

        In a directed network, a node that can be a source gets only targets.
        """
        pairs = sorted(self.type_pairs[relation])
        targets = [target for source, target in pairs if source == node_type]
        sources = [source for source, target in pairs if target == node_type != source]
        return targets, [] if self._directed and targets else sources

    def oriented(
        self, sources: Indices, targets: Indices, relation: int
    ) -> tuple[Indices, Indices]:
        """Swap the ends of undirected pairs into the schema's order, which models learnt."""
        backward = [t * self._n_types + s for s, t in self.type_pairs[relation] if s != t]
        if self._directed or not backward:
            return sources, targets
        swap = np.isin(
            self._types[sources] * np.int64(self._n_types) + self._types[targets], backward
        )
        return np.where(swap, targets, sources), np.where(swap, sources, targets)


def is_knowledge_graph(network: Network) -> bool:
    """Say whether the edges are triples: directed, and of several relations."""
    return network.directed and len(network.relation_names) > 1
