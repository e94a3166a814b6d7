"""Profile likelihoods: the best fit at each value of one parameter."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.errors import ModelError, suggestion
from rulelearning.core.parallel import Workers
from rulelearning.data.experiment import Experiment
from rulelearning.inference.curvature import interior
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.fitting import Refitter
from rulelearning.inference.search import TEST
from rulelearning.inference.space import Space
from rulelearning.models.likelihood import Likelihood

_POINTS = 15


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


def _around(estimate: Estimate, name: str) -> list[float]:
    """Values over about four standard errors each way, evenly on the search's scale."""
    space, point = interior(estimate, bounds_too=True)
    axis, slopes = space.names.index(name), space.working(point)[1]
    information = slopes.T @ estimate.bound_likelihood.curvature(estimate.working)[2] @ slopes
    reach = max(4 * np.sqrt(np.linalg.inv(information + np.eye(len(point)))[axis, axis]), 0.02)
    places = np.linspace(max(point[axis] - reach, 0), min(point[axis] + reach, 1), _POINTS)
    points = [np.where(np.arange(len(point)) == axis, place, point) for place in places]
    values = [space.parameters.named(space.working(at)[0])[name] for at in points]
    best = estimate.values[name]
    return [best, *(value for value in values if abs(value - best) > 1e-9 * abs(best))]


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
