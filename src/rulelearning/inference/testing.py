"""Likelihood-ratio tests, with p-values that are simulated from the null wherever χ² does not hold."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.core.words import listing
from rulelearning.inference.checkpoints import identity_of
from rulelearning.inference.contest import Contest, Contrast, NullReplicate, nesting_of
from rulelearning.inference.effort import FULL
from rulelearning.inference.estimate import ENOUGH_SESSIONS, Estimate, title
from rulelearning.inference.fitting import lift
from rulelearning.inference.generator import Generator
from rulelearning.inference.outcomes import Outcome, columns_of, failures_of
from rulelearning.inference.p_values import chi2_p_value, simulated_p_value
from rulelearning.inference.refitting import Refitter
from rulelearning.inference.replicates import Runner, check_count
from rulelearning.inference.variation import variation_of
from rulelearning.models.nesting import Embedding

REPLICATES = 199
FIRST_LOOK = 19
"""Short searches that show whether the p-value is small enough to be worth long ones."""
_NEVER_SIGNIFICANT = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdict:
    null: str
    alternative: str
    level: str
    null_loglik: float
    alternative_loglik: float
    statistic: float
    """Twice the difference of the log-likelihoods."""
    nested: bool
    df: int | None
    """The difference in the number of parameters, where the models are nested."""
    chi2_p_value: float
    """The papers' figure; NaN where the models are not nested."""
    chi2_fails: str | None
    """Why χ² does not hold, or None if it does."""
    p_value: float
    """Simulated if there are replicates; else that of χ² if it holds; else NaN."""
    clustered_z: float = math.nan
    """The difference of the log-likelihoods over its standard error across sessions, given enough of them."""
    clustered_p_value: float = math.nan
    """How often the null's simulations reach that z. Unlike sessions inflate the statistic, but not z."""
    unlike: tuple[str, ...] = ()
    """The null's parameters in which its simulated sessions differ, as the data's seem to."""
    draws: Floats
    """The statistic in each replicate; NaN where it failed."""
    failures: dict[int, str]
    seed: int


def _check_comparable(null: Estimate, full: Estimate) -> None:
    for what, own, theirs in (
        ("level", null.level, full.level),
        ("feedback", null.sample.feedback, full.sample.feedback),
        ("rescaling", null.rescale, full.rescale),
        ("data", null.sample.digest[:12], full.sample.digest[:12]),
    ):
        if own != theirs:
            raise ModelError(
                f"The fits differ in their {what} ({own} and {theirs}). Fit both models with the same {what}."
            )


def _why_chi2_fails(null: Estimate, full: Estimate, embedding: Embedding | None, unlike: Sequence[str]) -> str | None:
    if embedding is None:
        return "the models are not nested"
    limits = full.limits
    pinned = {name: x for name, x in embedding.carry(null.fixed).items() if name not in full.fixed and name in limits}
    reasons = []
    if edges := [name for name, x in pinned.items() if x in limits[name]]:
        reasons.append(f"the null puts {listing(edges)} on a bound")
    if full.n_parameters - null.n_parameters > len(pinned):
        reasons.append("parameters lose their effect under the null")
    if others := [name for name in {**null.on_bound, **full.on_bound} if name not in edges]:
        reasons.append(f"estimates are on a bound ({listing(others)})")
    if tested := [name for name in unlike if name in null.fixed]:
        reasons.append(f"the sessions may differ in {listing(tested)}")
    return "; ".join(reasons) or None


def prepare(null: Estimate, full: Estimate, seed: int) -> tuple[Contrast, NullReplicate]:
    """The observed statistics, and what simulates them under the null."""
    _check_comparable(null, full)
    small, big = null.bound_likelihood, full.bound_likelihood
    embedding = nesting_of(small.spec, null.fixed, big.spec, full.fixed, big.parameters.actions)
    if nesting_of(big.spec, full.fixed, small.spec, null.fixed, big.parameters.actions) is not None:
        if embedding:
            raise ModelError(f"The alternative, {title(full)}, is the same as the null. Restrict the null further.")
        raise ModelError(
            f"The alternative, {title(full)}, is nested in the null, {title(null)}. Give the restricted fit first."
        )
    working, alternative = full.working, Refitter.of(full)
    if embedding:
        exact, inside = lift(big, embedding.carry(null.values))
        if full.loglik < null.loglik:
            working = alternative(big, seeds.generator(seed, "test"), [exact, inside]).best.working
        # Under the null, the alternative's own peaks are no guide, but for the best one.
        alternative = replace(alternative, peaks=alternative.peaks[:1])
    observed = Contrast.of(big.session_logliks(working) - small.session_logliks(null.working), embedding is not None)
    contest = Contest(Refitter.of(null), alternative, embedding)
    rival = observed.statistic if observed.statistic > _NEVER_SIGNIFICANT else None
    best = replace(full, values=big.parameters.named(working))
    generator = Generator.of(null, variation_of(null, best, embedding.names) if embedding else None)
    return observed, NullReplicate(generator, contest, seed, FULL.times(full.effort), rival)


def is_far_from_significance(observed: float, first_look: Floats) -> bool:
    """Whether the p-value is about a quarter or more, so that no longer search can matter."""
    return bool((first_look >= observed).sum() >= 4)


def _simulate(replicate: NullReplicate, count: int, identity: Mapping[str, Any], runner: Runner) -> list[Outcome]:
    done: list[tuple[int, Outcome]] = []
    if replicate.rival is not None:
        hasty = replace(replicate, rival=None)
        look = Runner(runner.workers).run(hasty, FIRST_LOOK, "A first look at the null", identity)
        statistics = columns_of(look, 2)[0]
        if is_far_from_significance(replicate.rival, statistics):
            replicate = hasty
        done = [(number, look[number]) for number, x in enumerate(statistics[:count]) if not replicate.is_near(x)]
    return runner.run(replicate, count, "Simulating the null", identity, done)


def lr_test(null: Estimate, full: Estimate, *, replicates: int | None, seed: int, runner: Runner) -> Verdict:
    check_count(replicates or 0, "replicates", 0)
    observed, replicate = prepare(null, full, seed)
    embedding, variation = replicate.contest.embedding, replicate.generator.variation
    unlike = tuple(variation.names) if variation else ()
    fails = _why_chi2_fails(null, full, embedding, unlike)
    clustered = full.sample.sessions >= ENOUGH_SESSIONS
    count = (REPLICATES if fails else 0) if replicates is None else replicates
    identity = {**identity_of(full), "null": identity_of(null), "seed": seed}
    outcomes = _simulate(replicate, count, identity, runner) if count else []
    statistics, zs = columns_of(outcomes, 2)
    df = full.n_parameters - null.n_parameters if embedding else None
    chi2 = chi2_p_value(observed.statistic, df or 0)
    # Where χ² holds, (2z)² has its law too, however much the sessions differ.
    by_law = (math.nan, math.nan) if fails else (chi2, chi2_p_value(4 * observed.z**2, df or 0))
    return Verdict(
        null=title(null),
        alternative=title(full),
        level=full.level,
        null_loglik=null.loglik,
        alternative_loglik=null.loglik + observed.statistic / 2,
        statistic=observed.statistic,
        nested=embedding is not None,
        df=df,
        chi2_p_value=chi2,
        chi2_fails=fails,
        p_value=simulated_p_value(observed.statistic, statistics) if count else by_law[0],
        clustered_z=observed.z if clustered else math.nan,
        clustered_p_value=(simulated_p_value(observed.z, zs) if count else by_law[1]) if clustered else math.nan,
        unlike=unlike,
        draws=statistics,
        failures=failures_of(outcomes),
        seed=seed,
    )
