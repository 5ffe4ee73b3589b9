"""The one selection, which the map, the table and the inspector share."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.arrays import Indices
from nodeloom.network.network import Network
from nodeloom.questions.adjacency import with_neighbours
from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.job import Job, Work, cancel_jobs


class Selection(QObject):
    """`nodes` are sorted rows of the node table."""

    changed = Signal()
    # The maps are asked to glide to the selection.
    revealed = Signal()
    noticed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.nodes: Indices = np.empty(0, np.int32)

    @property
    def node(self) -> int | None:
        """The selected node, if there is exactly one."""
        return int(self.nodes[0]) if len(self.nodes) == 1 else None

    def select(self, nodes: Indices, reveal: bool = False) -> None:
        """`nodes` must be sorted and distinct."""
        cancel_jobs(self)
        self.nodes = nodes
        self.changed.emit()
        if reveal:
            self.revealed.emit()

    def grow(self, network: Network) -> None:
        """Add the neighbours of the selected nodes, which takes a pass over all edges."""
        cancel_jobs(self)
        Job(self, _grown(network, self.nodes), self.select, self._fail)

    def pick(self, node: int | None, reveal: bool = False) -> None:
        """Select one node, or none."""
        self.select(np.array([] if node is None else [node], np.int32), reveal)

    def _fail(self, error: Exception) -> None:
        self.noticed.emit(error_notice(error))


def _grown(network: Network, nodes: Indices) -> Work:
    yield with_neighbours(network, nodes)
