"""What tests, comparisons and planning studies say."""

from __future__ import annotations

import math

import pandas as pd

from rulelearning.core.words import counted, listing
from rulelearning.inference.planning import Outlook
from rulelearning.inference.testing import Verdict
from rulelearning.report.phrases import failure_notes, simulated_tag
from rulelearning.report.table import Cell, Table, of_frame, p_text, score, whole

_COMPARED = {
    "loglik": "log-likelihood",
    "loglik_diff": "difference",
    "loglik_se": "se",
    "n_parameters": "k",
    "aic": "AIC",
    "bic": "BIC",
    "held_out": "held out",
    "held_out_diff": "held-out diff.",
    "held_out_se": "held-out se",
}


def _p_value_note(test: Verdict) -> str:
    done = len(test.draws) - len(test.failures)
    if math.isnan(test.p_value):
        why = "every simulation failed" if len(test.draws) else "it needs simulations of the null (bootstrap)"
        return f"No p-value: {why}."
    if not len(test.draws):
        return f"{p_text(test.p_value)}, from χ² with {_freedom(test)}, which holds here."
    least = " Only more simulations could make it smaller." * (test.p_value * (done + 1) < 1.5)
    unlike = f" Their sessions differ in {listing(test.unlike)}, as the data's may." if test.unlike else ""
    return f"{p_text(test.p_value)}, from {counted(done, 'simulation')} of the null, seed {test.seed}.{unlike}{least}"


def _freedom(test: Verdict) -> str:
    return f"{counted(test.df or 0, 'degree')} of freedom"


def verdict_table(test: Verdict, simulated: bool = False) -> Table:
    notes = [f"statistic {score(test.statistic)}: twice the difference", _p_value_note(test)]
    if not test.nested:
        notes.append("The models are not nested, so χ² does not apply and the statistic may be negative.")
    elif not math.isnan(test.chi2_p_value) and (test.chi2_fails or len(test.draws)):
        caveat = f" It does not hold here: {test.chi2_fails}." if test.chi2_fails else ""
        notes.append(f"The papers' χ² test, with {_freedom(test)}, gives {p_text(test.chi2_p_value)}.{caveat}")
    if not math.isnan(test.clustered_z):
        p_value = "" if math.isnan(test.clustered_p_value) else f", {p_text(test.clustered_p_value)}"
        notes.append(
            f"Clustered by session: z = {test.clustered_z:.2f}{p_value}. "
            "Sessions that differ from each other inflate the statistic, but not z."
        )
    rows: list[list[Cell]] = [
        ["null", test.null, score(test.null_loglik)],
        ["alternative", test.alternative, score(test.alternative_loglik)],
    ]
    return Table(
        f"Likelihood-ratio test, {test.level} level{simulated_tag(simulated)}",
        ["", "model", "log-likelihood"],
        rows,
        notes=notes + failure_notes(test.failures, len(test.draws)),
    )


def power_tables(outlook: Outlook) -> list[Table]:
    sizes = len(outlook.recovery.index.unique("sessions"))
    title = (
        f"{outlook.model_name}, {outlook.level} level: estimates from "
        f"{counted(outlook.replicates, 'simulated experiment')} of each size"
    )
    notes = ["95% of the estimates lay between low and high."]
    notes += failure_notes(outlook.failures, outlook.replicates * sizes)
    tables = [of_frame(outlook.recovery.dropna(subset="median"), title, notes)]
    if outlook.null is not None:
        title = f"Power of the {100 * outlook.alpha:g}% test of the null {outlook.null}"
        note = "The test rejects above the critical value, which is simulated from the null."
        tables.append(of_frame(outlook.rejection, title, [note]))
    return tables


def is_comparison(frame: pd.DataFrame) -> bool:
    return "held_out" in frame.attrs and "loglik_diff" in frame


def comparison_table(frame: pd.DataFrame) -> Table:
    facts, held_out = frame.attrs, "held_out" in frame
    shown = [name for name in _COMPARED if name in frame]
    if held_out:
        shown = [name for name in shown if name not in ("loglik_diff", "loglik_se")]
    rows: list[list[Cell]] = [
        [str(model), *((whole if name == "n_parameters" else score)(row[name]) for name in shown)]
        for model, row in frame.iterrows()
    ]
    errors = (
        "with standard errors clustered by session"
        if facts["sessions"] > 1
        else "and one session gives them no standard error"
    )
    notes = [
        f"Best first, by {'held-out log-likelihood' if held_out else 'BIC'}. Held out: {facts['held_out']}.",
        f"Differences are from the best model, {errors}. k counts the free parameters.",
    ]
    title = f"Models compared at the {facts['level']} level: {counted(facts['sessions'], 'session')}"
    header = ["model", *(_COMPARED[name] for name in shown)]
    return Table(title + simulated_tag(facts["simulated"]), header, rows, notes=notes).trimmed()


def recovery_table(frame: pd.DataFrame) -> Table:
    facts = frame.attrs
    title = (
        f"Model recovery, {facts['level']} level: "
        f"{counted(facts['replicates'], 'simulated experiment')} from each model"
    )
    note = (
        f"A row gives the share of its experiments that each model won, by {facts['criterion'].upper()}. "
        "A design that tells the models apart has shares near 1 on the diagonal."
    )
    failed = failure_notes(facts["failures"], facts["replicates"] * len(frame))
    return of_frame(frame, title, [note, *failed], ".2f")


def frame_table(frame: pd.DataFrame) -> Table:
    """A comparison or a model recovery with what its `attrs` say, and any other frame as it is."""
    if is_comparison(frame):
        return comparison_table(frame)
    return recovery_table(frame) if "criterion" in frame.attrs else of_frame(frame)
