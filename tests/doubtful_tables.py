"""Invented tables whose meaning the reader must ask about."""

import random

_random = random.Random(0)
# 300 pairs of 20 users and 50 items, and 300 of 30 friends.
RATINGS = _random.sample([(user, item) for user in range(1, 21) for item in range(1, 51)], 300)
FRIENDS = _random.sample([(a, b) for a in range(30) for b in range(a)], 300)


def rows(items, header=""):
    return "\n".join([*[header] * bool(header), *(",".join(map(str, row)) for row in items)])


def one(items, header=""):
    return {"t.csv": rows(items, header)}


# The files, a part of the question, and the kind, nodes and edges of the likeliest reading.
DOUBTFUL = {
    "two ranges": (one(RATINGS), "own range of numbers", ("typed", 70, 300)),
    "two words for people": (one(RATINGS[:9], "student,teacher"), "in common", ("typed", 18, 9)),
    "unknown header": (
        one(["ab", "bc", "ca", "ad", "db"], "Von wem,Für wen"),
        "may be a header",
        ("plain", 4, 5),
    ),
    "three kinds": (
        one(((u, i, (u * i + u // 2) % 7) for u, i in RATINGS), "user,movie,tag"),
        "which columns",
        ("typed", 70, 300),
    ),
    "a third kind": (
        one(((u % 5, i % 5, (u + 20 * i) // 5) for u, i in RATINGS), "user,place,deed"),
        "a third kind",
        ("hyper", 10 + len({(u + 20 * i) // 5 for u, i in RATINGS}), 300),
    ),
    "numbered triples": (
        one((a + 100, (a + b) % 3, b + 100) for a, b in FRIENDS),
        "share their values",
        ("typed", 30, 300),
    ),
    "layer first": (
        one((at % 2, a + 100, b + 100) for at, (a, b) in enumerate(FRIENDS)),
        "share their values",
        ("typed", 30, 300),
    ),
    "lists": (
        one(
            ((f"T{a}{b}", f"p{a}; p{b}; p{a + 30}", f"J{a % 3}") for a, b in FRIENDS[:9]),
            "Title,Authors,Journal",
        ),
        "list",
        ("hyper", len({n for a, b in FRIENDS[:9] for n in (a, b, a + 30)}), 9),
    ),
    "fractions": (
        one(((f"n{n}", n / 8 + 0.01, n / 3, 1.5) for n in range(9)), "name,P,Q,R"),
        "holds numbers such as",
        ("typed", 12, 26),
    ),
    "node table": (
        one((f"n{n}", f"c{n % 3}") for n in range(30)),
        "has its own",
        ("plain", 33, 30),
    ),
    "node table of either type": (
        {
            "r.csv": rows(RATINGS, "user,item"),
            "more.csv": rows(((n, "x") for n in range(1, 16)), "id,note"),
        },
        "which type of node",
        ("typed", 70, 300),
    ),
    "node table that joins little": (
        {
            "f.csv": rows(FRIENDS, "from,to"),
            "nodes.csv": rows(((n, "x") for n in range(29, 99)), "id,note"),
        },
        "only 1 of its ids",
        ("plain", 30, 300),
    ),
}
