"""Turning each choice on the import screen into options for reading.

A choice states as little as it can, so the reader still guesses, and asks about, the rest.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nodeloom.errors import SettingsError
from nodeloom.readers.column_names import end_type
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview, Reading, TablePreview
from nodeloom.readers.recipe import REPEATABLE_ROLES, Column, TableRecipe

LINK_ROLES = ("edges", "hyperedges")
_END_ROLES = ("source", "target", "member")


class RecipeEditor:
    """Each method returns `options` with one more choice about the tables of a `preview`."""

    def __init__(self, preview: Preview, options: ReadOptions) -> None:
        self._tables = {table.recipe.file: table for table in preview.tables}
        self.options = (
            options if self._is_spelt_out(preview, options) else _spelt_out(preview, options)
        )
        self._stated = {recipe.file: recipe for recipe in self.options.tables}

    def recipe(self, file: str) -> TableRecipe:
        """Return a table's recipe as it was read, with any choices that were made since."""
        shown = self._tables[file].recipe
        try:
            return shown.overridden(self._stated_for(file))
        except SettingsError:
            # Columns were stated without a role for the table, and it was guessed to have another.
            return shown

    def type_names(self) -> list[str]:
        """List the node types that recipes name, unlike those in a column of types."""
        recipes = list(map(self.recipe, self._tables))
        names = [name for r in recipes for name in (*(r.types or {}).values(), r.node_type) if name]
        return list(dict.fromkeys(names))

    def answer(self, reading: Reading) -> ReadOptions:
        changed = []
        for part in reading.tables:
            stated, shown = self._stated_for(part.file), self.recipe(part.file)
            is_anew = part.role not in (None, shown.role) or part.layout or part.header is not None
            changed.append((_bare(stated) if is_anew else stated).overridden(part))
        options = self._with(*map(_with_fitting_types, changed))
        return replace(options, least_weight=reading.least_weight or options.least_weight)

    def restart(self, file: str, **entries: Any) -> ReadOptions:
        """Choose a role, a layout, a header or a separator. The columns are guessed anew."""
        stated = self._stated_for(file)
        if "role" not in entries:
            entries = {"role": stated.role, "layout": stated.layout, **entries}
        return self._with(replace(_bare(stated), **entries))

    def state(self, file: str, **entries: Any) -> ReadOptions:
        """Choose what leaves the columns as they are, such as the relation."""
        return self._with(replace(self._stated_for(file), **entries))

    def set_role(self, file: str, column: Column, role: str) -> ReadOptions:
        """Give a column a role, and hold the others to theirs. Source and target may swap."""
        recipe = self.recipe(file)
        columns = dict(recipe.columns)
        swaps = {columns.get(column), role} == {"source", "target"}
        spare = "skip" if recipe.role in LINK_ROLES else "attribute"
        for other in columns:
            if columns[other] == role and role not in REPEATABLE_ROLES:
                columns[other] = recipe.columns[column] if swaps else spare
        columns[column] = role
        stated = self._stated_for(file)
        stated = replace(stated, role=recipe.role, layout=recipe.layout, columns=columns)
        if self._tables[file].dialect:
            # A dialect would go on giving its types to the columns that were the ends.
            stated = replace(stated, types=recipe.types)
        if role == "type":
            stated = replace(stated, node_type=None)
        return self._with(_with_fitting_types(stated))

    def set_type(self, file: str, column: Column, name: str) -> ReadOptions:
        """Give a column of ids a node type. Types go together, so with no name all are dropped."""
        if not name:
            tables = [file for file in self._tables if self.recipe(file).role != "ignored"]
            return self._with(*(self._renamed(file, None) for file in tables))
        recipe = self.recipe(file)
        ends = typed_columns(self._tables[file], recipe)
        return self.state(file, types=_types_of(ends, {**(recipe.types or {}), column: name}))

    def rename_type(self, old: str, new: str) -> ReadOptions:
        """Rename a node type in every table. A name that is in use merges the two types."""
        recipes = map(self.recipe, self._tables)
        files = [r.file for r in recipes if old in (*(r.types or {}).values(), r.node_type)]
        return self._with(*(self._renamed(file, {old: new}) for file in files))

    def set_name(self, file: str, column: Column, name: str) -> ReadOptions:
        return self.state(file, names=_with_entry(self.recipe(file).names, column, name))

    def set_list(self, file: str, column: Column, separator: str) -> ReadOptions:
        return self.state(file, lists=_with_entry(self.recipe(file).lists, column, separator))

    def _renamed(self, file: str, names: Mapping[str, str] | None) -> TableRecipe:
        recipe, stated = self.recipe(file), self._stated_for(file)
        if recipe.role in LINK_ROLES:
            types = (recipe.types or {}).items()
            return replace(stated, types={c: names.get(t, t) for c, t in types} if names else {})
        node_type = names.get(recipe.node_type or "") if names else None
        return replace(stated, role=recipe.role, node_type=node_type)

    def _stated_for(self, file: str) -> TableRecipe:
        return self._stated.get(file, TableRecipe(file))

    def _with(self, *changed: TableRecipe) -> ReadOptions:
        tables = self._stated | {recipe.file: recipe for recipe in changed}
        return replace(self.options, tables=tuple(tables.values()))

    def _is_spelt_out(self, preview: Preview, options: ReadOptions) -> bool:
        """False for flags or a recipe that speak of tables in other words than the screen does."""

        def is_as_shown(recipe: TableRecipe) -> bool:
            table = self._tables.get(recipe.file)
            if table is None or recipe.optional:
                return recipe.role == "ignored"
            keys = {*recipe.columns, *(recipe.types or ()), *(recipe.lists or ()), *recipe.names}
            return keys <= set(table.columns)

        rest = replace(_spelt_out(preview, options), tables=options.tables)
        return rest == options and all(map(is_as_shown, options.tables))


def typed_columns(table: TablePreview, recipe: TableRecipe) -> list[Column]:
    """List the columns that may be given a node type."""
    if recipe.role not in LINK_ROLES or recipe.layout == "members":
        return []
    if recipe.layout in ("matrix", "neighbours"):
        return list(table.columns[:2])
    return _ends(recipe)


def _ends(recipe: TableRecipe) -> list[Column]:
    roles = recipe.columns
    return [c for c in roles if roles[c] in _END_ROLES and f"{roles[c]}_type" not in roles.values()]


def _types_of(ends: list[Column], known: Mapping[Column, str]) -> dict[Column, str]:
    """Name the type of each end. One that is not `known` is called after its column."""
    titles = {end: end if isinstance(end, str) else f"column {end}" for end in ends}
    return {end: known.get(end) or end_type(title) or title for end, title in titles.items()}


def _with_fitting_types(recipe: TableRecipe) -> TableRecipe:
    """Let stated types follow the ends to other columns."""
    ends = _ends(recipe)
    return replace(recipe, types=_types_of(ends, recipe.types)) if recipe.types and ends else recipe


def _bare(recipe: TableRecipe) -> TableRecipe:
    """Keep only what holds whatever a table's columns mean."""
    return TableRecipe(recipe.file, header=recipe.header, separator=recipe.separator)


def _with_entry(entries: Mapping[Column, str] | None, key: Column, text: str) -> dict[Column, str]:
    return {column: value for column, value in {**(entries or {}), key: text}.items() if value}


def _spelt_out(preview: Preview, options: ReadOptions) -> ReadOptions:
    """State each table's recipe, with the options that would overrule a choice moved into them."""
    stated = preview.stated(options)
    if preview.graphs:
        return stated
    directed = stated.directed
    tables = [
        replace(recipe, directed=directed)
        if recipe.role == "edges" and directed is not None
        else recipe
        for recipe in stated.tables
    ]
    return replace(stated, kind=None, directed=None, tables=tables)
