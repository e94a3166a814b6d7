"""Run a graph in NumPy: once, for what no parameter moves, and always where payoffs are not linear in beliefs."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rulelearning.core.arrays import Floats, Ints, offsets, ranges
from rulelearning.engine.single_rule import graph
from rulelearning.engine.single_rule.graph import Node, Program
from rulelearning.games.side import Side, logit_equilibria

Values = dict[Node, Floats]
"""Each is [learner or 1, width]."""
_MOST_NUMBERS = 200_000
"""Cells × actions that are computed at once, which bounds the memory."""
_COSTLY = 1000
"""Nanoseconds for a belief's payoffs, from which it pays to look for equal beliefs."""
_LATEST: WeakKeyDictionary[Side, dict[Node, tuple[Floats, Floats]]] = WeakKeyDictionary()


class Games(NamedTuple):
    """One game, or several matrix games."""

    sides: Sequence[Side]
    constants: Mapping[Node, Floats]
    """By side."""
    columns: Mapping[Node, Floats]
    """By cell."""
    place: Ints | None = None
    """Each cell's among the sides, if there are several."""


class Rows(NamedTuple):
    """The game of each row that is computed."""

    sides: Sequence[Side]
    place: Ints = np.zeros(1, np.int64)


@cache
def _ordered(roots: tuple[Node, ...]) -> list[Node]:
    return graph.ordered(roots)


def _widened(row: Floats, width: int) -> Floats:
    return row if row.shape[1] == width else np.repeat(row, width, axis=1)


def _answer(question: Node, args: list[Floats], games: Rows) -> Floats:
    """Costly payoffs are computed once for each distinct belief, and not again while the beliefs stay the same."""
    side, roles = games.sides[0], [side.other if question.data else side for side in games.sides]
    if question.op == "logit_equilibrium":
        return np.hstack(logit_equilibria(roles, games.place, args[0][:, 0]))
    (role,) = roles
    ask: Callable[..., Floats] = getattr(role, question.op)
    args = [_widened(arg, len(role.other_actions)) for arg in args]
    if role.kind.work < _COSTLY:
        return ask(*args)
    rows, latest = np.hstack(np.broadcast_arrays(*args)), _LATEST.setdefault(side, {})
    asked, answer = latest.get(question, (rows[:0], rows[:0]))
    if not np.array_equal(rows, asked):
        whole_rows = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, firsts, places = np.unique(whole_rows, return_index=True, return_inverse=True)
        answer = ask(*np.hsplit(rows[firsts], len(args)))[places]
        latest[question] = rows, answer
    return answer


def _compute(part: Node, args: list[Floats], games: Rows) -> Floats:
    if part.op in graph.QUESTIONS:
        return _answer(part, args, games)
    match part.op:
        case "number":
            return np.full((1, 1), part.data)
        case "hold":
            return args[0]
        case "sum" | "max":
            return np.asarray(getattr(args[0], part.op)(axis=1, keepdims=True))
        case "take":
            return args[0][:, part.data]
        case "matvec":
            matrices = args[0].reshape(len(args[0]), part.width, -1)
            rows = _widened(args[1], matrices.shape[2])
            return rows @ matrices[0].T if len(matrices) == 1 else (matrices @ rows[..., None])[..., 0]
    return np.asarray(getattr(np, part.op)(*args), float)


def evaluate(roots: Sequence[Node], leaf: Callable[[Node], Floats], games: Rows, known: Values) -> list[Floats]:
    """The roots' values. `known` gains all that is computed."""
    for part in _ordered(tuple(roots)):
        if part not in known:
            is_leaf = not part.args and part.op != "number"
            known[part] = leaf(part) if is_leaf else _compute(part, [known[arg] for arg in part.args], games)
    return [known[root] for root in roots]


def run(program: Program, games: Games, values: Floats, firsts: Ints, lengths: Ints) -> list[Floats]:
    """The program's tables for some runs, from their first cells and their values [run or 1, parameter]."""
    if len(firsts) == 1 or lengths.sum() * len(games.sides[0].actions) <= _MOST_NUMBERS:
        with np.errstate(all="ignore"):
            return _run(program, games, values, firsts, lengths)
    halves = np.s_[: len(firsts) // 2], np.s_[len(firsts) // 2 :]
    found = [run(program, games, values[h] if len(values) > 1 else values, firsts[h], lengths[h]) for h in halves]
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]


def _run(program: Program, games: Games, values: Floats, firsts: Ints, lengths: Ints) -> list[Floats]:
    """The states go period by period, and then the results are computed for all cells at once."""
    starts, recursions = offsets(lengths), program.recursions

    def at(roots: Sequence[Node], runs: Ints, cells: Ints, known: Values) -> list[Floats]:
        rows = Rows(games.sides) if games.place is None else Rows(games.sides, games.place[cells])

        def leaf(part: Node) -> Floats:
            if part.op == "parameter":
                return (values if len(values) == 1 else values[runs])[:, part.data, None]
            return games.constants[part][rows.place] if part.op == "constant" else games.columns[part].take(cells, 0)

        return evaluate(roots, leaf, rows, known)

    history = {r.state: np.empty((starts[-1], r.state.width)) for r in recursions}
    runs = np.arange(len(firsts))
    latest = at([r.first for r in recursions], runs, firsts, {})
    for period in range(lengths.max() if recursions else 0):
        for states, value in zip(history.values(), latest, strict=True):
            states[starts[runs] + period] = value
        runs = runs[lengths[runs] > period + 1]
        if len(runs):
            now = {state: states[starts[runs] + period] for state, states in history.items()}
            latest = at([r.next for r in recursions], runs, firsts[runs] + period, now)
    results = iter(at(program.roots, np.repeat(np.arange(len(firsts)), lengths), ranges(firsts, lengths), history))
    tables = [np.empty((starts[-1], width)) for width in program.widths]
    for table, parts in zip(tables, program.tables, strict=True):
        start = 0
        for _, width in parts:
            table[:, start : start + width] = next(results)
            start += width
    return [np.add.reduceat(table, starts[:-1]) for table in tables] if program.summed else tables
