"""Put tables together as rows: those that were asked for, under the tidy names."""

from __future__ import annotations

import math
import re

import numpy as np

from rulelearning.core.arrays import Bools, Ints
from rulelearning.core.errors import DataError
from rulelearning.core.words import listing
from rulelearning.data.experiment import MOST_SLOTS
from rulelearning.data.io.request import column_option, is_private, wanted
from rulelearning.data.io.rows import KEYS, Log, Rows
from rulelearning.data.io.table import Table
from rulelearning.data.labels import BLANKS, Column, folded, value

_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
FLAGS = ("bot", "demo", "excluded")
"""What oTree says about a participant or a session."""


def gathered(tables: list[Table]) -> Rows:
    """The rows that were asked for, with their keys in natural order."""
    log = Log()
    parts = [_named(table, log) for table in tables]
    names = list(dict.fromkeys(name for columns, _ in parts for name in columns))
    for table, (columns, places) in zip(tables, parts, strict=True):
        if "session" not in columns and "session" not in log.fields:
            columns["session"] = Column.constant(_session_name(table, tables), len(places))
        for name in names:
            if name not in columns and name in (*KEYS, "count", "game", "role"):
                raise DataError(
                    f'{table.source} has no column "{name}", but another file has. Add it, or do without '
                    f"it by {column_option(name, '')}."
                )
            columns.setdefault(name, Column.constant("", len(places)))
    if "session" not in log.fields:
        _note_no_sessions(tables, log)
    rows = Rows(
        {name: Column.stacked([columns[name] for columns, _ in parts]) for name in parts[0][0]},
        tables,
        np.repeat(np.arange(len(parts)), [len(places) for _, places in parts]),
        np.concatenate([places for _, places in parts]),
        log,
    )
    if len(rows) > MOST_SLOTS:
        raise DataError(f"The files have {len(rows):,} rows, and the limit is {MOST_SLOTS:,}. Fit them in parts.")
    if not len(rows):
        raise _nothing_left(tables)
    _hide_people(rows)
    _order_keys(rows)
    return rows


def _note_no_sessions(tables: list[Table], log: Log) -> None:
    """Where an unused field could be the session, a fit says so too."""
    table = tables[0]
    taken = f"There is no session column, so {'each file is' if tables[1:] else 'all rows are'} one session."
    if "session" not in table.request.columns and (spare := table.spare(table.fields())):
        log.warnings.append(f"{taken} If that is wrong, add {column_option('session')}. Candidates: {spare}.")
    else:
        log.notes.append(taken)


def _session_name(table: Table, tables: list[Table]) -> str:
    if len(tables) == 1:
        return "1"
    namesakes = [other for other in tables if folded(other.name) == folded(table.name)]
    place = [other is table for other in namesakes].index(True)
    return table.name if len(namesakes) == 1 else f"{table.name} ({place + 1})"


def _named(table: Table, log: Log) -> tuple[dict[str, Column], Ints]:
    """A table's columns and rows, without blank rows, repeated headers and rows that were not asked for."""
    fields = table.fields()
    flags = {name: [spec] for name, spec in (table.keys or {}).items() if name in FLAGS}
    columns = {name: table.column(parts) for name, parts in (fields | flags).items()}
    stored = [name for name, parts in fields.items() if parts[0] in table.header]
    kept = ~np.all([columns[name].blank() for name in stored], axis=0)
    headers = [columns[name].among({folded("+".join(fields[name]))}) for name in ("period", "action")]
    kept &= ~np.all(headers, axis=0)
    log.counts["rows"] += (before := int(kept.sum()))
    for name, values in table.request.where.items():
        parts = fields[name] if name in fields else table.parts(name)
        column = table.column(parts)
        kept &= column.among(wanted(values, column.labels))
        if parts == flags.get("bot"):
            columns.pop("bot", None)
    log.counts["filtered"] += before - int(kept.sum())
    log.notes += table.notes
    for name, parts in fields.items():
        optional = name not in ("session", "period", "subject", "action", "count", *table.request.columns)
        if optional and kept.any() and not any(columns[name].take(kept).used().labels):
            del columns[name]
        else:
            log.fields.setdefault(name, "+".join(parts))
    return {name: column.take(kept) for name, column in columns.items()}, np.flatnonzero(kept)


def _nothing_left(tables: list[Table]) -> DataError:
    table = tables[0]
    fields, offers = table.fields(), []
    for name, values in table.request.where.items():
        parts = fields[name] if name in fields else table.parts(name)
        present = [text for text in table.column(parts).ordered()[0].labels if text]
        private = any(map(is_private, parts))
        offers.append(name if private else f"{name} = {listing(values)} (it holds {listing(present)})")
    if offers:
        return DataError(f"{table.source} has no row with {' and '.join(offers)}. Change the condition.")
    return DataError(f"{table.source} has a header but no rows. Give a file with a row for each choice.")


def _hide_people(rows: Rows) -> None:
    """Replace labels that may identify people by numbers, before anything can quote them."""
    people = [name for name in ("subject", "partner") if name in rows]
    fields = [part for table in rows.tables for name in people for part in table.fields().get(name, [])]
    if not any(map(is_private, fields)):
        return
    both, _ = Column.stacked([rows[name] for name in people]).ordered()
    numbers = ["" if folded(text) in BLANKS else str(i) for i, text in enumerate(both.labels, 1)]
    for name, codes in zip(people, np.split(both.codes, len(people)), strict=True):
        rows.columns[name] = Column(codes, numbers)
    rows.log.notes.append("Subjects were given numbers, since their labels may identify people.")


def _missing(column: Column, name: str) -> Bools:
    """A session or a subject may be called "NA", but not where all the others have numbers."""
    marks = BLANKS | {folded(text) for text in column.labels if _SPREADSHEET_ERROR.fullmatch(text)}
    others = [text for text in column.labels if folded(text) not in marks]
    numbered = bool(others) and not any(math.isnan(value(text)) for text in others)
    return column.among(marks) if numbered or name in ("run", "period") else column.blank()


def _order_keys(rows: Rows) -> None:
    for name in KEYS:
        if name not in rows:
            continue
        rows.columns[name], merged = rows[name].ordered()
        if (blank := _missing(rows[name], name)).any():
            raise rows.error(rows.first(blank), f"the {name} is missing. Fill it in on every row, or delete the row.")
        if merged:
            rows.log.warnings.append(
                f'Labels that differ only in case, spaces or leading zeros are one {name}: "'
                + '" and "'.join(merged[0])
                + ('".' if len(merged) == 1 else f'", and {len(merged) - 1} more.')
            )
