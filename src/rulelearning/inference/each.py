"""A fit for each subject or session, and the aggregation of their predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.core.parallel import Workers
from rulelearning.data.experiment import Experiment
from rulelearning.data.feedback import cut
from rulelearning.data.streams import Streams
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.fitting import fit, require_choices
from rulelearning.inference.space import Space
from rulelearning.models.likelihood import Likelihood, at_level
from rulelearning.models.simulation import parameters_for
from rulelearning.models.spec import Spec

Unit = Literal["subject", "session"]


@dataclass(frozen=True)
class _FitOne:
    spec: Spec
    fixed: Mapping[str, float]
    seed: int
    method: str
    effort: float

    def __call__(self, streams: Streams) -> tuple[Estimate, Floats]:
        likelihood = Likelihood(self.spec, streams)
        estimate = fit(likelihood, self.fixed, seed=self.seed, method=self.method, effort=self.effort)
        return replace(estimate, source=None), likelihood.predictions(estimate.working)


@dataclass(frozen=True, eq=False)
class Estimates:
    spec: Spec
    data: Experiment
    by: Unit
    sessions: list[str]
    subjects: list[str]
    """Empty for fits by session."""
    estimates: Sequence[Estimate]
    aggregate_logliks: dict[str, float]
    """Each session's AL."""
    left_out: int
    """The subjects or sessions that made no choice."""

    @property
    def aggregate_loglik(self) -> float:
        """AL: the log-likelihood of the choices under the mean of the fits' predictions in each period."""
        return sum(self.aggregate_logliks.values())

    @property
    def loglik(self) -> float:
        return sum(estimate.loglik for estimate in self.estimates)

    def to_frame(self) -> pd.DataFrame:
        """A row for each fit."""
        labels = {"session": self.sessions} | ({"subject": self.subjects} if self.by == "subject" else {})
        rows = [
            {**e.values, "loglik": e.loglik, "n_choices": e.n_choices, "n_parameters": e.n_parameters}
            for e in self.estimates
        ]
        return pd.concat([pd.DataFrame(labels), pd.DataFrame(rows)], axis=1)


def _aggregate(parts: Sequence[Streams], predictions: Sequence[Floats]) -> float:
    keys = np.concatenate([part.round * len(part.sides) + part.side for part in parts])
    pool = np.unique(keys, return_inverse=True)[1]
    counts, predicted = np.concatenate([part.counts for part in parts]), np.concatenate(predictions)
    mean = np.column_stack([np.bincount(pool, column) for column in predicted.T]) / np.bincount(pool)[:, None]
    return float(counts[counts > 0] @ np.log(mean[pool][counts > 0]))


def fit_each(
    spec: Spec,
    data: Experiment,
    by: Unit,
    fix: Mapping[str, float],
    *,
    seed: int,
    method: str,
    effort: float,
    workers: Workers,
) -> Estimates:
    if by not in ("subject", "session"):
        raise ModelError(f'Cannot fit by "{by}". Choose "subject" or "session".')
    if by == "subject" and spec.level == "population":
        raise ModelError("A fit for each subject is at the individual level. Leave the level out, or fit by session.")
    if by == "subject" and len(spec.types) > 1:
        raise ModelError(f"One subject is of one type, so {spec.name} cannot be fitted to it. Fit each type's model.")
    spec = replace(spec, level="individual") if by == "subject" else at_level(spec, data)
    parameters = parameters_for(spec, data)
    fixed = Space(parameters, parameters.numbers(fix)).fixed
    parts = []
    for session in range(data.n_sessions):
        streams = cut(data.take(np.array([session])), spec.level or "population", spec.rescale)
        parts += [streams.only(stream) for stream in range(len(streams))] if by == "subject" else [streams]
    units, parts = len(parts), [part for part in parts if part.counts.any()]
    require_choices(data.n_choices)
    results = workers.map(_FitOne(spec, fixed, seed, method, effort), parts, f"Fitting each {by}")
    sessions = [str(part.data.sessions[0]) for part in parts]
    members: dict[str, list[int]] = {}
    for i, session_name in enumerate(sessions):
        members.setdefault(session_name, []).append(i)
    return Estimates(
        spec=spec,
        data=data,
        by=by,
        sessions=sessions,
        subjects=[str(part.data.subjects[part.position[0]]) for part in parts if by == "subject"],
        estimates=[estimate for estimate, _ in results],
        aggregate_logliks={
            name: _aggregate([parts[i] for i in own], [results[i][1] for i in own]) for name, own in members.items()
        },
        left_out=units - len(parts),
    )


def aggregation_aic(aggregate: float, population: float, extra_parameters: int) -> float:
    """The "AIC" of Stahl (2001), Table 1. Below 0 it favours the population model."""
    return 2 * (aggregate - population) - 2 * extra_parameters


def against_population(fits: Estimates, workers: Workers) -> pd.DataFrame:
    """By session: AL, the population model's LA, their numbers of parameters, and the "AIC"."""
    if fits.by != "subject":
        raise ModelError('AL aggregates fits of single subjects. Use fit_each(data, by="subject").')
    first = fits.estimates[0]
    pooled = fit_each(
        replace(fits.spec, level="population"),
        fits.data,
        "session",
        first.fixed,
        seed=first.seed,
        method=first.method,
        effort=first.effort,
        workers=workers,
    ).to_frame()
    table = pd.DataFrame(
        {
            "AL": pd.Series(fits.aggregate_logliks),
            "LA": pooled.set_index("session")["loglik"],
            "k_AL": fits.to_frame().groupby("session", sort=False)["n_parameters"].sum(),
            "k_LA": pooled.set_index("session")["n_parameters"],
        }
    )
    table["AIC"] = [aggregation_aic(al, la, k_al - k_la) for al, la, k_al, k_la in table.to_numpy()]
    return table.rename_axis("session")
