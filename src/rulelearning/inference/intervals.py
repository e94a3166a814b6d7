"""From a parameter's bootstrap draws to its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from rulelearning.core.arrays import Floats


@dataclass(frozen=True)
class Profile:
    values: Sequence[float]
    """Of one parameter, rising."""
    drops: Sequence[float]
    """The fall of the profile log-likelihood at each."""
    design_effect: float = 1.0

    @property
    def roots(self) -> Floats:
        """The square roots of the likelihood ratios, which are nearly linear on each side of the estimate."""
        return np.array([math.sqrt(2 * max(drop, 0)) for drop in self.drops])


def percentile_interval(draws: Floats, level: float, sessions: int | None = None) -> tuple[float, float]:
    """The middle `level` of the draws, or more if they come from resampling so many `sessions`.

    Resampling n sessions shrinks the spread by √((n − 1) / n), and the spread is itself an estimate, so the
    tails are then those of a normal law at Student's quantile.
    """
    draws, tail = draws[~np.isnan(draws)], (1 - level) / 2
    if len(draws) < 2:
        return math.nan, math.nan
    if sessions:
        from scipy.special import stdtrit

        tail = NormalDist().cdf(math.sqrt(sessions / (sessions - 1)) * float(stdtrit(sessions - 1, tail)))
    low, high = np.quantile(draws, [tail, 1 - tail], method="weibull").tolist()
    return low, high


def likelihood_interval(draws: Floats, level: float, profile: Profile) -> tuple[float, float]:
    """The values whose likelihood ratio is under a cut-off: that of χ², or that which holds `level` of the draws.

    Percentiles fail with few sessions, because an estimate that has collapsed onto a bound simulates data that
    stay there. The design effect raises the cut-off for sessions that differ, which no draw does.
    """
    draws, roots = draws[~np.isnan(draws)], profile.roots
    if len(draws) < 2:
        return math.nan, math.nan
    drawn = float(np.quantile(np.interp(draws, profile.values, roots), level, method="weibull"))
    cut = max(NormalDist().inv_cdf((1 + level) / 2), drawn) * math.sqrt(profile.design_effect)
    points = list(zip(profile.values, roots.tolist(), strict=True))
    crossings = [
        a + (b - a) * (cut - at_a) / (at_b - at_a)
        for (a, at_a), (b, at_b) in pairwise(points)
        if (at_a > cut) != (at_b > cut)
    ]
    # Where the profile ends under the cut-off, the draws may know of values beyond it.
    beyond = [end for end in percentile_interval(draws, level) if np.interp(end, profile.values, roots) <= cut]
    held = [value for value, root in points if root <= cut] + crossings + beyond
    return min(held), max(held)
