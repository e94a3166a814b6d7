"""The one model of a table, which every format renders, and how numbers are written in it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import groupby
from typing import Any

import pandas as pd

NONE = "–"
"""Stands for a number that does not exist."""
LETTERS = dict(zip("ᵃᵇᶜᵈᵉᶠᵍʰᵏᵐⁿᵖʳˢᵗᵘᵛʷ", "abcdefghkmnprstuvw", strict=True))
"""The marks of footnotes."""
_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega vartheta varsigma"
)
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεϵζηθικλμνξπρστυφϕχψωΓΔΘΛΞΠΣΥΦΨΩϑς", strict=True))
"""By their names in LaTeX."""
SYMBOL = re.compile("\ue000([^\ue000-\ue002]*)\ue001([^\ue000-\ue002]*)\ue002")


def symbol(letter: str, index: str) -> str:
    """Text that any string of a table may hold, and that each format typesets. Private-use characters set it off."""
    return f"\ue000{letter}\ue001{index}\ue002"


@dataclass(frozen=True)
class Number:
    """A cell that is aligned as a number. CSV gives its value, and the other formats its text."""

    value: float
    text: str
    mark: str = ""
    """A footnote's sign."""

    def __str__(self) -> str:
        return self.text + self.mark


Cell = str | Number
Row = Sequence[Cell]


@dataclass(frozen=True)
class Table:
    """All its strings are plain text, never markup."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Row] = ()
    _: KW_ONLY
    above: Sequence[str] = ()
    """A heading over each column's own. Neighbours share one that is the same."""
    stacked: bool = False
    """Whether errors stand beneath their estimates."""
    totals: Sequence[Row] = ()
    """Rows below a rule."""
    notes: Sequence[str] = ()

    @property
    def body(self) -> list[Row]:
        return [*self.rows, *self.totals]

    @property
    def alignments(self) -> list[str]:
        """Each column's: "left" for text, and for numbers "right", or "center" if the table is stacked."""
        numeric = [any(isinstance(row[i], Number) for row in self.body) for i in range(len(self.header))]
        numbers = "center" if self.stacked else "right"
        return [numbers if own else "left" for own in numeric]

    @property
    def spans(self) -> list[tuple[str, range]]:
        """Each heading above the header, with its columns."""
        groups = groupby(range(len(self.above)), self.above.__getitem__) if any(self.above) else ()
        return [(label, range((own := list(places))[0], own[-1] + 1)) for label, places in groups]

    @property
    def full_header(self) -> list[str]:
        """For formats that have one row of headings."""
        above = self.above or [""] * len(self.header)
        return [f"{upper}: {own}" if upper else own for upper, own in zip(above, self.header, strict=True)]

    def only(self, kept: Sequence[int]) -> Table:
        rows, totals = ([[row[i] for i in kept] for row in part] for part in (self.rows, self.totals))
        header, above = [self.header[i] for i in kept], [self.above[i] for i in kept if self.above]
        return replace(self, header=header, above=above, rows=rows, totals=totals)

    def trimmed(self) -> Table:
        """Without the columns that say nothing."""
        places = range(len(self.header))
        return self.only([i for i in places if any(str(row[i]) not in ("", NONE) for row in self.body)])


def number(value: float, form: str | None = None, mark: str = "") -> Number:
    """In the format given, or else to three decimals, and more where three significant digits need them."""
    if math.isnan(value):
        return Number(value, NONE, mark)
    if form is None:
        size = math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0
        form = f".{1 if size > 1 else max(3, 2 - size)}f" if -4 <= size < 6 else ".1e"
    text = format(value, form)
    return Number(value, text if text.strip("-0.%") else text.lstrip("-"), mark)


def score(value: float) -> Number:
    """A log-likelihood, or anything on its scale."""
    return number(value, ".2f")


def whole(value: float) -> Number:
    return number(value, ",.0f")


def interval(low: float, high: float) -> Cell:
    return "" if math.isnan(low) else Number(math.nan, f"[{number(low)}, {number(high)}]")


def p_value(value: float) -> Number:
    return Number(value, "<0.001") if value < 0.001 else number(value, ".3f")


def p_text(value: float) -> str:
    return "p < 1e-300" if value < 1e-300 else f"p = {value:.3g}"


def _cells(column: pd.Series[Any], form: str | None) -> list[Cell]:
    if pd.api.types.is_bool_dtype(column):
        return ["" if value is pd.NA else "yes" if value else "no" for value in column.tolist()]
    if pd.api.types.is_numeric_dtype(column):
        form = form or (".0f" if pd.api.types.is_integer_dtype(column) else None)
        return [number(math.nan if pd.isna(value) else value, form) for value in column.tolist()]
    return ["" if blank else str(value) for value, blank in zip(column, column.isna(), strict=True)]


def of_frame(frame: pd.DataFrame, title: str = "", notes: Sequence[str] = (), form: str | None = None) -> Table:
    """Any DataFrame. Its index is shown, unless it only counts the rows."""
    counts_rows = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    levels = [] if counts_rows else [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    columns = [_cells(pd.Series(level), None) for level in levels]
    columns += [_cells(column, form) for _, column in frame.items()]
    header = ["" if level.name is None else str(level.name) for level in levels] + list(map(str, frame))
    return Table(title, header, list(zip(*columns, strict=True)), notes=notes)
