"""The evidence for one prediction, which the map lights up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

if TYPE_CHECKING:
    from nodeloom.link_prediction.explanations import Explanation


@dataclass(frozen=True, eq=False)
class Why:
    """The evidence for a prediction about the `subjects`, in words and as nodes of the map.

    `paths` are walks along edges, or in a hypergraph the members of hyperedges.
    """

    reasons: Sequence[str]
    subjects: tuple[int, ...]
    nodes: tuple[int, ...]
    paths: Sequence[Sequence[int]] = ()

    @property
    def text(self) -> str:
        """A line for each reason."""
        return "\n".join(" ".join(reason.split()) for reason in self.reasons)

    @staticmethod
    def of(explanation: "Explanation", *subjects: int) -> "Why":
        nodes = tuple(explanation.nodes.tolist())
        return Why(explanation.reasons, subjects, nodes, explanation.paths)


class Highlight(QObject):
    """`why` is the evidence that is lit, if any."""

    changed = Signal()
    # The user asked for this evidence, so the map should bring it into view.
    pointed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.why: Why | None = None

    @property
    def nodes(self) -> tuple[int, ...]:
        return (*self.why.subjects, *self.why.nodes) if self.why else ()

    def light(self, why: Why | None) -> None:
        if why is not self.why:
            self.why = why
            self.changed.emit()

    def point_at(self, why: Why) -> None:
        self.light(why)
        self.pointed.emit()
