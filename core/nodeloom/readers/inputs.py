"""Input files: listing folders and archives, unpacking within size limits, and decoding text."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from nodeloom.errors import ReadError
from nodeloom.readers.checks import MAX_BYTES, MAX_FILES, MAX_PACKING, SMALL_BYTES, Source

_CHUNK_CHARS = 1 << 22
# ANSI colour codes, as found in captured terminal output.
_COLOUR_CODES = r"\x1b\[[0-9;]*[mK]"
_HIDDEN = r"(^|/)(\.|~\$|__MACOSX|__pycache__|(Thumbs\.db|desktop\.ini)$)"
# Members that show a zip archive to be one file in a zip-based format.
_ZIP_FORMATS = r"xl/workbook\.\w+|content\.xml|project\.json|format\.npy"
_ZIP_FORMATS += r"|Project_xml|CytoscapeSession.*|.*/data\.pkl"
_UNPACK_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)
_TOO_LARGE = (
    f"over the limit of {MAX_BYTES >> 30} GiB, unpacked. Open a part of the network, or give it as "
    "a table with one edge a row and no kept columns, in CSV, gzip or Parquet, which may be larger."
)


@dataclass(frozen=True, eq=False)
class InputFile(Source):
    """The contents of one file. `name` has no folder and no `.gz`, and `data` is unpacked.

    A reader calls `report` with the fraction done, about ten times a second; it raises a
    `BaseException` to cancel. Before decompressing anything, a reader calls `claim` with the
    unpacked size in bytes; it raises `ReadError` past the size limits.
    """

    data: bytes
    report: Callable[[float], None] = lambda _: None
    claim: Callable[[int], None] = lambda _: None
    # For a part of a file: the whole has shown that quotes between tabs belong to the names.
    literal_quotes: bool = False

    @property
    def suffix(self) -> str:
        """The name's extension, in lower case and without the dot."""
        return self.name.lower().rpartition(".")[2]

    @cached_property
    def encoding(self) -> str | None:
        """The text's encoding, or None for binary data."""
        # A few colour codes would make a short text look binary.
        data = re.sub(_COLOUR_CODES.encode(), b"", self.data) if b"\x1b" in self.data else self.data
        return chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=False)["encoding"]

    @cached_property
    def head(self) -> str:
        """The first 64 KiB as text, for recognising the format. Empty for binary data."""
        start = self.data[: 1 << 16].decode(self.encoding, "ignore") if self.encoding else ""
        return re.sub(_COLOUR_CODES, "", start).replace("\r\n", "\n").replace("\r", "\n")

    @property
    def ends_with_newline(self) -> bool:
        """Whether the last line is terminated. Also works for UTF-16 and UTF-32."""
        return self.data[-100:].rstrip(b"\0\x1a \t").endswith((b"\n", b"\r"))

    def text(self) -> str:
        """Return the whole text, with line ends normalised to line feeds."""
        return "".join(chunk for chunk, _ in self.pieces())

    def pieces(self) -> Iterator[tuple[str, float]]:
        """Yield chunks of whole lines, each with the fraction of the file read so far."""
        if self.encoding is None:
            raise ReadError(
                f"{self.name} is not text, and in no format that Nodeloom knows. Save it as CSV, "
                "with one edge a row."
            )
        stream = io.TextIOWrapper(io.BytesIO(self.data), self.encoding)
        try:
            while chunk := stream.read(_CHUNK_CHARS) + stream.readline():
                yield re.sub(_COLOUR_CODES, "", chunk), stream.buffer.tell() / len(self.data)
        except UnicodeError:
            raise ReadError(
                f"{self.name} has damaged or mixed encodings. Save it as UTF-8."
            ) from None


@dataclass(frozen=True)
class FileEntry:
    """A file that has been listed but not loaded.

    `path` is on disk: for a member of a zip archive (`is_member`), it is the archive. `found` marks
    a file that was in a folder or archive rather than named by the user, and so may be unrelated.
    """

    name: str
    path: Path
    size: int
    open: Callable[[], IO[bytes]]
    found: bool = False
    is_member: bool = False
    folder: str = ""


class FileLoader:
    """Lists and loads files, and enforces the size limits over all of them together."""

    def __init__(self, may_stream: bool = False) -> None:
        # Streamed files are not loaded, so the limit on bytes then waits for those that are.
        self._may_stream = may_stream
        # For each file on disk: its size, and the bytes that have been unpacked from it.
        self._sizes: dict[Path, int] = {}
        self._unpacked: Counter[Path] = Counter()
        self._n_bytes = 0
        # The unpacked bytes of each file whose compression ratio exceeds `MAX_PACKING`.
        self._over_ratio: dict[Path, int] = {}

    def entries(self, paths: Iterable[Path]) -> list[FileEntry]:
        """List each file once, in the order given."""
        files: dict[Path, FileEntry] = {}
        for path in paths:
            try:
                for entry in islice(_on_disk(path), MAX_FILES + 1):
                    files.setdefault(entry.path.resolve(), entry)
            except OSError as error:
                raise ReadError(
                    f"{path} cannot be opened: {error.strerror}. Name a file that you may read."
                ) from None
        entries = [member for entry in files.values() for member in _members(entry)]
        if len(entries) > MAX_FILES:
            raise ReadError(f"These are over the limit of {MAX_FILES:,} files. Choose fewer.")
        if not self._may_stream and sum(entry.size for entry in entries) > MAX_BYTES:
            raise ReadError(f"{max(entries, key=lambda entry: entry.size).name} is {_TOO_LARGE}")
        for entry in entries:
            if entry.is_member:
                self.claim(entry, entry.size)
        return [replace(entry, name=re.sub(r"(?i)\.gz$", "", entry.name)) for entry in entries]

    def load(self, entry: FileEntry) -> bytes:
        """Return a file's bytes, unpacked."""
        if not entry.is_member and self._n_bytes + entry.size > MAX_BYTES:
            raise ReadError(f"{entry.name} is {_TOO_LARGE}")
        with unpacking_errors(entry):
            with entry.open() as stream:
                # Read a zip member only up to its declared size, which is what was claimed.
                data = stream.read(entry.size + 1 if entry.is_member else -1)
            if not entry.is_member:
                # A pipe has no size on disk.
                self._sizes[entry.path] = len(data)
                self._n_bytes += len(data)
            return self._gunzipped(entry, data) if data.startswith(b"\x1f\x8b") else data

    def head(self, entry: FileEntry, n_bytes: int) -> bytes:
        """Return the start of a file, unpacked. Errors are left for `load` to report."""
        try:
            with entry.open() as stream:
                start = stream.read(n_bytes)
            if start.startswith(b"\x1f\x8b"):
                with entry.open() as stream, gzip.open(stream) as unpacked:
                    return unpacked.read(n_bytes)
        except _UNPACK_ERRORS:
            return b""
        return start

    def claim(self, entry: FileEntry, n_bytes: int, is_held: bool = True) -> None:
        """Count bytes that are unpacked from a file, and raise `ReadError` past the limits.

        The ratio is measured through all layers of compression, against the size on disk. Files
        over the ratio share one allowance, so splitting a decompression bomb gains nothing. The
        bytes of a stream are not held in memory, so only their ratio is limited.
        """
        path = entry.path
        if path not in self._sizes:
            self._sizes[path] = path.stat().st_size
        self._unpacked[path] += n_bytes
        self._n_bytes += n_bytes * is_held
        if self._n_bytes > MAX_BYTES:
            raise ReadError(f"{entry.name} is {_TOO_LARGE}")
        if self._unpacked[path] > MAX_PACKING * self._sizes[path]:
            self._over_ratio[path] = self._unpacked[path]
            if sum(self._over_ratio.values()) > SMALL_BYTES:
                raise ReadError(
                    f"{path.name} unpacks to over {MAX_PACKING} times its size, which a network's "
                    "data hardly does. If you trust it, unpack it or save it without compression."
                )

    def _gunzipped(self, entry: FileEntry, data: bytes) -> bytes:
        # gzip records its size only modulo 4 GiB, so claim the chunks as they are unpacked.
        unpacked = io.BytesIO()
        with gzip.open(io.BytesIO(data)) as stream:
            while n_bytes := unpacked.write(stream.read(1 << 22)):
                self.claim(entry, n_bytes)
        return unpacked.getvalue()


def _on_disk(path: Path) -> Iterator[FileEntry]:
    if not path.is_dir():
        size, folder = path.stat().st_size, path.absolute().parent.name
        yield FileEntry(path.name, path, size, lambda: path.open("rb"), folder=folder)
        return
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not re.search(_HIDDEN, name))
        for file in (Path(parent, name) for name in sorted(names)):
            if file.is_file() and not re.search(_HIDDEN, file.name):
                yield replace(next(_on_disk(file)), found=True)


def _members(entry: FileEntry) -> list[FileEntry]:
    """Return the files in a zip archive, or else the file itself."""
    try:
        if not entry.path.is_file():
            return [entry]
        with entry.open() as stream:
            if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
                return [entry]
        archive = zipfile.ZipFile(entry.path)
    except PermissionError:
        return [entry]
    except _UNPACK_ERRORS:
        raise _damaged_error(entry) from None
    infos = [info for info in archive.infolist() if not info.is_dir()]
    names = [info.filename for info in infos]
    if any(re.fullmatch(_ZIP_FORMATS, name) for name in names) or entry.name.endswith(".npz"):
        return [replace(entry, size=sum(info.file_size for info in infos))]
    if entry.found:
        # Not unpacked: it is most likely the download that the folder's files came from.
        return [entry]
    infos = [info for info in infos if not re.search(_HIDDEN, info.filename.removeprefix("./"))]
    return [
        FileEntry(
            PurePosixPath(info.filename).name,
            entry.path,
            info.file_size,
            partial(archive.open, info),
            found=len(infos) > 1,
            is_member=True,
            folder=PurePosixPath(info.filename).parent.name,
        )
        for info in sorted(infos, key=lambda info: info.filename)
    ]


@contextmanager
def unpacking_errors(entry: FileEntry) -> Iterator[None]:
    """Turn the errors of reading and unpacking a file into a `ReadError`."""
    try:
        yield
    except PermissionError as error:
        raise ReadError(f"{entry.path} cannot be opened: {error.strerror}.") from None
    except RuntimeError:
        raise ReadError(
            f"{entry.path.name} has a password, or is oddly packed. Unpack it first."
        ) from None
    except _UNPACK_ERRORS:
        raise _damaged_error(entry) from None


def _damaged_error(entry: FileEntry) -> ReadError:
    return ReadError(f"{entry.path.name} is damaged or cut short. Fetch or save it again.")
