"""Compare models on one set of data, in sample and on choices that the fits never saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats, ranges
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.parallel import Workers
from rulelearning.core.words import listing
from rulelearning.data.experiment import MISSING, Experiment
from rulelearning.data.feedback import require_feedback
from rulelearning.inference.dispersion import clustered_se
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.fitting import fit
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.spec import Spec

HoldOut = Literal["sessions", "periods", "none"]
FOLDS = 5
STANDARD = (
    "stahl-haruvy2002",
    "ewa",
    "self-tuning-ewa",
    "reinforcement",
    "weighted-fictitious-play",
    "cournot",
    "uniform+inertia",
)


def at_one_level(specs: Sequence[Spec], feedback: str | None, anonymous: bool) -> list[Spec]:
    """The level that any of the models states; else the individual one, if any of them calls for it."""
    stated = {spec.level for spec in specs} - {None}
    if len(stated) > 1 or len({spec.rescale for spec in specs}) > 1:
        raise ModelError("The models differ in their level or rescaling. Give them all the same.")
    wanted = {spec.default_level(feedback, anonymous) for spec in specs}
    level = stated.pop() if stated else "individual" if "individual" in wanted and not anonymous else "population"
    return [replace(spec, level=level) for spec in specs]


def check_distinct(specs: Sequence[Spec]) -> None:
    names = [spec.name for spec in specs]
    if not names or len(set(names)) < len(names):
        raise ModelError(f"The models are {names}. Name at least one, and each only once.")


def earlier_periods(data: Experiment) -> Experiment:
    """The data without the choices of the last third of each session."""
    kept = (data.n_periods - data.n_periods // 3).astype(np.int64) * data.n_subjects
    later = ranges(data.slot_starts[:-1] + kept, np.diff(data.slot_starts) - kept)
    action, partner_action = (data.action.copy(), None if data.partner_action is None else data.partner_action.copy())
    for choices in action, partner_action:
        if choices is not None:
            choices[later] = MISSING
    return replace(data, action=action, partner_action=partner_action)


@dataclass(frozen=True)
class _Score:
    """Fits one model to one training set, from scratch, and scores the sessions or periods held out of it."""

    data: Experiment
    specs: Sequence[Spec]
    trainings: Sequence[Experiment]
    folds: Sequence[Floats] | None
    seed: int
    effort: float

    def __call__(self, job: tuple[int, int]) -> tuple[Estimate, Floats]:
        spec, training = self.specs[job[0]], self.trainings[job[1]]
        estimate = fit(Likelihood.of(spec, training), seed=self.seed, effort=self.effort)
        logliks = Likelihood.of(spec, self.data).session_logliks(estimate.working)
        if job[1] and self.folds is None:
            logliks -= estimate.bound_likelihood.session_logliks(estimate.working)
        elif job[1] and self.folds is not None:
            logliks = np.where(self.folds[job[1] - 1], logliks, 0)
        return replace(estimate, source=None), logliks


def compare(
    data: Experiment, specs: Sequence[Spec], *, hold_out: HoldOut | None, seed: int, effort: float, workers: Workers
) -> tuple[pd.DataFrame, list[Estimate]]:
    """The table, best model first, and each model's fit to all the data, in the order of `specs`."""
    check_distinct(specs)
    require_feedback(data)
    specs = at_one_level(specs, data.feedback, data.anonymous)
    hold_out = hold_out or ("sessions" if data.n_sessions >= FOLDS else "periods")
    folds, trainings, note = None, [data], "nothing"
    if hold_out == "sessions" and data.n_sessions > 1:
        count = min(FOLDS, data.n_sessions)
        fold = seeds.generator(seed, "folds").permutation(data.n_sessions) % count
        folds = [1.0 * (fold == k) for k in range(count)]
        trainings += [data.take(np.flatnonzero(fold != k)) for k in range(count)]
        note = f"whole sessions, in {count} folds"
    elif hold_out == "periods" and data.n_periods.max() >= 3:
        trainings.append(earlier_periods(data))
        note = "the last third of each session's periods"
    elif hold_out in ("sessions", "periods"):
        raise DataError(f'These data have too few {hold_out} to hold any out. Use hold_out="none" (--hold-out none).')
    elif hold_out != "none":
        raise ModelError(f'Cannot hold out "{hold_out}". Choose "sessions", "periods" or "none".')

    jobs = [(model, training) for training in range(len(trainings)) for model in range(len(specs))]
    results = workers.map(_Score(data, specs, trainings, folds, seed, effort), jobs, "Comparing models")
    estimates = [estimate for estimate, _ in results[: len(specs)]]
    unseen = {
        name
        for (model, _), (trained, _) in zip(jobs, results, strict=True)
        for name in trained.no_effect
        if name in estimates[model].free and trained.n_parameters < estimates[model].n_parameters
    }
    if unseen:
        note += f"; the rest say nothing of {listing(sorted(unseen))}, for which a stand-in value is used"
    logliks = np.array([sessions for _, sessions in results]).reshape(len(trainings), len(specs), -1)
    table = pd.DataFrame(
        {name: [getattr(e, name) for e in estimates] for name in ("loglik", "n_parameters", "aic", "bic")},
        index=pd.Index([spec.name for spec in specs], name="model"),
    )
    scores = {"loglik": logliks[0]} | ({"held_out": logliks[1:].sum(axis=0)} if len(trainings) > 1 else {})
    ranking = -scores["held_out"].sum(axis=1) if "held_out" in scores else table["bic"].to_numpy()
    best = int(np.argmin(ranking))
    with np.errstate(invalid="ignore"):
        for name, sessions in scores.items():
            table[name] = sessions.sum(axis=1)
            table[f"{name}_diff"] = (sessions - sessions[best]).sum(axis=1)
            table[f"{name}_se"] = [clustered_se(row - sessions[best]) for row in sessions]
    table = table.iloc[np.argsort(ranking, kind="stable")]
    table.attrs = {"level": specs[0].level, "held_out": note, "sessions": data.n_sessions, "simulated": data.simulated}
    return table, estimates
