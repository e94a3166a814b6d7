"""A table as LaTeX, which needs the package booktabs. A label stays text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rulelearning.report.plain import folded, one_line, with_symbols
from rulelearning.report.table import GREEK, LETTERS, Cell, Number, Row, Table

_COMMANDS = {letter: "\\" + name for name, letter in GREEK.items()}
_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: "{" + char + "}" for char in "[]*"}  # After \\, these would begin its options.
    | {letter: f"${command}$" for letter, command in _COMMANDS.items()}
    | {mark: rf"\textsuperscript{{{letter}}}" for mark, letter in LETTERS.items()}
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
        "∼": r"$\sim$",
        "²": "$^2$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
    }
)


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-\0", text).translate(_ESCAPES).replace("\0", "{}")


def _symbol(letter: str, index: str) -> str:
    small = (
        rf"\mathrm{{{index}}}" if re.fullmatch("[A-Za-z0-9]+", index) else rf"\mbox{{\scriptsize {_escaped(index)}}}"
    )
    below = index and f"_{{{index if re.fullmatch('[0-9]+', index) else small}}}"
    bare = letter.removesuffix("\N{COMBINING MACRON}")
    if bare not in _COMMANDS and not re.fullmatch("[A-Za-z]", bare):
        return _escaped(letter) + (below and f"${below}$")
    sign = _COMMANDS.get(bare, bare)
    return f"${sign}{below}$" if bare == letter else rf"$\bar{{{sign}}}{below}$"


def _text(cell: Cell) -> str:
    if isinstance(cell, Number):
        digits = _escaped(cell.text.replace("-", "−")).replace("inf", r"$\infty$")
        return digits + (rf"\rlap{{{_escaped(cell.mark)}}}" if cell.mark else "")
    return with_symbols(one_line(cell), _escaped, _symbol)


def _rows(part: Sequence[Row]) -> list[str]:
    return [" & ".join(map(_text, row)) + r" \\" for row in part]


def _tabular(table: Table) -> Iterator[str]:
    columns = "".join(side[0] for side in table.alignments)
    yield from (rf"\begin{{tabular}}{{{columns}}}", r"\toprule")
    if spans := table.spans:
        yield " & ".join(rf"\multicolumn{{{len(own)}}}{{c}}{{{_text(label)}}}" for label, own in spans) + r" \\"
        yield "".join(rf"\cmidrule(lr){{{own.start + 1}-{own.stop}}}" for label, own in spans if label)
    yield from _rows([table.header])
    for part in filter(None, (table.rows, table.totals)):
        yield from (r"\midrule", *_rows(part))
    yield from (r"\bottomrule", r"\end{tabular}")


def latex(table: Table) -> str:
    """A float."""
    lines = [r"\begin{table}[htbp]", r"\centering\small"]
    if table.title:
        lines.append(rf"\caption{{{_text(table.title)}}}\smallskip")
    if table.body:
        lines.append("\n\\par\\medskip\n".join("\n".join(_tabular(part)) for part in folded(table)))
    if table.notes:
        notes = " ".join(map(_text, table.notes))
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}")
    return "\n".join([*lines, r"\end{table}"])
