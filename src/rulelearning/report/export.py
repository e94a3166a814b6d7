"""Any result as tables, to print or for a paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from rulelearning.core.errors import ModelError, expect
from rulelearning.estimation.fit import Fit
from rulelearning.estimation.result import Result
from rulelearning.estimation.separate import Fits
from rulelearning.inference.bootstrap import Bootstrap
from rulelearning.inference.lr_test import LRTest
from rulelearning.inference.predictive import PredictiveCheck
from rulelearning.planning.power import Power
from rulelearning.report import checks, fits, formats, studies
from rulelearning.report.columns import Column, side_by_side
from rulelearning.report.table import Table
from rulelearning.report.variation import variation_tables


def tables_of(result: object) -> list[Table]:
    match result:
        case Fit() | Bootstrap():
            _, fit, draws = _column(result)
            return [fits.fit_table(fit, draws), *variation_tables(fit)]
        case Fits():
            return [fits.separate_table(result)]
        case LRTest():
            return [studies.test_table(result)]
        case Power():
            return studies.power_tables(result)
        case PredictiveCheck():
            return checks.check_tables(result)
    assert isinstance(result, pd.DataFrame)
    return [studies.frame_table(result)]


def rendered(result: Result, format: str) -> str:
    return formats.render(tables_of(result), format)


def _column(result: Fit | Bootstrap) -> Column:
    fit, draws = (result, result.saved_bootstrap) if isinstance(result, Fit) else (result.fit, result)
    return Column(fit.title, fit, draws)


def table(
    *results: Result | pd.DataFrame | Sequence[Fit | Bootstrap],
    format: Literal["text", "markdown", "csv", "latex", "html"] = "text",
    names: Sequence[str] | None = None,
    title: str | None = None,
    intervals: bool | None = None,
) -> str:
    """Fits and bootstraps side by side, under their models' names or under `names`.

    A bootstrap shows its standard errors and, if it is alone or `intervals` is true, its 95% intervals. Any
    other result, or a DataFrame, is given alone. LaTeX needs the package booktabs.
    """
    given: list[Any] = [
        part for result in results for part in (result if isinstance(result, list | tuple) else [result])
    ]
    if not given:
        raise ModelError("There is nothing to put in the table. Give one fit or more.")
    if len(given) == 1 and not isinstance(alone := given[0], Fit | Bootstrap):
        expect(alone, (Result, pd.DataFrame), "a fit, another result or a DataFrame")
        first, *rest = tables_of(alone)
        return formats.render([first if title is None else replace(first, title=title), *rest], format) + "\n"
    for result in given:
        expect(result, (Fit, Bootstrap), "fits or bootstraps to set side by side")
    columns = [_column(result) for result in given]
    if names is not None:
        if isinstance(names, str) or len(names) != len(columns):
            raise ModelError(f"The names are {names!r}. Give a list of {len(columns)}, one for each column.")
        columns = [column._replace(name=str(name)) for column, name in zip(columns, names, strict=True)]
    intervals = len(columns) == 1 if intervals is None else intervals
    return formats.render([side_by_side(columns, intervals, title or "")], format) + "\n"
