"""Games whose payoff depends on one's own action and on the group's minimum, median or maximum."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rulelearning.core.arrays import Floats, Ints
from rulelearning.core.errors import DataError
from rulelearning.games.payoffs.protocol import Payoffs


def check_median(place: str, statistic: object, players: int) -> None:
    if statistic == "median" and players % 2 == 0:
        raise DataError(f"{place} has {players} players, whose median may be no action. Give an odd number.")


def against_unanimity(table: Floats, statistic: str) -> Floats:
    """Payoffs when all others play the column: the table, with its impossible cells overwritten."""
    own, others = np.indices(table.shape)
    outcome = {"minimum": np.minimum(own, others), "median": others, "maximum": np.maximum(own, others)}
    return np.asarray(table[own, outcome[statistic]])


class OrderStatistic(Payoffs):
    """The table is that of `against_unanimity`."""

    def _expected(self, q: Floats) -> Floats:
        from scipy.special import bdtrc

        below = _cumulative(q)
        return self.table[:, -1] - self._by_parts(lambda m: np.asarray(bdtrc(m - 1, self.players - 1, below)))

    def _derivative(self, q: Floats, dq: Floats) -> Floats:
        from scipy.special import betaln, xlog1py, xlogy

        below, change = _cumulative(q), np.cumsum(dq[..., :-1], axis=-1)

        def of_binomial_tail(m: int) -> Floats:
            rest = self.players - m
            if m == 0 or rest == 0:
                return np.zeros(np.broadcast_shapes(below.shape, change.shape))
            return np.asarray(np.exp(xlogy(m - 1, below) + xlog1py(rest - 1, -below) - betaln(m, rest)) * change)

        return -self._by_parts(of_binomial_tail)

    def actual(self, counts: Ints) -> Floats:
        below = np.cumsum(counts[..., :-1], axis=-1)
        return self.table[:, -1] - self._by_parts(lambda m: (below >= m).astype(float))

    def _by_parts(self, at_least: Callable[[int], Floats]) -> Floats:
        """Sum by parts over k. `at_least(m)` is the chance that m or more of the others play k or less.

        The statistic is k or less when `rank` players are, of whom oneself may be one.
        """
        rank, _ = self.ranks(self.players)
        with_oneself, without = self._steps
        return np.asarray(at_least(rank - 1) @ with_oneself + at_least(rank) @ without)

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        steps = np.diff(self.table, axis=1)
        return np.triu(steps).T, np.tril(steps, -1).T

    def to_dict(self) -> dict[str, Any]:
        return {"players": self.players, "statistic": self.statistic, "payoffs": self.table.tolist()}


def _cumulative(q: Floats) -> Floats:
    return np.asarray(np.clip(np.cumsum(q[..., :-1], axis=-1), 0, 1))
