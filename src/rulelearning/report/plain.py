"""A table as plain text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from rulelearning.report.table import SYMBOL, Cell, Number, Table

WIDTH = 100
_GAP = "  "


def one_line(cell: Cell) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x20\x7f-\x9f\u2028\u2029\ufffe\uffff]+", " ", str(cell)).strip()


def with_symbols(text: str, escaped: Callable[[str], str], symbol: Callable[[str, str], str]) -> str:
    """`symbol` writes each symbol from its letter and its index, and `escaped` all the rest."""
    first, *parts = SYMBOL.split(text)
    signs = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return escaped(first) + "".join(symbol(letter, index) + escaped(rest) for letter, index, rest in signs)


def plain(cell: Cell) -> str:
    return with_symbols(one_line(cell), str, lambda letter, index: f"{letter}_{index}" if index else letter)


def _on_the_point(cells: Sequence[Cell]) -> list[str]:
    """Numbers padded on the right, so that their decimal points line up."""
    texts = [plain(cell) for cell in cells]
    tails = [len(re.sub(r"^[(<]?[-–]?[\d,]*", "", text)) for text in texts]
    is_number = [isinstance(cell, Number) and not cell.text.startswith("[") for cell in cells]
    most = max((tail for tail, ok in zip(tails, is_number, strict=True) if ok), default=0)
    return [text + " " * (most - tail) * ok for text, tail, ok in zip(texts, tails, is_number, strict=True)]


def _padded(text: str, width: int, before: float) -> str:
    gap = width - cell_len(text)
    return " " * int(gap * before) + text + " " * (gap - int(gap * before))


def _lines(table: Table) -> list[str]:
    columns = [
        [plain(name), *_on_the_point([row[i] for row in table.rows]), *(plain(row[i]) for row in table.totals)]
        for i, name in enumerate(table.header)
    ]
    widths, above = [max(map(cell_len, cells)) for cells in columns], []
    for label, own in table.spans:
        width = sum(widths[i] + len(_GAP) for i in own) - len(_GAP)
        widths[own[0]] += max(cell_len(label := plain(label)) - width, 0)
        above.append(_padded(label, max(width, cell_len(label)), 0.5))
    places = [{"left": 0, "center": 0.5, "right": 1}[side] for side in table.alignments]
    rows = [list(map(_padded, row, widths, places)) for row in zip(*columns, strict=True)]
    if table.rows and table.totals:
        rows.insert(1 + len(table.rows), [])
    return [_GAP.join(row).rstrip() for row in [above] * bool(above) + rows]


def folded(table: Table) -> list[Table]:
    """A stacked table that is too wide, as the fewest even parts that are not. Each repeats the first column."""
    count, parts = len(table.header) - 1, [table]
    for number in range(2, count + 1 if table.stacked else 0):
        if max(cell_len(line) for part in parts for line in _lines(part)) <= WIDTH:
            break
        size = -(-count // number)
        parts = [table.only([0, *range(i + 1, min(i + size, count) + 1)]) for i in range(0, count, size)]
    return parts


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(plain(paragraph), WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def text(table: Table) -> str:
    title = plain(table.title)
    model, colon, size = title.rpartition(": ")
    title = f"{model}:\n{_wrapped(size)}" if colon and len(model) < WIDTH < len(title) else _wrapped(title)
    parts = ("\n".join(_lines(part)) for part in folded(table) if table.body)
    return blocks(title, *parts, "\n".join(map(_wrapped, table.notes)))
