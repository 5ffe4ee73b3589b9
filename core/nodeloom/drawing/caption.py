"""Saying what a map shows."""

from typing import TYPE_CHECKING

from nodeloom.drawing.plot import Plot
from nodeloom.wording import count

if TYPE_CHECKING:
    from nodeloom.projection.trust import Trust

SEPARATOR = " · "


def counts(plot: Plot) -> list[str]:
    """Say how many nodes are shown, and own up to any edges that are left out."""
    n_shown, look = len(plot.nodes), plot.look
    parts = [f"{n_shown:,} of " * (n_shown < len(look.nodes)) + count(len(look.nodes), "node")]
    if look.is_sample:
        parts.append("a sample of the selection's edges")
    return parts


def describe(plot: Plot, trust: "Trust | None") -> str:
    """Return the caption of a picture."""
    method = plot.placing.frame.method
    return SEPARATOR.join([method, *counts(plot), *([trust.summary] if trust else [])])
