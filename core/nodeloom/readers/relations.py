"""Several edge lists: parts of one table, or one file a relation."""

import re
from collections.abc import Sequence

from nodeloom.readers.roles import end_type
from nodeloom.readers.table import Table

# Words that tell parts of one table apart, or that say nothing.
_PART_WORDS = (
    r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|part|chunk|shard|split|copy|more|new|old|extra"
    r"|other|added|one|two|three|first|second|edges?|edgelist|links?|list|data|network|graph|sheet"
    r"|out|[a-z]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|tember"
    r"|ober|ember)?"
)
_NODE_WORDS = r"nodes?|vertices|labels?|class(es)?|attributes|names?|features?|ids?"


def telling_words(table: Table) -> tuple[str, ...]:
    """Return the words of a table's name, without those such as train, test, part and edges."""
    return tuple(word for word in table.words if not re.fullmatch(_PART_WORDS, word))


def relation_names(tables: Sequence[Table]) -> list[str] | None:
    """Name a relation after each table, unless they are all parts of one."""
    words = [telling_words(table) for table in tables]
    if len(set(filter(None, words))) < 2:
        return None
    # hin_friends and hin_follows give friends and follows, but user_item keeps both its words.
    shared = set.intersection(*map(set, words)) if not types_in_names(tables) else set()
    return [
        "_".join([word for word in own if word not in shared] or own or table.words) or table.source
        for table, own in zip(tables, words, strict=True)
    ]


def types_in_names(tables: Sequence[Table], told: bool = False) -> list[tuple[str, ...]] | None:
    """Read names such as user_item and item_brand as the types of each table's ends.

    Unless `told` that there are types, a word must stand first in one name and last in one, which
    twitter_follows and twitter_replies do not.
    """
    pairs = [telling_words(table) for table in tables]
    if len(set(pairs)) < 2 or any(len(pair) != 2 for pair in pairs):
        return None
    if any(re.fullmatch(_NODE_WORDS, word) for pair in pairs for word in pair):
        return None
    firsts, lasts = map(set, zip(*pairs, strict=True))
    return pairs if told or firsts & lasts else None


def end_types(tables: Sequence[Table], told: bool) -> list[tuple[str, ...]] | None:
    """Return the types of each table's ends, if their headers or their names give them all."""
    if any(len(table.ends) != 2 for table in tables) or len(tables) < 2:
        return None
    if all(table.header for table in tables):
        pairs = [[end_type(table.name(column)) for column in table.ends] for table in tables]
        # In user,friend the second column is of the first one's type.
        named = [(one or other or "", other or one or "") for one, other in pairs]
        if len(set(named)) > 1 and all(map(all, named)):
            return list(named)
    return types_in_names(tables, told)
