"""Fits, with all that can be asked of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rulelearning.api.arguments import within
from rulelearning.api.likelihood import Likelihood
from rulelearning.api.results import Bootstrap, LRTest, PredictiveCheck, Result
from rulelearning.api.running import Shown, running
from rulelearning.core import seeds
from rulelearning.core.files import PathLike
from rulelearning.core.records import plain, write_record
from rulelearning.data.experiment import Experiment
from rulelearning.inference import (
    bootstrap,
    checks,
    curvature,
    each,
    fitting,
    hypotheses,
    profile,
    sandwich,
    saving,
    testing,
)
from rulelearning.inference.estimate import Estimate, Sample
from rulelearning.inference.generator import Generator
from rulelearning.inference.homogeneity import homogeneity_test
from rulelearning.inference.replicates import Runner
from rulelearning.models import learned, likelihood
from rulelearning.report import fits
from rulelearning.report.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rulelearning.api.model import Model


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result, Estimate):
    """Maximum-likelihood estimates."""

    saved_bootstrap: Bootstrap | None = field(default=None, repr=False)
    """The bootstrap that a loaded fit was saved with."""

    def _tabulate(self) -> list[Table]:
        return [fits.fit_table(self, self.saved_bootstrap)]

    @property
    def params(self) -> pd.Series[float]:
        """Every parameter, fixed ones included; NaN where one has no effect."""
        return pd.Series(self.values, name="estimate", dtype=float)

    def to_dict(self) -> dict[str, Any]:
        return saving.to_record(self) if self.saved_bootstrap is None else self.saved_bootstrap.to_dict()

    def save(self, path: PathLike) -> None:
        """Write JSON that `rulelearning.load` reads. It holds the data's digest, and none of their labels."""
        write_record(path, self.to_dict())

    def predict(self) -> pd.DataFrame:
        """The probability of each action (a column) for each stream and period (a row)."""
        return Likelihood(self.bound_likelihood).predict(self.values)

    def propensities(self, by: learned.By = "family", *, session: str | None = None) -> pd.DataFrame:
        """The probability φ by period of each "family" of rules, of each "kind", or of each "rule"."""
        return Likelihood(self.bound_likelihood).propensities(self.values, by, session=session)

    def dominant_mode(self, *, session: str | None = None) -> pd.DataFrame:
        """By period, the mean weights of the evidence rules at least half as likely as the likeliest."""
        return Likelihood(self.bound_likelihood).dominant_mode(self.values, session=session)

    @property
    def shares(self) -> pd.Series[float]:
        """The share of each latent type."""
        return pd.Series(self.type_shares, name="share")

    def posterior(self) -> pd.DataFrame:
        """Each subject's probability of each latent type, given all its choices."""
        streams = self.bound_likelihood.streams
        index = learned.cell_index(streams)[streams.starts[:-1]]
        labels = index.droplevel([name for name in index.names if name not in ("session", "subject")])
        return pd.DataFrame(self.bound_likelihood.posterior(self.working)[1].T, index=labels, columns=self.shares.index)

    def simulate(self, *, seed: int = 0) -> Experiment:
        """New data from the estimates, in the data's own design."""
        return Generator.of(self)(seeds.generator(seed, "simulate"))

    def _of_session(self, session: str | None) -> Fit:
        """The same estimates, to draw or simulate on one session."""
        if session is None:
            return self
        source = likelihood.Likelihood.of(self.bound_likelihood.spec, within(self.data, session))
        return replace(self, source=source, sample=Sample.of(source.streams))

    def predictive_check(
        self,
        simulations: int = 200,
        seed: int = 0,
        *,
        band: float = 0.95,
        session: str | None = None,
        jobs: int | None = None,
        executor: Any = None,
        progress: Shown = False,
    ) -> PredictiveCheck:
        """Simulate whole runs, and set their paths, outcomes, repeats and crossings beside the data's."""
        with running(jobs, executor, progress) as workers:
            check = checks.predictive_check(self._of_session(session), simulations, band, seed, workers)
        return PredictiveCheck.of(check, session=session)

    def plot(self, game: str | None = None, *, role: str | None = None) -> Figure:
        """Observed and predicted shares by period. See `rulelearning.plot.shares`."""
        from rulelearning.api import plot

        return plot.shares(self, game, role=role)

    def standard_errors(self) -> pd.DataFrame:
        """Quick standard errors clustered by session, with a `note` where one would not be valid."""
        return sandwich.standard_errors(self)

    def confounded(self) -> list[list[str]]:
        """Groups of parameters that the data cannot tell apart."""
        return curvature.confounded(self)

    def profile(
        self,
        name: str,
        values: Sequence[float] | None = None,
        *,
        seed: int = 0,
        jobs: int | None = None,
        executor: Any = None,
        progress: Shown = False,
    ) -> pd.DataFrame:
        """The best `loglik` at each value of one parameter, and its `drop` from the maximum."""
        with running(jobs, executor, progress) as workers:
            table = profile.profile(self, name, values, seed, workers)
        table.attrs["simulated"] = self.sample.simulated
        return table

    def bootstrap(
        self,
        replicates: int = 1000,
        *,
        kind: bootstrap.Kind | None = None,
        seed: int = 0,
        checkpoint: PathLike | None = None,
        jobs: int | None = None,
        executor: Any = None,
        progress: Shown = False,
    ) -> Bootstrap:
        """Resample whole sessions (the default from 10 sessions up), or simulate them ("parametric")."""
        with running(jobs, executor, progress) as workers:
            return Bootstrap.of(
                bootstrap.bootstrap(self, replicates, kind=kind, seed=seed, runner=Runner(workers, checkpoint))
            )

    def test(
        self,
        null: str | Mapping[str, float] | Model,
        *,
        bootstrap: int | None = None,
        seed: int = 0,
        checkpoint: PathLike | None = None,
        jobs: int | None = None,
        executor: Any = None,
        progress: Shown = False,
    ) -> LRTest:
        """Test a null: values, as {"beta0": 1}; "no-learning"; "no-<rule>"; a model; or "homogeneity"."""
        with running(jobs, executor, progress) as workers:
            runner, inner = Runner(workers, checkpoint), self.bound_likelihood
            if hypotheses.is_homogeneity(null):
                verdict = homogeneity_test(self, replicates=bootstrap, seed=seed, runner=runner)
                return LRTest.of(verdict, simulated=self.sample.simulated)
            given: Any = getattr(null, "spec", null)
            spec, fixed = hypotheses.restrict(inner.spec, self.fixed, given)
            restricted = fitting.fit(
                likelihood.Likelihood(spec, inner.streams), fixed, seed=self.seed, effort=self.effort, workers=workers
            )
            verdict = testing.lr_test(restricted, self, replicates=bootstrap, seed=seed, runner=runner)
            return LRTest.of(verdict, simulated=self.sample.simulated)


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Result, each.Estimates):
    """One fit for each subject or session."""

    def _tabulate(self) -> list[Table]:
        return [fits.each_table(self)]

    def __len__(self) -> int:
        return len(self.estimates)

    def __iter__(self) -> Iterator[Fit]:
        return (Fit.of(estimate) for estimate in self.estimates)

    def against_population(
        self, *, jobs: int | None = None, executor: Any = None, progress: Shown = False
    ) -> pd.DataFrame:
        """Table 1 of Stahl (2001): by session, AL beside the population model's log-likelihood LA."""
        with running(jobs, executor, progress) as workers:
            return each.against_population(self, workers)

    def to_dict(self) -> dict[str, Any]:
        totals = {"loglik": self.loglik, "aggregate_loglik": self.aggregate_loglik, "left_out": self.left_out}
        choices = int(np.sum([estimate.n_choices for estimate in self.estimates]))
        head = {"model": self.spec.name, "level": self.spec.level, "by": self.by, "n_choices": choices}
        return dict(plain(head | totals | {"fits": self.to_frame().to_dict("records")}))
