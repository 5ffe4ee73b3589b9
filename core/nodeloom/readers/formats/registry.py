"""The table of graph format readers, which other packages can extend through entry points."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import TypeAlias

from nodeloom.readers.checks import NoGraphError
from nodeloom.readers.formats import signatures
from nodeloom.readers.formats.refusals import BINARY_REFUSALS, TEXT_REFUSALS, Refusal
from nodeloom.readers.formats.signatures import Recognise, binary, named, text, xml
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.readers.tabular.cells import Cells
from nodeloom.utils.plugins import load_plugins

ReadFile: TypeAlias = Callable[[InputFile, ReadOptions], RawNetwork | Cells | None]

_GML = r'(?i)(?:\s++|#.*+|(?!graph\b)\w++[ \t]++(?:"[^"]*+"|[\d.]++))*+graph\s*\['
_MATRIX_MARKET = r"(?i)%+[ \t]*MatrixMarket"
_PAJEK = r"(?i)(?:.*+\n)*?[ \t]*\*[ \t]*vertices[ \t]+\d"
_CX = r'\[\s*\{\s*"(CXVersion|numberVerification|metaData"\s*:\s*\[|nodes"\s*:\s*\[\s*\{\s*"@id")'
_DIMACS = r"(?:[c%#].*+\n\s*+)*+p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+[ \t]*\n\s*+([acen]\s|-?\d+ -?\d|\Z)"
_DL = r"(?i)dl[\s,]+(n[rcm]?\s*=|format\s*=|(n[rcm]?|format|labels)\b(?s:.*?)\bdata\s*:)"
_VNA = r"(?i)\*\s*(node|tie)[ \t]+(data|properties)\b"
_OBO = r"format-version: ?\d\.\d|(?:[\w-]++: .*+\n|!.*+\n|\n)*+\[(Term|Typedef)\][ \t]*\n"
_BIBLIOGRAPHY = (
    r"FN .*\nVR \d|PT [A-Z]\n(AU|AF|TI) .*\n(?s:.*?)\nER\b|PMID- ?\d|(.*\n){0,10}TY  - \w"
)


@dataclass(frozen=True)
class Reader:
    """A graph file format. A plugin names one in the entry point group `nodeloom.readers`.

    `recognises` returns a true value for a file in this format. It sees every text file, so it
    should look only at the name and the first bytes. `read` may still return None, to have the
    file read as a table. A format that `resembles_table` is not tried if the user chose columns,
    a header or a layout.
    """

    name: str
    recognises: Recognise
    read: ReadFile
    resembles_table: bool = False


def read_format(file: InputFile, options: ReadOptions) -> RawNetwork | Cells | None:
    """Read a file with the first reader that recognises it. None means that it may be a table."""
    for reader in readers_for(file, options):
        parsed = reader.read(file, options)
        if parsed is not None or not reader.resembles_table:
            return parsed
    return None


def readers_for(file: InputFile, options: ReadOptions) -> Iterator[Reader]:
    """Yield the readers that recognise a file."""
    # Plugins come first, so that they can claim a dialect of JSON or XML, or a refused format.
    for reader in (*_plugins(), *READERS):
        if not (reader.resembles_table and options.needs_table) and reader.recognises(file):
            yield reader


@cache
def _plugins() -> tuple[Reader, ...]:
    return tuple(load_plugins("nodeloom.readers", Reader).values())


def _built_in(name: str, recognises: Recognise, function: str, tabular: bool = False) -> Reader:
    """Import a format's module on first use. Every table passes through here, and needs none."""
    path = f"{__package__}.{function}"
    return Reader(name, recognises, lambda *arguments: resolve_name(path)(*arguments), tabular)


def _refused(refusal: Refusal) -> Reader:
    def refuse(file: InputFile, _: ReadOptions) -> None:
        cause = f"{file.name} is in the {refusal.name} format, which Nodeloom does not read"
        raise NoGraphError(f"{cause}. {refusal.cure}")

    return Reader(refusal.name, refusal.recognises, refuse)


# The order matters. Binary formats come first, which spares them the detection of an encoding.
READERS = (
    _built_in("MATLAB", binary(rb"MATLAB \d\.\d MAT-file"), "matlab:read_matlab"),
    _built_in("scipy npz", signatures.is_npz, "matrix:read_npz"),
    *map(_refused, BINARY_REFUSALS),
    _built_in("RDF", signatures.is_rdf, "rdf:read_rdf"),
    *map(_refused, TEXT_REFUSALS),
    _built_in("XGMML", xml("graph"), "cytoscape:read_xgmml"),
    _built_in(
        "XML", text(signatures.XML, "xml", "graphml", "gexf", start="<"), "xml_formats:read_xml"
    ),
    _built_in("CX or CX2", text(_CX, "cx", "cx2", start="["), "cytoscape:read_cx"),
    _built_in("JSON Lines", signatures.is_json_lines, "json_formats:read_json_lines"),
    _built_in("Node-link JSON or HIF", signatures.is_json, "json_formats:read_json"),
    _built_in("Matrix Market", text(_MATRIX_MARKET), "matrix_market:read_matrix_market"),
    _built_in("Matrix Market by its sizes", named("mtx"), "matrix_market:try_without_banner", True),
    _built_in("GML", text(_GML, "gml"), "gml:read_gml"),
    _built_in("Pajek", text(_PAJEK, "net", "paj", start="*"), "pajek:read_pajek"),
    _built_in("DOT", signatures.is_dot, "dot:read_dot"),
    _built_in("UCINET DL", text(_DL), "ucinet:read_dl"),
    _built_in("GDF", text("(?i)(node|edge)def>"), "sections:read_gdf"),
    _built_in("VNA", text(_VNA), "sections:read_vna"),
    _built_in("LEDA", text(r"(#.*\n\s*)*+LEDA\.GRAPH"), "sections:read_leda"),
    _built_in("OBO", text(_OBO), "tagged:read_obo"),
    _built_in("Web of Science, PubMed or RIS", text(_BIBLIOGRAPHY), "tagged:read_bibliography"),
    _built_in("DIMACS", text(_DIMACS), "metis:read_dimacs", tabular=True),
    _built_in("GMT", named("gmt"), "sections:read_gmt", tabular=True),
    _built_in("TGF", signatures.is_tgf, "sections:read_tgf", tabular=True),
    _built_in("LGL", signatures.is_lgl, "sections:read_lgl", tabular=True),
    _built_in("hMETIS", named("hgr", "hmetis"), "hmetis:read_hmetis"),
    _built_in("METIS", signatures.is_metis, "metis:read_metis", tabular=True),
    _built_in("METIS by content", signatures.may_be_metis, "metis:try_metis", tabular=True),
    _built_in("hMETIS by content", signatures.may_be_hmetis, "hmetis:try_hmetis", tabular=True),
)
