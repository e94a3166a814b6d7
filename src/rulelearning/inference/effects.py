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
from rulelearning.inference import permutation
from rulelearning.inference.intervals import (
    PERMUTATION,
    TOLERANCE,
    USUAL,
    Point,
    curve_of,
    evidence,
    likelihood_root,
    method_for,
    outward,
    restricted,
    z_of,
)
from rulelearning.inference.profile import Range, rough_covariance
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.regressors import level_name
from rulelearning.parameters.space import Space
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


def _arms(fit: Fit, contrast: Floats) -> Floats | None:
    """Each cluster's sign in a contrast; None unless its cells were assigned to enough whole clusters to permute."""
    signs = np.zeros((2, len(fit.clusters.choices) + 1))
    for row, place in zip(signs, np.flatnonzero(contrast), strict=True):
        row[fit.clusters.of_stream[fit.likelihood.parameters.informed_by(place)]] = contrast[place]
    arms = signs.sum(axis=0)[:-1]
    apart = not signs.prod(axis=0)[:-1].any() and min((arms > 0).sum(), (arms < 0).sum()) > 1
    return arms if apart and permutation.least_p_value(arms[arms != 0]) < 0.05 else None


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
    directions, toward = space.interior(start), np.sign(contrast @ (fit.vector - start))
    on_bound = any(likelihood.parameters.names[i] in fit.on_bound for i in places)
    if (arms := _arms(fit, contrast)) is not None:
        own = np.flatnonzero(arms)
        scores = permutation.partial_scores(likelihood, fit.clusters, start, directions, np.abs(contrast)[:, None])[own]
        z = z_of(permutation.p_value(arms[own], scores, choices := fit.clusters.choices[own], fit.seed))
        z *= toward * arms[own] @ (scores[:, 0] - choices * scores.sum() / choices.sum()) > 0
        z = min(z, likelihood_root(fit, likelihood, start)) if on_bound else z
    else:
        along, tested = contrast @ directions, (fit.vector - start) * np.abs(contrast)
        if along.any():
            tested = directions @ along * toward
            directions = directions - np.outer(directions @ along, along) / (along @ along)
        z = evidence(fit, method_for(fit, places), likelihood, start, directions, tested)
    return Point(place, wanted if abs(missed) <= 0.03 * axis.bend else float(contrast @ start), z, start)


def _row(
    fit: Fit, at: Callable[[float, Floats], Point | None], start: Point, error: float, method: str
) -> dict[str, Any]:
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


def effects(fit: Fit) -> dict[str, dict[str, Any]]:
    parameters, rows = fit.likelihood.parameters, {}
    entries = {name: entry for name, entry in parameters.entries.items() if entry.term and entry.term.kind != "random"}
    covariance = rough_covariance(fit) if entries else np.empty(0)
    space = Space(
        parameters, {name: x for name, x in fit.held.items() if "estimates" not in fit.no_effect.get(name, "")}
    )
    for name, entry in entries.items():
        assert entry.term is not None
        place, first = parameters.index[name], parameters.places(entry.base)[0]
        label = level_name(entry.term, entry.level) if entry.level else entry.term.label
        if not entry.is_value and name in fit.free:
            line = Range.of(fit, name, covariance)
            start = Point(line.axis.place(fit.values[name]), fit.values[name], 0.0, fit.vector)
            row = _row(fit, partial(restricted, fit, name, line), start, line.error, method_for(fit, [place]))
            rows[name] = {
                "parameter": entry.base,
                "contrast": f"{'shift at' if entry.level else 'slope in'} {label}",
                **row,
            }
        pair = {name, parameters.names[first]}
        if entry.is_value and place != first and pair & set(fit.free) and not pair & fit.no_effect.keys():
            contrast = 1.0 * (np.arange(len(fit.vector)) == place) - (np.arange(len(fit.vector)) == first)
            high = max(
                parameters.room(0 * fit.vector + 1 - 1e-6, place)
                if place in parameters.gains
                else entry.parameter.high - entry.parameter.low,
                0,
            )
            axis = Symmetric(
                high, float(np.clip(np.sqrt(max(contrast @ covariance @ contrast, 0)), 1e-9 * high, high / 4))
            )
            estimate = float(contrast @ fit.vector)
            start = Point(axis.place(estimate), estimate, 0.0, fit.vector)
            at = partial(_at_difference, fit, space, contrast, axis)
            row = _row(
                fit,
                at,
                start,
                axis.bend / axis.value(start.place)[1],
                method_for(fit, [place, first]) if _arms(fit, contrast) is None else PERMUTATION,
            )
            base = level_name(entry.term, parameters.entries[parameters.names[first]].level)
            rows[name] = {"parameter": entry.base, "contrast": f"{label} − {base}", **row}
    return rows
