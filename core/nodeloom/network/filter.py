"""A filter as a value that can be compared and saved. `nodeloom.filtering` evaluates it."""

import math
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

Subject: TypeAlias = Literal["nodes", "edges"]
TIME, NO_VALUE = "time", "no value"


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Range(_Value):
    """A numeric column lies between `low` and `high`, both included. None is no bound."""

    kind: Literal["range"] = "range"
    column: str
    of: Subject = "nodes"
    low: float | None = None
    high: float | None = None

    @property
    def is_active(self) -> bool:
        return self.low is not None or self.high is not None


class OneOf(_Value):
    """A column has one of the `values`, among which None stands for no value."""

    kind: Literal["one-of"] = "one-of"
    column: str
    of: Subject = "nodes"
    values: tuple[str | None, ...] = ()

    @property
    def is_active(self) -> bool:
        return bool(self.values)


class Contains(_Value):
    """A column has every word of `text`, whatever the case and accents."""

    kind: Literal["contains"] = "contains"
    column: str
    of: Subject = "nodes"
    text: str = ""

    @property
    def is_active(self) -> bool:
        return bool(self.text.strip())


class Expression(_Value):
    """An SQL condition on the columns holds."""

    kind: Literal["expression"] = "expression"
    of: Subject = "nodes"
    text: str = ""

    @property
    def is_active(self) -> bool:
        return bool(self.text.strip())


class Around(_Value):
    """A node is at most `steps` from one of `nodes`, which are rows of the node table.

    A step follows an edge that meets the conditions on edges, in either direction.
    """

    kind: Literal["around"] = "around"
    nodes: tuple[NonNegativeInt, ...] = ()
    steps: NonNegativeInt = 1

    @property
    def is_active(self) -> bool:
        return bool(self.nodes)


ColumnCondition: TypeAlias = Range | OneOf | Contains | Expression
Condition: TypeAlias = ColumnCondition | Around


class Filter(_Value):
    """Keeps what meets all `conditions`, each of which looks at the whole network.

    An edge stays only if all its nodes do. A condition on edges also drops the nodes that are left
    without an edge, unless `keep_isolated`. `largest_component` applies last, to what remains.
    """

    conditions: tuple[Annotated[Condition, Field(discriminator="kind")], ...] = ()
    largest_component: bool = False
    keep_isolated: bool = False

    @property
    def is_active(self) -> bool:
        """False if the filter keeps everything of any network."""
        return self.largest_component or any(condition.is_active for condition in self.conditions)

    def on(self, subject: Subject) -> list[ColumnCondition]:
        """Return the active conditions on the columns of nodes, or of edges."""
        active = (one for one in self.conditions if one.is_active)
        return [one for one in active if not isinstance(one, Around) and one.of == subject]

    def adding(self, *conditions: Condition) -> Self:
        return self.model_copy(update={"conditions": (*self.conditions, *conditions)})

    def during(self, start: float, end: float) -> Self:
        """Also require `start <= time < end` of the edges."""
        last = math.nextafter(end, -math.inf)
        return self.adding(Range(column=TIME, of="edges", low=start, high=last))
