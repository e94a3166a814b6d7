"""One fit for all sessions against one for each."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulelearning.core import seeds
from rulelearning.core.errors import ModelError
from rulelearning.data.experiment import Experiment
from rulelearning.inference.checkpoints import identity_of
from rulelearning.inference.effort import FULL, REFIT, Effort
from rulelearning.inference.estimate import Estimate, title
from rulelearning.inference.generator import Generator
from rulelearning.inference.outcomes import columns_of, failures_of
from rulelearning.inference.p_values import chi2_p_value, simulated_p_value
from rulelearning.inference.refitting import Refitter
from rulelearning.inference.replicates import Runner, check_count
from rulelearning.inference.testing import REPLICATES, Verdict


@dataclass(frozen=True)
class _Apart:
    """Fits one session, starting from the fit of all, so that it cannot end below that."""

    refitter: Refitter
    seed: int
    effort: Effort

    def __call__(self, session: Experiment) -> tuple[float, int]:
        refit = self.refitter(session, seeds.generator(self.seed, "session"), effort=self.effort)
        return refit.loglik, len(refit.space)


def _sessions(data: Experiment) -> list[Experiment]:
    sessions = (data.take(np.array([session])) for session in range(data.n_sessions))
    return [session for session in sessions if session.n_choices]


def several_sessions(data: Experiment) -> list[Experiment]:
    if len(sessions := _sessions(data)) < 2:
        raise ModelError("Homogeneity across sessions needs two sessions or more, and these data have one.")
    return sessions


@dataclass(frozen=True)
class _Replicate:
    generator: Generator
    refitter: Refitter
    seed: int

    def __call__(self, number: int) -> list[float]:
        rng = seeds.generator(self.seed, "homogeneity", number)
        data = self.generator(rng)
        pooled = self.refitter(data, rng)
        apart = _Apart(replace(self.refitter, peaks=[pooled.named]), self.seed, REFIT)
        return [2 * (sum(apart(session)[0] for session in _sessions(data)) - pooled.loglik)]


def homogeneity_test(pooled: Estimate, *, replicates: int | None, seed: int, runner: Runner) -> Verdict:
    count = REPLICATES if replicates is None else replicates
    check_count(count, "replicates", 0)
    sessions = several_sessions(pooled.data)
    refitter = replace(Refitter.of(pooled), peaks=[pooled.values])
    logliks, sizes = np.transpose(runner.workers.map(_Apart(refitter, seed, FULL), sessions, "Fitting each session"))
    statistic, df = (max(2 * (float(logliks.sum()) - pooled.loglik), 0.0), int(sizes.sum()) - pooled.n_parameters)
    outcomes, p_value = [], math.nan
    if count:
        # Replicates search less, and a session's surface is rough, so the data are ranked by that search too.
        alike = runner.workers.map(_Apart(refitter, seed, REFIT), sessions, "Fitting each session")
        replicate = _Replicate(Generator.of(pooled), Refitter.of(pooled), seed)
        outcomes = runner.run(
            replicate, count, "Simulating homogeneous sessions", {**identity_of(pooled), "seed": seed}
        )
        p_value = simulated_p_value(2 * (sum(fit[0] for fit in alike) - pooled.loglik), columns_of(outcomes, 1)[0])
    return Verdict(
        null=f"{title(pooled)}, one fit for all sessions",
        alternative="one fit for each session",
        level=pooled.level,
        null_loglik=pooled.loglik,
        alternative_loglik=pooled.loglik + statistic / 2,
        statistic=statistic,
        nested=True,
        df=df,
        chi2_p_value=chi2_p_value(statistic, df),
        chi2_fails="one session pins its parameters down too loosely, and often to a bound",
        p_value=p_value,
        draws=columns_of(outcomes, 1)[0],
        failures=failures_of(outcomes),
        seed=seed,
    )
