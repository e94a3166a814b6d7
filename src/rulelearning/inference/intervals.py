"""From a parameter's bootstrap draws to its interval."""

import math

import numpy as np

from rulelearning.core.arrays import Floats


def interval(draws: Floats, level: float, sessions: int | None) -> tuple[float, float]:
    """The percentile interval. Where `sessions` were resampled, it is expanded for their small number.

    Resampling n sessions shrinks the spread by √((n − 1) / n), and the spread is itself an estimate, so the
    tails are those of a normal law at Student's quantile (Hesterberg 2015).
    """
    from scipy.special import ndtr, stdtrit

    draws, tail = draws[~np.isnan(draws)], (1 - level) / 2
    if len(draws) < 2:
        return math.nan, math.nan
    if sessions:
        tail = float(ndtr(math.sqrt(sessions / (sessions - 1)) * stdtrit(sessions - 1, tail)))
    low, high = np.quantile(draws, [tail, 1 - tail], method="weibull")
    return float(low), float(high)
