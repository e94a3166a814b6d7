"""Lay rows out as an experiment: a full rectangle of slots for each session."""

import re
from collections.abc import Sequence
from itertools import compress, pairwise

import numpy as np

from rulelearning.core.arrays import Bools, Ints, Labels, offsets, ranges
from rulelearning.core.errors import DataError
from rulelearning.core.words import counted, listing
from rulelearning.data.experiment import MISSING, MOST_SLOTS, Experiment
from rulelearning.data.io.request import column_option
from rulelearning.data.io.rows import Rows
from rulelearning.data.labels import dense, firsts, folded, value
from rulelearning.games.side import Side


def laid_out(rows: Rows, sides: Sequence[Side], side: Ints, action: Ints) -> tuple[Experiment, Ints]:
    """The experiment, as yet without its matching, and each row's slot."""
    session = dense(rows["session"].codes)
    run = rows["run"].codes if "run" in rows else np.zeros(len(rows), dtype=np.int64)
    round_, subject = dense(session, run, rows["period"].codes), dense(session, rows["subject"].codes)
    round_row, subject_row = firsts(round_), firsts(subject)
    n_periods, n_subjects = np.bincount(session[round_row]), np.bincount(session[subject_row])
    if (n_slots := int(n_periods @ n_subjects)) > MOST_SLOTS:
        worst = int(np.argmax(n_periods * n_subjects))
        raise DataError(
            f"{rows.sources}: subjects times periods come to {n_slots:,}, and the limit is {MOST_SLOTS:,}. "
            f"Session {rows['session'][firsts(session)[worst]]} has {n_subjects[worst]:,} subjects and "
            f"{n_periods[worst]:,} periods. Check the period's field, or name the session's with "
            f"{column_option('session')}."
        )
    width = np.repeat(n_subjects, n_periods)
    slot = offsets(width)[round_] + subject - offsets(n_subjects)[session]

    opens = np.diff(dense(session[round_row], run[round_row]), prepend=-1) != 0
    _check_periods(rows, round_row, opens)
    slot_side = scattered(side, slot, n_slots)
    if (slot_side == MISSING).any():
        equals = np.array([each.role is None for each in sides])
        slot_side = _filled(slot_side, equals, n_subjects, n_periods, opens | _all_change(slot_side, width, opens))
    opens |= _all_change(slot_side, width, opens)
    used = np.bincount(slot_side, minlength=len(sides)) > 0

    experiment = Experiment(
        sides=tuple(compress(sides, used)),
        sessions=rows["session"].texts(firsts(session)),
        n_subjects=n_subjects,
        n_periods=n_periods,
        subjects=rows["subject"].texts(subject_row),
        runs=rows["run"].texts(round_row) if "run" in rows else _numbered(opens, n_periods),
        periods=rows["period"].texts(round_row),
        opens_run=opens.astype(np.int64),
        side=(np.cumsum(used) - 1).astype(np.int32)[slot_side],
        action=scattered(action, slot, n_slots),
        anonymous="count" in rows,
    )
    return experiment, slot


def scattered(values: Ints, slot: Ints, n_slots: int) -> Ints:
    """The rows' values in their slots, and MISSING in the others."""
    result = np.full(n_slots, MISSING, dtype=np.int32)
    result[slot] = values
    return result


def _numbered(opens: Bools, n_periods: Ints) -> Labels:
    run = np.cumsum(opens.astype(np.int64))
    run -= np.repeat(run[offsets(n_periods)[:-1]], n_periods)
    return np.array([str(i + 1) for i in range(run.max() + 1)], dtype=object)[run]


def _all_change(side: Ints, width: Ints, opens: Bools) -> Bools:
    """The rounds in which sides are known to change, and none is known to stay."""
    before = side[np.maximum(np.arange(len(side)) - np.repeat(width, width), 0)]
    known = (side != MISSING) & (before != MISSING)
    starts = offsets(width)[:-1]
    changes = np.logical_or.reduceat(known & (side != before), starts)
    return np.asarray(~opens & changes & ~np.logical_or.reduceat(known & (side == before), starts))


def _filled(side: Ints, equals: Bools, n_subjects: Ints, n_periods: Ints, opens: Bools) -> Ints:
    """A slot without a side gets its round's if all play one game as equals, else its subject's nearest."""
    width = np.repeat(n_subjects, n_periods)
    starts = offsets(width)[:-1]
    highest = np.maximum.reduceat(side, starts)
    lowest = np.minimum.reduceat(np.where(side == MISSING, len(equals), side), starts)
    shared = np.where((highest == lowest) & equals[highest], highest, MISSING)
    side = np.where(side == MISSING, np.repeat(shared, width), side)
    if not (side == MISSING).any():
        return side

    # Subject by subject, on a clock by which other runs are far and other subjects farther.
    subject = ranges(np.repeat(offsets(n_subjects)[:-1], n_periods), width)
    far = len(width)
    clock = np.repeat(np.arange(far) + far * np.cumsum(opens), width)
    order = np.argsort(subject, kind="stable")
    known = np.flatnonzero(side[order] != MISSING)
    gaps = np.flatnonzero(side[order] == MISSING)
    after = np.searchsorted(known, gaps)
    near = order[known[np.clip([after - 1, after], 0, len(known) - 1)]]
    gaps = order[gaps]
    own = subject[near] == subject[gaps]
    distance = np.where(own, np.abs(clock[near] - clock[gaps]), np.iinfo(np.int64).max)
    nearest = side[near[distance.argmin(axis=0), np.arange(len(gaps))]]
    # A subject with no side at all is given one of its session's.
    any_side = np.repeat(np.maximum.reduceat(highest, offsets(n_periods)[:-1]), n_subjects)
    side[gaps] = np.where(own.any(axis=0), nearest, any_side[subject[gaps]])
    return side


def _check_periods(rows: Rows, round_row: Ints, opens: Bools) -> None:
    """Refuse periods whose order cannot be told, and note an order that may surprise."""
    column = rows["period"]
    numbers = np.array([value(text) for text in column.labels])
    patterns = [_pattern(text) for text in column.labels]
    kinds = np.unique(patterns, return_inverse=True)[1][column.codes[round_row]]
    dates = np.array([bool(re.match(r"\d\d?[./-]\d\d?[./-]\d", text)) for text in column.labels])
    unclear = np.flatnonzero(~opens[1:] & ((np.diff(kinds) != 0) | dates[column.codes[round_row[1:]]]))
    if len(unclear):
        row, other = round_row[unclear[0] + 1], round_row[unclear[0]]
        raise rows.error(
            row,
            f'nothing says whether period "{column[row]:.40}" comes before or after '
            f'"{column[other]:.40}". Number the periods, or keep only some rows with --where.',
        )
    period = numbers[column.codes[round_row]]
    steps = np.where(opens[1:], np.nan, np.diff(period))
    if len(jumps := np.flatnonzero(steps > 1)):
        row, other = round_row[jumps[0] + 1], round_row[jumps[0]]
        rows.log.warnings.append(
            f"Periods are taken as consecutive across jumps in numbering: {counted(len(jumps), 'jump')}, "
            f"the first from {column[other]} to {column[row]} in session {rows['session'][row]}."
        )
    if any(table.format == "z-Tree" for table in rows.tables) and (period < 1).any():
        rows.log.warnings.append(
            "Periods below 1, z-Tree's practice periods, are kept. --where period=1,2,... drops them."
        )
    if "run" in rows:
        runs = rows["run"].used().labels
        if any(_pattern(a) != _pattern(b) for a, b in pairwise(runs)):
            rows.log.warnings.append(f"Runs are taken in this order: {listing(runs)}. Number them to change it.")


def _pattern(text: str) -> str:
    """Labels with one pattern have an order: numbers, single letters, or the same words around numbers."""
    if not np.isnan(value(text)):
        return "0"
    return "a" if len(text) == 1 else re.sub(r"[\s_]*\d+", "0", folded(text))
