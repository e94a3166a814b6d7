"""Games whose payoff depends on one's own action and on the group's minimum, median or maximum."""

from collections.abc import Callable

import numpy as np

from rulelearning.core.arrays import Floats, Ints

STATISTICS = ("minimum", "median", "maximum")


def rank(statistic: str, players: int) -> int:
    """The statistic's place, from 1, among the group's sorted actions."""
    return {"minimum": 1, "median": (players + 1) // 2, "maximum": players}[statistic]


def against_unanimity(table: Floats, statistic: str) -> Floats:
    """Payoffs when all others play the column: the table, with its impossible cells overwritten."""
    own, others = np.indices(table.shape)
    outcome = {"minimum": np.minimum(own, others), "median": others, "maximum": np.maximum(own, others)}
    return np.asarray(table[own, outcome[statistic]])


def against_draws(matrix: Floats, statistic: str, players: int, q: Floats) -> Floats:
    """Expected payoffs when the others are independent draws from q."""
    from scipy.special import bdtrc

    below = np.clip(np.cumsum(q[..., :-1], axis=-1), 0, 1)
    return _expected(matrix, rank(statistic, players), lambda m: np.asarray(bdtrc(m - 1, players - 1, below)))


def against_choices(matrix: Floats, statistic: str, players: int, counts: Ints) -> Floats:
    """Payoffs against the counts of the other members' choices."""
    below = np.cumsum(counts[..., :-1], axis=-1)
    return _expected(matrix, rank(statistic, players), lambda m: (below >= m).astype(float))


def _expected(matrix: Floats, place: int, at_least: Callable[[int], Floats]) -> Floats:
    """Sum by parts over k. `at_least(m)` is the chance that m or more of the others play k or less.

    The statistic is k or less when `place` players are, of whom oneself may be one.
    """
    steps = np.diff(matrix, axis=1)
    return matrix[:, -1] - at_least(place - 1) @ np.triu(steps).T - at_least(place) @ np.tril(steps, -1).T
