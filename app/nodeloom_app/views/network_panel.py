"""What was read: the counts, direction and weights, and the reader's notes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from nodeloom.wording import compact
from nodeloom_app.state.session import Session
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.widgets import STRETCH, Figure, column, label, row, set_elided
from nodeloom_resources.examples import Example

_KINDS = {"plain": "Network", "typed": "Typed network", "hyper": "Hypergraph"}
_TEXT_WIDTH = 260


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
        self.two_mode = QCheckBox("Two kinds of node")
        self.two_mode.setToolTip(
            "Each column is a type, as with users and items: user 1 is not item 1"
        )
        self.directed.clicked.connect(lambda on: session.read_again(directed=on))
        self.weighted.clicked.connect(lambda on: session.read_again(weighted=on))
        self.two_mode.clicked.connect(lambda on: session.read_again(kind="typed" if on else None))
        self._add_labels = commands.button("labels", "link")
        self.setLayout(
            column(
                self._heading,
                column(self._title, self._files, spacing=1),
                row(self.nodes, self.edges, self.classes, STRETCH, spacing=22),
                row(self.directed, self.weighted, STRETCH, spacing=18),
                self.two_mode,
                self._add_labels,
                self._notes,
                spacing=10,
            )
        )
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        opened, reading = self._session.opened, self._session.loader.reading
        if opened is None:
            return
        network, origin = opened.network, opened.source.origin
        self._heading.setText("READING…" if reading else _KINDS[network.kind].upper())
        set_elided(self._title, opened.title, _TEXT_WIDTH)
        if isinstance(origin, Example):
            about = "Built-in example"
        elif others := network.files[1:]:
            about = "with " + ", ".join(path.name for path in others)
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
            self.two_mode.setChecked(opened.source.options.kind == "typed")
        open_question = network.kind == "plain" or opened.source.options.kind == "typed"
        self.two_mode.setVisible(open_question and not isinstance(origin, Example))
        self.directed.setEnabled(network.kind != "hyper" and not isinstance(origin, Example))
        self.weighted.setEnabled(network.weighted or not opened.source.options.weighted)

        run = self._session.trainer.run
        notes = [*network.notes, *(run.notes if run else ())]
        self._notes.setText("\n".join(f"•  {note}" for note in notes))
        self._notes.setVisible(bool(notes))


def _figure(number: int) -> str:
    return f"{number:,}" if number < 1_000_000 else compact(number)
