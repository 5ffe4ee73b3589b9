"""Phrases shared by notes, errors and both front ends."""


def count(number: int, noun: str, plural: str = "") -> str:
    """Write a number with its noun.

    >>> count(1, "edge"), count(1200, "class", "classes")
    ('1 edge', '1,200 classes')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def compact(number: float) -> str:
    """Write a large number in three digits.

    >>> compact(950), compact(12_345_678), compact(999_999)
    ('950', '12.3 M', '1 M')
    """
    rounded = float(f"{number:.3g}")
    for size, suffix in ((1e9, " B"), (1e6, " M"), (1e3, " k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def excerpt(text: str) -> str:
    """Quote a user's text in a message, cut short if it is long."""
    return f'"{text}"' if len(text) <= 40 else f'"{text[:37]}..."'
