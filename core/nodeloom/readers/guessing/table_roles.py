"""Classifying tables that are opened together as edge lists, node tables or unrelated files.

Several edge lists may be parts of one table, or one relation each. Their names show which.
"""

import re
from collections.abc import Sequence
from pathlib import PurePath

import polars as pl

from nodeloom.readers.column_names import (
    column_for,
    end_type,
    entity_in,
    has_role,
    is_id_name,
    paired_columns,
    singular,
)
from nodeloom.readers.guessing.ends import named_ends
from nodeloom.readers.guessing.evidence import (
    FEW_ROWS,
    Overlaps,
    holds_quantities,
    is_categorical,
    is_key,
)
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.tabular.table import Table
from nodeloom.readers.tabular.values import split_lists

# Words that only distinguish the parts of one table, or carry no meaning.
_PART_WORDS = (
    r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|part|chunk|shard|split|copy|more|new|old|extra"
    r"|other|added|one|two|three|first|second|edges?|edgelist|links?|list|data|network|graph|sheet"
    r"|out|[a-z]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|tember"
    r"|ober|ember)?"
)
_NO_TYPE_WORDS = r"nodes?|vertices|labels?|class(es)?|attributes|names?|features?|ids?"
_NODE_WORDS = {
    *("label", "labels", "class", "classes", "category", "categories", "group", "groups"),
    *("community", "communities", "membership", "attributes", "attr", "nodes", "vertices", "names"),
    *("features", "content", "entity", "entities", "id", "noeuds", "knoten", "nodos"),
}
_EDGE_WORDS = {"edge", "edges", "edgelist", "link", "links", "cites", "train", "liens", "kanten"}
# Ids are looked for in a table's first columns, before its roles are known.
_ID_COLUMNS = 4
_MAX_LINK_COLUMNS = 6


def distinctive_words(table: Table) -> tuple[str, ...]:
    """Return the words of a table's name, without those such as train, test, part and edges."""
    return tuple(word for word in table.words if not re.fullmatch(_PART_WORDS, word))


def types_in_names(tables: Sequence[Table], is_typed: bool = False) -> dict[Table, tuple[str, ...]]:
    """Read names such as user_item and item_brand as the node types of each table's ends.

    Unless `is_typed`, some word must come first in one name and last in one, or one name must be of
    two well-known kinds of node. That rules out twitter_follows and twitter_replies.
    """
    words = {table: distinctive_words(table) for table in tables if table.width > 1}
    exact = {pair for pair in words.values() if len(pair) == 2}
    seen = {word for pair in exact for word in pair}
    # One name may have more to it, as user_user(original) has.
    pairs = {
        table: name[:2]
        for table, name in words.items()
        if len(name) > 1
        and set(name[:2]) <= seen
        and not any(re.fullmatch(_NO_TYPE_WORDS, word) for word in name[:2])
    }
    if len(distinct := set(pairs.values())) < 2:
        return {}
    firsts, lasts = map(set, zip(*distinct, strict=True))
    are_known = any(all(map(entity_in, pair)) for pair in distinct)
    return pairs if is_typed or firsts & lasts or are_known else {}


def main_edge_list(tables: Sequence[Table], explicit_only: bool) -> Table | None:
    """Return the likeliest edge list. With `explicit_only`, its header or format must say so."""

    def rank(table: Table) -> tuple[bool, bool, bool, int]:
        called_edges = not _EDGE_WORDS.isdisjoint([*table.words, table.source.split(".")[-1]])
        is_likely = _has_twin_columns(table) or not _hints_at_nodes(table)
        return declares_links(table), is_likely, called_edges, table.n_rows

    candidates = [table for table in tables if table.layout or not _declares_nodes(table)]
    candidates = [table for table in candidates if rank(table)[0] or not explicit_only]
    return max(candidates, key=rank, default=None)


def declares_links(table: Table) -> bool:
    """True if a table's format or header says that it holds links."""
    if table.layout or table.konect or table.ends or named_ends(table):
        return True
    ids = [
        at for at, name in enumerate(table.header) if name[-2:].lower() == "id" and is_id_name(name)
    ]
    is_telling = len(table.rows) > FEW_ROWS or _is_named_for_key(table)
    has_key = len(ids) > 1 and is_telling and is_key(table, ids[0])
    # A wide table with a key of its own is of nodes, which refer to others.
    return len(ids) > 1 + has_key and not (has_key and table.width > _MAX_LINK_COLUMNS)


def _is_named_for_key(table: Table) -> bool:
    """True for a table such as albums, whose first column is album_id."""
    name = end_type(table.name(0))
    return bool(name and is_id_name(table.name(0))) and singular("_".join(table.words)) == singular(
        name or ""
    )


def holds_more_edges(
    table: Table, main: Table | None, known: pl.Series, options: ReadOptions
) -> bool:
    """True if a table adds edges to those of `main`, whose ids are `known`."""
    if (
        table.konect
        or table.ends
        or (table.layout and not (options.layout and _hints_at_nodes(table)))
    ):
        return True
    if main:
        same_shape = (table.header, table.width) == (main.header, main.width)
        same_shape &= bool(main.header) or all(map(table.holds_numbers, main.ends)) == all(
            map(main.holds_numbers, main.ends)
        )
        same_name = distinctive_words(table) == distinctive_words(main)
        if same_shape and (main.header or same_name or main.width > 2) and table.width > 1:
            return bool(main.header) or not _hints_at_nodes(table)
        if table.width == 2 and not table.header and main.column_with("relation") is not None:
            return False
        named_for_nodes = not _NODE_WORDS.isdisjoint(table.words[-1:])
        if options.kind == "typed" and table.width == 2 and not named_for_nodes:
            types = {end_type(name) for name in table.header} - {"label", "class", "type"}
            if len(types - {None}) == 2:
                return True
    return not describes_nodes(table, known)


def deciding_ids(tables: Sequence[Table], main: Table) -> pl.Series:
    """Return cells of the tables whose role depends on which of those cells are nodes."""

    def is_settled(table: Table) -> bool:
        same_shape = (table.header, table.width) == (main.header, main.width)
        is_part = same_shape and (
            main.header or distinctive_words(table) == distinctive_words(main)
        )
        return bool(table.role or is_part or declares_links(table) or _declares_nodes(table))

    unsettled = [table for table in tables if not is_settled(table)]
    cells = [table.sample(at) for table in unsettled for at in range(min(table.width, 8))]
    return pl.concat([pl.Series(dtype=pl.String), *cells])


def is_unrelated(table: Table, main: Table | None, known: pl.Series) -> bool:
    """True if a table that was found next to the network is notes, a summary or the like."""
    if not table.cells.found or table.layout or table.konect:
        return False
    if table.rows.is_empty():
        return True
    if declares_links(table) or (main and _table_shape(table) == _table_shape(main)):
        return False
    short = len(table.rows) <= FEW_ROWS
    # A relation such as author,venue may connect to the main one only through a third file.
    if main and table.header and table.width <= max(main.width, 3) and not short:
        return False
    # The few numbers of a summary may match ids by chance.
    columns = [0] if short and table.holds_numbers(1) else [0, 1]
    return not any(table.fraction_known(column, known) >= 0.2 for column in columns)


def has_other_edges(table: Table, others: Sequence[Table], known: pl.Series) -> bool:
    """True if `table` holds edges and so does another source. `known` are the graph files' ids."""

    def ids(tables: Sequence[Table]) -> list[pl.Series]:
        return [other.column(at) for other in tables for at in range(min(other.width, _ID_COLUMNS))]

    table_ids = pl.concat(ids([table]))
    edge_lists = [
        other
        for other in others
        if other.layout
        or not (describes_nodes(other, table_ids) or is_unrelated(other, None, table_ids))
    ]
    known = pl.concat([known, *ids(edge_lists)])
    return not (known.is_empty() or describes_nodes(table, known))


def _table_shape(table: Table) -> tuple[object, ...]:
    return table.header, table.width, table.separator, PurePath(table.source.split(" [")[0]).suffix


def describes_nodes(table: Table, known: pl.Series) -> bool:
    """True if a table describes the nodes whose ids are `known`, rather than adding edges."""
    if table.width < 2 or _declares_nodes(table) or _lists_features(table, known):
        return True
    if declares_links(table):
        return False
    is_called_nodes = table.is_named and table.words[-1:] in (["nodes"], ["vertices"])
    if is_called_nodes or (_is_named_for_key(table) and is_key(table, 0)):
        return True
    if (ids := column_for("id", table.header)) is not None and ids < 2:
        # Trust the header first, since names or measurements may match ids by chance.
        describes = any(has_role(role, table.name(1 - ids)) for role in ("text", "measure"))
        if describes and table.column(ids).is_unique().all():
            return True

    def holds_nodes(column: int) -> bool:
        return table.fraction_known(column, known) >= 0.5

    # One column of names holds each node once, and no other column holds nodes.
    matching = [at for at in range(min(table.width, 8)) if table.width > 2 and holds_nodes(at)]
    if (
        len(matching) == 1
        and not Overlaps(table).is_dense(matching[0])
        and not is_categorical(table, matching[0])
    ):
        return True
    if 0 in (column_for("label", table.header), column_for("type", table.header)):
        return holds_nodes(1)
    if table.width > 4 and table.column(0).is_unique().all() and holds_nodes(0):
        return not holds_nodes(1) or table.sample(1).n_unique() < 3 or _hints_at_nodes(table)
    n_ids, n_values = table.column(0).n_unique(), table.column(1).n_unique()
    ids_known, values_known = holds_nodes(0), holds_nodes(1)
    if n_values * 2 > n_ids:
        # Too many values for classes. They are names if they are not nodes, and either unique or in
        # a table that looks like a node table.
        are_names = n_ids == n_values > FEW_ROWS or (
            table.holds_numbers(0) and not table.holds_numbers(1)
        )
        are_names &= n_ids == len(table.rows)
        return ids_known and not values_known and (are_names or _hints_at_nodes(table))
    # Numeric classes look like known nodes, so only the shape of the table can decide.
    one_row_a_node = n_ids >= 0.7 * len(table.rows) and n_values * 3 <= n_ids
    return _hints_at_nodes(table) or (ids_known and (one_row_a_node or not values_known))


def _lists_features(table: Table, known: pl.Series) -> bool:
    """True for rows of fractions, or for a list of values for each node that are not nodes."""
    if table.header == ("id", "values"):
        listed = split_lists(table.sample(1), ";").explode().unique()
        are_nodes = listed.is_in(known.implode()).all()
        return not are_nodes or len(listed) * 2 < len(table.sample(1))
    return not table.header and all(holds_quantities(table, at) for at in (0, 1))


def _declares_nodes(table: Table) -> bool:
    has = [column_for(role, table.header) is not None for role in ("id", "label")]
    return all(has) and not (declares_links(table) or _has_twin_columns(table))


def _has_twin_columns(table: Table) -> bool:
    """True for two columns such as `student 1` and `student 2` that share many names."""
    overlaps = Overlaps(table)
    pairs = (pair for pair in paired_columns(table.header) if not table.holds_numbers(pair[0]))
    return any(overlaps.n_shared(*pair) ** 2 > 2 * min(len(table.rows), 2500) for pair in pairs)


def _hints_at_nodes(table: Table) -> bool:
    # Each name has one number, as in `ann,41`.
    is_measured = not (table.header or table.holds_numbers(0)) and table.holds_numbers(1)
    return (
        table.width < 2
        or (is_measured and table.width == 2 and is_key(table, 0))
        or column_for("id", table.header) == 0
        or (table.width == 2 and table.header[:1] == ("",))
        or column_for("label", table.header) is not None
        or not _NODE_WORDS.isdisjoint(table.words)
    )
