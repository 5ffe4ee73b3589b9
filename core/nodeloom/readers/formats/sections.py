"""Small formats with a node or an edge on each line: GDF, VNA, TGF, LGL, LEDA and GMT."""

import re
from collections.abc import Iterator

from nodeloom.readers.formats.builder import GraphBuilder
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.utils.text import excerpt

_GDF_CELL = re.compile(
    r"""(?:^|,) *+(?:"((?:[^"]|"")*+)" *+(?=,|$)|'([^']*+)' *+(?=,|$)|([^,]*+))"""
)
_GDF_TYPE = re.compile(r"(?i) (varchar|double|float|boolean|long|(tiny|big)?int(eger)?)\b.*")
_VNA_CELL = re.compile(r'"([^"]*)"|([^\s,]+)')
_LEDA_EDGE = re.compile(r"(\d+)\s+(\d+)\s+\d+\s+\|\{(.*)\}\|")
_DRAWING = ("color", "width", "height", "style", "visible", "labelvisible", "fixed")


def filled_lines(
    file: InputFile, keep_indent: bool = False, stop: float = 0.9
) -> Iterator[tuple[int, str]]:
    """Yield the number and the stripped text of each line that is not blank.

    Progress moves from 0 to `stop`.
    """
    line = 0
    for chunk, fraction in file.pieces():
        for text in chunk.removesuffix("\n").split("\n"):
            line += 1
            if stripped := text.strip(" \t\f\xa0\ufeff\x1a"):
                yield line, text.lstrip("\ufeff") if keep_indent else stripped
        file.report(stop * fraction)


def _row(file: InputFile, line: int, header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        cause = f"there are {len(cells):,} values for {len(header):,} columns"
        raise file.error(line, cause, "Put a value that holds the separator in double quotes.")
    return dict(zip(header, cells, strict=False))


def read_gdf(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read the GDF of GUESS and Gephi: two CSV tables, headed `nodedef>` and `edgedef>`."""
    builder, section, header = GraphBuilder(file.name), "", [""]
    for line, text in filled_lines(file):
        if text[:8].lower() in ("nodedef>", "edgedef>"):
            section = text[:4].lower()
            store = builder.node_attributes if section == "node" else builder.edge_attributes
            header = _gdf_header(text[8:], store.defaults)
            if default := builder.edge_attributes.defaults.pop("directed", ""):
                builder.directed = default.lower() == "true"
        elif section == "node":
            name, *cells = _cells(text)
            values = _row(file, line, header, [name, *cells])
            store.update(builder.add_node(name, line), values, (header[0], *_DRAWING))
        elif section == "edge":
            cells = _cells(text)
            values = _row(file, line, header, cells)
            one_way = {"true": True, "false": False}.get(values.pop("directed", "").lower())
            ends = ("node1", "node2") if {"node1", "node2"} <= {*header} else (*header, "")[:2]
            row = builder.add_edge(values.get(ends[0]), values.get(ends[1]), line, one_way)
            store.update(row, values, (*ends, *_DRAWING))
    return builder.build(options)


def _gdf_header(text: str, defaults: dict[str, str]) -> list[str]:
    """Return the names in a line of `NAME TYPE default VALUE`, and add to `defaults`."""
    names = []
    for column in _cells(" ".join(text.split())):
        column, *default = re.split(r"(?i) default ", column, maxsplit=1)
        names.append(_GDF_TYPE.sub("", column).strip())
        if default:
            defaults[names[-1]] = default[0].strip(" '\"")
    return names


def _cells(text: str) -> list[str]:
    cells = _GDF_CELL.findall(text)
    return [double.replace('""', '"') or single or bare.strip() for double, single, bare in cells]


def read_vna(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read NetDraw's VNA: tables headed `*Node data`, `*Node properties` and `*Tie data`."""
    builder, section = GraphBuilder(file.name), ""
    header: list[str] = []
    nodes: dict[str, int] = {}
    for line, text in filled_lines(file):
        cells = [quoted or bare for quoted, bare in _VNA_CELL.findall(text)] or [""]
        if re.match(r"(?i)\*\s*(node|tie)\s+(data|properties)", text):
            section, header = "".join(text[1:].lower().split()[:2]).strip(","), []
        elif not header:
            header = cells
        elif section.startswith("node"):
            if cells[0] not in nodes:
                nodes[cells[0]] = builder.add_node(cells[0], line)
            # The properties only say how a node is drawn.
            if section == "nodedata":
                values = _row(file, line, header, cells)
                builder.node_attributes.update(nodes[cells[0]], values, header[:1])
        elif section == "tiedata":
            row = builder.add_edge(cells[0], [*cells, None][1], line, True)
            builder.edge_attributes.update(row, _row(file, line, header, cells), header[:2])
    return builder.build(options)


def read_tgf(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read the Trivial Graph Format: lines `ID LABEL`, a line `#`, and lines `ID ID LABEL`."""
    builder, in_edges = GraphBuilder(file.name), False
    for line, text in filled_lines(file):
        if text == "#":
            in_edges = True
        elif in_edges:
            source, target, label, *_ = *text.split(maxsplit=2), None, None
            builder.edge_attributes.add(builder.add_edge(source, target, line), "label", label)
        else:
            name, label, *_ = *text.split(maxsplit=1), None
            builder.node_attributes.add(builder.add_node(name, line), "label", label)
    if not in_edges:
        raise file.truncation_error(None, "it has no line # between its nodes and edges")
    return builder.build(options)


def read_lgl(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read LGL: a line `# ID` opens a node, and each line below has a neighbour and its weight."""
    builder, node = GraphBuilder(file.name), None
    builder.directed = False
    names: dict[str, None] = {}
    for line, text in filled_lines(file):
        name, *weight = text.removeprefix("#").split() or [""]
        if not name or len(weight) > (text[0] != "#"):
            raise file.error(line, f"{excerpt(text)} is neither # NODE nor NEIGHBOUR WEIGHT")
        names[name] = None
        if text[0] == "#":
            node = name
        else:
            builder.edge_attributes.add(
                builder.add_edge(node, name, line), "weight", "".join(weight)
            )
    for name in names:
        builder.add_node(name)
    return builder.build(options)


def read_leda(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read LEDA's format: the types of the nodes' and edges' values, then the two counted lists."""
    builder = GraphBuilder(file.name)
    lines = ((line, text) for line, text in filled_lines(file) if text[0] != "#")

    def take() -> tuple[int, str]:
        if found := next(lines, None):
            return found
        raise file.truncation_error(None, "it has fewer nodes or edges than it counts")

    def take_count(line: int, text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", text):
            raise file.error(line, f"{excerpt(text)} should be a number of nodes or edges")
        return int(text)

    _, _, (_, edge_type), (line, text) = (take() for _ in range(4))
    # Early versions of the format have no line for the direction.
    builder.directed = text != "-2"
    for number in range(take_count(*take()) if text in ("-1", "-2") else take_count(line, text)):
        line, text = take()
        label = text.removeprefix("|{").removesuffix("}|")
        builder.node_attributes.add(builder.add_node(str(number + 1), line), "label", label)
    name = "weight" if edge_type in ("short", "int", "long", "float", "double") else "label"
    for _ in range(take_count(*take())):
        line, text = take()
        if not (edge := _LEDA_EDGE.fullmatch(text)):
            raise file.error(line, f"{excerpt(text)} should be an edge such as 1 2 0 |{{}}|")
        builder.edge_attributes.add(builder.add_edge(edge[1], edge[2], line), name, edge[3])
    if extra := next(lines, None):
        raise file.error(extra[0], "there are more edges than the file counts")
    return builder.build(options)


def read_gmt(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read gene sets as hyperedges. A line has a name, a description and the members."""
    builder = GraphBuilder(file.name)
    for line, text in filled_lines(file):
        if "\t" not in text and " " in text:
            raise file.error(line, "a set's name, description and members need tabs between them")
        builder.add_hyperedge([cell for cell in map(str.strip, text.split("\t")[2:]) if cell], line)
    return builder.build(options)
