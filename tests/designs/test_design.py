import pickle
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import chisquare

from rulelearning.core.errors import DataError
from rulelearning.data.design import Design
from rulelearning.games.game import Game

GAMES = {
    "plain": [[1, 0], [0, 2]],
    "link": {"payoffs": [[7, 7], [6, 8]], "players": 3, "statistic": "minimum"},
    "duel": {"roles": {"x": {"payoffs": [[1, 0, 2], [0, 1, 0]]}, "y": {"payoffs": [[0, 1], [1, 0], [0, 2]]}}},
}


def layout(game="plain", seed=0, periods=20, subjects=12, **options):
    design = Design([[game]], GAMES, periods=periods, subjects=subjects, **options)
    return design.layout(np.random.default_rng(seed))


def by_round(data, name):
    return getattr(data, name).reshape(-1, data.n_subjects[0])


def of_partner(data, name):
    return np.take_along_axis(by_round(data, name), by_round(data, "partner"), axis=1)


def test_sessions_may_differ_in_size_runs_and_length():
    design = Design([["16", 13], ["I"]], periods=[[2, 1], 2], subjects=[2, 3])
    data = design.layout(np.random.default_rng(0))
    assert [data.sides[side].game for side in data.side] == ["16"] * 4 + ["13"] * 2 + ["I"] * 6
    assert list(data.subjects) == list("12123")
    assert list(data.runs) == list("11211")
    assert list(data.periods) == list("12112")
    assert list(data.opens_run) == [1, 0, 1, 1, 0]
    assert list(data.action) == [0] * 12
    assert (data.group, data.partner, data.feedback, data.simulated) == (None, None, "session", True)
    assert repr(design) == (
        "<Design: 2 sessions of 2 to 3 subjects and 2 to 3 periods; games 16, 13, I; session feedback>"
    )


def test_the_same_game_twice_is_two_runs():
    data = Design([["g", "g"]], Game(GAMES["plain"], name="g"), periods=2, subjects=2).layout(None)
    assert list(data.opens_run) == [1, 0, 1, 0]
    assert len(data.sides) == 1


def test_filling_one_layout_leaves_the_next_empty():
    design = Design([["16"]], periods=2, subjects=2)
    design.layout(None).action[:] = 2
    assert not design.layout(None).action.any()


@pytest.mark.parametrize("game", ["plain", "duel"])
@pytest.mark.parametrize("group_size", [None, 4])
@pytest.mark.parametrize("matching", ["random-pairs", "fixed-pairs"])
def test_partners_are_mutual_and_of_one_group_and_opposite_roles(game, matching, group_size):
    data = layout(game, matching=matching, group_size=group_size, repeat=3)
    partner = by_round(data, "partner")
    assert (partner != np.arange(12)).all()
    assert (of_partner(data, "partner") == np.arange(12)).all()
    assert ((of_partner(data, "side") != by_round(data, "side")) == (game == "duel")).all()
    assert (partner == partner[0]).all() == (matching == "fixed-pairs")
    if group_size:
        assert_array_equal(of_partner(data, "group"), by_round(data, "group"))


@pytest.mark.parametrize(("game", "n_pairings"), [("plain", 15), ("duel", 6)])
def test_every_pairing_is_equally_likely(game, n_pairings):
    data = layout(game, subjects=6, periods=30, repeat=100, feedback="partner")
    counts = Counter(map(tuple, by_round(data, "partner")))
    assert len(counts) == n_pairings
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("matching", [None, "random-groups"])
def test_groups_keep_their_size_and_mix_of_roles(matching):
    data = layout("duel", feedback="group", matching=matching, group_size=3)
    groups, sides = by_round(data, "group"), by_round(data, "side")
    assert (sides == sides[0]).all()
    assert (groups == groups[0]).all() == (matching is None)
    for group in groups:
        assert [sorted(sides[0, group == g]) for g in range(4)] == [[0, 0, 1]] * 4


def test_an_order_statistic_game_is_played_in_groups_of_its_players():
    data = Design([["link", "plain"]], GAMES, periods=1, subjects=6).layout(None)
    assert by_round(data, "group").tolist() == [[0, 0, 0, 1, 1, 1], [0] * 6]


def test_matching_repeats_for_a_seed():
    first, again, other = (layout(seed=seed, feedback="partner").partner for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()


@pytest.mark.parametrize("n", [1, 2, 5])
def test_with_sessions_equals_listing_them(n):
    sessions, periods, subjects = [["plain"], ["duel", "plain"]] * 3, [3, 2] * 3, [4, 6] * 3
    design = Design(sessions[:2], GAMES, periods=periods[:2], subjects=subjects[:2], feedback="partner")
    design.layout(np.random.default_rng(0))
    listed = Design(sessions[:n], GAMES, periods=periods[:n], subjects=subjects[:n], feedback="partner")
    resized = pickle.loads(pickle.dumps(design.with_sessions(n)))
    a, b = (d.layout(np.random.default_rng(0)) for d in (resized, listed))
    for name in ("sessions", "n_subjects", "n_periods", "subjects", "runs", "opens_run", "side", "partner"):
        assert_array_equal(getattr(a, name), getattr(b, name), name)
    assert (design.n_sessions, resized.n_sessions) == (2, n)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sessions": []}, r"sessions is \[\]\. List the games"),
        ({"sessions": ["plain"]}, "Session 1 is 'plain'. Give each session a list"),
        (
            {"sessions": [["plain"], ["plian"]]},
            'Session 2 plays an unknown game "plian". Did you mean "plain"',
        ),
        ({"periods": 0}, "periods in session 1 is 0"),
        ({"periods": 2.5}, "periods in session 1 is 2.5"),
        ({"periods": True}, "periods in session 1 is True"),
        ({"periods": [3, 4]}, r"periods is \[3, 4\], for 1 session\..*\[\[10, 20\]\]"),
        ({"periods": [[3, 4]]}, r"periods in session 1 is \[3, 4\], for 1 run"),
        ({"subjects": 1}, "subjects in session 1 is 1. Give a whole number, 2 or more"),
        ({"repeat": 0}, "repeat is 0"),
        ({"group_size": "4"}, "group_size is '4'"),
        ({"feedback": "partners"}, 'Did you mean "partner"'),
        ({"matching": "random_pairs"}, 'Did you mean "random-pairs"'),
        ({"feedback": "group"}, "Add group_size"),
        ({"feedback": "partner", "matching": "session"}, "gives nobody a partner"),
        ({"group_size": 2, "matching": "session"}, "group_size is 2, but .* has no groups"),
        ({"group_size": 4}, "Session 1, game plain: 6 subjects do not divide into groups of 4"),
        ({"feedback": "partner", "subjects": 5}, "5 subjects cannot all be paired. Make subjects"),
        ({"feedback": "partner", "group_size": 3}, "3 subjects cannot all be paired. Make group_size"),
        ({"sessions": [["link"]], "group_size": 2}, "game link has 3 players, but subjects would meet 2"),
        ({"sessions": [["link"]], "feedback": "partner"}, "game link has 3 players"),
        ({"periods": 10**30}, "the limit is 20,000,000"),
        ({"repeat": 10**30}, "the limit is 20,000,000"),
    ],
)
def test_a_bad_argument_is_named_with_the_way_out(change, message):
    with pytest.raises(DataError, match=message):
        Design(**{"sessions": [["plain"]], "games": GAMES, "periods": 3, "subjects": 6} | change)


@pytest.mark.parametrize(("n", "message"), [(0, "sessions is 0"), (10**5, "has 30,000,000 choices")])
def test_a_bad_number_of_sessions_is_refused(n, message):
    with pytest.raises(DataError, match=message):
        Design([["16"]], periods=12, subjects=25).with_sessions(n)
