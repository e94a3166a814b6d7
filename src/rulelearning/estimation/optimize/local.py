"""One local search for a maximum.

Fisher scoring in a trust region takes the long steps, which it does in about a quarter of the evaluations
that L-BFGS-B needs. BFGS updates take over near the top, where the information is a poorer guide.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.engine.newton import best_step, learn_curvature
from rulelearning.parameters.space import Space

ROUGH, FINE = 5e-3, 1e-7
"""A local search ends when its next step promises less than this."""
_SCORING_UNTIL = 0.3


class Maximum(NamedTuple):
    loglik: float
    values: Floats
    precise: bool = True
    """False where the log-likelihood may be in single precision."""


class Objective(Protocol):
    """A likelihood, or one with a penalty."""

    def gradient(self, values: Floats, jobs: int = 1, *, precise: bool = True) -> tuple[float, Floats]: ...

    def information(
        self, values: Floats, jobs: int = 1, *, precise: bool = True, outer: bool = False
    ) -> tuple[float, Floats, Floats]: ...


def local_search(
    objective: Objective,
    space: Space,
    point: Floats,
    tolerance: float,
    *,
    jobs: int = 1,
    rival: float = -math.inf,
    outer: bool = False,
    steps: int = 300,
    precise: bool = True,
    known: Sequence[tuple[Floats, Maximum]] = (),
    near: float = 0.0,
) -> Maximum:
    """Search from a point. Below a `rival` maximum, give up once the steps promise little of the gap.

    A search ends at a `known` maximum, given with its point, once a step aims at it: where the quadratic model is
    within `near` of its top there, and foretells the height about as closely.
    """

    def survey(at: Floats, scoring: bool) -> tuple[float, Floats, Floats | None]:
        values, jacobian = space.values(at)
        if not scoring:
            loglik, gradient = objective.gradient(values, jobs, precise=precise)
            return loglik, gradient @ jacobian, None
        loglik, gradient, roots = objective.information(values, jobs, precise=precise, outer=outer)
        roots = roots @ jacobian
        return loglik, gradient @ jacobian, roots.T @ roots + ridge

    n, ridge = len(space), np.eye(len(space))
    radius, work = np.full(n, 0.25), np.empty((n + 3, n))
    jumpy = np.array([kind == "theta" for kind in space.kinds], dtype=bool)
    with np.errstate(all="ignore"):
        loglik, gradient, curvature = survey(point, True)
        scoring = True
        for _ in range(steps if n and math.isfinite(loglik) else 0):
            assert curvature is not None
            trial = np.empty(n)
            promise, length = best_step(curvature, gradient, point, radius, trial, work)
            if not promise > (tolerance * max(1, 4 * (rival - loglik))) or length < 1e-9:
                break
            for place, maximum in known:
                if loglik < maximum.loglik and abs(loglik + promise - maximum.loglik) < 2 * near:
                    miss = trial - place
                    if miss @ curvature @ miss < 2 * near:
                        return maximum
            reached, new_gradient, information = survey(trial, scoring)
            gain, moved = reached - loglik, trial - point
            if not math.isfinite(gain + new_gradient.sum()):
                gain = -math.inf
            if not scoring and gain > -3 * promise:
                learn_curvature(curvature, moved, gradient - new_gradient, work)
            if gain > 0:
                point, loglik, gradient = trial, reached, new_gradient
                curvature = curvature if information is None else information
                scoring = gain > _SCORING_UNTIL
            if gain < -3 * promise and length < 0.05 and np.abs(moved[jumpy]).max(initial=0) > 1e-7:
                # The likelihood jumps in θ̄ where a best reply switches. Close in on that edge alone.
                radius[jumpy] = 0.3 * np.abs(moved[jumpy])
            elif gain < 0.1 * promise:
                np.minimum(radius, 0.4 * length, out=radius)
            elif gain > 0.6 * promise:
                np.maximum(radius, np.minimum(np.where(jumpy, 2 * np.abs(moved), 2 * length), 0.5), out=radius)
    return Maximum(loglik if math.isfinite(loglik) else -math.inf, space.values(point)[0], precise)
