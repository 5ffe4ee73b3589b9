"""How a table was understood, for a user to check and to change."""

from dataclasses import dataclass, replace
from typing import Any

from nodeloom.readers.options import EDGE_ROLES, Layout, ReadOptions

_TYPED_ROLES = ("relation", "source_type", "target_type")


@dataclass(frozen=True)
class Preview:
    """A table's first rows. `questions` say what the table leaves open; a clear one has none.

    Each of `roles` is one of `EDGE_ROLES`, "member" or "skip".
    """

    source: str
    layout: Layout
    header: tuple[str, ...]
    lines: tuple[int, ...]
    rows: tuple[tuple[str | None, ...], ...]
    roles: tuple[str, ...]
    questions: tuple[str, ...]

    def with_choice(self, options: ReadOptions, name: str, value: Any) -> ReadOptions:
        """Return `options` with one changed, and without the choices that it outdates."""
        if name == "layout":
            return ReadOptions(layout=value, sheet=options.sheet, label_column=options.label_column)
        if name == "header" or (name == "kind" and (value == "hyper") != ("member" in self.roles)):
            unchosen: dict[str, Any] = {f"{role}_column": None for role in EDGE_ROLES}
            options = replace(options, skip_columns=(), **unchosen)
        if value == "hyper":
            options = replace(options, directed=None)
        return replace(options, **{name: value})

    def with_role(self, options: ReadOptions, column: int, role: str) -> ReadOptions:
        """Return the options that give a column a role, and keep the others' as far as they can."""
        roles = list(self.roles)
        if role in ("source", "target") and "member" in roles:
            others = [at for at, each in enumerate(roles) if each == "member" and at != column]
            roles = ["skip" if each == "member" else each for each in roles]
            for at in others[:1]:
                roles[at] = "target" if role == "source" else "source"
        if role in roles and role not in ("member", "skip"):
            # The two columns trade roles.
            roles[roles.index(role)] = roles[column]
        roles[column] = role

        names = [name.lower() for name in self.header]
        columns = [
            self.header[at] if names and names[at] and names.count(names[at]) == 1 else at + 1
            for at in range(len(roles))
        ]
        chosen = dict(zip(roles, columns, strict=True))
        choices: dict[str, Any] = {f"{each}_column": chosen.get(each) for each in EDGE_ROLES}
        skipped = [column for column, each in zip(columns, roles, strict=True) if each == "skip"]
        if "member" in roles:
            options = replace(options, kind="hyper", directed=None)
        elif options.kind == "hyper" or (options.kind == "plain" and role in _TYPED_ROLES):
            options = replace(options, kind=None)
        return replace(options, layout="edges", weighted=True, skip_columns=skipped, **choices)
