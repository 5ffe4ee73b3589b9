"""A project's data, and the revision of its file by which a save detects other writers.

`nodeloom info` imports this for every network, so it loads neither the models nor pydantic.
"""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, Self
from zipfile import BadZipFile, ZipFile

from nodeloom.errors import SettingsError
from nodeloom.network.network import Network

if TYPE_CHECKING:
    from nodeloom.network.filter import Filter
    from nodeloom.runs.record import RunRecord

SUFFIX = ".nodeloom"
# All that zipfile, numpy and json are known to raise on a damaged file.
READ_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, TokenError, OSError, RuntimeError),
    *(ValueError, TypeError, SyntaxError, OverflowError, SettingsError),
)
_NETWORK_FOLDERS = "nodes/", "labels/", "links/"


@dataclass(eq=False)
class ProjectData:
    """What is loaded, merged and saved. `Project` adds the library's methods."""

    network: Network
    runs: "list[RunRecord]" = field(default_factory=list)
    # By resolved path: what each file held when this project last read or wrote it.
    revisions: "dict[Path, Revision]" = field(default_factory=dict, repr=False, kw_only=True)
    # What the window shows of the network. It does not affect runs, exports or queries.
    filter: "Filter | None" = field(default=None, kw_only=True)


def is_project(path: Path) -> bool:
    """True if a file has a project's extension, or a project's contents."""
    if path.suffix.lower() == SUFFIX:
        return True
    try:
        # A pipe can be read only once.
        if not path.is_file():
            return False
        with ZipFile(path) as archive:
            return {"project.json", "nodes/ids.jsonl"} <= set(archive.namelist())
    except (OSError, BadZipFile, NotImplementedError, ValueError):
        return False


@dataclass(frozen=True)
class RunState:
    """Digests of the parts of a run that can change. It holds none of the run's arrays."""

    n_steps: int
    training: str
    name: str
    scores: str
    map: str
    # The checksum of its clusters, if the user has edited them.
    clusters: int | None = None

    @classmethod
    def of(cls, record: "RunRecord") -> Self:
        n_steps = len(record.history)
        training = _training_digest(record, n_steps)
        scores = [[score.task, score.metric, float(score.value)] for score in record.scores]
        layout = record.map and [record.map.method, record.map_settings.model_dump(mode="json")]
        clusters = record.edited_clusters.checksum if record.edited_clusters else None
        return cls(n_steps, training, record.name, _digest(scores), _digest(layout), clusters)

    def is_prefix_of(self, record: "RunRecord") -> bool:
        """True if `record` is this run, trained as far or further."""
        n_steps = self.n_steps
        return len(record.history) >= n_steps and _training_digest(record, n_steps) == self.training


@dataclass(frozen=True, eq=False)
class Revision:
    """The merge base: the state from which a writer's own changes start.

    `digest` identifies the file that holds exactly this state, and is None after a merge.
    `network` is None if it is no longer available; `network_digest` can still recognise it.
    """

    digest: str | None
    network_digest: str
    network: Network | None
    runs: tuple[RunState, ...]
    filter_digest: str = ""

    @classmethod
    def of(cls, archive: ZipFile, project: ProjectData) -> Self:
        """Return the revision of an open file that holds the project."""
        network = project.network
        checksums, labels = _checksums(archive), network.nodes.labels
        parts = [part for part in checksums if part[0].startswith(_NETWORK_FOLDERS)]
        names = [list(network.nodes.attributes), labels and list(labels.classes.names)]
        states, filter = tuple(map(RunState.of, project.runs)), filter_digest(project)
        return cls(_digest(checksums), _digest([parts, names]), network, states, filter)

    def to_json(self, network: Network) -> dict[str, Any]:
        """Serialise the revision for a store that also holds the current `network`."""
        return {
            "digest": self.digest,
            "network_digest": self.network_digest,
            "same_network": network is self.network,
            "runs": [asdict(run) for run in self.runs],
            "filter_digest": self.filter_digest,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], network: Network) -> Self:
        runs = tuple(RunState(**run) for run in saved["runs"])
        known = network if saved["same_network"] else None
        return cls(
            saved["digest"], saved["network_digest"], known, runs, saved.get("filter_digest", "")
        )


def filter_digest(project: ProjectData) -> str:
    return _digest(project.filter.model_dump()) if project.filter else ""


def file_digest(path: Path) -> str:
    """Digest a project file from its zip directory alone. An absent or empty file gives ""."""
    if not (path.exists() and (status := path.stat()).st_size):
        return ""
    try:
        with ZipFile(path) as archive:
            return _digest(_checksums(archive))
    except READ_ERRORS:
        return _digest([status.st_size, status.st_mtime_ns])


def _checksums(archive: ZipFile) -> list[tuple[str, int, int]]:
    return sorted((part.filename, part.file_size, part.CRC) for part in archive.infolist())


def _training_digest(record: "RunRecord", n_steps: int) -> str:
    # A step's elapsed time is unique to its run. An imported run has only its vectors' checksum.
    last = [[int(step.done), float(step.seconds)] for step in record.history[:n_steps][-1:]]
    origin = [record.origin.checksum] if record.origin else []
    return _digest([record.model, last or sorted(map(repr, record.chosen.items())), *origin])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
