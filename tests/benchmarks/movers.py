"""How many of the people who changed teams in a generated company are listed as moving most.

python tests/benchmarks/movers.py [MODEL...]
"""

import sys

import polars as pl

import nodeloom
from nodeloom_resources.teams import company

SEEDS = range(101, 106)
CASES = {"12 messages, 20% noise": {}, "6 messages, 30% noise": {"n_messages": 6, "noise": 0.3}}


def measure(model, **case):
    """Return the fractions of movers that are listed, and also with the right quarter and team."""
    hits = []
    for seed in SEEDS:
        planted = company(seed, **case)
        project = nodeloom.Project(nodeloom.read(planted.messages, planted.people))
        periods = project.train_periods(model, "quarter", maps=False)
        found = planted.changes.join(periods.movers(len(planted.changes)), "id", "left")
        quarter = pl.col("period").replace_strict(periods.titles, range(8), default=None)
        hits.append(
            found.select(
                listed=pl.col("moved").is_not_null(),
                quarter=quarter.eq_missing(pl.col("quarter")),
                team=pl.col("to").eq_missing(pl.col("to_right")),
            )
        )
    return pl.concat(hits).mean().row(0, named=True)


if __name__ == "__main__":
    for model in sys.argv[1:] or ["line"]:
        for title, case in CASES.items():
            print(model, title, {name: round(n, 3) for name, n in measure(model, **case).items()})
