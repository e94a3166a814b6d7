"""The unit cube in which a search moves, and its map onto the named values: bounds, fixing, masses and the gain."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.parameters.map import ParameterMap
from rulelearning.parameters.parameter import SMALLEST_MASS
from rulelearning.parameters.transforms import Axis, Heights, Logarithmic, Logistic, Symmetric, shift

ALMOST_ONE = 1 - 1e-6
"""A free β0 stops here where the gain is (1 − β0) β1, so that β1 stays finite."""
_FRACTION = Logistic()


class _Mass(NamedTuple):
    """A free mass takes a fraction of what the fixed and the earlier ones leave, above a floor."""

    coordinate: int
    place: int
    groups: list[int]
    later: int
    """How many free masses follow it in its first group."""


def axis_of(parameters: ParameterMap, place: int, low: float, high: float) -> Axis:
    """The scale on which a parameter is searched."""
    p, entry = parameters.bounds[place], parameters.entries[parameters.names[place]]
    if p.kind == "nu":
        return Heights(parameters.layout.grid)
    if p.kind == "shift":
        return Symmetric(high, p.inside(1))
    if p.log_from:
        return Logarithmic(high, low, p.log_from) if p.log_from < 0 else Logarithmic(low, high, p.log_from)
    shifted = any(term.kind != "cells" for term in parameters.layout.terms.get(entry.base, ()))
    return Logistic(low, high) if shifted or p.kind == "mass" else Logarithmic(low, high)


class Space:
    """The free parameters, given the values of the fixed ones."""

    def __init__(self, parameters: ParameterMap, fixed: Mapping[str, float]) -> None:
        self.parameters, self.fixed = parameters, dict(fixed)
        for name, value in fixed.items():
            if not math.isfinite(value):
                raise ModelError(f"{name} is fixed at {value}. Give a number.")
        limits = {i: (p.low, p.high) for i, p in enumerate(parameters.bounds) if parameters.names[i] not in fixed}
        memory = {parameters.names[i]: 1.0 for beta0s in parameters.gains.values() for i in beta0s if i in limits}
        self._base = parameters.vector(memory | self.fixed)
        self._limit_gains(limits)
        spare = self._limit_masses(limits)
        self.places = list(limits)
        self.names = [parameters.names[i] for i in self.places]
        self.kinds = [parameters.bounds[i].kind for i in self.places]
        self._axes = [
            (coordinate, i, axis_of(parameters, i, *limits[i]))
            for coordinate, i in enumerate(self.places)
            if self.kinds[coordinate] != "mass"
        ]
        masses = [i for i in self.places if parameters.bounds[i].kind == "mass"]
        # A mass that several cells share goes first, since it limits each of them.
        masses.sort(key=lambda i: -sum(i in group for group in spare))
        self._masses, self._spare = [], list(spare.values())
        for k, i in enumerate(masses):
            own = [group for group in spare if i in group]
            groups = [list(spare).index(group) for group in own]
            self._masses.append(_Mass(self.places.index(i), i, groups, sum(j in own[0] for j in masses[k + 1 :])))
        self._gains = [(i, beta0s) for i, beta0s in parameters.gains.items() if i in limits]
        entries = list(parameters.entries.values())
        self._centred = [
            (i, slopes, np.array([entries[j].centre for j in slopes]))
            for _, i, _ in self._axes
            if entries[i].is_value
            and (slopes := [j for j, other in enumerate(entries) if other.centre and other.base == entries[i].base])
        ]

    def _limit_gains(self, limits: dict[int, tuple[float, float]]) -> None:
        for beta1, beta0s in self.parameters.gains.items():
            free = [i for i in beta0s if i in limits]
            # With β1 fixed, the gain follows β0, and the gain's bound becomes one on β0.
            fixed = 0.0 if beta1 in limits else self._base[beta1]
            lowest = min(max(1 - self.parameters.bounds[beta1].high / fixed, 0.0), ALMOST_ONE) if fixed else 0.0
            limits |= {i: (max(lowest, limits[i][0]), ALMOST_ONE) for i in free}
            if not free and self._base[beta0s].min() == 1:
                limits.pop(beta1, None)

    def _limit_masses(self, limits: dict[int, tuple[float, float]]) -> dict[tuple[int, ...], float]:
        """What each group has to share above the floors. In a closed one, the last free mass is what is left."""
        spare, self._rests = dict[tuple[int, ...], float](), []
        for group in self.parameters.mass_groups:
            free = [i for i in group if i in limits]
            if free and group in self.parameters.closed_groups:
                del limits[rest := free.pop()]
                self._rests.append((rest, np.array([i for i in group if i != rest]), len(spare)))
            left = 1 - sum(self.fixed.get(self.parameters.names[i], 0.0) for i in group)
            spare[group] = left - (len(free) + 1) * SMALLEST_MASS
            for i in free if spare[group] < SMALLEST_MASS else ():
                del limits[i]
        return spare

    def __len__(self) -> int:
        return len(self.places)

    @property
    def implied(self) -> list[str]:
        """The shares that are what the others leave."""
        return [self.parameters.names[i] for i, _, _ in self._rests]

    def values(self, point: Floats) -> tuple[Floats, Floats]:
        """The named values at a point, and their Jacobian [name, coordinate]."""
        z, values, jacobian = point.tolist(), self._base.copy(), np.zeros((len(self._base), len(point)))
        for coordinate, i, axis in self._axes:
            values[i], jacobian[i, coordinate] = axis.value(z[coordinate])
        spare, by_spare = self._spare.copy(), list(np.zeros((len(self._spare), len(point))))
        for coordinate, i, groups, _ in self._masses:
            least, (fraction, derivative) = min(groups, key=spare.__getitem__), _FRACTION.value(z[coordinate])
            taken, row = fraction * max(spare[least], 0.0), fraction * by_spare[least]
            row[coordinate] = derivative * spare[least]
            values[i], jacobian[i] = SMALLEST_MASS + taken, row
            for group in groups:
                spare[group], by_spare[group] = spare[group] - taken, by_spare[group] - row
        for i, others, group in self._rests:
            values[i], jacobian[i] = max(1 - sum(values[others].tolist()), 0.0), by_spare[group]
        for i, slopes, centres in self._centred:
            # The cube holds the value at the columns' means, which depends little on the slopes.
            values[i], by_value, by_shift = self._shifted(i, values[i], -values[slopes] @ centres)
            jacobian[i] = by_value * jacobian[i] - by_shift * centres @ jacobian[slopes]
        for i, beta0s in self._gains:
            # The cube holds the gain, and β1 is that over 1 − β0.
            beta0 = min(beta0s, key=values.__getitem__)
            values[i] /= (forgetting := max(1 - values[beta0], 1e-12))
            jacobian[i] = (jacobian[i] + values[i] * jacobian[beta0]) / forgetting
        return values, jacobian

    def _shifted(self, place: int, value: float, by: float) -> tuple[float, float, float]:
        p = self.parameters.bounds[place]
        share, pullback = shift(np.array([(value - p.low) / (p.high - p.low)]), np.array([by]), np.eye(1))
        by_value, by_shift = pullback(np.ones(1))
        return p.low + (p.high - p.low) * min(share[0], 1.0), by_value[0], (p.high - p.low) * by_shift[0]

    def point(self, values: Floats) -> Floats:
        """The point that is nearest to these values."""
        z, values = np.zeros(len(self)), values.copy()
        for i, beta0s in self._gains:
            values[i] *= 1 - values[beta0s].min()
        for i, slopes, centres in self._centred:
            values[i] = self._shifted(i, values[i], values[slopes] @ centres)[0]
        for coordinate, i, axis in self._axes:
            z[coordinate] = axis.place(values[i])
        spare = self._spare.copy()
        for coordinate, i, groups, _ in self._masses:
            left = max(min(spare[group] for group in groups), 0.0)
            taken = min(max(float(values[i]) - SMALLEST_MASS, 0.0), left)
            z[coordinate] = _FRACTION.place(taken / left) if left > 0 else 0.5
            for group in groups:
                spare[group] -= taken
        return z

    def nearest(self, values: Floats) -> Floats:
        """The values of the space that are nearest to these."""
        return self.values(self.point(values))[0]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Starting points, spread as a Latin hypercube over each parameter's likely range."""
        z = (rng.permuted(np.tile(np.arange(count), (len(self), 1)), axis=1).T + rng.random((count, len(self)))) / count
        for coordinate, i, axis in self._axes:
            if likely := self.parameters.bounds[i].likely:
                low, high = axis.place(likely[0]), axis.place(likely[1])
                z[:, coordinate] = low + z[:, coordinate] * (high - low)
        for mass in self._masses:
            # These fractions spread the masses evenly over their simplex.
            fractions = 1 - (1 - z[:, mass.coordinate]) ** (1 / (mass.later + 1))
            z[:, mass.coordinate] = [_FRACTION.place(fraction) for fraction in fractions]
        return np.asarray(z)

    def on_bounds(self, values: Floats) -> dict[str, str]:
        """For each free value on a bound, "lower" or "upper". A mass is "upper" where its group sums to 1."""
        ends, point, floor = {}, self.point(values), 1.01 * SMALLEST_MASS
        for coordinate, i, axis in self._axes:
            if not 1e-7 < point[coordinate] < 1 - 1e-7:
                ends[i] = "lower" if (point[coordinate] < 0.5) == (axis.value(0.5)[1] > 0) else "upper"
        groups = [list(group) for group in self.parameters.mass_groups if group not in self.parameters.closed_groups]
        for i in [*(mass.place for mass in self._masses), *(rest for rest, _, _ in self._rests)]:
            full = any(i in group and values[group].sum() > 1 - floor for group in groups)
            if values[i] < floor or values[i] > 1 - len(values) * floor or full:
                ends[i] = "lower" if values[i] < floor else "upper"
        return {self.parameters.names[i]: ends[i] for i in sorted(ends)}

    def interior(self, values: Floats) -> Floats:
        """[name, direction]: the ways in which the values can move both back and forth."""
        point = self.point(values)
        jacobian = self.values(point)[1]
        return jacobian[:, (point > 1e-7) & (point < 1 - 1e-7) & (np.abs(jacobian).max(axis=0, initial=0) > 1e-12)]
