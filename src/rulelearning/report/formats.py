"""A table as text, Markdown, CSV, LaTeX or HTML. In each of them a label stays text."""

from __future__ import annotations

import html
import math
import re
import textwrap
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from rulelearning.core.errors import ModelError
from rulelearning.core.words import suggestion
from rulelearning.data.io.write import csv_cell
from rulelearning.report.table import Cell, Number, Row, Table

WIDTH = 100
_SHORT_CELL = 22
"""In HTML, a cell of up to this many characters stays on one line."""

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: "{" + char + "}" for char in "[]*"}  # After \\, these would begin its options.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r'\texttt{"}',
        "–": "--",
        "−": "$-$",
        "²": "$^2$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "β": r"$\beta$",
        "χ": r"$\chi$",
    }
)


def one_line(cell: Cell) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x20\x7f-\x9f\u2028\u2029]+", " ", str(cell)).strip()


def _padded(cells: Sequence[str], right: bool) -> list[str]:
    width = max(map(cell_len, cells))
    gaps = [" " * (width - cell_len(cell)) for cell in cells]
    return [gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True)]


def _on_the_point(cells: Sequence[Cell]) -> list[str]:
    """Numbers padded on the right, so that their decimal points line up."""
    texts = [one_line(cell) for cell in cells]
    tails = [len(re.sub(r"^[-–]?[\d,]*", "", text)) for text in texts]
    is_number = [isinstance(cell, Number) for cell in cells]
    most = max((tail for tail, ok in zip(tails, is_number, strict=True) if ok), default=0)
    return [text + " " * (most - tail) * ok for text, tail, ok in zip(texts, tails, is_number, strict=True)]


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(one_line(paragraph), WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _blocks(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def text(table: Table) -> str:
    columns = [
        _padded([one_line(name), *_on_the_point([row[i] for row in table.body])], right)
        for i, (name, right) in enumerate(zip(table.header, table.numeric, strict=True))
    ]
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)] if table.body else []
    if table.rows and table.totals:
        lines.insert(1 + len(table.rows), "")
    return _blocks(one_line(table.title), "\n".join(lines), "\n".join(map(_wrapped, table.notes)))


def _markdown_text(cell: Cell) -> str:
    return re.sub(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(cell))


def markdown(table: Table) -> str:
    rule = ["---:" if right else ":---" for right in table.numeric]
    head, *rows = ([_markdown_text(cell) for cell in row] for row in (table.header, *table.body))
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *rows)] if rows else []
    return _blocks(_markdown_text(table.title), "\n".join(lines), *map(_markdown_text, table.notes))


def csv(table: Table) -> str:
    """Only the rectangle, with every digit of each number."""

    def field(cell: Cell) -> str:
        if isinstance(cell, Number):
            return "" if math.isnan(cell.value) else str(cell.value)
        return csv_cell(one_line(cell))

    return "\n".join(",".join(map(field, row)) for row in (table.header, *table.body))


def _latex_text(cell: Cell) -> str:
    if isinstance(cell, Number):
        sign = cell.text.replace("-", "−").translate(_LATEX)
        return sign + (rf"\rlap{{{cell.mark.translate(_LATEX)}}}" if cell.mark else "")
    return re.sub("-(?=-)", "-\0", one_line(cell)).translate(_LATEX).replace("\0", "{}")


def latex(table: Table) -> str:
    """A floating table, which needs the package booktabs."""

    def rows(part: Sequence[Row]) -> list[str]:
        return [" & ".join(map(_latex_text, row)) + r" \\" for row in part]

    lines = [r"\begin{table}[htbp]", r"\centering"]
    if table.title:
        lines.append(rf"\caption{{{_latex_text(table.title)}}}\smallskip")
    if table.body:
        columns = "".join("r" if right else "l" for right in table.numeric)
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *rows([table.header])]
        for part in filter(None, (table.rows, table.totals)):
            lines += [r"\midrule", *rows(part)]
        lines += [r"\bottomrule", r"\end{tabular}"]
    if table.notes:
        notes = " ".join(map(_latex_text, table.notes))
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}")
    return "\n".join([*lines, r"\end{table}"])


def _html_text(cell: Cell) -> str:
    return html.escape(one_line(cell))


def to_html(table: Table) -> str:
    """A fragment for a page or a notebook. Its classes keep a notebook from reading $ as mathematics."""
    sides = ["right" if right else "left" for right in table.numeric]

    def element(tag: str, cell: Cell, side: str) -> str:
        room = "white-space:nowrap" if len(str(cell)) <= _SHORT_CELL else "min-width:11em"
        return f'<{tag} style="text-align:{side};{room}">{_html_text(cell)}</{tag}>'

    def section(name: str, tag: str, part: Sequence[Row]) -> str:
        rows = ("".join(element(tag, *pair) for pair in zip(row, sides, strict=True)) for row in part)
        return f"<{name}>{''.join(f'<tr>{row}</tr>' for row in rows)}</{name}>" if part else ""

    parts = ['<div class="result tex2jax_ignore mathjax_ignore">']
    if table.title:
        parts.append(f"<p><strong>{_html_text(table.title)}</strong></p>")
    if table.body:
        parts += ['<div style="overflow-x:auto"><table>', section("thead", "th", [table.header])]
        parts += [section("tbody", "td", table.rows), section("tfoot", "td", table.totals), "</table></div>"]
    parts += [f'<p class="note">{_html_text(note)}</p>' for note in table.notes]
    return "\n".join([*parts, "</div>"])


_FORMATS: dict[str, Callable[[Table], str]] = {
    "text": text,
    "markdown": markdown,
    "csv": csv,
    "latex": latex,
    "html": to_html,
}


def render(tables: Sequence[Table], format: str = "text") -> str:
    if format not in _FORMATS:
        raise ModelError(f'There is no format "{format}". {suggestion(str(format), _FORMATS)}')
    return _blocks(*map(_FORMATS[format], tables))
