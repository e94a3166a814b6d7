"""Games by brute force: every profile of the others' actions, and every vertex of every polytope."""

import itertools
import statistics
import tomllib
from functools import cached_property
from math import exp, factorial, log, sqrt
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull
from scipy.stats import qmc

PAPERS = Path(__file__).parents[2] / "src" / "rulelearning" / "data" / "builtin"
TIE = 1e-9


def paper_games():
    return tomllib.loads((PAPERS / "games.toml").read_text())


def sides(table, rescale=True):
    """A game's sides by role. A symmetric game has one, under None."""
    if "payoff" in table or "closest_to" in table:
        return {None: Formula(table, rescale)}
    if "roles" not in table:
        return {None: (OrderStatistic if "statistic" in table else Symmetric)(table, rescale)}
    roles = {name: Role(role, rescale) for name, role in table["roles"].items()}
    first, second = roles.values()
    first.other, second.other = second, first
    return roles


def vertices(a, b):
    """The vertices of {x: a x <= b}."""
    found = []
    for rows in map(list, itertools.combinations(range(len(a)), a.shape[1])):
        if np.linalg.matrix_rank(a[rows], tol=TIE) == a.shape[1]:
            x = np.linalg.solve(a[rows], b[rows])
            if (a @ x <= b + TIE).all() and not any(np.abs(x - y).max() < TIE for y in found):
                found.append(x)
    return found


def shares(flags):
    return flags / flags.sum()


class Side:
    """What one player can ask of a game. Beliefs q are over the actions of `other`."""

    def __init__(self, table, rescale):
        payoffs = self.possible(np.array(table["payoffs"], float))
        if rescale:
            payoffs = 100 * (payoffs - np.nanmin(payoffs)) / (np.nanmax(payoffs) - np.nanmin(payoffs))
        self.unanimous = payoffs
        self.table, self.U, self.J, self.other = table, payoffs, len(payoffs), self
        self.actions = [str(action) for action in table["actions"]]
        self.low, self.high = np.nanmin(payoffs), np.nanmax(payoffs)
        self.tie = TIE * (self.high - self.low)

    def possible(self, payoffs):
        return payoffs

    def payoff(self, q):
        return self.U @ q

    def against(self, choices, n_met):
        """Each action's payoff against the known choices of the `n_met` others."""
        return self.payoff(shares(np.bincount(choices, minlength=self.other.J))) if choices else None

    def best_reply(self, q):
        u = self.payoff(q)
        return shares(u >= u.max() - self.tie)

    @cached_property
    def replies(self):
        """replies[i, k]: action i is a best reply when all others play k."""
        return np.array([self.best_reply(pure) > 0 for pure in np.eye(self.other.J)]).T

    @cached_property
    def equilibrium(self):
        """This side of the equilibria, which is the other side's Nash prior."""
        if "nash" in self.table:
            return shares(np.array(self.table["nash"], float))
        return self.mean_equilibrium()

    @cached_property
    def nash_evidence(self):
        return self.other.equilibrium @ np.array([self.payoff(pure) for pure in np.eye(self.other.J)])

    def extreme_beliefs(self):
        """The vertices of the best-reply polytope, but for the origin, as distributions."""
        n = self.other.J
        positive = 1 + (self.U - self.low) / (self.high - self.low)
        found = vertices(np.vstack([-np.eye(n), positive]), np.r_[np.zeros(n), np.ones(self.J)])
        return [shares(np.where(x > TIE, x, 0)) for x in found if x.sum() > TIE]

    def is_best(self, play, q):
        return (self.best_reply(q)[play > 0] > 0).all()

    @cached_property
    def regions(self):
        """The share of the simplex on which each action is best. Equal rows divide theirs."""
        unit, n = self.U / (self.high - self.low), self.other.J - 1
        volumes = np.zeros(self.J)
        for j in range(self.J):
            # Coordinates are the belief without its last entry.
            lead = unit - unit[j]
            a = np.vstack([-np.eye(n), np.ones(n), lead[:, :-1] - lead[:, -1:]])
            corners = np.array(vertices(a, np.r_[np.zeros(n), 1, -lead[:, -1]]))
            if len(corners) > n and np.linalg.matrix_rank(corners - corners[0], tol=TIE) == n:
                volume = np.ptp(corners) if n == 1 else ConvexHull(corners).volume
                volumes[j] = volume * factorial(n) / (np.abs(lead).max(1) <= TIE).sum()
        return volumes


class Symmetric(Side):
    def mean_equilibrium(self):
        pure = np.diag(self.replies)
        if pure.any():
            return shares(pure)
        return np.mean([x for x in self.extreme_beliefs() if self.is_best(x, x)], axis=0)

    @cached_property
    def cooperative(self):
        if "cooperative" in self.table:
            return shares(np.isin(self.actions, self.table["cooperative"]))
        return shares(np.diag(self.unanimous) >= self.cooperative_payoff - self.tie)

    @cached_property
    def cooperative_payoff(self):
        if "cooperative" in self.table:
            return self.cooperative @ np.diag(self.unanimous)
        return np.diag(self.unanimous).max()


class Role(Side):
    """One of two populations."""

    def mean_equilibrium(self):
        pure = self.replies & self.other.replies.T
        if pure.any():
            return shares(pure.sum(1))
        pairs = itertools.product(self.other.extreme_beliefs(), self.extreme_beliefs())
        return np.mean([x for x, y in pairs if self.is_best(x, y) and self.other.is_best(y, x)], axis=0)

    @cached_property
    def cooperative_cells(self):
        own, other = (
            [action == side.table.get("cooperative", action) for action in side.actions] for side in (self, self.other)
        )
        total = np.where(np.outer(own, other), self.U + self.other.U.T, -np.inf)
        return shares(total >= total.max() - self.tie - self.other.tie)

    @cached_property
    def cooperative(self):
        return self.cooperative_cells.sum(1)

    @cached_property
    def cooperative_payoff(self):
        return (self.cooperative_cells * self.U).sum()


class OrderStatistic(Symmetric):
    """Columns are the group's minimum, median or maximum, oneself included. Actions are listed rising."""

    def __init__(self, table, rescale):
        self.players = table["players"]
        self.rank = {"minimum": 0, "median": self.players // 2, "maximum": -1}[table["statistic"]]
        actions = range(len(table["actions"]))
        profiles = self.list_profiles(actions)
        self.columns = np.array([self.statistics(others, len(actions)) for others in profiles])
        super().__init__(table, rescale)

    def list_profiles(self, actions):
        profiles = list(itertools.combinations_with_replacement(actions, self.players - 1))
        self.counts = np.array([np.bincount(others, minlength=len(actions)) for others in profiles])
        self.orders = np.array([factorial(sum(n)) / np.prod([float(factorial(k)) for k in n]) for n in self.counts])
        return profiles

    def statistics(self, others, n_actions):
        return [sorted([own, *others])[self.rank] for own in range(n_actions)]

    def possible(self, payoffs):
        occurs = np.zeros(payoffs.shape, bool)
        occurs[np.arange(len(payoffs)), self.columns] = True
        return np.where(occurs, payoffs, np.nan)

    def payoff(self, q):
        return (self.orders * (q**self.counts).prod(1)) @ self.U[np.arange(self.J), self.columns]

    def against(self, choices, n_met):
        if n_met > self.players - 1:
            # The group is not known, so it is drawn from those shown.
            return super().against(choices, n_met)
        if len(choices) < self.players - 1:
            return None
        return self.U[np.arange(self.J), self.statistics(choices, self.J)]

    def mean_equilibrium(self):
        assert np.diag(self.replies).any(), "State `nash` for an order-statistic game with no pure equilibrium."
        return shares(np.diag(self.replies))

    @cached_property
    def regions(self):
        """The borders are curved, so this is a quadrature, good to about 1e-3."""
        cuts = np.sort(qmc.Sobol(self.J - 1, seed=0).random(2**14), axis=1)
        return np.mean([self.best_reply(q) for q in np.diff(cuts, prepend=0, append=1)], axis=0)


def paid(table, own, others):
    """One player's payoff in a game with a formula, which Python itself computes here. Actions are values."""
    group = [own, *others]
    names = {"own": own, "n": len(group), "total": sum(group), "others": sum(others), "mean": sum(group) / len(group)}
    names |= {"minimum": min(group), "median": statistics.median(group), "maximum": max(group)}
    value = eval(table.get("payoff") or table["closest_to"], {"sqrt": sqrt, "exp": exp, "log": log}, names)
    if "payoff" in table:
        return value
    distances = [abs(action - value) for action in group]
    winners = [distance <= min(distances) + TIE for distance in distances]
    return table["prize"] * winners[0] / sum(winners)


class Formula(OrderStatistic):
    """A column for every profile of the others' actions."""

    def __init__(self, table, rescale):
        self.players, values = table["players"], table["actions"]
        self.profiles = self.list_profiles(range(len(values)))
        self.columns = np.arange(len(self.profiles))[:, None]
        payoffs = [[paid(table, own, [values[k] for k in others]) for others in self.profiles] for own in values]
        Side.__init__(self, table | {"payoffs": payoffs}, rescale)
        self.unanimous = self.U[:, self.counts.max(1) == self.players - 1]

    def statistics(self, others, n_actions):
        return self.profiles.index(tuple(sorted(others)))

    def possible(self, payoffs):
        return payoffs
