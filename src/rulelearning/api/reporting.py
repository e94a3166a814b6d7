"""A whole analysis as one HTML page."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rulelearning.api import plot
from rulelearning.api.arguments import checked
from rulelearning.api.fit import Fit
from rulelearning.api.model import Model, specs_of
from rulelearning.api.results import Bootstrap, LRTest, PredictiveCheck
from rulelearning.api.running import Shown, running
from rulelearning.core.errors import DataError
from rulelearning.core.files import PathLike, write_whole
from rulelearning.core.parallel import Workers
from rulelearning.core.version import __version__
from rulelearning.data.describe import Description
from rulelearning.data.experiment import Experiment
from rulelearning.data.streams import Level
from rulelearning.inference import comparison, fitting, hypotheses
from rulelearning.inference.replicates import check_count
from rulelearning.models.catalogue import DEFAULT
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.parameters import Values
from rulelearning.models.simulation import parameters_for
from rulelearning.models.spec import Spec
from rulelearning.report import checks, fits, privacy, studies
from rulelearning.report.page import Block, Image, Section, Verbatim, page
from rulelearning.report.phrases import simulated_tag
from rulelearning.report.table import Table

Null = str | Mapping[str, float] | Model
_SIMULATED_RUNS = 15
_MOST_LEARNERS = 200
"""With more, only one session's dominant mode is drawn: each learner takes a pass over the whole grid."""


def write_report(
    data: Experiment,
    models: Sequence[str | Model] | str | Model = (DEFAULT,),
    path: PathLike | None = None,
    *,
    nulls: Sequence[Null] = (),
    bootstrap: int = 0,
    level: Level | None = None,
    rescale: bool = True,
    fix: Values | None = None,
    seed: int = 0,
    effort: float = 1,
    command: str | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Shown = False,
    checkpoint: PathLike | None = None,
) -> str:
    """Fit the models and return a self-contained HTML page, which is also written to `path` if one is given.

    Several models are compared. The first is the one that `fix` restricts, that is bootstrapped, checked and
    drawn, and on which the `nulls` are tested. `bootstrap` is also each test's number of simulations; with 0,
    a test takes its default. `command` is printed as the way to repeat the report.
    """
    data, specs = checked(data), specs_of(models, level, rescale)
    comparison.check_distinct(specs)
    nulls = [nulls] if isinstance(nulls, str | Mapping | Model) else nulls
    if bootstrap:
        check_count(bootstrap, "replicates", 2)
    fixed = parameters_for(specs[0], data).numbers({} if fix is None else fix)
    for null in nulls:
        hypotheses.checked_null(specs[0], fixed, null.spec if isinstance(null, Model) else null, data)
    if path is not None and (Path(path).is_dir() or not Path(path).parent.is_dir()):
        raise DataError(f"Cannot write {path}. Name a file in a folder that exists.")
    with running(jobs, executor, progress) as workers:
        fitted, compared = _fit_all(data, specs, fix, seed, effort, workers)
        first = fitted[0]
        where: dict[str, Any] = {"jobs": jobs, "executor": executor, "progress": workers.progress or False}
        draws = None
        if bootstrap:
            draws = first.bootstrap(bootstrap, seed=seed, checkpoint=checkpoint, **where)
        tests = [
            first.test(null, bootstrap=bootstrap or None, seed=seed, checkpoint=_beside(checkpoint, i), **where)
            for i, null in enumerate(nulls, 1)
        ]
        check = first.predictive_check(seed=seed, **where)

    parts = {
        "Data": _data(data),
        "Estimates": _estimates(fitted, draws),
        "Comparison": _comparison(compared, first),
        "Tests": _tests(tests),
        "Fit to the data": _fit_to_data(first, check),
        "What the model learned": _learned(first),
        "To repeat this report": _provenance(first, command),
    }
    sections = [Section(title, blocks) for title, part in parts.items() if (blocks := list(part))]
    html = page(f"Learning models: {first.model_name}", data.size + simulated_tag(data.simulated), sections)
    if path is not None:
        write_whole(path, html)
    return html


def _beside(checkpoint: PathLike | None, test: int) -> PathLike | None:
    """A file holds one piece of work, so each test has its own. A folder holds them all."""
    if checkpoint is None or Path(checkpoint).is_dir():
        return checkpoint
    return Path(checkpoint).with_stem(f"{Path(checkpoint).stem}-test{test}")


def _fit_all(
    data: Experiment, specs: list[Spec], fix: Values | None, seed: int, effort: float, workers: Workers
) -> tuple[list[Fit], pd.DataFrame | None]:
    """The comparison's own fits serve, but for a first model that has fixed values."""
    several = len(specs) > 1
    specs = comparison.at_one_level(specs, data.feedback, data.anonymous) if several else specs
    likelihoods = [Likelihood.of(spec, data) for spec in specs]
    estimates, table = [], None
    if not several or (fix is not None and len(fix)):
        estimates.append(fitting.fit(likelihoods[0], fix, seed=seed, effort=effort, workers=workers))
    if several:
        too_short = data.n_sessions < comparison.FOLDS and data.n_periods.max() < 3
        table, free = comparison.compare(
            data, specs, hold_out="none" if too_short else None, seed=seed, effort=effort, workers=workers
        )
        estimates += free[len(estimates) :]
    pairs = zip(estimates, likelihoods, strict=True)
    return [Fit.of(replace(estimate, source=likelihood)) for estimate, likelihood in pairs], table


def _data(data: Experiment) -> Iterator[Block]:
    if data.simulated:
        yield "These data are simulated. No person made these choices."
    yield "How the choices were read, and the games that were played:"
    yield Verbatim(str(Description(privacy.anonymous(data))))


def _estimates(fitted: Sequence[Fit], draws: Bootstrap | None) -> Iterator[Block]:
    yield (
        "Maximum-likelihood estimates. A higher log-likelihood is a better fit. AIC and BIC also charge for "
        "each free parameter, and are better when lower."
    )
    yield fits.fit_table(fitted[0], draws, meanings=True)
    if draws is not None and fitted[0].free:
        caption = "Each parameter's estimates in the replicates of the bootstrap."
        yield Image.of(plot.bootstrap(draws), "Bootstrap distributions", caption)
    yield from (fits.fit_table(fit, meanings=True) for fit in fitted[1:])


def _comparison(table: pd.DataFrame | None, first: Fit) -> Iterator[Block]:
    if table is None:
        return
    if first.fixed:
        yield f"Here {first.model_name} has all its parameters free."
    yield studies.comparison_table(table)
    yield Image.of(plot.comparison(table), "Comparison of the models", "The further right, the better.")


def _tests(tests: Sequence[LRTest]) -> Iterator[Block]:
    if tests:
        yield "A small p-value says that a true null would seldom fall so far short of the alternative."
    for test in tests:
        yield studies.verdict_table(test, test.simulated)
        if len(test.draws) > len(test.failures):
            caption = "The observed statistic among those of experiments simulated from the null."
            yield Image.of(plot.null_distribution(test), "Distribution under the null", caption)


def _fit_to_data(fit: Fit, check: PredictiveCheck) -> Iterator[Block]:
    yield (
        f"At its estimates, {fit.model_name} played the whole experiment again, seeing only its own past. "
        "Observed shares outside its bands show what the model misses."
    )
    overall, *by_side = checks.check_tables(check)
    yield overall
    tables: list[Table | None] = [*by_side] or [None]
    for table, number in zip(tables, checks.most_played(fit.data), strict=False):
        side = fit.data.sides[number]
        if table is not None:
            yield table
        if len(checks.of_side(check.paths, fit.data, number).index.unique("period")) < 2:
            continue
        caption = "Each action's share by period. The prediction one period ahead knows the observed past."
        yield Image.of(plot.shares(check, side.game, role=side.role), f"Shares in {side.title}", caption)
        if len(side.actions) == 3:
            figure = plot.simplex(fit, side.game, role=side.role, simulations=_SIMULATED_RUNS, seed=check.seed)
            caption = (
                "The path of play, with periods numbered where there is room. At a corner, everyone plays "
                "that action. Shading shows the best reply to the play at each point."
            )
            yield Image.of(figure, f"Path of play in {side.title}", caption)


def _learned(fit: Fit) -> Iterator[Block]:
    mix, *other_types = fit.bound_likelihood.spec.types
    first = ""
    if len(fit.bound_likelihood.streams) > _MOST_LEARNERS:
        fit, first = fit._of_session(fit.data.sessions[0]), " This is the first session."
    if any(own.base.gain and (own.added or own.axes) for own in (mix, *other_types)):
        caption = "The probability of each kind of rule. Evidence rules go by the evidence that they weigh most."
        yield Image.of(plot.propensities(fit), "Kinds of rule by period", caption + first)
    if mix.base.grid and not other_types:
        caption = "The mean weight on each kind of evidence, among rules at least half as likely as the likeliest."
        yield Image.of(plot.dominant_mode(fit), "Dominant mode by period", caption + first)


def _provenance(fit: Fit, command: str | None) -> Iterator[Block]:
    yield (
        f"Made by rulelearning {__version__} with seed {fit.seed} and search effort {fit.effort:g}. "
        f"The digest of the data is {fit.sample.digest}."
    )
    if command is not None:
        yield Verbatim(privacy.anonymous_command(command, fit.data))
