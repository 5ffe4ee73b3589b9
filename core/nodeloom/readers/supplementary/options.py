"""Deriving read options from an open network, and checking whether they would change a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nodeloom.errors import ReadError
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.network.series import text_series
from nodeloom.readers.guessing.opening import fits, stated_for
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import PAIR_ROLES, TableRecipe
from nodeloom.readers.tabular.cells import Cells

_KEY_ROLES = (*PAIR_ROLES, "member")


def options_like(network: Network, **changed: Any) -> ReadOptions:
    """Return the options that read more edges in the way that `network` was read."""
    implied: dict[str, Any] = {"kind": "plain"} if network.kind == "plain" else {}
    if network.n_edges == 0:
        # The first edges decide the kind and the direction.
        implied.clear()
    elif network.kind != "hyper":
        implied["directed"] = network.directed
    elif not network.nodes.types:
        # Otherwise a few new hyperedges of two or three members would be read as edges.
        implied["kind"] = "hyper"
    # The sheet and the label column refer to other files.
    saved = {**network.options, "sheet": None, "label_column": None}
    implied["column_types"] = _column_types(network)
    saved |= {"tables": _like_own_tables(network)}
    saved |= {"relation_names": network.recipe.get("relation_names", {})}
    return ReadOptions.from_dict(implied | saved | _without_recipe(changed))


def _without_recipe(options: dict[str, Any]) -> dict[str, Any]:
    """Replace the option `recipe` by the options that it holds."""
    given = {name: value for name, value in options.items() if name != "recipe"}
    return given | ReadOptions.from_dict(options).to_dict()


def as_flags(cells: Cells, options: dict[str, Any]) -> tuple[dict[str, Any], TableRecipe]:
    """Find the recipe for a table of candidates, and return its columns as plain options too."""
    options = _without_recipe(options)
    recipes = [t for t in ReadOptions.from_dict(options).tables if not t.optional]
    options.pop("tables", None)
    # Candidates need not have the weights or times of the table that a recipe was written for.
    keyed = [
        replace(t, columns={at: role for at, role in t.columns.items() if role in _KEY_ROLES})
        for t in recipes
        if t.role in (None, "edges", "hyperedges")
    ]
    recipe = stated_for(cells.source, recipes)
    if recipes and not recipe.file:
        if not (fitting := [t for t in keyed if fits(t, cells)]):
            raise ReadError(
                f"The recipe has no table like {cells.source}. Add one, or leave it out."
            )
        recipe = fitting[0]
    flags: dict[str, Any] = {} if recipe.header is None else {"header": recipe.header}
    for column, role in recipe.columns.items():
        if role in PAIR_ROLES:
            flags[f"{role}_column"] = column
        elif role in ("member", "skip"):
            flags.setdefault(f"{role}_columns", []).append(column)
    return flags | options, recipe


def own_tables(network: Network) -> Sequence[TableRecipe]:
    return ReadOptions.from_dict(network.recipe).tables


def _like_own_tables(network: Network) -> list[TableRecipe]:
    """Return optional recipes for tables that have the columns of the network's own."""
    links = [t for t in own_tables(network) if t.layout == "edges" and t.role != "ignored"]
    recipes = [replace(table, optional=True, directed=None) for table in links]
    is_untyped = network.n_edges and network.kind == "typed" and not network.nodes.types
    return recipes + [TableRecipe(types={}, optional=True)] * bool(is_untyped)


def _column_types(network: Network) -> tuple[str, ...]:
    """Return the node types in column order, if each type came from one column of a table."""
    if not (types := network.nodes.types):
        return ()
    if network.kind == "hyper":
        return types.names
    if len(pairs := {_end_types(table) for table in own_tables(network) if table.types}) == 1:
        return pairs.pop()
    # A project without a recipe has types that are called as the columns are.
    ends = [network.roles.get(end) for end in ("source", "target")]
    names = tuple(end if isinstance(end, str) else f"column {end}" for end in ends)
    return names if set(names) == set(types.names) else ()


def _end_types(table: TableRecipe) -> tuple[str, ...]:
    columns = {role: column for column, role in table.columns.items()}
    ends = columns.get("source", 1), columns.get("target", 2)
    return tuple((table.types or {}).get(column, "") for column in ends)


def starts_with_nodes(network: Network, header: Sequence[object]) -> bool:
    """True if a supposed header names two nodes, and is not that of the network's own table."""
    names = set(header) - set(network.roles.values())
    return len(names.intersection(network.nodes.ids)) > 1


def has_chosen_columns(network: Network) -> bool:
    """True if the network's options may give other ids from a file than the defaults would."""
    return options_like(network).needs_table or "tables" in network.options


def shares_ids(old: Network, new: Network) -> bool:
    """True if any id is in both networks, ignoring node types and any `TYPE:` prefix."""
    ids = [text_series(network.nodes.ids).str.replace("^.*:", "") for network in (old, new)]
    return ids[1].is_in(ids[0].implode()).any()


def is_read_like(old: Network, new: Network) -> bool:
    """True if `new`, read with the defaults, is what the options of `old` would have given."""

    def is_within(known: Categories | None, other: Categories | None) -> bool:
        return set(other.names) <= set(known.names) if known and other else known is other

    return (
        old.options.keys() <= {"kind", "directed"}
        and not (_column_types(old) or "relation_names" in old.recipe)
        and (old.kind, old.directed) == (new.kind, new.directed)
        and is_within(old.nodes.types, new.nodes.types)
        and is_within(old.relations, new.relations)
    )
