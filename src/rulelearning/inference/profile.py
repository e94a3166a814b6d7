"""Profile likelihoods: the best fit at each value of one parameter."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.errors import ModelError
from rulelearning.core.parallel import Workers
from rulelearning.core.words import suggestion
from rulelearning.data.experiment import Experiment
from rulelearning.inference.curvature import interior
from rulelearning.inference.effort import TEST, Effort
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.intervals import Profile
from rulelearning.inference.refitting import Refitter
from rulelearning.inference.space import Space
from rulelearning.models.likelihood import Likelihood

_POINTS = 15
_FAR = 8
"""A drop well past that of a 99% interval, since a profile may dip between two peaks."""


@dataclass(frozen=True)
class _AtValue:
    refitter: Refitter
    data: Experiment
    name: str
    seed: int

    def __call__(self, value: float) -> float:
        refitter = replace(self.refitter, fixed={**self.refitter.fixed, self.name: value})
        likelihood = Likelihood.of(refitter.spec, self.data)
        space = Space(likelihood.parameters, refitter.fixed)
        if likelihood.loglik(space.working(space.point(likelihood.parameters.typical))[0]) == -np.inf:
            # Every rule that the value leaves is in play here, and none can make some choice.
            return -np.inf
        return refitter(likelihood, seeds.generator(self.seed, "profile"), effort=TEST).loglik


class _Line:
    """One parameter's values along its axis of the search's cube, through the estimates."""

    def __init__(self, estimate: Estimate, name: str) -> None:
        self._space, self._point = interior(estimate, bounds_too=True)
        self._name, self._axis = name, self._space.names.index(name)
        slopes = self._space.working(self._point)[1]
        information = slopes.T @ estimate.bound_likelihood.curvature(estimate.working)[2] @ slopes
        self.place = float(self._point[self._axis])
        self.error = max(
            float(np.linalg.inv(information + np.eye(len(slopes.T)))[self._axis, self._axis]) ** 0.5, 0.005
        )
        """A rough standard error of the estimate's place."""

    def value(self, place: float) -> float:
        point = np.where(np.arange(len(self._point)) == self._axis, place, self._point)
        return self._space.parameters.named(self._space.working(point)[0])[self._name]


def _around(estimate: Estimate, name: str) -> list[float]:
    """Values over about four standard errors each way, evenly on the search's scale."""
    line, best = _Line(estimate, name), estimate.values[name]
    places = np.linspace(max(line.place - 4 * line.error, 0), min(line.place + 4 * line.error, 1), _POINTS)
    return [best, *(value for value in map(line.value, places) if abs(value - best) > 1e-9 * abs(best))]


def outline(estimate: Estimate, effects: Mapping[str, float], name: str) -> Profile:
    """A quick profile: a walk each way from the estimate, to a bound or a far drop."""
    line, likelihood, refitter = _Line(estimate, name), estimate.bound_likelihood, Refitter.of(estimate)
    # Starting afresh could swap latent types, whose values would then pass for each other's.
    also = [likelihood.parameters.typical] if len(likelihood.learners) == 1 else []
    points = [(estimate.values[name], 0.0)]
    for direction in -1, 1:
        place, stride, drop, peak = line.place, min(line.error, 0.1), 0.0, estimate.values
        while drop < _FAR * effects[name] and (place if direction < 0 else 1 - place) > 1e-9:
            place, stride = min(max(place + direction * stride, 0.0), 1.0), min(1.3 * stride, 0.15)
            held = replace(refitter, fixed={**estimate.fixed, name: line.value(place)}, peaks=[peak])
            try:
                refit = held(likelihood, seeds.generator(0), also, Effort(0, 0, 0))
            except ModelError:
                break  # The value makes some choice impossible.
            drop, peak = estimate.loglik - refit.loglik, refit.named
            points.append((line.value(place), drop))
    for peak in estimate.other_peaks:
        # The walk climbs from nearby, and may pass under a peak that the fit's search found.
        drop = estimate.loglik - likelihood.loglik(likelihood.parameters.unchecked(peak))
        if drop < np.interp(peak[name], *np.transpose(sorted(points))):
            points = [point for point in points if point[0] != peak[name]] + [(peak[name], drop)]
    values, drops = zip(*sorted(points), strict=True)
    return Profile(values, drops, effects[name])


def profile(estimate: Estimate, name: str, values: Sequence[float] | None, seed: int, workers: Workers) -> pd.DataFrame:
    """By value: the best `loglik`, and its `drop` from the best of all."""
    if name not in estimate.free:
        raise ModelError(f'"{name}" has no estimate to profile. {suggestion(name, estimate.free)}')
    values = _around(estimate, name) if values is None else values
    if isinstance(values, str) or not isinstance(values, Iterable) or not (values := list(values)):
        raise ModelError(f"The values of {name} are {values!r}. Give a list of numbers.")
    parameters = estimate.bound_likelihood.parameters
    grid = sorted({parameters.numbers({name: value})[name] for value in values})
    for value in grid:
        Space(parameters, {**estimate.fixed, name: value})  # It refuses a value out of bounds before any work.
    logliks = np.array(
        workers.map(_AtValue(Refitter.of(estimate), estimate.data, name, seed), grid, f"Profile of {name}")
    )
    drops = logliks.max(initial=estimate.loglik) - logliks
    return pd.DataFrame({"loglik": logliks, "drop": drops}, index=pd.Index(grid, name=name))
