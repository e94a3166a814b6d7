"""The logit equilibria x = softmax(λ u(x)) on the branch from uniform play (McKelvey and Palfrey 1995).

The branch is followed by arc length, in logits, with a tangent predictor and Newton's corrector, so it may bend
back. At a fork it goes straight on, which keeps any symmetry of the game.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from rulelearning.core.arrays import Floats, Ints
from rulelearning.core.errors import DataError
from rulelearning.games.payoffs.protocol import Payoffs

END = 1e7
"""λ × the range of the payoffs, where play is taken as Nash. It is then within about 1 / END of it."""
MOST_STEPS = 20_000
_LONGEST, _SHORTEST = 0.3, 1e-4
"""A step changes no coordinate by more than this × (1 + its size). Forks and turns are located to the shortest."""
_ROUNDING = 1e-14
"""Of expected payoffs, as a share of their range."""
_LEAST_COSINE = 0.97
_NUMBERS_AT_ONCE = 2**21


class LostBranch(DataError):
    """The branch is too long or too sharp to follow."""

    def __init__(self, message: str = "The branch of logit equilibria cannot be followed in this game.") -> None:
        super().__init__(message)


class LogitPlay(NamedTuple):
    """One role's equilibrium play [..., action]."""

    log_play: Floats
    derivative: Floats
    """Of `log_play`, in λ."""


class _Node(NamedTuple):
    point: Floats
    """All roles' logits, and λ × the range of the payoffs."""
    tangent: Floats
    orientation: float
    """The sign of the bordered Jacobian's determinant. It changes at a fork, or in a jump to another branch."""
    step: float
    """The length to try next."""
    reached: float
    """The largest λ so far."""


class _Role(NamedTuple):
    """A role's payoffs, from its first cell's and as a share of the game's range."""

    kind: Payoffs
    span: float

    def payoffs(self, q: Floats) -> Floats:
        return np.asarray((self.kind.expected(q) - self.kind.table[0, 0]) / self.span)

    def by_play(self, q: Floats) -> Floats:
        return self.kind.derivative(q[..., None, :], np.eye(q.shape[-1])).mT / self.span

    def of_rows(self, rows: Ints) -> _Role:
        return self


class _Matrices(NamedTuple):
    """The same for a matrix game in each row of the points."""

    matrices: Floats
    game: Ints

    def payoffs(self, q: Floats) -> Floats:
        return np.asarray(np.einsum("rjk,rk->rj", self.by_play(q), q))

    def by_play(self, q: Floats) -> Floats:
        return self.matrices[self.game]

    def of_rows(self, rows: Ints) -> _Matrices:
        return self._replace(game=self.game[rows])


class _Equations(NamedTuple):
    """Those of the equilibrium, at points [..., coordinate]."""

    roles: Sequence[_Role | _Matrices]
    parts: Sequence[slice]
    """Each role's logits."""

    def of_rows(self, rows: Ints) -> _Equations:
        return self._replace(roles=[role.of_rows(rows) for role in self.roles])

    def residual(self, point: Floats) -> Floats:
        """Logits less λ × each action's lead over the mean payoff, which keeps those of actions in use small."""
        leads = [u - (x * u).sum(axis=-1, keepdims=True) for _, x, _, u in self._plays(point)]
        return np.asarray(point[..., :-1] - point[..., -1:] * np.concatenate(leads, axis=-1))

    def _plays(self, point: Floats) -> list[tuple[_Role | _Matrices, Floats, Floats, Floats]]:
        """For each role: its own play, its opponents', and its payoffs."""
        plays = [softmax(point[..., part], axis=-1) for part in self.parts]
        pairs = zip(self.roles, plays, plays[::-1], strict=True)
        return [(role, x, q, role.payoffs(q)) for role, x, q in pairs]

    def jacobian(self, point: Floats) -> Floats:
        """[..., equation, coordinate]."""
        size, precision = point.shape[-1] - 1, point[..., -1, None, None]
        jacobian = np.zeros((*point.shape[:-1], size, size + 1)) + np.eye(size, size + 1)
        for (role, x, q, u), own, other in zip(self._plays(point), self.parts, self.parts[::-1], strict=True):
            by_play = role.by_play(q)
            by_logit = (by_play - by_play @ q[..., None]) * q[..., None, :]
            lead = u - (x * u).sum(axis=-1, keepdims=True)
            jacobian[..., own, other] -= precision * (by_logit - x[..., None, :] @ by_logit)
            jacobian[..., own, own] += precision * (x * lead)[..., None, :]
            jacobian[..., own, -1] = -lead
        return jacobian

    def settled(self, points: Floats) -> tuple[Floats, Floats]:
        """By Newton's method at fixed λ: the logits, and their derivatives in λ."""
        rates, unsettled = np.empty_like(points[:, :-1]), np.arange(len(points))
        # Exactly at a fork the Jacobian is singular, and the ridge picks the way straight on.
        ridge = 1e-13 * np.eye(points.shape[1] - 1)
        for _ in range(30):
            here, own = points[unsettled], self.of_rows(unsettled)
            jacobian = own.jacobian(here)
            sides = np.stack([own.residual(here), jacobian[..., -1]], axis=-1)
            move, rates[unsettled] = np.moveaxis(-np.linalg.solve(jacobian[..., :-1] + ridge, sides), -1, 0)
            exact = np.abs(sides[..., 0]).max(axis=1) <= _ROUNDING * here[:, -1]
            size = np.abs(move / (1 + np.abs(here[:, :-1]))).max(axis=1) * ~exact
            points[unsettled, :-1] += move * (~exact / np.maximum(1, size / _LONGEST))[:, None]
            if not len(unsettled := unsettled[size > 1e-8]):
                return points[:, :-1], rates
        raise LostBranch

    def solved(self, guesses: Floats) -> tuple[Floats, Floats]:
        """As `settled`, in pieces that bound the memory."""
        count = min(guesses.size * guesses.shape[1] // _NUMBERS_AT_ONCE + 1, len(guesses))
        pieces = np.array_split(np.arange(len(guesses)), max(count, 1))
        logits, rates = zip(*(self.of_rows(rows).settled(guesses[rows]) for rows in pieces), strict=True)
        return np.concatenate(logits), np.concatenate(rates)


def _played(logits: Floats, rates: Floats, place: Ints) -> LogitPlay:
    log_play = log_softmax(logits, axis=1)
    return LogitPlay(log_play[place], (rates - (np.exp(log_play) * rates).sum(axis=1, keepdims=True))[place])


class LogitBranch:
    """Of one population, or of two roles that play each other. It is followed as far as it is asked for."""

    def __init__(self, roles: Sequence[Payoffs]) -> None:
        self._roles, self._span = roles, max(float(np.ptp(role.table)) for role in roles)
        size, first = sum(len(role.table) for role in roles), len(roles[0].table)
        self._parts = [slice(0, first), slice(first, size)][: len(roles)]
        self._equations = _Equations([_Role(role, self._span) for role in roles], self._parts)
        origin = np.zeros(size + 1)
        tangent = np.append(-self._equations.jacobian(origin)[:, -1], 1)
        self._nodes = [_Node(origin, tangent, 1.0, _LONGEST, 0.0)]
        self._table = np.empty((0, size + 2))

    def at(self, precision: Floats) -> list[LogitPlay]:
        """Each role's play at the first point with each λ, which is 0 or more."""
        wanted, place = np.unique(precision * self._span, return_inverse=True)
        logits, rates = self._solved(wanted)
        return [_played(logits[:, part], self._span * rates[:, part], place) for part in self._parts]

    @staticmethod
    def at_once(branches: Sequence[LogitBranch], role: int, game: Ints, precision: Floats) -> LogitPlay:
        """As `at`, for one role of matrix games of one shape, with a game for each λ."""
        pairs, place = np.unique(game + 1j * precision, return_inverse=True)
        game, spans = pairs.real.astype(np.int64), np.array([branch._span for branch in branches])
        wanted, starts = pairs.imag * spans[game], np.searchsorted(game, np.arange(len(branches) + 1)).tolist()
        guesses = [branch._guesses(wanted[a:b]) for branch, a, b in zip(branches, starts, starts[1:], strict=False)]
        tables = [
            np.array([kind.matrix for kind in kinds]) for kinds in zip(*(b._roles for b in branches), strict=True)
        ]
        roles = [_Matrices((table - table[:, :1, :1]) / spans[:, None, None], game) for table in tables]
        logits, rates = _Equations(roles, parts := branches[0]._parts).solved(np.concatenate(guesses))
        return _played(logits[:, parts[role]], spans[game, None] * rates[:, parts[role]], place)

    def end(self) -> list[Floats]:
        """Each role's play in the Nash equilibrium that the branch approaches."""
        logits = self._last()
        plays = [softmax(logits[part]) for part in self._parts]
        return [kept / kept.sum() for kept in (play * (play > 1e-12) for play in plays)]

    def _last(self) -> Floats:
        # In a degenerate game, rounding may hide the last stretch.
        node = self._followed(END / 1000)[-1]
        with suppress(LostBranch):
            for _ in range(MOST_STEPS // 10):
                if (node := self._next(node)).reached >= END:
                    break
        return node.point

    def _solved(self, wanted: Floats) -> tuple[Floats, Floats]:
        """The logits at each λ, and their derivatives in it."""
        return self._equations.solved(self._guesses(wanted))

    def _guesses(self, wanted: Floats) -> Floats:
        """Points between the nodes on either side of each λ, which are in rising order."""
        nodes, table = self._followed(wanted[-1] if len(wanted) else 0), self._table
        if len(table) < len(nodes):
            table = self._table = np.array([[*node.point, node.reached] for node in nodes])
        after = np.maximum(table[:, -1].searchsorted(wanted), 1)
        start, end = table[after - 1, :-1], table[after, :-1]
        guesses = start + (wanted[:, None] - start[:, -1:]) / (end[:, -1:] - start[:, -1:]) * (end - start)
        guesses[:, -1] = wanted
        return np.asarray(guesses)

    def _followed(self, precision: float) -> list[_Node]:
        nodes = self._nodes
        if len(nodes) == 1 or nodes[-1].reached < precision:
            nodes = nodes.copy()  # Threads that extend it at once find the same nodes.
            while len(nodes) == 1 or nodes[-1].reached < precision:
                if len(nodes) > MOST_STEPS:
                    raise LostBranch
                nodes.append(self._next(nodes[-1]))
            self._nodes = nodes
        return nodes

    def _next(self, node: _Node) -> _Node:
        """The step is halved until it is safe. If none is, there is a fork or a turn, and the shortest passes it."""
        scale = 1 + np.abs(node.point)
        heading = node.tangent / scale / np.linalg.norm(node.tangent / scale)
        falling = node.step / 2.0 ** np.arange(np.log2(node.step / _SHORTEST))
        rising = _SHORTEST * 2.0 ** np.arange(np.log2(_LONGEST / _SHORTEST))
        for attempt, step in enumerate([*falling, *rising]):
            found = self._corrected(node.point + step * scale * heading / np.abs(heading).max(), heading, scale, step)
            if found is None:
                continue
            point, tangent, orientation = found
            smooth = tangent @ heading > _LEAST_COSINE * np.linalg.norm(tangent)
            turns = tangent[-1] < 0 < heading[-1] and point[-1] * (1 + step) > node.reached
            if attempt >= len(falling) or (smooth and not turns and orientation == node.orientation):
                following = min(_LONGEST, step * (1 if attempt else 2))
                return _Node(point, tangent * scale, orientation, following, max(node.reached, point[-1]))
        raise LostBranch

    def _corrected(
        self, point: Floats, heading: Floats, scale: Floats, step: float
    ) -> tuple[Floats, Floats, float] | None:
        """The branch's point square to the heading from this one, with its tangent and orientation, if it is near."""
        allowed = step / 4
        while True:
            bordered = np.vstack([self._equations.jacobian(point) * scale, heading])
            residual = self._equations.residual(point)
            if not (orientation := np.linalg.slogdet(bordered).sign):
                return None
            sides = np.column_stack([np.append(-residual, 0), np.arange(len(point)) == len(point) - 1])
            move, tangent = np.linalg.solve(bordered, sides).T
            if np.abs(residual).max() <= _ROUNDING * point[-1]:
                return point, tangent, orientation
            if not (size := np.abs(move).max()) <= allowed:
                return None
            point, allowed = point + move * scale, size / 2
            if size < 1e-4 * step:
                return point, tangent, orientation


class SampledBranch(LogitBranch):
    """For payoffs from a sample, which are too rough for Newton's method.

    The logit dynamic settles at each λ of a rising series, and a smooth curve joins those points.
    """

    def _solved(self, wanted: Floats) -> tuple[Floats, Floats]:
        # Past the last point, logits grow in proportion to λ.
        within = np.minimum(wanted, self._curve.x[-1])
        rates = np.where((within < wanted)[:, None], self._last() / self._curve.x[-1], self._curve(within, 1))
        return self._curve(within) + (wanted - within)[:, None] * rates, rates

    def _last(self) -> Floats:
        return np.asarray(self._curve(self._curve.x[-1]))

    @cached_property
    def _curve(self) -> Any:
        from scipy.interpolate import PchipInterpolator

        (role,), precisions = self._roles, np.append(0, np.geomspace(0.5, 1000, 160))
        play, points = softmax(np.zeros(len(role.table))), []
        for precision in precisions:
            for _ in range(50):
                recent = []
                for _ in range(20):
                    recent.append(role.expected(play) / self._span)
                    play = 0.9 * play + 0.1 * softmax(precision * recent[-1])
                payoffs = np.mean(recent, axis=0)
                if np.abs(softmax(precision * payoffs) - play).sum() < 0.002 + 0.0005 * precision:
                    break
            else:
                raise LostBranch
            points.append(precision * (payoffs - payoffs @ play))
        return PchipInterpolator(precisions, points)


def branch_of(roles: Sequence[Payoffs]) -> LogitBranch:
    return (LogitBranch if all(role.exact for role in roles) else SampledBranch)(roles)
