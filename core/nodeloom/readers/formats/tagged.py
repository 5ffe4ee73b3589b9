"""Tagged records: OBO ontologies, and bibliographies from Web of Science, PubMed or RIS."""

import re

from nodeloom.readers.checks import NoGraphError
from nodeloom.readers.formats.builder import GraphBuilder
from nodeloom.readers.formats.sections import filled_lines
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork

_Stanza = list[tuple[int, str, str]]

# What may follow an OBO value: qualifiers in braces, and a comment.
_OBO_TRAILER = re.compile(r"(?<=\s)(\{[\w:]+=.*|!.*)")
# `AU Ash, A` in Web of Science, and `AU  - Ash, A` in the others. An indented line continues a tag.
_TAGGED = re.compile(r"([A-Z][A-Z0-9]{1,3}+)(?: *- ?| |$)(.*)")


def read_obo(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read terms as nodes, with an edge from each to its parents and to its other relations."""
    builder, kind = GraphBuilder(file.name), ""
    builder.directed = True
    stanza: _Stanza = []
    for line, text in filled_lines(file):
        if text[0] == "[":
            _add_term(builder, stanza)
            kind, stanza = text.partition("]")[0][1:], []
        elif kind in ("Term", "Instance"):
            tag, _, value = text.partition(":")
            stanza.append((line, tag, _OBO_TRAILER.sub("", value).strip()))
    _add_term(builder, stanza)
    return builder.build(options)


def _add_term(builder: GraphBuilder, stanza: _Stanza) -> None:
    if not stanza:
        return
    values = {tag: value for _, tag, value in stanza}
    if values.get("is_obsolete") == "true":
        builder.note_item("obsolete-terms", "obsolete term", "skipped", stanza[0][0])
        return
    row = builder.add_node(values.get("id"), stanza[0][0])
    builder.node_attributes.update(row, {tag: values.get(tag) for tag in ("name", "namespace")})
    # An assertion may be repeated with another source among its qualifiers.
    for (tag, value), line in {(tag, value): line for line, tag, value in stanza}.items():
        if tag in ("is_a", "instance_of", "part_of", "relationship"):
            words = value.split() if tag == "relationship" else [tag, *value.split()]
            relation, target, *_ = *words, None, None
            edge = builder.add_edge(values["id"], target, line)
            builder.edge_attributes.add(edge, "relation", relation)


def read_bibliography(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read each record as a hyperedge of its authors."""
    # A record of PubMed has a PT and no end; one of Web of Science starts with PT.
    start = re.search(r"(?m)^\W*(PMID-|TY\s\s-|PT\s)", file.head)
    first_tag = start[1].strip("-").strip() if start else "PT"
    builder, tag, is_open, n_authors = GraphBuilder(file.name), "", False, 0
    authors: list[str] = []
    for line, text in filled_lines(file, keep_indent=True):
        text = text.replace("\xa0", " ")
        if found := _TAGGED.match(text):
            tag, text = found.groups()
            is_open = tag == first_tag or (is_open and tag != "ER")
        elif first_tag != "PT":  # Only Web of Science lists more authors on indented lines.
            continue
        if found and tag == first_tag:
            builder.add_hyperedge(authors := [], line)
        elif tag in ("AU", "A1") and text.strip() not in ("", "[Anonymous]"):
            authors.append(text.strip())
            n_authors += 1
    if is_open and first_tag != "PMID":
        raise file.truncation_error(None, "its last record has no line ER")
    if not n_authors:
        raise NoGraphError(f"{file.name} is a bibliography without authors. Export it with them.")
    text = "each record is read as a hyperedge of its authors, and equal names as one author"
    builder.source.add_note("co-authors", text)
    return builder.build(options)
