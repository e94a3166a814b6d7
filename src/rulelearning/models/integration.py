"""Place the nodes of the integral over random coefficients, and refine them until its error is small."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.models.heterogeneity import Nodes

if TYPE_CHECKING:
    from rulelearning.models.likelihood import Likelihood

MOST_NODES = 2**14
_USUAL_UNITS = 128


def first_count(dimensions: int) -> int:
    """Enough nodes to search with."""
    return {1: 16, 2: 64, 3: 128}.get(dimensions, 256)


def tolerance(dimensions: int, units: int) -> float:
    """The standard error aimed at. Beyond the usual number of units it is the same for each, so time grows evenly."""
    return (0.006 if dimensions <= 2 else 0.07) * math.sqrt(max(units / _USUAL_UNITS, 1))


def _step(likelihood: Likelihood, values: Floats, nodes: Nodes, jobs: int) -> Nodes:
    parts = [
        (part.units, *nodes.moments(part.units, part.z, part.node_posterior))
        for part in likelihood.with_nodes(nodes).candidates(values, jobs=jobs)
        if part.z is not None
    ]
    return nodes.moved(*map(np.concatenate, zip(*parts, strict=True)))


def adapt(likelihood: Likelihood, values: Floats, count: int | None = None, jobs: int = 1) -> Likelihood:
    """The likelihood with nodes about each unit's posterior at these values."""
    nodes, sds = likelihood.nodes, likelihood.parameters.sds
    if nodes is None:
        return likelihood
    if not values[sds].any():
        return likelihood.with_nodes(replace(nodes, count=1))
    count, fresh = count or first_count(len(sds)), nodes.count == 1 or not nodes.mean.any()
    if fresh:
        nodes = nodes.unadapted(2 * first_count(len(sds)))
    for _ in range(3 + len(sds) // 2 if fresh else 0):
        nodes = _step(likelihood, values, nodes, jobs)
    return likelihood.with_nodes(_step(likelihood, values, replace(nodes, count=count), jobs))


def error(likelihood: Likelihood, values: Floats, jobs: int = 1) -> float:
    """The standard error of the log-likelihood, from independent sets of nodes."""
    nodes = likelihood.nodes
    if nodes is None or nodes.count == 1:
        return 0.0
    others = [replace(nodes, seed=nodes.seed + k) for k in range(2 if len(nodes.mean) >= 64 else 4)]
    logliks = np.array([likelihood.with_nodes(own).by_unit(values, jobs=jobs)[0] for own in others])
    return math.sqrt(np.nan_to_num(logliks, neginf=0).var(axis=0, ddof=1).sum())


def refine(likelihood: Likelihood, values: Floats, jobs: int = 1, most: int = MOST_NODES) -> tuple[Likelihood, float]:
    """The likelihood with as many nodes as its tolerance needs, and the error that is left."""
    if likelihood.nodes is None:
        return likelihood, 0.0
    units, dimensions = likelihood.nodes.mean.shape
    # A few units cost little, so they get more.
    count = max(first_count(dimensions), 2 ** round(math.log2(1024 / min(units, 1024))))
    while True:
        likelihood = adapt(likelihood, values, min(count, most), jobs)
        excess = (found := error(likelihood, values, jobs)) / tolerance(dimensions, units)
        if excess <= 1 or count >= most:
            return likelihood, found
        count *= 4 if excess > 2.5 and dimensions > 1 else 2
