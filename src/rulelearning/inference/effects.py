"""Effects: each cell's difference from the first, and each shift and slope, with its interval and p-value."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.estimation.fit import Fit
from rulelearning.estimation.optimize.integrated import follow
from rulelearning.inference.intervals import (
    TOLERANCE,
    USUAL,
    Point,
    curve_of,
    evidence,
    method_for,
    never_free,
    outward,
    restricted,
)
from rulelearning.inference.profile import Range, rough_covariance
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.regressors import level_name
from rulelearning.parameters.space import ALMOST_ONE, Space
from rulelearning.parameters.transforms import Symmetric

_STIFFNESS = 12.0
"""The penalty's standard deviation is this many times smaller than the contrast's standard error."""


@dataclass(frozen=True)
class _Penalised:
    """A likelihood whose maximum is the best fit at the contrast that it attains, which is near `target`."""

    contrast: Floats
    target: float
    likelihood: Likelihood

    def gradient(self, values: Floats, jobs: int = 1, *, precise: bool = True) -> tuple[float, Floats]:
        (loglik, gradient), gap = (
            self.likelihood.gradient(values, jobs, precise=precise),
            float(self.contrast @ values) - self.target,
        )
        return loglik - gap**2 / 2, gradient - gap * self.contrast

    def information(
        self, values: Floats, jobs: int = 1, *, precise: bool = True, outer: bool = False
    ) -> tuple[float, Floats, Floats]:
        loglik, gradient, roots = self.likelihood.information(values, jobs, precise=precise, outer=outer)
        gap = float(self.contrast @ values) - self.target
        return loglik - gap**2 / 2, gradient - gap * self.contrast, np.vstack([roots, self.contrast])


def _at_difference(
    fit: Fit, space: Space, contrast: Floats, axis: Symmetric, place: float, start: Floats
) -> Point | None:
    """The best fit whose contrast is that at a place on the axis, by the method of multipliers (Hestenes 1969)."""
    likelihood, stiff, places = fit.likelihood, _STIFFNESS / axis.bend, np.flatnonzero(contrast).tolist()
    wanted = target = axis.value(place)[0]
    for _ in range(4):
        penalised = partial(_Penalised, stiff * contrast, stiff * target)
        likelihood, found = follow(
            likelihood, (space, space.point(start)), TOLERANCE, jobs=likelihood.jobs, objective=penalised
        )
        start, missed = found.values, wanted - float(contrast @ found.values)
        if not abs(missed) > 0.03 * axis.bend:
            break
        target += missed
    if not math.isfinite(found.loglik):
        return None
    directions = space.interior(start)
    along, toward = contrast @ directions, (fit.vector - start) * np.abs(contrast)
    if along.any():
        toward = directions @ along * np.sign(contrast @ (fit.vector - start))
        directions = directions - np.outer(directions @ along, along) / (along @ along)
    z = evidence(fit, method_for(fit, places), likelihood, start, directions, toward)
    return Point(place, wanted if abs(missed) <= 0.03 * axis.bend else float(contrast @ start), z, start)


def _row(at: Callable[[float, Floats], Point | None], start: Point, error: float, method: str) -> dict[str, Any]:
    """No effect is at the middle of the axis."""
    points = [start, *outward(at, start, -1, error, USUAL), *outward(at, start, 1, error, USUAL)]
    null = start if start.value == 0 else at(0.5, min(points, key=lambda point: abs(point.value)).vector)
    low, high = curve_of([*points, *([null] if null else [])], method).interval(0.95)
    return {
        "estimate": start.value,
        "low": low,
        "high": high,
        "p": math.erfc(null.z / math.sqrt(2)) if null else 0.0,
        "method": method,
    }


def _difference(fit: Fit, space: Space, covariance: Floats, place: int, first: int) -> dict[str, Any]:
    parameters, contrast = fit.likelihood.parameters, np.zeros(len(fit.vector))
    contrast[[place, first]] = 1, -1
    bounds, estimate = parameters.bounds[place], float(contrast @ fit.vector)
    high = bounds.high / (1 - ALMOST_ONE) if place in parameters.gains else bounds.high - bounds.low
    axis = Symmetric(
        high, float(np.clip(math.sqrt(max(float(contrast @ covariance @ contrast), 0)), 1e-9 * high, high / 4))
    )
    start = Point(axis.place(estimate), estimate, 0.0, fit.vector)
    at = partial(_at_difference, fit, space, contrast, axis)
    return _row(at, start, axis.bend / axis.value(start.place)[1], method_for(fit, [place, first]))


def _shift(fit: Fit, covariance: Floats, name: str) -> dict[str, Any]:
    line, method = Range.of(fit, name, covariance), method_for(fit, [fit.likelihood.parameters.index[name]])
    start = Point(line.axis.place(fit.values[name]), fit.values[name], 0.0, fit.vector)
    return _row(partial(restricted, fit, name, line), start, line.error, method)


def effects(fit: Fit) -> dict[str, dict[str, Any]]:
    parameters, rows = fit.likelihood.parameters, {}
    if not fit.model.columns:
        return {}
    covariance, space = rough_covariance(fit), Space(parameters, never_free(fit))
    for place, (name, entry) in enumerate(parameters.entries.items()):
        if entry.term is None or entry.term.kind == "random":
            continue
        label, first = (
            level_name(entry.term, entry.level) if entry.level else entry.term.label,
            parameters.places(entry.base)[0],
        )
        pair = {name, parameters.names[first]}
        if not entry.is_value and name in fit.free:
            contrast, row = f"{'shift at' if entry.level else 'slope in'} {label}", _shift(fit, covariance, name)
        elif entry.is_value and place != first and pair & set(fit.free) and not pair & fit.no_effect.keys():
            contrast = f"{label} − {level_name(entry.term, parameters.entries[parameters.names[first]].level)}"
            row = _difference(fit, space, covariance, place, first)
        else:
            continue
        rows[name] = {"parameter": entry.base, "contrast": contrast, **row}
    return rows
