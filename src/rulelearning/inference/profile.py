"""Profile likelihoods: the best fit at each value of one parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.errors import ModelError
from rulelearning.core.parallel import Workers
from rulelearning.core.words import suggestion
from rulelearning.data.experiment import Experiment
from rulelearning.inference.curvature import interior
from rulelearning.inference.effort import REFIT, TEST, Effort
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.intervals import Profile, cut_off
from rulelearning.inference.refitting import Refitter
from rulelearning.inference.space import ALMOST_ONE, Axis, Space
from rulelearning.models.likelihood import Likelihood

_POINTS = 15
_FAR = 0.9999
"""The level up to which a quick profile goes on, since it may dip between two peaks."""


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
        return refitter(likelihood, seeds.generator(self.seed, "profile"), effort=TEST.suited(likelihood)).loglik


class _Line:
    """All the values of one parameter, on the scale of the search, from 0 to 1."""

    value: Callable[[float], float]

    def __init__(self, estimate: Estimate, name: str) -> None:
        space, point = interior(estimate, also=estimate.on_bound)
        parameters, coordinate, slopes = space.parameters, space.names.index(name), space.working(point)[1]
        information = slopes.T @ estimate.bound_likelihood.curvature(estimate.working)[2] @ slopes
        error = float(np.linalg.inv(information + np.eye(len(point)))[coordinate, coordinate]) ** 0.5
        self.error, self.longest_stride = max(error, 0.005), 0.15
        """A rough standard error of the estimate's place, and a step that leaves no feature out."""
        bounds = parameters.bounds[name]
        if name in estimate.gains and name.replace("beta1", "beta0") in space.names:
            # As β0 nears 1, β1 spans many more orders of magnitude than the gain does.
            axis = Axis.of(bounds, 0, bounds.high / (1 - ALMOST_ONE))
            self.place, self.value = axis.place(estimate.values[name]), lambda place: axis.value(place)[0]
            self.error, self.longest_stride = min(self.error, 0.04), 0.04
            return
        if bounds.kind == "mass":
            # It may take all that the other free masses have.
            group = [parameters.names[i] for i in parameters.mass_group(space.places[coordinate])]
            space = Space(parameters, {other: 0.0 for other in group if other != name} | space.fixed)
            point, coordinate = space.point(estimate.working), space.names.index(name)
        own = np.arange(len(point)) == coordinate
        self.place = float(point[coordinate])
        self.value = lambda place: parameters.named(space.working(np.where(own, place, point))[0])[name]


def _around(estimate: Estimate, name: str) -> list[float]:
    """Values over about four standard errors each way, evenly on the search's scale."""
    line, best = _Line(estimate, name), estimate.values[name]
    places = np.linspace(max(line.place - 4 * line.error, 0), min(line.place + 4 * line.error, 1), _POINTS)
    return [best, *(value for value in map(line.value, places) if abs(value - best) > 1e-9 * abs(best))]


def _walk(estimate: Estimate, name: str, line: _Line, direction: int, effect: float) -> Iterator[tuple[float, float]]:
    """Values and drops, each climbed to from the one before, as far as a bound or a far drop."""
    likelihood = estimate.bound_likelihood
    edge, far = (cut_off(level, effect, estimate.sample.sessions) ** 2 / 2 for level in (0.95, _FAR))
    # Starting afresh could swap latent types, whose values would then pass for each other's.
    afresh = len(likelihood.learners) == 1
    place, stride, drop, peak = line.place, min(line.error, 0.1), 0.0, estimate.values
    while drop < far and (place if direction < 0 else 1 - place) > 1e-9:
        place, stride = min(max(place + direction * stride, 0.0), 1.0), min(1.3 * stride, line.longest_stride)
        value = line.value(place)
        held = Refitter(likelihood.spec, {**estimate.fixed, name: value}, [peak])
        try:
            refit = held(likelihood, seeds.generator(0), [likelihood.parameters.typical] * afresh, Effort(0, 0, 0))
        except ModelError:
            return  # The value makes some choice impossible.
        if afresh and drop <= edge < estimate.loglik - refit.loglik:
            # An interval would end here, unless another peak is higher.
            refit.run(REFIT.suited(likelihood), [likelihood.parameters.unchecked(p) for p in estimate.other_peaks])
        drop, peak = estimate.loglik - refit.loglik, refit.named
        yield value, drop


def outline(estimate: Estimate, effects: Mapping[str, float], name: str) -> Profile:
    """A quick profile: a walk each way from the estimate."""
    line, likelihood = _Line(estimate, name), estimate.bound_likelihood
    drops = {value: drop for way in (-1, 1) for value, drop in _walk(estimate, name, line, way, effects[name])}
    drops[estimate.values[name]] = 0.0
    for peak in estimate.other_peaks:
        # A walk may pass under a peak that the fit's search found.
        drop = estimate.loglik - likelihood.loglik(likelihood.parameters.unchecked(peak))
        if drop < np.interp(peak[name], *np.transpose(sorted(drops.items()))):
            drops[peak[name]] = drop
    return Profile(sorted(drops), [drops[value] for value in sorted(drops)], effects[name])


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
