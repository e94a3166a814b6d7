"""Fits side by side, a column each, as the papers print them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulelearning.estimation.fit import Fit
from rulelearning.inference.bootstrap import Bootstrap
from rulelearning.report import fits
from rulelearning.report.precision import precision
from rulelearning.report.table import Cell, Number, Table, number, score, whole

_BOUND, _FIXED = "†", "‡"
_PRECISION = {"se": "se", "low": "95% low", "high": "95% high"}
_TOTALS: dict[str, Callable[[Fit], Cell]] = {
    "log-likelihood": lambda fit: score(fit.loglik),
    "free parameters": lambda fit: whole(fit.n_parameters),
    "AIC": lambda fit: score(fit.aic),
    "BIC": lambda fit: score(fit.bic),
    "sessions": lambda fit: whole(fit.sample.sessions),
    "choices": lambda fit: whole(fit.n_choices),
    "level": lambda fit: fit.level,
}


class Column(NamedTuple):
    name: str
    fit: Fit
    draws: Bootstrap | None


def _estimates(fit: Fit) -> dict[str, Number]:
    cells, extras = {}, fits.derived(fit)
    for name, value in fit.values.items():
        cells[name] = number(value, mark=_FIXED if name in fit.fixed else _BOUND * (name in fit.on_bound))
        cells |= {extra: number(found.value) for extra, found in extras.get(name, {}).items()}
    return cells


def _merged(lists: Sequence[list[str]]) -> list[str]:
    """Every name once. A new one goes before the name that follows it in its own list, or else last."""
    merged: list[str] = []
    for names in lists:
        place = len(merged)
        for name in reversed(names):
            if name not in merged:
                merged.insert(place, name)
            place = merged.index(name)
    return merged


def side_by_side(columns: Sequence[Column], intervals: bool, title: str = "") -> Table:
    estimates = [_estimates(column.fit) for column in columns]
    names = _merged([list(cells) for cells in estimates])
    totals = dict(_TOTALS)
    if not all(column.fit.rescale is True for column in columns):
        totals["payoffs rescaled"] = lambda fit: {True: "yes", False: "no", "experiment": "together"}[fit.rescale]
    if any(column.fit.sample.simulated for column in columns):
        totals["simulated data"] = lambda fit: "yes" if fit.sample.simulated else "no"

    header, notes = ["parameter"], []
    cells: list[Sequence[Cell]] = [[*names, *totals]]
    for (label, fit, draws), own in zip(columns, estimates, strict=True):
        header.append(label)
        cells.append([*(own.get(name, "") for name in names), *(total(fit) for total in totals.values())])
        sure = precision(fit, draws)
        for key in _PRECISION if intervals else ["se"]:
            if not (values := sure.columns[key].reindex(names)).isna().all():
                header.append(_PRECISION[key])
                cells.append(["" if math.isnan(x) else number(x) for x in values] + [""] * len(totals))
        blank = [
            f"{name} has {remark}."
            for name, remarks in sure.remarks.items()
            for remark in remarks
            if remark.startswith("no se")
        ]
        notes += [f"{label}: " * (len(columns) > 1) + note for note in [*sure.notes, *blank, *fits.cautions(fit)]]

    notes += dict.fromkeys(note for column in columns for note in column.fit.notes)
    marks = {
        f"{_BOUND} On a bound.": any(column.fit.on_bound for column in columns),
        f"{_FIXED} Fixed.": any(column.fit.fixed for column in columns),
        "– No effect on any prediction.": any(column.fit.no_effect for column in columns),
        "The gain is (1 − beta0) beta1.": any(column.fit.gains for column in columns),
    }
    if key_to_marks := " ".join(text for text, used in marks.items() if used):
        notes.insert(0, key_to_marks)
    if len({column.fit.sample.digest for column in columns}) > 1:
        notes.append("The fits are of different data, so their log-likelihoods cannot be compared.")
    rows = list(zip(*cells, strict=True))
    return Table(title, header, rows[: len(names)], totals=rows[len(names) :], notes=notes)
