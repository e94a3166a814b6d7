"""How much sessions differ in their parameters, so that a simulated null can differ as much.

Each session's place in the search's unit cube is normal about a centre, with one spread for all coordinates.
A few sessions could not measure one for each.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.space import Space

_SPREADS = np.concatenate([[0], np.geomspace(0.001, 0.25, 49)])
_EDGE = 1e-5
_SIGNIFICANT = 2.71 / 2
"""The gain in log-likelihood that a spread of 0 is rejected by, at 5%."""


@dataclass(frozen=True)
class Variation:
    space: Space
    centre: Floats
    spread: float
    is_significant: bool

    def draw(self, rng: np.random.Generator, sessions: int) -> Floats:
        """Working values [session, parameter]."""
        points = rng.normal(self.centre, self.spread, (sessions, len(self.centre)))
        return np.array([self.space.working(point)[0] for point in points.clip(0, 1)])


def spread_loglik(scores: Floats, information: Floats, spread: float) -> float:
    """The likelihood of a spread, from each session's quadratic, with its place and the centre integrated out."""
    identity = np.eye(scores.shape[1])
    shrink = np.linalg.inv(identity + spread**2 * information)
    shrunk = np.einsum("kij,kj->ki", shrink, scores)
    within = spread**2 * (scores * shrunk).sum() + np.linalg.slogdet(shrink)[1].sum()
    # The unit cube's own size bounds the centre.
    slope, curvature = shrunk.sum(axis=0), (shrink @ information).sum(axis=0) + identity
    return float(within + slope @ np.linalg.solve(curvature, slope) - np.linalg.slogdet(curvature)[1]) / 2


def _varying(estimate: Estimate, common: Collection[str]) -> Space:
    """A value on a bound cannot be the middle of others, so all sessions share it."""
    parameters = estimate.bound_likelihood.parameters
    values, held = parameters.named(estimate.working), {*common, *estimate.no_effect, *estimate.on_bound}
    while True:
        space = Space(parameters, {name: value for name, value in values.items() if name in held})
        places = zip(space.names, space.point(estimate.working), strict=True)
        if not (edges := {name for name, place in places if not _EDGE < place < 1 - _EDGE}):
            return space
        held |= edges


def variation_of(estimate: Estimate, common: Collection[str]) -> Variation | None:
    """None if the sessions look alike. They share the `common` parameters; other fixed values are their centre."""
    likelihood, space = estimate.bound_likelihood, _varying(estimate, common)
    if estimate.sample.sessions < 2 or not len(space):
        return None
    centre = space.point(estimate.working)
    working, slopes = space.working(centre)
    scores = likelihood.session_scores(working) @ slopes
    information = slopes.T @ likelihood.session_information(working) @ slopes
    logliks = np.array([spread_loglik(scores, information, spread) for spread in _SPREADS])
    best = int(logliks.argmax())
    gain = float(logliks[best] - logliks[0])
    return Variation(space, centre, float(_SPREADS[best]), gain > _SIGNIFICANT) if gain > 1e-6 else None
