import numpy as np
import pandas as pd
import pytest

from rulelearning.core.errors import DataError
from rulelearning.data.io.read import read
from rulelearning.games.game import Game


@pytest.fixture
def frame():
    """In both periods, subject 1 meets 3 and 2 meets 4."""
    return pd.DataFrame({"period": [1] * 4 + [2] * 4, "subject": [1, 2, 3, 4] * 2, "action": list("CCDCDDDC")})


def test_feedback_is_open_only_where_it_could_differ(frame, game):
    assert read(frame, game).feedback == "session"
    assert read(frame.assign(group=5), game).feedback == "session"
    assert read(frame.assign(group=[9, 5] * 4), game).feedback is None
    assert read(frame.assign(partner_action="C"), game).feedback is None
    assert read(frame[frame.subject < 3].assign(partner=[2, 1] * 2), game).feedback == "session"


def test_groups_of_two_are_partners(frame, game):
    data = read(frame.assign(group=[9, 5] * 4), game, feedback="partner")
    assert data.group.tolist() == [0, 1] * 4
    assert data.partner.tolist() == [2, 3, 0, 1] * 2


@pytest.mark.parametrize(
    ("columns", "feedback", "message"),
    [
        ({}, "group", "has no groups"),
        ({}, "partner", "who met whom"),
        ({}, "groups", 'mean "group"'),
        ({"group": 1}, "partner", "has 4 members"),
        ({"partner": [3, 2, 1, 2] * 2}, None, "row 1: subject 2 is its own partner"),
        ({"partner": [3, 4, 1, 7] * 2}, None, 'row 3: partner "7" is not a subject'),
        ({"partner": [3, 4, 1, 2] * 2, "partner_action": "C"}, None, 'row 0: .* chose "D"'),
        ({"partner_action": "X"}, None, 'partner action "X"'),
    ],
)
def test_bad_matching(frame, game, columns, feedback, message):
    with pytest.raises(DataError, match=message):
        read(frame.assign(**columns), game, feedback=feedback)


PAIRED = [0, 3, 5, 3, 1, 5, 1, 0]


@pytest.mark.parametrize(
    ("columns", "how"),
    [
        ({"payoff": PAIRED, "partner": [3, 4, 1, 2] * 2}, "against its partner"),
        ({"payoff": PAIRED, "group": [1, 2] * 4}, "the others in its group"),
        ({"payoff": PAIRED}, "member of its session"),
        ({"payoff": [2, 2, 5, 2, 2.33, 2.33, 2.33, 0]}, "against the others in its session"),
        ({"payoff": [6, 6, 15, 6, 7, 7, 7, 0]}, "summed"),
        ({"payoff": [2.25, 2.25, 4, 2.25, 2, 2, 2, 0.75]}, "itself included"),
    ],
)
def test_payoffs_pass_under_any_usual_way_of_paying(frame, game, columns, how):
    reading = read(frame.assign(**columns), game).reading
    assert any("agrees with the game in 8 rows" in note and how in note for note in reading.notes)
    with pytest.raises(DataError, match=r"row \d: the payoff is .* transposed"):
        read(frame.assign(**columns), Game(game.payoffs.T, game.actions))


def test_the_first_wrong_payoff_is_named(frame, game):
    frame = frame.assign(payoff=[0, 3, 5, 3, 1, 1, 1, 3], group=[1, 2] * 4)
    with pytest.raises(DataError, match=r'row 5: the payoff is 1, .* action "D" 5 .*2 such rows'):
        read(frame, game)
    assert read(frame, game, columns={"payoff": ""}).n_choices == 8


def test_payoffs_in_other_units_are_only_reported(frame, game):
    data = read(frame.assign(payoff=np.array(PAIRED) * 0.05 + 2, group=[1, 2] * 4), game)
    assert "0.05 × the game's +2" in data.reading.warnings[0]


def test_payoffs_of_a_minimum_effort_game(frame):
    game = Game([[70, None], [60, 80]], ["C", "D"], players=4, statistic="minimum")
    frame = frame.assign(action=list("CCDCDDDD"), payoff=[70, 70, 60, 70, 80, 80, 80, 80])
    assert not read(frame, game).reading.warnings
    with pytest.raises(DataError, match="row 2: the payoff is 80"):
        read(frame.replace({60: 80}), game)
    assert "3 for 4 players" in read(frame.assign(group=1).drop(index=3), game).reading.warnings[0]
    with pytest.raises(DataError, match="has 3 members, and is never whole"):
        read(frame[frame.subject < 4], game)


def test_messages_about_unknown_partners_give_each_way_out(frame, game):
    with pytest.raises(DataError, match=r"has 4 members.*partner_action=FIELD"):
        read(frame.assign(group=1), game, feedback="partner")
    with pytest.raises(DataError, match=r"not a subject.*--column partner= "):
        read(frame.assign(partner=9), game)
    (warning,) = read(frame.assign(group=[1, 1, 2, 3] * 2), game).reading.warnings
    assert warning.startswith("For 4 choices")
    assert "partner_action=FIELD" in warning


def test_a_session_of_just_the_games_players_is_a_group(frame):
    good, frame = Game(actions=[0, 1], players=4, payoff="total - 2 * own"), frame.assign(action=[0, 1, 1, 1] * 2)
    assert read(frame, good, feedback="group").digest == read(frame.assign(group=1), good, feedback="group").digest
    with pytest.raises(DataError, match="number of players, and who was in which group"):
        read(frame.assign(payoff=[3, 1, 1, 9] * 2), good)
