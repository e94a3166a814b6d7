import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rulelearning.core.errors import DataError
from rulelearning.games.game import Game

GAME_16 = [[20, 0, 60], [0, 60, 0], [10, 25, 25]]
HIDE_AND_SEEK = {
    "hider": {"actions": [3, 4, 8], "payoffs": [[0, 3, 3], [4, 0, 4], [8, 8, 0]]},
    "seeker": {"actions": [3, 4, 8], "payoffs": [[3, 0, 0], [0, 4, 0], [0, 0, 8]]},
}


def test_best_reply_shares_ties_and_keeps_leading_axes():
    replies = Game(GAME_16).best_reply([[[1, 0, 0], [0.75, 0.25, 0], [0, 1, 0]]])
    assert_allclose(replies, [[[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0]]])


def test_ties_are_relative_to_the_range():
    assert_allclose(Game([[0.1 + 0.2, 0], [0.3, 1]]).best_reply([1, 0]), [0.5, 0.5])
    assert_allclose(Game([[4e-12, 0], [3e-12, 1e-11]]).best_reply([1, 0]), [1, 0])


def test_each_role_is_rescaled_on_its_own():
    game = Game(roles={"a": {"payoffs": [[1, 2, 3], [5, 1, 1]]}, "b": {"payoffs": [[0, 9], [10, 0], [-10, 0]]}})
    a, b = (side.rescaled() for side in game.sides)
    assert_allclose(a.matrix, [[0, 25, 50], [100, 0, 0]])
    assert_allclose(b.matrix, [[50, 95], [100, 50], [0, 50]])
    assert a.other is b
    assert a.rescaled() is a
    assert a.equilibria is game.sides[0].equilibria


def test_cooperative_action():
    side = Game([[5, 0, 99], [0, 5, 0], [9, 9, 1]]).side()
    assert_allclose(side.cooperative, [0.5, 0.5, 0])
    assert side.cooperative_payoff == 5
    roles = {"a": {"payoffs": [[3, 0], [9, 1]]}, "b": {"payoffs": [[3, 2], [0, 1]]}}
    a, b = Game(roles=roles).sides
    assert (a.cooperative.tolist(), a.cooperative_payoff) == ([0, 1], 9)
    assert (b.cooperative.tolist(), b.cooperative_payoff) == ([1, 0], 2)
    a, _ = Game(roles={role: table | {"cooperative": "A"} for role, table in roles.items()}).sides
    assert (a.cooperative.tolist(), a.cooperative_payoff) == ([1, 0], 3)


def test_sides_survive_pickling_and_cannot_be_changed():
    hider, seeker = pickle.loads(pickle.dumps(Game(roles=HIDE_AND_SEEK).rescaled())).sides
    assert hider.other is seeker
    assert len({hider, seeker, hider.rescaled()}) == 2
    with pytest.raises(ValueError, match="read-only"):
        Game(GAME_16).payoffs[0, 0] = 1


@pytest.mark.parametrize(
    ("statistic", "players"), [("minimum", 2), ("minimum", 4), ("median", 3), ("median", 5), ("maximum", 3)]
)
def test_order_statistics_against_enumeration(statistic, players):
    rng = np.random.default_rng(players)
    table, q = rng.random((3, 3)), rng.dirichlet(np.ones(3))
    outcome = {"minimum": min, "median": lambda x: sorted(x)[len(x) // 2], "maximum": max}[statistic]
    side = Game(table, players=players, statistic=statistic).side()
    expected = np.zeros(3)
    for others in itertools.product(range(3), repeat=players - 1):
        paid = np.array([table[own, outcome([own, *others])] for own in range(3)])
        assert_allclose(side.payoffs_against(np.bincount(others, minlength=3)), paid, atol=1e-14)
        expected += q[list(others)].prod() * paid
    assert_allclose(side.payoffs(q), expected, atol=1e-14)
    assert_allclose(side.payoffs_against(np.array([7, 7, 7])), side.payoffs(np.ones(3) / 3))
    dq = rng.normal(size=(2, 3))
    numerical = (side.payoffs(q + 1e-6 * dq) - side.payoffs(q - 1e-6 * dq)) / 2e-6
    assert_allclose(side.payoffs_derivative(q, dq), numerical, atol=1e-8)
    assert side.linear == (players == 2)


def test_weak_link_ignores_impossible_cells_and_the_order_of_its_rows():
    side = Game([[80, 60], ["-", 70]], [2, 1], players=4, statistic="minimum").side()
    assert (side.actions, side.low, side.high) == (("1", "2"), 60, 80)
    assert_allclose(side.nash_payoffs, [70, 70])
    assert_allclose(side.payoffs(side.nash), [70, 62.5])
    assert_allclose(side.regions, [0.5 ** (1 / 3), 1 - 0.5 ** (1 / 3)], atol=2e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"payoffs": [[1, 2], [3]]}, "row 2 has 1 payoffs"),
        ({"payoffs": [[1, 2, 3], [3, 4, 5]]}, "square"),
        ({"payoffs": [[1, 1], [1, 1]]}, "every payoff is 1"),
        ({"payoffs": [[0.3, 0.1 + 0.2], [0.3, 0.3]]}, "every payoff is 0.3"),
        ({"payoffs": [[1, "x"], [3, 4]]}, "row A, column 2: the payoff 'x'"),
        ({"payoffs": [[1, 2], [np.inf, 4]]}, "row B, column 1"),
        ({"payoffs": [[True, False], [0, 1]]}, "True"),
        ({"payoffs": 3}, "two or more actions"),
        ({"payoffs": np.eye(257)}, "limit is 256"),
        ({"payoffs": np.eye(2), "actions": [1, 1.0]}, "listed twice"),
        ({"payoffs": np.eye(2), "actions": "AB"}, "a name for each row"),
        ({"payoffs": np.eye(2), "nash": [0.5, 0.6]}, "sum to 1"),
        ({"payoffs": np.eye(2), "players": 4}, "no statistic"),
        ({"payoffs": np.eye(2), "players": 4, "statistic": "minimun"}, 'mean "minimum"'),
        ({"payoffs": np.eye(2), "players": 4, "statistic": "median"}, "odd number"),
        ({"payoffs": np.eye(2), "roles": HIDE_AND_SEEK}, "roles and also payoffs"),
        ({"roles": {"a": {"payoffs": np.eye(2)}, "b": {"payoffs": np.eye(3)}}}, "b has 3 actions"),
        ({"roles": {"a": {"payoffs": np.eye(2)}}}, "Give two"),
    ],
)
def test_bad_games(arguments, message):
    with pytest.raises(DataError, match=message):
        Game(**arguments)


def test_games_and_experiments_import_without_the_large_libraries():
    code = (
        "import sys, rulelearning.games.io.files, rulelearning.data.experiment;"
        "sys.exit(bool({'pandas', 'scipy', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_dataframe_of_payoffs_is_read_by_its_labels():
    frame = pd.DataFrame([[0, 3], [1, 5]], index=["C", "D"], columns=["D", "C"])
    assert Game(frame).to_dict() == {"actions": ["C", "D"], "payoffs": [[3, 0], [5, 1]]}
    assert Game(frame, ["D", "C"]).payoffs.tolist() == [[1, 5], [0, 3]]
    assert Game(pd.DataFrame([[3, 0], [5, 1]])).actions == ("A", "B")
    assert Game(pd.DataFrame([[3, 0], [5, 1]]), [1, 0]).payoffs.tolist() == [[3, 0], [5, 1]]


def test_a_role_s_dataframe_has_its_columns_matched_to_the_other_role():
    firm = pd.DataFrame([[2, -1], [0, 0]], index=["In", "Out"], columns=["Yield", "Fight"])
    rival = {"actions": ["Fight", "Yield"], "payoffs": [[-1, 4], [1, 3]]}
    side = Game(roles={"Firm": {"payoffs": firm}, "Rival": rival}).side("Firm")
    assert (side.actions, side.matrix.tolist()) == (("In", "Out"), [[-1, 2], [0, 0]])
