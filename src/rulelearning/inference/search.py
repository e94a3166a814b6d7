"""The global search: climbs from spread-out starts, then hops from the best peaks."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.parallel import Workers
from rulelearning.inference.climb import FINE, Peak, climb
from rulelearning.inference.effort import FULL, Effort
from rulelearning.inference.space import Space
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.spec import without_prefix
from rulelearning.parameters.parameter import SMALLEST_MASS

SAME_PEAK = 0.05
"""Climbs that end this close in log-likelihood count as agreeing."""
_SMOOTH = 0.75
"""The share of the first starts that must agree for the surface to count as smooth."""
_ANY = (-0.2, 1.2)
_REGIONS = [{"sigma": (-0.2, 0.45)}, {"sigma": (0, 0.25), "nu": (0, 0.8), "beta0": (0, 0.35), "beta1": (0.6, 1.2)}]
"""Where wide starts fall in the cube, reaching past it so that many are on its faces. The narrowest peaks
have a small σ; a single subject's often have a long memory and a large gain as well."""
_ROUND = 8
"""Climbs that run side by side. It is fixed, so that results do not depend on the number of cores."""
_WORTH_THREADS = 4000


Start = tuple[Space, Floats]


@dataclass
class Search:
    likelihood: Likelihood
    fixed: Mapping[str, float]
    rng: np.random.Generator
    workers: Workers = field(default_factory=lambda: Workers(1))
    peaks: list[Peak] = field(default_factory=list)
    """Where every climb ended, best first."""
    ends: list[float] = field(default_factory=list)
    """The log-likelihood that each start reached."""

    def __post_init__(self) -> None:
        self.jobs = self.workers.count
        self._planned, self._effort = 0, FULL
        self._faces: dict[frozenset[str], Space] = {}
        self.space = self._face(frozenset())
        bounds = self.space.parameters.bounds
        self._words = words = [
            bounds[name].kind if bounds[name].kind == "nu" else without_prefix(name) for name in self.space.names
        ]
        self._regions = [np.reshape([region.get(word, _ANY) for word in words], (-1, 2)).T for region in _REGIONS]
        self._masses = {
            n: i for n, i in zip(self.space.names, self.space.places, strict=True) if bounds[n].kind == "mass"
        }

    @property
    def best(self) -> Peak:
        return self.peaks[0]

    @property
    def loglik(self) -> float:
        return self.best.loglik

    @property
    def named(self) -> dict[str, float]:
        """Users' values at the best peak."""
        return self.likelihood.parameters.named(self.best.working)

    @property
    def agreed(self) -> int:
        return sum(end >= self.best.loglik - SAME_PEAK for end in self.ends)

    def distinct(self, most: int) -> list[Peak]:
        """The best peaks that differ in height."""
        found: list[Peak] = []
        for peak in self.peaks:
            if len(found) < most and (not found or peak.loglik < found[-1].loglik - SAME_PEAK):
                found.append(peak)
        return found

    def _face(self, zeros: frozenset[str]) -> Space:
        """The space in which these masses are exactly 0. The likelihood jumps there, so it is searched apart."""
        if zeros not in self._faces:
            self._faces[zeros] = Space(self.likelihood.parameters, {**self.fixed, **dict.fromkeys(zeros, 0.0)})
        return self._faces[zeros]

    def _zeros(self, working: Floats) -> frozenset[str]:
        return frozenset(name for name, place in self._masses.items() if working[place] == 0)

    def start_at(self, working: Floats, zeros: frozenset[str] | None = None) -> Start:
        space = self._face(self._zeros(working) if zeros is None else zeros)
        return space, space.point(working)

    def add(self, peaks: Sequence[Peak]) -> None:
        self.peaks = sorted([*self.peaks, *peaks], key=lambda peak: -peak.loglik)

    def climb(self, starts: Sequence[Start], *, polish: bool = False, rival: float = -math.inf) -> list[Peak]:
        tolerance = FINE if polish else self._effort.tolerance

        def one(number: int, jobs: int = 1) -> Peak:
            space, point = starts[number]
            return climb(self.likelihood, space, point, tolerance, jobs, rival, self._effort.varied and number % 2 == 1)

        if len(starts) >= self.jobs > 1 and self.likelihood.work > _WORTH_THREADS:
            with ThreadPoolExecutor(self.jobs) as pool:
                peaks = list(pool.map(one, range(len(starts))))
        else:
            peaks = [one(number, self.jobs) for number in range(len(starts))]
        self.add(peaks)
        self.ends += [peak.loglik for peak in peaks if not polish]
        self._report(min(len(self.ends), self._planned - 1))
        return peaks

    def _report(self, done: int) -> None:
        if self._planned:
            self.workers.report(f"Fitting {self.likelihood.spec.name}", done, self._planned)

    def run(self, effort: Effort, known: Sequence[Floats] = ()) -> Peak:
        """Search, beginning with any `known` working values."""
        if not len(self.space):
            return self.climb([(self.space, np.empty(0))])[0]
        self._planned, self._effort = effort.first + effort.wide + effort.hops, effort
        self._report(0)
        fresh = self.space.draw(self.rng, max(effort.first - len(known), effort.first // 2))
        self.climb([*map(self.start_at, known), *((self.space, point) for point in fresh)])
        if effort.trusts and self.agreed >= _SMOOTH * len(self.ends):
            self._hop_until_stuck(effort.hops // 8)
        else:
            for done in range(0, effort.wide, _ROUND):
                self.climb([self._anywhere() for _ in range(min(_ROUND, effort.wide - done))], rival=self.best.loglik)
            self._hop_until_stuck(effort.hops)
        self._finish()
        self._report(self._planned)
        return self.best

    def _hop_until_stuck(self, patience: int) -> None:
        """Hop until this many hops in a row have gained nothing, or three times as many have been made."""
        made, stuck, scanned = 0, 0, -math.inf
        while stuck < patience and made < 3 * patience:
            height, leaders, count = self.best.loglik, self.distinct(6), min(_ROUND, patience - stuck)
            self._planned = len(self.ends) + patience - stuck
            parents = (self.rng.geometric(0.4, count) - 1) % len(leaders)
            self.climb([self._hop(leaders[parent]) for parent in parents], rival=height)
            if patience >= _ROUND and self.best.loglik > scanned + SAME_PEAK:
                self._scan_theta()
                scanned = self.best.loglik
            made, stuck = made + count, 0 if self.best.loglik > height + SAME_PEAK else stuck + count

    def _anywhere(self) -> Start:
        low, high = self._regions[self.rng.integers(len(self._regions))]
        return self.space, np.clip(self.rng.uniform(low, high), 0, 1)

    def _hop(self, peak: Peak) -> Start:
        """A start that differs from a peak in a few coordinates."""
        point, rng = self.space.point(peak.working), self.rng
        moved = rng.permutation(len(point))[: rng.integers(1, 5)]
        fresh = np.where(rng.random(len(point)) < 0.5, self.space.draw(rng, 1)[0], self._anywhere()[1])
        if self._effort.varied and "theta" in self._words and rng.random() < 0.35:
            # Level-2 evidence cuts θ̄ into steps, each with a peak of its own, which large weights sharpen.
            weights, thetas = (np.array(self._words) == word for word in ("nu", "theta"))
            point[weights] = np.minimum(point[weights] + max(rng.uniform(-0.75, 0.5), 0), 1)
            point[thetas] = rng.random(thetas.sum())
            moved = moved[: rng.integers(2)]
        point[moved] = fresh[moved]
        at_floor = [name for name, z in zip(self.space.names, point, strict=True) if z == 0 and name in self._masses]
        zeros = frozenset(name for name in at_floor if rng.random() < 0.5)
        return self.start_at(self.space.working(point)[0], zeros)

    def _scan_theta(self) -> None:
        """Climb from the best θ̄ for the other values at the best peak, since no slope shows its jumps."""
        for word, place in zip(self._words, self.space.places, strict=True):
            if word == "theta":
                trials = np.tile(self.best.working, (24, 1))
                trials[:, place] = (np.arange(24) + self.rng.random()) / 24
                logliks = [self.likelihood.loglik(trial, self.jobs) for trial in trials]
                if max(logliks) > self.best.loglik:
                    self.climb([self.start_at(trials[np.argmax(logliks)])])

    def _finish(self) -> None:
        """Polish the best peak, and remove the rules that it does as well without."""
        self.climb([self.start_at(self.best.working)], polish=True)
        for name, place in self._masses.items():
            best = self.best
            if 0 < best.working[place] < 1000 * SMALLEST_MASS:
                without = self.climb([self.start_at(best.working, self._zeros(best.working) | {name})], polish=True)[0]
                if without.loglik > best.loglik - 1e-9:
                    self.peaks.insert(0, without)
        for group in self.space.parameters.mass_groups:
            # What the masses leave is a mass too, which the cube keeps at its floor.
            free, working = [place for place in group if place in self._masses.values()], self.best.working.copy()
            if free and 0 < (rest := 1 - working[group].sum()) < 1.01 * SMALLEST_MASS:
                working[max(free, key=lambda place: working[place])] += rest
                if (loglik := self.likelihood.loglik(working, self.jobs)) > self.best.loglik - 1e-9:
                    self.peaks.insert(0, Peak(loglik, working))
