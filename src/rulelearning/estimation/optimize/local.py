"""One local search for a maximum.

Fisher scoring in a trust region takes the long steps, which it does in about a quarter of the evaluations
that L-BFGS-B needs. BFGS updates take over near the top, where the information is a poorer guide.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.engine.newton import best_step, learn_curvature
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.space import Space

ROUGH, FINE = 5e-3, 1e-7
"""A local search ends when its next step promises less than this."""
SAME_MAXIMUM = 0.05
"""Local searches that end this close in log-likelihood count as agreeing."""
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


Evaluation = tuple[float, Floats] | tuple[float, Floats, Floats]
Steps = Generator[tuple[Floats, bool], Evaluation, Maximum]
"""A search that yields each vector to evaluate, and whether it wants the information there."""


def steps_from(
    space: Space,
    point: Floats,
    tolerance: float,
    *,
    rival: float = -math.inf,
    most: int = 300,
    known: Sequence[tuple[Floats, Maximum]] = (),
    near: float = 0.0,
) -> Steps:
    """Search from a point. Below a `rival` maximum, give up once the steps promise little of the gap.

    A search ends at a `known` maximum, given with its point, once a step aims at it: where the quadratic model is
    within `near` of its top there, and foretells the height about as closely.
    """
    n, ridge = len(space), np.eye(len(space))
    radius, work = np.full(n, 0.25), np.empty((n + 3, n))
    jumpy = np.array([kind == "theta" for kind in space.kinds], dtype=bool)
    (values, jacobian), scoring = space.values(point), True
    loglik, gradient, *roots = yield values, scoring
    gradient, curvature = gradient @ jacobian, _information(roots[0], jacobian) + ridge
    for _ in range(most if n and math.isfinite(loglik) else 0):
        trial = np.empty(n)
        promise, length = best_step(curvature, gradient, point, radius, trial, work)
        goes_on = promise > tolerance * max(1, 4 * (rival - loglik)) and length >= 1e-9
        under, over = 2 * near if goes_on else SAME_MAXIMUM, min(2 * near, SAME_MAXIMUM + promise / 4)
        for place, maximum in known:
            if -under < loglik + promise - maximum.loglik < over:
                miss = trial - place
                if miss @ curvature @ miss < 2 * near:
                    return maximum
        if not goes_on:
            break
        new_values, jacobian = space.values(trial)
        reached, new_gradient, *roots = yield new_values, scoring
        gain, moved, new_gradient = reached - loglik, trial - point, new_gradient @ jacobian
        if not math.isfinite(gain + new_gradient.sum()):
            gain = -math.inf
        if not scoring and gain > -3 * promise:
            learn_curvature(curvature, moved, gradient - new_gradient, work)
        if gain > 0:
            point, values, loglik, gradient = trial, new_values, reached, new_gradient
            curvature = _information(roots[0], jacobian) + ridge if scoring else curvature
            scoring = gain > _SCORING_UNTIL
        if gain < -3 * promise and length < 0.05 and np.abs(moved[jumpy]).max(initial=0) > 1e-7:
            # The likelihood jumps in θ̄ where a best reply switches. Close in on that edge alone.
            radius[jumpy] = 0.3 * np.abs(moved[jumpy])
        elif gain < 0.1 * promise:
            np.minimum(radius, 0.4 * length, out=radius)
        elif gain > 0.6 * promise:
            np.maximum(radius, np.minimum(np.where(jumpy, 2 * np.abs(moved), 2 * length), 0.5), out=radius)
    return Maximum(loglik if math.isfinite(loglik) else -math.inf, values, precise=False)


def _information(roots: Floats, jacobian: Floats) -> Floats:
    roots = roots @ jacobian
    return roots.T @ roots


def _side_by_side(
    searches: Sequence[Steps], evaluate: Callable[[list[tuple[Floats, bool]]], Sequence[Evaluation]]
) -> list[Maximum]:
    ends: dict[Steps, Maximum] = {}
    with np.errstate(all="ignore"):
        asked = {search: next(search) for search in searches}
        while asked:
            for search, found in zip(list(asked), evaluate(list(asked.values())), strict=True):
                try:
                    asked[search] = search.send(found)
                except StopIteration as stop:
                    ends[search] = stop.value
                    del asked[search]
    return [ends[search] for search in searches]


def local_search(
    objective: Objective, steps: Steps, jobs: int = 1, *, precise: bool = True, outer: bool = False
) -> Maximum:
    """Take one search's steps."""

    def evaluate(asked: list[tuple[Floats, bool]]) -> list[Evaluation]:
        values, scoring = asked[0]
        if scoring:
            return [objective.information(values, jobs, precise=precise, outer=outer)]
        return [objective.gradient(values, jobs, precise=precise)]

    return _side_by_side([steps], evaluate)[0]._replace(precise=precise)


def local_searches(likelihood: Likelihood, searches: Sequence[Steps], jobs: int, *, outer: bool) -> list[Maximum]:
    """Take the steps of several searches of a pooled model at once, in single precision."""
    return _side_by_side(
        searches,
        lambda asked: likelihood.information_at([values for values, _ in asked], jobs, precise=False, outer=outer),
    )
