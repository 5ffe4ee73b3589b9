"""Reading files, folders and archives: each file goes to the reader for its kind of content."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from nodeloom.errors import EmptyError, ReadError
from nodeloom.network.network import Network
from nodeloom.readers import exports, own_outputs
from nodeloom.readers.checks import NoGraphError
from nodeloom.readers.formats.benson import benson_part, read_node_parts, read_simplices
from nodeloom.readers.formats.registry import read_format
from nodeloom.readers.guessing.opening import stated_for
from nodeloom.readers.inputs import FileEntry, FileLoader, InputFile
from nodeloom.readers.network_reader import NetworkReader, Watch
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.own_outputs import HEAD_BYTES, OutputKind
from nodeloom.readers.rows import RawNetwork
from nodeloom.readers.streaming.streams import (
    SAMPLING_PROGRESS,
    NotStreamableError,
    Sample,
    Streams,
)
from nodeloom.readers.tabular.cells import Cells, read_cells
from nodeloom.readers.tabular.dataframes import read_parquet
from nodeloom.readers.tabular.sqlite import table_cells

# Files with these names are skipped when they are found in a folder or an archive.
_NO_DATA = (
    r"(^|[\W_])(read_?me|licen[cs]e|copying|citation|changelog|manifest)(\.|$)"
    r"|^(readme|meta)\."
    r"|\.(md|rst|pdf|html?|bib|cff|png|jpe?g|svg|gif|docx?|pptx|py|r|m|sh|ipynb|ya?ml|toml|log"
    r"|nodeloom|names\.json|zip|tar|tgz|pkl|pickle|dot|gv|ris|nbib|sql|tex)$"
)
_WORKBOOK = rb"(?s)\A\xd0\xcf\x11\xe0|\APK.*(xl/|spreadsheet|content\.xml)"
_PACKED = rb"(?s)\A(BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x1f\x8b|.{257}ustar)"
_PARSING_PROGRESS = 0.6


def read_files(
    paths: Sequence[Path],
    labels: Path | None,
    options: ReadOptions,
    open_network: Network | None = None,
    watch: Watch = lambda _: None,
) -> Network:
    """Read edge and node files, in any order. `labels` is always read as a node table.

    `watch` receives the fraction done and a preview of the main table; it may raise to cancel.
    Raises `OnlyNodesError` if there are no edges, or if the only file describes the nodes of
    `open_network`.
    """
    streams = Streams(options)
    while True:
        reader = NetworkReader(options, watch, open_network)
        files = add_files(reader, paths, labels, streams)
        if not (files or reader.outputs):
            raise EmptyError(f"There is no file in {', '.join(map(str, paths)) or 'this list'}.")
        try:
            return finish_reading(reader, files, paths)
        except NotStreamableError as error:
            streams.load_whole(error.paths)


def finish_reading(reader: NetworkReader, files: Sequence[Path], named: Sequence[Path]) -> Network:
    """Build the network, and record its input files.

    A Nodeloom output that was skipped in a folder is not recorded, so commands may overwrite it.
    """
    network = reader.network()
    outputs = {path for path in files if path.name in reader.outputs}
    outputs = set(filter(own_outputs.output_kind, outputs)) - {path.absolute() for path in named}
    return replace(network, files=tuple(path for path in files if path not in outputs))


def add_files(
    reader: NetworkReader,
    paths: Sequence[Path],
    labels: Path | None,
    streams: Streams | None = None,
) -> tuple[Path, ...]:
    """Load the files into `reader`, and return the paths on disk of those that were used.

    With `streams`, only a sample is loaded of the tables of a large input.
    """
    loader = FileLoader(may_stream=streams is not None)
    label_entries = loader.entries([labels] if labels else [])
    entries = loader.entries(paths)
    entries = [entry for entry in entries if not (labels and entry.path.samefile(labels))]
    names = [entry.name for entry in entries]
    total, done = sum(entry.size for entry in entries + label_entries) or 1, 0
    streamed = streams.choose(entries) if streams else set()
    share = SAMPLING_PROGRESS if streamed else _PARSING_PROGRESS
    benson_sets: dict[str, dict[str, InputFile]] = {}
    used, name_counts, seen = [], Counter(names), set()
    for entry in entries + label_entries:
        role = stated_for(entry.name, reader.options.tables).role
        if entry.found and not role and re.search(_NO_DATA, entry.name.lower()):
            reader.skipped.append(entry.name)
            continue

        def report(fraction: float, start: int = done, size: int = entry.size) -> None:
            reader.watch(share * (start + fraction * size) / total)

        report(0)
        file: InputFile | None = None
        if streams and entry in streamed and not benson_part(entry.name, names):
            file = streams.sample(entry, loader, report)
        claim = partial(loader.claim, entry)
        file = file or InputFile(entry.name, loader.load(entry), report, claim)
        done += entry.size
        if name_counts[entry.name] > 1 and entry.found:
            # A gzip file next to its unpacked copy would double every weight.
            if (identity := (entry.name, hash(file.data))) in seen:
                reader.skipped.append(f"a copy of {entry.name}")
                used.append(entry.path.absolute())
                continue
            seen.add(identity)
        if part := benson_part(entry.name, names):
            benson_sets.setdefault(part[0], {})[part[1]] = file
        else:
            kind = _output_kind(file, entry, entries, loader)
            _add_file(reader, file, entry, kind, is_labels=entry in label_entries)
        if not (entry.found and reader.skipped[-1:] == [entry.path.name]):
            used.append(entry.path.absolute())
        del file
    for parts in benson_sets.values():
        if parts.keys() & {"nverts", "simplices"}:
            reader.graphs.append(read_simplices(parts))
        reader.late_nodes.append(partial(read_node_parts, parts))
        unused = (role for role in parts if re.match("simplex-|hyper", role))
        reader.skipped += [parts[role].name for role in unused]
    return tuple(dict.fromkeys(used))


def _output_kind(
    file: InputFile, entry: FileEntry, entries: Sequence[FileEntry], loader: FileLoader
) -> OutputKind | None:
    """Recognise a Nodeloom output by its first bytes, or Projector metadata by its vector file."""
    head = file.data[:HEAD_BYTES]
    if not (name := own_outputs.projector_vectors_name(file.name)):
        return own_outputs.kind_of_head(file.name, head)
    vectors_file = name, entry.path.parent
    for other in (other for other in entries if (other.name, other.path.parent) == vectors_file):
        if own_outputs.is_projector_pair(loader.head(other, HEAD_BYTES), head):
            return "metadata"
    return own_outputs.output_kind(entry.path)


def _add_file(
    reader: NetworkReader,
    file: InputFile,
    entry: FileEntry,
    kind: OutputKind | None,
    is_labels: bool,
) -> None:
    stated = stated_for(file.name, reader.options.tables)
    found = entry.found or stated.role == "ignored"
    # Whether a table of scores is an output depends on the other files, so `reader` decides.
    if kind and kind != "scores":
        is_named = not found
        is_exported_table = file.data.startswith((b"id,", b"id\t", b",id,"))
        has_rows = is_exported_table or kind not in ("vectors", "names", "network")
        if is_named and is_labels and not has_rows:
            raise exports.no_labels_error(file.name, kind)
        if is_named and kind == "network":
            exported = read_format(file, reader.options)
            assert isinstance(exported, RawNetwork)
            reader.exported_networks.append(exports.without_vectors(exported))
            return
        if not (is_named and has_rows and (is_labels or reader.reads_outputs)):
            reader.outputs[file.name] = kind
            return
    try:
        parts = _binary_tables(file, None if is_labels else reader.options.sheet)
        reader.has_sheets |= parts is not None and not file.data.startswith(b"PAR1")
        # A layout or columns in the recipe say that the file is a table.
        options = replace(reader.options, layout=reader.options.layout or stated.layout)
        if parts is None and (parsed := read_format(file, options)):
            parts = [parsed]
        if parts is None and found and file.encoding is None:
            raise EmptyError
        for part in parts or [read_cells(file, stated.separator)]:
            if isinstance(part, Cells):
                part = file.located(part) if isinstance(file, Sample) else part
                part = replace(part, folder=entry.folder)
                if is_labels:
                    part = exports.with_original_names(part, own_outputs.original_names(entry.path))
            elif stated.role == "ignored":
                raise EmptyError
            reader.add(part, is_labels, found=found or len(parts or ()) > 1)
    except ReadError as error:
        if not (
            stated.role == "ignored" or (found and isinstance(error, EmptyError | NoGraphError))
        ):
            raise
        reader.skipped.append(file.name)


def _binary_tables(file: InputFile, sheet: str | None) -> Sequence[Cells | RawNetwork] | None:
    """Return the tables of a Parquet file, a database or a workbook, or None for another file."""
    data = file.data
    if data.startswith(b"PAR1"):
        return [read_parquet(file)]
    if data.startswith(b"SQLite format 3\0"):
        return table_cells(file, sheet)
    if re.match(_WORKBOOK, data[:4] + data[-(1 << 16) :]):
        # Imported here, so that text files do not load calamine.
        from nodeloom.readers.tabular.workbook import sheet_cells

        return sheet_cells(file, sheet)
    if data.startswith(b"PK") and b"project.json" in data[-(1 << 20) :]:
        raise ReadError(f"{file.name} is a project. Open it by itself.")
    if re.match(_PACKED, data[:300]) and file.suffix not in ("rda", "rdata", "rds"):
        raise ReadError(f"{file.name} is packed, other than by zip or gzip. Unpack it first.")
    return None
