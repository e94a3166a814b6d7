"""Rows that are not a person's choices: repeats, bots and unused places. All are counted."""

from itertools import combinations

import numpy as np

from rulelearning.core.arrays import Bools, Ints
from rulelearning.core.errors import DataError
from rulelearning.core.words import counted, listing
from rulelearning.data.io.request import column_option, where_option
from rulelearning.data.io.rows import KEYS, Rows
from rulelearning.data.labels import BLANKS, dense, firsts

_YES = {"1", "true", "demo"}


def without_bots(rows: Rows) -> Rows:
    if "bot" not in rows or not (bot := rows["bot"].among(_YES)).any():
        return rows
    keep = where_option("participant._is_bot", "0,1")
    if bot.all():
        raise DataError(f"{rows.sources}: every participant is a bot. To read them, add {keep}.")
    rows.log.counts["bots"] = _people(rows, bot)
    played = ~rows["action"].among(BLANKS)
    if len(np.intersect1d(rows["session"].codes[bot & played], rows["session"].codes[~bot & played])):
        rows.log.warnings.append(
            "Bots played with people. Their choices are left out, also from what people are taken to have "
            f"seen; {keep} keeps them."
        )
    return rows.take(~bot)


def unrepeated(rows: Rows, side: Ints, action: Ints) -> Bools:
    """One row for each subject and period. Files may overlap, but never disagree."""
    within = [rows[name].codes for name in KEYS[1:] if name in rows]
    if "count" in rows:
        within += [side, action]
    if "session" not in rows.log.fields and len(rows.tables) > 1:
        _refuse_copies(
            rows, dense(*within, action, *([rows["count"].ordered()[0].codes] if "count" in rows else [])), action
        )
    key = dense(rows["session"].codes, *within)
    if key.max() + 1 == len(rows):
        return np.ones(len(rows), dtype=bool)
    # Of each set of repeats, keep one that has the choice: a later download has more of them.
    order = np.argsort(action < 0, kind="stable")
    best = order[firsts(key[order])][key]
    kept = best == np.arange(len(rows))
    clash = (action >= 0) & ((action != action[best]) | (side != side[best]))
    if "count" in rows:
        totals = rows["count"].ordered()[0].codes
        clash |= totals != totals[best]
    if not rows.exported:
        in_file = dense(key, rows.table)
        twin = firsts(in_file)[in_file]
        if (again := twin != np.arange(len(rows))).any():
            clash, best = again, twin
    if clash.any():
        row = rows.first(clash)
        raise _two_choices(rows, row, int(best[row]), side)
    rows.log.counts["duplicates"] = int(np.count_nonzero(~kept))
    return np.asarray(kept)


def _refuse_copies(rows: Rows, choice: Ints, action: Ints) -> None:
    """Files without sessions count as one each, unless one only repeats another."""
    sets = [set(choice[(rows.table == i) & (action >= 0)].tolist()) for i in range(len(rows.tables))]
    for i, j in combinations(range(len(sets)), 2):
        if sets[i] and sets[j] and (sets[i] <= sets[j] or sets[j] <= sets[i]):
            raise DataError(
                f"{rows.tables[i].source} and {rows.tables[j].source} hold the same choices, and no session "
                "column says whether they are two sessions. Leave out the shorter file or, if they are two, "
                f"add {column_option('session', 'file')}."
            )


def _two_choices(rows: Rows, row: int, other: int, side: Ints) -> DataError:
    who = f'action "{rows["action"][row]}" has two counts'
    if "subject" in rows:
        who = f"subject {rows['subject'][row]} has two choices"
    if rows.table[row] != rows.table[other]:
        joined = "file+" + rows.log.fields.get("session", "session")
        way_out = (
            f"If the files are different sessions, add {column_option('session', joined)}; "
            "if they are parts of one, add --column run=file."
        )
    elif "game" in rows and side[row] != side[other] and rows["game"][row] != rows["game"][other]:
        way_out = f"Nothing says which game came first: number the runs, and add {column_option('run')}."
    else:
        way_out = (
            "Delete one. If subjects or periods are numbered afresh, name the field that tells them apart "
            f"with {column_option('session')} or --column run=FIELD."
        )
    return rows.error(
        row,
        f"{who} in period {rows['period'][row]} of session {rows['session'][row]}; the other is at "
        f"{rows.place(other)}. {way_out}",
    )


def in_use(rows: Rows, chose: Bools) -> Bools:
    """Leave out sessions without a choice and, in an export, participants and periods without one."""
    if not chose.any():
        raise DataError(
            f"{rows.sources}: {rows.log.fields['action']} holds no choices. Name the action's field with "
            f"{column_option('action')}."
        )

    def played(*names: str) -> tuple[Bools, Ints]:
        key = dense(*(rows[name].codes for name in names if name in rows))
        return (np.bincount(key, weights=chose) > 0)[key], key

    kept, session = played("session")
    if empty := len(np.unique(session[~kept])):
        rows.log.notes.append(f"Left out: {counted(empty, 'session')} in which nobody made a choice.")
    if rows.exported and "subject" in rows:
        kept, _ = played("session", "subject")
    if "subject" in rows:
        rows.log.counts["unused_slots"] = _people(rows, ~kept)
    if rows.exported:
        in_play, period = played("session", "run", "period")
        rows.log.counts["unplayed_periods"] = len(np.unique(period[kept & ~in_play]))
        kept = kept & in_play
    _note_flags(rows, kept)
    return kept


def _note_flags(rows: Rows, kept: Bools) -> None:
    """Real sessions are sometimes run as demos, so oTree's flags are reported and not acted on."""
    if "demo" in rows and (demo := kept & rows["demo"].among(_YES)).any():
        names = sorted(set(rows["session"].texts(np.flatnonzero(demo))))
        rows.log.warnings.append(
            f"Kept, though marked as demo: {counted(len(names), 'session')} ({listing(names, 4)}). "
            "--where session=CODE,CODE keeps only those named."
        )
    if "excluded" in rows and (excluded := kept & rows["excluded"].among(_YES)).any():
        rows.log.warnings.append(
            f"Kept, though marked for exclusion: {counted(_people(rows, excluded), 'participant')}. "
            "--where exclude_from_data_analysis=0 leaves them out."
        )


def _people(rows: Rows, chosen: Bools) -> int:
    who = [rows[name].codes[chosen] for name in ("session", "subject") if name in rows]
    return int(dense(*who).max(initial=-1)) + 1
