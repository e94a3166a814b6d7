import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rulelearning as rl
from rulelearning.games.game import Game


@pytest.mark.parametrize(
    ("payoffs", "prior"),
    [
        ([[20, 0, 60], [0, 60, 0], [10, 25, 25]], [0.5, 0.5, 0]),
        ([[30, 50, 100], [40, 45, 10], [35, 60, 0]], [0.6747, 0.2651, 0.0602]),
        ([[30, 100, 22], [35, 0, 45], [51, 50, 20]], [0.3656, 0.1335, 0.5009]),
        ([[1, 0], [1, 1]], [0.5, 0.5]),
        ([[0.1 + 0.2, 0], [0.3, 1]], [0.5, 0.5]),
        ([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], [1 / 3] * 3),
    ],
)
def test_known_priors(payoffs, prior):
    assert_allclose(Game(payoffs).nash, prior, atol=5e-5)


def test_a_continuum_counts_by_its_ends():
    # Two hawk-dove games played at once: hawk has probability 1/4 in one and 1/2 in the other.
    first, second = np.array([[0, 1], [3, 0]]), np.array([[0, 1], [1, 0]])
    side = Game(np.kron(first, np.ones((2, 2))) + np.kron(np.ones((2, 2)), second)).side()
    assert sorted(side.equilibria.round(12).tolist()) == [[0, 0.25, 0.5, 0.25], [0.25, 0, 0.25, 0.5]]


def solved(rows):
    """Gauss-Jordan elimination in fractions; None for a singular system."""
    rows = [[Fraction(x) for x in row] for row in rows]
    for i in range(len(rows)):
        pivot = next((k for k in range(i, len(rows)) if rows[k][i]), None)
        if pivot is None:
            return None
        rows[i], rows[pivot] = rows[pivot], rows[i]
        lead = [x / rows[i][i] for x in rows[i]]
        rows = [
            lead if k == i else [x - row[i] * y for x, y in zip(row, lead, strict=True)] for k, row in enumerate(rows)
        ]
    return [row[-1] for row in rows]


def corners(payoffs):
    """Each vertex of {(q, v): q a distribution, Uq <= v}, with the best replies to it."""
    n = len(payoffs[0])
    constraints = [[*row, -1, 0] for row in payoffs] + [[*row, 0, 0] for row in np.eye(n, dtype=int).tolist()]
    found = {}
    for chosen in itertools.combinations(constraints, n):
        if point := solved([[1] * n + [0, 1], *chosen]):
            *q, value = point
            paid = [sum(u * x for u, x in zip(row, q, strict=True)) for row in payoffs]
            if min(q) >= 0 and max(paid) == value:
                found[tuple(q)] = {i for i, x in enumerate(paid) if x == value}
    return found


def support(q):
    return {i for i, x in enumerate(q) if x}


@pytest.mark.parametrize("seed", range(25))
def test_degenerate_symmetric_games_against_exact_arithmetic(seed):
    payoffs = np.random.default_rng(seed).integers(0, 3, (4, 4))
    np.fill_diagonal(payoffs, 0)
    np.fill_diagonal(payoffs, payoffs.max(axis=0) - 1)
    extreme = [q for q, best in corners(payoffs.tolist()).items() if support(q) <= best]
    assert all(len(support(q)) > 1 for q in extreme)
    assert_allclose(Game(payoffs / 7).nash, np.array(extreme, dtype=float).mean(axis=0), atol=1e-10)


def test_two_population_games_against_exact_arithmetic():
    rng, mixed = np.random.default_rng(0), 0
    while mixed < 15:
        a, b = rng.integers(0, 4, (3, 4)), rng.integers(0, 4, (4, 3))
        pure = np.argwhere((a == a.max(axis=0)) & (b == b.max(axis=0)).T)
        pairs = [(np.eye(3)[i], np.eye(4)[j]) for i, j in pure]
        if not pairs:
            mixed += 1
            both = itertools.product(corners(b.tolist()).items(), corners(a.tolist()).items())
            pairs = [(x, y) for (x, to_x), (y, to_y) in both if support(x) <= to_y and support(y) <= to_x]
        first, second = Game(roles={"a": {"payoffs": a}, "b": {"payoffs": b}}).sides
        assert_allclose(second.nash, np.array([x for x, _ in pairs], dtype=float).mean(axis=0), atol=1e-10)
        assert_allclose(first.nash, np.array([y for _, y in pairs], dtype=float).mean(axis=0), atol=1e-10)


def test_a_role_states_its_own_play():
    roles = {"a": {"payoffs": np.eye(2), "nash": [1, 0]}, "b": {"payoffs": np.eye(2), "nash": [0.2, 0.8]}}
    assert_allclose(Game(roles=roles).side("a").nash_payoffs, [0.2, 0.8])


def test_a_large_game_takes_its_prior_from_the_logit_branch_and_says_so():
    payoffs = np.random.default_rng(0).random((20, 20)) * (1 - np.eye(20))
    side = Game(payoffs).side().rescaled()
    assert side.nash @ side.nash_payoffs > side.nash_payoffs.max() - 1e-4
    assert 1 < np.count_nonzero(side.nash) < 20
    assert "end of the logit branch" in side.notes[0]
    assert not Game(payoffs, nash=side.nash).side().notes
    assert not Game(payoffs + np.eye(20)).side().notes
    assert Game(payoffs, nash=np.eye(20)[5]).rescaled().nash[5] == 1
    assert_allclose(Game(payoffs + np.eye(20)).nash, 1 / 20)


def test_a_fit_that_uses_such_a_prior_says_so():
    game = Game(np.random.default_rng(0).random((20, 20)) * (1 - np.eye(20)))
    data = rl.read(pd.DataFrame({"period": [1, 1, 2, 2], "subject": [1, 2] * 2, "action": [*"ABCA"]}), game)
    assert "logit branch" in str(rl.model("nash").fit(data, jobs=1))
    assert "logit branch" not in str(rl.model("cournot").fit(data, jobs=1))


def test_large_games_of_two_roles_have_one_equilibrium_from_either_side():
    n = np.arange(1.0, 15)
    hider, seeker = Game(roles={"h": {"payoffs": -np.diag(n)}, "s": {"payoffs": np.diag(n)}}).sides
    assert_allclose([seeker.nash, hider.nash], [1 / n / (1 / n).sum()] * 2, atol=1e-5)
    assert hider.notes == seeker.notes != ()


def test_many_players_with_two_actions_mix_exactly():
    entry = Game(actions=[0, 1], players=12, payoff="1 + own * 2 * (7 - total)").side()
    assert_allclose(entry.nash, [5 / 11, 6 / 11])
    # The volunteer's dilemma: nobody else volunteers with the chance cost / benefit.
    for payoff in ("10 * (total > 0) - 2 * own", "10 * maximum - 2 * own"):
        side = Game(actions=[0, 1], players=5, payoff=payoff).side()
        assert_allclose(side.nash[0], 0.2**0.25)
        assert_allclose(side.nash_payoffs, [8, 8])
        assert not side.notes


def test_many_players_with_more_actions_and_no_pure_equilibrium():
    side = Game(actions=range(6), players=3, payoff="9 * (own > others) - own").side()
    assert side.nash.max() < 0.9
    assert_allclose(side.nash_payoffs[side.nash > 1e-3], side.payoffs(side.nash).max(), atol=1e-4)


@pytest.mark.parametrize(
    ("payoffs", "shares"),
    [
        ([[20, 0, 60], [0, 60, 0], [10, 25, 25]], [5 / 8, 3 / 8, 0]),
        ([[60, 60, 30], [30, 70, 20], [70, 25, 35]], [5 / 9, 1 / 8, 23 / 72]),
        ([[1, 0, 0], [1, 0, 0], [0, 1, 1]], [1 / 8, 1 / 8, 3 / 4]),
        ([[1, 0], [1, 1]], [0, 1]),
        (np.eye(6), [1 / 6] * 6),
    ],
)
def test_exact_regions(payoffs, shares):
    assert_allclose(Game(payoffs).regions, shares, atol=1e-12)


@pytest.mark.parametrize("size", [5, 20])
def test_regions_against_random_beliefs(size):
    rng = np.random.default_rng(size)
    payoffs = rng.random((size, size))
    best = (rng.dirichlet(np.ones(size), 200_000) @ payoffs.T).argmax(axis=1)
    assert_allclose(Game(payoffs).regions, np.bincount(best, minlength=size) / len(best), atol=5e-3)
