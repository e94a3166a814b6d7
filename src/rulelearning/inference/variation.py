"""How much sessions differ in their parameters, so that a simulated null can differ as much.

Each session's place in the search's unit cube is normal about a centre, with a spread for each coordinate.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.inference.curvature import interior, session_quadratics
from rulelearning.inference.dispersion import design_effects, is_significant
from rulelearning.inference.estimate import ENOUGH_SESSIONS, Estimate
from rulelearning.inference.intervals import freedom
from rulelearning.inference.space import Space

_MULTIPLES = np.concatenate([[0], np.geomspace(0.25, 250, 51)])
"""The spreads that are tried, in one session's standard errors."""
_WIDEST = 0.25
_SWEEPS = 3
_EDGE = 1e-5


@dataclass(frozen=True)
class Variation:
    space: Space
    centre: Floats
    spreads: Floats

    @property
    def names(self) -> list[str]:
        """The parameters in which the sessions differ."""
        return [name for name, spread in zip(self.space.names, self.spreads, strict=True) if spread]

    def draw(self, rng: np.random.Generator, sessions: int) -> Floats:
        """Working values [session, parameter]. The spreads are known only roughly, so they are drawn too."""
        degrees = freedom(sessions)
        spreads = self.spreads * np.sqrt(degrees / rng.chisquare(degrees, len(self.spreads)))
        points = rng.normal(self.centre, spreads, (sessions, len(spreads)))
        return np.array([self.space.working(point)[0] for point in points.clip(0, 1)])


def spread_loglik(scores: Floats, information: Floats, spreads: Floats) -> float:
    """The likelihood of spreads, from each session's quadratic, with its place and the centre integrated out."""
    identity, variances = np.eye(len(spreads)), spreads**2
    shrink = np.linalg.inv(identity + information * variances)
    shrunk = np.einsum("kij,kj->ki", shrink, scores)
    within = (scores * variances * shrunk).sum() + np.linalg.slogdet(shrink)[1].sum()
    # The unit cube's own size bounds the centre.
    slope, curvature = shrunk.sum(axis=0), (shrink @ information).sum(axis=0) + identity
    return float(within + slope @ np.linalg.solve(curvature, slope) - np.linalg.slogdet(curvature)[1]) / 2


def spreads_of(estimate: Estimate, names: Collection[str]) -> dict[str, float]:
    """The likeliest spreads of these parameters, if the sessions share the others."""
    space, point = interior(estimate, also=names)
    scores, information = session_quadratics(estimate, space, point)
    places, spreads = [place for place, name in enumerate(space.names) if name in names], np.zeros(len(space))
    for place in places * _SWEEPS:
        error = (information[:, place, place].mean() + 1) ** -0.5
        tries = np.tile(spreads, (len(_MULTIPLES), 1))
        tries[:, place] = np.minimum(_MULTIPLES * error, _WIDEST)
        logliks = np.array([spread_loglik(scores, information, tried) for tried in tries])
        spreads = tries[np.argmax(logliks > logliks.max() - 1e-6)]
    return dict(zip(space.names, spreads.tolist(), strict=True))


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


def _may_matter(null: Estimate, full: Estimate, names: Mapping[str, str]) -> bool:
    """A few sessions cannot show that they are alike. More can, so they must be seen to differ in a tested value."""
    sessions = null.sample.sessions
    if sessions < ENOUGH_SESSIONS:
        return sessions > 1
    pinned = {names[name]: value for name, value in null.fixed.items() if names.get(name) in full.free}
    tested = [name for name, value in pinned.items() if value not in full.limits[name]]
    effects = design_effects(full) if tested else {}
    return any(is_significant(effects[name], sessions, 0.05) for name in tested)


def variation_of(null: Estimate, full: Estimate, names: Mapping[str, str]) -> Variation | None:
    """About the null's values; None if the sessions look alike. `names` gives the alternative's for the null's.

    The spreads are the alternative's, since a false null fits alike sessions unequally badly.
    """
    space = _varying(null, [name for name in null.values if names.get(name) not in full.free])
    if not (len(space) and _may_matter(null, full, names)):
        return None
    found = spreads_of(full, [names[name] for name in space.names])
    spreads = np.array([found.get(names[name], 0.0) for name in space.names])
    return Variation(space, space.point(null.working), spreads) if spreads.any() else None
