"""Giving a role to each column of a table of nodes, features or names, and finding its type."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, combinations, permutations

import polars as pl

from nodeloom.readers.column_names import Role, column_for, end_type, entity_in, has_role, singular
from nodeloom.readers.guessing.class_column import class_column, holds_classes
from nodeloom.readers.guessing.evidence import FEW_ROWS
from nodeloom.readers.questions import Reading
from nodeloom.readers.recipe import Column
from nodeloom.readers.tabular.cells import is_number
from nodeloom.readers.tabular.node_table import UnrelatedError, node_values
from nodeloom.readers.tabular.table import Table, find_table
from nodeloom.utils.text import excerpt

_MIN_SPACES_IN_TEXT = 4
_FEW_CLASSES = 10


def guess_node_columns(
    table: Table, label: Column | None, known: pl.Series, wants_types: bool
) -> None:
    """Find the ids, the types and the classes. All other columns are attributes.

    `known` are the network's ids, and `label` is the user's choice of the classes.
    """
    if table.rows.is_empty():
        raise UnrelatedError(f"{table.source} lists no nodes. Add one a row, such as: alice,staff")
    roles = table.roles
    free = [at for at in range(table.width) if at not in roles]
    named = [at for at in free if not table.header or table.header[at]]
    if table.column_with("id") is None and free and not _lacks_ids(table):
        roles[find_id_column(table, named, known)] = "id"
    types = column_for("type", table.header)
    if wants_types and types in free and table.column_with("type") is None and not table.node_type:
        roles[types] = "type"
    free = [at for at in named if at not in roles]
    is_spaced = not table.header and table.separator == " " and not label and roles == {0: "id"}
    if is_spaced and free and (len(free) < 4 or table.column(free[-1]).has_nulls()):
        # `node 3 7` has two classes, as in benchmark data sets, and `node Mr. Hi` has one.
        table.layout, free = "neighbours", [1]
        if node_values(table, 1).str.contains(r"^[\d ]+$").all():
            table.lists = {1: " "}
    if (
        len(free) == 1
        and (not table.header or table.role == "names")
        and free[0] not in table.names
    ):
        table.names[free[0]] = "label" if label else _attribute_name(table, free[0])
    roles.update(dict.fromkeys(free, "attribute"))
    if label:
        table.state(table.part(columns={table.find(label): "label"}))
        roles.update({at: "attribute" for at in free if at not in roles})
    elif table.role == "nodes" and free and table.column_with("label") is None:
        _guess_classes(table, free, wants_types)
    if table.layout != "neighbours":
        roles.update({at: "skip" for at in range(table.width) if at not in roles})


def _lacks_ids(table: Table) -> bool:
    """True for a lone column of repeated values, or for rows of fractions without names."""
    if table.width == 1:
        are_labels = table.words[-1:] == ["labels"] and not table.header and table.holds_numbers(0)
        return are_labels or table.column(0).n_unique() * 2 <= len(table.rows)
    return not table.header and table.sample(0).str.contains(r"^-?\d*\.\d*[1-9]").any()


def _guess_classes(table: Table, free: list[int], typed: bool) -> None:
    columns = {table.attribute(at): at for at in reversed(free)}
    values = pl.DataFrame({name: node_values(table, columns[name]) for name in reversed(columns)})
    chosen = class_column(values, typed, is_table=True)
    if len(free) == 1 and not table.header:
        chosen = "label" if "label" in columns else None
    elif (
        table.column_with("id") is None
        and not has_role("label", chosen or "")
        and not table.is_labels
    ):
        chosen = None
    if chosen is None:
        table.add_note("no-class-column", "no column holds classes")
        return
    table.roles[columns[chosen]] = "label"
    if len(free) > 1:
        table.add_note("class-column", f"the classes are read from {excerpt(chosen)}")


def guess_node_type(table: Table, nodes: pl.DataFrame) -> None:
    """Find the one type of a node table's rows. `nodes` have the network's `type` and `id`.

    It is left open where each id names one node. Raises `UnrelatedError` for a type without nodes.
    """
    id_column = table.column_with("id")
    if table.node_type or table.column_with("type") is not None:
        return
    types = nodes["type"].drop_nulls().unique(maintain_order=True).to_list()
    id_name = end_type(table.name(id_column)) if id_column is not None else None
    for name in (id_name, *table.words[::-1], table.cells.folder):
        if name and (found := [known for known in types if singular(known) == singular(name)]):
            table.node_type = found[0]
            return
    if id_column is None:
        raise UnrelatedError(
            f"{table.source} has no ids, and no type. Say which type its rows are."
        )
    ids = table.column(id_column).unique()
    matched = nodes.filter(pl.col("id").is_in(ids.implode()))
    n_matched = dict(matched["type"].value_counts().iter_rows())
    if len(n_matched) < 2 or matched["id"].is_unique().all():
        table.node_type = next(iter(n_matched)) if len(n_matched) == 1 else None
        if not (entity_in(id_name or "") and matched["id"].str.contains(r"^\d{1,5}$").all()):
            return
    # The ids of several types start at 1, so the table must have just those of one type.
    sizes = dict(nodes["type"].value_counts().iter_rows())
    fits = {name: n / (len(ids) + sizes[name] - n) for name, n in n_matched.items()}
    best = sorted(fits, key=lambda name: -fits[name])
    table.node_type = best[0] if best else None
    if best and not (fits[best[0]] >= 0.9 and all(fits[other] < 0.9 for other in best[1:])):
        if table.cells.found and id_name:
            raise UnrelatedError(table.source)
        # Ids that are called tag_id are no users, however well their numbers fit.
        is_other = bool(entity_in(id_name or ""))
        readings = [
            table.reading(f"they are {name} nodes", role=table.role, node_type=name)
            for name in ([id_name] if is_other else best[:4])
        ]
        ignored = table.reading("it is no part of the network", role="ignored")
        readings.insert(0 if is_other else len(readings), ignored)
        table.node_type = id_name if is_other else best[0]
        table.ask("node-type", "nothing says which type of node its rows are", *readings)


def check_join(table: Table, ids: pl.Series, known: pl.Series) -> None:
    """Ask about a table of which few rows name a node, and which names few of the nodes."""
    n_shared = ids.unique().is_in(known.implode()).sum()
    if n_shared and len(ids) > FEW_ROWS and n_shared * 10 < min(ids.n_unique(), known.n_unique()):
        table.ask(
            "node-table",
            f"only {n_shared:,} of its ids, such as {excerpt(ids[0])}, name nodes of the network",
            table.reading("it is no part of the network", role="ignored"),
            table.reading(
                "the others are nodes without edges", columns={table.column_with("id") or 0: "id"}
            ),
        )


def ask_about_namesakes(tables: Sequence[Table], links: Table) -> None:
    """Two tables that give one id two names, as people and firms do, are two types of node."""
    names = {}
    for table in tables:
        ids = table.column_with("id")
        named = [at for at, name in enumerate(table.header) if name.lower() in ("name", "title")]
        if ids is not None and named:
            names[table] = pl.DataFrame({"id": table.column(ids), "name": table.column(named[0])})
    for one, other in combinations(names, 2) if links.ends else ():
        both = names[one].unique("id").join(names[other], on="id")
        if (both["name"] != both["name_right"]).sum() * 2 <= len(both):
            continue
        kinds = {table: "_".join(table.words) or table.source for table in (one, other)}
        nodes = [table.part(role="nodes", node_type=kind) for table, kind in kinds.items()]
        readings = [
            Reading(
                f"the edges lead from {ends[0]} to {ends[1]}",
                (links.part(types=dict(zip(links.ends, ends, strict=True))), *nodes),
            )
            for ends in permutations(kinds.values())
        ]
        same = (t.part(role="nodes", columns={t.column_with("id"): "id"}) for t in kinds)
        readings.append(Reading("the same id is the same node", tuple(same)))
        other.ask("node-type", f"it gives its ids other names than {one.source} does", *readings)
        return


def with_header(table: Table, known: pl.Series) -> Table:
    """Treat a first row of words as a header if it names no node and the rows below it do."""
    if table.header or table.roles or table.cells.header is not None or len(table.rows) < 4:
        return table
    first, *below = table.rows["cells"].head(200).to_list()
    words = set(first) - {None}
    if any(map(is_number, words)) or not words.isdisjoint(chain(*below)):
        return table
    if known.is_in(list(words)).any() or table.fraction_known(0, known) < 0.8:
        return table
    table = replace(find_table(table.cells, True), role=table.role, is_labels=table.is_labels)
    table.add_note("header-detected", "the first row is read as a header, since it names no node")
    return table


def find_id_column(table: Table, columns: list[int], known: pl.Series) -> int:
    """Return the column named like an id, or the first, unless another matches far more nodes."""
    default = column_for("id", table.header) or next(iter(columns), 0)

    def n_matched(column: int) -> float:
        n_values = table.sample(column).n_unique()
        # A few numeric classes may match ids by chance.
        if column != default and n_values * 2 <= len(table.sample(column)):
            return 0
        return table.fraction_known(column, known) * n_values * (2 if column == default else 1)

    # pandas and R give the column of row names no header.
    return max([default, 0, *columns[:20]], key=n_matched)


def _attribute_name(table: Table, column: int) -> str:
    """Name the only attribute of a table without a header, from the file's name and the values."""
    cells = node_values(table, column)
    cells = cells.explode() if cells.dtype == pl.List else cells
    if table.role == "names":
        return "index" if table.holds_numbers(column) else "name"
    if table.column_with("id") is None and not table.is_labels:
        is_label = any(has_role("label", word) for word in table.words)
        return "label" if is_label else "_".join(table.words) or "value"
    roles: tuple[Role, ...] = ("label", "text", "measure")
    # The last word decides: `class_names.txt` holds names.
    word = next((word for word in table.words[::-1] for role in roles if has_role(role, word)), "")
    # A file name is weak evidence, so few distinct values in many rows overrule it.
    is_grouped = cells.n_unique() <= min(_FEW_CLASSES, len(cells) / _FEW_CLASSES)
    if holds_classes("" if is_grouped else word, cells):
        return "label"
    if cells.drop_nulls().cast(pl.Float64, strict=False).null_count() == 0:
        return "value"
    is_prose = cells.str.count_matches(" ", literal=True) >= _MIN_SPACES_IN_TEXT
    return "text" if 2 * is_prose.sum() > len(cells) else "name"
