"""Beauty contests: those who are closest to a target, which the group's actions set, share a prize."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rulelearning.core.arrays import Floats, Ints, frozen
from rulelearning.games.payoffs import order
from rulelearning.games.payoffs.protocol import Payoffs
from rulelearning.games.payoffs.sums import others_mean

MOST_PROFILES = 200_000
"""Expected payoffs are exact where the others' choices, in any order, have no more combinations than this."""
MOST_ENUMERATED = 64
"""Players; the number of orders of more could overflow."""
SAMPLE_BITS = 12
_MOST_COMPARISONS = 50_000_000
_ROWS_AT_ONCE = 2**12


@dataclass(frozen=True, eq=False)
class Contest(Payoffs):
    """The table's columns are the payoffs of losing and of winning alone. The actions are evenly spaced."""

    formula: str = ""
    targets: tuple[int, ...] = field(default=(), repr=False)
    """In the units of `quarter_steps`, by the sum of all players' places or else by twice the statistic's."""

    @property
    def signature(self) -> str:
        return f"{super().signature} closest to {hashlib.sha256(repr(self.targets).encode()).hexdigest()}"

    @property
    def summary(self) -> str:
        return f"of whom the closest to {self.formula} share {self._prize:g}"

    @cached_property
    def matrix(self) -> Floats:
        return frozen(self.actual((self.players - 1) * np.eye(len(self.table), dtype=np.int64)).T.copy())

    @property
    def exact(self) -> bool:
        return self.players <= MOST_ENUMERATED and _n_profiles(len(self.table) + 1, self.players - 1) <= MOST_PROFILES

    @property
    def work(self) -> int:
        if self.linear:
            return super().work
        if self.exact:
            return 25 * _n_profiles(len(self.table), self.players - 1)
        return (2 * self.players + (0 if len(self._spans) else 100)) << SAMPLE_BITS

    def actual(self, counts: Ints) -> Floats:
        places = np.broadcast_to(np.arange(len(self.table)), counts.shape)
        others = np.repeat(places.ravel(), counts.ravel()).reshape(-1, self.players - 1)
        return self.table[:, 0] + self._prize * _wins(self._rules, others, len(self.table)).reshape(counts.shape)

    def _expected(self, q: Floats) -> Floats:
        return self.table[:, 0] + self._prize * self._chances(q, None)

    def _derivative(self, q: Floats, dq: Floats) -> Floats:
        return self._prize * self._chances(*np.broadcast_arrays(q, dq))

    def _chances(self, q: Floats, dq: Floats | None) -> Floats:
        """Each action's expected share of the prize or, given `dq`, its derivative."""
        from rulelearning.games.payoffs import contest_kernels as kernels

        beliefs = np.array(q, order="C").reshape(-1, len(self.table))
        changes = beliefs[:0] if dq is None else np.array(dq, order="C").reshape(beliefs.shape)
        chances = np.zeros(beliefs.shape)
        if self.exact:
            kernels.enumerated(self._enumeration, beliefs, changes, chances)
        else:
            kernels.sampled(
                self._rules, self._spans, _sample(self.players - 1, kernels.QUANTILES), beliefs, changes, chances
            )
        return chances.reshape(q.shape)

    @property
    def _prize(self) -> float:
        return float(self.table[0, 1] - self.table[0, 0])

    @cached_property
    def _rules(self) -> tuple[Any, ...]:
        targets = np.array(self.targets, dtype=np.int64)
        steps = np.diff(targets)
        ranks = order.ranks(str(self.statistic), self.players) if self.statistic in order.STATISTICS else (0, 0)
        return targets, *ranks, bool((steps >= 0).all() or (steps <= 0).all())

    @cached_property
    def _spans(self) -> Ints:
        """[the others' sum, one's rival]: the first and last own actions that the rival does not beat.

        They are doubled, moved out by 1 unless they tie, and kept in 16 bits each. The table is empty where it is
        too large, where the target is no function of the sum, or where such actions do not lie together.
        """
        size, none = len(self.table), np.empty((0, 0), np.int32)
        if self.statistic in order.STATISTICS or self.players * size**3 > _MOST_COMPARISONS:
            return none
        own = np.arange(size, dtype=np.int16)
        target = sliding_window_view(np.array(self.targets, np.int16), size)[:, None]
        lead = np.abs(4 * own[:, None] - target) - np.abs(4 * own - target)
        first, last = (lead >= 0).argmax(axis=2), size - 1 - (lead[..., ::-1] >= 0).argmax(axis=2)
        ends = np.stack([first, last], axis=2)
        if ((lead <= 0) & (own > first[..., None]) & (own < last[..., None])).any():
            return none
        outright = np.take_along_axis(lead, ends, axis=2) > 0
        return np.asarray((2 * ends + outright * np.array([-1, 1])) @ [1 << 16, 1], np.int32)

    @property
    def _enumeration(self) -> tuple[Any, ...]:
        return _enumeration(self.targets, self._rules[1:], self.players - 1, len(self.table))

    def shown(self, own: Floats, others: Floats) -> Floats:
        if self.statistic in order.STATISTICS:
            return order.group_statistic(str(self.statistic), own, others)
        return others_mean(others)

    def to_dict(self) -> dict[str, Any]:
        return {"players": self.players, "closest_to": self.formula, "prize": self._prize}


def quarter_steps(places: Floats, n_actions: int) -> tuple[int, ...]:
    """Targets, given as places among the actions, as whole numbers that decide the same winners.

    Two actions tie only for a target on a half step. Each stretch between two of those is one odd number.
    """
    halves = 2 * np.clip(places, -1, n_actions)
    on_half = np.abs(halves - halves.round()) < 1e-9
    return tuple(np.where(on_half, 2 * halves.round(), 2 * np.floor(halves) + 1).astype(int).tolist())


def _n_profiles(n_actions: int, others: int) -> int:
    return comb(n_actions + others - 1, others)


def _wins(rules: tuple[Any, ...], profiles: Ints, n_actions: int) -> Floats:
    from rulelearning.games.payoffs import contest_kernels as kernels

    shares = np.zeros((len(profiles), n_actions))
    kernels.against_profiles(rules, np.ascontiguousarray(profiles, dtype=np.int64), shares)
    return shares


@lru_cache(maxsize=8)  # Kept apart from the game, which is pickled for every worker.
def _enumeration(targets: tuple[int, ...], rest: tuple[Any, ...], others: int, n_actions: int) -> tuple[Any, ...]:
    """The shares of the prize against every sorted profile, times its number of orders, as a sparse table.

    Winners are neighbours, so a row holds the differences from one action to the next. One action more stands
    for uniform play: a forecast is that and the few actions seen so far, and so needs few of the rows.
    """
    from scipy.sparse import csr_array, vstack
    from scipy.special import factorial

    # A profile's row is its number in the combinatorial number system, which puts uniform play last.
    digits = np.array([[_n_profiles(action, i + 1) for action in range(n_actions + 1)] for i in range(others)])

    def rows(profiles: Ints) -> Ints:
        return np.asarray(digits[np.arange(others), profiles].sum(axis=-1))

    listed = chain.from_iterable(combinations_with_replacement(range(n_actions + 1), others))
    profiles = np.fromiter(listed, np.int16).reshape(-1, others)
    profiles = profiles[np.argsort(rows(profiles))]
    n_uniform = (profiles == n_actions).sum(axis=1)

    rules, pure = (np.array(targets, dtype=np.int64), *rest), profiles[n_uniform == 0]
    pieces = np.array_split(pure, len(pure) // _ROWS_AT_ONCE + 1)
    table = vstack([_differences(_wins(rules, piece, n_actions)) for piece in pieces], format="csr")
    for count in range(1, others + 1):
        drawn = np.repeat(profiles[n_uniform == count][:, None], n_actions, axis=1)
        drawn[..., -1] = np.arange(n_actions)
        sources = rows(np.sort(drawn)).ravel()
        cells = np.full(len(sources), 1 / n_actions), sources, np.arange(0, len(sources) + 1, n_actions)
        table = vstack([table, csr_array(cells, shape=(len(drawn), table.shape[0])) @ table], format="csr")

    run, orders = np.ones(len(profiles)), np.full(len(profiles), factorial(others))
    for same in (profiles[:, 1:] == profiles[:, :-1]).T:
        run = run * same + 1
        orders /= run
    values = table.data * np.repeat(orders, np.diff(table.indptr))
    return digits, table.indptr.astype(np.uint32), table.indices.astype(np.uint8), values


def _differences(shares: Floats) -> Any:
    from scipy.sparse import csr_array

    steps = np.diff(shares, prepend=0).ravel()
    cells = np.flatnonzero(steps != 0)
    return csr_array((steps[cells], np.divmod(cells, shares.shape[1])), shape=shares.shape)


@lru_cache(maxsize=8)
def _sample(others: int, steps: int) -> tuple[Ints, Ints]:
    """A fixed Sobol sample of the others' sorted quantiles, in whole steps; and the swaps for a derivative.

    The middle one is drawn first, then the middle of each half, since early coordinates are the most even.
    """
    from scipy.special import betaincinv
    from scipy.stats import qmc

    points = qmc.Sobol(others + 2, seed=np.random.default_rng(0)).random_base2(SAMPLE_BITS)
    quantiles = np.zeros((others + 2, len(points)))
    quantiles[-1] = 1
    spans = [(0, others + 1)]
    for point, (low, high) in zip(points.T[2:], spans, strict=True):
        middle = (low + high) // 2
        share = betaincinv(middle - low, high - middle, point)
        quantiles[middle] = quantiles[low] + share * (quantiles[high] - quantiles[low])
        spans += [(a, b) for a, b in ((low, middle), (middle, high)) if b - a > 1]
    swaps = points[: len(points) // 4, 1::-1] * [others, steps]
    return (quantiles[1:-1] * steps).clip(0, steps - 1).astype(np.uint16, "C"), swaps.astype(np.uint16, "C")
