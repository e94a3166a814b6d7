"""How sure the estimates are, and what their errors and intervals assume."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from rulelearning.core.words import counted, listing
from rulelearning.inference import sandwich
from rulelearning.inference.bootstrap import Draws
from rulelearning.inference.dispersion import is_significant
from rulelearning.inference.estimate import ENOUGH_SESSIONS, Estimate
from rulelearning.report.phrases import failure_notes

_ENOUGH_REPLICATES = 200
_KINDS = {"sessions": "whole sessions resampled", "parametric": "parametric"}


class Precision(NamedTuple):
    """How sure the estimates are, from a bootstrap or else from the quick standard errors."""

    columns: pd.DataFrame
    """By parameter: `se`, `low` and `high`, with NaN where there is none."""
    remarks: dict[str, list[str]]
    notes: list[str]


def _touching(end: str, limit: float) -> str:
    if end != "lower" and math.isinf(limit):
        return "interval has no upper end"
    return f"interval touches {'both bounds' if end == 'both' else f'the {end} bound'}"


def _few_sessions(draws: Draws) -> Iterator[str]:
    sessions = draws.fit.sample.sessions
    if draws.kind == "sessions" and sessions < ENOUGH_SESSIONS:
        yield f"{sessions} sessions are too few to resample: errors and intervals may be much too small."
    if draws.profiles:
        differ = ", and widen where sessions disagree" * (sessions > 1)
        yield f"With few sessions, intervals rest on the profile likelihood as well as the replicates{differ}."
    effects = {name: profile.design_effect for name, profile in draws.profiles.items()}
    unlike = [name for name, x in effects.items() if is_significant(x, sessions, 0.01)]
    if unlike:
        factors = listing(f"{name} {effects[name] ** 0.5:.1f}" for name in unlike)
        yield f"These sessions are not alike. Go by the intervals, or multiply the standard errors by: {factors}."


def _by_bootstrap(draws: Draws) -> Precision:
    total, failed = len(draws.outcomes), len(draws.failures)
    remarks: dict[str, list[str]] = {name: [] for name in draws.fit.free}
    for name, end in draws.touches_bound().items():
        if end != draws.fit.on_bound.get(name):
            remarks[name].append(_touching(end, draws.fit.limits[name][1]))
    for name in draws.fit.free:
        if idle := int(draws.draws[name].isna().sum()) - failed:
            remarks[name].append(f"no effect in {counted(idle, 'replicate')}")
    notes = [
        f"Bootstrap: {counted(total, 'replicate')}, {_KINDS[draws.kind]}, seed {draws.seed}. "
        f"It assumes that {draws.assumes}."
    ]
    notes += _few_sessions(draws)
    if draws.fit.free and total - failed < _ENOUGH_REPLICATES:
        notes.append(f"The intervals' ends are rough with fewer than {_ENOUGH_REPLICATES} replicates.")
    return Precision(draws.ci().assign(se=draws.se), remarks, notes + failure_notes(draws.failures, total))


def precision(fit: Estimate, draws: Draws | None) -> Precision:
    if draws is not None:
        return _by_bootstrap(draws)
    columns = pd.DataFrame(math.nan, index=list(fit.values), columns=["se", "low", "high"])
    if fit.source is None or fit.sample.sessions < ENOUGH_SESSIONS or not fit.free:
        return Precision(columns, {}, [])
    errors = sandwich.standard_errors(fit)
    why = {name: str(errors["note"][name]) for name in fit.free if name not in fit.on_bound}
    if len(reasons := set(why.values())) == 1 and "" not in reasons:
        return Precision(columns, {}, [f"No quick standard errors: {reasons.pop()}. Use the bootstrap."])
    note = "Standard errors are clustered by session, for a first look. Use the bootstrap for intervals."
    remarks = {name: [f"no se: {reason}"] for name, reason in why.items() if reason}
    return Precision(columns.assign(se=errors["se"]), remarks, [note] if why else [])
