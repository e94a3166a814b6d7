"""Calls that take several fits or models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from rulelearning.api.arguments import checked, planned
from rulelearning.api.fit import Fit
from rulelearning.api.model import Model, spec_of, specs_of
from rulelearning.api.results import LRTest, Power
from rulelearning.api.running import Shown, running
from rulelearning.core.files import PathLike
from rulelearning.data.design import Design
from rulelearning.data.experiment import Experiment
from rulelearning.data.streams import Level
from rulelearning.inference import comparison, planning, recovery, testing
from rulelearning.inference.replicates import Runner
from rulelearning.models.parameters import Values


def lr_test(
    restricted: Fit,
    full: Fit,
    *,
    bootstrap: int | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Shown = False,
) -> LRTest:
    """Test one fit against another. By default the p-value is simulated 199 times, unless χ² holds."""
    with running(jobs, executor, progress) as workers:
        runner = Runner(workers, checkpoint)
        verdict = testing.lr_test(restricted, full, replicates=bootstrap, seed=seed, runner=runner)
    return LRTest.of(verdict, simulated=full.sample.simulated)


def compare(
    data: Experiment,
    models: Sequence[str | Model] | None = None,
    *,
    level: Level | None = None,
    rescale: bool = True,
    hold_out: comparison.HoldOut | None = None,
    seed: int = 0,
    effort: float = 1,
    jobs: int | None = None,
    executor: Any = None,
    progress: Shown = False,
) -> pd.DataFrame:
    """A row for each model, best first by held-out log-likelihood. `attrs` says what was held out."""
    specs = specs_of(models or comparison.STANDARD, level, rescale)
    with running(jobs, executor, progress) as workers:
        return comparison.compare(checked(data), specs, hold_out=hold_out, seed=seed, effort=effort, workers=workers)[0]


def power(
    design: Design,
    model: str | Model,
    params: Values,
    *,
    null: str | Mapping[str, float] | Model | None = None,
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
    with running(jobs, executor, progress) as workers:
        outlook = planning.power(
            spec_of(model),
            planned(design),
            params,
            null=null.spec if isinstance(null, Model) else null,
            sessions=sessions,
            replicates=replicates,
            alpha=alpha,
            seed=seed,
            runner=Runner(workers, checkpoint),
        )
    return Power.of(outlook)


def model_recovery(
    design: Design,
    candidates: Mapping[Any, Values],
    *,
    replicates: int = 50,
    criterion: str = "bic",
    seed: int = 0,
    checkpoint: PathLike | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Shown = False,
) -> pd.DataFrame:
    """Simulate from each candidate (a model, and its parameters), fit them all, and count the wins."""
    pairs = [(spec_of(model), params) for model, params in candidates.items()]
    with running(jobs, executor, progress) as workers:
        runner = Runner(workers, checkpoint)
        return recovery.model_recovery(
            planned(design), pairs, replicates=replicates, criterion=criterion, seed=seed, runner=runner
        )
