"""The words in an attribute's text."""

import re

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
# In lower case, what stands for a gap among numbers.
BLANKS = frozenset({"", "-", "?", "na", "n/a", "nan", "none", "null"})


def words(text: str | None) -> list[str]:
    """Split a text into words, without regard to case.

    >>> words("Max-margin DeepWalk, 2016")
    ['max', 'margin', 'deepwalk', '2016']
    """
    return _WORD.findall(text.casefold()) if text else []
