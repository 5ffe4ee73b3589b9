"""What was read: the counts, direction and weights, and the reader's notes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from nodeloom.wording import compact, count, listed, without_source
from nodeloom_app.state.session import Session
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.rows import tooltip
from nodeloom_app.views.size_bars import SizeBars
from nodeloom_app.views.widgets import STRETCH, Figure, column, label, row, set_elided, set_wrapped
from nodeloom_resources.examples import Example

_KINDS = {"plain": "Network", "typed": "Typed network", "hyper": "Hypergraph"}
_TEXT_WIDTH = 260
_MOST_NOTES = 30


class NetworkPanel(QWidget):
    def __init__(self, session: Session, commands: Commands) -> None:
        super().__init__()
        self._session = session
        self._heading, self._title = label(role="heading"), label(role="title")
        self._files, self._notes = label(role="muted"), label(role="muted", wrap=True)
        self._notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # Else one long word, such as a file's name, would widen the panel.
        self._notes.setMinimumWidth(1)
        self.nodes, self.edges, self.classes = Figure("nodes"), Figure(), Figure("classes")
        self.directed, self.weighted = QCheckBox("Directed"), QCheckBox("Weighted")
        self.directed.setToolTip("Read each edge as running from its source to its target")
        self.weighted.setToolTip("Read the file's weights")
        self.directed.clicked.connect(lambda on: session.read_again(directed=on))
        self.weighted.clicked.connect(lambda on: session.read_again(weighted=on))
        self._add_labels, self._columns = (
            commands.button(each, "link") for each in ("labels", "columns")
        )
        self._types = label(role="muted", wrap=True)
        self._types.setMinimumWidth(1)
        self.hyperedges, self.sizes = label(role="muted", wrap=True), SizeBars()
        self.hyperedges.setMinimumWidth(1)
        self.setLayout(
            column(
                self._heading,
                column(self._title, self._files, spacing=1),
                row(self.nodes, self.edges, self.classes, STRETCH, spacing=22),
                column(self._types, self.hyperedges, self.sizes, spacing=4),
                row(self.directed, self.weighted, STRETCH, spacing=18),
                row(self._add_labels, self._columns, STRETCH, spacing=18),
                self._notes,
                spacing=10,
            )
        )
        session.changed.connect(self._refresh)
        session.completer.changed.connect(self._show_hyperedges)
        self._show_hyperedges()

    def _refresh(self) -> None:
        opened, reading = self._session.opened, self._session.loader.reading
        if opened is None:
            return
        network, origin = opened.network, opened.source.origin
        self._heading.setText("READING…" if reading else _KINDS[network.kind].upper())
        set_elided(self._title, self._session.title, _TEXT_WIDTH)
        if isinstance(origin, Example):
            about = "Built-in example"
        elif others := [path.name for path in network.files if path.name != self._session.title]:
            about = ("from " if len(others) == len(network.files) else "with ") + ", ".join(
                others[:20]
            )
        elif not network.files:
            about = ""
        else:
            about = f"in {network.files[0].parent.name or network.files[0].parent}"
        set_elided(self._files, about, _TEXT_WIDTH)

        labels = network.nodes.labels
        self.nodes.value.setText(_figure(network.n_nodes))
        self.edges.value.setText(_figure(network.n_edges))
        self.edges.caption.setText("hyperedges" if network.kind == "hyper" else "edges")
        self.classes.value.setText(_figure(len(labels.classes.names)) if labels else "")
        self.classes.setVisible(labels is not None)
        self._add_labels.setVisible(labels is None)

        if not reading:
            self.directed.setChecked(network.directed)
            self.weighted.setChecked(network.weighted)
        from_files = isinstance(origin, tuple) and not opened.is_held
        self.directed.setEnabled(from_files and network.kind != "hyper")
        self.weighted.setEnabled(
            from_files and (network.weighted or not opened.source.options.weighted)
        )
        self._columns.setVisible(opened.preview is not None)
        named = {"Types": network.nodes.types, "Relations": network.relations}
        self._types.setText(
            "\n".join(
                f"{title}: {listed(each.counts(), 4)}" for title, each in named.items() if each
            )
        )
        self._types.setVisible(any(named.values()))

        run = self._session.trainer.run or self._session.trainer.result
        notes = [*network.notes, *(run.notes if run else ())]
        notes[_MOST_NOTES:] = [f"And {count(len(notes) - _MOST_NOTES, 'more note')}."] * (
            len(notes) > _MOST_NOTES
        )
        lines = [f"•  {without_source(note, opened.title)}" for note in notes]
        set_wrapped(self._notes, "\n".join(lines), _TEXT_WIDTH)
        self._notes.setVisible(bool(notes))

    def _show_hyperedges(self) -> None:
        index = self._session.completer.index
        sizes, mixes = (index.sizes, index.mixes) if index else ({}, {})
        self.sizes.show_sizes(sizes)
        self.hyperedges.setVisible(bool(sizes))
        if index and sizes:
            least, most = min(sizes), max(sizes)
            mean = sum(size * n for size, n in sizes.items()) / sum(sizes.values())
            spread = f"{least:,} to {most:,} members, {mean:.1f} on average"
            lines = [f"Sizes: {spread}" if least < most else f"Size: {count(least, 'member')} each"]
            for mix, n in list(mixes.items())[:1]:
                share = n / sum(sizes.values())
                lines.insert(0, f"Each is {mix}" if share == 1 else f"{share:.0%} are {mix}")
            set_wrapped(self.hyperedges, "\n".join(lines), _TEXT_WIDTH)
            every = "\n".join(f"{n:,} are {mix}" for mix, n in mixes.items())
            self.hyperedges.setToolTip(every and tooltip(every))


def _figure(number: int) -> str:
    return f"{number:,}" if number < 1_000_000 else compact(number)
