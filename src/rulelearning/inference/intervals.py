"""From a parameter's bootstrap draws to its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from rulelearning.core.arrays import Floats

_STRETCH = 0.4
"""Draws may stretch a 95% likelihood interval as far as the 98% one. The calibration study chose that."""


@dataclass(frozen=True)
class Profile:
    values: Sequence[float]
    """Of one parameter, rising."""
    drops: Sequence[float]
    """The fall of the profile log-likelihood at each."""
    design_effect: float = 1.0


def _students(degrees: int, share: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, share))


def freedom(sessions: int) -> int:
    """The degrees of freedom of the sessions' disagreement: at least four, lest chance make it boundless."""
    return max(sessions - 1, 4)


def cut_off(level: float, design_effect: float = 1, sessions: int = 1) -> float:
    """The largest square root of a likelihood ratio that is accepted.

    The variance that the model explains has the normal quantile. What the design effect adds is known only from
    the sessions, so it has Student's.
    """
    share = (1 + level) / 2
    return math.hypot(NormalDist().inv_cdf(share), _students(freedom(sessions), share) * (design_effect - 1) ** 0.5)


def percentile_interval(draws: Floats, level: float, sessions: int | None = None) -> tuple[float, float]:
    """The middle `level` of the draws, or more if they come from resampling so many `sessions`.

    Resampling n sessions shrinks the spread by √((n − 1) / n), and the spread is itself an estimate, so the
    tails are then those of a normal law at Student's quantile.
    """
    draws, tail = draws[~np.isnan(draws)], (1 - level) / 2
    if len(draws) < 2:
        return math.nan, math.nan
    if sessions:
        tail = NormalDist().cdf(math.sqrt(sessions / (sessions - 1)) * _students(sessions - 1, tail))
    low, high = np.quantile(draws, [tail, 1 - tail], method="weibull").tolist()
    return low, high


def accepted(profile: Profile, cut: float) -> tuple[float, float]:
    """The least and the greatest value within a cut-off. The root of the ratio is nearly linear between points."""
    roots = [(value, math.sqrt(2 * max(drop, 0))) for value, drop in zip(profile.values, profile.drops, strict=True)]
    values = [value for value, root in roots if root <= cut] + [
        a + (b - a) * (cut - at_a) / (at_b - at_a)
        for (a, at_a), (b, at_b) in pairwise(roots)
        if (at_a > cut) != (at_b > cut)
    ]
    return min(values), max(values)


def likelihood_interval(draws: Floats, level: float, profile: Profile, sessions: int) -> tuple[float, float]:
    """What the profile accepts, and the middle of the draws as far as it accepts them at a higher level.

    Percentiles alone fail with few sessions, because an estimate that has collapsed onto a bound simulates data
    that stay there. The profile alone is a little too narrow, and the draws show on which side.
    """
    low, high = accepted(profile, cut_off(level, profile.design_effect, sessions))
    least, most = accepted(profile, cut_off(1 - _STRETCH * (1 - level)))
    drawn = [min(max(end, least), most) for end in percentile_interval(draws, level) if not math.isnan(end)]
    return min([low, *drawn]), max([high, *drawn])
