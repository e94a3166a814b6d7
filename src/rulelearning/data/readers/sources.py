"""Open a file or a DataFrame as tables. The format is judged from the content, never from the name."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulelearning.core.errors import DataError
from rulelearning.data.experiment import MOST_SLOTS
from rulelearning.data.readers import otree, ztree
from rulelearning.data.readers.request import Request, squeezed
from rulelearning.data.readers.table import Table
from rulelearning.games import sheets
from rulelearning.games.validation import label

HEAD = 60
"""The header is looked for in this many lines."""
_STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", re.DOTALL)


def tables(source: Path | pd.DataFrame, request: Request) -> list[Table]:
    """One table, or one for each sheet that was asked for."""
    if isinstance(source, pd.DataFrame):
        found = [_from_frame(source, "the DataFrame", "DataFrame", "DataFrame", request, first=0)]
    elif sheets.is_workbook(content := sheets.read_bytes(source)):
        found = _from_workbook(content, source, request)
    elif _STATA.match(content):
        found = [_from_frame(_stata(content, source), str(source), source.name, "Stata", request, first=1)]
    else:
        found = [_from_text(sheets.decode(content, str(source)), source, request)]
    return [_stacked_counts(otree.adapted(table)) for table in found]


def _stacked_counts(table: Table) -> Table:
    """`count=A+B+C` says that each action has a column of counts, under the action's name."""
    spec = table.request.columns.get("count", "")
    if not spec or len(actions := table.parts(spec)) < 2:
        return table
    filled = ~np.all([table.column([action]).blank() for action in actions], axis=0)
    pieces = [
        table.cells[filled].assign(action=action, count=table.column([action]).texts(np.flatnonzero(filled)))
        for action in actions
    ]
    request = Request(table.request.columns | {"action": "action", "count": "count"}, table.request.where)
    lines = np.tile(table.lines[filled], len(actions))
    return replace(table, cells=pd.concat(pieces, ignore_index=True), lines=lines, request=request)


def _from_frame(frame: pd.DataFrame, source: str, name: str, kind: str, request: Request, first: int) -> Table:
    _within_limit(len(frame), source)
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    cells = frame.reset_index(levels) if levels else frame
    cells = cells.set_axis([label(header) for header in cells.columns], axis=1)
    return Table(source, name, kind, cells, first + np.arange(len(cells)), request, unit="row")


def _stata(content: bytes, path: Path) -> pd.DataFrame:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return pd.read_stata(io.BytesIO(content))
    except Exception as error:  # A damaged file raises whatever the step that meets the damage does.
        raise DataError(f"{path} cannot be read as a Stata file ({error}). Export it as CSV.") from error


def _from_workbook(content: bytes, path: Path, request: Request) -> list[Table]:
    grids = sheets.workbook(content, str(path))
    if not grids:
        raise _empty(path)
    likely = [title for title, grid in grids.items() if _header(grid[:HEAD], request)[0] >= 2]
    chosen = request.choose("sheet", list(grids), likely, str(path))
    found = []
    for title in chosen:
        name = path.name if len(chosen) == 1 else f"{path.name} {title}"
        table = _from_grid(grids[title], f"{path}, sheet {title}", name, request.without("sheet"))
        if len(grids) > len(chosen):
            table.notes.append(f'Sheet "{title}" of {path.name} was read; it has {len(grids)} sheets.')
        found.append(table)
    return found


def _from_grid(grid: NDArray[Any], source: str, name: str, request: Request) -> Table:
    if ztree.recognises([label(cell) for cell in row] for row in grid[:HEAD]):
        return ztree.table(enumerate(([label(x) for x in row] for row in grid), 1), source, name, request)
    _, _, at = _header(grid[:HEAD], request)
    cells = pd.DataFrame(grid[at + 1 :], columns=[label(cell) for cell in grid[at]], dtype=object)
    return Table(source, name, "Excel", cells, at + 2 + np.arange(len(cells)), request, unit="row")


def _from_text(text: str, path: Path, request: Request) -> Table:
    source = str(path)
    if not re.search(r"\w", text):
        raise _empty(path)
    _within_limit(n_lines := text.count("\n") + (not text.endswith("\n")) - 1, source)
    lines_above = text.split("\n", HEAD)[:HEAD]
    # Quotation marks are ignored here, so that one in a title cannot swallow the header.
    heads = {separator: [line.split(separator) for line in lines_above] for separator in sheets.SEPARATORS}
    for separator, head in heads.items():
        if ztree.recognises(head):
            lines = (line.split(separator) for line in text.split("\n"))
            return ztree.table(enumerate(lines, 1), source, path.name, request)
    separator = max(heads, key=lambda separator: _header(heads[separator], request)[:2])
    _, width, at = _header(heads[separator], request)
    if width < 2:
        raise DataError(
            f"{path} has no header with a column for the period, the subject and the action. Separate the "
            "columns with commas, semicolons or tabs."
        )
    body = text[sum(len(line) + 1 for line in lines_above[:at]) :]
    cells = _parse(body, separator, source, at)
    if len(cells) == n_lines - at:
        numbers = at + 2 + np.arange(len(cells))
    else:  # Quoted cells span lines.
        numbers = at + np.array([line for line, _ in sheets.records(body, separator, source)][1:], dtype=int)
    return Table(source, path.name, "CSV", cells, numbers, request)


def _parse(body: str, separator: str, source: str, skipped: int) -> pd.DataFrame:
    """The rows below the header, as text. A row with more cells than the header is refused."""
    head = [cells for _, cells in islice(sheets.records(body[: 2**22], separator, source), HEAD)]
    header = [label(cell) for cell in head[0]]
    try:
        cells = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            names=range(max(map(len, head))),
            index_col=False,
            dtype=object,
            na_filter=False,
            low_memory=len(body) > 2 * 10**8,  # In one piece, equal labels share one string.
            skip_blank_lines=False,
            skipinitialspace=True,
        ).iloc[1:]
        if not (cells.iloc[:, len(header) :] != "").to_numpy().any():
            return cells.iloc[:, : len(header)].set_axis(header, axis=1)
    except pd.errors.ParserError:
        pass
    line = 1
    for line, row in sheets.records(body, separator, source):
        if any(row[len(header) :]) or len(row) > max(map(len, head)):
            raise DataError(
                f"{source}, line {line + skipped}: {len(row)} cells, but the header has {len(header)}. Put "
                "quotation marks around a value that holds the separator, or name every column."
            )
    raise DataError(f"{source}, line {line + skipped}: a quotation mark is never closed. Remove or close it.")


def _header(rows: Iterable[Sequence[Any]], request: Request) -> tuple[int, int, int]:
    """The first row with the most known names, else the widest: its names, its width and its place."""
    known = request.headers()
    best = (0, 0, 0)
    for at, row in enumerate(rows):
        names = [name for cell in row if (name := squeezed(cell))]
        score = len(known.intersection(names))
        score = score if score >= 2 else 0
        if score > best[0] or (best[0] == 0 and len(names) > best[1]):
            best = (score, len(names), at)
    return best


def _within_limit(rows: int, source: str) -> None:
    if rows > MOST_SLOTS:
        raise DataError(f"{source} has {rows:,} rows, and the limit is {MOST_SLOTS:,}. Fit it in parts.")


def _empty(path: Path) -> DataError:
    return DataError(f"{path} is empty. Give a file with a header and a row for each choice.")
