"""Tables: of results, for a paper, and of the data's crossings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from rulelearning.api.arguments import checked, expect
from rulelearning.api.fit import Fit
from rulelearning.api.results import Bootstrap, Result
from rulelearning.core.errors import ModelError
from rulelearning.data.experiment import Experiment
from rulelearning.data.paths import crossings_frame
from rulelearning.inference.estimate import title as model_title
from rulelearning.report import formats, studies
from rulelearning.report.columns import Column, side_by_side


def _column(result: Fit | Bootstrap) -> Column:
    fit, draws = (result, result.saved_bootstrap) if isinstance(result, Fit) else (result.fit, result)
    return Column(model_title(fit), fit, draws)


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
        first, *rest = alone._tables if isinstance(alone, Result) else [studies.frame_table(alone)]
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


def crossings(data: Experiment) -> pd.DataFrame:
    """A row for each run, and each role in it: whether play `crossed` a separatrix, and `reversed` first.

    A run crosses if its first and last periods have different, unique best replies. It reverses too if the
    share of the first best reply rose above its first value before the crossing. A best reply that is not
    unique is missing. Shares are those of the whole session, whatever its subjects were shown.
    """
    return crossings_frame(checked(data))
