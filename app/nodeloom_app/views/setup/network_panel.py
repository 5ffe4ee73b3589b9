"""The sidebar's summary of the network: counts, direction, weights and the reader's notes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QLabel, QWidget

from nodeloom.readers.questions import OTHER_READINGS
from nodeloom.utils.text import compact, count, largest_few, without_source
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.commands import Commands
from nodeloom_app.views.common.lists import tooltip
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Figure,
    column,
    label,
    push_button,
    row,
    set_elided,
    set_wrapped,
)
from nodeloom_resources.examples import Example

_KINDS = {"plain": "Network", "typed": "Typed network", "hyper": "Hypergraph"}
_TEXT_WIDTH = 260
_MAX_NOTES = 30
# Notes that are longer together than this many letters are folded away.
_MAX_OPEN_LETTERS = 240
_MAX_BARS, _BARS_HEIGHT, _TEXT_HEIGHT = 10, 26, 15


class SizeBars(QWidget):
    """A histogram of hyperedge sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.bars: dict[str, int] = {}
        self.setFixedHeight(_BARS_HEIGHT + _TEXT_HEIGHT)
        self.setAccessibleName("Hyperedges by size")

    def show_sizes(self, sizes: dict[int, int]) -> None:
        self.bars = bin_sizes(sizes)
        self.setToolTip("\n".join(f"Size {name}: {n:,}" for name, n in self.bars.items()))
        self.setVisible(len(sizes) > 1)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, font = min(self.width() / max(len(self.bars), 1), 44), self.font()
        font.setPixelSize(10)
        with QPainter(self) as painter:
            painter.setFont(font)
            painter.setPen(self.palette().placeholderText().color())
            for index, (name, n) in enumerate(self.bars.items()):
                height = max(_BARS_HEIGHT * n // max(self.bars.values()), n > 0)
                bar = QRectF(index * width, _BARS_HEIGHT - height, width - 3, height)
                painter.fillRect(bar, self.palette().highlight())
                below = QRectF(index * width - 8, _BARS_HEIGHT, width + 13, _TEXT_HEIGHT)
                painter.drawText(below, Qt.AlignmentFlag.AlignCenter, name)


def bin_sizes(sizes: dict[int, int]) -> dict[str, int]:
    """Bin the counts by size, or by powers of two if there are many sizes.

    >>> bin_sizes({2: 5, 4: 1}), bin_sizes({2: 5, 3: 1, 12: 2})
    ({'2': 5, '3': 0, '4': 1}, {'2+': 6, '4+': 0, '8+': 2})
    """
    smallest, largest = min(sizes, default=1), max(sizes, default=0)
    if largest - smallest < _MAX_BARS:
        return {str(size): sizes.get(size, 0) for size in range(smallest, largest + 1)}
    first, counts = smallest.bit_length() - 1, Counter[int]()
    for size, n in sizes.items():
        counts[min(size.bit_length() - 1, first + _MAX_BARS - 2)] += n
    return {f"{1 << power}+": counts[power] for power in range(first, max(counts) + 1)}


class NetworkPanel(QWidget):
    def __init__(self, session: Session, commands: Commands) -> None:
        super().__init__()
        workspace = self._workspace = session.workspace
        self._heading, self._title = label(role="heading"), label(role="title")
        self._files, self.sizes = label(role="muted"), SizeBars()
        self._types, self.hyperedges, self._notes = _paragraph(), _paragraph(), _paragraph()
        self._notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.nodes, self.edges, self.classes = Figure("nodes"), Figure(), Figure("classes")
        self.directed, self.weighted = QCheckBox("Directed"), QCheckBox("Weighted")
        self.directed.setToolTip("Read each edge as running from its source to its target")
        self.weighted.setToolTip("Read the file's weights")
        self.directed.clicked.connect(lambda on: session.read_again(directed=on))
        self.weighted.clicked.connect(lambda on: session.read_again(weighted=on))
        self._add_labels = commands.button("labels", "link")
        self._columns = commands.button("columns", "link")
        self._unfold = push_button("link", "Show or hide the notes")
        self._unfold.setCheckable(True)
        self._unfold.toggled.connect(self._refresh)
        parts = (
            self._heading,
            column(self._title, self._files, spacing=1),
            row(self.nodes, self.edges, self.classes, STRETCH, spacing=22),
            column(self._types, self.hyperedges, self.sizes, spacing=4),
            row(self.directed, self.weighted, STRETCH, spacing=18),
            row(self._add_labels, self._columns, STRETCH, spacing=18),
        )
        self.setLayout(column(*parts, self._unfold, self._notes, spacing=10))
        workspace.changed.connect(self._refresh)
        workspace.hyperedges.changed.connect(self._show_hyperedges)
        self._show_hyperedges()

    def _refresh(self) -> None:
        document, reading = self._workspace.document, self._workspace.loader.reading
        if document is None:
            return
        network, title = document.network, self._workspace.title
        kind = _KINDS[network.kind] if network.n_edges else "Nodes without edges"
        self._heading.setText("READING…" if reading else kind.upper())
        set_elided(self._title, title, _TEXT_WIDTH)
        is_example = isinstance(document.source.origin, Example)
        about = "Built-in example" if is_example else _describe_files(network.files, title)
        set_elided(self._files, about, _TEXT_WIDTH)

        labels = network.nodes.labels
        self.nodes.value.setText(_figure(network.n_nodes))
        self.edges.value.setText(_figure(network.n_edges))
        self.edges.caption.setText(f"{network.links.noun}s")
        self.classes.value.setText(_figure(len(labels.classes.names)) if labels else "")
        self.classes.caption.setText(
            "class" if labels and len(labels.classes.names) == 1 else "classes"
        )
        self.classes.setVisible(labels is not None)
        self._add_labels.setVisible(labels is None)

        if not reading:
            self.directed.setChecked(network.directed)
            self.weighted.setChecked(network.weighted)
        from_files = bool(document.source.paths) and document.can_reread
        self.directed.setEnabled(from_files and network.kind != "hyper")
        may_have_weights = network.weighted or not document.source.options.weighted
        self.weighted.setEnabled(from_files and may_have_weights)
        self._columns.setVisible(document.preview is not None)
        columns = {"Types": network.nodes.types, "Relations": network.relations}
        counts = {name: values.counts() for name, values in columns.items() if values}
        lines = [f"{name}: {largest_few(sizes, 4)}" for name, sizes in counts.items()]
        self._types.setText("\n".join(lines))
        self._types.setVisible(bool(lines))

        run = self._workspace.trainer.run or self._workspace.trainer.result
        notes: list[str] = [note for note in network.notes if note.code != OTHER_READINGS]
        notes += run.notes if run else ()
        is_long, is_open = sum(map(len, notes)) > _MAX_OPEN_LETTERS, self._unfold.isChecked()
        self._unfold.setText(f"{'Hide' if is_open else 'Show'} {count(len(notes), 'note')}")
        self._unfold.setVisible(is_long)
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"And {count(len(notes) - _MAX_NOTES, 'more note')}."]
        lines = [f"•  {without_source(note, document.title)}" for note in notes]
        set_wrapped(self._notes, "\n".join(lines), _TEXT_WIDTH)
        self._notes.setVisible(is_open if is_long else bool(notes))

    def _show_hyperedges(self) -> None:
        index = self._workspace.hyperedges.index
        sizes, mixes = (index.sizes, index.mixes) if index else ({}, {})
        self.sizes.show_sizes(sizes)
        self.hyperedges.setVisible(bool(sizes))
        if sizes:
            smallest, largest, total = min(sizes), max(sizes), sum(sizes.values())
            mean = sum(size * n for size, n in sizes.items()) / total
            text = f"Sizes: {smallest:,} to {largest:,} members, {mean:.1f} on average"
            lines = [text if smallest < largest else f"Size: {count(smallest, 'member')} each"]
            for mix, n in list(mixes.items())[:1]:
                lines.insert(0, f"Each is {mix}" if n == total else f"{n / total:.0%} are {mix}")
            set_wrapped(self.hyperedges, "\n".join(lines), _TEXT_WIDTH)
            all_mixes = "\n".join(f"{n:,} are {mix}" for mix, n in mixes.items())
            self.hyperedges.setToolTip(all_mixes and tooltip(all_mixes))


def _paragraph() -> QLabel:
    widget = label(role="muted", wrap=True)
    # Otherwise one long word, such as a file name, would widen the panel.
    widget.setMinimumWidth(1)
    return widget


def _describe_files(files: Sequence[Path], title: str) -> str:
    """Name the files that `title` does not, or else their folder."""
    if others := [path.name for path in files if path.name != title]:
        return ("from " if len(others) == len(files) else "with ") + ", ".join(others[:20])
    return f"in {files[0].parent.name or files[0].parent}" if files else ""


def _figure(number: int) -> str:
    return f"{number:,}" if number < 1_000_000 else compact(number)
