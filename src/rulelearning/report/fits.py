"""What a fit says: its estimates, and what they cannot be trusted for."""

from __future__ import annotations

import math
from typing import NamedTuple

import pandas as pd

from rulelearning.core.words import counted, listing
from rulelearning.estimation.fit import Fit
from rulelearning.estimation.separate import Fits
from rulelearning.inference.bootstrap import Bootstrap
from rulelearning.report.phrases import heading, simulated_tag, size_of
from rulelearning.report.precision import precision
from rulelearning.report.table import Cell, Number, Table, number, p_text, score, whole


class Derived(NamedTuple):
    value: float
    meaning: str


def derived(fit: Fit) -> dict[str, dict[str, Derived]]:
    """What follows from the parameters, by the parameter after which it is shown."""
    after = {
        name: {name.replace("beta1", "gain"): Derived(gain, "(1 − beta0) beta1")} for name, gain in fit.gains.items()
    }
    types = fit.model_name.partition("[")[0].count("|") + 1
    if all(f"share{k}" in fit.values for k in range(1, types)) and types > 1:
        rest = max(1 - sum(fit.values[f"share{k}"] for k in range(1, types)), 0.0)
        after[f"share{types - 1}"] = {f"share{types}": Derived(rest, f"the remaining subjects, of type {types}")}
    return after


def _status(fit: Fit, name: str) -> list[str]:
    if name in fit.fixed:
        return ["fixed"]
    if name in fit.no_effect:
        return [f"no effect: {fit.no_effect[name]}"]
    if fit.on_bound.get(name) == "upper" and fit.limits[name] == (0, 1) and fit.values[name] < 0.9999:
        return ["the masses sum to 1"]
    return [f"at its {fit.on_bound[name]} bound"] if name in fit.on_bound else []


def _search_notes(fit: Fit) -> list[str]:
    if not fit.n_parameters:
        return []
    if fit.method == "annealing":
        return ["Found by one run of annealing and Nelder-Mead, which may stop at a local maximum."]
    notes = [f"Best of {counted(fit.starts, 'start')}, reached by {fit.agreed}."]
    if fit.loglik > -1e-3:
        notes.append("Every choice is predicted with certainty, so many other values would do as well.")
    if fit.agreed <= 1:
        notes[0] += " A higher maximum may exist: fit again with another seed or more effort."
    return notes


def cautions(fit: Fit) -> list[str]:
    notes = [f"The data can hardly tell these apart: {listing(group)}." for group in fit.summary.confounded]
    for name, p_value in fit.summary.differing.items():
        notes.append(
            f"Subjects differ in {name} (score test, {p_text(p_value)}), which biases a pooled fit. "
            f'Let them, with --vary "{name} ~ (1|subject)" (in Python, vary="{name} ~ (1|subject)").'
        )
    if fit.level == "population" and fit.sample.feedback != "session":
        seen = "group's statistic" if fit.sample.feedback == "statistic" else fit.sample.feedback
        notes.append(f"Subjects saw only their {seen}, but the population level takes them to see their whole session.")
    return notes


def _interval(low: float, high: float) -> Cell:
    return "" if math.isnan(low) else f"[{number(low)}, {number(high)}]"


def fit_table(fit: Fit, draws: Bootstrap | None = None, *, meanings: bool = False) -> Table:
    sure, extras = precision(fit, draws), derived(fit)
    rows: list[list[Cell]] = []
    for name, value in fit.values.items():
        se, low, high = (float(sure.columns[column][name]) for column in ("se", "low", "high"))
        remark = "; ".join(_status(fit, name) + sure.remarks.get(name, []))
        error: Cell = "" if math.isnan(se) else number(se)
        rows.append([name, number(value), error, _interval(low, high), fit.meanings[name] * meanings, remark])
        for extra, (amount, meaning) in extras.get(name, {}).items():
            rows.append([extra, number(amount), "", "", meaning * meanings, meaning * (not meanings)])
    notes = [
        f"log-likelihood {score(fit.loglik)} (uniform play: {score(fit.sample.uniform_loglik)})"
        + f"; its integration error is {fit.integration_error:.2g}" * bool(fit.integration_error),
        f"AIC {score(fit.aic)}, BIC {score(fit.bic)}, with {counted(fit.n_parameters, 'free parameter')}",
        *_search_notes(fit),
        *sure.notes,
        *cautions(fit),
        *fit.notes,
    ]
    common = f" with common {listing(fit.common)}" * bool(fit.common)
    title = f"{heading(fit.model_name + common, fit.level, fit.sample.feedback, fit.rescale)}: {size_of(fit)}"
    return Table(title, ["", "estimate", "se", "95% interval", "meaning", ""], rows, notes=notes).trimmed()


def separate_table(fits: Fits) -> Table:
    """The spread of the estimates over the fits, of which there may be hundreds."""
    first, values = fits.fits[0], pd.DataFrame([fit.values for fit in fits.fits])
    rows: list[list[Cell]] = []
    for name in first.values:
        spread: list[Number] = [number(x) for x in values[name].quantile([0.25, 0.5, 0.75])]
        bound = sum(name in fit.on_bound for fit in fits.fits)
        idle = sum(name in fit.no_effect for fit in fits.fits)
        rows.append([name, *spread, whole(bound), whole(idle), "fixed" * (name in first.fixed)])
    uniform = sum(fit.sample.uniform_loglik for fit in fits.fits)
    free = counted(sum(fit.n_parameters for fit in fits.fits), "free parameter")
    notes = [f"log-likelihood {score(fits.loglik)} in all (uniform play: {score(uniform)}), with {free}"]
    if fits.by == "subject":
        notes.append(f"aggregate log-likelihood (AL) {score(fits.aggregate_loglik)}")
    if lone := sum(f.agreed <= 1 and f.n_parameters > 0 and f.method != "annealing" for f in fits.fits):
        notes.append(f"In {counted(lone, 'fit')} only one start reached the best. More effort may do better.")
    if fits.left_out:
        notes.append(f"Left out, for having made no choice: {counted(fits.left_out, fits.by)}.")
    title = (
        f"{heading(first.model_name, first.level, first.sample.feedback, first.rescale)}: a fit for each of "
        f"{counted(len(fits.fits), fits.by)}{simulated_tag(fits.data.simulated)}"
    )
    header = ["", "lower quartile", "median", "upper quartile", "on a bound", "no effect", ""]
    return Table(title, header, rows, notes=notes + fits.notes).trimmed()
