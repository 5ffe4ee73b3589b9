"""Three-way merge of a project with the changes that another writer has saved to its file.

"Base" is what both started from, "ours" is being saved, and "theirs" is in the file now.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import NodeloomError
from nodeloom.network.convert import prefix_network
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.project.data import ProjectData, Revision, RunState, filter_digest
from nodeloom.runs.fold_in import fold_in
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Texts
from nodeloom.utils.text import count, excerpt, first_few


class MergeConflictError(Exception):
    """The two writers' changes contradict each other. The message is a clause that says how."""


def merge_projects(
    base: Revision, ours: ProjectData, theirs: ProjectData
) -> Generator[float, None, tuple[ProjectData, list[str]]]:
    """Return the merged project, and phrases that describe the changes taken from `theirs`."""
    network, changes = ours.network, []
    (on_disk,) = theirs.revisions.values()
    if on_disk.network_digest != base.network_digest:
        network = _merge_networks(base.network, ours.network, theirs.network)
        changes += _network_changes(ours.network, network)
    runs = _merge_runs(base.runs, ours.runs, theirs.runs, changes)

    fitted = []
    for record in runs:
        source = ours if any(record.key is run.key for run in ours.runs) else theirs
        fitted.append((yield from _extend_run(record, source.network, network)))
    # A filter is only a view, so where both writers changed it, the later one's stays.
    filter = theirs.filter if filter_digest(ours) == base.filter_digest else ours.filter
    changes += ["another filter"] * (filter != ours.filter)
    return ProjectData(network, fitted, filter=filter), changes


def _merge_networks(base: Network | None, ours: Network, theirs: Network) -> Network:
    smaller, larger = sorted((ours, theirs), key=lambda side: (side.n_nodes, side.n_edges))
    if not smaller.same_graph(larger):
        is_extension = _extends(larger, smaller) and (base is None or _extends(smaller, base))
        if not is_extension:
            raise MergeConflictError("it now has other nodes or edges")
    # A base with another graph cannot show which side changed a label or an attribute.
    before = base.nodes if base and _extends(smaller, base) else Nodes(np.empty(0, object))
    notes = tuple(dict.fromkeys((*theirs.notes, *ours.notes)))
    nodes = _merge_nodes(before, ours.nodes, theirs.nodes, larger.nodes)
    return replace(larger, nodes=nodes, notes=notes)


def _extends(extended: Network, old: Network) -> bool:
    """True if `extended` is `old`, perhaps with more nodes and edges after those."""
    if extended.n_nodes < old.n_nodes or extended.n_edges < old.n_edges:
        return False
    return prefix_network(extended, old.n_nodes, old.n_edges).same_graph(old)


def _merge_nodes(base: Nodes, ours: Nodes, theirs: Nodes, whole: Nodes) -> Nodes:
    """Merge node by node. `whole` is the side with more nodes, which supplies ids and types."""
    sides = base, ours, theirs

    def merged(what: str, *columns: Texts | None) -> Texts:
        before, our_values, their_values = (_padded(column, len(whole)) for column in columns)
        we_changed, they_changed = our_values != before, their_values != before
        if (clashes := we_changed & they_changed & (our_values != their_values)).any():
            names = first_few(whole.names()[clashes].tolist(), 3, excerpt)
            raise MergeConflictError(f"both changed the {what} of {names}")
        return np.where(we_changed, our_values, their_values)

    classes = merged("label", *map(_classes_by_node, sides))
    attributes = {}
    for name in {**theirs.attributes, **ours.attributes}:
        columns = (side.attributes.get(name) for side in sides)
        values = merged(f"attribute {excerpt(name)}", *columns)
        is_dropped = name not in ours.attributes or name not in theirs.attributes
        if not (is_dropped and name in base.attributes) or _present(values).any():
            attributes[name] = values
    label_columns = [side.labels.attribute for side in (ours, theirs) if side.labels]
    if len(set(label_columns)) > 1:
        label_columns = [
            name for name in label_columns if not base.labels or name != base.labels.attribute
        ]
        # One side took its labels from another column, which would not show the other's edits.
        if not any(np.array_equal(classes, _classes_by_node(side)) for side in (ours, theirs)):
            raise MergeConflictError("its labels come from another table")
    return Nodes(whole.ids, whole.types, attributes, _labels(classes, sides, label_columns))


def _classes_by_node(nodes: Nodes) -> Texts:
    """Return a frozenset of class names for each node, or None where it has none."""
    classes = np.full(len(nodes), None)
    if labels := nodes.labels:
        singles = [frozenset([name]) for name in labels.classes.names]
        for node, code in zip(labels.nodes.tolist(), labels.classes.codes.tolist(), strict=True):
            classes[node] = classes[node] | singles[code] if classes[node] else singles[code]
    return classes


def _labels(classes: Texts, sides: Sequence[Nodes], label_columns: list[str]) -> Labels | None:
    known = (name for side in sides if side.labels for name in side.labels.classes.names)
    codes = {name: code for code, name in enumerate(dict.fromkeys(known))}
    rows = np.flatnonzero(_present(classes)).tolist()
    pairs = [(row, code) for row in rows for code in sorted(map(codes.__getitem__, classes[row]))]
    if not pairs:
        return None
    members, chosen = np.array(pairs, np.int32).T.copy()
    return Labels(members, Categories(tuple(codes), chosen).in_use(), label_columns[0])


def _padded(column: Texts | None, length: int) -> Texts:
    padded = np.full(length, None)
    if column is not None:
        padded[: len(column)] = column
    return padded


def _present(column: Texts) -> NDArray[np.bool_]:
    present: NDArray[np.bool_] = column != np.array(None)
    return present


def _network_changes(ours: Network, merged: Network) -> list[str]:
    our_classes, all_classes = _classes_by_node(ours.nodes), _classes_by_node(merged.nodes)
    counts = {
        "new node": merged.n_nodes - ours.n_nodes,
        "new edge": merged.n_edges - ours.n_edges,
        "changed label": int((our_classes != all_classes[: len(our_classes)]).sum()),
    }
    return [count(number, noun) for noun, number in counts.items() if number]


def _merge_runs(
    base: Sequence[RunState],
    ours: Sequence[RunRecord],
    theirs: Sequence[RunRecord],
    changes: list[str],
) -> list[RunRecord]:
    """Return their runs in their order, and then our new ones. Adds to `changes`."""
    our_ancestors, their_ancestors = _ancestors(base, ours), _ancestors(base, theirs)
    ours_by_ancestor = {ancestor: ours[index] for index, ancestor in our_ancestors.items()}
    unmatched, runs, n_new, n_changed, n_deleted = list(ours), [], 0, 0, 0
    for index, their_run in enumerate(theirs):
        if (ancestor := their_ancestors.get(index)) is None:
            # Both may have added the very same run.
            state = RunState.of(their_run)
            duplicates = [run for run in unmatched if RunState.of(run) == state]
            if duplicates:
                unmatched.remove(duplicates[0])
            n_new += not duplicates
            runs.append(their_run)
        elif our_run := ours_by_ancestor.get(ancestor):
            unmatched.remove(our_run)
            runs += _merge_run(base[ancestor], our_run, their_run)
            n_changed += _is_edited(base[ancestor], their_run)
        elif _is_edited(base[ancestor], their_run):
            # A deletion does not undo the work that the other writer has put into the run since.
            runs.append(their_run)
            n_changed += 1
    for our_run in unmatched:
        ancestor = our_ancestors.get(ours.index(our_run))
        if ancestor is None or _is_edited(base[ancestor], our_run):
            runs.append(our_run)
        else:
            n_deleted += 1
    changes += [count(n_new, "new run")] * bool(n_new)
    changes += [count(n_changed, "changed run")] * bool(n_changed)
    changes += [f"the deletion of {count(n_deleted, 'run')}"] * bool(n_deleted)
    return runs


def _ancestors(base: Sequence[RunState], runs: Sequence[RunRecord]) -> dict[int, int]:
    """Map each index in `runs` to the index of its ancestor in `base`, if it has one."""
    states, ancestors = [RunState.of(record) for record in runs], dict[int, int]()
    candidates = [
        (state.n_steps - before.n_steps, state != before, index, ancestor)
        for ancestor, before in enumerate(base)
        for index, state in enumerate(states)
        if before.is_prefix_of(runs[index])
    ]
    # A project may hold several stages of one run, so the closest are paired first.
    for *_, index, ancestor in sorted(candidates):
        if index not in ancestors and ancestor not in ancestors.values():
            ancestors[index] = ancestor
    return ancestors


def _is_edited(base: RunState, record: RunRecord) -> bool:
    """Maps and scores do not count, since the window makes them for all runs."""
    state = RunState.of(record)
    return (state.n_steps, state.name, state.clusters) != (base.n_steps, base.name, base.clusters)


def _merge_run(base: RunState, ours: RunRecord, theirs: RunRecord) -> list[RunRecord]:
    """Return one run, or two if each writer has trained it further."""
    if len({base.name, ours.name, theirs.name}) == 3:
        raise MergeConflictError(
            f"a run is named {excerpt(theirs.title)} there, and {excerpt(ours.title)} here"
        )
    name = theirs.name if ours.name == base.name else ours.name
    our_state, their_state = RunState.of(ours), RunState.of(theirs)
    if len({base.clusters, our_state.clusters, their_state.clusters}) == 3:
        raise MergeConflictError(f"both changed the clusters of {excerpt(ours.title)}")
    if our_state.clusters != their_state.clusters:
        hierarchy = (theirs if our_state.clusters == base.clusters else ours).hierarchy
        ours, theirs = replace(ours, hierarchy=hierarchy), replace(theirs, hierarchy=hierarchy)
    if our_state.training != their_state.training:
        if their_state.is_prefix_of(ours) or our_state.is_prefix_of(theirs):
            return [(ours if our_state.n_steps > their_state.n_steps else theirs).named(name)]
        return [theirs, ours]
    our_size, their_size = ((run.snapshot.n_nodes, run.n_vectors) for run in (ours, theirs))
    if our_size != their_size:
        return [(ours if our_size > their_size else theirs).named(name)]
    scores = theirs.scores if our_state.scores == base.scores else ours.scores
    if base.scores not in (our_state.scores, their_state.scores):
        tasks = {score.task for score in ours.scores}
        scores += tuple(score for score in theirs.scores if score.task not in tasks)
    layout = theirs.map if our_state.map == base.map else ours.map
    return [replace(ours, name=name, scores=scores, map=layout)]


def _extend_run(
    record: RunRecord, source: Network, network: Network
) -> Generator[float, None, RunRecord]:
    """Fold the nodes that the other writer added into a run of the network `source`."""
    if source.links is network.links or source.same_graph(network):
        return record
    if not _extends(network, source):
        raise MergeConflictError("it has runs on another network")
    try:
        result = yield from fold_in(source, [record], network)
    except NodeloomError:
        reason = f"the run {excerpt(record.title)} cannot take the nodes that were added"
        raise MergeConflictError(reason) from None
    return result.runs[0]
