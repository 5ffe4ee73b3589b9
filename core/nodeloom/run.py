"""A run: one model, on one network, with one set of settings."""

from collections.abc import Iterator

import numpy as np

from nodeloom.embedding import Embedding
from nodeloom.errors import DivergedError, TrainingError
from nodeloom.models.base import Snapshot
from nodeloom.models.registry import find_model
from nodeloom.models.settings import Settings
from nodeloom.models.weights import settle_weights
from nodeloom.network.network import Network
from nodeloom.training.devices import choose_device
from nodeloom.training.loop import Loop
from nodeloom.training.progress import Progress


class Run:
    """Sets a model up for training. `settings` are those that `nodeloom models` lists."""

    def __init__(self, network: Network, model: str = "line", **settings: object) -> None:
        self.network = network
        self.model = find_model(model)
        self.settings: Settings = self.model.settings.parse(settings).resolved(network)
        if network.n_nodes == 0:
            raise TrainingError("The network has no nodes. Open one that has some.")
        settled = settle_weights(network, self.settings)
        self.device = choose_device(self.settings.device, self.settings.threads or 1)
        try:
            self._training = self.model.prepare(settled, self.settings, self.device)
        except MemoryError:
            raise TrainingError(
                f"Vectors of dimension {self.settings.dim} for {network.n_nodes:,} nodes do not fit"
                f" in memory ({self.device.title}). Lower the dimension."
            ) from None
        self.notes = self.device.notes + self._training.notes
        self._loop = Loop(self._training.engine, self._training.planned)

    @property
    def finished(self) -> bool:
        """Whether the last call of `train` was followed to its end."""
        return self._loop.finished

    def train(self) -> Iterator[Progress]:
        """Train, reporting after each step. Leave the loop to stop.

        Called again, it takes a stopped run to its end, or trains a finished one as long again.
        """
        return iter(self._loop)

    def snapshot(self) -> Snapshot:
        """Copy the vectors as they stand. Call it between steps, on the thread that trains."""
        snapshot = self._training.snapshot()
        # The loss is measured before each update, so the very last one can overflow unseen.
        if self._loop.diverged or not np.abs([snapshot.raw.min(), snapshot.raw.max()]).max() < 1e9:
            raise DivergedError("The vectors diverged. Lower the learning rate and train again.")
        return snapshot

    def embedding(self, snapshot: Snapshot | None = None) -> Embedding:
        """Return the finished vectors as they stand, or as they stood in `snapshot`."""
        return Embedding(self.network, (snapshot or self.snapshot()).vectors(self.device.threads))
