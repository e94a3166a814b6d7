"""Which of its game's actions each row names."""

from collections.abc import Sequence

import numpy as np

from rulelearning.core.arrays import Ints
from rulelearning.core.words import listing
from rulelearning.data.experiment import MISSING
from rulelearning.data.io.request import column_option
from rulelearning.data.io.rows import Rows
from rulelearning.data.labels import UNKNOWN, Column, folded, positions
from rulelearning.games.side import Side


def action_numbers(rows: Rows, name: str, sides: Sequence[Side], side: Ints) -> Ints:
    """Each row's action, or its partner's, as an index. Labels are matched, never counted or shifted."""
    column = rows[name].used()
    choosers = [each if name == "action" else each.other for each in sides]
    menus = {actions: i for i, actions in enumerate(dict.fromkeys(each.actions for each in choosers))}
    # A row without a game, the last menu, can have no action.
    table = np.array([_matched(column.labels, actions, "+" in rows.log.fields[name]) for actions in [*menus, ()]])
    action = table[np.array([*(menus[each.actions] for each in choosers), len(menus)])[side], column.codes]
    if not (action == UNKNOWN).any():
        return np.asarray(action)
    row = rows.first(action == UNKNOWN)
    what = f'{name.replace("_", " ")} "{column[row]:.40}"'
    if side[row] == MISSING:
        raise rows.error(row, f"{what} has no game or no role beside it. Fill that in.")
    chooser = choosers[side[row]]
    timeout = rows.tables[rows.table[row]].format.startswith("oTree") and folded(column[row]) == "0"
    garbled = not (column[row].isascii() or rows.tables[rows.table[row]].typed)
    raise rows.error(
        row,
        f"{what} is not in {chooser.title} ({listing(chooser.actions)}). "
        + f"oTree saves 0 when a page times out; name a field that says so with {column_option('timeout')}. " * timeout
        + "Correct the row, or list the action in the game as the file spells it."
        + " If its letters look wrong, name the file's code page with --encoding." * garbled,
    )


def _matched(labels: list[str], actions: tuple[str, ...], joined: bool) -> Ints:
    found = positions(labels, actions)
    if joined:  # "A+C" is also the action "AC".
        for spelt in (labels, Column(found, labels).by_code().labels):
            found = np.where(found == UNKNOWN, positions([text.replace("+", "") for text in spelt], actions), found)
    return found
