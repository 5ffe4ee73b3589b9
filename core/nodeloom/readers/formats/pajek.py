"""Pajek networks and projects: sections that each start with a starred line."""

import re
from dataclasses import dataclass, field

import polars as pl

from nodeloom.readers.file import File
from nodeloom.readers.formats.attributes import Attributes
from nodeloom.readers.formats.faults import FETCH_AGAIN, check_node_count, cut_short, fault
from nodeloom.readers.formats.lines import WORDS, counts, node_numbers, read_lines
from nodeloom.readers.formats.numbered import numbered_ids
from nodeloom.readers.formats.pajek_links import LINK_SECTIONS, Section, read_links
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import Contents, EdgeRows, NodeRows, typed_keys
from nodeloom.wording import at_lines, count, excerpt

_OTHER_OBJECTS = ("network", "partition", "vector", "permutation", "cluster", "hierarchy")
_WORD = re.compile(r'"([^"]*)"?|(\S+)')
_NUMBER = re.compile(r"[-+]?\.?\d[-+.\deE]*")
_SHAPES = ("ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman")
_DRAWING = {"s_size", "x_fact", "y_fact", "phi", "r", "q", "bc", "bw"}
_DRAWING |= {"lc", "la", "lr", "lphi", "fos", "font"}


@dataclass
class _Project:
    """The sections of the first network, and the named lists of values that follow it."""

    vertices: Section | None = None
    links: list[Section] = field(default_factory=list)
    values: list[tuple[str, Section]] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)


def read_pajek(file: File, options: ReadOptions) -> Contents:
    name, lines = file.name, read_lines(file)
    project = _project(name, lines)
    if (vertices := project.vertices) is None:
        raise fault(name, None, "there is no network", "Start it with a line such as *Vertices 34.")
    words = re.split("[%#]", vertices.rest)[0].split()
    form = "the number of vertices, and perhaps of those in the first mode"
    n_nodes, n_first = [*counts(name, vertices.line, words, (1, 2), form), 0][:2]
    check_node_count(name, vertices.line, n_nodes, len(file.data))
    if n_first > n_nodes:
        raise fault(name, vertices.line, "the first mode has more vertices than there are in all")
    n_first *= n_first < n_nodes

    if not project.links and 0 < (n_listed := len(lines[vertices.rows])) < n_nodes:
        sign = f"it lists {n_listed:,} of its {n_nodes:,} vertices, and no links"
        raise cut_short(name, lines[vertices.rows]["line"][-1], sign)

    doubts = _check_end(file, lines, project.links)
    frame = read_links(name, lines, project.links, n_nodes, n_first, options)
    values = _vertex_values(file, lines[vertices.rows], n_nodes)
    titles = set(values.names)
    for title, section in project.values:
        column = lines[section.rows]["text"]
        if len(column) != n_nodes:
            project.skipped.append(section.line)
            continue
        title = f"{title} (line {section.line})" if title in titles else title
        titles.add(title)
        for row, value in enumerate(column):
            values.add(row, title, value)
    attributes, remarks = values.frame(n_nodes)
    remarks += doubts
    if skipped := sorted(project.skipped):
        what = f"{count(len(skipped), 'section')} outside the first network"
        remarks.append(f"{what} skipped{at_lines(skipped[:4])}")

    ids = numbered_ids(n_nodes)
    ends = {end: frame[end].cast(pl.String) for end in ("end0", "end1")}
    if n_first:
        modes = pl.repeat("mode 1", n_first, eager=True).extend_constant(
            "mode 2", n_nodes - n_first
        )
        ends = {end: typed_keys(modes.gather(frame[end] - 1), ends[end]) for end in ends}
        others = attributes.rename({"type": "own type"}, strict=False)
        attributes = pl.DataFrame([modes.alias("type"), *others])
    links = EdgeRows(frame.with_columns(**ends), typed=bool(n_first))
    notes = tuple(f"{name}: {remark}." for remark in remarks)
    return Contents(name, links, NodeRows(name, ids, attributes), notes)


def _project(name: str, lines: pl.DataFrame) -> _Project:
    starred = lines.with_row_index().filter(pl.col("text").str.contains(r"^\*\s*[A-Za-z]"))
    stops = [*starred["index"][1:], len(lines)]
    project, inside, title = _Project(), "network", ""
    for (index, line, text), stop in zip(starred.iter_rows(), stops, strict=False):
        _, word, rest = re.split("([A-Za-z]+)", text, maxsplit=1)
        section = Section(word.lower(), rest.strip(), line, slice(index + 1, stop))
        if section.kind in _OTHER_OBJECTS:
            inside, title = section.kind, section.rest.strip('"') or section.kind
            if inside == "network" and project.vertices:
                inside = "later network"
            if inside not in ("network", "partition", "vector"):
                project.skipped.append(line)
        elif inside != "network":
            if inside in ("partition", "vector") and section.kind == "vertices":
                project.values.append((title, section))
        elif section.kind == "vertices" and project.vertices:
            inside = "later network"
            project.skipped.append(line)
        elif section.kind == "vertices":
            project.vertices = section
        elif section.kind in LINK_SECTIONS:
            project.links.append(section)
        elif project.vertices:
            cure = "Use *Arcs, *Edges, *Arcslist, *Edgeslist or *Matrix."
            raise fault(name, line, f"{excerpt(text)} starts no section that Nodeloom knows", cure)
    return project


def _check_end(file: File, lines: pl.DataFrame, links: list[Section]) -> list[str]:
    """Pajek does not count its links, so only a last line without its end can show a cut."""
    if not links or links[-1].rows.stop < len(lines) or file.ends_its_line:
        return []
    line = lines["line"][-1]
    *others, last = [*lines[links[-1].rows].tail(50).select(WORDS.list.len()).to_series()] or [0]
    usual = others[0] if len(others) > 2 and len(set(others)) == 1 else 2
    if links[-1].kind in ("arcs", "edges") and last < usual:
        cure = f"{FETCH_AGAIN} If it is whole, end its last line."
        raise fault(file.name, line, "the file is cut short: its last link is unfinished", cure)
    return [f"line {line} has no line end; if the file was cut short there, links are missing"]


def _vertex_values(file: File, rows: pl.DataFrame, n_nodes: int) -> Attributes:
    """Read each vertex's label, position and colour, and the attributes that networkx adds."""
    firsts = rows.select(WORDS.list.first()).to_series()
    numbers = node_numbers(file.name, rows["line"], firsts, n_nodes)
    if (again := ~numbers.is_first_distinct()).any():
        cause = f"vertex {numbers.filter(again)[0]} is listed again"
        cure = "Remove the line, or put *Edges or *Arcs before the links."
        raise fault(file.name, rows["line"].filter(again)[0], cause, cure)
    values = Attributes()
    for index, (row, text) in enumerate(zip(numbers - 1, rows["text"], strict=True)):
        if index % 20_000 == 0:
            file.report(0.8 + 0.2 * index / len(rows))
        _, label, *words = [quoted or bare for quoted, bare in _WORD.findall(text)] + [""]
        values.add(row, "label", label)
        for axis in "xyz":
            if words and _NUMBER.fullmatch(words[0]):
                values.add(row, axis, words.pop(0))
        if words and words[0].lower() in _SHAPES:
            del words[0]
        for key, value in zip(words[::2], words[1::2], strict=False):
            if key[:1].isalpha() and key.lower() not in _DRAWING:
                values.add(row, "colour" if key == "ic" else key, value)
    return values
