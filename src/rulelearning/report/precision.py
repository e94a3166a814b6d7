"""How sure the estimates are, and what their errors and intervals assume."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from rulelearning.core.words import counted, listing
from rulelearning.data.clusters import FEW, MANY
from rulelearning.estimation.fit import Fit
from rulelearning.inference.bootstrap import Bootstrap
from rulelearning.inference.intervals import PROFILE, SCORE
from rulelearning.report.phrases import failure_notes

_ENOUGH_REPLICATES = 200


class Precision(NamedTuple):
    """How sure the estimates are, from a bootstrap or else from the sandwich."""

    columns: pd.DataFrame
    """By parameter: `se`, `low` and `high`, with NaN where there is none."""
    remarks: dict[str, list[str]]
    notes: list[str]


def inverted(method: str, noun: str) -> str:
    """How intervals come from a test, after "they"."""
    if method == SCORE:
        return f"invert the score test, clustered by {noun}"
    return f"come from the profile likelihood, which takes the model as true: under {FEW} {noun}s cannot check that"


def _touching(end: str, limit: float) -> str:
    if end != "lower" and math.isinf(limit):
        return "interval has no upper end"
    return f"interval touches {'both bounds' if end == 'both' else f'the {end} bound'}"


def _interval_notes(draws: Bootstrap) -> Iterator[str]:
    fit = draws.fit
    count = fit.sample.sessions if draws.kind == "sessions" else fit.sample.clusters
    if draws.kind != "parametric" and count < MANY:
        yield f"{count} {draws.noun}s are too few to resample: the standard errors may be much too small."
    for method in (SCORE, PROFILE):
        if names := [name for name, curve in draws.curves.items() if curve.method == method]:
            which = "" if len(names) == len(fit.free) else f" of {listing(names)}"
            yield f"The intervals{which} {inverted(method, fit.sample.cluster_noun)}."
    if len(draws.curves) < len(fit.free) and len(draws.outcomes) - len(draws.failures) < _ENOUGH_REPLICATES:
        yield f"Percentile intervals' ends are rough with fewer than {_ENOUGH_REPLICATES} replicates."


def _by_bootstrap(draws: Bootstrap) -> Precision:
    fit, total, failed = draws.fit, len(draws.outcomes), len(draws.failures)
    remarks = {name: [f"no se: {draws.withheld[name]}"] if name in draws.withheld else [] for name in fit.free}
    for name, end in draws.touches_bound().items():
        if end != fit.on_bound.get(name):
            remarks[name].append(_touching(end, fit.limits[name][1]))
    for name in fit.free:
        if idle := int(draws.draws[name].isna().sum()) - failed:
            remarks[name].append(f"no effect in {counted(idle, 'replicate')}")
    kind = "parametric" if draws.kind == "parametric" else f"whole {draws.noun}s resampled"
    notes = [f"Bootstrap: {counted(total, 'replicate')}, {kind}, seed {draws.seed}. It assumes that {draws.assumes}."]
    return Precision(
        draws.ci().assign(se=draws.se),
        remarks,
        [*notes, *_interval_notes(draws), *failure_notes(draws.failures, total)],
    )


def precision(fit: Fit, draws: Bootstrap | None) -> Precision:
    if draws is not None:
        return _by_bootstrap(draws)
    columns, errors = pd.DataFrame(math.nan, index=list(fit.values), columns=["se", "low", "high"]), fit.summary.errors
    why = {name: str(errors[name]["note"]) for name in fit.free if name not in fit.on_bound and errors}
    if len(reasons := set(why.values())) == 1 and "" not in reasons:
        return Precision(
            columns, {}, [f"No standard errors: {reasons.pop()}. The bootstrap gives errors and intervals."]
        )
    clusters = counted(fit.sample.clusters, fit.sample.cluster_noun)
    note = f"Standard errors are clustered, over {clusters}. Use the bootstrap for intervals."
    remarks = {name: [f"no se: {reason}"] for name, reason in why.items() if reason}
    return Precision(
        columns.assign(se=pd.Series({name: row["se"] for name, row in errors.items()}, dtype=float)),
        remarks,
        [note] if why else [],
    )
