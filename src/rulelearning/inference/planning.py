"""What a planned design can show: the precision of estimates and the power of a test."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.errors import ModelError
from rulelearning.data.design import Design
from rulelearning.inference.comparison import at_one_level
from rulelearning.inference.contest import Contest, nesting_of
from rulelearning.inference.estimate import title
from rulelearning.inference.fitting import fit
from rulelearning.inference.generator import Generator
from rulelearning.inference.hypotheses import Null, restrict
from rulelearning.inference.outcomes import columns_of, failures_of
from rulelearning.inference.refitting import Refitter
from rulelearning.inference.replicates import Runner, check_count
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.parameters import Values
from rulelearning.models.simulation import simulate_values
from rulelearning.models.spec import Spec


def pilot_run(spec: Spec, design: Design, values: Values, seed: int) -> tuple[Likelihood, Generator, dict[str, Any]]:
    """One simulated experiment, which checks the values; what makes more; and what identifies them."""
    data = simulate_values(spec, design.layout(seeds.generator(seed, "pilot")), values, seed)
    likelihood = Likelihood.of(spec, data)
    generator = Generator(likelihood.spec, design, likelihood.parameters.unchecked(values))
    settings = {"level": spec.level, "rescale": spec.rescale, "grid": asdict(spec.types[0].grid)}
    return (likelihood, generator, {"model": spec.name, **settings, "values": generator.working, "design": data.digest})


@dataclass(frozen=True, eq=False)
class Outlook:
    model_name: str
    null: str | None
    level: str
    alpha: float
    replicates: int
    recovery: pd.DataFrame
    """By sessions and parameter: `true`, and the estimates' `median`, `bias`, `rmse`, `low` and `high`."""
    rejection: pd.DataFrame
    """By sessions: the test's `power`, its `se` and the `critical` value. Empty without a null."""
    failures: dict[int, str]


@dataclass(frozen=True)
class _Trial:
    """One experiment under the assumed values and, for the critical value, one under the null."""

    generators: Sequence[Generator]
    refitter: Refitter
    contest: Contest | None
    null: Generator | None
    seed: int

    def __call__(self, number: int) -> list[float]:
        replicate, size = divmod(number, len(self.generators))
        generator = self.generators[size]
        rng = seeds.generator(self.seed, "power", generator.design.n_sessions, replicate)
        if self.contest is None or self.null is None:
            return [math.nan, math.nan, *self.refitter.values(self.refitter(generator(rng), rng))]
        _, refit, contrast = self.contest(generator(rng), rng)
        under_null = self.contest(replace(self.null, design=generator.design)(rng), rng)[2]
        return [contrast.statistic, under_null.statistic, *self.refitter.values(refit)]


def _sizes(design: Design, sessions: Sequence[int] | int | None) -> list[int]:
    """The numbers of sessions to try: by default half the design's, all, and twice as many."""
    if sessions is None:
        sessions = [max(design.n_sessions // 2, 1), design.n_sessions, 2 * design.n_sessions]
    listed = list(sessions) if isinstance(sessions, Iterable) else [sessions]
    if not listed:
        raise ModelError("No number of sessions is given. List at least one, such as [10, 20].")
    for size in listed:
        check_count(size, "sessions")
    return sorted({int(size) for size in listed})


def power(
    spec: Spec,
    design: Design,
    values: Values,
    *,
    null: Null | None,
    sessions: Sequence[int] | int | None,
    replicates: int,
    alpha: float,
    seed: int,
    runner: Runner,
) -> Outlook:
    if not 0 < alpha < 1:
        raise ModelError(f"alpha is {alpha}. Give a test's level between 0 and 1, such as 0.05.")
    check_count(replicates, "replicates", 2 if null is None else math.ceil(1 / alpha) - 1)
    sizes = _sizes(design, sessions)
    designs = [design.with_sessions(size) for size in sizes]
    if null is not None:
        spec = at_one_level([spec, restrict(spec, {}, null)[0]], design.feedback, False)[0]
    pilot, generator, identity = pilot_run(spec, design.with_sessions(max(sizes[-1], design.n_sessions)), values, seed)
    spec, names = pilot.spec, pilot.parameters.names
    refitter, contest, under_null, label = Refitter(spec, {}, [dict(values)]), None, None, None
    if null is not None:
        # The null's own parameters are those that best mimic the assumed model.
        null_spec, null_fixed = restrict(spec, {}, null)
        if nesting_of(spec, {}, null_spec, null_fixed, pilot.parameters.actions) is not None:
            raise ModelError(f"The null, {null_spec.name}, does not restrict {spec.name}. Name a simpler one.")
        mimic = fit(Likelihood(null_spec, pilot.streams), null_fixed, seed=seed, workers=runner.workers)
        contest = Contest(
            Refitter.of(mimic), refitter, nesting_of(null_spec, null_fixed, spec, {}, pilot.parameters.actions)
        )
        under_null, label = Generator(null_spec, design, mimic.working), title(mimic)
    trial = _Trial([replace(generator, design=sized) for sized in designs], refitter, contest, under_null, seed)
    outcomes = runner.run(
        trial, replicates * len(sizes), "Power", {**identity, "null": label, "sessions": sizes, "seed": seed}
    )
    columns = columns_of(outcomes, 2 + len(names))
    truth = pd.Series(pilot.parameters.numbers(values)).reindex(names)
    recovery, rejection = {}, {}
    for place, size in enumerate(sizes):
        statistics, nulls, *estimates = columns[:, place :: len(sizes)]
        draws = pd.DataFrame(dict(zip(names, estimates, strict=True)))
        summary = {"true": truth, "median": draws.median(), "bias": draws.mean() - truth}
        summary |= {
            "rmse": ((draws - truth) ** 2).mean() ** 0.5,
            "low": draws.quantile(0.025),
            "high": draws.quantile(0.975),
        }
        recovery[size] = pd.DataFrame(summary)
        if (done := ~np.isnan(statistics)).any():
            critical = float(np.quantile(nulls[done], 1 - alpha, method="weibull"))
            share = float((statistics[done] > critical).mean())
            rejection[size] = share, math.sqrt(share * (1 - share) / done.sum()), critical
    return Outlook(
        model_name=spec.name,
        null=label,
        level=pilot.streams.level,
        alpha=alpha,
        replicates=replicates,
        recovery=pd.concat(recovery, names=["sessions", "parameter"]),
        rejection=pd.DataFrame.from_dict(rejection, orient="index", columns=["power", "se", "critical"]).rename_axis(
            "sessions"
        ),
        failures=failures_of(outcomes),
    )
