"""What a user can say about their files, where the files leave it open."""

from dataclasses import dataclass

from nodeloom.network.network import Kind


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves a choice to the file. A column is named by its header or its number, from 1."""

    kind: Kind | None = None
    directed: bool | None = None
    weighted: bool = True
    header: bool | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    label_column: str | None = None
