"""The recipe for one table: what it holds, and what each of its columns means.

Dialects, guesses, flags and the import screen all only make recipes, which `tabular` carries out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self, TypeAlias, get_args

from nodeloom.errors import SettingsError

# A header, or a number from 1.
Column: TypeAlias = str | int
Layout: TypeAlias = Literal["edges", "neighbours", "members", "matrix"]
TableRole: TypeAlias = Literal["edges", "hyperedges", "nodes", "features", "names", "ignored"]
NamesOf: TypeAlias = Literal["nodes", "relations", "classes"]

_TYPED_ROLES = ("relation", "source_type", "target_type")
# The roles of an edge list's columns that have an option ROLE_column.
EDGE_ROLES = ("source", "target", "weight", *_TYPED_ROLES, "direction", "time")
# The roles that identify an edge.
PAIR_ROLES = ("source", "target", *_TYPED_ROLES)
_NODE_ROLES = ("id", "type", "label", "attribute")
_END_ATTRIBUTES = ("source_attribute", "target_attribute")
# The roles that the columns of each kind of table may have. An edge list may have rows of nodes.
COLUMN_ROLES: dict[TableRole, tuple[str, ...]] = {
    "edges": (*EDGE_ROLES, "keep", *_END_ATTRIBUTES, *_NODE_ROLES, "skip"),
    "hyperedges": ("member", "member_type", "group", "weight", "time", "skip"),
    "nodes": (*_NODE_ROLES, "skip"),
    "features": ("id", "type", "attribute", "skip"),
    "names": ("id", "type", "attribute", "skip"),
    "ignored": (),
}
# Any other role belongs to at most one column.
REPEATABLE_ROLES = ("member", "keep", "attribute", *_END_ATTRIBUTES, "skip")
_BY_COLUMN = ("columns", "types", "lists", "names")


@dataclass(frozen=True)
class TableRecipe:
    """How to read one file or sheet. What is None, or not in `columns`, is guessed.

    `file` is a name, as `book.xlsx [Sheet]` for one of several sheets, and may have wildcards.
    `types` give the node type of a column of ids, `lists` the separator of a list in its cells, and
    `names` the attribute that it becomes. An empty `types` or `relation` says that there is none.
    `node_type` is that of all rows of a node table, and `names_of` says what a dictionary names.
    An `optional` recipe may fit no table.
    """

    file: str = ""
    role: TableRole | None = None
    layout: Layout | None = None
    header: bool | None = None
    separator: str | None = None
    relation: str | None = None
    directed: bool | None = None
    node_type: str | None = None
    names_of: NamesOf | None = None
    optional: bool = False
    columns: Mapping[Column, str] = field(default_factory=dict)
    types: Mapping[Column, str] | None = None
    lists: Mapping[Column, str] | None = None
    names: Mapping[Column, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        choices = {"role": TableRole, "layout": Layout, "names_of": NamesOf}
        for name, value in vars(self).items():
            if value is None and name not in ("file", "columns", "names"):
                continue
            if name in choices:
                check_choice(name, value, get_args(choices[name]))
            elif name in ("header", "directed", "optional"):
                check_choice(name, value, (True, False))
            elif name in _BY_COLUMN:
                object.__setattr__(self, name, _by_column(name, value))
            elif not isinstance(value, str):
                raise SettingsError(f"{name} cannot be {value!r}. Give a text in quotes.")
        allowed = COLUMN_ROLES[self.role] if self.role else sum(COLUMN_ROLES.values(), ())
        roles = list(self.columns.values())
        for role in dict.fromkeys(roles):
            check_choice(f"A column's role in {self.file}", role, tuple(dict.fromkeys(allowed)))
            if role not in REPEATABLE_ROLES and roles.count(role) > 1:
                raise SettingsError(f"{self.file} has several columns as the {role}. Keep one.")
        if self.separator is not None:
            check_choice("separator", self.separator, ("\t", ",", ";", "|", " ", ":"))

    def __hash__(self) -> int:
        return hash(self.file)

    @classmethod
    def from_dict(cls, entries: Any) -> Self:
        if not isinstance(entries, Mapping):
            raise SettingsError(
                f"A table's recipe cannot be {entries!r}. Start it with [[tables]]."
            )
        check_names(cls, entries, "A table's recipe has no entry")
        return cls(**entries)

    def to_dict(self) -> dict[str, Any]:
        """Return what is stated, as JSON or TOML values."""
        blank = vars(TableRecipe())
        return {
            name: {str(key): value[key] for key in value} if name in _BY_COLUMN else value
            for name, value in vars(self).items()
            if value != blank[name]
        }

    def overridden(self, other: "TableRecipe") -> Self:
        """Add what `other` states. Its columns take their roles away from any that had them."""
        taken = set(other.columns.values()) - set(REPEATABLE_ROLES)
        allowed = COLUMN_ROLES[other.role] if other.role else self.columns.values()
        kept = {at: role for at, role in self.columns.items() if role in set(allowed) - taken}
        stated = {name: getattr(other, name) for name in other.to_dict()}
        stated |= {"columns": {**kept, **other.columns}, "names": {**self.names, **other.names}}
        return replace(self, **stated)


def check_choice(name: str, value: object, allowed: tuple[object, ...]) -> None:
    if value not in allowed:
        choices = ", ".join(map(repr, allowed))
        raise SettingsError(f"{name} cannot be {value!r}. Choose from {choices}.")


def check_names(cls: Any, entries: Mapping[str, Any], problem: str) -> None:
    known = [entry.name for entry in fields(cls)]
    if unknown := [name for name in entries if name not in known]:
        raise SettingsError(f"{problem} {unknown[0]}. Use {', '.join(known)}.")


def _by_column(name: str, entries: Any) -> dict[Column, str]:
    """Check a mapping from columns to texts. Keys in TOML and JSON are text, even if numbers."""
    if not (isinstance(entries, Mapping) and all(isinstance(v, str) for v in entries.values())):
        raise SettingsError(f'{name} cannot be {entries!r}. Write it like {{ COLUMN = "text" }}.')
    found = {int(key) if str(key).isdecimal() else key: text for key, text in entries.items()}
    if 0 in found:
        raise SettingsError("There is no column 0. Count columns from 1.")
    if name in ("types", "lists", "names") and not all(found.values()):
        raise SettingsError(f"An entry of {name} is empty. Fill it in, or leave it out.")
    return found
