"""From a statistic to its p-value."""

import math

import numpy as np

from rulelearning.core.arrays import Floats


def chi2_p_value(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic)) if df > 0 else math.nan


def simulated_p_value(observed: float, draws: Floats) -> float:
    """The observed data count as one more draw. Statistics within the search's precision are ties."""
    draws = draws[~np.isnan(draws)]
    return float((1 + (draws >= observed - 1e-3).sum()) / (1 + len(draws))) if len(draws) else math.nan
