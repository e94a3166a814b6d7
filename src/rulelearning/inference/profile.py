"""Profile likelihoods: the best fit at each value of one parameter."""

from __future__ import annotations

from collections.abc import Sequence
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

_POINTS = 15


@dataclass(frozen=True)
class _AtValue:
    refitter: Refitter
    data: Experiment
    name: str
    seed: int

    def __call__(self, value: float) -> float:
        refitter = replace(self.refitter, fixed={**self.refitter.fixed, self.name: value})
        return refitter(self.data, seeds.generator(self.seed, "profile"), effort=TEST).loglik


def _around(estimate: Estimate, name: str) -> list[float]:
    """Values over about four standard errors each way, evenly on the search's scale."""
    space, point = interior(estimate, bounds_too=True)
    axis, slopes = space.names.index(name), space.working(point)[1]
    information = slopes.T @ estimate.bound_likelihood.curvature(estimate.working)[2] @ slopes
    reach = max(4 * np.sqrt(np.linalg.inv(information + np.eye(len(point)))[axis, axis]), 0.02)
    places = np.linspace(max(point[axis] - reach, 0), min(point[axis] + reach, 1), _POINTS)
    points = [np.where(np.arange(len(point)) == axis, place, point) for place in places]
    return [estimate.values[name], *(space.parameters.named(space.working(at)[0])[name] for at in points)]


def profile(
    estimate: Estimate, name: str, values: Sequence[float] | None, seed: int, workers: Workers
) -> pd.DataFrame:
    """By value: the best `loglik`, and its `drop` from the best of all."""
    if name not in estimate.free:
        raise ModelError(f'"{name}" has no estimate to profile. {suggestion(name, estimate.free)}')
    grid = sorted(
        {float(f"{value:.12g}") for value in (_around(estimate, name) if values is None else values)}
    )
    logliks = np.array(
        workers.map(_AtValue(Refitter.of(estimate), estimate.data, name, seed), grid, f"Profile of {name}")
    )
    drops = logliks.max(initial=estimate.loglik) - logliks
    return pd.DataFrame({"loglik": logliks, "drop": drops}, index=pd.Index(grid, name=name))
