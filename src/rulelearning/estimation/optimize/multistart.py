"""The global search: local searches from spread-out starts, then from perturbations of the best maxima."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.parallel import Workers
from rulelearning.estimation.optimize.effort import FULL, Effort
from rulelearning.estimation.optimize.local import Maximum, local_search
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.parameter import SMALLEST_MASS
from rulelearning.parameters.space import Space

SAME_MAXIMUM = 0.05
"""Local searches that end this close in log-likelihood count as agreeing."""
_SMOOTH = 0.75
"""The share of the first starts that must agree for the surface to count as smooth."""
_ANY = (-0.2, 1.2)
_REGIONS = [{"sigma": (-0.2, 0.45)}, {"sigma": (0, 0.25), "nu": (0, 0.8), "beta0": (0, 0.35), "gain": (0.6, 1.2)}]
"""Where wide starts fall in the cube, reaching past it so that many are on its faces. The narrowest maxima
have a small σ; a single subject's often have a long memory and a large gain as well."""
_ROUND = 8
"""Local searches that run side by side. It is fixed, so that results do not depend on the number of cores."""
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
        self._planned, self._effort = 0, FULL
        self._faces: dict[frozenset[str], Space] = {}
        self.space = self._face(frozenset())
        self._kinds = self.space.kinds
        self._regions = [np.reshape([own.get(kind, _ANY) for kind in self._kinds], (-1, 2)).T for own in _REGIONS]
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

    @cached_property
    def _part_count(self) -> int:
        count = min(self.likelihood.work // _PART_WORK, len(self.likelihood.active) // _PART_STREAMS)
        return count if count >= _FEWEST_PARTS else 0

    def _approach(self, start: Start, number: int, jobs: int) -> Floats:
        """The point reached on a part of the streams. Far from any maximum, a part shows the way as well as all do."""
        likelihood, (space, point) = self.likelihood, start
        weights, own = (
            np.zeros(len(likelihood.streams)),
            likelihood.active[number % self._part_count :: self._part_count],
        )
        weights[own] = 1.0 if likelihood.weights is None else likelihood.weights[own]
        found = local_search(likelihood.weighted(weights), space, point, 1.0, jobs=jobs, precise=False, steps=30)
        return space.point(found.values)

    def local(self, starts: Sequence[Start], *, polish: bool = False, far: bool = False) -> list[Maximum]:
        """Search from each start. Those that are `far` from any maximum begin on a part of the streams."""
        effort, done = self._effort, len(self.ends)
        leaders = [maximum for maximum in self.distinct(4) if not maximum.precise and math.isfinite(maximum.loglik)]
        known = [(*self.start_at(maximum.values), maximum) for maximum in leaders if effort.near]

        def one(number: int, jobs: int = 1) -> Maximum:
            space, point = starts[number]
            if polish:
                return local_search(self.likelihood, space, point, effort.final, jobs=jobs)
            return local_search(
                self.likelihood,
                space,
                self._approach(starts[number], done + number, jobs) if far and self._part_count else point,
                effort.tolerance,
                jobs=jobs,
                rival=leaders[0].loglik if leaders else -math.inf,
                outer=effort.varied and number % 2 == 1,
                precise=False,
                known=[(place, maximum) for face, place, maximum in known if face is space],
                near=effort.near,
            )

        if len(starts) >= self.jobs > 1 and self.likelihood.work > _WORTH_THREADS:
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
        self._planned, self._effort = effort.first + effort.wide + effort.perturbations, effort
        self._report(0)
        fresh = self.space.draw(self.rng, max(effort.first - len(known), effort.first // 2))
        starts = [(self.space, point) for point in fresh]
        self.local([*map(self.start_at, known)])
        if not known:
            self.local(starts[:2], far=True)
        self.local(starts if known else starts[2:], far=True)
        if effort.trusts and self.agreed >= _SMOOTH * len(self.ends):
            self._perturb_until_stuck(effort.perturbations // 8)
        else:
            for done in range(0, effort.wide, _ROUND):
                self.local([self._anywhere() for _ in range(min(_ROUND, effort.wide - done))], far=True)
            self._perturb_until_stuck(effort.perturbations)
        self._finish()
        self._report(self._planned)
        return self.best

    def _perturb_until_stuck(self, patience: int) -> None:
        """Perturb the best maxima until so many tries in a row gain nothing, or three times as many are made."""
        made, stuck, scanned = 0, 0, -math.inf
        while stuck < patience and made < 3 * patience:
            height, leaders, count = self.best.loglik, self.distinct(6), min(_ROUND, patience - stuck)
            self._planned = len(self.ends) + patience - stuck
            parents = (self.rng.geometric(0.4, count) - 1) % len(leaders)
            self.local([self._perturbed(leaders[parent]) for parent in parents])
            if patience >= _ROUND and self.best.loglik > scanned + SAME_MAXIMUM:
                self._scan_theta()
                scanned = self.best.loglik
            made, stuck = made + count, 0 if self.best.loglik > height + SAME_MAXIMUM else stuck + count

    def _anywhere(self) -> Start:
        low, high = self._regions[self.rng.integers(len(self._regions))]
        return self.space, np.clip(self.rng.uniform(low, high), 0, 1)

    def _perturbed(self, maximum: Maximum) -> Start:
        """A start that differs from a maximum in a few coordinates."""
        point, rng = self.space.point(maximum.values), self.rng
        moved = rng.permutation(len(point))[: rng.integers(1, 5)]
        fresh = np.where(rng.random(len(point)) < 0.5, self.space.draw(rng, 1)[0], self._anywhere()[1])
        if self._effort.varied and "theta" in self._kinds and rng.random() < 0.35:
            # Level-2 evidence cuts θ̄ into steps, each with a maximum of its own, which large weights sharpen.
            weights, thetas = (np.array(self._kinds) == kind for kind in ("nu", "theta"))
            point[weights] = np.minimum(point[weights] + max(rng.uniform(-0.75, 0.5), 0), 1)
            point[thetas] = rng.random(thetas.sum())
            moved = moved[: rng.integers(2)]
        point[moved] = fresh[moved]
        at_floor = [name for name, z in zip(self.space.names, point, strict=True) if z == 0 and name in self._masses]
        zeros = frozenset(name for name in at_floor if rng.random() < 0.5)
        return self.start_at(self.space.values(point)[0], zeros)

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
