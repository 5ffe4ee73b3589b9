"""Recognising a format by a file's first lines, or by its suffix where those cannot tell.

No signature may fit an edge list, so one that is a common word needs the syntax that follows it.
"""

import re
from collections.abc import Callable
from itertools import islice
from typing import TypeAlias

from nodeloom.readers.inputs import InputFile

Recognise: TypeAlias = Callable[[InputFile], object]

# Not every `<` starts XML: a table of triples may have names in angle brackets as its cells.
XML = r"(?i)<(\?xml|!--|!doctype|(\w+:)?(graphml|gexf|html)[\s>]|[\w:]+\s+[\w:.-]+\s*=\s*[\"'])"
_RESOURCE = r"(?:<[^<>\n]*+>|_:[^\s<]++)"
_LITERAL = r'"(?:[^"\\\n]|\\.)*+"(?:@[\w-]++|\^\^<[^<>\n]*+>)?'
_STATEMENT = rf"{_RESOURCE}[ \t]*<[^<>\n]*+>[ \t]*(?:{_RESOURCE}|{_LITERAL})"
N_QUADS = rf"(?:{_STATEMENT}[ \t]*\.\s+)*+{_STATEMENT}[ \t]*{_RESOURCE}[ \t]*\.(?!\S)"
_TURTLE = rf"(?i:@?(prefix\s+[\w.-]*:|base)\s*<\w+:|@prefix\s+[\w.-]*:)|{_STATEMENT}\s*[.;](?!\S)"
_JSON = r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\{\s*\}\s*\Z'
_JSON_LINES = r'\{[ \t]*".*\}[ \t]*\n\s*\{'
# networkx ends a row with a dictionary, which may follow a node that is called graph.
_DOT = (
    r"(?i)(?:\s++|(?s:/\*.*?\*/)|(?://|#).*+)*+(strict\s+)?(di)?graph"
    r"""(\s+[^\s{",]+|\s*"[^"]*")?\s*\{(?!['"]\w+['"]: |\}\s+\w)"""
)
_COUNTS = r"[0-9]{1,12}\s+[0-9]{1,12}(\s+[01]{1,3}(\s+[0-9]{1,3})?)?"


def head(file: InputFile) -> str:
    return file.head.replace("\xa0", " ").lstrip("\ufeff \t\n")


def body(file: InputFile) -> str:
    """Return the start of the text, past any comments and Markdown fences."""
    return re.sub(r"\A((//|#|```).*\n\s*)++", "", head(file))


def named(*suffixes: str, start: str | tuple[str, ...] = "") -> Recognise:
    """Recognise a text that has one of `suffixes`, and begins with `start`."""
    return lambda file: file.suffix in suffixes and head(file) and head(file).startswith(start)


def text(pattern: str, *suffixes: str, start: str = "") -> Recognise:
    """Recognise a text whose head matches `pattern`, or else by its suffix and `start`."""
    return lambda file: re.match(pattern, head(file)) or named(*suffixes, start=start)(file)


def binary(pattern: bytes, *suffixes: str) -> Recognise:
    """Recognise data whose first bytes match `pattern`, or that is no text and has a suffix."""
    return lambda file: (
        re.match(pattern, file.data[:1024], re.DOTALL)
        or (file.suffix in suffixes and file.encoding is None)
    )


def xml(root: str) -> Recognise:
    """Recognise XML whose root element, past any prefix, matches `root`."""
    prologue = r"(?s)(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+"
    return lambda file: (
        re.match(XML, head(file)) and re.match(rf"{prologue}<(\w+:)?({root})[\s>]", head(file))
    )


def is_npz(file: InputFile) -> bool:
    return file.data[:4] == b"PK\x03\x04" and (file.suffix == "npz" or b".npy" in file.data[30:300])


def is_json_lines(file: InputFile) -> object:
    start = body(file)
    return re.match(_JSON_LINES, start) or (start[:1] == "{" and file.suffix in ("jsonl", "ndjson"))


def is_json(file: InputFile) -> object:
    return re.match(_JSON, body(file)) or named("json", "hif", "cyjs", start=("{", "["))(file)


def is_dot(file: InputFile) -> object:
    return re.match(_DOT, head(file)) or re.match(_DOT, body(file)) or named("dot", "gv")(file)


def is_rdf(file: InputFile) -> object:
    start = body(file)
    if re.match(XML, start):
        return xml("RDF")(file)
    if re.match(_JSON, start) and not re.match(_JSON_LINES, start):
        is_linked_data = re.match(r'[\[\s]*\{\s*"@(context|graph|id)"', start)
        # Node-link JSON may have a context too.
        return (is_linked_data and not re.search('"(links|edges)"', start)) or named("jsonld")(file)
    has_suffix = file.suffix in ("ttl", "trig", "nt", "nq", "n3") and re.search(
        r"\.\s*\n|@prefix", start
    )
    return (
        re.match(_TURTLE, start)
        or (start[:1] in "<_" and re.match(N_QUADS, start[:5000]))
        or has_suffix
    )


def _rows(file: InputFile, comment: str = "%") -> list[list[str]]:
    """Split the first lines that are neither blank nor comments. The head may end in mid-line."""
    start = head(file) if len(head(file)) < 1 << 13 else head(file).rpartition("\n")[0]
    lines = re.finditer(rf"(?m)^[ \t]*[^{comment}\s].*", start)
    return [line[0].split() for line in islice(lines, 2000)]


def _below_counts(file: InputFile) -> tuple[list[int], set[int]]:
    """Return the first line's counts, if it has such, and the widths of the rows below it."""
    first = re.search(r"(?m)^[ \t]*[^%\s].*", head(file))
    if not (first and re.fullmatch(_COUNTS, first[0].strip())):
        return [], set()
    return list(map(int, first[0].split())), {len(row) for row in _rows(file)[1:]}


def is_metis(file: InputFile) -> object:
    """Edge lists are called .graph too, but their rows are not ragged."""
    if file.suffix != "graph":
        return named("metis", "chaco")(file)
    widths = _below_counts(file)[1]
    return len(widths) > 1 and widths - {2, 3}


def may_be_metis(file: InputFile) -> bool:
    """Look for a count of nodes that is about the number of lines, above rows of another width."""
    counts, widths = _below_counts(file)
    if not counts or (widths == {len(counts)} and file.suffix != "graph"):
        return False
    n_lines = max(file.data.count(b"\n"), file.data.count(b"\r")) - file.data.count(b"%")
    return abs(n_lines - counts[0]) < 100


def may_be_hmetis(file: InputFile) -> bool:
    """Look for a line of counts above rows of numbers that are too ragged for an edge list."""
    counts, widths = _below_counts(file)
    return len(widths) > 1 and bool(widths - {2, 3}) and counts[0] * 2 < len(file.data)


def is_lgl(file: InputFile) -> bool:
    """LGL's lines `# NODE` look like comments, but most of those nodes are neighbours too."""
    if not re.match(r"# ?\S+[ \t]*\n", head(file)):
        return False
    if file.suffix == "lgl":
        return True
    rows = _rows(file, comment="\n")
    opened = {row[-1].lstrip("#") for row in rows if row[0][0] == "#"}
    listed = [row for row in rows if row[0][0] != "#"]
    if len(opened) < 3 or max(map(len, rows)) > 2:
        return False
    if all(len(row) == 2 and row[0].isdecimal() and row[1].isdecimal() for row in listed):
        return False
    has_weights = all(re.fullmatch(r"[-+.\deE]+", row[1]) for row in listed if row[1:])
    return has_weights and 2 * len(opened & {row[0] for row in listed}) >= len(opened) - 1


def is_tgf(file: InputFile) -> bool:
    """By content: distinct ids with labels that are no ids, `#`, and edges among the ids."""
    if file.suffix == "tgf" or "\n#\n" not in head(file):
        return bool(named("tgf")(file))
    rows = _rows(file, comment="\n")
    stop = rows.index(["#"]) if ["#"] in rows else 0
    ids, ends = (
        {row[0] for row in rows[:stop]},
        {end for row in rows[stop + 1 :] for end in row[:2]},
    )
    labels = {word for row in rows[:stop] for word in row[1:]}
    return (
        len(ids) == stop
        and len(ends) > 1
        and ends <= ids
        and not any(map(str.isdecimal, labels))
        and labels.isdisjoint(ids)
    )
