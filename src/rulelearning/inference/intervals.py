"""From a parameter's bootstrap draws to its interval."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from rulelearning.core.arrays import Floats

Profile = Sequence[Sequence[float]]
"""Pairs of a parameter's value and the fall of the profile log-likelihood there, by rising value."""


def interval(draws: Floats, level: float, sessions: int | None = None, profile: Profile = ()) -> tuple[float, float]:
    """The percentile interval, mended in two ways for small samples.

    Resampling n `sessions` shrinks the spread by √((n − 1) / n), and the spread is itself an estimate, so the
    tails are those of a normal law at Student's quantile. And an estimate that has collapsed onto a bound
    simulates data that stay there, so the interval also holds every value that the `profile` does not reject.
    """
    draws, tail = draws[~np.isnan(draws)], (1 - level) / 2
    if len(draws) < 2:
        return math.nan, math.nan
    accepted = _not_rejected(profile, -NormalDist().inv_cdf(tail))
    if sessions:
        from scipy.special import stdtrit

        tail = NormalDist().cdf(math.sqrt(sessions / (sessions - 1)) * float(stdtrit(sessions - 1, tail)))
    ends = [*np.quantile(draws, [tail, 1 - tail], method="weibull").tolist(), *accepted]
    return min(ends), max(ends)


def _not_rejected(profile: Profile, z: float) -> list[float]:
    """The values whose root likelihood ratio is at most z, and where it crosses z. It is nearly linear."""
    roots = [(value, math.sqrt(2 * max(drop, 0))) for value, drop in profile]
    crossings = [
        a + (b - a) * (z - at_a) / (at_b - at_a) for (a, at_a), (b, at_b) in pairwise(roots) if (at_a > z) != (at_b > z)
    ]
    return [value for value, root in roots if root <= z] + crossings
