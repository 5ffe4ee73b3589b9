import numpy as np

from nodeloom.auto.configurations import Configuration
from nodeloom.auto.selection import Trial, choose, margin_for


def trials_of(rows):
    return [Trial(Configuration("line"), np.asarray(row, float), 0, 0) for row in rows]


def test_a_lucky_weaker_trial_seldom_wins():
    """The first is right 80% of the time and six others 76%, on 140 items."""
    rng, margin = np.random.default_rng(0), margin_for(6)
    draws = rng.random((300, 7, 140)) < np.r_[0.8, [0.76] * 6][:, None]
    kept = np.mean([choose(trials, margin) is trials[0] for trials in map(trials_of, draws)])
    kept_by_best_mean = np.mean(draws.mean(axis=2).argmax(axis=1) == 0)
    assert kept > 0.9 and kept_by_best_mean < 0.55


def test_a_small_lead_on_every_item_wins_however_much_the_items_differ():
    values = np.random.default_rng(0).random(50)
    trials = trials_of([values, values + 0.01, values + 0.01, values - 0.1])
    assert trials[0].entry.error > 0.03 and choose(trials, margin_for(3)) is trials[1]
