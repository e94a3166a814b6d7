"""The global search: climbs from spread-out starts, then hops from the best peaks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.parallel import Workers
from rulelearning.inference.climb import FINE, ROUGH, Peak, climb
from rulelearning.inference.space import Space
from rulelearning.models.likelihood import Likelihood
from rulelearning.rules.parameter import SMALLEST_MASS

SAME_PEAK = 0.05
"""Climbs that end this close in log-likelihood count as agreeing."""
_WORTH_THREADS = 4000


class Effort(NamedTuple):
    first: int
    """Starts that are always tried. If nearly all agree, the surface is smooth and the search is short."""
    starts: int
    hops: int

    def times(self, factor: float) -> Effort:
        return Effort(*(max(2, round(count * factor)) for count in self))


FULL = Effort(first=12, starts=48, hops=64)
REFIT = Effort(first=4, starts=8, hops=8)
"""For data that are like those of a fit whose peaks are known."""
TEST = Effort(first=6, starts=12, hops=16)
"""For an alternative on data from its null, where the parameters that the null lacks make many low peaks."""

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
    """The log-likelihood that each start reached, leaving out hops."""

    def __post_init__(self) -> None:
        self.jobs = self.workers.count
        self._planned = 0
        self._faces: dict[frozenset[str], Space] = {}
        self.space = self._face(frozenset())
        bounds = self.space.parameters.bounds
        self._masses = {
            n: i for n, i in zip(self.space.names, self.space.places, strict=True) if bounds[n].kind == "mass"
        }

    @property
    def best(self) -> Peak:
        return self.peaks[0]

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
            self._faces[zeros] = Space(
                self.likelihood.parameters, {**self.fixed, **dict.fromkeys(zeros, 0.0)}
            )
        return self._faces[zeros]

    def _zeros(self, working: Floats) -> frozenset[str]:
        return frozenset(name for name, place in self._masses.items() if working[place] == 0)

    def start_at(self, working: Floats, zeros: frozenset[str] | None = None) -> Start:
        space = self._face(self._zeros(working) if zeros is None else zeros)
        return space, space.point(working)

    def add(self, peaks: Sequence[Peak]) -> None:
        self.peaks = sorted([*self.peaks, *peaks], key=lambda peak: -peak.loglik)

    def climb(self, starts: Sequence[Start], tolerance: float = ROUGH) -> list[Peak]:
        if self.jobs > 1 and len(starts) >= self.jobs and self.likelihood.work > _WORTH_THREADS:
            with ThreadPoolExecutor(self.jobs) as pool:
                peaks = list(pool.map(lambda start: climb(self.likelihood, *start, tolerance), starts))
        else:
            peaks = [climb(self.likelihood, *start, tolerance, self.jobs) for start in starts]
        self.add(peaks)
        self._report(min(len(self.peaks), self._planned - 1))
        return peaks

    def _report(self, done: int) -> None:
        if self._planned:
            self.workers.report(f"Fitting {self.likelihood.spec.name}", done, self._planned)

    def run(self, effort: Effort, known: Sequence[Floats] = ()) -> Peak:
        """Search, beginning with any `known` working values."""
        starts = [self.start_at(working) for working in known]
        if not len(self.space):
            self._try([], 1)
            return self.best
        self._planned = effort.starts + effort.hops
        self._report(0)
        self._try(starts, max(effort.first - len(starts), effort.first // 2))
        smooth = self.agreed >= 0.75 * len(self.ends)
        while not smooth and len(self.ends) < effort.starts and self.agreed < effort.first:
            self._try([], effort.first)
        hops = effort.hops // 8 if smooth else effort.hops
        for done in range(0, hops, 8):
            leaders = self.distinct(3)
            self.climb(
                [
                    self._hop(leaders[i % 4 % len(leaders) if i % 4 < 3 else 0])
                    for i in range(min(8, hops - done))
                ]
            )
            if not smooth:
                self._scan_theta()
        self._finish()
        self._report(self._planned)
        return self.best

    def _try(self, starts: list[Start], random: int) -> None:
        starts = starts + [(self.space, point) for point in self.space.draw(self.rng, random)]
        self.ends += [peak.loglik for peak in self.climb(starts)]

    def _hop(self, peak: Peak) -> Start:
        """A start that differs from a peak in a few coordinates, which often go to a bound."""
        point, rng = self.space.point(peak.working), self.rng
        moved = rng.permutation(len(point))[: rng.integers(1, 5)]
        fresh = np.where(
            rng.random(len(point)) < 0.5, self.space.draw(rng, 1)[0], rng.uniform(-0.3, 1.3, len(point))
        )
        point[moved] = np.clip(fresh[moved], 0, 1)
        at_floor = {
            name for name, z in zip(self.space.names, point, strict=True) if z == 0 and name in self._masses
        }
        return self.start_at(
            self.space.working(point)[0], frozenset(n for n in sorted(at_floor) if rng.random() < 0.5)
        )

    def _scan_theta(self) -> None:
        """Climb from the best θ̄ for the other values at the best peak, since no slope shows its jumps."""
        for name, place in zip(self.space.names, self.space.places, strict=True):
            if name.rpartition(".")[2] == "theta":
                trials = np.tile(self.best.working, (24, 1))
                trials[:, place] = (np.arange(24) + self.rng.random()) / 24
                logliks = [self.likelihood.loglik(trial, self.jobs) for trial in trials]
                if max(logliks) > self.best.loglik:
                    self.climb([self.start_at(trials[np.argmax(logliks)])])

    def _finish(self) -> None:
        """Polish the best peak, and remove the rules that it does as well without."""
        self.climb([self.start_at(self.best.working)], FINE)
        for name, place in self._masses.items():
            best = self.best
            if 0 < best.working[place] < 1000 * SMALLEST_MASS:
                without = self.climb([self.start_at(best.working, self._zeros(best.working) | {name})], FINE)[
                    0
                ]
                if without.loglik > best.loglik - 1e-9:
                    self.peaks.insert(0, without)
