"""What the name of a column says about its contents."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

Role: TypeAlias = Literal[
    "source",
    "target",
    "weight",
    "relation",
    "direction",
    "source_type",
    "target_type",
    "id",
    "label",
]

_NODE = r"(node|vertex)"
_SOURCE = r"(source|src|from|origin|start|head|subject|sender|citing)"
_TARGET = r"(target|tgt|trg|dst|dest|destination|to|end|tail|object|receiver|recipient|cited)"
_THING = (
    r"(node|vertex|id|name|user|item|gene|protein|drug|person|author|paper|page|actor|movie|product"
    r"|customer|word|term|tag|hashtag|character|member|friend|follower|followee|parent|child|city"
    r"|airport|station|country|company|employee|manager|team|player|entity|disease|account)"
)

# Each role's patterns, the surest first.
_PATTERNS: dict[Role, tuple[str, ...]] = {
    "source": (
        rf"{_NODE}?{_SOURCE}{_NODE}?(id|name)?",
        rf"{_SOURCE}{_THING}(id)?",
        rf"{_THING}(id)?[1a](id)?|u",
    ),
    "target": (
        rf"{_NODE}?{_TARGET}{_NODE}?(id|name)?",
        rf"{_TARGET}{_THING}(id)?",
        rf"{_THING}(id)?[2b](id)?|v",
    ),
    "weight": (
        r"(edge|link)?weights?|w|wt",
        r"(combined)?score|value|strength|count|rating|freq(uency)?",
    ),
    "relation": (r"relation(ship)?(type)?|predicate|edgetype",),
    "direction": (r"type|direction",),
    "source_type": (rf"{_SOURCE}type",),
    "target_type": (rf"{_TARGET}type",),
    "id": (rf"{_NODE}?id|{_NODE}s?", rf"({_NODE}?name|key)|{_THING}id"),
    "label": (r"class(es)?|category|group|community|cluster", r"labels?"),
}


def _plain(name: str | None) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"\(.*\)", "", name or "")).lower()


def columns_for(role: Role, names: Sequence[str | None]) -> list[int]:
    """Return the columns whose names suit `role`, the surest first.

    >>> columns_for("weight", ["From", "To", "Score", "Edge Weight"])
    [3, 2]
    """
    plain = [_plain(name) for name in names]
    return [
        column
        for pattern in _PATTERNS[role]
        for column, name in enumerate(plain)
        if re.fullmatch(pattern, name)
    ]


def column_for(role: Role, names: Sequence[str | None]) -> int | None:
    """Return the column whose name suits `role` best, if any does."""
    return next(iter(columns_for(role, names)), None)


def names_both_ends(names: Sequence[str | None]) -> bool:
    return column_for("source", names) is not None and column_for("target", names) is not None


def sounds_like_header(names: Sequence[str | None]) -> bool:
    """Say whether a row reads as column names: both ends of an edge, or two telling words."""
    words = "|".join([*_PATTERNS["id"], *_PATTERNS["label"], rf"{_THING}s?(id|name)?"])
    return names_both_ends(names) or sum(bool(re.fullmatch(words, _plain(n))) for n in names) > 1
