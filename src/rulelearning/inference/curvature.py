"""What the likelihood's shape at the estimates says: which can move, and which move together."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.space import Space

_FLAT = 2e-3
"""An eigenvalue of the information's correlation matrix below this is a ridge in the likelihood."""
_UNPRESSED = 0.01
"""A slope of fewer standard deviations than this is none."""


def interior(estimate: Estimate, also: Collection[str] = ()) -> tuple[Space, Floats]:
    """The space of the estimates that are not on a bound, or are `also` wanted, and their place in it."""
    parameters = estimate.bound_likelihood.parameters
    values = parameters.named(estimate.working)
    held = [*estimate.no_effect, *(name for name in estimate.on_bound if name not in also)]
    space = Space(parameters, {name: values[name] for name in held} | estimate.fixed)
    return space, space.point(estimate.working)


def session_quadratics(estimate: Estimate, space: Space, point: Floats) -> tuple[Floats, Floats]:
    """Each session's scores and information at a point, in the space's coordinates."""
    likelihood, (working, slopes) = estimate.bound_likelihood, space.working(point)
    return likelihood.session_scores(working) @ slopes, slopes.T @ likelihood.session_information(working) @ slopes


def confounded(estimate: Estimate) -> list[list[str]]:
    """Groups of parameters that can move together with almost no change in any prediction."""
    space, point = interior(estimate, also=estimate.on_bound)
    _, gradient, information = estimate.bound_likelihood.curvature(space.working(point)[0])
    scale = np.sqrt(np.maximum(np.diag(information), 1e-300))
    # A ridge may end on a bound, so an estimate there counts unless the data press it against the bound.
    loose = {
        name: place
        for name, place in zip(space.names, space.places, strict=True)
        if name not in estimate.on_bound or abs(gradient[place]) < _UNPRESSED * scale[place]
    }
    names, places = list(loose), np.array(list(loose.values()), dtype=np.int64)
    values, vectors = np.linalg.eigh((information / np.outer(scale, scale))[np.ix_(places, places)])
    ridges = vectors[:, values < _FLAT]
    linked = np.abs(ridges @ ridges.T) > 0.03
    groups: list[set[int]] = []
    for row in linked:
        members = set(np.flatnonzero(row).tolist())
        touching = [group for group in groups if group & members]
        groups = [group for group in groups if not group & members] + [members.union(*touching)]
    return [[names[i] for i in sorted(group)] for group in groups if len(group) > 1]
