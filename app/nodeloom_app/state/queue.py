"""Runs that wait for their turn."""

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from nodeloom.models.registry import MODELS


@dataclass(frozen=True, eq=False)
class Order:
    """A model, and its settings as they were typed."""

    model: str
    settings: Mapping[str, str]
    was_queued: bool = False

    @property
    def model_title(self) -> str:
        return MODELS[self.model].title


class Queue(QObject):
    """While it `is_held`, no order is started."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.orders: list[Order] = []
        self.is_held = False

    @property
    def is_moving(self) -> bool:
        return bool(self.orders) and not self.is_held

    def add(self, *orders: Order) -> None:
        """Put orders last, and let the queue move."""
        self.orders, self.is_held = [*self.orders, *orders], False
        self.changed.emit()

    def remove(self, *orders: Order) -> None:
        self.orders = [each for each in self.orders if each not in orders]
        self.changed.emit()

    def clear(self) -> None:
        self.remove(*self.orders)

    def hold(self) -> None:
        self.is_held = True
        self.changed.emit()

    def release(self) -> None:
        self.add()
