"""What a planned design can show: the precision of estimates and the power of a test."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.core.files import PathLike
from rulelearning.core.parallel import Shown, running
from rulelearning.core.records import plain
from rulelearning.data.design import Design, planned
from rulelearning.estimation import mle
from rulelearning.estimation.fit import clusters_for
from rulelearning.estimation.refit import Refitter
from rulelearning.estimation.result import Result
from rulelearning.inference.hypotheses import Hypothesis, restrict, restriction
from rulelearning.inference.lr_test import clustered_test
from rulelearning.inference.null_distribution import RatioOfFits, nesting_of
from rulelearning.inference.outcomes import columns_of, failures_of
from rulelearning.inference.replicates import Runner, check_count
from rulelearning.inference.score import Null
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.model import Model, at_one_level, model_of
from rulelearning.models.simulate import Simulator, simulate_params
from rulelearning.parameters.map import ParameterMap, Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _as_stored(parameters: ParameterMap, values: Floats) -> Floats:
    """Checkpoints know values by a grid's heights and by the gain."""
    stored = np.array(
        [
            parameters.layout.grid.height(x) if p.kind == "nu" else x
            for p, x in zip(parameters.bounds, values.tolist(), strict=True)
        ]
    )
    for beta1, beta0s in parameters.gains.items():
        stored[beta1] *= 1 - values[beta0s[0]]
    return stored


def pilot_run(model: Model, design: Design, params: Values, seed: int) -> tuple[Likelihood, Simulator, dict[str, Any]]:
    """One simulated experiment, which checks the values; what makes more; and what identifies them."""
    data = simulate_params(model, design.layout(seeds.generator(seed, "pilot")), params, seed)
    likelihood = model.likelihood(data, jobs=1)
    simulator = Simulator(likelihood.model, design, likelihood.parameters.vector(params))
    settings = {"level": model.level, "rescale": likelihood.model.rescale, "grid": asdict(model.grid)}
    return (
        likelihood,
        simulator,
        {
            "model": model.label,
            **settings,
            "values": _as_stored(likelihood.parameters, simulator.values),
            "design": data.digest,
        },
    )


@dataclass(frozen=True, eq=False, repr=False)
class Power(Result):
    """What a planned design can show, by its number of sessions."""

    model_name: str
    null: str | None
    level: str
    alpha: float
    replicates: int
    recovery: pd.DataFrame
    """By sessions and parameter: `true`, and the estimates' `median`, `bias`, `rmse`, `low` and `high`."""
    rejection: pd.DataFrame
    """By sessions: the test's `power`, its `se`, and any `critical` likelihood ratio. Empty without a null."""
    failures: dict[int, str]

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """See `rulelearning.plot.power`."""
        from rulelearning.report import plot

        return plot.power(self, ax=ax)

    def to_dict(self) -> dict[str, Any]:
        tables = {name: getattr(self, name).reset_index().to_dict("records") for name in ("recovery", "rejection")}
        return dict(plain({field.name: getattr(self, field.name) for field in fields(self)} | tables))


@dataclass(frozen=True)
class _Trial:
    """One experiment under the assumed values, tested as `fit.test` would test it.

    Before the estimates, it gives the clustered p-value and NaN; or, where there is none, the likelihood ratio and
    that of an experiment under the null, for the critical value.
    """

    simulators: Sequence[Simulator]
    refitter: Refitter
    ratio: RatioOfFits | None
    null: Simulator | None
    seed: int

    def __call__(self, number: int) -> list[float]:
        replicate, size = divmod(number, len(self.simulators))
        simulator = self.simulators[size]
        rng = seeds.generator(self.seed, "power", simulator.design.n_sessions, replicate)
        likelihood = simulator.likelihood(rng)
        if self.ratio is None or self.null is None:
            return [math.nan, math.nan, *self.refitter.values(self.refitter(likelihood, rng))]
        null, full, statistic = self.ratio(likelihood.of_model(self.null.model), rng)
        fitted = Null(null.likelihood, null.space, null.best.values, self.ratio.null.fixed)
        if found := clustered_test(
            fitted, likelihood, {}, self.ratio.embedding, clusters_for(likelihood, None), self.seed
        ):
            return [found.p_value, math.nan, *self.refitter.values(full)]
        under_null = self.ratio(replace(self.null, design=simulator.design).likelihood(rng), rng)[2]
        return [statistic, under_null, *self.refitter.values(full)]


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


def _rejection(statistics: Floats, nulls: Floats, alpha: float) -> tuple[float, float, float]:
    by_ratio = ~np.isnan(nulls)
    critical = float(np.quantile(nulls[by_ratio], 1 - alpha, method="weibull")) if by_ratio.any() else math.nan
    rejects = np.where(by_ratio, statistics > critical, statistics <= alpha)[~np.isnan(statistics)]
    return float(rejects.mean()), float(rejects.std() / math.sqrt(len(rejects))), critical


def power(
    design: Design,
    model: str | Model,
    params: Values,
    *,
    null: Hypothesis | None = None,
    sessions: Sequence[int] | None = None,
    replicates: int = 200,
    alpha: float = 0.05,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Shown = False,
) -> Power:
    """If the model were true, how well it would be estimated and how often the null rejected.

    `sessions` lists the numbers of sessions to try: by default half the design's, all, and twice as many.
    """
    model, sizes = model_of(model), _sizes(planned(design), sessions)
    if not 0 < alpha < 1:
        raise ModelError(f"alpha is {alpha}. Give a test's level between 0 and 1, such as 0.05.")
    check_count(replicates, "replicates", 2 if null is None else math.ceil(1 / alpha) - 1)
    if null is not None:
        model = at_one_level([model, restriction(model, null)[0]], design.feedback, False)[0]
    with running(jobs, executor, progress) as workers:
        pilot, simulator, identity = pilot_run(
            model, design.with_sessions(max(sizes[-1], design.n_sessions)), params, seed
        )
        refitter, ratio, under_null, label = Refitter({}, [dict(params)]), None, None, None
        if null is not None:
            # The null's own parameters are those that best mimic the assumed model.
            small, fixed = restrict(pilot, {}, null)
            if nesting_of(pilot, {}, small, fixed) is not None:
                raise ModelError(f"The null, {small.model.name}, does not restrict {model.name}. Name a simpler one.")
            mimic = mle.fit(small, fixed, seed=seed, workers=workers)
            ratio = RatioOfFits(Refitter.of(mimic), refitter, pilot.model, nesting_of(small, fixed, pilot, {}))
            under_null, label = mimic.simulator, mimic.title
        simulators = [replace(simulator, design=design.with_sessions(size)) for size in sizes]
        identity |= {"null": label, "sessions": sizes, "seed": seed}
        trial = _Trial(simulators, refitter, ratio, under_null, seed)
        outcomes = Runner(workers, checkpoint).run(trial, replicates * len(sizes), "Power", identity)
    names = pilot.parameters.names
    columns, truth = columns_of(outcomes, 2 + len(names)), pd.Series(pilot.parameters.numbers(params)).reindex(names)
    recovery, rejection = {}, {}
    for place, size in enumerate(sizes):
        statistics, nulls, *estimates = columns[:, place :: len(sizes)]
        draws = pd.DataFrame(dict(zip(names, estimates, strict=True)))
        summary = {
            "true": truth,
            "median": draws.median(),
            "bias": draws.mean() - truth,
            "rmse": ((draws - truth) ** 2).mean() ** 0.5,
        }
        recovery[size] = pd.DataFrame(summary | {"low": draws.quantile(0.025), "high": draws.quantile(0.975)})
        if not np.isnan(statistics).all():
            rejection[size] = _rejection(statistics, nulls, alpha)
    return Power(
        model_name=model.name,
        null=label,
        level=pilot.level,
        alpha=alpha,
        replicates=replicates,
        recovery=pd.concat(recovery, names=["sessions", "parameter"]),
        rejection=pd.DataFrame.from_dict(rejection, orient="index", columns=["power", "se", "critical"]).rename_axis(
            "sessions"
        ),
        failures=failures_of(outcomes),
    )
