"""The global search: local searches from spread-out starts, then from perturbations of the best maxima."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.parallel import Workers
from rulelearning.estimation.optimize.effort import FULL, Effort
from rulelearning.estimation.optimize.local import (
    SAME_MAXIMUM,
    Maximum,
    Steps,
    local_search,
    local_searches,
    steps_from,
)
from rulelearning.estimation.optimize.starts import Starts
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.parameter import SMALLEST_MASS
from rulelearning.parameters.space import Space

_SMOOTH = 0.75
"""The share of the first starts that must agree for the surface to count as smooth."""
_ROUND = 8
"""Local searches that run side by side, or four times as many where one pass evaluates them all. It is fixed, so
that results do not depend on the number of cores."""
_WORTH_THREADS = 4000
_PART_WORK, _PART_STREAMS, _FEWEST_PARTS = 5000, 4, 3
"""Data are cut into parts with at least this much work and so many streams, if that makes enough parts."""


Start = tuple[Space, Floats]


@dataclass
class Search:
    likelihood: Likelihood
    fixed: Mapping[str, float]
    rng: np.random.Generator
    workers: Workers = field(default_factory=lambda: Workers(1))
    maxima: list[Maximum] = field(default_factory=list)
    """Where every local search ended, best first."""
    ends: list[float] = field(default_factory=list)
    """The log-likelihood that each start reached."""
    error: float = 0.0
    """That of the integral over any random coefficients."""

    def __post_init__(self) -> None:
        self.jobs = self.workers.count
        self._planned, self._rounds, self._effort = 0, itertools.count(), FULL
        # One pass for many searches saves Python's time, but long streams on a large grid then overflow the cache.
        little = min(_FEWEST_PARTS, len(self.likelihood.active)) * _PART_WORK
        self._in_one_pass = self.likelihood.pooled and self.likelihood.work < little
        self._round = _ROUND * (4 if self._in_one_pass else 1)
        self._faces: dict[frozenset[str], Space] = {}
        self.space = self._face(frozenset())
        self._kinds = self.space.kinds
        self._starts = Starts(self.space, self.rng)
        self._surrounded: list[float] = []
        places = zip(self.space.names, self.space.places, self._kinds, strict=True)
        self._masses = {name: place for name, place, kind in places if kind == "mass"}

    @property
    def best(self) -> Maximum:
        return self.maxima[0]

    @property
    def loglik(self) -> float:
        return self.best.loglik

    @property
    def named(self) -> dict[str, float]:
        """Users' values at the best maximum."""
        return self.likelihood.parameters.named(self.best.values)

    @property
    def agreed(self) -> int:
        return sum(end >= self.best.loglik - SAME_MAXIMUM for end in self.ends)

    def distinct(self, most: int) -> list[Maximum]:
        """The best maxima that differ in height."""
        found: list[Maximum] = []
        for maximum in self.maxima:
            if len(found) < most and (not found or maximum.loglik < found[-1].loglik - SAME_MAXIMUM):
                found.append(maximum)
        return found

    def _face(self, zeros: frozenset[str]) -> Space:
        """The space in which these masses are exactly 0. The likelihood jumps there, so it is searched apart."""
        if zeros not in self._faces:
            self._faces[zeros] = Space(self.likelihood.parameters, {**self.fixed, **dict.fromkeys(zeros, 0.0)})
        return self._faces[zeros]

    def _zeros(self, values: Floats) -> frozenset[str]:
        return frozenset(name for name, place in self._masses.items() if values[place] == 0)

    def start_at(self, values: Floats, zeros: frozenset[str] | None = None) -> Start:
        space = self._face(self._zeros(values) if zeros is None else zeros)
        return space, space.point(values)

    def add(self, maxima: Sequence[Maximum]) -> None:
        self.maxima = sorted([*self.maxima, *maxima], key=lambda maximum: -maximum.loglik)

    def _approach(self, start: Start, number: int, jobs: int) -> Floats:
        """The point reached on a part of the streams. Far from any maximum, a part shows the way as well as all do."""
        likelihood, (space, point) = self.likelihood, start
        parts = min(likelihood.work // _PART_WORK, len(likelihood.active) // _PART_STREAMS)
        if parts < _FEWEST_PARTS:
            return point
        weights, own = np.zeros(len(likelihood.streams)), likelihood.active[number % parts :: parts]
        weights[own] = 1.0 if likelihood.weights is None else likelihood.weights[own]
        found = local_search(likelihood.weighted(weights), steps_from(space, point, 1.0, most=30), jobs, precise=False)
        return space.point(found.values)

    def local(self, starts: Sequence[Start], *, polish: bool = False, far: bool = False) -> list[Maximum]:
        """Search from each start. Those that are `far` from any maximum begin on a part of the streams."""
        likelihood, effort, done = self.likelihood, self._effort, len(self.ends)
        leaders = [maximum for maximum in self.distinct(4) if not maximum.precise and math.isfinite(maximum.loglik)]
        known = [(*self.start_at(maximum.values), maximum) for maximum in leaders]
        rival, outer = leaders[0].loglik if leaders else -math.inf, effort.varied and next(self._rounds) % 2 == 0

        def steps(space: Space, point: Floats) -> Steps:
            own = [(place, maximum) for face, place, maximum in known if face is space]
            return steps_from(space, point, effort.tolerance, rival=rival, known=own, near=effort.near)

        def one(number: int, jobs: int = 1) -> Maximum:
            space, point = starts[number]
            if polish:
                return local_search(likelihood, steps_from(space, point, effort.final), jobs)
            point = self._approach(starts[number], done + number, jobs) if far else point
            return local_search(likelihood, steps(space, point), jobs, precise=False, outer=outer)

        if self._in_one_pass and not polish:
            maxima = local_searches(likelihood, [steps(*start) for start in starts], self.jobs, outer=outer)
        elif len(starts) >= self.jobs > 1 and likelihood.work > _WORTH_THREADS:
            with ThreadPoolExecutor(self.jobs) as pool:
                maxima = list(pool.map(one, range(len(starts))))
        else:
            maxima = [one(number, self.jobs) for number in range(len(starts))]
        self.add(maxima)
        self.ends += [maximum.loglik for maximum in maxima if not polish]
        self._report(min(len(self.ends), self._planned - 1))
        return maxima

    def _report(self, done: int) -> None:
        if self._planned:
            self.workers.report(f"Fitting {self.likelihood.model.name}", done, self._planned)

    def run(self, effort: Effort, known: Sequence[Floats] = ()) -> Maximum:
        """Search, beginning with any `known` values."""
        if not len(self.space):
            return self.local([(self.space, np.empty(0))], polish=True)[0]
        effort = effort.eased(self.likelihood)
        self._planned, self._effort = effort.first + effort.wide + effort.perturbations, effort
        self._report(0)
        fresh = self.space.draw(self.rng, max(effort.first - len(known), effort.first // 2))
        starts = [(self.space, point) for point in fresh]
        # The first to end let the others give up, or end at their maximum.
        leading = len(known) if self._in_one_pass else 1
        for part in known[:leading], known[leading:]:
            self.local([*map(self.start_at, part)])
        if not known:
            self.local(starts[:2], far=True)
        self.local(starts if known else starts[2:], far=True)
        if effort.trusts and self.agreed >= _SMOOTH * len(self.ends):
            self._perturb_until_stuck(effort.perturbations // 8)
        else:
            for done in range(0, effort.wide, self._round):
                count = min(self._round, effort.wide - done)
                self.local([self.start_at(self._starts.anywhere()) for _ in range(count)], far=True)
            self._perturb_until_stuck(effort.perturbations)
        self._finish()
        self._report(self._planned)
        return self.best

    def _perturb_until_stuck(self, patience: int) -> None:
        """Perturb the best maxima until so many tries in a row gain nothing, or three times as many are made."""
        made, stuck, scanned = 0, 0, -math.inf
        while made < 3 * patience:
            convinced = patience >= _ROUND and self.agreed >= self._effort.convincing
            if (left := (patience // 2 if convinced else patience) - stuck) <= 0:
                return
            height, leaders, count = self.best.loglik, self.distinct(6), min(self._round, left)
            self._planned = len(self.ends) + left
            parents = (self.rng.geometric(0.4, count) - 1) % len(leaders)
            varied = self._effort.varied
            self.local([self.start_at(self._starts.near(leaders[i].values, varied=varied)) for i in parents])
            if varied:
                self._search_neighbours()
            if patience >= _ROUND and self.best.loglik > scanned + SAME_MAXIMUM:
                self._scan_theta()
                scanned = self.best.loglik
            made, stuck = made + count, 0 if self.best.loglik > height + SAME_MAXIMUM else stuck + count

    def _search_neighbours(self) -> None:
        """From the neighbours of each leading maximum, and then from those of any that takes its place."""
        while leaders := [
            leader
            for leader in self.distinct(2)
            if all(abs(leader.loglik - height) > SAME_MAXIMUM for height in self._surrounded)
        ]:
            self._surrounded += [leader.loglik for leader in leaders]
            self.local([self.start_at(own) for leader in leaders for own in self._starts.neighbours(leader.values)])

    def _scan_theta(self) -> None:
        """Search from the best θ̄ for the other values at the best maximum, since no gradient shows its jumps."""
        for kind, place in zip(self._kinds, self.space.places, strict=True):
            if kind == "theta":
                trials = np.tile(self.best.values, (24, 1))
                trials[:, place] = (np.arange(24) + self.rng.random()) / 24
                logliks = [self.likelihood.loglik(trial, self.jobs, precise=False) for trial in trials]
                if max(logliks) > self.best.loglik:
                    self.local([self.start_at(trials[np.argmax(logliks)])])

    def _finish(self) -> None:
        """Polish the best maximum, and remove the rules that it does as well without."""
        polished = self.local([self.start_at(self.best.values)], polish=True)[0]
        # Single precision may have put a maximum that is really this one a little above it.
        self.maxima = [own for own in self.maxima if own.precise or own.loglik < polished.loglik - SAME_MAXIMUM]
        for shares in self.space.parameters.closed_groups:
            # Types' shares reach 0 smoothly, so no further search is needed to remove them.
            loose = np.array([i for i in shares if self.space.parameters.names[i] not in self.fixed], dtype=np.int64)
            values = self.best.values.copy()
            if 0 < len(tiny := loose[values[loose] < 1000 * SMALLEST_MASS]) < len(loose):
                values[loose[values[loose].argmax()]] += values[tiny].sum()
                values[tiny] = 0
                if (loglik := self.likelihood.loglik(values, self.jobs)) > self.best.loglik - 1e-9:
                    self.maxima.insert(0, Maximum(loglik, values))
        for name, place in self._masses.items():
            best = self.best
            if 0 < best.values[place] < 1000 * SMALLEST_MASS:
                without = self.local([self.start_at(best.values, self._zeros(best.values) | {name})], polish=True)[0]
                if without.loglik > best.loglik - 1e-9:
                    self.maxima.insert(0, without)
        for group in map(list, self.space.parameters.mass_groups):
            # What the masses leave is a mass too, which the cube keeps at its floor.
            free, values = [place for place in group if place in self._masses.values()], self.best.values.copy()
            last = [place for place in group if self.space.parameters.names[place] in self.space.implied]
            values[last] = 0
            if free and 0 < (rest := 1 - values[group].sum()) < 1.01 * SMALLEST_MASS:
                values[max(free, key=lambda place: values[place])] += rest
                if (loglik := self.likelihood.loglik(values, self.jobs)) > self.best.loglik - 1e-9:
                    self.maxima.insert(0, Maximum(loglik, values))
