"""Splitting edges or hyperedges into training and test sets: at random, by time, or as given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.evaluation.node_splits import as_fraction
from nodeloom.evaluation.results import left_out
from nodeloom.network.adjacency import RelationIndex, degrees, edges_of, index_relations
from nodeloom.network.hyperedges import HyperedgeIndex, hyperedges_of, incidence
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.lookup import match_edges, match_nodes, named_edges
from nodeloom.network.merge import merge_edges, weights_until
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.network.schema import is_knowledge_graph
from nodeloom.readers.supplementary.merge import merge_into
from nodeloom.utils.arrays import Indices, Offsets, group_rows
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt, first_few

PROTOCOLS = ("sampled", "filtered")
_MERGED_CODES = ("repeated-edges-merged", "reversed-edges-merged")


@dataclass(frozen=True, eq=False)
class Holdout:
    """`test` numbers its nodes and relations as `training` does, and may have further nodes.

    `held_out` says that the test rows were removed from the network. `present` masks the nodes
    that may be ranked, if not all. `subsets` masks the test rows of each further metric.
    `filters` have more true links, numbered like `test`. `unseen` counts, by relation, the test
    triples that `test` lacks because training does not know an entity or the relation. `by_pair`
    says that no two nodes with an edge in training have one in the test.
    """

    training: Network
    test: Network
    notes: Sequence[Note] = ()
    held_out: bool = False
    present: NDArray[np.bool_] | None = None
    subsets: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    filters: Sequence[Network] = ()
    unseen: dict[str, int] = field(default_factory=dict)
    by_pair: bool = False

    @property
    def known(self) -> list[Network]:
        """All true links. None of them may serve as a negative."""
        return [self.training, self.test, *self.filters]


@dataclass(frozen=True, eq=False)
class LinkSplitConfig:
    """Test on the network `test`, or hold out the fraction `share`: latest `by_time`, or random.

    `protocol` is one of `PROTOCOLS`. `filters` have more true links, such as a validation set.
    """

    share: float = 0.2
    seed: int = 0
    test: Network | None = None
    by_time: bool = False
    protocol: str = "sampled"
    filters: Sequence[Network] = ()

    def __post_init__(self) -> None:
        if not 0 < self.share < 1:
            raise SettingsError("Give the share of test edges between 0 and 100%, such as 20.")
        if self.seed < 0:
            raise SettingsError("Give a seed of 0 or more.")
        if self.test is not None and self.by_time:
            raise SettingsError("Test on given edges or on the latest ones, not both.")
        if self.protocol not in PROTOCOLS:
            raise SettingsError(
                f"There is no protocol {excerpt(str(self.protocol))}. Use {' or '.join(PROTOCOLS)}."
            )

    @classmethod
    def parse(cls, share: str, seed: str = "", by_time: bool = False) -> Self:
        """Parse text from the command line or the window. Empty text gives the default."""
        try:
            number = float(share.strip().removesuffix("%") or cls.share)
            return cls(as_fraction(number, "%" in share), int(seed or 0), by_time=by_time)
        except ValueError:
            raise SettingsError(
                "Give the share of test edges as a number, such as 20, and the seed as a whole "
                "number."
            ) from None

    def split(self, network: Network) -> Holdout:
        if self.by_time:
            holdout = _latest_edges(network, self.share)
        elif self.test is None:
            holdout = random_holdout(network, self.share, self.seed, self.protocol == "sampled")
        elif network.kind == "hyper":
            holdout = _given_hyperedges(network, self.test)
        else:
            holdout = _given_edges(network, self.test, self.protocol == "filtered")
        notes = [*holdout.notes, *(self.test.notes if self.test else ())]
        filters = [_matching_links(holdout.test, other) for other in self.filters]
        return replace(holdout, notes=notes, filters=filters)


def random_holdout(network: Network, share: float, seed: int, by_pair: bool) -> Holdout:
    """Hold out a `share` of the links. `by_pair` moves all edges between two nodes together."""
    wanted = max(round(share * network.n_edges), 1)
    if network.kind == "hyper":
        return _random_hyperedges(network, wanted, seed)
    # Where a pair can have only one edge, both protocols then test on the same edges.
    by_pair |= not network.directed and len(network.relation_names) == 1
    return _random_edges(network, wanted, seed, by_pair)


def usable_rows(links: Edges | Hyperedges) -> NDArray[np.bool_]:
    """Return a mask of the rows that join distinct nodes with a nonzero weight."""
    usable: NDArray[np.bool_] = ~links.is_loop & (links.weights != 0)
    return usable


def are_edges(
    indexes: list[RelationIndex], sources: Indices, targets: Indices, relations: Indices
) -> NDArray[np.bool_]:
    """Return a mask of the triples that `indexes` hold. The relation -1 matches none."""
    found, groups = np.zeros(len(sources), bool), group_rows(relations + 1, len(indexes) + 1)[1:]
    for index, rows in zip(indexes, groups, strict=True):
        found[rows] = index.has(sources[rows], targets[rows])
    return found


def _held_out_note(noun: str, n_held: int, wanted: int, total: int) -> Note:
    if n_held == 0:
        raise SettingsError(
            f"No {noun} can be held out without leaving a node{' or a relation' * (noun == 'edge')}"
            f" with none. Give a larger network, or a file of test {noun}s."
        )
    end = f"; more would leave nodes without {noun}s." if n_held < wanted else "."
    return Note("held-out", f"A random {n_held:,} of {count(total, noun)} are held out{end}")


def _random_edges(network: Network, wanted: int, seed: int, by_pair: bool) -> Holdout:
    """Hold out node pairs with all their edges, so that no reverse or parallel edge leaks.

    Without `by_pair`, each edge is a pair of its own.
    """
    edges = edges_of(network)
    keys = _pair_keys(edges) if by_pair else np.arange(network.n_edges)
    pairs, pair = np.unique(keys, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(pairs))[pair]
    # Each node and relation keeps its last pair in this order, so that none is left without edges.
    # Self-loops and edges of weight zero teach nothing, so they neither count here nor are tested.
    usable = usable_rows(edges)
    last = np.full(network.n_nodes + len(network.relation_names), -1)
    for owner in (edges.sources, edges.targets, network.n_nodes + edges.codes):
        np.maximum.at(last, owner[usable], order[usable])
    sizes = np.bincount(order[usable], minlength=len(pairs))
    sizes[last[last >= 0]] = 0
    held = ((sizes > 0) & (np.cumsum(sizes) - sizes < wanted))[order]
    notes = [_held_out_note("edge", int((held & usable).sum()), wanted, network.n_edges)]
    if network.has_times and network.kind != "hyper":
        text = "The edges have times: --split time would test on the latest."
        notes.append(Note("times-unused", text))
    training, test = (replace(network, links=edges.subset(rows)) for rows in (~held, held & usable))
    if not by_pair:
        notes += _linked_pair_notes(edges_of(test), edges_of(training))
    return Holdout(training, test, notes, held_out=True, by_pair=by_pair)


def _latest_edges(network: Network, fraction: float) -> Holdout:
    """Hold out the edges after the timestamp that leaves nearest to `fraction` for the test."""
    if not isinstance(edges := network.links, Edges):
        raise SettingsError("Hyperedges cannot be split by time. Hold out random ones.")
    if edges.times is None:
        raise SettingsError("The edges have no times to split by. Read them with a time column.")
    timestamps, sizes = np.unique(edges.times[~np.isnan(edges.times)], return_counts=True)
    if len(timestamps) < 2:
        raise SettingsError("No edge is later than another. Choose another time column.")
    later = 1 - np.cumsum(sizes)[:-1] / sizes.sum()
    cut = timestamps[np.abs(later - fraction).argmin()]
    held, weights = edges.times > cut, weights_until(edges, cut)
    text = f"The latest {held.sum():,} of {count(network.n_edges, 'edge')} are held out."
    notes = [Note("held-out", text)]
    if n_undated := network.n_edges - int(sizes.sum()):
        text = f"Training includes {count(n_undated, 'edge')} without a time."
        notes.append(Note("undated-edges", text))
    if edges.repeats is None and any(note.code in _MERGED_CODES for note in network.notes):
        # The weights count repeats at unknown times, which may lie after the cut.
        weights = np.sign(weights)
        text = (
            "The project does not say when its edges were repeated, so they train without weights."
            " Evaluate its files to keep those."
        )
        notes.append(Note("repeat-times-unknown", text))
    present = np.zeros(network.n_nodes, bool)
    present[edges.sources[~held]] = present[edges.targets[~held]] = True
    test, training = edges.subset(held), replace(edges, weights=weights).subset(~held)
    known = np.isin(test.codes, training.codes)
    if training.relations and test.relations:
        # Models expect every relation to have an edge.
        used = training.relations.in_use()
        codes = np.searchsorted(np.unique(training.codes), test.codes).astype(np.int32)
        test = replace(test, relations=Categories(used.names, codes))
        training = replace(training, relations=used)
    exclusions = {
        "with a node that has no earlier edge": ~(present[test.sources] & present[test.targets]),
        "of a relation that has no earlier edge": ~known,
    }
    test, notes = _filtered(test, training, exclusions, notes)
    networks = replace(network, links=training), replace(network, links=test)
    return Holdout(*networks, notes, held_out=True, present=present)


def _given_edges(network: Network, other: Network, standard: bool) -> Holdout:
    """Test on the edges of `other`. `standard` applies the rules of the filtered protocol."""
    sources, targets, codes = match_edges(network, named_edges(other))
    repeated = are_edges(index_relations(network), sources, targets, codes)
    exclusions = {
        "with a node that the network lacks": (sources < 0) | (targets < 0),
        "of a relation that the network lacks": codes < 0,
        "also among the training edges": repeated,
    }
    names = Categories(network.relation_names, codes)
    test = Edges(sources, targets, other.links.weights, network.directed, names)
    notes, unseen, as_triples = [], {}, standard and is_knowledge_graph(network)
    # The last entry stands for an unknown node.
    is_linked = np.r_[degrees(network) > 0, False]
    is_seen = is_linked[sources] & is_linked[targets]
    if standard:
        exclusions["with a node that has no training edge"] = ~is_seen
    if as_triples and (is_seen := is_seen & (codes >= 0)).any():
        unseen = _count_by_relation(network, other, codes, ~is_seen & (test.weights != 0))
        test = test.subset(is_seen)
        exclusions = {reason: mask[is_seen] for reason, mask in exclusions.items()}
    if unseen:
        triples = count(sum(unseen.values()), "test triple")
        text = (
            f"Training lacks an entity or the relation of {triples}. Each counts as ranked in the "
            "middle of all entities."
        )
        notes.append(Note("unseen-entities", text))
    test, notes = _filtered(test, edges_of(network), exclusions, notes, keep_loops=as_triples)
    # A directed test file may list both directions of one undirected edge.
    merged = replace(network, links=merge_edges(test, network.n_nodes)[0])
    return Holdout(network, merged, notes, unseen=unseen)


def _count_by_relation(
    network: Network, other: Network, codes: Indices, mask: NDArray[np.bool_]
) -> dict[str, int]:
    """Count some edges of `other` by relation. `codes` are those that `network` has for them."""
    own = edges_of(other).codes[mask].tolist()
    return dict(
        Counter(
            network.relation_names[code] if code >= 0 else other.relation_names[own_code]
            for code, own_code in zip(codes[mask].tolist(), own, strict=True)
        )
    )


def _matching_links(network: Network, other: Network) -> Network:
    """Return those links of `other` whose nodes and relation `network` has, in its numbering."""
    links: Edges | Hyperedges
    if network.kind == "hyper":
        sets = hyperedges_of(other)
        rows = match_nodes(other.nodes, network.nodes)
        links = sets.subset(np.flatnonzero(sets.reduce(np.minimum, rows) >= 0)).renumbered(rows)
    else:
        sources, targets, codes = match_edges(network, named_edges(other))
        names = Categories(network.relation_names, codes)
        edges = Edges(sources, targets, other.links.weights, network.directed, names)
        links = edges.subset((sources >= 0) & (targets >= 0) & (codes >= 0))
    if len(links.weights) == 0:
        raise SettingsError(
            f"No {links.noun} to filter by fits the network. Check that the files belong together, "
            "and spell their ids alike."
        )
    return replace(network, links=links)


def _filtered(
    test: Edges,
    training: Edges,
    exclusions: dict[str, NDArray[np.bool_]],
    notes: list[Note],
    keep_loops: bool = False,
) -> tuple[Edges, list[Note]]:
    """Drop the test edges masked by `exclusions`, and add a note on each one's first reason."""
    kept = np.ones(len(test.weights), bool)
    unusable = {
        "from a node to itself": test.is_loop & (not keep_loops),
        "of weight zero": test.weights == 0,
    }
    for reason, mask in (exclusions | unusable).items():
        notes += left_out("test-rows-left-out", (mask & kept).sum(), "test edge", reason)
        kept &= ~mask
    if not kept.any():
        cure = "Test on new edges between nodes that training knows."
        raise SettingsError(" ".join(["There is no edge to test on.", *notes, cure]))
    test = test.subset(kept)
    return test, notes + _linked_pair_notes(test, training)


def _linked_pair_notes(test: Edges, training: Edges) -> list[Note]:
    """Count the test edges that a reverse or parallel edge may give away."""
    n_linked = int(np.isin(_pair_keys(test), _pair_keys(training)).sum())
    text = (
        f"Kept {count(n_linked, 'test edge')} whose nodes training links the other way round, "
        "or by another relation."
    )
    return [Note("test-pairs-linked", text)] if n_linked else []


def _pair_keys(edges: Edges) -> Offsets:
    """Return a key for each edge's unordered pair of nodes."""
    low, high = np.minimum(edges.sources, edges.targets), np.maximum(edges.sources, edges.targets)
    keys: Offsets = low.astype(np.int64) << 32 | high
    return keys


def _random_hyperedges(network: Network, wanted: int, seed: int) -> Holdout:
    """Hold out distinct hyperedges, so that no repeat of a test hyperedge is trained on."""
    sets = hyperedges_of(network)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(usable_rows(sets)))
    # Each node keeps its last hyperedge in this order, so that none becomes isolated.
    shuffled, last = sets.subset(order), np.full(network.n_nodes, -1)
    np.maximum.at(last, shuffled.members, shuffled.to_ends(np.arange(len(order))))
    held = np.sort(np.delete(order, last[last >= 0])[:wanted])
    notes = [_held_out_note("hyperedge", len(held), wanted, network.n_edges)]
    training = replace(network, links=sets.subset(np.delete(np.arange(network.n_edges), held)))
    return Holdout(training, replace(network, links=sets.subset(held)), notes, held_out=True)


def _given_hyperedges(network: Network, other: Network) -> Holdout:
    """Test on the hyperedges of `other`, including any that overlap training or have new nodes."""
    types, test_types = network.nodes.type_names, other.nodes.type_names
    if other.kind != "hyper" or set(test_types) - set(types) or (types and not test_types):
        expected = f"members of the types {first_few(types, 8)}" if types else "no types"
        raise SettingsError(
            f"The test rows do not fit the network, whose hyperedges have {expected}. Lay them out "
            "like its own file."
        )
    sets, nodes = hyperedges_of(network), merge_into(network, other).nodes
    test = hyperedges_of(other)
    test = replace(test, members=match_nodes(other.nodes, nodes)[test.members])
    if not (test.members < network.n_nodes).any():
        raise SettingsError(
            "No test hyperedge has a node of the network. Check that the files belong together, "
            "and spell their ids alike."
        )
    trained = HyperedgeIndex(len(nodes), sets.subset(np.flatnonzero(sets.weights)))
    in_training = trained.has(trained.keys(test))
    has_new_node = incidence(test, len(nodes)) @ (np.arange(len(nodes)) >= network.n_nodes) > 0
    usable = usable_rows(test)
    repeats = usable * (1 if other.weighted else test.weights)
    notes, subsets, of_all = [], {}, f"of {count(int(repeats.sum()), 'test row')}"
    if n_overlap := int(repeats[in_training].sum()):
        subsets["auc_unseen"] = ~in_training
        text = (
            f"The test file overlaps the training data: {n_overlap:,} {of_all} "
            f"({n_overlap / repeats.sum():.0%}) are also training rows, which flatters every model."
        )
        text += " The AUC of unseen rows leaves them out." * (not in_training[usable].all())
        notes.append(Note("test-overlaps-training", text))
    if n_new := int(repeats[has_new_node].sum()):
        subsets["auc_known_nodes"] = ~has_new_node
        text = (
            f"{n_new:,} {of_all} have a node that training lacks, which is scored as one without "
            "hyperedges."
        )
        text += " The AUC of known nodes leaves them out." * (not has_new_node[usable].all())
        notes.append(Note("test-has-new-nodes", text))
    test_network = replace(network, nodes=nodes, links=test, weighted=other.weighted)
    return Holdout(network, test_network, notes, subsets=subsets)
