"""The search with random coefficients, whose integral must follow the values as they move."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.estimation.optimize.effort import FULL, Effort
from rulelearning.estimation.optimize.local import FINE, Maximum, Objective, local_search, steps_from
from rulelearning.estimation.optimize.multistart import Search, Start
from rulelearning.models import integration
from rulelearning.models.likelihood import Likelihood

_ROUNDS, _STEPS = 12, 12
_FIRST_SD = 0.8
_FINER, _MOST_SEARCH_NODES = 8, 1024
"""The last searches have so many times the nodes. More would sharpen the log-likelihood, but hardly move its top."""


class _Reached(NamedTuple):
    likelihood: Likelihood
    maximum: Maximum
    starts: int


def follow(
    likelihood: Likelihood,
    start: Start,
    tolerance: float,
    *,
    count: int | None = None,
    jobs: int = 1,
    leader: Maximum | None = None,
    precise: bool = True,
    objective: Callable[[Likelihood], Objective] = lambda own: own,
) -> tuple[Likelihood, Maximum]:
    """A local search in rounds. In each the nodes stay put, so that the objective is smooth and its gradient exact.

    It gives up far below a `leader`, and gives that very maximum if it comes to it.
    """
    space, point = start
    if likelihood.nodes is None:
        return likelihood, local_search(objective(likelihood), steps_from(space, point, tolerance), jobs)
    values, last = space.values(point)[0], math.inf
    for _ in range(_ROUNDS):
        likelihood = integration.adapt(likelihood, values, count, jobs)
        own, known = objective(likelihood), []
        if leader:
            # Only heights on the same nodes can be compared closely.
            height = likelihood.loglik(leader.values, jobs, precise=precise)
            known = [(space.point(leader.values), Maximum(height, leader.values))]
        before = own.gradient(values, jobs, precise=precise)[0]
        steps = steps_from(space, space.point(values), tolerance, most=_STEPS, known=known, near=FULL.near)
        found = local_search(own, steps, jobs, precise=precise)
        if leader and found.values is leader.values:
            return likelihood, leader
        # Moving the nodes may gain more than the steps do.
        gain, last, values = found.loglik - min(before, last), found.loglik, found.values
        if not gain > max(30 * tolerance, (leader.loglik - found.loglik) / 10 if leader else 0):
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
        fresh = effort.first // 4 if whole else 0 if starts else 1
        starts += [(self.space, point) for point in self.space.draw(self.rng, fresh)]
        self._planned = len(starts) + 2
        reached = self._in_turn([(blank, start, 1) for start in starts], effort.tolerance, precise=not whole)
        if whole:
            reached = self._again(reached)
        self.likelihood, best, agreed = reached[0]
        if effort.final <= FINE:  # A fit reports its log-likelihood however short its search was. A refit does not.
            best = self._without_spreads(best, sds)
        lower = [(found._replace(loglik=min(found.loglik, best.loglik)), times) for _, found, times in reached[1:]]
        self.ends += [found.loglik for found, times in [(best, agreed), *lower] for _ in range(times)]
        self.add([best, *(found for found, _ in lower)])
        if self.best is not best:
            self.likelihood, self.error = integration.refine(blank, self.best.values, self.jobs)
        self._report(self._planned)
        return self.best

    def _in_turn(
        self,
        starts: Sequence[tuple[Likelihood, Start, int]],
        tolerance: float,
        count: int | None = None,
        *,
        precise: bool,
    ) -> list[_Reached]:
        """The distinct maxima, best first, from starts that each stand for some number of the first ones."""
        reached: list[_Reached] = []
        for done, (likelihood, start, times) in enumerate(starts):
            self._report(self._planned - 2 if count else done)
            leader = reached[0].maximum if reached else None
            own, found = follow(
                likelihood, start, tolerance, count=count, jobs=self.jobs, leader=leader, precise=precise
            )
            if found is leader:
                reached[0] = reached[0]._replace(starts=reached[0].starts + times)
            else:
                reached = sorted([*reached, _Reached(own, found, times)], key=lambda one: -one.maximum.loglik)
        return reached

    def _again(self, reached: list[_Reached]) -> list[_Reached]:
        """Search on with a finer integral, from each maximum that the rough ones cannot tell from the best."""
        rough, best, _ = reached[0]
        lowest = best.loglik - FULL.near - 3 * integration.error(rough, best.values, self.jobs)
        close = [reached[0], *(one for one in reached[1:] if one.maximum.loglik > lowest)]
        most = min(_FINER * integration.first_count(len(rough.parameters.sds)), _MOST_SEARCH_NODES)
        nodes = integration.refine(rough, best.values, self.jobs, most)[0].nodes
        starts = [(likelihood, self.start_at(found.values), times) for likelihood, found, times in close]
        return self._in_turn(starts, 1e-3, nodes.count if nodes else None, precise=True) + reached[len(close) :]

    def _without_spreads(self, best: Maximum, sds: list[int]) -> Maximum:
        """Take away each spread that gains nothing, and refine the integral."""
        values, loglik = best.values, best.loglik
        for i in sorted(sds, key=lambda i: values[i]):
            without = np.where(np.arange(len(values)) == i, 0.0, values)
            if values[i] < _FIRST_SD and (lower := self.likelihood.loglik(without, self.jobs)) > loglik - 0.01:
                values, loglik = without, lower
        self.likelihood, self.error = integration.refine(self.likelihood, values, self.jobs)
        return Maximum(self.likelihood.loglik(values, self.jobs), values)
