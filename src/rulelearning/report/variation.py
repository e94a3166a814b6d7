"""What a fit says of parameters that vary: treatments side by side, effects, and the spread over subjects."""

from __future__ import annotations

import pandas as pd

from rulelearning.core.words import counted
from rulelearning.estimation.fit import Fit
from rulelearning.report.precision import inverted
from rulelearning.report.table import Cell, Table, number, of_frame, p_text


def _test_note(fit: Fit, column: str) -> str:
    test, clusters = fit.summary.tests[column], counted(fit.sample.clusters, fit.sample.cluster_noun)
    if test["method"] not in ("permutation", "score"):
        return f'{column} varies within only {clusters}, so its test must be simulated: test the null "no-{column}".'
    how = f"permuting it among {clusters}" if test["method"] == "permutation" else f"the score test, over {clusters}"
    least = f" So few allow no p-value below {test['least']:.3g}." * (test["least"] > 0.01)
    return f"No effect of {column}: {p_text(test['p'])}, by {how}.{least}"


def variation_tables(fit: Fit) -> list[Table]:
    summary, tables = fit.summary, []
    if summary.effects or summary.tests:
        rows: list[list[Cell]] = [
            [
                row["parameter"],
                row["contrast"],
                number(row["estimate"]),
                f"[{number(row['low'])}, {number(row['high'])}]",
                number(row["p"], ".3f"),
            ]
            for row in summary.effects.values()
        ]
        methods = dict.fromkeys(row["method"] for row in summary.effects.values())
        notes = [_test_note(fit, column) for column in summary.tests]
        notes += [f"Intervals and their p-values {inverted(method, fit.sample.cluster_noun)}." for method in methods]
        tables.append(Table("Effects", ["", "contrast", "estimate", "95% interval", "p"], rows, notes=notes))
    if summary.spread:
        tables.append(
            of_frame(pd.DataFrame.from_dict(summary.spread, orient="index"), "Spread of the random parameters")
        )
    return tables
