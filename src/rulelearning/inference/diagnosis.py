"""Which parameters have no effect, and which estimates are on a bound."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.inference.space import Space
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.spec import without_prefix
from rulelearning.parameters.parameter import SMALLEST_MASS


def _idle(likelihood: Likelihood, space: Space, working: Floats) -> list[str]:
    """Those that have no effect, even together. Only parameters with no slope anywhere need trying."""
    _, scores, jacobian = likelihood.scored(working)
    flat = ~(np.abs(scores @ jacobian).max(axis=0) > 1e-7)
    parameters, working, idle = likelihood.parameters, working.copy(), []
    stand_ins = parameters.unchecked({})
    for name, place in zip(space.names, space.places, strict=True):
        if flat[place] and not likelihood.has_effect(working, place):
            idle.append(name)
            working[place] = stand_ins[place]
    return idle


def without_effect(likelihood: Likelihood, fixed: Mapping[str, float]) -> dict[str, float]:
    """Stand-in values for the free parameters that have no effect in these data, whatever the others are."""
    parameters = likelihood.parameters
    space = Space(parameters, fixed)
    idle = _idle(likelihood, space, space.working(space.point(parameters.typical))[0]) if len(space) else []
    stand_ins = dict(zip(parameters.names, parameters.public({})[0], strict=True))
    return {name: stand_ins[name] for name in idle}


def estimates(
    likelihood: Likelihood, space: Space, fixed: Mapping[str, float], working: Floats
) -> tuple[dict[str, float], dict[str, str]]:
    """Users' values, with NaN for each that has no effect, and the reasons for those."""
    bounds, streams = likelihood.parameters.bounds, likelihood.streams
    reasons = {}
    for name in bounds:
        if name not in fixed and name not in space.names and (name in space.fixed or bounds[name].kind != "mass"):
            one_run = without_prefix(name).startswith("tau") and streams.opens_run.sum() == len(streams)
            given = " with these values fixed" if fixed else ""
            reasons[name] = "each session has one run" if one_run else f"it changes no prediction{given}"
    reasons |= dict.fromkeys(_idle(likelihood, space, working), "it changes no prediction at these estimates")
    return likelihood.parameters.named(working) | dict(fixed) | dict.fromkeys(reasons, math.nan), reasons


def on_bounds(space: Space, working: Floats) -> dict[str, str]:
    ends = {}
    for name, place, z in zip(space.names, space.places, space.point(working), strict=True):
        bounds = space.parameters.bounds[name]
        if bounds.kind == "mass":
            group = space.parameters.mass_group(place)
            low, high = working[place] < 1.01 * SMALLEST_MASS, working[group].sum() > 1 - 1.01 * SMALLEST_MASS
        else:
            low, high = (z < 1e-7, z > 1 - 1e-7)[:: -1 if (bounds.log_from or 0) < 0 else 1]
        if low or high:
            ends[name] = "lower" if low else "upper"
    return ends
