import numpy as np
import pytest
from numpy.testing import assert_allclose

from rulelearning.core.errors import DataError
from rulelearning.games.game import Game
from rulelearning.games.rescaling import rescaled_sides

DILEMMA = np.array([[3, 0], [5, 1]])


def sides(*tables, **more):
    return [Game(table, name=f"g{i}", **more).side() for i, table in enumerate(tables)]


@pytest.mark.parametrize("other", [DILEMMA * 4, DILEMMA + 50, DILEMMA * 0.1 - 7])
@pytest.mark.parametrize("more", [{}, {"players": 3, "statistic": "median"}])
def test_games_that_differ_only_in_stakes_ask(other, more):
    both = sides(DILEMMA, np.eye(2), other, **more)
    with pytest.raises(DataError, match=r"g0 and g2 .*--rescale game.*--rescale experiment.*--no-rescale"):
        rescaled_sides(both, None)
    for stated in ("game", True):
        first, _, second = rescaled_sides(both, stated)
        assert_allclose([first.matrix, second.matrix], [DILEMMA * 20] * 2)
    assert rescaled_sides(both, False) == tuple(both)


def test_other_games_are_rescaled_each_on_its_own():
    given = [*sides(DILEMMA, DILEMMA, -DILEMMA), Game(2 * DILEMMA, players=3, statistic="median").side()]
    assert rescaled_sides(given, None) == tuple(side.rescaled() for side in given)


def test_one_map_keeps_the_stakes_of_games_and_of_roles():
    game = Game(roles={"a": {"payoffs": DILEMMA}, "b": {"payoffs": DILEMMA * 4}}, name="two")
    a, alone, b = rescaled_sides([game.sides[0], *sides(DILEMMA - 5), game.sides[1]], "experiment")
    assert_allclose([a.matrix, alone.matrix, b.matrix], [4 * DILEMMA + 20, 4 * DILEMMA, 16 * DILEMMA + 20])
    assert (a.other, b.other, alone.other) == (b, a, alone)


def test_one_role_s_stakes_are_a_difference_whichever_role_is_listed_first():
    low = Game(roles={"a": {"payoffs": DILEMMA}, "b": {"payoffs": np.eye(2)}}, name="low")
    high = Game(roles={"b": {"payoffs": 3 * np.eye(2)}, "a": {"payoffs": DILEMMA}}, name="high")
    with pytest.raises(DataError, match="low and high"):
        rescaled_sides([*low.sides, *high.sides], None)


def test_a_chance_double_among_random_games_is_no_treatment_but_doubling_them_all_is():
    tables = np.random.default_rng(0).integers(0, 10, (300, 3, 3))
    assert len(rescaled_sides(sides(*tables, tables[0] + 1), None)) == 301
    with pytest.raises(DataError, match="g0 and g300"):
        rescaled_sides(sides(*tables, *2 * tables), None)


def test_an_unknown_scale_is_refused():
    with pytest.raises(DataError, match="rescale is 'role'"):
        rescaled_sides(sides(DILEMMA), "role")
