"""The search for the least size of an experiment that reaches a target power."""

from __future__ import annotations

import math
from collections.abc import Mapping
from statistics import NormalDist

_GROWTH = 3
"""A low power is measured poorly, so no size is more than this many times the last."""


def _probit(share: float) -> float:
    return NormalDist().inv_cdf(min(max(share, 0.005), 0.995))


def next_size(powers: Mapping[int, float], target: float, alpha: float, fewest: int, most: int) -> int | None:
    """The size to try next, given the power of those tried; None when the answer is known to within a tenth.

    It guesses by the large-sample law, under which the power's probit is linear in the size's square root.
    """
    high = min((size for size, power in powers.items() if power >= target), default=None)
    low = max((size for size in powers if size >= fewest and (high is None or size < high)), default=None)
    if high is None and low is None:
        return fewest if fewest <= most else None
    known = [(math.sqrt(size), _probit(powers[size])) for size in (low, high) if size]
    (x0, z0), (x1, z1) = [(0.0, _probit(alpha / 2)), *known][-2:]
    guess = math.ceil((x0 + (x1 - x0) * (_probit(target) - z0) / max(z1 - z0, 1e-3)) ** 2)
    floor = low or fewest - 1
    if high is None:
        return None if floor >= most else min(max(guess, floor + math.ceil(floor / 10)), _GROWTH * floor, most)
    step = math.ceil(high / 10)
    return None if high - floor <= step else max(min(max(guess, floor + step), high - step), floor + 1)
