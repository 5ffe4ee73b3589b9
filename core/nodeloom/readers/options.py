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
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    label: str | None = None
