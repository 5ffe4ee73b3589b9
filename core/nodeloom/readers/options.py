"""What a user can say about their files, where the files leave it open."""

from dataclasses import dataclass
from typing import get_args

from nodeloom.errors import SettingsError
from nodeloom.network.network import Kind


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves a choice to the file. A column is named by its header or its number, from 1."""

    kind: Kind | None = None
    directed: bool | None = None
    weighted: bool = True
    header: bool | None = None
    source_column: str | int | None = None
    target_column: str | int | None = None
    weight_column: str | int | None = None
    label_column: str | int | None = None

    def __post_init__(self) -> None:
        flag = (True, False)
        choices = {"kind": get_args(Kind), "directed": flag, "weighted": flag, "header": flag}
        for name, allowed in choices.items():
            if getattr(self, name) not in (*allowed, getattr(ReadOptions, name)):
                raise SettingsError(
                    f"{name} cannot be {getattr(self, name)!r}. Choose from {allowed}."
                )
        if 0 in (self.source_column, self.target_column, self.weight_column, self.label_column):
            raise SettingsError("There is no column 0. Count columns from 1.")

    @property
    def chooses_ends(self) -> bool:
        return bool(self.source_column or self.target_column)
