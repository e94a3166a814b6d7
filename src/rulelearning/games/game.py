"""The public game: a symmetric matrix, a game of many players, or two populations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulelearning.core.arrays import Floats
from rulelearning.core.cells import label
from rulelearning.core.errors import DataError
from rulelearning.core.words import listing, suggestion
from rulelearning.games import validation
from rulelearning.games.side import Side, opposed


class Game:
    """A game and its payoffs. Rows are one's own actions and columns the other's.

    >>> Game([[20, 0, 60], [0, 60, 0], [10, 25, 25]], ["A", "B", "C"]).nash
    array([0.5, 0.5, 0. ])

    With `players` and `statistic` ("minimum", "median" or "maximum"), columns are the group's statistic,
    oneself included. For two populations give only `roles`, as
    `{"Buyer": {"actions": [...], "payoffs": [...]}, "Seller": {...}}`. `nash` states equilibrium play and
    `cooperative` the cooperative action, in place of the ones that would be worked out; each role may
    state its own. Actions are A, B, C, ... unless named; an order statistic's are 1, 2, 3, ...
    A DataFrame's index names them, and its rows and columns are matched to them by label.

    In place of a table, `payoff` is a formula in `own`, `n` and either `total`, `mean` and `others` or one
    statistic. In a beauty contest those `closest_to` a formula share the `prize`. Both need `players`, and
    actions that are numbers: a list, or `{"from": 0, "to": 100, "step": 5}`. With `nearest`, a choice between
    two actions is read as the nearer.

    >>> Game(actions=range(21), players=4, payoff="20 - own + 0.4 * total").nash[0].item()
    1.0
    """

    sides: tuple[Side, ...]

    def __init__(
        self,
        payoffs: ArrayLike | None = None,
        actions: Iterable[object] | None = None,
        *,
        nash: ArrayLike | None = None,
        name: str = "1",
        players: int | None = None,
        statistic: str | None = None,
        payoff: str | None = None,
        closest_to: str | None = None,
        prize: float | None = None,
        nearest: bool | None = None,
        cooperative: str | None = None,
        roles: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        name = label(name)
        table = {
            "payoffs": payoffs, "actions": actions, "nash": nash, "cooperative": cooperative, "nearest": nearest,
            "players": players, "statistic": statistic, "payoff": payoff, "closest_to": closest_to, "prize": prize,
        }  # fmt: skip
        given = {key: value for key, value in table.items() if value is not None}
        if roles is None:
            self.sides = validation.one_population(name, given)
            return
        if given:
            raise DataError(
                f"Game {name} has roles and also {listing(given)}. A two-population game has only roles, "
                f"each with its own {listing(validation.ROLE_KEYS)}."
            )
        self.sides = validation.two_populations(name, roles)

    @classmethod
    def of(cls, side: Side) -> Game:
        """The game that a side belongs to, with that side first."""
        game = cls.__new__(cls)
        game.sides = tuple(dict.fromkeys([side, side.other]))
        return game

    @property
    def name(self) -> str:
        return self.sides[0].game

    @property
    def roles(self) -> tuple[str, ...]:
        """The two roles' names; empty in a one-population game."""
        return tuple(side.role for side in self.sides if side.role is not None)

    def side(self, role: str | None = None) -> Side:
        """One role's view of the game. A one-population game needs no role."""
        for side in self.sides:
            if side.role == role:
                return side
        way_out = suggestion(str(role), self.roles) if self.roles else "It has one population: name no role."
        raise DataError(f"Game {self.name} needs side(role) with one of its roles, not {role!r}. {way_out}")

    @property
    def actions(self) -> tuple[str, ...]:
        return self.side().actions

    @property
    def payoffs(self) -> Floats:
        return self.side().matrix

    @property
    def nash(self) -> Floats:
        """The Nash prior."""
        return self.side().nash

    @property
    def regions(self) -> Floats:
        """The share of all beliefs to which each action is the best reply."""
        return self.side().regions

    def best_reply(self, q: ArrayLike) -> Floats:
        """Equal weight on the best replies to the belief q."""
        if np.shape(q)[-1:] != (len(self.actions),):
            raise DataError(f"The belief is {q!r:.60}. Give a probability for each of {listing(self.actions)}.")
        return self.side().best_reply(q)

    def rescaled(self) -> Game:
        """The same game with each role's payoffs mapped onto [0, 100]."""
        return Game.of(self.sides[0].rescaled())

    def named(self, name: str) -> Game:
        """The same game under another name."""
        if name == self.name:
            return self
        return Game.of(opposed([replace(side, game=name, original=side) for side in self.sides])[0])

    def to_dict(self) -> dict[str, Any]:
        """The arguments that make this game again, but for its name, as plain lists and text."""
        tables = {}
        for side in self.sides:
            table = {
                "actions": list(side.actions),
                "nash": None if side.stated_nash is None else side.stated_nash.tolist(),
                "cooperative": side.stated_cooperative,
                "nearest": side.nearest or None,
                **side.kind.to_dict(),
            }
            tables[side.role] = {key: value for key, value in table.items() if value is not None}
        return {"roles": tables} if self.roles else tables[None]

    def __repr__(self) -> str:
        return "\n".join(map(_table, self.sides))


def bimatrix(name: str, roles: Sequence[str], actions: Sequence[Sequence[str]], cells: Floats) -> Game:
    """The game whose cells [row, column] hold both payoffs. A symmetric one has one population."""
    first, second = cells[..., 0], cells[..., 1].T
    if list(actions[0]) == list(actions[1]) and np.array_equal(first, second):
        return Game(first, actions[0], name=name)
    tables = [{"actions": actions[0], "payoffs": first}, {"actions": actions[1], "payoffs": second}]
    return Game(roles=dict(zip(roles, tables, strict=True)), name=name)


def _table(side: Side) -> str:
    title = "G" + side.title[1:]
    if side.in_groups:
        title += f": {side.players} players, {side.kind.summary}"
    if max(side.matrix.shape) > 12:
        return f"{title}\n  actions {side.action_list}; payoffs {side.low:g} to {side.high:g}"
    title += "; columns are what all others play" * side.in_groups
    rows = [["", *side.other_actions]]
    rows += [[action, *(f"{x:g}" for x in row)] for action, row in zip(side.actions, side.matrix, strict=True)]
    width = max(len(cell) for row in rows for cell in row) + 2
    return "\n".join([title, *("".join(cell.rjust(width) for cell in row) for row in rows)])
