"""Walking through XML without building a tree, expanding an entity or fetching anything."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeAlias
from xml.parsers import expat

from nodeloom.readers.file import File
from nodeloom.readers.formats.faults import NoGraphError, cut_short, fault, too_deep
from nodeloom.readers.formats.records import Records
from nodeloom.readers.limits import MOST_NESTING
from nodeloom.wording import excerpt

Tag: TypeAlias = dict[str, str]
# Called at an element's end with its own text, which leaves out that of its children.
Closer: TypeAlias = Callable[[str], None]
# Called at an element's start with its XML attributes and its line.
Opener: TypeAlias = Callable[[Tag, int], Closer | None]

_CHUNK = 1 << 20


class Dialect(Protocol):
    """`openers` are listed by the lower-case name of an element, without its namespace."""

    records: Records
    openers: Mapping[str, Opener]


def walk(file: File, dialects: Mapping[str, Callable[[str], Dialect]]) -> Records:
    """Read the file in the dialect that its root element names."""
    # Namespaces stay unparsed: writers spell them in many ways, or forget to declare them.
    parser = expat.ParserCreate()
    parser.buffer_text = True
    dialect: Dialect | None = None
    openers: dict[str, Opener | None] = {}
    # For each open element, its closer and where its text starts in `texts`.
    closers: list[tuple[Closer | None, int]] = []
    texts: list[str] = []
    n_blank = 0

    def start(name: str, tag: Tag) -> None:
        nonlocal dialect
        line = parser.CurrentLineNumber + n_blank
        if name not in openers:
            local = name.rpartition(":")[2].lower()
            if dialect is None and local not in dialects:
                raise NoGraphError(
                    f"{file.name} is XML with the root {excerpt(name)}, not GraphML or GEXF. "
                    "Export the network as one of those, or as CSV."
                )
            dialect = dialect or dialects[local](file.name)
            openers[name] = dialect.openers.get(local)
        if len(closers) == MOST_NESTING:
            raise too_deep(file.name, line)
        opener = openers[name]
        closers.append((opener(tag, line) if opener else None, len(texts)))

    def end(_: str) -> None:
        closer, first = closers.pop()
        if closer:
            closer("".join(texts[first:]))
        del texts[first:]

    def refuse_definition(*_: object) -> None:
        cause = "the file has entities or defaults of its own, which Nodeloom does not expand"
        cure = "Write their values out, and remove the DOCTYPE."
        raise fault(file.name, parser.CurrentLineNumber + n_blank, cause, cure)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = texts.append
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_definition
    parser.AttlistDeclHandler = refuse_definition
    done, all_read = 0.0, False
    try:
        for piece, share in file.pieces():
            if not done:
                # XML allows no blank line before its declaration, but pasted files have some.
                n_blank = piece.count("\n", 0, max(piece.find("<"), 0))
                piece = piece.lstrip("\ufeff \t\n")
            for offset in range(0, len(piece), _CHUNK):
                file.report(done + (share - done) * offset / len(piece))
                parser.Parse(piece[offset : offset + _CHUNK])
            done = share
        all_read = True
        parser.Parse("", True)
    except expat.ExpatError as error:
        line, cause = error.lineno + n_blank, expat.ErrorString(error.code)
        if all_read:
            raise cut_short(file.name, line, "an element is still open") from None
        raise fault(file.name, line, f"the XML is broken: {cause}") from None
    assert dialect, "expat refuses a document without an element"
    return dialect.records
