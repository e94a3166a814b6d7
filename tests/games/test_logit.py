import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax

from rulelearning.games.game import Game

GOLDEN = json.loads((Path(__file__).parents[1] / "data" / "golden_games.json").read_text())
RANDOM = np.random.default_rng(0).random((2, 6, 4))
GAMES = {
    "one population": lambda: Game(RANDOM[0, :4]),
    "two roles": lambda: Game(roles={"b": {"payoffs": RANDOM[0]}, "a": {"payoffs": 3 * RANDOM[1].T}}),
    "sum": lambda: Game(actions=range(8), players=3, payoff="own * max(12 - total, 0) / 30"),
    "minimum": lambda: Game(actions=range(5), players=4, payoff="(2 * minimum - own) / 8"),
    "contest": lambda: Game(actions=range(9), players=3, closest_to="2/3 * mean", prize=1),
}


def play(side, precision):
    return np.exp(side.logit_equilibrium(precision).log_play)


def test_golden_values():
    side = Game([[20, 0, 60], [0, 60, 0], [10, 25, 25]]).side().rescaled()
    golden = GOLDEN["game 16, rescaled"]["qre"]
    assert_allclose(play(side, list(map(float, golden))), list(golden.values()), rtol=1e-10)
    assert_allclose(play(side, 0), [1 / 3] * 3)


@pytest.mark.parametrize("name", GAMES)
def test_play_is_a_logit_reply_to_itself_and_has_its_derivative(name):
    precision = np.array([[0.3, 300.0], [7.0, 0.3], [2.0, 25.0]])
    for side in GAMES[name]().sides:
        replies = softmax(precision[..., None] * side.payoffs(play(side.other, precision)), axis=-1)
        assert_allclose(play(side, precision), replies, atol=1e-10)
        up, down = (side.logit_equilibrium(precision + step).log_play for step in (1e-5, -1e-5))
        assert_allclose(side.logit_equilibrium(precision).derivative, (up - down) / 2e-5, atol=1e-6)
        assert_allclose(play(pickle.loads(pickle.dumps(side)), 900), play(side, 900))


def test_a_branch_that_bends_back_gives_its_first_point():
    # With two actions λ is a function of x, the second's share. Here it rises, falls and rises again.
    side = Game(actions=[0, 1], players=12, payoff="own * (1 + 12 * (others >= 10))").side()

    def precision(x):
        return logit(x) / (side.payoffs(np.stack([1 - x, x], axis=-1)) @ [-1, 1])

    x = np.linspace(0.5, 0.9999, 200_001)
    turn = np.flatnonzero(np.diff(precision(x)) < 0)[0]
    top = precision(x[turn])
    for wanted in top * np.array([0.5, 0.95, 1 - 1e-6, 1 + 1e-6, 1.5]):
        after = np.argmax(precision(x) >= wanted)
        first = brentq(lambda x, wanted=wanted: precision(np.array(x)) - wanted, x[after - 1], x[after])
        assert (first > x[turn]) == (wanted > top)
        assert_allclose(play(side, wanted)[1], first, atol=1e-7)


def test_at_a_fork_the_branch_keeps_the_symmetry_and_near_one_it_does_not_jump():
    assert_allclose(play(Game(np.eye(2)).side(), [1, 2, 3, 1000]), 0.5)
    him, her = Game(roles={"a": {"payoffs": np.diag([2, 1])}, "b": {"payoffs": np.diag([1, 2])}}).sides
    assert_allclose([play(him, 1e3), play(her, 1e3)[::-1]], [[2 / 3, 1 / 3]] * 2, atol=1e-3)
    tilted = brentq(lambda x: expit(5 * (2.000001 * x - 1)) - x, 0.6, 1)
    assert_allclose(play(Game(np.diag([1.000001, 1])).side(), 5)[0], tilted)


@pytest.mark.parametrize("seed", range(20))
def test_degenerate_games_end_in_an_equilibrium(seed):
    tables = np.random.default_rng(seed).integers(0, 3, (2, 4, 4))
    game = Game(tables[0]) if seed % 2 else Game(roles={"a": {"payoffs": tables[0]}, "b": {"payoffs": tables[1]}})
    for side in game.sides:
        payoffs = side.payoffs(play(side.other, 1000))
        # A logit reply forgoes at most ln(actions) / λ.
        assert payoffs.max() - play(side, 1000) @ payoffs < np.log(4) / 1000


def test_a_sampled_contest_is_near_the_exact_one(monkeypatch):
    arguments = {"actions": range(11), "players": 5, "closest_to": "2/3 * mean", "prize": 1}
    exact = play(Game(**arguments).side(), [1, 5, 10, 100, 5000])
    monkeypatch.setattr("rulelearning.games.payoffs.contest.MOST_PROFILES", 0)
    assert_allclose(play(Game(**arguments).side(), [1, 5, 10, 100, 5000]), exact, atol=0.02)
