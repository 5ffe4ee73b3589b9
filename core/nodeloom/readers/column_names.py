"""Guessing a column's role from its name."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

from nodeloom.readers.checks import MAX_COLUMNS

Names: TypeAlias = Sequence[str | None]
EdgeRole: TypeAlias = Literal["weight", "relation", "direction", "source_type", "target_type"]
NodeRole: TypeAlias = Literal["type", "id", "label", "grouping", "text", "measure"]
Role: TypeAlias = Literal[EdgeRole, NodeRole, "time"]

_NODE = r"(node|vertex)"
_PERSON = (
    r"user|person|author|actor|customer|member|friend|employee|manager|player|student|teacher"
    r"|director|patient|doctor|reviewer|buyer|seller|visitor|client|character|account"
)
_THING = (
    r"item|gene|protein|drug|paper|page|movie|film|product|word|term|tag|hashtag|city|airport"
    r"|station|country|company|team|entity|disease|business|book|song|track|artist|album|venue"
    r"|course|conference|conf|journal|topic|keyword|game|event|place|location|brand|genre|article"
    r"|recipe|ingredient|plant|pollinator|host|parasite|compound|pathway|skill|project|repo"
)
_ENTITY = rf"(node|vertex|id|name|interactor|symbol|{_PERSON}|{_THING})"
# These say how a node relates to the other end, and so are of its kind.
_RELATIONAL = (
    r"friend|neighbou?r|follow(er|ee|ed|ing|s)?|contact|partner|parent|child|manager|boss|reference"
    r"|ref|cit(ed|ing|ation)|co\w+or|similar|related|other|trust(or|ee|ed)?|next|prev(ious)?"
    r"|ment(or|ee)|(ad|super)vis(or|er|ee)|predator"
)
_SOURCE = r"(source|src|from|origin)"
_TARGET = r"(target|tgt|trg|dst|dest|destination|to)"

# Pairs of names for an edge's source and target, the most reliable first.
_ENDS = (
    ("source|src", "target|tgt|trg|dst|dest|destination"),
    (_SOURCE, _TARGET),
    (
        "sender|caller|citing|follower|bait|parent|von|resource",
        "receiver|recipient|callee|cited|followee|prey|child|nach|consumer",
    ),
    ("head", "tail"),
    ("origen|origem|origine|quelle|источник", "destino|destination|cible|ziel|цель"),
    ("h", "t"),
)
# These may also name times, topics or values, so they count only if no other column names a node.
_WEAK_ENDS = (("subject", "object"), ("start", "end"), ("u", "v"), ("i", "j"))

_END_WORDS = "|".join(end for pair in (*_ENDS, *_WEAK_ENDS) for end in pair)
_END_NAME = re.compile(
    rf"(?P<entity>{_ENTITY}(id)?)|({_ENTITY}|v)(id)?(?P<mark>[12ab])(id)?"
    rf"|{_NODE}?(?P<end>{_END_WORDS})(?P<of>{_ENTITY})?(id|name)?"
)

# The words that mark the second of two columns, by those that mark the first, and any third.
_MARKS = {
    **{"0": "1", "1": "2", "a": "b", "x": "y", "i": "j", "u": "v", "one": "two", "first": "second"},
    **{"source": "target destination", "src": "dst dest tgt", "from": "to"},
    **dict.fromkeys(("start", "begin"), "end finish"),
    **{"origin": "destination dest", "left": "right", "home": "away", "head": "tail"},
    **{"winner": "loser", "sender": "receiver recipient", "caller": "callee", "citing": "cited"},
}
_THIRDS = {"0": "2", "1": "3", "a": "c", "x": "z", "i": "k", "u": "w", "first": "third"}

# Each role's patterns, the most reliable first.
_PATTERNS: dict[Role, tuple[str, ...]] = {
    "weight": (
        r"(edge|link)?weights?|w|wt",
        r"(combined)?score|value|strength|count|rating|stars|freq(uency)?|n|cnt|flow|similarity|play(s|count)"
        r"|volume|passengers|trips|gewicht|poids|peso|вес|权重",
    ),
    "relation": (
        r"relation(ship)?(type|name)?|predicate|(edge|link|rel)type|rel|r|interaction(type)?",
        r"(relation(ship)?|edge|link|tie|connection)(type|kind)|relaci[oó]n|rela[cç][aã]o|beziehung"
        r"|关系|отношение|layer(id)?",
    ),
    "time": (r"(date)?time(stamp)?|date|year",),
    "type": (r"(node)?type",),
    "direction": (r"direction|(is)?directed|type|tipo|typ",),
    "source_type": (rf"({_SOURCE}|head)type",),
    "target_type": (rf"({_TARGET}|tail)type",),
    "id": (rf"{_NODE}?id|{_NODE}(s|number|no|index)?", rf"{_NODE}?name|key|{_ENTITY}id"),
    "label": (r".*(class(es)?|category|group|community|cluster)(id)?", r"labels?"),
    # Categorical attributes, which may or may not be the class.
    "grouping": (
        r"(dep(artmen)?t|team|party|topic|genre|tag|subject|field|venue|club|school|country|city"
        r"|region|module|partition|family|role|type|kind)s?(id)?",
    ),
    # Free text about a single node, which is never a class.
    "text": (
        rf"({_ENTITY}|first|last|full|sur|nick|given|family|screen|display|real|file|short)?names?",
        r".*(text|description|abstract|summary|content|comment|caption|url|email|address)s?",
        r"desc|bio(graphy)?|body|notes?|words|tokens|link|uri|website|homepage|phone|doi|handle"
        r"|alias|symbol|headline|nom|nombre|nome|naam|titel|titre|t[ií]tulo|texte|texto"
        r"|beschreibung|descripci[oó]n|имя|название|名称|姓名|名字|名前|标题|이름",
    ),
    "measure": (
        r"([xyz]+|pos|position|weight|size|(in|out)?degree)\d*",
        r"age|height|length|price|amount|income|salary|population|followers|citations|views"
        r"|lat(itude)?|lon(gitude)?|lng|pagerank|popularity|.*(score|centrality)|(?!account).*count",
    ),
}


def columns_for(role: Role, names: Names) -> list[int]:
    """Return the columns whose names match `role`, the best match first.

    >>> columns_for("weight", ["From", "To", "Score", "Edge Weight"])
    [3, 2]
    """
    return [column for pattern in _PATTERNS[role] for column in _matching(pattern, names)]


def column_for(role: Role, names: Names) -> int | None:
    """Return the column whose name matches `role` best, if any."""
    return next(iter(columns_for(role, names)), None)


def has_role(role: Role, name: str) -> bool:
    """True if a column's name matches `role`."""
    return bool(columns_for(role, [name]))


def end_columns(names: Names) -> tuple[int, int] | None:
    """Return the source and target columns, if two names form such a pair.

    >>> end_columns(["subject", "to", "from"]), end_columns(["gene_a", "gene_b", "source"])
    ((2, 1), (0, 1))
    """
    # Each name is parsed once, as an end word with what follows it, or as a numbered entity.
    parts = [_END_NAME.fullmatch(_normalise(name or "")) for name in names[:MAX_COLUMNS]]
    has_entity = any(found and found["entity"] for found in parts)
    weak = [found["end"] if found and (found["of"] or not has_entity) else "" for found in parts]
    numbered = [found["mark"] if found else "" for found in parts]
    worded = [found["end"] if found else "" for found in parts]
    for pairs, words in ((_ENDS, worded), ((("1|a", "2|b"),), numbered), (_WEAK_ENDS, weak)):
        for source_pattern, target_pattern in pairs:
            sources, targets = (_matching(end, words) for end in (source_pattern, target_pattern))
            if sources and targets:
                return sources[0], targets[0]
    return None


def end_type(name: str) -> str | None:
    """Return the node type that a column's name suggests, or None for a generic name.

    >>> [end_type(name) for name in ("userId", "Gene 2", "to_airport", "source", "friend")]
    ['user', 'gene', 'airport', None, None]
    """
    generic = "ids?|idx|index|name|col(umn)?|var|unnamed|token|[a-z]"
    neutral = rf"{_END_WORDS}|{_NODE}|{_RELATIONAL}|{generic}"
    kept = [word for word in split_words(name) if not re.fullmatch(neutral, word)]
    return re.sub(rf"^{_ENTITY}id$", r"\1", "_".join(kept)) or None


def paired_columns(names: Names) -> list[tuple[int, int]]:
    """Return the columns whose names differ only as a first and a second, or a start and an end.

    >>> paired_columns(["id", "Symbol A", "Symbol B", "away_team", "home_team", "x1", "x2", "x3"])
    [(1, 2), (4, 3)]
    """
    split = (re.sub(r"([a-z])([A-Z])", r"\1 \2", name or "").lower() for name in names[:200])
    split = (
        re.sub(r"^(from|to|src|dst|source|target)(?=[a-z]{3})", r"\1 ", name) for name in split
    )
    columns = {tuple(re.findall(r"[^\W\d_]+|\d+", name)): at for at, name in enumerate(split)}
    pairs = []
    for words, source in columns.items():
        for at, word in enumerate(words):
            others = [
                (*words[:at], mark, *words[at + 1 :]) for mark in _MARKS.get(word, "").split()
            ]
            is_series = (*words[:at], _THIRDS.get(word), *words[at + 1 :]) in columns
            pairs += [(source, columns[o]) for o in others if o in columns and not is_series]
    return pairs


def entity_in(name: str) -> str | None:
    """Return the well-known kind of node that a name ends in or holds, in the singular.

    >>> entity_in("rated_movies"), entity_in("userid"), entity_in("rating")
    ('movie', 'user', None)
    """
    for word in split_words(name)[::-1]:
        if found := re.fullmatch(rf"({_PERSON}|{_THING})(s|es|id)?", word.replace("ties", "ty")):
            return found[1]
    return None


def singular(name: str) -> str:
    """Reduce a type's or a column's name to what it has in common with its other spellings."""
    return re.sub(r"(ies|y|ie|es|e|s)$", "", end_type(name) or name.lower())


def is_person(entity: str) -> bool:
    return re.fullmatch(_PERSON, entity) is not None


def is_id_name(name: str) -> bool:
    """True for a name such as `animeId` or `user`, which says that its column identifies things."""
    words = split_words(name)
    return bool(words) and (words[-1] == "id" or entity_in(words[-1]) is not None)


def split_words(name: str) -> list[str]:
    """Split a name in camel case or snake case into lower-case words, without digits."""
    return re.findall(r"[^\W\d_]+", re.sub("([a-z])([A-Z])", r"\1 \2", name).lower())


def numbered_stem(name: str) -> str | None:
    """Return `author` for `author2`."""
    found = re.fullmatch(rf"{_ENTITY}[\W_]*\d+", name.lower())
    return found[1] if found else None


def looks_like_header(names: Names) -> bool:
    """True if a row has a name such as source, target or id, or two other typical column names."""
    words = "|".join([*_PATTERNS["id"], *_PATTERNS["label"], rf"{_ENTITY}s?(id|name)?"])
    named_end = _matching(rf"source|target|id|{_ENTITY}id", names) or end_columns(names)
    return bool(named_end) or len(_matching(words, names)) > 1


def is_column_word(name: str) -> bool:
    """True for a word that names columns more often than nodes.

    >>> [is_column_word(name) for name in ("Boss", "friend 2", "age", "Ann", "x")]
    [True, True, True, False, False]
    """
    words = split_words(name)
    if not words or len(words[-1]) < 3:
        return False
    has_pattern = any(has_role(role, words[-1]) for role in _PATTERNS)
    return has_pattern or is_id_name(name) or end_type(words[-1]) is None


def _matching(pattern: str, names: Names) -> list[int]:
    fits = re.compile(pattern).fullmatch
    # Look at a bounded prefix, since the row may be a hyperedge with a million members.
    return [at for at, name in enumerate(names[:MAX_COLUMNS]) if fits(_normalise(name or ""))]


@lru_cache(MAX_COLUMNS)
def _normalise(name: str) -> str:
    """Drop punctuation, units in brackets and a data type after a colon, and fold the case."""
    data_type = r"(?i::(int|long|float|double|string|date|token|token_seq))$"
    return re.sub(rf"\(.*\)|{data_type}|[\W_]", "", name[:500]).lower()
