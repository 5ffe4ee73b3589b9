"""Text attributes of nodes: splitting them into words, and finding those that hold names."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Indices, Texts

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
# What stands for a missing value in a numeric column, in lower case.
MISSING_TOKENS = frozenset({"", "-", "?", "na", "n/a", "nan", "none", "null"})


def tokenize(text: str | None) -> list[str]:
    """Split a text into words, without regard to case.

    >>> tokenize("Max-margin DeepWalk, 2016")
    ['max', 'margin', 'deepwalk', '2016']
    """
    return _WORD.findall(text.casefold()) if text else []


# Headers of attributes that hold names, the best first.
_NAME_HEADERS = [
    re.compile(pattern)
    for pattern in (
        r"^((full|display|screen|user|node)[ _-]?)?name$|^(姓名|名称|名字|名稱)$",
        r"^(title|label|caption|symbol|标题|標題)$",
        r"(name|title|alias|symbol)s?$|名$",
    )
]
_SAMPLE_SIZE = 500
_MAX_NAME_LENGTH = 120
_cache: WeakKeyDictionary[Nodes, tuple[list[str], list[str]]] = WeakKeyDictionary()


def display_name(nodes: Nodes, node: int) -> str:
    """Return a node's name from an attribute such as `name` or `title`, or else its id."""
    names = (nodes.attributes[name][node] for name in display_attributes(nodes))
    return str(next(filter(None, names), nodes.ids[node]))


def spoken_name(nodes: Nodes, node: int) -> str:
    """Return the `display_name`, with the type before a bare number, as in "user 515"."""
    name = display_name(nodes, node)
    return f"{nodes.type_of(node)} {name}" if nodes.types and name.isdecimal() else name


def display_names(nodes: Nodes, rows: Indices) -> Texts | None:
    """Return the `display_name` of each of the `rows`, or None if no attribute holds names."""
    names = None
    for attribute in reversed(_find_name_attributes(nodes)[0]):
        values = nodes.attributes[attribute][rows]
        names = np.where(values.astype(bool), values, nodes.ids[rows] if names is None else names)
    return names


def display_attributes(nodes: Nodes) -> list[str]:
    """Return the attributes that `display_name` takes a name from, the best first."""
    return _find_name_attributes(nodes)[0]


def name_attributes(nodes: Nodes) -> list[str]:
    """Return the attributes worth searching: names, and other short texts that seldom repeat."""
    headed, others = _find_name_attributes(nodes)
    return [*headed, *others]


def _find_name_attributes(nodes: Nodes) -> tuple[list[str], list[str]]:
    """Return the attributes that can stand for a node, and those that are only searched."""
    if nodes not in _cache:
        classes = nodes.labels and nodes.labels.attribute
        free = {name: values for name, values in nodes.attributes.items() if name != classes}
        headed = [name for header in _NAME_HEADERS for name in free if header.search(name.lower())]
        distinct = [name for name, values in free.items() if _looks_like_names(values)]
        # A column such as "department name" is searched, but is no name for one node.
        is_name = _NAME_HEADERS[0].search
        shown = [name for name in headed if name in distinct or is_name(name.lower())]
        others = [name for name in dict.fromkeys([*headed, *distinct]) if name not in shown]
        _cache[nodes] = list(dict.fromkeys(shown)), others
    return _cache[nodes]


def _looks_like_names(values: Texts) -> bool:
    given = list(filter(None, values[:: len(values) // _SAMPLE_SIZE + 1].tolist()))
    distinct = set(given)
    if 2 * len(distinct) <= len(given):
        return False
    short = (text for text in distinct if len(text) <= _MAX_NAME_LENGTH)
    n_names = sum(any(map(str.isalpha, text)) for text in short)
    return 2 * n_names > len(distinct)
