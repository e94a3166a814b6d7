"""Quick standard errors, clustered by session, and where they would mislead."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Floats
from rulelearning.core.words import listing
from rulelearning.inference.curvature import confounded, interior
from rulelearning.inference.estimate import ENOUGH_SESSIONS, Estimate
from rulelearning.inference.space import Space

_COLLAPSED = 0.2
"""A clustered error below this share of the curvature's own is spurious. That happens where a parameter's slight
effect turns at the estimate, so that every session's score in it is 0."""


def _variances(estimate: Estimate, space: Space, point: Floats) -> tuple[Floats, Floats] | None:
    """Those of users' values, clustered and from the curvature alone. None where the likelihood is not concave."""
    likelihood, parameters = estimate.bound_likelihood, space.parameters
    hessian, to_public = np.empty((len(point), len(point))), np.empty((len(parameters.names), len(point)))
    for i in range(len(point)):
        ends = [np.clip(point + sign * 1e-5 * (np.arange(len(point)) == i), 0, 1) for sign in (1, -1)]
        (high, high_slopes), (low, low_slopes) = map(space.working, ends)
        width = ends[0][i] - ends[1][i]
        hessian[i] = (
            likelihood.scored(high).gradient @ high_slopes - likelihood.scored(low).gradient @ low_slopes
        ) / width
        to_public[:, i] = np.subtract(parameters.to_public(high), parameters.to_public(low)) / width
    curvature = -(hessian + hessian.T) / 2
    if np.linalg.eigvalsh(curvature).min() < -1e-3:
        return None
    scores = likelihood.session_scores(estimate.working) @ space.working(point)[1]
    response = np.linalg.pinv(curvature, rcond=1e-10) @ to_public.T
    influence = (scores - scores.mean(axis=0)) @ response
    return (influence**2).sum(axis=0) * len(scores) / (len(scores) - 1), np.diag(to_public @ response)


def standard_errors(estimate: Estimate) -> pd.DataFrame:
    """Standard errors clustered by session, with a `note` in place of each that would not be valid."""
    notes = dict.fromkeys(estimate.fixed, "fixed") | dict.fromkeys(estimate.no_effect, "no effect")
    notes |= {name: f"at its {end} bound" for name, end in estimate.on_bound.items()}
    space, point = interior(estimate)
    errors = dict.fromkeys(estimate.values, math.nan)
    if estimate.sample.sessions < ENOUGH_SESSIONS:
        notes = dict.fromkeys(errors, f"fewer than {ENOUGH_SESSIONS} sessions") | notes
    elif len(space) >= estimate.sample.sessions:
        notes = dict.fromkeys(errors, "no more sessions than parameters") | notes
    elif len(space) and (variances := _variances(estimate, space, point)) is None:
        notes = dict.fromkeys(errors, "the likelihood is not concave here") | notes
    elif len(space):
        assert variances is not None
        clustered, plain = variances
        errors = dict(zip(errors, np.sqrt(clustered).tolist(), strict=True))
        collapsed = dict(zip(errors, clustered < _COLLAPSED**2 * plain, strict=True))
        for group in confounded(estimate):
            notes |= {name: f"confounded with {listing(n for n in group if n != name)}" for name in group}
        for name, (low, high) in estimate.limits.items():
            value, prefix = estimate.values[name], name.removesuffix("theta")
            if prefix != name and estimate.values.get(prefix + "nu2", 0) > 0:
                notes.setdefault(name, "the likelihood jumps in it")
            if min(value - low, high - value) < 2 * errors[name]:
                notes.setdefault(name, "within two standard errors of a bound")
            if collapsed[name]:
                notes.setdefault(name, "the likelihood is much flatter than it would imply")
    return pd.DataFrame(
        {
            "estimate": estimate.values,
            "se": {name: math.nan if name in notes else error for name, error in errors.items()},
            "note": {name: notes.get(name, "") for name in errors},
        }
    )
