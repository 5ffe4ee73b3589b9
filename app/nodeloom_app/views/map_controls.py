"""What the map's colours and marks stand for. Each control shows only when it applies."""

from dataclasses import replace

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

_KNOWN, _PREDICTED, _CONFIDENCE, _TYPES = "Known labels", "Predicted labels", "Confidence", "Types"


class MapControls(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.colour_by = QComboBox()
        self.colour_by.setAccessibleName("Colour by")
        self.colour_by.setToolTip("What the colours stand for")
        self._chosen = _KNOWN
        self.space = QComboBox()
        self.space.setAccessibleName("Space")
        self.space.setToolTip("The nodes' own vectors, or these as one relation sees them")
        self.space.setFixedWidth(190)
        self.space.activated.connect(
            lambda index: session.spaces.choose(index - 1 if index else None)
        )
        self.mark_seen, self.mark_new = QCheckBox("Mark seen labels"), QCheckBox("Mark new nodes")
        self.mark_seen.setToolTip("Ring the nodes whose labels the model was trained on")
        self.mark_new.setToolTip("Ring the nodes that were added after training")
        self.mark_new.setChecked(True)
        for box, other in ((self.mark_seen, self.mark_new), (self.mark_new, self.mark_seen)):
            box.clicked.connect(lambda on, other=other: on and other.setChecked(False))
            box.clicked.connect(self.changed)
        self.colour_by.activated.connect(self._choose)
        self.setLayout(row(self.mark_new, self.mark_seen, self.colour_by, self.space, spacing=14))

    def refresh(self, network: Network) -> tuple[object, ...]:
        """Show the controls that apply, and return all that the colours and marks depend on."""
        seen, predictions = self._seen(), self._session.predictor.predictions
        both = bool(network.nodes.labels and network.nodes.types)
        _offer(
            self.colour_by,
            [_KNOWN, *[_PREDICTED, _CONFIDENCE] * bool(predictions), *[_TYPES] * both],
        )
        self.colour_by.setCurrentIndex(max(self.colour_by.findText(self._chosen), 0))
        spaces = self._session.spaces
        _offer(self.space, ["Node space", *(f"Space of {name}" for name in spaces.names)])
        self.space.setCurrentIndex(0 if spaces.relation is None else spaces.relation + 1)
        self.mark_seen.setVisible(bool(seen and seen.labels))
        self.mark_new.setVisible(bool(seen and seen.n_nodes < network.n_nodes))
        boxes = self.mark_seen.isChecked(), self.mark_new.isChecked()
        return seen, predictions, self.colour_by.currentText(), *boxes

    def colouring(self, network: Network) -> Colouring:
        predictions = self._session.predictor.predictions
        chosen = self.colour_by.currentText()
        if chosen == _TYPES:
            return colour_nodes(replace(network.nodes, labels=None))
        if predictions is None or chosen == _KNOWN:
            return colour_nodes(network.nodes)
        by = colour_predictions if chosen == _PREDICTED else colour_confidence
        return by(network.nodes, predictions)

    def marked(self, network: Network) -> NDArray[np.bool_]:
        seen, marked = self._seen(), np.zeros(network.n_nodes, bool)
        if seen and seen.labels and self.mark_seen.isChecked():
            marked[seen.labels.nodes] = True
        elif seen and self.mark_new.isChecked():
            marked[seen.n_nodes :] = True
        return marked

    def _choose(self) -> None:
        self._chosen = self.colour_by.currentText()
        self.changed.emit()

    def _seen(self) -> Seen | None:
        run = self._session.trainer.run or self._session.trainer.result
        return run.seen if run else None


def _offer(box: QComboBox, titles: list[str]) -> None:
    """Fill a box, and hide it if there is no choice."""
    if titles != [box.itemText(index) for index in range(box.count())]:
        box.clear()
        box.addItems(titles)
    box.setVisible(len(titles) > 1)
