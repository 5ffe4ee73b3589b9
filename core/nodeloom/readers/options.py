"""What a user can say about their files, where the files leave it open."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, TypeAlias, get_args

from nodeloom.errors import SettingsError
from nodeloom.network.kind import Kind

Column: TypeAlias = str | int
Layout: TypeAlias = Literal["edges", "neighbours", "members", "matrix"]

# Each has an option ROLE_column.
EDGE_ROLES = (
    "source",
    "target",
    "weight",
    "relation",
    "source_type",
    "target_type",
    "direction",
    "time",
)
# Those that say which link a row means.
PAIR_ROLES = ("source", "target", "relation", "source_type", "target_type")


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves a choice to the file. A column is named by its header or its number, from 1."""

    kind: Kind | None = None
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
    skip_columns: Sequence[Column] = ()
    label_column: Column | None = None
    # The node type of each id column, for a table without a header.
    column_types: Sequence[str] = ()

    def __post_init__(self) -> None:
        flag = (True, False)
        choices = {"kind": get_args(Kind), "layout": get_args(Layout)}
        for name, allowed in (
            choices | dict.fromkeys(("directed", "weighted", "header"), flag)
        ).items():
            if getattr(self, name) not in (*allowed, getattr(ReadOptions, name)):
                raise SettingsError(
                    f"{name} cannot be {getattr(self, name)!r}. Choose from {allowed}."
                )
        least = self.least_weight
        if not (least is None or (isinstance(least, int | float) and math.isfinite(least))):
            raise SettingsError(f"The least weight cannot be {least!r}. Give a number.")
        for name in ("skip_columns", "column_types"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str | int) else (*given,))
        if not all(isinstance(each, str) and each for each in self.column_types):
            raise SettingsError("column_types takes names, such as ['user', 'item'].")
        if 0 in (*self.columns.values(), *self.skip_columns, self.label_column):
            raise SettingsError("There is no column 0. Count columns from 1.")

    @property
    def columns(self) -> dict[str, Column]:
        """The edge list's chosen columns, by role."""
        chosen = {role: getattr(self, f"{role}_column") for role in EDGE_ROLES}
        return {role: column for role, column in chosen.items() if column is not None}

    @property
    def chooses_ends(self) -> bool:
        return bool(self.source_column or self.target_column)

    @property
    def needs_table(self) -> bool:
        """Whether a choice was made that only a table can follow."""
        columns = self.columns.keys() - {"weight"}
        return bool(columns or self.skip_columns or self.layout) or self.header is not None

    @classmethod
    def named(cls, options: Mapping[str, Any]) -> Self:
        """Make options from names that a user typed."""
        known = [each.name for each in fields(cls)]
        if unknown := [name for name in options if name not in known]:
            raise SettingsError(f"There is no option {unknown[0]}. Use {', '.join(known)}.")
        return cls(**options)

    def chosen(self) -> dict[str, Any]:
        """Return the options that differ from the defaults, as values that JSON can hold."""
        changed = {
            key: each for key, each in vars(self).items() if each != getattr(ReadOptions, key)
        }
        return {
            key: list(each) if isinstance(each, tuple) else each for key, each in changed.items()
        }

    def for_header(self, header: Sequence[str]) -> Self:
        """Leave out the columns that were chosen by a name which this header lacks."""
        names = {name.lower() for name in header}

        def fits(column: Column) -> bool:
            return str(column).isdecimal() or str(column).lower() in names

        absent = {f"{role}_column": None for role, each in self.columns.items() if not fits(each)}
        return replace(self, skip_columns=tuple(filter(fits, self.skip_columns)), **absent)  # type: ignore[arg-type]
