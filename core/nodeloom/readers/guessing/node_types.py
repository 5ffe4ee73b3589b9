"""Deciding which columns of ids number the same nodes, and naming their types and relations.

User 5 is not item 5, but follower 5 is followee 5. Names say which, and the values must agree.
"""

from collections.abc import Sequence

import polars as pl

from nodeloom.readers.column_names import (
    end_type,
    entity_in,
    is_id_name,
    is_person,
    numbered_stem,
    paired_columns,
    singular,
)
from nodeloom.readers.guessing.evidence import FEW_ROWS, Overlaps, numbered_ends, numbering
from nodeloom.readers.guessing.table_roles import distinctive_words, types_in_names
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Reading
from nodeloom.readers.tabular.link_table import matrix_ids
from nodeloom.readers.tabular.table import Table
from nodeloom.utils.text import excerpt

# Two columns that share this fraction of their ids hold the same nodes.
_SAME_NODES = 0.3
_STRAY_MATCHES = 0.02
_OWN_RANGES = "each end has its own range of numbers from the start, as users and items do"
_ONE_KIND = "the same number is the same node"


def guess_types(tables: Sequence[Table], options: ReadOptions) -> None:
    """Fill in the node types of the tables of links that do not state them."""
    guessed = [t for t in tables if t.types is None and t.column_with("source_type") is None]
    for table in guessed:
        if (types := _by_layout(table, options)) is not None:
            table.types = dict(zip(table.ends or (0, 1), types, strict=False))
        if table.types and table.role == "hyperedges" and len({t.header for t in tables}) > 1:
            # Several tables call a type by its plain name.
            table.types = {at: end_type(name) or name for at, name in table.types.items()}
    waiting = [table for table in guessed if table.types is None]
    in_names = types_in_names(tables, options.kind == "typed")
    are_alike = len({(table.header, *table.ends) for table in tables}) == 1 and not in_names
    are_parts = len(set(filter(None, map(distinctive_words, tables)))) < 2
    if waiting and are_alike and (are_parts or tables[0].header or options.kind):
        # A part that states its types speaks for all, and else the largest has the best evidence.
        main = max(tables, key=lambda table: (table not in waiting, table.n_rows))
        if main in waiting:
            main.types = dict(zip(main.ends, _of_lone_table(main, options), strict=False))
        for table in waiting:
            table.types = main.types
    elif waiting:
        _of_several_tables(waiting, tables, in_names, options)
    # A dialect names its one type in case that there are others.
    names = {name for table in tables for name in (table.types or {}).values()}
    if len(names) == 1 and all(table.dialect or table in guessed for table in tables):
        for table in tables:
            table.types = {}


def _by_layout(table: Table, options: ReadOptions) -> Sequence[str] | None:
    """Return the types, perhaps none, where the layout or the options leave nothing to weigh."""
    names, is_typed = [table.name(at) for at in table.ends], options.kind == "typed"
    if table.layout == "matrix":
        rows, columns = matrix_ids(table)
        # A matrix of names may lack the row or the column of a node without such edges.
        are_names = table.column_with("id") == 0 and not table.holds_numbers(0)
        is_one_mode = are_names and len(set(rows) & set(columns)) * 2 > min(len(rows), len(columns))
        is_one_mode |= len(rows) == len(columns) and set(rows) == set(columns)
        return ("row", "column") * (is_typed or not is_one_mode)
    if table.layout != "edges":
        has_sides = table.layout == "neighbours" and table.column_with("relation") is None
        if has_sides and not options.kind and not table.lists:
            _ask_about_ranges(table, ("node", "neighbour"))
        return ("node", "neighbour") * (is_typed and has_sides)
    if len(options.column_types) == len(names) and not table.header:
        if list(options.column_types) != names:
            text = f"the columns are read as the node types: {', '.join(options.column_types)}"
            table.add_note("column-types", text)
        return options.column_types
    if table.role == "hyperedges" and table.header:
        # author1, author2 and venue are two types.
        names = [numbered_stem(name) or name for name in names]
        return names if len(set(names)) > 1 else ()
    if table.role == "hyperedges":
        # Full columns whose ids each start at 0 or 1 are numbered separately, and so are types.
        ids = [table.column(at).cast(pl.Int64, strict=False) for at in table.ends]
        restart = len(ids) > 1 and all(end.min() in (0, 1) and not end.has_nulls() for end in ids)
        text = "each column is a node type" if restart else "there is one node type"
        table.add_note("column-types", text)
        return names if restart else ()
    if table.konect:
        return names if table.konect == "bip" or is_typed else ()
    return () if options.kind == "plain" else None


def _of_lone_table(table: Table, options: ReadOptions) -> Sequence[str]:
    """The types are called what the header calls the columns, as with `--as typed`."""
    names, relation = [table.name(at) for at in table.ends], table.column_with("relation")
    are_triples = relation is not None and (
        table.ends[0] < relation < table.ends[1] or table.directed
    )
    if options.kind == "typed":
        return () if are_triples and not all(map(end_type, names)) else names
    if relation is not None and not all(map(end_type, names)):
        return ()
    words = distinctive_words(table)
    if not any(map(end_type, names)) and len(words) == 2 and all(map(entity_in, words)):
        # The file is called user_item.
        names = list(words)
    if _has_two_kinds(table, names):
        text = f"{' and '.join(map(excerpt, names))} are read as two node types"
        table.add_note("column-types", f"{text}; for one kind of node, read them as plain")
        return names
    return ()


def _has_two_kinds(table: Table, names: Sequence[str]) -> bool:
    """Weigh the names of a table's ends against its values, and ask if they leave it open."""
    one, other = map(end_type, names)
    kinds = [entity_in(name) for name in (one or "", other or "")]
    are_known = None not in kinds and not all(is_person(kind or "") for kind in kinds)
    differ = bool(one and other and one != other and (kinds[0] != kinds[1] or not kinds[0]))
    # Payer and payee, or home_side and away_side, are one kind.
    differ &= (one or "")[:-2] != (other or "")[:-2] and not paired_columns(names)
    if not differ:
        if not (one or other):
            _ask_about_ranges(table, names)
        return False

    source, target = table.ends
    overlaps = Overlaps(table)
    shared = max(
        table.fraction_known(a, table.column(b)) for a, b in (table.ends, table.ends[::-1])
    )
    if table.cells.stream and shared < _SAME_NODES:
        # The more nodes there are, the fewer of them a sample has at both ends.
        shared = max(
            table.fraction_known(a, table.find_all(table.sample(a), [b]))
            for a, b in (table.ends, table.ends[::-1])
        )
    are_ids = are_known or all(map(is_id_name, names))
    if shared <= _STRAY_MATCHES:
        return are_ids or len(table.rows) >= FEW_ROWS
    if not (overlaps.is_dense(source) or overlaps.is_dense(target)):
        return are_known and shared < _SAME_NODES
    found = numbering(table)
    if (found.is_shared and not are_known) or (found.is_ordered and not are_ids):
        return False
    are_people = all(is_person(kind or "") for kind in kinds)
    if not found.is_shared and (are_known or found.restarts or (are_ids and not are_people)):
        return True
    text = (
        f"{' and '.join(map(excerpt, names))} have numbers in common, which may be different nodes"
    )
    table.ask("one-node-type", text, *_one_or_two_kinds(table, names))
    return False


def _restarts(table: Table) -> bool | None:
    """True if the two ends are numbered apart, False if nothing can tell, and None if not so."""
    # A look at a sample spares most tables a pass over all their rows.
    largest = sorted(ids.max(initial=0) for ids in numbered_ends(table, table.spread(1000)))
    if len(table.rows) < FEW_ROWS or largest[0] >= 0.95 * largest[1]:
        return None
    found = numbering(table)
    if found.is_shared or found.is_ordered or not (found.restarts or found.may_restart):
        return None
    return found.restarts


def _ask_about_ranges(table: Table, names: Sequence[str]) -> None:
    restarts, readings = _restarts(table), _one_or_two_kinds(table, names)
    if restarts:
        table.ask("one-node-type", _OWN_RANGES, *readings)
    elif restarts is not None:
        text = "both ends are read as one kind of node, though their ranges of numbers differ"
        table.ask("one-node-type", text, readings[0], blocks=False)


def _one_or_two_kinds(table: Table, names: Sequence[str]) -> list[Reading]:
    types = dict(zip(table.ends or (0, 1), names, strict=True))
    relation = {at: role for at, role in table.roles.items() if role == "relation"}
    return [
        table.reading("they are two kinds of node", types=types, columns=relation),
        table.reading(_ONE_KIND, types={}, columns=relation),
    ]


def _ask_about_all_ranges(tables: Sequence[Table]) -> None:
    """Files such as ma.txt and md.txt mostly share their first end, and each has its own second."""
    restarts = [_restarts(table) for table in tables]
    if restarts.count(None) == len(tables):
        return
    apart = []
    for table, restart in zip(tables, restarts, strict=True):
        source, target = table.ends
        second = "node" if restart is None else "_".join(table.words)
        apart.append(table.part(types={source: "node", target: second}))
    readings = [Reading("the first ends are one kind of node, and each second its own", (*apart,))]
    if any(restarts):
        readings.append(Reading(_ONE_KIND, tuple(table.part(types={}) for table in tables)))
        tables[restarts.index(True)].ask("one-node-type", _OWN_RANGES, *readings)
    else:
        text = "all ends are read as one kind of node, though their ranges of numbers differ"
        tables[restarts.index(False)].ask("one-node-type", text, *readings, blocks=False)


def _of_several_tables(
    waiting: Sequence[Table],
    tables: Sequence[Table],
    in_names: dict[Table, tuple[str, ...]],
    options: ReadOptions,
) -> None:
    """Name the ends of tables that differ, so that each kind of node has one name in all."""
    named = {table: _end_names(table, in_names, options) for table in waiting}
    ends = [(table, at, name) for table in tables for at, name in (table.types or {}).items()]
    for table in sorted(waiting, key=lambda table: not named[table]):
        for at, name in zip(table.ends, named[table] or (None, None), strict=True):
            ends.append((table, at, _same_nodes(table, at, name, ends) or name or ""))
    kinds = list(dict.fromkeys(name for _, _, name in ends if name))
    for table in waiting:
        table.types = {at: name for other, at, name in ends if other is table and len(kinds) > 1}
    if len(kinds) < 2:
        if options.kind is None:
            _ask_about_all_ranges([table for table in waiting if not named[table]])
        return
    text = f"the files' headers or names are read as node types: {', '.join(kinds)}"
    waiting[0].add_note("types-from-names", text)
    for table in (table for table in waiting if not all((table.types or {}).values())):
        readings = [
            table.reading(
                f"they join {one} and {other}",
                types=dict(zip(table.ends, (one, other), strict=True)),
            )
            for one, other in _likely_pairs(table, ends)
        ]
        table.ask("column-types", "nothing says which types of node its ends are", *readings)
        table.state(readings[0].tables[0])


def _end_names(
    table: Table, in_names: dict[Table, tuple[str, ...]], options: ReadOptions
) -> Sequence[str]:
    names = [table.name(at) for at in table.ends]
    one, other = map(end_type, names)
    if not (one or other):
        return in_names.get(table, ())
    if one and other and (options.kind == "typed" or _has_two_kinds(table, names)):
        return one, other
    # In user,friend the second column has the type of the first.
    return [one or other or ""] * 2


def _same_nodes(
    table: Table, column: int, name: str | None, ends: Sequence[tuple[Table, int, str]]
) -> str | None:
    """Return the type of an earlier end that is named alike, or has the same telling ids."""
    for _, _, known in ends:
        if name and singular(known) == singular(name):
            return known
    if Overlaps(table).is_dense(column):
        in_name = {singular(word) for word in distinctive_words(table)}
        words = list({known for _, _, known in ends if singular(known) in in_name})
        return words[0] if len(words) == 1 and not name else None
    for other, at, known in ends:
        if known and table.fraction_known(column, other.column(at)) >= 0.5:
            return known
    return None


def _likely_pairs(table: Table, ends: Sequence[tuple[Table, int, str]]) -> list[tuple[str, str]]:
    """Rank the pairs of types by how well their ids cover the table's, a new type included."""
    options = []
    for at in table.ends:
        fits = {
            name: table.fraction_known(at, other.column(column))
            for other, column, name in ends
            if name
        }
        likely = sorted((name for name in fits if fits[name] >= 0.5), key=lambda name: -fits[name])
        options.append([*likely[:2], "_".join([*table.words[:2], str(at + 1)])])
    overlaps = Overlaps(table)
    if overlaps.jaccard(*table.ends) > 0.1 and not any(map(overlaps.is_dense, table.ends)):
        return [(name, name) for name in options[0]]
    return [(one, other) for one in options[0][:2] for other in options[1]]


def guess_relations(tables: Sequence[Table], options: ReadOptions) -> None:
    """Make each file a relation of its own, unless all are parts of one table."""
    words = {table: distinctive_words(table) for table in tables}
    unnamed = [t for t in tables if t.role == "edges" and t.column_with("relation") is None]
    has_named = len(unnamed) < len(tables) or any(table.relation for table in tables)
    kinds = {tuple((table.types or {}).values()) for table in tables}
    differ = len(set(filter(None, words.values()))) > 1 or has_named or len(kinds) > 1
    if len(tables) < 2 or not differ or options.kind == "plain":
        return
    # hin_friends and hin_follows give friends and follows, but user_item keeps both its words.
    shared = set() if types_in_names(tables) else set.intersection(*map(set, words.values()))
    guessed = [table for table in unnamed if table.relation is None]
    for table in guessed:
        own = [word for word in words[table] if word not in shared]
        suffix = table.source.rpartition(".")[2:] if len(set(words.values())) == 1 else ()
        table.relation = "_".join(own or suffix or words[table] or table.words) or table.source
    if guessed:
        names = ", ".join(dict.fromkeys(table.relation or "" for table in guessed))
        text = f"each file is read as a relation ({names}); read them as plain for one"
        guessed[0].add_note("relation-per-file", text)
