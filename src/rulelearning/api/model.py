"""Models, by name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from rulelearning.api.arguments import checked, expect, planned
from rulelearning.api.fit import Fit, Fits
from rulelearning.api.likelihood import Likelihood
from rulelearning.api.running import Shown, running
from rulelearning.core import seeds
from rulelearning.core.errors import ModelError
from rulelearning.core.parallel import Workers
from rulelearning.data.design import Design
from rulelearning.data.experiment import Experiment
from rulelearning.data.streams import Level
from rulelearning.inference import each, fitting
from rulelearning.models import likelihood, names
from rulelearning.models.catalogue import DEFAULT
from rulelearning.models.parameters import Values
from rulelearning.models.simulation import simulate_values
from rulelearning.models.spec import Spec, named_parameters
from rulelearning.rules.families.evidence import Evidence
from rulelearning.rules.grid import Grid
from rulelearning.rules.rule import Rule


class Model:
    """Make one with `rulelearning.model`."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def __repr__(self) -> str:
        return f"<Model {self.name}: {', '.join(named_parameters(self.spec)) or 'no parameters'}>"

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def parameters(self) -> pd.DataFrame:
        """Each parameter's bounds, for payoffs that span 100, and its meaning."""
        rows = {name: p.for_payoffs(100) for name, p in named_parameters(self.spec).items()}
        table = {name: (p.low, p.high, p.meaning) for name, p in rows.items()}
        return pd.DataFrame.from_dict(table, orient="index", columns=["low", "high", "meaning"])

    def likelihood(self, data: Experiment, *, jobs: int | None = None) -> Likelihood:
        return Likelihood(likelihood.Likelihood.of(self.spec, checked(data)), jobs)

    def fit(
        self,
        data: Experiment,
        *,
        fix: Values | None = None,
        seed: int = 0,
        method: str = "multistart",
        effort: float = 1,
        jobs: int | None = None,
        progress: Shown = False,
    ) -> Fit:
        """Maximise the likelihood. `effort` scales the search; `method="annealing"` is the papers' own."""
        inner = likelihood.Likelihood.of(self.spec, checked(data))
        with running(jobs, None, progress) as workers:
            return Fit.of(fitting.fit(inner, fix, seed=seed, method=method, effort=effort, workers=workers))

    def fit_each(
        self,
        data: Experiment,
        by: each.Unit = "subject",
        *,
        fix: Values | None = None,
        seed: int = 0,
        method: str = "multistart",
        effort: float = 1,
        jobs: int | None = None,
        executor: Any = None,
        progress: Shown = False,
    ) -> Fits:
        """A separate fit for each subject or each session, in parallel."""
        with running(jobs, executor, progress) as workers:
            fixed = {} if fix is None else fix
            return Fits.of(
                each.fit_each(
                    self.spec, checked(data), by, fixed, seed=seed, method=method, effort=effort, workers=workers
                )
            )

    def simulate(self, design: Design, params: Values, *, seed: int = 0, jobs: int | None = None) -> Experiment:
        """Let the model play a design. The result is of the type that `rulelearning.read` gives."""
        empty = planned(design).layout(seeds.generator(seed, "layout"))
        return simulate_values(self.spec, empty, params, seed, Workers(jobs).count)


def model(
    name: str | Rule | type[Rule] = DEFAULT,
    *,
    level: Level | None = None,
    rescale: bool = True,
    rules: Sequence[Rule | type[Rule]] = (),
    evidence: Mapping[str, Evidence] | None = None,
    grid: Grid | None = None,
) -> Model:
    """A model such as "stahl-haruvy2002+reciprocity", or latent types such as "ewa|cournot" and "2*ewa".

    Your own `rules` are added to it, unless its name places them. `evidence` adds axes to its grid.
    """
    if not isinstance(name, str):
        own = names.instance(name)
        name, rules = own.name, [own, *rules]
    if not isinstance(grid, Grid | None):
        raise ModelError(f"The grid is {grid!r}. Give a rulelearning.Grid.")
    return Model(Spec(names.parse(name, rules, grid or Grid(), evidence or {}), level, rescale))


def spec_of(given: str | Model) -> Spec:
    expect(given, (str, Model, Rule, type), 'a model or its name, such as "ewa" or fit.model_name')
    return (given if isinstance(given, Model) else model(given)).spec


def specs_of(models: Sequence[str | Model] | str | Model, level: Level | None, rescale: bool) -> list[Spec]:
    specs = map(spec_of, [models] if isinstance(models, str | Model) else models)
    return [replace(spec, level=level or spec.level, rescale=rescale and spec.rescale) for spec in specs]
