"""What sets a selection of several nodes apart."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from nodeloom.network.network import Network
from nodeloom.questions.traits import Trait, percent
from nodeloom_app.views.rows import Facts
from nodeloom_app.views.widgets import STRETCH, Figure, column, label, row

if TYPE_CHECKING:
    from nodeloom.questions.summary import Summary


class SummaryCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.degree, self.inside = Figure(), Figure()
        self.traits, self.note = Facts("What sets them apart", most=12), label("", "muted", True)
        heading = row(
            label("WHAT SETS THEM APART", "heading"), STRETCH, label("here · others", "muted")
        )
        self.setLayout(
            column(row(self.degree, self.inside), 12, heading, self.traits, self.note, spacing=5)
        )

    def show_summary(self, network: Network, summary: "Summary") -> None:
        noun = "hyperedges" if network.kind == "hyper" else "edges"
        others = f"\n{summary.degree_outside:,.1f} for the others" * bool(summary.n_others)
        self.degree.value.setText(f"{summary.degree:,.1f}")
        self.degree.caption.setText(f"mean degree{others}")
        inside = summary.n_inside / summary.n_touching if summary.n_touching else None
        self.inside.value.setText("–" if inside is None else percent(inside))
        chance = f"\n{percent(summary.by_chance)} by chance" * bool(summary.n_others)
        self.inside.caption.setText(f"of {noun} stay inside{chance}")
        self.inside.setToolTip(f"{summary.n_inside:,} of their {summary.n_touching:,} {noun}")
        self.traits.show_facts([_line(trait) for trait in summary.traits])
        self.note.setVisible(not summary.traits)
        self.note.setText(
            "No label, type or attribute stands out more than chance would make it."
            if summary.n_others
            else "No other nodes are left to compare them with."
        )


def _line(trait: Trait) -> tuple[str, str, str]:
    inside, outside = trait.figures
    what = "A mean of" if trait.kind == "number" else "Found in"
    tip = f"{trait.title}\n{what} {inside} here, and {outside} elsewhere"
    return trait.title, f"{inside} · {outside}", tip
