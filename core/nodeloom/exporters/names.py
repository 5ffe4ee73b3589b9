"""Replacing text that a format cannot hold safely, without making two names alike."""

from collections.abc import Callable, Iterable

import polars as pl


def replacements(
    columns: Iterable[pl.Series],
    unsafe: Callable[[pl.Series], pl.Series],
    mend: Callable[[str], str],
) -> dict[str, str]:
    """Map each `unsafe` text to a mended one that stands nowhere else in `columns`."""
    texts = pl.concat(list(columns)).drop_nulls()
    originals = texts.filter(unsafe(texts)).unique(maintain_order=True)
    if originals.is_empty():
        return {}
    taken, last_suffix, renamed = set(texts), dict[str, int](), {}
    for original in originals:
        name = stem = mend(original)
        while name in taken:
            last_suffix[stem] = last_suffix.get(stem, 1) + 1
            name = f"{stem}_{last_suffix[stem]}"
        taken.add(name)
        renamed[original] = name
    return renamed
