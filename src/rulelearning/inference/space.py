"""The unit cube in which a search moves, and its map onto a model's working values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.models.layout import check_masses
from rulelearning.models.parameters import Parameters
from rulelearning.parameters.parameter import SMALLEST_MASS, Parameter

ALMOST_ONE = 1 - 1e-6
"""A free β0 stops here where the gain is (1 − β0) β1, so that β1 stays finite."""
_MASS_BEND = 0.01
_MASS_REACH = math.log1p(1 / _MASS_BEND)


class Axis(NamedTuple):
    """From 0 to 1 onto `start` to `end`: evenly, or, with a `bend`, evenly in ln(distance + bend)."""

    start: float
    end: float
    bend: float = 0.0

    @classmethod
    def of(cls, bounds: Parameter, low: float, high: float) -> Axis:
        bend = bounds.log_from or 0.0
        return cls(high, low, bend) if bend < 0 else cls(low, high, bend)

    def value(self, z: float) -> tuple[float, float]:
        span = self.end - self.start
        if not self.bend:
            return self.end if z >= 1 else self.start + z * span, span
        reach = math.log1p(span / self.bend)
        distance = self.bend * math.expm1(z * reach)
        return self.end if z >= 1 else self.start + distance, (distance + self.bend) * reach

    def place(self, value: float) -> float:
        span = self.end - self.start
        share = min(max((value - self.start) / span, 0.0), 1.0) if span else 0.0
        return math.log1p(share * span / self.bend) / math.log1p(span / self.bend) if self.bend and span else share


def _fraction(z: float) -> tuple[float, float]:
    """A share from 0 to 1 that is nearly logistic in z, yet reaches both ends; and its slope."""
    logistic = 1 / (1 + math.exp((1 - 2 * z) * _MASS_REACH))
    stretch = 1 + 2 * _MASS_BEND
    share = z if z <= 0 or z >= 1 else stretch * logistic - _MASS_BEND
    return share, stretch * logistic * (1 - logistic) * 2 * _MASS_REACH


def _unfraction(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return min(max(0.5 + math.log((share + _MASS_BEND) / (1 - share + _MASS_BEND)) / (2 * _MASS_REACH), 0.0), 1.0)


class _Masses(NamedTuple):
    """Free masses that share what the fixed ones leave. Each takes a fraction of what the earlier ones leave."""

    places: list[int]
    coordinates: list[int]
    floor: float
    spare: float


class Space:
    """The free parameters, given users' values of the fixed ones."""

    def __init__(self, parameters: Parameters, fixed: Mapping[str, float]) -> None:
        self.parameters, self.fixed = parameters, dict(fixed)
        for name, value in fixed.items():
            if not math.isfinite(value):
                raise ModelError(f"{name} is fixed at {value}. Give a number.")
        self._base = np.zeros(len(parameters.names))
        limits = {name: (p.low, p.high) for name, p in parameters.bounds.items() if name not in fixed}
        self._tied: list[tuple[int, int, float]] = []
        public = parameters.public(fixed)[0]
        for layout, part, prefix in zip(parameters.layouts, parameters.slices, parameters.prefixes, strict=True):
            if not layout.scales_gain:
                continue
            beta0, beta1 = part.start + layout.index["beta0"], part.start + layout.index["beta1"]
            if prefix + "beta0" in limits:
                public[beta0], limits[prefix + "beta0"] = 1.0, (0.0, ALMOST_ONE)
                if fixed.get(prefix + "beta1"):
                    # With β1 fixed, the gain follows β0, and the gain's bound becomes one on β0.
                    lowest = 1 - layout.parameters["beta1"].high / public[beta1]
                    limits[prefix + "beta0"] = (min(max(lowest, 0.0), ALMOST_ONE), ALMOST_ONE)
                    self._tied.append((beta1, beta0, public[beta1]))
            elif public[beta0] == 1:
                limits.pop(prefix + "beta1", None)
        self._base = parameters.to_working(public)

        self._masses, shared = [], {}
        for group in parameters.mass_groups:
            names = [parameters.names[i] for i in group]
            check_masses({name: fixed[name] for name in names if name in fixed})
            free = [name for name in names if name not in fixed]
            left = 1 - sum(fixed.get(name, 0.0) for name in names)
            if left < (len(free) + 2) * SMALLEST_MASS:
                limits = {name: limit for name, limit in limits.items() if name not in free}
            elif free:
                shared[tuple(free)] = left
        self.names = list(limits)
        self.places = [parameters.names.index(name) for name in self.names]
        for members, left in shared.items():
            coordinates = [self.names.index(name) for name in members]
            spare = left - (len(members) + 1) * SMALLEST_MASS
            self._masses.append(_Masses([self.places[c] for c in coordinates], coordinates, SMALLEST_MASS, spare))
        self._axes = [
            (coordinate, place, Axis.of(parameters.bounds[name], *limits[name]))
            for coordinate, (name, place) in enumerate(zip(self.names, self.places, strict=True))
            if parameters.bounds[name].kind != "mass"
        ]

    def __len__(self) -> int:
        return len(self.names)

    def working(self, point: Floats) -> tuple[Floats, Floats]:
        """The working values at a point, and their slopes [parameter, coordinate]."""
        z, values, slopes = point.tolist(), self._base.copy(), np.zeros((len(self._base), len(point)))
        for coordinate, place, axis in self._axes:
            values[place], slopes[place, coordinate] = axis.value(z[coordinate])
        for gain, beta0, beta1 in self._tied:
            values[gain], slopes[gain] = (1 - values[beta0]) * beta1, -beta1 * slopes[beta0]
        for group in self._masses:
            left, by_earlier = group.spare, dict[int, float]()
            for place, coordinate in zip(group.places, group.coordinates, strict=True):
                share, slope = _fraction(z[coordinate])
                values[place], slopes[place, coordinate] = group.floor + share * left, slope * left
                for earlier, by in by_earlier.items():
                    slopes[place, earlier], by_earlier[earlier] = share * by, (1 - share) * by
                by_earlier[coordinate] = -slope * left
                left *= 1 - share
        return values, slopes

    def point(self, working: Floats) -> Floats:
        """The point that is nearest to these working values."""
        z = np.zeros(len(self))
        for coordinate, place, axis in self._axes:
            z[coordinate] = axis.place(working[place])
        for group in self._masses:
            left = group.spare
            for place, coordinate in zip(group.places, group.coordinates, strict=True):
                taken = min(max(working[place] - group.floor, 0.0), left)
                z[coordinate] = _unfraction(taken / left) if left > 0 else 0.5
                left -= taken
        return z

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Starting points, spread as a Latin hypercube over each parameter's likely range."""
        z = (rng.permuted(np.tile(np.arange(count), (len(self), 1)), axis=1).T + rng.random((count, len(self)))) / count
        for coordinate, place, axis in self._axes:
            if likely := self.parameters.bounds[self.parameters.names[place]].likely:
                low, high = axis.place(likely[0]), axis.place(likely[1])
                z[:, coordinate] = low + z[:, coordinate] * (high - low)
        for group in self._masses:
            for i, coordinate in enumerate(group.coordinates):
                # These fractions spread the masses evenly over their simplex.
                shares = 1 - (1 - z[:, coordinate]) ** (1 / (len(group.coordinates) - i))
                z[:, coordinate] = [_unfraction(share) for share in shares]
        return np.asarray(z)
