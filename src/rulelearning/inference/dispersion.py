"""What the sessions' disagreement says about the uncertainty of a sum or an estimate."""

import math

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.inference.curvature import interior, session_quadratics
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.p_values import chi2_p_value

_ONE_SESSION = 0.05
"""If the sessions' residuals can hold less than this share of a variance, one session alone decides the estimate."""


def _design_effect(scores: Floats, information: Floats, place: int) -> float:
    """The squares of the sessions' pulls on one estimate, over what the model expects of them once it is fitted."""
    # The unit cube's own size bounds a variance. The sessions share that information, so that equal ones leave no pull.
    information = information + np.eye(scores.shape[1]) / len(scores)
    variance = np.linalg.inv(information.sum(axis=0))
    response, leverage = variance[place], information @ variance
    pulls = (scores - leverage @ scores.sum(axis=0)) @ response
    expected = response @ (information - leverage @ information).sum(axis=0) @ response
    return float(pulls @ pulls / expected) if expected > _ONE_SESSION * response[place] else 1.0


def design_effects(estimate: Estimate) -> dict[str, float]:
    """For each estimate, its variance clustered by session over its variance under the model; at least 1."""
    effects = dict.fromkeys(estimate.free, 1.0)
    if estimate.sample.sessions < 2 or not effects:
        return effects
    space, point = interior(estimate, also=estimate.on_bound)
    scores, information = session_quadratics(estimate, space, point)
    for place, name in enumerate(space.names):
        moving = [i for i, other in enumerate(space.names) if other == name or other not in estimate.on_bound]
        own = information[:, moving][:, :, moving]
        effects[name] = max(1.0, _design_effect(scores[:, moving], own, moving.index(place)))
    return effects


def is_significant(design_effect: float, sessions: int, level: float) -> bool:
    return chi2_p_value((sessions - 1) * design_effect, sessions - 1) < level


def clustered_se(differences: Floats) -> float:
    """The standard error of a sum over sessions."""
    return float(np.sqrt(len(differences)) * differences.std(ddof=1)) if len(differences) > 1 else math.nan
