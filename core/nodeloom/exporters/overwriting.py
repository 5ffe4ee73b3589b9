"""Which files an export may overwrite: Nodeloom's earlier outputs, and with force any other.

Projects store no paths and exports carry no marker, so a file is judged by its content.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from nodeloom.errors import OverwriteError
from nodeloom.network.network import Network
from nodeloom.readers.own_outputs import CLUSTER_COLUMN, HEAD_BYTES, PREDICTED_COLUMNS, output_kind
from nodeloom.utils.atomic import as_export_error, check_writable

# Enough to tell files apart, while a file that has since gained rows still matches.
_FINGERPRINT_BYTES = 1 << 16
_forced = ContextVar("forced", default=False)

_PICTURE = re.compile(rb"\x89PNG\r\n|(<\?xml[^>]*>\s*)?<svg\b")
# Any other PDF is likelier a paper than a picture. Qt writes the creator first, in UTF-16.
_OWN_PDF = re.compile(rb"(?s)%PDF-.*/Creator \(\xfe\xff" + "Nodeloom".encode("utf-16-be"))
_BARE_VECTOR = re.compile(rb"-?\d+[.e][-+\de]+(\t[-+.\de]+)+(\n|\Z)")
_FEW_WORDS = re.compile(rb"[\w .-]{,80}\s*")
_TEXT = r'''"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'''
_FIRST_ENTRY = re.compile(rf"\{{\n ({_TEXT}): ({_TEXT}|\[{_TEXT},{_TEXT}\])")
# The files of one export are written, or copied, within this time of each other.
_MAX_SECONDS_APART = 60


@contextmanager
def force_overwrite(force: bool = True) -> Iterator[None]:
    """With `force`, let this thread's exports and saves in the block overwrite protected files."""
    token = _forced.set(force or _forced.get())
    try:
        yield
    finally:
        _forced.reset(token)


def is_forced() -> bool:
    return _forced.get()


def is_protected(path: Path) -> bool:
    """True if there is content at `path`, and replacing it has not been forced."""
    return not is_forced() and path.is_file() and path.stat().st_size > 0


def fingerprint(path: Path) -> str | None:
    """Hash the start of a regular file; None if there is none. Projects store this, and no path."""
    with suppress(OSError):
        if path.is_file():
            return hashlib.sha256(_head(path, _FINGERPRINT_BYTES)).hexdigest()[:32]
    return None


def check_destination(path: Path, inputs: Iterable[Path], network: Network | None = None) -> None:
    """Raise `ExportError` unless an export of `network` can go there and destroy no work."""
    check_writable(path, inputs)
    with as_export_error(path):
        if network:
            check_unscored_output(path, network)
        else:
            check_output(path)


def check_output(path: Path, network: Network | None = None, signature: bytes = b"") -> None:
    """Raise `OverwriteError` unless `path` is an earlier output, and no source of `network`.

    `signature` is a plugin's `Format.signature`, by which its earlier files are recognised.
    """
    if not is_protected(path):
        return
    if _is_source(path, network):
        raise OverwriteError(f"{path.name} has the data that the network was made from.")
    head = _head(path)
    is_output = output_kind(path) not in (None, "metadata", "names") or _PICTURE.match(head)
    has_signature = _OWN_PDF.match(head) or (signature and re.match(signature, head))
    if not (is_output or has_signature or _is_placeholder(head, network)):
        raise OverwriteError(f"{path.name} is not a Nodeloom export, and may be your own data.")


def check_unscored_output(path: Path, network: Network, signature: bytes = b"") -> None:
    """`check_output` that also protects tables of scores, which may be weighted edge lists.

    A project that was saved without fingerprints has no other way to recognise those.
    """
    check_output(path, network, signature)
    if is_protected(path) and output_kind(path) == "scores":
        raise OverwriteError(f"{path.name} has scored edges, which a network may be made from.")


def check_mapping(mapping: Path, export: Path) -> None:
    """Raise `OverwriteError` unless `mapping` is absent, or lists names that an export replaced."""
    if is_protected(mapping) and not _is_name_mapping(_head(mapping)):
        raise _sidecar_error(mapping, export)


def check_projector_pair(vectors: Path, metadata: Path, network: Network) -> None:
    """`check_unscored_output` for the Projector's two files.

    Neither has a distinctive header, so they are recognised by having been written together.
    """
    if not is_protected(metadata) or not _is_earlier_pair(vectors, metadata, network):
        check_unscored_output(vectors, network)
        if is_protected(metadata):
            raise _sidecar_error(metadata, vectors)


def _is_earlier_pair(vectors: Path, metadata: Path, network: Network) -> bool:
    head = _head(vectors) if vectors.is_file() else b""
    has_vectors = _BARE_VECTOR.match(head) or output_kind(vectors) == "vectors"
    if not has_vectors or _is_source(vectors, network):
        return False
    # An export gives its files the same mtime, which an edit does not keep.
    delay = metadata.stat().st_mtime_ns - vectors.stat().st_mtime_ns
    is_copy = delay < _MAX_SECONDS_APART * 1e9 and not _is_source(metadata, network)
    return delay == 0 or (is_copy and _is_metadata_of(metadata, network))


def _is_placeholder(head: bytes, network: Network | None) -> bool:
    """True for a few words on one line, such as "pending", unless they are an edge of `network`."""
    if not _FEW_WORDS.fullmatch(head):
        return False
    return not (network and any(word in network.nodes.ids for word in head.decode().split()))


def _is_metadata_of(metadata: Path, network: Network) -> bool:
    """True if a table has a row for each node, and only columns that an export would write."""
    with metadata.open("rb") as file:
        first, *others = file.readline().decode(errors="replace").rstrip("\n").split("\t")
        # A single column has no header.
        n_rows = sum(1 for _ in file) + (not others)
    known = {name.rstrip("_") for name in ("type", *network.nodes.attributes)}
    added = re.compile("|".join([CLUSTER_COLUMN, *PREDICTED_COLUMNS]))
    all_known = all(name.rstrip("_") in known or added.fullmatch(name) for name in others)
    is_complete = n_rows == network.n_nodes
    return is_complete and all_known and first == ("id" if others else network.nodes.ids[0])


def _is_source(path: Path, network: Network | None) -> bool:
    """True for a file that a project was made from, which may look just like an output."""
    return network is not None and fingerprint(path) in network.fingerprints


def _is_name_mapping(head: bytes) -> bool:
    """True if a JSON object's first key is an escaped or truncated form of its value."""
    entry = _FIRST_ENTRY.match(head.decode(errors="replace"))
    if not entry:
        return False
    written, original = json.loads(entry[1]), "".join(json.loads(entry[2]))
    stem = re.sub(r"_\d+$", "", written)
    return written != original and _letters(stem) in _letters(original)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _sidecar_error(sidecar: Path, export: Path) -> OverwriteError:
    return OverwriteError(
        f"Writing {export.name} would also replace or delete {sidecar.name}, which Nodeloom did "
        "not write with it."
    )


def _head(path: Path, n_bytes: int = HEAD_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(n_bytes)
