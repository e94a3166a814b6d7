"""The bootstrap: refit the model to resampled sessions, or to data that it simulates."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Real
from typing import Literal

import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.errors import ModelError
from rulelearning.data.experiment import Experiment
from rulelearning.inference.checkpoints import identity_of
from rulelearning.inference.dispersion import design_effects
from rulelearning.inference.estimate import ENOUGH_SESSIONS, Estimate
from rulelearning.inference.generator import Generator
from rulelearning.inference.intervals import Profile, likelihood_interval, percentile_interval
from rulelearning.inference.outcomes import Outcome, columns_of, failures_of
from rulelearning.inference.profile import outline
from rulelearning.inference.refitting import Refitter
from rulelearning.inference.replicates import Runner, check_count

Kind = Literal["sessions", "parametric"]

_AT_BOUND = 2e-6

ASSUMES = {
    "sessions": "sessions are independent draws from one pool; subjects within them may differ",
    "parametric": "the model is true, with all subjects alike and independent",
}


@dataclass(frozen=True)
class _Replicate:
    source: Generator | Experiment
    refitter: Refitter
    seed: int

    def __call__(self, number: int) -> list[float]:
        rng, source = seeds.generator(self.seed, "bootstrap", number), self.source
        if isinstance(source, Experiment):
            data = source.take(rng.integers(source.n_sessions, size=source.n_sessions))
        else:
            data = source(rng)
        return self.refitter.values(self.refitter(data, rng))


@dataclass(frozen=True, eq=False)
class Draws:
    """The estimates of every replicate."""

    fit: Estimate
    kind: Kind
    seed: int
    outcomes: Sequence[Outcome]
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    """Those from which the intervals come, for a parametric bootstrap of few sessions."""

    @property
    def assumes(self) -> str:
        return ASSUMES[self.kind]

    @cached_property
    def draws(self) -> pd.DataFrame:
        """A row per replicate; NaN where it failed, or where a parameter had no effect in it."""
        names = list(self.fit.values)
        return pd.DataFrame(columns_of(self.outcomes, len(names)).T, columns=names).rename_axis("replicate")

    @property
    def failures(self) -> dict[int, str]:
        """Why each failed replicate did."""
        return failures_of(self.outcomes)

    @property
    def se(self) -> pd.Series[float]:
        """NaN for parameters without an estimate."""
        return self.draws[self.fit.free].std().reindex(self.draws.columns).rename("se")

    def ci(self, level: float = 0.95) -> pd.DataFrame:
        """Each parameter's interval, as the columns `low` and `high`."""
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise ModelError(f"The level is {level!r}. Give a share between 0 and 1, such as 0.95.")
        ends = {name: self._interval(name, level) for name in self.fit.free}
        for name in self.fit.gains.keys() & ends.keys():
            # β1 is the gain over 1 − β0, so only the search's own limit on β0 would end it.
            if ends.get(name.replace("beta1", "beta0"), (0, 0))[1] >= 1 - _AT_BOUND:
                ends[name] = ends[name][0], math.inf
        return pd.DataFrame.from_dict(ends, orient="index", columns=["low", "high"]).reindex(self.draws.columns)

    def _interval(self, name: str, level: float) -> tuple[float, float]:
        draws, sessions = self.draws[name].to_numpy(), self.fit.sample.sessions
        if name in self.profiles:
            return likelihood_interval(draws, level, self.profiles[name], sessions)
        return percentile_interval(draws, level, sessions if self.kind == "sessions" else None)

    def touches_bound(self, level: float = 0.95) -> dict[str, str]:
        """For each interval that reaches a bound: "lower", "upper" or "both"."""
        touched, ci = {}, self.ci(level)
        for name, (low, high) in self.fit.limits.items():
            slack = _AT_BOUND * min(1, high - low)
            ends = [
                end
                for end, at in (("lower", ci["low"][name] <= low + slack), ("upper", ci["high"][name] >= high - slack))
                if at
            ]
            if ends:
                touched[name] = ends[0] if len(ends) == 1 else "both"
        return touched


def bootstrap(
    estimate: Estimate, count: int, *, kind: Kind | None, seed: int, runner: Runner, earlier: Draws | None = None
) -> Draws:
    check_count(count, "replicates", 2)
    seeds.generator(seed)
    data = estimate.data
    kind = kind or ("sessions" if data.n_sessions >= ENOUGH_SESSIONS else "parametric")
    if kind not in ASSUMES:
        raise ModelError(f'The kind of bootstrap is "{kind}". Choose "sessions" or "parametric".')
    if kind == "sessions" and data.n_sessions < 2:
        raise ModelError('One session cannot be resampled. Use kind="parametric".')
    replicate = _Replicate(data if kind == "sessions" else Generator.of(estimate), Refitter.of(estimate), seed)
    identity = {**identity_of(estimate), "kind": kind, "seed": seed}
    profiles = dict(earlier.profiles) if earlier else {}
    if not earlier and kind == "parametric" and data.n_sessions < ENOUGH_SESSIONS:
        # These come first, since a temporary checkpoint goes as soon as the last replicate is done.
        outlines = runner.workers.map(partial(outline, estimate, design_effects(estimate)), estimate.free, "Profiles")
        profiles = dict(zip(estimate.free, outlines, strict=True))
    outcomes = runner.run(replicate, count, "Bootstrap", identity, enumerate(earlier.outcomes if earlier else ()))
    return Draws(estimate, kind, seed, outcomes, profiles)
