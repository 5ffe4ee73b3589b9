"""A generated company whose people write to each other for two years, while some change teams."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_TEAMS = np.array(["Design", "Finance", "Legal", "Research", "Sales", "Support"])
_GIVEN_NAMES = (
    "Ada Amir Bea Bo Carla Chen Dev Dina Eli Emma Farid Freya Gus Hana Ines Ivan Jin Jo Kofi Lars "
    "Lena Mara Nia Noor Omar Pia Raj Sam Tess Yuki"
)
_N_QUARTERS = 8


@dataclass(frozen=True)
class Company:
    """polars frames: `messages` are the edges, and `people` give each one's first team.

    `changes` say who changes teams, in which quarter (from 0) and to which.
    """

    messages: Any
    people: Any
    changes: Any


def company(
    seed: int = 0, n_people: int = 600, n_movers: int = 30, n_messages: int = 12, noise: float = 0.2
) -> Company:
    """Each quarter, a person takes part in `n_messages` on average, some people in far more.

    The fraction `noise` goes to anybody, and the rest to the writer's team of that quarter. A
    quarter of the people are hired along the way.
    """
    import polars as pl

    rng, given = np.random.default_rng(seed), _GIVEN_NAMES.split()
    names = np.array([f"{given[n % len(given)]} {1 + n // len(given)}" for n in range(n_people)])
    first_team = rng.integers(len(_TEAMS), size=n_people)
    hired = rng.integers(1, _N_QUARTERS, n_people) * (rng.random(n_people) < 0.25)
    activity = rng.lognormal(sigma=0.6, size=n_people)
    movers = rng.choice(np.flatnonzero(hired == 0), n_movers, replace=False)
    moves_in = rng.integers(1, _N_QUARTERS, n_movers)
    new_team = (first_team[movers] + rng.integers(1, len(_TEAMS), n_movers)) % len(_TEAMS)

    def pick(among: Any, n: int) -> Any:
        return rng.choice(n_people, n, p=activity * among / activity[among].sum())

    starts = (np.datetime64("2023-01") + 3 * np.arange(_N_QUARTERS + 1)).astype("datetime64[D]")
    team, frames = first_team.copy(), []
    for quarter in range(_N_QUARTERS):
        team[movers[moves_in == quarter]] = new_team[moves_in == quarter]
        is_hired = hired <= quarter
        writers = pick(is_hired, n_messages * int(is_hired.sum()) // 2)
        readers, is_internal = pick(is_hired, len(writers)), rng.random(len(writers)) >= noise
        for code in np.unique(team[writers]):
            rows = is_internal & (team[writers] == code)
            readers[rows] = pick(is_hired & (team == code), int(rows.sum()))
        days = rng.choice(np.arange(starts[quarter], starts[quarter + 1]), len(writers))
        # A message has no direction here, so each pair is written in one order.
        sources, targets = names[np.sort([writers, readers], axis=0)]
        frame = pl.DataFrame({"source": sources, "target": targets, "date": days})
        frames.append(frame.filter(writers != readers))
    return Company(
        pl.concat(frames).sort("date", maintain_order=True),
        pl.DataFrame({"id": names, "first team": _TEAMS[first_team]}),
        pl.DataFrame({"id": names[movers], "quarter": moves_in, "to": _TEAMS[new_team]}),
    )
