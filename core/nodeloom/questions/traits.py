"""One thing that sets some nodes apart, and how it is written."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["label", "type", "value", "word", "number"]


@dataclass(frozen=True)
class Trait:
    """`inside` and `outside` are the shares of nodes with `value`, or the means of a number.

    `evidence` is a G statistic, or the square of Mann and Whitney's z.
    """

    kind: Kind
    column: str
    value: str
    inside: float
    outside: float
    evidence: float

    @property
    def title(self) -> str:
        if self.kind == "number":
            return f"{self.value} {self.column}"
        value = f'"{self.value}"' if self.kind == "word" else self.value
        return f"{self.column}: {value}"

    @property
    def figures(self) -> list[str]:
        """`inside` and `outside`, written out."""
        write = _mean if self.kind == "number" else percent
        return [write(self.inside), write(self.outside)]


def percent(share: float) -> str:
    """Round to 0% or 100% only what is that."""
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _mean(mean: float) -> str:
    return f"{mean:,.0f}" if 100 <= abs(mean) < 1e7 else f"{mean:.3g}"
