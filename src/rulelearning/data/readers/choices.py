"""Which game and role each row belongs to, and which of its actions was chosen."""

import json
from collections.abc import Sequence

import numpy as np

from rulelearning.core.arrays import Ints
from rulelearning.core.errors import DataError, listing
from rulelearning.data.experiment import MISSING
from rulelearning.data.readers.labels import BLANKS, UNKNOWN, Column, dense, firsts, folded, positions
from rulelearning.data.readers.request import column_option
from rulelearning.data.readers.rows import Rows
from rulelearning.games.game import Game
from rulelearning.games.side import Side
from rulelearning.games.validation import MOST_ACTIONS


def holds_matrices(rows: Rows) -> bool:
    return "game" in rows and any(text.replace(" ", "").startswith("[[") for text in rows["game"].labels)


def named_sides(rows: Rows, games: dict[str, Game]) -> tuple[list[Side], Ints]:
    """Every side of the games, and each row's; MISSING where a row names none."""
    if "game" in rows:
        game = positions(rows["game"].labels, list(games))[rows["game"].codes]
        if (game == UNKNOWN).any():
            row = rows.first(game == UNKNOWN)
            raise rows.error(
                row,
                f'game "{rows["game"][row]:.40}" is not among the games ({listing(games)}). Correct the '
                f"row or add the game; if the column means something else, add {column_option('game', '')}.",
            )
        if len(games) == 1:
            game = np.zeros_like(game)
    elif len(games) == 1:
        game = np.zeros(len(rows), dtype=np.int64)
    else:
        raise DataError(
            f'{rows.sources} has no column "game", but there are {len(games)} games ({listing(games)}). '
            f"Name its field with {column_option('game')}, or give only the game that was played."
        )
    sides = [side for each in games.values() for side in each.sides]
    starts = np.cumsum([0, *(len(each.sides) for each in games.values())])
    role = rows["role"] if "role" in rows else Column.constant("", len(rows))
    pair = dense(game, role.codes)
    found = np.full(pair.max() + 1, MISSING)
    listed = list(games.values())
    for i, row in sorted(enumerate(firsts(pair)), key=lambda item: int(item[1])):
        if game[row] != MISSING:
            place = _role(rows, int(row), listed[game[row]], role[row])
            found[i] = MISSING if place == MISSING else starts[game[row]] + place
    if "role" in rows and not any(sides[i].role for i in found if i != MISSING):
        remarks = rows.log.warnings if len(role.used().labels) > 1 else rows.log.notes
        remarks.append(f"The roles in {rows.log.fields.pop('role')} are not used: all play one game as equals.")
    return sides, found[pair]


def _role(rows: Rows, row: int, game: Game, text: str) -> int:
    if not game.roles:
        return 0
    if "role" not in rows:
        table = rows.tables[0]
        raise DataError(
            f'{rows.sources} has no column "role", but game {game.name} has two: {listing(game.roles)}. '
            f"Name its field with {column_option('role')}. Candidates: {table.spare(table.fields()) or 'none'}."
        )
    if (place := int(positions([text], game.roles)[0])) == UNKNOWN:
        raise rows.error(
            row,
            f'role "{text:.40}" is not in game {game.name} ({listing(game.roles)}). Correct the row, or give '
            "the game's roles the names that the file uses.",
        )
    return place


def embedded_sides(rows: Rows) -> tuple[list[Side], Ints]:
    """Games written out in the game column. A matrix and its mirror image are the two roles of one game."""
    column = rows["game"].used()
    views = {
        code: _view(rows, int(row), column.labels[code])
        for code, row in enumerate(firsts(column.codes))
        if folded(column.labels[code]) not in BLANKS
    }
    sides: list[Side] = []
    index = {}
    first_row = firsts(column.codes)
    for number, pair in enumerate(sorted({min(view, view[::-1]) for view in views.values()}), 1):
        tables = [{"payoffs": matrix, "actions": range(len(matrix))} for matrix in pair]
        try:
            if pair[0] == pair[1]:
                game = Game(pair[0], range(len(pair[0])), name=str(number))
            else:
                game = Game(roles=dict(zip(("first", "second"), tables, strict=True)), name=str(number))
        except DataError as error:
            code = next(code for code, view in views.items() if pair in (view, view[::-1]))
            raise rows.error(int(first_row[code]), str(error)) from error
        index[pair[::-1]], index[pair] = len(sides) + 1, len(sides)
        sides += game.sides
    rows.log.fields.pop("role", None)
    rows.log.notes.append(
        f"The games are the matrices in {rows.log.fields['game']}, read as [own][other], with actions numbered from 0."
    )
    found = [index[views[code]] if code in views else MISSING for code in range(len(column.labels))]
    return sides, np.array(found)[column.codes]


Matrix = tuple[tuple[float, ...], ...]


def _view(rows: Rows, row: int, text: str) -> tuple[Matrix, Matrix]:
    """The player's matrix and the other's, each with its own actions as rows."""
    try:
        cells = np.array(json.loads(text.replace("(", "[").replace(")", "]")), dtype=float)
    except (ValueError, TypeError, RecursionError, OverflowError):
        cells = np.empty(0)
    if cells.ndim < 2 or cells.shape[2:] not in ((), (2,)) or not np.isfinite(cells).all():
        raise rows.error(
            row,
            f"the game {text:.60} is not a matrix of numbers. Write [[3, 0], [5, 1]], or "
            "[own payoff, other's] in each cell.",
        )
    own, other = (cells, cells) if cells.ndim == 2 else (cells[..., 0], cells[..., 1].T)
    return tuple(map(tuple, own.tolist())), tuple(map(tuple, other.tolist()))


def stand_in(rows: Rows) -> tuple[list[Side], Ints]:
    """A side with the actions found and no real payoffs, so that choices can be described without a game."""
    found, _ = Column.stacked([rows[name] for name in ("action", "partner_action") if name in rows]).ordered()
    actions = tuple(text for text in found.labels if folded(text) not in BLANKS)
    if len(actions) > MOST_ACTIONS:
        raise DataError(
            f"{rows.sources}: {rows.log.fields['action']} has {len(actions):,} different values, and a "
            f"game may have {MOST_ACTIONS} actions. Name the action's field with {column_option('action')}."
        )
    names, codes = ["?"], np.zeros(len(rows), dtype=np.int64)
    if "game" in rows:
        games, _ = rows["game"].ordered()
        names, codes = games.labels, np.where(games.blank(), MISSING, games.codes)
    matrix = np.eye(len(actions))
    return [Side(name, None, actions, matrix) for name in names], codes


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
    raise rows.error(
        row,
        f"{what} is not in {chooser.title} ({listing(chooser.actions)}). "
        + ("oTree saves 0 when a page times out; blank such cells. Otherwise, correct" if timeout else "Correct")
        + " the row, or list the action in the game as the file spells it.",
    )


def _matched(labels: list[str], actions: tuple[str, ...], joined: bool) -> Ints:
    found = positions(labels, actions)
    if joined:  # "A+C" is also the action "AC".
        found = np.where(found == UNKNOWN, positions([text.replace("+", "") for text in labels], actions), found)
    return found
