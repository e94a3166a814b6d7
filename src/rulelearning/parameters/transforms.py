"""The small transforms of which the parameter map is made. Each gives its derivative with its value."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from rulelearning.core.arrays import Floats

_BEND = 0.01
_REACH = math.log1p(1 / _BEND)
_FARTHEST_SHIFT = 300.0


class Axis(Protocol):
    """From 0 to 1 onto a parameter's range."""

    def value(self, z: float) -> tuple[float, float]: ...

    def place(self, value: float) -> float: ...


class GridAxis(Protocol):
    """What the map needs of a grid of evidence rules."""

    @property
    def size(self) -> int: ...

    @property
    def thetas(self) -> int: ...

    def nu(self, height: float) -> tuple[float, float]: ...

    def height(self, nu: float) -> float: ...


def _unit(share: float) -> float:
    return min(max(share, 0.0), 1.0)


class Logarithmic(NamedTuple):
    """From `start` to `end`, evenly in ln(distance + bend); or just evenly, with no bend."""

    start: float
    end: float
    bend: float = 0.0

    def value(self, z: float) -> tuple[float, float]:
        span = self.end - self.start
        if not self.bend:
            return self.end if z >= 1 else self.start + z * span, span
        reach = math.log1p(span / self.bend)
        distance = self.bend * math.expm1(z * reach)
        return self.end if z >= 1 else self.start + distance, (distance + self.bend) * reach

    def place(self, value: float) -> float:
        span = self.end - self.start
        share = _unit((value - self.start) / span) if span else 0.0
        return math.log1p(share * span / self.bend) / math.log1p(span / self.bend) if self.bend and span else share


class Logistic(NamedTuple):
    """Nearly evenly in log-odds, yet reaching both ends."""

    low: float = 0.0
    high: float = 1.0

    def value(self, z: float) -> tuple[float, float]:
        logistic, stretch, span = 1 / (1 + math.exp((1 - 2 * z) * _REACH)), 1 + 2 * _BEND, self.high - self.low
        value = self.low if z <= 0 else self.high if z >= 1 else self.low + span * (stretch * logistic - _BEND)
        return value, span * stretch * logistic * (1 - logistic) * 2 * _REACH

    def place(self, value: float) -> float:
        share = _unit((value - self.low) / (self.high - self.low))
        return share if share in (0, 1) else 0.5 + math.log((share + _BEND) / (1 - share + _BEND)) / (2 * _REACH)


class Symmetric(NamedTuple):
    """From −`high` to `high`: evenly within `bend` of 0, and in logs beyond."""

    high: float
    bend: float

    def value(self, z: float) -> tuple[float, float]:
        reach = math.asinh(self.high / self.bend)
        value = min(max(self.bend * math.sinh((2 * z - 1) * reach), -self.high), self.high)
        return value, 2 * reach * math.hypot(self.bend, value)

    def place(self, value: float) -> float:
        return _unit(0.5 + math.asinh(value / self.bend) / math.asinh(self.high / self.bend) / 2)


class Heights(NamedTuple):
    """A grid's ν̄, evenly in its grid number, in which the likelihood is smooth."""

    grid: GridAxis

    def value(self, z: float) -> tuple[float, float]:
        nu, derivative = self.grid.nu(z * (self.grid.size - 1))
        return nu, derivative * (self.grid.size - 1)

    def place(self, value: float) -> float:
        return _unit(self.grid.height(value) / (self.grid.size - 1))


def shift(shares: Floats, by: Floats, groups: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
    """Add to each share's log-ratio to what its group leaves. For a group of one, that is its log-odds.

    `groups` is 1 for each pair of one group. The function returned carries a gradient back to `shares` and `by`.
    """
    alone = groups.sum() == len(groups)

    def total(parts: Floats) -> Floats:
        return parts if alone else parts @ groups

    factor = np.exp(np.clip(by, -_FARTHEST_SHIFT, _FARTHEST_SHIFT))
    scale = 1 / (np.maximum(1 - total(shares), 0) + total(shares * factor))
    shifted = shares * factor * scale

    def pullback(gradient: Floats) -> tuple[Floats, Floats]:
        mean = total(gradient * shifted)
        excess = gradient - mean
        return (excess * factor + mean) * scale, excess * shifted

    return shifted, pullback
