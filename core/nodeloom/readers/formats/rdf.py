"""RDF, parsed by pyoxigraph: Turtle, TriG, N-Triples, N-Quads, RDF/XML and JSON-LD.

Each statement is an edge from its subject to its object, with the predicate as its relation.
Nothing is fetched: pyoxigraph loads neither JSON-LD's remote contexts nor XML's external entities.
"""

import re
from itertools import accumulate, islice

import polars as pl
from pyoxigraph import RdfFormat, parse

from nodeloom.readers.checks import MAX_NESTING, NoGraphError
from nodeloom.readers.formats.json_values import parse_json
from nodeloom.readers.formats.signatures import N_QUADS, XML, body
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import EdgeRows, NodeRows, RawNetwork
from nodeloom.readers.tabular.values import chosen_weight
from nodeloom.utils.text import count

_BATCH = 20_000
# Relative IRIs need a base, which is taken off again.
_BASE = "nodeloom:/"
_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
_STATEMENT = r"(?s)^(?<end0><[^>]*>|\S+) <(?<relation>[^>]*)> (?<end1>.*)$"
# pyoxigraph gives a blank node without a label a random one of this form.
_UNLABELLED = r"^_:[0-9a-f]{24,32}$"


def read_rdf(file: InputFile, options: ReadOptions) -> RawNetwork:
    chosen_weight(file.name, [], options)
    text = file.text().lstrip("\ufeff")
    # RDF is a set of statements, so a repeat, even in another named graph, adds no weight.
    statements = _statements(file, text).unique(maintain_order=True)
    if statements.is_empty():
        raise NoGraphError(f"{file.name} is RDF without statements. Open a file that has some.")
    frame = statements.str.extract_groups(_STATEMENT).struct.unnest()
    frame = frame.with_columns(pl.col("end0", "end1").str.replace(r"^<([^<>]+)>$", "$1"))
    frame = frame.with_columns(pl.all().str.strip_prefix(_BASE).replace("", "<>"))
    if file.suffix not in ("nt", "nq"):
        frame = _number_blank_nodes(frame, file.name)
    if n_literals := frame["end1"].filter(frame["end1"].str.starts_with('"')).n_unique():
        file.add_note("literal-nodes", f"{count(n_literals, 'distinct literal')} read as nodes")
    links = EdgeRows(frame.with_columns(weight=1.0, one_way=True))
    return RawNetwork(file.name, links, _names(frame, file.name), tuple(file.notes))


def _statements(file: InputFile, text: str) -> pl.Series:
    """Return each statement as N-Triples would write it, without the final dot."""
    syntax = _syntax(file, text)
    if syntax == RdfFormat.RDF_XML:
        text = re.sub(r"\A\s*<\?xml[^>]*>", "", text)  # Its encoding no longer applies.
    batches, n_lines = [pl.Series(dtype=pl.String)], text.count("\n") + 1
    try:
        # Lenient parsing accepts IRIs with spaces and the like, which real dumps have.
        quads = parse(text, syntax, base_iri=_BASE, lenient=True)
        while batch := [str(quad.triple) for quad in islice(quads, _BATCH)]:
            batches.append(pl.Series(batch))
            file.report(0.9 * min(len(batches) * _BATCH / n_lines, 1))
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
        if "LoadDocumentCallback" in cause:
            cause = "its @context is in another file, which Nodeloom does not fetch"
            raise file.error(None, cause, "Convert it to Turtle or N-Triples.") from None
        raise file.error(error.lineno, f"the RDF is broken: {cause:.200}") from None
    return pl.concat(batches)


def _syntax(file: InputFile, text: str) -> RdfFormat:
    """Choose the parser, and refuse what would exhaust its stack or memory."""
    start = body(file)
    if re.match(r'[\[\s]*\{\s*"', start):
        parse_json(file, text)
        return RdfFormat.JSON_LD
    if re.match(XML, start):
        _check_xml(file, text)
        return RdfFormat.RDF_XML
    marks = re.findall(r"<<\(|\)>>", text) if "<<(" in text else []
    steps = (1 if mark == "<<(" else -1 for mark in marks)
    if marks and max(accumulate(steps)) > MAX_NESTING:
        raise file.nesting_error(None)
    if file.suffix == "n3":
        return RdfFormat.N3
    # TriG includes Turtle and N-Triples.
    return RdfFormat.N_QUADS if file.suffix == "nq" or re.match(N_QUADS, start) else RdfFormat.TRIG


def _check_xml(file: InputFile, text: str) -> None:
    """Allow the entities that abbreviate IRIs, but none that could expand without bound."""
    if re.search(r"""<!ENTITY(?!\s+[\w.-]+\s+(["'])[^"'&<>]{0,300}\1\s*>)""", text):
        cause = "the file has entities that are long, nested or external"
        raise file.error(None, cause, "Convert it to Turtle or N-Triples.")
    if not re.search(r"(?:RDF|Description)\s*>(?:\s|<!--.*?-->)*\Z", text[-5000:], re.DOTALL):
        raise file.truncation_error(None, "an element is still open")


def _number_blank_nodes(frame: pl.DataFrame, source: str) -> pl.DataFrame:
    """Replace random labels by ones that are the same at each reading, and unique to the file."""
    ends = pl.concat([frame["end0"], frame["end1"]])
    blank = ends.filter(ends.str.contains(_UNLABELLED)).unique(maintain_order=True)
    labels = [f"_:{source}#{number}" for number in range(1, len(blank) + 1)]
    return frame.with_columns(pl.col("end0", "end1").replace(blank, labels)) if labels else frame


def _names(frame: pl.DataFrame, source: str) -> NodeRows | None:
    """Name each resource by its first `rdfs:label`."""
    labels = frame.filter(relation=_LABEL).unique("end0", keep="first", maintain_order=True)
    names = labels.select(name=pl.col("end1").str.extract(r'^"(.*)"').str.replace_all(r'\\"', '"'))
    return NodeRows(source, labels["end0"], names) if len(labels) else None
