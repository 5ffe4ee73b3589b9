"""The two files of a progress folder: a run's status as JSON, and a sample of its vectors as npz.

Each is replaced whole and makes sense alone, because a synced folder delivers them in any order.
Neither holds a time of day, because the writer's clock need not agree with the reader's.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from nodeloom.errors import ReadError
from nodeloom.network.attributes import display_names
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.training.loop import Progress
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.atomic import atomic_write

STATUS_FILE, SAMPLE_FILE = "nodeloom-progress.json", "nodeloom-sample.npz"
VERSION = 1
MAX_NODES, MAX_DIM = 5000, 256
_MAX_NAME_LENGTH = 80
# Well above what is ever written, packed or unpacked.
_MAX_FILE_BYTES = 32 << 20

State: TypeAlias = Literal["running", "finished", "stopped", "failed"]


def _check_step(step: Progress) -> Progress:
    if not (0 < step.done <= step.total < 1 << 63 and 1e-9 < step.seconds < 1e12):
        raise ValueError("a step is out of range")
    return step


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Result(_Record):
    """The file that a run wrote. `steps` lead to it from the progress folder, its name last."""

    path: str
    steps: tuple[str, ...] = Field(min_length=1)
    size: int


class Status(_Record):
    """`attempt` counts the runs that have used the folder, and `beat` this one's writes.

    The random `run_id` tells runs apart even if the folder was emptied between them.
    `activity` is empty during training, and says why if the run has failed. `idle_seconds` have
    passed since the run last reported anything, by its own clock.
    """

    version: int
    run_id: str
    attempt: int
    title: str
    beat: int = 0
    state: State = "running"
    activity: str = ""
    description: str = ""
    idle_seconds: float = Field(0, ge=0)
    history: tuple[Annotated[Progress, AfterValidator(_check_step)], ...] = ()
    n_samples: int = 0
    result: Result | None = None


class SampledNodes(_Record):
    """What the map tells of some of a run's `n_nodes`. A column that the network lacks is empty."""

    n_nodes: int
    ids: tuple[str, ...] = Field(min_length=1, max_length=MAX_NODES)
    names: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if not {len(self.names), len(self.types), len(self.labels)} <= {0, len(self.ids)}:
            raise ValueError("the columns differ in length")
        return self

    @classmethod
    def of(cls, nodes: Nodes, rows: Indices, n_nodes: int) -> Self:
        """Describe the `rows` of a node table. Of a node's labels, the commonest is kept."""
        names = display_names(nodes, rows)
        columns: dict[str, Iterable[object]] = {"ids": nodes.ids[rows]}
        if names is not None:
            columns["names"] = names
        if nodes.types:
            columns["types"] = map(nodes.type_of, rows)
        if labels := nodes.labels:
            sizes = labels.classes.counts()
            columns["labels"] = (max(labels.of(r), key=sizes.__getitem__, default="") for r in rows)
        short = {key: tuple(map(shortened, texts)) for key, texts in columns.items()}
        return cls(n_nodes=n_nodes, **short)

    def to_nodes(self) -> Nodes:
        columns = {"name": self.names, "label": self.labels}
        attributes = {
            key: np.array([text or None for text in texts], object)
            for key, texts in columns.items()
            if any(texts)
        }
        labelled = np.flatnonzero([*map(bool, self.labels)]).astype(np.int32)
        classes = _categories(tuple(filter(None, self.labels)))
        labels = Labels(labelled, classes) if classes else None
        return Nodes(np.array(self.ids, object), _categories(self.types), attributes, labels)


class SampleHeader(_Record):
    """The `number`th sample of a run, taken after `done` units. A `final` one is the last."""

    run_id: str
    number: int
    done: int = Field(ge=0, lt=1 << 63)
    final: bool
    nodes: SampledNodes


@dataclass(frozen=True, eq=False)
class Sample:
    header: SampleHeader
    vectors: Floats


def shortened(text: object, length: int = _MAX_NAME_LENGTH) -> str:
    """Bound a text's length, and replace what UTF-8 cannot hold, as in some file names."""
    whole = str(text)
    return (whole[:length] + "…" * (len(whole) > length)).encode(errors="replace").decode()


def write_status(folder: Path, status: Status) -> None:
    with atomic_write(folder / STATUS_FILE) as file:
        file.write(status.model_dump_json().encode())


def read_status(folder: Path) -> Status:
    path = folder / STATUS_FILE
    with _as_read_error(path):
        found = json.loads(_read_bounded(path))
        if found["version"] > VERSION:
            raise ReadError(f"{path} was written by a newer Nodeloom. Upgrade this one.")
        return Status.model_validate(found)


def write_sample(folder: Path, sample: Sample) -> None:
    """Write the vectors with as much precision and as many dimensions as a map needs."""
    vectors, dim = sample.vectors, sample.vectors.shape[1]
    if dim > MAX_DIM:
        # A random projection roughly keeps all distances, and this one is the same every time.
        vectors = vectors @ np.random.default_rng(0).standard_normal((dim, MAX_DIM), np.float32)
    halves = (vectors / (np.abs(vectors).max() or 1)).astype(np.float16)
    header = np.frombuffer(sample.header.model_dump_json().encode(), np.uint8)
    with atomic_write(folder / SAMPLE_FILE) as file:
        np.savez(file, header=header, vectors=halves)


def read_sample(folder: Path) -> Sample:
    path = folder / SAMPLE_FILE
    with _as_read_error(path), np.load(io.BytesIO(_read_bounded(path))) as arrays:
        if sum(member.file_size for member in arrays.zip.infolist()) > _MAX_FILE_BYTES:
            raise ValueError("too large")
        header = SampleHeader.model_validate_json(arrays["header"].tobytes())
        vectors = arrays["vectors"].astype(np.float32)
        n_rows, dim = vectors.shape
        if n_rows != len(header.nodes.ids) or not dim or not np.isfinite(vectors).all():
            raise ValueError("the vectors do not fit the nodes")
        return Sample(header, vectors)


def _categories(texts: tuple[str, ...]) -> Categories | None:
    names, codes = np.unique(np.array(texts, object), return_inverse=True)
    return Categories(tuple(names), codes.astype(np.int32)) if texts else None


def _read_bounded(path: Path) -> bytes:
    """Read a file in one go, since on Windows it cannot be replaced while it is open."""
    with path.open("rb") as file:
        return file.read(_MAX_FILE_BYTES)


@contextmanager
def _as_read_error(path: Path) -> Iterator[None]:
    damage = ValueError, KeyError, TypeError, EOFError, RuntimeError, MemoryError
    try:
        yield
    except OSError as error:
        raise ReadError(
            f"{path} cannot be read: {error.strerror or error}. Check that the folder is mounted "
            "or synced."
        ) from None
    except (*damage, zipfile.BadZipFile, zlib.error):
        raise ReadError(
            f"{path} is damaged, or only partly copied. A run that is alive soon writes it anew."
        ) from None
