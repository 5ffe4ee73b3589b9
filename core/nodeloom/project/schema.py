"""The schema of `project.json`, and its migrations. `docs/projects.md` describes the format."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, JsonValue

from nodeloom.network.filter import Filter
from nodeloom.network.part import Period
from nodeloom.projection.settings import DEFAULTS, MapSettings
from nodeloom.runs.embedding import VectorOrigin
from nodeloom.runs.record import SavedView, Score
from nodeloom.utils.notes import Note

# Version 2 adds imported runs, runs on parts, nodes without a vector and edges without weights,
# which a reader of version 1 would misread. A project that has none is still written as version 1.
VERSION = 2
CONTENTS = "project.json"

UNCODED = "uncoded"
# Notes were first saved without codes. These are the ones that logic depends on, by their wording.
_LEGACY_CODES = {
    "Some labels were given to a selection of nodes.": "labels-from-selection",
    "repeating an edge merged: ": "repeated-edges-merged",
    "the other way round merged: ": "reversed-edges-merged",
}

_Count = Annotated[int, Field(gt=0, lt=1 << 62)]


def load_notes(texts: list[str], codes: list[str]) -> tuple[Note, ...]:
    """Pair saved notes with their codes, or migrate those that were saved without."""
    if len(codes) != len(texts):
        codes = list(map(_legacy_code, texts))
    return tuple(map(Note, codes, texts))


def _legacy_code(text: str) -> str:
    return next((code for phrase, code in _LEGACY_CODES.items() if phrase in text), UNCODED)


def note_codes(notes: Sequence[str]) -> list[str]:
    """Return each note's code. A plugin's notes may be plain strings, which have none."""
    return [note.code if isinstance(note, Note) else UNCODED for note in notes]


class NetworkEntry(BaseModel):
    """A list of names is None if the network has no types, relations or labels."""

    links: Literal["edges", "hyperedges"]
    directed: bool
    weighted: bool
    node_types: list[str] | None
    relations: list[str] | None
    times: bool = False
    repeats: bool = False
    # The number of edges, if all have the weight 1 and no weights are stored.
    unit_edges: _Count | None = None
    attributes: list[str]
    classes: list[str] | None
    label_attribute: str | None
    read_options: dict[str, JsonValue]
    recipe: dict[str, JsonValue] = {}
    edge_attributes: list[str] = []
    roles: dict[str, str | int] = {}
    fingerprints: list[str] = []
    notes: list[str]
    note_codes: list[str] = []


class StepEntry(BaseModel):
    done: _Count
    total: _Count
    unit: str
    losses: dict[str, FiniteFloat]
    seconds: Annotated[FiniteFloat, Field(gt=0)]
    shares: dict[str, FiniteFloat] = {}


class PartEntry(BaseModel):
    title: str
    repeats: bool
    period: Period | None = None


class ScopeEntry(BaseModel):
    nodes: _Count
    edges: Annotated[int, Field(ge=0)]
    attributes: list[str]
    classes: list[str] | None
    part: PartEntry | None = None


class ClustersEntry(BaseModel):
    """`names` are those that the user gave: (level, cluster, name)."""

    level: Annotated[int, Field(ge=0)]
    resolution: FiniteFloat
    names: list[tuple[int, int, str]]
    edited: bool


class FrameEntry(BaseModel):
    done: Annotated[int, Field(ge=0)]
    map: Literal["PCA", "UMAP"]


class RunEntry(BaseModel, revalidate_instances="always"):
    """`partial` says that some nodes have no vector."""

    model: str
    chosen: dict[str, JsonValue]
    settings: dict[str, JsonValue]
    device: str
    notes: list[str]
    note_codes: list[str] = []
    history: list[StepEntry]
    seen: ScopeEntry
    parameters: list[str]
    map: Literal["PCA", "UMAP"] | None
    map_settings: MapSettings = DEFAULTS
    name: str = ""
    scores: list[Score] = []
    origin: VectorOrigin | None = None
    partial: bool = False
    view: SavedView | None = None
    frames: list[FrameEntry] = []
    clusters: ClustersEntry | None = None


class Contents(BaseModel):
    format: Literal["nodeloom"]
    version: int
    network: NetworkEntry
    runs: list[RunEntry]
    filter: Filter | None = None
