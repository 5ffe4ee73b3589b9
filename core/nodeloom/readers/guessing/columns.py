"""Giving a role to each column of a table of links: source, target, weight, relation and so on."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.checks import MAX_COLUMNS
from nodeloom.readers.column_names import (
    Role,
    column_for,
    columns_for,
    has_role,
    is_id_name,
    paired_columns,
    split_words,
)
from nodeloom.readers.guessing.ends import guess_ends, named_ends
from nodeloom.readers.guessing.evidence import (
    FEW_ROWS,
    holds_integers,
    holds_quantities,
    holds_times,
    is_categorical,
    is_key,
    list_separator,
)
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import COLUMN_ROLES, Column
from nodeloom.readers.tabular.cells import MISSING
from nodeloom.readers.tabular.table import Table
from nodeloom.readers.tabular.values import DIRECTION, DIRECTION_WORD
from nodeloom.utils.text import excerpt, first_few

_NAMED_ROLES: tuple[Role, ...] = ("weight", "relation", "source_type", "target_type", "time")
_TYPE_ROLES = ("source_type", "target_type")
_NAME_WORDS = {"name", "label", "title", "symbol"}
_EDGE_LABELS = ("label", "edge", "link", "property")
# A header with one of these words counts something, as `n_letters` and `shared films` do.
_COUNT_WORDS = {"n", "num", "number", "weighted", "shared", "common"}
# Numbers under these words say how far or when, and not how strongly, two nodes are linked.
_EXTENT = (
    r"dist\w*|len(gth)?|k?m|miles|met(er|re)s|cost[eos]?|price|.*time|duration|min(ute)?s?"
    r"|sec(ond)?s?|hour|day|week|month|year|season|episode|lat(itude)?|lon(gitude)?|lng|line|index"
)
# Numbers under these words may be weights, however few the rows.
_AMOUNT_WORDS = {"amount", "quantity", "qty", "total", "sum", "intensity"}
# Fewer rows say nothing about a column.
_MIN_ROWS = 5
_MAX_OFFERED, _MAX_OFFERING_WIDTH = 3, 20
# In a wider table, a column `n` or `w` may be any measurement.
_MAX_WIDTH_FOR_LETTERS = 5


def choose_columns(table: Table, chosen: Sequence[tuple[Column, str]]) -> None:
    """State the roles that the user's options give."""
    roles: dict[int, str] = {}
    for column, role in chosen:
        if roles.setdefault(at := table.find(column), role) != role:
            raise ReadError(
                f"{table.source}: {excerpt(table.name(at))} cannot be both {roles[at]} and {role}. "
                "Give each column one role."
            )
    table.state(table.part(columns=roles))


def guess_columns(table: Table, options: ReadOptions, relations: pl.Series | None = None) -> None:
    """Fill in the roles that are not stated: from the header, and then from values and positions.

    `relations` are the entries of a dictionary of relations, if one is opened with the table.
    """
    _check_shape(table)
    roles, stated = table.roles, dict(table.roles)
    # Whoever chose the ends has seen the other columns.
    is_unseen = {"source", "target"}.isdisjoint(stated.values()) and table.role == "edges"
    _roles_from_header(table)
    free = [at for at in range(table.width) if at not in roles and _has_contents(table, at)]
    if table.role == "hyperedges":
        _guess_members(table, free, stated)
    else:
        if relations is not None and not table.header and len(free) >= 3:
            _find_listed_relations(table, relations)
        if table.konect:
            roles.update(zip(free, ("source", "target")[len(table.ends) :], strict=False))
        elif len(table.ends) < 2:
            guess_ends(table, [at for at in free if at not in roles])
        if not table.is_named:
            _guess_third_column(table, options, is_unseen)
        _guess_end_descriptions(table)
        _guess_direction(table)
    _guess_lists(table)
    if is_unseen and (empty := list(filter(table.is_blank, table.ends))):
        raise ReadError(
            f"{table.source} has no edges, since {excerpt(table.name(empty[0]))} is empty in every "
            "row. Fill it in, or choose the source and target columns."
        )
    weights = _likely_weights(table, [at for at in free if at not in roles], options)
    relations_left = _likely_relations(table, [at for at in free if at not in roles], options)
    relations_left = [at for at in relations_left if at not in weights]
    _offer_columns(table, weights, relations_left, is_unseen or bool(table.dialect))
    unused = [at for at in range(table.width) if at not in roles]
    if not table.dialect and (names := [table.name(at) for at in unused if at in free]):
        table.add_note("unused-columns", f"not used: {first_few(names, 5)}")
    roles.update(dict.fromkeys(unused, "skip"))


def _check_shape(table: Table) -> None:
    if table.rows.is_empty():
        raise ReadError(f"{table.source} has no edges. Add one a row, such as: alice,bob")
    if table.width < 2 and not (table.role == "hyperedges" and list_separator(table, 0)):
        raise ReadError(
            f"{table.source} has only one column. An edge needs two, set apart by a comma, a "
            "semicolon, a tab or a space."
        )
    if table.width > MAX_COLUMNS:
        raise ReadError(
            f"{table.source} is over the limit of {MAX_COLUMNS:,} columns. Put each edge on a "
            "line of its own."
        )


def _roles_from_header(table: Table) -> None:
    source, target = named_ends(table) or (None, None)
    named: dict[str, int | None] = {"source": source, "target": target}
    named |= {role: column_for(role, table.header) for role in _NAMED_ROLES}
    # A column to which the user gave another role is not a type column, whatever its name.
    if any(named[r] in (None, *table.roles) and table.column_with(r) is None for r in _TYPE_ROLES):
        named = {role: column for role, column in named.items() if role not in _TYPE_ROLES}
    if (weight := named["weight"]) is not None and not _may_hold_weights(table, weight):
        del named["weight"]
    if (relation := named["relation"]) is not None and holds_quantities(table, relation):
        named["relation"] = None
    # A column `Type` holds the direction in Gephi's files, and the relation in others.
    kinds = columns_for("direction", table.header)
    named["direction"] = next((at for at in kinds if _holds_directions(table, at)), None)
    kinds = [at for at in kinds if "direct" not in table.name(at).lower()]
    # In `node1, label, node2` and in `head, tail, label`, the label is the edge's.
    if source is not None and named["relation"] is None:
        is_triple = table.name(source).lower() == "head" and not table.holds_numbers(-1)
        labels = [source + 1] if target == source + 2 else [table.width - 1] * is_triple
        labels += [at for at in range(source, target or 0) if table.name(at).lower() == "edge"]
        kinds[:0] = (at for at in labels if table.name(at).lower() in _EDGE_LABELS)
        kinds = [at for at in kinds if at != named["direction"] and is_categorical(table, at)]
        named["relation"] = next(iter(kinds), None)
    for role, column in named.items():
        if column is not None and table.column_with(role) is None:
            table.roles.setdefault(column, role)


def _holds_directions(table: Table, column: int) -> bool:
    if table.name(column).lower().endswith("directed"):
        return table.all_match(column, f"(?i){DIRECTION}")
    words = table.sample(column)
    return words.str.contains(DIRECTION_WORD).sum() * 2 >= len(words)


def _may_hold_weights(table: Table, column: int) -> bool:
    """False for a column such as `score` or `value` that is often a word, or missing."""
    if len(table.name(column)) == 1 and table.width > _MAX_WIDTH_FOR_LETTERS:
        return False
    cells = table.sample(column)
    given = cells.filter(~cells.is_in(MISSING))
    is_numeric = given.str.contains(r"^[-+−]?[\d.,'’\s]+([eE][-+]?\d+)?$").sum() >= 0.8 * len(
        table.spread(1000)
    )
    return is_numeric or "weight" in table.name(column).lower() or len(table.rows) < _MIN_ROWS


def _has_contents(table: Table, column: int) -> bool:
    """False for an empty column, and for the unnamed index that pandas writes."""
    is_index = table.width > 2 and column == 0 and table.header[:1] in (("",), ("Unnamed: 0",))
    return not (is_index or table.is_blank(column))


def _guess_members(table: Table, free: list[int], stated: dict[int, str]) -> None:
    """Unless members are stated, every column is one that is not named as a weight or a time."""
    roles, has_members = table.roles, "member" in stated.values()
    if not has_members:
        roles.update({at: "member" for at in free if not (table.header and holds_times(table, at))})
    for at, role in list(roles.items()):
        if role in ("source", "target", "relation") and (at in stated or not has_members):
            roles[at] = "member"
        elif role not in COLUMN_ROLES["hyperedges"]:
            free.append(at)
            del roles[at]
    if "member" not in roles.values():
        raise ReadError(f"{table.source} has no column of members. Choose one.")


def _find_listed_relations(table: Table, relations: pl.Series) -> None:
    """Of three columns whose values a dictionary of relations lists, take that with the fewest."""
    listed = [at for at in (1, 2, 0) if table.fraction_known(at, relations) == 1]
    if listed:
        relation = min(listed, key=lambda at: table.column(at).n_unique())
        ends = [at for at in range(3) if at != relation]
        table.roles.update({relation: "relation", ends[0]: "source", ends[1]: "target"})
        table.directed = table.directed is not False


def _guess_third_column(table: Table, options: ReadOptions, may_block: bool) -> None:
    """Read the unnamed column after the ends as times or weights, and one before them as times."""
    free = [at for at in range(table.width) if at not in table.roles and _has_contents(table, at)]
    after = [at for at in free if at > max(table.ends)]
    are_many = len(table.rows) > FEW_ROWS
    years = [at for at in after[:1] if are_many and table.all_match(at, r"^(19|20)\d\d$")]
    weight = next((at for at in after[:1] if not (years or holds_times(table, at))), None)
    times = [at for at in free[:2] if at in years or holds_times(table, at)]
    if times and table.column_with("time") is None:
        table.roles[times[0]] = "time"
        table.add_note("time-column", f"column {times[0] + 1} is read as times")
    if weight is None or table.column_with("weight") is not None or not options.weighted:
        return
    name = f"column {weight + 1}"
    if not table.holds_numbers(weight):
        example = excerpt(table.sample(weight)[0])
        table.add_note("text-column", f"{name} holds words, such as {example}, and is left out")
        return
    if table.column_with("relation") is not None and not holds_quantities(table, weight):
        # After a triple, a whole number is more often a time or a reference than a weight.
        return
    numbers = [at for at in after if at not in table.roles and table.holds_numbers(at)]
    table.roles[weight] = "weight"
    if may_block and not table.konect and _ask_which_weights(table, numbers):
        return
    if table.konect or not holds_integers(table, weight) or table.sample(weight).n_unique() == 1:
        table.add_note("weight-column", f"{name} is read as weights")
        return
    members = dict.fromkeys([*table.ends, weight], "member")
    table.ask(
        "weight-column",
        f"{name} has no name, and is read as weights",
        table.reading("it holds times", columns={weight: "time"}),
        table.reading("it holds relations", columns={weight: "relation"}),
        table.reading("each row is a hyperedge", role="hyperedges", columns=members),
        blocks=False,
    )


def _ask_which_weights(table: Table, numbers: list[int]) -> bool:
    """Ask if several unnamed columns of `numbers` may be the weights. Return whether they may."""
    numbers = [at for at in numbers if not holds_times(table, at)]
    varied = [at for at in numbers if table.sample(at).n_unique() > 1]
    if len(varied) < 2 or len(table.rows) < _MIN_ROWS:
        return False
    choices = [{at: "weight"} for at in varied[:_MAX_OFFERED]]
    if len(varied) == 2 and holds_integers(table, varied[1]):
        choices.append({varied[0]: "weight", varied[1]: "time"})
    skipped, readings = dict.fromkeys(numbers, "skip"), []
    for roles in [*choices, {}]:
        text = " and ".join(f"column {at + 1} holds the {role}s" for at, role in roles.items())
        readings.append(table.reading(text or "they are not needed", columns=skipped | roles))
    nodes = pl.concat(map(table.column, table.ends))
    if all(table.fraction_known(at, nodes) >= 0.5 for at in numbers):
        members = dict.fromkeys([*table.ends, *numbers], "member")
        readings.append(
            table.reading("each row is a hyperedge", role="hyperedges", columns=members)
        )
    table.ask("weight-column", "several columns without a name may hold the weights", *readings)
    return True


def _likely_weights(table: Table, unused: list[int], options: ReadOptions) -> list[int]:
    """Return the columns of numbers that describe neither end, or take one whose name tells."""
    has_weight = table.column_with("weight") is not None or not options.weighted
    unused = [at for at in unused if table.is_named or at < max(table.ends)]
    if has_weight or len(unused) > _MAX_OFFERING_WIDTH:
        return []

    def may_be_weights(at: int) -> bool:
        name = table.name(at)
        is_row_key = not at and is_key(table, at) and not holds_quantities(table, at)
        is_other = holds_times(table, at) or is_row_key
        is_other |= is_id_name(name) and not _names_weights(name)
        is_varied = table.holds_numbers(at) and table.sample(at).n_unique() > 1
        describes = len(table.rows) > FEW_ROWS and any(_describes(table, at, e) for e in table.ends)
        return is_varied and not (is_other or describes)

    columns = list(filter(may_be_weights, unused))
    named = [
        at for at in columns if _names_weights(table.name(at)) and _may_hold_weights(table, at)
    ]
    if len(named) == 1 and not table.dialect and (len(unused) == 1 or len(table.rows) > FEW_ROWS):
        table.roles[named[0]] = "weight"
        table.add_note("weight-column", f"{excerpt(table.name(named[0]))} is read as weights")
        return []
    return columns


def _offer_columns(table: Table, weights: list[int], relations: list[int], may_block: bool) -> None:
    """Ask before leaving out columns that may be the weights or the relations."""
    name = {at: excerpt(table.name(at)) for at in (*weights, *relations)}
    skipped = dict.fromkeys(name, "skip")
    if (flags := [at for at in weights if table.all_match(at, "^[01]$")]) and _lists_all_pairs(
        table
    ):
        marked = table.reading(
            "its pairs with a 1 are edges", columns=skipped | {flags[0]: "weight"}
        )
        table.ask(
            "weight-column",
            f"it lists all pairs of nodes, and {name[flags[0]]} may say which are edges",
            replace(marked, least_weight=1),
            table.reading("all pairs are edges", columns=skipped),
        )
        return
    strengths = [at for at in weights if not _is_extent(table.name(at))]
    amounts = [at for at in strengths if _names_amounts(table.name(at))]
    strengths.sort(key=lambda at: at not in amounts)
    weights, relations = (strengths or weights)[:_MAX_OFFERED], relations[:_MAX_OFFERED]
    readings = []
    for weight, relation in product([*weights, None], [*relations, None]):
        roles = {
            at: role for at, role in ((weight, "weight"), (relation, "relation")) if at is not None
        }
        text = " and ".join(f"{name[at]} holds the {role}s" for at, role in roles.items())
        readings.append(table.reading(text or "they are not needed", columns=skipped | roles))
    if len(readings) > 1:
        blocks = may_block and table.is_named and (len(table.rows) >= _MIN_ROWS or bool(amounts))
        blocks &= bool(relations or strengths)
        kinds = " or ".join(["weights"] * bool(weights) + ["relations"] * bool(relations))
        code = "weight-column" if weights else "unused-columns"
        text = f"other columns may hold the edges' {kinds}"
        table.ask(code, text, *(readings if blocks else readings[:-1]), blocks=blocks)


def _is_extent(name: str) -> bool:
    return any(re.fullmatch(_EXTENT, word) for word in split_words(name))


def _names_amounts(name: str) -> bool:
    return not _AMOUNT_WORDS.isdisjoint(split_words(name))


def _lists_all_pairs(table: Table) -> bool:
    if table.role != "edges" or len(table.rows) <= FEW_ROWS:
        return False
    sources, targets = map(table.column, table.ends)
    n_pairs = pl.DataFrame({"source": sources, "target": targets}).n_unique()
    return n_pairs == len(sources) >= sources.n_unique() * (targets.n_unique() - 1)


def _names_weights(name: str) -> bool:
    words = split_words(name)
    is_worded = len(words) > 1 and len(words[-1]) > 1
    return is_worded and (words[0] in _COUNT_WORDS or has_role("weight", words[-1]))


def _likely_relations(table: Table, unused: list[int], options: ReadOptions) -> list[int]:
    """A few words that describe neither end may be relations, in a narrow table or a `type`."""
    has_relation = table.column_with("relation") is not None or options.kind or table.dialect
    if table.role != "edges" or has_relation or len(table.rows) < _MIN_ROWS:
        return []

    def may_be_relations(at: int) -> bool:
        if table.name(at).lower() in ("label", "type", "kind") and _tells_repeats_apart(table, at):
            return True
        if len(table.rows) <= FEW_ROWS:
            return False
        if len(unused) > 2 and {"type", "kind"}.isdisjoint(split_words(table.name(at))):
            return False
        words = table.sample(at)
        is_few = 1 < words.n_unique() < min(FEW_ROWS, len(words) / 5)
        are_words = is_few and table.all_match(at, r"^\p{L}")
        return are_words and not any(_describes(table, at, end) for end in table.ends)

    return list(filter(may_be_relations, unused))


def _tells_repeats_apart(table: Table, column: int) -> bool:
    """True if a column has a few values, and some pair of nodes is listed with two of them."""
    rows = table.rows["cells"].head(5000).list
    cells = pl.DataFrame({str(at): rows.get(at, null_on_oob=True) for at in (*table.ends, column)})
    cells = cells.drop_nulls()
    is_few = cells[str(column)].n_unique() <= min(FEW_ROWS, len(cells) / 2)
    return is_few and cells.n_unique() > cells.n_unique(cells.columns[:2])


def _describes(table: Table, column: int, end: int) -> bool:
    """True if each node of an end has one value in a column."""
    rows = table.rows["cells"].head(5000).list
    ids, values = (rows.get(at, null_on_oob=True) for at in (end, column))
    pairs = pl.DataFrame({"id": ids, "value": values}).drop_nulls("id").unique()
    return pairs["id"].is_unique().all()


def _guess_end_descriptions(table: Table) -> None:
    """Read columns such as `from_name` and `to_name`, or `type_a` and `type_b`, beside the ids."""
    for pair in paired_columns(table.header):
        words, roles = set(split_words(table.name(pair[0]))), table.roles
        if not roles.keys().isdisjoint(pair) or table.dialect:
            continue
        if not all(_describes(table, *columns) for columns in zip(pair, table.ends, strict=True)):
            continue
        has_gaps = any(table.column(at).has_nulls() for at in pair)
        if "type" in words and not has_gaps and "source_type" not in roles.values():
            roles.update(zip(pair, _TYPE_ROLES, strict=True))
        elif words & _NAME_WORDS and "name" not in table.names.values():
            roles.update(zip(pair, ("source_attribute", "target_attribute"), strict=True))
            table.names.update(dict.fromkeys(pair, "name"))


def _guess_direction(table: Table) -> None:
    """Edges are undirected, unless KONECT says otherwise or they are triples."""
    relation, (source, target) = table.column_with("relation"), table.ends
    if table.directed is not None or table.dialect:
        return
    if table.konect:
        table.directed = table.konect == "asym"
    elif relation is not None and table.column_with("source_type") is None:
        has_head = not {"head", "subject", "h"}.isdisjoint(split_words(table.name(source)))
        table.directed = has_head or source < relation < target or None
        if not table.header:
            order = [table.roles[at] for at in sorted((source, relation, target))]
            table.add_note("triple-columns", f"the columns are read as {', '.join(order)}")


def _guess_lists(table: Table) -> None:
    """Split a column of members that holds lists, or an end that lists nodes of the other end."""
    if table.lists is not None or table.column_with("group") is not None:
        return
    ends, found = table.ends, {}
    for at in ends:
        if table.role == "hyperedges":
            is_listed = len(ends) == 1 and table.sample(at).str.contains("[;|,]").any()
            lone = next(
                (m for m in ";|," if table.sample(at).str.contains(m, literal=True).any()), None
            )
            found[at] = lone if is_listed else list_separator(table, at)
        elif table.sample(at).str.contains("[;|,]").any() and not table.dialect:
            found[at] = list_separator(table, at, table.column(sum(ends) - at))
    for at, separator in found.items():
        if separator:
            table.lists = {**(table.lists or {}), at: separator}
            table.add_note(
                "list-column", f'{excerpt(table.name(at))} is split at each "{separator}"'
            )
