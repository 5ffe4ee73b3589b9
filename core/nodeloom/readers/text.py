"""A file's text, or a refusal that says why it is no table."""

import io
import re
from functools import partial
from pathlib import Path

import chardet

from nodeloom.errors import ReadError

MOST_BYTES = 2**31

# Several of these would pass for an edge list, and give the wrong network.
_OTHER_NAMES = {
    r"\.adjlist$": "an adjacency list",
    r"\.sif$": "a SIF file",
    r"\.hgr$|^hyperedges-|-(nverts|simplices)\.": "a list of hyperedges",
}
_OTHER_CONTENTS = {
    r"\A\s*<(\?xml|!--|!doctype|graphml|gexf|html)": "an XML file, such as GraphML or GEXF",
    r"\A\s*[\[{]\s*[\[{\"]": "a JSON file",
    r"\A%%MatrixMarket": "a Matrix Market file",
    r"^\s*\*vertices\s+\d": "a Pajek file",
    r"^\s*graph\s*\[": "a GML file",
    r"^\s*(strict\s+)?(di)?graph\b[^\n]*\{": "a Graphviz file",
}
_CURE = "Nodeloom opens edge lists: save it as CSV or text, with one edge a row."


def read_text(path: Path) -> str:
    """Return the text of a file in any encoding, with every line end as a line feed."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ReadError(f"{path.name} is over the limit of 2 GiB. Split it into several files.")
        data = path.read_bytes()
    except OSError as error:
        raise ReadError(
            f"{path} cannot be opened: {error.strerror}. Name an edge list that you may read."
        ) from None

    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise ReadError(f"{path.name} is not text; it may be a workbook or an archive. {_CURE}")
    try:
        # In pieces, between which another thread may have the GIL.
        text = "".join(
            iter(partial(io.TextIOWrapper(io.BytesIO(data), encoding).read, 1 << 22), "")
        )
    except UnicodeError:
        raise ReadError(f"{path.name} has damaged or mixed encodings. Save it as UTF-8.") from None

    for subject, signs in ((path.name, _OTHER_NAMES), (text[:4096], _OTHER_CONTENTS)):
        for sign, what in signs.items():
            if re.search(sign, subject, re.IGNORECASE | re.MULTILINE):
                raise ReadError(f"{path.name} is {what}. {_CURE}")
    return text
