"""The user's options for reading. A recipe file holds the same options, as TOML."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, get_args

from nodeloom.errors import SettingsError
from nodeloom.network.kind import NetworkKind
from nodeloom.readers.recipe import (
    EDGE_ROLES,
    Column,
    Layout,
    TableRecipe,
    check_choice,
    check_names,
)

# The options that give several columns a role, and that role.
COLUMN_LISTS = {"member_columns": "member", "keep_columns": "keep", "skip_columns": "skip"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read files. `None` means detect. A column is given by header or by number, from 1.

    The options on layout, header and columns are short for a recipe for each table of links.
    """

    kind: NetworkKind | None = None
    directed: bool | None = None
    weighted: bool = True
    least_weight: float | None = None
    layout: Layout | None = None
    header: bool | None = None
    sheet: str | None = None
    source_column: Column | None = None
    target_column: Column | None = None
    weight_column: Column | None = None
    relation_column: Column | None = None
    source_type_column: Column | None = None
    target_type_column: Column | None = None
    direction_column: Column | None = None
    time_column: Column | None = None
    group_column: Column | None = None
    member_columns: Sequence[Column] = ()
    keep_columns: Sequence[Column] = ()
    skip_columns: Sequence[Column] = ()
    label_column: Column | None = None
    # The node type of each id column, for a table without a header.
    column_types: Sequence[str] = ()
    # The name to give each relation, by what the tables call it.
    relation_names: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[TableRecipe] = ()

    def __post_init__(self) -> None:
        choices = {"kind": get_args(NetworkKind), "layout": get_args(Layout)}
        choices |= dict.fromkeys(("directed", "weighted", "header"), (True, False))
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None or name == "weighted":
                check_choice(name, value, allowed)
        weight, names = self.least_weight, self.relation_names
        if not (weight is None or (isinstance(weight, int | float) and math.isfinite(weight))):
            raise SettingsError(f"The least weight cannot be {weight!r}. Give a number.")
        for name in (*COLUMN_LISTS, "column_types", "tables"):
            given = getattr(self, name)
            items = given if isinstance(given, list | tuple | range | set) else [given]
            if name == "tables":
                items = [
                    t if isinstance(t, TableRecipe) else TableRecipe.from_dict(t) for t in items
                ]
            object.__setattr__(self, name, tuple(items))
        texts = [*names.values()] if isinstance(names, Mapping) else [None]
        if not all(isinstance(name, str) and name for name in (*self.column_types, *texts)):
            raise SettingsError("column_types and relation_names take names, such as 'user'.")
        if 0 in (*(column for column, _ in self.column_roles), self.label_column):
            raise SettingsError("There is no column 0. Count columns from 1.")

    @property
    def columns(self) -> dict[str, Column]:
        """The single columns that the user chose, by role."""
        chosen = {role: getattr(self, f"{role}_column") for role in (*EDGE_ROLES, "group")}
        return {role: column for role, column in chosen.items() if column is not None}

    @property
    def column_roles(self) -> list[tuple[Column, str]]:
        """Every column that the user chose for the tables of links, with its role."""
        listed = [(at, role) for name, role in COLUMN_LISTS.items() for at in getattr(self, name)]
        return [*((column, role) for role, column in self.columns.items()), *listed]

    @property
    def chooses_ends(self) -> bool:
        return bool(self.source_column or self.target_column or self.chooses_members)

    @property
    def chooses_members(self) -> bool:
        return bool(self.group_column or self.member_columns)

    @property
    def needs_table(self) -> bool:
        """Whether any option is set that applies only to tables."""
        has_columns = any(role != "weight" for _, role in self.column_roles)
        return bool(has_columns or self.layout) or self.header is not None

    @classmethod
    def from_dict(cls, options: Mapping[str, Any]) -> Self:
        """Create options from a mapping. They override those of its `recipe`, a path or a dict."""
        given = dict(options)
        recipe = given.pop("recipe", None)
        check_names(cls, given, "There is no option")
        chosen = cls(**given)
        if recipe is None:
            return chosen
        entries = recipe if isinstance(recipe, Mapping) else _load_recipe(Path(recipe))
        check_names(cls, entries, "A recipe has no entry")
        return cls(**entries).overridden(chosen)

    def to_dict(self) -> dict[str, Any]:
        """Return the options that differ from the defaults, as JSON values."""
        blank = vars(ReadOptions())
        values = vars(self) | {"tables": tuple(table.to_dict() for table in self.tables)}
        return {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in values.items()
            if value != blank[key]
        }

    def overridden(self, other: "ReadOptions") -> Self:
        """Add what `other` states, table by table."""
        tables = {table.file: table for table in self.tables}
        for table in other.tables:
            tables[table.file] = tables.get(table.file, table).overridden(table)
        stated = {name: getattr(other, name) for name in other.to_dict()}
        stated["tables"] = tuple(tables.values())
        return replace(self, **stated)


def _load_recipe(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"The recipe {path} cannot be opened: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise SettingsError(f"The recipe {path.name} is no valid TOML: {error}.") from None
