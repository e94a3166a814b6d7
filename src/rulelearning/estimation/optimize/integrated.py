"""The search with random coefficients, whose integral must follow the values as they move."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.estimation.optimize.effort import FULL, Effort
from rulelearning.estimation.optimize.local import Maximum, Objective, local_search, steps_from
from rulelearning.estimation.optimize.multistart import Search, Start
from rulelearning.models import integration
from rulelearning.models.likelihood import Likelihood

_ROUNDS, _STEPS = 12, 12
_FIRST_SD = 0.8
_MOST_SEARCH_NODES = 1024
"""More nodes would sharpen the log-likelihood, but hardly move its maximum."""


def follow(
    likelihood: Likelihood,
    start: Start,
    tolerance: float,
    *,
    count: int | None = None,
    jobs: int = 1,
    rival: float = -math.inf,
    objective: Callable[[Likelihood], Objective] = lambda own: own,
) -> tuple[Likelihood, Maximum]:
    """A local search in rounds. In each the nodes stay put, so that the objective is smooth and its gradient exact."""
    space, point = start
    if likelihood.nodes is None:
        return likelihood, local_search(objective(likelihood), steps_from(space, point, tolerance, rival=rival), jobs)
    values = space.values(point)[0]
    for _ in range(_ROUNDS):
        likelihood = integration.adapt(likelihood, values, count, jobs)
        own = objective(likelihood)
        before = own.gradient(values, jobs)[0]
        found = local_search(own, steps_from(space, space.point(values), tolerance, most=_STEPS), jobs)
        values = found.values
        if not found.loglik - before > max(30 * tolerance, (rival - found.loglik) / 3):
            break
    return likelihood, found


class IntegratedSearch(Search):
    """Few starts, since each is costly and the fit without random coefficients has shown where to look."""

    def run(self, effort: Effort, known: Sequence[Floats] = ()) -> Maximum:
        sds, blank = [i for i in self.likelihood.parameters.sds if i in self.space.places], self.likelihood
        starts = []
        for values in map(np.copy, known):
            values[sds] = np.where(values[sds] > 0, values[sds], _FIRST_SD)
            starts.append(self.start_at(values))
        whole = effort.first >= FULL.first // 2 and effort.perturbations > FULL.perturbations // 4
        starts += [
            (self.space, point) for point in self.space.draw(self.rng, max(effort.first // 4 * whole, not starts))
        ]
        reached: list[tuple[Likelihood, Maximum]] = []
        self._planned, rival = len(starts) + 2, -math.inf
        for start in starts:
            self._report(len(reached))
            reached.append(follow(blank, start, effort.tolerance, jobs=self.jobs, rival=rival))
            rival = max(rival, reached[-1][1].loglik)
        self.likelihood, best = max(reached, key=lambda pair: pair[1].loglik)
        if whole:
            best = self._polish(best, sds)
        # Rough integrals tell maxima apart only to within their error.
        slack = 3 * integration.error(max(reached, key=lambda pair: pair[1].loglik)[0], best.values, self.jobs) * whole
        self.ends += [best.loglik - max(rival - found.loglik - slack, 0) for _, found in reached]
        self.add([best, *(found for _, found in reached if found.loglik < min(best.loglik, rival) - slack)])
        if self.best is not best:
            self.likelihood, self.error = integration.refine(blank, self.best.values, self.jobs)
        self._report(self._planned)
        return self.best

    def _polish(self, best: Maximum, sds: list[int]) -> Maximum:
        """Search on with a finer integral, and take away each spread that gains nothing."""
        likelihood = integration.refine(self.likelihood, best.values, self.jobs, _MOST_SEARCH_NODES)[0]
        count = likelihood.nodes.count if likelihood.nodes else None
        likelihood, best = follow(likelihood, self.start_at(best.values), 1e-3, count=count, jobs=self.jobs)
        values, loglik = best.values, best.loglik
        for i in sorted(sds, key=lambda i: values[i]):
            without = np.where(np.arange(len(values)) == i, 0.0, values)
            if values[i] < _FIRST_SD and (lower := likelihood.loglik(without, self.jobs)) > loglik - 0.01:
                values, loglik = without, lower
        self.likelihood, self.error = integration.refine(likelihood, values, self.jobs)
        return Maximum(self.likelihood.loglik(values, self.jobs), values)
