"""Compare models on one set of data, in sample and on choices that the fits never saw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats, Ints, ranges
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.parallel import Shown, Workers, running
from rulelearning.core.words import listing
from rulelearning.data.clusters import FEW, Clusters, clusters_of
from rulelearning.data.experiment import MISSING, Experiment, checked
from rulelearning.data.feedback import cut
from rulelearning.data.remarks import notes_on
from rulelearning.data.streams import Level
from rulelearning.estimation import mle
from rulelearning.estimation.fit import Fit
from rulelearning.estimation.result import Result
from rulelearning.games.rescaling import Rescale
from rulelearning.inference.covariance import by_cluster
from rulelearning.inference.permutation import strata
from rulelearning.models import integration
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.model import Model, at_one_level, models_of
from rulelearning.rules.families import strategies

HoldOut = Literal["clusters", "sessions", "periods", "none"]
FOLDS = 5
STANDARD = (
    "stahl-haruvy2002",
    "ewa",
    "self-tuning-ewa",
    "reinforcement",
    "weighted-fictitious-play",
    "cournot",
    "uniform+inertia",
    "qre",
)
UNLIKE_SUBJECTS = ("ewa[ewa_lambda ~ (1|subject)]", "reinforcement[reinforcement_spill ~ (1|subject)]", "level-k")
"""They join the standard models where subjects can be followed."""


def standard_models(data: Experiment, level: Level | None) -> tuple[str, ...]:
    if data.anonymous or level == "population":
        return STANDARD
    repeated = not data.opens_run.all() and strategies.unsuited(data) is None
    return STANDARD + UNLIKE_SUBJECTS + ("strategies",) * repeated


class Comparison(Result, pd.DataFrame):
    """A DataFrame with a row for each model, best first. `fits` has each one's fit, and `attrs` what was held out."""

    _metadata = ["fits"]
    fits: dict[str, Fit]


def earlier_periods(data: Experiment) -> Experiment:
    """The data without the choices of the last third of each session."""
    kept = (data.n_periods - data.n_periods // 3).astype(np.int64) * data.n_subjects
    later = ranges(data.slot_starts[:-1] + kept, np.diff(data.slot_starts) - kept)
    action, partner_action = (data.action.copy(), None if data.partner_action is None else data.partner_action.copy())
    for choices in action, partner_action:
        if choices is not None:
            choices[later] = MISSING
    return replace(data, action=action, partner_action=partner_action)


def clustered_se(differences: Floats, choices: Floats) -> float:
    """The standard error of a sum over clusters. Each is expected to add in proportion to its choices."""
    residuals = differences - choices * differences.sum() / choices.sum()
    return math.sqrt(residuals @ residuals * len(choices) / (len(choices) - 1)) if len(choices) > 1 else math.nan


@dataclass(frozen=True)
class _Training:
    """Fits one model from scratch, to all the data or to a training set, and scores each unit on what was left out."""

    likelihoods: Sequence[Likelihood]
    folds: Ints | None
    """Each stream's; None where periods are held out."""
    units: Clusters
    search: dict[str, Any]
    cluster: str | None

    def _logliks(self, likelihood: Likelihood, values: Floats) -> Floats:
        likelihood = integration.refine(likelihood, values)[0]
        return by_cluster(likelihood, self.units, likelihood.by_unit(values)[0])

    def __call__(self, job: tuple[int, int]) -> tuple[Fit | list[str], Floats]:
        """With the scores comes the fit to all the data, or what had no effect in the training set."""
        whole, fold = self.likelihoods[job[0]], job[1] - 1
        if fold < 0:
            fit = mle.fit(whole, cluster=self.cluster, **self.search)
            return fit, by_cluster(fit.likelihood, self.units, fit.likelihood.by_unit(fit.vector)[0])
        if self.folds is None:
            training = whole.model.likelihood(earlier_periods(whole.streams.data), jobs=1)
        else:
            training = whole.weighted(1.0 * (self.folds != fold))
        found = mle.maximise(training, {}, **self.search)
        values = found.best.values
        if self.folds is None:
            return list(found.fixed), self._logliks(whole, values) - self._logliks(found.likelihood, values)
        return list(found.fixed), self._logliks(whole.weighted(1.0 * (self.folds == fold)), values)


def _folds(likelihoods: Sequence[Likelihood], clusters: Clusters, seed: int) -> Ints:
    """Each stream's. A treatment's clusters are spread over the folds."""
    cells = max((strata(likelihood, clusters) for likelihood in likelihoods), key=np.max)
    order = np.lexsort((seeds.generator(seed, "folds").permutation(len(cells)), cells))
    return np.append(np.argsort(order) % min(FOLDS, len(cells)), 0)[clusters.of_stream]


def compare_models(
    data: Experiment,
    models: Sequence[Model],
    hold_out: HoldOut | None,
    cluster: str | None,
    seed: int,
    effort: float,
    workers: Workers,
) -> Comparison:
    models = at_one_level(models, data.feedback, data.anonymous)
    streams = cut(data, models[0].level or "population", models[0].rescale)
    mle.require_choices(data.n_choices)
    likelihoods, by_session = (
        [Likelihood(model.holding(()), streams) for model in models],
        any(model.random_unit == "session" for model in models),
    )
    units = clusters = clusters_of(
        streams, None if hold_out == "sessions" else cluster, whole_sessions=by_session or hold_out == "sessions"
    )
    hold_out, folds = hold_out or ("clusters" if clusters.usable() >= FEW else "periods"), None
    if hold_out in ("clusters", "sessions") and len(clusters.choices) > 1:
        folds = _folds(likelihoods, clusters, seed)
        trainings, note = int(folds.max()) + 1, f"whole {clusters.noun}s, in {folds.max() + 1} folds"
    elif hold_out == "periods" and data.n_periods.max() >= 3:
        trainings, note = 1, "the last third of each session's periods"
    elif hold_out in ("clusters", "sessions", "periods"):
        raise DataError(f'These data have too few {hold_out} to hold any out. Use hold_out="none" (--hold-out none).')
    elif hold_out == "none":
        trainings, note = 0, "nothing"
    else:
        raise ModelError(f'Cannot hold out "{hold_out}". Choose "clusters", "sessions", "periods" or "none".')
    if clusters.usable() < FEW and streams.level == "individual" and not by_session:
        units = Clusters.numbered("subject", np.arange(len(streams)), streams)
    jobs = [(model, training) for training in range(trainings + 1) for model in range(len(models))]
    results = workers.map(
        _Training(likelihoods, folds, units, {"seed": seed, "effort": effort}, cluster), jobs, "Comparing models"
    )
    fits = [found for found, _ in results if isinstance(found, Fit)]
    unseen = {
        name
        for (k, _), (found, _) in zip(jobs, results, strict=True)
        if isinstance(found, list)
        for name in found
        if name in fits[k].free
    }
    if unseen:
        note += f"; the rest say nothing of {listing(sorted(unseen))}, for which a stand-in value is used"
    logliks = np.array([own for _, own in results]).reshape(trainings + 1, len(models), -1)
    table = pd.DataFrame(
        {name: [getattr(fit, name) for fit in fits] for name in ("loglik", "n_parameters", "aic", "bic")},
        index=pd.Index([model.label for model in models], name="model"),
    )
    scores = {"loglik": logliks[0]} | ({"held_out": logliks[1:].sum(axis=0)} if trainings else {})
    order = np.argsort(-scores["held_out"].sum(axis=1) if trainings else table["bic"].to_numpy(), kind="stable")
    with np.errstate(invalid="ignore"):
        for name, own in scores.items():
            table[name], table[f"{name}_diff"] = own.sum(axis=1), (gaps := own - own[order[0]]).sum(axis=1)
            table[f"{name}_se"] = [
                clustered_se(row, units.choices) if units.usable() >= FEW else math.nan for row in gaps
            ]
    found = Comparison(table.iloc[order])
    found.fits = dict(zip(table.index, fits, strict=True))
    found.attrs = {"level": streams.level, "held_out": note, "sessions": data.n_sessions, "simulated": data.simulated}
    found.attrs |= {
        "clusters": str(clusters),
        "errors_by": str(units) if units.usable() >= FEW else None,
        "notes": notes_on(data),
    }
    return found


def compare(
    data: Experiment,
    models: Sequence[str | Model] | None = None,
    *,
    level: Level | None = None,
    rescale: Rescale = None,
    hold_out: HoldOut | None = None,
    cluster: str | None = None,
    seed: int = 0,
    effort: float = 1,
    jobs: int | None = None,
    executor: Any = None,
    progress: Shown = False,
) -> Comparison:
    """A row for each model, best first by held-out log-likelihood."""
    given = models_of(models or standard_models(checked(data), level), level, rescale)
    with running(jobs, executor, progress) as workers:
        return compare_models(checked(data), given, hold_out, cluster, seed, effort, workers)
