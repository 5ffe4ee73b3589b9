"""What the map's colours and marks stand for. Each control shows only when it applies."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from nodeloom.network.network import Network
from nodeloom.record import Seen
from nodeloom_app.state.session import Session
from nodeloom_app.views.colouring import (
    Colouring,
    colour_confidence,
    colour_nodes,
    colour_predictions,
)
from nodeloom_app.views.widgets import row

_COLOURINGS = ("Known labels", "Predicted labels", "Confidence")


class MapControls(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.colour_by = QComboBox()
        self.colour_by.setAccessibleName("Colour by")
        self.colour_by.setToolTip("What the colours stand for")
        self.colour_by.addItems(_COLOURINGS)
        self.mark_seen, self.mark_new = QCheckBox("Mark seen labels"), QCheckBox("Mark new nodes")
        self.mark_seen.setToolTip("Ring the nodes whose labels the model was trained on")
        self.mark_new.setToolTip("Ring the nodes that were added after training")
        self.mark_new.setChecked(True)
        for box, other in ((self.mark_seen, self.mark_new), (self.mark_new, self.mark_seen)):
            box.clicked.connect(lambda on, other=other: on and other.setChecked(False))
            box.clicked.connect(self.changed)
        self.colour_by.activated.connect(self.changed)
        self.setLayout(row(self.mark_new, self.mark_seen, self.colour_by, spacing=14))

    def refresh(self, network: Network) -> tuple[object, ...]:
        """Show the controls that apply, and return all that the colours and marks depend on."""
        seen, predictions = self._seen(), self._session.predictor.predictions
        self.colour_by.setVisible(predictions is not None)
        self.mark_seen.setVisible(bool(seen and seen.labels))
        self.mark_new.setVisible(bool(seen and seen.n_nodes < network.n_nodes))
        boxes = self.mark_seen.isChecked(), self.mark_new.isChecked()
        return seen, predictions, self.colour_by.currentIndex(), *boxes

    def colouring(self, network: Network) -> Colouring:
        predictions = self._session.predictor.predictions
        if predictions is None or self.colour_by.currentIndex() == 0:
            return colour_nodes(network.nodes)
        by = colour_predictions if self.colour_by.currentIndex() == 1 else colour_confidence
        return by(network.nodes, predictions)

    def marked(self, network: Network) -> NDArray[np.bool_]:
        seen, marked = self._seen(), np.zeros(network.n_nodes, bool)
        if seen and seen.labels and self.mark_seen.isChecked():
            marked[seen.labels.nodes] = True
        elif seen and self.mark_new.isChecked():
            marked[seen.n_nodes :] = True
        return marked

    def _seen(self) -> Seen | None:
        run = self._session.trainer.run or self._session.trainer.result
        return run.seen if run else None
